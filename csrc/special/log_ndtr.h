/* The logarithm of the normal distribution function, to relative accuracy in both tails. */
#ifndef GI_LOG_NDTR_H
#define GI_LOG_NDTR_H

#include "function/bounds.h"

GI_INLINE double gi_log_ndtr_near(double x) {
    return gi_log_plus(gi_ndtr_near(x), 0);
}

/* The tail is `scaled` times exp(-x^2 / 2). One logarithm serves both sides: that of `scaled` on
 * the left, and on the right that of 1 - tail, with what this difference loses to rounding. */
GI_INLINE double gi_log_ndtr_far(double x) {
    double scaled = 0.5 * gi_erfcx_positive(GI_SQRT_HALF * fabs(gi_clamp(x, 0x1p600)));
    double tail = scaled * gi_gaussian(x, -0.5), rest = 1 - tail, lost = (1 - rest) - tail;
    double logarithm = gi_log_plus(x > 0 ? rest : scaled, x > 0 ? lost : 0);
    return x > 0 ? -fabs(logarithm) : gi_fma(-0.5 * x, x, logarithm);
}

GI_SPLIT(log_ndtr, 0, gi_log_ndtr_near, GI_NDTR_SPLIT, gi_log_ndtr_far)

GI_OUTLINE double gi_end_of_log_ndtr(double x) {
    double half_square = gi_times(x, x / 2);
    return x < -0x1p500 ? -half_square : gi_wide_or(gi_fn_log_ndtr(x), -half_square);
}

/* A power of x on the left, and a Gaussian's tail on the right. */
GI_INLINE gi_bound gi_bound_log_ndtr(gi_bound u) {
    double a = gi_end_of_log_ndtr(u.lo), b = gi_end_of_log_ndtr(u.hi);
    if (u.hi < -4)
        return gi_bound_between(u, a, b, 0, INFINITY);
    double scale = 0.25 * gi_greater(-u.hi, 1);
    return gi_bound_image(u, a, b, u.hi - u.lo > scale * gi_resolved_range(u.marks), INFINITY);
}

#endif
