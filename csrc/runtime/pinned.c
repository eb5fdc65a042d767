#include "runtime/pinned.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "maths/prelude.h"
#include "runtime/gpu.h"
#include "runtime/threads.h"

enum { MAX_BLOCKS = 256, PAGE = 4096, GRAIN = 2 << 20 };

typedef struct {
    char *memory; /* NULL in a vacant slot */
    int64_t bytes;
    int device; /* the context that pinned it; every GPU can use it */
    bool taken;
} block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static block blocks[MAX_BLOCKS];
static int64_t total;

static int64_t limit(void) {
    return gi_min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8, (int64_t)4 << 30);
}

static void vacate(block *slot) {
    total -= slot->bytes;
    *slot = (block){0};
}

/* Results, which users may keep for ever, leave a quarter of the pool to transfers. */
static bool may_take(int64_t bytes, gi_pinned_use use) {
    int64_t count = 1, quarters = use == GI_FOR_RESULT ? 3 : 4;
    for (const block *b = blocks; b < blocks + MAX_BLOCKS; b++) {
        bytes += b->taken ? b->bytes : 0;
        count += b->taken;
    }
    return bytes <= limit() / 4 * quarters && count <= MAX_BLOCKS / 4 * quarters;
}

/* The smallest idle block that fits, unless half of it would be wasted. */
static block *find_idle(int64_t bytes) {
    block *best = NULL;
    for (block *b = blocks; b < blocks + MAX_BLOCKS; b++)
        if (!b->taken && b->bytes >= bytes && b->bytes < (best ? best->bytes : 2 * bytes))
            best = b;
    return best;
}

/* Books a slot and `bytes` of the limit, dropping idle blocks as needed. */
static block *make_room(int64_t bytes) {
    int64_t most = limit();
    block *slot = NULL;
    for (block *b = blocks + MAX_BLOCKS; b-- > blocks;) {
        if (b->memory && !b->taken && (!slot || total + bytes > most)) {
            GI_INSIST(GI_CUDA_ON(b->device, cuMemHostUnregister, b->memory));
            munmap(b->memory, b->bytes);
            vacate(b);
        }
        slot = b->bytes ? slot : b;
    }
    if (slot) {
        slot->bytes = bytes;
        total += bytes;
    }
    return slot;
}

static void touch_pages(const void *job, int64_t piece) {
    char *memory = *(char *const *)job + piece * GRAIN;
    for (int offset = 0; offset < GRAIN; offset += PAGE)
        memory[offset] = 0;
}

/* Ordinary private memory is pinned in place. The driver's own (cuMemHostAlloc) would be shared
 * with forked children, whose writes would then change the parent's arrays. */
static gi_status map_and_pin(int device, int64_t bytes, char **pinned) {
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return GI_OK;
    madvise(memory, bytes, MADV_HUGEPAGE);
    gi_status status = gi_parallel_for(touch_pages, (const void *)&memory, bytes / GRAIN);
    if (status == GI_OK && GI_CUDA_ON(device, cuMemHostRegister_v2, memory, bytes,
                                      CU_MEMHOSTREGISTER_PORTABLE) == GI_OK)
        *pinned = memory;
    else
        munmap(memory, bytes);
    return status;
}

gi_status gi_pinned_take(int device, int64_t bytes, gi_pinned_use use, void **memory) {
    *memory = NULL;
    GI_TRY(gi_driver_usable());
    if (bytes > limit())
        return GI_OK;
    bytes = gi_ceil_div(bytes, GRAIN) * GRAIN;

    pthread_mutex_lock(&lock);
    block *slot = NULL;
    if (may_take(bytes, use)) {
        slot = find_idle(bytes);
        slot = slot ? slot : make_room(bytes);
    }
    if (slot) {
        slot->taken = true;
        *memory = slot->memory;
    }
    pthread_mutex_unlock(&lock);
    if (!slot || *memory)
        return GI_OK;

    char *fresh = NULL;
    gi_status status = map_and_pin(device, bytes, &fresh);
    pthread_mutex_lock(&lock);
    if (fresh)
        *slot = (block){fresh, bytes, device, true};
    else
        vacate(slot);
    pthread_mutex_unlock(&lock);
    *memory = fresh;
    return status;
}

static block *find_holder(const void *address) {
    for (block *b = blocks; b < blocks + MAX_BLOCKS; b++)
        if (b->memory && (uintptr_t)address - (uintptr_t)b->memory < (uintptr_t)b->bytes)
            return b;
    return NULL;
}

void gi_pinned_give(void *memory) {
    if (gi_driver_forked()) /* the lock may have been held at the fork */
        return;
    pthread_mutex_lock(&lock);
    find_holder(memory)->taken = false;
    pthread_mutex_unlock(&lock);
}

bool gi_pinned_holds(const void *address) {
    pthread_mutex_lock(&lock);
    bool held = find_holder(address) != NULL;
    pthread_mutex_unlock(&lock);
    return held;
}
