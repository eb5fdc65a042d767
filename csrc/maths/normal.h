/* The error function and the normal distribution. Each has a formula near its centre and one for
 * its tails, both without branches. */
#ifndef GI_NORMAL_H
#define GI_NORMAL_H

#include "maths/logarithm.h"

#define GI_ERF_SPLIT 0.75
#define GI_NDTR_SPLIT 1.0625 /* GI_ERF_SPLIT sqrt(2), rounded up */
#define GI_NDTRI_SPLIT 0.421875
#define GI_ERFCX_LIMIT 0x1p1000

GI_INLINE double gi_erf_near(double x) {
    return gi_fma(x, GI_POLYNOMIAL(gi_erf_fit, x * x), x);
}

/* For GI_ERF_SPLIT <= x < GI_ERFCX_LIMIT. The map to (x - 4) / (x + 4) lets one polynomial reach
 * infinity (Shepherd and Laframboise, Math. Comp. 36, 1981). */
GI_INLINE double gi_erfcx_positive(double x) {
    double inverse = 1 / (x + 4);
    return GI_POLYNOMIAL(gi_erfcx_fit, gi_fma(x, 2 * inverse, -1)) * inverse;
}

/* exp(factor x^2), where the factor is a power of two. A rounded square would cost x^2 ulp. */
GI_INLINE double gi_gaussian(double x, double factor) {
    return gi_exp_of_pair(gi_exact_product(factor * x, x));
}

/* erfc(|x|), for |x| >= GI_ERF_SPLIT. */
GI_INLINE double gi_erfc_tail(double x) {
    return gi_erfcx_positive(fabs(gi_clamp(x, 30))) * gi_gaussian(x, -1);
}

/* The tail shrinks faster than the error of a rounded square grows. */
GI_INLINE double gi_erf_far(double x) {
    double size = fabs(gi_clamp(x, 6));
    return copysign(gi_fma(-gi_erfcx_positive(size), gi_exp(-size * size), 1), x);
}

GI_INLINE double gi_erfc_near(double x) {
    return gi_fma(-x, GI_POLYNOMIAL(gi_erf_fit, x * x), 1 - x);
}

GI_INLINE double gi_erfc_far(double x) {
    double tail = gi_erfc_tail(x);
    return x < 0 ? 2 - tail : tail;
}

GI_INLINE double gi_erfcx_near(double x) {
    return gi_exp(x * x) * gi_erfc_near(x);
}

GI_INLINE double gi_erfcx_far(double x) {
    double mirrored = gi_erfcx_positive(fabs(x));
    return x < 0 ? 2 * gi_gaussian(x, 1) - mirrored : mirrored;
}

GI_INLINE double gi_erfcx_huge(double x) {
    return x < 0 ? INFINITY : GI_RSQRT_PI / x;
}

GI_INLINE double gi_ndtr_near(double x) {
    return 0.5 * gi_erfc_near(-GI_SQRT_HALF * x);
}

GI_INLINE double gi_ndtr_far(double x) {
    double size = fabs(gi_clamp(x, 40));
    double tail = 0.5 * gi_erfcx_positive(GI_SQRT_HALF * size) * gi_gaussian(x, -0.5);
    return x > 0 ? 1 - tail : tail;
}

/* ndtri(1/2 + q) / q, for |q| < GI_NDTRI_SPLIT. The variables of this rational function and the
 * next are Wichura's (Appl. Statist. 37, 1988). */
GI_INLINE double gi_ndtri_secant(double q) {
    double t = gi_fma(-q, q, GI_NDTRI_SPLIT * GI_NDTRI_SPLIT);
    return gi_fma(q * q, GI_RATIONAL(gi_ndtri_near, t), GI_SQRT_TWO_PI);
}

/* -ndtri(tail exp(shift)), beyond the split. */
GI_INLINE double gi_ndtri_of_tail(double tail, double shift) {
    double root = sqrt(-2 * gi_log_plus(tail, shift)), t = root - 2.25;
    double ratio = GI_RATIONAL(gi_ndtri_far, t), edge = tail == 0 ? INFINITY : NAN;
    return tail > 0 ? root - ratio : edge;
}

GI_INLINE double gi_ndtri_near(double p) {
    return (p - 0.5) * gi_ndtri_secant(p - 0.5);
}

GI_INLINE double gi_ndtri_far(double p) {
    return copysign(gi_ndtri_of_tail(p < 0.5 ? p : 1 - p, 0), p - 0.5);
}

#endif
