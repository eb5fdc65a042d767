/* Moves each particle, and evaluates the objective there: see swarm/job.h. The rule is that of
 * Eberhart and Shi, "Tracking and optimizing dynamic systems with particle swarms" (2001).
 * For a polish it only evaluates. A second output is then a derivative. */
#include "function.h"
#include "maths/philox.h"
#include "swarm/job.h"

#define PULL 1.49445

/* A permutation of 0 to count - 1 for each key. Every round is one-to-one on the numbers of as many
 * bits, so repeating them comes back into the range. */
GI_INLINE uint32_t shuffle(uint32_t index, uint32_t count, gi_philox_block key) {
    int bits = gi_ceil_log2(count);
    do {
        GI_UNROLL
        for (int round = 0; round < 4; round++) {
            index = (index * (key.word[round] | 1) + (key.word[round] >> 6)) & ((1u << bits) - 1);
            index ^= index >> (bits + 1) / 2;
        }
    } while (index >= count);
    return index;
}

GI_INLINE double uniform(uint32_t bits) {
    return (bits + 0.5) * 0x1p-32;
}

/* The item whose best a particle is drawn to. */
GI_INLINE int64_t guide_of(const gi_swarm_job *job, int64_t swarm, int64_t particle) {
    int64_t count = job->function.components, first = swarm * count;
    if (!job->is_ring)
        return first + job->leaders[swarm].particle;
    int64_t guide = first + particle;
    int64_t left = particle > 0 ? guide - 1 : first + count - 1;
    int64_t right = particle + 1 < count ? guide + 1 : first;
    guide = job->best_value[left] < job->best_value[guide] ? left : guide;
    return job->best_value[right] < job->best_value[guide] ? right : guide;
}

/* Each swarm has its own Philox stream, with a block for each iteration, particle and dimension.
 * The start is a Latin hypercube, heading halfway to random points. Until a best has a finite value
 * it pulls nobody, and a particle that knows of none starts anew. */
GI_INLINE void move(const gi_swarm_job *job, int64_t item, int64_t swarm) {
    const gi_function_job *function = &job->function;
    int64_t count = function->components, particle = item - swarm * count;
    uint64_t stream = (uint64_t)gi_input_at(function, GI_SWARM_NUMBERS, 0, item);
    uint64_t moment = (uint64_t)job->iteration << 40;
    int64_t guide = job->iteration > 0 ? guide_of(job, swarm, particle) : item;
    bool is_lost = job->iteration == 0 || job->best_value[guide] == INFINITY;
    double own_pull = !is_lost && job->best_value[item] < INFINITY ? PULL : 0;
    const int64_t *inner = function->input[GI_SWARM_BOUNDS].inner;
    int64_t bounds = (int64_t)gi_start_at(function, GI_SWARM_BOUNDS, item);

    for (int d = 0; d < job->dimensions; d++, bounds += inner[0]) {
        double low = gi_read(function, GI_SWARM_BOUNDS, 0, bounds);
        double high = gi_read(function, GI_SWARM_BOUNDS, 0, bounds + inner[1]), width = high - low;
        gi_philox_block r = gi_philox(job->seed, moment | (particle + 1) << 12 | d, stream);
        int64_t at = d * job->items + item;
        double x, v;
        if (is_lost) {
            gi_philox_block key = gi_philox(job->seed, moment | d, stream);
            double stratum = shuffle((uint32_t)particle, (uint32_t)count, key);
            x = low + width * ((stratum + uniform(r.word[0])) / (double)count);
            v = 0.5 * (low + width * uniform(r.word[1]) - x);
        } else {
            x = job->position[at];
            v = 0.5 * (1 + uniform(r.word[0])) * job->velocity[at] +
                own_pull * uniform(r.word[1]) * (job->best[at] - x) +
                PULL * uniform(r.word[2]) * (job->best[d * job->items + guide] - x);
            v = gi_within(v, -width, width);
            x += v;
        }
        job->position[at] = gi_within(x, low, high);
        job->velocity[at] = x < low || x > high ? 0 : v;
    }
}

GI_INLINE void do_lanes(const gi_swarm_job *job, int64_t item, int count) {
    const gi_function_job *function = &job->function;
    int64_t swarm = function->elements > 1 ? item / function->components : 0;
    bool flies = false;
    for (int l = 0; l < count; l++) {
        swarm += item + l == (swarm + 1) * function->components;
        if (!gi_swarm_has_finished(job, swarm)) {
            if (GI_OUTPUTS == 1 && job->stage == GI_FLIGHT)
                move(job, item + l, swarm);
            flies = true;
        }
    }
    if (!flies)
        return;
    double value[GI_OUTPUTS * GI_LANES];
    int failed[GI_LANES] = {0};
    gi_evaluate(function, item, count, value, failed);
    for (int l = 0; l < count; l++) {
        int bearable = GI_OUTPUTS > 1 ? GI_LIMIT : GI_FINE; /* a derivative ends up as rounding */
        bool counts = isfinite(value[l]) && gi_worse(failed[l], function->failed) <= bearable;
        job->value[item + l] = counts ? value[l] : INFINITY;
        for (int k = 1; k < GI_OUTPUTS; k++)
            job->value[k * job->items + item + l] = value[k * GI_LANES + l];
    }
}

#define GI_KERNEL fly
#define GI_JOB gi_swarm_job
#include "function/items.h"
