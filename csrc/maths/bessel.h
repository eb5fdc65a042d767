/* J0, with an absolute error under 1e-15 for 0 <= x < 1e8. NaN gives NaN. */
#ifndef GI_BESSEL_H
#define GI_BESSEL_H

#include "maths/elementary.h"

#define GI_J0_SPLIT 8.0

/* For x <= GI_J0_SPLIT. */
GI_INLINE double gi_j0_near(double x) {
    return GI_POLYNOMIAL(gi_j0_near_fit, gi_fma(x * x, 1.0 / 32, -1));
}

/* For x >= GI_J0_SPLIT: a modulus times the cosine of a phase (DLMF 10.18.4). The phase's small
 * correction is added after x has been reduced, where it loses nothing. */
GI_INLINE double gi_j0_far(double x) {
    double root = gi_rsqrt(x), inverse = root * root, w = 64 * inverse * inverse;
    gi_half_turns angle = gi_reduce_angle(x, 0.25);
    double rest = gi_fma(GI_POLYNOMIAL(gi_j0_phase_fit, w), inverse, angle.rest);
    double cosine = gi_apply_sign(GI_POLYNOMIAL(gi_cos_fit, rest * rest), angle.sign);
    return GI_POLYNOMIAL(gi_j0_modulus_fit, w) * root * cosine;
}

GI_INLINE double gi_j0(double x) {
    return x < GI_J0_SPLIT ? gi_j0_near(x) : gi_j0_far(x);
}

#endif
