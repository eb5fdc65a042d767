/* Leaps of the state: the impulses, and the events' jumps. ode/solver.h includes this for each
 * system.
 *
 * A jump often leaves its event at 0, or within rounding of that (GI_BAND), as a bounce does. A
 * next zero that came within one step would then pass unseen, and a ball would fall through the
 * floor. So GI_SIDE has the side that the event is heading for, and no step passes that takes it to
 * the other, by more than GI_SLACK. Where events pile up, the steps vanish. */

#if GI_HAS_IMPULSES

/* Finds the impulse that follows the present one in some lanes, in the order of time and then of
 * index. That takes a search through all of them, unless they are sorted. */
GI_INLINE void gi_ode_next_impulse(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   const gi_flags lanes) {
    gi_lanes cursor, time, first, impact;
    GI_EACH first[l] = impact[l] = INFINITY;
    for (int64_t j = 0; j < (p->are_sorted ? 1 : GI_IMPULSES); j++) {
        GI_EACH cursor[l] = p->are_sorted ? p->impulse[l] + 1 : (double)j;
        gi_ode_impulse_time(job, system, cursor, cursor, cursor, time);
        GI_EACH {
            time[l] *= p->sign[l];
            const bool follows = (time[l] > p->impact[l]) |
                                 ((time[l] == p->impact[l]) & (cursor[l] > p->impulse[l]));
            first[l] = (follows & (time[l] < impact[l])) ? cursor[l] : first[l];
            impact[l] = follows ? gi_lesser(time[l], impact[l]) : impact[l];
        }
    }
    gi_take(p->impulse, first, lanes);
    gi_take(p->impact, impact, lanes);
}

/* Sorted ones may have times before the start, and NaN at their end. */
GI_INLINE void gi_ode_start_impulses(const gi_function_job *job, const gi_system *system,
                                     gi_paths *p) {
    gi_lanes cursor, time, last;
    gi_flags is_unsorted = {0}, all;
    GI_EACH {
        last[l] = -INFINITY;
        p->impulse[l] = -1;
        p->impact[l] = p->start[l];
        all[l] = true;
    }
    for (int64_t j = 0; j < GI_IMPULSES; j++) {
        GI_EACH cursor[l] = (double)j;
        gi_ode_impulse_time(job, system, cursor, cursor, cursor, time);
        GI_EACH {
            time[l] = isnan(time[l]) ? INFINITY : p->sign[l] * time[l];
            is_unsorted[l] |= time[l] < last[l];
            p->impulse[l] = time[l] < p->start[l] ? cursor[l] : p->impulse[l];
            last[l] = time[l];
        }
    }
    p->are_sorted = !gi_any(is_unsorted);
    GI_EACH p->impulse[l] = p->are_sorted ? p->impulse[l] : -1;
    gi_ode_next_impulse(job, system, p, all);
}

/* Adds the impulses of the present time, in the lanes that have one. */
GI_INLINE void gi_ode_add_impulses(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   double *v, const gi_flags lanes) {
    gi_flags is_due;
    gi_lanes t;
    GI_EACH is_due[l] = lanes[l];
    gi_paths_time(p, 0, t);
    while (gi_any(is_due)) {
        gi_ode_amounts(job, system, t, GI_VECTOR_AT(GI_Y), p->impulse, GI_VECTOR_AT(GI_SPARE));
        GI_EACH_EQUATION (i) {
            GI_EACH GI_AT(GI_SPARE, i) += GI_AT(GI_Y, i);
            gi_take(GI_ROW_AT(GI_Y, i), GI_ROW_AT(GI_SPARE, i), is_due);
        }
        gi_ode_next_impulse(job, system, p, is_due);
        GI_EACH is_due[l] &= p->impact[l] == p->now[l];
    }
}

#endif

#if GI_HAS_JUMPS

/* Sets a row to the rates at which the events change, in the direction of the integration. */
GI_LANES_FORM void gi_ode_read_slopes(const gi_function_job *job, const gi_system *system,
                                      const gi_paths *p, double *v, int row) {
    gi_lanes t;
    GI_EACH t[l] = p->sign[l] * gi_fma(4 * GI_ULP, fabs(p->now[l]), p->now[l]);
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_SEED));
    GI_EACH t[l] = p->sign[l] * p->now[l];
    gi_ode_slope(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_EVENTS_AT(row));
    GI_EACH_EVENT (k)
        GI_OF(row, k) *= p->sign[l];
}

/* Whether an event goes on through 0 after its own jump, given its slopes towards the far side and
 * its mean slope over the last step. The last bounces are slower than the error of the velocity, so
 * the first slope may have either sign. What a jump has only mirrored, or all but stopped, stays on
 * the side that it came from. */
GI_INLINE bool gi_ode_passes_through(double before, double after, double mean) {
    const bool is_unchanged = fabs(after - before) < 1e-3 * fabs(before);
    return fabs(after) > 1e-5 * mean && (is_unchanged || after > gi_greater(-4 * before, 0));
}

/* Sets GI_SIDE of an event that a leap has left at 0, by its slopes in GI_MIDDLE and GI_QUARTER.
 * Returns whether it has a jump, and another leap has sent it across 0 again. */
GI_INLINE bool gi_ode_turn(const gi_paths *p, double *v, int k, int l, bool is_cause) {
    const double side = copysign(1.0, GI_OF(GI_SIDE, k)), way = side * GI_OF(GI_DIRECTION, k);
    const double before = side * GI_OF(GI_MIDDLE, k), after = side * GI_OF(GI_QUARTER, k);
    const bool turns = is_cause ? !gi_ode_passes_through(before, after, fabs(GI_OF(GI_WEIGHT, k)))
                                : GI_OF(GI_DUE, k) == 0 && before >= 0 && after < 0;
    if (GI_METHOD != GI_RODAS && is_cause) /* a stiff component may first lose its error */
        GI_OF(GI_SLACK, k) = gi_greater(-after, 0) * gi_lesser(p->size[l], p->now[l] - p->start[l]);
    GI_OF(GI_SLACK, k) = turns ? 0 : GI_OF(GI_SLACK, k);
    GI_OF(GI_SIDE, k) = turns ? -side : side;
    return turns && !is_cause && GI_OF(GI_JUMPS, k) != 0 && (way < 0 || (way == 0 && before > 0));
}

#endif

#if GI_EVENTS

/* Reads the events anew after a leap, whose `cause` is an event's index, or -1 for an impulse.
 * One that it has carried across 0 fires, if it `counts`. A jump does that only to another event
 * that has a direction, or each bounce would count as a turning point. */
GI_INLINE void gi_ode_review_events(const gi_function_job *job, const gi_system *system,
                                    gi_paths *p, double *v, const gi_flags lanes,
                                    const double *cause, bool counts) {
    gi_ode_read_events(job, system, p, v, GI_AFTER);
    GI_EACH_EVENT (k)
        if (lanes[l]) {
            const double side = GI_OF(GI_SIDE, k), due = GI_OF(GI_DUE, k), b = GI_OF(GI_AFTER, k);
            const double a = side != 0 ? side : GI_OF(GI_BEFORE, k);
            const bool stays =
                side != 0 && (b == GI_OF(GI_BEFORE, k) || fabs(b) <= GI_OF(GI_BAND, k));
            bool fires = counts && due == 0 && (cause[l] < 0 || GI_OF(GI_DIRECTION, k) != 0) &&
                         gi_ode_crosses(v, k, l, a, b);
#if GI_HAS_JUMPS
            fires = stays ? gi_ode_turn(p, v, k, l, cause[l] == k) : fires;
#endif
            GI_OF(GI_SIDE, k) = stays                   ? GI_OF(GI_SIDE, k)
                                : fires && GI_HAS_JUMPS ? copysign(1.0, b - a)
                                                        : 0;
            GI_OF(GI_BEFORE, k) = b;
            GI_OF(GI_DUE, k) = cause[l] == k ? 0 : due;
            if (fires)
                gi_ode_note_event(job, p, v, k, l, p->now[l], GI_Y);
        }
}

#endif

#if GI_HAS_JUMPS

/* Sets `cause` to the first event whose jump is due, and says which lanes have one. */
GI_INLINE bool gi_ode_next_jump(const gi_paths *p, const double *v, double *cause, gi_flags lanes) {
    GI_EACH cause[l] = GI_EVENTS;
    GI_EACH_EVENT (k)
        cause[l] = GI_OF(GI_DUE, k) != 0 ? gi_lesser(k, cause[l]) : cause[l];
    GI_EACH lanes[l] = cause[l] < GI_EVENTS && p->status[l] == GI_FINE && !p->has_stopped[l];
    return gi_any(lanes);
}

#endif

/* Makes all the leaps of the present time: first the jumps, then the impulses, and then the jumps
 * that those have set off. A value of t_eval at this time sees the state before them. */
GI_LANES_FORM void gi_ode_leap(const gi_function_job *job, const gi_system *system, gi_paths *p,
                               double *v, GI_MAYBE_UNUSED bool is_first) {
    gi_flags has_leapt = {0};
    for (;;) {
        gi_flags lanes = {0};
        gi_lanes cause;
        bool is_jump = false;
#if GI_HAS_JUMPS
        is_jump = gi_ode_next_jump(p, v, cause, lanes);
#endif
        GI_EACH if (GI_HAS_IMPULSES && !is_jump) {
            lanes[l] = p->is_running[l] && p->origin[l] == 0 && p->impact[l] == p->now[l];
            cause[l] = -1;
        }
        if (!gi_any(lanes))
            break;
#if GI_HAS_TIMES
        gi_ode_record_here(job, system, p, v, lanes, false);
#endif
#if GI_HAS_JUMPS
        gi_ode_read_slopes(job, system, p, v, GI_MIDDLE);
        if (is_jump) {
            gi_lanes t;
            GI_EACH t[l] = p->sign[l] * p->now[l];
            if (GI_HAS_CROSSINGS) /* a switch at this time is yet to be passed */
                gi_paths_time(p, 0, t);
            gi_ode_jump(job, system, t, GI_VECTOR_AT(GI_Y), cause, GI_VECTOR_AT(GI_SPARE));
            GI_EACH_EQUATION (i)
                gi_take(GI_ROW_AT(GI_Y, i), GI_ROW_AT(GI_SPARE, i), lanes);
        }
#endif
#if GI_HAS_IMPULSES
        if (!is_jump)
            gi_ode_add_impulses(job, system, p, v, lanes);
#endif
#if GI_HAS_JUMPS
        gi_ode_read_slopes(job, system, p, v, GI_QUARTER);
#endif
#if GI_EVENTS
        gi_ode_review_events(job, system, p, v, lanes, cause, !is_first);
#endif
        gi_lanes probe = {0};
        GI_EACH_VALUE (i)
            probe[l] = gi_fma(0, GI_AT(GI_Y, i), probe[l]);
        GI_OVER_GROUP(SUM, probe[0]);
        GI_EACH {
            p->status[l] = lanes[l] && probe[l] != 0 ? GI_NOT_FINITE : p->status[l];
            p->is_running[l] &= p->status[l] == GI_FINE && !p->has_stopped[l];
            p->slides[l] &= !lanes[l];
            has_leapt[l] |= lanes[l];
        }
    }
#if GI_IS_RELATIVE
    gi_ode_raise_peaks(v, has_leapt);
#endif
}
