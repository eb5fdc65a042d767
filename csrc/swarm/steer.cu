/* Takes a round's values and places the next points, a swarm to a warp: see swarm/polish.h.
 * Every product is rounded, so that it gives the CPU's bits.
 * variant FMAD: 0
 */
#include "swarm/steer.h"

extern "C" __global__ void __launch_bounds__(GI_JUDGE_THREADS) steer(GI_ARGUMENT gi_swarm_job job) {
    int64_t swarm = gi_grid_rank(GI_JUDGE_THREADS) / GI_WARP;
    if (swarm < job.function.elements)
        gi_swarm_steer(&job, swarm, (int)threadIdx.x % GI_WARP);
}
