/* The derivatives of psi, of a real or a complex argument. */
#ifndef GI_POLYGAMMA_H
#define GI_POLYGAMMA_H

#include "special/digamma.h"
#include "special/gamma_poles.h"

#define GI_MOST_POLYGAMMA 100

/* z + factor w */
GI_INLINE gi_complex gi_complex_sum(gi_complex z, double factor, gi_complex w) {
    gi_complex sum = {gi_fma(factor, w.re, z.re), gi_fma(factor, w.im, z.im)};
    return sum;
}

/* 1 / (x + i y), by Smith's method. */
GI_INLINE gi_complex gi_complex_inverse(double x, double y) {
    const bool is_flat = fabs(y) <= fabs(x);
    const double large = is_flat ? x : y, small = is_flat ? y : x, ratio = small / large;
    const double scale = 1 / gi_fma(small, ratio, large);
    gi_complex inverse = {is_flat ? scale : ratio * scale, is_flat ? -ratio * scale : -scale};
    return inverse;
}

/* n! w^n, which overflows or underflows only if it must. */
GI_INLINE gi_complex gi_factorial_power(int n, gi_complex w) {
    gi_complex power = {1, 0};
    GI_NO_UNROLL
    for (int k = 1; k <= n; k++)
        power = gi_complex_multiply(power, gi_complex_scale(w, k));
    return power;
}

/* n! times the sum of (z + k)^-(n + 1) over k >= 0, for x >= 0; or -psi(z) if n is 0. It takes some
 * terms, and the rest by Euler and Maclaurin's formula (DLMF 5.15.9). */
GI_OUTLINE gi_complex gi_hurwitz_sum(int n, double x, double y) {
    const double reach = 9 + 0.75 * n;
    gi_complex sum = {0, 0};
    GI_NO_UNROLL
    for (int k = 0; k < GI_MOST_POLYGAMMA && x < reach && fabs(y) < 2 * reach; k++) {
        const gi_complex w = gi_complex_inverse(x, y);
        sum = gi_complex_sum(sum, 1, gi_complex_multiply(gi_factorial_power(n, w), w));
        x += 1;
    }
    const gi_complex w = gi_complex_inverse(x, y), square = gi_complex_multiply(w, w);
    gi_complex series = {0.5 * w.re, 0.5 * w.im}, power = square;
    double rising = n + 1;
    GI_NO_UNROLL
    for (int k = 0; k < (int)(sizeof gi_bernoulli / sizeof(double)); k++) {
        series = gi_complex_sum(series, gi_bernoulli[k] * rising, power);
        power = gi_complex_multiply(power, square);
        rising *= (n + 2 * k + 2) * (n + 2 * k + 3);
    }
    if (n == 0) {
        const gi_complex logarithm = {gi_fn_log(gi_fn_hypot(x, y)), gi_fn_arctan2(y, x)};
        return gi_complex_sum(gi_complex_sum(sum, 1, series), -1, logarithm);
    }
    series.re += 1.0 / n;
    return gi_complex_sum(sum, 1, gi_complex_multiply(gi_factorial_power(n, w), series));
}

/* The same sum over all whole k. Off the axis its halves cancel, but its Fourier series is short.
 */
GI_OUTLINE gi_complex gi_periodic_sum(int n, double x, double y) {
    const double rest = x - rint(x), sign = n % 2 ? 1 : -1;
    if (fabs(y) < 1) {
        const gi_complex w = gi_complex_inverse(rest, y);
        const gi_complex sides =
            gi_complex_sum(gi_hurwitz_sum(n, 1 + rest, y), sign, gi_hurwitz_sum(n, 1 - rest, -y));
        return gi_complex_sum(sides, 1, gi_complex_multiply(gi_factorial_power(n, w), w));
    }
    const double decay = gi_fn_exp(-2 * GI_PI * fabs(y)), turn = copysign(2 * GI_PI, y);
    const gi_complex step = {decay * gi_fn_cos(turn * rest), decay * gi_fn_sin(turn * rest)};
    gi_complex sum = {n == 0 ? 0.5 : 0, 0}, power = step;
    GI_NO_UNROLL
    for (int k = 1; k < 8 + n; k++) {
        sum = gi_complex_sum(sum, gi_fn_power(k, n), power);
        power = gi_complex_multiply(power, step);
    }
    const gi_complex frequency = {0, -turn};
    GI_NO_UNROLL
    for (int k = 0; k <= n; k++)
        sum = gi_complex_multiply(sum, frequency);
    return sum;
}

GI_INLINE bool gi_is_polygamma_order(double n) {
    return n >= 0 && n <= GI_MOST_POLYGAMMA && n == floor(n);
}

GI_OUTLINE gi_complex gi_complex_polygamma(double order, double x, double y) {
    gi_complex value = {NAN, NAN};
    if (!gi_is_polygamma_order(order) || !isfinite(x) || !isfinite(y))
        return value;
    const int n = (int)order;
    const double sign = n % 2 ? 1 : -1;
    value = x >= 0 ? gi_hurwitz_sum(n, x, y)
                   : gi_complex_sum(gi_periodic_sum(n, x, y), -sign, gi_hurwitz_sum(n, 1 - x, -y));
    value.re *= sign;
    value.im *= sign;
    return value;
}

/* On the axis, a NaN comes from an overflow beside a pole, whose term gives the sign. */
GI_OUTLINE double gi_polygamma(double n, double x) {
    if (!gi_is_polygamma_order(n) || isnan(x))
        return NAN;
    if (n == 0)
        return gi_fn_psi(x);
    const double sign = (int)n % 2 ? 1 : -1, value = gi_complex_polygamma(n, x, 0).re;
    if (!isnan(value))
        return value;
    return x == INFINITY ? sign * 0 : x < rint(x) ? INFINITY : sign * INFINITY;
}

GI_BINARY(polygamma, gi_polygamma)
GI_TERNARY_FORMS(polygamma_real, gi_complex_polygamma(a, b, c).re,
                 GI_EACH_LANE(gi_complex_polygamma(a[i], b[i], c[i]).re))
GI_TERNARY_FORMS(polygamma_imag, gi_complex_polygamma(a, b, c).im,
                 GI_EACH_LANE(gi_complex_polygamma(a[i], b[i], c[i]).im))

/* It is about n! over a power of the distance to the pole, or far out (n - 1)! / x^n. */
GI_OUTLINE double gi_end_of_polygamma(double n, double x, double inwards) {
    if (gi_is_gamma_pole(x))
        return (int)n % 2 ? INFINITY : -inwards * INFINITY;
    const double logarithm = x > 1 ? gi_fn_gammaln(n) - n * gi_wide_log(x)
                                   : gi_fn_gammaln(n + 1) - (n + 1) * gi_wide_log(x - rint(x));
    const double value = gi_polygamma(n, x);
    return x >= GI_HUGE ? copysign(gi_wide_exp(logarithm), value) : gi_wide_or(value, logarithm);
}

/* Between poles an even order rises, and an odd one is positive and convex. */
GI_OUTLINE gi_bound gi_bound_polygamma(gi_bound order, gi_bound u) {
    const double n = order.lo, pole = gi_nearest_gamma_pole(u);
    if (n != order.hi || !gi_is_polygamma_order(n) || gi_holds_gamma_pole(u))
        return gi_bound_unknown(INFINITY);
    if (n == 0)
        return gi_bound_psi(u);
    double a = gi_end_of_polygamma(n, u.lo, 1), b = gi_end_of_polygamma(n, u.hi, -1);
    if (u.lo < 0 && (int)n % 2) {
        b = gi_greater(a, b);
        a = gi_greater(2 * gi_polygamma(n, u.lo / 2 + u.hi / 2) - b, 0);
    }
    int approach = gi_approach_to(u, pole);
    const double ratio = gi_wide_log(gi_farthest(u, pole)) - gi_wide_log(gi_nearest(u, pole));
    if (n >= 16 && n * ratio > gi_resolved_range(u.marks) / 2) /* as in gi_bound_power */
        approach = GI_DIPS;
    return gi_bound_near_pole(u, a, b, approach, gi_nearest(u, pole));
}

/* A part strays from its corners by at most what its curvature allows. */
GI_OUTLINE gi_bound gi_bound_polygamma_part(gi_bound order, gi_bound x, gi_bound y, bool is_real) {
    const double n = order.lo, distance = gi_pole_distance(x, y);
    if (n != order.hi || !gi_is_polygamma_order(n))
        return gi_bound_unknown(INFINITY);
    double least = INFINITY, most = -INFINITY;
    GI_NO_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        if ((corner & 1 && x.lo == x.hi) || (corner & 2 && y.lo == y.hi))
            continue;
        const gi_complex z =
            gi_complex_polygamma(n, corner & 1 ? x.hi : x.lo, corner & 2 ? y.hi : y.lo);
        least = gi_minimum(least, is_real ? z.re : z.im);
        most = gi_maximum(most, is_real ? z.re : z.im);
    }
    const double factorial = gi_fn_gamma(n + 1),
                 span = gi_fn_hypot(x.hi - x.lo, y.hi - y.lo) / distance;
    const double size = factorial * gi_pole_sum(n + 1, distance);
    const double sag = span * span / 8 * (n + 1) * (n + 2) * size, reach = n > 0 ? size : INFINITY;
    const bool is_steep = n >= 16 && n * span > gi_resolved_range(x.marks | y.marks) / 2;
    return gi_bound_near_gamma_poles(x, y, gi_greater(least - sag, -reach),
                                     gi_lesser(most + sag, reach), is_steep);
}

GI_INLINE gi_bound gi_bound_polygamma_real(gi_bound order, gi_bound x, gi_bound y) {
    return gi_bound_polygamma_part(order, x, y, true);
}

GI_INLINE gi_bound gi_bound_polygamma_imag(gi_bound order, gi_bound x, gi_bound y) {
    return gi_bound_polygamma_part(order, x, y, false);
}

#endif
