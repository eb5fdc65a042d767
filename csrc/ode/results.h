/* Where a trajectory's results go, and its values at t_eval. ode/solver.h includes this for each
 * system.
 *
 *     GI_REACHED                 the time at which it ended
 *     GI_STEPS, GI_OUTCOME       only of an inner solve
 *     GI_STATES                  by equation, time and part: at t_eval, or else at the end
 *     GI_EVENT_TIMES             by event and zero
 *     GI_EVENT_STATES            by event, zero, equation and part
 *
 * An inner solve leaves them in the workspace, in this order. The outermost has an array for each.
 */

GI_INLINE double *gi_ode_result(const gi_function_job *job, const gi_paths *p, int kind, int l,
                                int64_t place) {
    const int64_t states = GI_EQUATIONS * (GI_HAS_TIMES ? GI_TIMES : 1);
    const int64_t zeros = GI_EVENTS * GI_CAPACITY, item = p->item + l;
    if (GI_IS_INNER) {
        place += gi_min(kind, GI_STATES) + (kind > GI_STATES) * states;
        place += (kind > GI_EVENT_TIMES) * zeros;
        return gi_workspace(job) + (GI_RESULTS_AT + place) * GI_WORK_STRIDE + l;
    }
    return kind == GI_REACHED       ? job->extra[0] + item
           : kind == GI_STATES      ? job->value + item * states + place
           : kind == GI_EVENT_TIMES ? job->extra[1] + item * zeros + place
                                    : job->extra[2] + item * zeros * GI_EQUATIONS + place;
}

#if GI_HAS_TIMES

/* Looks up the next of t_eval, which is NaN after the last, and where NaN pads them. */
GI_INLINE void gi_ode_find_when(const gi_function_job *job, const gi_system *system, gi_paths *p) {
    gi_ode_when(job, system, p->cursor, p->cursor, p->cursor, p->when);
    GI_EACH p->when[l] = p->sign[l] * p->when[l] - p->origin[l];
}

GI_INLINE bool gi_ode_is_padding(const gi_function_job *job, const gi_paths *p, int l) {
    return isnan(p->when[l]) & (p->cursor[l] < (double)GI_TIMES);
}

/* Delivers GI_SPARE as the state at that time, in the lanes that are due. */
GI_INLINE void gi_ode_move_cursor(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                  const double *v, const gi_flags is_due) {
    GI_EACH if (is_due[l]) {
        GI_EACH_EQUATION (i) {
            int64_t place = GI_EQUATION(i) / GI_PARTS_OF_Y * GI_TIMES + (int64_t)p->cursor[l];
            place = place * GI_PARTS_OF_Y + GI_EQUATION(i) % GI_PARTS_OF_Y;
            *gi_ode_result(job, p, GI_STATES, l, place) = GI_AT(GI_SPARE, i);
        }
        p->cursor[l]++;
    }
    gi_ode_find_when(job, system, p);
}

/* Records the times from the step's start to just before `until`. */
GI_INLINE void gi_ode_record(const gi_function_job *job, const gi_system *system, gi_paths *p,
                             double *v, const double *until, bool is_fitted) {
    for (;; is_fitted = true) {
        gi_flags is_due;
        GI_EACH is_due[l] = ((p->when[l] >= p->now[l]) & (p->when[l] < until[l])) |
                            (gi_ode_is_padding(job, p, l) & (p->now[l] < until[l]));
        if (!gi_any(is_due))
            return;
        if (!is_fitted)
            gi_ode_fit_rest(job, system, p, v);
        gi_lanes fraction;
        GI_EACH fraction[l] = (p->when[l] - p->now[l]) / (p->next[l] - p->now[l]);
        gi_ode_interpolate(v, fraction, GI_TERMS);
        gi_ode_move_cursor(job, system, p, v, is_due);
    }
}

/* Records the present time in some lanes, and if it `is_last` NaN for later ones. Times that are
 * traced or on a GPU have not been checked, and a lane fails if they are out of order or of range.
 */
GI_LANES_FORM void gi_ode_record_here(const gi_function_job *job, const gi_system *system,
                                      gi_paths *p, double *v, const gi_flags lanes, bool is_last) {
    for (;;) {
        gi_flags is_due;
        GI_EACH {
            const bool is_here = p->when[l] == p->now[l], is_padding = gi_ode_is_padding(job, p, l);
            const bool is_later = p->has_stopped[l] && p->when[l] > p->now[l];
            is_due[l] =
                lanes[l] && p->cursor[l] < (double)GI_TIMES && (is_last || is_here || is_padding);
            if (is_due[l] && !is_here && !is_later && !is_padding && p->status[l] == GI_FINE)
                p->status[l] = GI_NOT_FINITE;
        }
        if (!gi_any(is_due))
            return;
        GI_EACH_VALUE (i)
            GI_AT(GI_SPARE, i) = p->when[l] == p->now[l] ? GI_AT(GI_Y, i) : NAN;
        gi_ode_move_cursor(job, system, p, v, is_due);
    }
}

#endif

/* Delivers a vector as the state at a zero of an event, or NaN if the time is that. */
GI_INLINE void gi_ode_deliver_zero(const gi_function_job *job, const gi_paths *p, const double *v,
                                   int vector, int64_t zero, double time, int l) {
    *gi_ode_result(job, p, GI_EVENT_TIMES, l, zero) = time;
    GI_EACH_EQUATION (i)
        *gi_ode_result(job, p, GI_EVENT_STATES, l, zero * GI_EQUATIONS + GI_EQUATION(i)) =
            isnan(time) ? NAN : GI_AT(vector, i);
}

/* Delivers all that remains at the end. */
GI_INLINE void gi_ode_deliver(const gi_function_job *job, GI_MAYBE_UNUSED const gi_system *system,
                              gi_paths *p, double *v, gi_order_of_paths *order) {
#if GI_HAS_TIMES
    gi_ode_record_here(job, system, p, v, order->is_due, true);
#endif
    GI_EACH if (order->is_due[l]) {
        *gi_ode_result(job, p, GI_REACHED, l, 0) = p->sign[l] * p->now[l];
        if (GI_IS_INNER) {
            *gi_ode_result(job, p, GI_STEPS, l, 0) = p->steps[l];
            *gi_ode_result(job, p, GI_OUTCOME, l, 0) = p->status[l];
        }
        if (!GI_HAS_TIMES)
            GI_EACH_EQUATION (i)
                *gi_ode_result(job, p, GI_STATES, l, GI_EQUATION(i)) =
                    p->status[l] == GI_FINE ? GI_AT(GI_Y, i) : NAN;
        GI_RANGE (k, 0, GI_EVENTS)
            for (int64_t zero = (int64_t)GI_OF(GI_COUNT, k); zero < GI_CAPACITY; zero++)
                gi_ode_deliver_zero(job, p, v, GI_Y, k * GI_CAPACITY + zero, NAN, l);
        order->status[l] = p->is_wanted[l] != 0 ? p->status[l] : GI_FINE;
        order->steps[l] = p->steps[l];
        if (GI_STIFFNESS != GI_IGNORED && order->watches)
            order->forecast[l] = p->forecast[l];
    }
}
