/* The regularised incomplete gamma functions P and Q. Their tails are multiples of Poisson's term.
 */
#ifndef GI_INCOMPLETE_GAMMA_H
#define GI_INCOMPLETE_GAMMA_H

#include "special/tails.h"

/* P over the term (DLMF 8.7.1). */
GI_INLINE double gi_gamma_series(double a, double x) {
    double term = 1, sum = 1;
    GI_NO_UNROLL
    for (int k = 1; k < GI_TAIL_STEPS && term > GI_TAIL_ERROR * sum; k += 2) {
        const double step = x / ((a + k) * (a + (k + 1))), odd = term * (step * (a + (k + 1)));
        term *= step * x;
        sum += odd + term;
    }
    return sum;
}

/* Q over the term, by the even part of Legendre's fraction (DLMF 8.9.2). It is summed as the
 * differences of its convergents, so that no step waits for a division. */
GI_INLINE double gi_gamma_fraction(double a, double x) {
    const double unit = 1 / ((x - a) + 1);
    double before = 1, bottom = 1, top = 1, sum = 1, change = 1;
    GI_NO_UNROLL
    for (int k = 1; k < GI_TAIL_STEPS && fabs(change) > GI_TAIL_ERROR * sum; k++) {
        const double above = (k * unit) * ((a - k) * unit);
        const double next = gi_fma(gi_fma(2 * k, unit, 1), bottom, above * before);
        top *= -above;
        change = top / (next * bottom);
        sum += change;
        before = bottom;
        bottom = next;
    }
    return a * unit * sum;
}

/* Q for a < 1 and x < 2, where P may be nearly 1 (DLMF 8.7.3). */
GI_INLINE double gi_gamma_corner(double a, double x) {
    const double excess = gi_fn_expm1(a * gi_fn_log(x) - gi_log_small_factorial(a));
    double power = 1, sum = 0;
    GI_NO_UNROLL
    for (int k = 1; k < GI_TAIL_STEPS && fabs(power) > GI_TAIL_ERROR; k++) {
        power *= -x / k;
        sum += power / (a + k);
    }
    return -excess - (1 + excess) * a * sum;
}

GI_OUTLINE double gi_gamma_tail(double a, double x, double term, double deviance, bool is_upper) {
    if (!(a > 0 && x > 0 && a < INFINITY && x < INFINITY))
        return a >= 0 && x >= 0 && a != x ? (x > a) != is_upper : NAN;
    if (a < 1 && x < 2 && is_upper)
        return gi_gamma_corner(a, x);
    if (term == 0)
        return (x > a) != is_upper;
    if (a >= 20 && deviance < 0.3 * a) {
        const int terms = sizeof gi_gamma_uniform_series / sizeof(double);
        const double tail =
            gi_temme_tail(gi_gamma_uniform_series, terms, a, deviance, x > a ? 1 : -1);
        return gi_tail_or_rest(term * tail, (x > a) == is_upper);
    }
    /* The series is the quicker, for as long as 1 - P keeps its digits. */
    const bool is_beyond = x >= (a < 1 ? 2 : a + 2);
    const double tail = is_beyond ? gi_gamma_fraction(a, x) : gi_gamma_series(a, x);
    return gi_tail_or_rest(term * tail, is_beyond == is_upper);
}

GI_OUTLINE double gi_incomplete_gamma(double a, double x, bool is_upper) {
    const gi_mass term = gi_one_poisson_term(a, gi_pair_of(x, 0));
    return gi_gamma_tail(a, x, gi_mass_value(term), term.deviance, is_upper);
}

#ifndef __CUDACC_RTC__
GI_OUTLINE void gi_incomplete_gamma_lanes(double *restrict out, const double *restrict a,
                                          const double *restrict x, bool is_upper) {
    double deviances[GI_LANES];
    GI_EACH {
        const gi_mass term = gi_poisson_term(a[l], gi_pair_of(x[l], 0));
        out[l] = gi_mass_value(term);
        deviances[l] = term.deviance;
    }
    GI_EACH out[l] = gi_gamma_tail(a[l], x[l], out[l], deviances[l], is_upper);
}
#endif

GI_BINARY_FORMS(gammainc, gi_incomplete_gamma(a, b, false),
                gi_incomplete_gamma_lanes(out, a, b, false))
GI_BINARY_FORMS(gammaincc, gi_incomplete_gamma(a, b, true),
                gi_incomplete_gamma_lanes(out, a, b, true))

/* Bounds */

/* Where a tail underflows, the first step of its series or its fraction is nearly all of it. */
GI_OUTLINE double gi_end_of_gamma_tail(double a, double x, bool is_upper) {
    if (x > 0 && x < GI_TINY) {
        const double logarithm = a * gi_wide_log(x) - gi_fn_gammaln(a + 1);
        return is_upper ? -gi_fn_expm1(logarithm) : gi_wide_exp(logarithm);
    }
    const double value = gi_incomplete_gamma(a, x, is_upper);
    if (value >= GI_TINY || x == 0 || x == INFINITY)
        return value;
    const gi_mass term = gi_one_poisson_term(a, gi_pair_of(x, 0));
    const double factor = (is_upper ? a : a + 1) / (fabs(x - a) + 1) / term.root;
    return gi_wide_exp(gi_greater(term.exponent.high, -GI_LOG_MOST) +
                       gi_end_of_log(gi_greater(factor, GI_TINY)));
}

/* How many standard deviations x lies above a. A gentle power of x has no step below a. */
GI_INLINE double gi_gamma_score(double a, double x, bool is_gentle) {
    return is_gentle && x < a ? 0 : copysign(sqrt(2 * gi_rough_deviance(a, x, x - a)), x - a);
}

/* P rises with x and falls with a. */
GI_OUTLINE gi_bound gi_bound_gamma_tail(gi_bound a, gi_bound x, bool is_upper) {
    const double a_lo = gi_end_of_shape(a.lo), a_hi = gi_end_of_shape(a.hi);
    const double x_lo = gi_greater(x.lo, 0), x_hi = gi_greater(x.hi, 0);
    const bool is_gentle = a_hi <= GI_GENTLE_POWER;
    const double scores =
        gi_gamma_score(a_lo, x_hi, is_gentle) - gi_gamma_score(a_hi, x_lo, is_gentle);
    const double decay = a_lo < a_hi ? (a_lo - a_hi) * gi_end_of_log(x_hi) : 0; /* of x^a, with a */
    int approach = gi_power_approach(a, x, 0, x.lo >= 0);
    if (gi_is_sharp_step(scores, a.marks | x.marks) || decay > gi_resolved_range(a.marks))
        approach |= GI_DIPS;
    const double first = gi_end_of_gamma_tail(a_hi, x_lo, is_upper);
    const double last = gi_end_of_gamma_tail(a_lo, x_hi, is_upper);
    return gi_bound_with_shape(
        gi_bound_near_pole(x, first, last, approach, a_lo < 1 ? x_lo : INFINITY), a);
}

GI_INLINE gi_bound gi_bound_gammainc(gi_bound a, gi_bound x) {
    return gi_bound_gamma_tail(a, x, false);
}

GI_INLINE gi_bound gi_bound_gammaincc(gi_bound a, gi_bound x) {
    return gi_bound_gamma_tail(a, x, true);
}

#endif
