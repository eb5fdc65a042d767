/* A share of stencil/peak.h to a warp. */
#include "maths/warp.h"
#include "stencil/peak.h"

extern "C" __global__ void __launch_bounds__(GI_PEAK_THREADS)
    find_peaks(GI_ARGUMENT gi_peak_job job) {
    const int64_t share = gi_grid_rank(GI_PEAK_THREADS) / GI_WARP;
    const int lane = (int)threadIdx.x % GI_WARP;
    if (share >= job.grids * job.shares)
        return;
    const double peak = gi_warp_max(gi_peak_of_share(&job, share, lane, GI_WARP));
    if (lane == 0)
        job.peak[share] = peak;
}
