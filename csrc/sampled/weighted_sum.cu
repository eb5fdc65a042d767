/* The weighted sum of each line, or of one part of it: see sampled/weighted.h. The parts take turns
 * along the line, so that running blocks read nearby memory. A thread that would pass the last step
 * reads that one again, so no load waits behind a branch.
 *
 * variant SAMPLE,REAL: GI_FLOAT32,float GI_FLOAT32,double GI_FLOAT64,double GI_ANY,double
 * variant STEPS: GI_EVEN_STEPS GI_SHARED_STEPS GI_OWN_STEPS
 * variant LINES: 1 4
 */
#include "maths/warp.h"
#include "sampled/weighted.h"

enum { THREADS = GI_WEIGHTED_THREADS, TERMS = GI_WEIGHTED_TERMS(LINES, STEPS) };
enum { WEIGHTS = STEPS == GI_OWN_STEPS ? LINES : 1 };

GI_INLINE REAL read_y(const gi_lines *lines, const char *y) {
    return SAMPLE == GI_ANY       ? (REAL)gi_load_any(y, lines->y_type)
           : SAMPLE == GI_FLOAT32 ? __ldg((const float *)y)
                                  : __ldg((const REAL *)y);
}

/* The weight of the sample between `low` and `high`. At a line's end it is one of them itself. */
GI_INLINE REAL weigh(const gi_weighted_launch *launch, const char *x, unsigned low, unsigned high) {
    const gi_lines *lines = &launch->lines;
    if (STEPS == GI_EVEN_STEPS)
        return high - low == 2 ? (REAL)launch->inner : (REAL)launch->end;
    const char *before = x + low * lines->x_step, *after = x + high * lines->x_step;
    if (SAMPLE == GI_ANY)
        return (REAL)(launch->end * gi_load_any_difference(after, before, lines->x_type));
    return (__ldg((const REAL *)after) - __ldg((const REAL *)before)) / 2;
}

/* Leaves the total of the threads that share each line in the first of them. */
GI_INLINE void add_threads(const gi_weighted_launch *launch, bool is_first, double sum[LINES]) {
    __shared__ double sums[LINES][THREADS];
    const int thread = (int)threadIdx.x, end = 1 << (launch->lane_bits + launch->step_bits);
    int apart = 1 << launch->lane_bits;
    for (; apart < end && apart < GI_WARP; apart *= 2)
        for (int r = 0; r < LINES; r++)
            sum[r] += __shfl_xor_sync(GI_ALL_LANES, sum[r], apart);
    if (apart == end)
        return;
    for (int r = 0; r < LINES; r++)
        sums[r][thread] = sum[r];
    __syncthreads();
    GI_NO_UNROLL
    for (int other = apart; other < end && is_first; other += apart)
        for (int r = 0; r < LINES; r++)
            sum[r] += sums[r][thread + other];
}

extern "C" __global__ void __launch_bounds__(THREADS, 3)
    weighted_sum(GI_ARGUMENT gi_weighted_launch launch) {
    const gi_lines *lines = &launch.lines;
    const unsigned lanes = 1u << launch.lane_bits, width = 1u << launch.step_bits;
    const unsigned above = threadIdx.x >> launch.lane_bits;
    const unsigned place = above & (width - 1), part = blockIdx.x / launch.groups;
    const unsigned line = (blockIdx.x - part * launch.groups) * (THREADS >> launch.step_bits) +
                          (above >> launch.step_bits) * lanes + (threadIdx.x & (lanes - 1));
    const bool exists = line < lines->layout.size;
    int64_t offset[GI_OPERANDS];
    gi_layout_locate(&lines->layout, line, offset);

    const char *y = lines->y + offset[GI_Y];
    const char *x = lines->x + (STEPS == GI_OWN_STEPS ? offset[GI_X] : 0);
    char *out = lines->out + offset[GI_OUT] + part * lines->out_step;

    double sum[LINES] = {0};
    const unsigned last = (unsigned)lines->n - 1, round = TERMS * width;
    GI_NO_UNROLL
    for (unsigned step = part * round + place; step <= last && exists;
         step += (unsigned)lines->parts * round) {
        REAL value[TERMS][LINES], weight[TERMS][WEIGHTS], few[LINES] = {0};
        GI_UNROLL
        for (int k = 0; k < TERMS; k++) {
            const unsigned i = step + k * width < last ? step + k * width : last;
            for (int r = 0; r < LINES; r++)
                value[k][r] = read_y(lines, y + i * lines->y_step + r * launch.apart[GI_Y]);
            for (int r = 0; r < WEIGHTS; r++)
                weight[k][r] =
                    weigh(&launch, x + r * launch.apart[GI_X], i - (i > 0), i + (i < last));
        }
        GI_UNROLL
        for (int k = 0; k < TERMS; k++)
            for (int r = 0; r < LINES; r++) {
                const REAL more = few[r] + weight[k][r % WEIGHTS] * value[k][r];
                few[r] = step + k * width <= last ? more : few[r];
            }
        for (int r = 0; r < LINES; r++)
            sum[r] += few[r];
    }

    add_threads(&launch, place == 0, sum);
    if (place > 0 || !exists)
        return;
    for (int r = 0; r < LINES; r++)
        gi_store(out + r * launch.apart[GI_OUT], lines->out_type, sum[r]);
}
