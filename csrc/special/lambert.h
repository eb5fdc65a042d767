/* The real branches of Lambert's W: the principal one, and with `m1` the branch -1.
 *
 * Near -1/e, where they meet, they are one analytic function of p = +-sqrt(2 (e x + 1)). Elsewhere
 * a guess within 6% takes two steps of the fourth-order iteration of Fritsch, Shafer and Crowley
 * (Comm. ACM 16, 1973). */
#ifndef GI_LAMBERT_H
#define GI_LAMBERT_H

#include "function/bounds.h"
#include "special/lambert_tables.h"

#define GI_LAMBERT_START (-0.36787944117144233) /* -1/e, rounded down */
#define GI_LAMBERT_CENTRE (-0.375)
#define GI_LAMBERT_SPLIT 0.1875 /* within it, |p| < 1 */

GI_INLINE double gi_lambert_at_start(double x, double sign) {
    double gap = (x - gi_lambert_start[0]) - gi_lambert_start[1];
    double p = sign * sqrt(gi_greater(gap, 0) * (-2 / GI_LAMBERT_START));
    double w = p == 0 ? -1 : GI_RATIONAL(gi_lambert, 1 + p);
    return x >= GI_LAMBERT_START ? w : NAN;
}

/* The residual is log(x / w) - w. */
GI_INLINE double gi_lambert_step(double w, double residual) {
    double next = 1 + w, q = 2 * next * gi_fma(2.0 / 3, residual, next);
    return gi_fma(w, residual * (q - residual) / (next * (q - 2 * residual)), w);
}

GI_INLINE double gi_lambertw_near(double x) {
    return gi_lambert_at_start(x, 1);
}

/* The guess is Winitzki's (Lecture Notes in Comput. Sci. 2667, 2003). */
GI_INLINE double gi_lambertw_far(double x) {
    double growth = gi_log1p(x), w = growth * (1 - gi_log1p(growth) / (2 + growth));
    w = gi_lambert_step(w, gi_log_plus(x / w, 0) - w);
    w = gi_lambert_step(w, gi_log_plus(x / w, 0) - w);
    w = x == 0 ? x : w;
    w = x == INFINITY ? x : w;
    return x < GI_LAMBERT_START ? NAN : w;
}

GI_INLINE double gi_lambertwm1_near(double x) {
    return gi_lambert_at_start(x, -1);
}

/* The guess is the start of DLMF 4.13.11. */
GI_INLINE double gi_lambertwm1_far(double x) {
    double first = gi_log(-x), second = gi_log_plus(-first, 0);
    double w = first - second + second / first;
    w = gi_lambert_step(w, (first - w) - gi_log_plus(-w, 0));
    w = gi_lambert_step(w, (first - w) - gi_log_plus(-w, 0));
    w = x == 0 ? -INFINITY : w;
    return x < GI_LAMBERT_START ? NAN : w;
}

GI_SPLIT(lambertw, GI_LAMBERT_CENTRE, gi_lambertw_near, GI_LAMBERT_SPLIT, gi_lambertw_far)
GI_SPLIT(lambertwm1, GI_LAMBERT_CENTRE, gi_lambertwm1_near, GI_LAMBERT_SPLIT, gi_lambertwm1_far)

/* Where |log |x|| is large. */
GI_INLINE double gi_lambert_of_log(double first) {
    double second = log(fabs(first));
    return first - second + second / first;
}

GI_OUTLINE double gi_end_of_lambertw(double x) {
    return x >= GI_HUGE && x < INFINITY ? gi_lambert_of_log(gi_wide_log(x)) : gi_fn_lambertw(x);
}

/* Finite at 0, as the logarithm's ends are. */
GI_OUTLINE double gi_end_of_lambertwm1(double x) {
    return x > -GI_TINY ? gi_lambert_of_log(gi_end_of_log(-x)) : gi_fn_lambertwm1(x);
}

GI_BOUNDED(lambertw, gi_end_of_lambertw, GI_LAMBERT_START, INFINITY)
GI_BOUNDED(lambertwm1, gi_end_of_lambertwm1, GI_LAMBERT_START, 0)

#endif
