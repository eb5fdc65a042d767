/* One pass of stencil/multigrid.h over a level. Each block takes a share of one grid.
 *
 * variant REAL: float double
 */
#include "stencil/multigrid_runs.h"

/* Run `number`, counting along x, then through a plane's bands, and then along z. */
GI_INLINE cell_run run_at(const gi_pass_job *launch, int64_t grid, uint64_t number) {
    const uint64_t line = number / launch->width, z = line / launch->bands;
    const int64_t band = (int64_t)(line - z * launch->bands), full = launch->full_bands;
    const cell_run run = {
        &launch->job,
        launch->level,
        &launch->job.state[grid],
        grid,
        (int64_t)(number - line * launch->width),
        band + gi_min(band, full) * (CELLS - 1),
        (int64_t)z,
        band < full ? CELLS : 1,
    };
    return run;
}

/* Gives the compiler a count that it knows. */
GI_INLINE void pass_with_count(cell_run run, int count, int pass, findings *found) {
    run.count = count;
    gi_pass_run(&run, pass, found);
}

extern "C" __global__ void __launch_bounds__(GI_PASS_THREADS, 3)
    multigrid_pass(GI_ARGUMENT gi_pass_job launch) {
    const int64_t grid = blockIdx.x / (uint32_t)launch.shares;
    const int64_t stride = launch.shares * GI_PASS_THREADS;
    gi_grid_state *state = &launch.job.state[grid];
    if (!state->is_active)
        return;

    findings found = {};
    int64_t number = gi_grid_rank(GI_PASS_THREADS) - grid * stride;
    if (launch.pass <= GI_SUM_U) {
        GI_NO_UNROLL
        for (; number < launch.runs; number += stride) {
            const cell_run run = run_at(&launch, grid, number);
            sum_run(&run, launch.pass == GI_SUM_U ? &launch.job.u : &launch.job.rhs, &found);
        }
        const gi_means means = {gi_team_sum(found.sum.high), gi_team_sum(found.magnitude)};
        if (threadIdx.x == 0)
            launch.job.means[blockIdx.x] = means;
        return;
    }
    const cell_run run = run_at(&launch, grid, number);
    if (number < launch.runs && run.count == CELLS)
        pass_with_count(run, CELLS, launch.pass, &found);
    else if (number < launch.runs)
        pass_with_count(run, 1, launch.pass, &found);
    if (launch.pass == GI_RESIDUAL) {
        report_peak(&state->residual, found.residual);
        report_peak(&state->spread, found.spread);
    } else if (launch.pass == GI_LAST_SWEEP && launch.level[0].is_finest) {
        report_peak(&state->change, found.change);
    }
}
