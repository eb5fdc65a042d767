/* What the kernel of a batch of fits is given.
 *
 * A fit usually stays in one launch, with a group of a GPU's threads or a task of the CPU. A few
 * long ones go in rounds instead: one launch sums over each chunk of their points, and a second
 * joins the chunks and takes a step. */
#ifndef GI_FIT_JOB_H
#define GI_FIT_JOB_H

#include "function/job.h"

enum { GI_FIT_START = 2, GI_FIT_LOWER, GI_FIT_UPPER }; /* the inputs: see gpuint/_fit/trace.py */
enum { GI_FIT_COVARIANCE, GI_FIT_COST };               /* the extra results */
enum { GI_BAD_DATA };                                  /* the first of the errors' flags */

/* With more parameters, the sums do not fit in registers, and a warp has one set of them. */
#define GI_NARROW_PARAMETERS 8

typedef enum { GI_FIT_WHOLLY, GI_FIT_CHUNKS, GI_FIT_STEP } gi_fit_phase;

typedef struct {
    double rtol;
    int iterations;
    bool is_absolute; /* whether the weights are true, so that the covariance is not scaled */
} gi_fit_goal;

typedef struct {
    gi_function_job function;
    gi_fit_goal goal;
    int parameters;
    int shape[GI_WHOLE_DIMS]; /* of one fit's data, padded in front with ones */
    int threads;              /* of a GPU, for a fit or a chunk: a power of two, at most a warp */
    int chunks;               /* of each fit; 1 if there are no rounds */
    gi_fit_phase phase;
    int round;
    double *states, *partials; /* for each fit, and for each chunk */
} gi_fit_job;

/* The room for a gi_fit_sums, and for a gi_fit_state. */
#define GI_SUMS_WORDS(parameters) ((parameters) * ((parameters) + 3) / 2 + 4)
#define GI_STATE_WORDS(parameters) (GI_SUMS_WORDS(parameters) + 8 * (parameters) + 17)

#endif
