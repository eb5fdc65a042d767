/* Bessel functions of real order by their series about 0. `sign` is 1 for I and K, and -1 for J and
 * Y. Each takes a finite x > 0, and an order from 0 to about 100. */
#ifndef GI_BESSEL_SERIES_H
#define GI_BESSEL_SERIES_H

#include "special/bessel_real_tables.h"
#include "special/bessel_scaled.h"

#define GI_BESSEL_MOST_TERMS 60 /* I0(25) needs 41 */

/* log(2 / x) */
GI_INLINE gi_pair gi_log_of_two_over(double x) {
    gi_pair log = gi_bessel_log(x);
    return gi_pair_add(gi_pair_of(gi_ln2_parts[0], gi_ln2_parts[1]),
                       gi_pair_of(-log.high, -log.low));
}

/* I or J (DLMF 10.25.2 and 10.2.2). */
GI_OUTLINE gi_scaled gi_bessel_series(double v, double x, double sign) {
    const double n = rint(v), m = v - n, step = sign * x * x / 4;
    double term = 1, sum = 1, rising = 1;
    GI_NO_UNROLL
    for (int k = 1; k < GI_BESSEL_MOST_TERMS && fabs(term) > 0x1p-55 * fabs(sum); k++) {
        term *= step / (k * (k + v));
        sum += term;
    }
    GI_NO_UNROLL
    for (int k = 1; k <= n; k++)
        rising *= m + k;
    double over_gamma =
        gi_fma(m, GI_POLYNOMIAL(gi_temme_odd_fit, m * m), GI_POLYNOMIAL(gi_temme_even_fit, m * m));
    return gi_scaled_of(sum * over_gamma / rising, gi_pair_scale(gi_log_of_two_over(x), -v));
}

/* K, or -pi Y / 2, for x up to a few. Temme's series give the orders m and m + 1, where |m| <= 1/2
 * (J. Comput. Phys. 19, 1975 and 21, 1976). The recurrence then runs on (x / 2)^k times the order
 * m + k, which does not overflow. */
GI_OUTLINE gi_scaled gi_temme_series(double v, double x, double sign) {
    const double n = rint(v), m = v - n, step = sign * x * x / 4;
    const double even = GI_POLYNOMIAL(gi_temme_even_fit, m * m);
    const double odd = GI_POLYNOMIAL(gi_temme_odd_fit, m * m);
    const gi_pair log = gi_log_of_two_over(x), s = gi_pair_scale(log, m);
    const double power = gi_exp_of_pair(s), inverse = 1 / power;
    /* sinh(s) / m. The fit of sin(r) / r also holds for small negative squares. */
    const double sinh_over_m = fabs(s.high) < 0.125
                                   ? log.high * GI_POLYNOMIAL(gi_sin_fit, -s.high * s.high)
                                   : (power - inverse) / (2 * m);
    const double gammas = 1 / ((even + m * odd) * (even - m * odd));
    double f = gammas * (sinh_over_m * even - (power + inverse) / 2 * odd);
    double p = gammas * (even - m * odd) * power / 2, q = gammas * (even + m * odd) * inverse / 2;
    const double sinc = GI_POLYNOMIAL(gi_sin_fit, GI_PI * GI_PI / 4 * m * m);
    const double extra = sign < 0 ? GI_PI * GI_PI / 2 * m * sinc * sinc : 0;
    double last = f + extra * q, now = p, size = 1;
    GI_NO_UNROLL
    for (int k = 1; k < GI_BESSEL_MOST_TERMS && fabs(size) > 0x1p-58; k++) {
        const double ratio = step / (k * (k - m) * (k + m));
        f = (k * f + (p + q)) * ratio;
        p *= (k + m) * ratio;
        q *= (k - m) * ratio;
        size *= k * ratio;
        last += f + extra * q;
        now += p - k * (f + extra * q);
    }
    GI_NO_UNROLL
    for (int k = 1; k < n; k++) {
        const double next = gi_fma(m + k, now, step * last);
        last = now;
        now = next;
    }
    return gi_scaled_of(n > 0 ? now : last, gi_pair_scale(log, n));
}

#endif
