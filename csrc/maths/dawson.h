/* Dawson's integral, without branches on each side of GI_DAWSN_SPLIT. */
#ifndef GI_DAWSON_H
#define GI_DAWSON_H

#include "maths/elementary.h"

#define GI_DAWSN_SPLIT 5.0

GI_INLINE double gi_dawsn_near(double x) {
    double top = GI_POLYNOMIAL(gi_dawsn_near_top, x * x);
    return x * (top / GI_POLYNOMIAL(gi_dawsn_near_bottom, x * x));
}

GI_INLINE double gi_dawsn_far(double x) {
    double leading = 0.5 / x;
    return leading * GI_POLYNOMIAL(gi_dawsn_far_fit, leading * leading);
}

#endif
