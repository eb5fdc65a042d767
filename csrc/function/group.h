/* A group of a GPU's threads that share one item: part of a warp, a warp, or else the whole block.
 *
 * Its `size` is a constant and a power of two. All its threads must make each call, and all get the
 * same bits, so they take the same branches afterwards.
 *
 * A program for groups defines GI_ITEM_THREADS, the GI_SHARED_WORDS of each item, and the
 * GI_REGISTERS that a thread may have. */
#ifndef GI_FUNCTION_GROUP_H
#define GI_FUNCTION_GROUP_H

#include "function/support.h"
#include "maths/warp.h"

enum { GI_BLOCK_THREADS = GI_ITEM_THREADS > GI_WORK_THREADS ? GI_ITEM_THREADS : GI_WORK_THREADS };

GI_INLINE int gi_group_rank(int size) {
    return (int)(threadIdx.x % size);
}

/* The group's lanes of this warp. */
GI_INLINE unsigned gi_group_mask(int size) {
    if (size >= GI_WARP)
        return GI_ALL_LANES;
    return ((1u << size % GI_WARP) - 1) << (threadIdx.x % GI_WARP & -size);
}

/* What a thread wrote before this, the others can read after it. */
GI_INLINE void gi_group_sync(int size) {
    if (size > GI_WARP)
        __syncthreads();
    else if (size > 1)
        __syncwarp(gi_group_mask(size));
}

GI_INLINE bool gi_group_any(int size, bool condition) {
    if (size > GI_WARP)
        return __syncthreads_or(condition);
    return size > 1 ? __any_sync(gi_group_mask(size), condition) : condition;
}

typedef enum {
    GI_FOLD_SUM,
    GI_FOLD_PROD,
    GI_FOLD_AMAX,
    GI_FOLD_AMIN,
    GI_FOLD_LOGSUMEXP,
    GI_FOLD_BITS, /* the union of whole numbers */
} gi_fold;

GI_INLINE double gi_fold_pair(gi_fold fold, double a, double b) {
    return fold == GI_FOLD_SUM    ? a + b
           : fold == GI_FOLD_PROD ? a * b
           : fold == GI_FOLD_AMAX ? gi_maximum(a, b)
           : fold == GI_FOLD_AMIN ? gi_minimum(a, b)
           : fold == GI_FOLD_BITS ? (double)((int)a | (int)b)
                                  : gi_logaddexp(a, b);
}

GI_INLINE double gi_group_fold(int size, gi_fold fold, double value) {
    const int width = size < GI_WARP ? size : GI_WARP;
    GI_UNROLL
    for (int distance = width / 2; distance > 0; distance /= 2)
        value = gi_fold_pair(fold, value, __shfl_xor_sync(gi_group_mask(size), value, distance));
    if (size <= GI_WARP) /* only a sum has the same bits whichever operand is first */
        return fold == GI_FOLD_SUM ? value : __shfl_sync(gi_group_mask(size), value, 0, width);
    __shared__ double of_warps[GI_WARP];
    __syncthreads();
    if (threadIdx.x % GI_WARP == 0)
        of_warps[threadIdx.x / GI_WARP] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < size / GI_WARP; warp++)
        value = gi_fold_pair(fold, value, of_warps[warp]);
    return value;
}

/* The memory that an item's threads have in common: on the chip, and in the workspace. */
GI_INLINE double *gi_group_shared(void) {
    __shared__ double words[GI_BLOCK_THREADS / GI_ITEM_THREADS * GI_SHARED_WORDS];
    return words + threadIdx.x % GI_BLOCK_THREADS / GI_ITEM_THREADS * GI_SHARED_WORDS;
}

GI_INLINE double *gi_group_workspace(const gi_function_job *job) {
    return job->work + gi_grid_rank(GI_BLOCK_THREADS) / GI_ITEM_THREADS * job->work_words;
}

/* The first thread's value. */
GI_INLINE double gi_group_first(int size, double value) {
    return gi_group_fold(size, GI_FOLD_SUM, gi_group_rank(size) == 0 ? value : 0);
}

#endif
