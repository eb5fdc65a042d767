/* I and K of real order, their scaled forms and the spherical i and k, with their bounds. */
#ifndef GI_BESSEL_IV_H
#define GI_BESSEL_IV_H

#include "special/bessel_bounds.h"
#include "special/bessel_ik.h"

GI_INLINE double gi_iv(double v, double x) {
    return gi_with_parity(gi_scaled_result(gi_iv_scaled(v, fabs(x)), v), v, x);
}

GI_INLINE double gi_ive(double v, double x) {
    return gi_with_parity(gi_scaled_result(gi_ive_scaled(v, fabs(x)), v), v, x);
}

GI_INLINE double gi_kv(double v, double x) {
    return gi_scaled_result(gi_kv_scaled(v, x), v);
}

GI_INLINE double gi_kve(double v, double x) {
    return gi_scaled_result(gi_kve_scaled(v, x), v);
}

/* For n >= 0 and x >= 0. */
GI_OUTLINE gi_scaled gi_spherical_in_scaled(double n, double x) {
    if (x == 0 || x == INFINITY)
        return gi_scaled_plain(x == 0 ? n == 0 : x);
    return gi_scaled_times(gi_iv_scaled(n + 0.5, x), gi_spherical_factor(x));
}

GI_INLINE double gi_spherical_in(double n, double x) {
    return n >= 0 ? gi_with_parity(gi_scaled_result(gi_spherical_in_scaled(n, fabs(x)), n), n, x)
                  : NAN;
}

GI_INLINE double gi_spherical_kn(double n, double x) {
    const double factor = n >= 0 ? gi_spherical_factor(fabs(x)) : NAN;
    return gi_scaled_result(gi_scaled_times(gi_kv_scaled(n + 0.5, x), factor), n);
}

GI_BINARY(iv, gi_iv)
GI_BINARY(ive, gi_ive)
GI_BINARY(kv, gi_kv)
GI_BINARY(kve, gi_kve)
GI_BINARY(spherical_in, gi_spherical_in)
GI_BINARY(spherical_kn, gi_spherical_kn)

/* K exp(growth x), for a growth of -1, 0 or 1. */
GI_OUTLINE double gi_end_of_kv(double v, double x, double growth) {
    x = gi_within(x, v > 0 ? 0 : 0x1p-1074, 1e307); /* as in gi_end_of_log */
    return gi_scaled_end(gi_scaled_grown(gi_kve_scaled(v, x), (growth - 1) * x), x, -v);
}

GI_OUTLINE double gi_end_of_iv(double v, double x, bool is_scaled) {
    x = gi_greater(x, 0);
    return gi_scaled_end(is_scaled ? gi_ive_scaled(v, x) : gi_iv_scaled(v, x), x, v);
}

/* Far out, a scaled function changes on the scale of x itself, and any other on that of 1. */
GI_INLINE int gi_wide_shape(gi_bound x, bool is_scaled) {
    const double scale = is_scaled ? gi_greater(x.lo, 1) : 1;
    return x.hi - x.lo > scale * gi_resolved_range(x.marks) ? GI_BESSEL_WIDE : 0;
}

/* It falls with x and rises with |v| (DLMF 10.32.9). */
GI_OUTLINE gi_bound gi_bound_kv_grown(gi_bound order, gi_bound x, double growth) {
    const gi_bound v = gi_bound_unsigned(order);
    return gi_bound_of_bessel(v, x, gi_end_of_kv(v.lo, x.hi, growth),
                              gi_end_of_kv(v.hi, x.lo, growth),
                              GI_BESSEL_FALLS | gi_wide_shape(x, growth > 0));
}

/* For v >= 0, I rises with x and falls with v (DLMF 10.37). I exp(-x) has one peak, within 2% of
 * its value at v^2 + min(v, 1/2), and then falls more slowly than 1 / x. */
GI_INLINE gi_bound gi_bound_iv_of_positive(gi_bound v, gi_bound x, bool is_scaled) {
    double least = gi_end_of_iv(v.hi, x.lo, is_scaled), most = gi_end_of_iv(v.lo, x.hi, is_scaled);
    const double square = v.lo * v.lo, shift = gi_lesser(v.lo, 0.5);
    if (is_scaled && x.hi > square + 0.6 * shift) {
        const bool may_turn = shift > 0 && x.lo < square + 1.2 * shift;
        const double leeway = may_turn ? gi_lesser(x.hi / gi_nearest(x, 0), 1.02) : 1;
        least = gi_fmin(least, v.lo == v.hi ? most : gi_end_of_iv(v.hi, x.hi, true));
        most = gi_times(leeway, gi_end_of_iv(v.lo, gi_within(square + shift, x.lo, x.hi), true));
    }
    return gi_bound_of_bessel(v, x, least, most, gi_wide_shape(x, is_scaled));
}

GI_OUTLINE gi_bound gi_bound_iv_or_ive(gi_bound v, gi_bound x, bool is_scaled) {
    const gi_bound size = gi_bound_argument(v, x);
    gi_bound y = gi_bound_iv_of_positive(gi_bound_unsigned(v), size, is_scaled);
    if (v.lo < 0 && !gi_is_one_whole_order(v))
        y = gi_bound_mixture(gi_bound_exactly(1), y,
                             gi_bound_scale(gi_bound_mixing_sine(v), 2 / GI_PI),
                             gi_bound_kv_grown(v, size, is_scaled ? -1 : 0));
    if (is_scaled && x.lo < 0 && x.hi > 0) /* exp(-|x|) has a corner */
        y = gi_bound_marked(gi_bound_either(y.lo, y.hi), y.marks);
    return gi_bound_with_parity(y, v, x);
}

GI_INLINE gi_bound gi_bound_iv(gi_bound v, gi_bound x) {
    return gi_bound_iv_or_ive(v, x, false);
}

GI_INLINE gi_bound gi_bound_ive(gi_bound v, gi_bound x) {
    return gi_bound_iv_or_ive(v, x, true);
}

GI_INLINE gi_bound gi_bound_kv(gi_bound v, gi_bound x) {
    return gi_bound_kv_grown(v, x, 0);
}

GI_INLINE gi_bound gi_bound_kve(gi_bound v, gi_bound x) {
    return gi_bound_kv_grown(v, x, 1);
}

GI_OUTLINE gi_bound gi_bound_spherical_in(gi_bound n, gi_bound x) {
    const gi_bound size = gi_bound_unsigned(x), v = gi_bound_unsigned(n);
    const double least = gi_scaled_end(gi_spherical_in_scaled(v.hi, size.lo), size.lo, v.hi);
    const double most = gi_scaled_end(gi_spherical_in_scaled(v.lo, size.hi), size.hi, v.lo);
    return gi_bound_with_parity(gi_bound_of_bessel(v, size, least, most, gi_wide_shape(x, false)),
                                n, x);
}

GI_OUTLINE gi_bound gi_bound_spherical_kn(gi_bound n, gi_bound x) {
    return gi_bound_spherical(gi_bound_kv(gi_bound_half_order(n), x), x);
}

#endif
