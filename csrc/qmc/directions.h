/* Sobol direction numbers on the host, from Joe and Kuo's table new-joe-kuo-6.21201. */
#ifndef GI_DIRECTIONS_H
#define GI_DIRECTIONS_H

#include <stdint.h>

/* The bytes of joe_kuo.bin, which the build embeds. matrix.h reads them. */
extern const uint8_t gi_sobol_records[];

/* Sets the first `bits` (at most 64) columns of a dimension, counted from 0, as fractions of 2^64.
 * Point i is the XOR of columns[k] over the set bits k of i ^ i >> 1. */
void gi_sobol_columns(int dimension, int bits, uint64_t *columns);

/* Applies a random linear matrix scramble to what gi_sobol_columns gave, and returns a digital
 * shift, to be XORed into every point. Each (seed, replicate, dimension) has its own, and `bits`
 * does not change it. */
uint64_t gi_sobol_scramble(uint64_t seed, int replicate, int dimension, int bits,
                           uint64_t *columns);

#endif
