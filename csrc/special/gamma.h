/* The gamma function and its logarithm. */
#ifndef GI_GAMMA_H
#define GI_GAMMA_H

#include "function/bounds.h"

/* SciPy keeps the sign of an infinity. The C library's lgamma writes to a global. */
GI_INLINE double gi_gammaln(double x) {
#ifdef __CUDACC_RTC__
    return isinf(x) ? x : lgamma(x);
#else
    int sign;
    return isinf(x) ? x : lgamma_r(x, &sign);
#endif
}

GI_UNARY(gammaln, gi_gammaln)
GI_UNARY(gamma, tgamma)

/* log |gamma| is convex between its poles. */
GI_INLINE gi_bound gi_bound_gammaln(gi_bound u) {
    if (u.lo < 0 && ceil(u.lo) < u.hi)
        return gi_bound_unknown(INFINITY);
    double a = gi_fn_gammaln(u.lo), b = gi_fn_gammaln(u.hi), most = gi_greater(a, b);
    double middle =
        gi_fn_gammaln(u.lo < 0 ? u.lo / 2 + u.hi / 2 : gi_within(1.4616321449683623, u.lo, u.hi));
    double least = u.lo < 0 ? 2 * middle - most : middle;
    int approach = gi_approach_to(u, u.lo < 0 ? rint(u.lo / 2 + u.hi / 2) : 0);
    return gi_bound_near_pole(u, least, most, approach, gi_nearest(u, 0));
}

GI_INLINE gi_bound gi_bound_gamma(gi_bound u) {
    gi_bound logarithm = gi_bound_marked(gi_bound_gammaln(u), u.marks);
    gi_bound size = gi_bound_marked(gi_bound_exp(logarithm), logarithm.marks);
    if (u.lo < 0 && ceil(u.lo) < u.hi)
        return gi_bound_unknown(INFINITY);
    return gi_fn_gamma(u.lo / 2 + u.hi / 2) < 0
               ? gi_bound_marked(gi_bound_negative(size), size.marks)
               : size;
}

#endif
