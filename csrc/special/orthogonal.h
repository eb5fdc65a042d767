/* Orthogonal polynomials of the degree n and a parameter a, by their recurrences (DLMF 18.9):
 *
 *     Gegenbauer's for lambda = a / 2, scaled to 1 at x = 1: P for a = 1, U / (n + 1) for 2
 *     Chebyshev's T, which is that for a = 0, and takes less work
 *     Hermite's with the leading coefficient a^n: H for a = 2, He for 1
 *     Laguerre's for alpha = a
 *
 * Each value carries its rounding error as a low part. Without that, the error would grow as n^2
 * near the ends of the interval. */
#ifndef GI_ORTHOGONAL_H
#define GI_ORTHOGONAL_H

#include "function/support.h"

#define GI_MAX_DEGREE 100000
#define GI_MAX_ALPHA 1e100
#define GI_POLYNOMIAL_REACH 1e200 /* beyond it, all overflow from the second degree on */

typedef enum { GI_GEGENBAUER, GI_CHEBYSHEV, GI_HERMITE, GI_LAGUERRE } gi_orthogonal;

GI_INLINE bool gi_is_polynomial(double n, double a) {
    return (n >= 0) & (n <= GI_MAX_DEGREE) & (n == rint(n)) & (a > -1) & (a <= GI_MAX_ALPHA);
}

/* 2 k + 1 + a - x. */
GI_INLINE gi_pair gi_laguerre_factor(double k, double a, double x) {
    return gi_pair_add(gi_exact_sum(a, -x), gi_pair_of(2 * k + 1, 0));
}

GI_INLINE gi_pair gi_first_degree(gi_orthogonal family, double a, double x) {
    return family == GI_LAGUERRE ? gi_laguerre_factor(0, a, x)
                                 : gi_pair_of(family == GI_HERMITE ? a * x : x, 0);
}

/* The degree k + 1, from the degrees k - 1 and k. */
GI_INLINE gi_pair gi_next_degree(gi_orthogonal family, double k, double a, double x, gi_pair last,
                                 gi_pair now) {
    if (family == GI_LAGUERRE) {
        now = gi_pair_multiply(now, gi_laguerre_factor(k, a, x));
        last = gi_pair_multiply(last, gi_exact_sum(k, a));
    } else if (family == GI_HERMITE) {
        now = gi_pair_scale(now, a * x);
        last = gi_pair_scale(last, a * k);
    } else if (family == GI_CHEBYSHEV) {
        now = gi_pair_scale(now, 2 * x);
    } else {
        now = gi_pair_multiply(now, gi_exact_product(2 * k + a, x));
        last = gi_pair_scale(last, k);
    }
    gi_pair next = gi_exact_sum(now.high, -last.high);
    next.low += now.low - last.low;
    if (family == GI_HERMITE || family == GI_CHEBYSHEV)
        return next;
    return gi_pair_divide(next, gi_pair_of(family == GI_LAGUERRE ? k + 1 : k + a, 0));
}

/* mantissa 2^exponent. */
typedef struct {
    double mantissa;
    int exponent;
} gi_unbounded;

/* It rescales on the way, so that an overflow keeps its sign and its size. */
GI_OUTLINE gi_unbounded gi_polynomial_unbounded(gi_orthogonal family, double n, double a,
                                                double x) {
    gi_unbounded p = {gi_is_polynomial(n, a) && !isnan(x) ? 1 : NAN, 0};
    if (isnan(p.mantissa) || n == 0)
        return p;
    if (n == 1 && fabs(x) > GI_POLYNOMIAL_REACH) {
        p.mantissa = family == GI_LAGUERRE ? -x : gi_first_degree(family, a, x).high;
        return p;
    }
    x = gi_clamp(x, GI_POLYNOMIAL_REACH);
    gi_pair last = {1, 0}, now = gi_first_degree(family, a, x);
    GI_NO_UNROLL
    for (int k = 1; k < (int)n; k++) {
        if (fabs(now.high) > 0x1p300) {
            const int octaves = (int)(gi_double_bits(fabs(now.high)) >> 52) - 1023;
            last = gi_pair_scale(last, gi_two_to(-octaves));
            now = gi_pair_scale(now, gi_two_to(-octaves));
            p.exponent += octaves;
        }
        const gi_pair next = gi_next_degree(family, k, a, x, last, now);
        last = now;
        now = next;
    }
    p.mantissa = now.high + now.low;
    return p;
}

GI_INLINE double gi_polynomial(gi_orthogonal family, double n, double a, double x) {
    const gi_unbounded p = gi_polynomial_unbounded(family, n, a, x);
    return ldexp(p.mantissa, p.exponent);
}

/* All lanes run to the highest degree, and each keeps its own. Those that overflow start again. */
GI_INLINE void gi_polynomial_lanes(gi_orthogonal family, double *restrict out,
                                   const double *restrict n, const double *restrict a,
                                   const double *restrict x) {
    double last[2][GI_LANES], now[2][GI_LANES], degree[GI_LANES]; /* high parts, then low ones */
    int most = 0, finite = 0;
    for (int i = 0; i < GI_LANES; i++) {
        const gi_pair first = gi_first_degree(family, a[i], x[i]);
        last[0][i] = 1;
        last[1][i] = 0;
        now[0][i] = first.high;
        now[1][i] = first.low;
        degree[i] = gi_is_polynomial(n[i], a[i]) && !isnan(x[i]) ? n[i] : -1;
        out[i] = degree[i] == 0 ? 1 : NAN;
        out[i] = degree[i] == 1 ? first.high + first.low : out[i];
    }
    for (int i = 0; i < GI_LANES; i++)
        most = (int)degree[i] > most ? (int)degree[i] : most;
    for (int k = 1; k < most; k += 2) /* two steps for each trip through memory */
        for (int i = 0; i < GI_LANES; i++) {
            const gi_pair odd = {now[0][i], now[1][i]};
            const gi_pair even =
                gi_next_degree(family, k, a[i], x[i], gi_pair_of(last[0][i], last[1][i]), odd);
            const gi_pair next = gi_next_degree(family, k + 1, a[i], x[i], odd, even);
            last[0][i] = even.high;
            last[1][i] = even.low;
            now[0][i] = next.high;
            now[1][i] = next.low;
            const double value = degree[i] == k + 1 ? even.high + even.low : out[i];
            out[i] = degree[i] == k + 2 ? next.high + next.low : value;
        }
    for (int i = 0; i < GI_LANES; i++)
        finite += fabs(out[i]) < INFINITY;
    if (finite < GI_LANES)
        for (int i = 0; i < GI_LANES; i++)
            if (!(fabs(out[i]) < INFINITY))
                out[i] = gi_polynomial(family, n[i], a[i], x[i]);
}

#endif
