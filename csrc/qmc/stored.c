/* Writing points to memory, and then counting those in the disc. They stay integers throughout:
 * cuRAND's floats are rounded, and moved by half a step. */
#include "qmc/stored.h"

#include "qmc/pi.h"
#include "runtime/copy.h"
#include "runtime/curand.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/simd.h"

enum {
    CPU_PIECE = 1 << 18, /* points */
    CPU_BUFFER = 1 << 10,
    GPU_BUFFER_BYTES = 128 << 20,
    BUFFERS_PER_PAUSE = 64,
};

typedef struct {
    gi_stretch points;
    gi_pair_map map;
    unsigned long long *inside;
} cpu_job;

GI_INLINE void store_batch(const cpu_job *job, int64_t first, gi_sobol_pair *restrict points) {
    if (job->points.sequence == GI_PHILOX) {
        for (int j = 0; j < GI_DISC_BATCH / 2; j++, points += 2) {
            gi_philox_block b = gi_disc_philox(job->points.seed, first, j);
            points[0] = (gi_sobol_pair){(uint64_t)b.word[0] << 32, (uint64_t)b.word[1] << 32};
            points[1] = (gi_sobol_pair){(uint64_t)b.word[2] << 32, (uint64_t)b.word[3] << 32};
        }
        return;
    }
    gi_sobol_pair point = points[0] = gi_disc_base(&job->map, job->points.sequence, first);
    for (int j = 1; j < GI_DISC_BATCH; j++)
        points[j] = point = gi_disc_next(&job->map, point, j);
}

GI_INLINE void count_piece(const void *argument, int64_t piece) {
    const cpu_job *job = argument;
    int64_t first = job->points.first + piece * CPU_PIECE;
    int64_t end = gi_min(first + CPU_PIECE, job->points.end);
    gi_sobol_pair buffer[CPU_BUFFER];
    uint32_t inside = 0;
    for (; first < end; first += CPU_BUFFER) {
        int64_t count = gi_min(CPU_BUFFER, end - first);
        for (int64_t i = 0; i < count; i += GI_DISC_BATCH)
            store_batch(job, first + i, buffer + i);
        for (int64_t i = 0; i < count; i++)
            inside += gi_disc_holds(buffer[i]);
    }
    __atomic_fetch_add(job->inside, inside, __ATOMIC_RELAXED);
}
GI_SIMD_TASK(count_piece)

static gi_status count_on_cpu(const gi_stretch *points, uint64_t *inside) {
    unsigned long long count = 0;
    cpu_job job = {.points = *points, .inside = &count};
    gi_pi_map(points, true, &job.map);
    GI_TRY(gi_parallel_for(count_piece_simd(), &job,
                           gi_ceil_div(points->end - points->first, CPU_PIECE)));
    *inside = count;
    return GI_OK;
}

static gi_status count_on_gpu(gi_call *call, const gi_stretch *points,
                              const gi_generator *generator, uint64_t *inside) {
    int bits = generator->type == CURAND_RNG_QUASI_SOBOL64 ? 64 : 32, device = call->device;
    const gi_kernel kernel = gi_kernel_variant("qmc/count_stored.cu", "%s BITS=%d",
                                               gi_sequence_variant(points->sequence), bits);
    gi_stored_job job;
    gi_pi_map(points, false, &job.scramble);
    GI_TRY(gi_pi_counter(call, &job.inside));

    int64_t total = points->end - points->first, point_bytes = 2 * bits / 8;
    int64_t room = gi_min(GPU_BUFFER_BYTES, gi_gpu_allowance(device)) / point_bytes;
    int64_t piece = gi_min((int64_t)1 << gi_floor_log2(gi_max(room, GI_DISC_BATCH)), total);
    int64_t blocks = gi_min(gi_ceil_div(piece, GI_STORED_THREADS),
                            8 * (int64_t)gi_gpu_describe(device)->multiprocessors);
    void *buffer;
    GI_TRY(gi_call_scratch(call, device, piece * point_bytes, &buffer));
    job.words = buffer;
    for (int64_t done = 0; done < total; done += piece) {
        if (done > 0 && done % (BUFFERS_PER_PAUSE * piece) == 0)
            GI_TRY(gi_kernel_pause(device, (double)done / (double)total));
        job.count = gi_min(piece, total - done);
        GI_TRY(gi_generator_run(generator, buffer, 2 * job.count));
        GI_TRY(gi_kernel_launch(device, &kernel, blocks, GI_STORED_THREADS, &job));
    }
    return gi_copy_bytes(GI_CPU, inside, device, job.inside, sizeof *inside);
}

gi_status gi_qmc_count_stored(gi_call *call, const gi_stretch *points, const char *curand,
                              uint64_t *inside) {
    if (call->device == GI_CPU)
        return count_on_cpu(points, inside);
    /* The narrow Sobol generator writes half as much, but starts again after 2^32 points. */
    bool philox = points->sequence == GI_PHILOX, narrow = points->end <= (int64_t)1 << 32;
    gi_generator generator = {
        .device = call->device,
        .type = philox   ? CURAND_RNG_PSEUDO_PHILOX4_32_10
                : narrow ? CURAND_RNG_QUASI_SOBOL32
                         : CURAND_RNG_QUASI_SOBOL64,
        .seed = points->seed,
        .dimensions = 2,
        .offset = philox ? 2 * points->first : points->first,
    };
    gi_status status = gi_generator_start(&generator, curand);
    if (status == GI_OK)
        status = count_on_gpu(call, points, &generator, inside);
    gi_generator_stop(&generator);
    return status;
}
