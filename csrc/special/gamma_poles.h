/* For the bounds of functions of z = x + i y that are singular at 0, -1, -2, and so on. */
#ifndef GI_GAMMA_POLES_H
#define GI_GAMMA_POLES_H

#include "special/gamma.h"

/* From a box to the nearest pole. */
GI_OUTLINE double gi_pole_distance(gi_bound x, gi_bound y) {
    const double across = gi_holds_gamma_pole(x) ? 0 : gi_nearest(x, gi_nearest_gamma_pole(x));
    return gi_fn_hypot(across, gi_nearest(y, 0));
}

/* At least the sum of |z + k|^-power over the poles, for a power of 2 or more: the two nearest, and
 * an integral for the rest. */
GI_INLINE double gi_pole_sum(double power, double distance) {
    return (2 / distance + GI_PI) * gi_fn_power(distance, 1 - power);
}

/* The bound between two values, of a function whose scale is the distance from the poles. */
GI_OUTLINE gi_bound gi_bound_near_gamma_poles(gi_bound x, gi_bound y, double a, double b,
                                              bool is_unresolved) {
    const double least = gi_pole_distance(x, y), width = gi_greater(x.hi - x.lo, y.hi - y.lo);
    const double left = gi_pole_distance(gi_bound_exactly(x.left), gi_bound_exactly(y.left));
    const double right = gi_pole_distance(gi_bound_exactly(x.right), gi_bound_exactly(y.right));
    const double range = gi_resolved_range(x.marks | y.marks);
    const bool has_ends = !isnan(x.left + y.left + x.right + y.right);
    int approach =
        gi_approach(1 + range, least, least + width, has_ends ? left : NAN, has_ends ? right : NAN);
    /* Along the row of poles, each is as near as the one at an end. */
    if (is_unresolved || (approach && gi_lesser(x.hi, 0) - x.lo >= 1))
        approach = GI_DIPS;
    const gi_bound z = gi_bound_plain(0, width, x.doubt + y.doubt);
    return gi_bound_near_pole(z, a, b, approach, least);
}

#endif
