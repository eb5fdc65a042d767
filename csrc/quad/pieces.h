/* The pieces into which an integrand's edges cut its range: see gpuint/_passes/leibniz.py. */
#ifndef GI_QUAD_PIECES_H
#define GI_QUAD_PIECES_H

#include "function/bounds.h"
#include "quad/tally.h"

#define GI_ONE_PLACE                                                                               \
    0x1p-46 /* edges that are closer, in proportion to their size, count as one                    \
             */

enum { GI_MOST_PIECES = 4096, GI_MOST_CELLS = 20000 }; /* the second for each piece */

enum { GI_COUNT_PIECES = -1, GI_EXPECT_ONE = -2 }; /* in place of a piece's index */

typedef struct {
    double start, end;
    double count; /* of the pieces up to this one */
    int status;
} gi_piece;

/* Floats in their order, with 1 between neighbours. */
GI_INLINE int64_t gi_ordinal(double x) {
    const int64_t size = (int64_t)gi_double_bits(fabs(x));
    return x < 0 ? -size : size;
}

GI_INLINE double gi_of_ordinal(int64_t ordinal) {
    return copysign(gi_double_from_bits((uint64_t)gi_abs(ordinal)), (double)ordinal);
}

/* The nearest place on one side that is not the same place, and is finite. */
GI_INLINE double gi_beside(double x, double side) {
    const double finite = gi_within(x, -GI_FARTHEST, GI_FARTHEST);
    return finite + side * gi_fmax(GI_ONE_PLACE * fabs(finite), 1 / GI_FARTHEST);
}

#endif
