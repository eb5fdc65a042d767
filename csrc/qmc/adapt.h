/* The host's side of adaptive importance sampling: see qmc/adapt.c. */
#ifndef GI_QMC_ADAPT_H
#define GI_QMC_ADAPT_H

#include "qmc/adapt_job.h"
#include "qmc/integrate.h"

enum { GI_MOST_FINDS = 256, GI_CLIMBS_AT_ONCE = 448, GI_ADAPT_VECTORS = 8 };

/* The state of one value. All its memory is the host's, but for that of the job. */
typedef struct {
    gi_batch *batch;
    gi_adapt_job job;
    void *results;  /* a copy of the job's */
    double *vector; /* GI_ADAPT_VECTORS of the dimension's length, for any function's own use */
    int64_t spent, budget; /* evaluations */

    double *finds; /* the distinct ones */
    int find_count;
    double log_unlisted; /* the mass of those that there was no room for */
    bool is_unsearched, has_steps;

    gi_mixture mixture, rival;
    int64_t training_points, trained; /* of each component in a round, and of all rounds */
    double *moments;                  /* room for two matrices */
    double log_mass;                  /* the integral of the integrand's size, roughly */
} gi_adaptation;

/* Runs the job's stage on some tasks, and fetches so many bytes of their results. */
gi_status gi_adapt_run(gi_adaptation *a, int64_t tasks, double seconds, int64_t bytes);

/* Gives the job a copy of the mixture. */
gi_status gi_adapt_send(gi_adaptation *a);

/* Lists the integrand's modes. */
gi_status gi_find_modes(gi_adaptation *a);

GI_INLINE gi_find *gi_find_at(const gi_adaptation *a, int k) {
    return (gi_find *)(a->finds + k * gi_find_words(a->mixture.dimensions));
}

/* Makes a component of a find's wider fit. */
void gi_find_widen(const gi_find *find, int d, gi_component *wide);

/* The logarithm of the mass in the finds that so many points of the mixture would miss. */
double gi_log_mass_missed(const gi_adaptation *a, double points);

/* Learns the mixture. Each component's share is then the largest one's over a power of two. */
gi_status gi_learn_mixture(gi_adaptation *a);

/* One component's training points, with weights that add up to 1. */
typedef struct {
    void *points;
    const double *weights;
    int64_t count;
} gi_training;

/* These move a component towards its points' weights, and return how far: about twice the
 * Kullback-Leibler divergence. The first is for one without splines. */
double gi_fit_affine(const gi_adaptation *a, gi_component *component, gi_training training);
double gi_fit_splines(const gi_adaptation *a, gi_component *component, gi_training training);

/* Reflects a component so that its first axis points along its centre. */
void gi_aim_at_centre(gi_component *component, int d);

double gi_normal_score(double p);

/* James and Stein's factor, for changes whose squares add up to `signal`. */
GI_INLINE double gi_shrinkage(double signal, double noise) {
    return signal > noise ? 1 - noise / signal : 0;
}

GI_INLINE double gi_log_sum(double a, double b) {
    return fmax(a, b) + (isfinite(a - b) ? log1p(exp(-fabs(a - b))) : 0);
}

#endif
