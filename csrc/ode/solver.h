/* From the start of some trajectories to their end, by one method. Generated code includes this
 * once for each method of each of its systems: see ode/paths.h.
 *
 * Time is cut into stretches on which f is smooth and no event comes, and all lanes finish one
 * before any starts the next. A lane that is not running repeats its last try and keeps nothing of
 * it. So the stages of a step that met an event are still there when the others have finished. */

#if GI_VECTORS * GI_ROWS + GI_EVENT_ROWS * GI_EVENTS != GI_WORDS
#error "gpuint/_codegen/emit_system.py has counted the words differently"
#endif

/* For function/items.h. */
#if GI_HAS_GUARD || GI_IS_RELATIVE
#define GI_HAS_RARE_PATHS
#endif
#if (GI_VECTORS - GI_IS_RELATIVE) * GI_EQUATIONS > 64
#define GI_HAS_WIDE_SYSTEM
#endif

// clang-format off: each of these uses some before it
#include "ode/stages.h"
#include "ode/stops.h"
#include "ode/dense.h"
#include "ode/results.h"
#if GI_HAS_GUARD
#include "ode/guard.h"
#endif
#if GI_ENTRIES && defined(GI_ITEM_THREADS)
#include "ode/group_sparse.h"
#elif GI_METHOD == GI_RODAS && defined(GI_ITEM_THREADS)
#include "ode/group_dense.h"
#elif GI_ENTRIES
#include "ode/sparse.h"
#elif GI_METHOD == GI_RODAS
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
#if GI_STIFFNESS != GI_IGNORED
#include "ode/stiffness.h"
#endif
#include "ode/layers.h"
#if GI_HAS_CROSSINGS
#include "ode/crossings.h"
#endif
#if GI_EVENTS
#include "ode/events.h"
#endif
#if GI_HAS_JUMPS || GI_HAS_IMPULSES
#include "ode/jumps.h"
#endif
#include "ode/steps.h"
// clang-format on

GI_INLINE void gi_ode_start(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v, const gi_order_of_paths *order) {
    gi_lanes t;
    gi_ode_pose(job, system, p);
    GI_EACH t[l] = p->start[l];
    gi_ode_initial(job, system, t, t, t, GI_VECTOR_AT(GI_Y));
    p->item = order->item;
    p->watches = order->watches;
    GI_EACH {
        p->now[l] = p->next[l] = p->stop[l] = p->start[l] *= p->sign[l];
        p->earliest[l] = p->latest[l] = p->now[l];
        p->end[l] *= p->sign[l];
        p->size[l] = p->later_size[l] = p->max_step[l];
        p->limit[l] = gi_lesser(order->budget[l], p->limit[l]);
        p->former[l] = p->steps[l] = p->blind[l] = p->origin[l] = 0;
        p->cursor[l] = p->when[l] = 0;
        p->stall[l].suspects = 0;
        p->strain[l] = p->snags[l] = p->doubted[l] = p->stiffness[l] = p->forecast[l] = 0;
        p->grace[l] = p->youth[l] = -INFINITY;
        p->onset[l].time = NAN;
        p->onset[l].shape = p->onset[l].spread = 0;
        p->has_fired[l] = p->has_stopped[l] = p->is_endless[l] = false;
        p->slides[l] = p->has_floor[l] = p->has_crossed[l] = false;
        p->stride[l] = p->delays[l] = 0;
    }
#if GI_EVENTS
    gi_ode_start_events(job, system, p, v);
#endif
    gi_lanes probe; /* NaN unless all is finite */
    GI_EACH probe[l] = 0 * (p->end[l] - p->start[l]);
    GI_EACH_VALUE (i)
        probe[l] = gi_fma(0, GI_AT(GI_Y, i), probe[l]);
    bool is_futile =
        GI_STIFFNESS == GI_REPORTED && gi_atomic_load(&job->counters->needs_rodas) != 0;
    GI_OVER_GROUP(SUM, probe[0]);
    GI_ANY_OF_GROUP(is_futile);
    GI_EACH {
        const bool is_wanted = order->is_due[l] && p->is_wanted[l] != 0 && !is_futile;
        p->status[l] = probe[l] == 0 && is_wanted ? GI_FINE : GI_NOT_FINITE;
    }
    if (GI_IS_RELATIVE)
        GI_EACH_VALUE (i) {
            GI_AT(GI_FLOOR, i) = GI_LEAST_ERROR;
            GI_AT(GI_PEAK, i) = fabs(GI_AT(GI_Y, i));
        }
#if GI_HAS_SCALES && !GI_IS_RELATIVE
    gi_ode_scales(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_FLOOR)); /* the atols */
#endif
#if GI_HAS_TIMES
    gi_ode_find_when(job, system, p);
#endif
#if GI_HAS_IMPULSES
    gi_ode_start_impulses(job, system, p);
#endif
}

/* Says whether any lane has further to go, and makes those ready for their next stretch. */
GI_INLINE bool gi_ode_resume(const gi_function_job *job, const gi_system *system, gi_paths *p,
                             double *v, bool is_first) {
    GI_EACH {
        const bool goes_on = p->status[l] == GI_FINE && !p->has_stopped[l];
        if (goes_on && p->is_endless[l] && p->now[l] >= p->end[l]) {
            p->end[l] = gi_paths_far_end(p->start[l], p->now[l]);
            p->status[l] = p->now[l] < p->end[l] ? GI_FINE : GI_LIMIT;
        }
        p->is_running[l] = goes_on && p->now[l] < p->end[l];
    }
#if GI_HAS_JUMPS || GI_HAS_IMPULSES
    gi_ode_leap(job, system, p, v, is_first);
#endif
    if (!gi_any(p->is_running))
        return false;
#if GI_HAS_CROSSINGS && GI_HAS_BREAKS + GI_HAS_SWITCHES
    gi_lanes behind;
    gi_paths_time(p, 0, behind);
#endif
    gi_ode_find_stops(job, system, p);
    gi_lanes t;
    gi_paths_time(p, 0, t);
#if GI_HAS_CROSSINGS && GI_HAS_BREAKS + GI_HAS_SWITCHES
    gi_ode_cross_stop(job, system, p, v, behind, t);
#endif
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_STAGE(0)));
    if (is_first && GI_METHOD != GI_RK4)
        gi_ode_guess_size(job, p, v);
    return true;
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
        GI_OVER_GROUP(AMAX, first);
        GI_OVER_GROUP(AMAX, last);
        GI_OVER_GROUP(AMAX, rhs);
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

/* Listens for Ctrl-C on every few tries. */
GI_INLINE bool gi_ode_gives_up(const gi_function_job *job, int turn) {
    if (turn % GI_TRIES_UNHEARD != GI_TRIES_UNHEARD - 1)
        return false;
    bool gives_up = gi_cancelled(&job->cancel);
    GI_ANY_OF_GROUP(gives_up);
    return gives_up;
}

/* Solves the trajectories that are due, and delivers their results. */
GI_LANES_FORM void gi_ode_run(const gi_function_job *job, const gi_system *system,
                              gi_order_of_paths *order) {
    double local[GI_IS_SMALL ? GI_WORDS * GI_LANES : 1] GI_ALIGNED;
    double *v = GI_IS_SMALL ? local : GI_WORKSPACE_VECTORS;
    gi_paths paths, *p = &paths;
    gi_ode_start(job, system, p, v, order);
    int turn = 0;
    for (bool is_first = true; gi_ode_resume(job, system, p, v, is_first); is_first = false) {
        gi_flags has_started, is_short;
        GI_EACH {
            has_started[l] = p->is_running[l];
            p->is_running[l] &= p->steps[l] < p->limit[l];
            p->failures[l] = 0;
        }
        p->tries = 0;
        bool gives_up = false;
        while (gi_any(p->is_running) && !(gives_up = gi_ode_gives_up(job, turn))) {
            gi_ode_step(job, system, p, v);
            turn = (turn + 1) & 255;
            p->tries = (p->tries + 1) & 255;
        }

        GI_EACH {
            is_short[l] = has_started[l] && !p->has_fired[l] && p->now[l] < p->stop[l];
            p->status[l] = p->forecast[l] > 0 || gives_up ? GI_LIMIT : p->status[l];
            is_short[l] &= p->status[l] == GI_FINE;
        }
#if GI_EVENTS
        if (gi_any(p->has_fired))
            gi_ode_locate(job, system, p, v);
#endif
        if (GI_METHOD != GI_RK4 && gi_any(is_short))
            gi_ode_enter_layers(job, system, p, v, is_short);
        if (gi_any(is_short))
            gi_ode_blame(job, system, p, v, is_short);
        gi_ode_leave_layers(job, system, p, v);
    }
    gi_ode_deliver(job, system, p, v, order);
}
