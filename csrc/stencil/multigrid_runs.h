/* The passes of stencil/multigrid.h on a GPU, for one REAL.
 *
 * A thread takes a run of cells down a column, and a warp lies along a row. A run finds its edges
 * and addresses once for all its cells, and reads all its values before it writes any, so that the
 * reads overlap. Its count, GI_RUN_CELLS or 1, is known when it compiles. So is IS_DEEP,
 * which is 0 for a grid with no third axis. */
#ifndef GI_STENCIL_MULTIGRID_RUNS_H
#define GI_STENCIL_MULTIGRID_RUNS_H

#include "maths/moves.h"
#include "maths/team.h"
#include "stencil/multigrid.h"

enum { CELLS = GI_RUN_CELLS };

typedef struct {
    const gi_multigrid *job;
    const gi_level *level;
    gi_grid_state *state;
    int64_t grid;
    INDEX x, y, z;
    int count;
} cell_run;

/* What a thread has found so far. */
typedef struct {
    gi_peak residual, spread, change;
    gi_pair sum;
    double magnitude;
} findings;

GI_INLINE void raise_to(gi_peak *peak, double value) {
    *peak = gi_peak_of(value) > *peak ? gi_peak_of(value) : *peak;
}

/* All of a warp must call it. NaN counts as infinite. */
GI_INLINE void report_peak(gi_peak *peak, gi_peak own) {
    if (!gi_warp_any(own > *peak))
        return;
    const double value = gi_double_from_bits(own);
    const double highest = gi_warp_max(isnan(value) ? INFINITY : value);
    if (threadIdx.x % GI_WARP == 0)
        gi_raise_peak(peak, gi_peak_of(highest));
}

/* The top of a column, so that each cell's address takes only one more addition. */
GI_INLINE REAL *column_at(const REAL *cells, INDEX offset) {
    return (REAL *)gi_settle_global((const char *)(cells + offset));
}

GI_INLINE char *field_column_at(const char *cells, bool is_single, int64_t offset) {
    return gi_settle_global(cells + offset * (is_single ? 4 : 8));
}

GI_INLINE INDEX stride_of(const gi_field *field, int d) {
    return (INDEX)field->stride[d];
}

/* The address of a run's first cell in one of the user's grids. */
GI_INLINE char *start_in(const cell_run *run, const gi_field *field, bool is_single) {
    const int64_t row = gi_field_row(run->job, field, run->grid, run->y, run->z);
    return field_column_at(field->data, is_single, row + run->x * stride_of(field, GI_X));
}

/* The neighbour of cell i on one side. */
typedef struct {
    INDEX step; /* to it, as gi_level_fold has it */
    bool is_fixed;
} neighbour;

GI_INLINE neighbour neighbour_of(const gi_axis *axis, INDEX i, int side) {
    const INDEX last = gi_length_of(axis) - 1, outwards = side == GI_LOW ? -1 : 1;
    const INDEX around = axis->mode[side] == GI_WRAP ? -outwards * last : 0;
    const bool is_beyond = i == (side == GI_LOW ? 0 : last);
    const neighbour found = {is_beyond ? around : outwards,
                             is_beyond && axis->mode[side] == GI_FIXED};
    return found;
}

/* The offset of that neighbour in u, which holds its fixed cells. */
GI_INLINE INDEX offset_in_u(const cell_run *run, int d, INDEX i, int side) {
    const neighbour next = neighbour_of(&run->level->axis[d], i, side);
    return (next.is_fixed ? (side == GI_LOW ? -1 : 1) : next.step) * stride_of(&run->job->u, d);
}

GI_INLINE void store_run(const cell_run *run, const gi_level *level, REAL *cells,
                         const REAL value[CELLS]) {
    REAL *to = column_at(cells, gi_level_row(level, run->y, run->z) + run->x);
    GI_UNROLL
    for (int r = 0; r < run->count; r++)
        to[r * gi_length_of(&level->axis[GI_X])] = value[r];
}

GI_INLINE void sum_run(const cell_run *run, const gi_field *field, findings *found) {
    const bool is_single = run->job->is_single;
    const char *start = start_in(run, field, is_single);
    const double share = 1 / (double)run->level->cells;
    double value[CELLS], sum = 0;
    GI_UNROLL
    for (int r = 0; r < CELLS; r++)
        value[r] = r < run->count ? gi_field_load(start, is_single, r * stride_of(field, GI_Y)) : 0;
    GI_UNROLL
    for (int r = 0; r < CELLS; r++) {
        sum += share * value[r];
        found->magnitude += share * fabs(value[r]);
    }
    found->sum = gi_pair_add(found->sum, gi_pair_of(sum, 0));
}

/* Adds the correction and the grid's offset to u, or else sets u to that. */
GI_INLINE void change_run(const cell_run *run, bool keeps, const REAL correction[CELLS],
                          bool is_single, findings *found) {
    char *start = start_in(run, &run->job->u, is_single);
    const INDEX down = stride_of(&run->job->u, GI_Y);
    const double unit = run->state->unit, offset = run->state->offset;
    double old[CELLS];
    GI_UNROLL
    for (int r = 0; r < run->count; r++)
        old[r] = keeps ? gi_field_load(start, is_single, r * down) : 0;
    GI_UNROLL
    for (int r = 0; r < run->count; r++) {
        const double change = unit * correction[r];
        gi_field_store(start, is_single, r * down, old[r] + (change + offset));
        raise_to(&found->change, change);
    }
}

GI_INLINE void residual_run(const cell_run *run, bool is_single, findings *found) {
    const gi_multigrid *job = run->job;
    const double *weight = run->level->weight;
    const char *u = start_in(run, &job->u, is_single), *rhs = start_in(run, &job->rhs, is_single);
    const INDEX down = stride_of(&job->u, GI_Y), last = run->count - 1;
    const char *west = field_column_at(u, is_single, offset_in_u(run, GI_X, run->x, GI_LOW));
    const char *east = field_column_at(u, is_single, offset_in_u(run, GI_X, run->x, GI_HIGH));
    const char *below = field_column_at(u, is_single, offset_in_u(run, GI_Z, run->z, GI_LOW));
    const char *above = field_column_at(u, is_single, offset_in_u(run, GI_Z, run->z, GI_HIGH));
    const INDEX south = offset_in_u(run, GI_Y, run->y, GI_LOW);
    const INDEX north = offset_in_u(run, GI_Y, run->y + last, GI_HIGH) + last * down;
    const double mean = run->state->mean, scale = run->state->scale, level = run->state->level;
    double column[CELLS + 2];
    REAL scaled[CELLS];
    GI_UNROLL
    for (int r = -1; r <= run->count; r++)
        column[r + 1] = gi_field_load(u, is_single, r < 0 ? south : r > last ? north : r * down);
    GI_UNROLL
    for (int r = 0; r < run->count; r++) {
        const INDEX at = r * down;
        const double own = column[r + 1];
        double value =
            job->share * (gi_field_load(rhs, is_single, r * stride_of(&job->rhs, GI_Y)) - mean) +
            weight[GI_X] * GI_SECOND_DIFFERENCE(gi_field_load(west, is_single, at), own,
                                                gi_field_load(east, is_single, at)) +
            weight[GI_Y] * GI_SECOND_DIFFERENCE(column[r], own, column[r + 2]);
        if (IS_DEEP)
            value += weight[GI_Z] * GI_SECOND_DIFFERENCE(gi_field_load(below, is_single, at), own,
                                                         gi_field_load(above, is_single, at));
        scaled[r] = (REAL)(scale * value);
        raise_to(&found->residual, value);
        raise_to(&found->spread, own - level);
    }
    store_run(run, run->level, gi_residuals_of(job, run->level, run->grid), scaled);
}

GI_INLINE void sweep_run(const cell_run *run, int pass, REAL swept[CELLS]) {
    const gi_level *level = run->level;
    const gi_axis *axis = level->axis;
    const INDEX width = gi_length_of(&axis[GI_X]), plane = gi_level_row(level, 0, 1);
    const INDEX start = gi_level_row(level, run->y, run->z) + run->x, last = run->count - 1;
    const REAL *from = column_at(gi_buffer_of(run->job, pass - 1, run->grid), start);
    const REAL *residual = column_at(gi_residuals_of(run->job, level, run->grid), start);
    const neighbour west = neighbour_of(&axis[GI_X], run->x, GI_LOW);
    const neighbour east = neighbour_of(&axis[GI_X], run->x, GI_HIGH);
    const neighbour south = neighbour_of(&axis[GI_Y], run->y, GI_LOW);
    const neighbour north = neighbour_of(&axis[GI_Y], run->y + last, GI_HIGH);
    const neighbour below = neighbour_of(&axis[GI_Z], run->z, GI_LOW);
    const neighbour above = neighbour_of(&axis[GI_Z], run->z, GI_HIGH);
    const REAL wx = (REAL)level->weight[GI_X], wy = (REAL)level->weight[GI_Y];
    const REAL wz = (REAL)level->weight[GI_Z], step = (REAL)level->step[pass - GI_FIRST_SWEEP];
    /* A fixed cell's correction is 0, but its step leads to the cell's own. */
    const REAL leak = (west.is_fixed ? wx : 0) + (east.is_fixed ? wx : 0) +
                      (IS_DEEP && below.is_fixed ? wz : 0) + (IS_DEEP && above.is_fixed ? wz : 0);
    const REAL *to_west = column_at(from, west.step), *to_east = column_at(from, east.step);
    const REAL *to_below = column_at(from, below.step * plane);
    const REAL *to_above = column_at(from, above.step * plane);
    REAL column[CELLS + 2];
    column[0] = south.is_fixed ? 0 : from[south.step * width];
    column[last + 2] = north.is_fixed ? 0 : from[(last + north.step) * width];
    GI_UNROLL
    for (int r = 0; r < run->count; r++)
        column[r + 1] = from[r * width];
    GI_UNROLL
    for (int r = 0; r < run->count; r++) {
        const INDEX at = r * width;
        const REAL own = column[r + 1];
        REAL left = residual[at] - leak * own +
                    wx * GI_SECOND_DIFFERENCE(to_west[at], own, to_east[at]) +
                    wy * GI_SECOND_DIFFERENCE(column[r], own, column[r + 2]);
        if (IS_DEEP)
            left += wz * GI_SECOND_DIFFERENCE(to_below[at], own, to_above[at]);
        swept[r] = own + step * left;
    }
}

/* A transfer along x and z alone, of `count` rows from `first` on of the level that it reads. Only
 * `margin` rows at each end may lie beyond its edges. */
GI_INLINE void mix_rows(const cell_run *run, bool restricts, INDEX first, int count, int margin,
                        REAL *mixed) {
    const gi_level *read = run->level + !restricts;
    const gi_axis *axis = &read->axis[GI_Y];
    const int taps = restricts ? GI_RESTRICTION_TAPS : GI_INTERPOLATION_TAPS;
    gi_tap along_x[GI_RESTRICTION_TAPS];
    GI_UNROLL
    for (int t = 0; t < taps; t++)
        along_x[t] = gi_transfer_tap(run->level, restricts, GI_X, run->x, t);
    GI_UNROLL
    for (int r = 0; r < count; r++)
        mixed[r] = 0;
    const REAL *from = gi_residuals_of(run->job, read, run->grid);
    GI_NO_UNROLL
    for (int k = 0; k < (IS_DEEP && run->level->next[GI_Z].halves ? taps : 1); k++) {
        const gi_tap flat = {0, 1};
        const gi_tap along_z =
            IS_DEEP ? gi_transfer_tap(run->level, restricts, GI_Z, run->z, k) : flat;
        if (along_z.weight == 0)
            continue;
        const REAL *column[GI_RESTRICTION_TAPS];
        GI_UNROLL
        for (int t = 0; t < taps; t++)
            column[t] = column_at(from, gi_level_row(read, 0, along_z.at) + along_x[t].at);
        GI_UNROLL
        for (int r = 0; r < count; r++) {
            const bool is_inside = r >= margin && r < count - margin;
            const INDEX y = is_inside ? first + r : gi_level_fold(axis, first + r);
            REAL sum = 0;
            GI_UNROLL
            for (int t = 0; t < taps; t++)
                sum += along_x[t].weight * column[t][gi_level_row(read, y, 0)];
            mixed[r] += along_z.weight * sum;
        }
    }
    GI_UNROLL
    for (int r = 0; r < count; r++)
        if (r < margin || r >= count - margin)
            mixed[r] = gi_is_fixed(axis, first + r) ? 0 : mixed[r];
}

GI_INLINE void restrict_run(const cell_run *run, REAL value[CELLS]) {
    const gi_coarsening *next = &run->level->next[GI_Y];
    if (next->halves) {
        REAL mixed[2 * CELLS + 3];
        mix_rows(run, true, 2 * run->y - 2, 2 * run->count + 3, 2, mixed);
        GI_UNROLL
        for (INDEX r = 0; r < run->count; r++)
            value[r] = gi_restricted(mixed + 2 * r, gi_lead(next, run->y + r), (REAL)next->ratio);
    } else {
        mix_rows(run, true, run->y, run->count, 0, value);
    }
    GI_UNROLL
    for (int r = 0; r < run->count; r++)
        value[r] *= (REAL)run->level->gain;
}

/* A run of several cells starts at an even row. */
GI_INLINE void interpolate_run(const cell_run *run, REAL value[CELLS]) {
    const gi_coarsening *next = &run->level->next[GI_Y];
    if (!next->halves) {
        mix_rows(run, false, run->y, run->count, 0, value);
        return;
    }
    REAL mixed[CELLS / 2 + 2];
    mix_rows(run, false, (run->y >> 1) - 1, (run->count + 1) / 2 + 2, run->count > 1 ? 1 : 2,
             mixed);
    GI_UNROLL
    for (int r = 0; r < run->count; r++) {
        const bool is_odd = (run->count > 1 ? r : run->y) & 1;
        const REAL lead = gi_lead(next, (run->y >> 1) + r / 2);
        value[r] = gi_interpolated(mixed + r / 2, lead + (is_odd ? (REAL)next->ratio : 0));
    }
}

/* The part of a pass that touches the user's grids. */
GI_INLINE void visit_fields(const cell_run *run, int pass, const REAL correction[CELLS],
                            bool is_single, findings *found) {
    if (pass == GI_RESIDUAL)
        residual_run(run, is_single, found);
    else
        change_run(run, pass == GI_LAST_SWEEP || run->state->keeps, correction, is_single, found);
}

/* Any pass but a sum. */
GI_INLINE void gi_pass_run(const cell_run *run, int pass, findings *found) {
    const gi_multigrid *job = run->job;
    const gi_level *level = run->level;
    REAL value[CELLS] = {0};
    if (pass == GI_RESTRICT) {
        restrict_run(run, value);
        store_run(run, level + 1, gi_residuals_of(job, level + 1, run->grid), value);
        return;
    }
    if (pass >= GI_FIRST_SWEEP)
        sweep_run(run, pass, value);
    else if (pass == GI_INTERPOLATE && !level->is_coarsest)
        interpolate_run(run, value);

    if (pass >= GI_INTERPOLATE && pass < GI_LAST_SWEEP)
        store_run(run, level, gi_buffer_of(job, pass, run->grid), value);
    else if (!level->is_finest)
        store_run(run, level, gi_residuals_of(job, level, run->grid), value);
    else if (job->is_single)
        visit_fields(run, pass, value, true, found);
    else
        visit_fields(run, pass, value, false, found);
}

#endif
