/* Adaptive integrals of a user's function: Gauss-Kronrod in one dimension, Genz-Malik in more. */
#ifndef GI_QUAD_H
#define GI_QUAD_H

#include "function/batch.h"
#include "quad/job.h"

/* `job` has its function, goal and dimensions. `breaks` is the most break points of an integral. */
gi_status gi_quad_adapt(gi_batch *batch, gi_quad_job *job, int64_t breaks);

#endif
