/* Linear stencils: correlations and finite differences, over one to three axes of an array. */
#ifndef GI_STENCIL_H
#define GI_STENCIL_H

#include "runtime/call.h"
#include "stencil/boundary.h"

enum { GI_MOST_POINTS = 65 }; /* of a difference along one axis */

typedef struct {
    int offset[GI_GRID_AXES]; /* along each of the stencil's axes */
    double weight;
} gi_tap;

/* out = gain * (sum of taps) + share * addend, in `out`'s type. */
typedef struct {
    gi_array u, out;
    const gi_array *addend; /* NULL, or laid out as `u` and `out` are, on the call's device */
    double gain, share;
    int axes, axis[GI_GRID_AXES], mode[GI_GRID_AXES][2];
    double cval[2];
    gi_tap *tap[2]; /* those of the weights' real parts, and of their imaginary ones */
    int64_t taps[2];
    int64_t reach[GI_GRID_AXES][2];

    /* For differences. */
    int order, points; /* how many cells a one-sided formula takes */
    const double *x;   /* NULL, or the coordinates of the only axis, on the host */
} gi_stencil;

/* These give a stencil with `axes` its taps, reach and gain, in memory that the call holds. The
 * weights are complex, in C order, on the host. The second sums a derivative along each axis, and
 * takes the coordinates, if there are any; `dx` is then 1. */
gi_status gi_stencil_from_weights(gi_call *call, gi_stencil *stencil, const gi_array *weights);
gi_status gi_stencil_from_differences(gi_call *call, gi_stencil *stencil, int order, int accuracy,
                                      const double *dx);

/* Takes `u` and `out` wherever they live, and of any size. */
gi_status gi_stencil_apply(gi_call *call, gi_stencil *stencil);

/* For jacobi.c, poisson.c and pieces.c. */

/* The cells from `first` up to `end` of each dimension. */
typedef struct {
    int64_t first[GI_MAX_DIMS], end[GI_MAX_DIMS];
} gi_box;

/* Sets the box to the cells that are not fixed. */
void gi_stencil_free_cells(const gi_stencil *stencil, gi_box *box);

/* Copies all cells but the box's. */
gi_status gi_copy_around(const gi_array *to, const gi_array *from, const gi_box *box);
void gi_array_crop(gi_array *array, const gi_box *box);

/* Whether gi_stencil_sweep can take the stencil's arrays as they are. */
bool gi_stencil_fits(const gi_stencil *stencil, int device);

/* Computes a box of cells, which is not empty. `out` and any addend have the box's shape. `skipped`
 * counts the coordinates that come before u's first, and `length` all of them. */
gi_status gi_stencil_sweep(gi_call *call, const gi_stencil *stencil, const gi_box *box,
                           int64_t skipped, int64_t length);

#endif
