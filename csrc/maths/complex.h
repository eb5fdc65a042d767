/* Complex numbers, which NVRTC lacks. */
#ifndef GI_COMPLEX_H
#define GI_COMPLEX_H

#include "maths/prelude.h"

typedef struct {
    double re, im;
} gi_complex;

GI_INLINE gi_complex gi_complex_of(double re, double im) {
    gi_complex z = {re, im};
    return z;
}

GI_INLINE gi_complex gi_complex_add(gi_complex a, gi_complex b) {
    return gi_complex_of(a.re + b.re, a.im + b.im);
}

GI_INLINE gi_complex gi_complex_subtract(gi_complex a, gi_complex b) {
    return gi_complex_of(a.re - b.re, a.im - b.im);
}

GI_INLINE gi_complex gi_complex_scale(gi_complex a, double factor) {
    return gi_complex_of(a.re * factor, a.im * factor);
}

/* A real `a` scales each part, so an infinite part of `b` does not make the other NaN. */
GI_INLINE gi_complex gi_complex_multiply(gi_complex a, gi_complex b) {
    if (a.im == 0)
        return gi_complex_scale(b, a.re);
    return gi_complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Both are scaled first, so that |b|^2 neither overflows nor underflows. */
GI_INLINE gi_complex gi_complex_divide(gi_complex a, gi_complex b) {
    double shrink = 1 / (fabs(b.re) + fabs(b.im));
    gi_complex conjugate = gi_complex_of(b.re * shrink, -b.im * shrink);
    double norm = conjugate.re * conjugate.re + conjugate.im * conjugate.im;
    return gi_complex_multiply(gi_complex_scale(conjugate, 1 / norm), gi_complex_scale(a, shrink));
}

GI_INLINE bool gi_complex_is_zero(gi_complex a) {
    return a.re == 0 && a.im == 0;
}

GI_INLINE bool gi_complex_is_nan(gi_complex a) {
    return isnan(a.re) || isnan(a.im);
}

#endif
