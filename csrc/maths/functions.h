/* NumPy's and SciPy's functions, for generated code. Each line below defines
 *
 *     double gi_fn_NAME(double x);
 *     void gi_fn_NAME_lanes(double *restrict out, const double *restrict x);
 *
 * or the same with operands a and b. The includer first defines GI_LANES, the arrays' length, and
 * may define GI_CROWDED to keep the functions out of line on the GPU, which compiles faster.
 *
 * Each takes every double and is right to a few ulp: see tests/maths/cases.py for the bounds. NAME
 * is that of the ufunc, and of its record in gpuint/_ir/operations.py. Rarer functions are in
 * special/, with their bounds, and a program includes only those that it calls. */
#ifndef GI_FUNCTIONS_H
#define GI_FUNCTIONS_H

#include "maths/bessel.h"
#include "maths/bessel_modified.h"
#include "maths/lanes.h"
#include "maths/normal.h"
#include "maths/trigonometric.h"

/* The GPU takes CUDA's own. The C library's would not vectorise. */
#ifdef __CUDACC_RTC__
GI_UNARY(exp, exp)
GI_UNARY(expm1, expm1)
GI_UNARY(log, log)
GI_UNARY(log1p, log1p)
GI_UNARY(sin, sin)
GI_UNARY(cos, cos)
GI_UNARY(tan, tan)
GI_UNARY(arctan, atan)
GI_UNARY(sinh, sinh)
GI_UNARY(cosh, cosh)
GI_UNARY(tanh, tanh)
GI_UNARY(erf, erf)
GI_UNARY(erfc, erfc)
#else
GI_UNARY(exp, gi_exp)
GI_LIMITED(expm1, gi_expm1, GI_EXP_LIMIT, expm1)
GI_UNARY(log, gi_log)
GI_UNARY(log1p, gi_log1p)
GI_LIMITED(sin, gi_sin, GI_ANGLE_LIMIT, sin)
GI_LIMITED(cos, gi_cos, GI_ANGLE_LIMIT, cos)
GI_LIMITED(tan, gi_tan, GI_ANGLE_LIMIT, tan)
GI_UNARY(arctan, gi_arctan)
GI_LIMITED(sinh, gi_sinh, GI_EXP_LIMIT, sinh)
GI_LIMITED(cosh, gi_cosh, GI_EXP_LIMIT, cosh)
GI_UNARY(tanh, gi_tanh)
GI_SPLIT(erf, 0, gi_erf_near, GI_ERF_SPLIT, gi_erf_far)
GI_SPLIT(erfc, 0, gi_erfc_near, GI_ERF_SPLIT, gi_erfc_far)
#endif

/* The C library lacks these, and so does the emulator. */
#ifdef __CUDACC__
GI_UNARY(erfcx, erfcx)
GI_UNARY(ndtr, normcdf)
GI_UNARY(ndtri, normcdfinv)
#else
GI_SPLIT_LIMITED(erfcx, gi_erfcx_near, GI_ERF_SPLIT, gi_erfcx_far, GI_ERFCX_LIMIT, gi_erfcx_huge)
GI_SPLIT(ndtr, 0, gi_ndtr_near, GI_NDTR_SPLIT, gi_ndtr_far)
GI_SPLIT_UNEVENLY(ndtri, 0.5, gi_ndtri_near, GI_NDTRI_SPLIT, gi_ndtri_far)
#endif

/* CUDA lacks these, or is too coarse, or does not promise results such as 2^3 exactly. */
GI_UNARY(log2, gi_log2)
GI_UNARY(log10, gi_log10)
GI_BINARY_LIMITED(power, gi_power_is_usual, gi_power, gi_power_rare)
GI_BINARY_LIMITED(hypot, gi_hypot_is_usual, gi_hypot, gi_hypot_scaled)
GI_UNARY(expit, gi_expit)
GI_LIMITED(sinc, gi_sinc, GI_SINC_LIMIT, gi_sinc_huge)
GI_SPLIT_LIMITED(j0, gi_j0_peaked, GI_J0_SPLIT, gi_j0_far, GI_ANGLE_LIMIT, gi_j0_huge)
GI_SPLIT_LIMITED(j1, gi_j1_near, GI_J0_SPLIT, gi_j1_far, GI_ANGLE_LIMIT, gi_j1_huge)
GI_SPLIT(i0, 0, gi_i0_near, GI_I0_SPLIT, gi_i0_far)
GI_SPLIT(i1, 0, gi_i1_near, GI_I0_SPLIT, gi_i1_far)
GI_SPLIT(i0e, 0, gi_i0e_near, GI_I0_SPLIT, gi_i0e_far)
GI_SPLIT(i1e, 0, gi_i1e_near, GI_I0_SPLIT, gi_i1e_far)

GI_INLINE double gi_logaddexp(double a, double b) {
    double high = a > b ? a : b, gap = a == b ? 0 : -fabs(a - b);
    return high + GI_BY_PROCESSOR(log1p(exp(gap)), gi_log1p(gi_exp(gap)));
}

GI_BINARY(logaddexp, gi_logaddexp)

/* These go a lane at a time. */
GI_UNARY(exp2, exp2)
GI_UNARY(cbrt, cbrt)
GI_UNARY(arcsin, asin)
GI_UNARY(arccos, acos)
GI_UNARY(arcsinh, asinh)
GI_UNARY(arccosh, acosh)
GI_UNARY(arctanh, atanh)
GI_BINARY(arctan2, atan2)
GI_BINARY(fmod, fmod)

#endif
