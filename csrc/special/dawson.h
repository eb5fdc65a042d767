/* Dawson's integral and erfi, without branches on each side of GI_DAWSN_SPLIT. */
#ifndef GI_DAWSON_H
#define GI_DAWSON_H

#include "function/bounds.h"
#include "special/dawson_tables.h"

#define GI_DAWSN_SPLIT 5.0

GI_INLINE double gi_dawsn_near(double x) {
    return x * GI_RATIONAL(gi_dawsn_near, x * x);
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
    if (gi_nearest(u, 0) > 8)
        return gi_bound_between(u, a, b, 0, INFINITY);
    double least = gi_fmin(gi_fmin(a, b), gi_fn_dawsn(gi_within(-peak, u.lo, u.hi)));
    double most = gi_fmax(gi_fmax(a, b), gi_fn_dawsn(gi_within(peak, u.lo, u.hi)));
    double scale = 0.25 * gi_greater(gi_nearest(u, 0), 1);
    bool is_unresolved = u.hi - u.lo > scale * gi_resolved_range(u.marks);
    return gi_bound_image(u, least, most, is_unresolved, INFINITY);
}

/* erfi is 2 / sqrt(pi) exp(x^2) dawsn(x), and overflows a little later than that exponential. */
GI_INLINE double gi_erfi_from(double x, double dawsn) {
    double root = gi_gaussian(x, 0.5);
    return root * (root * (2 * GI_RSQRT_PI * dawsn));
}

GI_INLINE double gi_erfi_near(double x) {
    return gi_erfi_from(x, gi_dawsn_near(x));
}

GI_INLINE double gi_erfi_far(double x) {
    return gi_erfi_from(x, gi_dawsn_far(gi_clamp(x, 30)));
}

GI_SPLIT(erfi, 0, gi_erfi_near, GI_DAWSN_SPLIT, gi_erfi_far)

GI_INLINE gi_bound gi_bound_erfi(gi_bound u) {
    double a = gi_wide_or(gi_fn_erfi(u.lo), gi_times(u.lo, u.lo));
    double b = gi_wide_or(gi_fn_erfi(u.hi), gi_times(u.hi, u.hi));
    bool is_unresolved = (u.hi - u.lo) * (1 + gi_size(u)) > gi_resolved_range(u.marks) / 2;
    return gi_bound_image(u, a, b, is_unresolved, INFINITY);
}

#endif
