#include "runtime/copy.h"

#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/threads.h"

enum { PIECE_BYTES = 256 << 10 };

typedef struct {
    const gi_copy_job *job;
    int64_t first, end;
    const int64_t *origin;
} host_copy;

GI_INLINE void copy_run(char *to, const char *from, const gi_dim *dim, int64_t count,
                        int64_t itemsize) {
    int64_t to_step = dim->stride[GI_TO], from_step = dim->stride[GI_FROM];
    if (to_step == itemsize && from_step == itemsize)
        memcpy(to, from, count * itemsize);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * to_step, from + i * from_step, itemsize);
}

GI_INLINE void swap_run(char *to, const char *from, const gi_copy_job *job, int64_t count,
                        int size) {
    const gi_dim dim = job->layout.dim[0];
    for (int64_t part = 0; part < job->itemsize; part += size) {
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits = 0;
            memcpy(&bits, from + i * dim.stride[GI_FROM] + part, size);
            bits = __builtin_bswap64(bits) >> (64 - 8 * size);
            memcpy(to + i * dim.stride[GI_TO] + part, &bits, size);
        }
    }
}

static void copy_piece(const void *argument, int64_t piece) {
    const host_copy *copy = argument;
    const gi_copy_job *job = copy->job;
    int64_t share = PIECE_BYTES / job->itemsize, offset[GI_OPERANDS];
    int64_t i = copy->first + piece * share, end = gi_min(i + share, copy->end);
    for (int64_t count; i < end; i += count) {
        count = gi_layout_run(&job->layout, i, end, offset);
        char *to = job->to + (offset[GI_TO] - copy->origin[GI_TO]);
        const char *from = job->from + (offset[GI_FROM] - copy->origin[GI_FROM]);
        /* A constant size turns memcpy into one move. */
        if (job->swap == 8)
            swap_run(to, from, job, count, 8);
        else if (job->swap == 4)
            swap_run(to, from, job, count, 4);
        else if (job->swap == 2)
            swap_run(to, from, job, count, 2);
        else if (job->itemsize == 16)
            copy_run(to, from, job->layout.dim, count, 16);
        else if (job->itemsize == 8)
            copy_run(to, from, job->layout.dim, count, 8);
        else if (job->itemsize == 4)
            copy_run(to, from, job->layout.dim, count, 4);
        else if (job->itemsize == 2)
            copy_run(to, from, job->layout.dim, count, 2);
        else
            copy_run(to, from, job->layout.dim, count, 1);
    }
}

gi_status gi_copy_on_host(const gi_copy_job *job, int64_t first, int64_t end,
                          const int64_t origin[2]) {
    host_copy copy = {job, first, end, origin};
    return gi_parallel_for(copy_piece, &copy,
                           gi_ceil_div(end - first, PIECE_BYTES / job->itemsize));
}

/* Lays the copy out in the memory order of the operand `leader`. */
static void plan(gi_copy_job *job, const gi_array *to, const gi_array *from, int leader) {
    job->to = to->data;
    job->from = from->data;
    job->itemsize = gi_dtype_size(to->dtype);
    job->swap = from->dtype & GI_SWAPPED ? gi_dtype_size(gi_dtype_part(from->dtype)) : 0;
    gi_array_layout(&job->layout, to, from, leader);
}

static void split_bytes(gi_array *array) {
    array->shape[array->ndim] = gi_dtype_size(array->dtype);
    array->strides[array->ndim++] = 1;
    array->dtype = GI_UINT8;
}

static gi_status copy_on_gpu(gi_array to, gi_array from) {
    /* A GPU moves only aligned words, and a complex number is aligned only as its parts are. */
    void (*split)(gi_array *) =
        (to.dtype | from.dtype) & GI_UNALIGNED ? split_bytes : gi_array_split_complex;
    split(&to);
    split(&from);
    gi_copy_job job;
    plan(&job, &to, &from, GI_TO);
    if (gi_layout_is_packed(&job.layout, GI_TO, job.itemsize) &&
        gi_layout_is_packed(&job.layout, GI_FROM, job.itemsize))
        return GI_CUDA_ON(to.device, cuMemcpyDtoDAsync_v2, to.data, from.data,
                          job.layout.size * job.itemsize, GI_STREAM);
    gi_kernel kernel =
        gi_kernel_variant("runtime/copy_strided.cu", "WORD=uint%d_t", 8 * (int)job.itemsize);
    int64_t blocks = gi_kernel_blocks(to.device, job.layout.size, GI_COPY_THREADS, GI_COPY_BLOCKS);
    return gi_kernel_launch(to.device, &kernel, blocks, GI_COPY_THREADS, &job);
}

/* Two copies, by way of a packed array on `device`. */
static gi_status copy_through(int device, const gi_array *to, const gi_array *from) {
    gi_array between = *from;
    between.device = device;
    between.dtype = gi_dtype_plain(from->dtype);
    void *memory;
    int64_t bytes = gi_array_pack(&between, to->strides);
    GI_TRY(gi_memory_allocate(device, bytes, &memory));
    between.data = memory;
    gi_status status = gi_copy(&between, from);
    status = status == GI_OK ? gi_copy(to, &between) : status;
    gi_memory_free(device, memory, bytes);
    return status;
}

gi_status gi_copy(const gi_array *to, const gi_array *from) {
    if (gi_array_size(to) == 0)
        return GI_OK;
    if (gi_extents_overlap(gi_array_extent(to), gi_array_extent(from)))
        return copy_through(to->device, to, from);
    if (to->device != GI_CPU && from->device != GI_CPU)
        return to->device == from->device ? copy_on_gpu(*to, *from)
                                          : copy_through(GI_CPU, to, from);

    gi_copy_job job;
    int leader = from->device != GI_CPU ? GI_FROM : GI_TO;
    int device = leader == GI_FROM ? from->device : to->device;
    plan(&job, to, from, leader);
    if (device == GI_CPU)
        return gi_copy_on_host(&job, 0, job.layout.size, (const int64_t[]){0, 0});
    if (gi_layout_is_packed(&job.layout, leader, job.itemsize))
        return gi_transfer(&job, device, leader);
    return copy_through(device, to, from);
}

gi_status gi_copy_bytes(int to_device, void *to, int from_device, const void *from, int64_t bytes) {
    return gi_copy(&(gi_array){to, to_device, GI_UINT8, 1, {bytes}, {1}},
                   &(gi_array){(char *)from, from_device, GI_UINT8, 1, {bytes}, {1}});
}
