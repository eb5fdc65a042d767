/* The trapezoidal rule along one axis, as a weighted sum: out = sum of w[i] y[i], where
 *
 *     w[i] = (x[i + 1] - x[i - 1]) / 2,    with the indices clamped to the axis.
 *
 * So each sample is read once. A long axis is cut into parts, whose sums are added afterwards. */
#ifndef GI_SUM_H
#define GI_SUM_H

#include "runtime/element.h"
#include "runtime/layout.h"

enum { GI_Y, GI_X, GI_OUT }; /* the operands of `outputs` */

typedef struct {
    const char *y, *x; /* x is NULL for even spacing */
    char *out;
    gi_dtype y_type, x_type, out_type;
    bool single;               /* products, and sums of a few, are formed in float32 */
    bool x_varies;             /* from one output to another */
    double inner, edge;        /* the weights of even spacing */
    int64_t n, y_step, x_step; /* the axis */
    int64_t span, parts;       /* its samples in each part, and the number of parts */
    int64_t part_step;         /* from one part's sums to the next's, in `out` */
    gi_layout outputs;         /* in y's memory order */
} gi_sum;

/* The bytes from x[0] to the coordinates whose difference is twice sample i's weight. */
GI_INLINE int64_t gi_sum_above(const gi_sum *sum, int64_t i) {
    return gi_min(i + 1, sum->n - 1) * sum->x_step;
}

GI_INLINE int64_t gi_sum_below(const gi_sum *sum, int64_t i) {
    return gi_max(i - 1, 0) * sum->x_step;
}

GI_INLINE double gi_sum_even_weight(const gi_sum *sum, int64_t i) {
    return i == 0 || i == sum->n - 1 ? sum->edge : sum->inner;
}

/* How a GPU block's threads are arranged: `lanes` outputs that neighbour in memory, by `depth`
 * samples of each, by `rows` such groups. Thread numbers run in that order, as addresses do. */
typedef struct {
    int lanes, depth, rows; /* depth is a power of two */
    int outputs_each;       /* the kernel's OUTPUTS */
    int64_t tiles;          /* blocks for each part */
} gi_sum_block;

enum { GI_SUM_THREADS = 256 };

/* The samples of each output that a thread asks for before it uses any. */
#define GI_SUM_BATCH(outputs_each) ((outputs_each) == 1 ? 8 : 4)

typedef struct {
    gi_sum_block block;
    gi_sum sum;
} gi_sum_launch;

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* Fills in x_varies and the parts, and computes every output. */
gi_status gi_sum_run(gi_call *call, gi_sum *sum);

/* How many outputs lie between one sample and the next in y's memory: 1 for rows, 4 for the first
 * axis of (n, 4). */
int64_t gi_sum_interleaved(const gi_sum *sum);

/* Each processor chooses `span`, from shapes and strides alone, and then sums all the parts. */
void gi_sum_plan_cpu(gi_sum *sum);
gi_status gi_sum_on_cpu(const gi_sum *sum);
void gi_sum_plan_gpu(gi_sum *sum, int device, gi_sum_block *block);
gi_status gi_sum_on_gpu(const gi_sum *sum, int device, gi_sum_block block);

#endif
#endif
