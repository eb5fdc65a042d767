/* The operations that generated code has in float32: see gpuint/_codegen/single.py. All are free of
 * branches, so that a loop over lanes vectorises. */
#ifndef GI_FUNCTION_SINGLE_H
#define GI_FUNCTION_SINGLE_H

#include "maths/prelude.h"

#define GI_LN2_HIGH 0x1.62e4p-1f /* its product with an exponent is exact */
#define GI_LN2_LOW 0x1.7f7d1cp-20f

GI_INLINE float gi_fmaf(float a, float b, float c) {
#if GI_HAS_FMA
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

GI_INLINE float gi_selectf(float condition, float a, float b) {
    return condition != 0 ? a : b;
}

/* As in NumPy, NaN wins. */
GI_INLINE float gi_maximumf(float a, float b) {
    return gi_selectf(a != a, a, a > b ? a : b);
}

GI_INLINE float gi_minimumf(float a, float b) {
    return gi_selectf(a != a, a, a < b ? a : b);
}

/* Taylor's series on half an octave each way. The scale comes in two factors, for subnormals. */
GI_INLINE float gi_expf(float x) {
    const float shift = 0x1.8p23f, held = x < -104 ? -104 : x > 89 ? 89 : x;
    const float shifted = held * 1.44269504f + shift, octaves = shifted - shift;
    const float r = gi_fmaf(octaves, -GI_LN2_LOW, gi_fmaf(octaves, -GI_LN2_HIGH, held));
    float sum = gi_fmaf(gi_fmaf(1.0f / 5040, r, 1.0f / 720), r, 1.0f / 120);
    sum = gi_fmaf(gi_fmaf(gi_fmaf(sum, r, 1.0f / 24), r, 1.0f / 6), r, 0.5f);
    sum = gi_fmaf(gi_fmaf(sum, r, 1), r, 1);
    const uint32_t biased = gi_float_bits(shifted) - gi_float_bits(shift) + 2 * 127;
    return sum * gi_float_from_bits(biased / 2 << 23) *
           gi_float_from_bits((biased - biased / 2) << 23);
}

/* The series of 2 artanh((m - 1) / (m + 1)), for a mantissa m within a factor sqrt(2) of 1. */
GI_INLINE float gi_logf(float x) {
    const bool is_subnormal = x < 0x1p-126f;
    const uint32_t least = 0x3f3504f3, one = 0x3f800000; /* the first is sqrt(1/2) */
    const uint32_t bits = gi_float_bits(is_subnormal ? x * 0x1p24f : x) + (one - least);
    const float octaves = (float)((int32_t)(bits >> 23) - (is_subnormal ? 151 : 127));
    const float f = gi_float_from_bits((bits & 0x7fffff) + least) - 1, s = f / (f + 2), t = s * s;
    const float tail = t * gi_fmaf(gi_fmaf(gi_fmaf(2.0f / 9, t, 2.0f / 7), t, 0.4f), t, 2.0f / 3);
    const float small = gi_fmaf(octaves, GI_LN2_LOW, gi_fmaf(s, tail - f, f));
    const float edge = x == 0 ? -(float)INFINITY : x > 0 ? x : (float)NAN;
    return gi_selectf((x > 0) & (x < (float)INFINITY), gi_fmaf(octaves, GI_LN2_HIGH, small), edge);
}

#endif
