/* J and Y of real order and the spherical y, with their bounds. */
#ifndef GI_BESSEL_JV_H
#define GI_BESSEL_JV_H

#include "special/bessel_bounds.h"
#include "special/bessel_jy.h"
#include "special/bessel_y.h"

/* Whether the recurrence from the first two orders is quicker, and does not overflow. */
GI_INLINE bool gi_is_low_order(double n, double x) {
    return n >= 0 && n <= 60 && n == floor(n) && x > 1e-3 && x < INFINITY;
}

/* The order n + odd / 2. It is stable upwards for Y, and for J as far as x (DLMF 10.74(iv)). */
GI_INLINE double gi_recur_up(double n, int odd, double x, double last, double now) {
    GI_NO_UNROLL
    for (int k = 1; k < n; k++) {
        const double next = gi_fma((2 * k + odd) / x, now, -last);
        last = now;
        now = next;
    }
    return n > 0 ? now : last;
}

/* The spherical j or y of a low order. */
GI_OUTLINE double gi_spherical_wave(double n, double x, int wants) {
    const gi_complex wave = gi_complex_scale(gi_bessel_cis(x), 1 / x);
    const double first = wants == GI_WANTS_J ? wave.im : -wave.re;
    return gi_recur_up(n, 1, x, first, first / x - (wants == GI_WANTS_J ? wave.re : wave.im));
}

GI_OUTLINE double gi_jv_or_yv(double v, double x, int wants) {
    if (gi_is_low_order(v - 0.5, x) && (wants == GI_WANTS_Y || x > v - 0.5))
        return gi_spherical_wave(v - 0.5, x, wants) / gi_spherical_factor(x);
    return gi_scaled_result(gi_j_or_y(v, x, wants), v);
}

GI_INLINE double gi_jv(double v, double x) {
    return gi_with_parity(gi_jv_or_yv(v, fabs(x), GI_WANTS_J), v, x);
}

GI_INLINE double gi_yv_from(double v, double x, double f0, double f1) {
    return gi_is_low_order(v, x) ? gi_recur_up(v, 0, x, f0, f1) : gi_jv_or_yv(v, x, GI_WANTS_Y);
}

GI_OUTLINE double gi_yv(double v, double x) {
    const bool is_low = gi_is_low_order(v, x);
    return gi_yv_from(v, x, is_low ? gi_fn_y0(x) : 0, is_low ? gi_fn_y1(x) : 0);
}

GI_OUTLINE double gi_spherical_yn(double n, double x) {
    const double size = fabs(x);
    double value = n >= 0 && size == INFINITY ? 0 : NAN;
    if (gi_is_low_order(n, size)) {
        value = gi_spherical_wave(n, size, GI_WANTS_Y);
    } else if (n >= 0 && size < INFINITY) {
        const gi_scaled y = gi_j_or_y(n + 0.5, size, GI_WANTS_Y);
        value = gi_scaled_result(gi_scaled_times(y, gi_spherical_factor(size)), n);
    }
    return gi_with_parity(value, n + 1, x);
}

#ifndef __CUDACC_RTC__
/* Y0 and Y1 vectorise, so all lanes get them if the first needs them. */
GI_INLINE void gi_yv_over_lanes(double *restrict out, const double *restrict v,
                                const double *restrict x) {
    double f0[GI_LANES], f1[GI_LANES];
    if (v[0] != floor(v[0])) {
        GI_EACH_LANE(gi_yv(v[i], x[i]));
        return;
    }
    gi_fn_y0_lanes(f0, x);
    gi_fn_y1_lanes(f1, x);
    GI_EACH_LANE(gi_yv_from(v[i], x[i], f0[i], f1[i]));
}
#endif

GI_BINARY(jv, gi_jv)
GI_BINARY_FORMS(yv, gi_yv(a, b), gi_yv_over_lanes(out, a, b))
GI_BINARY(spherical_yn, gi_spherical_yn)

/* J + i Y at a corner of the operands' bounds. */
typedef struct {
    double j, y, modulus;
} gi_hankel_end;

GI_OUTLINE gi_hankel_end gi_end_of_hankel(double v, double x) {
    x = gi_within(x, v > 0 ? 0 : 0x1p-1074, 1e308); /* as in gi_end_of_log */
    const gi_bessels both = gi_jy(v, x, GI_WANTS_J | GI_WANTS_Y);
    gi_hankel_end end = {gi_scaled_end(both.minimal, x, v), gi_scaled_end(both.dominant, x, -v), 0};
    end.modulus = gi_end_of_hypot(fabs(end.j), fabs(end.y));
    return end;
}

typedef struct {
    gi_bound j, y;
} gi_hankel_bound;

/* The range of a modulus times the cosine of a phase that passes less than half a turn. The cosine
 * runs between `from` and `to`, and turns if it does not go the same way at both. */
GI_INLINE gi_bound gi_range_of_wave(gi_bound modulus, double from, double to, bool starts_rising,
                                    bool ends_rising) {
    const double least = !starts_rising && ends_rising ? -1 : gi_lesser(from, to);
    const double most = starts_rising && !ends_rising ? 1 : gi_greater(from, to);
    return gi_bound_along(gi_times(least, least < 0 ? modulus.hi : modulus.lo),
                          gi_times(most, most > 0 ? modulus.hi : modulus.lo));
}

/* For v >= 0. The modulus of J + i Y falls with x and rises with v, and its phase does the opposite
 * (DLMF 10.18, and Nicholson's integral 10.9.30), so two corners bound both. The phase starts at
 * -pi / 2, and gains at most pi / 4 more than x does, or pi / 2 as the order falls by 1. */
GI_OUTLINE gi_hankel_bound gi_bound_hankel(gi_bound v, gi_bound x) {
    const gi_hankel_end a = gi_end_of_hankel(v.hi, x.lo), b = gi_end_of_hankel(v.lo, x.hi);
    const double span = (x.hi - x.lo) + GI_PI / 2 * (v.hi - v.lo);
    const double most = isnan(a.modulus) ? INFINITY : a.modulus;
    const bool j_rises = x.hi <= v.lo, y_rises = x.hi <= v.lo + 0.8;
    gi_bound j = gi_bound_along(-most, most), y = j;
    if (span < 2.3 && !isnan(a.modulus + b.modulus)) {
        const gi_bound modulus = gi_bound_along(b.modulus, a.modulus);
        const double sine = isinf(a.y) ? -1 : gi_over(a.y, a.modulus);
        j = gi_range_of_wave(modulus, gi_over(a.j, a.modulus), gi_over(b.j, b.modulus), a.y < 0,
                             b.y < 0);
        y = gi_range_of_wave(modulus, sine, gi_over(b.y, b.modulus), a.j >= 0, b.j >= 0);
    }
    if (v.hi == 0)
        j = gi_bound_j0(x);
    const int wave =
        GI_BESSEL_WAVE | (span > gi_resolved_phase(v.marks | x.marks) ? GI_BESSEL_WIDE : 0);
    const bool is_steep = v.hi > 16 && !(most < 1e5 * b.modulus);
    gi_hankel_bound both = {
        gi_bound_of_bessel(v, x, j_rises ? a.j : gi_greater(j.lo, -0.41),
                           j_rises ? b.j : gi_lesser(j.hi, 1), j_rises ? 0 : wave),
        gi_bound_of_bessel(v, x, y_rises ? a.y : y.lo, y_rises ? b.y : gi_lesser(y.hi, 0.53),
                           GI_BESSEL_FALLS |
                               (y_rises ? 0 : wave | (is_steep ? GI_BESSEL_WIDE : 0)))};
    return both;
}

GI_OUTLINE gi_bound gi_bound_j_or_y(gi_bound v, gi_bound x, int wants) {
    const gi_hankel_bound both = gi_bound_hankel(gi_bound_unsigned(v), x);
    const gi_bound own = wants == GI_WANTS_J ? both.j : both.y;
    if (v.lo >= 0)
        return own;
    const gi_bound other =
        wants == GI_WANTS_J ? gi_bound_marked(gi_bound_negative(both.y), both.y.marks) : both.j;
    return gi_bound_mixture(gi_bound_mixing_cosine(v), own, gi_bound_mixing_sine(v), other);
}

GI_INLINE gi_bound gi_bound_jv(gi_bound v, gi_bound x) {
    return gi_bound_with_parity(gi_bound_j_or_y(v, gi_bound_argument(v, x), GI_WANTS_J), v, x);
}

GI_INLINE gi_bound gi_bound_yv(gi_bound v, gi_bound x) {
    return gi_bound_j_or_y(v, x, GI_WANTS_Y);
}

GI_OUTLINE gi_bound gi_bound_spherical_yn(gi_bound n, gi_bound x) {
    const gi_bound size = gi_bound_unsigned(x);
    const gi_bound y = gi_bound_spherical(gi_bound_yv(gi_bound_half_order(n), size), size);
    return gi_bound_with_parity(y, gi_bound_of(n.lo + 1, n.hi + 1, n.doubt), x);
}

#endif
