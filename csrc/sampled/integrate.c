/* What is settled once for a whole problem: the order of its axes, NaN, empty lines and overlap. */
#include "runtime/copy.h"
#include "runtime/memory.h"
#include "runtime/range.h"
#include "sampled/pieces.h"

/* The longest axis goes first, since it leaves the fewest sums. Of two that are as long, or long
 * enough, the faster in memory does. */
static bool goes_before(const gi_array *y, int a, int b) {
    if (y->shape[a] != y->shape[b] && gi_min(y->shape[a], y->shape[b]) < 4096)
        return y->shape[a] > y->shape[b];
    return gi_abs(y->strides[a]) < gi_abs(y->strides[b]);
}

static void sort_axes(gi_sampled *problem) {
    gi_sampled_axis *axes = problem->axes;
    for (int k = 1; k < problem->count; k++) {
        for (int j = k; j > 0 && goes_before(&problem->y, axes[j].axis, axes[j - 1].axis); j--) {
            gi_sampled_axis moved = axes[j];
            axes[j] = axes[j - 1];
            axes[j - 1] = moved;
        }
    }
}

static gi_status refuse_nan(gi_call *call, gi_array array, const char *name) {
    gi_range range;
    gi_array_split_complex(&array);
    GI_TRY(gi_range_find(call, &array, 1, &range));
    if (range.has_nan)
        return GI_FAIL(GI_VALUE_ERROR, "%s holds NaN, and nan_policy is \"raise\"", name);
    return GI_OK;
}

static gi_status check_for_nan(gi_call *call, const gi_sampled *problem) {
    GI_TRY(refuse_nan(call, problem->y, "y"));
    for (int k = 0; k < problem->count; k++)
        if (problem->axes[k].spacing == GI_POINTS)
            GI_TRY(refuse_nan(call, problem->axes[k].x, "x"));
    return GI_OK;
}

static bool overwrites_input(const gi_sampled *problem) {
    gi_extent out = gi_array_extent(&problem->out);
    bool overlaps = gi_extents_overlap(out, gi_array_extent(&problem->y));
    for (int k = 0; k < problem->count; k++)
        overlaps |= problem->axes[k].spacing != GI_EVEN &&
                    gi_extents_overlap(out, gi_array_extent(&problem->axes[k].x));
    return overlaps;
}

/* Copies one number, or an array that broadcasts, into `to`. Only it crosses the link. */
static gi_status fill(gi_call *call, const gi_array *to, gi_array value) {
    int mark = call->borrowed;
    GI_TRY(gi_call_input(call, &value, to->device));
    gi_array_broadcast(&value, to->ndim, to->shape);
    GI_TRY(gi_copy(to, &value));
    gi_call_release(call, mark);
    return GI_OK;
}

gi_status gi_sampled_integrate(gi_call *call, gi_sampled *problem) {
    if (problem->nan_policy == GI_REFUSE_NAN)
        GI_TRY(check_for_nan(call, problem));
    if (gi_array_size(&problem->out) == 0)
        return GI_OK;
    sort_axes(problem);
    if (overwrites_input(problem))
        GI_TRY(gi_call_temporary(call, &problem->out, problem->out.device, GI_ANY_STRIDES));
    if (problem->cumulative && problem->start == GI_START_GIVEN) {
        gi_array first = problem->out;
        gi_array_slice(&first, problem->axes[0].axis, 0, 1);
        GI_TRY(fill(call, &first, problem->initial));
    }

    int64_t shortest = INT64_MAX;
    for (int k = 0; k < problem->count; k++)
        shortest = gi_min(shortest, problem->y.shape[problem->axes[k].axis]);
    if (shortest >= (problem->nan_policy == GI_OMIT_NAN ? 1 : 2))
        return gi_integrate_in_pieces(call, problem);
    if (problem->cumulative && problem->start == GI_START_GIVEN)
        return GI_OK;
    /* An axis without an interval makes every result 0, whatever the samples hold. */
    static const double zero[2];
    gi_array value = {(char *)zero, GI_CPU, gi_dtype_plain(problem->out.dtype), .ndim = 0};
    return fill(call, &problem->out, value);
}
