/* A warp integrates for one point.
 *
 * variant PART: 0 1 2
 */
#include "psf/field.h"

extern "C" __global__ void __launch_bounds__(GI_FIELD_THREADS)
    integrate_points(GI_ARGUMENT gi_field_job job) {
    int64_t index = job.first + gi_grid_rank(GI_FIELD_THREADS) / GI_WARP;
    if (index >= job.end)
        return;
    gi_integral_plan plan = gi_field_plan_point(&job, index);
    gi_complex value =
        gi_pupil_integrate(&job.pupil, (gi_field_part)PART, plan.defocus, plan.v, plan.segments);
    if (threadIdx.x % GI_WARP == 0)
        gi_field_deliver(&job, (gi_field_part)PART, index, plan.offset, value);
}
