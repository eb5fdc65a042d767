/* The second half of an iteration: see swarm/job.h. A team takes a flock. A swarm of several flocks
 * needs a final pass over their leaders. */
#ifndef GI_SWARM_JUDGE_H
#define GI_SWARM_JUDGE_H

#include "maths/warp.h"
#include "swarm/job.h"

GI_INLINE gi_leader gi_leader_of(gi_leader a, gi_leader b) {
    return b.value < a.value || (b.value == a.value && b.particle < a.particle) ? b : a;
}

GI_INLINE gi_leader gi_leader_of_team(gi_leader own) {
#ifdef __CUDACC_RTC__
    for (int distance = GI_WARP / 2; distance > 0; distance /= 2) {
        gi_leader other = {__shfl_xor_sync(GI_ALL_LANES, own.value, distance),
                           __shfl_xor_sync(GI_ALL_LANES, (int)own.particle, distance)};
        own = gi_leader_of(own, other);
    }
#endif
    return own;
}

GI_INLINE gi_leader gi_swarm_remember(const gi_swarm_job *job, int64_t swarm, int64_t particle) {
    int64_t item = swarm * job->function.components + particle;
    if (job->iteration == 0 || job->value[item] < job->best_value[item]) {
        job->best_value[item] = job->value[item];
        for (int d = 0; d < job->dimensions; d++)
            job->best[d * job->items + item] = job->position[d * job->items + item];
    }
    gi_leader candidate = {job->best_value[item], particle};
    return candidate;
}

GI_INLINE void gi_swarm_record(const gi_swarm_job *job, int64_t swarm, double fun) {
    double *record = job->function.extra[GI_SWARM_RECORD] + swarm * gi_record_words(job);
    record[GI_RECORD_FUN] = fun;
    record[GI_RECORD_IS_MINIMUM] = 0;
    for (int k = 0; k < 2 * job->dimensions; k++)
        record[GI_RECORD_POINTS + k] =
            job->function.value[swarm * job->dimensions + k % job->dimensions];
}

/* Enters the iteration in the history, and writes the results if it was the swarm's last. */
GI_INLINE void gi_swarm_conclude(const gi_swarm_job *job, int64_t swarm, gi_leader leader,
                                 int rank) {
    const gi_function_job *function = &job->function;
    bool has_reached = leader.value <= job->target, is_finite = leader.value < INFINITY;
    bool ends = has_reached || job->iteration + 1 == job->iterations;
    double *history = function->extra[GI_SWARM_HISTORY] + swarm * job->iterations;
    for (int k = job->iteration + rank; k < (ends ? job->iterations : job->iteration + 1);
         k += GI_JUDGES)
        history[k] = leader.value;
    if (rank > 0)
        return;
    int64_t first = swarm * function->components;
    if (ends) {
        for (int d = 0; d < job->dimensions; d++)
            function->value[swarm * job->dimensions + d] =
                is_finite ? job->best[d * job->items + first + leader.particle] : NAN;
        function->extra[GI_SWARM_FUN][swarm] = leader.value;
        if (function->extra[GI_SWARM_RECORD])
            gi_swarm_record(job, swarm, leader.value);
        int status = has_reached || isnan(job->target) ? GI_FINE : GI_LIMIT;
        gi_report_item(function, first, is_finite ? status : GI_NOT_FINITE, job->iteration + 1);
        gi_atomic_add(&function->counters->finished, 1);
        leader.particle = -1;
    }
    job->leaders[swarm] = leader;
}

GI_INLINE int64_t gi_swarm_teams(const gi_swarm_job *job) {
    return job->function.elements * (job->is_final ? 1 : job->flocks);
}

GI_INLINE void gi_swarm_judge(const gi_swarm_job *job, int64_t team, int rank) {
    int64_t swarm = job->is_final ? team : team / job->flocks;
    if (gi_swarm_has_finished(job, swarm))
        return;
    gi_leader leader = {INFINITY, job->function.components - 1};
    if (job->is_final) {
        for (int64_t flock = rank; flock < job->flocks; flock += GI_JUDGES)
            leader = gi_leader_of(leader, job->flock_leaders[swarm * job->flocks + flock]);
    } else {
        int64_t first = (team - swarm * job->flocks) * GI_FLOCK;
        int64_t end = gi_min(first + GI_FLOCK, job->function.components);
        for (int64_t particle = first + rank; particle < end; particle += GI_JUDGES)
            leader = gi_leader_of(leader, gi_swarm_remember(job, swarm, particle));
    }
    gi_warp_sync();
    leader = gi_leader_of_team(leader);
    if (job->is_final || job->flocks == 1)
        gi_swarm_conclude(job, swarm, leader, rank);
    else if (rank == 0)
        job->flock_leaders[team] = leader;
}

#endif
