/* The beta function, its logarithm, and binomial coefficients. */
#ifndef GI_BETA_H
#define GI_BETA_H

#include "special/gamma.h"

/* exp(exponent) / (first second). The divisors are apart since their product may be subnormal. */
typedef struct {
    gi_pair exponent;
    double first, second;
} gi_beta_parts;

/* For finite p, q > 0, without branches. The powers in Stirling's formulas are taken of ratios, so
 * nothing large cancels. */
GI_INLINE gi_beta_parts gi_beta_positive(double p, double q) {
    const double a = gi_lesser(p, q), b = gi_greater(p, q);
    const gi_pair sum = gi_ordered_sum(0.5 * b, 0.5 * a); /* halved, so as not to overflow */
    const gi_factorial of_a = gi_factorial_of(a), of_b = gi_factorial_of(b);
    const gi_factorial of_sum = gi_factorial_of(a + b);
    const gi_pair base = gi_pair_select(a + b >= GI_STIRLING_FROM, sum, gi_pair_of(0.5, 0));
    gi_pair power = gi_pair_log(gi_pair_divide(gi_pair_of(0.5 * of_a.base, 0), base));
    gi_pair exponent = gi_pair_scale(power, a);
    power = gi_pair_log(gi_pair_divide(gi_pair_of(0.5 * of_b.base, 0), base));
    const double d = a / b; /* if it is tiny, b log(b / (a + b)) goes by its series */
    const gi_pair series = gi_ordered_sum(-a, a * d * gi_fma(d, -1.0 / 3, 0.5));
    const bool is_lopsided = (d < 0x1p-24) & (b >= GI_STIRLING_FROM);
    exponent = gi_pair_add(exponent, gi_pair_select(is_lopsided, series, gi_pair_scale(power, b)));
    const double small = (a < GI_STIRLING_FROM ? a : 0) + (b < GI_STIRLING_FROM ? b : 0);
    const double rest = (of_b.rest - of_sum.rest) + (a + b >= GI_STIRLING_FROM ? small : 0);
    const double share = 1 / (1 + d), roots = b < GI_STIRLING_FROM ? of_sum.root : 1 / sqrt(share);
    gi_beta_parts parts = {gi_pair_plus(exponent, rest + of_a.rest), a / of_a.root, share * roots};
    parts.exponent.high = isnan(parts.exponent.high) ? -INFINITY : parts.exponent.high;
    return parts;
}

GI_INLINE double gi_beta_value(gi_beta_parts parts) {
    return gi_exp_of_pair(parts.exponent) / parts.second / parts.first;
}

GI_INLINE double gi_beta_logarithm(gi_beta_parts parts) {
    return parts.exponent.high - (gi_log(fabs(parts.first)) + gi_log(fabs(parts.second)));
}

GI_INLINE gi_beta_parts gi_beta_reciprocal(gi_beta_parts parts) {
    gi_beta_parts reciprocal = {gi_pair_negative(parts.exponent), 1 / parts.first,
                                1 / parts.second};
    return reciprocal;
}

GI_OUTLINE gi_beta_parts gi_one_beta(double a, double b) {
    return gi_beta_positive(a, b);
}

GI_OUTLINE double gi_pair_sin_pi(gi_pair x) {
    const double whole = rint(x.high), sine = gi_sin_pi((x.high - whole) + x.low);
    return whole == 2 * floor(whole / 2) ? sine : -sine;
}

GI_INLINE bool gi_pair_is_pole(gi_pair x) {
    return gi_is_gamma_pole(x.high) && x.low == floor(x.low);
}

/* For any finite operands, by reflection (DLMF 5.5.3). Pairs keep the distance from a pole. */
GI_OUTLINE gi_beta_parts gi_beta_of_pairs(gi_pair p, gi_pair q) {
    const gi_pair a = gi_pair_select(p.high < q.high, p, q);
    const gi_pair b = gi_pair_select(p.high < q.high, q, p), sum = gi_pair_add(a, b);
    gi_beta_parts parts = {{0, 0}, 0, 1};
    if (a.high > 0)
        return gi_one_beta(a.high, b.high);
    if (gi_pair_is_pole(a) && b.high > 0 && gi_pair_is_pole(sum)) { /* two poles cancel */
        parts = gi_one_beta(1 - sum.high, b.high);
        parts.second *= b.high == 2 * floor(b.high / 2) ? 1 : -1;
    } else if (gi_pair_is_pole(a) || gi_pair_is_pole(b)) {
        return parts;
    } else if (gi_pair_is_pole(sum)) {
        parts.first = INFINITY;
    } else if (sum.high > 0) {
        parts = gi_beta_reciprocal(gi_one_beta(-a.high, sum.high));
        parts.first *= -a.high;
        parts.second *= gi_pair_sin_pi(a) / GI_PI;
    } else if (b.high > 0) {
        parts = gi_one_beta(1 - sum.high, b.high);
        parts.second *= gi_pair_sin_pi(a) / gi_pair_sin_pi(sum);
    } else {
        parts = gi_beta_reciprocal(gi_one_beta(-a.high, -b.high));
        parts.first *= -a.high * (b.high / sum.high);
        parts.second *= gi_pair_sin_pi(a) / gi_pair_sin_pi(sum) * gi_pair_sin_pi(b) / GI_PI;
    }
    return parts;
}

GI_OUTLINE gi_beta_parts gi_beta_of_any(double a, double b) {
    if (isfinite(a) && isfinite(b))
        return gi_beta_of_pairs(gi_pair_of(a, 0), gi_pair_of(b, 0));
    const double other = isinf(a) ? b : a;
    gi_beta_parts parts = {{0, 0}, other > 0 ? INFINITY : 0, 1};
    if (!gi_is_gamma_pole(a) && !gi_is_gamma_pole(b))
        parts.second = isnan(a - b) ? NAN : other > 0 || fmod(floor(other), 2.0) == 0 ? 1 : -1;
    else
        parts.first = 0;
    return parts;
}

GI_INLINE bool gi_beta_is_usual(double a, double b) {
    return (a > 0) & (b > 0) & (gi_greater(a, b) < INFINITY);
}

GI_OUTLINE double gi_any_beta(double a, double b) {
    return gi_beta_value(gi_beta_of_any(a, b));
}

GI_OUTLINE double gi_any_betaln(double a, double b) {
    return gi_beta_logarithm(gi_beta_of_any(a, b));
}

GI_INLINE double gi_beta(double a, double b) {
    return gi_beta_value(gi_beta_positive(a, b));
}

GI_INLINE double gi_betaln(double a, double b) {
    return gi_beta_logarithm(gi_beta_positive(a, b));
}

GI_BINARY_FORMS(beta, gi_any_beta(a, b),
                gi_over_pairs(out, a, b, gi_beta_is_usual, gi_beta, gi_any_beta))
GI_BINARY_FORMS(betaln, gi_any_betaln(a, b),
                gi_over_pairs(out, a, b, gi_beta_is_usual, gi_betaln, gi_any_betaln))

/* 1 / ((n + 1) B(k + 1, n - k + 1)). Whole numbers are rounded while that makes them exact. */
GI_INLINE double gi_binom_from(double n, double k, gi_beta_parts parts) {
    const double factor = parts.first / (n + 1) * parts.second;
    const gi_pair half = gi_pair_scale(parts.exponent, -0.5); /* since the whole may overflow */
    const double root = gi_exp_of_pair(half), value = root * factor * root, whole = rint(value);
    const double rounded = gi_blend((n == rint(n)) & (k == rint(k)), whole, value);
    return gi_blend((k == 0) | (k == n), 1, rounded);
}

GI_INLINE bool gi_binom_is_usual(double n, double k) {
    return (k > -0.5) & (n - k > -0.5) & (n < INFINITY);
}

GI_INLINE double gi_binom(double n, double k) {
    return gi_binom_from(n, k, gi_beta_positive(k + 1, (n - k) + 1));
}

GI_OUTLINE double gi_any_binom(double n, double k) {
    if (gi_is_gamma_pole(n) && n < 0)
        return NAN;
    if (!isfinite(n) || !isfinite(k))
        return n == INFINITY && isfinite(k) ? (k > 0 ? n : k == 0) : NAN;
    if (gi_binom_is_usual(n, k))
        return gi_binom_from(n, k, gi_one_beta(k + 1, (n - k) + 1));
    const gi_pair rest = gi_pair_plus(gi_exact_sum(n, -k), 1);
    return gi_binom_from(n, k, gi_beta_of_pairs(gi_exact_sum(k, 1), rest)) + 0;
}

GI_BINARY_FORMS(binom, gi_any_binom(a, b),
                gi_over_pairs(out, a, b, gi_binom_is_usual, gi_binom, gi_any_binom))

#include "special/beta_bounds.h"

#endif
