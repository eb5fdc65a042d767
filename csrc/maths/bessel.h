/* J0 and J1, with absolute errors under 1e-15. NaN gives NaN. */
#ifndef GI_BESSEL_H
#define GI_BESSEL_H

#include "maths/elementary.h"

#define GI_J0_SPLIT 8.0 /* J1's too */

/* J0, or J1 / x, for |x| <= GI_J0_SPLIT. With three zeros factored out, the polynomial that is left
 * hardly cancels. */
GI_INLINE double gi_bessel_near(int order, double x) {
    const double *squares = order ? gi_j1_zeros_squared : gi_j0_zeros_squared;
    double t = gi_fma(x, x, -squares[1]);
    double rest = order ? GI_POLYNOMIAL(gi_j1_near_fit, t) : GI_POLYNOMIAL(gi_j0_near_fit, t);
    return gi_fma(x, x, -squares[0]) * t * gi_fma(x, x, -squares[2]) * rest;
}

GI_INLINE double gi_j0_near(double x) {
    return gi_bessel_near(0, x);
}

/* The same, but exactly 1 at 0 and never above it. */
GI_INLINE double gi_j0_peaked(double x) {
    double near = gi_j0_near(x);
    return gi_is_within(x, 0x1p-13) ? gi_fma(x * x, -0.25, 1) : near;
}

GI_INLINE double gi_j1_near(double x) {
    return x * gi_bessel_near(1, x);
}

/* gi_rsqrt for a normal x. A GPU's own has a branch for the others, which would cut the formula
 * below into parts that cannot overlap. */
GI_INLINE double gi_rsqrt_of_normal(double x) {
#ifdef __CUDACC__
    double root;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(root) : "d"(x)); /* to 20 bits */
    double error = fma(-x, root * root, 1.0);
    return fma(fma(error, 0.375, 0.5), root * error, root);
#else
    return gi_rsqrt(x);
#endif
}

/* Order 0 or 1, for GI_J0_SPLIT <= x < GI_ANGLE_LIMIT: a modulus times the cosine of a phase (DLMF
 * 10.18.4). The phase's small correction is added after x has been reduced, where it loses
 * nothing. A `lag` of 0 half turns gives J, and one of 1/2 gives Y. */
GI_INLINE double gi_bessel_lagging(int order, double lag, double x) {
    double root = gi_rsqrt_of_normal(x), inverse = root * root, w = inverse * inverse;
    double phase = order ? GI_POLYNOMIAL(gi_j1_phase_fit, w) : GI_POLYNOMIAL(gi_j0_phase_fit, w);
    double modulus =
        order ? GI_POLYNOMIAL(gi_j1_modulus_fit, w) : GI_POLYNOMIAL(gi_j0_modulus_fit, w);
    gi_half_turns angle = gi_reduce_angle(x, (order ? 0.75 : 0.25) + lag);
    double rest = gi_fma(phase, inverse, angle.rest);
    return modulus * root * gi_apply_sign(GI_POLYNOMIAL(gi_cos_fit, rest * rest), angle.sign);
}

GI_INLINE double gi_bessel_far(int order, double x) {
    return gi_bessel_lagging(order, 0, x);
}

/* For GI_J0_SPLIT <= |x| < GI_ANGLE_LIMIT. */
GI_INLINE double gi_j0_far(double x) {
    return gi_bessel_far(0, fabs(x));
}

GI_INLINE double gi_j1_far(double x) {
    return gi_apply_sign(gi_bessel_far(1, fabs(x)), gi_sign_bit(x));
}

/* For 0 <= x < GI_ANGLE_LIMIT. */
GI_INLINE double gi_j0(double x) {
    return x < GI_J0_SPLIT ? gi_j0_near(x) : gi_j0_far(x);
}

/* For |x| >= GI_ANGLE_LIMIT, where two terms of Hankel's expansion are enough (DLMF 10.17.3). */
GI_OUTLINE double gi_j0_huge(double x) {
    double size = fabs(x), sine = sin(size), cosine = cos(size);
    return ((sine + cosine) + 0.125 * (sine - cosine) / size) * GI_RSQRT_PI / sqrt(size);
}

GI_OUTLINE double gi_j1_huge(double x) {
    double size = fabs(x), sine = sin(size), cosine = cos(size);
    double wave = (sine - cosine) + 0.375 * (sine + cosine) / size;
    return wave * GI_RSQRT_PI / copysign(sqrt(size), x);
}

#endif
