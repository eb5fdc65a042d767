/* The complete elliptic integrals K and E in p = 1 - m, which keeps its digits at their singular
 * point. For p <= 1 each is a(p) - log(p) b(p), with polynomials a and b (Cody, Math. Comp. 19,
 * 1965). Beyond that, the transformation to 1 / p applies (DLMF 19.7.5). */
#ifndef GI_ELLIPTIC_H
#define GI_ELLIPTIC_H

#include "function/bounds.h"
#include "special/elliptic_tables.h"

/* For 0 < p <= 1. */
GI_INLINE double gi_ellipk_series(double p, double logarithm) {
    return gi_fma(-logarithm, GI_POLYNOMIAL(gi_ellipk_log, p), GI_POLYNOMIAL(gi_ellipk_plain, p));
}

GI_INLINE double gi_ellipe_series(double p, double logarithm) {
    return gi_fma(-logarithm, GI_POLYNOMIAL(gi_ellipe_log, p), GI_POLYNOMIAL(gi_ellipe_plain, p));
}

GI_INLINE double gi_ellipkm1_near(double p) {
    return gi_ellipk_series(p, gi_log(p));
}

GI_INLINE double gi_ellipkm1_far(double p) {
    double value = gi_ellipk_series(1 / p, -gi_log_plus(p, 0)) * gi_rsqrt(p);
    return p == INFINITY ? 0 : value;
}

GI_INLINE double gi_ellipem1_near(double p) {
    double value = gi_ellipe_series(p, gi_log(p));
    return p == 0 ? 1 : value;
}

GI_INLINE double gi_ellipem1_far(double p) {
    return gi_ellipe_series(1 / p, -gi_log_plus(p, 0)) * sqrt(p);
}

GI_SPLIT(ellipkm1, 0, gi_ellipkm1_near, 1, gi_ellipkm1_far)
GI_SPLIT(ellipem1, 0, gi_ellipem1_near, 1, gi_ellipem1_far)

/* Finite at 0, as the logarithm's ends are. */
GI_OUTLINE double gi_end_of_ellipkm1(double p) {
    if (p < GI_TINY)
        return gi_ellipk_series(0, gi_end_of_log(p));
    if (p >= GI_HUGE && p < INFINITY)
        return gi_over(gi_ellipk_series(0, -gi_wide_log(p)), gi_end_of_sqrt(p));
    return gi_fn_ellipkm1(p);
}

GI_OUTLINE double gi_end_of_ellipem1(double p) {
    return p < GI_HUGE ? gi_fn_ellipem1(p) : gi_end_of_sqrt(p);
}

GI_BOUNDED(ellipkm1, gi_end_of_ellipkm1, 0, INFINITY)
GI_BOUNDED(ellipem1, gi_end_of_ellipem1, 0, INFINITY)

#endif
