/* Each block counts the digits of a chunk, and notes how far it has come at each tile. In the first
 * pass it also checks both indices, and makes the keys.
 *
 * variant KEY: uint32_t uint64_t
 */
#include "scatter/sort.h"

/* Returns the first of the thread's samples whose index is out of range, or else `outside`. */
GI_INLINE int64_t check(gi_rows index, int64_t length, gi_sort_tile tile, int64_t *rows,
                        int64_t outside) {
    gi_sort_read(index, length, tile, rows);
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        if (gi_scatter_is_outside(rows[i], length))
            outside = gi_min(outside, gi_sort_sample(tile, i));
    return outside;
}

extern "C" __global__ void __launch_bounds__(GI_SORT_THREADS, 2)
    count_digits(GI_ARGUMENT gi_sort_job job) {
    __shared__ unsigned counts[GI_SORT_DIGITS];
    const gi_scatter_job *scatter = &job.scatter;
    KEY *keys = (KEY *)job.keys;
    int digits = 1 << job.bits;
    GI_NO_UNROLL
    for (int digit = threadIdx.x; digit < digits; digit += GI_SORT_THREADS)
        counts[digit] = 0;

    int64_t outside = scatter->samples, t = blockIdx.x * job.tiles_per_chunk;
    int64_t end = gi_min(t + job.tiles_per_chunk, gi_ceil_div(scatter->samples, GI_SORT_TILE));
    for (; t < end; t++) {
        gi_sort_tile tile = gi_sort_tile_at(&job, t);
        int64_t rows[GI_SORT_ITEMS];
        if (job.shift == 0) {
            if (scatter->value_index.data)
                outside = check(scatter->value_index, scatter->sources, tile, rows, outside);
            outside = check(scatter->index, scatter->targets, tile, rows, outside);
        } else {
            GI_UNROLL
            for (int i = 0; i < GI_SORT_ITEMS; i++)
                rows[i] = (int64_t)keys[gi_sort_sample(tile, i)];
        }
        GI_NO_UNROLL
        for (int digit = threadIdx.x; digit < digits; digit += GI_SORT_THREADS)
            job.tile_starts[t * digits + digit] = counts[digit];
        __syncthreads();
        GI_UNROLL
        for (int i = 0; i < GI_SORT_ITEMS; i++) {
            if (gi_sort_place(i) >= tile.size)
                continue;
            atomicAdd(&counts[gi_sort_digit(&job, rows[i])], 1u);
            if (job.shift == 0)
                keys[tile.first + gi_sort_place(i)] = (KEY)rows[i];
        }
        __syncthreads();
    }

    GI_NO_UNROLL
    for (int digit = threadIdx.x; digit < digits; digit += GI_SORT_THREADS) {
        job.chunk_starts[blockIdx.x * digits + digit] = counts[digit];
        atomicAdd(&job.totals[digit], (unsigned long long)counts[digit]);
    }
    if (outside < scatter->samples)
        atomicMax(job.outside, (unsigned long long)(scatter->samples - outside));
}
