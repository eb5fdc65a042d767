/* All that is kept of a fit between two evaluations of its model. */
#ifndef GI_FIT_STATE_H
#define GI_FIT_STATE_H

#include "fit/factor.h"

enum { GI_UNFINISHED = -1 }; /* in place of a status */

/* The sums over the points, beside the matrix. */
enum {
    GI_COST,
    GI_DATA_SIZE,   /* the squares of the weighted data */
    GI_USED_POINTS, /* that are not omitted */
    GI_SHORTFALLS,  /* of inner solvers, by rounding alone */
    GI_TOTALS
};

typedef struct {
    double matrix[GI_TRIANGLE]; /* see fit/factor.h */
    double total[GI_TOTALS];
} gi_fit_sums;

/* What the sums at p say of the cost's scale. */
typedef struct {
    double variance; /* of a weighted residual */
    double rounding; /* the cost of the model's rounding errors alone */
    double noise;    /* the error of the cost */
} gi_fit_scales;

typedef struct {
    gi_fit_sums sums; /* at p, as factors */
    gi_fit_scales scales;
    double p[GI_PARAMETERS], trial[GI_PARAMETERS], start[GI_PARAMETERS];
    double lower[GI_PARAMETERS], upper[GI_PARAMETERS];
    double newton[GI_PARAMETERS]; /* the Gauss-Newton step from p, within the bounds */
    double secant[GI_PARAMETERS]; /* a better one, if `secant_gain` is positive: see fit/steps.h */
    double secant_gain;
    double scale[GI_PARAMETERS]; /* the largest that the square of each column's norm has been */
    double decrement;            /* the gain that is predicted for `newton` */
    double predicted, length;    /* of the step to `trial` */
    double radius, damping;      /* of the trust region, in the norm that `scale` gives */
    double benchmark;            /* the decrement when `misses` was last 0 */
    int misses;                  /* steps that have failed close to the minimum */
    int kinks;                   /* steps that have followed one */
    int iterations, status, verdict; /* the last is the status to come, while `is_last` */
    uint32_t fixed;                  /* a bit for each parameter whose bounds are equal */
    uint32_t dependent;              /* and for each whose column the earlier ones span, at p */
    bool has_point;                  /* whether p has been evaluated */
    bool is_rotating;                /* whether the next sums are to be built by rotations */
    bool is_forced;                  /* whether the trial is taken even if it is worse */
    bool is_nudged;
    bool is_last; /* whether the next sums are only for the covariance, as those of counts are */
} gi_fit_state;

GI_INLINE bool gi_has_bit(uint32_t bits, int j) {
    return bits >> j & 1;
}

/* The square of a step's length. */
GI_INLINE double gi_scaled_square(const gi_fit_state *fit, const double *step) {
    double sum = 0;
    GI_EACH_PARAMETER (j)
        sum = gi_fma(fit->scale[j] * step[j], step[j], sum);
    return sum;
}

#endif
