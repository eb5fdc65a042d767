/* Reads strided elements of any type into a buffer of REAL, for the CPU's SIMD loops. */
#ifndef GI_CONVERT_H
#define GI_CONVERT_H

#include "runtime/element.h"

/* Asks for memory that will be read soon. The processor's own prefetcher stops at each page. */
GI_INLINE void gi_prefetch_by(const void *address, int bytes) {
    __builtin_prefetch((const void *)((uintptr_t)address + bytes));
}

GI_INLINE void gi_prefetch_ahead(const void *address) {
    gi_prefetch_by(address, 1024);
}

GI_INLINE void gi_convert_as(REAL *restrict to, const char *high, const char *low, int64_t step,
                             int64_t count, gi_dtype dtype) {
    if (low)
        for (int64_t i = 0; i < count; i++)
            to[i] = (REAL)gi_load_difference(high + i * step, low + i * step, dtype);
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = (REAL)gi_load(high + i * step, dtype);
}

GI_INLINE void gi_convert_by_step(REAL *restrict to, const char *high, const char *low,
                                  int64_t step, int64_t count, gi_dtype dtype) {
    if (!low && step == gi_dtype_size(dtype)) /* a step that is known lets the loop vectorise */
        gi_convert_as(to, high, NULL, gi_dtype_size(dtype), count, dtype);
    else
        gi_convert_as(to, high, low, step, count, dtype);
}

/* A loop of its own for each type that large data comes in. FITS files are big-endian. */
GI_OUTLINE void gi_convert_any(REAL *restrict to, const char *high, const char *low, int64_t step,
                               int64_t count, gi_dtype dtype) {
#define GI_CASE(constant)                                                                          \
    case constant:                                                                                 \
        gi_convert_by_step(to, high, low, step, count, constant);                                  \
        break
    switch (dtype) {
        GI_CASE(GI_UINT8);
        GI_CASE(GI_INT16);
        GI_CASE(GI_UINT16);
        GI_CASE(GI_FLOAT16);
        GI_CASE(GI_INT32);
        GI_CASE(GI_INT64);
        GI_CASE(GI_TIME);
        GI_CASE(GI_FLOAT32);
        GI_CASE(GI_FLOAT64);
        GI_CASE(GI_INT16 | GI_SWAPPED);
        GI_CASE(GI_FLOAT32 | GI_SWAPPED);
        GI_CASE(GI_FLOAT64 | GI_SWAPPED);
    default:
        gi_convert_as(to, high, low, step, count, dtype);
    }
}

GI_INLINE void gi_convert_adjacent(REAL *restrict to, const char *high, const char *low,
                                   int64_t count, gi_dtype dtype) {
    const int64_t size = gi_dtype_size(dtype), chunk = 128 / size;
    int64_t i = 0;
    for (; i + chunk <= count; i += chunk) {
        gi_prefetch_ahead(high + i * size);
        gi_prefetch_ahead(high + i * size + 64);
        gi_convert_as(to + i, high + i * size, low ? low + i * size : NULL, size, chunk, dtype);
    }
    gi_convert_as(to + i, high + i * size, low ? low + i * size : NULL, size, count - i, dtype);
}

/* to[i] = high[i] - low[i], or high[i] if there is no `low`. */
GI_INLINE void gi_convert(REAL *restrict to, const char *high, const char *low, int64_t step,
                          int64_t count, gi_dtype dtype) {
    if (dtype == GI_FLOAT64 && step == 8)
        gi_convert_adjacent(to, high, low, count, GI_FLOAT64);
    else if (dtype == GI_FLOAT32 && step == 4)
        gi_convert_adjacent(to, high, low, count, GI_FLOAT32);
    else
        gi_convert_any(to, high, low, step, count, dtype);
}

#endif
