/* What the kernels of the adaptive rules are given.
 *
 * A pass works through a list of items, and lists those that outgrow its means for the next pass,
 * which starts them again. Either each item has a thread (integrate_each.cu), or a pool of slots
 * holds their regions. Then each round measures the queued regions side by side (measure_panels.cu
 * or measure_boxes.cu), and refines each slot (refine.cu), which queues more. The CPU has one task
 * for both ways with panels. */
#ifndef GI_QUAD_JOB_H
#define GI_QUAD_JOB_H

#include "quad/tally.h"

enum {
    GI_EACH_THREADS = 128,
    GI_EACH_BLOCKS = 4 /* on a multiprocessor */,
    GI_THREAD_PENDING = 20
};
enum { GI_BOX_THREADS = 64, GI_REFINE_THREADS = 512, GI_MAX_BOX_DIMS = 8 };

enum { GI_AHEAD_WORDS = 48 * 24 }; /* for the rows of a panel */

enum { GI_IDLE, GI_STARTING, GI_STARTED, GI_REFINING }; /* a slot's phase */

typedef struct {
    int phase, item;
    int count; /* of its regions; may be above the capacity just after it has started */
    int status;
    int64_t splits;
    double sign, span;
    double tolerance; /* by the latest tally */
} gi_slot;

/* The halves of a region that was split, or one region, or -1 - s for a slot s to start. */
typedef struct {
    int region, twin; /* the twin is -1 if there is none */
} gi_ticket;

typedef struct {
    gi_function_job function;
    gi_goal goal;
    int64_t breaks;                 /* the most break points of an integral */
    int *backoff;                   /* on the host, or NULL: see tries_shortcut in quad/adapt.c */
    int dimensions, parts, samples; /* the last for each region */
    const int *items;               /* NULL for all, with like components side by side */
    int *outgrown;
    int item_count;
    bool is_last;    /* whether this pass has the means that the goal allows */
    int64_t splits;  /* the most for one thread */
    double *pending; /* GI_THREAD_PENDING panels for each thread of a GPU */

    int slots, capacity, round;
    gi_slot *slot;
    gi_measure *measure; /* `capacity` for each slot */
    double *limits;      /* for each region, the lower ones and then the upper ones */
    gi_ticket *queue;
    const double *rule; /* see quad/box_rule.h */

    bool nests, is_sampling; /* see quad/ahead.h; the second tells the CPU's task its work */
    int most_ahead;          /* places in the queue */
    double *ahead;
} gi_quad_job;

GI_INLINE int gi_item_at(const gi_quad_job *job, int64_t place) {
    const gi_function_job *function = &job->function;
    if (job->items || function->components == 1)
        return job->items ? job->items[place] : (int)place;
    return (int)(place % function->elements * function->components + place / function->elements);
}

GI_INLINE void gi_deliver(const gi_quad_job *job, int item, gi_outcome outcome) {
    job->function.value[(int64_t)item * job->parts] = outcome.value[0];
    if (job->parts > 1)
        job->function.value[(int64_t)item * job->parts + 1] = outcome.value[1];
    job->function.error[item] = outcome.error;
    gi_report_item(&job->function, item, outcome.status, outcome.nfev);
}

GI_INLINE void gi_pass_on(const gi_quad_job *job, int item) {
    job->outgrown[gi_atomic_add(&job->function.counters->outgrown, 1)] = item;
}

GI_INLINE double *gi_region_limits(const gi_quad_job *job, int64_t region) {
    return job->limits + region * 2 * job->dimensions;
}

GI_INLINE gi_budget gi_slot_budget(const gi_quad_job *job, const gi_slot *slot) {
    gi_budget budget = gi_budget_of(&job->goal, slot->tolerance, slot->count, slot->span);
    budget.may_skip = job->goal.limit - slot->splits - 2 * slot->count >= GI_AMPLE_LIMIT;
    return budget;
}

GI_INLINE int gi_queued(const gi_quad_job *job) {
    return job->function.counters->queued[job->round % 2];
}

#endif
