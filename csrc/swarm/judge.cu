/* Updates the particles' bests and finds the leaders, a flock to a warp: see swarm/judge.h. */
#include "swarm/judge.h"

extern "C" __global__ void __launch_bounds__(GI_JUDGE_THREADS) judge(GI_ARGUMENT gi_swarm_job job) {
    int64_t team = gi_grid_rank(GI_JUDGE_THREADS) / GI_WARP;
    if (team < gi_swarm_teams(&job))
        gi_swarm_judge(&job, team, (int)threadIdx.x % GI_WARP);
}
