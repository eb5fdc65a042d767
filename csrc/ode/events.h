/* Finding the zeros of the event functions. ode/solver.h includes this for each system. */

/* Sets a row to their values at the present state. */
GI_INLINE void gi_ode_read_events(const gi_function_job *job, const gi_system *system,
                                  const gi_paths *p, double *v, int row) {
    gi_lanes t;
    GI_EACH t[l] = gi_paths_user_time(p, p->now[l], l);
    gi_ode_event(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_EVENTS_AT(row));
}

/* And at fractions of the step, by some terms of its dense output. */
GI_INLINE void gi_ode_sample_events(const gi_function_job *job, const gi_system *system,
                                    const gi_paths *p, double *v, const double *fraction, int terms,
                                    int row) {
    gi_lanes t;
    GI_EACH t[l] = gi_paths_user_time(p, gi_fma(fraction[l], p->next[l] - p->now[l], p->now[l]), l);
    gi_ode_interpolate(v, fraction, terms);
    gi_ode_event(job, system, t, GI_VECTOR_AT(GI_SPARE), t, GI_EVENTS_AT(row));
}

/* An infinite span needs an event that stops it. */
GI_INLINE void gi_ode_start_events(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   double *v) {
    gi_ode_rules(job, system, p->now, p->now, p->now, GI_EVENTS_AT(GI_DIRECTION));
    gi_ode_read_events(job, system, p, v, GI_BEFORE);
    GI_EACH_EVENT (k) {
        GI_OF(GI_AFTER, k) = GI_OF(GI_WEIGHT, k) = GI_OF(GI_COUNT, k) = 0;
        GI_OF(GI_DUE, k) = GI_OF(GI_SIDE, k) = GI_OF(GI_BAND, k) = GI_OF(GI_SLACK, k) = 0;
        p->is_endless[l] |= (GI_OF(GI_TERMINAL, k) > 0) & (p->end[l] == INFINITY);
    }
    GI_EACH p->end[l] = p->is_endless[l] ? gi_paths_far_end(p->start[l], p->now[l]) : p->end[l];
}

/* An event's value at the step's start. It is 0 where a jump has left it within rounding of that.
 */
GI_INLINE double gi_ode_event_before(const double *v, int k, int l) {
    return GI_HAS_JUMPS && GI_OF(GI_SIDE, k) != 0 ? 0 : GI_OF(GI_BEFORE, k);
}

/* An event with a jump and a direction is a contact, which also fires when it leaves 0 that way. */
GI_INLINE bool gi_ode_crosses(const double *v, int k, int l, double a, double b) {
    const double direction = GI_OF(GI_DIRECTION, k);
    const bool is_contact = GI_HAS_JUMPS && GI_OF(GI_JUMPS, k) != 0 && GI_OF(GI_SIDE, k) == 0;
    return ((a < 0) & (b >= 0) & (direction >= 0)) | ((a > 0) & (b <= 0) & (direction <= 0)) |
           (is_contact & (a == 0) & (direction != 0) & (copysign(1.0, direction) * b > 0));
}

/* Fails a try that takes an event to the wrong side after its jump: see ode/jumps.h. From then on,
 * so does one that is too short to show it on the right side. */
GI_INLINE bool gi_ode_sinks(const gi_paths *p, double *v, int k, int l) {
    const double side = GI_OF(GI_SIDE, k), after = GI_OF(GI_AFTER, k);
    const bool is_out = side * after > -GI_OF(GI_SLACK, k);
    const bool turns = side * (after - GI_OF(GI_BEFORE, k)) < 0;
    const bool is_seen = p->is_running[l] & (p->error[l] <= 1) & turns & !is_out;
    GI_OF(GI_SIDE, k) = is_seen ? copysign(2.0, side) : side;
    return (!is_out) & (turns | (fabs(side) == 2));
}

/* Sets has_fired where a step that passes crosses a zero.
 *
 * Two zeros within a step would cancel. So the step fails unless four samples show that it clearly
 * crosses 0 once, or clearly stays away, as they do for certain if the function is convex or a
 * cubic. What is finer than that is the guard's to find.
 * A step that is tiny already is let through, or a function that only touches 0, or jumps, would
 * never be passed. A zero within rounding of the start, as on going on from an event, is the start.
 */
GI_INLINE void gi_ode_watch(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v) {
    gi_lanes t, fraction;
    GI_EACH {
        t[l] = gi_paths_user_time(p, p->next[l], l);
        fraction[l] = 0.5;
    }
    gi_ode_event(job, system, t, GI_VECTOR_AT(GI_NEXT), t, GI_EVENTS_AT(GI_QUARTER));
    gi_ode_sample_events(job, system, p, v, fraction, 3, GI_MIDDLE);
    gi_flags any_is_near = {0};
    GI_EACH_EVENT (k) {
        GI_OF(GI_AFTER, k) = p->has_fired[l] ? GI_OF(GI_AFTER, k) : GI_OF(GI_QUARTER, k);
        any_is_near[l] |=
            p->is_running[l] &
            gi_is_near_zero(GI_OF(GI_BEFORE, k), GI_OF(GI_MIDDLE, k), GI_OF(GI_AFTER, k));
    }
    GI_EACH fraction[l] = 0.25;
    if (gi_any(any_is_near))
        gi_ode_sample_events(job, system, p, v, fraction, 3, GI_QUARTER);
    GI_EACH_EVENT (k) {
        const double before = GI_OF(GI_BEFORE, k), middle = GI_OF(GI_MIDDLE, k);
        const double b = GI_OF(GI_AFTER, k), length = p->next[l] - p->now[l];
        /* Eight times the fourth sample's distance from the parabola. */
        const double off = fabs(3 * before + 6 * middle - b - 8 * GI_OF(GI_QUARTER, k));
        const double twist = gi_is_near_zero(before, middle, b) ? off : 0;
        const double reach = 128 * GI_ULP * fabs(p->start[l]) * fabs(middle - before);
        const bool is_start = (p->now[l] == p->start[l]) & (fabs(before) * length < reach);
        const double a = is_start ? 0 : gi_ode_event_before(v, k, l), side = copysign(1.0, middle);
        const double sag = side * (a + b - 2 * middle), bend = fabs(sag) + twist;
        const double nearest = gi_lesser(side * a, side * b), elapsed = p->now[l] - p->start[l];
        const double tiny = 0x1p-30 * elapsed + 256 * GI_ULP * fabs(p->now[l]) + 1e-290;
        bool is_clear = ((fabs(b - a) >= 3 * bend) & ((nearest <= 0) | (sag <= 0))) |
                        (nearest > bend) |
                        ((a == 0) & ((side * b >= side * middle) | (middle == 0))) |
                        (length <= tiny) | (GI_METHOD == GI_RK4);
        if (GI_HAS_JUMPS)
            is_clear &= !gi_ode_sinks(p, v, k, l);
        const double error = gi_maximum(p->error[l], is_clear ? 0 : 1e4);
        p->error[l] = isnan(fabs(a) + fabs(b)) ? NAN : error;
        const double weight = gi_ode_crosses(v, k, l, a, b) ? copysign(1.0, a - b) : 0;
        GI_OF(GI_WEIGHT, k) = p->has_fired[l] ? GI_OF(GI_WEIGHT, k) : weight;
    }
    GI_EACH_EVENT (k)
        p->has_fired[l] |= p->is_running[l] & (p->error[l] <= 1) & (GI_OF(GI_WEIGHT, k) != 0);
}

/* Takes GI_AFTER for the events' present values. One that a jump has left at 0 is free again once
 * it is seen on its side, or has lain still for a while, unless that is beyond a contact. */
GI_INLINE void gi_ode_pass_events(const gi_paths *p, double *v, const gi_flags moves) {
    GI_EACH_EVENT (k) {
        const double before = GI_OF(GI_BEFORE, k), after = GI_OF(GI_AFTER, k);
        const bool is_long = p->next[l] - p->now[l] > 0x1p-20 * (p->end[l] - p->start[l]);
        const bool may_rest = (after == 0) | (GI_OF(GI_SIDE, k) * GI_OF(GI_DIRECTION, k) >= 0);
        const bool is_free = (GI_OF(GI_SIDE, k) * after > GI_OF(GI_SLACK, k)) |
                             (is_long & may_rest & (after == before));
        if (GI_HAS_JUMPS)
            GI_OF(GI_SIDE, k) = (moves[l] & is_free) ? 0 : GI_OF(GI_SIDE, k);
        GI_OF(GI_BEFORE, k) = moves[l] ? after : before;
    }
}

/* Notes a zero of an event, at a time and with the state in a vector. Returns whether that breaks
 * the path off. */
GI_INLINE bool gi_ode_note_event(const gi_function_job *job, gi_paths *p, double *v, int k, int l,
                                 double time, int vector) {
    const int64_t count = (int64_t)GI_OF(GI_COUNT, k);
    if (count >= GI_CAPACITY) {
        p->status[l] = GI_LIMIT;
        return true;
    }
    time = gi_paths_user_time(p, time, l);
    gi_ode_deliver_zero(job, p, v, vector, k * GI_CAPACITY + count, time, l);
    p->has_stopped[l] |= ++GI_OF(GI_COUNT, k) == GI_OF(GI_TERMINAL, k);
    GI_OF(GI_DUE, k) = GI_OF(GI_JUMPS, k);
    GI_OF(GI_SLACK, k) = 0;
    return p->has_stopped[l] || GI_OF(GI_JUMPS, k) != 0;
}

/* The least of a row's weighted values, which is positive up to the first zero that is sought. */
GI_INLINE void gi_ode_nearest_event(const double *v, int row, double *least) {
    GI_EACH least[l] = INFINITY;
    GI_EACH_EVENT (k) {
        const double weight = GI_OF(GI_WEIGHT, k);
        least[l] = weight != 0 ? gi_minimum(weight * GI_OF(row, k), least[l]) : least[l];
    }
}

/* Sets `high` to the fraction of the step at that zero, or a rounding error beyond it, and
 * GI_MIDDLE to the events there. The Illinois method narrows the bracket, and bisection takes over
 * if that is slow. */
GI_INLINE void gi_ode_find_zero(const gi_function_job *job, const gi_system *system,
                                const gi_paths *p, double *v, const gi_flags lanes, double *high) {
    gi_lanes low = {0}, at_low, at_high, moved = {0}, fraction, value;
    gi_flags is_open;
    gi_ode_nearest_event(v, GI_BEFORE, at_low);
    gi_ode_nearest_event(v, GI_AFTER, at_high);
    GI_EACH {
        high[l] = lanes[l] ? 1 : high[l];
        is_open[l] = lanes[l] && at_high[l] != 0;
    }
    GI_EACH_EVENT (k)
        GI_OF(GI_MIDDLE, k) = GI_OF(GI_AFTER, k);
    for (int round = 0; gi_any(is_open); round++) {
        gi_lanes grain;
        GI_EACH {
            double share = at_low[l] / (at_low[l] - at_high[l]);
            share = round < 16 && share >= 0 && share <= 1 ? share : 0.5;
            grain[l] = GI_ULP * (1 + fabs(p->now[l]) / (p->next[l] - p->now[l]));
            fraction[l] = gi_fma(share, high[l] - low[l], low[l]);
            fraction[l] = gi_within(fraction[l], low[l] + grain[l] / 2, high[l] - grain[l] / 2);
        }
        gi_ode_sample_events(job, system, p, v, fraction, GI_TERMS, GI_QUARTER);
        gi_ode_nearest_event(v, GI_QUARTER, value);
        GI_EACH_EVENT (k) {
            const bool is_past = is_open[l] & !(value[l] > 0);
            GI_OF(GI_MIDDLE, k) = is_past ? GI_OF(GI_QUARTER, k) : GI_OF(GI_MIDDLE, k);
        }
        GI_EACH if (is_open[l]) {
            const bool is_before = value[l] > 0;
            at_low[l] = is_before ? value[l] : moved[l] > 0 ? at_low[l] / 2 : at_low[l];
            at_high[l] = !is_before ? value[l] : moved[l] < 0 ? at_high[l] / 2 : at_high[l];
            low[l] = is_before ? fraction[l] : low[l];
            high[l] = is_before ? high[l] : fraction[l];
            moved[l] = is_before ? -1 : 1;
            is_open[l] = value[l] != 0 && high[l] - low[l] > 2 * grain[l];
        }
    }
}

#if GI_HAS_JUMPS && GI_METHOD == GI_RODAS

/* Sets GI_SLACK of the events that break a path off, by what the error of the dense output does to
 * them. A stiff component loses that error at once, which may take an event back across 0. */
GI_LANES_FORM void gi_ode_measure_slack(const gi_function_job *job, const gi_system *system,
                                        const gi_paths *p, double *v, const double *fraction,
                                        const gi_flags is_cut) {
    gi_lanes t;
    GI_EACH t[l] = gi_paths_user_time(p, gi_fma(fraction[l], p->next[l] - p->now[l], p->now[l]), l);
    gi_ode_cubic_error(job, system, p, v, fraction);
    GI_EACH_VALUE (i)
        GI_AT(GI_DEFECT, i) += GI_AT(GI_SPARE, i);
    gi_ode_event(job, system, t, GI_VECTOR_AT(GI_DEFECT), t, GI_EVENTS_AT(GI_QUARTER));
    GI_EACH_EVENT (k) {
        const double slack = gi_finite_or_zero(4 * fabs(GI_OF(GI_QUARTER, k) - GI_OF(GI_AFTER, k)));
        GI_OF(GI_SLACK, k) = (is_cut[l] & (GI_OF(GI_WEIGHT, k) != 0)) ? slack : GI_OF(GI_SLACK, k);
    }
}

#endif

/* Notes the zeros within the steps that have fired, in their order. Each lane then moves to the
 * first that breaks its path off, or else to its step's end. */
GI_INLINE void gi_ode_locate(const gi_function_job *job, const gi_system *system, gi_paths *p,
                             double *v) {
    gi_ode_fit_rest(job, system, p, v);
    gi_lanes fraction = {0}, until;
    gi_flags is_open, is_cut = {0};
    GI_EACH {
        is_open[l] = p->has_fired[l];
        until[l] = is_open[l] ? p->next[l] : p->now[l];
    }
    GI_EACH_EVENT (k) { /* so that no event's unit slows the search for another's zero */
        const double rise = fabs(GI_OF(GI_AFTER, k) - GI_OF(GI_BEFORE, k));
        GI_OF(GI_WEIGHT, k) *=
            GI_EVENTS > 1 ? gi_within(gi_rough_reciprocal(rise), 1e-300, 1e300) : 1;
    }
    while (gi_any(is_open)) {
        gi_ode_find_zero(job, system, p, v, is_open, fraction);
        gi_ode_interpolate(v, fraction, GI_TERMS);
        GI_EACH if (is_open[l]) {
            const double length = p->next[l] - p->now[l];
            const double time = gi_lesser(gi_fma(fraction[l], length, p->now[l]), p->next[l]);
            bool has_more = false;
            GI_RANGE (k, 0, GI_EVENTS) {
                const double weight = GI_OF(GI_WEIGHT, k), value = GI_OF(GI_MIDDLE, k);
                has_more |= weight * value > 0;
                if (weight == 0 || weight * value > 0)
                    continue;
                const double rise = fabs(GI_OF(GI_AFTER, k) - GI_OF(GI_BEFORE, k));
                GI_OF(GI_BAND, k) =
                    gi_greater(gi_fma(0x1p-40, rise, 2 * fabs(value)), GI_OF(GI_BAND, k));
                is_cut[l] |= gi_ode_note_event(job, p, v, k, l, time, GI_SPARE);
            }
            is_open[l] = has_more && !is_cut[l];
            until[l] = is_cut[l] ? time : until[l];
            GI_RANGE (k, 0, GI_EVENTS) {
                const double weight = GI_OF(GI_WEIGHT, k);
                const double slope = (GI_OF(GI_AFTER, k) - GI_OF(GI_BEFORE, k)) / length;
                const bool is_noted = weight != 0 && !(weight * GI_OF(GI_MIDDLE, k) > 0);
                GI_OF(GI_WEIGHT, k) = !is_cut[l] ? weight * !is_noted
                                      : is_noted ? copysign(fabs(slope) + 1e-300, -weight)
                                                 : 0;
                GI_OF(GI_AFTER, k) = is_cut[l] ? GI_OF(GI_MIDDLE, k) : GI_OF(GI_AFTER, k);
            }
        }
    }
#if GI_HAS_TIMES
    gi_ode_record(job, system, p, v, until, true);
    gi_ode_interpolate(v, fraction, GI_TERMS);
#endif
    gi_ode_pass_events(p, v, p->has_fired);
#if GI_HAS_JUMPS
    GI_EACH_EVENT (k)
        if (is_cut[l] && GI_OF(GI_WEIGHT, k) != 0)
            GI_OF(GI_SIDE, k) = copysign(1.0, GI_OF(GI_WEIGHT, k));
#if GI_METHOD == GI_RODAS
    gi_ode_measure_slack(job, system, p, v, fraction, is_cut);
#endif
#endif
    GI_EACH_EQUATION (i)
        gi_take(GI_ROW_AT(GI_NEXT, i), GI_ROW_AT(GI_SPARE, i), is_cut);
#if GI_HAS_CROSSINGS
    GI_EACH p->has_crossed[l] &= !is_cut[l]; /* a jump sets the sensitivities for the far side */
    gi_ode_cross_step(job, system, p, v, p->has_fired);
#endif
    GI_EACH_EQUATION (i)
        gi_take(GI_ROW_AT(GI_Y, i), GI_ROW_AT(GI_NEXT, i), p->has_fired);
    gi_take(p->size, p->later_size, p->has_fired);
    GI_EACH {
        p->now[l] = until[l];
        p->former[l] = p->has_fired[l] ? 0 : p->former[l];
        p->has_fired[l] = false;
    }
}
