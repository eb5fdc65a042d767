/* An easy integral of several parts, by 1, 2 or 4 equal panels, with all sums in registers.
 * quad/joint.h includes this for each integrand.
 *
 * Most integrals that are fitted are that easy. The adaptive rule has a row of samples for each
 * part, and much code for each panel. On a GPU those outgrow the caches of both data and
 * instructions, which makes it several times slower. */

/* Whether the range has no break point, and its enclosure leaves no doubt even without samples. */
GI_INLINE bool GI_OWN(gi_is_easy)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  double low, double high) {
    if (GI_OWN(gi_nests) || GI_OWN(gi_is_piece) || GI_OWN(gi_curves) > 0 ||
        !(high - low < GI_HUGE) ||
        !(high - low > gi_greater(0x1p-30 * gi_fmax(fabs(low), fabs(high)), 1e-250)) ||
        GI_OWN(gi_next_break)(job, closure, low) < high)
        return false;
    if (!GI_OWN(gi_guarded))
        return true;
    const gi_bound x = gi_bound_along(low + gi_least_inset(low), high - gi_least_inset(high));
    gi_samples none = gi_no_samples();
    none.share = 1;
    gi_bound parts[GI_OWN(gi_parts)];
    GI_OWN(gi_enclose)(job, closure, &x, none, 0, parts);
    bool is_easy = true;
    GI_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        is_easy = is_easy && parts[part].doubt == 0 && !(parts[part].marks & ~GI_ZERO_INSIDE);
    return is_easy;
}

/* Adds a panel to each part's value and error. Returns whether the probes agree with the nodes. */
GI_INLINE bool GI_OWN(gi_stream_panel)(const gi_function_job *job,
                                       const GI_OWN(gi_closure) * closure, double a, double b,
                                       double *values, double *errors, double *rounding) {
    const gi_panel panel = gi_panel_of(a, b);
    gi_sums sums[GI_OWN(gi_parts)] = {};
    GI_NO_UNROLL
    for (int from = 0; from < GI_SAMPLES; from += GI_LANES) {
        const int count = (int)gi_min(GI_SAMPLES - from, GI_LANES);
        double x[GI_LANES], rows[GI_OWN(gi_rows) * GI_ROW];
        int failed[GI_LANES] = {0};
        GI_EACH x[l] = gi_finite_place(&panel, from + l);
        GI_OWN(gi_sample)(job, closure, x, count, rows, failed);
        GI_UNROLL
        for (int part = 0; part < GI_OWN(gi_parts); part++) {
            GI_UNROLL
            for (int l = 0; l < GI_LANES; l++)
                if (l == 0 || l < count)
                    gi_sums_add(&sums[part], from + l, failed[l] ? NAN : rows[part * GI_ROW + l]);
        }
    }
    bool is_sound = true;
    GI_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        const gi_estimate rule = gi_estimate_from(&panel, sums[part], true);
        is_sound = is_sound && !rule.is_odd[0] && !rule.is_odd[1] && isfinite(rule.mass);
        values[part] += rule.value * panel.width;
        errors[part] += gi_greater(rule.error, rule.rounding) * panel.width;
        *rounding += rule.error <= rule.rounding ? rule.rounding * panel.width : 0;
    }
    return is_sound;
}

/* The status is GI_LIMIT unless every part has met the goal on its own scale. */
GI_OUTLINE gi_outcome GI_OWN(gi_integrate_streamed)(const gi_function_job *job,
                                                    GI_OWN(gi_closure) closure, double a, double b,
                                                    double rtol, double atol, double limit) {
    const gi_goal goal = {rtol, atol, (int64_t)limit};
    const double low = gi_lesser(a, b), high = gi_greater(b, a);
    gi_outcome outcome = {{0}, 0, 0, 0, GI_LIMIT};
    bool has_hope = true, is_met = false;
    GI_NO_UNROLL
    for (int panels = 1; has_hope && !is_met && panels <= gi_min(goal.limit, 4); panels *= 2) {
        double values[GI_OWN(gi_parts)] = {0}, errors[GI_OWN(gi_parts)] = {0}, from = low;
        outcome.error = outcome.rounding = 0;
        outcome.nfev += (int64_t)panels * GI_SAMPLES;
        is_met = true;
        GI_NO_UNROLL
        for (int k = 1; k <= panels; k++) {
            const double to = k < panels ? low + (high - low) / panels * k : high;
            is_met &=
                GI_OWN(gi_stream_panel)(job, &closure, from, to, values, errors, &outcome.rounding);
            from = to;
        }
        GI_UNROLL
        for (int part = 0; part < GI_OWN(gi_parts); part++) {
            const double tolerance = gi_tolerance(&goal, fabs(values[part]));
            is_met = is_met && errors[part] <= tolerance && isfinite(values[part]);
            /* A halving may well gain six digits. */
            has_hope = has_hope && errors[part] <= (panels == 1 ? 1e9 : 1e6) * tolerance;
            outcome.value[part] = b < a ? -values[part] : values[part];
            outcome.error = gi_fmax(outcome.error, errors[part]);
        }
    }
    outcome.status = is_met ? GI_FINE : GI_LIMIT;
    outcome.rounding = gi_lesser(outcome.rounding, outcome.error);
    return outcome;
}
