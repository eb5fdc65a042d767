/* Deals the samples of a weighted sum out to a GPU's threads. */
#include "sampled/weighted.h"

#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "sampled/sum.h"

/* Lines that are too few to fill the card are cut into parts. The more blocks that makes, the more
 * evenly they finish, but the more sums there are to add. */
enum { ENOUGH_BLOCKS_EACH = 8, LEAST_BLOCKS_EACH = 12, MOST_BLOCKS_EACH = 192 };
enum { CHEAP_SUMS = 1 << 16 };
enum { ROUNDS_IN_A_LAUNCH = 8 }; /* of loads, which take as long as one more kernel would */

static bool shares_x(const gi_layout *layout) {
    for (int d = 0; d < layout->ndim; d++)
        if (layout->dim[d].stride[GI_X] != 0)
            return false;
    return true;
}

/* Gives each thread a line from every quarter of a dimension, and returns how many lines that is.
 * If its length leaves a remainder the quarters overlap, and those lines are summed twice: so
 * `out` must lie apart from y. */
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

static int64_t count_steps(const gi_lines *lines) {
    return lines->n * gi_max(lines->layers.n, 1);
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
    const int lane_bits = (int)gi_min(gi_ceil_log2(gi_lines_interleaved(lines)), 5);

    /* Threads that share a line must add up their sums, in float64. So each gets several rounds,
     * unless it takes more threads to read a whole sector of memory, or to fill the block. */
    const int for_one_round = gi_ceil_log2(gi_ceil_div(count_steps(lines), terms));
    int64_t bits = gi_min(for_one_round, gi_max(for_one_round - 2, gi_max(3 - lane_bits, 0)));
    bits = gi_min(gi_max(bits, GI_WEIGHTED_BITS - line_bits), GI_WEIGHTED_BITS - lane_bits);
    GI_ASSUME(bits >= 0 && bits <= GI_WEIGHTED_BITS);
    launch->lane_bits = lane_bits;
    launch->step_bits = (int)bits;
    launch->groups = gi_ceil_div(lines->layout.size, GI_WEIGHTED_THREADS >> bits);
    return terms << bits;
}

void gi_weighted_plan(gi_lines *lines, int device) {
    gi_weighted_launch launch = {.lines = *lines};
    const int64_t rounds = gi_ceil_div(count_steps(lines), plan(&launch));
    const int64_t processors = gi_gpu_describe(device)->multiprocessors;
    lines->parts = 1;
    if (launch.groups >= ENOUGH_BLOCKS_EACH * processors || rounds <= ROUNDS_IN_A_LAUNCH)
        return;
    const int64_t least = LEAST_BLOCKS_EACH * processors / launch.groups;
    const int64_t most = MOST_BLOCKS_EACH * processors / launch.groups;
    const int64_t wanted = gi_max(least, gi_min(CHEAP_SUMS / lines->layout.size, most));
    lines->parts = gi_min(wanted, gi_ceil_div(rounds, 2));
}

/* The usual types are compiled in. GI_ANY costs a call for each element. */
static const char *types_of(const gi_lines *lines) {
    static const struct {
        gi_dtype y, x;
        const char *variant;
    } usual[] = {
#define TYPES(y, x) {y, x, "SAMPLE=" #y " POINT=" #x " REAL=double"}
        TYPES(GI_FLOAT32, GI_FLOAT64), TYPES(GI_FLOAT64, GI_FLOAT32), TYPES(GI_FLOAT64, GI_FLOAT64),
        TYPES(GI_UINT8, GI_FLOAT64),   TYPES(GI_UINT16, GI_FLOAT64),  TYPES(GI_INT16, GI_FLOAT64),
        TYPES(GI_FLOAT32, GI_ANY),     TYPES(GI_FLOAT64, GI_ANY),     TYPES(GI_UINT8, GI_ANY),
        TYPES(GI_UINT16, GI_ANY),      TYPES(GI_INT16, GI_ANY),
    };
    if (gi_lines_are_single(lines))
        return "SAMPLE=GI_FLOAT32 POINT=GI_FLOAT32 REAL=float";
    const gi_dtype x = lines->spacing == GI_EVEN ? GI_FLOAT64 : lines->x_type;
    for (size_t k = 0; k < sizeof usual / sizeof *usual; k++)
        if (usual[k].y == lines->y_type && (usual[k].x == x || usual[k].x == GI_ANY))
            return usual[k].variant;
    return "SAMPLE=GI_ANY POINT=GI_ANY REAL=double";
}

static gi_weighing weighing(const gi_lines *lines, int64_t n, int64_t x_step, double dx) {
    const bool is_plain = lines->rule == GI_PLAIN_SUM;
    return (gi_weighing){(unsigned)n - 1, lines->x_type, x_step, is_plain ? 1 : dx,
                         is_plain ? 1 : dx / 2};
}

gi_status gi_weighted_sum(const gi_lines *lines, int device) {
    const gi_line_layers *layers = &lines->layers;
    gi_weighted_launch launch = {.last = count_steps(lines) - 1,
                                 .reciprocal = UINT32_MAX / lines->n + 1,
                                 .along = weighing(lines, lines->n, lines->x_step, lines->dx),
                                 .across = weighing(lines, layers->n, layers->x_step, layers->dx),
                                 .lines = *lines};
    plan(&launch);
    const gi_kernel kernel = gi_kernel_variant(
        "sampled/weighted_sum.cu", "%s STEPS=%s LINES=%d LAYERED=%d", types_of(lines),
        gi_steps_variant(launch.steps), launch.lines_each, layers->n > 0);
    return gi_kernel_launch(device, &kernel, launch.groups * lines->parts, GI_WEIGHTED_THREADS,
                            &launch);
}
