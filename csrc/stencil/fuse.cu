/* Several whole steps of a user's rule, in one or two dimensions, for one read and one write.
 *
 * A block keeps a tile of every plane in shared memory. Each stage invalidates as many cells at the
 * tile's border as it reaches, so tiles overlap by a halo, and only their middles are stored. Cells
 * beyond an edge that does not wrap are copied anew from those that they stand for. */
#define GI_IS_RULE
#include "function.h"

#ifdef __CUDACC_RTC__

enum {
    CELLS = GI_FUSED_CELLS,
    AXES = GI_GRID_DIMS,
    SIZE = GI_FUSED_THREADS * CELLS,
    WIDTH = AXES == 1 ? SIZE : GI_FUSED_WIDTH,
    HEIGHT = SIZE / WIDTH,
    NEXT = AXES == 1 ? GI_FUSED_THREADS : WIDTH, /* from one cell of a run to the next */
    PAD = GI_REACH_Y * WIDTH + GI_REACH_X,       /* what invalid cells may read outside the tile */
};

typedef double tile_plane[PAD + SIZE + PAD];

/* A thread's run of cells. */
typedef struct {
    int64_t corner[2], element; /* of the tile */
    int first, x, y;            /* its first cell there */
    unsigned frees[GI_STAGES];  /* a bit for each cell that the stage computes */
    int source[CELLS];          /* of a copied cell, and else -1 */
} run;

GI_INLINE int within_tile(const run *own, int r, int d) {
    return d == GI_X ? own->x + (AXES == 1) * r * NEXT : own->y + (AXES == 2) * r;
}

GI_INLINE int tile_length(int d) {
    return d == GI_X ? WIDTH : HEIGHT;
}

GI_INLINE double load(const gi_rule_job *job, const run *own, int plane, const int64_t at[2]) {
    const int64_t row = gi_plane_row(job, plane, at[GI_Y], 0, own->element);
    return gi_plane_load(plane, gi_plane_old(job, plane) + row, at[GI_X]);
}

/* Folds the place of cell r, and sets what becomes of it. Returns whether fields hold cval. */
GI_INLINE bool fold_cell(const gi_rule_job *job, run *own, int r, int64_t at[2]) {
    bool is_constant = false, is_copy = false, is_near = true;
    int64_t source = 0;
    GI_UNROLL
    for (int d = 0; d < AXES; d++) {
        const int64_t place = at[d], folded = gi_fold(&job->axis[d], place);
        const bool is_beyond = folded != place && job->axis[d].mode[GI_LOW] != GI_WRAP;
        const int64_t within = (is_beyond ? folded : place) - own->corner[d];
        is_constant |= !gi_is_inside(folded, job->axis[d].length);
        is_copy |= is_beyond;
        is_near &= gi_is_inside(within, tile_length(d));
        source += within * (d == GI_X ? 1 : WIDTH);
        at[d] = gi_nearest_cell(&job->axis[d], folded);
        GI_UNROLL
        for (int stage = 0; stage < GI_STAGES; stage++)
            if (is_constant || is_copy || !gi_stage_frees(job, stage, d, place))
                own->frees[stage] &= ~(1u << r);
    }
    own->source[r] = is_copy && is_near && !is_constant ? (int)source : -1;
    return is_constant;
}

GI_INLINE void load_tile(const gi_rule_job *job, run *own, bool is_inner, tile_plane *tile) {
    int64_t at[CELLS][2];
    bool is_constant[CELLS];
    GI_UNROLL
    for (int r = 0; r < CELLS; r++) {
        for (int d = 0; d < 2; d++)
            at[r][d] = own->corner[d] + within_tile(own, r, d);
        is_constant[r] = false;
        own->source[r] = -1;
    }
    if (!is_inner) {
        GI_UNROLL
        for (int r = 0; r < CELLS; r++)
            is_constant[r] = fold_cell(job, own, r, at[r]);
    }
    GI_UNROLL
    for (int plane = 0; plane < GI_PLANES; plane++) {
        GI_UNROLL
        for (int r = 0; r < CELLS; r++) {
            const double value = load(job, own, plane, at[r]);
            tile[plane][PAD + own->first + r * NEXT] =
                is_constant[r] && gi_plane_takes_cval(plane) ? gi_plane_cval(job, plane) : value;
        }
    }
    __syncthreads();
}

GI_INLINE void do_stage(const gi_rule_job *job, const run *own, int stage, int64_t step,
                        bool has_copies, tile_plane *tile) {
    double out[CELLS][GI_FIELD_PLANES];
    GI_UNROLL
    for (int r = 0; r < CELLS; r++) {
        gi_cells cells;
        GI_UNROLL
        for (int k = 0; k < gi_stages[stage].count; k++) {
            const gi_neighbour read = gi_reads[gi_stages[stage].first + k];
            const int shift = read.offset[GI_Y] * WIDTH + read.offset[GI_X];
            cells.value[k] = tile[read.plane][PAD + own->first + r * NEXT + shift];
        }
        gi_rule(&job->function, stage, (double)step, &cells, out[r]);
    }
    __syncthreads();
    GI_UNROLL
    for (int plane = 0; plane < GI_FIELD_PLANES; plane++) {
        GI_UNROLL
        for (int r = 0; r < CELLS; r++)
            if (gi_stage_changes(stage, plane) && own->frees[stage] >> r & 1)
                tile[plane][PAD + own->first + r * NEXT] = gi_plane_round(plane, out[r][plane]);
    }
    __syncthreads();
    if (!has_copies)
        return;
    GI_UNROLL
    for (int plane = 0; plane < GI_FIELD_PLANES; plane++) {
        GI_UNROLL
        for (int r = 0; r < CELLS; r++)
            if (gi_stage_changes(stage, plane) && own->source[r] >= 0)
                tile[plane][PAD + own->first + r * NEXT] = tile[plane][PAD + own->source[r]];
    }
    __syncthreads();
}

GI_INLINE void store_tile(const gi_rule_job *job, const run *own, const tile_plane *tile) {
    uint64_t changes = 0;
    GI_UNROLL
    for (int stage = 0; stage < GI_STAGES; stage++)
        changes |= gi_stages[stage].changes;
    GI_UNROLL
    for (int r = 0; r < CELLS; r++) {
        int64_t at[2] = {0, 0};
        bool is_own = true;
        GI_UNROLL
        for (int d = 0; d < AXES; d++) {
            const int within = within_tile(own, r, d);
            at[d] = own->corner[d] + within;
            is_own &= within >= job->halo[d] && within < tile_length(d) - job->halo[d] &&
                      at[d] < job->axis[d].length;
        }
        GI_UNROLL
        for (int plane = 0; plane < GI_FIELD_PLANES; plane++)
            if (is_own && changes >> gi_plane_field(plane) & 1)
                gi_plane_store(plane,
                               gi_plane_new(job, plane) +
                                   gi_plane_row(job, plane, at[GI_Y], 0, own->element),
                               at[GI_X], tile[plane][PAD + own->first + r * NEXT]);
    }
}

extern "C" __global__ void __launch_bounds__(GI_FUSED_THREADS, 2)
    fuse(GI_ARGUMENT gi_rule_job job) {
    __shared__ tile_plane tile[GI_PLANES];
    run own;
    own.x = (int)(AXES == 1 ? threadIdx.x : threadIdx.x % WIDTH);
    own.y = AXES == 1 ? 0 : (int)(threadIdx.x / WIDTH) * CELLS;
    own.first = own.y * WIDTH + own.x;
    bool is_inner = true, has_copies = false;
    uint32_t block = blockIdx.x;
    GI_UNROLL
    for (int d = 0; d < 2; d++) {
        const int middle = tile_length(d) - 2 * job.halo[d];
        own.corner[d] = (int64_t)(block % job.tiling.tiles[d]) * middle - job.halo[d];
        block /= job.tiling.tiles[d];
        const bool crosses =
            own.corner[d] < 0 || own.corner[d] + tile_length(d) > job.axis[d].length;
        is_inner &= !crosses;
        has_copies |= crosses && job.axis[d].mode[GI_LOW] != GI_WRAP;
    }
    own.element = block;
    GI_UNROLL
    for (int stage = 0; stage < GI_STAGES; stage++)
        own.frees[stage] = ~0u;

    load_tile(&job, &own, is_inner, tile);
    GI_NO_UNROLL
    for (int64_t step = job.step; step < job.step + job.steps; step++) {
        GI_UNROLL
        for (int stage = 0; stage < GI_STAGES; stage++)
            do_stage(&job, &own, stage, step, has_copies, tile);
    }
    store_tile(&job, &own, tile);
}

#endif
