/* Each block finds the range of its share of the elements. */
#include "maths/warp.h"
#include "runtime/range.h"

extern "C" __global__ void __launch_bounds__(GI_RANGE_THREADS)
    find_range(GI_ARGUMENT gi_range_job job) {
    __shared__ gi_range warps[GI_RANGE_THREADS / GI_WARP];
    gi_range range = gi_range_empty();
    int64_t i = gi_grid_rank(GI_RANGE_THREADS);
    for (; i < job.layout.size; i += job.pieces * GI_RANGE_THREADS) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job.layout, i, offset);
        gi_range_include(&range, gi_load(job.data + offset[0], job.dtype));
    }
    range.low = gi_warp_min(range.low);
    range.high = gi_warp_max(range.high);
    range.has_nan = gi_warp_any(range.has_nan);
    if (threadIdx.x % GI_WARP == 0)
        warps[threadIdx.x / GI_WARP] = range;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < GI_RANGE_THREADS / GI_WARP; w++)
            gi_range_join(&range, warps[w]);
        job.found[blockIdx.x] = range;
    }
}
