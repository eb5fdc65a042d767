/* The columns are unpacked and scrambled on the card: for a thousand dimensions, the host would
 * take as long over them as the card takes to write a gigabyte. Nothing here waits. */
#include "maths/warp.h"
#include "qmc/directions.h"
#include "qmc/fill.h"
#include "qmc/matrix.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"

enum { LEAST_BAND = 4096, LINE_BYTES = 128, STORE_BYTES = 16 };

static int item_bytes(const gi_fill_job *job) {
    return job->single ? 4 : 8;
}

gi_status gi_fill_prepare_gpu(gi_call *call, gi_fill_job *job) {
    static const gi_kernel kernel = {.file = "qmc/make_columns.cu"};
    /* At least two rows, and a whole number of cache lines. */
    job->band_bits = 1;
    while (job->dim << job->band_bits < LEAST_BAND ||
           (job->dim << job->band_bits) * item_bytes(job) % LINE_BYTES)
        job->band_bits++;
    job->bits = (int)gi_max(job->bits, job->band_bits + GI_FILL_STEP_BITS);

    void *memory;
    int64_t words = (int64_t)(job->bits + 1) * job->dim,
            bytes = (int64_t)GI_SOBOL_RECORD * job->dim;
    GI_TRY(
        gi_call_scratch(call, call->device, words * (int64_t)sizeof *job->table + bytes, &memory));
    job->table = memory;
    void *records = job->table + words;
    job->records = records;
    /* The source lasts as long as the process, so this copy needs no wait. */
    GI_TRY(GI_CUDA_ON(call->device, cuMemcpyHtoDAsync_v2, records, gi_sobol_records, bytes,
                      GI_STREAM));
    return gi_kernel_launch(call->device, &kernel, job->dim, GI_COLUMN_THREADS, job);
}

gi_status gi_fill_on_gpu(gi_fill_job *job, int device) {
    gi_kernel kernel =
        gi_kernel_variant("qmc/fill_points.cu", "REAL=%s", job->single ? "float" : "double");
    int64_t tile = (int64_t)1 << (job->band_bits + GI_FILL_STEP_BITS), item = item_bytes(job);
    int64_t before = (int64_t)(job->first % tile);
    job->lead = (int)(((uintptr_t)job->out - before * job->dim * item) % LINE_BYTES / item);
    int64_t bytes = (job->lead + (job->dim << job->band_bits)) * item;
    job->slots = GI_WARP * (int)gi_ceil_div(bytes, (int64_t)GI_WARP * STORE_BYTES);
    int64_t threads = gi_ceil_div(before + job->rows, tile) * job->slots;
    return gi_kernel_cover(device, &kernel, threads, GI_FILL_THREADS, job);
}
