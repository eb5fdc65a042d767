/* One step of psf/steps.h, a cell to a thread or to a block.
 *
 * variant STEP: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
 */
#include "psf/steps.h"

/* Few blocks leave registers for many loads at once. */
extern "C" __global__ void __launch_bounds__(GI_PSF_THREADS, 2)
    psf_step(GI_ARGUMENT gi_psf_job job) {
    const gi_psf_step step = (gi_psf_step)STEP;
    unsigned cell = blockIdx.x * (step < GI_MEASURE_QUADRANT ? GI_PSF_THREADS : 1);
    cell += step < GI_MEASURE_QUADRANT ? threadIdx.x : 0;
    int row = (int)(cell / job.columns), column = (int)(cell % job.columns);
    if (step == GI_QUADRANT) {
        unsigned across = (job.columns + GI_TILE_COLUMNS - 1) / GI_TILE_COLUMNS;
        row = (int)(blockIdx.x / across * GI_TILE_ROWS + threadIdx.x / GI_TILE_COLUMNS);
        column = (int)(blockIdx.x % across * GI_TILE_COLUMNS + threadIdx.x % GI_TILE_COLUMNS);
    }
    if (row < job.rows && column < job.columns)
        gi_psf_do(&job, step, row, column);
}
