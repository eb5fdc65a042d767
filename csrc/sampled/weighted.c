/* Deals the samples of a weighted sum out to a GPU's threads. */
#include "sampled/weighted.h"

#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "sampled/sum.h"

#ifndef TUNE
#define TUNE(name, value) (value)
#endif

static bool shares_x(const gi_layout *layout) {
    for (int d = 0; d < layout->ndim; d++)
        if (layout->dim[d].stride[GI_X] != 0)
            return false;
    return true;
}

/* Gives each thread a line from every quarter of a dimension, and returns how many lines that is.
 * If its length leaves a remainder the quarters overlap, and those lines are summed twice. */
static int fold_quarters(gi_layout *layout, int64_t apart[GI_OPERANDS]) {
    for (int d = layout->ndim - 1; d >= 0; d--) {
        gi_dim *dim = &layout->dim[d];
        const int64_t quarter = dim->length / GI_WEIGHTED_LINES;
        const int64_t kept = quarter + dim->length % GI_WEIGHTED_LINES;
        if (16 * (kept - quarter) > quarter)
            continue;
        for (int k = 0; k < GI_OPERANDS; k++)
            apart[k] = quarter * dim->stride[k];
        layout->size = layout->size / dim->length * kept;
        dim->length = kept;
        return GI_WEIGHTED_LINES;
    }
    return 1;
}

/* Returns the samples of a line that a block reads at once. */
static int plan(gi_weighted_launch *launch) {
    gi_lines *lines = &launch->lines;
    launch->lines_each = fold_quarters(&lines->layout, launch->apart);
    launch->steps = lines->spacing == GI_EVEN                            ? GI_EVEN_STEPS
                    : launch->lines_each > 1 && shares_x(&lines->layout) ? GI_SHARED_STEPS
                                                                         : GI_OWN_STEPS;
    const int terms = GI_WEIGHTED_TERMS(launch->lines_each, launch->steps);
    const int line_bits = gi_ceil_log2(lines->layout.size);
    const int lane_bits = (int)gi_min(gi_ceil_log2(gi_lines_interleaved(lines)), TUNE("LANE", 5));

    /* Threads that share a line must add up their sums, in float64. So each gets several rounds,
     * unless it takes more threads to read a whole sector of memory, or to fill the block. */
    const int for_one_round = gi_ceil_log2(gi_ceil_div(lines->n, terms));
    int64_t bits =
        gi_min(for_one_round, gi_max(for_one_round - TUNE("ROUNDS", 2), gi_max(3 - lane_bits, 0)));
    bits = gi_min(gi_max(bits, GI_WEIGHTED_BITS - line_bits), GI_WEIGHTED_BITS - lane_bits);
    launch->lane_bits = lane_bits;
    launch->step_bits = (int)bits;
    launch->groups = gi_ceil_div(lines->layout.size, GI_WEIGHTED_THREADS >> bits);
    return terms << bits;
}

void gi_weighted_plan(gi_lines *lines, int device) {
    gi_weighted_launch launch = {.lines = *lines};
    const int round = plan(&launch);
    const int64_t processors = gi_gpu_describe(device)->multiprocessors;
    const int64_t wanted = launch.groups >= TUNE("KEEP", 8) * processors
                               ? 1
                               : TUNE("WANT", 12) * processors / launch.groups;
    lines->parts = gi_max(gi_min(wanted, gi_ceil_div(lines->n, 2 * round)), 1);
}

gi_status gi_weighted_sum(const gi_lines *lines, int device) {
    gi_weighted_launch launch = {.lines = *lines};
    plan(&launch);
    launch.inner = lines->rule == GI_PLAIN_SUM ? 1 : lines->dx;
    launch.end = lines->rule == GI_PLAIN_SUM ? 1 : lines->dx / 2;
    const gi_kernel kernel = gi_lines_kernel("sampled/weighted_sum.cu", lines, launch.steps,
                                             launch.lines_each > 1 ? "LINES=4" : "LINES=1");
    return gi_kernel_launch(device, &kernel, launch.groups * lines->parts, GI_WEIGHTED_THREADS,
                            &launch);
}
