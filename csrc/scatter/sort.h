/* The GPU's stable sort of the samples by their targets' numbers, the keys.
 *
 * A pass orders them by one digit of the key, the lowest first, in three kernels: count_digits,
 * scan_counts and move_samples. They cut the samples into tiles, and gather the tiles into at most
 * a block's worth of chunks, so that one block can scan a digit's counts. No block waits for
 * another. The first pass reads the user's arrays. */
#ifndef GI_SCATTER_SORT_H
#define GI_SCATTER_SORT_H

#include "maths/warp.h"
#include "scatter/job.h"

enum {
    GI_SORT_THREADS = 512,
    GI_SORT_WARPS = GI_SORT_THREADS / GI_WARP,
    GI_SORT_ITEMS = 8, /* samples for each thread */
    GI_SORT_TILE = GI_SORT_THREADS * GI_SORT_ITEMS,
    GI_SORT_BITS = 10, /* of a digit, at most: a thread looks after two digits */
    GI_SORT_DIGITS = 1 << GI_SORT_BITS,
};

typedef struct {
    void *keys, *moved_keys; /* of the kernels' type KEY */
    uint64_t *payloads, *moved_payloads;
    int shift, bits; /* the digit's place in the key; `shift` is 0 in the first pass */
    int64_t chunks, tiles_per_chunk;
    unsigned long long *outside; /* samples from the first bad index to the end; starts at 0 */
    unsigned long long *totals;  /* [digit]: its samples; starts at 0 */
    int64_t *chunk_starts; /* [chunk][digit]: its samples, and then where the first one goes */
    uint32_t *tile_starts; /* [tile][digit]: its samples in the chunk's earlier tiles */
    gi_scatter_job scatter;
} gi_sort_job;

#ifdef __CUDACC_RTC__

GI_INLINE int gi_sort_digit(const gi_sort_job *job, uint64_t key) {
    return (int)(key >> job->shift) & ((1 << job->bits) - 1);
}

/* Where a thread's item lies in its tile. Each warp holds a stretch of it. */
GI_INLINE int gi_sort_place(int item) {
    return (threadIdx.x / GI_WARP * GI_SORT_ITEMS + item) * GI_WARP + threadIdx.x % GI_WARP;
}

typedef struct {
    int64_t first;
    int size;
} gi_sort_tile;

GI_INLINE gi_sort_tile gi_sort_tile_at(const gi_sort_job *job, int64_t tile) {
    int64_t first = tile * GI_SORT_TILE;
    return {first, (int)gi_min(job->scatter.samples - first, GI_SORT_TILE)};
}

/* The sample to load for an item. Past the end it is the last one, so that loads need no branch. */
GI_INLINE int64_t gi_sort_sample(gi_sort_tile tile, int item) {
    int place = gi_sort_place(item);
    return tile.first + (place < tile.size ? place : tile.size - 1);
}

GI_INLINE void gi_sort_read_as(gi_dtype dtype, gi_rows index, int64_t length, gi_sort_tile tile,
                               int64_t *rows) {
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        rows[i] = gi_scatter_index(gi_row(index, gi_sort_sample(tile, i)), dtype, length);
}

/* A thread's indices. The type is chosen outside the loop, so that its loads are all in flight. */
GI_INLINE void gi_sort_read(gi_rows index, int64_t length, gi_sort_tile tile, int64_t *rows) {
    if (index.dtype == GI_INT64)
        gi_sort_read_as(GI_INT64, index, length, tile, rows);
    else if (index.dtype == GI_INT32)
        gi_sort_read_as(GI_INT32, index, length, tile, rows);
    else
        gi_sort_read_as(index.dtype, index, length, tile, rows);
}

/* The sum of `value` over the block's earlier threads. `warps` is shared memory, which is left
 * with each warp's total, and needs a barrier before it is used again. */
template <class T> GI_INLINE T gi_sort_scan(T value, T *warps) {
    int lane = threadIdx.x % GI_WARP, warp = threadIdx.x / GI_WARP;
    T sum = value;
    for (int distance = 1; distance < GI_WARP; distance *= 2) {
        T earlier = __shfl_up_sync(GI_ALL_LANES, sum, distance);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == GI_WARP - 1)
        warps[warp] = sum;
    __syncthreads();
    for (int w = 0; w < GI_SORT_WARPS; w++)
        sum += w < warp ? warps[w] : 0;
    return sum - value;
}

#endif
#endif
