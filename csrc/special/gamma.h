/* The gamma function, its logarithm and its reciprocal. */
#ifndef GI_GAMMA_H
#define GI_GAMMA_H

#include "special/stirling.h"

GI_INLINE bool gi_is_gamma_pole(double x) {
    return (x <= 0) & (x == floor(x));
}

/* The GPU takes CUDA's own. SciPy keeps the sign of an infinity. */
#ifdef __CUDACC_RTC__

GI_OUTLINE double gi_gammaln(double x) {
    return isinf(x) ? x : lgamma(x);
}

GI_OUTLINE double gi_gamma(double x) {
    return tgamma(x);
}

GI_UNARY(gammaln, gi_gammaln)
GI_UNARY(gamma, gi_gamma)

#else

#define GI_GAMMA_SPLIT 24.0 /* the factorials below it are exact */
#define GI_GAMMA_LIMIT 168.0

/* For x > 0. */
GI_INLINE double gi_gammaln_positive(double x) {
    const double logarithm = gi_log(x);
    const bool is_small = x < 0.5;
    double near = (x - 1) * (is_small ? x : x - 2) * gi_gammaln_ratio(is_small ? x + 1 : x);
    double far = gi_fma(x - 0.5, logarithm - 1, (GI_LOG_SQRT_TWO_PI - 0.5) + gi_stirling_error(x));
    near += is_small ? -logarithm : 0;
    return x < GI_STIRLING_FROM ? near : far;
}

/* For x < 0, by DLMF 5.5.3. It is NaN at the poles, and where its terms cancel. */
GI_INLINE double gi_gammaln_reflected(double x) {
    const double wave = gi_log(GI_PI / fabs(x * gi_sin_pi(x - rint(x))));
    const double mirrored = gi_gammaln_positive(-x), value = wave - mirrored;
    return gi_blend((fabs(value) > 0.7 * gi_greater(fabs(wave), mirrored)) & (wave < INFINITY),
                    value, NAN);
}

/* The C library's lgamma writes to a global. */
GI_OUTLINE double gi_gammaln_mended(double x, double value) {
    int sign;
    return !isnan(value) ? value : isinf(x) ? x : lgamma_r(x, &sign);
}

GI_INLINE void gi_gammaln_lanes(double *restrict out, const double *restrict x) {
    int64_t negatives = 0;
    GI_EACH {
        out[l] = gi_gammaln_positive(x[l]);
        negatives += x[l] < 0;
    }
    if (negatives == 0)
        return;
    GI_EACH out[l] = gi_blend(x[l] < 0, gi_gammaln_reflected(x[l]), out[l]);
    GI_EACH out[l] = gi_gammaln_mended(x[l], out[l]);
}

GI_UNARY_FORMS(gammaln,
               x < 0 ? gi_gammaln_mended(x, gi_gammaln_reflected(x)) : gi_gammaln_positive(x),
               gi_gammaln_lanes(out, x))

/* gamma(x), given gamma(|x|) as a fraction (DLMF 5.5.3). */
GI_INLINE double gi_gamma_reflected(double x, double top, double bottom) {
    const double sine = gi_sin_pi(x), above = sine == 0 ? NAN : GI_PI * bottom;
    const double below = -x * sine * top;
    return (x < -0.5 ? above : top) / (x < -0.5 ? below : bottom);
}

/* By the recurrence, from within 1/2 of 1. Each factor is exact. */
GI_INLINE double gi_gamma_near(double x) {
    const double size = fabs(x), steps = (size + GI_ROUNDER) - GI_ROUNDER;
    const double t = steps == 0 ? x : size - steps;
    double product = 1;
    GI_UNROLL
    for (int k = 1; k < (int)GI_GAMMA_SPLIT; k++)
        product *= k < steps ? t + k : 1;
    double reciprocal = gi_fma(t, GI_POLYNOMIAL(gi_rgamma_fit, t), 1);
    return gi_gamma_reflected(x, product, reciprocal * (steps == 0 ? t : 1));
}

GI_INLINE double gi_gamma_far(double x) {
    const double size = fabs(x);
    gi_pair exponent = gi_pair_plus(gi_pair_scale(gi_log_as_pair(size), size - 0.5), -size);
    exponent = gi_pair_plus(exponent, GI_LOG_SQRT_TWO_PI + gi_stirling_error(size));
    return gi_gamma_reflected(x, gi_exp_of_pair(exponent), 1);
}

GI_SPLIT_LIMITED(gamma, gi_gamma_near, GI_GAMMA_SPLIT, gi_gamma_far, GI_GAMMA_LIMIT, tgamma)

#endif

GI_INLINE double gi_rgamma_from(double x, double gamma) {
    const double reciprocal = 1 / gamma, regular = gi_is_gamma_pole(x) ? 0 : reciprocal;
    return fabs(x) < 0x1p-60 ? x : regular;
}

GI_UNARY_FORMS(rgamma, gi_rgamma_from(x, gi_fn_gamma(x)), gi_fn_gamma_lanes(out, x);
               GI_EACH_LANE(gi_rgamma_from(x[i], out[i])))

/* scale u + shift, with its ends and its marks. */
GI_INLINE gi_bound gi_bound_line(gi_bound u, double scale, double shift) {
    gi_bound y = gi_bound_add(gi_bound_scale(u, scale), gi_bound_exactly(shift), 0);
    y = gi_bound_with_ends(y, scale * u.left + shift, scale * u.right + shift);
    return gi_bound_marked(y, u.marks);
}

/* sin(pi u) / pi. The angle is widened by its rounding. */
GI_OUTLINE gi_bound gi_bound_sin_pi(gi_bound u) {
    const gi_bound angle = gi_bound_widen(gi_bound_scale(u, GI_PI), 0x1p-51);
    return gi_bound_scale(gi_bound_sin(gi_bound_marked(angle, u.marks)), 1 / GI_PI);
}

/* A logarithm's peak may lie between samples that look level, so they must not tighten its bound.
 */
GI_INLINE gi_bound gi_bound_peaked(gi_bound y, double most_at_ends) {
    y.marks |= y.hi > most_at_ends + 4 ? GI_UNSEEN_TURN : 0;
    return y;
}

GI_INLINE bool gi_holds_gamma_pole(gi_bound u) {
    return u.lo < 0 && ceil(u.lo) < u.hi;
}

/* The pole that is nearest to a range that holds none. */
GI_INLINE double gi_nearest_gamma_pole(gi_bound u) {
    return u.lo < 0 ? rint(u.lo / 2 + u.hi / 2) : 0;
}

/* log |gamma| is convex between its poles. */
GI_OUTLINE gi_bound gi_bound_gammaln(gi_bound u) {
    if (gi_holds_gamma_pole(u))
        return gi_bound_unknown(INFINITY);
    double a = gi_fn_gammaln(u.lo), b = gi_fn_gammaln(u.hi), most = gi_greater(a, b);
    double middle =
        gi_fn_gammaln(u.lo < 0 ? u.lo / 2 + u.hi / 2 : gi_within(1.4616321449683623, u.lo, u.hi));
    double least = u.lo < 0 ? 2 * middle - most : middle;
    int approach = gi_approach_to(u, gi_nearest_gamma_pole(u));
    return gi_bound_near_pole(u, least, most, approach, gi_nearest(u, 0));
}

GI_OUTLINE gi_bound gi_bound_gamma(gi_bound u) {
    gi_bound logarithm = gi_bound_marked(gi_bound_gammaln(u), u.marks);
    gi_bound size = gi_bound_marked(gi_bound_exp(logarithm), logarithm.marks);
    if (gi_holds_gamma_pole(u))
        return gi_bound_unknown(INFINITY);
    return copysign(1.0, gi_fn_gamma(u.lo / 2 + u.hi / 2)) < 0
               ? gi_bound_marked(gi_bound_negative(size), size.marks)
               : size;
}

/* It has no poles. From -1/2 to 3/2 it rises to its peak, and further down it is a wave (DLMF
 * 5.5.3). */
GI_OUTLINE gi_bound gi_bound_rgamma(gi_bound u) {
    const double peak = gi_fn_rgamma(gi_within(gi_psi_root[0], u.lo, u.hi));
    double least = gi_lesser(gi_fn_rgamma(gi_greater(u.lo, -0.5)), gi_fn_rgamma(u.hi)), most = peak;
    double change = 0; /* of its logarithm and its phase */
    if (u.hi > 2) {
        const double from = gi_fn_gammaln(gi_greater(u.lo, 2)), to = gi_fn_gammaln(u.hi);
        least = least > 0 || u.lo > 0 ? gi_wide_or(least, -to) : least;
        most = gi_wide_or(most, -from);
        change = to - from;
    }
    if (u.lo < -0.5) {
        const gi_bound part = gi_bound_along(u.lo, gi_lesser(u.hi, -0.5));
        const double from = gi_fn_gammaln(1 - part.hi), to = gi_fn_gammaln(1 - part.lo);
        const gi_bound size = gi_bound_of(gi_wide_exp(from), gi_wide_exp(to), 0);
        const gi_bound sine = gi_bound_sin_pi(part);
        const gi_bound wave = gi_bound_multiply(size, sine);
        least = u.hi > -0.5 ? gi_lesser(least, wave.lo) : wave.lo;
        most = u.hi > -0.5 ? gi_greater(most, wave.hi) : wave.hi;
        change += to - from + GI_PI * (part.hi - part.lo);
    }
    return gi_bound_image(u, least, most, !(change <= gi_resolved_range(u.marks)), INFINITY);
}

#endif
