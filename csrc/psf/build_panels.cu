/* A block builds one panel: a warp integrates at each of its points, and two threads fit the real
 * and the imaginary parts.
 *
 * variant PART: 0 1 2
 */
#include "psf/field.h"

extern "C" __global__ void __launch_bounds__(GI_PANEL_TERMS *GI_WARP)
    build_panels(GI_ARGUMENT gi_field_job job) {
    __shared__ gi_complex values[GI_PANEL_TERMS];
    int64_t index = job.first + blockIdx.x;
    int point = threadIdx.x / GI_WARP;
    gi_integral_plan plan = gi_field_plan_panel(&job, index);
    gi_complex value = gi_pupil_integrate(&job.pupil, (gi_field_part)PART, plan.defocus,
                                          gi_panel_point(plan.v, point), plan.segments);
    if (threadIdx.x % GI_WARP == 0)
        values[point] = value;
    __syncthreads();
    if (threadIdx.x >= 2)
        return;

    bool real = threadIdx.x == 0;
    double c[GI_PANEL_TERMS];
    for (int k = 0; k < GI_PANEL_TERMS; k++)
        c[k] = real ? values[k].re : values[k].im;
    gi_panel_fit(c);
    gi_term *term = gi_panel_terms(&job, (unsigned)index);
    for (int k = 0; k < GI_PANEL_TERMS; k++, term += GI_TERM_STRIDE)
        *(real ? &term->re : &term->im) = c[k];
}
