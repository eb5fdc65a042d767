/* Integrals whose integrands are given by their logarithms, each on a thread. */
#include "function.h"
#include "quad/job.h"

GI_INLINE void integrate_item(const gi_quad_job *job, int64_t place) {
    const int item = gi_item_at(job, place);
    const gi_goal goal = job->goal;
    gi_closure_top closure = {};
    double a, b;
    const int status = gi_prepare(&job->function, item, &closure, &a, &b);
    gi_outcome outcome = gi_integrate_log_top(&job->function, closure, true, a, b, goal.rtol,
                                              goal.rtol, goal.atol, (double)goal.limit);
    outcome.status = gi_worse(outcome.status, status);
    if (outcome.status >= GI_DIVERGENT)
        outcome.value[0] = NAN;
    outcome.error = outcome.status < GI_DIVERGENT && outcome.error < INFINITY
                        ? outcome.value[0] + gi_wide_log(outcome.error)
                        : INFINITY;
    gi_deliver(job, item, outcome);
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_EACH_THREADS)
    integrate_logs(GI_ARGUMENT gi_quad_job job) {
    const int64_t step = (int64_t)gridDim.x * blockDim.x;
    for (int64_t place = job.function.first + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
         place < job.function.end; place += step)
        integrate_item(&job, place);
}

#else

GI_EXPORT void integrate_logs(const void *argument, int64_t piece) {
    const gi_quad_job *job = argument;
    const int64_t first = piece * job->function.piece;
    const int64_t end = gi_min(first + job->function.piece, job->function.end);
    for (int64_t place = first; place < end && !gi_cancelled(&job->function.cancel); place++)
        integrate_item(job, place);
}

#endif
