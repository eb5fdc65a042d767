/* Several axes are integrated one after another, the longest first. Only that one reads y: the
 * others read sums, which are fewer and, taken a slab at a time, stay in the cache. */
#include "runtime/watch.h"
#include "sampled/sampled.h"
#include "sampled/sum.h"

enum { MOST_SLAB_BYTES = 16 << 20, LEAST_SLAB_BYTES = 256 << 10 };

typedef struct {
    gi_call *call;
    const gi_sampled_axis *axes[GI_MAX_DIMS]; /* the longest first */
    bool single;
} trapezoid;

static gi_status integrate_axis(const trapezoid *job, const gi_sampled_axis *axis,
                                const gi_array *y, const gi_array *out) {
    const gi_array *x = axis->has_x ? &axis->x : NULL;
    gi_sum sum;
    sum.y = y->data;
    sum.y_type = y->dtype;
    sum.y_step = y->strides[axis->axis];
    sum.x = x ? x->data : NULL;
    sum.x_type = x ? x->dtype : GI_FLOAT64;
    sum.x_step = x ? x->strides[axis->axis] : 0;
    sum.inner = axis->dx;
    sum.edge = axis->dx / 2;
    sum.out = out->data;
    sum.out_type = out->dtype;
    sum.single = job->single && y->dtype == GI_FLOAT32;
    sum.n = y->shape[axis->axis];
    gi_layout_start(&sum.outputs);
    for (int d = y->ndim - 1; d >= 0; d--) {
        int64_t x_stride = x && d < x->ndim ? x->strides[d] : 0;
        gi_layout_add(&sum.outputs,
                      (gi_dim){out->shape[d], {y->strides[d], x_stride, out->strides[d]}});
    }
    return gi_sum_run(job->call, &sum);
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

static gi_array slice(gi_array array, int d, int64_t first, int64_t count) {
    array.data += first * array.strides[d];
    array.shape[d] = gi_min(count, array.shape[d] - first);
    return array;
}

/* Integrates over the first `count` axes. The sums that wait for the last of them take at most
 * `room` bytes, and those that wait for the one before half as much. */
static gi_status integrate_axes(const trapezoid *job, int count, const gi_array *y,
                                const gi_array *out, int64_t room) {
    const gi_sampled_axis *last = job->axes[count - 1];
    if (count == 1)
        return integrate_axis(job, last, y, out);

    gi_array sums = *out;
    sums.dtype = GI_FLOAT64;
    sums.shape[last->axis] = y->shape[last->axis];
    int64_t slabs = gi_ceil_div(gi_array_size(&sums), room / (int64_t)sizeof(double));
    int d = slowest_kept(y, out);
    if (slabs > 1 && d >= 0) {
        int64_t thickness = gi_ceil_div(out->shape[d], slabs);
        for (int64_t first = 0; first < out->shape[d]; first += thickness) {
            gi_array y_slab = slice(*y, d, first, thickness);
            gi_array out_slab = slice(*out, d, first, thickness);
            GI_TRY(integrate_axes(job, count, &y_slab, &out_slab, room));
            GI_TRY(gi_watch_poll(0));
        }
        return GI_OK;
    }
    int mark = job->call->borrowed;
    GI_TRY(gi_call_scratch_array(job->call, &sums, y->strides));
    GI_TRY(integrate_axes(job, count - 1, y, &sums, gi_max(room / 2, LEAST_SLAB_BYTES)));
    GI_TRY(integrate_axis(job, last, &sums, out));
    gi_call_release(job->call, mark);
    return GI_OK;
}

/* An axis without an interval makes every result 0, whatever the samples hold: a sum of no terms.
 */
static gi_status write_zeros(const trapezoid *job, gi_array *out) {
    GI_TRY(gi_call_output(job->call, out, GI_ANY_STRIDES));
    gi_array_split_complex(out);
    gi_array nothing = *out;
    nothing.shape[job->axes[0]->axis] = 0;
    return integrate_axis(job, &(gi_sampled_axis){.axis = job->axes[0]->axis}, &nothing, out);
}

gi_status gi_trapezoid(gi_call *call, gi_array *y, gi_sampled_axis *axes, int count,
                       gi_array *out) {
    if (gi_array_size(out) == 0)
        return GI_OK;
    trapezoid job = {call, {axes}, out->dtype == GI_FLOAT32 || out->dtype == GI_COMPLEX64};
    for (int k = 1; k < count; k++) {
        int j = k;
        for (; j > 0 && y->shape[job.axes[j - 1]->axis] < y->shape[axes[k].axis]; j--)
            job.axes[j] = job.axes[j - 1];
        job.axes[j] = &axes[k];
    }
    if (y->shape[job.axes[count - 1]->axis] < 2)
        return write_zeros(&job, out);

    GI_TRY(gi_call_input(call, y, call->device));
    for (int k = 0; k < count; k++)
        if (axes[k].has_x)
            GI_TRY(gi_call_input(call, &axes[k].x, call->device));
    GI_TRY(gi_call_output(call, out, GI_ANY_STRIDES));
    /* The weights are real, so a complex number's parts are two outputs. */
    gi_array_split_complex(y);
    gi_array_split_complex(out);
    return integrate_axes(&job, count, y, out, MOST_SLAB_BYTES);
}
