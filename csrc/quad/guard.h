/* What a panel's samples may have missed. quad/integrand.h includes this for each integrand.
 *
 * Most panels need one enclosure, which the watched samples tighten. An end is
 * *open* if something may lie between it and the first node that the probe would not show: at
 * infinity, near 0, and at a singularity. There the guard descends: see quad/descent.h. */

/* Over a long stretch, the bounds of exponentials that grow and decay together say nothing of their
 * product. Its factored form has their rates added up first: see gpuint/_passes/factored.py. */
GI_OUTLINE void GI_OWN(gi_hold_by_factored)(const gi_function_job *job,
                                            const GI_OWN(gi_closure) * closure, double from,
                                            double to, int part, gi_bound *f) {
#if GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES
    if (closure->steady) /* then f is not the whole integrand */
        return;
#endif
    const double size = gi_size(GI_OWN(gi_factored)(job, closure, gi_bound_along(from, to), part));
    if (size < gi_size(*f)) {
        f->lo = gi_within(f->lo, -size, size);
        f->hi = gi_within(f->hi, -size, size);
        f->doubt = gi_lesser(f->doubt, gi_times(2, size));
    }
}

/* `is_usual` says that most panels come this way, so that a short enclosure is worth inlining. */
GI_INLINE gi_bound GI_OWN(gi_look_by)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, double from, double to,
                                      gi_samples samples, bool is_sparse, bool is_usual) {
    gi_bound x = gi_bound_marked(gi_bound_along(from, to), is_sparse * GI_SPARSE),
             parts[GI_OWN(gi_parts)];
    if (is_usual && GI_OWN(gi_is_short))
        GI_OWN(gi_enclose_inline)(job, closure, &x, samples, 0, parts);
    else
        GI_OWN(gi_enclose)(job, closure, &x, samples, 0, parts);
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        if (GI_OWN(gi_has_factored) && parts[part].doubt > 0 &&
            (parts[part].marks & GI_OUT_OF_RANGE || is_sparse))
            GI_OWN(gi_hold_by_factored)(job, closure, from, to, part, &parts[part]);
        if (parts[part].marks & GI_OUT_OF_RANGE && gi_is_lost(parts[part], gi_row(samples, part)))
            parts[part].doubt = gi_size(parts[part]);
    }
    return gi_bound_of_parts(parts, GI_OWN(gi_parts));
}

GI_INLINE gi_bound GI_OWN(gi_look)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   double from, double to, gi_samples samples, bool is_sparse) {
    return GI_OWN(gi_look_by)(job, closure, from, to, samples, is_sparse, false);
}

/* One part close to a point, with its rounding errors. Those of an inner integral are not known. */
GI_OUTLINE gi_bound GI_OWN(gi_look_near)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, double x,
                                         double radius, int part) {
    gi_bound place = gi_bound_with_ends(gi_bound_along(x - radius, x + radius), NAN, NAN),
             parts[GI_OWN(gi_parts)];
    if (GI_OWN(gi_nests))
        return gi_bound_unknown(0);
    GI_OWN(gi_enclose)(job, closure, &place, gi_no_samples(), GI_EPSILON, parts);
    return parts[part];
}

GI_INLINE gi_bound GI_OWN(gi_look_at)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, double x, int part) {
    return GI_OWN(gi_look_near)(job, closure, x, 0, part);
}

/* All parts over a range, without samples. */
GI_INLINE gi_bound GI_OWN(gi_look_between)(const gi_function_job *job,
                                           const GI_OWN(gi_closure) * closure, double from,
                                           double to, double slack) {
    gi_bound x = gi_bound_along(from, to), parts[GI_OWN(gi_parts)];
    GI_OWN(gi_enclose)(job, closure, &x, gi_no_samples(), slack, parts);
    return gi_bound_of_parts(parts, GI_OWN(gi_parts));
}

/* Whether a quotient that has passed for 0 / 0 may be a faint pole, as (sin(x) + 1e-6) / x is. This
 * bisects towards the divisor's zero, until the dividend's bound leaves 0 by more than rounding.
 * Several zeros are left for splits to part. Most are at 0, so the first cuts are beside that. */
GI_OUTLINE bool GI_OWN(gi_hides_pole)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, double a, double b) {
    double from = gi_lesser(a, b), to = gi_greater(a, b);
    const double finest = 0x1p-40 * gi_greater(-from, to), beside = 0x1p-20 * finest;
    GI_NO_UNROLL
    while (!GI_OWN(gi_nests) && to - from > finest) {
        /* Off the middle, where a zero would often lie at the end of both halves. */
        double cut = from + 0.4812 * (to - from);
        if (from < 0 && to > 0)
            cut = from < -beside ? -beside : beside;
        int zeros = 0;
        GI_NO_UNROLL
        for (int side = 0; side < 2; side++) {
            const double lo = side ? cut : from, hi = side ? to : cut;
            gi_bound f = GI_OWN(gi_look_between)(job, closure, lo, hi, 0);
            zeros |= f.marks & (GI_ZERO_OVER_ZERO | GI_SURE_POLE) ? 1 << side : 0;
            if (f.marks & GI_SURE_POLE && f.doubt == INFINITY &&
                GI_OWN(gi_look_between)(job, closure, lo, hi, GI_EPSILON).marks & GI_SURE_POLE)
                return true;
        }
        if (zeros == 0 || zeros == 3)
            return zeros == 3;
        from = zeros == 2 ? cut : from;
        to = zeros == 1 ? cut : to;
    }
    return false;
}

#include "quad/open_ends.h"

/* The doubt between the open ends' first nodes. It opens more ends if they prove singular. */
GI_INLINE double GI_OWN(gi_doubt_body)(const gi_function_job *job,
                                       const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                       double *rows, const gi_budget *budget, int *open) {
    if (panel->is_tail) {
        gi_places places;
        int trouble, from = *open == GI_SINGULAR;
        gi_tail_places(panel, rows, GI_OWN(gi_rows), &places);
        return GI_OWN(gi_search)(job, closure, &places, rows, from, GI_NODES, false, budget,
                                 &trouble);
    }
    for (;;) {
        int from = *open & GI_SINGULAR_LEFT ? 1 : 0,
            to = *open & GI_SINGULAR_RIGHT ? GI_NODES : GI_LAST_SAMPLE;
        gi_samples samples = {rows,  0,    from, to, (float)(panel->width / budget->span),
                              false, false};
        gi_bound f = GI_OWN(gi_look)(job, closure, gi_finite_place(panel, from),
                                     gi_finite_place(panel, to), samples, false);
        double missed = gi_narrowed(gi_times(f.doubt, panel->width));
        if (!(f.marks & GI_SINGULAR & ~*open))
            return missed;
        *open |= f.marks & GI_SINGULAR;
        if (missed > budget->tolerance)
            return missed;
    }
}

/* For a panel with an open end. One that is fitted surely needs samples. */
GI_INLINE gi_finding GI_OWN(gi_look_closely)(const gi_function_job *job,
                                             const GI_OWN(gi_closure) * closure,
                                             const gi_inquiry *q, double *rows,
                                             const gi_fit *fits) {
    const gi_panel *panel = &q->panel;
    gi_finding finding = {q->missed, NAN, -1, 0, GI_FINE};
    gi_model models[GI_OWN(gi_parts)];
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        gi_model_make(&models[part], panel, rows + part * GI_ROW, &fits[part]);
    int open = q->open | q->fitted;
    const bool was_closed = !open;
    if (q->missed > q->budget.negligible) {
        open |= gi_deep_ends(panel);
        finding.missed = GI_OWN(gi_doubt_body)(job, closure, panel, rows, &q->budget, &open);
    }
    const double *own_rows = rows;
    GI_NO_UNROLL
    for (int end = 0; end < 2; end++) {
        if (!(open >> end & 1))
            continue;
        if (finding.missed > q->budget.tolerance) {
            finding.missed = INFINITY;
            break;
        }
        /* In a narrow panel, rounding blurs all that lies beyond the probe, but for a power law. */
        for (int part = 0; part < GI_OWN(gi_parts) && !panel->is_plain && !panel->is_tail; part++)
            finding.missed += gi_least_inset(end ? panel->b : panel->a) *
                              fabs(models[part].rest[end ? GI_NODES - 1 : 0]);
        double missed = q->fitted >> end & 1 ? INFINITY
                                             : GI_OWN(gi_glance)(job, closure, panel, end, own_rows,
                                                                 models, &q->budget);
        if (missed <= q->budget.negligible / 4 && missed < INFINITY) {
            finding.missed += missed;
        } else {
            GI_OWN(gi_descend)(job, closure, panel, end, rows, models, &q->budget, &finding);
            own_rows = 0;
        }
    }
    if (was_closed && !(open & ~gi_deep_ends(panel)))
        finding.missed = gi_lesser(q->missed, finding.missed);
    return finding;
}

/* The largest size of f at a panel's very ends. It overwrites the rows. */
GI_INLINE double GI_OWN(gi_size_at_ends)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                         double *rows) {
    double x[GI_ROW], size = 0;
    for (int i = 0; i < GI_ROW; i++)
        x[i] = i ? panel->b : panel->a;
    GI_OWN(gi_sample_aside)(job, closure, x, 2, rows);
    for (int i = 0; i < 2 * GI_OWN(gi_parts); i++)
        size = gi_fmax(fabs(rows[i / 2 * GI_ROW + i % 2]), size);
    return size;
}

/* For a very narrow panel with a pole. How f falls away from it shows how much more than the
 * samples' `mass` it may hold. A faint pole shows only in its excess over the background, and one
 * that is softened has an integral, however far beyond float64's reach. */
GI_INLINE double GI_OWN(gi_mass_at_pole)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                         double mass) {
    gi_rung rungs[3] = {{0, 0, 0}, {11 * GI_LN2, 0, 0}, {16 * GI_LN2, 0, 0}};
    double background[2] = {0, 0}, excess[3] = {0, 0, 0};
    GI_NO_UNROLL
    for (int k = 0; k < 6 && !panel->is_tail && !GI_OWN(gi_nests); k++) {
        double distance = (k < 2 ? 0x1p20 : k < 4 ? 512 : 16) * panel->width;
        double x = gi_middle(panel->a, panel->b) + (k % 2 ? distance : -distance);
        gi_bound f = GI_OWN(gi_look)(job, closure, x, x, gi_no_samples(), false);
        const double size = gi_size(f) < GI_HUGE ? gi_size(f) : 0;
        background[k % 2] = k < 2 ? size : background[k % 2];
        rungs[k / 2].mass += size * distance;
        excess[k / 2] += fabs(size - background[k % 2]) * distance;
    }
    double rate = rungs[1].mass > 0 ? gi_descent_rate(rungs[1], rungs[2]) : 1;
    const bool is_strong = rate < 2 * GI_SLOWEST_RATE && rungs[2].mass > mass / 64;
    const bool is_faint = excess[2] > 1e-9 * rungs[2].mass && excess[2] > 0.995 * excess[1];
    if (is_strong || is_faint) {
        const gi_bound f =
            GI_OWN(gi_look)(job, closure, panel->a, panel->b, gi_no_samples(), false);
        if (gi_size(f) < GI_HUGE || gi_descent_may_turn(rungs[0], rungs[1], rungs[2], 0))
            return is_strong ? 1e6 * rungs[2].mass : 32 * mass + 1e3 * excess[2];
        return INFINITY;
    }
    return mass > 0 ? 32 * mass * gi_within(0.1 / fabs(rate), 1, 50) : 2 * rungs[2].mass / rate;
}
