/* The fast way to a value of a packed table of special/grid.h: a cubic spline of three axes, whose
 * knots are the whole numbers, with 0 at the start of the first piece.
 *
 * The sum runs along z, then y, then x. Derivatives at one point thus begin with the same loads and
 * partial sums, which the compiler shares. The CPU takes the four columns along x as a vector. */
#ifndef GI_CUBIC_GRID_H
#define GI_CUBIC_GRID_H

#include "special/grid.h"

#ifdef __CUDACC_RTC__

enum { GI_CUBIC_VECTORS = 4 }; /* that hold the four columns */
#define GI_CUBIC_AS_VECTOR
#define GI_CUBIC_LOAD(at) (*(at))
#define GI_CUBIC_ITEM(vectors, k) (vectors)[k]
#define GI_CUBIC_FMA(a, b, c) GI_CUBIC(fma)(a, b, c)
#define gi_cubic_fma fma
#define gi_cubic_fmaf fmaf

#else

enum { GI_CUBIC_VECTORS = 1 };
typedef float gi_cubic_row __attribute__((vector_size(16), aligned(4), may_alias));
#define GI_CUBIC_AS_VECTOR __attribute__((vector_size(4 * sizeof(GI_CUBIC_REAL))))
#define GI_CUBIC_LOAD(at) __builtin_convertvector(*(const gi_cubic_row *)(at), GI_CUBIC(vector))
#define GI_CUBIC_ITEM(vectors, k) (vectors)[0][k]
#define GI_CUBIC_FMA(a, b, c) ((a) * (b) + (c))

#endif

#define GI_CUBIC_REAL double
#define GI_CUBIC(name) gi_cubic_##name
#include "special/cubic_lookup.h"

#define GI_CUBIC_REAL float
#define GI_CUBIC(name) gi_cubic_##name##f
#include "special/cubic_lookup.h"

#endif
