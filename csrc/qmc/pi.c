#include "qmc/disc.h"
#include "qmc/qmc.h"
#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

enum { PIECE = 1 << 20 };

GI_INLINE void count_piece(const void *argument, int64_t piece) {
    const gi_disc_job *job = argument;
    int64_t first = job->first + piece * PIECE, end = gi_min(first + PIECE, job->end);
    uint32_t inside = 0;
    for (; first < end; first += GI_DISC_BATCH)
        inside += gi_disc_count_batch(job, first);
    __atomic_fetch_add(job->inside, inside, __ATOMIC_RELAXED);
}
GI_SIMD_TASK(count_piece)

static gi_status count_on_gpu(gi_call *call, gi_disc_job job) {
    static const gi_kernel kernel = {.file = "qmc/count_inside.cu"};
    void *host_count = job.inside, *count;
    GI_TRY(gi_call_scratch(call, call->device, sizeof *job.inside, &count));
    GI_TRY(gi_memory_fill(call->device, count, 0, sizeof *job.inside));
    job.inside = count;

    int64_t first = job.first, end = job.end;
    int64_t multiprocessors = gi_gpu_describe(call->device)->multiprocessors;
    int64_t per_launch = multiprocessors << 28; /* some tens of milliseconds */
    for (; job.first < end; job.first = job.end) {
        if (job.first > first)
            GI_TRY(
                gi_kernel_pause(call->device, (double)(job.first - first) / (double)(end - first)));
        job.end = gi_min(job.first + per_launch, end);
        int64_t blocks = gi_ceil_div(job.end - job.first, (int64_t)GI_DISC_THREADS * GI_DISC_BATCH);
        GI_TRY(gi_kernel_launch(call->device, &kernel, gi_min(blocks, 256 * multiprocessors),
                                GI_DISC_THREADS, &job));
    }
    return gi_copy_bytes(GI_CPU, host_count, call->device, count, sizeof *job.inside);
}

gi_status gi_qmc_count_inside(gi_call *call, int64_t first, int64_t end, uint64_t *inside) {
    unsigned long long count = 0;
    gi_disc_job job = {.first = first, .end = end, .inside = &count};
    for (int j = 0; j < GI_DISC_BATCH; j++) {
        gi_sobol_pair point = gi_sobol_2d(j);
        job.x[j] = gi_disc_top_bits(point.x);
        job.y[j] = gi_disc_top_bits(point.y);
    }
    if (call->device == GI_CPU)
        GI_TRY(gi_parallel_for(count_piece_simd(), &job, gi_ceil_div(end - first, PIECE)));
    else
        GI_TRY(count_on_gpu(call, job));
    *inside = count;
    return GI_OK;
}
