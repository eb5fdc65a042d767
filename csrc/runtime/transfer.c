/* Moving data between the host and a GPU.
 *
 * The driver copies ordinary memory on one thread, at a tenth of the link's rate. So large arrays
 * pass through two pinned buffers in turn: while the link moves one, all threads fill or drain the
 * other, gathering strided elements as they go. */
#include "runtime/blocks.h"
#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/memory.h"

enum { SMALL_BYTES = 256 << 10, BUFFER_BYTES = 12 << 20 };

typedef struct {
    const gi_copy_job *job;
    int device;
    char *buffer[2];
    int64_t share; /* elements in a buffer */
} pipeline;

static gi_status move_over_link(const gi_copy_job *job, int device, int gpu_side, char *host,
                                int64_t first, int64_t end) {
    int64_t offset = first * job->itemsize, bytes = (end - first) * job->itemsize;
    if (gpu_side == GI_TO)
        return GI_CUDA_ON(device, cuMemcpyHtoDAsync_v2, job->to + offset, host, bytes, GI_STREAM);
    return GI_CUDA_ON(device, cuMemcpyDtoHAsync_v2, host, (char *)job->from + offset, bytes,
                      GI_STREAM);
}

/* One of the two moves of piece `k`: over the link, or between its buffer and the host's array. */
static gi_status move_piece(const pipeline *pipe, int gpu_side, int64_t k, bool over_link) {
    int64_t first = k * pipe->share, end = gi_min(first + pipe->share, pipe->job->layout.size);
    if (first >= end)
        return GI_OK;
    char *buffer = pipe->buffer[k % 2];
    if (over_link)
        return move_over_link(pipe->job, pipe->device, gpu_side, buffer, first, end);
    gi_copy_job job = *pipe->job;
    if (gpu_side == GI_TO)
        job.to = buffer;
    else
        job.from = buffer;
    int64_t origin[2] = {0, 0};
    origin[gpu_side] = first * job.itemsize;
    return gi_copy_on_host(&job, first, end, origin);
}

/* On the way up the threads work one piece ahead of the link, and on the way down one behind. */
static gi_status run_pipeline(const pipeline *pipe, int gpu_side) {
    bool up = gpu_side == GI_TO;
    GI_TRY(move_piece(pipe, gpu_side, 0, !up));
    for (int64_t k = 0; k * pipe->share < pipe->job->layout.size; k++) {
        if (!up)
            GI_TRY(gi_gpu_synchronize(pipe->device));
        GI_TRY(move_piece(pipe, gpu_side, up ? k : k + 1, true));
        GI_TRY(move_piece(pipe, gpu_side, up ? k + 1 : k, false));
        if (up)
            GI_TRY(gi_gpu_synchronize(pipe->device));
    }
    return GI_OK;
}

/* Host memory must not be released under a transfer that is still queued. */
static gi_status settle(int device, gi_status status) {
    if (status != GI_OK)
        GI_INSIST(gi_gpu_synchronize(device));
    return status;
}

static gi_status transfer_in_pieces(const gi_copy_job *job, int device, int gpu_side) {
    /* A quarter of a middling array at a time, so that its moves overlap too. */
    int64_t bytes = job->layout.size * job->itemsize;
    int64_t each = gi_min(gi_max(bytes / 4, SMALL_BYTES), BUFFER_BYTES) / 64 * 64;
    void *pinned = NULL, *ordinary = NULL;
    if (bytes > SMALL_BYTES)
        GI_TRY(gi_block_take(device, 2 * (int64_t)BUFFER_BYTES, GI_FOR_TRANSFER, &pinned));
    if (!pinned)
        GI_TRY(gi_memory_allocate(GI_CPU, 2 * each, &ordinary));
    char *buffers = pinned ? pinned : ordinary;
    pipeline pipe = {job, device, {buffers, buffers + each}, each / job->itemsize};
    gi_status status = settle(device, run_pipeline(&pipe, gpu_side));
    if (pinned)
        gi_block_give(pinned);
    gi_memory_free(GI_CPU, ordinary, 2 * each);
    return status;
}

gi_status gi_transfer(const gi_copy_job *job, int device, int gpu_side) {
    GI_TRY(gi_driver_usable());
    int host_side = gpu_side == GI_TO ? GI_FROM : GI_TO;
    char *host = host_side == GI_TO ? job->to : (char *)job->from;
    int64_t size = job->layout.size;
    if (job->swap || !gi_layout_is_packed(&job->layout, host_side, job->itemsize) ||
        (size * job->itemsize > SMALL_BYTES && !gi_block_is_pinned(host)))
        return transfer_in_pieces(job, device, gpu_side);
    GI_TRY(move_over_link(job, device, gpu_side, host, 0, size));
    return settle(device, gi_gpu_synchronize(device));
}
