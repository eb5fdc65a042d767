/* The sequences of `sobol` and `estimate_pi`, which share their points. Sobol' point i
 * differs from the one before by column gi_trailing_zeros(i). */
#ifndef GI_SEQUENCE_H
#define GI_SEQUENCE_H

#include "maths/prelude.h"

/* GI_SCRAMBLED is replicate 0 of gi_sobol_scramble. gpuint/qmc/ has these numbers too. */
typedef enum { GI_SOBOL, GI_SCRAMBLED, GI_PHILOX } gi_sequence;

/* A scrambled coordinate is the middle of its cell of width 2^-52. So a double holds it exactly,
 * and it is neither 0 nor 1. */
GI_INLINE uint64_t gi_cell_of(uint64_t fraction) {
    return fraction >> 12 << 12;
}

GI_INLINE uint64_t gi_middle_of_cell(uint64_t fraction) {
    return gi_cell_of(fraction) | 1 << 11;
}

/* The variant of a kernel that takes SEQUENCE. */
GI_INLINE const char *gi_sequence_variant(gi_sequence sequence) {
    return sequence == GI_SOBOL       ? "SEQUENCE=GI_SOBOL"
           : sequence == GI_SCRAMBLED ? "SEQUENCE=GI_SCRAMBLED"
                                      : "SEQUENCE=GI_PHILOX";
}

#endif
