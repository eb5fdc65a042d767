/* The fast way to a value of a packed table of special/grid.h: a cubic spline of three axes, whose
 * knots are the whole numbers, with 0 at the start of the first piece.
 *
 * The sum runs along z, then y, then x. Derivatives at one point thus begin with the same loads and
 * partial sums, which the compiler shares. The CPU takes the four columns along x as a vector. */
#ifndef GI_CUBIC_GRID_H
#define GI_CUBIC_GRID_H

#include "special/grid.h"

typedef double gi_cubic_real;

#ifdef __CUDACC_RTC__

enum { GI_CUBIC_VECTORS = 4 }; /* that hold the four columns */
typedef gi_cubic_real gi_cubic_vector;
#define GI_CUBIC_LOAD(at) (*(at))
#define GI_CUBIC_ITEM(vectors, k) (vectors)[k]
#define GI_CUBIC_FMA(a, b, c) fma(a, b, c)

#else

enum { GI_CUBIC_VECTORS = 1 };
typedef gi_cubic_real gi_cubic_vector __attribute__((vector_size(4 * sizeof(gi_cubic_real))));
typedef float gi_cubic_row __attribute__((vector_size(16), aligned(4), may_alias));
#define GI_CUBIC_LOAD(at) __builtin_convertvector(*(const gi_cubic_row *)(at), gi_cubic_vector)
#define GI_CUBIC_ITEM(vectors, k) (vectors)[0][k]
#define GI_CUBIC_FMA(a, b, c) ((a) * (b) + (c))

#endif

/* The four B-splines on a piece, or a derivative of theirs: by order, then by falling power. */
GI_FOLDED gi_cubic_real gi_cubic_basis[4][4][4] __attribute__((aligned(32))) = {
    {{-1. / 6, .5, -.5, 1. / 6}, {.5, -1, .5, 0}, {-.5, 0, .5, 0}, {1. / 6, 2. / 3, 1. / 6, 0}},
    {{-.5, 1.5, -1.5, .5}, {1, -2, 1, 0}, {-.5, 0, .5, 0}},
    {{-1, 3, -3, 1}, {1, -2, 1, 0}},
    {{-1, 3, -3, 1}}};

typedef struct {
    int first; /* coefficient */
    gi_cubic_vector weight[GI_CUBIC_VECTORS];
} gi_cubic_span;

GI_INLINE void gi_cubic_span_at(gi_grid_axis axis, gi_cubic_real u, gi_cubic_span *span) {
    const gi_cubic_real last = (gi_cubic_real)((int)axis.count - 4), above = u > 0 ? u : 0;
    span->first = (int)(above < last ? above : last);
    const gi_cubic_real t = u - (gi_cubic_real)span->first;
    GI_UNROLL_FULLY
    for (int k = 0; k < GI_CUBIC_VECTORS; k++) {
        gi_cubic_vector weight, term;
        memcpy(&weight, gi_cubic_basis[axis.order][0] + k, sizeof weight);
        GI_UNROLL_FULLY
        for (int power = 1; power < 4; power++) {
            memcpy(&term, gi_cubic_basis[axis.order][power] + k, sizeof term);
            if (power + axis.order < 4)
                weight = GI_CUBIC_FMA(weight, t, term);
        }
        span->weight[k] = weight;
    }
}

GI_INLINE gi_cubic_real gi_cubic_value(gi_grid_values table, gi_grid_axis z_axis, gi_cubic_real z,
                                       gi_grid_axis y_axis, gi_cubic_real y, gi_grid_axis x_axis,
                                       gi_cubic_real x) {
    gi_cubic_span a, b, c;
    gi_cubic_span_at(z_axis, z, &a);
    gi_cubic_span_at(y_axis, y, &b);
    gi_cubic_span_at(x_axis, x, &c);
    const int row = (int)x_axis.count, plane = (int)y_axis.count * row;
    const float *corner = (const float *)table.data + (a.first * plane + b.first * row + c.first);
    gi_cubic_vector terms[GI_CUBIC_VECTORS];
    GI_UNROLL_FULLY
    for (int k = 0; k < GI_CUBIC_VECTORS; k++) {
        gi_cubic_vector area = {0};
        GI_UNROLL_FULLY
        for (int j = 0; j < 4; j++) {
            const float *at = corner + (int64_t)j * row + k;
            gi_cubic_vector line = GI_CUBIC_ITEM(a.weight, 0) * GI_CUBIC_LOAD(at);
            GI_UNROLL_FULLY
            for (int i = 1; i < 4; i++) {
                const gi_cubic_vector next = GI_CUBIC_LOAD(at + (int64_t)i * plane);
                line = GI_CUBIC_FMA(GI_CUBIC_ITEM(a.weight, i), next, line);
            }
            const gi_cubic_real weight = GI_CUBIC_ITEM(b.weight, j);
            area = j ? GI_CUBIC_FMA(weight, line, area) : weight * line;
        }
        terms[k] = c.weight[k] * area;
    }
    return (GI_CUBIC_ITEM(terms, 0) + GI_CUBIC_ITEM(terms, 2)) +
           (GI_CUBIC_ITEM(terms, 1) + GI_CUBIC_ITEM(terms, 3));
}

#endif
