/* A pass of a linear stencil: see stencil/sweep.h. For each column of taps, a thread reads the
 * values under its whole run at once, and then adds each tap to every cell's sum.
 *
 * variant REAL: float double
 * variant IS_UNEVEN: 0 1
 */
#include "stencil/sweep.h"

enum { CELLS = GI_SWEEP_CELLS, VALUES = CELLS + GI_COLUMN_TAPS - 1 };

#define DTYPE (sizeof(REAL) == 4 ? GI_FLOAT32 : GI_FLOAT64)

/* Bits `first` up to `end`, as far as there are values. */
GI_INLINE unsigned bits_between(int64_t first, int64_t end) {
    return ((1u << gi_min(gi_max(end, 0), VALUES)) - 1) & ~0u << gi_min(gi_max(first, 0), VALUES);
}

/* Near an edge: finds where a column's values start, and returns those that lie in the grid. The
 * run's own axis is not folded, since its values would each fold differently. */
GI_INLINE unsigned locate(const gi_sweep *job, const int64_t at[GI_GRID_AXES], int64_t *shift,
                          bool *is_constant) {
    const int run = job->tiling.stride ? GI_X : GI_Y;
    const int bits = job->tiling.stride ? job->tiling.bits[GI_X] : 0;
    unsigned inside = ~0u;
    *shift = 0;
    GI_UNROLL
    for (int d = 0; d < GI_GRID_AXES; d++) {
        int64_t extent = gi_sweep_extent(job, d), place = at[d];
        if (d == run) {
            inside &= bits_between(-(place >> bits), -((place - extent) >> bits));
        } else if (!gi_is_inside(place = gi_sweep_fold(job, d, place), extent)) {
            *is_constant |= job->axis[d].mode[place >= 0] == GI_CONSTANT;
            inside = 0;
        }
        *shift += place * job->stride[d][GI_IN];
    }
    return inside;
}

GI_INLINE void add_taps(const gi_sweep *job, const gi_column_of_taps *column, const int64_t *at,
                        int count, const REAL value[VALUES], REAL sum[CELLS]) {
    GI_UNROLL
    for (int t = 0; t < GI_COLUMN_TAPS; t++) {
        if (!(column->taps >> t & 1))
            continue;
        REAL weight = (REAL)column->weight[t];
        const int d = job->uneven.axis, stride = job->tiling.stride;
        const int64_t own = d == GI_X ? at[GI_X] : d == GI_Y ? at[GI_Y] : at[GI_Z];
        const int64_t row = (column->offset[d] + t + job->uneven.reach) * job->uneven.length;
        const int step = d == GI_X ? stride : d == GI_Y && !stride;
        GI_UNROLL
        for (int r = 0; r < CELLS; r++) {
            if (IS_UNEVEN && r < count)
                weight =
                    ((const REAL *)job->uneven.weight)[row + own - job->uneven.first + r * step];
            sum[r] += weight * value[r + t];
        }
    }
}

/* The bytes from an operand's data to a cell. */
GI_INLINE int64_t place_of(const gi_sweep *job, int operand, const int64_t *at) {
    return at[GI_X] * (int64_t)sizeof(REAL) + at[GI_Y] * job->stride[GI_Y][operand] +
           at[GI_Z] * job->stride[GI_Z][operand];
}

/* And from one cell of a run to the next. */
GI_INLINE int64_t step_of(const gi_sweep *job, int operand) {
    return job->tiling.stride ? job->tiling.stride * (int64_t)sizeof(REAL)
                              : job->stride[GI_Y][operand];
}

GI_INLINE void read_whole(const gi_sweep *job, const gi_column_of_taps *column, const char *from,
                          const int64_t ends[2], REAL value[VALUES]) {
    GI_UNROLL
    for (int r = 0; r < VALUES; r++, from += step_of(job, GI_IN)) {
        const REAL *place = (const REAL *)(from + (r == 0            ? ends[0]
                                                   : r == VALUES - 1 ? ends[1]
                                                                     : 0));
        value[r] = r < CELLS || column->taps >= 2 << (r - CELLS) ? __ldg(place) : 0;
    }
}

GI_INLINE void read_each(const gi_sweep *job, const gi_column_of_taps *column, const char *grid,
                         const int64_t *at, int count, REAL value[VALUES]) {
    const int64_t tap[GI_GRID_AXES] = {at[GI_X] + column->offset[GI_X] * job->parts,
                                       at[GI_Y] + column->offset[GI_Y],
                                       at[GI_Z] + column->offset[GI_Z]};
    const unsigned wanted = (1u << (count + gi_floor_log2(column->taps))) - 1;
    bool is_constant = false;
    int64_t shift;
    const unsigned inside = wanted & locate(job, tap, &shift, &is_constant);
    const REAL cval = (REAL)job->cval[at[GI_X] & 1];
    GI_UNROLL
    for (int r = 0; r < VALUES; r++, shift += step_of(job, GI_IN))
        value[r] = inside >> r & 1 ? __ldg((const REAL *)(grid + shift)) : cval;
    for (unsigned rest = is_constant ? 0 : wanted & ~inside; rest; rest &= rest - 1) {
        const int next = gi_trailing_zeros(rest), stride = job->tiling.stride;
        const REAL beyond = (REAL)gi_sweep_read(job, grid, DTYPE, tap[GI_X] + next * stride,
                                                tap[GI_Y] + next * !stride, tap[GI_Z]);
        GI_UNROLL
        for (int r = 0; r < VALUES; r++)
            value[r] = r == next ? beyond : value[r];
    }
}

/* Adds the bytes from a place to the one whose value it has, and says whether there is one. */
GI_INLINE bool fold(const gi_sweep *job, int d, int64_t place, int64_t *bytes) {
    const int64_t extent = gi_sweep_extent(job, d);
    if (gi_is_inside(place, extent))
        return true;
    const int64_t folded = gi_sweep_fold(job, d, place);
    *bytes += (folded - place) * job->stride[d][GI_IN];
    return gi_is_inside(folded, extent);
}

/* Most columns near an edge are as quick to read as any: they lie elsewhere in the grid, or just
 * their first or last value does. If so, this adds those moves, in bytes, and returns true. */
GI_INLINE bool fold_column(const gi_sweep *job, const gi_column_of_taps *column, const int64_t *at,
                           int64_t *all, int64_t ends[2]) {
    const int stride = job->tiling.stride, height = stride ? 0 : CELLS - 1 + (column->taps >= 2);
    const int64_t x = at[GI_X] + column->offset[GI_X] * job->parts;
    const int64_t y = at[GI_Y] + column->offset[GI_Y], rows = job->axis[GI_Y].length;
    bool is_whole = stride ? x >= 0 && x + (CELLS - 1) * stride < gi_sweep_extent(job, GI_X)
                           : y >= -1 && y + height < rows && fold(job, GI_X, x, all);
    is_whole = is_whole && fold(job, GI_Z, at[GI_Z] + column->offset[GI_Z], all);
    is_whole = is_whole && fold(job, GI_Y, y, &ends[0]);
    *all += stride ? ends[0] : 0;
    ends[0] = stride ? 0 : ends[0];
    return is_whole && (column->taps < 4 || fold(job, GI_Y, y + VALUES - 1, &ends[1]));
}

GI_INLINE void do_run(const gi_sweep *job, const int64_t *at, int count, bool is_inner) {
    int64_t start[GI_OPERANDS] = {0, 0, 0};
    if (job->batch.size > 1)
        gi_layout_locate(&job->batch, at[GI_BATCH], start);
    const char *grid = job->data[GI_IN] + start[GI_IN], *own = grid + place_of(job, GI_IN, at);
    char *to = job->data[GI_OUT] + start[GI_OUT] + place_of(job, GI_OUT, at);
    REAL sum[CELLS] = {0};
    GI_NO_UNROLL
    for (int c = 0; c < job->columns; c++) {
        const gi_column_of_taps *column = &job->column[c];
        REAL value[VALUES];
        int64_t shift = column->shift, ends[2] = {0, 0};
        if (is_inner || (count == CELLS && fold_column(job, column, at, &shift, ends)))
            read_whole(job, column, own + shift, ends, value);
        else
            read_each(job, column, grid, at, count, value);
        add_taps(job, column, at, count, value, sum);
    }

    /* Times i, a real part goes to the place after it, and an imaginary part before it, negated. */
    const int turn = job->turns ? (at[GI_X] & 1 ? -1 : 1) : 0;
    const REAL gain = (REAL)(turn < 0 ? -job->gain : job->gain);
    GI_UNROLL
    for (int r = 0; r < CELLS; r++)
        sum[r] *= gain;
    if (job->data[GI_ADDEND]) {
        const char *from = job->data[GI_ADDEND] + start[GI_ADDEND] + place_of(job, GI_ADDEND, at);
        GI_UNROLL
        for (int r = 0; r < CELLS; r++, from += step_of(job, GI_ADDEND))
            sum[r] += (REAL)job->share * (r < count ? ((const REAL *)from)[turn] : 0);
    }
    GI_UNROLL
    for (int r = 0; r < CELLS; r++, to += step_of(job, GI_OUT))
        if (r < count)
            ((REAL *)to)[turn] = sum[r];
}

/* A warp that is near no edge takes a copy of the code that knows of none. */
extern "C" __global__ void __launch_bounds__(GI_TILE_THREADS, 2) sweep(GI_ARGUMENT gi_sweep job) {
    int64_t at[GI_TILE_AXES];
    const int count = gi_tiling_locate(&job.tiling, at);
    const int move[GI_GRID_AXES] = {job.tiling.stride, !job.tiling.stride, 0}; /* along the run */
    bool is_inner = count == CELLS;
    GI_UNROLL
    for (int d = 0; d < GI_GRID_AXES; d++)
        is_inner &= (at[d] >= job.inner[d][GI_LOW]) &
                    (at[d] + (CELLS - 1) * move[d] < job.inner[d][GI_HIGH]);
    is_inner = !__any_sync(~0u, count > 0 && !is_inner);
    if (count > 0 && is_inner)
        do_run(&job, at, CELLS, true);
    else if (count > 0)
        do_run(&job, at, count, false);
}
