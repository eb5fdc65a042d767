/* A step of a Rosenbrock method, for stiff systems. It solves linear equations and never iterates,
 * so all lanes do the same work. ode/solver.h includes this for each system. */

/* Where h J nears 1 / epsilon, the pivot of a slow mode is only the rounding of the fast
 * ones. The mode would stand still, and its error too. So a pivot that is this small fails the
 * step.
 */
#define GI_LEAST_PIVOT GI_STAGE(5)

GI_INLINE double gi_ode_row_weight(const double *v, int i, int l) {
    return GI_IS_RELATIVE ? GI_AT(GI_NEXT, i) : 1;
}

/* Factors 1 / (gamma h) - J. */
GI_INLINE void gi_ode_linearise(const gi_function_job *job, const gi_system *system,
                                const gi_paths *p, double *v, const double *rate, bool pivots) {
    gi_lanes t;
    gi_paths_time(p, 0, t);
    gi_ode_differentiate(job, system, t, v);
#if GI_HAS_DFDT
    gi_ode_dfdt(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_DFDT));
    GI_EACH_VALUE (i)
        GI_AT(GI_DFDT, i) = gi_finite_or_zero(-GI_AT(GI_DFDT, i));
#endif
    GI_EACH_VALUE (i) {
        gi_ode_diagonal(job, v, i)[l] += rate[l] * (1 / GI_TABLEAU.gamma);
        if (GI_IS_RELATIVE) {
            const double change = fabs(p->step[l] * GI_AT(GI_STAGE(0), i));
            GI_AT(GI_NEXT, i) =
                gi_rough_reciprocal(fabs(GI_AT(GI_Y, i)) + change + GI_AT(GI_FLOOR, i));
            GI_AT(GI_SPARE, i) = gi_ode_diagonal(job, v, i)[l];
        }
        const double size = 0x1p-48 * fabs(gi_ode_diagonal(job, v, i)[l]);
        GI_AT(GI_LEAST_PIVOT, i) = size > 4 * fabs(rate[l]) ? size * gi_ode_row_weight(v, i, l) : 0;
    }
    gi_ode_factor(job, v, pivots);
    GI_EACH_VALUE (i) {
        double *inverse = gi_ode_diagonal(job, v, i) + l;
        const bool is_lost = GI_AT(GI_LEAST_PIVOT, i) * fabs(*inverse) > gi_ode_row_weight(v, i, l);
        *inverse = is_lost ? NAN : *inverse;
    }
}

#if GI_IS_RELATIVE

/* How far ahead, in the user's time, one implicit Euler step can look. Along a chain of n
 * components it overrates none if it takes an n-th of the time that is left. */
GI_INLINE double gi_ode_lookahead(const gi_paths *p, int l) {
    const double left = gi_paths_horizon(p, l, GI_HAS_TIMES) - p->now[l];
    const double length = gi_lesser(left / GI_EQUATIONS, 1e3 * (p->next[l] - p->start[l]));
    return p->sign[l] * length / GI_TABLEAU.gamma;
}

/* Sets GI_AHEAD of ode/floors.h by that step, whose matrix has been factored without pivoting. A
 * component that is fed by others, as one ahead of a front is, then need not be followed from
 * 1e-300. The Jacobian may not hold so far, so f at the step's end must bear the change out. A
 * pivot of the wrong sign may mean growth that would carry an error along: nothing is foreseen. */
GI_INLINE void gi_ode_foresee_coupling(const gi_function_job *job, const gi_system *system,
                                       const gi_paths *p, double *v) {
    gi_lanes t, length;
    GI_EACH length[l] = gi_ode_lookahead(p, l) * GI_TABLEAU.gamma;
    GI_EACH_VALUE (i) {
        GI_AT(GI_AHEAD, i) = GI_AT(GI_STAGE(0), i);
        length[l] = p->sign[l] * gi_ode_diagonal(job, v, i)[l] > 0 ? length[l] : 0;
    }
    bool has_growth = length[0] == 0;
    GI_ANY_OF_GROUP(has_growth);
    length[0] = has_growth ? 0 : length[0];
    gi_ode_lu_solve(job, v, GI_AHEAD);
    GI_EACH_VALUE (i)
        GI_AT(GI_NEXT, i) = GI_AT(GI_Y, i) + GI_AT(GI_AHEAD, i);
    gi_paths_time(p, 0, t);
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_NEXT), t, GI_VECTOR_AT(GI_LATER));
    GI_EACH_VALUE (i) {
        const double borne = gi_finite_or_zero(fabs(length[l] * GI_AT(GI_LATER, i)));
        GI_AT(GI_AHEAD, i) = gi_lesser(fabs(GI_AT(GI_AHEAD, i)), borne);
    }
}

#endif

#define GI_DEFECT GI_STAGE(GI_STAGES - 2) /* which has served its purpose */

/* A stiff component can be right at the ends of a step that is far too long to interpolate. The
 * cubic's defect at a fraction u, divided by the matrix, estimates its error there. This leaves
 * that in GI_DEFECT, and the cubic in GI_SPARE. */
GI_INLINE void gi_ode_cubic_error(const gi_function_job *job, const gi_system *system,
                                  const gi_paths *p, double *v, const double *u) {
    gi_lanes t, rate;
    GI_EACH {
        const double time = gi_fma(u[l], p->next[l] - p->now[l], p->now[l]);
        t[l] = gi_paths_user_time(p, gi_within(time, p->earliest[l], p->latest[l]), l);
        rate[l] = 1 / p->step[l];
    }
    gi_ode_interpolate(v, u, 3);
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(GI_SPARE), t, GI_VECTOR_AT(GI_DEFECT));
    GI_EACH_VALUE (i) {
        double rise = gi_fma(1 - 2 * u[l], GI_AT(GI_TERM(1), i), GI_AT(GI_TERM(0), i));
        GI_AT(GI_DEFECT, i) -= rate[l] * gi_fma(u[l] * (2 - 3 * u[l]), GI_AT(GI_TERM(2), i), rise);
    }
    gi_ode_lu_solve(job, v, GI_DEFECT);
}

GI_INLINE void gi_ode_check_cubic(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                  double *v, double u) {
    gi_lanes fraction, sum = {0};
    GI_EACH fraction[l] = u;
    gi_ode_cubic_error(job, system, p, v, fraction);
    GI_EACH_VALUE (i) {
        double error = GI_AT(GI_DEFECT, i) * gi_ode_error_weight(job, p, v, GI_NEXT, i, l);
        sum[l] = gi_fma(error, error, sum[l]);
    }
    GI_OVER_GROUP(SUM, sum[0]);
    GI_EACH p->error[l] = gi_maximum(p->error[l], sum[l] * (1.0 / GI_EQUATIONS));
}

/* As in ode/explicit.h. */
GI_INLINE void gi_ode_attempt(const gi_function_job *job, const gi_system *system, gi_paths *p,
                              double *v) {
    gi_lanes rate, sum = {0};
#if GI_IS_RELATIVE
    gi_flags is_due;
    const bool renews = gi_paths_want_floors(p, is_due);
    GI_NO_UNROLL
    for (int ahead = GI_FORESEES && renews; ahead >= 0; ahead--) { /* to compile this only once */
        GI_EACH rate[l] = 1 / (ahead ? gi_ode_lookahead(p, l) : p->step[l]);
        gi_ode_linearise(job, system, p, v, rate, !ahead);
        if (ahead)
            gi_ode_foresee_coupling(job, system, p, v);
    }
    if (renews)
        gi_ode_renew_floors(job, system, p, v, is_due);
#else
    GI_EACH rate[l] = 1 / p->step[l];
    gi_ode_linearise(job, system, p, v, rate, true);
#endif
    GI_UNROLL_FULLY
    for (int s = 1; s < GI_STAGES - 1; s++) {
        if (s > 1)
            gi_ode_stage(job, system, p, v, s, GI_NEXT);
        GI_EACH_VALUE (i) {
            double side = GI_AT(GI_STAGE(s > 1 ? s : 0), i);
            if (s > 1)
                side = gi_fma(rate[l], gi_ode_weigh(v, GI_TABLEAU.coupling[s], i, l), side);
            if (GI_HAS_DFDT && GI_TABLEAU.dfdt[s] != 0)
                side = gi_fma(-GI_TABLEAU.dfdt[s] * p->step[l], GI_AT(GI_DFDT, i), side);
            GI_AT(GI_STAGE(s), i) = side;
        }
        gi_ode_lu_solve(job, v, GI_STAGE(s));
    }
    gi_ode_stage(job, system, p, v, GI_STAGES - 1, GI_NEXT);

    GI_EACH_VALUE (i) {
        double error = gi_fma(0, GI_AT(GI_STAGE(GI_STAGES - 1), i),
                              gi_ode_weigh(v, GI_TABLEAU.error[0], i, l));
        error *= gi_ode_error_weight(job, p, v, GI_NEXT, i, l);
        sum[l] = gi_fma(error, error, sum[l]);
    }
    GI_OVER_GROUP(SUM, sum[0]);
    GI_EACH p->error[l] = sum[l] * (1.0 / GI_EQUATIONS);
    if (GI_TERMS > 0)
        gi_ode_fit_cubic(p, v);
    if (GI_EVENTS + GI_HAS_TIMES > 0) {
        GI_NO_UNROLL
        for (int quarters = 1; quarters < 4; quarters += 2) /* its error may vanish halfway */
            gi_ode_check_cubic(job, system, p, v, quarters / 4.0);
    }
}
