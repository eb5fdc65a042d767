/* What the kernels that integrate over the unit cube are given.
 *
 * A round doubles the points of the items that are not finished, in legs of a bounded time. A leg's
 * range of indices is cut into shares, and a team, which is a warp or a task of the CPU, sums one
 * share of one replicate of one item (sample_cube.cu). The shares' binned sums go into the
 * replicates' (merge_sums.cu), and from those each item is judged (conclude.cu).
 *
 * Floats are added only within a run: a fixed range of indices, taken 32 points at a time on either
 * processor. So the way in which legs and shares are cut has no effect on a result. */
#ifndef GI_QMC_JOB_H
#define GI_QMC_JOB_H

#include "qmc/binned_sum.h"

enum {
    GI_STEP_BITS = 5,
    GI_STEP = 1 << GI_STEP_BITS,     /* points that a team takes at once */
    GI_FIRST_POINTS = 256,           /* of each replicate */
    GI_LEAST_PLAIN_POINTS = 1 << 16, /* of all replicates, before they may give up */
    GI_CUBE_THREADS = 64,
    GI_MERGE_THREADS = 256,
    GI_FEW_OUTPUTS = 8,     /* whose running sums a team keeps in registers */
    GI_FEW_DIMENSIONS = 16, /* likewise for coordinates; gpuint/qmc/_trace.py unrolls these */
    GI_SUM_ROWS = 4,
    GI_BOUND_WORDS = 6, /* in a gi_bound */
    GI_CLIMB_VECTORS = 10,
    GI_MOST_CONJUGATE = 64, /* dimensions in which qmc/climb.h keeps two matrices */
};

#define GI_FARTHEST_SCORE 26.0 /* the slope of an infinite range's map still fits a float */

typedef struct {
    double rtol, atol;
    int64_t most;   /* points of each replicate */
    int is_fixed;   /* whether to take that many, whatever the error */
    int replicates; /* at least 2 */
    int adapts;     /* GI_NEVER, GI_IF_NEEDED or GI_ALWAYS */
    int is_sobol, is_log, is_guarded;
    uint64_t seed;
} gi_cube_goal;

enum { GI_NEVER, GI_IF_NEEDED, GI_ALWAYS };

/* An item that plain points leave to qmc/adapt.c. */
typedef struct {
    uint64_t open; /* bit k % 64 says whether value k is unfinished */
    int number, values;
    int status; /* of the finished ones */
} gi_handover;

typedef struct {
    gi_function_job function;
    gi_cube_goal goal;
    int dimensions, outputs; /* a complex value is two outputs, and an inherited error is one */
    int64_t materialised;    /* values that the integrand materialises, for each point */
    double quantile;         /* of Student's distribution */
    int64_t run;             /* the points of a full run; a power of two */
    int looks;               /* the most enclosures for one of the guard's searches */
    int probes;              /* and the most points for its search of the terms */
    double patience;         /* the plain points that take as long as adapting would */

    /* For each replicate and dimension, the first GI_STEP points as the bits of 1 + u. Then, for
     * each replicate, c and dimension, what to XOR for a step whose number ends in c zeros. */
    const uint64_t *starts, *steps;
    int step_rows;

    int64_t origin;   /* the item that the numbers in `items` count from */
    const int *items; /* NULL for all */
    int *unfinished;
    gi_handover *handed;
    int item_count;
    int64_t first, end;           /* the leg's indices */
    int64_t shares, share_points; /* for each replicate of each item */
    gi_binned_sum *totals;        /* [item][replicate][output] */
    gi_binned_sum *parts;         /* [place in items][replicate][share][output] */

    int64_t teams, team_words;
    double *work; /* `team_words` for each team */
} gi_cube_job;

GI_INLINE int gi_cube_item(const gi_cube_job *job, int64_t place) {
    return job->items ? job->items[place] : (int)place;
}

/* The outputs' totals for one of the item_count * replicates streams of points. */
GI_INLINE gi_binned_sum *gi_cube_totals(const gi_cube_job *job, int64_t stream) {
    int replicates = job->goal.replicates;
    int64_t item = gi_cube_item(job, stream / replicates);
    return job->totals + (item * replicates + stream % replicates) * job->outputs;
}

/* The first runs double in length, so that every round ends where a run does. */
GI_INLINE int64_t gi_run_length(const gi_cube_job *job, int64_t first) {
    return gi_min(gi_max(first, GI_FIRST_POINTS), job->run);
}

/* The end of the first round. */
GI_INLINE int64_t gi_first_end(const gi_cube_goal *goal) {
    return goal->is_fixed && !goal->adapts ? goal->most : gi_min(GI_FIRST_POINTS, goal->most);
}

/* A sampling team's memory holds its coordinates, its running sums and then the integrand's
 * materialised values. */
GI_INLINE int64_t gi_coordinate_words(const gi_cube_job *job) {
    return job->dimensions > GI_FEW_DIMENSIONS ? gi_ceil_div(job->dimensions, GI_STEP) * GI_STEP
                                               : 0;
}

GI_INLINE int64_t gi_sum_words(const gi_cube_job *job) {
    return job->outputs > GI_FEW_OUTPUTS ? (int64_t)job->outputs * GI_SUM_ROWS * GI_STEP : 0;
}

GI_INLINE int64_t gi_sampling_words(const gi_cube_job *job) {
    return gi_coordinate_words(job) + gi_sum_words(job) + job->materialised * GI_STEP;
}

/* A judging team's memory holds the bounds of those values, and then the arrays of qmc/climb.h. */
GI_INLINE int64_t gi_judging_words(const gi_cube_job *job) {
    int64_t d = job->dimensions;
    return job->materialised * GI_BOUND_WORDS + GI_CLIMB_VECTORS * d +
           (d <= GI_MOST_CONJUGATE ? 2 * d * d : 0);
}

/* Adds every `stride`-th share from `share` on, for one of the item_count * replicates * outputs
 * totals. The total so far counts as part of share 0. */
GI_INLINE gi_binned_sum gi_cube_gather(const gi_cube_job *job, int64_t total, int share,
                                       int stride) {
    int64_t stream = total / job->outputs, output = total % job->outputs;
    const gi_binned_sum *parts = job->parts + stream * job->shares * job->outputs + output;
    gi_binned_sum sum = gi_binned_empty();
    if (share == 0 && job->first > 0)
        sum = gi_cube_totals(job, stream)[output];
    for (int64_t s = share; s < job->shares; s += stride)
        sum = gi_binned_merge(sum, parts[s * job->outputs]);
    return sum;
}

#endif
