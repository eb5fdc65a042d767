/* The rounds and legs of qmc/job.h. */
#include "qmc/integrate.h"

#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

enum {
    TOTALS_BYTES = 8 << 20,
    PARTS_BYTES = 4 << 20,
    WORK_BYTES = 40 << 20, /* with the tables, if those leave it a quarter */
    PIECE_ITEMS = 1 << 18, /* outputs, whose results may need scratch */
};

static bool on_cpu(const gi_batch *batch) {
    return batch->call->device == GI_CPU;
}

/* Threads of the CPU, or multiprocessors. */
static int64_t processors(const gi_batch *batch) {
    return on_cpu(batch) ? gi_threads_count()
                         : gi_gpu_describe(batch->call->device)->multiprocessors;
}

/* Under set_memory_limit, one use of memory takes at most a quarter of what is left. */
static int64_t affordable(const gi_batch *batch, int64_t bytes) {
    return gi_min(bytes, gi_memory_share(batch->call->device, 4));
}

static double point_seconds(const gi_batch *batch, const gi_cube_job *job) {
    return batch->seconds + 1e-9 * (1 + (job->goal.is_sobol ? 0 : job->dimensions));
}

gi_status gi_cube_launch(gi_batch *batch, gi_cube_job *job, const char *file, int64_t tasks,
                         double seconds, int64_t words, int threads) {
    const gi_kernel kernel = {.file = file, .program = batch->program};
    gi_call *call = batch->call;
    int mark = call->borrowed;
    if (on_cpu(batch))
        tasks = gi_min(tasks, (int64_t)fmin(ceil(seconds / 2e-5), 64.0 * gi_threads_count()));
    job->team_words = words;
    int64_t bytes =
        affordable(batch, gi_max(WORK_BYTES - gi_cube_table_bytes(job), WORK_BYTES / 4));
    job->teams = gi_max(gi_min(tasks, bytes / gi_max(8 * words, 1)), 1);
    GI_TRY(gi_call_scratch(call, call->device, 8 * gi_max(words * job->teams, 1),
                           (void **)&job->work));
    if (on_cpu(batch)) {
        gi_task task;
        GI_TRY(gi_kernel_task(&kernel, &task));
        GI_TRY(gi_parallel_for(task, job, job->teams));
        GI_TRY(gi_watch_poll_again()); /* a task may have given up */
    } else {
        GI_TRY(gi_kernel_cover(call->device, &kernel, job->teams * threads, GI_CUBE_THREADS, job));
    }
    gi_call_release(call, mark);
    return GI_OK;
}

static gi_status merge_shares(gi_batch *batch, const gi_cube_job *job, int64_t streams) {
    static const gi_kernel kernel = {.file = "qmc/merge_sums.cu"};
    int64_t totals = streams * job->outputs;
    int threads = (int)gi_min((int64_t)1 << gi_floor_log2(job->shares), GI_MERGE_THREADS);
    if (!on_cpu(batch))
        return gi_kernel_launch(batch->call->device, &kernel, totals, threads, job);
    for (int64_t k = 0; k < totals; k++)
        gi_cube_totals(job, k / job->outputs)[k % job->outputs] = gi_cube_gather(job, k, 0, 1);
    return GI_OK;
}

/* Takes the points from `first` towards `end`: about 50 ms of them, or enough to fill the device.
 */
static gi_status run_leg(gi_batch *batch, gi_cube_job *job, int64_t end) {
    int64_t streams = (int64_t)job->item_count * job->goal.replicates;
    int64_t stream_bytes = streams * job->outputs * (int64_t)sizeof(gi_binned_sum);
    int64_t shares = gi_ceil_div(processors(batch) * (on_cpu(batch) ? 16 : 256), streams);
    shares = gi_max(gi_min(shares, affordable(batch, PARTS_BYTES) / stream_bytes), 1);
    double cores = (double)processors(batch) *
                   (on_cpu(batch) ? 1 : 15.0 / gi_gpu_describe(batch->call->device)->slowdown);
    double run_seconds = (double)(streams * job->run) * point_seconds(batch, job);
    int64_t runs = gi_max(shares, (int64_t)(0.05 * cores / run_seconds));
    job->end = gi_min(job->first + runs * job->run, end);

    int64_t points = job->end - job->first;
    job->share_points = gi_ceil_div(points, shares * job->run) * job->run;
    job->shares = gi_ceil_div(points, job->share_points);
    int mark = batch->call->borrowed;
    if (job->shares > 1)
        GI_TRY(gi_call_scratch(batch->call, batch->call->device, job->shares * stream_bytes,
                               (void **)&job->parts));
    GI_TRY(gi_cube_launch(batch, job, "qmc/sample_cube.cu", streams * job->shares,
                          run_seconds * (double)points / (double)job->run, gi_sampling_words(job),
                          GI_STEP));
    if (job->shares > 1)
        GI_TRY(merge_shares(batch, job, streams));
    gi_call_release(batch->call, mark);
    job->first = job->end;
    return GI_OK;
}

/* An unfinished item counts by its share of the most points that it may take. */
static void tell_progress(const gi_batch *batch, const gi_cube_job *job, int count) {
    double left = job->item_count * (1 - (double)job->first / (double)job->goal.most);
    double items = (double)(job->function.elements * job->function.components);
    gi_batch_hold(batch, ((double)job->origin + count - left) / items);
}

static gi_status take_points(gi_batch *batch, gi_cube_job *job, int count, int64_t end) {
    while (job->first < end) {
        tell_progress(batch, job, count);
        GI_TRY(run_leg(batch, job, end));
        if (job->first < end)
            GI_TRY(gi_cancel_wait(batch->call, &job->function.cancel, 0));
    }
    return GI_OK;
}

/* Leaves the job with the items that need more points, which it lists in `unfinished`. Those
 * that need adapted points are finished here. */
static gi_status judge(gi_batch *batch, gi_cube_job *job, int count, int *unfinished) {
    if (batch->counters.outgrown > 0)
        GI_TRY(
            gi_memory_fill(batch->call->device, &job->function.counters->outgrown, 0, sizeof(int)));
    job->unfinished = unfinished;
    double seconds = job->item_count * (1e-6 * job->outputs + 1e3 * batch->seconds);
    GI_TRY(gi_cube_launch(batch, job, "qmc/conclude.cu", job->item_count, seconds,
                          gi_judging_words(job), 1));
    GI_TRY(gi_batch_wait(batch, &job->function, 0));
    job->items = unfinished;
    job->item_count = batch->counters.outgrown;
    const int handed = batch->counters.started;
    if (handed == 0)
        return GI_OK;
    GI_TRY(gi_memory_fill(batch->call->device, &job->function.counters->started, 0, sizeof(int)));
    return gi_qmc_adapt(batch, job, handed, job->origin + count - job->item_count - handed);
}

/* Does `count` items from the job's origin. `lists` has room for twice as many. */
static gi_status integrate_group(gi_batch *batch, gi_cube_job *job, int count, int *lists) {
    job->items = NULL;
    job->item_count = count;
    job->first = 0;
    int64_t end = gi_first_end(&job->goal);
    for (int round = 0; job->item_count > 0; end *= 2) {
        GI_TRY(take_points(batch, job, count, end));
        GI_TRY(judge(batch, job, count, lists + (round++ % 2 ? count : 0)));
    }
    return GI_OK;
}

/* The same for a part, whose arrays then move on to the next group. */
static gi_status resume_group(gi_batch *batch, gi_cube_job *job, int count, int *lists) {
    gi_cube_part *part = &((gi_cube_call *)job)->part;
    const int device = batch->call->device, mark = batch->call->borrowed;
    const int64_t size = (int64_t)count * job->goal.replicates * job->outputs;
    const int64_t bytes = size * (int64_t)sizeof(gi_binned_sum), each = sizeof(int);
    gi_binned_sum *sums = part->sums;
    bool *is_open = part->is_open;
    part->sums += size;
    part->is_open += count;
    for (int64_t k = 0; k < size && part->stacks == 0; k++)
        sums[k] = gi_binned_empty();
    for (int64_t stack = 1; stack < part->stacks; stack++)
        for (int64_t k = 0; k < size; k++)
            sums[k] = gi_binned_merge(sums[k], sums[stack * part->stack_size + k]);

    int *items;
    GI_TRY(gi_call_scratch(batch->call, GI_CPU, count * each, (void **)&items));
    job->item_count = 0;
    for (int k = 0; k < count; k++)
        if (is_open[k])
            items[job->item_count++] = k;
    if (job->item_count > 0) {
        GI_TRY(gi_copy_bytes(device, job->totals, GI_CPU, sums, bytes));
        GI_TRY(gi_copy_bytes(device, lists, GI_CPU, items, job->item_count * each));
        job->items = lists;
        job->first = part->first;
        job->end = part->end;
        GI_TRY(take_points(batch, job, count, part->end));
        GI_TRY(gi_cancel_wait(batch->call, &job->function.cancel, 0));
        GI_TRY(gi_copy_bytes(GI_CPU, sums, device, job->totals, bytes));
    }
    if (job->item_count > 0 && part->judges) {
        GI_TRY(judge(batch, job, count, lists + count));
        GI_TRY(gi_copy_bytes(GI_CPU, items, device, job->items, gi_max(job->item_count, 1) * each));
        memset(is_open, 0, count);
        for (int k = 0; k < job->item_count; k++)
            is_open[items[k]] = true;
    }
    gi_call_release(batch->call, mark);
    return GI_OK;
}

static gi_status integrate_piece(gi_batch *batch, gi_function_job *function) {
    gi_cube_job *job = (gi_cube_job *)function;
    gi_call *call = batch->call;
    int64_t items = function->elements * function->components;
    int64_t item_bytes = (int64_t)sizeof(gi_binned_sum) * job->goal.replicates * job->outputs;
    int64_t group = gi_min(gi_max(affordable(batch, TOTALS_BYTES) / item_bytes, 1), items);
    int64_t bytes = group * (item_bytes + (int64_t)(sizeof(gi_handover) + 2 * sizeof(int)));
    GI_TRY(gi_call_scratch(call, call->device, bytes, (void **)&job->totals));
    job->handed = (gi_handover *)((char *)job->totals + group * item_bytes);
    int *lists = (int *)(job->handed + group);
    const bool is_part = ((gi_cube_call *)job)->part.sums;
    for (job->origin = 0; job->origin < items; job->origin += group)
        GI_TRY((is_part ? resume_group : integrate_group)(
            batch, job, (int)gi_min(group, items - job->origin), lists));
    gi_batch_hold(batch, 1);
    return GI_OK;
}

gi_status gi_qmc_integrate(gi_batch *batch, gi_function_job *function) {
    gi_cube_job *job = (gi_cube_job *)function;
    /* To stop at the first narrow interval favours those that are too narrow, so they are wider. */
    job->quantile =
        gi_student_quantile(job->goal.replicates - 1, job->goal.is_fixed ? 0.99 : 0.995);
    double seconds = point_seconds(batch, job);
    job->run = (int64_t)1 << gi_floor_log2((int64_t)fmin(fmax(6e-5 / seconds, GI_STEP), 4096));
    job->looks = (int)fmin(512, 1e-4 / seconds / job->outputs);
    job->probes = (int)fmin(1 << 17, 1e-2 / seconds / job->outputs);
    job->patience = fmax(0.3 / seconds, 1 << 20);
    if (job->goal.is_sobol)
        GI_TRY(gi_cube_make_tables(batch->call, job));
    return gi_batch_run(batch, function, gi_ceil_div(PIECE_ITEMS, job->outputs), integrate_piece);
}
