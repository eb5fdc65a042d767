/* Branch-free elementary functions, which the compiler can spread over SIMD lanes. */
#ifndef GI_ELEMENTARY_H
#define GI_ELEMENTARY_H

#include "maths/coefficients.h"
#include "maths/complex.h"

#define GI_LN2 0.69314718055994530942
#define GI_PI 3.14159265358979323846
#define GI_RSQRT_PI 0.56418958354775628695
#define GI_SQRT_TWO_PI 2.50662827463100050242
#define GI_SQRT_HALF 0.70710678118654752440

#define GI_ROUNDER                                                                                 \
    0x1.8p52 /* adding it rounds to a whole number, and leaves that in the low bits */
#define GI_ANGLE_LIMIT 1e8

GI_INLINE uint64_t gi_sign_bit(double x) {
    return gi_double_bits(x) >> 63 << 63;
}

/* |x| < limit, for a limit of at most 21 significant bits. NaN is not within any. The GPU compares
 * integers, to spare its float64 units. */
GI_INLINE bool gi_is_within(double x, double limit) {
#ifdef __CUDACC_RTC__
    return ((uint32_t)(gi_double_bits(x) >> 32) & 0x7fffffff) <
           (uint32_t)(gi_double_bits(limit) >> 32);
#else
    return fabs(x) < limit;
#endif
}

/* The nearest number in [-limit, limit]. NaN stays. */
GI_INLINE double gi_clamp(double x, double limit) {
    return fabs(x) > limit ? copysign(limit, x) : x;
}

GI_INLINE double gi_rsqrt(double x) {
#ifdef __CUDACC_RTC__
    return rsqrt(x);
#else
    return 1 / sqrt(x);
#endif
}

GI_INLINE double gi_horner(const double *coefficients, int terms, double x) {
    double sum = coefficients[terms - 1];
    GI_UNROLL_FULLY
    for (int k = terms - 2; k >= 0; k--)
        sum = gi_fma(sum, x, coefficients[k]);
    return sum;
}

#define GI_POLYNOMIAL(table, x) gi_horner(table, sizeof(table) / sizeof(double), x)
#define GI_RATIONAL(name, x) (GI_POLYNOMIAL(name##_top, x) / GI_POLYNOMIAL(name##_bottom, x))

/* x = (n + offset) pi + rest, with n whole and |rest| <= pi / 2. */
typedef struct {
    double rest;
    uint64_t sign; /* the sign bit of (-1)^n */
} gi_half_turns;

/* x - turns pi, from the first few parts of pi. With FMA they can have 53 bits and not 24. */
GI_INLINE double gi_subtract_pi(double x, double turns, int parts) {
    GI_UNROLL_FULLY
    for (int k = 0; k < parts; k++)
        x = gi_fma(-turns, GI_HAS_FMA ? gi_pi_fused_parts[k] : gi_pi_parts[k], x);
    return x;
}

/* Right to rounding for |x| < GI_ANGLE_LIMIT and an offset that is a multiple of 1/4. */
GI_INLINE gi_half_turns gi_reduce_angle(double x, double offset) {
    double shifted = gi_fma(x, 1 / GI_PI, -offset) + GI_ROUNDER;
    gi_half_turns angle;
    angle.rest = gi_subtract_pi(x, (shifted - GI_ROUNDER) + offset, GI_HAS_FMA ? 2 : 3);
    angle.sign = gi_double_bits(shifted) << 63;
    return angle;
}

GI_INLINE double gi_apply_sign(double value, uint64_t sign) {
    return gi_double_from_bits(gi_double_bits(value) ^ sign);
}

/* cos(x) + i sin(x), with an absolute error under 4e-16 for |x| < 1e8. */
GI_INLINE gi_complex gi_cis(double x) {
    gi_half_turns angle = gi_reduce_angle(x, 0);
    double square = angle.rest * angle.rest;
    gi_complex z;
    z.re = gi_apply_sign(GI_POLYNOMIAL(gi_cos_fit, square), angle.sign);
    z.im = gi_apply_sign(GI_POLYNOMIAL(gi_sin_fit, square) * angle.rest, angle.sign);
    return z;
}

#endif
