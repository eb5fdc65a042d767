/* The sine and cosine integrals. Beyond the split they are waves, whose slowly varying amplitudes
 * are the auxiliary functions f and g of DLMF 6.2(iii). As in SciPy, Ci is that of |x|. */
#ifndef GI_SICI_H
#define GI_SICI_H

#include "function/bounds.h"
#include "special/sici_tables.h"

#define GI_SICI_SPLIT 4.0

/* f(x) a + g(x) b. */
GI_INLINE double gi_sici_wave(double x, double a, double b) {
    double t = 1 / x, square = t * t;
    double f = GI_RATIONAL(gi_sici_f, square), g = t * GI_RATIONAL(gi_sici_g, square);
    return t * gi_fma(f, a, g * b);
}

GI_INLINE double gi_si_from(double x, gi_complex turn) {
    return copysign(GI_PI / 2 - gi_sici_wave(fabs(x), turn.re, turn.im), x);
}

GI_INLINE double gi_ci_from(double x, gi_complex turn) {
    return gi_sici_wave(fabs(x), turn.im, -turn.re);
}

GI_INLINE double gi_si_near(double x) {
    return x * GI_POLYNOMIAL(gi_si_near_fit, x * x);
}

GI_INLINE double gi_si_far(double x) {
    return gi_si_from(x, gi_cis(fabs(x)));
}

GI_OUTLINE double gi_si_huge(double x) {
    return isinf(x) ? copysign(GI_PI / 2, x) : gi_si_from(x, gi_complex_of(cos(x), sin(fabs(x))));
}

GI_INLINE double gi_ci_near(double x) {
    return gi_log(fabs(x)) + GI_POLYNOMIAL(gi_ci_near_fit, x * x);
}

GI_INLINE double gi_ci_far(double x) {
    return gi_ci_from(x, gi_cis(fabs(x)));
}

GI_OUTLINE double gi_ci_huge(double x) {
    return x == INFINITY ? 0 : gi_ci_from(x, gi_complex_of(cos(x), sin(fabs(x))));
}

GI_SPLIT_LIMITED(si, gi_si_near, GI_SICI_SPLIT, gi_si_far, GI_ANGLE_LIMIT, gi_si_huge)
GI_SPLIT_LIMITED(ci, gi_ci_near, GI_SICI_SPLIT, gi_ci_far, GI_ANGLE_LIMIT, gi_ci_huge)

/* Both are monotonic up to their first crests, and then waves of the size 1 / x about a level. */
GI_OUTLINE gi_bound gi_bound_si(gi_bound u) {
    double a = gi_fn_si(u.lo), b = gi_fn_si(u.hi), least = gi_nearest(u, 0);
    if (gi_size(u) < GI_PI)
        return gi_bound_image(u, a, b, u.hi - u.lo > gi_resolved_phase(u.marks), INFINITY);
    double level = least < 1 ? 0 : copysign(GI_PI / 2, u.lo);
    gi_bound wave = gi_bound_wave(u, a - level, b - level, least < 1 ? 1.852 : 1.42 / least);
    return gi_bound_of(level + wave.lo, level + wave.hi, wave.doubt);
}

/* Finite at 0, as the logarithm's ends are. */
GI_OUTLINE double gi_end_of_ci(double x) {
    return x < GI_TINY ? gi_end_of_log(x) + gi_ci_near_fit[0] : gi_fn_ci(x);
}

GI_OUTLINE gi_bound gi_bound_ci(gi_bound u) {
    double least = gi_nearest(u, 0), most = gi_size(u);
    double a = gi_end_of_ci(least), b = gi_end_of_ci(most);
    if (least > 1)
        return gi_bound_wave(u, a, b, 1.42 / least);
    int approach = gi_approach_to(u, 0) | (u.hi - u.lo > gi_resolved_phase(u.marks) ? GI_DIPS : 0);
    if (most > GI_PI / 2) { /* its first crest and trough */
        a = gi_lesser(a, most > 3 ? -0.1985 : b);
        b = 0.4721;
    }
    return gi_bound_near_pole(u, a, b, approach, least);
}

#endif
