/* With no atol, each component is held to rtol of its present size, down to a floor in GI_FLOOR.
 * ode/solver.h includes this for each system.
 *
 * The floor is rounding: that of f over the step, or that of the size to which the component is
 * about to be driven before it is next asked for. No past size counts, and no growth of its own.
 * The second needs GI_FORESEES, a linear system with no event: a threshold or an event may act on
 * a value that is tiny beside those to come.
 * While a switch chatters, ode/guard.h sets the floors instead.
 *
 * Floors cost a few stages and seldom matter. So they are renewed on every 64th try, after two that
 * failed, and for as long as they do matter. One that does not is dropped, so none grows stale. The
 * stages' vectors are free until the step begins. */
#define GI_ROUNDING GI_STAGE(1)
#define GI_AHEAD GI_STAGE(2)
#define GI_LATER GI_STAGE(3)
#define GI_IS_DRIVEN GI_STAGE(4)
#define GI_SCALE GI_IS_DRIVEN
#define GI_KINDRED GI_ROUNDING

/* What the error estimate can make of an error in f. */
#define GI_ROUNDING_GAIN (GI_ULP * (GI_METHOD == GI_DOPRI5 ? 2 : GI_METHOD == GI_DOP853 ? 8 : 64))

/* What turns a value of f into a change. A stiff step has its matrix's diagonal in GI_SPARE. */
GI_INLINE double gi_ode_response(const gi_paths *p, const double *v, int i, int l) {
    const double length = fabs(p->step[l]);
    return GI_METHOD == GI_RODAS ? gi_lesser(fabs(1 / GI_AT(GI_SPARE, i)), length) : length;
}

/* A component that rises along the tail of a pulse in time would be followed over hundreds of
 * decades. This samples f at later times, with y as it is, to see what is coming. */
GI_INLINE void gi_ode_foresee_forcing(const gi_function_job *job, const gi_system *system,
                                      const gi_paths *p, double *v) {
    GI_NO_UNROLL
    for (int steps = 2; steps <= 8192; steps *= 8) {
        gi_lanes t;
        GI_EACH {
            const double time = gi_fma(steps, p->next[l] - p->now[l], p->now[l]);
            t[l] = gi_paths_user_time(p, gi_lesser(time, gi_paths_horizon(p, l, GI_HAS_TIMES)), l);
        }
        gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_LATER));
        GI_EACH_VALUE (i) {
            const double y = fabs(GI_AT(GI_Y, i)), rhs = fabs(GI_AT(GI_STAGE(0), i));
            const double later = fabs(GI_AT(GI_LATER, i)), growth = fabs(p->step[l]) * rhs / y;
            const bool is_driven = (y == 0) | ((growth > 0.005) & (later > rhs * (1 + growth)));
            const double size = later * gi_ode_response(p, v, i, l);
            GI_AT(GI_IS_DRIVEN, i) = steps == 2 ? is_driven : GI_AT(GI_IS_DRIVEN, i);
            GI_AT(GI_AHEAD, i) = gi_greater(GI_AT(GI_IS_DRIVEN, i) * size, GI_AT(GI_AHEAD, i));
        }
    }
}

GI_INLINE bool gi_ode_matters(const gi_paths *p, const double *v, double least, int i, int l) {
    return least > gi_fma(0.01 * p->rtol[l], fabs(GI_AT(GI_Y, i)), 1e-305);
}

/* Sets GI_ROUNDING to what the error estimate can make of f's at the step's start. If that matters,
 * it is the lesser of that and f's at the middle, by Euler's rule: the flank of a narrow pulse
 * rounds coarsely, which must not excuse a long step away from it. */
GI_INLINE void gi_ode_bound_rounding(const gi_function_job *job, const gi_system *system,
                                     const gi_paths *p, double *v) {
    gi_flags matters = {0};
    GI_NO_UNROLL
    for (int half = 0; half < 1 + gi_any(matters); half++) {
        gi_lanes t;
        gi_paths_time(p, 0.5 * half, t);
        GI_EACH_VALUE (i) {
            const double time = 0.5 * half * p->sign[l] * gi_ode_response(p, v, i, l);
            GI_AT(GI_NEXT, i) = gi_fma(time, GI_AT(GI_STAGE(0), i), GI_AT(GI_Y, i));
        }
        gi_ode_rounding(job, system, t, GI_VECTOR_AT(GI_NEXT), t, GI_VECTOR_AT(GI_LATER));
        GI_EACH_VALUE (i) {
            double rounding = GI_ROUNDING_GAIN * GI_AT(GI_LATER, i);
            if (!half)
                GI_AT(GI_ROUNDING, i) = rounding = gi_finite_or_zero(rounding);
            const bool counts =
                gi_ode_matters(p, v, fabs(p->step[l]) * GI_AT(GI_ROUNDING, i), i, l);
            GI_AT(GI_ROUNDING, i) = gi_lesser(counts ? rounding : INFINITY, GI_AT(GI_ROUNDING, i));
            matters[l] |= counts;
        }
        GI_ANY_OF_GROUP(matters[0]);
    }
}

#if GI_HAS_SCALES

/* A sensitivity may be 0 but for the errors of the others, start as a high power of t, or die out
 * while y stays. So its error need not be less than a thousandth of the tolerance of a size, which
 * gi_ode_scales gives. At the cursor 1 it is y over the greater of the parameter and 1, or y times
 * the largest relative sensitivity to that parameter if this is less. That always counts. At 0 it
 * is y over the parameter, which bounds two more: the terms of its f, and the rounding of its peak.
 * One that a switch sets off from 0 may need a step too short to move t or y, and then gets more.
 *
 * A row that is 0 would keep the floors due for good, so it does that only after a failure. */
GI_INLINE void gi_ode_raise_floors(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   double *v, const gi_flags is_due) {
    gi_lanes cursor = {0};
    gi_ode_scales(job, system, cursor, GI_VECTOR_AT(GI_Y), cursor, GI_VECTOR_AT(GI_SCALE));
    GI_EACH cursor[l] = 1;
    gi_ode_scales(job, system, cursor, GI_VECTOR_AT(GI_Y), cursor, GI_VECTOR_AT(GI_KINDRED));
    gi_lanes stuck;
    GI_EACH {
        const bool is_brief = p->next[l] - p->now[l] <= 4 * gi_paths_instant(p, l);
        stuck[l] = is_brief && p->delays[l] > 0 ? 1 : GI_ULP * (gi_paths_patience(p, l) - 1);
        p->has_floor[l] |= is_due[l] & (stuck[l] > 0);
    }
    GI_EACH_VALUE (i) {
        const double share = 0x1p-10 * p->rtol[l], size = fabs(GI_AT(GI_Y, i));
        const double terms = share / GI_ROUNDING_GAIN * GI_AT(GI_LATER, i);
        const double own = gi_greater(gi_greater(terms, GI_ULP * GI_AT(GI_PEAK, i)),
                                      stuck[l] * GI_AT(GI_SCALE, i));
        const double least = gi_finite_or_zero(
            gi_greater(gi_lesser(own, share * GI_AT(GI_SCALE, i)), share * GI_AT(GI_KINDRED, i)));
        const bool counts = is_due[l] & (GI_EQUATION(i) >= GI_VALUES) & (least > p->rtol[l] * size);
        GI_AT(GI_FLOOR, i) += counts ? least : 0;
        p->has_floor[l] |= is_due[l] & (size != 0 ? counts : p->failures[l] > 0);
    }
}

#endif

/* Renews the floors of the lanes that are due. A stiff step may have filled GI_AHEAD. It also
 * damps rounding as it damps all else, and there the lesser of two estimates counts. */
GI_LANES_FORM void gi_ode_renew_floors(const gi_function_job *job, const gi_system *system,
                                       gi_paths *p, double *v, const gi_flags is_due) {
    if (GI_METHOD != GI_RODAS || !GI_FORESEES)
        GI_EACH_VALUE (i)
            GI_AT(GI_AHEAD, i) = 0;
    if (GI_FORESEES && GI_IS_FORCED)
        gi_ode_foresee_forcing(job, system, p, v);
    gi_ode_bound_rounding(job, system, p, v);
    GI_EACH_VALUE (i)
        GI_AT(GI_LATER, i) = GI_AT(GI_ROUNDING, i) * gi_ode_response(p, v, i, l);
#if GI_METHOD == GI_RODAS
    gi_ode_lu_solve(job, v, GI_ROUNDING);
    GI_EACH_VALUE (i)
        GI_AT(GI_LATER, i) = gi_lesser(fabs(GI_AT(GI_ROUNDING, i)), GI_AT(GI_LATER, i));
#endif
    gi_flags is_settled;
    GI_EACH is_settled[l] = is_due[l] & (p->next[l] - p->now[l] > 4 * gi_paths_instant(p, l));
    gi_ode_raise_peaks(v, is_settled);
    GI_EACH p->has_floor[l] &= !is_due[l];
    GI_EACH_VALUE (i) {
        double least = gi_finite_or_zero(gi_fma(GI_ULP, GI_AT(GI_AHEAD, i), GI_AT(GI_LATER, i)));
        const bool matters = gi_ode_matters(p, v, least, i, l);
        p->has_floor[l] |= is_due[l] & matters;
        least = (matters ? least : 0) + GI_LEAST_ERROR;
        GI_AT(GI_FLOOR, i) = is_due[l] ? least : GI_AT(GI_FLOOR, i);
    }
#if GI_HAS_SCALES
    gi_ode_raise_floors(job, system, p, v, is_due);
#endif
    GI_ANY_OF_GROUP(p->has_floor[0]);
}
