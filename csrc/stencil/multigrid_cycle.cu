/* The part of a cycle that lies on the small levels, with a block for each grid: see
 * stencil/multigrid.h. A barrier then stands in for a launch.
 *
 * variant REAL: float double
 * variant IS_DEEP: 0 1
 */
#define INDEX int32_t
#include "stencil/multigrid_runs.h"

/* Each cell is a run of its own, since there are few. */
GI_INLINE void pass_over(const gi_multigrid *job, const gi_level *level, int pass) {
    const gi_level *written = level + (pass == GI_RESTRICT);
    const uint32_t width = written->axis[GI_X].length, height = written->axis[GI_Y].length;
    gi_grid_state *state = &job->state[blockIdx.x];
    findings found = {};
    GI_ASSUME(pass >= GI_RESTRICT);
    for (uint32_t cell = threadIdx.x; cell < written->cells; cell += blockDim.x) {
        const uint32_t row = cell / width, z = IS_DEEP ? row / height : 0;
        const INDEX x = cell - row * width, y = row - z * height;
        const cell_run run = {job, level, state, blockIdx.x, x, y, (INDEX)z, 1};
        gi_pass_run(&run, pass, &found);
    }
    if (pass == GI_LAST_SWEEP && level->is_finest)
        report_peak(&state->change, found.change);
}

extern "C" __global__ void __launch_bounds__(GI_CYCLE_THREADS)
    multigrid_cycle(GI_ARGUMENT gi_cycle_job launch) {
    if (!launch.job.state[blockIdx.x].is_active)
        return;
    const gi_level *level = launch.level;
    for (int pass = GI_RESTRICT;;) {
        if (pass == GI_RESTRICT && level->is_coarsest)
            pass = GI_INTERPOLATE;
        pass_over(&launch.job, level, pass);
        __syncthreads();
        if (pass == GI_RESTRICT) {
            level++;
        } else if (pass < GI_LAST_SWEEP) {
            pass++;
        } else if (level > launch.level) {
            level--;
            pass = GI_INTERPOLATE;
        } else {
            return;
        }
    }
}
