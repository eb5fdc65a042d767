/* The exponential integrals E1 and Ei (DLMF 6.2). Near 0 each is a logarithm and an entire
 * function, and beyond that exp(-+x) / x times a function of 1 / x. */
#ifndef GI_EXPONENTIAL_INTEGRALS_H
#define GI_EXPONENTIAL_INTEGRALS_H

#include "function/bounds.h"
#include "special/exponential_integrals_tables.h"

#define GI_EXP1_SPLIT 1.0
#define GI_EXPI_SPLIT 8.0
#define GI_EXPI_ASYMPTOTIC 32.0

GI_INLINE double gi_exp1_near(double x) {
    return GI_POLYNOMIAL(gi_exp1_near_fit, x) - gi_log(x);
}

GI_INLINE double gi_exp1_far(double x) {
    double t = 1 / x, ratio = GI_RATIONAL(gi_exp1_far, t);
    return x < 0 ? NAN : GI_FASTEST_EXP(-x) * (t * ratio);
}

GI_SPLIT(exp1, 0, gi_exp1_near, GI_EXP1_SPLIT, gi_exp1_far)

/* With its zero z, Ei(x) = log(x / z) + (x - z) f(x), whose terms have one sign. */
GI_INLINE double gi_expi_near(double x) {
    double gap = (x - gi_expi_zero[0]) - gi_expi_zero[1];
    bool is_close = fabs(gap) < 0.25;
    double excess = gap / gi_expi_zero[0], sum = 1 + excess, lost = excess - (sum - 1);
    double logarithm = gi_log_plus(is_close ? sum : x, is_close ? lost / sum : -gi_expi_zero[2]);
    return gi_log_or_edge(gi_fma(gap, GI_POLYNOMIAL(gi_expi_near_fit, x), logarithm), x);
}

/* It overflows a little later than exp does. */
GI_INLINE double gi_expi_far(double x) {
    double size = gi_clamp(x, GI_EXP_REACH), t = 1 / size, root = GI_FASTEST_EXP(0.5 * size);
    double middle = GI_RATIONAL(gi_expi_middle, t - 1 / GI_EXPI_ASYMPTOTIC);
    double far = GI_POLYNOMIAL(gi_expi_far_fit, t);
    return root * (root * t * (x < GI_EXPI_ASYMPTOTIC ? middle : far));
}

GI_SPLIT(expi_positive, 0, gi_expi_near, GI_EXPI_SPLIT, gi_expi_far)

/* Ei(x) = -E1(-x) for x < 0. */
GI_INLINE void gi_expi_by_signs(double *restrict out, const double *restrict x) {
    double size[GI_LANES], mirrored[GI_LANES];
    int64_t negatives = 0;
    for (int i = 0; i < GI_LANES; i++) {
        size[i] = fabs(x[i]);
        negatives += x[i] < 0;
    }
    if (negatives < GI_LANES)
        gi_fn_expi_positive_lanes(out, size);
    if (negatives == 0)
        return;
    gi_fn_exp1_lanes(mirrored, size);
    for (int i = 0; i < GI_LANES; i++)
        if (x[i] < 0)
            out[i] = -mirrored[i];
}

GI_UNARY_FORMS(expi, x < 0 ? -gi_fn_exp1(-x) : gi_fn_expi_positive(x), gi_expi_by_signs(out, x))

/* Finite at 0, as the logarithm's ends are. */
GI_OUTLINE double gi_end_of_expi(double x) {
    if (fabs(x) < GI_TINY)
        return gi_end_of_log(fabs(x)) - gi_exp1_near_fit[0];
    return isinf(x) ? gi_fn_expi(x) : gi_wide_or(gi_fn_expi(x), x - gi_wide_log(x));
}

/* A logarithm at 0, and an exponential on both sides. */
GI_INLINE gi_bound gi_bound_expi(gi_bound u) {
    double a = gi_end_of_expi(u.lo), b = gi_end_of_expi(u.hi);
    if (u.lo < 0 && u.hi > 0) {
        b = gi_greater(a, b);
        a = gi_end_of_expi(0);
    }
    int approach = gi_approach_to(u, 0) | (u.hi - u.lo > gi_resolved_range(u.marks) ? GI_DIPS : 0);
    return gi_bound_near_pole(u, a, b, approach, gi_nearest(u, 0));
}

GI_INLINE gi_bound gi_bound_exp1(gi_bound u) {
    gi_bound mirrored = {-u.hi, -u.lo, u.doubt, -u.left, -u.right, u.marks};
    gi_bound y = gi_bound_expi(mirrored);
    return gi_bound_marked(gi_bound_negative(y), y.marks);
}

#endif
