/* A problem whose arrays are all on the call's device. */
#ifndef GI_AXES_H
#define GI_AXES_H

#include "sampled/general.h"
#include "sampled/sampled.h"

/* What stays the same from one piece of a problem to the next. */
typedef struct {
    bool single;         /* the final result is float32 or complex64 */
    gi_stretch *earlier; /* as in gi_general_job */
    int64_t skipped;
} gi_whole;

/* The axes are taken in their order, and each has an interval unless NaN is omitted. */
gi_status gi_integrate_axes(gi_call *call, const gi_sampled *problem, const gi_whole *whole);

/* out = the plain sum of y along `axis`. Both may be complex. They must not overlap. */
gi_status gi_add_along(gi_call *call, const gi_array *y, int axis, const gi_array *out);

#endif
