/* A thread takes whole integrals, one after another. Each turn of its loop measures one panel, of
 * whichever integral it has reached, so a GPU's threads stay in step however those differ. */
#include "function.h"
#include "maths/warp.h"
#include "quad/ahead.h"

GI_INLINE void finish(const gi_quad_job *job, int item, const gi_serial *s,
                      gi_pending_list pending) {
    gi_outcome outcome = gi_serial_outcome(s, pending);
    bool is_spent = s->splits + 1 >= s->goal.limit;
    bool is_cut_short = is_spent ? !job->is_last : s->is_crowded || s->attempt == GI_ATTEMPTS;
    if (outcome.status == GI_LIMIT && is_cut_short)
        gi_pass_on(job, item);
    else
        gi_deliver(job, item, outcome);
}

GI_INLINE void integrate_items(const gi_quad_job *job, int64_t place, int64_t end, int64_t step,
                               gi_serial *s, gi_pending_list pending) {
    const gi_function_job *function = &job->function;
    gi_goal goal = {job->goal.rtol, job->goal.atol, gi_min(job->goal.limit, job->splits + 1)};
    gi_closure_top closure = {};
    bool waits = false;
    for (int item = -1, turn = 0;; turn++) {
        place = gi_gives_up(function, turn, 16) ? end : place;
        while (place < end && !waits && (item < 0 || !gi_serial_next(s, pending))) {
            if (item >= 0) {
                finish(job, item, s, pending);
                place += step;
            }
            if (place < end) {
                double a, b;
                item = gi_item_at(job, place);
                int status = gi_prepare(function, item, &closure, &a, &b);
                gi_serial_start(s, goal, a, b, status);
            }
        }
        if (!gi_warp_any(place < end)) /* this also brings the warp's threads together again */
            return;
        /* A tail takes the guard long, so a warp's threads take theirs together. */
        const bool is_tail = place < end && !s->is_new && isinf(s->b - s->a);
        waits = gi_guarded_top && gi_warp_any(place < end && !is_tail) && is_tail;
        if (place < end && !waits)
            gi_step_top(function, &closure, s, pending);
    }
}

#ifdef __CUDACC_RTC__

/* The pending panels are in scratch. For a local array, the driver would set aside room for four
 * times the threads that run at once. The state is in shared memory, or the guard's rare calls
 * would have it spilled from registers at every panel. The rule for waves is faster with twice the
 * registers. */
extern "C" __global__ void __launch_bounds__(GI_EACH_THREADS,
                                             GI_EACH_BLOCKS / (1 + GI_EXPANDS_WAVES))
    integrate_each(GI_ARGUMENT gi_quad_job job) {
    int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    double *of_warp =
        job.pending + thread / GI_WARP * GI_WARP * GI_THREAD_PENDING * GI_STORED_FIELDS;
    gi_pending_list pending = {of_warp + thread % GI_WARP, GI_WARP, GI_THREAD_PENDING};
    __shared__ union {
        gi_serial state;
        double odd[sizeof(gi_serial) / sizeof(double) | 1]; /* against bank conflicts */
    } padded[GI_EACH_THREADS];
    integrate_items(&job, job.function.first + thread, job.function.end,
                    (int64_t)gridDim.x * blockDim.x, &padded[threadIdx.x].state, pending);
}

#else

GI_INLINE void measure_queued(const gi_quad_job *job, int64_t place) {
    int region = gi_queued_panel(job, place, true);
    if (region < 0)
        return;
    const gi_slot *slot = &job->slot[region / job->capacity];
    const double *limits = gi_region_limits(job, region);
    gi_closure_top closure;
    double a, b;
    gi_prepare(&job->function, slot->item, &closure, &a, &b);
    const gi_budget budget =
        gi_budget_within(gi_slot_budget(job, slot), limits[0], limits[1], a, b);
    if (!gi_samples_ahead(job)) {
        job->measure[region] = gi_measure_any_top(&job->function, &closure, limits[0], limits[1],
                                                  slot->splits, budget);
        return;
    }
#if !(GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES)
    double rows[gi_rows_top * GI_ROW] = {0};
    int status = GI_FINE;
    for (int i = 0; i < GI_SAMPLES; i++)
        status = gi_worse(status, gi_take_ahead(job, (int)place, i, rows));
    const gi_panel panel = gi_panel_of(limits[0], limits[1]);
    job->measure[region] = gi_judge_top(&job->function, &closure, &panel, budget, rows, status);
    gi_notice_waves_top(&job->function, &closure, panel.a, panel.b, slot->splits, budget,
                        &job->measure[region]);
#endif
}

/* This task also makes the pool's rounds, so that a hard integral compiles its guard only once. */
GI_EXPORT void integrate_each(const void *argument, int64_t piece) {
    const gi_quad_job *job = argument;
    int64_t first = piece * job->function.piece;
    int64_t end = gi_min(first + job->function.piece, job->function.end);
    if (job->is_sampling) {
        for (int64_t k = first; k < end && gi_samples_ahead(job); k++)
            gi_sample_ahead(job, (int)(k / GI_SAMPLES), (int)(k % GI_SAMPLES), true);
        return;
    }
    if (job->capacity > 0) {
        for (int64_t place = first; place < end; place++)
            measure_queued(job, place);
        return;
    }
    double fields[GI_THREAD_PENDING * GI_STORED_FIELDS];
    gi_pending_list pending = {fields, 1, GI_THREAD_PENDING};
    gi_serial s = {}; /* gcc cannot see that gi_serial_start comes first */
    integrate_items(job, first, end, 1, &s, pending);
}

#endif
