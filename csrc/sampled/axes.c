/* Several axes are integrated one after another. Only the first reads y: the others read sums,
 * which are fewer and, taken a slab at a time, stay in the cache. */
#include "sampled/axes.h"

#include "runtime/watch.h"
#include "sampled/scan.h"
#include "sampled/sum.h"

enum { MOST_SLAB_BYTES = 16 << 20, LEAST_SLAB_BYTES = 256 << 10 };
enum { LONGEST_IN_A_PAIR = 256 }; /* past 1024, the kernel's division by it would not be exact */

typedef struct {
    gi_call *call;
    const gi_sampled *problem;
    const gi_whole *whole;
} context;

/* With `split`, a complex number's parts become two lines, as real weights allow. */
static void describe_lines(gi_lines *lines, const gi_sampled_axis *axis, const gi_array *y,
                           const gi_array *out, bool split) {
    const gi_array *x = axis->spacing == GI_EVEN ? NULL : &axis->x;
    lines->y = y->data;
    lines->y_type = split ? gi_dtype_part(y->dtype) : y->dtype;
    lines->y_step = y->strides[axis->axis];
    lines->x = x ? x->data : y->data; /* never read without an x, but offsets of 0 are added */
    lines->x_type = x ? x->dtype : GI_FLOAT64;
    lines->x_step = x ? x->strides[axis->axis] : 0;
    lines->out = out->data;
    lines->out_type = split ? gi_dtype_part(out->dtype) : out->dtype;
    lines->out_step = out->strides[axis->axis];
    lines->n = y->shape[axis->axis];
    lines->spacing = axis->spacing;
    lines->dx = axis->dx;
    lines->rule = GI_PLAIN_SUM;
    lines->start = GI_NO_START;
    lines->single = false;
    lines->parts = 1;
    lines->layers = (gi_line_layers){0};
    gi_layout_start(&lines->layout);
    if (split && gi_dtype_is_complex(y->dtype))
        gi_layout_add(
            &lines->layout,
            (gi_dim){2, {gi_dtype_size(lines->y_type), 0, gi_dtype_size(lines->out_type)}});
    GI_ASSUME(y->ndim >= 1 && y->ndim <= GI_MAX_USER_DIMS);
    for (int d = y->ndim - 1; d >= 0; d--)
        if (d != axis->axis)
            gi_layout_add(
                &lines->layout,
                (gi_dim){y->shape[d], {y->strides[d], x ? x->strides[d] : 0, out->strides[d]}});
    gi_lines_order(lines);
}

gi_status gi_add_along(gi_call *call, const gi_array *y, int axis, const gi_array *out) {
    gi_lines lines;
    int mark = call->borrowed;
    describe_lines(&lines, &(gi_sampled_axis){.axis = axis}, y, out, true);
    GI_TRY(gi_sum(call, &lines));
    gi_call_release(call, mark);
    return GI_OK;
}

static bool has_complex_x(const gi_sampled_axis *axis) {
    return axis->spacing != GI_EVEN && gi_dtype_is_complex(axis->x.dtype);
}

/* With `layers`, y is the first of them. */
static gi_status integrate_axis(const context *in, const gi_sampled_axis *axis, const gi_array *y,
                                const gi_array *out, const gi_line_layers *layers) {
    const gi_sampled *problem = in->problem;
    gi_general_job job;
    gi_lines *lines = &job.lines;
    job.omits = problem->nan_policy == GI_OMIT_NAN;
    bool general = job.omits || axis->spacing == GI_LINE_STEP || has_complex_x(axis);
    describe_lines(lines, axis, y, out, !general);
    lines->rule = lines->n > 2 ? problem->rule : GI_TRAPEZOID;
    lines->single = in->whole->single && lines->y_type == GI_FLOAT32;
    if (layers)
        lines->layers = *layers;
    if (problem->cumulative && problem->start != GI_NO_START) {
        lines->start = problem->start;
        lines->out += lines->out_step;
    }
    if (general) {
        job.earlier = in->whole->earlier;
        job.skipped = in->whole->skipped;
        job.lower_parts = 0;
        return gi_general(in->call, &job, problem->cumulative);
    }
    if (!problem->cumulative)
        return gi_sum(in->call, lines);
    return in->call->device == GI_CPU ? gi_scan_on_cpu(in->call, lines)
                                      : gi_scan_on_gpu(in->call, lines);
}

/* A short axis leaves many sums, which are worth saving by taking the next axis with it. */
static bool can_pair(const context *in, const gi_array *y) {
    const gi_sampled_axis *a = &in->problem->axes[0], *b = &in->problem->axes[1];
    return in->call->device != GI_CPU && in->problem->rule == GI_TRAPEZOID &&
           gi_max(y->shape[a->axis], y->shape[b->axis]) <= LONGEST_IN_A_PAIR &&
           a->spacing == b->spacing &&
           (a->spacing == GI_EVEN || (a->x.dtype == b->x.dtype && !has_complex_x(a)));
}

/* Takes the first two axes at once: lines along the faster, in layers along the slower. */
static gi_status integrate_pair(const context *in, const gi_array *y, const gi_array *out) {
    const gi_sampled_axis *axes = in->problem->axes;
    const bool swaps = gi_abs(y->strides[axes[1].axis]) < gi_abs(y->strides[axes[0].axis]);
    const gi_sampled_axis *slower = &axes[!swaps];
    gi_line_layers layers = {(int)y->shape[slower->axis], y->strides[slower->axis],
                             .dx = slower->dx};
    if (slower->spacing != GI_EVEN) {
        layers.x = slower->x.data;
        layers.x_step = slower->x.strides[slower->axis];
    }
    gi_array first = *y;
    gi_array_slice(&first, slower->axis, 0, 1);
    return integrate_axis(in, &axes[swaps], &first, out, &layers);
}

/* Of the dimensions that `out` keeps, the slowest in y's memory; or -1. */
static int slowest_kept(const gi_array *y, const gi_array *out) {
    int slowest = -1;
    for (int d = 0; d < y->ndim; d++)
        if (out->shape[d] > 1 &&
            (slowest < 0 || gi_abs(y->strides[d]) > gi_abs(y->strides[slowest])))
            slowest = d;
    return slowest;
}

/* Integrates over the first `count` axes. The sums that wait for the last of them take at most
 * `room` bytes, and those that wait for the one before half as much. */
static gi_status integrate(const context *in, int count, const gi_array *y, const gi_array *out,
                           int64_t room) {
    const gi_sampled_axis *last = &in->problem->axes[count - 1];
    if (count == 1)
        return integrate_axis(in, last, y, out, NULL);
    if (count == 2 && can_pair(in, y))
        return integrate_pair(in, y, out);

    gi_array sums = *out;
    bool is_complex = gi_dtype_is_complex(y->dtype);
    for (int k = 0; k + 1 < count; k++)
        is_complex |= has_complex_x(&in->problem->axes[k]);
    sums.dtype = is_complex ? GI_COMPLEX128 : GI_FLOAT64;
    sums.shape[last->axis] = y->shape[last->axis];
    int64_t slabs = gi_ceil_div(gi_array_size(&sums), room / gi_dtype_size(sums.dtype));
    int d = slowest_kept(y, out), mark = in->call->borrowed;
    if (slabs > 1 && d >= 0) {
        int64_t length = out->shape[d], thickness = gi_ceil_div(length, slabs);
        const gi_watch_range span = gi_watch_whole();
        for (int64_t first = 0; first < length; first += thickness) {
            gi_watch_share(span, first, first + thickness, length);
            gi_array y_slab = *y, out_slab = *out;
            gi_array_slice(&y_slab, d, first, gi_min(first + thickness, length));
            gi_array_slice(&out_slab, d, first, gi_min(first + thickness, length));
            GI_TRY(integrate(in, count, &y_slab, &out_slab, room));
        }
        return GI_OK;
    }
    GI_TRY(gi_call_scratch_array(in->call, &sums, y->strides));
    GI_TRY(integrate(in, count - 1, y, &sums, gi_max(room / 2, LEAST_SLAB_BYTES)));
    gi_call_release(in->call, mark + 1);
    GI_TRY(integrate_axis(in, last, &sums, out, NULL));
    gi_call_release(in->call, mark);
    return GI_OK;
}

gi_status gi_integrate_axes(gi_call *call, const gi_sampled *problem, const gi_whole *whole) {
    context in = {call, problem, whole};
    return integrate(&in, problem->count, &problem->y, &problem->out, MOST_SLAB_BYTES);
}
