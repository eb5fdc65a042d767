/* Nonlinear least squares, one problem for each element of a batch. */
#ifndef GI_FIT_H
#define GI_FIT_H

#include "fit/job.h"
#include "function/batch.h"

/* `job` is the first field of a gi_fit_job, which is filled in as far as its chunks. */
gi_status gi_fit_batch(gi_batch *batch, gi_function_job *job);

#endif
