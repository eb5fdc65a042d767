/* One try of a step, and the length of the next. ode/solver.h includes this for each system. */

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
    GI_OVER_GROUP(SUM, state[0]);
    GI_OVER_GROUP(SUM, rhs[0]);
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
        if (GI_METHOD == GI_RK4 && GI_HAS_CROSSINGS)
            resized[l] = error == GI_HELD ? size / 4 : gi_lesser(2 * resized[l], longest);
    }
    GI_EACH p->steps[l] += (p->is_running[l] & (p->error[l] <= 1)) ? 1.0 : 0.0;
    if (GI_EVENTS > 0) {
        gi_take(p->later_size, resized, p->is_running);
        GI_EACH p->is_running[l] &= !p->has_fired[l];
    }
    if (GI_STIFFNESS != GI_IGNORED)
        GI_EACH p->is_running[l] &= p->forecast[l] == 0;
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
                           double *v) {
    GI_EACH {
        double now = p->now[l], size = p->size[l], stop = p->stop[l];
        p->next[l] = gi_fma(size, 1.0001, now) >= stop ? stop : now + size;
        p->step[l] = p->sign[l] * (p->next[l] - now);
    }
    p->is_delicate = GI_IS_RELATIVE && gi_paths_are_delicate(p);
#if GI_HAS_SCALES && !GI_IS_RELATIVE
    if (p->tries % 16 == 0) { /* a sensitivity's atol follows the size of its kind */
        gi_ode_scales(job, system, p->now, GI_VECTOR_AT(GI_Y), p->now, GI_VECTOR_AT(GI_STAGE(1)));
        GI_EACH_EQUATION (i)
            gi_take(GI_ROW_AT(GI_FLOOR, i), GI_ROW_AT(GI_STAGE(1), i), p->is_running);
    }
#endif
    gi_ode_attempt(job, system, p, v);
#if GI_STIFFNESS != GI_IGNORED
    if (p->watches && p->tries % 13 == 7) /* a prime, since failures may come in a cycle */
        gi_ode_test_stiffness(job, p, v);
#endif
#if GI_IS_RELATIVE
    if (p->is_delicate)
        gi_ode_excuse(job, system, p, v);
#endif
#if GI_HAS_GUARD
    gi_ode_guard(job, system, p, v);
#endif
#if GI_HAS_CROSSINGS
    gi_ode_watch_switches(job, system, p, v);
#endif
#if GI_EVENTS
    gi_ode_watch(job, system, p, v);
#endif
    gi_flags moves;
    GI_EACH moves[l] = p->is_running[l] & (p->error[l] <= 1) & !(GI_EVENTS > 0 && p->has_fired[l]);
#if GI_EVENTS
    gi_ode_pass_events(p, v, moves);
#endif
#if GI_HAS_TIMES
    gi_lanes until;
    GI_EACH until[l] = p->now[l];
    gi_take(until, p->next, moves);
    gi_ode_record(job, system, p, v, until, false);
#endif
#if GI_HAS_CROSSINGS
    gi_ode_cross_step(job, system, p, v, moves);
#endif
    gi_ode_control(p, v, moves);
}
