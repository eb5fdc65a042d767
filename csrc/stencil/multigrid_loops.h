/* The passes of stencil/multigrid.h on the CPU, for one REAL. Each takes a span of a row at a time.
 * The cells at a row's ends go alone, so that the loop between them knows of no edge. */
#include "runtime/simd.h"
#include "stencil/levels.h"

enum { CACHE_LINE = 64, SPAN = 2048, SUM_LANES = 16, SUM_BLOCK = 16 * SUM_LANES };

typedef struct {
    const gi_multigrid *job;
    const gi_level *level;
    gi_grid_state *state;
    int64_t grid, x, y, z; /* x is even */
    int count;
} row_span;

/* What a slice has found so far. */
typedef struct {
    int64_t residual, spread, change; /* gi_peaks, but signed, as AVX2 compares them */
    gi_pair sum;
    double magnitude;
} findings;

/* The way to the user's grids. Constants for the usual ones let their loops vectorise. */
typedef struct {
    bool is_single, is_packed;
} field_kind;

/* gi_level_fold for u, which holds its fixed cells. */
GI_INLINE int64_t field_fold(const gi_axis *axis, int64_t i) {
    const int64_t folded = gi_level_fold(axis, i);
    return gi_is_fixed(axis, i) ? i : folded;
}

/* The weight of a cell's fixed neighbours along one axis. Their corrections are 0, but
 * gi_level_fold reads the cell's own. */
GI_INLINE REAL leak_of(const gi_level *level, int d, int64_t i) {
    const int fixed = gi_is_fixed(&level->axis[d], i - 1) + gi_is_fixed(&level->axis[d], i + 1);
    return (REAL)level->weight[d] * (REAL)fixed;
}

GI_INLINE int64_t step_of(const gi_field *field, field_kind kind) {
    return kind.is_packed ? 1 : field->stride[GI_X];
}

GI_INLINE char *row_of(const row_span *span, const gi_field *field, int64_t y, int64_t z) {
    const int64_t size = span->job->is_single ? sizeof(float) : sizeof(double);
    return field->data + size * gi_field_row(span->job, field, span->grid, y, z);
}

GI_INLINE void sum_span(const row_span *span, const gi_field *field, field_kind kind,
                        findings *found) {
    const char *row = row_of(span, field, span->y, span->z);
    const int64_t step = step_of(field, kind), end = span->x + span->count;
    const double share = 1 / (double)span->level->cells;
    for (int64_t x = span->x; x < end;) {
        double sums[SUM_LANES] = {0}, magnitudes[SUM_LANES] = {0}, sum = 0;
        const int64_t stop = gi_min(x + SUM_BLOCK, end);
        for (; x + SUM_LANES <= stop; x += SUM_LANES)
            for (int i = 0; i < SUM_LANES; i++) {
                const double value = share * gi_field_load(row, kind.is_single, (x + i) * step);
                sums[i] += value;
                magnitudes[i] += fabs(value);
            }
        for (int i = 0; i < SUM_LANES; i++) {
            const double value =
                x + i < stop ? share * gi_field_load(row, kind.is_single, (x + i) * step) : 0;
            sum += sums[i] + value;
            found->magnitude += magnitudes[i] + fabs(value);
        }
        found->sum = gi_pair_add(found->sum, gi_pair_of(sum, 0));
        x = stop;
    }
}

GI_INLINE void shift_span(const row_span *span, field_kind kind) {
    char *row = row_of(span, &span->job->u, span->y, span->z);
    const int64_t step = step_of(&span->job->u, kind), end = span->x + span->count;
    const bool keeps = span->state->keeps;
    const double offset = span->state->offset;
    for (int64_t x = span->x; x < end; x++) {
        const double old = keeps ? gi_field_load(row, kind.is_single, x * step) : 0;
        gi_field_store(row, kind.is_single, x * step, old + offset);
    }
}

/* The next stretch of a row whose cells all find their neighbours the same way: one of its ends, or
 * all between them. */
GI_INLINE int64_t end_of_stretch(const row_span *span, int64_t x) {
    const int64_t last = span->level->axis[GI_X].length - 1;
    return x == 0 || x == last ? x + 1 : gi_min(span->x + span->count, last);
}

GI_INLINE void residual_span(const row_span *span, field_kind kind, REAL *restrict residual,
                             findings *found) {
    const gi_field *u = &span->job->u, *rhs = &span->job->rhs;
    const gi_axis *axis = span->level->axis;
    const int64_t y = span->y, z = span->z, step = step_of(u, kind), rhs_step = step_of(rhs, kind);
    const char *row = row_of(span, u, y, z), *source = row_of(span, rhs, y, z);
    const char *south = row_of(span, u, field_fold(&axis[GI_Y], y - 1), z);
    const char *north = row_of(span, u, field_fold(&axis[GI_Y], y + 1), z);
    const char *below = row_of(span, u, y, field_fold(&axis[GI_Z], z - 1));
    const char *above = row_of(span, u, y, field_fold(&axis[GI_Z], z + 1));
    const double *weight = span->level->weight, share = span->job->share;
    const double wx = weight[GI_X], wy = weight[GI_Y], wz = weight[GI_Z];
    const gi_grid_state *state = span->state;
    const double mean = state->mean, scale = state->scale, level = state->level;
    const bool single = kind.is_single;
    int64_t peak = found->residual, spread = found->spread;
    for (int64_t x = span->x; x < span->x + span->count;) {
        const int64_t west = (field_fold(&axis[GI_X], x - 1) - x) * step;
        const int64_t east = (field_fold(&axis[GI_X], x + 1) - x) * step;
        for (const int64_t end = end_of_stretch(span, x); x < end; x++) {
            const int64_t at = x * step;
            const double own = gi_field_load(row, single, at);
            const double value =
                share * (gi_field_load(source, single, x * rhs_step) - mean) +
                wx * GI_SECOND_DIFFERENCE(gi_field_load(row, single, at + west), own,
                                          gi_field_load(row, single, at + east)) +
                wy * GI_SECOND_DIFFERENCE(gi_field_load(south, single, at), own,
                                          gi_field_load(north, single, at)) +
                wz * GI_SECOND_DIFFERENCE(gi_field_load(below, single, at), own,
                                          gi_field_load(above, single, at));
            residual[x] = (REAL)(scale * value);
            peak = gi_max(peak, (int64_t)gi_peak_of(value));
            spread = gi_max(spread, (int64_t)gi_peak_of(own - level));
        }
    }
    found->residual = peak;
    found->spread = spread;
}

GI_INLINE void correct_span(const row_span *span, field_kind kind, const REAL *restrict correction,
                            findings *found) {
    char *row = row_of(span, &span->job->u, span->y, span->z);
    const int64_t step = step_of(&span->job->u, kind), first = span->x, count = span->count;
    const double unit = span->state->unit, offset = span->state->offset;
    int64_t peak = found->change;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = (first + i) * step;
        const double change = unit * correction[i];
        const double old = gi_field_load(row, kind.is_single, at);
        gi_field_store(row, kind.is_single, at, old + (change + offset));
        peak = gi_max(peak, (int64_t)gi_peak_of(change));
    }
    found->change = peak;
}

/* The part of a pass that touches the user's grids. */
GI_INLINE void visit_fields(const row_span *span, int pass, field_kind kind, const REAL *correction,
                            findings *found) {
    const gi_multigrid *job = span->job;
    REAL *residuals = gi_residuals_of(job, span->level, span->grid);
    if (pass == GI_LAST_SWEEP)
        correct_span(span, kind, correction, found);
    else if (pass == GI_RESIDUAL)
        residual_span(span, kind, residuals + gi_level_row(span->level, span->y, span->z), found);
    else if (pass == GI_SHIFT)
        shift_span(span, kind);
    else
        sum_span(span, pass == GI_SUM_U ? &job->u : &job->rhs, kind, found);
}

GI_INLINE void sweep_span(const row_span *span, int pass, bool is_deep, REAL *restrict to) {
    const gi_level *level = span->level;
    const gi_axis *axis = level->axis;
    const int64_t y = span->y, z = span->z, first = span->x, start = gi_level_row(level, y, z);
    const REAL *from = gi_buffer_of(span->job, pass - 1, span->grid), *row = from + start;
    const REAL *residual = gi_residuals_of(span->job, level, span->grid) + start;
    const REAL *south = from + gi_level_row(level, gi_level_fold(&axis[GI_Y], y - 1), z);
    const REAL *north = from + gi_level_row(level, gi_level_fold(&axis[GI_Y], y + 1), z);
    const REAL *below = from + gi_level_row(level, y, gi_level_fold(&axis[GI_Z], z - 1));
    const REAL *above = from + gi_level_row(level, y, gi_level_fold(&axis[GI_Z], z + 1));
    const REAL wx = (REAL)level->weight[GI_X], wy = (REAL)level->weight[GI_Y];
    const REAL wz = (REAL)level->weight[GI_Z], step = (REAL)level->step[pass - GI_FIRST_SWEEP];
    const REAL row_leak = leak_of(level, GI_Y, y) + leak_of(level, GI_Z, z);
    for (int64_t x = first; x < first + span->count;) {
        const REAL *west = row + gi_level_fold(&axis[GI_X], x - 1);
        const REAL *east = row + gi_level_fold(&axis[GI_X], x + 1);
        const REAL leak = row_leak + leak_of(level, GI_X, x);
        for (const int64_t end = end_of_stretch(span, x); x < end; x++, west++, east++) {
            const REAL own = row[x];
            REAL left = residual[x] - leak * own + wx * GI_SECOND_DIFFERENCE(*west, own, *east) +
                        wy * GI_SECOND_DIFFERENCE(south[x], own, north[x]);
            if (is_deep)
                left += wz * GI_SECOND_DIFFERENCE(below[x], own, above[x]);
            to[x - first] = own + step * left;
        }
    }
}

/* A transfer along y and z alone, of the cells from `first` up to `end` of the level that it reads.
 * Those may lie beyond its edges, if the cells next to the edges are among them. */
GI_INLINE void mix_rows(const row_span *span, bool restricts, int64_t first, int64_t end,
                        REAL *restrict mixed) {
    const gi_level *level = span->level + !restricts;
    const int taps = restricts ? GI_RESTRICTION_TAPS : GI_INTERPOLATION_TAPS;
    gi_tap along_y[GI_RESTRICTION_TAPS], along_z[GI_RESTRICTION_TAPS];
    for (int t = 0; t < taps; t++) {
        along_y[t] = gi_transfer_tap(span->level, restricts, GI_Y, span->y, t);
        along_z[t] = gi_transfer_tap(span->level, restricts, GI_Z, span->z, t);
    }
    const gi_axis *axis = &level->axis[GI_X];
    const REAL *from = gi_residuals_of(span->job, level, span->grid);
    const int64_t low = gi_max(first, 0), high = gi_min(end, axis->length);
    const int64_t before = gi_level_fold(axis, -1), after = gi_level_fold(axis, axis->length);
    REAL beyond[2] = {0, 0};
    memset(mixed, 0, (end - first) * sizeof(REAL));
    for (int t = 0; t < taps * taps; t++) {
        const REAL weight = along_y[t % taps].weight * along_z[t / taps].weight;
        const REAL *row = from + gi_level_row(level, along_y[t % taps].at, along_z[t / taps].at);
        if (weight == 0)
            continue;
        for (int64_t x = low; x < high; x++)
            mixed[x - first] += weight * row[x];
        beyond[GI_LOW] += weight * row[before];
        beyond[GI_HIGH] += weight * row[after];
    }
    if (first < 0 && axis->mode[GI_LOW] != GI_FIXED)
        mixed[-1 - first] = beyond[GI_LOW];
    if (end > axis->length && axis->mode[GI_HIGH] != GI_FIXED)
        mixed[axis->length - first] = beyond[GI_HIGH];
}

/* Along x, both transfers take every cell that could have a weight, so that they gather nothing. */
GI_INLINE void restrict_span(const row_span *span, REAL *restrict mixed, REAL *restrict to) {
    const gi_level *level = span->level;
    const gi_coarsening *next = &level->next[GI_X];
    const int count = span->count;
    const int64_t first = next->halves ? 2 * span->x - 2 : span->x;
    mix_rows(span, true, first, first + (next->halves ? 2 * count + 4 : count), mixed);
    const REAL gain = (REAL)level->gain, start = gi_lead(next, span->x);
    const REAL drift = (REAL)next->drift, ratio = (REAL)next->ratio;
    if (!next->halves) {
        for (int j = 0; j < count; j++)
            to[j] = gain * mixed[j];
        return;
    }
    for (int j = 0; j < count; j++)
        to[j] = gain * gi_restricted(mixed + 2 * (int64_t)j, start + (REAL)j * drift, ratio);
}

GI_INLINE void interpolate_span(const row_span *span, REAL *restrict mixed, REAL *restrict to) {
    const gi_level *level = span->level;
    const gi_coarsening *next = &level->next[GI_X];
    const int count = span->count, pairs = count / 2;
    const int64_t first = next->halves ? span->x / 2 - 1 : span->x;
    mix_rows(span, false, first, first + (next->halves ? pairs + 3 : count), mixed);
    if (!next->halves) {
        memcpy(to, mixed, count * sizeof(REAL));
        return;
    }
    const REAL start = gi_lead(next, span->x / 2);
    const REAL drift = (REAL)next->drift, ratio = (REAL)next->ratio;
    for (int j = 0; j < pairs; j++) {
        const REAL lead = start + (REAL)j * drift;
        to[2 * (int64_t)j] = gi_interpolated(mixed + j, lead);
        to[2 * (int64_t)j + 1] = mixed[j + 1] + (lead + ratio) * (mixed[j + 2] - mixed[j + 1]);
    }
    if (count % 2)
        to[count - 1] = gi_interpolated(mixed + pairs, start + (REAL)pairs * drift);
}

GI_INLINE void run_span(const row_span *span, int pass, REAL *spare, findings *found) {
    const gi_multigrid *job = span->job;
    const gi_level *level = span->level, *written = level + (pass == GI_RESTRICT);
    const int64_t start = gi_level_row(written, span->y, span->z) + span->x;
    REAL *residual = gi_residuals_of(job, written, span->grid) + start;
    REAL *to = pass == GI_LAST_SWEEP ? spare : gi_buffer_of(job, pass, span->grid) + start;
    if (pass == GI_RESTRICT)
        restrict_span(span, spare, residual);
    else if (pass == GI_INTERPOLATE && level->is_coarsest)
        memset(to, 0, span->count * sizeof(REAL));
    else if (pass == GI_INTERPOLATE)
        interpolate_span(span, spare, to);
    else if (pass >= GI_FIRST_SWEEP && level->axis[GI_Z].length > 1)
        sweep_span(span, pass, true, to);
    else if (pass >= GI_FIRST_SWEEP)
        sweep_span(span, pass, false, to);

    if (pass >= GI_RESTRICT && pass < GI_LAST_SWEEP)
        return;
    const bool is_rare = job->is_single && sizeof(REAL) == 8;
    if (!level->is_finest)
        memcpy(residual, spare, span->count * sizeof(REAL));
    else if (is_rare || job->u.stride[GI_X] != 1 || job->rhs.stride[GI_X] != 1)
        visit_fields(span, pass, (field_kind){job->is_single, false}, spare, found);
    else if (job->is_single)
        visit_fields(span, pass, (field_kind){true, true}, spare, found);
    else
        visit_fields(span, pass, (field_kind){false, true}, spare, found);
}

GI_INLINE void prefetch(const void *start, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const char *)start + i, 0, 2);
}

/* In a band, the later sweeps find all their data in the cache. So each fetches a row of one array
 * for the pass that will next meet it in memory: see cycle.c. */
GI_INLINE void prefetch_ahead(const row_span *span, int pass) {
    const gi_multigrid *job = span->job;
    const gi_level *level = span->level;
    const int lag = pass - GI_INTERPOLATE;
    if (pass == GI_LAST_SWEEP - 1 || pass == GI_LAST_SWEEP) {
        const gi_field *field = pass == GI_LAST_SWEEP ? &job->rhs : &job->u;
        const int64_t size = job->is_single ? sizeof(float) : sizeof(double);
        const char *row = row_of(span, field, gi_max(span->y - 1, 0), gi_max(span->z - 1, 0));
        if (field->stride[GI_X] == 1)
            prefetch(row + span->x * size, span->count * size);
    } else if (lag >= 2) {
        const REAL *array = lag == 2 ? gi_residuals_of(job, level, span->grid)
                                     : gi_buffer_of(job, pass + 1, span->grid);
        const int64_t y = gi_nearest_cell(&level->axis[GI_Y], span->y + lag);
        const int64_t z = gi_nearest_cell(&level->axis[GI_Z], span->z + lag + lag % 2);
        prefetch(array + gi_level_row(level, y, z) + span->x, span->count * (int64_t)sizeof(REAL));
    }
}

GI_INLINE void slice_task(const void *argument, int64_t slice) {
    const gi_slice_job *task = argument;
    const gi_level *written = task->level + (task->pass == GI_RESTRICT);
    int64_t first[GI_GRID_AXES] = {0, 0, 0}, end[GI_GRID_AXES];
    for (int d = 0; d < GI_GRID_AXES; d++)
        end[d] = written->axis[d].length;
    first[written->sliced] = slice * written->thickness;
    end[written->sliced] = gi_min((slice + 1) * written->thickness, end[written->sliced]);

    if (task->end_row > 0) {
        first[GI_Y] = task->first_row;
        end[GI_Y] = task->end_row;
    }
    const int64_t height = written->axis[GI_Y].length;

    _Alignas(64) REAL spare[2 * SPAN + 4];
    findings found = {0};
    row_span span = {.job = task->job, .level = task->level, .grid = task->grid};
    span.state = &task->job->state[task->grid];
    for (span.z = first[GI_Z]; span.z < end[GI_Z]; span.z++)
        for (int64_t y = first[GI_Y]; y < end[GI_Y]; y++)
            for (span.x = first[GI_X]; span.x < end[GI_X]; span.x += SPAN) {
                span.y = y < height ? y : y - height;
                span.count = (int)gi_min(SPAN, end[GI_X] - span.x);
                if (task->end_row > 0 && task->level->is_finest)
                    prefetch_ahead(&span, task->pass);
                run_span(&span, task->pass, spare, &found);
            }
    gi_raise_peak(&span.state->residual, found.residual);
    gi_raise_peak(&span.state->spread, found.spread);
    gi_raise_peak(&span.state->change, found.change);
    if (task->pass <= GI_SUM_U)
        task->job->means[task->grid * written->slices + slice] =
            (gi_means){found.sum.high, found.magnitude};
}

GI_SIMD_TASK(slice_task)

gi_task SLICE_TASK(void) {
    return slice_task_simd();
}
