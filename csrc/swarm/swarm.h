/* Particle swarms, one for each element of a batch. */
#ifndef GI_SWARM_H
#define GI_SWARM_H

#include "function/batch.h"
#include "swarm/job.h"

/* `job` is the first field of a gi_swarm_job, which is filled in as far as its seed. */
gi_status gi_swarm_minimize(gi_batch *batch, gi_function_job *job);

/* The same for a stage of their polish, whose `iterations` is the most rounds. */
gi_status gi_swarm_polish(gi_batch *batch, gi_function_job *job);

#endif
