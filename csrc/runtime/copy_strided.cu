/* Copies within one GPU, an element to a thread.
 *
 * variant WORD: uint8_t uint16_t uint32_t uint64_t
 */
#include "runtime/copy.h"

extern "C" __global__ void __launch_bounds__(GI_COPY_THREADS)
    copy_strided(GI_ARGUMENT gi_copy_job job) {
    int64_t step = (int64_t)gridDim.x * GI_COPY_THREADS;
    int64_t i = (int64_t)blockIdx.x * GI_COPY_THREADS + threadIdx.x;
    for (; i < job.layout.size; i += step) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job.layout, i, offset);
        *(WORD *)(job.to + offset[GI_TO]) = *(const WORD *)(job.from + offset[GI_FROM]);
    }
}
