/* The passes over a piece of a batch: see quad/job.h. Their means depend on the counts of items and
 * on the integrand's cost, never on timing or on the number of threads. */
#include <stddef.h>

#include "maths/coefficients.h"
#include "quad/box_rule.h"
#include "quad/quad.h"
#include "quad/refine.h"
#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

enum {
    MOST_ITEMS = 1 << 21, /* in a piece */
    POOL_BYTES = 128 << 20,
    FIRST_POOL_BYTES = 16 << 20, /* while the items are few, and may all be easy */
    MOST_THREAD_SPLITS = 1 << 14,
    BACKOFF_CALLS = 100,
    FEW_ITEMS = 16, /* whose inner integrals are spread over the processor */
    PANEL_SAMPLES = sizeof gi_kronrod_nodes / sizeof(double) + 2,
};

static bool on_cpu(const gi_batch *batch) {
    return batch->call->device == GI_CPU;
}

static gi_status borrow(gi_batch *batch, int64_t count, int64_t size, void **pointer) {
    return gi_call_scratch(batch->call, batch->call->device, count * size, pointer);
}

/* Under set_memory_limit, one use of memory takes at most half of what is left. */
static int64_t affordable(const gi_batch *batch, int64_t bytes) {
    return gi_min(bytes, gi_memory_share(batch->call->device, 2));
}

static double region_seconds(const gi_batch *batch, const gi_quad_job *job) {
    return job->samples * (batch->seconds + 2e-9 * job->dimensions) + 1e-7;
}

static void refine_slot(const void *job, int64_t number) {
    gi_slot_refine(job, (int)number);
}

/* One launch takes the whole queue, whose length the host then need not know. On a card that is
 * slow or has a watchdog, a queue that could take too long is counted, and cut into several. */
static gi_status measure_on_gpu(gi_batch *batch, gi_quad_job *job, const char *file) {
    const int device = batch->call->device, halves = job->dimensions == 1 ? 2 : 1;
    const gi_gpu_facts *gpu = gi_gpu_describe(device);
    const gi_kernel kernel = {.file = file, .program = batch->program};
    const int64_t regions = (int64_t)job->slots * job->capacity;
    const int64_t blocks = gi_min((int64_t)gpu->multiprocessors * 16 * halves, regions);
    int64_t places = halves * regions, per_launch = places;
    if (gpu->slowdown > 1 || gpu->has_watchdog)
        per_launch = gi_launch_items(device, region_seconds(batch, job), false);
    if (per_launch < places) {
        GI_TRY(gi_batch_wait(batch, &job->function, 0));
        places = (int64_t)halves * batch->counters.queued[job->round % 2];
    }
    gi_function_job *range = &job->function;
    for (range->first = 0; range->first < places; range->first = range->end) {
        range->end = gi_min(range->first + per_launch, places);
        GI_TRY(gi_kernel_launch(device, &kernel, blocks,
                                job->dimensions == 1 ? GI_WARP : GI_BOX_THREADS, job));
    }
    return GI_OK;
}

static bool spreads_samples(const gi_quad_job *job) {
    return job->nests && job->dimensions == 1 && job->item_count <= FEW_ITEMS;
}

/* See quad/ahead.h. Once an integral has needed a split, its inner ones may well cost more than the
 * estimate, so the CPU's tasks get only a few samples each. */
static gi_status sample_ahead(gi_batch *batch, gi_quad_job *job) {
    if (!on_cpu(batch)) {
        const gi_kernel kernel = {.file = "quad/sample_panels.cu", .program = batch->program};
        return gi_kernel_launch(batch->call->device, &kernel,
                                (int64_t)job->most_ahead * PANEL_SAMPLES, GI_WARP, job);
    }
    const int64_t places = 2 * (int64_t)gi_queued(job);
    if (places > job->most_ahead)
        return GI_OK;
    job->is_sampling = true;
    const gi_status status =
        gi_batch_launch(batch, "quad/integrate_each.cu", &job->function, places * PANEL_SAMPLES,
                        8 * batch->seconds + (job->round > 2 ? 4e-5 : 1e-9), 1, 1);
    job->is_sampling = false;
    return status;
}

static gi_status run_round(gi_batch *batch, gi_quad_job *job) {
    const char *file = job->dimensions > 1 ? "quad/measure_boxes.cu"
                       : on_cpu(batch)     ? "quad/integrate_each.cu"
                                           : "quad/measure_panels.cu";
    int device = batch->call->device;
    if (job->round > 1 && job->most_ahead > 0) /* the first two only start the slots */
        GI_TRY(sample_ahead(batch, job));
    if (on_cpu(batch)) {
        if (job->round > 0)
            GI_TRY(gi_batch_launch(batch, file, &job->function,
                                   gi_queued(job) * (job->dimensions == 1 ? 2 : 1),
                                   region_seconds(batch, job), 1, 1));
        GI_TRY(gi_cancel_wait(batch->call, &job->function.cancel, 0));
        return gi_parallel_each(refine_slot, job, job->slots, 32);
    }
    static const gi_kernel refine = {.file = "quad/refine.cu"};
    if (job->round > 0)
        GI_TRY(measure_on_gpu(batch, job, file));
    int team = job->capacity <= 4096 ? GI_WARP : GI_REFINE_THREADS;
    return gi_kernel_launch(device, &refine, job->slots, team, job);
}

/* The slots have more room than those of the pass before, which had `job->capacity`. */
static gi_status pass_through_pool(gi_batch *batch, gi_quad_job *job) {
    int64_t limits_bytes = 2 * sizeof(double) * job->dimensions;
    int64_t region_bytes = (int64_t)(sizeof(gi_measure) + sizeof(gi_ticket)) + limits_bytes;
    int64_t firsts = job->breaks + (1 << job->dimensions);
    int64_t regions = affordable(batch, POOL_BYTES) / region_bytes;
    int64_t most = gi_min(firsts + job->goal.limit, gi_max(regions, 2 * firsts));
    if (job->capacity == 0 && job->item_count <= 64)
        regions = gi_min(regions, FIRST_POOL_BYTES / region_bytes);
    int64_t capacity = gi_max(regions / job->item_count, gi_max(8 * (int64_t)job->capacity, 96));
    job->capacity = (int)gi_min(capacity, most);
    job->is_last = job->capacity == most;
    job->slots = (int)gi_min(gi_max(regions / job->capacity, 1),
                             gi_min(job->item_count, on_cpu(batch) ? 2048 : INT32_MAX));
    regions = (int64_t)job->slots * job->capacity;

    int mark = batch->call->borrowed;
    GI_TRY(borrow(batch, job->slots, sizeof(gi_slot), (void **)&job->slot));
    GI_TRY(borrow(batch, regions, sizeof(gi_measure), (void **)&job->measure));
    GI_TRY(borrow(batch, regions, limits_bytes, (void **)&job->limits));
    GI_TRY(borrow(batch, regions, sizeof(gi_ticket), (void **)&job->queue));
    GI_TRY(
        gi_memory_fill(batch->call->device, job->slot, 0, job->slots * (int64_t)sizeof(gi_slot)));
    job->most_ahead = 0;
    if (spreads_samples(job)) {
        const int64_t bytes = sizeof(double) * GI_AHEAD_WORDS;
        const int64_t places =
            on_cpu(batch) ? 128 : gi_max(gi_gpu_describe(batch->call->device)->multiprocessors, 8);
        job->most_ahead = (int)gi_max(affordable(batch, places * bytes) / bytes, 1);
        GI_TRY(borrow(batch, job->most_ahead, bytes, (void **)&job->ahead));
    }
    const gi_counters *counters = &batch->counters;
    job->round = 0;
    do {
        /* A GPU is asked only now and then, since a round that finds nothing to do costs less. */
        int finished = job->round > 0 ? (int)gi_max(counters->started - job->slots, 0) : 0;
        gi_batch_hold(batch, (double)finished / job->item_count);
        for (int end = job->round + (on_cpu(batch) ? 1 : 6); job->round < end; job->round++)
            GI_TRY(run_round(batch, job));
        GI_TRY(gi_batch_wait(batch, &job->function, 0));
    } while (counters->queued[job->round % 2] > 0);
    gi_call_release(batch->call, mark);
    return GI_OK;
}

static gi_status pass_through_threads(gi_batch *batch, gi_quad_job *job, int64_t splits) {
    job->splits = splits;
    job->is_last = splits + 1 >= job->goal.limit;
    int mark = batch->call->borrowed;
    int64_t blocks = 0,
            block_bytes = sizeof(double) * GI_PENDING_FIELDS * GI_THREAD_PENDING * GI_EACH_THREADS;
    if (!on_cpu(batch)) {
        blocks =
            gi_kernel_blocks(batch->call->device, job->item_count, GI_EACH_THREADS, GI_EACH_BLOCKS);
        blocks = gi_max(gi_min(blocks, affordable(batch, POOL_BYTES) / block_bytes), 1);
        GI_TRY(borrow(batch, blocks, block_bytes, (void **)&job->pending));
    }
    double seconds = (double)(8 + job->breaks) * region_seconds(batch, job);
    GI_TRY(gi_batch_launch(batch, "quad/integrate_each.cu", &job->function, job->item_count,
                           seconds, on_cpu(batch) ? 1 : GI_EACH_THREADS, blocks * GI_EACH_THREADS));
    const bool is_shortcut = !on_cpu(batch) && splits == 1;
    GI_TRY(is_shortcut ? gi_batch_read(batch, &job->function)
                       : gi_batch_wait(batch, &job->function, 1));
    if (is_shortcut && batch->counters.outgrown > 0)
        __atomic_store_n(job->backoff, BACKOFF_CALLS, __ATOMIC_RELAXED);
    gi_call_release(batch->call, mark);
    return GI_OK;
}

/* On a GPU the pool takes five kernels even for one panel. So the calls of a plan that is reused
 * first give a few cheap integrals one kernel and one split. If that is not enough, the next calls
 * back off. */
static bool tries_shortcut(const gi_batch *batch, const gi_quad_job *job) {
    if (!job->backoff || job->breaks > 0 || region_seconds(batch, job) > 1e-6)
        return false;
    const int calls = __atomic_load_n(job->backoff, __ATOMIC_RELAXED);
    __atomic_store_n(job->backoff, calls - (calls > 0), __ATOMIC_RELAXED);
    return calls == 0;
}

/* How many splits to give each item on a thread of its own, or 0 if the pool would do better. */
static int64_t splits_for_a_thread(const gi_batch *batch, const gi_quad_job *job) {
    bool is_first = job->splits == 0;
    if (job->dimensions > 1 || (!is_first && job->is_last) || job->splits >= MOST_THREAD_SPLITS)
        return 0;
    if (spreads_samples(job))
        return 0;
    if (!on_cpu(batch) && job->item_count < 2048)
        return is_first && tries_shortcut(batch, job);
    if (!on_cpu(batch))
        return is_first ? 64 : 8 * job->splits;
    if (job->item_count >= 256)
        return is_first ? 2048 : MOST_THREAD_SPLITS;
    return is_first ? (int64_t)(1e-3 / region_seconds(batch, job)) : 0;
}

static gi_status adapt_piece(gi_batch *batch, gi_function_job *function) {
    gi_quad_job *job = (gi_quad_job *)function;
    int64_t items = function->elements * function->components;
    int *lists[2] = {NULL, NULL};
    job->items = NULL;
    job->item_count = (int)items;
    job->splits = job->capacity = 0;
    for (int pass = 0; job->item_count > 0; pass++) {
        if (pass < 2)
            GI_TRY(borrow(batch, job->item_count, sizeof(int), (void **)&lists[pass]));
        job->outgrown = lists[pass % 2];
        if (pass > 0 || batch->from > 0)
            GI_TRY(gi_memory_fill(batch->call->device, &function->counters->outgrown, 0,
                                  offsetof(gi_counters, raised) - offsetof(gi_counters, outgrown)));
        int64_t splits = job->capacity == 0 ? splits_for_a_thread(batch, job) : 0;
        if (splits > 0) {
            GI_TRY(pass_through_threads(batch, job, splits));
        } else {
            GI_TRY(pass_through_pool(batch, job));
        }
        job->items = job->outgrown;
        job->item_count = batch->counters.outgrown;
    }
    return GI_OK;
}

gi_status gi_quad_adapt(gi_batch *batch, gi_function_job *function) {
    gi_quad_job *job = (gi_quad_job *)function;
    int dimensions = job->dimensions;
    job->parts = gi_dtype_is_complex(batch->result[GI_VALUE].dtype) ? 2 : 1;
    job->samples = dimensions == 1 ? PANEL_SAMPLES : gi_box_points(dimensions);
    double rule[(GI_MAX_BOX_DIMS + 2) * 24 * 17];
    if (dimensions > 1) {
        int64_t bytes = (int64_t)sizeof(double) * (dimensions + 2) * gi_box_row(dimensions);
        gi_box_rule_fill(rule, dimensions);
        GI_TRY(borrow(batch, 1, bytes, (void **)&job->rule));
        GI_TRY(gi_copy_bytes(batch->call->device, (void *)job->rule, GI_CPU, rule, bytes));
    }
    int64_t most_items = affordable(batch, 16 * (int64_t)MOST_ITEMS) / 16; /* for the two lists */
    return gi_batch_run(batch, function, most_items, adapt_piece);
}
