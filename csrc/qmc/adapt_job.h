/* What the kernels of adaptive importance sampling are given: see qmc/adapt.c.
 *
 * They work on one value of one item. A weight is a sample over the mixture's density there. */
#ifndef GI_QMC_ADAPT_JOB_H
#define GI_QMC_ADAPT_JOB_H

#include "qmc/mixture.h"

#define GI_COARSE_SCORE 7.3 /* beyond it, 1 - u has fewer than 11 bits */

/* What a range of points has shown. Sums and weights are in units of 2^exponent. */
enum {
    GI_SUM,           /* of the weights: the real part, and then the imaginary one */
    GI_INHERITED = 2, /* of the errors of inner integrals */
    GI_UPPER_EDGE,    /* of the weights' sizes where float64 cannot place a point */
    GI_LOWER_EDGE,    /* and where it may not, once the point is moved to the user's box */
    GI_MOST,          /* from here on all are maxima: of each part of a weight, */
    GI_MINUS_LEAST = 7,
    GI_MOST_SAMPLE = 9, /* of each part of the integrand itself, */
    GI_MINUS_LEAST_SAMPLE = 11,
    GI_IS_EDGE_LOST = 13, /* of whether it was not finite at the lower edge, */
    GI_WORST_STATUS,
    GI_TALLIES
};

typedef struct {
    double of[GI_TALLIES];
} gi_tally;

/* The top of one climb. A gi_component follows: the normal distribution that fits it, without
 * splines. */
typedef struct {
    double log_mass;   /* of the wider fit, which ignores a boundary to one side */
    double log_height; /* in the measure of qmc/mixture.h */
    int64_t terms;     /* that the integrand offers */
    int has_wells;     /* whether the integrand's form suggests several tops */
    int has_steps;     /* or a step, which the points may miss */
    int has_tails;     /* whether it has an infinite range */
    int is_unresolved; /* by the climb, so that its top may be anywhere above */
    int is_coarse;     /* whether float64 cannot sample it */
    int is_cut;        /* whether the two fits differ */
    int boundary_axes; /* that its term's boundary depends on; 0 if it has none */
    int hits;          /* for the host: the climbs from scattered starts that ended here, */
    int is_term;       /* whether any other did, */
    int is_origin;     /* and whether climbs have started from it */
} gi_find;

GI_INLINE gi_component *gi_fit_of(const gi_find *find) {
    return (gi_component *)(find + 1);
}

GI_INLINE double *gi_top_of(const gi_find *find, int64_t d) {
    return (double *)gi_fit_of(find) + gi_affine_words(d);
}

GI_INLINE double *gi_wide_scales(const gi_find *find, int64_t d) {
    return gi_top_of(find, d) + d;
}

GI_INLINE int64_t gi_find_words(int64_t d) {
    return (int64_t)sizeof(gi_find) / 8 + gi_affine_words(d) + 2 * d;
}

/* A value's estimate, in units of 2^exponent. */
typedef struct {
    gi_tally all;  /* whose sums are means */
    double step;   /* the mass that one as high as the weights' range could hide */
    double points; /* of all components and replicates */
    double error, missed;
    int is_unsearched;                    /* whether the climbs may have left out a mode */
    double found[1 + GI_MOST_COMPONENTS]; /* by each task of a check */
    int status;
    int64_t nfev; /* of the item, once this is its last value; else 0 */
} gi_verdict;

typedef enum { GI_TRAIN, GI_INTEGRATE, GI_CLIMB, GI_CHECK, GI_DELIVER } gi_adapt_stage;

typedef struct {
    gi_cube_job cube; /* `first` and `end` count the points of one component */
    gi_adapt_stage stage;
    int value;
    int64_t item, tasks;
    double exponent;
    gi_mixture mixture;
    void *results; /* a task's gi_tally or gi_find, or a gi_verdict, or the training points */

    /* Sampling. A task takes `share_points` points of one replicate. */
    int component;

    /* Climbing. The tasks take these scattered starts, and then terms from `first_term` on, where
     * -1 is the whole integrand. */
    int first_start, starts;
    int64_t first_term;
    int scattered_terms; /* that the starts are dealt to, four at a time; 0 for the whole integrand
                          */
    int moves; /* unless 0, so many starts lie at each component's centre: see start_beside */
} gi_adapt_job;

/* Training points are the logarithms of their weights' sizes, and then each axis' normal points. */
GI_INLINE float *gi_training_axis(void *points, int64_t count, int64_t axis) {
    return (float *)((double *)points + count) + axis * count;
}

#endif
