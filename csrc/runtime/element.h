/* The types that an array can hold, and how to read one element, on either processor. */
#ifndef GI_ELEMENT_H
#define GI_ELEMENT_H

#include "maths/prelude.h"

typedef enum {
    GI_BOOL,
    GI_INT8,
    GI_INT16,
    GI_INT32,
    GI_INT64,
    GI_UINT8,
    GI_UINT16,
    GI_UINT32,
    GI_UINT64,
    GI_FLOAT16,
    GI_FLOAT32,
    GI_FLOAT64,
    GI_COMPLEX64,
    GI_COMPLEX128,
    GI_ANY, /* as a kernel's variant: the type is read at run time */
} gi_dtype;

/* A kernel is compiled for `variant`, and is told `actual` when that is GI_ANY. */
GI_INLINE gi_dtype gi_dtype_resolve(gi_dtype variant, gi_dtype actual) {
    return variant == GI_ANY ? actual : variant;
}

/* Moved into float32's fields, a finite half is too small by 2^112, subnormals included. */
GI_INLINE float gi_float_from_half(uint32_t half) {
    uint32_t bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
    bool finite = (half & 0x7c00) != 0x7c00;
    return finite ? gi_float_from_bits(bits) * 0x1p112f : gi_float_from_bits(bits | 0x7f800000);
}

/* One aligned real element. With a constant `dtype` this is a plain load. */
GI_INLINE double gi_load(const char *at, gi_dtype dtype) {
    switch (dtype) {
    case GI_BOOL:
        return *at != 0;
    case GI_INT8:
        return *(const int8_t *)at;
    case GI_INT16:
        return *(const int16_t *)at;
    case GI_INT32:
        return *(const int32_t *)at;
    case GI_INT64:
        return (double)*(const int64_t *)at;
    case GI_UINT8:
        return *(const uint8_t *)at;
    case GI_UINT16:
        return *(const uint16_t *)at;
    case GI_UINT32:
        return *(const uint32_t *)at;
    case GI_UINT64:
        return (double)*(const uint64_t *)at;
    case GI_FLOAT16:
        return gi_float_from_half(*(const uint16_t *)at);
    case GI_FLOAT32:
        return *(const float *)at;
    default:
        return *(const double *)at;
    }
}

/* *high - *low. 64-bit integers are subtracted before they are rounded, so that time stamps near
 * 1.7e18 keep their steps. */
GI_INLINE double gi_load_difference(const char *high, const char *low, gi_dtype dtype) {
    if (dtype != GI_INT64 && dtype != GI_UINT64)
        return gi_load(high, dtype) - gi_load(low, dtype);
    uint64_t bias = (uint64_t)(dtype == GI_INT64) << 63;
    uint64_t a = *(const uint64_t *)high ^ bias, b = *(const uint64_t *)low ^ bias;
    return a >= b ? (double)(a - b) : -(double)(b - a);
}

/* Writes a float32 or a float64. */
GI_INLINE void gi_store(char *at, gi_dtype dtype, double value) {
    if (dtype == GI_FLOAT32)
        *(float *)at = (float)value;
    else
        *(double *)at = value;
}

#endif
