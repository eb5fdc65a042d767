/* The first two dimensions of the Sobol sequence, in Gray-code order as in SciPy. Indices have 64
 * bits, and so do coordinates, which are fractions of 2^64.
 *
 * A point is linear in its index over GF(2): point(a ^ b) = point(a) ^ point(b). */
#ifndef GI_SOBOL_H
#define GI_SOBOL_H

#include "maths/prelude.h"

typedef struct {
    uint64_t x, y;
} gi_sobol_pair;

GI_INLINE uint64_t gi_reverse_bits(uint64_t v) {
#ifdef __CUDACC_RTC__
    return __brevll(v);
#else
    v = (v >> 1 & 0x5555555555555555) | (v & 0x5555555555555555) << 1;
    v = (v >> 2 & 0x3333333333333333) | (v & 0x3333333333333333) << 2;
    v = (v >> 4 & 0x0f0f0f0f0f0f0f0f) | (v & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(v);
#endif
}

/* The first dimension's generator matrix is the identity. The second's is Pascal's triangle modulo
 * 2, a Kronecker power of [1 1; 0 1], which takes one step for each factor. */
GI_INLINE gi_sobol_pair gi_sobol_2d(uint64_t index) {
    gi_sobol_pair point;
    point.x = point.y = gi_reverse_bits(index ^ index >> 1);
    point.y ^= (point.y & 0x5555555555555555) << 1;
    point.y ^= (point.y & 0x3333333333333333) << 2;
    point.y ^= (point.y & 0x0f0f0f0f0f0f0f0f) << 4;
    point.y ^= (point.y & 0x00ff00ff00ff00ff) << 8;
    point.y ^= (point.y & 0x0000ffff0000ffff) << 16;
    point.y ^= point.y << 32;
    return point;
}

#endif
