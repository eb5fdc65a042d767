/* The parts of the Faddeeva function's n-th derivative at x + i y, and their bounds. */
#ifndef GI_WOFZ_H
#define GI_WOFZ_H

#include "special/voigt.h"

GI_TERNARY_FORMS(wofz_real, gi_faddeeva(a, b, c).re, double im[GI_LANES];
                 gi_faddeeva_lanes(out, im, a, b, c))
GI_TERNARY_FORMS(wofz_imag, gi_faddeeva(a, b, c).im, double re[GI_LANES];
                 gi_faddeeva_lanes(re, out, a, b, c))

/* A part of an analytic function lies within its slope's reach of the value at the box's centre.
 * That narrows the range from lo to hi. */
GI_INLINE gi_bound gi_bound_about_centre(gi_bound x, gi_bound y, double centre, double slope,
                                         double lo, double hi) {
    const double reach = gi_times(0.5 * ((x.hi - x.lo) + (y.hi - y.lo)), slope);
    if (!(fabs(centre) + reach < GI_HUGE && slope >= GI_TINY))
        return gi_bound_along(lo, hi);
    return gi_bound_along(gi_within(centre - reach, lo, hi), gi_within(centre + reach, lo, hi));
}

/* Whether the exponent of exp(-z^2) changes by more than the samples can follow. */
GI_INLINE bool gi_is_gaussian_unresolved(gi_bound x, gi_bound y) {
    const double extent = (x.hi - x.lo) + (y.hi - y.lo),
                 radius = gi_fn_hypot(gi_size(x), gi_size(y));
    return extent > 0 && extent * (1 + radius) > gi_resolved_range(x.marks | y.marks) / 2;
}

/* log |exp(-z^2)| at most, where |Im z| <= height. */
GI_INLINE double gi_gaussian_exponent(gi_bound x, double height) {
    const double near = gi_nearest(x, 0);
    return gi_greater(gi_times(height - near, height + near), -INFINITY);
}

/* Above the axis, the n-th derivative is at most 1.2 n! 2^n / max(1, |z|)^(n + 1). Below it there
 * is also that of 2 exp(-z^2), which is a Hermite polynomial times as large. */
GI_OUTLINE gi_bound gi_bound_wofz_part(double n, gi_bound x, gi_bound y, bool is_real) {
    const double near = gi_greater(gi_end_of_hypot(gi_nearest(x, 0), gi_nearest(y, 0)), 1);
    double size = gi_over(1.2, near), gaussian = 0, rate = 0;
    GI_NO_UNROLL
    for (int k = 1; k <= n && k <= GI_FADDEEVA_MOST_DERIVATIVES; k++)
        size = gi_times(size, gi_over(2 * k, near));
    double slope = gi_times(size, gi_over(2 * n + 2, near));
    if (y.lo < 0) {
        rate = gi_lesser(2 * (gi_size(x) + gi_size(y)) + n + 2, GI_HUGE);
        gaussian = gi_wide_exp(gi_gaussian_exponent(x, -y.lo) + n * log(rate) + GI_LN2);
        size = gi_wide_sum(size, gaussian);
        slope = gi_wide_sum(slope, gi_times(gaussian, rate));
    }
    const gi_complex centre = gi_faddeeva(n, x.lo / 2 + x.hi / 2, y.lo / 2 + y.hi / 2);
    gi_bound w = gi_bound_about_centre(x, y, is_real ? centre.re : centre.im, slope, -size, size);
    w = gi_bound_by_share(w.lo, w.hi, gi_line_approach(x, gi_bound_exactly(GI_SQRT_HALF), y),
                          gi_share_in_doubt(x, 1) + gi_share_in_doubt(y, 1));
    if (y.lo < 0 && gi_is_gaussian_unresolved(x, y))
        w = gi_bound_marked(gi_bound_of(w.lo, w.hi, gi_wide_sum(w.doubt, gi_times(2, gaussian))),
                            w.marks);
    return w;
}

GI_INLINE gi_bound gi_bound_wofz_real(gi_bound n, gi_bound x, gi_bound y) {
    if (n.hi > 0 || y.lo < 0)
        return gi_bound_wofz_part(n.hi, x, y, true);
    gi_bound line = gi_bound_voigt_profile(x, gi_bound_exactly(GI_SQRT_HALF), y);
    return gi_bound_marked(gi_bound_divide_by(line, GI_RSQRT_PI), line.marks);
}

GI_INLINE gi_bound gi_bound_wofz_imag(gi_bound n, gi_bound x, gi_bound y) {
    return gi_bound_wofz_part(n.hi, x, y, false);
}

#endif
