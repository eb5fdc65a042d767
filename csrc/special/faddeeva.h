/* The Faddeeva function w(z) = exp(-z^2) erfc(-i z), and its derivatives.
 *
 * Above the real axis it is i / pi times the integral of exp(-t^2) / (z - t). The trapezoidal rule
 * with the step 1/2 gives that to rounding, once the residue at t = z is added. Its nodes are
 * shifted to keep 1/8 away from Re z (Matta and Reichel, Math. Comp. 25, 1971; Al Azah and
 * Chandler-Wilde, SIAM J. Numer. Anal. 59, 2021). The rule's real part is a sum of Lorentzians, and
 * the residue's is the Gaussian core, so Re w keeps its relative accuracy down to the axis. */
#ifndef GI_FADDEEVA_H
#define GI_FADDEEVA_H

#include "function/support.h"
#include "special/faddeeva_tables.h"

#define GI_FADDEEVA_FAR 0x1p30 /* beyond it, w is proportional to 1 / z */
#define GI_FADDEEVA_MOST_DERIVATIVES 8

#ifdef __CUDACC_RTC__
#define GI_FADDEEVA_FORM GI_OUTLINE
#else
#define GI_FADDEEVA_FORM GI_INLINE /* so that it vectorises */
#endif

/* factor exp(-z^2). The exponent and the phase are pairs, which give out at |x y| = 1e17. */
GI_INLINE gi_complex gi_times_gaussian(gi_complex factor, double x, double y) {
    gi_pair exponent = gi_pair_multiply(gi_exact_sum(y, -x), gi_exact_sum(y, x));
    double root = gi_exp_of_pair(gi_pair_of(0.5 * exponent.high, 0.5 * exponent.low));
    gi_pair turns =
        gi_pair_multiply(gi_exact_product(x, y), gi_pair_of(gi_inverse_pi[0], gi_inverse_pi[1]));
    double rest = (turns.high - rint(turns.high)) + (turns.low - rint(turns.low));
    gi_complex turn = gi_cis(fabs(x * y) <= 1e17 ? -2 * GI_PI * rest : NAN);
    double re = root * (root * (factor.re * turn.re - factor.im * turn.im));
    double im = root * (root * (factor.re * turn.im + factor.im * turn.re));
    return gi_complex_of(root == 0 ? 0 : re, root == 0 ? 0 : im);
}

/* exp(-z^2) (1 + i tan(2 pi (offset + i y))), where x is `offset` from the middle of two nodes. */
GI_INLINE gi_complex gi_faddeeva_residue(double x, double y, double offset) {
    double decay = GI_FASTEST_EXP(-4 * GI_PI * y);
    gi_complex turn = gi_cis(4 * GI_PI * offset);
    double scale = 2 * decay / gi_fma(decay, decay + 2 * turn.re, 1);
    return gi_times_gaussian(gi_complex_of(scale * (decay + turn.re), scale * turn.im), x, y);
}

/* For y >= 0, without branches on the CPU. */
GI_FADDEEVA_FORM gi_complex gi_faddeeva_above(double x, double y) {
    const double shrink = GI_FADDEEVA_FAR / gi_greater(gi_greater(fabs(x), y), GI_FADDEEVA_FAR);
    x = shrink * gi_clamp(x, 0x1.fffffffffffffp1023);
    y = shrink * gi_clamp(y, 0x1.fffffffffffffp1023);
    const double shifted = gi_fma(x, 4, GI_ROUNDER), norm = gi_fma(x, x, y * y);
    const uint64_t quarters = gi_double_bits(shifted);
    const double first = gi_by_parity(quarters, 0, 0.25);
    double re = 0, im = 0;
    GI_UNROLL_FULLY
    for (int k = (int)(sizeof gi_faddeeva_even / sizeof(double)) - 1; k >= 0; k--) {
        double t = first + 0.5 * k; /* with its mirror image */
        double weight = gi_by_parity(quarters, gi_faddeeva_even[k], gi_faddeeva_odd[k]) /
                        (gi_fma(x - t, x - t, y * y) * gi_fma(x + t, x + t, y * y));
        re = gi_fma(weight, gi_fma(t, t, norm), re);
        im = gi_fma(weight, gi_fma(-t, t, norm), im);
    }
    const bool has_residue = (y < 2 * GI_PI) & (fabs(x) < 29);
    gi_complex residue = {0, 0};
    if (GI_BY_PROCESSOR(has_residue, true))
        residue = gi_faddeeva_residue(x, y, gi_fma(shifted - GI_ROUNDER, -0.25, x));
    return gi_complex_of(shrink * gi_fma(y, re, has_residue ? residue.re : 0),
                         shrink * gi_fma(x, im, has_residue ? residue.im : 0));
}

/* The n-th derivative of a function with the value f, for which f' = -2 z f + i source. */
GI_INLINE gi_complex gi_faddeeva_recurrence(int n, gi_complex z, gi_complex f, double source) {
    gi_complex back = {0, -0.5 * source}; /* k times the derivative before the k-th */
    GI_NO_UNROLL
    for (int k = 1; k <= n; k++) {
        gi_complex next = gi_complex_scale(gi_complex_add(gi_complex_multiply(z, f), back), -2);
        back = gi_complex_scale(f, k);
        f = next;
    }
    return f;
}

/* The recurrence cancels as |z| grows. From 7 on, the series DLMF 7.12.1 serves, term by term. */
GI_INLINE gi_complex gi_faddeeva_series(int n, gi_complex z) {
    const gi_complex inverse = gi_complex_divide(gi_complex_of(1, 0), z);
    const gi_complex square = gi_complex_multiply(inverse, inverse);
    gi_complex sum = {1, 0};
    GI_NO_UNROLL
    for (int k = fabs(z.re) + z.im > 40 ? 10 : 32; k > 0; k--) {
        double ratio = (2 * k + n - 1) * (2 * k + n) / (4.0 * k);
        sum = gi_complex_scale(gi_complex_multiply(square, sum), ratio);
        sum.re += 1;
    }
    GI_NO_UNROLL
    for (int k = 0; k <= n; k++)
        sum = gi_complex_scale(gi_complex_multiply(inverse, sum), k > 0 ? -k : GI_RSQRT_PI);
    return gi_complex_of(-sum.im, sum.re);
}

/* The n-th derivative anywhere, given w at x + i |y|. Below the axis, it goes by DLMF 7.4.3. */
GI_OUTLINE gi_complex gi_faddeeva_from(double n, double x, double y, gi_complex w) {
    if (!(n >= 0 && n <= GI_FADDEEVA_MOST_DERIVATIVES))
        return gi_complex_of(NAN, NAN);
    const gi_complex above = {x, fabs(y)};
    const bool is_far = n > 0 && x * x + y * y > 49;
    w = is_far ? gi_faddeeva_series((int)n, above)
               : gi_faddeeva_recurrence((int)n, above, w, 2 * GI_RSQRT_PI);
    if (y < 0)
        w.re = -w.re;
    /* The series lacks the Gaussian core, which shows only beside the axis. */
    const double gaussians = is_far && fabs(y) < 1e-3 ? 1 : y < 0 ? 2 : 0;
    if (gaussians == 0)
        return w;
    gi_complex core = gi_times_gaussian(gi_complex_of(gaussians, 0), x, y);
    core.im = x == 0 ? 0 : core.im; /* where the real part has overflowed too */
    return gi_complex_add(w, gi_faddeeva_recurrence((int)n, gi_complex_of(x, y), core, 0));
}

GI_OUTLINE_ON_CPU gi_complex gi_faddeeva(double n, double x, double y) {
    gi_complex w = gi_faddeeva_above(x, fabs(y));
    return n == 0 && y >= 0 ? w : gi_faddeeva_from(n, x, y, w);
}

GI_OUTLINE void gi_faddeeva_lanes(double *restrict re, double *restrict im,
                                  const double *restrict n, const double *restrict x,
                                  const double *restrict y) {
    int64_t usual = 0;
    for (int i = 0; i < GI_LANES; i++) {
        gi_complex w = gi_faddeeva_above(x[i], fabs(y[i]));
        re[i] = w.re;
        im[i] = w.im;
        usual += (n[i] == 0) & (y[i] >= 0);
    }
    for (int i = 0; i < GI_LANES && usual < GI_LANES; i++)
        if (n[i] != 0 || y[i] < 0) {
            gi_complex w = gi_faddeeva_from(n[i], x[i], y[i], gi_complex_of(re[i], im[i]));
            re[i] = w.re;
            im[i] = w.im;
        }
}

#endif
