/* The gamma function of z = x + i y and its logarithm, without branches. Each part is an operation.
 *
 * The logarithm is analytic but for a cut along the negative axis, where the sign of y's zero picks
 * the side. It is a pair, since its absolute error is gamma's relative one. */
#ifndef GI_GAMMA_COMPLEX_H
#define GI_GAMMA_COMPLEX_H

#include "special/gamma_poles.h"

#define GI_COMPLEX_GAMMA_LIMIT 1e4 /* of |x|, beyond which the phase is too coarse */

typedef struct {
    gi_pair re, im;
} gi_complex_pair;

GI_INLINE gi_pair gi_times_pi(double x) {
    return gi_pair_scale(gi_pair_of(gi_pi_fused_parts[0], gi_pi_fused_parts[1]), x);
}

/* z w + c. Unlike gi_complex_multiply, it has no branch. */
GI_INLINE gi_complex gi_complex_fma(gi_complex z, gi_complex w, double c) {
    return gi_complex_of(gi_fma(z.re, w.re, gi_fma(-z.im, w.im, c)),
                         gi_fma(z.re, w.im, z.im * w.re));
}

GI_INLINE gi_complex gi_complex_horner(const double *coefficients, int terms, gi_complex z) {
    gi_complex sum = {coefficients[terms - 1], 0};
    GI_UNROLL_FULLY
    for (int k = terms - 2; k >= 0; k--)
        sum = gi_complex_fma(sum, z, coefficients[k]);
    return sum;
}

#define GI_COMPLEX_POLYNOMIAL(table, z) gi_complex_horner(table, sizeof(table) / sizeof(double), z)

/* For a moderate |z|. */
GI_INLINE gi_complex gi_complex_reciprocal(gi_complex z) {
    return gi_complex_scale(gi_complex_of(z.re, -z.im), 1 / gi_fma(z.re, z.re, z.im * z.im));
}

/* The principal logarithm, to about 58 bits. The angle is reduced as in gi_arctan. */
GI_INLINE gi_complex_pair gi_complex_log_as_pair(gi_complex z) {
    const double size = gi_greater(fabs(z.re), fabs(z.im));
    const double octaves = gi_blend(size > 0x1p400, 600, gi_blend(size < 0x1p-400, -600, 0));
    const double scale = gi_two_to(gi_double_bits(GI_ROUNDER - octaves));
    const double x = scale * fabs(z.re), y = scale * fabs(z.im);
    const gi_pair norm = gi_pair_add(gi_exact_product(x, x), gi_exact_product(y, y));
    gi_complex_pair logarithm;
    logarithm.re = gi_pair_add(gi_pair_scale(gi_pair_log(norm), 0.5),
                               gi_pair_of(octaves * gi_ln2_parts[0], octaves * gi_ln2_parts[1]));
    const double cosine = gi_blend(y > 2.4142 * x, 0, 1), sine = gi_blend(y < 0.4142 * x, 0, 1);
    const gi_pair t =
        gi_pair_divide(gi_exact_sum(cosine * y, -sine * x), gi_exact_sum(cosine * x, sine * y));
    const double square = t.high * t.high, turns = 0.25 * (1 + sine - cosine);
    const double rest = gi_fma(t.high * square, GI_POLYNOMIAL(gi_arctan_fit, square),
                               t.low * gi_fma(square, square - 1, 1));
    const gi_pair angle =
        gi_pair_add(gi_times_pi(gi_blend(z.re < 0, 1 - turns, turns)),
                    gi_pair_scale(gi_pair_of(t.high, rest), gi_blend(z.re < 0, -1, 1)));
    logarithm.im = gi_pair_scale(angle, gi_blend(z.im < 0, -1, 1));
    return logarithm;
}

/* log gamma(w), or log gamma(1 + w), in the first quadrant. Stirling's series (DLMF 5.11.1) serves
 * far out, and the recurrence leads there. `unit` is a factor that keeps the result finite. */
GI_INLINE gi_complex_pair gi_loggamma_quadrant(double x, double y, bool adds_one, double unit) {
    const bool is_near = gi_greater(x, y) < GI_STIRLING_FROM;
    gi_complex product = {gi_blend(adds_one, 1, x), gi_blend(adds_one, 0, y)};
    double turns =
        0; /* no factor turns by more than a quarter, so each crossing of the cut shows */
    GI_UNROLL
    for (int k = 1; k < (int)GI_STIRLING_FROM; k++) {
        const gi_complex next = gi_complex_fma(product, gi_complex_of(x + k, y), 0);
        turns += gi_blend((product.im >= 0) & (next.im < 0), 2, 0);
        product = next;
    }
    gi_complex_pair shift = gi_complex_log_as_pair(
        gi_complex_of(gi_blend(is_near, product.re, 1), gi_blend(is_near, product.im, 0)));
    shift.im = gi_pair_add(shift.im, gi_times_pi(gi_blend(is_near, turns, 0)));

    const gi_complex w = {x + (gi_blend(is_near, GI_STIRLING_FROM, 0)), y};
    const gi_complex_pair log_w = gi_complex_log_as_pair(w);
    const gi_complex inverse = gi_complex_reciprocal(w);
    const gi_complex series = gi_complex_fma(
        GI_COMPLEX_POLYNOMIAL(gi_stirling_series, gi_complex_fma(inverse, inverse, 0)), inverse,
        GI_LOG_SQRT_TWO_PI);
    const double half = gi_blend(adds_one, 0.5, -0.5), height = unit * y;
    const gi_pair power = gi_exact_sum(unit * w.re, unit * (gi_blend(is_near, -0.5, half)));
    gi_complex_pair sum;
    sum.re = gi_pair_add(gi_pair_multiply(power, log_w.re), gi_pair_scale(log_w.im, -height));
    sum.im = gi_pair_add(gi_pair_multiply(power, log_w.im), gi_pair_scale(log_w.re, height));
    sum.re = gi_pair_add(sum.re, gi_exact_sum(-unit * w.re, unit * series.re));
    sum.im = gi_pair_add(sum.im, gi_exact_sum(-height, unit * series.im));
    sum.re = gi_pair_add(sum.re, gi_pair_negative(shift.re));
    sum.im = gi_pair_add(sum.im, gi_pair_negative(shift.im));
    return sum;
}

/* In the upper half plane, log gamma(z) + log gamma(1 - z) is
 * log(2 pi) + i pi (z - 1/2) - log(1 - exp(2 pi i z)), with no more multiples of 2 pi i. */
GI_INLINE gi_complex_pair gi_loggamma_as_pair(double x, double y) {
    const double height = fabs(y),
                 unit = gi_blend(gi_greater(fabs(x), height) > 0x1p900, 0x1p-100, 1);
    const gi_complex_pair right = gi_loggamma_quadrant(fabs(x), height, x < 0, unit);
    const double rest = x - rint(x), sine = gi_sin_pi(rest);
    const double excess = gi_expm1_moderate(-2 * GI_PI * gi_lesser(height, 9));
    const gi_complex_pair wave = gi_complex_log_as_pair(gi_complex_of(
        gi_fma(2 * (1 + excess) * sine, sine, -excess), -(1 + excess) * gi_sin_pi(2 * rest)));
    gi_complex_pair left;
    left.re = gi_pair_add(gi_pair_add(right.re, gi_times_pi(unit * height)),
                          gi_pair_plus(wave.re, -2 * GI_LOG_SQRT_TWO_PI));
    left.im = gi_pair_add(gi_pair_add(right.im, gi_times_pi(unit * x)),
                          gi_pair_negative(gi_pair_plus(wave.im, 0.5 * GI_PI)));
    const bool is_pole = gi_is_gamma_pole(x) & (y == 0);
    const double scale = gi_blend(is_pole, NAN, 1 / unit);
    gi_complex_pair value = {gi_pair_select(x < 0, gi_pair_negative(left.re), right.re),
                             gi_pair_select(x < 0, left.im, right.im)};
    value.re.high *= scale;
    value.im =
        gi_pair_of(value.im.high * scale * copysign(1.0, y), value.im.low * copysign(1.0, y));
    return value;
}

/* Near its zeros at 1 and 2, the real axis's rational function keeps the relative accuracy. */
GI_INLINE gi_complex gi_loggamma(double x, double y) {
    const gi_complex z = {x, y}, top = GI_COMPLEX_POLYNOMIAL(gi_gammaln_top, z);
    const gi_complex ratio =
        gi_complex_fma(top, gi_complex_reciprocal(GI_COMPLEX_POLYNOMIAL(gi_gammaln_bottom, z)), 0);
    const gi_complex zeros = gi_complex_fma(gi_complex_of(x - 1, y), gi_complex_of(x - 2, y), 0);
    const gi_complex near = gi_complex_fma(zeros, ratio, 0);
    const gi_complex_pair far = gi_loggamma_as_pair(x, y);
    const bool is_near = (fabs(x - 1.5) < 0.8) & (fabs(y) < 0.25);
    return gi_complex_of(gi_blend(is_near, near.re, far.re.high),
                         gi_blend(is_near, near.im, far.im.high));
}

GI_INLINE gi_complex gi_complex_gamma(double x, double y) {
    const gi_complex_pair logarithm = gi_loggamma_as_pair(x, y);
    const double size = gi_exp_of_pair(logarithm.re), turns = rint(logarithm.im.high / (2 * GI_PI));
    const gi_complex phase = gi_cis(gi_pair_add(logarithm.im, gi_times_pi(-2 * turns)).high);
    const bool is_coarse = (fabs(x) > GI_COMPLEX_GAMMA_LIMIT) & (size < INFINITY);
    const gi_complex value = gi_complex_scale(phase, gi_blend(is_coarse, NAN, size));
    return gi_complex_of(gi_blend(size == 0, 0, value.re),
                         gi_blend((size == 0) | ((y == 0) & (size > 0)), 0, value.im));
}

/* One copy of the long formulas serves both parts, and all that call them a value at a time. */
GI_OUTLINE gi_complex gi_one_loggamma(double x, double y) {
    return gi_loggamma(x, y);
}

GI_OUTLINE gi_complex gi_one_complex_gamma(double x, double y) {
    return gi_complex_gamma(x, y);
}

#ifndef __CUDACC_RTC__

GI_INLINE void gi_part_over_lanes(double *restrict out, const double *restrict x,
                                  const double *restrict y, bool is_real,
                                  gi_complex (*formula)(double, double)) {
    double parts[2][GI_LANES];
    GI_EACH {
        const gi_complex value = formula(x[l], y[l]);
        parts[0][l] = value.im;
        parts[1][l] = value.re;
    }
    memcpy(out, parts[is_real], sizeof parts[0]);
}

GI_OUTLINE void gi_loggamma_lanes(double *out, const double *x, const double *y, bool is_real) {
    gi_part_over_lanes(out, x, y, is_real, gi_loggamma);
}

GI_OUTLINE void gi_gamma_lanes(double *out, const double *x, const double *y, bool is_real) {
    gi_part_over_lanes(out, x, y, is_real, gi_complex_gamma);
}

#endif

GI_BINARY_FORMS(loggamma_real, gi_one_loggamma(a, b).re, gi_loggamma_lanes(out, a, b, true))
GI_BINARY_FORMS(loggamma_imag, gi_one_loggamma(a, b).im, gi_loggamma_lanes(out, a, b, false))
GI_BINARY_FORMS(gamma_real, gi_one_complex_gamma(a, b).re, gi_gamma_lanes(out, a, b, true))
GI_BINARY_FORMS(gamma_imag, gi_one_complex_gamma(a, b).im, gi_gamma_lanes(out, a, b, false))

/* Bounds. The logarithm's slope is psi, whose imaginary part has the sign of y. Its real part is
 * positive unless both x and |y| are below these. There a curve sags from its chord by at most an
 * eighth of its curvature times the width squared. */
#define GI_PSI_POSITIVE_X 1.47
#define GI_PSI_POSITIVE_Y 1.1

GI_INLINE double gi_loggamma_sag(double width, double distance) {
    return width > 0 ? width * width / 8 * gi_pole_sum(2, distance) : 0;
}

/* A pole is approached as closely as float64 can. */
GI_INLINE gi_complex gi_end_of_loggamma(double x, double y) {
    return gi_one_loggamma(gi_clamp(x, 1e300), copysign(gi_within(fabs(y), 0x1p-1074, 1e300), y));
}

GI_OUTLINE gi_bound gi_bound_loggamma_real(gi_bound x, gi_bound y) {
    const double low = gi_nearest(y, 0), high = gi_size(y);
    const double turn = low < GI_PSI_POSITIVE_Y ? gi_within(GI_PSI_POSITIVE_X, x.lo, x.hi) : x.lo;
    double least = gi_end_of_loggamma(x.lo, high).re;
    double most = gi_end_of_loggamma(x.hi, low).re;
    if (turn > x.lo) {
        const double sag = gi_loggamma_sag(turn - x.lo, gi_pole_distance(x, y));
        least = gi_lesser(least, gi_end_of_loggamma(turn, high).re) - sag;
        most = gi_greater(most, gi_end_of_loggamma(x.lo, low).re);
        most += x.lo < 0.5 ? sag : 0; /* from there on it is convex */
    }
    const double edge =
        y.lo < 0 && y.hi > 0 ? gi_end_of_loggamma(x.hi, gi_lesser(-y.lo, y.hi)).re : most;
    return gi_bound_peaked(gi_bound_near_gamma_poles(x, y, least, most, false), edge);
}

/* On one side of the axis. Beside a pole the angle turns by at most pi. */
GI_OUTLINE gi_bound gi_bound_upper_phase(gi_bound x, gi_bound y) {
    const double low = gi_nearest(y, 0), high = gi_size(y);
    const double turn = x.lo < GI_PSI_POSITIVE_X ? gi_within(GI_PSI_POSITIVE_Y, low, high) : low;
    double least = gi_end_of_loggamma(x.lo, low).im, most = gi_end_of_loggamma(x.hi, high).im;
    if (turn > low) {
        const double sag = gi_lesser(gi_loggamma_sag(turn - low, gi_pole_distance(x, y)), GI_PI);
        least = gi_lesser(least, gi_end_of_loggamma(x.lo, turn).im) - sag;
        most = gi_greater(most, gi_end_of_loggamma(x.hi, low).im) + sag;
    }
    return gi_bound_near_gamma_poles(x, y, least, most, false);
}

/* A function that is odd in y, from its bound for |y|. A zero may have either sign. */
GI_INLINE gi_bound gi_bound_odd_in(gi_bound upper, gi_bound y, bool jumps) {
    if (y.lo > 0 || y.hi < 0)
        return y.lo > 0 ? upper : gi_bound_marked(gi_bound_negative(upper), upper.marks);
    const double size = gi_size(upper);
    return gi_bound_marked(gi_bound_of(-size, size, jumps ? INFINITY : upper.doubt), upper.marks);
}

GI_OUTLINE gi_bound gi_bound_loggamma_imag(gi_bound x, gi_bound y) {
    const gi_bound upper = gi_bound_upper_phase(x, y);
    if ((y.lo == 0) != (y.hi == 0)) /* it only touches the axis */
        return gi_bound_odd_in(upper, gi_bound_exactly(y.lo + y.hi), false);
    return gi_bound_odd_in(upper, y, x.lo < 0 && y.lo < y.hi);
}

GI_OUTLINE gi_bound gi_bound_gamma_part(gi_bound x, gi_bound y, bool is_real) {
    const int marks = x.marks | y.marks;
    const gi_bound logarithm = gi_bound_loggamma_real(x, y);
    const gi_bound phase = gi_bound_marked(gi_bound_upper_phase(x, y), marks);
    const gi_bound size =
        gi_bound_exp(gi_bound_marked(gi_bound_with_ends(logarithm, NAN, NAN), marks));
    const gi_bound upper =
        gi_bound_multiply(size, is_real ? gi_bound_cos(phase) : gi_bound_sin(phase));
    return gi_bound_marked(is_real ? upper : gi_bound_odd_in(upper, y, false),
                           logarithm.marks | size.marks | GI_ZERO_INSIDE);
}

GI_INLINE gi_bound gi_bound_gamma_real(gi_bound x, gi_bound y) {
    return gi_bound_gamma_part(x, y, true);
}

GI_INLINE gi_bound gi_bound_gamma_imag(gi_bound x, gi_bound y) {
    return gi_bound_gamma_part(x, y, false);
}

#endif
