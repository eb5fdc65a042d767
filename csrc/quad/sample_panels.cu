/* Computes the samples of a few panels, where each is an integral: see quad/ahead.h. A sample has a
 * warp, whose threads all follow that integral, and share out the samples of its own panels. */
#define GI_PANELS_BY_WARPS 1
#define GI_SAMPLES_BY_WARPS 1
#include "function.h"
#include "quad/ahead.h"

extern "C" __global__ void __launch_bounds__(GI_WARP) sample_panels(GI_ARGUMENT gi_quad_job job) {
    const int place = (int)blockIdx.x / GI_SAMPLES, i = (int)blockIdx.x % GI_SAMPLES;
    if (gi_samples_ahead(&job) && place < 2 * gi_queued(&job))
        gi_sample_ahead(&job, place, i, threadIdx.x == 0);
}
