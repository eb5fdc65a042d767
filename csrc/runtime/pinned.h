/* A bounded pool of pinned host memory, which the GPU reads and writes at the link's full rate.
 * Pinning costs several times more than one transfer, so blocks are kept for reuse. */
#ifndef GI_PINNED_H
#define GI_PINNED_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/error.h"

typedef enum { GI_FOR_TRANSFER, GI_FOR_RESULT } gi_pinned_use;

/* Sets *memory to NULL, and succeeds, when the pool is full or the system will pin no more. */
gi_status gi_pinned_take(int device, int64_t bytes, gi_pinned_use use, void **memory);

/* No transfer may still be using the block. */
void gi_pinned_give(void *memory);

/* Whether an address lies in one of the pool's blocks. */
bool gi_pinned_holds(const void *address);

#endif
