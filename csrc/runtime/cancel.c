#include "runtime/cancel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "runtime/gpu.h"
#include "runtime/watch.h"

/* No ticket is given twice, so a flag never has to be lowered, and calls may share one. There are
 * several so that calls which are cancelled together seldom overwrite each other's ticket. */
enum { FLAGS = 256 };

typedef struct {
    uint64_t *flags; /* outside the pool, where they would keep a block from being released */
    CUstream stream; /* non-blocking, so that it overtakes the kernels */
    atomic_bool ready;
} switchboard;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static switchboard boards[GI_MAX_GPUS];
static _Atomic uint64_t last_ticket;

/* A copy, since a memset may be a kernel, which would find no room on a full card. */
static gi_status write_flags(int device, uint64_t *to, const uint64_t *from, size_t count) {
    CUstream stream = boards[device].stream;
    GI_TRY(GI_CUDA_ON(device, cuMemcpyHtoDAsync_v2, to, from, count * sizeof *from, stream));
    return GI_CUDA_ON(device, cuStreamSynchronize, stream);
}

/* What it makes lasts as long as the process. A failed attempt can be resumed. */
static gi_status build_board(int device) {
    static const uint64_t lowered[FLAGS];
    switchboard *board = &boards[device];
    if (!board->stream) {
        CUstream stream;
        GI_TRY(GI_CUDA_ON(device, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
        board->stream = stream;
    }
    if (!board->flags) {
        void *flags;
        GI_TRY(GI_CUDA_ON(device, cuMemAlloc_v2, &flags, sizeof lowered));
        board->flags = flags;
    }
    GI_TRY(write_flags(device, board->flags, lowered, FLAGS));
    board->ready = true;
    return GI_OK;
}

/* Any thread may ask. On the calling thread, the only one with a watch, this polls too. */
static bool has_stopped(const void *watch) {
    gi_watch_poll_again();
    return watch && ((const gi_watch *)watch)->status != GI_OK;
}

gi_status gi_cancel_begin(gi_call *call, gi_cancel *cancel) {
    *cancel = (gi_cancel){.stopped = has_stopped, .watch = gi_watch_current()};
    if (call->device == GI_CPU)
        return GI_OK;
    switchboard *board = &boards[call->device];
    if (!board->ready) {
        GI_TRY(gi_driver_usable()); /* a forked child may have copied the lock while it was held */
        pthread_mutex_lock(&lock);
        gi_status status = board->ready ? GI_OK : build_board(call->device);
        pthread_mutex_unlock(&lock);
        GI_TRY(status);
    }
    cancel->ticket = ++last_ticket;
    cancel->flag = board->flags + cancel->ticket % FLAGS;
    return GI_OK;
}

static void raise_flag(int device, const gi_cancel *cancel) {
    GI_INSIST(write_flags(device, cancel->flag, &cancel->ticket, 1));
}

static gi_status query(int device, CUevent event, bool *finished) {
    CUcontext outside;
    GI_TRY(gi_gpu_enter(device, &outside));
    CUresult result = gi_driver.cuEventQuery(event);
    gi_gpu_leave(device, outside);
    *finished = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? GI_OK : gi_driver_check(result, "cuEventQuery");
}

/* In a sandboxed container the shortest sleep may take 1 ms, so the first 30 are spent spinning, as
 * in the driver's own wait. Sleeps of up to 5 ms then add a few percent to a wait at most. */
static void rest(int64_t waited) {
    if (waited > 30000000)
        nanosleep(&(struct timespec){.tv_nsec = gi_min(waited / 128, 5000000)}, NULL);
}

static gi_status wait_for(int device, CUevent event, const gi_cancel *cancel, double done) {
    GI_TRY(GI_CUDA_ON(device, cuEventRecord, event, GI_STREAM));
    for (int64_t start = gi_nanoseconds();; rest(gi_nanoseconds() - start)) {
        bool finished;
        GI_TRY(query(device, event, &finished));
        gi_status status = gi_watch_poll(done);
        if (finished)
            return status;
        if (status != GI_OK) /* in every round, in case another call has overwritten it */
            raise_flag(device, cancel);
    }
}

gi_status gi_cancel_wait(gi_call *call, const gi_cancel *cancel, double done) {
    int device = call->device;
    if (device == GI_CPU)
        return gi_watch_poll_again();
    CUevent event; /* asking the stream would also wait for what other threads queue later */
    gi_status status = GI_CUDA_ON(device, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    if (status == GI_OK) {
        status = wait_for(device, event, cancel, done);
        GI_INSIST(GI_CUDA_ON(device, cuEventDestroy_v2, event));
    }
    if (status != GI_OK) /* if the driver failed, the work may still be running for nobody */
        raise_flag(device, cancel);
    return status;
}
