/* Dawson's integral, without branches on each side of GI_DAWSN_SPLIT. */
#ifndef GI_DAWSON_H
#define GI_DAWSON_H

#include "function/bounds.h"
#include "special/dawson_tables.h"

#define GI_DAWSN_SPLIT 5.0

GI_INLINE double gi_dawsn_near(double x) {
    double top = GI_POLYNOMIAL(gi_dawsn_near_top, x * x);
    return x * (top / GI_POLYNOMIAL(gi_dawsn_near_bottom, x * x));
}

GI_INLINE double gi_dawsn_far(double x) {
    double leading = 0.5 / x;
    return leading * GI_POLYNOMIAL(gi_dawsn_far_fit, leading * leading);
}

GI_SPLIT(dawsn, 0, gi_dawsn_near, GI_DAWSN_SPLIT, gi_dawsn_far)

/* It turns on a Gaussian's scale, and then falls off as 1 / x. */
GI_INLINE gi_bound gi_bound_dawsn(gi_bound u) {
    const double peak = 0.9241388730045918; /* where it turns, and at minus that */
    double a = gi_fn_dawsn(u.lo), b = gi_fn_dawsn(u.hi);
    double least = gi_fmin(gi_fmin(a, b), gi_fn_dawsn(gi_within(-peak, u.lo, u.hi)));
    double most = gi_fmax(gi_fmax(a, b), gi_fn_dawsn(gi_within(peak, u.lo, u.hi)));
    double scale = 0.25 * gi_greater(gi_nearest(u, 0), 1);
    bool is_unresolved = u.hi - u.lo > scale * gi_resolved_range(u.marks);
    return gi_bound_image(u, least, most, is_unresolved, INFINITY);
}

#endif
