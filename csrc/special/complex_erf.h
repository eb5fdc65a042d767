/* The parts of erf and erfc at x + i y, by erfc(z) = exp(-z^2) w(i z) for x >= 0. The imaginary
 * part of erfc is that of -erf. */
#ifndef GI_COMPLEX_ERF_H
#define GI_COMPLEX_ERF_H

#include "special/wofz.h"

/* At |x| + i y. */
GI_INLINE gi_complex gi_complex_erfc(double x, double y) {
    return gi_times_gaussian(gi_faddeeva_above(-y, fabs(x)), fabs(x), y);
}

/* Near 0, where 1 - erfc would cancel, the real function's polynomial holds off the axis too. */
GI_INLINE gi_complex gi_complex_erf(double x, double y) {
    const double re = (x - y) * (x + y), im = 2 * x * y;
    gi_complex sum = {0, 0};
    GI_UNROLL_FULLY
    for (int k = (int)(sizeof gi_erf_fit / sizeof(double)) - 1; k >= 0; k--)
        sum = gi_complex_of(sum.re * re - sum.im * im + gi_erf_fit[k], sum.re * im + sum.im * re);
    const gi_complex near = {x + (x * sum.re - y * sum.im), y + (x * sum.im + y * sum.re)};
    const gi_complex tail = gi_complex_erfc(x, y);
    const bool is_near = x * x + y * y < 0.04;
    const double far = gi_apply_sign(1 - tail.re, gi_sign_bit(x));
    return gi_complex_of(is_near ? near.re : far, is_near ? near.im : -tail.im);
}

/* Beside the imaginary axis, the real part of 1 - erfc cancels too. There it is a series in x. */
GI_INLINE double gi_erf_real(double x, double y) {
    const double a = x * x, b = (x * y) * (x * y), root = gi_gaussian(y, 0.5);
    const double series =
        1 - (a + 2 * b) * (1.0 / 3) + (3 * a * a + 12 * a * b + 4 * b * b) * (1.0 / 30);
    const double beside = root * (root * x * (2 * GI_RSQRT_PI * series));
    const double value = gi_complex_erf(x, y).re;
    return x == 0 && !isnan(y) ? x : a + b < 2.5e-5 ? beside : value;
}

GI_INLINE double gi_erf_imag(double x, double y) {
    return gi_complex_erf(x, y).im;
}

GI_INLINE double gi_erfc_real(double x, double y) {
    const double tail = gi_complex_erfc(x, y).re, value = x < 0 ? 2 - tail : tail;
    return x == 0 && !isnan(y) ? 1 : value;
}

GI_BINARY(erf_real, gi_erf_real)
GI_BINARY(erf_imag, gi_erf_imag)
GI_BINARY(erfc_real, gi_erfc_real)

/* A part that tends to `left` and `right` as x goes to -inf and inf. It differs from the nearer of
 * them by at most |exp(-z^2) w|, and its slope is at most 2 / sqrt(pi) |exp(-z^2)|. */
GI_OUTLINE gi_bound gi_bound_erf_part(gi_bound x, gi_bound y, double centre, double left,
                                      double right) {
    const double gaussian = gi_wide_exp(gi_gaussian_exponent(x, gi_size(y)));
    const double tail =
        gi_over(gaussian, gi_greater(gi_nearest(x, 0) + gi_nearest(y, 0), 1.2) / 1.2);
    const double a = x.lo < 0 ? left : right, b = x.hi < 0 ? left : right;
    const gi_bound part = gi_bound_about_centre(x, y, centre, gi_times(1.13, gaussian),
                                                gi_wide_sum(gi_lesser(a, b), -tail),
                                                gi_wide_sum(gi_greater(a, b), tail));
    return gi_bound_by_share(part.lo, part.hi, gi_is_gaussian_unresolved(x, y) ? GI_DIPS : 0,
                             gi_share_in_doubt(x, INFINITY) + gi_share_in_doubt(y, INFINITY));
}

#define GI_ERF_PART(name, left, right)                                                             \
    GI_INLINE gi_bound gi_bound_##name(gi_bound x, gi_bound y) {                                   \
        return gi_bound_erf_part(x, y, gi_fn_##name(x.lo / 2 + x.hi / 2, y.lo / 2 + y.hi / 2),     \
                                 left, right);                                                     \
    }

GI_ERF_PART(erf_real, -1, 1)
GI_ERF_PART(erf_imag, 0, 0)
GI_ERF_PART(erfc_real, 2, 0)

#endif
