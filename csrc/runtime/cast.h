/* Copies that change the type: from any numbers to floats or complex numbers, or to counts. */
#ifndef GI_CAST_H
#define GI_CAST_H

#include "runtime/copy.h"
#include "runtime/element.h"

typedef struct {
    char *to;
    const char *from; /* NULL for zeros */
    gi_dtype to_dtype, from_dtype;
    gi_layout layout; /* operands GI_TO and GI_FROM */
} gi_cast_job;

/* An integer is a count: it takes NaN as 0, and stops at its largest value. */
GI_INLINE void gi_store_cast(char *at, gi_dtype dtype, double value) {
    if (dtype == GI_INT32)
        *(int32_t *)at = (int32_t)fmin(fmax(value, 0.0), 0x1p31 - 1);
    else if (dtype == GI_INT64)
        *(int64_t *)at = (int64_t)fmin(fmax(value, 0.0), 0x1p62);
    else
        gi_store(at, dtype, value);
}

#ifndef __CUDACC_RTC__

/* As gi_copy. If the types differ, `to` is aligned and overlaps nothing, and it is complex if
 * `from` is. Between devices the source then takes its own bytes again on the other side, for a
 * while. */
gi_status gi_cast(const gi_array *to, const gi_array *from);

#endif
#endif
