/* The operations for the polynomials of orthogonal.h, and their bounds. Each polynomial is a wave
 * on an interval that holds all its zeros, and is monotonic on both sides of that. */
#ifndef GI_POLYNOMIALS_H
#define GI_POLYNOMIALS_H

#include "function/bounds.h"
#include "special/orthogonal.h"

GI_OUTLINE double gi_end_of_polynomial(gi_orthogonal family, double n, double a, double x) {
    const gi_unbounded p = gi_polynomial_unbounded(family, n, a, x);
    const double value = ldexp(p.mantissa, p.exponent);
    if (fabs(value) < GI_HUGE || n == 1)
        return value;
    const double beyond = gi_greater(gi_wide_log(x) - log(GI_POLYNOMIAL_REACH), 0);
    return gi_wide_or(value, log(fabs(p.mantissa)) + GI_LN2 * p.exponent + n * beyond);
}

/* log x!, by Stirling's formula, which falls short by less than 0.09 for x >= 0. */
GI_INLINE double gi_rough_log_factorial(double x) {
    return (x + 0.5) * log(x + 1) - x - 0.09;
}

/* No zero lies beyond it. */
GI_INLINE double gi_last_zero(gi_orthogonal family, double n, double a) {
    return family == GI_LAGUERRE ? 4 * n + 2 * a + 2 : family == GI_HERMITE ? sqrt(4 * n / a) : 1;
}

/* A bound on log |p| over x, for every degree up to n and every alpha up to a. The first comes from
 * the product over the zeros, and the second is DLMF 18.14.8. */
GI_OUTLINE double gi_polynomial_majorant(gi_orthogonal family, double n, double a, gi_bound x) {
    const double size = gi_size(x), distance = gi_wide_sum(size, gi_last_zero(family, n, a));
    if (family == GI_GEGENBAUER || family == GI_CHEBYSHEV)
        return size <= 1 ? 0 : n * (gi_wide_log(size) + GI_LN2);
    if (family == GI_HERMITE)
        return n * (gi_wide_log(distance) + log(a));
    const double alpha = gi_greater(a, 0), below = gi_rough_log_factorial(n);
    const double anywhere = n * gi_wide_log(distance) - below;
    const double at_zero = gi_rough_log_factorial(n + alpha) * (1 + 1e-15) + 0.8 - below -
                           gi_rough_log_factorial(alpha);
    return x.lo >= 0 ? gi_lesser(at_zero + x.hi / 2, anywhere) : anywhere;
}

/* A bound on |p| over x, among its zeros. Hermite's and Laguerre's orthonormal functions are at
 * most 1 there (DLMF 18.14.9; Koornwinder, Kostenko and Teschl, Adv. Math. 333, 2018). */
GI_OUTLINE double gi_polynomial_envelope(gi_orthogonal family, double n, double a, gi_bound x) {
    double most = gi_polynomial_majorant(family, n, a, x);
    if (family == GI_HERMITE) {
        const double weight = a / 2 * gi_size(x) * gi_size(x);
        most = gi_lesser(0.5 * (n * log(a) + gi_rough_log_factorial(n) + weight) + 0.1, most);
    } else if (family == GI_LAGUERRE && a > 0) {
        const double weight = gi_greater(x.lo - a * log(x.lo), x.hi - a * log(x.hi));
        const double norm = gi_rough_log_factorial(n + a) * (1 + 1e-15) - gi_rough_log_factorial(n);
        most = gi_lesser(0.5 * (norm + weight) + 0.1, most);
    }
    return gi_wide_exp(most);
}

/* About how far the wave turns over x, among its zeros. */
GI_INLINE double gi_polynomial_phase(gi_orthogonal family, double n, double a, gi_bound x) {
    return family == GI_LAGUERRE  ? sqrt(4 * n + 2 * a + 2) * (sqrt(x.hi) - sqrt(x.lo))
           : family == GI_HERMITE ? sqrt(a * n) * (x.hi - x.lo)
                                  : n * (acos(x.lo) - acos(x.hi));
}

/* For one degree and one parameter. Among the zeros, it stays near the chord between its ends: by
 * Bernstein's inequality in the angle for Gegenbauer's, and else by its second derivative. */
GI_OUTLINE gi_bound gi_bound_fixed_polynomial(gi_orthogonal family, double n, double a,
                                              gi_bound x) {
    const double left = gi_end_of_polynomial(family, n, a, x.lo);
    const double right = gi_end_of_polynomial(family, n, a, x.hi);
    const double last = gi_last_zero(family, n, a), first = family == GI_LAGUERRE ? 0 : -last;
    const gi_bound waves =
        gi_bound_along(gi_within(x.lo, first, last), gi_within(x.hi, first, last));
    const bool is_inside = x.lo >= first && x.hi <= last, turns = n > 1 && waves.lo < waves.hi;
    double lo = gi_lesser(left, right), hi = gi_greater(left, right), phase = 0;
    double foot = gi_lesser(fabs(left), fabs(right));
    if (turns) {
        const double envelope = gi_polynomial_envelope(family, n, a, waves), width = x.hi - x.lo;
        phase = gi_polynomial_phase(family, n, a, waves);
        double sag = gi_times(phase * phase / 8, envelope);
        if (family == GI_LAGUERRE)
            sag = gi_times(width * width / 8, gi_polynomial_envelope(family, n - 2, a + 2, waves));
        lo = is_inside ? gi_greater(gi_wide_sum(lo, -sag), -envelope) : gi_lesser(lo, -envelope);
        hi = is_inside ? gi_lesser(gi_wide_sum(hi, sag), envelope) : gi_greater(hi, envelope);
        foot = envelope;
    }
    /* A high degree peaks even at an end, as a high power does. */
    const bool peaks =
        n > 16 && !is_inside &&
        gi_wide_log(gi_greater(-lo, hi)) - gi_wide_log(foot) > gi_resolved_range(x.marks) / 2;
    const bool is_unresolved =
        peaks || gi_lesser(phase, GI_PI * (n - 1)) > gi_resolved_phase(x.marks);
    gi_bound y = gi_bound_image(x, lo, hi, is_unresolved, INFINITY);
    y.marks |= turns ? GI_ZERO_INSIDE : 0;
    return y;
}

/* Only Laguerre's parameter can vary. The slope by it is the sum of L_k / (n - k) over k < n. */
GI_OUTLINE gi_bound gi_bound_polynomial(gi_orthogonal family, gi_bound n, gi_bound a, gi_bound x) {
    if (n.lo == n.hi && a.lo == a.hi)
        return gi_bound_fixed_polynomial(family, n.hi, a.hi, x);
    const double most = gi_wide_exp(gi_polynomial_majorant(family, gi_size(n), a.hi, x));
    if (n.lo != n.hi || a.lo < -1 || a.hi > GI_MAX_ALPHA)
        return gi_bound_either(-most, most);
    const gi_bound y = gi_bound_fixed_polynomial(family, n.hi, a.hi, x);
    const double change = (a.hi - a.lo) * gi_lesser(n.hi, 1 + log(n.hi + 1));
    const double shift = gi_times(change, most);
    const bool is_unresolved =
        y.doubt > 0 && y.doubt >= gi_wide_sum(y.hi, -y.lo)
            ? true
            : GI_PI * gi_lesser(change, n.hi - 1) > gi_resolved_phase(a.marks | x.marks);
    const gi_bound wide =
        gi_bound_image(a, gi_greater(gi_wide_sum(y.lo, -shift), -most),
                       gi_lesser(gi_wide_sum(y.hi, shift), most), is_unresolved, INFINITY);
    return gi_bound_of(wide.lo, wide.hi, gi_wide_sum(wide.doubt, y.doubt));
}

#define GI_ORTHOGONAL(name, family)                                                                \
    GI_TERNARY_FORMS(name, gi_polynomial(family, a, b, c),                                         \
                     gi_polynomial_lanes(family, out, a, b, c))                                    \
    GI_INLINE gi_bound gi_bound_##name(gi_bound n, gi_bound a, gi_bound x) {                       \
        return gi_bound_polynomial(family, n, a, x);                                               \
    }

GI_ORTHOGONAL(gegenbauer, GI_GEGENBAUER)
GI_ORTHOGONAL(chebyshev, GI_CHEBYSHEV)
GI_ORTHOGONAL(hermite, GI_HERMITE)
GI_ORTHOGONAL(laguerre, GI_LAGUERRE)

#endif
