/* K0 and K1, and the same times exp(x), without branches on each side of GI_K0_SPLIT. */
#ifndef GI_BESSEL_K_H
#define GI_BESSEL_K_H

#include "function/bounds.h"
#include "special/bessel_tables.h"

#define GI_K0_SPLIT 2.0 /* K1's too */

/* DLMF 10.31.1. */
GI_INLINE double gi_k0_near(double x) {
    return gi_fma(-gi_log(x), gi_i0_near(x), GI_POLYNOMIAL(gi_k0_near_fit, x * x));
}

GI_INLINE double gi_k1_near(double x) {
    double rest = gi_fma(x, GI_POLYNOMIAL(gi_k1_near_fit, x * x), 1 / x);
    double value = gi_fma(gi_log(x), gi_i1_near(x), rest);
    return x == 0 ? INFINITY : value;
}

GI_INLINE double gi_k0e_far(double x) {
    double root = gi_rsqrt(x), t = root * root;
    return root * GI_POLYNOMIAL(gi_k0_far_top, t) / GI_POLYNOMIAL(gi_k0_far_bottom, t);
}

GI_INLINE double gi_k1e_far(double x) {
    double root = gi_rsqrt(x), t = root * root;
    return root * GI_POLYNOMIAL(gi_k1_far_top, t) / GI_POLYNOMIAL(gi_k1_far_bottom, t);
}

GI_INLINE double gi_k0e_near(double x) {
    return gi_k0_near(x) * GI_FASTEST_EXP(x);
}

GI_INLINE double gi_k1e_near(double x) {
    return gi_k1_near(x) * GI_FASTEST_EXP(x);
}

GI_INLINE double gi_k0_far(double x) {
    return gi_k0e_far(x) * GI_FASTEST_EXP(-x);
}

GI_INLINE double gi_k1_far(double x) {
    return gi_k1e_far(x) * GI_FASTEST_EXP(-x);
}

GI_SPLIT(k0, 0, gi_k0_near, GI_K0_SPLIT, gi_k0_far)
GI_SPLIT(k1, 0, gi_k1_near, GI_K0_SPLIT, gi_k1_far)
GI_SPLIT(k0e, 0, gi_k0e_near, GI_K0_SPLIT, gi_k0e_far)
GI_SPLIT(k1e, 0, gi_k1e_near, GI_K0_SPLIT, gi_k1e_far)

GI_OUTLINE double gi_end_of_k(int order, bool is_scaled, double x) {
    if (x < GI_TINY)
        return order ? gi_wide_quotient(1, gi_greater(x, 0))
                     : 0.1159315156584124 - gi_end_of_log(x);
    double scaled = order ? gi_fn_k1e(x) : gi_fn_k0e(x);
    return is_scaled ? scaled : gi_times(scaled, gi_wide_exp(-x));
}

/* Each falls from infinity at 0: in the end as an exponential, or if scaled as a power. */
GI_INLINE gi_bound gi_bound_of_k(int order, bool is_scaled, gi_bound u) {
    double scale = is_scaled ? gi_greater(u.lo, 1) : 1;
    bool is_wide = u.hi - u.lo > scale * gi_resolved_range(u.marks);
    return gi_bound_near_pole(u, gi_end_of_k(order, is_scaled, u.lo),
                              gi_end_of_k(order, is_scaled, u.hi),
                              gi_approach_to(u, 0) | (is_wide ? GI_DIPS : 0), gi_nearest(u, 0));
}

GI_INLINE gi_bound gi_bound_k0(gi_bound u) {
    return gi_bound_of_k(0, false, u);
}

GI_INLINE gi_bound gi_bound_k1(gi_bound u) {
    return gi_bound_of_k(1, false, u);
}

GI_INLINE gi_bound gi_bound_k0e(gi_bound u) {
    return gi_bound_of_k(0, true, u);
}

GI_INLINE gi_bound gi_bound_k1e(gi_bound u) {
    return gi_bound_of_k(1, true, u);
}

#endif
