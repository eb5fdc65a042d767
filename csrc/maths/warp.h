/* A thread's place in a GPU's grid, and reductions over its warp. All 32 lanes must call a
 * reduction, and all get the result. */
#ifndef GI_WARP_H
#define GI_WARP_H

#include "maths/prelude.h"

enum { GI_WARP = 32 };

#ifdef __CUDACC_RTC__

#define GI_ALL_LANES 0xffffffffu

/* For blocks of `threads`, which as a constant costs less than blockDim.x. */
GI_INLINE int64_t gi_grid_rank(int threads) {
    return (int64_t)blockIdx.x * threads + threadIdx.x;
}

GI_INLINE int64_t gi_grid_size(int threads) {
    return (int64_t)gridDim.x * threads;
}

GI_INLINE double gi_warp_sum(double value) {
    for (int distance = GI_WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(GI_ALL_LANES, value, distance);
    return value;
}

GI_INLINE double gi_warp_min(double value) {
    for (int distance = GI_WARP / 2; distance > 0; distance /= 2)
        value = fmin(value, __shfl_xor_sync(GI_ALL_LANES, value, distance));
    return value;
}

GI_INLINE double gi_warp_max(double value) {
    return -gi_warp_min(-value);
}

GI_INLINE bool gi_warp_any(bool condition) {
    return __any_sync(GI_ALL_LANES, condition);
}

/* What a lane wrote before this, the others can read after it. */
GI_INLINE void gi_warp_sync(void) {
    __syncwarp();
}

#else

GI_INLINE void gi_warp_sync(void) {}

GI_INLINE bool gi_warp_any(bool condition) {
    return condition;
}

#endif
#endif
