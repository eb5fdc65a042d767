/* A user's function on each item. */
#include "function.h"

GI_INLINE void do_lanes(const gi_function_job *job, int64_t item, int count) {
    double out[GI_OUTPUTS * GI_LANES];
    int failed[GI_LANES] = {0};
    gi_evaluate(job, item, count, out, failed);
    double *to = job->value + item * GI_OUTPUTS;
    if (GI_OUTPUTS == 1 && count == GI_LANES)
        GI_EACH to[l] = out[l];
    else
        for (int l = 0; l < count; l++)
            for (int k = 0; k < GI_OUTPUTS; k++)
                to[l * GI_OUTPUTS + k] = out[k * GI_LANES + l];
    for (int l = 0; job->counters && l < count; l++) {
        for (int k = 0; (job->status || GI_MAY_RAISE) && k < GI_OUTPUTS; k++) {
            double value = out[k * GI_LANES + l];
            failed[l] = isnan(value) || (job->status && isinf(value)) ? GI_NOT_FINITE : failed[l];
        }
        gi_report_item(job, item + l, failed[l], 0);
    }
}

#define GI_KERNEL map
#define GI_JOB gi_function_job
#include "function/items.h"
