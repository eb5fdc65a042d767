/* The exponential and its relatives, without branches. Each takes every double unless it says
 * otherwise. */
#ifndef GI_EXPONENTIAL_H
#define GI_EXPONENTIAL_H

#include "maths/elementary.h"
#include "maths/pair.h"

#define GI_EXP_REACH 746.0 /* beyond it, exp is 0 or infinite */
#define GI_EXP_LIMIT 708.0 /* within it, exp and the nearest power of two are normal numbers */

/* CUDA's exp is the faster on the GPU. */
#ifdef __CUDACC_RTC__
#define GI_FASTEST_EXP exp
#else
#define GI_FASTEST_EXP gi_exp
#endif

/* x = n ln 2 + high + low, with n whole. `high` is exact. */
typedef struct {
    double shifted; /* n + GI_ROUNDER */
    double high, low;
} gi_octaves;

GI_INLINE gi_octaves gi_reduce_exponent(double x) {
    gi_octaves parts;
    parts.shifted = gi_fma(x, gi_log2_e[0], GI_ROUNDER);
    double n = parts.shifted - GI_ROUNDER;
    parts.high = gi_fma(-n, gi_ln2_parts[0], x);
    parts.low = -n * gi_ln2_parts[1];
    return parts;
}

/* 2^n from the low bits of n, for -1022 <= n <= 1023. */
GI_INLINE double gi_two_to(uint64_t n) {
    return gi_double_from_bits((n + 1023) << 52);
}

/* value 2^n, in two steps so that it overflows and underflows as it should. */
GI_INLINE double gi_restore_exponent(double value, gi_octaves parts) {
    uint64_t n = gi_double_bits(parts.shifted), half = n >> 1;
    return value * gi_two_to(half) * gi_two_to(n - half);
}

/* exp(r) - 1, for |r| <= ln 2 / 2. */
GI_INLINE double gi_expm1_reduced(double r) {
    return gi_fma(r * r, GI_POLYNOMIAL(gi_exp_fit, r), r);
}

GI_INLINE double gi_exp(double x) {
    gi_octaves parts = gi_reduce_exponent(gi_clamp(x, GI_EXP_REACH));
    return gi_restore_exponent(1 + gi_expm1_reduced(parts.high + parts.low), parts);
}

/* The error before the last rounding is about 0.2 ulp, so a result that is a double is found. */
GI_INLINE double gi_exp_of_pair(gi_pair x) {
    gi_octaves parts = gi_reduce_exponent(gi_clamp(x.high, GI_EXP_REACH));
    double low = fabs(x.high) < GI_EXP_REACH ? x.low : 0;
    gi_pair r = gi_ordered_sum(parts.high, parts.low + low);
    gi_pair linear = gi_ordered_sum(1, r.high);
    double rest = gi_fma(r.high * r.high, GI_POLYNOMIAL(gi_exp_fit, r.high),
                         gi_fma(r.low, linear.high, linear.low));
    return gi_restore_exponent(linear.high + rest, parts);
}

/* For |x| < GI_EXP_LIMIT. */
GI_INLINE double gi_expm1_moderate(double x) {
    gi_octaves parts = gi_reduce_exponent(x);
    double scale = gi_two_to(gi_double_bits(parts.shifted));
    return gi_fma(scale, gi_expm1_reduced(parts.high + parts.low), scale - 1);
}

/* These three are for |x| < GI_EXP_LIMIT. */
GI_INLINE double gi_expm1(double x) {
    return copysign(gi_expm1_moderate(x), x);
}

GI_INLINE double gi_sinh(double x) {
    double excess = gi_expm1_moderate(fabs(x));
    return copysign(0.5 * (excess + excess / (excess + 1)), x);
}

GI_INLINE double gi_cosh(double x) {
    double growth = gi_exp(fabs(x));
    return gi_fma(0.5, growth, 0.5 / growth);
}

GI_INLINE double gi_tanh(double x) {
    double excess = gi_expm1_moderate(2 * fabs(gi_clamp(x, 20)));
    return copysign(excess / (excess + 2), x);
}

GI_INLINE double gi_expit(double x) {
    double decay = GI_FASTEST_EXP(-fabs(x));
    return (x < 0 ? decay : 1) / (1 + decay);
}

#endif
