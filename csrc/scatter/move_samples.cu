/* Each block sorts a tile by one digit in shared memory, and writes each digit's samples to their
 * place side by side. Neighbouring tiles run together, so the cache joins their writes.
 *
 * variant KEY: uint32_t uint64_t
 */
#include "scatter/sort.h"

GI_INLINE void load_values(gi_dtype dtype, gi_rows values, const int64_t *rows, uint64_t *payload) {
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        payload[i] = gi_double_bits(gi_load_variant(gi_row(values, rows[i]), dtype, values.dtype));
}

GI_INLINE void make_payloads(const gi_scatter_job *job, gi_sort_tile tile, uint64_t *payload) {
    int64_t rows[GI_SORT_ITEMS];
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        rows[i] = gi_sort_sample(tile, i);
    if (job->value_index.data) {
        gi_sort_read(job->value_index, job->sources, tile, rows);
        GI_UNROLL
        for (int i = 0; i < GI_SORT_ITEMS; i++) /* another stream may have changed a checked one */
            rows[i] = gi_scatter_is_outside(rows[i], job->sources) ? 0 : rows[i];
    }
    if (!gi_scatter_carries_values(job)) {
        GI_UNROLL
        for (int i = 0; i < GI_SORT_ITEMS; i++)
            payload[i] = rows[i] * job->values.stride;
    } else if (job->values.dtype == GI_FLOAT64)
        load_values(GI_FLOAT64, job->values, rows, payload);
    else if (job->values.dtype == GI_FLOAT32)
        load_values(GI_FLOAT32, job->values, rows, payload);
    else
        load_values(GI_ANY, job->values, rows, payload);
}

/* How many of the warp's earlier samples have this digit. `seen` counts those of earlier items. */
GI_INLINE int rank_in_warp(int digit, bool is_sample, uint16_t *seen) {
    unsigned alike = __ballot_sync(GI_ALL_LANES, is_sample);
    GI_UNROLL
    for (int bit = 0; bit < GI_SORT_BITS; bit++) {
        int own = (int)((unsigned)digit << (31 - bit)) >> 31; /* the bit, in every lane's place */
        alike &= ~(__ballot_sync(GI_ALL_LANES, own) ^ own);
    }
    int lane = threadIdx.x % GI_WARP, rank = seen[digit] + __popc(alike & ((1u << lane) - 1));
    gi_warp_sync();
    if (alike >> lane == 1) /* the last of its kind */
        seen[digit] = (uint16_t)(rank + 1);
    gi_warp_sync();
    return rank;
}

extern "C" __global__ void __launch_bounds__(GI_SORT_THREADS, 2)
    move_samples(GI_ARGUMENT gi_sort_job job) {
    __shared__ union {
        uint16_t counts[GI_SORT_WARPS][GI_SORT_DIGITS];
        uint32_t pairs[GI_SORT_WARPS][GI_SORT_DIGITS / 2]; /* two counts, added as one */
        KEY keys[GI_SORT_TILE];
        uint64_t payloads[GI_SORT_TILE];
    } shared;
    __shared__ int64_t jump[GI_SORT_DIGITS]; /* from a place in the sorted tile to the output's */
    __shared__ uint32_t warps[GI_SORT_WARPS];
    int thread = threadIdx.x, warp = thread / GI_WARP, digits = 1 << job.bits;
    gi_sort_tile tile = gi_sort_tile_at(&job, blockIdx.x);

    KEY key[GI_SORT_ITEMS];
    uint64_t payload[GI_SORT_ITEMS];
    if (job.shift == 0)
        make_payloads(&job.scatter, tile, payload);
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++) {
        key[i] = ((const KEY *)job.keys)[gi_sort_sample(tile, i)];
        if (job.shift != 0)
            payload[i] = job.payloads[gi_sort_sample(tile, i)];
    }
    bool has_pair = thread < digits / 2; /* the digits 2 thread and 2 thread + 1 */
    int64_t chunk = blockIdx.x / (unsigned)job.tiles_per_chunk;
    for (int k = 0; has_pair && k < 2; k++)
        jump[2 * thread + k] = job.chunk_starts[chunk * digits + 2 * thread + k] +
                               job.tile_starts[(int64_t)blockIdx.x * digits + 2 * thread + k];

    GI_UNROLL
    for (int k = 0; k < GI_SORT_DIGITS / 2; k += GI_WARP)
        shared.pairs[warp][k + thread % GI_WARP] = 0;
    gi_warp_sync();
    int slot[GI_SORT_ITEMS] = {0};
    if (gi_warp_any(gi_sort_place(0) < tile.size)) {
        GI_UNROLL
        for (int i = 0; i < GI_SORT_ITEMS; i++)
            slot[i] = rank_in_warp(gi_sort_digit(&job, key[i]), gi_sort_place(i) < tile.size,
                                   shared.counts[warp]);
    }
    __syncthreads();

    /* Turn each warp's count of a digit into the slot of its first such sample. */
    uint32_t pair = 0;
    for (int w = 0; has_pair && w < GI_SORT_WARPS; w++)
        pair += shared.pairs[w][thread];
    uint32_t even = gi_sort_scan((pair & 0xffff) + (pair >> 16), warps);
    if (has_pair) {
        uint32_t odd = even + (pair & 0xffff), starts = even | odd << 16;
        jump[2 * thread] -= even;
        jump[2 * thread + 1] -= odd;
        for (int w = 0; w < GI_SORT_WARPS; w++) {
            pair = shared.pairs[w][thread];
            shared.pairs[w][thread] = starts;
            starts += pair;
        }
    }
    __syncthreads();
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        slot[i] += shared.counts[warp][gi_sort_digit(&job, key[i])];
    __syncthreads();

    /* The keys and the payloads take turns, since shared memory has no room for both. */
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        if (gi_sort_place(i) < tile.size)
            shared.keys[slot[i]] = key[i];
    __syncthreads();
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++) {
        int from = thread + i * GI_SORT_THREADS;
        if (from < tile.size) {
            key[i] = shared.keys[from];
            ((KEY *)job.moved_keys)[from + jump[gi_sort_digit(&job, key[i])]] = key[i];
        }
    }
    __syncthreads();
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++)
        if (gi_sort_place(i) < tile.size)
            shared.payloads[slot[i]] = payload[i];
    __syncthreads();
    GI_UNROLL
    for (int i = 0; i < GI_SORT_ITEMS; i++) {
        int from = thread + i * GI_SORT_THREADS;
        if (from < tile.size)
            job.moved_payloads[from + jump[gi_sort_digit(&job, key[i])]] = shared.payloads[from];
    }
}
