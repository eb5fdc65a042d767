/* Each thread counts whole batches, a grid apart. Integer sums are the same in any order.
 *
 * variant SEQUENCE: GI_SOBOL GI_SCRAMBLED GI_PHILOX
 */
#include "maths/warp.h"
#include "qmc/disc.h"

extern "C" __global__ void __launch_bounds__(GI_DISC_THREADS)
    count_inside(GI_ARGUMENT gi_disc_job job) {
    int64_t thread = gi_grid_rank(GI_DISC_THREADS);
    int64_t step = gi_grid_size(GI_DISC_THREADS) * GI_DISC_BATCH;
    uint32_t inside = 0; /* a launch gives no thread 2^32 points */
    for (int64_t first = job.first + thread * GI_DISC_BATCH; first < job.end; first += step)
        inside += gi_disc_count_batch(&job, SEQUENCE, first);
    double total = gi_warp_sum(inside);
    if (threadIdx.x % GI_WARP == 0)
        atomicAdd(job.inside, (unsigned long long)total);
}
