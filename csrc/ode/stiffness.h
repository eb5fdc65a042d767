/* The test of stiffness for method="auto", whose first method is DOPRI5. ode/solver.h includes this
 * for each such system, and ode/entry.h acts on it.
 *
 * The last two stages lie at one time, so their difference estimates the largest eigenvalue, as in
 * Hairer and Wanner's second volume, IV.2. Times the step, that stays near 3.3 where stability
 * bounds the step, and far below 1 where accuracy does. A lane that would run out of steps anyway
 * has nothing to lose, so there less will do. Short solves, and switches that chatter, are let be.
 */

GI_INLINE void gi_ode_test_stiffness(const gi_function_job *job, gi_paths *p, const double *v) {
    gi_flags is_slow;
    GI_EACH {
        const double many = gi_lesser(p->limit[l] - p->steps[l], 4000);
        is_slow[l] = p->is_running[l] & (p->end[l] - p->now[l] > many * p->size[l]) &
                     (2 * p->size[l] < p->max_step[l]) & (p->error[l] <= 1) & (p->strain[l] < 1);
    }
    if (!gi_any(is_slow))
        return;
    const int last = GI_STAGES - 1;
    gi_lanes rise = {0}, run = {0}; /* their squares */
    GI_EACH_VALUE (i) {
        const double weight = p->step[l] * gi_ode_error_weight(job, p, v, GI_NEXT, i, l);
        const double f = weight * (GI_AT(GI_STAGE(last), i) - GI_AT(GI_STAGE(last - 1), i));
        const double y = weight * (gi_ode_weigh(v, GI_TABLEAU.a[last], i, l) -
                                   gi_ode_weigh(v, GI_TABLEAU.a[last - 1], i, l));
        rise[l] = gi_fma(f, f, rise[l]);
        run[l] = gi_fma(y, y, run[l]);
    }
    GI_OVER_GROUP(SUM, rise[0]);
    GI_OVER_GROUP(SUM, run[0]);
    GI_EACH if (is_slow[l]) {
        const double forecast = (p->end[l] - p->now[l]) / p->size[l];
        const bool is_hopeless = p->steps[l] + forecast > p->limit[l];
        const double bar = is_hopeless ? gi_within(6 / gi_rough_root(p->rtol[l], 5), 0.3, 2) : 2;
        p->stiffness[l] = gi_greater(p->stiffness[l] + (rise[l] > bar * bar * run[l] ? 1 : -2), 0);
        if (p->stiffness[l] >= 8)
            p->forecast[l] = is_hopeless ? INFINITY : forecast;
    }
}
