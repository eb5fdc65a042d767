/* Stirling's formula, and Poisson's term x^a e^-x / a!, without branches.
 *
 * An exponent of 700 that is off by one ulp costs 1e-13, so exponents are pairs. */
#ifndef GI_STIRLING_H
#define GI_STIRLING_H

#include "function/bounds.h"
#include "special/gamma_tables.h"

#define GI_STIRLING_FROM 8.0
#define GI_LOG_SQRT_TWO_PI 0.91893853320467274178

GI_INLINE gi_pair gi_pair_negative(gi_pair a) {
    return gi_pair_of(-a.high, -a.low);
}

GI_INLINE gi_pair gi_pair_plus(gi_pair a, double b) {
    gi_pair sum = gi_exact_sum(a.high, b);
    return gi_exact_sum(sum.high, sum.low + a.low);
}

/* A choice by a mask. Where a condition recurs, gcc would turn ?: into branches that do not
 * vectorise. */
GI_INLINE double gi_blend(bool condition, double a, double b) {
    GI_MAYBE_UNUSED const uint64_t mask = 0 - (uint64_t)condition;
    return GI_BY_PROCESSOR(condition ? a : b, gi_double_from_bits((gi_double_bits(a) & mask) |
                                                                  (gi_double_bits(b) & ~mask)));
}

GI_INLINE gi_pair gi_pair_select(bool condition, gi_pair a, gi_pair b) {
    return gi_pair_of(gi_blend(condition, a.high, b.high), gi_blend(condition, a.low, b.low));
}

/* For finite x > 0. The second order matters where the logarithm is nearly 0. */
GI_INLINE gi_pair gi_pair_log(gi_pair x) {
    gi_pair logarithm = gi_log_as_pair(x.high);
    double excess = x.low / x.high;
    logarithm.low += gi_fma(-0.5 * excess, excess, excess);
    return gi_exact_sum(logarithm.high, logarithm.low);
}

/* log gamma(x) - (x - 1/2) log x + x - log sqrt(2 pi), for x >= GI_STIRLING_FROM. */
GI_INLINE double gi_stirling_error(double x) {
    double inverse = 1 / x;
    return inverse * GI_POLYNOMIAL(gi_stirling_fit, inverse * inverse);
}

/* log gamma(x) / ((x - 1) (x - 2)), for 1/2 <= x <= GI_STIRLING_FROM + 1. */
GI_INLINE double gi_gammaln_ratio(double x) {
    return GI_POLYNOMIAL(gi_gammaln_top, x) / GI_POLYNOMIAL(gi_gammaln_bottom, x);
}

/* log a!, for a <= GI_STIRLING_FROM. It keeps its relative accuracy as a goes to 0. */
GI_INLINE double gi_log_small_factorial(double a) {
    return a * (a - 1) * gi_gammaln_ratio(a + 1);
}

/* a! = (base / e)^a root exp(rest) for a large a, which is then the base. A small one has the base
 * 1, and no e. */
typedef struct {
    double base, root, rest;
} gi_factorial;

GI_INLINE gi_factorial gi_factorial_of(double a) {
    double far = GI_LOG_SQRT_TWO_PI + gi_stirling_error(a), near = gi_log_small_factorial(a);
    gi_factorial parts;
    const bool is_large = a >= GI_STIRLING_FROM;
    parts.base = gi_blend(is_large, a, 1);
    parts.root = sqrt(parts.base);
    parts.rest = gi_blend(is_large, far, near);
    return parts;
}

/* A term of a distribution is exp(exponent) / root. */
typedef struct {
    gi_pair exponent;
    double root;
    double deviance; /* x - a - a log(x / a), if a is large */
} gi_mass;

/* x^a e^-x / a!, for finite x > 0 and a >= 0. Taking out the deviance, which is small at the peak,
 * leaves nothing to cancel (Loader, Fast and accurate computation of binomial probabilities). */
GI_INLINE gi_mass gi_poisson_term(double a, gi_pair x) {
    const gi_factorial parts = gi_factorial_of(a);
    const gi_pair base = gi_pair_of(parts.base, 0),
                  gap = gi_pair_plus(x, gi_blend(a >= GI_STIRLING_FROM, -a, 0));
    gi_pair power = gi_pair_scale(gi_pair_log(gi_pair_divide(x, base)), a);
    gi_pair deviance = gi_pair_add(gap, gi_pair_negative(power));
    /* So near to the peak of a huge a, even pairs cancel. */
    gi_pair d = gi_pair_divide(gap, base), half = gi_pair_multiply(gap, gi_pair_scale(d, 0.5));
    half = gi_ordered_sum(half.high, half.low + half.high * d.high * gi_fma(d.high, 0.5, -2.0 / 3));
    deviance = gi_pair_select((a >= GI_STIRLING_FROM) & (fabs(d.high) < 0x1p-24), half, deviance);
    gi_mass term = {gi_pair_negative(gi_pair_plus(deviance, parts.rest)), parts.root,
                    deviance.high};
    term.exponent.high = isnan(term.exponent.high) ? -INFINITY : term.exponent.high; /* overflow */
    return term;
}

GI_OUTLINE gi_mass gi_one_poisson_term(double a, gi_pair x) {
    return gi_poisson_term(a, x);
}

GI_INLINE double gi_mass_value(gi_mass term) {
    return gi_exp_of_pair(term.exponent) / term.root;
}

/* x^a y^b (a + b)! / (a! b!), where x + y = 1, as a ratio of Poisson's terms. With the mean a + b,
 * their deviances add up to its own. But any mean serves, and a whole one scales a subnormal x
 * exactly. */
GI_INLINE gi_mass gi_binomial_term(double a, double b, gi_pair x, gi_pair y,
                                   gi_mass (*poisson)(double, gi_pair)) {
    const bool is_tiny = (a + b < 1) | ((x.high < 0x1p-960) & (a + b < 0x1p52));
    const gi_pair mean = gi_pair_select(is_tiny, gi_pair_of(ceil(a + b), 0), gi_exact_sum(a, b));
    const gi_mass first = poisson(a, gi_pair_multiply(x, mean));
    const gi_mass second = poisson(b, gi_pair_multiply(y, mean));
    const gi_mass both = poisson(a + b, gi_pair_of(mean.high, 0));
    gi_mass term = {gi_pair_add(first.exponent, second.exponent),
                    first.root * (second.root / both.root), first.deviance + second.deviance};
    term.exponent = gi_pair_add(term.exponent, gi_pair_negative(both.exponent));
    term.exponent.high = isnan(term.exponent.high) ? -INFINITY : term.exponent.high;
    return term;
}

GI_OUTLINE gi_mass gi_one_binomial_term(double a, double b, gi_pair x, gi_pair y) {
    return gi_binomial_term(a, b, x, y, gi_one_poisson_term);
}

#endif
