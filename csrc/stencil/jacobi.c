/* A sweep and the residual are both linear stencils, to which rhs is added. The residual has a pass
 * of its own: the change in a sweep would be 0 once rounding had stalled the iteration. */
#include "stencil/jacobi.h"

#include <float.h>

#include "function/job.h"
#include "maths/warp.h"
#include "runtime/cast.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/peak.h"

enum { LEAST_SHARE = 2048, MOST_SHARES = 8192, CELLS_IN_TASK = 1 << 16 };

typedef struct {
    gi_call *call;
    gi_jacobi *problem;
    gi_stencil laplacian, relaxation;
    gi_box inner;
    gi_array now, spare, inner_rhs; /* the first two hold the boundary throughout */
    double diagonal;
    int64_t grids;
    /* For each grid: the residual of a level interior, the least so far, and the largest |u|. */
    double *scale, *least, *size;
} solver;

static void find_peak(const void *argument, int64_t share) {
    const gi_peak_job *job = argument;
    job->peak[share] = gi_peak_of_share(job, share, 0, 1);
}

/* Sets peak[grid] to the largest magnitude, of either part, in an array's inner cells. */
static gi_status find_peaks(const solver *s, gi_array array, double *peak) {
    gi_call *call = s->call;
    const int leading = array.ndim - s->problem->axes, mark = call->borrowed;
    gi_peak_job job = {.grids = s->grids, .stride = leading ? array.strides[leading - 1] : 0};
    gi_array_crop(&array, &s->inner);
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
    stencil->out = s->spare;
    gi_array_crop(&stencil->out, &s->inner);
    return gi_stencil_sweep(s->call, stencil, &s->inner, 0, 0);
}

static gi_status find_residuals(solver *s, double *residual) {
    GI_TRY(apply(s, &s->laplacian));
    return find_peaks(s, s->spare, residual);
}

/* Gives each grid its status so far, and says whether any should go on. */
static gi_status judge(solver *s, bool *goes_on) {
    gi_jacobi *problem = s->problem;
    const double ulp = gi_dtype_part(s->now.dtype) == GI_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    GI_TRY(find_residuals(s, problem->residual));
    GI_TRY(find_peaks(s, s->now, s->size));
    *goes_on = false;
    for (int64_t k = 0; k < s->grids; k++) {
        const double residual = problem->residual[k];
        s->scale[k] = s->scale[k] > 0 ? s->scale[k] : residual; /* if the solution is level */
        const bool stalls =
            residual >= s->least[k] && residual <= 2 * ulp * s->diagonal * s->size[k];
        s->least[k] = fmin(s->least[k], residual);
        problem->residual[k] = residual == 0 ? 0 : residual / s->scale[k];
        problem->status[k] = !isfinite(residual + s->scale[k])       ? GI_NOT_FINITE
                             : problem->residual[k] <= problem->rtol ? GI_FINE
                             : stalls                                ? GI_ROUNDOFF
                                                                     : GI_LIMIT;
        *goes_on |= problem->status[k] == GI_LIMIT;
    }
    return GI_OK;
}

static gi_status make_stencils(solver *s) {
    gi_stencil *laplacian = &s->laplacian;
    *laplacian = (gi_stencil){.u = s->now, .share = 1, .axes = s->problem->axes};
    laplacian->addend = s->problem->has_source ? &s->inner_rhs : NULL;
    for (int a = 0; a < laplacian->axes; a++) {
        laplacian->axis[a] = s->now.ndim - laplacian->axes + a;
        laplacian->mode[a][GI_LOW] = laplacian->mode[a][GI_HIGH] = GI_FIXED;
    }
    GI_TRY(gi_stencil_from_differences(s->call, laplacian, 2, 2, s->problem->dx));
    gi_stencil_free_cells(laplacian, &s->inner);

    s->relaxation = *laplacian;
    const double centre = laplacian->tap[0][--s->relaxation.taps[0]].weight; /* it comes last */
    s->diagonal = -centre * laplacian->gain;
    s->relaxation.gain = -1 / centre;
    s->relaxation.share = 1 / s->diagonal;
    return GI_OK;
}

/* Fills each grid with one cell of its boundary, so that a constant in u does not change the scale.
 */
static gi_status level_interior(solver *s) {
    gi_array interior = s->now, cell = s->spare;
    const int leading = cell.ndim - s->problem->axes;
    gi_array_crop(&interior, &s->inner);
    for (int d = leading; d < cell.ndim; d++)
        gi_array_slice(&cell, d, d > leading, 1 + (d > leading));
    gi_array_broadcast(&cell, interior.ndim, interior.shape);
    return gi_copy(&interior, &cell);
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

    GI_TRY(
        gi_call_scratch(call, GI_CPU, s->grids * (int64_t)sizeof(double[3]), (void **)&s->scale));
    s->least = s->scale + s->grids;
    s->size = s->least + s->grids;
    for (int64_t k = 0; k < s->grids; k++)
        s->least[k] = INFINITY;
    GI_TRY(gi_copy_around(&s->now, &problem->start, &s->inner));
    GI_TRY(gi_copy_around(&s->spare, &s->now, &s->inner));
    GI_TRY(level_interior(s));
    GI_TRY(find_residuals(s, s->scale));
    return gi_cast(&s->now, &problem->start);
}

/* The residual is looked at after each further sixteenth of the sweeps. */
gi_status gi_jacobi_solve(gi_call *call, gi_jacobi *problem) {
    solver s = {.call = call, .problem = problem, .grids = 1};
    for (int d = 0; d < problem->out.ndim - problem->axes; d++)
        s.grids *= problem->out.shape[d];
    problem->sweeps = 0;
    if (s.grids == 0)
        return GI_OK;
    GI_TRY(prepare(&s));
    const int64_t per_pause = gi_min(gi_ceil_div(1LL << 32, gi_array_size(&s.now)), 256);
    for (bool goes_on;;) {
        GI_TRY(judge(&s, &goes_on));
        if (!goes_on || problem->sweeps == problem->most_sweeps)
            break;
        const int64_t end =
            gi_min(problem->sweeps + gi_max(problem->sweeps / 16, 32), problem->most_sweeps);
        while (problem->sweeps < end) {
            const double done = (double)problem->sweeps++ / (double)problem->most_sweeps;
            gi_watch_hold(done);
            GI_TRY(apply(&s, &s.relaxation));
            char *swapped = s.now.data;
            s.now.data = s.spare.data;
            s.spare.data = swapped;
            bool pauses = call->device != GI_CPU && problem->sweeps % per_pause == 0;
            GI_TRY(pauses ? gi_kernel_pause(call->device, 0) : gi_watch_poll(0));
        }
    }
    return s.now.data == problem->out.data ? GI_OK : gi_copy(&problem->out, &s.now);
}
