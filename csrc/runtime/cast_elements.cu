/* Changes the type of real numbers within one GPU. */
#include "maths/warp.h"
#include "runtime/cast.h"

extern "C" __global__ void __launch_bounds__(GI_COPY_THREADS)
    cast_elements(GI_ARGUMENT gi_cast_job job) {
    for (int64_t i = gi_grid_rank(GI_COPY_THREADS); i < job.layout.size;
         i += gi_grid_size(GI_COPY_THREADS)) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job.layout, i, offset);
        double value = job.from ? gi_load(job.from + offset[GI_FROM], job.from_dtype) : 0;
        gi_store_cast(job.to + offset[GI_TO], job.to_dtype, value);
    }
}
