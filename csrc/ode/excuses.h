/* With no atol, this passes some steps whose relative error no shorter step would lessen.
 * ode/solver.h includes it for each system. */

/* GI_PEAK has the largest sizes that were seen. They are sampled only now and then. */
GI_INLINE void gi_ode_raise_peaks(double *v, const gi_flags lanes) {
    GI_EACH_VALUE (i)
        GI_AT(GI_PEAK, i) = gi_greater(lanes[l] ? fabs(GI_AT(GI_Y, i)) : 0, GI_AT(GI_PEAK, i));
}

/* Describes the components whose error fails the step. One is violent if the step changes it by
 * more than a trifle of its peak, unless it starts from rest and then keeps its pace. */
GI_INLINE void gi_ode_examine(const gi_function_job *job, const gi_paths *p, const double *v,
                              gi_failure *f) {
    GI_EACH {
        f->least[l] = INFINITY;
        f->most[l] = f->probe[l] = 0;
        f->all_start[l] = f->all_grow[l] = true;
        f->any_starts[l] = f->speeds_up[l] = f->is_violent[l] = false;
    }
    GI_EACH_VALUE (i) {
        const double y = GI_AT(GI_Y, i), next = GI_AT(GI_NEXT, i);
        const double early = p->step[l] * GI_AT(GI_STAGE(0), i);
        const double late = p->step[l] * GI_AT(GI_STAGE(GI_STAGES - 1), i);
        const double error =
            gi_ode_weigh(v, GI_TABLEAU.error[0], i, l) * (GI_METHOD == GI_RODAS ? 1 : p->step[l]);
        const bool fails = fabs(error) * gi_ode_error_weight(job, p, v, GI_NEXT, i, l) > 0.3;
        const bool has_shape = fails & (fabs(next) > GI_LEAST_ERROR) & (late != 0);
        const double shape = fabs(next / late);
        f->probe[l] += 0 * (next + late);
        f->least[l] = has_shape ? gi_lesser(shape, f->least[l]) : f->least[l];
        f->most[l] = has_shape ? gi_greater(shape, f->most[l]) : f->most[l];
        f->all_start[l] &= !fails | (y == 0);
        f->any_starts[l] |= fails & (y == 0);
        f->all_grow[l] &= !fails | (next / y > 1);
        f->speeds_up[l] |= fails & (y != 0) & (fabs(early) > 0x1p-20 * fabs(y)) &
                           (late / early > 1 + 0x1p-16) & (next / y > 0) & ((next - y) / early > 0);
        const double trifle = 0x1p-20 * GI_AT(GI_PEAK, i), change = fabs(next - y);
        const bool is_moving = (fabs(early) > trifle) & (trifle > 0);
        f->is_violent[l] |= fails & (is_moving | (change > gi_fma(64, fabs(late), trifle)));
    }
    GI_OVER_GROUP(SUM, f->probe[0]);
    GI_OVER_GROUP(AMIN, f->least[0]);
    GI_OVER_GROUP(AMAX, f->most[0]);
    GI_ALL_OF_GROUP(f->all_start[0]);
    GI_ANY_OF_GROUP(f->any_starts[0]);
    GI_ALL_OF_GROUP(f->all_grow[0]);
    GI_ANY_OF_GROUP(f->speeds_up[0]);
    GI_ANY_OF_GROUP(f->is_violent[0]);
}

/* A component that starts from 0 as t^k has the same relative error in a first step of any length.
 * Tries that keep their shape while they shrink show that this power rules, and that the component
 * will outgrow the error by their ratio to the k-th power. Once that is within rtol, the first few
 * steps pass. There are enough of them to reach all components that feed each other in a chain. */
GI_INLINE void gi_ode_follow_onset(gi_paths *p, const gi_failure *f, int l) {
    const int steps = GI_METHOD == GI_RODAS ? 1 : (int)gi_min(1 + GI_EQUATIONS / 4, 32);
    const double length = p->next[l] - p->now[l], shape = f->most[l], spread = f->least[l] / shape;
    const bool is_asked = GI_HAS_TIMES && p->when[l] > p->now[l] && p->when[l] < p->next[l];
    gi_onset *onset = &p->onset[l];
    const bool goes_on = f->all_start[l] && !is_asked && onset->time == p->now[l] &&
                         fabs(onset->shape - shape) < 0.25 * shape &&
                         fabs(onset->spread - spread) < 0.25 * spread;
    if (!goes_on) {
        onset->time = is_asked ? NAN : p->now[l];
        onset->length = length;
    }
    onset->shape = shape;
    onset->spread = spread;
    const double octaves = gi_rough_log2(onset->length / (steps * length));
    if (octaves > 0 && octaves >= -gi_rough_log2(p->rtol[l]) * gi_greater(shape, 0.125))
        p->grace[l] = gi_fma(steps, length, p->next[l]);
}

/* No step across a switch is exact, and none is shorter than an instant. So the error of such a
 * step is excused, unless a component was on the move and speeds up, as it does at a pole, or is
 * violent, as in a transient that is over within the instant. What the switch starts from 0 is
 * excused until it is old enough for t to resolve, and then while the rounding of the switch's
 * place still roughens its growth. */
GI_INLINE bool gi_ode_is_switch(gi_paths *p, const gi_failure *f, int l) {
    const double length = p->next[l] - p->now[l], instant = gi_paths_instant(p, l);
    const double negligible = gi_greater(p->rtol[l], 1e-12) * (p->end[l] - p->start[l]);
    if (length > instant || length > negligible || (f->is_violent[l] && !p->slides[l]))
        return false;
    if (f->any_starts[l] && !(p->next[l] <= p->grace[l])) {
        p->grace[l] = p->next[l] + gi_lesser(64 * instant, gi_paths_moment(p, l));
        p->youth[l] = p->next[l] + gi_lesser(0x1p20 * instant, 1e-6 * (p->now[l] - p->start[l]));
    }
    return !f->speeds_up[l];
}

/* A component that dies out in a finite time, as under -sign(y), would chatter about 0. So an
 * instant's step that is about to take it there ends at 0 exactly, if f then leaves it at rest.
 * Nothing reads the second stage any more. */
GI_INLINE void gi_ode_bring_to_rest(const gi_function_job *job, const gi_system *system,
                                    const gi_paths *p, double *v, gi_flags rests) {
    gi_flags has_arrival = {0};
    GI_EACH_VALUE (i) {
        const bool arrives =
            p->step[l] * GI_AT(GI_STAGE(0), i) / GI_AT(GI_Y, i) < -0.5 && GI_AT(GI_Y, i) != 0;
        GI_AT(GI_SPARE, i) = arrives ? 0 : GI_AT(GI_NEXT, i);
        has_arrival[l] |= arrives;
    }
    GI_ANY_OF_GROUP(has_arrival[0]);
    gi_lanes t;
    gi_paths_time(p, 1, t);
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_SPARE), t, GI_VECTOR_AT(GI_STAGE(1)));
    GI_EACH_VALUE (i) {
        const double rhs = GI_AT(GI_STAGE(1), i);
        const bool is_moved = GI_AT(GI_SPARE, i) != GI_AT(GI_NEXT, i);
        rests[l] &= has_arrival[l] & (is_moved ? rhs == 0 : 0 * rhs == 0);
    }
    GI_ALL_OF_GROUP(rests[0]);
    GI_EACH_EQUATION (i) {
        gi_take(GI_ROW_AT(GI_NEXT, i), GI_ROW_AT(GI_SPARE, i), rests);
        gi_take(GI_ROW_AT(GI_STAGE(GI_STAGES - 1), i), GI_ROW_AT(GI_STAGE(1), i), rests);
    }
}

GI_LANES_FORM void gi_ode_excuse(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                 double *v) {
    const bool may_switch = GI_HAS_GUARD + GI_HAS_BREAKS + GI_HAS_SWITCHES > 0;
    gi_flags has_zero = {0}, is_due;
    GI_EACH_VALUE (i)
        has_zero[l] |= GI_AT(GI_Y, i) == 0;
    GI_ANY_OF_GROUP(has_zero[0]);
    GI_EACH {
        const bool is_brief = may_switch && p->next[l] - p->now[l] <= gi_paths_instant(p, l);
        const bool is_held_up = p->failures[l] >= (p->has_floor[l] ? 1 : 2);
        const bool may_start =
            (has_zero[l] & is_held_up) | (p->next[l] <= gi_greater(p->grace[l], p->youth[l]));
        const double passable = is_brief ? 0.1 : may_start ? 1 : INFINITY;
        is_due[l] = p->is_running[l] & !(p->error[l] <= passable);
    }
    if (!gi_any(is_due))
        return;
    gi_failure failure;
    gi_flags may_rest = {0};
    gi_ode_examine(job, p, v, &failure);
    GI_EACH if (is_due[l] && failure.probe[l] == 0) {
        gi_ode_follow_onset(p, &failure, l);
        const bool is_switch = may_switch && gi_ode_is_switch(p, &failure, l);
        const bool is_young = may_switch && failure.all_grow[l] && p->next[l] <= p->youth[l];
        if (is_switch || is_young || p->next[l] <= p->grace[l])
            p->error[l] = 0.1;
        may_rest[l] = is_switch;
    }
    if (GI_HAS_GUARD && gi_any(may_rest))
        gi_ode_bring_to_rest(job, system, p, v, may_rest);
}
