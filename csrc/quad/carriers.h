/* A wave as the real part of a smooth envelope times the carrier exp(i (angle - pi lag)).
 *
 * A sinusoid's envelope is 1. A Bessel function's is that of the Hankel function, which is smooth
 * beyond the order (DLMF 10.17.5). A product of n waves is then a sum over 2^(n-1) choices of
 * signs, each with the sum of the signed angles. Lags are kept in half turns, so that the products
 * of waves in quadrature have a mean of exactly 0. */
#ifndef GI_QUAD_CARRIERS_H
#define GI_QUAD_CARRIERS_H

#include "maths/complex.h"
#include "quad/waves.h"

#define GI_LEAST_HANKEL_ANGLE 24.0 /* at which Hankel's expansion reaches rounding */
#define GI_MOST_HANKEL_ORDER 10000

GI_INLINE bool gi_is_sinusoid(const gi_wave *wave) {
    return wave->kind <= GI_SINE;
}

GI_INLINE bool gi_is_spherical(const gi_wave *wave) {
    return wave->kind >= GI_SPHERICAL_J;
}

GI_INLINE bool gi_is_first_kind(const gi_wave *wave) {
    return wave->kind % 2 == 0;
}

/* Whether it is finite at 0, and even or odd. */
GI_INLINE bool gi_is_entire(const gi_wave *wave) {
    return gi_is_sinusoid(wave) || (gi_is_first_kind(wave) && wave->order == rint(wave->order));
}

GI_INLINE gi_pair gi_pair_negative(gi_pair a) {
    return gi_pair_of(-a.high, -a.low);
}

GI_INLINE gi_pair gi_angle_at(gi_pair rate, gi_pair shift, double x) {
    return gi_pair_add(gi_pair_scale(rate, x), shift);
}

/* Splits a wave, if its angle stays beyond `least` from x to y. A Bessel function's angle is made
 * positive. */
GI_OUTLINE void gi_wave_split(gi_wave *wave, double x, double y, double least) {
    const double order = wave->order + (gi_is_spherical(wave) ? 0.5 : 0);
    wave->lag = gi_is_first_kind(wave) ? 0 : 0.5;
    wave->is_split = gi_is_sinusoid(wave);
    if (wave->is_split)
        return;
    const double from = gi_fma(wave->rate.high, x, wave->shift.high);
    const double to = gi_fma(wave->rate.high, y, wave->shift.high);
    least = gi_greater(least, GI_LEAST_HANKEL_ANGLE + 1.05 * fabs(order));
    const bool is_turned = from < -least && to < -least && gi_is_entire(wave);
    wave->is_split = (is_turned || (from > least && to > least)) &&
                     fabs(wave->order) <= GI_MOST_HANKEL_ORDER &&
                     (wave->order >= 0 || !gi_is_spherical(wave));
    wave->lag += order / 2 + 0.25;
    if (wave->is_split && is_turned) {
        wave->rate = gi_pair_negative(wave->rate);
        wave->shift = gi_pair_negative(wave->shift);
        wave->lag += wave->order;
    }
}

/* A complex value in each lane. */
typedef struct {
    double re[GI_LANES], im[GI_LANES];
} gi_complex_lanes;

/* Hankel's P + i Q for an order below 2 (DLMF 10.17.1), given 1 / angle. */
GI_INLINE void gi_hankel_expansion(double order, const double *inverse, gi_complex_lanes *sum) {
    double term[GI_LANES], widest = 0, size = 1;
    GI_EACH term[l] = sum->re[l] = 1, sum->im[l] = 0;
    widest = gi_greater(inverse[0], inverse[GI_LANES - 1]);
    GI_UNROLL_ON_GPU /* where each sample comes alone, so that the reciprocals have to be constants
                      */
        for (int k = 1; k < 26; k += 2) {
        if (!(size > 0x1p-55))
            break;
        const double odd = (4 * order * order - (2 * k - 1) * (2 * k - 1)) * (0.125 / k);
        const double even = ((2 * k + 1) * (2 * k + 1) - 4 * order * order) * (0.125 / (k + 1));
        GI_EACH {
            term[l] *= odd * inverse[l];
            sum->im[l] += term[l];
            term[l] *= even * inverse[l];
            sum->re[l] += term[l];
        }
        size *= fabs(odd * even) * widest * widest;
    }
}

/* A split Bessel function's envelope, at places that are in order, is `shape` times `size`. The
 * recurrence over orders is stable for it. */
GI_OUTLINE_ON_CPU void gi_hankel_envelope(const gi_wave *wave, const double *x,
                                          gi_complex_lanes *shape, double *size) {
    const double order = fabs(wave->order) + (gi_is_spherical(wave) ? 0.5 : 0);
    const double rate = wave->rate.high, shift = wave->shift.high;
    double inverse[GI_LANES], base = order < 2 ? order : order - floor(order) + 1;
    GI_EACH { /* the angle itself may overflow */
        const double scale = fabs(x[l]) > 0x1p500 ? 0x1p-500 : 1;
        inverse[l] = scale / gi_fma(rate, x[l] * scale, shift * scale);
    }
    gi_complex_lanes before;
    GI_NO_UNROLL
    for (int k = order < 2; k < 2; k++)
        gi_hankel_expansion(base - 1 + k, inverse, k ? shape : &before);
    GI_NO_UNROLL
    for (int steps = (int)rint(order - base); steps > 0; steps--, base++) {
        GI_EACH {
            const double re = shape->re[l], im = shape->im[l], factor = 2 * base * inverse[l];
            shape->re[l] = gi_fma(-factor, im, before.re[l]);
            shape->im[l] = gi_fma(factor, re, before.im[l]);
            before.re[l] = re, before.im[l] = im;
        }
    }
    if (gi_is_spherical(wave))
        GI_EACH size[l] = inverse[l];
    else
        GI_EACH size[l] = sqrt(2 / GI_PI * inverse[l]);
}

/* That size at one place, with the wide exponent. It is 1 for a sinusoid. */
GI_OUTLINE double gi_envelope_size(const gi_wave *wave, double x) {
    if (gi_is_sinusoid(wave))
        return 1;
    const double inverse = gi_over(1, gi_wide_sum(gi_times(wave->rate.high, x), wave->shift.high));
    return gi_is_spherical(wave) ? inverse : gi_end_of_sqrt(gi_times(2 / GI_PI, inverse));
}

/* The carrier of a product of waves. */
typedef struct {
    gi_pair rate, shift;
    double lag;
    double weight; /* 0 if the choice of signs repeats another */
} gi_carrier;

/* Bit k of `signs` says to take the conjugate of the term's factor k. The first that is split keeps
 * its sign. Rates that cancel as float64 has them cancel exactly. */
GI_OUTLINE_ON_CPU gi_carrier gi_carrier_of(const gi_term *term, const gi_wave *waves, int signs) {
    gi_carrier carrier = {{0, 0}, {0, 0}, 0, 1};
    gi_pair rounded = {0, 0};
    int split = 0;
    GI_NO_UNROLL
    for (int k = 0; k < term->count; k++) {
        const gi_wave *wave = &waves[term->factor[k]];
        const double sign = signs >> k & 1 ? -1 : 1;
        if (sign < 0 && !(wave->is_split && split))
            carrier.weight = 0;
        if (!wave->is_split || carrier.weight == 0)
            continue;
        carrier.weight *= split++ ? 0.5 : 1;
        carrier.rate = gi_pair_add(carrier.rate, gi_pair_scale(wave->rate, sign));
        carrier.shift = gi_pair_add(carrier.shift, gi_pair_scale(wave->shift, sign));
        carrier.lag += sign * wave->lag;
        rounded = gi_pair_add(rounded, gi_pair_of(sign * wave->rate.high, 0));
    }
    carrier.rate = rounded.high == 0 ? rounded : carrier.rate;
    return carrier;
}

GI_OUTLINE gi_complex gi_unit_complex(double angle) {
    if (fabs(angle) < 0x1p-27)
        return gi_complex_of(1, angle);
    return gi_complex_of(gi_fn_cos(angle), gi_fn_sin(angle));
}

/* Its value at x, times its weight. */
GI_OUTLINE_ON_CPU gi_complex gi_carrier_at(const gi_carrier *carrier, double x) {
    const gi_pair angle = gi_angle_at(carrier->rate, carrier->shift, x);
    gi_complex lag = {1, 0};
    if (carrier->lag != 0)
        lag = gi_complex_of(gi_sin_pi(0.5 - carrier->lag), -gi_sin_pi(carrier->lag));
    return gi_complex_multiply(
        gi_complex_multiply(gi_unit_complex(angle.high), gi_unit_complex(angle.low)),
        gi_complex_scale(lag, carrier->weight));
}

/* Multiplies z by a shape, or if `is_conjugate` by its conjugate. */
GI_INLINE void gi_lanes_multiply(double *restrict re, double *restrict im,
                                 const gi_complex_lanes *shape, bool is_conjugate) {
    const double sign = is_conjugate ? -1 : 1;
    GI_EACH {
        const double a = re[l], b = im[l], c = shape->re[l], d = sign * shape->im[l];
        re[l] = a * c - b * d;
        im[l] = a * d + b * c;
    }
}

#endif
