/* A block refines each slot of the pool. */
#include "quad/refine.h"

extern "C" __global__ void __launch_bounds__(GI_REFINE_THREADS)
    refine(GI_ARGUMENT gi_quad_job job) {
    gi_slot_refine(&job, blockIdx.x);
}
