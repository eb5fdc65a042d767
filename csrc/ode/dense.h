/* Dense output. ode/solver.h includes this for each system.
 *
 * At the fraction u of a step, with w = 1 - u, the state is y + u (T0 + w (T1 + u (T2 + w (...)))).
 * An explicit method's first three terms make Hermite's cubic, and its rows of `dense` give the
 * others. A Rosenbrock method's rows give T1 and T2. */

GI_INLINE void gi_ode_fit_cubic(const gi_paths *p, double *v) {
    GI_EACH_VALUE (i) {
        double rise = GI_AT(GI_NEXT, i) - GI_AT(GI_Y, i);
        double early = gi_fma(p->step[l], GI_AT(GI_STAGE(0), i), -rise);
        double late = gi_fma(-p->step[l], GI_AT(GI_STAGE(GI_STAGES - 1), i), rise - early);
        bool is_rodas = GI_METHOD == GI_RODAS;
        GI_AT(GI_TERM(0), i) = rise;
        GI_AT(GI_TERM(1), i) = is_rodas ? gi_ode_weigh(v, GI_TABLEAU.dense[0], i, l) : early;
        GI_AT(GI_TERM(2), i) = is_rodas ? gi_ode_weigh(v, GI_TABLEAU.dense[1], i, l) : late;
    }
}

/* The terms that gi_ode_attempt has not fitted. */
GI_INLINE void gi_ode_fit_rest(const gi_function_job *job, const gi_system *system,
                               const gi_paths *p, double *v) {
    if (!(GI_EVENTS + GI_HAS_GUARD) && GI_METHOD != GI_RODAS)
        gi_ode_fit_cubic(p, v);
    GI_UNROLL_FULLY
    for (int s = GI_STAGES; s < GI_DENSE_STAGES; s++)
        gi_ode_stage(job, system, p, v, s, GI_SPARE);
    GI_UNROLL_FULLY
    for (int k = 3; k < GI_TERMS; k++)
        GI_EACH_VALUE (i)
            GI_AT(GI_TERM(k), i) = p->step[l] * gi_ode_weigh(v, GI_TABLEAU.dense[k - 3], i, l);
}

/* Puts the state into GI_SPARE, from the first `terms`. */
GI_INLINE void gi_ode_interpolate(double *v, const double *fraction, int terms) {
    GI_EACH_VALUE (i) {
        double u = fraction[l], sum = GI_AT(GI_TERM(terms - 1), i);
        GI_UNROLL_FULLY
        for (int k = terms - 2; k >= 0; k--)
            sum = gi_fma(k % 2 ? u : 1 - u, sum, GI_AT(GI_TERM(k), i));
        GI_AT(GI_SPARE, i) = gi_fma(u, sum, GI_AT(GI_Y, i));
    }
}
