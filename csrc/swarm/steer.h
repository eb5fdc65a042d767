/* The second half of a round of the polish: see swarm/polish.h. Round 0 reads the swarm's record.
 * BFGS's result is a new record, and the evolution's results are the call's. */
#ifndef GI_SWARM_STEER_H
#define GI_SWARM_STEER_H

#include "swarm/bfgs.h"
#include "swarm/evolution.h"

GI_INLINE void gi_polish_start(gi_polish *p) {
    const gi_function_job *function = &p->job->function;
    const int64_t *inner = function->input[GI_SWARM_BOUNDS].inner;
    int64_t item = p->swarm * function->components;
    int64_t bounds = (int64_t)gi_start_at(function, GI_SWARM_BOUNDS, item);
    int64_t offset = (int64_t)gi_start_at(function, GI_SWARM_POSITIONS, item);
    const double *record = (const double *)(function->input[GI_SWARM_POSITIONS].data + offset);
    const double *swarms_x = record + GI_RECORD_POINTS, *polished_x = swarms_x + p->n;
    double fun = record[GI_RECORD_FUN];
    bool is_bfgs = p->job->stage == GI_BFGS;
    double *copy = is_bfgs ? function->value + p->swarm * gi_record_words(p->job) : 0;
    if (p->rank == 0)
        *p->stream = (uint64_t)gi_input_at(function, GI_SWARM_NUMBERS, 0, item);
    GI_SHARE(p) {
        p->low[i] = gi_read(function, GI_SWARM_BOUNDS, 0, bounds + i * inner[0]);
        p->high[i] = gi_read(function, GI_SWARM_BOUNDS, 0, bounds + i * inner[0] + inner[1]);
        p->trial[i] = fun < INFINITY ? polished_x[i] : p->low[i];
        p->best[i] = gi_unfold(p->trial[i], p->low[i], p->high[i]);
        if (is_bfgs)
            copy[GI_RECORD_POINTS + i] = copy[GI_RECORD_POINTS + p->n + i] = swarms_x[i];
        else
            p->vector[GI_BEST_X][i] = swarms_x[i];
    }
    gi_warp_sync();
    if (is_bfgs && p->rank == 0)
        copy[GI_RECORD_FUN] = fun;
    p->state.fun = is_bfgs ? INFINITY : fun;
    p->state.is_minimum = record[GI_RECORD_IS_MINIMUM] != 0;
    p->state.has_ended = fun == INFINITY || fun <= p->job->target;
    if (is_bfgs)
        gi_bfgs_start(p);
    else
        gi_evolution_start(p);
}

GI_INLINE void gi_polish_conclude(const gi_polish *p) {
    const gi_function_job *function = &p->job->function;
    const gi_polish_state *s = &p->state;
    if (p->job->stage == GI_BFGS) {
        double *record = function->value + p->swarm * gi_record_words(p->job);
        GI_SHARE(p) {
            if (s->fun < INFINITY)
                record[GI_RECORD_POINTS + p->n + i] = gi_polish_fold(p, p->best, i).x;
        }
        if (p->rank == 0)
            record[GI_RECORD_IS_MINIMUM] = s->is_minimum;
        return;
    }
    GI_SHARE(p) function->value[p->swarm * p->n + i] = p->vector[GI_BEST_X][i];
    if (p->rank == 0) {
        bool is_fine = isnan(p->job->target) ? s->is_minimum : s->fun <= p->job->target;
        int status = s->fun == INFINITY ? GI_NOT_FINITE : is_fine ? GI_FINE : GI_LIMIT;
        function->extra[GI_SWARM_FUN][p->swarm] = s->fun;
        gi_report_item(function, p->swarm * function->components, status, 0);
    }
}

GI_INLINE void gi_swarm_steer(const gi_swarm_job *job, int64_t swarm, int rank) {
    if (gi_swarm_has_finished(job, swarm))
        return;
    gi_polish p = {};
    gi_polish_locate(&p, job, swarm, rank);
    if (job->iteration == 0) {
        gi_polish_start(&p);
    } else {
        p.state = *gi_polish_state_of(job, swarm);
        if (job->stage == GI_BFGS)
            gi_bfgs_advance(&p);
        else
            gi_evolution_advance(&p);
    }
    bool ends = p.state.has_ended || job->iteration == job->iterations;
    if (ends)
        gi_polish_conclude(&p);
    if (gi_first_share(&p) > 0)
        return;
    *gi_polish_state_of(job, swarm) = p.state;
    job->leaders[swarm].particle = ends ? -1 : 0;
    if (ends)
        gi_atomic_add(&job->function.counters->finished, 1);
}

#endif
