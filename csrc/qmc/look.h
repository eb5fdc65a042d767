/* What the samples of a value showed, and how far its enclosure passes them. For qmc/guard.h. */
#ifndef GI_QMC_LOOK_H
#define GI_QMC_LOOK_H

#include "qmc/region.h"
#ifdef GI_ADAPTS
#include "qmc/adapt_job.h"
#endif

enum { PARTS = GI_PARTS };

/* The samples of one value. With logarithms these are not, but are in units of 2^exponent. */
typedef struct {
    int first; /* its first output */
    double exponent;
    double least[PARTS], most[PARTS];
    double range;  /* from the least to the most */
    double spread; /* how much the replicates' own extremes differ */
    double size;   /* the largest */
    double mass;   /* the sum of their sizes, if all have one sign; else infinite */
} samples;

/* By how much the integrand lies beyond its samples, in a region. */
typedef struct {
    double at_most, at_least, doubt;
    double low; /* the least that it can be there; a blend of both parts, if it is complex */
} excess;

GI_OUTLINE excess look(const gi_cube_job *job, const gi_closure *closure, const gi_region *region,
                       const samples *seen) {
    gi_bound bounds[GI_OUTPUTS];
    gi_enclose_cube(&job->function, closure, region, bounds);
    excess beyond = {0, 0, 0, 0};
    for (int p = 0; p < PARTS; p++) {
        gi_bound f = bounds[seen->first + p];
        if (GI_IS_LOG)
            f = gi_bound_exp(gi_bound_add(f, gi_bound_exactly(-GI_LN2 * seen->exponent), 0));
        beyond.at_most += gi_greater(gi_greater(f.hi - seen->most[p], seen->least[p] - f.lo), 0);
        beyond.at_least += gi_greater(gi_greater(f.lo - seen->most[p], seen->least[p] - f.hi), 0);
        beyond.doubt += f.doubt;
        beyond.low += p ? 0.618 * f.lo : f.lo;
    }
    return beyond;
}

GI_INLINE double sample_count(const gi_cube_job *job) {
    return (double)job->end * job->goal.replicates;
}

/* The points all miss a larger part of the cube with a chance below 1%. */
GI_INLINE double unseen_volume(const gi_cube_job *job) {
    return 4.6 / sample_count(job);
}

#ifdef GI_ADAPTS

/* Two vectors after the memory of a judging team, which starts at `work`. */
GI_INLINE double *spare_vectors(const gi_cube_job *job, void *work) {
    return (double *)work + gi_judging_words(job);
}

/* The density of all the points at some normal scores, where that of uniform ones is 1. */
GI_INLINE double log_density_at(const gi_cube_job *job, const double *z, void *work) {
    const gi_mixture mixture = ((const gi_adapt_job *)job)->mixture;
    double log_density = 0;
    gi_mixture_density(&mixture, -1, z, spare_vectors(job, work), &log_density);
    return log_density;
}

/* How many times more points lie about the start of a region than the plain ones alone. */
GI_INLINE double crowding_at(const gi_cube_job *job, const gi_region *region) {
    double *z = spare_vectors(job, region->materialised) + job->dimensions;
    GI_NO_UNROLL
    for (int j = 0; j < job->dimensions; j++)
        z[j] = gi_fn_ndtri(gi_bound_coordinate(region, j).lo);
    const gi_component *plain = gi_component_of(&((const gi_adapt_job *)job)->mixture, 0);
    return gi_fn_exp(log_density_at(job, z, region->materialised) - plain->log_share);
}

#else

#define crowding_at(job, region) 1

#endif

#endif
