/* Each warp sums the runs of one span, for one group of columns. See runs.h.
 *
 * variant KEY: uint32_t uint64_t
 */
#include "scatter/runs.h"

GI_INLINE double load_entry(const gi_runs_job *job, int64_t entry, int64_t column, int64_t offset) {
    const gi_scatter_job *scatter = &job->scatter;
    if (job->list.stretches || gi_scatter_carries_values(scatter))
        return gi_double_from_bits(job->list.payloads[entry * scatter->columns.size + column]);
    return gi_load(scatter->values.data + (int64_t)job->list.payloads[entry] + offset,
                   scatter->values.dtype);
}

GI_INLINE gi_stretch stretch_of(gi_run_list list, int64_t first, int64_t last) {
    if (list.stretches)
        return {list.stretches[first].first, list.stretches[last].end};
    return {first, last + 1};
}

GI_INLINE void hand_on(const gi_runs_job *job, int64_t entry, int64_t column, KEY key,
                       gi_stretch stretch, double sum) {
    int64_t width = job->scatter.columns.size;
    if (column < width)
        job->next.payloads[entry * width + column] = gi_double_bits(sum);
    if (column == 0) {
        ((KEY *)job->next.keys)[entry] = key;
        job->next.stretches[entry] = stretch;
    }
}

extern "C" __global__ void __launch_bounds__(GI_RUNS_THREADS, 4)
    sum_runs(GI_ARGUMENT gi_runs_job job) {
    const gi_scatter_job *scatter = &job.scatter;
    int lane = threadIdx.x % GI_WARP, across = 1 << job.log_across;
    int64_t task = gi_grid_rank(GI_RUNS_THREADS) / GI_WARP;
    int64_t span = task / job.groups, first = span * gi_runs_span(&job);
    int64_t column = (job.first_group + task % job.groups) * across + (lane & (across - 1));
    int size = (int)gi_min(job.list.length - first, gi_runs_span(&job));
    const KEY *keys = (const KEY *)job.list.keys + first;
    bool has_column = column < scatter->columns.size;
    int64_t offset[GI_OPERANDS] = {0};
    if (has_column)
        gi_layout_locate(&scatter->columns, column, offset);

    /* `k` is the lane's entry and `begin` the first of its run, both counted within the span. */
    double carry = 0;
    int begin = 0;
    for (int base = 0; base < size; base += GI_WARP >> job.log_across) {
        int k = base + (lane >> job.log_across), at = k < size ? k : size - 1;
        KEY key = keys[at], before = keys[at - (at > 0)], after = keys[at + (at < size - 1)];
        double sum = has_column ? load_entry(&job, first + at, column, offset[GI_IN_VALUES]) : 0;
        unsigned opened = __ballot_sync(GI_ALL_LANES, key != before) << (GI_WARP - 1 - lane);
        if (opened)
            begin = base + ((lane - __clz((int)opened)) >> job.log_across);
        bool is_last = k == size - 1, closes = is_last || key != after;
        bool finishes = closes && (job.next.length == 0 || (begin > 0 && !is_last));

        /* These loads are in flight during the scan. */
        char *element = gi_row(scatter->target, (int64_t)key) + offset[GI_IN_TARGET];
        uint64_t old = finishes && has_column ? gi_scatter_read_target(scatter, element) : 0;
        double count = 0;
        if (finishes && scatter->counts.data)
            count = gi_load(gi_row(scatter->counts, (int64_t)key), scatter->counts.dtype);

        for (int distance = across; distance < GI_WARP; distance *= 2) {
            double earlier = __shfl_up_sync(GI_ALL_LANES, sum, distance);
            if (lane >= distance && k - (distance >> job.log_across) >= begin)
                sum += earlier;
        }
        if (begin < base)
            sum += carry;
        gi_warp_sync(); /* every column has read the count that column 0 writes */

        if (closes) {
            gi_stretch stretch = stretch_of(job.list, first + begin, first + k);
            double landed = (double)(stretch.end - stretch.first);
            if (!finishes) {
                hand_on(&job, 2 * span + (begin > 0), column, key, stretch, sum);
                if (begin == 0 && is_last) /* one run fills the span */
                    hand_on(&job, 2 * span + 1, column, key, {stretch.end, stretch.end}, -0.0);
            } else {
                if (has_column)
                    gi_store(element, scatter->target.dtype,
                             gi_scatter_blend(scatter, column, old, count, sum, landed));
                if (scatter->updates_counts && column == 0 &&
                    gi_scatter_count(scatter->counts, (int64_t)key, count, landed))
                    atomicMax(job.is_full, 1ull);
            }
        }
        carry = __shfl_sync(GI_ALL_LANES, sum, lane | (GI_WARP - across));
        begin = __shfl_sync(GI_ALL_LANES, begin, GI_WARP - 1);
    }
}
