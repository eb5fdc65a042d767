#include "runtime/range.h"

#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/threads.h"

enum { MOST_ARRAYS = 4, MOST_PIECES = 1024, CPU_PIECE = 1 << 16, GPU_PIECE = 4 * GI_RANGE_THREADS };

static void search_piece(const void *argument, int64_t piece) {
    const gi_range_job *job = argument;
    int64_t share = gi_ceil_div(job->layout.size, job->pieces), offset[GI_OPERANDS];
    int64_t end = gi_min((piece + 1) * share, job->layout.size);
    gi_range range = gi_range_empty();
    for (int64_t i = piece * share, count; i < end; i += count) {
        count = gi_layout_run(&job->layout, i, end, offset);
        for (int64_t j = 0; j < count; j++) {
            const char *at = job->data + offset[0] + j * job->layout.dim[0].stride[0];
            double value = gi_load(at, job->dtype);
            if (!(value >= range.low &&
                  value <= range.high)) /* seldom, so no chain of dependence */
                gi_range_include(&range, value);
        }
    }
    job->found[piece] = range;
}

static void plan(gi_range_job *job, gi_array array) {
    gi_array_unbroadcast(&array);
    job->data = array.data;
    job->dtype = array.dtype;
    gi_array_layout(&job->layout, &array, NULL, 0);
    int64_t piece = array.device == GI_CPU ? CPU_PIECE : GPU_PIECE;
    job->pieces = gi_min(gi_ceil_div(job->layout.size, piece), MOST_PIECES);
}

static gi_range join(const gi_range *found, int64_t count) {
    gi_range range = gi_range_empty();
    for (int64_t k = 0; k < count; k++)
        gi_range_join(&range, found[k]);
    return range;
}

gi_status gi_range_find(gi_call *call, const gi_array *arrays, int count, gi_range *ranges) {
    static const gi_kernel kernel = {.file = "runtime/find_range.cu"};
    gi_range found[MOST_ARRAYS * MOST_PIECES];
    int64_t start[MOST_ARRAYS + 1] = {0}; /* of each array's pieces, in the GPU's copy of `found` */
    void *on_gpu = NULL;
    int gpu = GI_CPU, mark = call->borrowed;
    for (int k = 0; k < count; k++) {
        gi_range_job job;
        plan(&job, arrays[k]);
        start[k + 1] = start[k];
        if (arrays[k].device == GI_CPU || job.pieces == 0) {
            job.found = found;
            GI_TRY(gi_parallel_for(search_piece, &job, job.pieces));
            ranges[k] = join(found, job.pieces);
            continue;
        }
        gpu = arrays[k].device;
        if (!on_gpu)
            GI_TRY(gi_call_scratch(call, gpu, sizeof found, &on_gpu));
        job.found = (gi_range *)on_gpu + start[k];
        start[k + 1] += job.pieces;
        GI_TRY(gi_kernel_launch(gpu, &kernel, job.pieces, GI_RANGE_THREADS, &job));
    }
    if (!on_gpu)
        return GI_OK;
    GI_TRY(gi_copy_bytes(GI_CPU, found, gpu, on_gpu, start[count] * sizeof *found));
    gi_call_release(call, mark);
    for (int k = 0; k < count; k++)
        if (start[k + 1] > start[k])
            ranges[k] = join(found + start[k], start[k + 1] - start[k]);
    return GI_OK;
}
