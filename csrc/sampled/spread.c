#include "sampled/spread.h"

#include "runtime/copy.h"
#include "runtime/kernel.h"

enum { PIECE = 1 << 16, BLOCKS_EACH = 64 };

/* Fills the samples from a place to the end of its run in memory, but at most `most`. */
GI_INLINE int64_t spread_run(const gi_spread_job *job, int64_t index, int64_t most,
                             gi_dtype dtype) {
    const gi_spread_job own = *job; /* which no store can change */
    const gi_spread_place at = gi_spread_locate(&own, index);
    const int64_t size = gi_dtype_size(dtype);
    const char *line = own.lines + (at.outer * own.width + at.inner) * size;
    char *out = own.out + index * size;
    const double first = gi_load(line, dtype), weight = gi_spread_weight(&own, at.along, dtype);
    if (own.width > 1) {
        const int64_t count = gi_min(most, own.width - at.inner);
        for (int64_t k = 0; k < count; k++)
            gi_store(out + k * size, dtype, gi_load(line + k * size, dtype) * weight);
        return count;
    }
    const int64_t count = gi_min(most, own.length - at.along);
    gi_store(out, dtype, first * weight);
    if (own.x) {
        for (int64_t k = 1; k < count - 1; k++) {
            const char *x = own.x + (at.along + k) * size;
            double span = gi_load_difference(x + size, x - size, dtype);
            gi_store(out + k * size, dtype, first * (span / 2));
        }
    } else {
        for (int64_t k = 1; k < count - 1; k++)
            gi_store(out + k * size, dtype, first * own.dx);
    }
    const double last = gi_spread_weight(&own, at.along + count - 1, dtype);
    gi_store(out + (count - 1) * size, dtype, first * last);
    return count;
}

static void spread_piece(const void *argument, int64_t piece) {
    const gi_spread_job *job = argument;
    const int64_t end = gi_min((piece + 1) * PIECE, job->size);
    for (int64_t i = piece * PIECE; i < end;)
        i += job->dtype == GI_FLOAT32 ? spread_run(job, i, end - i, GI_FLOAT32)
                                      : spread_run(job, i, end - i, GI_FLOAT64);
}

/* Makes an input aligned and C-contiguous on the call's device. */
static gi_status pack(gi_call *call, gi_array *array) {
    if (gi_array_is_packed_on(array, call->device))
        return gi_call_input(call, array, call->device);
    const gi_array given = *array;
    GI_TRY(gi_call_scratch_array(call, array, NULL));
    return gi_copy(array, &given);
}

gi_status gi_sampled_spread(gi_call *call, gi_array out, gi_array lines, int axis, double dx,
                            gi_array *x) {
    gi_spread_job job = {.size = gi_array_size(&out), .length = out.shape[axis], .dx = dx};
    if (job.size == 0)
        return GI_OK;
    GI_TRY(pack(call, &lines));
    if (x)
        GI_TRY(pack(call, x));
    GI_TRY(call->device != GI_CPU && (uintptr_t)out.data % 16
               ? gi_call_temporary(call, &out, call->device, GI_C_ORDER)
               : gi_call_output(call, &out, GI_C_ORDER));
    job.out = out.data;
    job.lines = lines.data;
    job.x = x ? x->data : NULL;
    job.dtype = out.dtype;
    job.width = 1;
    for (int d = axis + 1; d < out.ndim; d++)
        job.width *= out.shape[d];
    if (call->device == GI_CPU)
        return gi_parallel_for(spread_piece, &job, gi_ceil_div(job.size, PIECE));

    const int64_t together = 16 / gi_dtype_size(out.dtype);
    const int64_t blocks = gi_kernel_blocks(call->device, gi_ceil_div(job.size, together),
                                            GI_SPREAD_THREADS, BLOCKS_EACH);
    job.leap = gi_spread_locate(&job, blocks * GI_SPREAD_THREADS * together);
    const gi_kernel kernel = gi_kernel_variant("sampled/spread_lines.cu", "REAL=%s",
                                               out.dtype == GI_FLOAT32 ? "float" : "double");
    return gi_kernel_launch(call->device, &kernel, blocks, GI_SPREAD_THREADS, &job);
}
