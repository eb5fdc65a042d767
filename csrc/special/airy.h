/* Ai, Bi and their derivatives. `kind` counts Ai, Ai', Bi, Bi' from 0, as SciPy orders them. */
#ifndef GI_AIRY_H
#define GI_AIRY_H

#include "function/bounds.h"
#include "special/airy_tables.h"

#define GI_AIRY_SPLIT 10.0
#define GI_AIRY_LIMIT 1e10 /* below minus this, a pair no longer holds the phase */

enum { GI_AIRY_SLOPE = 1, GI_AIRY_BI = 2 }; /* the bits of a kind */

/* For |x| < GI_AIRY_SPLIT: the Taylor series about the table's nearest node, whose coefficients
 * follow from f'' = x f. */
GI_INLINE double gi_airy_near(int kind, double x) {
    const int node = (int)(2 * x + (2 * GI_AIRY_SPLIT + 0.5));
    const double centre = 0.5 * node - GI_AIRY_SPLIT, h = x - centre;
    const double *start = gi_airy_nodes + 4 * node + (kind & GI_AIRY_BI);
    double before = 0, last = start[0], now = start[1], power = 1;
    double sum = kind & GI_AIRY_SLOPE ? now : gi_fma(now, h, last);
    GI_UNROLL
    for (int k = 2; k < 18; k++) {
        const double next = gi_fma(centre, last, before) * (1.0 / (k * (k - 1)));
        before = last;
        last = now;
        now = next;
        power *= h;
        sum = gi_fma(now * (kind & GI_AIRY_SLOPE ? k : h), power, sum);
    }
    return sum;
}

/* 2/3 x^(3/2), for x > 0. */
GI_INLINE gi_pair gi_airy_phase(double x) {
    const double root = sqrt(x);
    const gi_pair square = gi_exact_product(root, root);
    const gi_pair power =
        gi_pair_scale(gi_pair_of(root, ((x - square.high) - square.low) / (2 * root)), x);
    const gi_pair phase = gi_pair_multiply(power, gi_pair_of(2.0 / 3, 0x1p-53 / 3));
    return gi_ordered_sum(phase.high, phase.low);
}

/* The asymptotic series, for the rest (DLMF 9.7.5 to 9.7.12). */
GI_OUTLINE double gi_airy_far(int kind, double x) {
    if (!(x >= -GI_AIRY_LIMIT))
        return NAN;
    const bool is_slope = kind & GI_AIRY_SLOPE, is_bi = kind & GI_AIRY_BI;
    const double size = gi_lesser(fabs(x), GI_AIRY_LIMIT), quartic = sqrt(sqrt(size));
    const double height = is_slope ? GI_RSQRT_PI * quartic : GI_RSQRT_PI / quartic;
    const gi_pair phase = gi_airy_phase(size);
    const double t = 1 / phase.high, square = copysign(t * t, x);
    const double even =
        is_slope ? GI_POLYNOMIAL(gi_airy_v_even, square) : GI_POLYNOMIAL(gi_airy_u_even, square);
    const double odd = t * (is_slope ? GI_POLYNOMIAL(gi_airy_v_odd, square)
                                     : GI_POLYNOMIAL(gi_airy_u_odd, square));
    if (x > 0) {
        const double root = gi_exp_of_pair(gi_pair_scale(phase, is_bi ? 0.5 : -0.5));
        return height * (is_bi ? even + odd : (is_slope ? -0.5 : 0.5) * (even - odd)) * root * root;
    }
    /* Ai - i Bi, or its derivative, which is a quarter turn behind. */
    gi_complex wave =
        gi_complex_multiply(gi_complex_of(gi_fn_cos(phase.high), gi_fn_sin(phase.high)),
                            gi_cis(phase.low - (is_slope ? 0.75 : 0.25) * GI_PI));
    wave = gi_complex_multiply(wave, gi_complex_of(even, -odd));
    return height * (is_bi ? -wave.im : wave.re);
}

GI_OUTLINE double gi_airy(int kind, double x) {
    if (!gi_is_within(x, GI_AIRY_SPLIT))
        return gi_airy_far(kind, x);
    return kind & GI_AIRY_SLOPE ? gi_airy_near(kind | GI_AIRY_SLOPE, x)
                                : gi_airy_near(kind & GI_AIRY_BI, x);
}

/* The phase again, roughly, and 0 for x < 0. */
GI_INLINE double gi_airy_growth(double x) {
    x = gi_within(x, 0, 1e200);
    return 2.0 / 3 * x * sqrt(x);
}

GI_OUTLINE double gi_end_of_airy(int kind, double x) {
    const double value = gi_airy(kind, x), growth = gi_airy_growth(x);
    if (x <= 0 || gi_is_plain(value))
        return value;
    const double power = (kind & GI_AIRY_SLOPE ? 0.25 : -0.25) * gi_wide_log(gi_lesser(x, 1e200));
    return gi_wide_or(value, power + (kind & GI_AIRY_BI ? growth - 0.57236 : -growth - 1.26551));
}

/* Each is monotonic beyond 0, and before it a wave of the frequency sqrt(-x) (DLMF 9.8). */
GI_OUTLINE gi_bound gi_bound_airy(int kind, gi_bound u) {
    double a = gi_end_of_airy(kind, u.lo), b = gi_end_of_airy(kind, u.hi);
    bool is_unresolved = gi_airy_growth(u.hi) - gi_airy_growth(u.lo) > gi_resolved_range(u.marks);
    if (u.lo < 0) {
        const double end = gi_lesser(u.hi, 0), frequency = sqrt(gi_greater(-u.lo, 1));
        const double envelope = kind & GI_AIRY_SLOPE
                                    ? gi_greater(0.6 * sqrt(frequency), 0.72)
                                    : gi_lesser(GI_RSQRT_PI / sqrt(sqrt(fabs(end))), 0.72);
        const gi_bound phase = gi_bound_along(0, frequency * (end - u.lo));
        const gi_bound wave = gi_bound_wave(phase, a, u.hi > 0 ? gi_airy(kind, 0) : b, envelope);
        is_unresolved = is_unresolved || !(phase.hi <= gi_resolved_phase(u.marks));
        a = gi_fmin(wave.lo, b);
        b = gi_fmax(wave.hi, b);
    }
    return gi_bound_image(u, a, b, is_unresolved, INFINITY);
}

#define GI_AIRY(name, kind)                                                                        \
    GI_UNARY_FORMS(name, gi_airy(kind, x), GI_EACH_LANE(gi_airy(kind, x[i])))                      \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        return gi_bound_airy(kind, u);                                                             \
    }

GI_AIRY(airy_ai, 0)
GI_AIRY(airy_aip, GI_AIRY_SLOPE)
GI_AIRY(airy_bi, GI_AIRY_BI)
GI_AIRY(airy_bip, GI_AIRY_BI | GI_AIRY_SLOPE)

#endif
