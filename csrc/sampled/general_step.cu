/* One step of general.h, an item to a thread. */
#include "maths/warp.h"
#include "sampled/general.h"

extern "C" __global__ void __launch_bounds__(GI_GENERAL_THREADS)
    general_step(GI_ARGUMENT gi_general_job job) {
    int64_t item = gi_grid_rank(GI_GENERAL_THREADS);
    if (item < job.items)
        gi_general_item(&job, item);
}
