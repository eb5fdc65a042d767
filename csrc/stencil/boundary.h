/* What lies beyond a grid's edges. Every stencil, on either processor, reads through gi_fold. */
#ifndef GI_STENCIL_BOUNDARY_H
#define GI_STENCIL_BOUNDARY_H

#include "maths/prelude.h"

/* As in gpuint/stencil/_modes.py. An axis wraps at both ends or at neither. */
enum { GI_WRAP, GI_NEAREST, GI_REFLECT, GI_MIRROR, GI_FIXED, GI_CONSTANT, GI_ONE_SIDED };

enum { GI_LOW, GI_HIGH };
enum { GI_X, GI_Y, GI_Z, GI_GRID_AXES }; /* the fastest in memory first */

typedef struct {
    int64_t length;
    int mode[2];
} gi_axis;

GI_INLINE bool gi_is_inside(int64_t i, int64_t length) {
    return (uint64_t)i < (uint64_t)length;
}

GI_INLINE bool gi_reflects(int mode) {
    return mode == GI_REFLECT || mode == GI_MIRROR;
}

GI_OUTLINE int64_t gi_fold_outside(int64_t i, int64_t n, int low, int high) {
    int64_t period = low == GI_WRAP ? n : 2 * (n - 1) + (low == GI_REFLECT) + (high == GI_REFLECT);
    if (low == GI_WRAP || (gi_reflects(low) && gi_reflects(high))) {
        if (i < -period || i >= 2 * period)
            i = period > 0 ? i % period : 0;
        i += i < 0 ? period : i >= period ? -period : 0;
    }
    GI_UNROLL
    for (int bounce = 0; bounce < 2; bounce++) {
        int mode = i < 0 ? low : high;
        int64_t edge = i < 0 ? 0 : n - 1, outwards = i < 0 ? -1 : 1;
        if (!gi_is_inside(i, n) && mode < GI_CONSTANT)
            i = mode == GI_REFLECT           ? 2 * edge - i + outwards
                : mode == GI_MIRROR && n > 1 ? 2 * edge - i
                                             : edge;
    }
    return i;
}

/* The cell whose value index i has. It is still outside if that is a constant, or extrapolated. */
GI_INLINE int64_t gi_fold(const gi_axis *axis, int64_t i) {
    return gi_is_inside(i, axis->length)
               ? i
               : gi_fold_outside(i, axis->length, axis->mode[GI_LOW], axis->mode[GI_HIGH]);
}

GI_INLINE int64_t gi_nearest_cell(const gi_axis *axis, int64_t i) {
    return gi_min(gi_max(i, 0), axis->length - 1);
}

/* The cells that are not fixed, given how far a stencil reaches to each side. */
GI_INLINE int64_t gi_first_free(const gi_axis *axis, int64_t before) {
    return axis->mode[GI_LOW] == GI_FIXED ? gi_min(before, axis->length) : 0;
}

GI_INLINE int64_t gi_end_of_free(const gi_axis *axis, int64_t before, int64_t after) {
    int64_t end = axis->length - (axis->mode[GI_HIGH] == GI_FIXED ? after : 0);
    return gi_max(end, gi_first_free(axis, before));
}

#endif
