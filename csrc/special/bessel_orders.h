/* J_n and the spherical j_n, from their first two orders and the recurrence that they share:
 *
 *     f(k - 1) + f(k + 1) = (2 k + odd) / x f(k),  with odd = 0 for J and 1 for j.
 *
 * It is stable upwards while k <= x, and downwards always (DLMF 10.74(iv)). */
#ifndef GI_BESSEL_ORDERS_H
#define GI_BESSEL_ORDERS_H

#include "maths/pair.h"

#define GI_MAX_ORDER 10000

/* The low parts carry each step's rounding errors, so that these do not grow with the order. */
typedef struct {
    gi_pair last, now;
} gi_recurrence;

GI_INLINE gi_recurrence gi_recurrence_step(gi_recurrence f, int numerator, gi_pair inverse) {
    gi_pair product = gi_pair_multiply(f.now, gi_pair_scale(inverse, numerator));
    gi_pair next = gi_exact_sum(product.high, -f.last.high);
    next.low = (next.low - f.last.low) + product.low;
    f.last = f.now;
    f.now = next;
    return f;
}

/* Miller's method: a run down from well above n is proportional to f, whatever it starts with. */
GI_INLINE double gi_recur_down(int n, int odd, gi_pair inverse, double f0, double f1) {
    gi_recurrence f = {{0, 0}, {1, 0}};
    double wanted = 0;
    for (int k = n + 10 + (int)(4 * sqrt((double)n)); k > 0; k--) {
        if (k == n)
            wanted = f.now.high + f.now.low;
        f = gi_recurrence_step(f, 2 * k + odd, inverse);
        if (fabs(f.now.high) > 0x1p400) { /* a step gains less than this */
            f.last = gi_pair_scale(f.last, 0x1p-400);
            f.now = gi_pair_scale(f.now, 0x1p-400);
            wanted *= 0x1p-400;
        }
    }
    if (fabs(f0) > fabs(f1)) /* at most one is near a zero */
        return wanted / (f.now.high + f.now.low) * f0;
    return wanted / (f.last.high + f.last.low) * f1;
}

/* f(n), for 1 <= n <= GI_MAX_ORDER and finite x >= 0. */
GI_OUTLINE double gi_bessel_of_order(int n, int odd, double x, double f0, double f1) {
    if (x < 0x1p-340) { /* the series' first term, which underflows from the fourth order on */
        double term = 1;
        for (int k = 1; k <= n && term != 0; k++)
            term = term / (2 * k + odd) * x;
        return term;
    }
    gi_pair inverse = gi_pair_divide(gi_pair_of(1, 0), gi_pair_of(x, 0));
    if (x < n)
        return gi_recur_down(n, odd, inverse, f0, f1);
    gi_recurrence f = {{f0, 0}, {f1, 0}};
    for (int k = 1; k < n; k++)
        f = gi_recurrence_step(f, 2 * k + odd, inverse);
    return f.now.high + f.now.low;
}

GI_INLINE bool gi_is_order(double n) {
    return n >= 0 && n <= GI_MAX_ORDER && n == (int)n;
}

/* Takes J0 and J1 of |x|. */
GI_INLINE double gi_jn_from(double n, double x, double f0, double f1) {
    if (!gi_is_order(fabs(n)) || !isfinite(x))
        return NAN;
    int order = (int)fabs(n);
    double value = order == 0   ? f0
                   : order == 1 ? f1
                                : gi_bessel_of_order(order, 0, fabs(x), f0, f1);
    return order % 2 && (n < 0) != (x < 0) ? -value : value;
}

/* Takes the sine and cosine of |x|. The formula for j_1 cancels below 1, where it is not used. */
GI_INLINE double gi_spherical_jn_from(double n, double x, double sine, double cosine) {
    if (!gi_is_order(n) || isnan(x))
        return NAN;
    int order = (int)n;
    double size = fabs(x), value = x == 0 && order == 0;
    if (x != 0 && !isinf(x)) {
        double f0 = sine / size;
        value = order == 0 ? f0 : gi_bessel_of_order(order, 1, size, f0, (f0 - cosine) / size);
    }
    return order % 2 && x < 0 ? -value : value;
}

#endif
