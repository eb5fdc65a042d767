#include "runtime/cast.h"

#include "runtime/call.h"
#include "runtime/kernel.h"

#define REAL double
#include "runtime/convert.h"

enum { RUN = 512, PIECE = 64 * RUN };

static void cast_piece(const void *argument, int64_t piece) {
    const gi_cast_job *job = argument;
    const int64_t *step = job->layout.dim[0].stride;
    int64_t end = gi_min((piece + 1) * PIECE, job->layout.size), offset[GI_OPERANDS];
    double values[RUN] = {0};
    for (int64_t i = piece * PIECE, count; i < end; i += count) {
        count = gi_min(gi_layout_run(&job->layout, i, end, offset), RUN);
        if (job->from)
            gi_convert(values, job->from + offset[GI_FROM], NULL, step[GI_FROM], count,
                       job->from_dtype);
        for (int64_t k = 0; k < count; k++)
            gi_store_cast(job->to + offset[GI_TO] + k * step[GI_TO], job->to_dtype, values[k]);
    }
}

static gi_status cast_reals(const gi_array *to, const gi_array *from) {
    gi_cast_job job = {to->data, from->data, to->dtype, from->dtype, {0}};
    gi_array_layout(&job.layout, to, from, GI_TO);
    if (to->device == GI_CPU)
        return gi_parallel_for(cast_piece, &job, gi_ceil_div(job.layout.size, PIECE));
    static const gi_kernel kernel = {.file = "runtime/cast_elements.cu"};
    int64_t blocks = gi_kernel_blocks(to->device, job.layout.size, GI_COPY_THREADS, GI_COPY_BLOCKS);
    return gi_kernel_launch(to->device, &kernel, blocks, GI_COPY_THREADS, &job);
}

static gi_status cast_in_scope(gi_call *call, gi_array to, gi_array from) {
    GI_TRY(gi_call_input(call, &from, to.device));
    if (gi_dtype_is_complex(from.dtype) || !gi_dtype_is_complex(to.dtype)) {
        gi_array_split_complex(&to);
        gi_array_split_complex(&from);
        return cast_reals(&to, &from);
    }
    to.dtype = gi_dtype_part(to.dtype);
    GI_TRY(cast_reals(&to, &from));
    to.data += gi_dtype_size(to.dtype);
    from.data = NULL;
    return cast_reals(&to, &from);
}

gi_status gi_cast(const gi_array *to, const gi_array *from) {
    if (gi_dtype_plain(from->dtype) == gi_dtype_plain(to->dtype) || gi_array_size(to) == 0)
        return gi_copy(to, from);
    gi_call call;
    gi_call_begin(&call, to->device);
    return gi_call_end(&call, cast_in_scope(&call, *to, *from));
}
