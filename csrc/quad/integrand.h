/* The steps of an adaptive integral that call the integrand. Generated code includes this once for
 * each of its integrands, with GI_OWN(name) defined to give that integrand's names. */

/* Fills lanes `from` onwards of the rows, and returns the status of any inner integrals. */
GI_INLINE int GI_OWN(gi_sample_panel)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                      int from, double *rows) {
    double x[GI_LANES];
    int failed[GI_LANES] = {0}, status = GI_FINE, any = 0;
    gi_panel_places(panel, from, x);
    GI_OWN(gi_sample)(job, closure, x, (int)gi_min(GI_SAMPLES - from, GI_LANES), rows + from,
                      failed);
    GI_EACH any |= failed[l];
    for (int l = 0; any && l < GI_LANES; l++) {
        bool is_probe = from + l == 0 || from + l > GI_NODES; /* which is no part of the integral */
        status = is_probe ? status : gi_worse(status, failed[l]);
        for (int row = 0; is_probe && failed[l] && row < GI_OWN(gi_rows); row++)
            rows[row * GI_ROW + from + l] = NAN;
    }
    return status;
}

/* The doubt about the integrand's value between two places. */
GI_INLINE double GI_OWN(gi_doubt)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  double from, double to, gi_samples samples) {
    gi_bound x = gi_bound_of(from, to, 0), parts[GI_OWN(gi_parts)];
    GI_OWN(gi_enclose)(job, closure, &x, samples, 0, parts);
    return parts[0].doubt + (GI_OWN(gi_parts) > 1 ? parts[GI_OWN(gi_parts) - 1].doubt : 0);
}

/* What the samples may have missed of the integral. It looks harder while that is above `error`. */
GI_INLINE double GI_OWN(gi_guard)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  const gi_panel *panel, const double *rows, double error) {
    double from = panel->first, to = panel->last;
    double missed = gi_times(to - from, GI_OWN(gi_doubt)(job, closure, from, to, gi_no_samples()));
    gi_samples samples = {rows, isinf(panel->a) ? 0 : isinf(panel->b) ? GI_LAST_SAMPLE : -1, 0};
    if (missed > error && (int)GI_OWN(gi_rows) > (int)GI_OWN(gi_parts))
        missed = gi_times(to - from, GI_OWN(gi_doubt)(job, closure, from, to, samples));
    if (missed > error && panel->is_tail) { /* in stretches, each 16 times the last */
        double end = isinf(panel->a) ? to : from,
               step = copysign(gi_tail_scale(end), isinf(panel->a) ? -1.0 : 1.0);
        double sum = 0, near = end;
        GI_NO_UNROLL
        for (int k = 0; k < 26 && sum < missed; k++, step *= 16) {
            double far = end + step;
            sum +=
                gi_times(fabs(far - near), GI_OWN(gi_doubt)(job, closure, gi_fmin(near, far),
                                                            gi_fmax(near, far), gi_no_samples()));
            near = far;
        }
        missed = gi_lesser(sum, missed);
    }
    return missed;
}

/* Rare cases of one part: samples that are not finite, and odd probes. Returns as gi_mend_ends. */
GI_OUTLINE int GI_OWN(gi_mend)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                               gi_panel panel, double *row, int part, gi_estimate *estimate,
                               int *status) {
    if (!isfinite(estimate->mass)) {
        int found = gi_mend_holes(row); /* in the narrowest panels, several nodes are one point */
        found = panel.is_plain || panel.is_tail || found == GI_NOT_FINITE ? found : GI_FINE;
        if (*status < GI_DIVERGENT) /* else an inner integral has given the reason */
            *status = gi_worse(*status, found);
        *estimate = gi_kronrod_again(panel, row);
        estimate->error = INFINITY;
        return -1;
    }
    gi_bound enclosed[4]; /* the rounding errors at both probes, and then at their neighbours */
    GI_NO_UNROLL
    for (int k = 0; k < 4; k++) {
        int i = (k % 2 ? GI_LAST_SAMPLE - k / 2 : k / 2);
        double x = gi_panel_place(&panel, i), blur = k < 2 ? GI_EPSILON * fabs(x) : 0;
        gi_bound place = gi_bound_of(x - blur, x + blur, 0), parts[GI_OWN(gi_parts)];
        parts[part] = place;
        if (estimate->is_odd[k % 2])
            GI_OWN(gi_enclose)(job, closure, &place, gi_no_samples(), GI_EPSILON, parts);
        enclosed[k] = parts[part];
    }
    return gi_mend_ends(&panel, row, enclosed, estimate);
}

/* The measure of a panel, from its rows of samples. */
GI_INLINE gi_measure GI_OWN(gi_judge)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                      double span, double *rows, int status) {
    gi_measure measure = {{0, 0},  0,     0,    gi_middle(panel->a, panel->b), 0, GI_REDUCIBLE,
                          GI_FINE, false, false};
    double rounding = 0;
    GI_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        double *row = rows + part * GI_ROW;
        GI_NO_UNROLL
        for (int i = 0; panel->is_tail && i < GI_SAMPLES; i++)
            row[i] = gi_panel_weigh(*panel, i, row[i]);
        gi_estimate estimate = gi_kronrod(panel, row);
        if (estimate.is_odd[0] || estimate.is_odd[1] || !isfinite(estimate.mass)) {
            gi_estimate mended = estimate; /* a copy, so that the usual way keeps it in registers */
            int worst = status,
                towards = GI_OWN(gi_mend)(job, closure, *panel, row, part, &mended, &worst);
            if (towards >= 0 && !panel->is_tail)
                measure.cut = towards ? panel->b - panel->width / 4 : panel->a + panel->width / 4;
            estimate = mended;
            if (panel->is_tail && gi_tail_diverges(*panel, row, span, &mended))
                worst = gi_worse(worst, GI_DIVERGENT);
            status = worst;
        }
        measure.value[part] = estimate.value * panel->width;
        measure.error += estimate.error * panel->width;
        measure.mass += estimate.mass * panel->width;
        rounding += estimate.rounding * panel->width;
    }
    measure.is_unresolved =
        panel->is_plain && measure.error > 0.75 * measure.mass && measure.error < INFINITY;
    bool is_narrow = gi_is_too_narrow(panel->a, panel->b);
    if (GI_OWN(gi_guarded)) {
        double missed =
            GI_OWN(gi_guard)(job, closure, panel, rows, gi_fmax(measure.error, rounding));
        if (missed > 0 && (is_narrow || gi_is_too_deep(panel->a, panel->b, span)))
            missed = gi_lesser(missed, 32 * measure.mass); /* the guard has had its say */
        measure.error = gi_fmax(measure.error, missed);
    }
    if (measure.error <= rounding) {
        measure.kind = GI_ROUNDED;
        measure.error = rounding;
    } else if (is_narrow) {
        measure.kind = GI_STUCK;
        measure.error = gi_lesser(measure.error, 32 * measure.mass + rounding);
    }
    measure.status = (int8_t)status;
    return measure;
}

GI_INLINE gi_measure GI_OWN(gi_measure_panel)(const gi_function_job *job,
                                              const GI_OWN(gi_closure) * closure, double a,
                                              double b, double span) {
    gi_panel panel = gi_panel_of(a, b);
    double rows[GI_OWN(gi_rows) * GI_ROW];
    int status = GI_FINE;
    GI_NO_UNROLL
    for (int from = 0; from < GI_SAMPLES; from += GI_LANES)
        status = gi_worse(status, GI_OWN(gi_sample_panel)(job, closure, &panel, from, rows));
    return GI_OWN(gi_judge)(job, closure, &panel, span, rows, status);
}

/* Measures the panel that gi_serial_next has asked for. */
GI_INLINE void GI_OWN(gi_step)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                               gi_serial *s, gi_pending_list pending) {
    if (s->is_new)
        gi_serial_break(s, GI_OWN(gi_next_break)(job, closure, s->a));
    gi_measure measure = GI_OWN(gi_measure_panel)(job, closure, s->a, s->b, s->span);
    gi_serial_add(s, pending, &measure);
}

/* A whole integral, as a traced function calls it. */
GI_OUTLINE gi_outcome GI_OWN(gi_integrate)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                           bool is_wanted, double a, double b, double rtol,
                                           double atol, double limit) {
    gi_goal goal = {rtol, atol, (int64_t)limit};
    gi_serial s;
    enum {
        CAPACITY = GI_FEW_PENDING + (GI_LANES > 1 ? 18 : 12)
    }; /* each doubles the most panels */
    double fields[CAPACITY * GI_PENDING_FIELDS];
    gi_pending_list pending = {fields, 1, CAPACITY};
    gi_serial_start(&s, goal, is_wanted ? a : 0, is_wanted ? b : 0, GI_FINE);
    while (gi_serial_next(&s, pending) && !gi_gives_up(job, s.panels - 1, 8))
        GI_OWN(gi_step)(job, &closure, &s, pending);
    return gi_serial_outcome(&s, pending);
}

#undef GI_OWN
