/* Branch-free elementary functions, which the compiler can spread over SIMD lanes. */
#ifndef GI_ELEMENTARY_H
#define GI_ELEMENTARY_H

#include "maths/coefficients.h"
#include "maths/complex.h"

#define GI_PI 3.14159265358979323846

GI_INLINE double gi_rsqrt(double x) {
#ifdef __CUDACC_RTC__
    return rsqrt(x);
#else
    return 1 / sqrt(x);
#endif
}

GI_INLINE double gi_horner(const double *coefficients, int terms, double x) {
    double sum = coefficients[terms - 1];
    GI_UNROLL
    for (int k = terms - 2; k >= 0; k--)
        sum = gi_fma(sum, x, coefficients[k]);
    return sum;
}

#define GI_POLYNOMIAL(table, x) gi_horner(table, sizeof(table) / sizeof(double), x)

/* x = (n + offset) pi + rest, with n whole and |rest| <= pi / 2. */
typedef struct {
    double rest;
    uint64_t sign; /* the sign bit of (-1)^n */
} gi_half_turns;

/* Right to rounding for |x| < 1e8 and an offset that is a multiple of 1/4. */
GI_INLINE gi_half_turns gi_reduce_angle(double x, double offset) {
    const double rounder = 0x1.8p52; /* adding it rounds, and leaves n in the low bits */
    double shifted = gi_fma(x, 1 / GI_PI, -offset) + rounder;
    double turns = (shifted - rounder) + offset;
    gi_half_turns angle;
    angle.rest = gi_fma(-turns, gi_pi_parts[0], x);
    angle.rest = gi_fma(-turns, gi_pi_parts[1], angle.rest);
    angle.rest = gi_fma(-turns, gi_pi_parts[2], angle.rest);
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
