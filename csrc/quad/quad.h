/* Adaptive integrals of a user's function: Gauss-Kronrod in one dimension, Genz-Malik in more. */
#ifndef GI_QUAD_H
#define GI_QUAD_H

#include "function/batch.h"
#include "quad/job.h"

/* `function` is the first field of a gi_quad_job that has its goal, breaks and dimensions. */
gi_status gi_quad_adapt(gi_batch *batch, gi_function_job *function);

/* The same for an integrand that is given by its logarithm. It needs only the goal. */
gi_status gi_quad_logs(gi_batch *batch, gi_function_job *function);

#endif
