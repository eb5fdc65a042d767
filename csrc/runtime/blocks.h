/* A bounded pool of large blocks of host memory, kept for reuse.
 *
 * The system clears every fresh page, which takes longer than computing most results. Blocks that a
 * GPU reads or writes are pinned too, for the link's full rate, and that costs several transfers.
 */
#ifndef GI_BLOCKS_H
#define GI_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/error.h"

typedef enum { GI_FOR_TRANSFER, GI_FOR_RESULT } gi_block_use;

/* A block for `device` to use: pinned, unless that is GI_CPU. Sets *memory to NULL, and succeeds,
 * when the pool is full or the system will give no more. */
gi_status gi_block_take(int device, int64_t bytes, gi_block_use use, void **memory);

/* No transfer may still be using the block. */
void gi_block_give(void *memory);

/* Whether an address lies in one of the pool's pinned blocks. */
bool gi_block_is_pinned(const void *address);

void gi_blocks_usage(int64_t *taken, int64_t *idle);
void gi_blocks_release_idle(void);

#endif
