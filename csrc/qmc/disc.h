/* Counting points inside the unit disc, a batch at a time.
 *
 * An aligned batch of Sobol points is any one of them XORed with the same 256 offsets, so a point
 * costs two XORs; or one if it is not scrambled, since x then rises in even steps. It is tested in
 * float32, on its top 23 bits. The rare batch with a point too near the circle for that is counted
 * again in exact integers. */
#ifndef GI_DISC_H
#define GI_DISC_H

#include "maths/philox.h"
#include "maths/sobol.h"
#include "qmc/sequence.h"

enum { GI_DISC_BATCH_BITS = 8, GI_DISC_BATCH = 1 << GI_DISC_BATCH_BITS, GI_DISC_THREADS = 128 };

/* The points whose offsets a GPU's thread keeps at hand. Every aligned run has the same ones. */
#ifdef __CUDACC_RTC__
enum { GI_DISC_RUN = 32 };
#else
enum { GI_DISC_RUN = GI_DISC_BATCH };
#endif

/* An affine map over GF(2) for each coordinate. */
typedef struct {
    int bits; /* the columns that are set */
    uint64_t x[64], y[64];
    gi_sobol_pair shift;
} gi_pair_map;

typedef struct {
    int64_t first, end; /* indices; `first` is a multiple of the batch */
    uint64_t seed;
    unsigned long long *inside;                  /* the count is added here */
    uint32_t x[GI_DISC_BATCH], y[GI_DISC_BATCH]; /* the top bits of the offsets, by rising x */
    gi_pair_map map;                             /* from an index's Gray code to its Sobol point */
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
GI_INLINE uint32_t gi_disc_holds(gi_sobol_pair p) {
    uint64_t carry = p.x * p.x > ~(p.y * p.y); /* fits below: a square's top is < 2^64 - 1 */
    return gi_square_high(p.x) + carry <= ~gi_square_high(p.y);
}

/* The same for fractions of 2^32. */
GI_INLINE uint32_t gi_disc_holds_words(uint32_t x, uint32_t y) {
    return (uint64_t)x * x <= ~((uint64_t)y * y);
}

/* The Sobol point at the start of a batch, or at the end where its Gray code ends in zeros. */
GI_INLINE gi_sobol_pair gi_disc_base(const gi_pair_map *map, gi_sequence sequence, int64_t first) {
    if (sequence == GI_SOBOL)
        return gi_sobol_2d(first);
    GI_ASSUME(map->bits >= GI_DISC_BATCH_BITS);
    gi_sobol_pair point = map->shift;
    uint64_t gray = first ^ first >> 1;
    for (int64_t k = GI_DISC_BATCH_BITS - 1; k < map->bits; k++) {
        point.x ^= map->x[k] & -(gray >> k & 1);
        point.y ^= map->y[k] & -(gray >> k & 1);
    }
    return point;
}

/* The Sobol point at `index`, from the one before it. */
GI_INLINE gi_sobol_pair gi_disc_next(const gi_pair_map *map, gi_sobol_pair point, int64_t index) {
    int k = gi_trailing_zeros(index);
    point.x ^= map->x[k];
    point.y ^= map->y[k];
    return point;
}

GI_INLINE uint32_t gi_disc_count_exactly(const gi_pair_map *map, gi_sobol_pair point, int count) {
    uint32_t inside = gi_disc_holds(point);
    GI_NO_UNROLL
    for (int j = 1; j < count; j++) {
        point = gi_disc_next(map, point, j);
        inside += gi_disc_holds(point);
    }
    return inside;
}

/* Counts a whole batch. Unless it is scrambled, `base` must be its point of least x. */
GI_INLINE uint32_t gi_disc_count_sobol(const gi_disc_job *job, gi_sequence sequence,
                                       gi_sobol_pair base) {
    /* Under the exponent of 1.0f, a fraction's top bits spell 1 + fraction. */
    const uint32_t one = 0x3f800000;
    uint32_t base_x = one | gi_disc_top_bits(base.x), base_y = one | gi_disc_top_bits(base.y);
    /* Near the circle, truncation lowers `excess` by under 5.7 units and rounding moves it by 1.5.
     * It is raised by 8, so a negative one is sure. Negative floats are large unsigned numbers. */
    const float unit = 0x1p-24f;
    uint32_t inside = 0, nearest = one;
    GI_NO_UNROLL
    for (int first = 0; first < GI_DISC_BATCH; first += GI_DISC_RUN) {
        const uint32_t run_x = base_x ^ job->x[first], run_y = base_y ^ job->y[first];
        const float least_x = gi_float_from_bits(run_x) - 1;
        GI_UNROLL_ON_GPU
        for (int j = 0; j < GI_DISC_RUN; j++) {
            float x = sequence == GI_SOBOL ? least_x + (float)j / GI_DISC_BATCH
                                           : gi_float_from_bits(run_x ^ job->x[j]) - 1;
            float y = gi_float_from_bits(run_y ^ job->y[j]) - 1;
            uint32_t excess = gi_float_bits(y * y + (x * x - (1 - 8 * unit)));
            inside += excess >> 31;
            nearest = excess < nearest ? excess : nearest;
        }
    }
    if (gi_float_from_bits(nearest) > 10 * unit)
        return inside;
    return gi_disc_count_exactly(&job->map, base, GI_DISC_BATCH);
}

/* Points 2 j and 2 j + 1 of the batch at `first`. cuRAND's stream takes one block from each of 2^16
 * subsequences in turn, and a point is two successive words of it. */
GI_INLINE gi_philox_block gi_disc_philox(uint64_t seed, int64_t first, uint32_t j) {
    uint64_t block = (uint64_t)first / 2;
    return gi_philox(seed, block >> 16, (uint32_t)(block & 0xffff) + j);
}

GI_INLINE uint32_t gi_disc_count_philox(uint64_t seed, int64_t first, int count) {
    uint32_t inside = 0;
    for (int j = 0; j < count / 2; j++) {
        gi_philox_block b = gi_disc_philox(seed, first, j);
        inside +=
            gi_disc_holds_words(b.word[0], b.word[1]) + gi_disc_holds_words(b.word[2], b.word[3]);
    }
    if (count % 2) {
        gi_philox_block b = gi_disc_philox(seed, first, count / 2);
        inside += gi_disc_holds_words(b.word[0], b.word[1]);
    }
    return inside;
}

GI_INLINE uint32_t gi_disc_count_batch(const gi_disc_job *job, gi_sequence sequence,
                                       int64_t first) {
    int count = (int)gi_min(job->end - first, GI_DISC_BATCH);
    if (sequence == GI_PHILOX)
        return gi_disc_count_philox(job->seed, first, count);
    if (count < GI_DISC_BATCH)
        return gi_disc_count_exactly(&job->map, gi_disc_base(&job->map, sequence, first), count);
    /* Gray codes pass through every other batch backwards. */
    const int64_t corner = first & GI_DISC_BATCH ? first | (GI_DISC_BATCH - 1) : first;
    return gi_disc_count_sobol(job, sequence, gi_disc_base(&job->map, sequence, corner));
}

#endif
