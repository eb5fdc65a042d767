/* One stage of a user's rule, on the cells of the job's box: see stencil/rule.h. */
#define GI_IS_RULE
#include "function.h"

#ifdef __CUDACC_RTC__

enum { XS = 2 * GI_REACH_X + 1, YS = 2 * GI_REACH_Y + GI_CELLS, ZS = 2 * GI_REACH_Z + 1 };

/* Folds the places that a thread may read along an axis. One beyond a constant edge is read at
 * that edge, so that a load which several cells share has no condition, and is made once. */
GI_INLINE void fold_all(const gi_axis *axis, int64_t first, int count, int64_t *place,
                        bool *is_constant) {
    const bool is_inner = first >= 0 && first + count <= axis->length;
    GI_UNROLL
    for (int i = 0; i < count; i++) {
        place[i] = first + i;
        is_constant[i] = false;
    }
    if (is_inner)
        return;
    GI_UNROLL
    for (int i = 0; i < count; i++) {
        place[i] = gi_fold(axis, place[i]);
        is_constant[i] = !gi_is_inside(place[i], axis->length);
        place[i] = gi_nearest_cell(axis, place[i]);
    }
}

/* The part that differs between threads is then the same for all the rows of a run. */
GI_INLINE int64_t row_near(const gi_rule_job *job, int plane, const int64_t *at, int y, int z) {
    return gi_plane_row(job, plane, at[GI_Y], at[GI_Z], at[GI_BATCH]) +
           (y * gi_plane_stride(job, plane, GI_Y) + z * gi_plane_stride(job, plane, GI_Z));
}

/* A lean run reads no constant, and folds only along x. */
GI_INLINE void do_stage(const gi_rule_job *job, int stage, const int64_t *at, int count,
                        bool is_lean) {
    int64_t x[XS], y[YS], z[ZS];
    bool off_x[XS], off_y[YS], off_z[ZS];
    fold_all(&job->axis[GI_X], at[GI_X] - GI_REACH_X, XS, x, off_x);
    if (!is_lean) {
        fold_all(&job->axis[GI_Y], at[GI_Y] - GI_REACH_Y, YS, y, off_y);
        fold_all(&job->axis[GI_Z], at[GI_Z] - GI_REACH_Z, ZS, z, off_z);
    }
    double out[GI_CELLS][GI_FIELD_PLANES];
    GI_UNROLL
    for (int r = 0; r < GI_CELLS; r++) {
        gi_cells cells;
        GI_UNROLL
        for (int k = 0; k < gi_stages[stage].count; k++) {
            const gi_neighbour read = gi_reads[gi_stages[stage].first + k];
            const int i = GI_REACH_X + read.offset[GI_X], j = GI_REACH_Y + read.offset[GI_Y] + r,
                      m = GI_REACH_Z + read.offset[GI_Z];
            const int64_t row = is_lean
                                    ? row_near(job, read.plane, at, j - GI_REACH_Y, m - GI_REACH_Z)
                                    : gi_plane_row(job, read.plane, y[j], z[m], at[GI_BATCH]);
            const double value =
                gi_plane_load(read.plane, gi_plane_old(job, read.plane) + row, x[i]);
            cells.value[k] =
                !is_lean && gi_plane_takes_cval(read.plane) && (off_x[i] | off_y[j] | off_z[m])
                    ? gi_plane_cval(job, read.plane)
                    : value;
        }
        gi_rule(&job->function, stage, (double)job->step, &cells, out[r]);
    }
    const bool is_free =
        gi_stage_frees(job, stage, GI_X, at[GI_X]) && gi_stage_frees(job, stage, GI_Z, at[GI_Z]);
    GI_UNROLL
    for (int r = 0; r < GI_CELLS; r++) {
        GI_UNROLL
        for (int plane = 0; plane < GI_FIELD_PLANES; plane++) {
            if (r >= count || !gi_stage_changes(stage, plane))
                continue;
            const int64_t row = row_near(job, plane, at, r, 0);
            if (!is_free || (!is_lean && !gi_stage_frees(job, stage, GI_Y, at[GI_Y] + r)))
                out[r][plane] = gi_plane_load(plane, gi_plane_old(job, plane) + row, at[GI_X]);
            gi_plane_store(plane, gi_plane_new(job, plane) + row, at[GI_X], out[r][plane]);
        }
    }
}

GI_INLINE void do_run(const gi_rule_job *job, const int64_t *at, int count, bool is_lean) {
    GI_UNROLL
    for (int stage = 0; stage < GI_STAGES; stage++)
        if (stage == job->stage)
            do_stage(job, stage, at, count, is_lean);
}

GI_RARE void do_any_run(const gi_rule_job *job) {
    int64_t at[GI_TILE_AXES];
    const int count = gi_tiling_locate(&job->tiling, at);
    do_run(job, at, count, false);
}

/* A short rule is held to the registers that let three blocks run together. */
extern "C" __global__ void __launch_bounds__(GI_TILE_THREADS, GI_CELLS > 2 ? 3 : 1)
    advance(GI_ARGUMENT gi_rule_job job) {
    int64_t at[GI_TILE_AXES];
    const int count = gi_tiling_locate(&job.tiling, at);
    const gi_axis *axis = job.axis;
    const bool reads_constant =
        (at[GI_X] < GI_REACH_X || at[GI_X] + GI_REACH_X >= axis->length) &&
        (axis->mode[GI_LOW] == GI_CONSTANT || axis->mode[GI_HIGH] == GI_CONSTANT);
    const bool is_whole = !reads_constant && at[GI_Y] >= GI_REACH_Y && at[GI_Z] >= GI_REACH_Z &&
                          at[GI_Y] + GI_CELLS + GI_REACH_Y <= axis[GI_Y].length &&
                          at[GI_Z] + GI_REACH_Z < axis[GI_Z].length;
    const bool is_lean = !__any_sync(~0u, count > 0 && !is_whole);
    if (count > 0 && is_lean)
        do_run(&job, at, GI_CELLS, true);
    else if (count > 0)
        do_any_run(&job);
}

#else

#if GI_MOST_READS <= 32
#define GI_UNROLL_FEW GI_UNROLL_FULLY
#else
#define GI_UNROLL_FEW
#endif

/* Lanes that lie across an edge, gathered in the layout of their grid. */
typedef struct {
    _Alignas(64) char bytes[GI_LANES * sizeof(double[2])];
} gathered;

/* The cell that a plane reads for index i, which is still outside if that holds cval. */
GI_INLINE int64_t fold_plane(int plane, const gi_axis *axis, int64_t i) {
    i = gi_fold(axis, i);
    return gi_plane_takes_cval(plane) ? i : gi_nearest_cell(axis, i);
}

/* `row` is NULL if it lies in the constant. */
GI_INLINE void gather(const gi_rule_job *job, int plane, const char *row, int64_t x, gathered *to) {
    GI_NO_UNROLL
    GI_EACH {
        const int64_t at = fold_plane(plane, &job->axis[GI_X], x + l);
        const bool is_cell = row && gi_is_inside(at, job->axis[GI_X].length);
        gi_plane_store(plane, to->bytes, l,
                       is_cell ? gi_plane_load(plane, row, at) : gi_plane_cval(job, plane));
    }
}

/* Cells `x` up to `end`, a whole number of lanes unless there are fewer. */
GI_INLINE void do_lanes(const gi_rule_job *job, int stage, gi_cells *cells, char *const *to,
                        int64_t x, int64_t end) {
    GI_ASSUME(stage >= 0 && stage < GI_STAGES);
    for (cells->x = 0; cells->x < end - x; cells->x += GI_LANES) {
        double out[GI_FIELD_PLANES * GI_LANES];
        gi_rule(&job->function, stage, (double)job->step, cells, out);
        GI_UNROLL_FULLY
        for (int plane = 0; plane < GI_FIELD_PLANES; plane++)
            if (gi_stage_changes(stage, plane))
                GI_EACH gi_plane_store(plane, to[plane], cells->x + l, out[plane * GI_LANES + l]);
    }
}

GI_INLINE void keep_cells(const gi_rule_job *job, int stage, const int64_t *row, int64_t x,
                          int64_t end) {
    for (int plane = 0; plane < GI_FIELD_PLANES && x < end; plane++) {
        const int64_t size = gi_plane_bytes(plane) * gi_planes[plane].step,
                      at = row[plane] + x * size;
        if (gi_stage_changes(stage, plane) && gi_planes[plane].part == 0)
            memcpy(gi_plane_new(job, plane) + at, gi_plane_old(job, plane) + at, (end - x) * size);
    }
}

/* Where the lanes reach no edge, they read the grid itself, as many as there are in one go. */
GI_INLINE void do_row(const gi_rule_job *job, int stage, int64_t y, int64_t z, int64_t element) {
    const gi_neighbour *reads = &gi_reads[gi_stages[stage].first];
    const int *reach = gi_stages[stage].reach[GI_X];
    const gi_axis *axis = job->axis;
    int64_t own[GI_FIELD_PLANES];
    for (int plane = 0; plane < GI_FIELD_PLANES; plane++)
        own[plane] = gi_plane_row(job, plane, y, z, element);
    const int64_t least = job->tiling.first[GI_X], most = job->tiling.end[GI_X];
    const bool is_free = gi_stage_frees(job, stage, GI_Y, y) && gi_stage_frees(job, stage, GI_Z, z);
    const int64_t first =
        is_free ? gi_min(gi_max(least, gi_first_free(axis, reach[GI_LOW])), most) : most;
    const int64_t end =
        gi_max(gi_min(most, gi_end_of_free(axis, reach[GI_LOW], reach[GI_HIGH])), first);
    keep_cells(job, stage, own, least, first);
    keep_cells(job, stage, own, end, most);

    const char *row[GI_MOST_READS];
    int64_t inner_end = gi_min(end, axis->length - reach[GI_HIGH]);
    GI_UNROLL_FEW
    for (int k = 0; k < gi_stages[stage].count; k++) {
        const int plane = reads[k].plane, *offset = reads[k].offset;
        const int64_t j = GI_GRID_DIMS > 1 ? fold_plane(plane, &axis[GI_Y], y + offset[GI_Y]) : 0;
        const int64_t m = GI_GRID_DIMS > 2 ? fold_plane(plane, &axis[GI_Z], z + offset[GI_Z]) : 0;
        const bool exists =
            gi_is_inside(j, axis[GI_Y].length) && gi_is_inside(m, axis[GI_Z].length);
        row[k] = exists ? gi_plane_old(job, plane) + gi_plane_row(job, plane, j, m, element) : 0;
        inner_end = exists ? inner_end : 0;
    }
    gathered edge[GI_MOST_READS], spill[GI_FIELD_PLANES];
    for (int64_t x = first, stop; x < end; x = stop < end ? stop - stop % GI_LANES : end) {
        x = gi_max(gi_min(x, end - GI_LANES), first); /* some cells are done twice */
        const bool goes_on = x >= reach[GI_LOW] && x % GI_LANES == 0; /* on whole cache lines */
        stop = x + GI_LANES * gi_max(goes_on ? (inner_end - x) / GI_LANES : 1, 1);
        gi_cells cells;
        GI_UNROLL_FEW
        for (int k = 0; k < gi_stages[stage].count; k++) {
            const int plane = reads[k].plane;
            const int64_t at = x + reads[k].offset[GI_X];
            cells.row[k] = edge[k].bytes;
            if (row[k] && at >= 0 && at + GI_LANES <= axis->length)
                cells.row[k] = row[k] + at * gi_planes[plane].step * gi_plane_bytes(plane);
            else
                gather(job, plane, row[k], at, &edge[k]);
        }
        char *to[GI_FIELD_PLANES];
        for (int plane = 0; plane < GI_FIELD_PLANES; plane++)
            to[plane] = stop > end ? spill[plane].bytes
                                   : gi_plane_new(job, plane) + own[plane] +
                                         x * gi_planes[plane].step * gi_plane_bytes(plane);
        do_lanes(job, stage, &cells, to, x, stop);
        for (int plane = 0; plane < GI_FIELD_PLANES && stop > end; plane++)
            for (int l = 0; l < end - x && gi_stage_changes(stage, plane); l++)
                gi_plane_store(plane, gi_plane_new(job, plane) + own[plane], x + l,
                               gi_plane_load(plane, to[plane], l));
    }
}

GI_EXPORT void advance(const void *argument, GI_MAYBE_UNUSED int64_t piece) {
    const gi_rule_job *job = argument;
    const int64_t *first = job->tiling.first, *end = job->tiling.end;
    GI_UNROLL_FULLY
    for (int stage = 0; stage < GI_STAGES; stage++)
        for (int64_t element = first[GI_BATCH]; element < end[GI_BATCH] && stage == job->stage;
             element++)
            for (int64_t z = first[GI_Z]; z < end[GI_Z]; z++)
                for (int64_t y = first[GI_Y]; y < end[GI_Y]; y++)
                    do_row(job, stage, y, z, element);
}

#endif
