/* Cycles of stencil/multigrid.h, until the error is within rtol.
 *
 * The residual alone cannot show that: on n cells along a side, the rounding of u leaves one that
 * would allow n^2 ulps. So the error is also judged by the last correction. A cycle with the
 * iteration matrix M leaves M / (1 - M) times its correction. That is usually under a tenth, but a
 * rough error can alias on every level, and the matrix's maximum norm grows with their number. On
 * grids small enough to form it, it is below 1 + 0.6 for each. A batch's grids stop one by one. */
#include "stencil/poisson.h"

#include <float.h>

#include "function/job.h"
#include "runtime/cast.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/levels.h"

enum { SHORT_ROW = 32, MOST_STALLS = 3, SUM_ULPS = 64 };

/* What the host alone knows of a real grid. Residuals are over the diagonal. */
typedef struct {
    double rhs_magnitude;  /* the mean of |rhs| */
    double level_residual; /* with the free cells all at the grid's level */
    double least_change;
    int stalls; /* the cycles that have failed to halve that */
} grid_history;

typedef struct {
    gi_call *call;
    gi_poisson *problem;
    gi_hierarchy hierarchy;
    gi_box free_cells;
    int64_t grids;        /* real ones */
    gi_grid_state *state; /* on the host, like the next two */
    grid_history *history;
    gi_means *means;
} solver;

static double value_of(gi_peak peak) {
    return gi_double_from_bits(peak);
}

/* Copies between the host and the device, unless that is the CPU, which uses the host's memory. */
static gi_status send(const solver *s, const void *to, const void *from, int64_t bytes) {
    return to == from ? GI_OK : gi_copy_bytes(s->call->device, (void *)to, GI_CPU, from, bytes);
}

static gi_status fetch(const solver *s, void *to, const void *from, int64_t bytes) {
    return to == from ? GI_OK : gi_copy_bytes(GI_CPU, to, s->call->device, from, bytes);
}

static gi_status send_states(const solver *s) {
    for (gi_grid_state *state = s->state; state < s->state + s->grids; state++)
        if (state->is_active)
            state->residual = state->spread = state->change = 0;
    return send(s, s->hierarchy.job.state, s->state, s->grids * (int64_t)sizeof *s->state);
}

/* A residual is stored in the scale of the one before it, which is known by then. */
static gi_status fetch_states(const solver *s) {
    GI_TRY(fetch(s, s->state, s->hierarchy.job.state, s->grids * (int64_t)sizeof *s->state));
    for (gi_grid_state *state = s->state; state < s->state + s->grids; state++)
        state->unit = 1 / state->scale;
    return GI_OK;
}

static gi_status find_residuals(const solver *s) {
    GI_TRY(gi_hierarchy_pass(&s->hierarchy, GI_RESIDUAL));
    return fetch_states(s);
}

static void rescale(gi_grid_state *state) {
    state->scale = ldexp(1, -ilogb(fmin(fmax(value_of(state->residual), 1e-300), 1e300)));
}

/* Leaves those of grid k in s->means[k], if it is active. */
static gi_status find_means(const solver *s, int pass) {
    const int64_t shares = s->hierarchy.level[0].slices;
    GI_TRY(gi_hierarchy_pass(&s->hierarchy, pass));
    GI_TRY(
        fetch(s, s->means, s->hierarchy.job.means, s->grids * shares * (int64_t)sizeof *s->means));
    for (int64_t k = 0; k < s->grids; k++) {
        gi_pair mean = {0, 0};
        double magnitude = 0;
        for (int64_t i = k * shares; i < (k + 1) * shares; i++) {
            mean = gi_pair_add(mean, gi_pair_of(s->means[i].mean, 0));
            magnitude += s->means[i].magnitude;
        }
        s->means[k] = (gi_means){mean.high, magnitude};
    }
    return GI_OK;
}

/* With no fixed edge, the mean of u drifts. The next correction or shift takes it back. */
static gi_status find_offsets(const solver *s) {
    GI_TRY(find_means(s, GI_SUM_U));
    for (int64_t k = 0; k < s->grids; k++)
        if (s->state[k].is_active)
            s->state[k].offset = s->state[k].level - s->means[k].mean;
    return GI_OK;
}

/* What is known of a grid, or of both parts of a complex one. */
typedef struct {
    double residual, level_residual;
    double error;    /* a bound, in exact arithmetic */
    double rounding; /* what that may miss */
    double size;     /* at most the least of the solution's range and its largest magnitude */
    bool is_exact, stalls, is_insoluble;
} assessment;

/* The larger, or NaN if either is. */
static double worse(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

/* rhs must have a mean of 0, but for the rounding of its values, or that of a Laplacian of u. */
static bool is_insoluble(const solver *s, int64_t k, double largest) {
    const double mean = fabs(s->state[k].mean), magnitude = s->history[k].rhs_magnitude;
    const double ulp = s->problem->rhs_ulp;
    return mean > SUM_ULPS * ulp * magnitude &&
           (mean > sqrt(ulp) * magnitude || mean * s->hierarchy.job.share > 4 * ulp * largest);
}

static void assess(const solver *s, int64_t k, assessment *all) {
    const gi_hierarchy *hierarchy = &s->hierarchy;
    const gi_grid_state *state = &s->state[k];
    grid_history *history = &s->history[k];
    const bool is_single = hierarchy->job.is_single;
    const double ulp = is_single ? FLT_EPSILON : DBL_EPSILON, level = fabs(state->level);
    const double residual = value_of(state->residual), spread = value_of(state->spread);
    const double source = hierarchy->job.share * history->rhs_magnitude;
    const double bound = hierarchy->inverse_norm * residual;
    const double change = s->problem->cycles ? value_of(state->change) : INFINITY;
    const double error = fmin(bound, (1 + 0.6 * hierarchy->levels) * change);

    /* Of u, of the terms of its residual, and of that residual as it is stored. */
    const double rounding = ulp * (level + spread + (is_single ? FLT_MIN : DBL_MIN)) +
                            hierarchy->inverse_norm * DBL_EPSILON * (2 * source + DBL_MIN) +
                            bound * (hierarchy->uses_floats ? FLT_EPSILON : DBL_EPSILON) /
                                sqrt((double)hierarchy->level[0].cells);

    /* The equations themselves show that u varies, even where only its fixed cells do. */
    const double sure = spread - fabs(state->offset) - error;
    const double size =
        fmax(fmin(sure, fmax(level, sure - level)), fmax(source, history->level_residual / 2) / 2);

    /* With no fixed edge, the level is a mean. */
    const double level_rounding = hierarchy->is_singular ? SUM_ULPS * DBL_EPSILON * level : 0;

    history->stalls += s->problem->cycles > 0 && !(change < history->least_change / 2);
    history->least_change = fmin(history->least_change, change);
    all->residual = worse(all->residual, isfinite(spread + source) ? residual : NAN);
    all->level_residual = worse(all->level_residual, history->level_residual);
    all->error = hypot(all->error, error);
    all->rounding = hypot(all->rounding, rounding);
    all->size = fmax(all->size, size);
    all->is_exact &= residual == 0 && spread <= level_rounding && history->rhs_magnitude == 0;
    all->stalls &= history->stalls >= MOST_STALLS || fmin(bound, change) <= ulp * (level + spread);
    all->is_insoluble |= is_insoluble(s, k, level + spread);
}

static int status_of(const assessment *found, double rtol) {
    const double allowed = rtol * found->size;
    if (!isfinite(found->residual + found->level_residual))
        return GI_NOT_FINITE;
    const bool is_accurate = found->is_exact || found->error + found->rounding <= allowed;
    const bool is_hopeless = found->rounding > allowed && found->error <= allowed;
    if (!is_accurate && !is_hopeless && !found->stalls)
        return GI_LIMIT;
    return found->is_insoluble ? GI_DIVERGENT : is_accurate ? GI_FINE : GI_ROUNDOFF;
}

/* Gives each active grid its status so far, and says whether any should go on. */
static bool judge(const solver *s) {
    gi_poisson *problem = s->problem;
    const int parts = s->hierarchy.job.parts;
    bool goes_on = false;
    for (int64_t element = 0; element < s->grids / parts; element++) {
        gi_grid_state *state = &s->state[element * parts];
        if (!state->is_active)
            continue;
        assessment found = {.is_exact = true, .stalls = true};
        for (int part = 0; part < parts; part++)
            assess(s, element * parts + part, &found);
        problem->residual[element] =
            found.residual == 0 ? 0 : found.residual / found.level_residual;
        problem->status[element] = status_of(&found, problem->rtol);
        for (int part = 0; part < parts; part++) {
            state[part].is_active = problem->status[element] == GI_LIMIT;
            rescale(&state[part]);
        }
        goes_on |= state->is_active;
    }
    return goes_on;
}

/* Lists the array's dimensions from x to z, with -1 for those that the grid lacks. Loops run along
 * x, so a short last axis yields to the longest. */
static void order_axes(const solver *s, int dimension[GI_GRID_AXES]) {
    const gi_array *out = &s->problem->out;
    GI_ASSUME(s->problem->axes >= 1 && out->ndim >= 1 && out->ndim <= GI_MAX_DIMS);
    int longest = GI_X;
    for (int d = 0; d < GI_GRID_AXES; d++) {
        dimension[d] = d < s->problem->axes ? out->ndim - 1 - d : -1;
        if (dimension[d] >= 0 && out->shape[dimension[d]] > out->shape[dimension[longest]])
            longest = d;
    }
    const int last = dimension[GI_X];
    if (out->shape[last] < SHORT_ROW && out->shape[dimension[longest]] > 2 * out->shape[last]) {
        dimension[GI_X] = dimension[longest];
        dimension[longest] = last;
    }
}

/* For an array whose batch is packed. */
static gi_field field_of(const solver *s, gi_array array, const int *dimension) {
    const int64_t size = gi_dtype_size(gi_dtype_part(array.dtype));
    const int leading = array.ndim - s->problem->axes;
    gi_array_crop(&array, &s->free_cells);
    gi_field field = {array.data, {0}, leading ? array.strides[leading - 1] / size : 0};
    for (int d = 0; d < GI_GRID_AXES; d++)
        field.stride[d] = dimension[d] < 0 ? 0 : array.strides[dimension[d]] / size;
    return field;
}

/* Gives rhs the type, the device and the order of u. A single number becomes one row. */
static gi_status place_rhs(const solver *s, int along, gi_array *placed) {
    gi_array rhs = s->problem->rhs;
    *placed = s->problem->out;
    if (rhs.dtype == placed->dtype && gi_array_is_packed_on(&rhs, s->call->device)) {
        placed->data = rhs.data;
        return GI_OK;
    }
    const bool is_uniform = gi_array_stored_bytes(&rhs) == gi_dtype_size(rhs.dtype);
    for (int d = 0; d < rhs.ndim && is_uniform; d++)
        placed->shape[d] = rhs.shape[d] = d == along ? rhs.shape[d] : 1;
    GI_TRY(gi_call_scratch_array(s->call, placed, NULL));
    GI_TRY(gi_cast(placed, &rhs));
    if (is_uniform)
        gi_array_broadcast(placed, rhs.ndim, s->problem->out.shape);
    return GI_OK;
}

/* Memory on the host and on the device, which for the CPU is the same. */
static gi_status borrow_twice(const solver *s, int64_t bytes, void **on_host, void **on_device) {
    GI_TRY(gi_call_scratch(s->call, GI_CPU, bytes, on_host));
    *on_device = memset(*on_host, 0, bytes);
    return s->call->device == GI_CPU ? GI_OK
                                     : gi_call_scratch(s->call, s->call->device, bytes, on_device);
}

static gi_status prepare(solver *s) {
    const gi_poisson *problem = s->problem;
    gi_hierarchy *hierarchy = &s->hierarchy;
    gi_multigrid *job = &hierarchy->job;
    int dimension[GI_GRID_AXES];
    gi_axis axis[GI_GRID_AXES];
    double dx[GI_GRID_AXES];
    order_axes(s, dimension);
    for (int d = 0; d < GI_GRID_AXES; d++) {
        const int own = dimension[d], a = own - (problem->out.ndim - problem->axes);
        axis[d] = own < 0 ? (gi_axis){1, {GI_REFLECT, GI_REFLECT}}
                          : (gi_axis){s->free_cells.end[own] - s->free_cells.first[own],
                                      {problem->mode[a][GI_LOW], problem->mode[a][GI_HIGH]}};
        dx[d] = own < 0 ? 1 : problem->dx[a];
    }
    gi_hierarchy_plan(hierarchy, axis, dx);

    gi_array rhs;
    GI_TRY(place_rhs(s, dimension[GI_X], &rhs));
    job->u = field_of(s, problem->out, dimension);
    job->rhs = field_of(s, rhs, dimension);
    job->is_single = gi_dtype_part(rhs.dtype) == GI_FLOAT32;
    job->parts = gi_dtype_is_complex(rhs.dtype) ? 2 : 1;
    const int64_t n = job->grids = s->grids *= job->parts;
    const int device = hierarchy->device = s->call->device;
    const int64_t real = hierarchy->uses_floats ? sizeof(float) : sizeof(double);
    const int64_t means = n * hierarchy->level[0].slices * (int64_t)sizeof *s->means;
    GI_TRY(gi_call_scratch(s->call, device, n * job->grid_size * real, &job->residuals));
    GI_TRY(gi_call_scratch(s->call, GI_CPU, n * (int64_t)sizeof *s->history, (void **)&s->history));
    GI_TRY(
        borrow_twice(s, n * (int64_t)sizeof *s->state, (void **)&s->state, (void **)&job->state));
    GI_TRY(borrow_twice(s, means, (void **)&s->means, (void **)&job->means));
    if (device == GI_CPU)
        return GI_OK;
    const int64_t bytes = hierarchy->levels * (int64_t)sizeof(gi_level);
    GI_TRY(gi_call_scratch(s->call, device, bytes, (void **)&hierarchy->level_on_device));
    return send(s, hierarchy->level_on_device, hierarchy->level, bytes);
}

/* A grid's level is one of its fixed cells, if it has any. It is no corner, since those are not
 * used. */
static gi_status find_levels(const solver *s) {
    gi_array cell = s->problem->start, levels;
    bool is_fixed = false;
    for (int d = cell.ndim - s->problem->axes; d < cell.ndim; d++) {
        const int64_t first = s->free_cells.first[d], end = s->free_cells.end[d];
        const int64_t at = is_fixed || first > 0 || end == cell.shape[d] ? first * is_fixed : end;
        is_fixed |= end - first < cell.shape[d];
        gi_array_slice(&cell, d, at, at + 1);
    }
    levels = cell;
    levels.device = GI_CPU;
    levels.dtype = s->problem->out.dtype;
    levels.data = (char *)s->means; /* which has room, and is not yet in use */
    gi_array_pack(&levels, NULL);
    GI_TRY(gi_cast(&levels, &cell));
    for (int64_t k = 0; k < s->grids; k++) {
        const double level = gi_field_load(levels.data, s->hierarchy.job.is_single, k);
        s->state[k] =
            (gi_grid_state){.is_active = true, .offset = level, .level = level, .scale = 1};
    }
    return GI_OK;
}

/* Sets the free cells to their grids' levels, and measures rhs and the residuals. */
static gi_status start_level(const solver *s) {
    GI_TRY(gi_copy_around(&s->problem->out, &s->problem->start, &s->free_cells));
    GI_TRY(find_levels(s));
    GI_TRY(send_states(s));
    GI_TRY(gi_hierarchy_pass(&s->hierarchy, GI_SHIFT));
    GI_TRY(find_means(s, GI_SUM_RHS));
    for (int64_t k = 0; k < s->grids; k++) {
        s->history[k] = (grid_history){s->means[k].magnitude, 0, INFINITY, 0};
        s->state[k].mean = s->hierarchy.is_singular ? s->means[k].mean : 0;
        s->state[k].offset = 0;
    }
    GI_TRY(send_states(s));
    GI_TRY(find_residuals(s));
    for (int64_t k = 0; k < s->grids; k++) {
        s->history[k].level_residual = value_of(s->state[k].residual);
        rescale(&s->state[k]);
    }
    return GI_OK;
}

static bool has_guess(const gi_poisson *problem) {
    const gi_array *start = &problem->start;
    bool varies = false;
    for (int d = start->ndim - problem->axes; d < start->ndim; d++)
        varies |= start->shape[d] > 1 && start->strides[d] != 0;
    return varies;
}

/* Takes the first guess, unless its residual proves it worse than a level grid. It might be any
 * number of digits worse. With no fixed edge, its mean becomes the level. */
static gi_status start_from_guess(const solver *s) {
    GI_TRY(gi_cast(&s->problem->out, &s->problem->start));
    if (s->hierarchy.is_singular) {
        GI_TRY(find_means(s, GI_SUM_U));
        for (int64_t k = 0; k < s->grids; k++)
            s->state[k].level =
                s->hierarchy.job.is_single ? (float)s->means[k].mean : s->means[k].mean;
    }
    GI_TRY(send_states(s));
    GI_TRY(find_residuals(s));
    bool drops_any = false;
    for (int64_t k = 0; k < s->grids; k++) {
        gi_grid_state *state = &s->state[k];
        const double residual = value_of(state->residual);
        const double most = 2 * s->hierarchy.inverse_norm * s->history[k].level_residual;
        state->keeps = !isfinite(residual) || residual <= most;
        state->offset = state->keeps ? 0 : state->level;
        drops_any |= !state->keeps;
    }
    if (!drops_any)
        return GI_OK;
    GI_TRY(send_states(s));
    GI_TRY(gi_hierarchy_pass(&s->hierarchy, GI_SHIFT));
    GI_TRY(find_residuals(s));
    for (int64_t k = 0; k < s->grids; k++)
        s->state[k].offset = 0;
    return GI_OK;
}

/* The first residuals are stored as they are. That serves unless a cycle could leave REAL's range.
 */
static bool needs_scaling(const solver *s) {
    bool is_extreme = false;
    for (int64_t k = 0; k < s->grids; k++)
        is_extreme |=
            s->state[k].residual && (s->state[k].scale < 1e-12 || s->state[k].scale > 1e12);
    return is_extreme;
}

static gi_status iterate(const solver *s) {
    gi_poisson *problem = s->problem;
    const double expected = 2 - 0.7 * log10(fmin(fmax(problem->rtol, DBL_EPSILON), 1));
    gi_watch_hold(0);
    GI_TRY(start_level(s));
    if (has_guess(problem)) {
        GI_TRY(start_from_guess(s));
    } else if (needs_scaling(s)) {
        GI_TRY(send_states(s));
        GI_TRY(find_residuals(s));
    }
    while (judge(s)) {
        gi_watch_hold(fmin((double)problem->cycles++ / expected, 0.99));
        GI_TRY(send_states(s));
        GI_TRY(gi_hierarchy_cycle(&s->hierarchy));
        GI_TRY(fetch_states(s));
        GI_TRY(s->hierarchy.is_singular ? find_offsets(s) : GI_OK);
        GI_TRY(gi_watch_poll(0));
    }
    if (!s->hierarchy.is_singular || problem->cycles == 0)
        return GI_OK;
    for (int64_t k = 0; k < s->grids; k++)
        s->state[k].is_active = s->state[k].keeps = true;
    GI_TRY(send_states(s));
    return gi_hierarchy_pass(&s->hierarchy, GI_SHIFT);
}

gi_status gi_poisson_solve(gi_call *call, gi_poisson *problem) {
    solver s = {.call = call, .problem = problem, .grids = 1};
    gi_array *out = &problem->out;
    problem->cycles = 0;
    if (gi_array_size(out) == 0)
        return GI_OK;
    call->input[call->inputs++] = gi_array_extent(&problem->rhs);
    call->input[call->inputs++] = gi_array_extent(&problem->start);
    GI_TRY(gi_call_output(call, out, GI_C_ORDER));
    gi_array_pack(out, NULL); /* the stride of a dimension of length 1 may have been anything */
    for (int d = 0; d < out->ndim; d++) {
        const int a = d - (out->ndim - problem->axes);
        s.free_cells.first[d] = a >= 0 && problem->mode[a][GI_LOW] == GI_FIXED;
        s.free_cells.end[d] = out->shape[d] - (a >= 0 && problem->mode[a][GI_HIGH] == GI_FIXED);
        if (s.free_cells.end[d] <= s.free_cells.first[d])
            return gi_cast(out, &problem->start);
        s.grids *= a < 0 ? out->shape[d] : 1;
    }
    GI_TRY(prepare(&s));
    return iterate(&s);
}
