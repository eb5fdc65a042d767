/* The types that an array can hold, and how to read one element, on either processor. */
#ifndef GI_ELEMENT_H
#define GI_ELEMENT_H

#include "maths/prelude.h"

/* One of the types below, perhaps with flags. A flagged type equals no plain one, so code that has
 * a fast path for `dtype == GI_FLOAT64` needs no further check. */
typedef int gi_dtype;

enum { /* by size */
       GI_BOOL,
       GI_INT8,
       GI_UINT8,
       GI_INT16,
       GI_UINT16,
       GI_FLOAT16,
       GI_BFLOAT16,
       GI_INT32,
       GI_UINT32,
       GI_FLOAT32,
       GI_INT64,
       GI_UINT64,
       GI_TIME, /* an int64 whose least value stands for NaN */
       GI_FLOAT64,
       GI_COMPLEX64,
       GI_COMPLEX128,
       GI_ANY, /* as a kernel's variant: the type is read at run time */

       GI_SWAPPED = 32, /* big-endian */
       GI_UNALIGNED = 64,
};

GI_INLINE gi_dtype gi_dtype_plain(gi_dtype dtype) {
    return dtype & (GI_SWAPPED - 1);
}

GI_INLINE int gi_dtype_size(gi_dtype dtype) {
    gi_dtype t = gi_dtype_plain(dtype);
    return t < GI_INT16 ? 1 : t < GI_INT32 ? 2 : t < GI_INT64 ? 4 : t < GI_COMPLEX128 ? 8 : 16;
}

GI_INLINE bool gi_dtype_is_complex(gi_dtype dtype) {
    return gi_dtype_plain(dtype) >= GI_COMPLEX64;
}

/* The type of a complex number's parts. A real type is its own. */
GI_INLINE gi_dtype gi_dtype_part(gi_dtype dtype) {
    gi_dtype plain = gi_dtype_plain(dtype);
    gi_dtype part = plain == GI_COMPLEX64    ? GI_FLOAT32
                    : plain == GI_COMPLEX128 ? GI_FLOAT64
                                             : plain;
    return dtype - plain + part;
}

/* Moved into float32's fields, a finite half is too small by 2^112, subnormals included. */
GI_INLINE float gi_float_from_half(uint32_t half) {
    uint32_t bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
    bool finite = (half & 0x7c00) != 0x7c00;
    return finite ? gi_float_from_bits(bits) * 0x1p112f : gi_float_from_bits(bits | 0x7f800000);
}

/* The bits of a real element, in the machine's order. */
GI_INLINE uint64_t gi_load_bits(const char *at, gi_dtype dtype) {
    int size = gi_dtype_size(dtype);
    if (dtype != gi_dtype_plain(dtype)) {
        uint64_t bits = 0;
        for (int b = 0; b < size; b++)
            bits |= (uint64_t)(uint8_t)at[dtype & GI_SWAPPED ? size - 1 - b : b] << 8 * b;
        return bits;
    }
    return size == 8   ? *(const uint64_t *)at
           : size == 4 ? *(const uint32_t *)at
           : size == 2 ? *(const uint16_t *)at
                       : *(const uint8_t *)at;
}

#define GI_SIGN_BIT ((uint64_t)1 << 63)

/* One real element. With a constant `dtype` this is a plain load. */
GI_INLINE double gi_load(const char *at, gi_dtype dtype) {
    if (dtype == GI_FLOAT64)
        return *(const double *)at;
    if (dtype == GI_FLOAT32)
        return *(const float *)at;
    uint64_t bits = gi_load_bits(at, dtype);
    switch (gi_dtype_plain(dtype)) {
    case GI_BOOL:
        return bits != 0;
    case GI_INT8:
        return (int8_t)bits;
    case GI_INT16:
        return (int16_t)bits;
    case GI_INT32:
        return (int32_t)bits;
    case GI_INT64:
        return (double)(int64_t)bits;
    case GI_TIME:
        return bits == GI_SIGN_BIT ? NAN : (double)(int64_t)bits;
    case GI_FLOAT16:
        return gi_float_from_half((uint32_t)bits);
    case GI_BFLOAT16:
        return gi_float_from_bits((uint32_t)bits << 16);
    case GI_FLOAT32:
        return gi_float_from_bits((uint32_t)bits);
    case GI_FLOAT64:
        return gi_double_from_bits(bits);
    default:
        return (double)bits;
    }
}

/* Whether a type has more digits than a float64. */
GI_INLINE bool gi_dtype_is_wide(gi_dtype dtype) {
    return gi_dtype_plain(dtype) >= GI_INT64 && gi_dtype_plain(dtype) <= GI_TIME;
}

/* A wide integer, as an unsigned one that lies in the same order. */
GI_INLINE uint64_t gi_load_rank(const char *at, gi_dtype dtype) {
    return gi_load_bits(at, dtype) ^ (gi_dtype_plain(dtype) == GI_UINT64 ? 0 : GI_SIGN_BIT);
}

/* *high - *low. Wide integers are subtracted before they are rounded, so that time stamps near
 * 1.7e18 keep their steps. */
GI_INLINE double gi_load_difference(const char *high, const char *low, gi_dtype dtype) {
    if (!gi_dtype_is_wide(dtype))
        return gi_load(high, dtype) - gi_load(low, dtype);
    uint64_t a = gi_load_rank(high, dtype), b = gi_load_rank(low, dtype);
    if (gi_dtype_plain(dtype) == GI_TIME && (a == 0 || b == 0))
        return NAN;
    return a >= b ? (double)(a - b) : -(double)(b - a);
}

/* The same two for a type that is not a constant: one copy of the choice, not one at each use. */
GI_OUTLINE double gi_load_any(const char *at, gi_dtype dtype) {
    return gi_load(at, dtype);
}

GI_OUTLINE double gi_load_any_difference(const char *high, const char *low, gi_dtype dtype) {
    return gi_load_difference(high, low, dtype);
}

/* A kernel is compiled for `variant`, and is told the `actual` type when that is GI_ANY. */
GI_INLINE double gi_load_variant(const char *at, gi_dtype variant, gi_dtype actual) {
    return variant == GI_ANY ? gi_load_any(at, actual) : gi_load(at, variant);
}

/* Writes a float32 or a float64. */
GI_INLINE void gi_store(char *at, gi_dtype dtype, double value) {
    if (dtype == GI_FLOAT32)
        *(float *)at = (float)value;
    else
        *(double *)at = value;
}

#endif
