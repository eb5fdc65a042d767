#include "sampled/general.h"

#include "runtime/kernel.h"
#include "runtime/threads.h"

enum { MOST_STRETCHES = 1 << 18, LEAST_SPAN = 64, PIECE_SAMPLES = 1 << 14 };

static void do_item(const void *job, int64_t item) {
    gi_general_item(job, item);
}

static gi_status run_step(const gi_call *call, gi_general_job *job, gi_general_step step,
                          gi_stretch *upper, int64_t parts) {
    static const gi_kernel kernel = {.file = "sampled/general_step.cu"};
    job->step = step;
    job->upper = upper;
    job->items = parts * job->lines.layout.size;
    if (call->device != GI_CPU)
        return gi_kernel_cover(call->device, &kernel, job->items, GI_GENERAL_THREADS, job);
    const int64_t share = gi_max(1, PIECE_SAMPLES / gi_min(job->lines.span, job->lines.n));
    return gi_parallel_each(do_item, job, job->items, share);
}

/* Makes room for one level of the tree. The top, with one part to a line, needs none. */
static gi_status make_level(gi_call *call, const gi_general_job *job, int64_t parts,
                            gi_stretch **level) {
    void *memory = NULL;
    int64_t bytes = parts * job->lines.layout.size * sizeof(gi_stretch);
    if (parts > 1)
        GI_TRY(gi_call_scratch(call, call->device, bytes, &memory));
    *level = memory;
    return GI_OK;
}

/* Joins a level's stretches into the result, or in a scan replaces each by its start. */
static gi_status climb(gi_call *call, gi_general_job *job, bool cumulative, gi_stretch *level,
                       int64_t parts) {
    if (parts == 1)
        return GI_OK;
    int64_t fewer = gi_ceil_div(parts, GI_GENERAL_FAN);
    gi_stretch *upper;
    GI_TRY(make_level(call, job, fewer, &upper));
    job->lower = level;
    job->lower_parts = parts;
    if (upper || !cumulative)
        GI_TRY(run_step(call, job, GI_JOIN_PARTS, upper, fewer));
    GI_TRY(climb(call, job, cumulative, upper, fewer));
    job->lower = level;
    job->lower_parts = parts;
    return cumulative ? run_step(call, job, GI_HAND_DOWN, upper, fewer) : GI_OK;
}

gi_status gi_general(gi_call *call, gi_general_job *job, bool cumulative) {
    gi_lines *lines = &job->lines;
    int64_t most_parts = gi_max(1, MOST_STRETCHES / lines->layout.size);
    lines->span = gi_max(LEAST_SPAN, gi_ceil_div(lines->n, most_parts));
    lines->parts = gi_ceil_div(lines->n, lines->span);
    gi_stretch *level;
    GI_TRY(make_level(call, job, lines->parts, &level));
    if (level || !cumulative)
        GI_TRY(run_step(call, job, GI_INTEGRATE_PARTS, level, lines->parts));
    GI_TRY(climb(call, job, cumulative, level, lines->parts));
    return cumulative ? run_step(call, job, GI_WRITE_PARTS, level, lines->parts) : GI_OK;
}
