/* The least and the greatest finite element of a real array, and whether any is NaN. */
#ifndef GI_RANGE_H
#define GI_RANGE_H

#include "runtime/element.h"
#include "runtime/layout.h"

/* With no finite element, low > high. */
typedef struct {
    double low, high;
    bool has_nan;
} gi_range;

GI_INLINE gi_range gi_range_empty(void) {
    gi_range range = {INFINITY, -INFINITY, false};
    return range;
}

GI_INLINE void gi_range_include(gi_range *range, double value) {
    bool finite = fabs(value) < INFINITY;
    range->low = finite && value < range->low ? value : range->low;
    range->high = finite && value > range->high ? value : range->high;
    range->has_nan |= value != value;
}

GI_INLINE void gi_range_join(gi_range *range, gi_range other) {
    range->low = fmin(range->low, other.low);
    range->high = fmax(range->high, other.high);
    range->has_nan |= other.has_nan;
}

enum { GI_RANGE_THREADS = 256 };

/* Piece k, a CPU task or a GPU block, writes the range of its elements to found[k]. */
typedef struct {
    const char *data;
    gi_dtype dtype;
    int64_t pieces;
    gi_range *found;
    gi_layout layout;
} gi_range_job;

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* The ranges of `count` arrays, at most 4, each searched where it lives: on the host or on one
 * GPU, which is waited for once. */
gi_status gi_range_find(gi_call *call, const gi_array *arrays, int count, gi_range *ranges);

#endif
#endif
