/* The Genz-Malik rule (1980) of degree 7 on the unit cube, with its embedded rule of degree 5.
 *
 * As a table, it has a row for each axis with the points' places, then a row of weights and a row
 * of the two rules' differences. The points are the centre, four along each axis, and then the
 * rest. */
#ifndef GI_QUAD_BOX_RULE_H
#define GI_QUAD_BOX_RULE_H

#include "maths/prelude.h"

GI_INLINE int gi_box_points(int dimensions) {
    return (1 << dimensions) + 2 * dimensions * (dimensions + 1) + 1;
}

/* The length of a row, which is padded with centres of no weight to fill whole sets of lanes. */
GI_INLINE int gi_box_row(int dimensions) {
    return (gi_box_points(dimensions) + 23) / 24 * 24;
}

#ifndef __CUDACC_RTC__
void gi_box_rule_fill(double *table, int dimensions);
#endif

#endif
