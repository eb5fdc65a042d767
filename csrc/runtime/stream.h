/* Keeps gpuint's work, which is all on the legacy default stream, in order with other streams. */
#ifndef GI_STREAM_H
#define GI_STREAM_H

#include "runtime/driver.h"

/* What is queued on `then` from now on waits for what has been queued on `first`. The host does not
 * wait. One of them is GI_STREAM. The handles 0, 1 and 2 are the default streams, as in DLPack. */
gi_status gi_stream_order(int device, CUstream first, CUstream then);

/* Sets the stream that this thread's calls are to keep in order with, and returns the last one. */
CUstream gi_stream_follow(CUstream stream);

/* Around a call, for the GPUs whose bits are set in `devices`. */
gi_status gi_stream_enter(uint64_t devices);
gi_status gi_stream_leave(uint64_t devices);

#endif
