/* A layer is a transient so quick that its steps are lost in the rounding of t, as at a start far
 * from equilibrium. ode/solver.h includes this for each system.
 *
 * For its length, of 65,536 units in the last place, time counts from its own origin. A lane whose
 * steps vanish there too has met a true singularity. */

/* Gives some lanes another origin. */
GI_LANES_FORM void gi_ode_move_origin(const gi_function_job *job, const gi_system *system,
                                      gi_paths *p, const gi_flags lanes, const double *origin) {
    gi_paths given;
    gi_ode_pose(job, system, &given);
    GI_EACH if (lanes[l]) {
        const double shift = p->origin[l] - origin[l], start = p->sign[l] * given.start[l];
        const double far = gi_paths_far_end(start, p->origin[l] + p->now[l]);
        p->start[l] = start - origin[l];
        p->end[l] = (p->is_endless[l] ? far : p->sign[l] * given.end[l]) - origin[l];
        p->origin[l] = origin[l];
        p->next[l] = p->now[l] += shift;
        p->stop[l] += shift;
        p->earliest[l] += shift;
        p->latest[l] += shift;
        p->grace[l] = p->youth[l] = -INFINITY;
        p->onset[l].time = NAN;
        p->size[l] = gi_greater(p->size[l], 8 * GI_ULP * fabs(p->now[l]));
    }
#if GI_HAS_TIMES
    gi_ode_find_when(job, system, p);
#endif
}

/* Takes lanes whose steps have vanished out of `is_short`, and into a layer. That needs a component
 * that changes within the rounding of t. And f must not fall off with t alone, as it does beside a
 * pole in time: it sees only rounded times, so the pole would pass unseen. */
GI_INLINE void gi_ode_enter_layers(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   double *v, gi_flags is_short) {
    gi_lanes t, stop, origin;
    gi_flags enters, is_quick = {0};
    GI_EACH {
        origin[l] = p->now[l];
        stop[l] = gi_lesser(gi_fma(0x1p16 * GI_ULP, fabs(origin[l]), origin[l]), p->stop[l]);
        t[l] = p->sign[l] * gi_within(stop[l], p->earliest[l], p->latest[l]);
        enters[l] = is_short[l] && p->origin[l] == 0 && p->steps[l] < p->limit[l] &&
                    stop[l] - origin[l] > 1e-290;
    }
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_SPARE));
    GI_EACH_VALUE (i) {
        const double rhs = fabs(GI_AT(GI_STAGE(0), i)), fall = rhs - 1.1 * fabs(GI_AT(GI_SPARE, i));
        enters[l] &= fall * (stop[l] - origin[l]) * gi_ode_error_weight(job, p, v, GI_Y, i, l) < 1;
        is_quick[l] |= rhs * GI_ULP * fabs(origin[l]) > 0x1p-30 * fabs(GI_AT(GI_Y, i));
    }
    GI_ALL_OF_GROUP(enters[0]);
    GI_ANY_OF_GROUP(is_quick[0]);
    GI_EACH {
        enters[l] &= is_quick[l];
        is_short[l] &= !enters[l];
        p->stop[l] = enters[l] ? stop[l] : p->stop[l];
        p->latest[l] = enters[l] ? gi_lesser(stop[l], p->latest[l]) : p->latest[l];
    }
    gi_ode_move_origin(job, system, p, enters, origin);
}

/* Ends the layers that have been passed, or in which a path has been broken off. */
GI_INLINE void gi_ode_leave_layers(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   const double *v) {
    gi_flags leaves;
    GI_EACH leaves[l] = p->now[l] >= p->stop[l] || p->status[l] != GI_FINE || p->has_stopped[l];
    GI_EACH_EVENT (k)
        leaves[l] |= GI_OF(GI_DUE, k) != 0;
    GI_EACH leaves[l] &= p->origin[l] != 0;
    const gi_lanes zero = {0};
    if (gi_any(leaves))
        gi_ode_move_origin(job, system, p, leaves, zero);
}
