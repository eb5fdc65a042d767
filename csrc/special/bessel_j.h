/* J of whole order, and the spherical j. */
#ifndef GI_BESSEL_J_H
#define GI_BESSEL_J_H

#include "function/bounds.h"
#include "special/bessel_orders.h"

GI_INLINE double gi_jn(double n, double x) {
    return gi_jn_from(n, x, gi_fn_j0(x), gi_fn_j1(fabs(x)));
}

GI_INLINE double gi_spherical_jn(double n, double x) {
    return gi_spherical_jn_from(n, x, gi_fn_sin(fabs(x)), gi_fn_cos(x));
}

GI_BINARY(jn, gi_jn)
GI_BINARY(spherical_jn, gi_spherical_jn)

/* Well past the order n, both fall off as their asymptotic forms do. Before it they only rise. */
GI_INLINE gi_bound gi_bound_of_order(gi_bound n, gi_bound u, double a, double b, double far) {
    double order = fabs(n.lo);
    if (n.lo != n.hi)
        return gi_bound_either(-1, 1);
    if (order > 0 && gi_farthest(u, 0) < order && (u.lo >= 0 || u.hi <= 0)) {
        bool is_unresolved = gi_greater(fabs(a), fabs(b)) >
                             exp(gi_resolved_range(u.marks)) * gi_lesser(fabs(a), fabs(b));
        return gi_bound_image(u, a, b, is_unresolved && order > 16, INFINITY);
    }
    return gi_bound_wave(u, a, b, gi_nearest(u, 0) > 2 * order + 1 ? far : 1);
}

GI_INLINE gi_bound gi_bound_jn(gi_bound n, gi_bound u) {
    double far = gi_rsqrt(gi_nearest(u, 0));
    return gi_bound_of_order(n, u, gi_fn_jn(n.lo, u.lo), gi_fn_jn(n.lo, u.hi), far);
}

GI_INLINE gi_bound gi_bound_spherical_jn(gi_bound n, gi_bound u) {
    double a = gi_fn_spherical_jn(n.lo, u.lo), b = gi_fn_spherical_jn(n.lo, u.hi);
    return gi_bound_of_order(n, u, a, b, 1.2 / gi_nearest(u, 0));
}

#endif
