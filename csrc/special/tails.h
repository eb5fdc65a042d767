/* What the incomplete gamma and beta functions share. Each computes its smaller tail. */
#ifndef GI_TAILS_H
#define GI_TAILS_H

#include "special/gamma.h"

#define GI_TAIL_STEPS 400 /* no series or fraction needs a third of them */
#define GI_TAIL_ERROR 0x1p-54
#define GI_GENTLE_POWER 16 /* as in gi_bound_power */

/* Temme's uniform expansion (SIAM J. Math. Anal. 10, 1979; DLMF 8.12 and 8.18).
 *
 * In a variable z for which the deviance is m z^2 / 2, the density is exp(-m z^2 / 2) f(z). Given
 * the series of f, this returns the integral from z outwards, times m exp(m z^2 / 2). Integrating
 * by parts lowers each power by 2, and leaves a multiple of erfc. */
GI_INLINE double gi_temme_tail(const double *f, int terms, double m, double deviance, double sign) {
    const double inverse = 1 / m, root = sqrt(deviance), z = sign * root * sqrt(2 * inverse);
    double next = 0, after = 0, sum = 0;
    GI_NO_UNROLL
    for (int k = terms - 1; k > 0; k--) {
        const double lowered = gi_fma((k + 1) * inverse, after, f[k]);
        sum = gi_fma(sum, z, lowered);
        after = next;
        next = lowered;
    }
    const double constant = gi_fma(inverse, after, f[0]);
    return constant * (0.5 * GI_SQRT_TWO_PI) * sqrt(m) * gi_fn_erfcx(root) + sign * sum;
}

/* The tail that is wanted, from the one that was computed. */
GI_INLINE double gi_tail_or_rest(double tail, bool is_wanted) {
    tail = tail > 1 ? 1 : tail;
    return is_wanted ? tail : 1 - tail;
}

/* x - a - a log(x / a), roughly, given also the `gap` x - a. */
GI_OUTLINE double gi_rough_deviance(double a, double x, double gap) {
    const double d = gap / a;
    if (fabs(d) < 1e-4)
        return 0.5 * gap * d;
    return x < INFINITY ? gi_greater(gap - a * (gi_wide_log(x) - gi_wide_log(a)), 0) : x;
}

/* A shape's end as a number that is safe to compute with. */
GI_INLINE double gi_end_of_shape(double a) {
    return gi_within(a, 1e-300, 1e300);
}

/* Whether the power x^a is singular as x comes to a point, and where. */
GI_INLINE int gi_power_approach(gi_bound a, gi_bound x, double point, bool is_inside) {
    const bool is_whole = a.lo == a.hi && a.lo == floor(a.lo);
    return is_whole && is_inside ? 0 : gi_approach_to(x, point);
}

/* Whether a step that is like the normal distribution's, in this range of scores, is unresolved. */
GI_INLINE bool gi_is_sharp_step(double scores, int marks) {
    return !(scores <= 0.25 * gi_resolved_range(marks));
}

/* Adds the doubt that a shape hands on. Below 0 the function is NaN. */
GI_OUTLINE gi_bound gi_bound_with_shape(gi_bound y, gi_bound shape) {
    if (shape.doubt == 0 && shape.lo >= 0)
        return y;
    const bool leaves = shape.lo < 0 && gi_approach_to(shape, 0) & GI_DIPS;
    const double doubt = gi_bound_image(shape, y.lo, y.hi, leaves, INFINITY).doubt;
    return gi_bound_marked(gi_bound_of(y.lo, y.hi, gi_wide_sum(y.doubt, doubt)), y.marks);
}

#endif
