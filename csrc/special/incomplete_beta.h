/* The regularised incomplete beta function I, its complement, and Student's distribution.
 *
 * Both x and y = 1 - x are pairs, so that neither tail suffers from the other's rounding. */
#ifndef GI_INCOMPLETE_BETA_H
#define GI_INCOMPLETE_BETA_H

#include "special/beta.h"
#include "special/tails.h"

/* x^a y^b / B(a, b) over I, where lambda = a y - b x >= 0. The fraction is the even part of DLMF
 * 8.17.22, in a form that does not cancel (DiDonato and Morris, ACM TOMS 18, 1992). */
GI_OUTLINE double gi_beta_fraction(double a, double b, double x, double y, double lambda) {
    double sum = a / (a + 1) * (lambda + 1), change = -1, ratio = 0, inverse = 1 / (a + 1);
    GI_NO_UNROLL
    for (int k = 1; k < GI_TAIL_STEPS; k++) {
        const double step = k * ((b - k) * x * inverse);
        const double above = step * ((a + (k - 1)) * inverse) * ((a + b + (k - 1)) * x);
        inverse = 1 / (a + (2 * k + 1));
        const double below = k + step + (a + k) * inverse * (lambda + 1 + k * (1 + y));
        const double carried = above * (k > 1 ? ratio : 1);
        ratio = 1 / (below + (k > 1 ? carried : 0));
        change *= -carried * ratio;
        sum += change;
        if (!(fabs(change) > GI_TAIL_ERROR * sum))
            break;
    }
    return sum;
}

/* The same for a whole b, from the binomial distribution's few terms (DLMF 8.17.5). */
GI_INLINE double gi_beta_finite_sum(double a, int b, double x, double y) {
    const double odds = x / y;
    double term = 1, sum = 1;
    GI_NO_UNROLL
    for (int k = 1; k < b; k++) {
        term *= (b - k) * odds / (a + k);
        sum += term;
    }
    return a * y / sum;
}

GI_INLINE bool gi_is_small_count(double a) {
    return a <= 32 && a == floor(a);
}

/* The tail over the binomial term, for large shapes with the shares p and q of their sum.
 *
 * With x = p + p q u, the density's factor is z / u, and u u' = z (1 + (q - p) u - p q u^2) gives
 * the series of u and of its square. */
GI_OUTLINE double gi_beta_uniform(double p, double q, double m, double deviance, double sign) {
    enum { TERMS = 20 };
    double u[TERMS + 1], square[TERMS + 2], f[TERMS];
    u[1] = square[2] = f[0] = 1;
    square[1] = 0;
    GI_NO_UNROLL
    for (int k = 2; k <= TERMS; k++) {
        double cross = 0, rest = 0;
        GI_NO_UNROLL
        for (int j = 2; j < k; j++) {
            cross = gi_fma(u[j], u[k + 1 - j], cross);
            rest = gi_fma(u[j], f[k - j], rest);
        }
        square[k + 1] = ((q - p) * u[k - 1] - p * q * square[k - 1]) * (2.0 / (k + 1));
        u[k] = 0.5 * (square[k + 1] - cross);
        f[k - 1] = -(rest + u[k]);
    }
    return gi_temme_tail(f, TERMS, m, deviance, sign);
}

/* log(x^a / (a B(a, b))) for a < 2, with an error that is small beside a. Each difference between
 * b and a + b is taken in closed form, after the recurrence has made b large. */
GI_OUTLINE double gi_beta_corner_exponent(double a, double b, double x) {
    double product = 1, excess = 0; /* of the factors b + k, and of a + b + k over that */
    GI_NO_UNROLL
    for (int k = 0; k < (int)GI_STIRLING_FROM && b < GI_STIRLING_FROM; k++) {
        excess = gi_fma(excess, a + b, a * product);
        product *= b;
        b += 1;
    }
    const double r = 1 / b, s = 1 / (a + b);
    double value = 0, slope = 0; /* Stirling's series at r^2, and its divided difference to s^2 */
    GI_NO_UNROLL
    for (int k = sizeof gi_stirling_fit / sizeof(double) - 1; k >= 0; k--) {
        slope = gi_fma(slope, s * s, value);
        value = gi_fma(value, r * r, gi_stirling_fit[k]);
    }
    const double errors = -a * r * s * gi_fma(s * (r + s), slope, value), d = a * r;
    const double growth = d < 1e-17 ? -0.5 * d : (b - 0.5) * gi_fn_log1p(d) - a;
    const double power = x < 1e-290 ? gi_fn_log(x) + gi_fn_log(a + b) : gi_fn_log(x * (a + b));
    return a * power + growth + errors - gi_log_small_factorial(a) -
           (excess > 0 ? gi_fn_log1p(excess / product) : 0);
}

/* Either tail for a < 2 and small x, where I may be nearly 1 (DLMF 8.17.7). */
GI_OUTLINE double gi_beta_corner(double a, double b, double x, double exponent, bool is_upper) {
    const double excess = gi_fn_expm1(exponent);
    double power = 1, sum = 0;
    GI_NO_UNROLL
    for (int k = 1; k < GI_TAIL_STEPS && fabs(power) > GI_TAIL_ERROR; k++) {
        power *= (k - b) * x / k;
        sum += power / (a + k);
    }
    const double rest = (1 + excess) * a * sum;
    return gi_tail_or_rest(is_upper ? -excess - rest : (1 + excess) + rest, true);
}

GI_INLINE bool gi_is_beta_corner(double a, double b, double x) {
    return a < 2 && x <= 0.5 && b * x <= 2;
}

/* `tail` starts as the binomial term. */
GI_OUTLINE double gi_beta_tail(double a, double b, gi_pair x, gi_pair y, double tail,
                               double deviance, bool is_upper) {
    if (!(a >= 0 && b >= 0 && x.high >= 0 && y.high >= 0) || (a == b && (a == 0 || a == INFINITY)))
        return NAN;
    if (a == 0 || b == INFINITY) /* all the mass is at 0 */
        return (x.high > 0) != is_upper;
    if (b == 0 || a == INFINITY || x.high == 0 || y.high == 0)
        return (y.high == 0) != is_upper;
    const bool is_left = gi_is_beta_corner(a, b, x.high);
    const bool is_finite_sum = gi_is_small_count(a) && gi_is_small_count(b);
    if (!is_finite_sum && (is_left || gi_is_beta_corner(b, a, y.high))) {
        const double near = is_left ? a : b, far = is_left ? b : a, t = is_left ? x.high : y.high;
        const double exponent = gi_beta_corner_exponent(near, far, t);
        if (exponent > -2)
            return gi_beta_corner(near, far, t, exponent, is_upper == is_left);
    }
    const double lambda = gi_pair_add(gi_pair_scale(y, a), gi_pair_scale(x, -b)).high;
    const bool is_beyond = lambda < 0;

    if (a + b == INFINITY) /* the step is far finer than float64 */
        return lambda == 0 ? 0.5 : is_beyond != is_upper;
    const double p = a / (a + b), q = b / (a + b), m = a < b ? a * q : b * p;

    const double near = is_beyond ? b : a, far = is_beyond ? a : b;
    const double t = is_beyond ? y.high : x.high, rest = is_beyond ? x.high : y.high;
    if (is_finite_sum)
        tail *= m / gi_beta_finite_sum(near, (int)far, t, rest);
    else if (m >= 50 && deviance < 0.125 * m)
        tail *= gi_beta_uniform(p, q, m, deviance, is_beyond ? 1 : -1);
    else if (tail > 0)
        tail *= m / gi_beta_fraction(near, far, t, rest, fabs(lambda));
    return gi_tail_or_rest(tail, is_beyond == is_upper);
}

GI_OUTLINE double gi_one_beta_tail(double a, double b, gi_pair x, gi_pair y, bool is_upper) {
    const gi_mass term = gi_one_binomial_term(a, b, x, y);
    return gi_beta_tail(a, b, x, y, gi_mass_value(term), term.deviance, is_upper);
}

GI_INLINE double gi_incomplete_beta(double a, double b, double x, bool is_upper) {
    return gi_one_beta_tail(a, b, gi_pair_of(x, 0), gi_ordered_sum(1, -x), is_upper);
}

/* Beyond these, the degrees of freedom make no difference, and the tail is a power of t. */
#define GI_LEAST_FREEDOM 1e-50
#define GI_MOST_FREEDOM 1e25
#define GI_STUDENT_REACH 1e100

/* Student's tail is I(df / 2, 1 / 2) / 2 at x = df / (df + t^2). */
typedef struct {
    double a;
    gi_pair x, y;
} gi_student_point;

GI_INLINE gi_student_point gi_student_point_of(double df, double t) {
    df = gi_within(df, GI_LEAST_FREEDOM, GI_MOST_FREEDOM);
    const double size = gi_lesser(fabs(t), GI_STUDENT_REACH);
    const gi_pair square = gi_exact_product(size, size), sum = gi_pair_plus(square, df);
    const gi_student_point point = {0.5 * df, gi_pair_divide(gi_pair_of(df, 0), sum),
                                    gi_pair_divide(square, sum)};
    return point;
}

GI_INLINE double gi_stdtr_from(double df, double t, double tails) {
    if (!(df > 0) || isnan(t))
        return NAN;
    if (fabs(t) > GI_STUDENT_REACH)
        tails *= gi_fn_power(GI_STUDENT_REACH / fabs(t), df);
    return gi_tail_or_rest(0.5 * tails, t < 0);
}

GI_OUTLINE double gi_stdtr(double df, double t) {
    const gi_student_point at = gi_student_point_of(df, t);
    return gi_stdtr_from(df, t, gi_one_beta_tail(at.a, 0.5, at.x, at.y, false));
}

/* On the CPU the binomial terms vectorise. */
#ifndef __CUDACC_RTC__

GI_OUTLINE void gi_beta_tail_lanes(double *restrict out, const double *restrict a,
                                   const double *restrict b, const gi_pair *restrict x,
                                   const gi_pair *restrict y, bool is_upper) {
    double deviances[GI_LANES];
    GI_EACH {
        const gi_mass term = gi_binomial_term(a[l], b[l], gi_pair_of(x[l].high, x[l].low),
                                              gi_pair_of(y[l].high, y[l].low), gi_poisson_term);
        out[l] = gi_mass_value(term);
        deviances[l] = term.deviance;
    }
    GI_EACH out[l] = gi_beta_tail(a[l], b[l], x[l], y[l], out[l], deviances[l], is_upper);
}

GI_INLINE void gi_incomplete_beta_lanes(double *out, const double *a, const double *b,
                                        const double *t, bool is_upper) {
    gi_pair x[GI_LANES], y[GI_LANES];
    GI_EACH {
        x[l] = gi_pair_of(t[l], 0);
        y[l] = gi_ordered_sum(1, -t[l]);
    }
    gi_beta_tail_lanes(out, a, b, x, y, is_upper);
}

GI_INLINE void gi_stdtr_lanes(double *out, const double *df, const double *t) {
    double a[GI_LANES], b[GI_LANES];
    gi_pair x[GI_LANES], y[GI_LANES];
    GI_EACH {
        const gi_student_point at = gi_student_point_of(df[l], t[l]);
        a[l] = at.a, b[l] = 0.5, x[l] = at.x, y[l] = at.y;
    }
    gi_beta_tail_lanes(out, a, b, x, y, false);
    GI_EACH out[l] = gi_stdtr_from(df[l], t[l], out[l]);
}

#endif

GI_TERNARY_FORMS(betainc, gi_incomplete_beta(a, b, c, false),
                 gi_incomplete_beta_lanes(out, a, b, c, false))
GI_TERNARY_FORMS(betaincc, gi_incomplete_beta(a, b, c, true),
                 gi_incomplete_beta_lanes(out, a, b, c, true))
GI_BINARY_FORMS(stdtr, gi_stdtr(a, b), gi_stdtr_lanes(out, a, b))

/* Bounds */

/* The logarithm of a far lower tail, from the first step of its fraction. */
GI_OUTLINE double gi_log_far_beta_tail(double a, double b, double log_x, double log_y,
                                       double lambda) {
    const double logarithm =
        a * log_x + b * log_y - gi_any_betaln(a, b) - gi_fn_log(a / (a + 1) * (fabs(lambda) + 1));
    return gi_greater(logarithm, -GI_LOG_MOST);
}

GI_OUTLINE double gi_end_of_beta_tail(double a, double b, double x, bool is_upper) {
    const double value = gi_incomplete_beta(a, b, x, is_upper), lambda = a - (a + b) * x;
    if (x == 0 || x == 1 || (value >= GI_TINY && x >= GI_TINY))
        return value;
    const double log_x = gi_wide_log(x), log_y = gi_fn_log1p(-x);
    if (x < GI_TINY) {
        const double lower = gi_lesser(gi_log_far_beta_tail(a, b, log_x, log_y, lambda), 0);
        return is_upper ? -gi_fn_expm1(lower) : gi_wide_exp(lower);
    }
    const double logarithm = is_upper ? gi_log_far_beta_tail(b, a, log_y, log_x, lambda)
                                      : gi_log_far_beta_tail(a, b, log_x, log_y, lambda);
    return gi_wide_exp(gi_lesser(logarithm, -GI_LOG_TINY));
}

/* How many standard deviations x lies above the mean. Gentle powers have no step on their side. */
GI_OUTLINE double gi_beta_score(double a, double b, double x, double most_a, double most_b) {
    const double sum = a + b, gap = b * x - a * (1 - x);
    if ((gap < 0 ? most_a : most_b) <= GI_GENTLE_POWER)
        return 0;
    const double deviance =
        gi_rough_deviance(a, gi_times(x, sum), gap) + gi_rough_deviance(b, sum * (1 - x), -gap);
    return copysign(sqrt(2 * deviance), gap);
}

/* I rises with x and b, and falls with a. */
GI_OUTLINE gi_bound gi_bound_beta_tail(gi_bound a, gi_bound b, gi_bound x, bool is_upper) {
    const double a_lo = gi_end_of_shape(a.lo), a_hi = gi_end_of_shape(a.hi);
    const double b_lo = gi_end_of_shape(b.lo), b_hi = gi_end_of_shape(b.hi);
    const double x_lo = gi_within(x.lo, 0, 1), x_hi = gi_within(x.hi, 0, 1);
    const int marks = a.marks | b.marks | x.marks;
    const double scores =
        gi_beta_score(a_lo, b_hi, x_hi, a_hi, b_hi) - gi_beta_score(a_hi, b_lo, x_lo, a_hi, b_hi);
    const double decay =
        (a_lo - a_hi) * gi_end_of_log(x_hi) + (b_lo - b_hi) * gi_end_of_log(1 - x_lo);
    int approach = gi_power_approach(a, x, 0, x.lo >= 0) | gi_power_approach(b, x, 1, x.hi <= 1);
    if (gi_is_sharp_step(scores, marks) ||
        (gi_lesser(a_hi, b_hi) <= GI_GENTLE_POWER && decay > gi_resolved_range(marks)) ||
        a_hi + b_hi > gi_resolved_ratio(marks) * (a_lo + b_lo))
        approach |= GI_DIPS;
    const double first = gi_end_of_beta_tail(a_hi, b_lo, x_lo, is_upper);
    const double last = gi_end_of_beta_tail(a_lo, b_hi, x_hi, is_upper);
    const double scale = gi_lesser(a_lo < 1 ? x_lo : INFINITY, b_lo < 1 ? 1 - x_hi : INFINITY);
    const gi_bound y = gi_bound_near_pole(x, first, last, approach, scale);
    return gi_bound_with_shape(gi_bound_with_shape(y, a), b);
}

GI_INLINE gi_bound gi_bound_betainc(gi_bound a, gi_bound b, gi_bound x) {
    return gi_bound_beta_tail(a, b, x, false);
}

GI_INLINE gi_bound gi_bound_betaincc(gi_bound a, gi_bound b, gi_bound x) {
    return gi_bound_beta_tail(a, b, x, true);
}

/* log(1 + t^2 / df), where t may be a code. */
GI_OUTLINE double gi_student_decay(double df, double t) {
    return fabs(t) < GI_STUDENT_REACH ? gi_fn_log1p(t * t / df)
                                      : 2 * gi_wide_log(t) - gi_wide_log(df);
}

GI_OUTLINE double gi_end_of_stdtr(double df, double t) {
    const double value = gi_stdtr(df, t);
    if (isinf(t) || (fabs(t) < GI_HUGE && value >= GI_TINY))
        return value;
    const double decay = gi_student_decay(df, t), y = -gi_fn_expm1(-decay);
    const double lambda = 0.5 * ((df + 1) * y - 1);
    const double tail =
        gi_wide_exp(gi_log_far_beta_tail(0.5 * df, 0.5, -decay, gi_fn_log(y), lambda) - GI_LN2);
    return t < 0 ? tail : 1 - tail;
}

GI_INLINE double gi_student_score(double df, double t) {
    return copysign(sqrt(df * gi_student_decay(df, t)), t);
}

/* It rises with t, and its tails shrink as df grows. They are like the normal distribution's until
 * t^2 is about df, and then change on the scale of t. */
GI_OUTLINE gi_bound gi_bound_stdtr(gi_bound df, gi_bound t) {
    const double few = gi_within(df.lo, GI_LEAST_FREEDOM, GI_MOST_FREEDOM);
    const double many = gi_within(df.hi, GI_LEAST_FREEDOM, GI_MOST_FREEDOM);
    const double at_lo = t.lo < 0 ? many : few, at_hi = t.hi < 0 ? few : many;
    const double scores = gi_student_score(at_hi, t.hi) - gi_student_score(at_lo, t.lo);
    const double scale = gi_greater(gi_nearest(t, 0), gi_lesser(sqrt(few), 1));
    int approach = gi_approach_to(df, 0);
    if (gi_is_sharp_step(scores, df.marks | t.marks) ||
        t.hi - t.lo > scale * gi_resolved_range(t.marks))
        approach |= GI_DIPS;
    const double least = gi_end_of_stdtr(at_lo, t.lo), most = gi_end_of_stdtr(at_hi, t.hi);
    return gi_bound_with_shape(gi_bound_near_pole(t, least, most, approach, INFINITY), df);
}

#endif
