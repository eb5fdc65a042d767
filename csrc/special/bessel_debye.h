/* Debye's expansions of the Bessel functions (DLMF 10.19(ii) and 10.41(ii)), for finite x > 0.
 *
 * They are written in powers of 1 / w, where w^2 = |v^2 +- x^2|. So they hold for small orders too,
 * where they become Hankel's, and their cost does not grow with the order. */
#ifndef GI_BESSEL_DEBYE_H
#define GI_BESSEL_DEBYE_H

#include "special/bessel_real_tables.h"
#include "special/bessel_scaled.h"

#define GI_DEBYE_REACH 25.0 /* the least w at which I and K reach float64's accuracy */
enum { GI_DEBYE_TERMS = 18, GI_DEBYE_TANGENTS = 16 };

typedef struct {
    double even, odd;
} gi_debye_sums;

/* The terms U_k(p) / v^k, which are t^k times a polynomial in q = p^2. `square` is t^2, or -t^2
 * where p is imaginary. They fall off about as those of Hankel's expansion do at `reach`. */
GI_OUTLINE gi_debye_sums gi_debye_sum(double q, double t, double square, double reach) {
    const int terms = reach > 1000 ? 6 : reach > 110 ? 10 : reach > 40 ? 14 : GI_DEBYE_TERMS;
    gi_debye_sums sums = {0, 0};
    GI_NO_UNROLL
    for (int k = terms - 2; k >= 0; k -= 2) {
        const double *first = gi_debye_polynomials + k * (k + 1) / 2, *second = first + k + 1;
        double even = 0, odd = second[k + 1];
        GI_NO_UNROLL
        for (int j = k; j >= 0; j--) {
            even = gi_fma(even, q, first[j]);
            odd = gi_fma(odd, q, second[j]);
        }
        sums.even = gi_fma(sums.even, square, even);
        sums.odd = gi_fma(sums.odd, square, odd);
    }
    sums.odd *= t;
    return sums;
}

/* sqrt(a^2 + sign b^2), for b up to 1e100. */
GI_INLINE gi_pair gi_debye_root(double a, double b, double sign) {
    if (a > 1e150)
        return gi_pair_of(a, 0);
    gi_pair square = gi_pair_add(gi_exact_product(a, a), gi_exact_product(b, sign * b));
    const double root = sqrt(square.high);
    gi_pair back = gi_exact_product(root, root);
    return gi_pair_of(root, ((square.high - back.high) + (square.low - back.low)) / (2 * root));
}

/* v^2 / (w + x), which is |w - x| without its cancellation. */
GI_INLINE gi_pair gi_debye_excess(double v, double x, gi_pair w) {
    return x > 1e150 ? gi_pair_of(v * (v / x) / 2, 0)
                     : gi_pair_divide(gi_exact_product(v, v), gi_pair_add(w, gi_pair_of(x, 0)));
}

/* first - v log((v + w) / x) */
GI_INLINE gi_pair gi_debye_exponent(gi_pair first, double v, double x, gi_pair w) {
    const bool is_tiny = x < 0x1p-600; /* the ratio might overflow */
    const gi_pair ratio =
        gi_pair_divide(gi_pair_add(w, gi_pair_of(v, 0)), gi_pair_of(is_tiny ? x * 0x1p600 : x, 0));
    gi_pair log = gi_bessel_log(ratio.high);
    log.low += ratio.low / ratio.high;
    if (is_tiny)
        log = gi_pair_add(log, gi_pair_scale(gi_pair_of(gi_ln2_parts[0], gi_ln2_parts[1]), 600));
    return gi_pair_add(first, gi_pair_scale(log, -v));
}

/* arctan(a / b), for 0 <= a <= b. It turns back by the nearest angle of the table. */
GI_INLINE gi_pair gi_debye_angle(gi_pair a, gi_pair b) {
    const gi_pair ratio = gi_pair_divide(a, b);
    const int k = (int)gi_within(ratio.high * GI_DEBYE_TANGENTS + 0.5, 0, GI_DEBYE_TANGENTS);
    const double tangent = (double)k / GI_DEBYE_TANGENTS;
    gi_pair t = gi_pair_divide(gi_pair_add(ratio, gi_pair_of(-tangent, 0)),
                               gi_pair_add(gi_pair_scale(ratio, tangent), gi_pair_of(1, 0)));
    const double square = t.high * t.high;
    t.low += t.high * square * GI_POLYNOMIAL(gi_arctan_fit, square) - t.low * square;
    return gi_pair_add(gi_pair_of(gi_debye_angles[2 * k], gi_debye_angles[2 * k + 1]), t);
}

/* The solution that falls as the order grows, and the one that rises: J and Y, or I and K. */
typedef struct {
    gi_scaled minimal, dominant;
} gi_bessels;

/* I exp(-x) and K exp(x), or J and Y for x < v. */
GI_OUTLINE gi_bessels gi_debye_monotonic(double v, double x, bool is_modified) {
    if (v > 1e100) /* both are far out of range by then */
        v = x < 1e90 ? 1e100 : NAN;
    const gi_pair w = is_modified ? gi_debye_root(x, v, 1) : gi_debye_root(v, x, -1);
    const double t = 1 / w.high, q = (v * t) * (v * t), root = sqrt(t);
    const gi_pair exponent = gi_debye_exponent(is_modified ? gi_debye_excess(v, x, w) : w, v, x, w);
    const gi_debye_sums sums =
        gi_debye_sum(q, t, t * t, is_modified ? w.high : w.high / (4 * q - 1));
    const double weight = is_modified ? GI_SQRT_TWO_PI / 2 : -2 / GI_SQRT_TWO_PI;
    gi_bessels both = {
        gi_scaled_of(root * (sums.even + sums.odd) / GI_SQRT_TWO_PI, exponent),
        gi_scaled_of(root * (sums.even - sums.odd) * weight, gi_pair_scale(exponent, -1))};
    return both;
}

/* J + i Y, for x > v. Its phase is x - (x - w) - v arccos(v / x) - pi / 4. */
GI_OUTLINE gi_complex gi_debye_wave(double v, double x) {
    const gi_pair w = gi_debye_root(x, v, -1), order = gi_pair_of(v, 0);
    const gi_pair pi = gi_pair_of(gi_pi_fused_parts[0], gi_pi_fused_parts[1]);
    const bool is_steep = w.high > v;
    const gi_pair angle = gi_debye_angle(is_steep ? order : w, is_steep ? w : order);
    gi_pair lag = gi_pair_multiply(pi, gi_exact_sum(is_steep ? v / 2 : 0, 0.25));
    lag = gi_pair_add(lag, gi_pair_scale(angle, is_steep ? -v : v));
    lag = gi_pair_add(lag, gi_debye_excess(v, x, w));
    const double t = 1 / w.high, q = (v * t) * (v * t);
    const gi_debye_sums sums = gi_debye_sum(-q, t, -t * t, w.high / (4 * q + 1));
    gi_complex h = gi_complex_multiply(gi_bessel_cis(-lag.high), gi_complex_of(1, -lag.low));
    h = gi_complex_multiply(gi_complex_multiply(h, gi_bessel_cis(x)),
                            gi_complex_of(sums.even, -sums.odd));
    return gi_complex_scale(h, 2 / GI_SQRT_TWO_PI / sqrt(w.high));
}

/* Whether those for J and Y are accurate: not for small w, nor near the turning point x = v. */
GI_INLINE bool gi_debye_holds(double v, double x) {
    if (v + x > 1e50)
        return v != x;
    const double square = (x - v) * (x + v), margin = GI_DEBYE_REACH * (square + 4 * v * v);
    return fabs(square) * square * square > margin * margin;
}

#endif
