/* A loop over up to three strided arrays in step, numbered by one flat index. */
#ifndef GI_LAYOUT_H
#define GI_LAYOUT_H

#include "maths/prelude.h"

enum {
    GI_MAX_USER_DIMS = 32,
    GI_MAX_DIMS = 34, /* leaves room for a batch, and for a complex number's two parts */
    GI_OPERANDS = 3,
};

typedef struct {
    int64_t length, stride[GI_OPERANDS];
} gi_dim;

typedef struct {
    int64_t size;
    int ndim;
    gi_dim dim[GI_MAX_DIMS]; /* the fastest first */
} gi_layout;

/* Where element `index` lies in each operand. Returns its position along the fastest dimension. */
GI_INLINE int64_t gi_layout_locate(const gi_layout *layout, int64_t index,
                                   int64_t offset[GI_OPERANDS]) {
    const gi_dim *dim = layout->dim;
    int64_t rest = layout->ndim > 1 ? (int64_t)((uint64_t)index / dim->length) : 0;
    int64_t fastest = index - rest * dim->length;
    for (int k = 0; k < GI_OPERANDS; k++)
        offset[k] = fastest * dim->stride[k];
    GI_NO_UNROLL
    for (int d = 1; d < layout->ndim; d++) {
        dim = &layout->dim[d];
        index = rest;
        rest = d + 1 < layout->ndim ? (int64_t)((uint64_t)index / dim->length) : 0;
        for (int k = 0; k < GI_OPERANDS; k++)
            offset[k] += (index - rest * dim->length) * dim->stride[k];
    }
    return fastest;
}

#ifndef __CUDACC_RTC__

/* Locates element `index`, and counts how many from there, before `end`, are evenly spaced. */
GI_INLINE int64_t gi_layout_run(const gi_layout *layout, int64_t index, int64_t end,
                                int64_t offset[GI_OPERANDS]) {
    return gi_min(end - index, layout->dim[0].length - gi_layout_locate(layout, index, offset));
}

/* To build one: start, add each dimension (the fastest first, or sort them), then merge. */
void gi_layout_start(gi_layout *layout);
void gi_layout_add(gi_layout *layout, gi_dim dim);

/* Follows one operand through memory. Its broadcast dimensions become the slowest. */
void gi_layout_sort(gi_layout *layout, int operand);

/* Joins neighbours that every operand crosses in even steps. At least one dimension is left. */
void gi_layout_merge(gi_layout *layout);

/* Gives one operand the strides of a contiguous array in the layout's order. */
void gi_layout_pack(gi_layout *layout, int operand, int64_t itemsize);
bool gi_layout_is_packed(const gi_layout *layout, int operand, int64_t itemsize);

#endif
#endif
