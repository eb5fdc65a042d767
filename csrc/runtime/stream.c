#include "runtime/stream.h"

#include "runtime/gpu.h"

static _Thread_local CUstream followed;

static gi_status order_in_context(int device, CUstream first, CUstream then) {
    CUcontext ours, theirs;
    GI_TRY(GI_CUDA(cuCtxGetCurrent, &ours));
    GI_TRY(GI_CUDA(cuStreamGetCtx, first == GI_STREAM ? then : first, &theirs));
    if (ours != theirs)
        return GI_FAIL(GI_VALUE_ERROR, "the stream is not one of cuda:%d, where the data is",
                       device);
    CUevent event;
    GI_TRY(GI_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    gi_status status = GI_CUDA(cuEventRecord, event, first);
    status = status == GI_OK ? GI_CUDA(cuStreamWaitEvent, then, event, 0) : status;
    GI_INSIST(GI_CUDA(cuEventDestroy_v2, event));
    return status;
}

gi_status gi_stream_order(int device, CUstream first, CUstream then) {
    if ((uintptr_t)first <= 2 && (uintptr_t)then <= 2) /* CUDA orders these itself */
        return GI_OK;
    CUcontext outside;
    GI_TRY(gi_gpu_enter(device, &outside));
    gi_status status = order_in_context(device, first, then);
    gi_gpu_leave(device, outside);
    return status;
}

CUstream gi_stream_follow(CUstream stream) {
    CUstream previous = followed;
    followed = stream;
    return previous;
}

static gi_status order_each(uint64_t devices, CUstream first, CUstream then) {
    for (; devices; devices &= devices - 1)
        GI_TRY(gi_stream_order(__builtin_ctzll(devices), first, then));
    return GI_OK;
}

gi_status gi_stream_enter(uint64_t devices) {
    return order_each(devices, followed, GI_STREAM);
}

gi_status gi_stream_leave(uint64_t devices) {
    return order_each(devices, GI_STREAM, followed);
}
