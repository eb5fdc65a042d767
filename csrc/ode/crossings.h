/* Where a system with sensitivities passes a switch of f, those leap. ode/solver.h includes this
 * for each such system, and gpuint/_passes/crossings.py has the formulas.
 *
 *     gi_ode_changes(job, system, t, y, later_t, later_y, out)      not 0 if a switch lies between
 *     gi_ode_saltation(job, system, t, y, later_t, later_y, out)    what that adds to the later y
 *
 * The second needs two points that are as good as one. They are the ends of a brief step, or lie on
 * either side of a stretch's end. */

/* Makes the leap in a vector that holds the later point. A sliding mode has none, and fails. */
GI_INLINE void gi_ode_cross(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v, const double *from, const double *to, int vector,
                            const gi_flags lanes) {
    gi_lanes probe = {0};
    gi_ode_saltation(job, system, from, GI_VECTOR_AT(GI_Y), to, GI_VECTOR_AT(vector),
                     GI_VECTOR_AT(GI_SPARE));
    GI_EACH_EQUATION (i) {
        GI_EACH {
            probe[l] = gi_fma(0, GI_AT(GI_SPARE, i), probe[l]);
            GI_AT(GI_SPARE, i) += GI_AT(vector, i);
        }
        gi_take(GI_ROW_AT(vector, i), GI_ROW_AT(GI_SPARE, i), lanes);
    }
    GI_EACH p->status[l] = lanes[l] && probe[l] != 0 ? GI_NOT_FINITE : p->status[l];
#if GI_IS_RELATIVE
    gi_ode_raise_peaks(v, lanes);
#endif
}

/* Does so at the end of a step, in those of some lanes that have crossed. Their stretches end. */
GI_INLINE void gi_ode_cross_step(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                 double *v, const gi_flags lanes) {
    gi_flags is_due;
    GI_EACH is_due[l] = lanes[l] & p->has_crossed[l];
    if (!gi_any(is_due))
        return;
    gi_lanes from, to;
    gi_paths_time(p, 0, from);
    gi_paths_time(p, 1, to);
    gi_ode_cross(job, system, p, v, from, to, GI_NEXT, is_due);
    gi_take(p->stop, p->next, is_due);
}

/* And between the last time of one stretch and the first of the next. */
GI_INLINE void gi_ode_cross_stop(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                 double *v, const double *from, const double *to) {
    gi_lanes changes;
    gi_flags is_due;
    gi_ode_changes(job, system, from, GI_VECTOR_AT(GI_Y), to, GI_VECTOR_AT(GI_Y), changes);
    GI_EACH is_due[l] = p->is_running[l] & (changes[l] != 0);
    if (gi_any(is_due))
        gi_ode_cross(job, system, p, v, from, to, GI_Y, is_due);
    GI_EACH p->is_running[l] &= p->status[l] == GI_FINE;
}

/* Sets has_crossed, and holds back a step that crosses until it is brief beside those before it.
 * Where the rounding of y keeps such steps from the switch, they may grow.
 *
 * A path that slides along a switch may hover on one side, with only its stages across. So while
 * the guard is strained, a step also counts as crossing if Euler's does, and is then replaced. */
GI_INLINE void gi_ode_watch_switches(const gi_function_job *job, const gi_system *system,
                                     gi_paths *p, double *v) {
    gi_lanes from, to, changes, ahead = {0};
    gi_flags passes, hovers;
    gi_paths_time(p, 0, from);
    gi_paths_time(p, 1, to);
    gi_ode_changes(job, system, from, GI_VECTOR_AT(GI_Y), to, GI_VECTOR_AT(GI_NEXT), changes);
    GI_EACH {
        passes[l] = p->is_running[l] & (p->error[l] <= 1);
        hovers[l] = passes[l] & (changes[l] == 0) & ((GI_METHOD == GI_RK4) | (p->strain[l] > 0));
    }
    if (gi_any(hovers)) {
        GI_EACH_VALUE (i)
            GI_AT(GI_SPARE, i) = gi_fma(p->step[l], GI_AT(GI_STAGE(0), i), GI_AT(GI_Y, i));
        gi_ode_changes(job, system, from, GI_VECTOR_AT(GI_Y), to, GI_VECTOR_AT(GI_SPARE), ahead);
        GI_EACH hovers[l] &= ahead[l] != 0;
        GI_EACH_EQUATION (i)
            gi_take(GI_ROW_AT(GI_NEXT, i), GI_ROW_AT(GI_SPARE, i), hovers);
    }
    GI_EACH {
        const bool has_failed = p->is_running[l] & !passes[l] & (changes[l] != 0);
        p->delays[l] += has_failed;
        p->has_floor[l] |= GI_IS_RELATIVE & has_failed;
    }
    GI_EACH if (passes[l]) {
        const double length = p->next[l] - p->now[l];
        p->stride[l] = gi_greater(length, 0.9 * p->stride[l]);
        const double brief = gi_greater(p->rtol[l] / 4 * p->stride[l], gi_paths_instant(p, l));
        p->has_crossed[l] = changes[l] != 0 || hovers[l];
        const bool is_held = p->has_crossed[l] && length > brief * gi_paths_patience(p, l);
        p->error[l] = is_held ? GI_HELD : p->error[l];
        p->delays[l] = is_held             ? p->delays[l] + 1
                       : p->has_crossed[l] ? 0
                                           : gi_greater(p->delays[l] - 0.125, 0);
    }
}
