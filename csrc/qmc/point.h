/* A team's walk through the points of one replicate, GI_STEP at a time. Generated code includes
 * this, and asks for each coordinate where it needs it.
 *
 * A Sobol point is linear in its index, so it is one of the first GI_STEP points XORed with a base
 * that the whole team shares. In few dimensions a GPU thread holds its own point instead. */
#ifndef GI_QMC_POINT_H
#define GI_QMC_POINT_H

#include "function/support.h"
#include "maths/philox.h"
#include "maths/warp.h"
#include "qmc/job.h"

#ifdef __CUDACC_RTC__
#define GI_OWN_LANES 1 /* of a step's points, those that one thread takes */
#define GI_FIRST_LANE ((int)threadIdx.x % GI_STEP)
#else
#define GI_OWN_LANES GI_STEP
#define GI_FIRST_LANE 0
#endif

#define GI_HOLDS_POINT (GI_OWN_LANES == 1 && GI_DIMENSIONS > 0)

typedef struct {
    int64_t index; /* of the step's first point */
    int lane;      /* the place in the step of the first of GI_LANES points */
    int replicate;
    uint64_t seed;
    const uint64_t *starts, *steps;
#if GI_DIMENSIONS > 0
    uint64_t bits[GI_DIMENSIONS];
#else
    uint64_t *bits;
#endif
    double *materialised;
#ifdef GI_ADAPTS
    const double *mapped; /* the step's points, as qmc/sample_mixture.cu has moved them */
#endif
} gi_point;

/* In (0, 1): 52 bits and a half. */
GI_INLINE double gi_uniform(const gi_point *point, int64_t j, int l) {
    uint64_t bits;
    if (GI_IS_SOBOL) {
        bits = point->bits[j];
        bits ^= GI_HOLDS_POINT ? 0 : point->starts[j * GI_STEP + point->lane + l];
    } else {
        uint64_t stream = (uint64_t)point->replicate << 32 | (uint64_t)j / 2;
        gi_philox_block block = gi_philox(point->seed, point->index + point->lane + l, stream);
        uint64_t low = j % 2 ? block.word[2] : block.word[0];
        uint64_t high = j % 2 ? block.word[3] : block.word[1];
        bits = gi_double_bits(1) | high << 20 | low >> 12;
    }
    return gi_double_from_bits(bits) - (1 - 0x1p-53);
}

GI_INLINE double gi_coordinate(const gi_point *point, int64_t j, int l) {
#ifdef GI_ADAPTS
    return point->mapped[j * GI_STEP + point->lane + l];
#else
    return gi_uniform(point, j, l);
#endif
}

/* The first of GI_LANES values that were materialised at a position. */
GI_INLINE double *gi_materialised(const gi_point *point, int slot, int64_t position) {
    return point->materialised + (position * GI_MATERIALISED + slot) * GI_STEP + point->lane;
}

/* Moves the base by the c-th step of the table, or else resets it. */
GI_INLINE void gi_point_move(const gi_cube_job *job, gi_point *point, int c, bool resets) {
    if (!GI_IS_SOBOL)
        return;
#if GI_DIMENSIONS > 0
    (void)job;
    const uint64_t *step = (const uint64_t *)__builtin_assume_aligned(
        point->steps + (unsigned)c * GI_DIMENSIONS, GI_DIMENSIONS % 2 ? 8 : 16);
    GI_UNROLL
    for (int j = 0; j < GI_DIMENSIONS; j++)
        point->bits[j] = !resets          ? point->bits[j] ^ step[j]
                         : GI_HOLDS_POINT ? point->starts[j * GI_STEP + GI_FIRST_LANE]
                                          : 0;
#else
    const int dimensions = job->dimensions;
    const uint64_t *step = point->steps + (int64_t)c * dimensions;
    gi_warp_sync();
    for (int j = GI_FIRST_LANE; j < dimensions; j += GI_STEP / GI_OWN_LANES)
        point->bits[j] = resets ? 0 : point->bits[j] ^ step[j];
    gi_warp_sync();
#endif
}

/* `index` is a multiple of GI_STEP, and `work` is the team's memory. */
GI_INLINE void gi_point_start(const gi_cube_job *job, gi_point *point, int replicate, int64_t index,
                              double *work) {
    point->index = index;
    point->replicate = replicate;
    point->seed = job->goal.seed;
    if (GI_MATERIALISED > 0)
        point->materialised = work + gi_coordinate_words(job) + gi_sum_words(job);
    if (!GI_IS_SOBOL)
        return;
    point->starts = job->starts + (int64_t)replicate * job->dimensions * GI_STEP;
    point->steps = job->steps + (int64_t)replicate * job->dimensions * job->step_rows;
#if GI_DIMENSIONS == 0
    point->bits = (uint64_t *)work;
#endif
    gi_point_move(job, point, 0, true);
    int64_t number = index / GI_STEP;
    for (int64_t gray = number ^ number >> 1; gray != 0; gray &= gray - 1)
        gi_point_move(job, point, gi_trailing_zeros(gray), false);
}

/* `lowest` is the next index, or any number whose lowest bit is the same. */
GI_INLINE void gi_point_advance(const gi_cube_job *job, gi_point *point, int64_t lowest) {
    point->index += GI_STEP;
    gi_point_move(job, point, gi_trailing_zeros(lowest) - GI_STEP_BITS, false);
}

#endif
