/* What a particle swarm's kernels are given. An element of the batch is a swarm, and its components
 * are its particles.
 *
 * In each iteration, fly.cu moves every particle and evaluates it. Then the judge updates the
 * particles' bests, and finds each swarm's leader. So no particle sees another's news before the
 * next iteration, and the order of the work has no effect.
 *
 * The polish has the same job and the same fly.cu, but places the points itself: see polish.h. */
#ifndef GI_SWARM_JOB_H
#define GI_SWARM_JOB_H

#include "function/job.h"

/* The first inputs after the captured ones. The last is made to show `position`. Until then it has
 * no array, or for a polish the records. */
enum { GI_SWARM_NUMBERS = GI_MORE_NUMBERS + 1, GI_SWARM_BOUNDS, GI_SWARM_POSITIONS };
enum { GI_SWARM_FUN, GI_SWARM_HISTORY, GI_SWARM_RECORD }; /* the extra results */

/* What a swarm hands to its polish. The swarm's best point follows, and then the polished one. */
enum { GI_RECORD_FUN, GI_RECORD_IS_MINIMUM, GI_RECORD_POINTS };

typedef enum { GI_FLIGHT, GI_BFGS, GI_EVOLUTION } gi_swarm_stage;

enum { GI_JUDGE_THREADS = 128, GI_FLOCK = 256 };

typedef struct {
    double value;
    int64_t particle; /* -1 once its swarm has finished */
} gi_leader;

typedef struct {
    gi_function_job function;
    gi_swarm_stage stage;
    int dimensions, iterations, is_ring;
    double target; /* NaN for none */
    uint64_t seed;

    int iteration;
    int64_t items;
    double *position, *velocity, *best; /* [dimension][item] */
    double *value, *best_value;         /* [item]; infinite for the worst */
    gi_leader *leaders;                 /* [swarm] */
    int64_t flocks;                     /* of at most GI_FLOCK particles, in each swarm */
    gi_leader *flock_leaders;           /* [swarm][flock] */
    bool is_final;                      /* whether the judge is to compare those */
    double *polishes;                   /* [swarm][gi_polish_words] */
} gi_swarm_job;

/* A team is a GPU's warp, or one thread of the CPU. */
#ifdef __CUDACC_RTC__
enum { GI_JUDGES = 32 };
#else
enum { GI_JUDGES = 1 };
#endif

GI_INLINE int64_t gi_record_words(const gi_swarm_job *job) {
    return GI_RECORD_POINTS + 2 * (int64_t)job->dimensions;
}

GI_INLINE bool gi_swarm_has_finished(const gi_swarm_job *job, int64_t swarm) {
    return job->iteration > 0 && job->leaders[swarm].particle < 0;
}

#endif
