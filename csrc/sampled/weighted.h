/* How the GPU sums samples that each have a weight of their own: the trapezoidal rule's, or 1.
 *
 * No sample needs its neighbour, so threads read y straight into registers, in the order of its
 * addresses. Each takes a few steps of a few lines at once, and the lines share their weights. */
#ifndef GI_WEIGHTED_H
#define GI_WEIGHTED_H

#include "sampled/lines.h"

enum { GI_WEIGHTED_BITS = 8, GI_WEIGHTED_THREADS = 1 << GI_WEIGHTED_BITS, GI_WEIGHTED_LINES = 4 };

/* The samples of one line that a thread reads at once. Coordinates of their own halve them. */
#define GI_WEIGHTED_TERMS(lines, steps) (((steps) == GI_OWN_STEPS ? 8 : 16) / (lines))

/* What the weights on one axis are made from. */
typedef struct {
    unsigned last; /* sample */
    gi_dtype x_type;
    int64_t x_step;
    double inner, end; /* the weights, if the steps are even; or else x's unit, and half of it */
} gi_weighing;

/* A thread's number is three fields of bits. From the lowest: lines that neighbour in memory
 * (lanes), steps along them, and more lines. */
typedef struct {
    int lane_bits, step_bits;
    int lines_each, steps;      /* the kernel's LINES and STEPS */
    unsigned groups;            /* of lines; a block takes one part of one group */
    unsigned last;              /* step of a line, counted through all its layers */
    unsigned reciprocal;        /* of a layer's length, as a fraction of 2^32 */
    gi_weighing along, across;  /* the lines, and their layers */
    int64_t apart[GI_OPERANDS]; /* from one of a thread's lines to the next */
    gi_lines lines;             /* whose layout has only the first line of each thread */
} gi_weighted_launch;

#endif
