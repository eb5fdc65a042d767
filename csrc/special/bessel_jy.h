/* J and Y of real order: by their series near 0, by Debye's expansions where those hold, and
 * between the two by a recurrence upwards in the order. */
#ifndef GI_BESSEL_JY_H
#define GI_BESSEL_JY_H

#include "special/bessel_debye.h"
#include "special/bessel_series.h"

enum { GI_WANTS_J = 1, GI_WANTS_Y = 2 };

/* J + i Y at an order, and its change to the next. */
typedef struct {
    gi_complex value, change;
} gi_hankel;

/* For |m| <= 1/2 and x >= 4. Temme (J. Comput. Phys. 21, 1976) runs Miller's method on the
 * confluent functions k! U(m + 1/2 + k, 2 m + 1, -2 i x), of which a weighted sum is known. */
GI_INLINE gi_hankel gi_hankel_by_miller(double m, double x) {
    const int count = fabs(m) == 0.5 ? 0 : 11 + (int)(280 / x);
    gi_complex last = {0, 0}, now = {1, 0}, sum = {1, 0};
    double weight = 0;
    GI_NO_UNROLL
    for (int k = count; k > 0; k--) {
        const double inverse = 1.0 / k, turn = 2 * x * inverse;
        const gi_complex next = {
            gi_fma(turn, now.im, gi_fma(2, now.re, -weight * inverse * last.re)),
            gi_fma(-turn, now.re, gi_fma(2, now.im, -weight * inverse * last.im))};
        weight = ((k - 0.5) * (k - 0.5) - m * m) * inverse;
        sum = gi_complex_add(next, gi_complex_scale(sum, weight * inverse));
        last = now;
        now = next;
    }
    const gi_complex wave =
        gi_complex_multiply(gi_bessel_cis(x), gi_bessel_cis(-GI_PI * (m / 2 + 0.25)));
    const gi_complex unit =
        gi_complex_divide(gi_complex_scale(wave, 2 / GI_SQRT_TWO_PI / sqrt(x)), sum);
    const gi_complex change =
        gi_complex_subtract(gi_complex_multiply(now, gi_complex_of((m + 0.5) / x - 1, -1)),
                            gi_complex_scale(last, weight / x));
    gi_hankel h = {gi_complex_multiply(unit, now), gi_complex_multiply(unit, change)};
    return h;
}

/* J(v + 1) / J(v) - 1, for x < v, by Miller's method. */
GI_INLINE double gi_relative_change_of_j(double v, double x) {
    const double rate = 2 / x;
    double value = 1, change = -1;
    GI_NO_UNROLL
    for (int k = 12 + (int)(4 * sqrt(v)); k > 0; k--) {
        change = gi_fma(-rate * (v - x + k), value, change);
        value -= change;
    }
    return change / value;
}

/* For x >= 4, where Debye's expansions fail. The recurrence is in Reinsch's form, whose second
 * difference is 2 (v - x) / x times the value, so that it does not cancel near the turning point.
 * Past that point it is unstable for J, which then comes from the Wronskian (DLMF 10.5.2). */
GI_OUTLINE gi_complex gi_hankel_by_recurrence(double v, double x, int wants) {
    const bool is_far = x > 64;
    const int steps = (int)(is_far ? gi_greater(v - x + 11 * cbrt(x), 0) + 2 : rint(v));
    const double start = v - steps, rate = 2 / x;
    gi_hankel h;
    if (is_far) {
        h.value = gi_debye_wave(start, x);
        h.change = gi_complex_subtract(gi_debye_wave(start + 1, x), h.value);
    } else {
        h = gi_hankel_by_miller(start, x);
    }
    GI_NO_UNROLL
    for (int k = 1; k <= steps; k++) {
        h.value = gi_complex_add(h.value, h.change);
        h.change = gi_complex_add(h.change, gi_complex_scale(h.value, rate * (start + k - x)));
    }
    if (x < v && wants & GI_WANTS_J)
        h.value.re = rate / GI_PI / (gi_relative_change_of_j(v, x) * h.value.im - h.change.im);
    return h.value;
}

/* For v >= 0 and x >= 0. What is not wanted may be left at 0. */
GI_OUTLINE gi_bessels gi_jy(double v, double x, int wants) {
    gi_bessels both = {gi_scaled_plain(0), gi_scaled_plain(0)};
    gi_complex h = {NAN, NAN};
    if (x == 0) {
        h = gi_complex_of(v == 0, -INFINITY);
    } else if (gi_debye_holds(v, x)) {
        if (x < v)
            return gi_debye_monotonic(v, x, false);
        if (v <= GI_MAX_REAL_ORDER)
            h = gi_debye_wave(v, x);
    } else if (x < 4 || (wants == GI_WANTS_J && x * x < 16 + 6 * v)) {
        if (wants & GI_WANTS_J)
            both.minimal = gi_bessel_series(v, x, -1);
        if (wants & GI_WANTS_Y)
            both.dominant = gi_scaled_times(gi_temme_series(v, x, -1), -2 / GI_PI);
        return both;
    } else if (v <= GI_MAX_REAL_ORDER) {
        h = gi_hankel_by_recurrence(v, x, wants);
    }
    both.minimal.factor = h.re;
    both.dominant.factor = h.im;
    return both;
}

/* J or Y of any order, for x >= 0. A negative order mixes the two (DLMF 10.4.7 and 10.4.8). */
GI_OUTLINE gi_scaled gi_j_or_y(double v, double x, int wants) {
    if (isnan(v) || !(x >= 0 && x < INFINITY))
        return gi_scaled_plain(NAN);
    const double sine = v < 0 ? gi_order_sine(v) : 0, cosine = v < 0 ? gi_order_cosine(v) : 1;
    const double of_j = wants == GI_WANTS_J ? cosine : -sine;
    const double of_y = wants == GI_WANTS_J ? sine : cosine;
    gi_bessels both = gi_jy(fabs(v), x, (of_j != 0) * GI_WANTS_J + (of_y != 0) * GI_WANTS_Y);
    return gi_scaled_sum(of_j, both.minimal, of_y, both.dominant);
}

#endif
