/* Filling an array with Sobol points.
 *
 * A band is 2^r rows whose first index is a multiple of 2^r. Points are linear in their indices, so
 * band q is band q - 1 XORed with the columns r - 1 and r + t, where t counts the trailing zeros of
 * q. Both processors walk from band to band in this way, across the elements in their order in
 * memory, so the number of dimensions has no bearing on the stores. */
#ifndef GI_FILL_H
#define GI_FILL_H

#include "qmc/sequence.h"

enum {
    GI_COLUMN_THREADS = 64,
    GI_FILL_THREADS = 256,
    GI_FILL_STEP_BITS = 5, /* a GPU's thread walks over 2^5 bands, which make a tile */
};

typedef struct {
    uint64_t seed;
    bool scrambled, single; /* `single` is for float32 */
    int dim, band_bits;     /* r */
    int bits;               /* the columns that are needed */
    const uint8_t *records; /* on a GPU */
    uint64_t *table;        /* a row for each column, and then one for the start */

    char *out; /* packed rows */
    uint64_t first;
    int64_t rows;

    /* A GPU's threads for each tile, and the elements by which the first starts ahead of it. */
    int slots, lead;
} gi_fill_job;

/* The bits of a column that count. Those of a float32 are truncated from an exact double. */
GI_INLINE uint64_t gi_fill_trim(const gi_fill_job *job, uint64_t column) {
    return job->scrambled ? gi_cell_of(column) : job->single ? column >> 11 << 11 : column;
}

/* A fraction of 2^64, rounded to nearest. Before AVX-512 no vector instruction does that, so its
 * halves go under the exponents of 2^20 and 2^-12. */
GI_INLINE double gi_fraction_rounded(uint64_t x) {
#ifdef __CUDACC_RTC__
    return (double)x * 0x1p-64;
#else
    double high = gi_double_from_bits(gi_double_bits(0x1p20) | x >> 32);
    double low = gi_double_from_bits(gi_double_bits(0x1p-12) | (x & 0xffffffff));
    return (high - (0x1p20 + 0x1p-12)) + low;
#endif
}

/* Only an unscrambled point past index 2^53 is rounded at all, and could reach 1. */
GI_INLINE double gi_fraction_double(uint64_t x) {
    double value = gi_fraction_rounded(x);
    return value < 1 - 0x1p-53 ? value : 1 - 0x1p-53;
}

/* Rounding down keeps a point in its cell of the net, and below 1. */
GI_INLINE float gi_fraction_float(uint64_t x) {
#ifdef __CUDACC_RTC__
    return __ull2float_rz(x) * 0x1p-64f;
#else
    return (float)gi_double_from_bits(gi_double_bits(gi_fraction_rounded(x)) >> 29 << 29);
#endif
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* Settles the band and makes the table, for indices of job->bits bits. */
gi_status gi_fill_prepare_cpu(gi_call *call, gi_fill_job *job);
gi_status gi_fill_prepare_gpu(gi_call *call, gi_fill_job *job);

/* Then writes any `rows` from any `first`. */
gi_status gi_fill_on_cpu(const gi_fill_job *job);
gi_status gi_fill_on_gpu(gi_fill_job *job, int device);

#endif
#endif
