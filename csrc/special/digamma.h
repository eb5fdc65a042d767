/* The digamma function psi, without branches. */
#ifndef GI_DIGAMMA_H
#define GI_DIGAMMA_H

#include "special/gamma.h"

/* For x > 0. The first formula has psi's zero and its pole as factors; the second is DLMF 5.11.2.
 */
GI_INLINE double gi_psi_positive(double x) {
    const double inverse = 1 / x, square = inverse * inverse;
    double ratio = GI_POLYNOMIAL(gi_psi_near_top, x) / GI_POLYNOMIAL(gi_psi_near_bottom, x);
    double near = ((x - gi_psi_root[0]) - gi_psi_root[1]) * ratio * inverse;
    double far = gi_log(x) - gi_fma(square, GI_POLYNOMIAL(gi_psi_far_fit, square), 0.5 * inverse);
    return x < GI_STIRLING_FROM ? near : far;
}

/* DLMF 5.5.4. */
GI_INLINE double gi_psi(double x) {
    const double rest = x - rint(x), cosine = gi_sin_pi(0.5 - fabs(rest));
    const double pole = rest == 0 ? NAN : GI_PI * cosine / gi_sin_pi(rest);
    return gi_psi_positive(x < 0 ? 1 - x : x) - (x < 0 ? pole : 0);
}

GI_OUTLINE double gi_one_psi(double x) {
    return x < 0 ? gi_psi(x) : gi_psi_positive(x);
}

GI_UNARY_FORMS(psi, gi_one_psi(x), GI_EACH_LANE(gi_psi(x[i])))

/* It rises from each pole to the next. */
GI_OUTLINE gi_bound gi_bound_psi(gi_bound u) {
    if (gi_holds_gamma_pole(u))
        return gi_bound_unknown(INFINITY);
    const double pole = gi_nearest_gamma_pole(u);
    double ends[2];
    GI_NO_UNROLL
    for (int k = 0; k < 2; k++) {
        const double x = k ? u.hi : u.lo;
        ends[k] = gi_is_gamma_pole(x) ? (k ? INFINITY : -INFINITY)
                  : fabs(x) < GI_TINY ? gi_over(-1, x)
                  : x >= GI_HUGE      ? gi_wide_log(x)
                                      : gi_fn_psi(x);
    }
    return gi_bound_near_pole(u, ends[0], ends[1], gi_approach_to(u, pole), gi_nearest(u, pole));
}

#endif
