/* Temporal blocking: several levels for one trip through memory, with no cell computed twice.
 *
 * The slowest axis is cut into bands, a task each. A band goes up through the levels of a round,
 * and each level is narrower at both ends by the rule's reach, so that it needs nothing of the
 * neighbours'. The levels follow each other closely along the band, which keeps their rows in the
 * cache. The wedges that are left between bands are then filled in, and so is the one between the
 * last band and the first. Two buffers are enough: a level overwrites only what nobody needs again.
 */
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/evolve.h"

enum { CACHE_BYTES = 1 << 20, STRIDE_CELLS = 4096, MOST_LEVELS = 16 };

static const double LEAST_TASK = 3e-5, MOST_TASK = 2e-2; /* seconds */

typedef struct {
    const gi_stepper *stepper;
    gi_task advance;
    int axis;
    int64_t length, reach; /* along that axis */
    int64_t stride;        /* by which the levels move on together */
    int64_t bands;         /* in each grid; 0 if a task takes whole grids */
    int64_t grids;         /* in a task */
    int64_t level, levels; /* of this round */
    bool fills;
} round_plan;

static void do_rows(const round_plan *plan, gi_rule_job *job, int64_t j, int64_t first,
                    int64_t end) {
    if (first >= end)
        return;
    gi_stepper_aim(plan->stepper, plan->level + j, job);
    job->tiling.first[plan->axis] = first;
    job->tiling.end[plan->axis] = end;
    plan->advance(job, 0);
}

static void do_task(const void *argument, int64_t task) {
    const round_plan *plan = argument;
    gi_rule_job job = plan->stepper->job;
    const int64_t bands = gi_max(plan->bands, 1), band = task % bands, n = plan->length;
    const int64_t low = band * (n / bands), high = band + 1 < bands ? low + n / bands : n;
    job.tiling.first[GI_BATCH] = task / bands * plan->grids;
    job.tiling.end[GI_BATCH] =
        gi_min(job.tiling.first[GI_BATCH] + plan->grids, job.tiling.end[GI_BATCH]);
    if (plan->bands == 0) {
        for (int64_t j = 0; j < plan->levels && !gi_cancelled(&job.function.cancel); j++)
            do_rows(plan, &job, j, 0, n);
    } else if (plan->fills) {
        for (int64_t j = 1; j < plan->levels; j++) {
            do_rows(plan, &job, j, (band ? low : n) - j * plan->reach, band ? low : n);
            do_rows(plan, &job, j, low, low + j * plan->reach);
        }
    } else {
        for (int64_t front = low; front < high && !gi_cancelled(&job.function.cancel);
             front += plan->stride)
            for (int64_t j = 0, lag = 0; j < plan->levels; j++, lag += plan->reach)
                do_rows(plan, &job, j, gi_max(front - lag, low + lag),
                        gi_min(front + plan->stride, high) - lag);
    }
}

/* Sets all but the round's own fields, and returns the most levels in a round. */
static int64_t plan_rounds(const gi_evolution *problem, int64_t grids, round_plan *plan) {
    const int64_t cells = plan->stepper->size / grids, row = cells / plan->length;
    const double level = problem->seconds / problem->stages * (double)cells; /* of one grid */
    int64_t row_bytes = 0;
    for (int f = 0; f < problem->fields; f++)
        row_bytes += 2 * row * gi_dtype_size(problem->out[f].dtype);
    GI_ASSUME(row_bytes > 0);
    const int threads = gi_threads_count();
    const int64_t steps = problem->recorded.data ? 1 : problem->every; /* between pauses */
    int64_t most = steps > 0 ? steps * problem->stages : INT64_MAX;

    /* Grids that fit the cache stay whole, unless a few of them would leave threads idle. */
    if (row_bytes * plan->length <= CACHE_BYTES && (grids >= threads || level < LEAST_TASK / 4)) {
        most = gi_min(most, (int64_t)fmax(fmin(1e-3 / level, 1000), 1));
        plan->bands = 0;
        plan->grids = (int64_t)fmax(fmin(LEAST_TASK / (level * (double)most),
                                         (double)CACHE_BYTES / (double)(row_bytes * plan->length)),
                                    1);
        return most;
    }
    plan->grids = 1;
    plan->stride = gi_ceil_div(STRIDE_CELLS, row);
    const int64_t reach = gi_max(plan->reach, 1),
                  wanted = gi_ceil_div(threads > 1 ? 2 * threads : 1, grids);
    most = gi_min(gi_min(most, MOST_LEVELS),
                  gi_max(4 * (int64_t)CACHE_BYTES / (row_bytes * reach) - 2, 1));
    most = gi_max(gi_min(most, plan->length / wanted / (2 * reach + 1)), 1);
    const double round = level * (double)most;
    plan->bands = (int64_t)fmax(fmin((double)(2 * wanted), round / LEAST_TASK), round / MOST_TASK);
    plan->bands = gi_max(
        gi_min(plan->bands, most > 1 ? plan->length / (most * (2 * reach + 1)) : plan->length), 1);
    return most;
}

gi_status gi_evolve_on_cpu(gi_stepper *stepper) {
    const gi_evolution *problem = stepper->problem;
    const gi_kernel kernel = {.file = "stencil/advance.cu", .program = problem->program};
    const int axis = problem->dims - 1;
    round_plan plan = {stepper, .axis = axis, .length = stepper->job.axis[axis].length,
                       .reach = problem->reach[axis], .level = stepper->first * problem->stages};
    GI_TRY(gi_kernel_task(&kernel, &plan.advance));
    const int64_t grids = stepper->job.tiling.end[GI_BATCH],
                  total = problem->steps * problem->stages, last = stepper->end * problem->stages;
    const int64_t most = plan_rounds(problem, grids, &plan);
    const int64_t tasks = gi_ceil_div(grids, plan.grids) * gi_max(plan.bands, 1);
    for (; plan.level < last; plan.level += plan.levels) {
        const int64_t end =
            problem->recorded.data ? (plan.level / problem->stages + 1) * problem->stages : last;
        plan.levels = gi_min(most, end - plan.level);
        const double done = (double)(plan.level + plan.levels) / (double)total;
        gi_watch_span((double)plan.level / (double)total, done);
        plan.fills = false;
        GI_TRY(gi_parallel_for(do_task, &plan, tasks));
        gi_watch_hold(done);
        plan.fills = true;
        if (plan.bands > 0 && plan.levels > 1 && plan.reach > 0)
            GI_TRY(gi_parallel_for(do_task, &plan, tasks));
        GI_TRY(gi_watch_poll(1)); /* a task may have given up */
        if (plan.level + plan.levels == end)
            GI_TRY(gi_stepper_record(stepper, end / problem->stages - 1));
    }
    return GI_OK;
}
