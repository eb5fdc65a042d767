/* Runs a program's kernel on the items of one piece, with their workspace. */
#include "function/batch.h"
#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"

enum { WORK_BYTES = 48 << 20, MOST_WORK_BYTES = 1 << 30 };

gi_status gi_batch_read(gi_batch *batch, const gi_function_job *job) {
    if (!job->counters)
        return GI_OK;
    return gi_copy_bytes(GI_CPU, &batch->counters, batch->call->device, job->counters,
                         sizeof(gi_counters));
}

gi_status gi_batch_wait(gi_batch *batch, const gi_function_job *job, double done) {
    GI_TRY(gi_cancel_wait(batch->call, &job->cancel, done));
    return gi_batch_read(batch, job);
}

/* Fewer threads fill a card with few float64 units. Under a watchdog, long items get only the four
 * warps that keep such a multiprocessor busy. */
int64_t gi_launch_items(int device, double seconds, bool is_adaptive) {
    const gi_gpu_facts *gpu = gi_gpu_describe(device);
    const int64_t multiprocessors = gpu->multiprocessors;
    const int64_t full = 2048 * multiprocessors / gpu->slowdown;
    const int64_t least = gpu->has_watchdog ? gi_min(128 * multiprocessors, 4 * full) : 4 * full;
    const int64_t items = gi_max(least, (int64_t)(1e-3 * (double)full / seconds));
    /* Adaptive work may take far longer than its estimate. */
    return is_adaptive && seconds > 1e-7 ? gi_min(items, 16 * full) : items;
}

gi_status gi_batch_launch(gi_batch *batch, const char *file, gi_function_job *job, int64_t items,
                          double seconds, int threads, int64_t most_threads) {
    const gi_kernel kernel = {.file = file, .program = batch->program};
    int device = batch->call->device;
    job->first = 0;
    job->end = items;
    if (device == GI_CPU) {
        gi_task task;
        GI_TRY(gi_kernel_task(&kernel, &task));
        job->piece = threads * (int64_t)ceil(1e-4 / (seconds * threads));
        if (job->work)
            job->piece = gi_max(job->piece, threads * gi_ceil_div(items, most_threads));
        return gi_parallel_for(task, job, gi_ceil_div(items, job->piece));
    }
    int64_t resident = 2048 * (int64_t)gi_gpu_describe(device)->multiprocessors;
    const int64_t each = gi_max(batch->group, 1);
    int64_t per_launch = gi_launch_items(device, seconds / (double)each, job->counters != NULL);
    per_launch = gi_ceil_div(items, gi_ceil_div(items * each, per_launch));
    for (; job->first < items; job->first = job->end) {
        if (job->first > 0)
            GI_TRY(gi_cancel_wait(batch->call, &job->cancel, (double)job->first / (double)items));
        job->end = gi_min(job->first + per_launch, items);
        int64_t count = job->end - job->first;
        bool is_few = count < resident / 4 && !batch->group; /* they still reach every processor */
        int width = is_few ? 32 : threads;
        count = gi_min(count, most_threads) * each;
        GI_TRY(gi_kernel_cover(device, &kernel, count, width, job));
    }
    return GI_OK;
}

/* A large workspace may pass WORK_BYTES, as far as it takes to keep every processor busy. */
gi_status gi_batch_reserve_for(gi_batch *batch, gi_function_job *job, int64_t items) {
    int device = batch->call->device;
    batch->workers = INT64_MAX;
    if (job->work_words == 0)
        return GI_OK;
    int64_t bytes = 8 * job->work_words;
    int64_t unit = batch->lanes, busy = unit * gi_threads_count(), most = 64 * busy;
    int64_t room = MOST_WORK_BYTES;
    if (device != GI_CPU) {
        const int64_t each = gi_max(batch->group, 1);
        unit = gi_ceil_div(GI_WORK_THREADS, each);
        busy = 512 * (int64_t)gi_gpu_describe(device)->multiprocessors / each;
        most = INT64_MAX;
        if (items * bytes > GI_LEAST_PIECE_BYTES)
            GI_TRY(gi_gpu_room(device, &room));
        room = gi_min(room / 2, MOST_WORK_BYTES);
    }
    int64_t workers = gi_min(gi_min(gi_max(WORK_BYTES / bytes, busy), most), room / bytes);
    batch->workers = unit * gi_max(gi_min(workers / unit, gi_ceil_div(items, unit)), 1);
    return gi_call_scratch(batch->call, device, batch->workers * bytes, (void **)&job->work);
}

gi_status gi_batch_map(gi_batch *batch, const char *file, gi_function_job *job, double seconds) {
    bool is_long = job->work || seconds > 1e-7; /* a block lasts as long as its slowest thread */
    int threads = batch->call->device == GI_CPU ? batch->lanes
                  : batch->group                ? (int)gi_max(batch->group, GI_WORK_THREADS)
                  : is_long                     ? GI_WORK_THREADS
                                                : GI_MAP_THREADS;
    return gi_batch_launch(batch, file, job, job->elements * job->components, seconds, threads,
                           batch->workers);
}

static gi_status map_piece(gi_batch *batch, gi_function_job *job) {
    bool on_cpu = batch->call->device == GI_CPU;
    int64_t items = job->elements * job->components;
    double seconds = batch->seconds + 1e-9;
    GI_TRY(gi_batch_reserve(batch, job));
    GI_TRY(gi_batch_map(batch, "function/map.cu", job, seconds));
    /* Short work on a GPU is left queued, as the other subjects' is. */
    seconds *= on_cpu ? 1 : gi_gpu_describe(batch->call->device)->slowdown;
    bool is_short = seconds * (double)items < 2 && seconds < 1e-4;
    return on_cpu || job->counters || !is_short ? gi_batch_wait(batch, job, 1) : GI_OK;
}

gi_status gi_function_map(gi_batch *batch, gi_function_job *job) {
    return gi_batch_run(batch, job, INT64_MAX, map_piece);
}
