/* The scrambled Sobol tables of a gi_cube_job. */
#include "qmc/directions.h"
#include "qmc/integrate.h"
#include "runtime/copy.h"
#include "runtime/threads.h"
#include "runtime/watch.h"

enum { TABLES_IN_TASK = 128 };

/* Each table is one dimension of one replicate. Step c flips the c + 1 lowest bits of the step's
 * number, and so two bits of the index's Gray code. */
static void fill_table(const void *argument, int64_t table) {
    const gi_cube_job *job = argument;
    int64_t dimensions = job->dimensions;
    int bits = GI_STEP_BITS + job->step_rows;
    int replicate = (int)(table / dimensions), j = (int)(table % dimensions);
    uint64_t columns[64], *starts = (uint64_t *)job->starts + table * GI_STEP;
    uint64_t *steps = (uint64_t *)job->steps + replicate * dimensions * job->step_rows + j;
    gi_sobol_columns(j, bits, columns);
    uint64_t shift = gi_sobol_scramble(job->goal.seed, replicate, j, bits, columns);
    starts[0] = gi_double_bits(1) | shift >> 12;
    for (int i = 1; i < GI_STEP; i++)
        starts[i] = starts[i - 1] ^ columns[gi_trailing_zeros(i)] >> 12;
    for (int c = 0; c < job->step_rows; c++)
        steps[c * dimensions] = (columns[GI_STEP_BITS - 1] ^ columns[GI_STEP_BITS + c]) >> 12;
}

int64_t gi_cube_table_bytes(const gi_cube_job *job) {
    int64_t tables = job->goal.is_sobol ? (int64_t)job->dimensions * job->goal.replicates : 0;
    return tables * (GI_STEP + job->step_rows) * (int64_t)sizeof(uint64_t);
}

gi_status gi_cube_make_tables(gi_call *call, gi_cube_job *job) {
    job->step_rows = gi_ceil_log2(gi_ceil_div(job->goal.most, GI_STEP)) + 1;
    int64_t tables = (int64_t)job->dimensions * job->goal.replicates,
            bytes = gi_cube_table_bytes(job);
    void *there, *here;
    GI_TRY(gi_call_scratch(call, call->device, bytes, &there));
    int mark = call->borrowed;
    here = there;
    if (call->device != GI_CPU)
        GI_TRY(gi_call_scratch(call, GI_CPU, bytes, &here));
    job->starts = here;
    job->steps = job->starts + tables * GI_STEP;
    gi_watch_hold(0);
    GI_TRY(gi_parallel_each(fill_table, job, tables, TABLES_IN_TASK));
    if (here != there)
        GI_TRY(gi_copy_bytes(call->device, there, GI_CPU, here, bytes));
    gi_call_release(call, mark);
    job->starts = there;
    job->steps = job->starts + tables * GI_STEP;
    return GI_OK;
}
