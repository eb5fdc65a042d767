/* From the start of some trajectories to their end. Generated code includes this once for each of
 * its systems: see ode/paths.h.
 *
 * Time is cut into stretches on which f is smooth, and all lanes finish one before any starts the
 * next. A lane that is not running repeats its last try and keeps nothing of it. So the stages of a
 * step that met the event are still there when the others have finished. */

#undef GI_UNROLL_IF_SMALL
#undef GI_STEP_FORM
#if GI_IS_SMALL && defined(__CUDACC_RTC__)
#define GI_UNROLL_IF_SMALL GI_UNROLL
#define GI_STEP_FORM GI_INLINE
#else
#define GI_UNROLL_IF_SMALL
#define GI_STEP_FORM GI_OUTLINE
#endif

#if GI_VECTORS * GI_EQUATIONS != GI_WORDS
#error "gpuint/_codegen/emit_system.py has counted the vectors differently"
#endif

/* For function/items.h. */
#if GI_HAS_GUARD || GI_IS_RELATIVE
#define GI_HAS_RARE_PATHS
#endif
#if GI_WORDS > 64
#define GI_HAS_WIDE_SYSTEM
#endif

#include "ode/stages.h"
#include "ode/stops.h"

#include "ode/dense.h" /* which uses the stages */
#if GI_HAS_EVENT
#include "ode/event.h"
#endif
#if GI_HAS_GUARD
#include "ode/guard.h"
#endif
#if GI_METHOD == GI_RODAS
#include "ode/linear.h"
#endif
#if GI_IS_RELATIVE
#include "ode/excuses.h"
#include "ode/floors.h"
#endif
#if GI_METHOD == GI_RODAS
#include "ode/rodas.h"
#else
#include "ode/explicit.h"
#endif

GI_INLINE void gi_ode_start(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v, int count) {
    gi_lanes t;
    gi_ode_pose(job, system, p);
    GI_EACH t[l] = p->start[l];
    gi_ode_initial(job, system, t, t, t, GI_VECTOR_AT(GI_Y));
    gi_lanes probe; /* NaN unless all is finite */
    GI_EACH probe[l] = 0 * (p->end[l] - p->start[l]);
    GI_EACH_VALUE (i)
        probe[l] = gi_fma(0, GI_AT(GI_Y, i), probe[l]);
    GI_EACH {
        p->now[l] = p->next[l] = p->stop[l] = p->start[l] *= p->sign[l];
        p->earliest[l] = p->latest[l] = p->now[l];
        p->end[l] *= p->sign[l];
        p->size[l] = p->max_step[l];
        p->former[l] = p->steps[l] = p->blind[l] = p->cursor[l] = 0;
        p->stall[l].suspects = 0;
        p->strain[l] = p->snags[l] = p->doubted[l] = 0;
        p->grace[l] = p->youth[l] = -INFINITY;
        p->onset[l].time = NAN;
        p->onset[l].shape = p->onset[l].spread = 0;
        p->has_fired[l] = p->slides[l] = p->has_floor[l] = false;
        p->status[l] = probe[l] == 0 && l < count && p->is_wanted[l] != 0 ? GI_FINE : GI_NOT_FINITE;
    }
    if (GI_IS_RELATIVE)
        GI_EACH_VALUE (i)
            GI_AT(GI_FLOOR, i) = GI_LEAST_ERROR;
#if GI_HAS_EVENT
    gi_ode_event(job, system, t, GI_VECTOR_AT(GI_Y), t, p->event);
#endif
#if GI_HAS_TIMES
    gi_ode_when(job, system, t, t, p->cursor, p->when);
    GI_EACH p->when[l] *= p->sign[l];
#endif
}

/* As Hairer, Norsett and Wanner's II.4, less its trial step: a bad guess costs only one more.
 * With no atol it depends on no unit, and takes no notice of components that are 0. */
GI_INLINE void gi_ode_guess_size(const gi_function_job *job, gi_paths *p, const double *v) {
    gi_lanes state = {0}, rhs = {0}; /* their squares, over the tolerance's */
    GI_EACH_VALUE (i) {
        double weight = gi_ode_error_weight(job, p, v, GI_Y, i, l);
        weight = GI_IS_RELATIVE && GI_AT(GI_Y, i) == 0 ? 0 : weight;
        double y = weight * GI_AT(GI_Y, i), f = weight * GI_AT(GI_STAGE(0), i);
        state[l] = gi_fma(y, y, state[l]);
        rhs[l] = gi_fma(f, f, rhs[l]);
    }
    GI_EACH {
        double span = p->end[l] - p->now[l], steep = gi_lesser(rhs[l], 1e300);
        double size = gi_rough_root(steep * gi_rough_reciprocal(state[l] + 1e-300), 2);
        size = gi_lesser(state[l], steep) < 1e-10 ? 1e-4 * gi_lesser(span, 1) : size;
        size = gi_lesser(size, gi_rough_root(1e4 * steep, 2 * GI_TABLEAU.order));
        if (GI_IS_RELATIVE) {
            const double pace = span * sqrt(steep / (state[l] + 1e-300)); /* e-folds in the span */
            size = span / (gi_fma(gi_rough_root(p->rtol[l], GI_TABLEAU.order), pace, 100));
        }
        size = gi_greater(size, 1e3 * GI_ULP * fabs(p->now[l]) + 1e-15 * span);
        p->size[l] = gi_lesser(size, p->max_step[l]);
    }
}

/* Chooses the next try's length, and moves the lanes whose try has passed. */
GI_INLINE void gi_ode_control(gi_paths *p, double *v, const gi_flags moves) {
    gi_lanes resized;
    GI_EACH {
        double error = p->error[l], size = p->size[l], longest = p->max_step[l];
        double factor = 0.87 * gi_rough_root(gi_lesser(error, 1e30), 2 * GI_TABLEAU.order);
        factor = gi_within(factor, 0.2, p->former[l] <= 1 ? 10 : 1);
        double least = factor >= 1 ? size : 0; /* a step that a stop has cut short says little */
        resized[l] = gi_within(factor * (p->next[l] - p->now[l]), least, longest);
        resized[l] = GI_METHOD != GI_RK4 ? resized[l] : error == 0 ? size : 0;
    }
    GI_EACH p->steps[l] += (p->is_running[l] & (p->error[l] <= 1)) ? 1.0 : 0.0;
    if (GI_HAS_EVENT)
        GI_EACH p->is_running[l] &= !p->has_fired[l];
    if (GI_IS_RELATIVE)
        GI_EACH p->failures[l] = p->error[l] <= 1 ? 0 : p->failures[l] + 1;
    gi_take(p->former, p->error, p->is_running);
    gi_take(p->size, resized, p->is_running);
    gi_take(p->now, p->next, moves);
    GI_EACH p->is_running[l] &= (p->now[l] < p->stop[l]) & (p->steps[l] < p->limit[l]) &
                                (p->size[l] > gi_fma(4 * GI_ULP, fabs(p->now[l]), 1e-300));
    GI_EACH_EQUATION (i) {
        gi_take(GI_ROW_AT(GI_Y, i), GI_ROW_AT(GI_NEXT, i), moves);
        gi_take(GI_ROW_AT(GI_STAGE(0), i), GI_ROW_AT(GI_STAGE(GI_STAGES - 1), i), moves);
    }
}

/* A step that would leave a sliver of its stretch takes that too. */
GI_INLINE void gi_ode_step(const gi_function_job *job, const gi_system *system, gi_paths *p,
                           double *v, GI_MAYBE_UNUSED gi_sink sink) {
    GI_EACH {
        double now = p->now[l], size = p->size[l], stop = p->stop[l];
        p->next[l] = gi_fma(size, 1.0001, now) >= stop ? stop : now + size;
        p->step[l] = p->sign[l] * (p->next[l] - now);
    }
    p->is_delicate = GI_IS_RELATIVE && gi_paths_are_delicate(p);
    gi_ode_attempt(job, system, p, v);
#if GI_IS_RELATIVE
    if (p->is_delicate)
        gi_ode_excuse(job, system, p, v);
#endif
#if GI_HAS_GUARD
    gi_ode_guard(job, system, p, v);
#endif
#if GI_HAS_EVENT
    gi_ode_watch(job, system, p, v);
#endif
    gi_flags moves;
    GI_EACH moves[l] = p->is_running[l] & (p->error[l] <= 1) & !(GI_HAS_EVENT && p->has_fired[l]);
#if GI_HAS_EVENT
    gi_take(p->event, p->next_event, moves);
#endif
#if GI_HAS_TIMES
    gi_lanes until;
    GI_EACH until[l] = p->now[l];
    gi_take(until, p->next, moves);
    gi_ode_record(job, system, p, v, sink, until, false);
#endif
    gi_ode_control(p, v, moves);
}

/* Gives a status to the lanes that stopped short of their stretch's end. */
GI_INLINE void gi_ode_blame(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v, const gi_flags is_short) {
    gi_lanes t = {0};
    gi_ode_initial(job, system, t, t, t, GI_VECTOR_AT(GI_SPARE));
    GI_EACH if (is_short[l]) {
        double first = 0, last = 0, rhs = 0;
        GI_EACH_EQUATION (i) {
            first = gi_greater(fabs(GI_AT(GI_SPARE, i)), first);
            last = gi_greater(fabs(GI_AT(GI_Y, i)), last);
            rhs = gi_greater(fabs(GI_AT(GI_STAGE(0), i)), rhs);
        }
        first = GI_IS_RELATIVE && first > 0 ? first : gi_greater(first, 1);
        /* NaN from a large y is an overflow only if y is huge, or is changing fast. */
        bool is_outside = isnan(p->former[l]) && last < 1e100 &&
                          rhs * (p->now[l] - p->start[l]) < 1e6 * last && GI_METHOD != GI_RK4;
        p->status[l] = p->steps[l] >= p->limit[l]          ? GI_LIMIT
                       : last > 1e6 * first && !is_outside ? GI_DIVERGENT
                       : isnan(p->former[l])               ? GI_NOT_FINITE
                                                           : GI_ROUNDOFF;
    }
}

/* Solves the first `count` lanes. It leaves the user's time in `now`, and the state in GI_Y, which
 * is NaN after a failure. */
GI_INLINE void gi_ode_run(const gi_function_job *job, const gi_system *system, gi_paths *p,
                          double *v, gi_sink sink, int count) {
    gi_ode_start(job, system, p, v, count);
    int turn = 0;
    for (bool is_first = true;; is_first = false) {
        gi_flags has_started, is_short;
        GI_EACH has_started[l] = p->is_running[l] =
            p->status[l] == GI_FINE && !p->has_fired[l] && p->now[l] < p->end[l];
        if (!gi_any(has_started))
            break;
        gi_ode_find_stops(job, system, p);
        gi_lanes t;
        gi_paths_time(p, 0, t);
        gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_STAGE(0)));
        if (is_first && GI_METHOD != GI_RK4)
            gi_ode_guess_size(job, p, v);
        GI_EACH p->is_running[l] &= p->steps[l] < p->limit[l];
        p->tries = 0;
        GI_EACH p->failures[l] = 0;
        while (gi_any(p->is_running) && !gi_gives_up(job, turn, GI_IS_SMALL ? 256 : 2)) {
            gi_ode_step(job, system, p, v, sink);
            turn = (turn + 1) & 255;
            p->tries = (p->tries + 1) & 255;
        }

        GI_EACH is_short[l] = has_started[l] && !p->has_fired[l] && p->now[l] < p->stop[l];
#if GI_HAS_EVENT
        GI_EACH has_started[l] &= p->has_fired[l];
        if (gi_any(has_started))
            gi_ode_locate(job, system, p, v, sink, has_started);
#endif
        if (gi_any(is_short))
            gi_ode_blame(job, system, p, v, is_short);
    }
#if GI_HAS_TIMES
    gi_ode_record_rest(job, system, p, v, sink, count);
#endif
    GI_EACH p->now[l] *= p->sign[l];
    GI_EACH if (p->status[l] != GI_FINE) GI_EACH_EQUATION (i) GI_AT(GI_Y, i) = NAN;
}

/* A whole solve, as a traced function calls it. It sets each lane's address of its results in the
 * workspace. The vectors of a system that is not small come before those. */
GI_LANES_FORM void gi_ode_solve(const gi_function_job *job, const gi_system *system, int count,
                                double *address, int *failed) {
    double local[GI_IS_SMALL ? GI_WORDS * GI_LANES : 1];
    double *work = gi_workspace(job) + GI_RECORD * GI_WORK_STRIDE, *v = GI_IS_SMALL ? local : work;
    double *record = work + (GI_IS_SMALL ? 0 : GI_WORDS * GI_WORK_STRIDE);
    gi_sink sink = {record + (GI_LAST_STATE + GI_EQUATIONS) * GI_WORK_STRIDE, 1, GI_WORK_STRIDE};
    gi_paths paths;
    gi_ode_run(job, system, &paths, v, sink, count);
    GI_EACH {
        bool is_wanted = l < count && paths.is_wanted[l] != 0;
        failed[l] = gi_worse(failed[l], is_wanted ? paths.status[l] : GI_FINE);
        address[l] = (double)(record + (l < count ? l : 0) - job->work);
        record[GI_REACHED * GI_WORK_STRIDE + l] = paths.now[l];
        record[GI_STEPS * GI_WORK_STRIDE + l] = paths.steps[l];
        record[GI_OUTCOME * GI_WORK_STRIDE + l] = paths.status[l];
        record[GI_FIRED * GI_WORK_STRIDE + l] = paths.has_fired[l] ? 1 : 0;
        GI_EACH_EQUATION (i)
            record[(GI_LAST_STATE + i) * GI_WORK_STRIDE + l] = GI_AT(GI_Y, i);
    }
}
