/* Counting Sobol points inside the unit disc, a batch at a time.
 *
 * An aligned batch is its first point XORed with the sequence's first points, so a point costs two
 * XORs. It is tested in float32, on its top 23 bits. The rare batch with a point too near the
 * circle for that is counted again in exact integers. */
#ifndef GI_DISC_H
#define GI_DISC_H

#include "maths/sobol.h"

enum { GI_DISC_BATCH = 256, GI_DISC_THREADS = 128 };

typedef struct {
    int64_t first, end;                          /* indices; `first` is a multiple of the batch */
    uint32_t x[GI_DISC_BATCH], y[GI_DISC_BATCH]; /* the top bits of the sequence's first points */
    unsigned long long *inside;                  /* the count is added here */
} gi_disc_job;

GI_INLINE uint32_t gi_disc_top_bits(uint64_t coordinate) {
    return (uint32_t)(coordinate >> 41);
}

GI_INLINE uint64_t gi_square_high(uint64_t v) {
#ifdef __CUDACC_RTC__
    return __umul64hi(v, v);
#else
    return (uint64_t)((unsigned __int128)v * v >> 64);
#endif
}

/* A point is inside when x^2 + y^2 does not overflow 128 bits. */
GI_INLINE uint32_t gi_disc_count_exactly(int64_t first, int64_t end) {
    uint32_t inside = 0;
    for (int64_t i = first; i < end; i++) {
        gi_sobol_pair p = gi_sobol_2d(i);
        uint64_t carry = p.x * p.x > ~(p.y * p.y); /* fits below: a square's top is < 2^64 - 1 */
        inside += gi_square_high(p.x) + carry <= ~gi_square_high(p.y);
    }
    return inside;
}

/* The smaller of a nonnegative `least` and |value|, as each processor does it in one step. */
GI_INLINE uint32_t gi_disc_nearer(uint32_t least, float value) {
#ifdef __CUDACC_RTC__
    return gi_float_bits(fminf(gi_float_from_bits(least), fabsf(value)));
#else
    uint32_t bits = gi_float_bits(value) & 0x7fffffff;
    return bits < least ? bits : least;
#endif
}

GI_INLINE uint32_t gi_disc_count_batch(const gi_disc_job *job, int64_t first) {
    if (job->end - first < GI_DISC_BATCH)
        return gi_disc_count_exactly(first, job->end);

    /* Under the exponent of 1.0f, a fraction's top bits spell 1 + fraction. */
    const uint32_t one = 0x3f800000;
    gi_sobol_pair base = gi_sobol_2d(first);
    uint32_t base_x = one | gi_disc_top_bits(base.x), base_y = one | gi_disc_top_bits(base.y);
    uint32_t inside = 0, nearest = one;
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
    for (int j = 0; j < GI_DISC_BATCH; j++) {
        float x = gi_float_from_bits(base_x ^ job->x[j]) - 1;
        float y = gi_float_from_bits(base_y ^ job->y[j]) - 1;
        float excess = y * y + (x * x - 1);
        inside += gi_float_bits(excess) >> 31;
        nearest = gi_disc_nearer(nearest, excess);
    }
    /* Near the circle, truncation moves `excess` by under 5.7 * 2^-24 and rounding by 1.5 * 2^-24.
     */
    if (gi_float_from_bits(nearest) > 8 * 0x1p-24f)
        return inside;
    return gi_disc_count_exactly(first, first + GI_DISC_BATCH);
}

#endif
