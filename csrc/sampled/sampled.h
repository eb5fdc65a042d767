/* Rules for sampled data. */
#ifndef GI_SAMPLED_H
#define GI_SAMPLED_H

#include "runtime/call.h"
#include "sampled/lines.h"

/* An axis to integrate over, and where its samples lie. */
typedef struct {
    int axis;
    gi_spacing spacing;
    double dx;  /* the even step, or what one unit of x stands for */
    gi_array x; /* broadcast to y's shape; with several axes, it varies along its own only */
} gi_sampled_axis;

typedef enum { GI_PROPAGATE_NAN, GI_OMIT_NAN, GI_REFUSE_NAN } gi_nan_policy;

typedef struct {
    gi_rule rule;
    gi_nan_policy nan_policy; /* GI_OMIT_NAN is for the trapezoidal sum along one axis */
    bool cumulative;          /* along one axis */
    gi_start start;           /* if cumulative */
    gi_array initial;         /* for GI_START_GIVEN: out's type and shape, 1 long on the axis */
    gi_array y;
    /* It has y's dimensions. An axis is 1 long in a sum, and in a cumulative rule has an element
     * for each interval and one for any start. It is float32 or float64, complex if an input is. */
    gi_array out;
    int count;
    gi_sampled_axis axes[GI_MAX_USER_DIMS]; /* distinct */
} gi_sampled;

/* The arrays may live anywhere. `problem` is used up. */
gi_status gi_sampled_integrate(gi_call *call, gi_sampled *problem);

#endif
