/* I0 and I1, and the same over exp(|x|), without branches on each side of GI_I0_SPLIT. */
#ifndef GI_BESSEL_MODIFIED_H
#define GI_BESSEL_MODIFIED_H

#include "maths/exponential.h"

#define GI_I0_SPLIT 8.0 /* I1's too */

GI_INLINE double gi_i0_near(double x) {
    return GI_POLYNOMIAL(gi_i0_near_fit, x * x);
}

/* The sum turns -0 into 0, as SciPy does. */
GI_INLINE double gi_i1_near(double x) {
    return (x + 0.0) * GI_POLYNOMIAL(gi_i1_near_fit, x * x);
}

GI_INLINE double gi_i0e_near(double x) {
    return gi_i0_near(x) * GI_FASTEST_EXP(-fabs(x));
}

GI_INLINE double gi_i1e_near(double x) {
    return gi_i1_near(x) * GI_FASTEST_EXP(-fabs(x));
}

GI_INLINE double gi_i0e_far(double x) {
    double root = gi_rsqrt(fabs(x));
    return root * GI_POLYNOMIAL(gi_i0_far_fit, gi_fma(16 * root, root, -1));
}

GI_INLINE double gi_i1e_far(double x) {
    double root = gi_rsqrt(fabs(x));
    return copysign(root, x) * GI_POLYNOMIAL(gi_i1_far_fit, gi_fma(16 * root, root, -1));
}

/* scaled exp(|x|), in two steps since the exponential overflows before the product does. */
GI_INLINE double gi_unscale(double scaled, double x) {
    double half = GI_FASTEST_EXP(0.5 * fabs(x));
    return scaled * half * half;
}

GI_INLINE double gi_i0_far(double x) {
    return gi_unscale(gi_i0e_far(x), x);
}

GI_INLINE double gi_i1_far(double x) {
    return gi_unscale(gi_i1e_far(x), x);
}

#endif
