#include "fit/fit.h"

#include "maths/warp.h"
#include "runtime/memory.h"

enum { USUAL_ITERATIONS = 10 };

/* Runs the kernel on so many fits or chunks, each of about `seconds` on a core. */
static gi_status launch(gi_batch *batch, gi_fit_job *job, int64_t count, double seconds) {
    const bool on_cpu = batch->call->device == GI_CPU;
    const int block = job->parameters > GI_NARROW_PARAMETERS ? GI_WARP : GI_WORK_THREADS;
    const int64_t most = batch->workers / (on_cpu ? batch->lanes : job->threads);
    batch->group = on_cpu || job->threads == 1 ? 0 : job->threads;
    const gi_status status = gi_batch_launch(batch, "fit/fit.cu", &job->function, count, seconds,
                                             on_cpu ? 1 : block, most);
    batch->group = 0;
    return status;
}

static gi_status fit_in_rounds(gi_batch *batch, gi_fit_job *job, double seconds) {
    gi_call *call = batch->call;
    const int64_t fits = job->function.elements, chunks = fits * job->chunks;
    GI_TRY(gi_call_scratch(call, call->device, 8 * fits * GI_STATE_WORDS(job->parameters),
                           (void **)&job->states));
    GI_TRY(gi_call_scratch(call, call->device, 8 * chunks * GI_SUMS_WORDS(job->parameters),
                           (void **)&job->partials));
    GI_TRY(gi_memory_fill(call->device, &job->function.counters->finished, 0, sizeof(int)));
    batch->counters.finished = 0;
    for (job->round = 0; batch->counters.finished < fits; job->round++) {
        job->phase = GI_FIT_CHUNKS;
        GI_TRY(launch(batch, job, chunks, seconds / job->chunks));
        job->phase = GI_FIT_STEP;
        GI_TRY(launch(batch, job, fits, 1e-6));
        GI_TRY(gi_batch_wait(batch, &job->function, batch->counters.finished / (double)fits));
    }
    return GI_OK;
}

static gi_status fit_piece(gi_batch *batch, gi_function_job *function) {
    gi_fit_job *job = (gi_fit_job *)function;
    const int each = batch->call->device == GI_CPU ? batch->lanes : job->threads;
    const double seconds = batch->seconds + 1e-7;
    GI_TRY(gi_batch_reserve_for(batch, function, function->elements * job->chunks * each));
    if (job->chunks > 1)
        return fit_in_rounds(batch, job, seconds);
    GI_TRY(launch(batch, job, function->elements, USUAL_ITERATIONS * seconds));
    return gi_batch_wait(batch, function, 1);
}

gi_status gi_fit_batch(gi_batch *batch, gi_function_job *job) {
    return gi_batch_run(batch, job, INT64_MAX, fit_piece);
}
