/* I exp(-x) and K exp(x) of real order, for x >= 0: by Debye's expansions away from the origin of
 * (v, x), and within GI_DEBYE_REACH of it by series and Miller's method. */
#ifndef GI_BESSEL_IK_H
#define GI_BESSEL_IK_H

#include "special/bessel_debye.h"
#include "special/bessel_series.h"

GI_INLINE bool gi_is_beyond_series(double v, double x) {
    return !(v * v + x * x < GI_DEBYE_REACH * GI_DEBYE_REACH);
}

/* As gi_hankel_by_miller does, on k! U(m + 1/2 + k, 2 m + 1, 2 x). Half an order needs no step. */
GI_INLINE double gi_kve_by_miller(double v, double x) {
    const double n = rint(v), m = v - n, over_x = 1 / x;
    const int count = fabs(m) == 0.5 ? 0 : 10 + (int)(140 * over_x);
    double last = 0, now = 1, sum = 1, weight = 0;
    GI_NO_UNROLL
    for (int k = count; k > 0; k--) {
        const double inverse = 1.0 / k;
        const double next = gi_fma(2 * (k + x) * inverse, now, -weight * inverse * last);
        weight = ((k - 0.5) * (k - 0.5) - m * m) * inverse;
        sum = gi_fma(weight * inverse, sum, next);
        last = now;
        now = next;
    }
    double above = ((m + 0.5 + x) * now - weight * last) * over_x;
    GI_NO_UNROLL
    for (int k = 1; k <= n; k++) {
        const double next = gi_fma(2 * (m + k) * over_x, above, now);
        now = above;
        above = next;
    }
    return now * gi_spherical_factor(x) / sum;
}

GI_OUTLINE gi_scaled gi_kve_scaled(double order, double x) {
    const double v = fabs(order);
    if (isnan(v) || !(x > 0 && x < INFINITY))
        return gi_scaled_plain(isnan(v) ? NAN : x == 0 ? INFINITY : x > v ? 0 : NAN);
    const bool is_half = v < GI_DEBYE_REACH && v - floor(v) == 0.5 && x > 1e-6 && x < 1e6;
    if (!is_half && gi_is_beyond_series(v, x))
        return gi_debye_monotonic(v, x, true).dominant;
    if (is_half || x > 2)
        return gi_scaled_plain(gi_kve_by_miller(v, x));
    return gi_scaled_grown(gi_temme_series(v, x, 1), x);
}

/* A negative order takes a share of K (DLMF 10.27.2). */
GI_OUTLINE gi_scaled gi_ive_scaled(double order, double x) {
    const double v = fabs(order), share = order < 0 ? 2 / GI_PI * gi_order_sine(v) : 0;
    if (isnan(v) || !(x >= 0 && x < INFINITY))
        return gi_scaled_plain(x > v ? 0 : NAN);
    const gi_scaled i = x == 0 ? gi_scaled_plain(v == 0)
                        : gi_is_beyond_series(v, x)
                            ? gi_debye_monotonic(v, x, true).minimal
                            : gi_scaled_grown(gi_bessel_series(v, x, 1), -x);
    return share == 0 ? i
                      : gi_scaled_sum(1, i, share, gi_scaled_grown(gi_kve_scaled(v, x), -2 * x));
}

GI_INLINE gi_scaled gi_kv_scaled(double v, double x) {
    return gi_scaled_grown(gi_kve_scaled(v, x), -x);
}

GI_INLINE gi_scaled gi_iv_scaled(double v, double x) {
    return x == INFINITY && isfinite(v) ? gi_scaled_plain(x)
                                        : gi_scaled_grown(gi_ive_scaled(v, x), x);
}

#endif
