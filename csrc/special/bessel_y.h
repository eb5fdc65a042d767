/* Y0 and Y1, without branches on each side of GI_J0_SPLIT. */
#ifndef GI_BESSEL_Y_H
#define GI_BESSEL_Y_H

#include "function/bounds.h"
#include "special/bessel_tables.h"

/* DLMF 10.8.1. The polynomials are centred on their range, so that they hardly cancel. */
GI_INLINE double gi_y0_near(double x) {
    double rest = GI_POLYNOMIAL(gi_y0_near_fit, gi_fma(x, x, -GI_J0_SPLIT * GI_J0_SPLIT / 2));
    return gi_fma(2 / GI_PI * gi_j0_near(x), gi_log(x), rest);
}

GI_INLINE double gi_y1_near(double x) {
    double rest = GI_POLYNOMIAL(gi_y1_near_fit, gi_fma(x, x, -GI_J0_SPLIT * GI_J0_SPLIT / 2));
    double over_x = gi_fma(2 / GI_PI * gi_bessel_near(1, x), gi_log(x), rest);
    double value = gi_fma(x, over_x, -2 / GI_PI / x);
    return x == 0 ? -INFINITY : value;
}

GI_INLINE double gi_y0_far(double x) {
    return gi_bessel_lagging(0, 0.5, x);
}

GI_INLINE double gi_y1_far(double x) {
    return gi_bessel_lagging(1, 0.5, x);
}

/* For |x| >= GI_ANGLE_LIMIT, by two terms of Hankel's expansion (DLMF 10.17.4). */
GI_OUTLINE double gi_y0_huge(double x) {
    return x > 0 ? gi_j1_huge(x) - 0.5 * gi_j0_huge(x) / x : NAN;
}

GI_OUTLINE double gi_y1_huge(double x) {
    return x > 0 ? 0.5 * gi_j1_huge(x) / x - gi_j0_huge(x) : NAN;
}

GI_SPLIT_LIMITED(y0, gi_y0_near, GI_J0_SPLIT, gi_y0_far, GI_ANGLE_LIMIT, gi_y0_huge)
GI_SPLIT_LIMITED(y1, gi_y1_near, GI_J0_SPLIT, gi_y1_far, GI_ANGLE_LIMIT, gi_y1_huge)

/* Each rises from minus infinity to its first crest, and is a wave from there on. It is `a` and `b`
 * at u's ends. */
GI_OUTLINE gi_bound gi_bound_rising_wave(gi_bound u, double a, double b, double crest,
                                         double height) {
    if (u.hi > crest) {
        gi_bound later = gi_bound_along(gi_greater(u.lo, crest), u.hi);
        gi_bound wave = gi_bound_wave(later, u.lo < crest ? height : a, u.hi < 1e300 ? b : 0,
                                      0.83 * gi_rsqrt(later.lo));
        a = gi_lesser(a, wave.lo);
        b = gi_lesser(wave.hi, height);
    }
    int approach = gi_approach_to(u, 0) | (u.hi - u.lo > gi_resolved_phase(u.marks) ? GI_DIPS : 0);
    return gi_bound_near_pole(u, a, b, approach, gi_nearest(u, 0));
}

GI_INLINE double gi_end_of_y0(double x) {
    return x < GI_TINY ? 2 / GI_PI * (gi_end_of_log(x) - 0.1159315156584124) : gi_fn_y0(x);
}

GI_INLINE double gi_end_of_y1(double x) {
    return x < GI_TINY ? gi_wide_quotient(-2 / GI_PI, gi_greater(x, 0)) : gi_fn_y1(x);
}

GI_INLINE gi_bound gi_bound_y0(gi_bound u) {
    return gi_bound_rising_wave(u, gi_end_of_y0(u.lo), gi_end_of_y0(u.hi), 2.197141326031017,
                                0.5207864124022675);
}

GI_INLINE gi_bound gi_bound_y1(gi_bound u) {
    return gi_bound_rising_wave(u, gi_end_of_y1(u.lo), gi_end_of_y1(u.hi), 3.683022856585178,
                                0.4167299281064513);
}

#endif
