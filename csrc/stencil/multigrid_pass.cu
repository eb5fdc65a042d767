/* One pass of stencil/multigrid.h over a level. Each block takes a share of one grid.
 *
 * variant REAL: float double
 * variant IS_DEEP: 0 1
 * variant INDEX: int32_t int64_t
 */
#include "stencil/multigrid_runs.h"

/* The run in place `number`, counting along x, then through a plane's bands, and then along z. Its
 * count is 0 if there is none. */
GI_INLINE cell_run run_at(const gi_pass_job *launch, int64_t grid, INDEX number) {
    const INDEX width = (INDEX)launch->width, period = (INDEX)launch->period;
    INDEX in_plane = number, z = 0;
    GI_ASSUME(number >= 0 && width > 0 && period > 0);
    if (IS_DEEP) {
        const INDEX counted = launch->is_stacked ? number / GI_PASS_THREADS : number;
        z = counted / period;
        in_plane = counted - z * period;
    }
    if (IS_DEEP && launch->is_stacked) {
        in_plane = in_plane * GI_STACK_WIDTH + number % GI_STACK_WIDTH;
        z = z * GI_STACK + number / GI_STACK_WIDTH % GI_STACK;
    }
    GI_ASSUME(in_plane >= 0);
    const INDEX band = in_plane / width, full = (INDEX)launch->full_bands;
    const bool exists = in_plane < (INDEX)launch->plane_runs && z < (INDEX)launch->depth;
    const cell_run run = {
        &launch->job,
        launch->level,
        &launch->job.state[grid],
        grid,
        in_plane - band * width,
        band + (band < full ? band : full) * (CELLS - 1),
        z,
        exists * (band < full ? CELLS : 1),
    };
    return run;
}

/* Gives the compiler a count that it knows. */
GI_INLINE void pass_with_count(cell_run run, int count, int pass, findings *found) {
    run.count = count;
    gi_pass_run(&run, pass, found);
}

extern "C" __global__ void __launch_bounds__(GI_PASS_THREADS,
                                             IS_DEEP || sizeof(REAL) + sizeof(INDEX) > 8 ? 3 : 4)
    multigrid_pass(GI_ARGUMENT gi_pass_job launch) {
    const int64_t grid = blockIdx.x / (uint32_t)launch.shares;
    const INDEX stride = (INDEX)launch.shares * GI_PASS_THREADS;
    gi_grid_state *state = &launch.job.state[grid];
    if (!state->is_active)
        return;

    findings found = {};
    INDEX number = (INDEX)(gi_grid_rank(GI_PASS_THREADS) - grid * stride);
    if (launch.pass <= GI_SUM_U) {
        GI_NO_UNROLL
        for (; number < launch.places; number += stride) {
            const cell_run run = run_at(&launch, grid, number);
            if (run.count > 0)
                sum_run(&run, launch.pass == GI_SUM_U ? &launch.job.u : &launch.job.rhs, &found);
        }
        const gi_means means = {gi_team_sum(found.sum.high), gi_team_sum(found.magnitude)};
        if (threadIdx.x == 0)
            launch.job.means[blockIdx.x] = means;
        return;
    }
    const cell_run run = run_at(&launch, grid, number);
    if (run.count == CELLS)
        pass_with_count(run, CELLS, launch.pass, &found);
    else if (run.count == 1)
        pass_with_count(run, 1, launch.pass, &found);
    if (launch.pass == GI_RESIDUAL) {
        report_peak(&state->residual, found.residual);
        report_peak(&state->spread, found.spread);
    } else if (launch.pass == GI_LAST_SWEEP && launch.level[0].is_finest) {
        report_peak(&state->change, found.change);
    }
}
