/* The iterations of swarm/job.h, and the rounds of swarm/polish.h. */
#include "swarm/swarm.h"

#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"
#include "swarm/judge.h"
#include "swarm/steer.h"

enum {
    CPU_PIECE_BYTES = 256 << 10, /* for each thread, so that the swarms stay in its cache */
    GPU_PIECE_BYTES = 128 << 20,
    PARTICLES_IN_TASK = 8192,
    WORDS_IN_TASK = 8192,
    MOST_QUEUED = 128, /* iterations; a launch into a full queue would block, deaf to Ctrl-C */
};

static int64_t particle_bytes(const gi_swarm_job *job) {
    return (3 * job->dimensions + 2) * (int64_t)sizeof(double);
}

/* Makes the objective read its points from `position`. For BFGS all of a swarm's items have one
 * point, and the widths of the box follow it. */
static void show_positions(gi_swarm_job *job) {
    gi_function_job *function = &job->function;
    gi_operand *x = &function->input[GI_SWARM_POSITIONS];
    bool is_shared = job->stage == GI_BFGS;
    int64_t stride = is_shared ? 16 * (int64_t)job->dimensions : 8;
    *x = (gi_operand){
        (const char *)job->position, GI_FLOAT64, {0}, {is_shared ? 8 : 8 * job->items}};
    for (int d = is_shared && function->components > 1; d < function->ndim; d++) {
        x->stride[d] = stride;
        stride *= function->length[d];
    }
}

static gi_status allocate(gi_call *call, gi_swarm_job *job) {
    gi_function_job *function = &job->function;
    int64_t items = job->items = function->elements * function->components;
    job->flocks = gi_ceil_div(function->components, GI_FLOCK);
    int64_t leaders = function->elements * (1 + job->flocks) * (int64_t)sizeof(gi_leader);
    GI_TRY(gi_call_scratch(call, call->device, items * particle_bytes(job) + leaders,
                           (void **)&job->position));
    job->velocity = job->position + job->dimensions * items;
    job->best = job->velocity + job->dimensions * items;
    job->value = job->best + job->dimensions * items;
    job->best_value = job->value + items;
    job->leaders = (gi_leader *)(job->best_value + items);
    job->flock_leaders = job->leaders + function->elements;
    show_positions(job);
    return GI_OK;
}

static void judge_team(const void *job, int64_t team) {
    gi_swarm_judge(job, team, 0);
}

static gi_status judge(int device, gi_swarm_job *job, bool is_final) {
    static const gi_kernel kernel = {.file = "swarm/judge.cu"};
    job->is_final = is_final;
    int64_t teams = gi_swarm_teams(job);
    int64_t particles = gi_min(job->function.components, GI_FLOCK); /* of a team */
    if (device == GI_CPU)
        return gi_parallel_each(judge_team, job, teams, PARTICLES_IN_TASK / particles);
    return gi_kernel_cover(device, &kernel, teams * GI_WARP, GI_JUDGE_THREADS, job);
}

static double evaluation_seconds(const gi_batch *batch, const gi_swarm_job *job) {
    return batch->seconds + 1e-8 * (1 + job->dimensions);
}

/* A GPU is asked how far it is about ten times a second. With a target or in a polish that is
 * sooner at first, as a swarm may end early. A finished one stays as it is, so asking changes no
 * result. */
static int queue_length(const gi_batch *batch, const gi_swarm_job *job) {
    if (batch->call->device == GI_CPU)
        return 1;
    double seconds = evaluation_seconds(batch, job) * fmax((double)job->items / 300, 10);
    if (job->stage != GI_FLIGHT) /* a warp's steering */
        seconds +=
            1e-8 * (double)gi_polish_words(job) * fmax((double)job->function.elements / 1e3, 1);
    seconds *= gi_gpu_describe(batch->call->device)->slowdown;
    bool may_end = !isnan(job->target) || job->stage != GI_FLIGHT;
    double most = !may_end ? MOST_QUEUED : fmin(16 + job->iteration, MOST_QUEUED);
    return (int)fmax(fmin(0.1 / seconds, most), 1);
}

static gi_status minimize_piece(gi_batch *batch, gi_function_job *function) {
    gi_swarm_job *job = (gi_swarm_job *)function;
    int device = batch->call->device;
    GI_TRY(allocate(batch->call, job));
    GI_TRY(gi_batch_reserve(batch, function));
    GI_TRY(gi_memory_fill(device, &function->counters->finished, 0, sizeof(int)));
    batch->counters.finished = 0;
    for (job->iteration = 0; batch->counters.finished < function->elements;) {
        gi_batch_hold(batch, (double)job->iteration / job->iterations);
        int end = (int)gi_min(job->iteration + queue_length(batch, job), job->iterations);
        for (; job->iteration < end; job->iteration++) {
            GI_TRY(gi_batch_map(batch, "swarm/fly.cu", function, evaluation_seconds(batch, job)));
            GI_TRY(gi_watch_poll_again()); /* a task may have given up, and left no values */
            GI_TRY(judge(device, job, false));
            if (job->flocks > 1)
                GI_TRY(judge(device, job, true));
        }
        GI_TRY(gi_batch_wait(batch, function, 0));
    }
    gi_batch_hold(batch, 1);
    return GI_OK;
}

static int64_t piece_bytes(int device) {
    return device == GI_CPU ? (int64_t)CPU_PIECE_BYTES * gi_threads_count()
                            : gi_min(GPU_PIECE_BYTES, gi_memory_share(device, 4));
}

gi_status gi_swarm_minimize(gi_batch *batch, gi_function_job *job) {
    int64_t most = piece_bytes(batch->call->device) / particle_bytes((gi_swarm_job *)job);
    return gi_batch_run(batch, job, most, minimize_piece);
}

static int64_t position_words(const gi_swarm_job *job) {
    return job->dimensions * (job->stage == GI_BFGS ? 2 : job->function.components);
}

/* All that the polish of one swarm needs. */
static int64_t polish_bytes(const gi_swarm_job *job) {
    int64_t words = gi_polish_words(job) + position_words(job) + 2 * job->function.components;
    return words * (int64_t)sizeof(double) + (int64_t)sizeof(gi_leader);
}

static gi_status allocate_polishes(gi_call *call, gi_swarm_job *job) {
    int64_t swarms = job->function.elements;
    job->items = swarms * job->function.components;
    GI_TRY(
        gi_call_scratch(call, call->device, swarms * polish_bytes(job), (void **)&job->polishes));
    job->position = job->polishes + swarms * gi_polish_words(job);
    job->value = job->position + swarms * position_words(job);
    job->leaders = (gi_leader *)(job->value + 2 * job->items);
    return GI_OK;
}

static void steer_team(const void *job, int64_t swarm) {
    gi_swarm_steer(job, swarm, 0);
}

static gi_status steer(int device, const gi_swarm_job *job) {
    static const gi_kernel kernel = {.file = "swarm/steer.cu", .variant = "FMAD=0"};
    int64_t swarms = job->function.elements;
    if (device == GI_CPU)
        return gi_parallel_each(steer_team, job, swarms, 1 + WORDS_IN_TASK / gi_polish_words(job));
    return gi_kernel_cover(device, &kernel, swarms * GI_WARP, GI_JUDGE_THREADS, job);
}

static gi_status polish_piece(gi_batch *batch, gi_function_job *function) {
    gi_swarm_job *job = (gi_swarm_job *)function;
    int device = batch->call->device;
    GI_TRY(allocate_polishes(batch->call, job));
    GI_TRY(gi_batch_reserve(batch, function));
    GI_TRY(gi_memory_fill(device, &function->counters->finished, 0, sizeof(int)));
    job->iteration = 0;
    GI_TRY(steer(device, job)); /* which reads the records */
    show_positions(job);
    GI_TRY(gi_batch_wait(batch, function, 0));
    while (batch->counters.finished < function->elements) {
        double finished = batch->counters.finished / (double)function->elements;
        gi_batch_hold(batch, fmax((double)job->iteration / job->iterations, finished));
        int end = (int)gi_min(job->iteration + queue_length(batch, job), job->iterations);
        while (job->iteration < end) {
            job->iteration++;
            GI_TRY(gi_batch_map(batch, "swarm/fly.cu", function, evaluation_seconds(batch, job)));
            GI_TRY(gi_watch_poll_again());
            GI_TRY(steer(device, job));
        }
        GI_TRY(gi_batch_wait(batch, function, 0));
    }
    gi_batch_hold(batch, 1);
    return GI_OK;
}

gi_status gi_swarm_polish(gi_batch *batch, gi_function_job *function) {
    const gi_swarm_job *job = (gi_swarm_job *)function;
    function->components = job->stage == GI_BFGS ? job->dimensions : gi_offspring(job->dimensions);
    int64_t swarms = piece_bytes(batch->call->device) / polish_bytes(job);
    return gi_batch_run(batch, function, swarms * function->components, polish_piece);
}
