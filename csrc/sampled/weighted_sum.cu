/* One kernel for every layout. The host arranges a block's threads (gi_sum_block) so that
 * neighbouring threads read neighbouring addresses. A thread takes every depth-th sample of OUTPUTS
 * outputs, which share its weights, and keeps a batch of loads in flight. A tree in shared memory
 * then adds up the depth.
 *
 * variant SAMPLE: GI_FLOAT32 GI_FLOAT64 GI_ANY
 * variant COORDINATE: EVEN GI_FLOAT32 GI_FLOAT64 GI_ANY
 * variant REAL: float double
 * variant OUTPUTS: 1 4
 */
#include "sampled/sum.h"

#define EVEN GI_COMPLEX128 /* stands for no x */

enum { BATCH = GI_SUM_BATCH(OUTPUTS) };

/* A float32 result is not made to wait for float64 arithmetic, which most cards do slowly. */
GI_INLINE REAL weight(const gi_sum *sum, const char *x, int64_t i) {
    if (COORDINATE == EVEN)
        return i == 0 || i == sum->n - 1 ? (REAL)sum->edge : (REAL)sum->inner;
    const char *above = x + gi_sum_above(sum, i), *below = x + gi_sum_below(sum, i);
    if (COORDINATE == GI_FLOAT32)
        return ((REAL) * (const float *)above - (REAL) * (const float *)below) / 2;
    return (REAL)gi_load_difference(above, below, gi_dtype_resolve(COORDINATE, sum->x_type)) / 2;
}

GI_INLINE REAL sample(const gi_sum *sum, const char *at) {
    if (SAMPLE == GI_FLOAT32)
        return *(const float *)at;
    return (REAL)gi_load(at, gi_dtype_resolve(SAMPLE, sum->y_type));
}

/* Adds samples i, i + depth, ... below `end`. In a whole batch, all of them are. */
GI_INLINE void add_batch(const gi_sum *sum, const char *const y[OUTPUTS], const char *x, int64_t i,
                         int depth, int64_t end, bool whole, double total[OUTPUTS]) {
    REAL w[BATCH], v[BATCH][OUTPUTS];
    GI_UNROLL
    for (int b = 0; b < BATCH; b++, i += depth) {
        bool present = whole || i < end;
        GI_UNROLL
        for (int u = 0; u < OUTPUTS; u++)
            v[b][u] = present ? sample(sum, y[u] + i * sum->y_step) : 0;
        w[b] = present ? weight(sum, x, i) : 0;
    }
    GI_UNROLL
    for (int u = 0; u < OUTPUTS; u++) {
        REAL batch = 0;
        GI_UNROLL
        for (int b = 0; b < BATCH; b++)
            batch += w[b] * v[b][u];
        total[u] += batch;
    }
}

extern "C" __global__ void __launch_bounds__(GI_SUM_THREADS)
    weighted_sum(GI_ARGUMENT gi_sum_launch launch) {
    __shared__ double tree[OUTPUTS][GI_SUM_THREADS];
    const gi_sum *sum = &launch.sum;
    const int lanes = launch.block.lanes, depth = launch.block.depth, thread = threadIdx.x;
    const int level = thread / lanes & (depth - 1), width = lanes * launch.block.rows;
    const int column = thread / (lanes * depth) * lanes + thread % lanes;

    for (int64_t task = blockIdx.x; task < launch.block.tiles * sum->parts; task += gridDim.x) {
        int64_t part = (int64_t)((uint64_t)task / launch.block.tiles);
        int64_t first = (task - part * launch.block.tiles) * width * OUTPUTS + column;

        /* Threads past the last output repeat it, and store nothing. */
        const char *y[OUTPUTS];
        int64_t offset[GI_OPERANDS], out[OUTPUTS];
        double total[OUTPUTS];
        GI_UNROLL
        for (int u = 0; u < OUTPUTS; u++) {
            gi_layout_locate(&sum->outputs, gi_min(first + u * width, sum->outputs.size - 1),
                             offset);
            y[u] = sum->y + offset[GI_Y];
            out[u] = offset[GI_OUT];
            total[u] = 0;
        }
        const char *x = OUTPUTS == 1 ? sum->x + offset[GI_X] : sum->x;

        int64_t i = part * sum->span + level, end = gi_min((part + 1) * sum->span, sum->n);
        for (; i + (BATCH - 1) * depth < end; i += BATCH * depth)
            add_batch(sum, y, x, i, depth, end, true, total);
        if (i < end)
            add_batch(sum, y, x, i, depth, end, false, total);

        /* At each step the upper half of the levels hands its sums to the lower. */
        for (int half = depth / 2; half > 0; half /= 2) {
            if (level >= half && level < 2 * half)
                for (int u = 0; u < OUTPUTS; u++)
                    tree[u][thread] = total[u];
            __syncthreads();
            if (level < half)
                for (int u = 0; u < OUTPUTS; u++)
                    total[u] += tree[u][thread + half * lanes];
        }
        GI_UNROLL
        for (int u = 0; u < OUTPUTS; u++)
            if (level == 0 && first + u * width < sum->outputs.size)
                gi_store(sum->out + part * sum->part_step + out[u], sum->out_type, total[u]);
        if (task + gridDim.x < launch.block.tiles * sum->parts)
            __syncthreads();
    }
}
