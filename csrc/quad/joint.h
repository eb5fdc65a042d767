/* An inner integral together with its derivatives, which are its further parts. Generated code
 * includes this after quad/integrand.h, and defines
 *
 *     gi_keep_only(closure, part)      which makes all other parts 0
 *
 * Each derivative has been multiplied by the size of its parameter, so all have one unit. They
 * share their panels, and one error bounds them all. A part that is too small for that error, or
 * that another has spoilt, is then integrated alone. */

GI_OUTLINE gi_outcome GI_OWN(gi_integrate_joint)(const gi_function_job *job,
                                                 GI_OWN(gi_closure) closure, bool is_wanted,
                                                 double a, double b, double rtol, double aim,
                                                 double atol, double limit) {
    const gi_outcome all =
        GI_OWN(gi_integrate)(job, closure, is_wanted, a, b, rtol, aim / 16, atol, limit);
    const gi_goal goal = {rtol, atol, 0};
    const double noise = gi_fmax(gi_tolerance(&goal, gi_largest_part(all.value)), all.error);
    gi_outcome outcome = all;
    outcome.status = GI_FINE;
    outcome.error = all.status == GI_FINE ? all.error : 0;
    GI_NO_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        double value = all.value[0];
        GI_UNROLL /* so that the values stay in registers */
            for (int k = 1; k < GI_OWN(gi_parts); k++) value = k == part ? all.value[k] : value;
        if (all.status == GI_FINE && all.error <= gi_tolerance(&goal, fabs(value)))
            continue;
        /* What is 0 on the scale of the whole may be mere rounding, which no panels resolve. */
        const bool vanishes = all.status == GI_FINE && fabs(value) <= noise;
        const double few = gi_lesser(limit, 100 + (double)(all.nfev / GI_SAMPLES));
        GI_OWN(gi_keep_only)(&closure, part);
        const gi_outcome alone = GI_OWN(gi_integrate)(job, closure, is_wanted, a, b, rtol, aim,
                                                      atol, vanishes ? few : limit);
        outcome.nfev += alone.nfev;
        const bool is_excused = vanishes || (all.status == GI_FINE && alone.status == GI_ROUNDOFF);
        if (is_excused && !(alone.error < all.error))
            continue;
        GI_UNROLL
        for (int k = 0; k < GI_OWN(gi_parts); k++)
            outcome.value[k] = k == part ? alone.value[k] : outcome.value[k];
        outcome.error = gi_fmax(outcome.error, alone.error);
        outcome.status = gi_worse(outcome.status, is_excused ? GI_FINE : alone.status);
    }
    return outcome;
}

#undef GI_OWN
