/* Ctrl-C for work whose single items may run for minutes, on either processor.
 *
 * A call puts a gi_cancel in its job. The kernel or task asks gi_cancelled now and then, and
 * returns early, leaving any result, once that is true. */
#ifndef GI_CANCEL_H
#define GI_CANCEL_H

#include "maths/prelude.h"
#include "runtime/export.h"

typedef struct {
    /* On a GPU, the call is cancelled when this word of device memory holds its ticket. */
    uint64_t *flag;
    uint64_t ticket;
    /* On the CPU. A program links to nothing of gpuint's, so it is handed the function. */
    bool (*stopped)(const void *watch);
    const void *watch;
} gi_cancel;

/* Ask every 20 to 1000 microseconds. Two threads may get different answers, so those that meet at a
 * barrier or a shuffle must share one. */
GI_INLINE bool gi_cancelled(const gi_cancel *cancel) {
#ifdef __CUDACC_RTC__
    return *(const volatile uint64_t *)cancel->flag == cancel->ticket;
#else
    return cancel->stopped(cancel->watch);
#endif
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* Once in a call, on the calling thread. There is nothing to release. */
gi_status gi_cancel_begin(gi_call *call, gi_cancel *cancel);

/* Call after gi_parallel_for, or straight after a launch: a copy to the host would block, deaf to
 * Ctrl-C. It waits for the work queued so far, and reports the fraction `done` meanwhile. If the
 * watch stops the call, it cancels that work, waits for its end and returns the watch's status. */
gi_status gi_cancel_wait(gi_call *call, const gi_cancel *cancel, double done);

#endif

#endif
