/* Copies within one GPU, an element to a thread.
 *
 * variant WORD: uint8_t uint16_t uint32_t uint64_t
 */
#include "maths/warp.h"
#include "runtime/copy.h"

extern "C" __global__ void __launch_bounds__(GI_COPY_THREADS)
    copy_strided(GI_ARGUMENT gi_copy_job job) {
    for (int64_t i = gi_grid_rank(GI_COPY_THREADS); i < job.layout.size;
         i += gi_grid_size(GI_COPY_THREADS)) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job.layout, i, offset);
        *(WORD *)(job.to + offset[GI_TO]) = *(const WORD *)(job.from + offset[GI_FROM]);
    }
}
