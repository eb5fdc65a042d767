/* A step of an explicit Runge-Kutta method. ode/solver.h includes this for each system. */

/* Sets the new state, f there and the error, which is NaN unless those are finite. */
GI_INLINE void gi_ode_attempt(const gi_function_job *job, const gi_system *system, gi_paths *p,
                              double *v) {
#if GI_IS_RELATIVE
    gi_flags is_due;
    if (gi_paths_want_floors(p, is_due))
        gi_ode_renew_floors(job, system, p, v, is_due);
#endif
    GI_UNROLL_FULLY
    for (int s = 1; s < GI_STAGES; s++)
        gi_ode_stage(job, system, p, v, s, GI_NEXT);

    gi_lanes fine = {0}, crude = {0}, bend = {0};
    GI_EACH_VALUE (i) {
        double weight = GI_METHOD == GI_RK4 ? 0 : gi_ode_error_weight(job, p, v, GI_NEXT, i, l);
        double error = weight * (p->step[l] * gi_ode_weigh(v, GI_TABLEAU.error[0], i, l));
        if (GI_METHOD != GI_DOPRI5) /* whose estimate holds the last stage */
            error += 0 * (GI_AT(GI_NEXT, i) + GI_AT(GI_STAGE(GI_STAGES - 1), i));
        fine[l] = gi_fma(error, error, fine[l]);
        error = weight * (p->step[l] * gi_ode_weigh(v, GI_TABLEAU.error[1], i, l));
        crude[l] = gi_fma(error, error, crude[l]);
        error = weight * (p->step[l] * (GI_AT(GI_STAGE(GI_STAGES - 1), i) - GI_AT(GI_STAGE(0), i)));
        bend[l] = gi_fma(error, error, bend[l]);
    }
    GI_OVER_GROUP(SUM, fine[0]);
    if (GI_METHOD == GI_DOP853) {
        GI_OVER_GROUP(SUM, crude[0]);
        GI_OVER_GROUP(SUM, bend[0]);
    }
    GI_EACH {
        if (GI_METHOD == GI_DOP853 && GI_IS_RELATIVE)
            fine[l] = gi_maximum(fine[l], gi_ode_least_fine(bend[l], crude[l]));
        if (GI_METHOD == GI_DOP853)
            fine[l] *= fine[l] * gi_rough_reciprocal(
                                     gi_lesser(gi_fma(0.01, crude[l], fine[l] + 1e-300), 1e300));
        p->error[l] = fabs(fine[l]) * (1.0 / GI_EQUATIONS);
    }
    if (GI_EVENTS + GI_HAS_GUARD > 0)
        gi_ode_fit_cubic(p, v);
}
