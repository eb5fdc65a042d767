/* Trigonometric functions without branches, which keep their relative accuracy near zeros. */
#ifndef GI_TRIGONOMETRIC_H
#define GI_TRIGONOMETRIC_H

#include "maths/elementary.h"

#define GI_SINC_LIMIT 0x1p50

/* An angle of n quarter turns and a rest within pi / 4. */
typedef struct {
    uint64_t n;
    double sine, cosine; /* of the rest */
} gi_quadrant;

GI_INLINE gi_quadrant gi_quadrant_of(double shifted, double rest) {
    double square = rest * rest;
    gi_quadrant angle;
    angle.n = gi_double_bits(shifted);
    angle.sine = gi_fma(rest * square, GI_POLYNOMIAL(gi_sin_octant_fit, square), rest);
    angle.cosine = gi_fma(square, GI_POLYNOMIAL(gi_cos_octant_fit, square), 1);
    return angle;
}

/* For |x| < GI_ANGLE_LIMIT. The rest can be as small as 2^-61, so all of pi's parts count. */
GI_INLINE gi_quadrant gi_find_quadrant(double x) {
    double shifted = gi_fma(x, 2 / GI_PI, GI_ROUNDER);
    double turns = 0.5 * (shifted - GI_ROUNDER);
    return gi_quadrant_of(shifted, gi_subtract_pi(x, turns, GI_HAS_FMA ? 3 : 5));
}

/* `odd` or `even`, as n is. The mask vectorises where a comparison of 64-bit integers may not. */
GI_INLINE double gi_by_parity(uint64_t n, double odd, double even) {
    uint64_t mask = 0 - (n & 1);
    return gi_double_from_bits((gi_double_bits(odd) & mask) | (gi_double_bits(even) & ~mask));
}

GI_INLINE double gi_quadrant_sine(gi_quadrant angle) {
    return gi_apply_sign(gi_by_parity(angle.n, angle.cosine, angle.sine), angle.n >> 1 << 63);
}

/* These three are for |x| < GI_ANGLE_LIMIT. */
GI_INLINE double gi_sin(double x) {
    return gi_apply_sign(gi_quadrant_sine(gi_find_quadrant(fabs(x))), gi_sign_bit(x));
}

GI_INLINE double gi_cos(double x) {
    gi_quadrant angle = gi_find_quadrant(x);
    angle.n++;
    return gi_quadrant_sine(angle);
}

GI_INLINE double gi_tan(double x) {
    gi_quadrant angle = gi_find_quadrant(fabs(x));
    double ratio = gi_by_parity(angle.n, -angle.cosine, angle.sine) /
                   gi_by_parity(angle.n, angle.sine, angle.cosine);
    return gi_apply_sign(ratio, gi_sign_bit(x));
}

/* sin(pi x), for |x| < GI_SINC_LIMIT. The reduction is exact, as it comes before the product. */
GI_INLINE double gi_sin_pi(double x) {
    double shifted = gi_fma(x, 2, GI_ROUNDER);
    double rest = gi_fma(shifted - GI_ROUNDER, -0.5, x);
    return gi_quadrant_sine(gi_quadrant_of(shifted, GI_PI * rest));
}

/* For |x| < GI_SINC_LIMIT. */
GI_INLINE double gi_sinc(double x) {
    double ratio = gi_sin_pi(x) / (GI_PI * x);
    return x == 0 ? 1 : ratio;
}

GI_OUTLINE double gi_sinc_huge(double x) {
    return gi_sin_pi(fmod(x, 2.0)) / GI_PI / x;
}

/* For every double. It turns back by 0, 1 or 2 eighths of a turn, to within tan(pi / 8) of 0. */
GI_INLINE double gi_arctan(double x) {
    double size = fabs(x);
    bool low = size < 0.4142, high = size > 2.4142;
    double rise = low ? size : size - 1, run = low ? 1 : size + 1, eighths = low ? 0 : 1;
    rise = high ? -1 : rise;
    run = high ? size : run;
    eighths = high ? 2 : eighths;
    double t = rise / run, square = t * t;
    double rest = gi_fma(t * square, GI_POLYNOMIAL(gi_arctan_fit, square),
                         eighths * (gi_pi_fused_parts[1] / 4));
    return copysign(gi_fma(eighths, GI_PI / 4, t + rest), x);
}

/* Whether the squares neither overflow nor lose bits to underflow. */
GI_INLINE bool gi_hypot_is_usual(double a, double b) {
    double size = fabs(a) + fabs(b);
    return (size > 0x1p-480) & (size < 0x1p500);
}

GI_INLINE double gi_hypot(double a, double b) {
    return sqrt(gi_fma(a, a, b * b));
}

GI_OUTLINE double gi_hypot_scaled(double a, double b) {
    double scale = fabs(a) + fabs(b) < 1 ? 0x1p600 : 0x1p-600;
    return isinf(a) || isinf(b) ? INFINITY : gi_hypot(a * scale, b * scale) / scale;
}

#endif
