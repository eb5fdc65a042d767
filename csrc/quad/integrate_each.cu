/* A thread takes whole integrals, one after another. Each turn of its loop measures one panel, of
 * whichever integral it has reached, so a GPU's threads stay in step however those differ. */
#include "function.h"
#include "quad/job.h"
#include "quad/serial.h"

/* A GPU sets this much aside for every thread that it can hold. An item that needs more is passed on. */
enum { CAPACITY = GI_FEW_PENDING + (GI_LANES > 1 ? 18 : 7) };

GI_INLINE void integrate_items(const gi_quad_job *job, int64_t place, int64_t end, int64_t step) {
    const gi_function_job *function = &job->function;
    gi_goal goal = {job->goal.rtol, job->goal.atol, gi_min(job->goal.limit, job->splits + 1)};
    gi_closure_top closure;
    gi_serial s;
    gi_pending pending[CAPACITY];
    for (int item = -1, turn = 0; !gi_gives_up(function, turn, 16); turn++) {
        while (item < 0 || !gi_serial_next(&s, pending)) {
            if (item >= 0) {
                gi_outcome outcome = gi_serial_outcome(&s, pending);
                bool is_cut_short = s.splits + 1 >= goal.limit
                                        ? !job->is_last
                                        : s.is_crowded || s.attempt == GI_ATTEMPTS;
                if (outcome.status == GI_LIMIT && is_cut_short)
                    gi_pass_on(job, item);
                else
                    gi_deliver(job, item, outcome);
                place += step;
            }
            if (place >= end)
                return;
            double a, b;
            item = gi_item_at(job, place);
            int status = gi_prepare(function, item, &closure, &a, &b);
            gi_serial_start(&s, CAPACITY, goal, a, b, status);
        }
        gi_step_top(function, &closure, &s, pending);
    }
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_EACH_THREADS, 4)
    integrate_each(GI_ARGUMENT gi_quad_job job) {
    int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    integrate_items(&job, job.function.first + thread, job.function.end,
                    (int64_t)gridDim.x * blockDim.x);
}

#else

GI_EXPORT void integrate_each(const void *argument, int64_t piece) {
    const gi_quad_job *job = argument;
    int64_t first = piece * job->function.piece;
    integrate_items(job, first, gi_min(first + job->function.piece, job->function.end), 1);
}

#endif
