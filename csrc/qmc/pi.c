#include "qmc/pi.h"

#include "qmc/directions.h"
#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

enum { PIECE = 1 << 20 };

typedef struct {
    gi_sequence sequence;
    const gi_disc_job *job;
} cpu_count;

void gi_pi_map(const gi_stretch *points, bool whole, gi_pair_map *map) {
    int bits = (int)gi_max(gi_ceil_log2(points->end), GI_DISC_BATCH_BITS);
    *map = (gi_pair_map){.bits = bits};
    gi_sobol_columns(0, bits, map->x); /* the identity */
    gi_sobol_columns(whole ? 1 : 0, bits, map->y);
    if (points->sequence != GI_SCRAMBLED)
        return;
    map->shift.x = gi_middle_of_cell(gi_sobol_scramble(points->seed, 0, 0, bits, map->x));
    map->shift.y = gi_middle_of_cell(gi_sobol_scramble(points->seed, 0, 1, bits, map->y));
    for (int k = 0; k < bits; k++) {
        map->x[k] = gi_cell_of(map->x[k]);
        map->y[k] = gi_cell_of(map->y[k]);
    }
}

gi_status gi_pi_counter(gi_call *call, unsigned long long **counter) {
    void *memory;
    GI_TRY(gi_call_scratch(call, call->device, sizeof **counter, &memory));
    *counter = memory;
    return gi_memory_fill(call->device, memory, 0, sizeof **counter);
}

GI_INLINE void count_piece(const void *argument, int64_t piece) {
    const cpu_count *count = argument;
    const gi_disc_job *job = count->job;
    int64_t first = job->first + piece * PIECE, end = gi_min(first + PIECE, job->end);
    uint32_t inside = 0;
    for (; first < end; first += GI_DISC_BATCH)
        inside += gi_disc_count_batch(job, count->sequence, first);
    __atomic_fetch_add(job->inside, inside, __ATOMIC_RELAXED);
}
GI_SIMD_TASK(count_piece)

static gi_status count_on_gpu(gi_call *call, gi_sequence sequence, gi_disc_job job) {
    const gi_kernel kernel =
        gi_kernel_variant("qmc/count_inside.cu", "%s", gi_sequence_variant(sequence));
    void *host_count = job.inside;
    GI_TRY(gi_pi_counter(call, &job.inside));

    int64_t first = job.first, end = job.end;
    int64_t multiprocessors = gi_gpu_describe(call->device)->multiprocessors;
    /* Some tens of milliseconds. */
    int64_t per_launch = multiprocessors << (sequence == GI_PHILOX ? 26 : 28);
    for (; job.first < end; job.first = job.end) {
        if (job.first > first)
            GI_TRY(
                gi_kernel_pause(call->device, (double)(job.first - first) / (double)(end - first)));
        job.end = gi_min(job.first + per_launch, end);
        int64_t batches = gi_ceil_div(job.end - job.first, GI_DISC_BATCH);
        int64_t blocks = gi_kernel_blocks(call->device, batches, GI_DISC_THREADS, 256);
        GI_TRY(gi_kernel_launch(call->device, &kernel, blocks, GI_DISC_THREADS, &job));
    }
    return gi_copy_bytes(GI_CPU, host_count, call->device, job.inside, sizeof *job.inside);
}

gi_status gi_qmc_count_inside(gi_call *call, const gi_stretch *points, uint64_t *inside) {
    unsigned long long count = 0;
    gi_disc_job job = {points->first, points->end, points->seed, .inside = &count};
    gi_pi_map(points, true, &job.map);
    gi_sobol_pair offset = {0, 0};
    for (int j = 1; j < GI_DISC_BATCH; j++) {
        offset = gi_disc_next(&job.map, offset, j);
        const uint64_t rank = offset.x >> (64 - GI_DISC_BATCH_BITS);
        job.x[rank] = gi_disc_top_bits(offset.x);
        job.y[rank] = gi_disc_top_bits(offset.y);
    }
    if (call->device == GI_CPU)
        GI_TRY(gi_parallel_for(count_piece_simd(), &(cpu_count){points->sequence, &job},
                               gi_ceil_div(job.end - job.first, PIECE)));
    else
        GI_TRY(count_on_gpu(call, points->sequence, job));
    *inside = count;
    return GI_OK;
}
