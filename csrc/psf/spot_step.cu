/* One step of psf/spots.h, an item to a thread.
 *
 * variant STEP: 0 1 2 3
 */
#include "psf/spots.h"

extern "C" __global__ void __launch_bounds__(GI_SPOT_THREADS)
    spot_step(GI_ARGUMENT gi_spots_job job) {
    const int64_t item = (int64_t)blockIdx.x * GI_SPOT_THREADS + threadIdx.x;
    if (item < job.items)
        gi_spot_do(&job, (gi_spot_step)STEP, item);
}
