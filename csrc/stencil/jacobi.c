/* A sweep and the residual are both linear stencils, to which rhs is added. The residual has a pass
 * of its own: the change in a sweep would be 0 once rounding had stalled the iteration. It is
 * divided by the diagonal, so that it has the units of u, and no dx can make it underflow.
 *
 * The residual bounds the error by the discrete maximum principle. Along a side of length L, the
 * parabola x (L - x) / 2 has a Laplacian of -1, so no error exceeds L^2 / 8 times the residual. */
#include "stencil/jacobi.h"

#include <float.h>

#include "function/job.h"
#include "maths/warp.h"
#include "runtime/cast.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/peak.h"

enum { LEAST_SHARE = 2048, MOST_SHARES = 8192, CELLS_IN_TASK = 1 << 16 };

/* What is known of each grid. Its level is the value of one cell of its boundary. */
typedef struct {
    double *level;          /* its magnitude */
    double *level_residual; /* of an interior at that level; 0 if that is the solution */
    double *first_residual, *least_residual;
    double *spread, *first_spread; /* the largest |u - level| */
} grid_norms;

typedef struct {
    gi_call *call;
    gi_jacobi *problem;
    gi_stencil residual; /* laplacian(u) + rhs, over the diagonal */
    gi_stencil relaxation, damping;
    gi_tap damping_tap[2 * GI_GRID_AXES + 1];
    gi_box inner;
    gi_array now, spare, inner_rhs; /* the first two hold the boundary throughout */
    double inverse_norm;            /* a bound, for the Laplacian over its diagonal */
    int64_t grids;
    grid_norms norms;
} solver;

static void find_peak(const void *argument, int64_t share) {
    const gi_peak_job *job = argument;
    job->peak[share] = gi_peak_of_share(job, share, 0, 1);
}

static gi_array inner_cells(const solver *s, gi_array array) {
    gi_array_crop(&array, &s->inner);
    return array;
}

/* The cell that gives each grid its level. It is no corner, since those are not used. */
static gi_array level_cell(const solver *s) {
    gi_array cell = s->spare;
    const int leading = cell.ndim - s->problem->axes;
    for (int d = leading; d < cell.ndim; d++)
        gi_array_slice(&cell, d, d > leading, 1 + (d > leading));
    return cell;
}

/* Sets peak[grid] to the largest distance, in either part, from `origin`: see gi_peak_job. */
static gi_status find_peaks(const solver *s, gi_array array, const char *origin, double *peak) {
    gi_call *call = s->call;
    const int leading = array.ndim - s->problem->axes, mark = call->borrowed;
    gi_peak_job job = {.grids = s->grids, .stride = leading ? array.strides[leading - 1] : 0};
    job.origin = origin;
    job.is_complex = gi_dtype_is_complex(array.dtype);
    gi_array_split_complex(&array);
    job.data = array.data;
    job.dtype = array.dtype;
    gi_layout_start(&job.box);
    for (int d = array.ndim - 1; d >= leading; d--)
        gi_layout_add(&job.box, (gi_dim){array.shape[d], {array.strides[d]}});
    gi_layout_merge(&job.box);
    job.share = gi_max(gi_ceil_div(job.box.size, MOST_SHARES), LEAST_SHARE);
    job.shares = gi_ceil_div(job.box.size, job.share);

    const int64_t shares = job.grids * job.shares, bytes = shares * (int64_t)sizeof(double);
    double *found;
    GI_TRY(gi_call_scratch(call, GI_CPU, bytes, (void **)&found));
    job.peak = found;
    if (call->device == GI_CPU) {
        const int64_t each = gi_ceil_div(CELLS_IN_TASK, gi_min(job.share, job.box.size));
        GI_TRY(gi_parallel_each(find_peak, &job, shares, each));
    } else {
        static const gi_kernel kernel = {.file = "stencil/find_peaks.cu"};
        GI_TRY(gi_call_scratch(call, call->device, bytes, (void **)&job.peak));
        GI_TRY(gi_kernel_cover(call->device, &kernel, shares * GI_WARP, GI_PEAK_THREADS, &job));
        GI_TRY(gi_copy_bytes(GI_CPU, found, call->device, job.peak, bytes));
    }
    for (int64_t k = 0; k < shares; k++)
        peak[k / job.shares] = k % job.shares ? gi_fmax(peak[k / job.shares], found[k]) : found[k];
    gi_call_release(call, mark);
    return GI_OK;
}

/* From `now` to the inner cells of `spare`. */
static gi_status apply(solver *s, gi_stencil *stencil) {
    stencil->u = s->now;
    stencil->out = inner_cells(s, s->spare);
    return gi_stencil_sweep(s->call, stencil, &s->inner, 0, 0);
}

static gi_status find_residuals(solver *s, double *residual) {
    GI_TRY(apply(s, &s->residual));
    return find_peaks(s, inner_cells(s, s->spare), NULL, residual);
}

/* Whether grid k's error is within rtol of the largest |u|, and of its spread, so that a constant
 * added to u does not loosen the test. A computed residual may be short by `rounding`. */
static bool is_accurate(const solver *s, int64_t k, double residual, double rounding) {
    const grid_norms *n = &s->norms;
    const double level = n->level[k], spread = n->spread[k];
    const double rtol = s->problem->rtol / (gi_dtype_is_complex(s->now.dtype) ? sqrt(2) : 1);
    if (n->level_residual[k] == 0) /* the spread is then the error */
        return spread <= rtol * (level > 0 ? level : n->first_spread[k]);
    const double size = fmin(spread, fmax(level, spread - level));
    return s->inverse_norm * (residual + rounding) <= rtol * size;
}

/* Gives each grid its status so far. Says whether any should go on, and whether all those are
 * near the end: their residuals are within rtol, or have stopped falling. */
static gi_status judge(solver *s, bool *goes_on, bool *is_near) {
    gi_jacobi *problem = s->problem;
    const grid_norms *n = &s->norms;
    const bool is_single = gi_dtype_part(s->now.dtype) == GI_FLOAT32;
    const double ulp = is_single ? FLT_EPSILON : DBL_EPSILON, least = is_single ? FLT_MIN : DBL_MIN;
    GI_TRY(find_residuals(s, problem->residual));
    GI_TRY(find_peaks(s, inner_cells(s, s->now), level_cell(s).data, n->spread));
    *goes_on = false;
    *is_near = true;
    for (int64_t k = 0; k < s->grids; k++) {
        const double residual = problem->residual[k];
        if (problem->sweeps == 0) {
            n->first_residual[k] = residual;
            n->least_residual[k] = INFINITY;
            n->first_spread[k] = n->spread[k];
        }
        const double scale = n->level_residual[k] > 0 ? n->level_residual[k] : n->first_residual[k];
        const double rounding = ulp / 2 * (n->level[k] + n->spread[k] + least);
        const bool is_stuck = residual >= n->least_residual[k];
        const bool stalls = is_stuck && n->least_residual[k] <= 4 * rounding;
        n->least_residual[k] = fmin(n->least_residual[k], residual);
        problem->residual[k] = residual == 0 ? 0 : residual / scale;
        const bool is_small = problem->residual[k] <= problem->rtol;
        problem->status[k] = !isfinite(residual + scale)                         ? GI_NOT_FINITE
                             : is_small && is_accurate(s, k, residual, rounding) ? GI_FINE
                             : stalls                                            ? GI_ROUNDOFF
                                                                                 : GI_LIMIT;
        *goes_on |= problem->status[k] == GI_LIMIT;
        *is_near &= is_small || (is_stuck && residual < n->first_residual[k] / 2) ||
                    problem->status[k] != GI_LIMIT;
    }
    return GI_OK;
}

static gi_status make_stencils(solver *s) {
    gi_stencil *residual = &s->residual;
    *residual = (gi_stencil){.u = s->now, .share = 1, .axes = s->problem->axes};
    residual->addend = s->problem->has_source ? &s->inner_rhs : NULL;
    for (int a = 0; a < residual->axes; a++) {
        residual->axis[a] = s->now.ndim - residual->axes + a;
        residual->mode[a][GI_LOW] = residual->mode[a][GI_HIGH] = GI_FIXED;
    }
    GI_TRY(gi_stencil_from_differences(s->call, residual, 2, 2, s->problem->dx));
    gi_stencil_free_cells(residual, &s->inner);

    s->inverse_norm = INFINITY;
    for (int a = 0; a < residual->axes; a++) {
        const double side = (double)(s->now.shape[residual->axis[a]] - 1) * s->problem->dx[a];
        s->inverse_norm = fmin(s->inverse_norm, side * side / 8);
    }

    s->relaxation = *residual;
    const double centre = residual->tap[0][--s->relaxation.taps[0]].weight; /* it comes last */
    const double diagonal = -centre * residual->gain;
    s->relaxation.gain = residual->gain = -1 / centre;
    s->relaxation.share = residual->share = 1 / diagonal;
    s->inverse_norm *= diagonal;

    s->damping = *residual; /* the mean of u and its sweep */
    s->damping.tap[0] =
        memcpy(s->damping_tap, residual->tap[0], residual->taps[0] * sizeof(gi_tap));
    s->damping_tap[s->relaxation.taps[0]].weight = -centre;
    s->damping.gain = s->relaxation.gain / 2;
    s->damping.share = s->relaxation.share / 2;
    return GI_OK;
}

/* Finds the grids' levels, and the residuals with their interiors at those. */
static gi_status measure_levels(solver *s) {
    gi_array interior = inner_cells(s, s->now), cell = level_cell(s);
    GI_TRY(find_peaks(s, cell, NULL, s->norms.level));
    gi_array_broadcast(&cell, interior.ndim, interior.shape);
    GI_TRY(gi_copy(&interior, &cell));
    return find_residuals(s, s->norms.level_residual);
}

static gi_status prepare(solver *s) {
    gi_call *call = s->call;
    gi_jacobi *problem = s->problem;
    gi_array *rhs = &problem->rhs, *out = &problem->out;
    call->input[call->inputs++] = gi_array_extent(rhs);
    call->input[call->inputs++] = gi_array_extent(&problem->start);
    GI_TRY(gi_call_output(call, out, GI_C_ORDER));
    gi_array_pack(out, NULL); /* the stride of a dimension of length 1 may have been anything */
    s->now = s->spare = s->inner_rhs = *out;
    GI_TRY(gi_call_scratch_array(call, &s->spare, NULL));
    if (rhs->device == call->device && rhs->dtype == out->dtype && gi_array_is_c_contiguous(rhs)) {
        s->inner_rhs.data = rhs->data;
    } else if (problem->has_source) {
        GI_TRY(gi_call_scratch_array(call, &s->inner_rhs, NULL));
        GI_TRY(gi_cast(&s->inner_rhs, rhs));
    }
    GI_TRY(make_stencils(s));
    gi_array_crop(&s->inner_rhs, &s->inner);

    const int64_t n = s->grids;
    double *at;
    GI_TRY(gi_call_scratch(call, GI_CPU, n * (int64_t)sizeof(double[6]), (void **)&at));
    s->norms = (grid_norms){at, at + n, at + 2 * n, at + 3 * n, at + 4 * n, at + 5 * n};
    GI_TRY(gi_copy_around(&s->now, &problem->start, &s->inner));
    GI_TRY(gi_copy_around(&s->spare, &s->now, &s->inner));
    GI_TRY(measure_levels(s));
    return gi_cast(&s->now, &problem->start);
}

/* The residual is looked at after each further sixteenth of the sweeps.
 *
 * An error that alternates from cell to cell decays as slowly as the smoothest, with a residual n^2
 * times as large, and rounding can keep it up for ever. That would spoil the bound. So near the
 * end, one sweep in each round is damped, which removes it, and the rounds are shorter. */
gi_status gi_jacobi_solve(gi_call *call, gi_jacobi *problem) {
    solver s = {.call = call, .problem = problem, .grids = 1};
    for (int d = 0; d < problem->out.ndim - problem->axes; d++)
        s.grids *= problem->out.shape[d];
    problem->sweeps = 0;
    if (s.grids == 0)
        return GI_OK;
    GI_TRY(prepare(&s));
    const int64_t per_pause = gi_min(gi_ceil_div(1LL << 32, gi_array_size(&s.now)), 256);
    for (bool goes_on, is_near;;) {
        GI_TRY(judge(&s, &goes_on, &is_near));
        if (!goes_on || problem->sweeps == problem->most_sweeps)
            break;
        const int64_t end =
            gi_min(problem->sweeps + gi_max(problem->sweeps / (is_near ? 64 : 16), 32),
                   problem->most_sweeps);
        for (bool damps = is_near; problem->sweeps < end; damps = false) {
            const double done = (double)problem->sweeps++ / (double)problem->most_sweeps;
            gi_watch_hold(done);
            GI_TRY(apply(&s, damps ? &s.damping : &s.relaxation));
            char *swapped = s.now.data;
            s.now.data = s.spare.data;
            s.spare.data = swapped;
            bool pauses = call->device != GI_CPU && problem->sweeps % per_pause == 0;
            GI_TRY(pauses ? gi_kernel_pause(call->device, 0) : gi_watch_poll(0));
        }
    }
    return s.now.data == problem->out.data ? GI_OK : gi_copy(&problem->out, &s.now);
}
