/* Rules for sampled data. */
#ifndef GI_SAMPLED_H
#define GI_SAMPLED_H

#include "runtime/call.h"

/* An axis to integrate over, and where its samples lie. */
typedef struct {
    int axis;
    bool has_x;
    double dx; /* without x */
    gi_array
        x; /* real, and broadcast to y's shape; with several axes it varies along its own only */
} gi_sampled_axis;

/* The trapezoidal rule over `count` distinct axes. `out` has y's dimensions, with length 1 on those
 * axes, and is float32, float64 or, if y is, complex. The arguments are used up. */
gi_status gi_trapezoid(gi_call *call, gi_array *y, gi_sampled_axis *axes, int count, gi_array *out);

#endif
