/* A user's function on each item: one to a GPU thread, or neighbours in the CPU's SIMD lanes. */
#include "function.h"

GI_INLINE void map_lanes(const gi_function_job *job, int64_t item, int count) {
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
        for (int k = 0; job->status && k < GI_OUTPUTS; k++)
            failed[l] = isfinite(out[k * GI_LANES + l]) ? failed[l] : GI_NOT_FINITE;
        gi_report_item(job, item + l, failed[l], 0);
    }
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_MAP_THREADS) map(GI_ARGUMENT gi_function_job job) {
    int64_t item = job.first + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    for (; item < job.end; item += (int64_t)gridDim.x * blockDim.x)
        map_lanes(&job, item, 1);
}

#else

GI_EXPORT void map(const void *argument, int64_t piece) {
    const gi_function_job *job = argument;
    int64_t item = job->first + piece * job->piece, end = gi_min(item + job->piece, job->end);
    for (; item < end; item += GI_LANES)
        map_lanes(job, item, (int)gi_min(end - item, GI_LANES));
}

#endif
