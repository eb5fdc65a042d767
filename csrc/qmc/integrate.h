/* Integrals of a user's function over the unit cube, by replicates of random points. */
#ifndef GI_QMC_INTEGRATE_H
#define GI_QMC_INTEGRATE_H

#include "function/batch.h"
#include "qmc/job.h"

/* One range of indices of a call that many processes share. Its arrays are the host's, and its
 * batch has at most one dimension. Only items that a judgement closes get results. */
typedef struct {
    int64_t first, end; /* both are ends of runs */
    int judges;         /* whether all indices before `end` are then in the sums */
    bool *is_open;      /* for each item: whether to do it, and then whether it needs more points */
    gi_binned_sum *sums; /* [stack][item][replicate][output]; the first stack gets the sums */
    int64_t stacks, stack_size; /* that hold earlier sums, and so may be none */
} gi_cube_part;

typedef struct {
    gi_cube_job job;   /* with its goal, dimensions, outputs and materialised */
    gi_cube_part part; /* without sums for a whole call */
} gi_cube_call;

/* `function` is the first field of a gi_cube_call. */
gi_status gi_qmc_integrate(gi_batch *batch, gi_function_job *function);

/* Runs a program's kernel with as many teams as its `tasks`, their time and their memory allow. A
 * GPU's team has `threads`. The job may be the first field of the kernel's argument. */
gi_status gi_cube_launch(gi_batch *batch, gi_cube_job *job, const char *file, int64_t tasks,
                         double seconds, int64_t words, int threads);

/* Finishes the first `count` items that a job has handed over. `done` items were before. */
gi_status gi_qmc_adapt(gi_batch *batch, const gi_cube_job *plain, int count, int64_t done);

/* Gives a job its `starts`, `steps` and `step_rows`, in scratch of so many bytes. */
gi_status gi_cube_make_tables(gi_call *call, gi_cube_job *job);
int64_t gi_cube_table_bytes(const gi_cube_job *job);

/* The t that Student's distribution stays within, either way, with some confidence. */
double gi_student_quantile(int degrees, double confidence);

#endif
