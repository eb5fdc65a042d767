/* The logarithms of the gamma and beta densities, which are the slopes of the incomplete functions.
 * Large shapes go by Poisson's terms, and do not cancel. Outside the support they are NaN. */
#ifndef GI_DENSITIES_H
#define GI_DENSITIES_H

#include "special/beta.h"
#include "special/digamma.h"

/* A power of 0 is 1 even at 0. */
GI_INLINE double gi_log_of_power(double power, double logarithm) {
    return power == 0 && !isnan(logarithm) ? 0 : power * logarithm;
}

GI_OUTLINE double gi_gamma_logpdf(double a, double x) {
    if (!(a > 0) || x == INFINITY)
        return a > 0 ? -INFINITY : NAN;
    if (!(a >= GI_STIRLING_FROM && x > 1e-290 * a))
        return gi_log_of_power(a - 1, gi_fn_log(x)) - x - gi_fn_gammaln(a);
    const gi_mass term = gi_one_poisson_term(a, gi_pair_of(x, 0));
    return term.exponent.high + gi_fn_log(term.root / x);
}

GI_OUTLINE double gi_beta_logpdf(double a, double b, double x) {
    if (!(a > 0 && b > 0))
        return NAN;
    if (!(gi_lesser(a, b) >= GI_STIRLING_FROM && a + b < INFINITY && x > 1e-290 && x < 1))
        return gi_log_of_power(a - 1, gi_fn_log(x)) + gi_log_of_power(b - 1, gi_fn_log1p(-x)) -
               gi_any_betaln(a, b);
    const gi_mass term = gi_one_binomial_term(a, b, gi_pair_of(x, 0), gi_ordered_sum(1, -x));
    return term.exponent.high + (gi_fn_log(term.root) - gi_fn_log(x * (1 - x)));
}

GI_BINARY(gamma_logpdf, gi_gamma_logpdf)
GI_TERNARY_FORMS(beta_logpdf, gi_beta_logpdf(a, b, c),
                 GI_EACH_LANE(gi_beta_logpdf(a[i], b[i], c[i])))

/* Bounds. Both are concave in their shapes, so they are least at a corner, and lie below a tangent
 * there. For given shapes, they and those tangents turn at most once in x. */

/* As in gi_end_of_log, it is finite at 0. The nearest plain x is moved to a code by its power. */
GI_INLINE double gi_plain_end(double x) {
    return gi_within(x, GI_TINY, GI_HUGE);
}

GI_INLINE double gi_log_beyond_plain(double x) {
    return x < GI_TINY ? gi_end_of_log(x) + GI_LOG_TINY : 0;
}

GI_OUTLINE double gi_end_of_gamma_logpdf(double a, double x) {
    return x == INFINITY ? -x
                         : gi_gamma_logpdf(a, gi_plain_end(x)) + (a - 1) * gi_log_beyond_plain(x);
}

GI_OUTLINE double gi_end_of_beta_logpdf(double a, double b, double x) {
    const double inside = gi_lesser(gi_plain_end(x), 1 - 0x1p-53);
    return gi_beta_logpdf(a, b, inside) + (a - 1) * gi_log_beyond_plain(x) +
           (x < 1 ? 0 : (b - 1) * (gi_end_of_log(0) + 53 * GI_LN2));
}

/* Adds what an operand brings, in which a logarithm is singular at `point`, if `is_singular`. */
GI_OUTLINE gi_bound gi_bound_with_logarithm(gi_bound y, gi_bound u, double point,
                                            bool is_singular) {
    if (u.lo == u.hi)
        return y;
    const gi_bound own =
        gi_bound_near_pole(u, y.lo, y.hi, is_singular ? gi_approach_to(u, point) : 0,
                           is_singular ? gi_nearest(u, point) : INFINITY);
    return gi_bound_marked(gi_bound_of(y.lo, y.hi, y.doubt + own.doubt), y.marks | own.marks);
}

GI_INLINE bool gi_is_one(gi_bound u) {
    return u.lo == 1 && u.hi == 1;
}

GI_OUTLINE gi_bound gi_bound_gamma_logpdf(gi_bound a, gi_bound x) {
    const double a_lo = gi_within(a.lo, 1e-300, 1e300), a_hi = gi_within(a.hi, 1e-300, 1e300);
    const double x_lo = gi_greater(x.lo, 0), x_hi = gi_greater(x.hi, 0);
    double least = INFINITY, most = -INFINITY, edge = -INFINITY;
    GI_NO_UNROLL
    for (int end = 0; end <= (a_lo < a_hi); end++) {
        const double shape = end ? a_hi : a_lo;
        const double first = gi_end_of_gamma_logpdf(shape, x_lo),
                     last = gi_end_of_gamma_logpdf(shape, x_hi);
        least = gi_minimum(least, gi_minimum(first, last));
        edge = gi_greater(edge, gi_greater(first, last));
        const double mode = gi_within(shape - 1, x_lo, x_hi), middle = x_lo / 2 + x_hi / 2;
        const double touch = gi_within(middle + (middle > 0.1 ? 0.5 : 0.2), a_lo, a_hi);
        const double rise =
            shape == touch ? 0 : (shape - touch) * (gi_end_of_log(mode) - gi_fn_psi(touch));
        most = gi_maximum(most, gi_end_of_gamma_logpdf(touch, mode) + rise);
    }
    const gi_bound y =
        gi_bound_with_logarithm(gi_bound_peaked(gi_bound_of(least, most, 0), edge), a, 0, true);
    return gi_bound_with_logarithm(y, x, 0, !gi_is_one(a) || x.lo < 0);
}

GI_OUTLINE gi_bound gi_bound_beta_logpdf(gi_bound a, gi_bound b, gi_bound x) {
    const double a_lo = gi_within(a.lo, 1e-300, 1e300), a_hi = gi_within(a.hi, 1e-300, 1e300);
    const double b_lo = gi_within(b.lo, 1e-300, 1e300), b_hi = gi_within(b.hi, 1e-300, 1e300);
    const double x_lo = gi_within(x.lo, 0, 1), x_hi = gi_within(x.hi, 0, 1);
    const double middle = x_lo / 2 + x_hi / 2, odds = middle / (1 - middle);
    const double a_touch = gi_within(b_lo * odds + 0.5, a_lo, a_hi);
    const double b_touch = gi_within(a_touch / odds + 0.5, b_lo, b_hi);
    const bool varies = a_lo < a_hi || b_lo < b_hi;
    const double both = varies ? gi_fn_psi(a_touch + b_touch) : 0;
    double least = INFINITY, most = -INFINITY, edge = -INFINITY;
    GI_NO_UNROLL
    for (int corner = 0; corner < 12; corner++) {
        if ((corner & 1 && a_lo == a_hi) || (corner & 2 && b_lo == b_hi) ||
            (corner >= 4 && x_lo == x_hi))
            continue;
        const double p = corner & 1 ? a_hi : a_lo, q = corner & 2 ? b_hi : b_lo;
        const double turn = gi_within((p - 1) / (p + q - 2), x_lo, x_hi);
        const double t = corner < 4 ? x_lo : corner < 8 ? x_hi : turn;
        double value = gi_end_of_beta_logpdf(p, q, t);
        least = gi_minimum(least, value);
        edge = corner < 8 ? gi_greater(edge, value) : edge;
        if (p != a_touch || q != b_touch)
            value = gi_end_of_beta_logpdf(a_touch, b_touch, t) +
                    (p - a_touch) * (gi_end_of_log(t) + both - gi_fn_psi(a_touch)) +
                    (q - b_touch) * (gi_end_of_log(1 - t) + both - gi_fn_psi(b_touch));
        most = gi_maximum(most, value);
    }
    gi_bound y =
        gi_bound_with_logarithm(gi_bound_peaked(gi_bound_of(least, most, 0), edge), a, 0, true);
    y = gi_bound_with_logarithm(y, b, 0, true);
    y = gi_bound_with_logarithm(y, x, 0, !gi_is_one(a) || x.lo < 0);
    return gi_bound_with_logarithm(y, x, 1, !gi_is_one(b) || x.hi > 1);
}

#endif
