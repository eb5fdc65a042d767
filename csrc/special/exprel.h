/* (exp(x) - 1) / x. */
#ifndef GI_EXPREL_H
#define GI_EXPREL_H

#include "function/bounds.h"

GI_INLINE double gi_exprel(double x) {
    double ratio = GI_BY_PROCESSOR(expm1(x), gi_expm1(x)) / x;
    return x == 0 ? 1 : ratio;
}

/* It overflows a little later than exp does. */
GI_OUTLINE double gi_exprel_huge(double x) {
    double root = exp(0.5 * x);
    return x < 0 ? -1 / x : x > GI_EXP_REACH ? INFINITY : root * (root / x);
}

GI_LIMITED(exprel, gi_exprel, GI_EXP_LIMIT, gi_exprel_huge)

GI_OUTLINE double gi_end_of_exprel(double x) {
    return x < -GI_EXP_LIMIT ? gi_over(-1, x) : gi_wide_or(gi_fn_exprel(x), x - gi_wide_log(x));
}

/* A power of x on the left, and an exponential on the right. */
GI_INLINE gi_bound gi_bound_exprel(gi_bound u) {
    double a = gi_end_of_exprel(u.lo), b = gi_end_of_exprel(u.hi);
    if (u.hi < -40)
        return gi_bound_between(u, a, b, 0, INFINITY);
    double scale = gi_greater(-u.hi, 1);
    return gi_bound_image(u, a, b, u.hi - u.lo > scale * gi_resolved_range(u.marks), INFINITY);
}

#endif
