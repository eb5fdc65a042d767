/* One step of the traces, a cell to a thread. */
#include "maths/warp.h"
#include "stencil/rule.h"

extern "C" __global__ void __launch_bounds__(GI_TILE_THREADS)
    record_cells(GI_ARGUMENT gi_record_job job) {
    int64_t k = gi_grid_rank(GI_TILE_THREADS);
    if (k < job.cells)
        gi_record_cell(&job, k);
}
