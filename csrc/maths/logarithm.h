/* Logarithms and powers, without branches. Each takes every double unless it says otherwise.
 *
 * With x = 2^n (1 + f) and s = f / (2 + f), log(x) = n ln 2 + 2 artanh(s), and |s| < 0.172. */
#ifndef GI_LOGARITHM_H
#define GI_LOGARITHM_H

#include "maths/exponential.h"

typedef struct {
    double n, f;
} gi_binade;

/* For finite x > 0. The offset makes the exponent step up at sqrt(2) and not at 2. */
GI_INLINE gi_binade gi_split_binade(double x) {
    const uint64_t offset = gi_double_bits(1) - gi_double_bits(GI_SQRT_HALF);
    bool subnormal = x < 0x1p-1022;
    uint64_t bits = gi_double_bits(x * (subnormal ? 0x1p52 : 1));
    uint64_t exponent = (bits + offset) >> 52;
    gi_binade parts;
    parts.n = gi_double_from_bits(gi_double_bits(GI_ROUNDER) + exponent) -
              (subnormal ? GI_ROUNDER + 1075 : GI_ROUNDER + 1023);
    parts.f = gi_double_from_bits(bits - ((exponent - 1023) << 52)) - 1;
    return parts;
}

/* `value` if x is finite and positive, and else the logarithm of x in any base. */
GI_INLINE double gi_log_or_edge(double value, double x) {
    double edge = x == 0 ? -INFINITY : NAN;
    value = x < INFINITY ? value : x;
    return x <= 0 ? edge : value;
}

/* log(x) + small, for finite x > 0. As 2 s = f - s f, the leading term is exact. */
GI_INLINE double gi_log_plus(double x, double small) {
    gi_binade parts = gi_split_binade(x);
    double s = parts.f / (2 + parts.f), square = s * s;
    double series = gi_fma(square, GI_POLYNOMIAL(gi_log_fit, square), 2.0 / 3);
    double rest =
        gi_fma(s, gi_fma(square, series, -parts.f), gi_fma(parts.n, gi_ln2_parts[1], small));
    return gi_fma(parts.n, gi_ln2_parts[0], parts.f + rest);
}

GI_INLINE double gi_log(double x) {
    return gi_log_or_edge(gi_log_plus(x, 0), x);
}

GI_INLINE double gi_log1p(double x) {
    double sum = 1 + x, lost = x - (sum - 1);
    return gi_log_or_edge(copysign(gi_log_plus(sum, lost / sum), x), sum);
}

/* log(x) to about 64 bits, for finite x > 0. */
GI_INLINE gi_pair gi_log_as_pair(double x) {
    gi_binade parts = gi_split_binade(x);
    gi_pair s = gi_pair_divide(gi_pair_of(parts.f, 0), gi_ordered_sum(2, parts.f));
    gi_pair square = gi_exact_product(s.high, s.high);
    gi_pair series = gi_ordered_sum(2.0 / 3, square.high * GI_POLYNOMIAL(gi_log_fit, square.high));
    series.low += 0x1p-53 / 3; /* what 2.0 / 3 lacks */
    gi_pair cubic = gi_pair_multiply(gi_pair_scale(square, s.high), series);
    gi_pair fraction = gi_ordered_sum(2 * s.high, cubic.high);
    gi_pair sum = gi_ordered_sum(parts.n * gi_ln2_parts[0], fraction.high);
    double slope = gi_fma(square.high, gi_fma(square.high, 2, 2), 2); /* of 2 artanh(s) */
    double low = gi_fma(s.low, slope, cubic.low) + fraction.low;
    return gi_pair_of(sum.high, gi_fma(parts.n, gi_ln2_parts[1], low + sum.low));
}

/* The extra bits make it exact at the powers of the base. */
GI_INLINE double gi_log_in_base(double x, const double *log_of_e) {
    gi_pair value = gi_pair_multiply(gi_log_as_pair(x), gi_pair_of(log_of_e[0], log_of_e[1]));
    return gi_log_or_edge(value.high + value.low, x);
}

GI_INLINE double gi_log2(double x) {
    return gi_log_in_base(x, gi_log2_e);
}

GI_INLINE double gi_log10(double x) {
    return gi_log_in_base(x, gi_log10_e);
}

GI_INLINE bool gi_power_is_usual(double a, double b) {
    bool whole = (b + GI_ROUNDER) - GI_ROUNDER == b;
    return (fabs(a) < INFINITY) & (fabs(b) < 0x1p51) & ((a > 0) | ((a < 0) & whole));
}

/* Where gi_power_is_usual. */
GI_INLINE double gi_power(double a, double b) {
    uint64_t sign = gi_double_bits(a) & gi_double_bits(b + GI_ROUNDER) << 63;
    return gi_apply_sign(gi_exp_of_pair(gi_pair_scale(gi_log_as_pair(fabs(a)), b)), sign);
}

GI_OUTLINE double gi_power_rare(double a, double b) {
    return pow(a, b);
}

#endif
