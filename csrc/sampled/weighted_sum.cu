/* The weighted sum of each line, or of one part of it: see sampled/weighted.h. The parts take turns
 * along the line, so that running blocks read nearby memory. A thread that would pass the last step
 * reads that one again, so no load waits behind a branch.
 *
 * variant SAMPLE,POINT,REAL: GI_FLOAT32,GI_FLOAT32,float GI_FLOAT32,GI_FLOAT64,double
 * variant SAMPLE,POINT,REAL: GI_FLOAT64,GI_FLOAT32,double GI_FLOAT64,GI_FLOAT64,double
 * variant SAMPLE,POINT,REAL: GI_UINT8,GI_FLOAT64,double GI_UINT16,GI_FLOAT64,double
 * variant SAMPLE,POINT,REAL: GI_INT16,GI_FLOAT64,double GI_FLOAT32,GI_ANY,double
 * variant SAMPLE,POINT,REAL: GI_FLOAT64,GI_ANY,double GI_UINT8,GI_ANY,double
 * variant SAMPLE,POINT,REAL: GI_UINT16,GI_ANY,double GI_INT16,GI_ANY,double GI_ANY,GI_ANY,double
 * variant STEPS,LINES: GI_EVEN_STEPS,1 GI_EVEN_STEPS,4 GI_SHARED_STEPS,4
 * variant STEPS,LINES: GI_OWN_STEPS,1 GI_OWN_STEPS,4
 * variant LAYERED: 0 1
 */
#include "maths/warp.h"
#include "sampled/weighted.h"

enum { THREADS = GI_WEIGHTED_THREADS, TERMS = GI_WEIGHTED_TERMS(LINES, STEPS) };
enum { WEIGHTS = STEPS == GI_OWN_STEPS && LINES > 1 ? GI_WEIGHTED_LINES : 1 };

GI_INLINE REAL load(const char *at, gi_dtype variant, gi_dtype actual) {
    return variant == GI_FLOAT32   ? __ldg((const float *)at)
           : variant == GI_FLOAT64 ? __ldg((const REAL *)at)
                                   : (REAL)gi_load_variant(at, variant, actual);
}

/* The weight of sample i. At a line's end it is one of its own two neighbours. */
GI_INLINE REAL weigh(const gi_weighing *by, const char *x, unsigned i) {
    const unsigned low = i - (i > 0), high = i + (i < by->last);
    if (STEPS == GI_EVEN_STEPS)
        return high - low == 2 ? (REAL)by->inner : (REAL)by->end;
    const char *before = x + low * by->x_step, *after = x + high * by->x_step;
    if (POINT == GI_ANY)
        return (REAL)(by->end * gi_load_any_difference(after, before, by->x_type));
    return (load(after, POINT, POINT) - load(before, POINT, POINT)) / 2;
}

/* Sums a thread's terms from `step` on. Steps go on from the end of one layer into the next. */
GI_INLINE void sum_round(const gi_weighted_launch *launch, const char *y, const char *x,
                         unsigned step, REAL few[LINES]) {
    const gi_lines *lines = &launch->lines;
    const unsigned last = launch->last, width = 1u << launch->step_bits;
    REAL value[TERMS][LINES], weight[TERMS][WEIGHTS], second[TERMS];
    GI_UNROLL
    for (int k = 0; k < TERMS; k++) {
        const unsigned place = step + k * width < last ? step + k * width : last;
        const unsigned layer = LAYERED ? (uint64_t)place * launch->reciprocal >> 32 : 0;
        const unsigned i = place - layer * (unsigned)lines->n;
        const char *at = y + i * lines->y_step + layer * lines->layers.y_step;
        for (int r = 0; r < LINES; r++)
            value[k][r] = load(at + r * launch->apart[GI_Y], SAMPLE, lines->y_type);
        for (int r = 0; r < WEIGHTS; r++)
            weight[k][r] = weigh(&launch->along, x + r * launch->apart[GI_X], i);
        second[k] = LAYERED ? weigh(&launch->across, lines->layers.x, layer) : 1;
    }
    GI_UNROLL
    for (int k = 0; k < TERMS; k++)
        for (int r = 0; r < LINES; r++) {
            const REAL more = few[r] + weight[k][r % WEIGHTS] * value[k][r] * second[k];
            few[r] = step + k * width <= last ? more : few[r];
        }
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
    const unsigned round = TERMS * width;
    GI_NO_UNROLL
    for (unsigned step = part * round + place; step <= launch.last && exists;
         step += (unsigned)lines->parts * round) {
        REAL few[LINES] = {0};
        sum_round(&launch, y, x, step, few);
        for (int r = 0; r < LINES; r++)
            sum[r] += few[r];
    }

    add_threads(&launch, place == 0, sum);
    if (place > 0 || !exists)
        return;
    for (int r = 0; r < LINES; r++)
        gi_store(out + r * launch.apart[GI_OUT], lines->out_type, sum[r]);
}
