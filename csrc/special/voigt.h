/* The Voigt profile: a Gaussian of deviation sigma, convolved with a Lorentzian of half width
 * gamma. With s = sqrt(2) sigma, it is Re w((x + i gamma) / s) / (sqrt(pi) s) (DLMF 7.19). */
#ifndef GI_VOIGT_H
#define GI_VOIGT_H

#include "function/bounds.h"
#include "special/faddeeva.h"

/* Each of the three formulas holds for finite operands, unless both widths are 0. */
GI_INLINE double gi_lorentzian_profile(double x, double gamma) {
    const double size = fabs(x) + gamma;
    const double scale = size > 0x1p400 ? 0x1p-600 : size < 0x1p-400 ? 0x1p600 : 1;
    const double re = scale * x, im = scale * gamma;
    return im / (GI_PI * gi_fma(re, re, im * im)) * scale;
}

/* What x / sigma loses to rounding, where the tail has not underflowed. It would cost its square in
 * ulp. */
GI_INLINE double gi_lost_score(double x, gi_pair sigma, double score) {
    const gi_pair back = gi_pair_scale(sigma, score);
    return fabs(score) < 40 ? ((x - back.high) - back.low) / sigma.high : 0;
}

GI_INLINE double gi_gaussian_profile(double x, double sigma) {
    const double score = x / sigma, lost = gi_lost_score(x, gi_pair_of(sigma, 0), score);
    gi_pair exponent = gi_exact_product(-0.25 * score, score);
    exponent.low -= 0.5 * score * lost;
    const double root = gi_exp_of_pair(exponent); /* its square could underflow too soon */
    return root * (root * (1 / GI_SQRT_TWO_PI) / sigma);
}

/* A Gaussian that is too narrow to show is widened, so that the quotients stay in range. */
GI_INLINE double gi_mixed_profile(double x, double sigma, double gamma) {
    const gi_pair width = gi_pair_scale(gi_pair_of(gi_root_two[0], gi_root_two[1]), sigma);
    const double s = gi_greater(gi_greater(fabs(x), gamma) / GI_FADDEEVA_FAR, width.high);
    const double re = x / s, im = gamma / s, lost = im < 1 ? gi_lost_score(x, width, re) : 0;
    const gi_complex w = gi_faddeeva_above(re, im);
    return GI_RSQRT_PI * gi_fma(2 * lost, im * w.im - re * w.re, w.re) / s;
}

GI_INLINE double gi_voigt_or_edge(double value, double x, double sigma, double gamma) {
    const double size = fabs(x) + sigma + gamma;
    value = size == 0 ? INFINITY : value;
    value = size == INFINITY ? 0 : value;
    return sigma >= 0 && gamma >= 0 ? value : NAN;
}

GI_INLINE double gi_voigt_profile(double x, double sigma, double gamma) {
    const double value = sigma == 0   ? gi_lorentzian_profile(x, gamma)
                         : gamma == 0 ? gi_gaussian_profile(x, sigma)
                                      : gi_mixed_profile(x, sigma, gamma);
    return gi_voigt_or_edge(value, x, sigma, gamma);
}

GI_INLINE void gi_voigt_lanes(double *restrict out, const double *restrict x,
                              const double *restrict sigma, const double *restrict gamma) {
    double value[GI_LANES] = {0};
    int64_t lorentzians = 0, gaussians = 0;
    for (int i = 0; i < GI_LANES; i++) {
        lorentzians += sigma[i] == 0;
        gaussians += (sigma[i] != 0) & (gamma[i] == 0);
    }
    if (lorentzians + gaussians < GI_LANES)
        for (int i = 0; i < GI_LANES; i++)
            value[i] = gi_mixed_profile(x[i], sigma[i], gamma[i]);
    if (gaussians > 0)
        for (int i = 0; i < GI_LANES; i++)
            value[i] = gi_select(gamma[i], value[i], gi_gaussian_profile(x[i], sigma[i]));
    if (lorentzians > 0)
        for (int i = 0; i < GI_LANES; i++)
            value[i] = gi_select(sigma[i], value[i], gi_lorentzian_profile(x[i], gamma[i]));
    GI_EACH_LANE(gi_voigt_or_edge(value[i], x[i], sigma[i], gamma[i]));
}

GI_TERNARY_FORMS(voigt_profile, gi_voigt_profile(a, b, c), gi_voigt_lanes(out, a, b, c))

/* Where it underflows, it is about the larger of its Gaussian and its Lorentzian. */
GI_OUTLINE double gi_end_of_voigt(double x, double sigma, double gamma) {
    const double value = gi_fn_voigt_profile(x, sigma, gamma), score = gi_over(x, sigma);
    if (gi_is_plain(value))
        return value;
    double core = gi_times(score, -score / 2) - gi_wide_log(sigma) - log(GI_SQRT_TWO_PI);
    double wing = gi_wide_log(gamma) - 2 * gi_wide_log(gi_greater(x, gamma)) - log(GI_PI);
    return gi_wide_or(value, gi_fmax(core, wing));
}

/* How the operands of a line shape approach its core. Where one far outweighs the others, it is a
 * power of that one, as a Lorentzian's wing is. Elsewhere its scale is that of the largest. */
GI_OUTLINE int gi_line_approach(gi_bound x, gi_bound sigma, gi_bound gamma) {
    const int marks = x.marks | sigma.marks | gamma.marks;
    const double off = gi_nearest(x, 0), damping = gi_nearest(gamma, 0), spread = 1.4 * sigma.lo;
    const double least = gi_greater(gi_greater(off, damping), spread);
    const gi_bound lead = least == off ? x : least == damping ? gamma : sigma;
    const double others = (least == off ? 0 : gi_size(x)) +
                          (least == damping ? 0 : gi_size(gamma)) +
                          (least == spread ? 0 : 10 * sigma.hi);
    if (least > 4 * others && off != damping)
        return gi_approach(sqrt(gi_resolved_ratio(marks)), gi_nearest(lead, 0), gi_size(lead),
                           fabs(lead.left), fabs(lead.right));
    const double extent = (x.hi - x.lo) + (sigma.hi - sigma.lo) + (gamma.hi - gamma.lo);
    return extent <= 0.25 * gi_resolved_range(marks) * least ? 0 : GI_DIPS;
}

/* The share of an operand's range, or of its distance from 0 beyond the core, that is in doubt. */
GI_INLINE double gi_share_in_doubt(gi_bound u, double core) {
    const double scale = gi_lesser(gi_greater(gi_nearest(u, 0), core), u.hi - u.lo);
    return u.doubt > 0 ? gi_over(u.doubt, scale) : 0;
}

/* gi_bound_near_pole for several operands, given the sum of their shares. */
GI_INLINE gi_bound gi_bound_by_share(double lo, double hi, int approach, double share) {
    const gi_bound unit = {0, 1, share, NAN, NAN, 0};
    return gi_bound_near_pole(unit, lo, hi, approach, 1);
}

/* It falls with |x|, and has at most one peak along each width. There it exceeds the corners by a
 * bounded factor, since it rises when multiplied by sigma or gamma, and falls when divided by
 * gamma.
 */
GI_OUTLINE gi_bound gi_bound_voigt_profile(gi_bound x, gi_bound sigma, gi_bound gamma) {
    const bool leaves_domain = sigma.lo < 0 || gamma.lo < 0;
    const int marks = x.marks | sigma.marks | gamma.marks;
    const double near = gi_nearest(x, 0), far = gi_size(x);
    sigma.lo = gi_greater(sigma.lo, 0);
    gamma.lo = gi_greater(gamma.lo, 0);
    double lo = INFINITY, hi = 0, foot = INFINITY;
    GI_NO_UNROLL
    for (int i = sigma.lo == sigma.hi; i < 2; i++) {
        GI_NO_UNROLL
        for (int j = gamma.lo == gamma.hi; j < 2; j++) {
            const double s = i ? sigma.hi : sigma.lo, g = j ? gamma.hi : gamma.lo;
            const double least = gi_end_of_voigt(far, s, g);
            lo = gi_lesser(least, lo);
            foot = j ? gi_lesser(least, foot) : foot;
            hi = gi_greater(gi_end_of_voigt(near, s, g), hi);
        }
    }
    int approach = gi_line_approach(x, sigma, gamma) | (leaves_domain ? GI_DIPS : 0);
    const bool has_core = gamma.hi == 0 || near < 40 * sigma.hi;
    if (has_core && hi > gi_times(exp(gi_resolved_range(marks)), foot))
        approach = GI_DIPS;
    const double factor = (sigma.lo < sigma.hi ? sigma.hi / sigma.lo : 1) *
                          (gamma.lo < gamma.hi ? sqrt(gamma.hi / gamma.lo) : 1);
    const double core = gi_greater(sigma.lo, gamma.lo);
    if (factor > 1) { /* 0.4 / sigma, 0.32 / gamma and 0.25 / |x| each bound it */
        const double most = gi_over(0.4, gi_greater(core, near));
        hi = factor < INFINITY ? gi_lesser(gi_times(hi, factor), most) : most;
    }
    const double share = gi_share_in_doubt(x, core) + gi_share_in_doubt(sigma, INFINITY) +
                         gi_share_in_doubt(gamma, INFINITY);
    return gi_bound_by_share(lo, hi, approach, share);
}

#endif
