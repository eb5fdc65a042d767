/* The inverses of erf and erfc, from the pieces of ndtri. Going through (1 + x) / 2 would lose the
 * digits of a small x. */
#ifndef GI_ERFINV_H
#define GI_ERFINV_H

#include "function/bounds.h"

#define GI_ERFINV_SPLIT (2 * GI_NDTRI_SPLIT)

GI_INLINE double gi_erfinv_near(double x) {
    return x * (0.5 * GI_SQRT_HALF * gi_ndtri_secant(0.5 * x));
}

GI_INLINE double gi_erfinv_far(double x) {
    return copysign(GI_SQRT_HALF * gi_ndtri_of_tail(1 - fabs(x), -GI_LN2), x);
}

GI_INLINE double gi_erfcinv_near(double x) {
    return gi_erfinv_near(1 - x);
}

GI_INLINE double gi_erfcinv_far(double x) {
    return copysign(GI_SQRT_HALF * gi_ndtri_of_tail(x < 1 ? x : 2 - x, -GI_LN2), 1 - x);
}

GI_SPLIT_UNEVENLY(erfinv, 0, gi_erfinv_near, GI_ERFINV_SPLIT, gi_erfinv_far)
GI_SPLIT_UNEVENLY(erfcinv, 1, gi_erfcinv_near, GI_ERFINV_SPLIT, gi_erfcinv_far)

/* These are finite at the ends, since float64 can come no nearer. */
GI_OUTLINE double gi_end_of_erfinv(double x) {
    return gi_clamp(gi_fn_erfinv(x), 6);
}

GI_OUTLINE double gi_end_of_erfcinv(double x) {
    return x < GI_TINY ? 27.3 : gi_greater(gi_fn_erfcinv(x), -6);
}

GI_BOUNDED(erfinv, gi_end_of_erfinv, -1, 1)
GI_BOUNDED(erfcinv, gi_end_of_erfcinv, 0, 2)

#endif
