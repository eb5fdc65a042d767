/* NumPy's and SciPy's functions, for generated code. The includer defines GI_LANES first. */
#ifndef GI_FUNCTIONS_H
#define GI_FUNCTIONS_H

#include "maths/bessel.h"

#ifdef __CUDACC_RTC__
#define GI_LANES_FUNCTION GI_INLINE
#else
#define GI_LANES_FUNCTION GI_OUTLINE
#endif

#define GI_UNARY(name, value)                                                                      \
    GI_INLINE double gi_fn_##name(double x) {                                                      \
        return value;                                                                              \
    }                                                                                              \
    GI_LANES_FUNCTION void gi_fn_##name##_lanes(double *restrict out, const double *restrict x) {  \
        for (int i = 0; i < GI_LANES; i++)                                                         \
            out[i] = gi_fn_##name(x[i]);                                                           \
    }

#define GI_BINARY(name, value)                                                                     \
    GI_INLINE double gi_fn_##name(double a, double b) {                                            \
        return value;                                                                              \
    }                                                                                              \
    GI_LANES_FUNCTION void gi_fn_##name##_lanes(double *restrict out, const double *restrict a,    \
                                                const double *restrict b) {                        \
        for (int i = 0; i < GI_LANES; i++)                                                         \
            out[i] = gi_fn_##name(a[i], b[i]);                                                     \
    }

/* Bessel's integrals by the midpoint rule, for moderate n and x. */
GI_OUTLINE double gi_bessel_integral(double n, double x, bool modified) {
    double sum = 0;
    for (int k = 0; k < 256; k++) {
        double t = (k + 0.5) * (GI_PI / 256);
        sum += modified ? exp(x * cos(t) - fabs(x)) * cos(n * t) : cos(n * t - x * sin(t));
    }
    return sum / 256;
}

GI_OUTLINE double gi_spherical_series(double n, double x) {
    double term = 1, sum = 0;
    for (int k = 1; k <= n && k <= 10000; k++)
        term *= x / (2 * k + 1);
    for (int k = 1; k < 100; k++) {
        sum += term;
        term *= -x * x / (2 * k * (2 * n + 2 * k + 1));
    }
    return sum;
}

GI_OUTLINE double gi_normal_quantile(double p) {
    double x = 0, tail = fmin(p, 1 - p);
    for (int k = 0; k < 20; k++) {
        double q = erfc(x / sqrt(2.0)) / 2;
        x += log(q / tail) * q * sqrt(2 * GI_PI) * exp(x * x / 2);
    }
    return p < 0.5 ? -x : x;
}

// clang-format off
GI_UNARY(exp, exp(x))
GI_UNARY(exp2, exp2(x))
GI_UNARY(expm1, expm1(x))
GI_UNARY(log, log(x))
GI_UNARY(log2, log2(x))
GI_UNARY(log10, log10(x))
GI_UNARY(log1p, log1p(x))
GI_UNARY(sin, sin(x))
GI_UNARY(cos, cos(x))
GI_UNARY(tan, tan(x))
GI_UNARY(arcsin, asin(x))
GI_UNARY(arccos, acos(x))
GI_UNARY(arctan, atan(x))
GI_UNARY(sinh, sinh(x))
GI_UNARY(cosh, cosh(x))
GI_UNARY(tanh, tanh(x))
GI_UNARY(arcsinh, asinh(x))
GI_UNARY(arccosh, acosh(x))
GI_UNARY(arctanh, atanh(x))
GI_UNARY(cbrt, cbrt(x))
GI_UNARY(erf, erf(x))
GI_UNARY(erfc, erfc(x))
GI_UNARY(gamma, tgamma(x))
GI_UNARY(gammaln, lgamma(x))
GI_UNARY(sinc, x == 0 ? 1 : sin(GI_PI * x) / (GI_PI * x))
GI_UNARY(j0, gi_j0(fabs(x)))
GI_UNARY(j1, gi_bessel_integral(1, x, false))
GI_UNARY(i0e, gi_bessel_integral(0, x, true))
GI_UNARY(i1e, gi_bessel_integral(1, x, true))
GI_UNARY(i0, gi_fn_i0e(x) * exp(fabs(x)))
GI_UNARY(i1, gi_fn_i1e(x) * exp(fabs(x)))
GI_UNARY(erfcx, exp(x * x) * erfc(x))
GI_UNARY(ndtr, erfc(-x / sqrt(2.0)) / 2)
GI_UNARY(ndtri, gi_normal_quantile(x))
GI_UNARY(expit, 1 / (1 + exp(-x)))
GI_BINARY(power, pow(a, b))
GI_BINARY(arctan2, atan2(a, b))
GI_BINARY(hypot, hypot(a, b))
GI_BINARY(fmod, fmod(a, b))
GI_BINARY(jv, gi_bessel_integral(a, b, false))
GI_BINARY(spherical_jn, gi_spherical_series(a, b))
// clang-format on

#endif
