/* Measures the pool's queued panels on a GPU. They are few, so each has a warp, with a sample to a
 * thread. Where the guard has loops to share out, each thread then judges its own copy of them: see
 * function/crew.h. The CPU's loop is in integrate_each.cu. */
#define GI_PANELS_BY_WARPS 1
#include "function.h"
#include "maths/warp.h"
#include "quad/ahead.h"

extern "C" __global__ void __launch_bounds__(GI_WARP) measure_panels(GI_ARGUMENT gi_quad_job job) {
    int lane = threadIdx.x;
    for (int place = (int)job.function.first + blockIdx.x;
         place < 2 * gi_queued(&job) && place < (int)job.function.end; place += gridDim.x) {
        int region = gi_queued_panel(&job, place, lane == 0);
        if (region < 0)
            continue;
        const gi_slot *slot = &job.slot[region / job.capacity];
        gi_closure_top closure;
        double from, to;
        gi_prepare(&job.function, slot->item, &closure, &from, &to);
        const double a = gi_region_limits(&job, region)[0], b = gi_region_limits(&job, region)[1];
        const gi_budget budget = gi_budget_within(gi_slot_budget(&job, slot), a, b, from, to);
#if GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES /* whose rule has no form for a warp */
        if (lane == 0)
            job.measure[region] =
                gi_measure_any_top(&job.function, &closure, a, b, slot->splits, budget);
#else
        __shared__ double rows[gi_rows_top * GI_ROW];
        gi_panel panel = gi_panel_of(a, b);
        int status = lane >= GI_SAMPLES ? GI_FINE
                     : gi_samples_ahead(&job)
                         ? gi_take_ahead(&job, place, lane, rows)
                         : gi_sample_panel_top(&job.function, &closure, &panel, lane, rows);
        status = (int)gi_warp_max(status);
        gi_warp_sync();
        double own[gi_by_warp_top ? gi_rows_top * GI_ROW : 1];
        for (int i = 0; gi_by_warp_top && i < gi_rows_top * GI_ROW; i++)
            own[i] = i % GI_ROW < GI_SAMPLES ? rows[i] : 0;
        if (gi_by_warp_top || lane == 0) {
            gi_measure measure = gi_judge_top(&job.function, &closure, &panel, budget,
                                              gi_by_warp_top ? own : rows, status);
            gi_notice_waves_top(&job.function, &closure, a, b, slot->splits, budget, &measure);
            if (lane == 0)
                job.measure[region] = measure;
        }
#endif
        gi_warp_sync();
    }
}
