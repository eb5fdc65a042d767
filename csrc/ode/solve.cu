/* The outermost system of ODEs: a trajectory to a GPU's thread or group, or to a SIMD lane. */
#include "function.h"

GI_INLINE void do_lanes(const gi_function_job *job, int64_t item, int count) {
    gi_system system;
    int failed[GI_LANES] = {0};
    gi_prepare_system(job, item, count, &system, failed);
    gi_order_of_paths order;
    gi_ode_solve_all(job, &system, item, count, &order);
#ifdef GI_ITEM_THREADS
    count = gi_group_rank(GI_ITEM_THREADS) == 0;
#endif
    for (int l = 0; l < GI_LANES && l < count; l++)
        gi_report_item(job, item + l, gi_worse(order.status[l], failed[l]),
                       (int64_t)order.steps[l]);
}

#define GI_KERNEL solve
#define GI_JOB gi_function_job
#include "function/items.h"
