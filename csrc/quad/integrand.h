/* The steps of an adaptive integral that call the integrand. Generated code includes this once for
 * each of its integrands, with GI_OWN(name) defined to give that integrand's names. */

/* Makes the samples of lanes whose inner integrals have failed NaN. */
GI_INLINE void GI_OWN(gi_void_sample)(double *rows, int i) {
    for (int row = 0; row < GI_OWN(gi_rows); row++)
        rows[row * GI_ROW + i] = NAN;
}

/* Fills the rows with samples that are no part of the integral. */
GI_OUTLINE void GI_OWN(gi_sample_aside)(const gi_function_job *job,
                                        const GI_OWN(gi_closure) * closure, const double *x,
                                        int count, double *rows) {
    const gi_crew crew = gi_crew_of(GI_OWN(gi_by_warp));
    GI_NO_UNROLL
    for (int from = crew.rank; from < count; from += crew.size * GI_LANES) {
        int failed[GI_LANES] = {0}, lanes = (int)gi_min(GI_SAMPLES - from, GI_LANES);
        GI_OWN(gi_sample)(job, closure, x + from, lanes, rows + from, failed);
        for (int l = 0; GI_OWN(gi_nests) && l < lanes; l++)
            if (failed[l] > GI_ROUNDOFF)
                GI_OWN(gi_void_sample)(rows, from + l);
    }
    GI_NO_UNROLL
    for (int row = 0; crew.size > 1 && row < GI_OWN(gi_rows); row++)
        gi_crew_gather(crew, rows + row * GI_ROW, count);
}

/* What the inner integrals' status means for a panel's sample i, which is in a column of the rows.
 * A probe is no part of the integral, and is only made void. */
GI_INLINE int GI_OWN(gi_status_of_sample)(double *rows, int column, int i, int failed) {
    const bool is_probe = i == 0 || i > GI_NODES;
    if (is_probe && failed > GI_ROUNDOFF)
        GI_OWN(gi_void_sample)(rows, column);
    return is_probe ? GI_FINE : failed;
}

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
    for (int l = 0; any && l < GI_LANES; l++)
        status = gi_worse(status, GI_OWN(gi_status_of_sample)(rows, from + l, from + l, failed[l]));
    return status;
}

#include "quad/cuts.h"
#include "quad/guard.h"

/* Sets samples to 0 that only an overflow or an underflow within f has kept from being negligible,
 * as in x^4 exp(-x) far out. Returns what they could have held. */
GI_INLINE double GI_OWN(gi_mend_dead)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                      double *row, int part, double negligible) {
    double lost = 0, mass = 0;
    for (int i = 1; i <= GI_NODES; i++)
        mass += isfinite(row[i]) ? fabs(row[i]) : 0;
    /* If no sample has mass, the outermost nodes are the measure of the others. What those two
     * could hold is then error, so splits go towards the mass. */
    const bool has_no_measure = mass == 0;
    GI_NO_UNROLL
    for (int k = 1; k <= GI_NODES; k++) {
        const int i = k == 1 ? GI_NODES : k - 1;
        const bool is_measure = has_no_measure && k <= 2;
        if (isfinite(row[i]) && !is_measure)
            continue;
        const double x = gi_panel_place(panel, i);
        gi_bound f = GI_OWN(gi_look_at)(job, closure, x, part);
        /* Where terms of moderate size cancel, their rounding is what any other sample has too. */
        if (gi_nearest(f, 0) == 0 && gi_is_moderate(gi_size(f)))
            f = GI_OWN(gi_look)(job, closure, x, x, gi_no_samples(), false);
        double size = gi_panel_weigh(*panel, i, gi_narrowed(gi_size(f)));
        const double most =
            is_measure ? GI_HUGE : gi_greater(GI_EPSILON * mass, negligible / panel->width);
        const bool is_dead = f.marks & GI_OUT_OF_RANGE && size <= most;
        if (!is_dead && isfinite(row[i]))
            continue;
        if (!is_dead)
            break;
        mass += is_measure ? size : 0;
        row[i] = 0;
        lost += gi_kronrod_weights[i - 1] * size;
    }
    return lost;
}

/* Whether f's mass is beyond all measure at the far edge of an end, however its terms overflow. */
GI_INLINE bool GI_OWN(gi_explodes)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   const gi_panel *panel, int part) {
    bool explodes = false;
    GI_NO_UNROLL
    for (int end = 0; end < 2; end++) {
        const double limit = end ? panel->b : panel->a, sign = end ? -1 : 1;
        const double distance = isinf(limit) ? GI_FARTHEST : gi_least_inset(limit);
        const double x = isinf(limit) ? -sign * distance : limit + sign * distance;
        const double far = gi_nearest(GI_OWN(gi_look_at)(job, closure, x, part), 0);
        const double near = gi_panel_place(panel, end ? GI_NODES : 1);
        const double before = gi_nearest(GI_OWN(gi_look_at)(job, closure, near, part), 0);
        explodes =
            explodes || (far > 0 && gi_times(far, 1.001 * distance) >=
                                        gi_times(before, gi_descent_distance(panel, end, near)));
    }
    return explodes;
}

/* Rare cases of one part: samples that are not finite, and odd probes. Returns as gi_mend_ends. */
GI_OUTLINE int GI_OWN(gi_mend)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                               gi_panel panel, double *row, int part, const gi_budget *budget,
                               gi_estimate *estimate, gi_fit *fit, int *status) {
    if (!isfinite(estimate->mass) && GI_OWN(gi_guarded)) {
        double lost = GI_OWN(gi_mend_dead)(job, closure, &panel, row, part, budget->negligible);
        *estimate = gi_kronrod_again(panel, row);
        estimate->error += lost;
    }
    if (!isfinite(estimate->mass)) {
        int found = gi_mend_holes(row); /* in the narrowest panels, several nodes are one point */
        found = panel.is_plain || panel.is_tail || found == GI_NOT_FINITE ? found : GI_FINE;
        if (found == GI_DIVERGENT && GI_OWN(gi_guarded) && !GI_OWN(gi_nests) &&
            !GI_OWN(gi_explodes)(job, closure, &panel, part))
            found = GI_NOT_FINITE;  /* an overflow, or a divisor that rounds to 0 */
        if (*status < GI_DIVERGENT) /* else an inner integral has given the reason */
            *status = gi_worse(*status, found);
        *estimate = gi_kronrod_again(panel, row);
        estimate->error = INFINITY;
        return -1;
    }
    if (!estimate->is_odd[0] && !estimate->is_odd[1])
        return -1;
    gi_bound enclosed[4]; /* the rounding errors at both probes, and then at their neighbours */
    GI_NO_UNROLL
    for (int k = 0; k < 4; k++) {
        double x = gi_panel_place(&panel, k % 2 ? GI_LAST_SAMPLE - k / 2 : k / 2);
        enclosed[k] = gi_bound_unknown(0);
        if (!estimate->is_odd[k % 2])
            continue;
        const double offset = GI_OWN(gi_offset)(job, closure, k % 2 ? panel.b : panel.a,
                                                budget->inner_ends >> k % 2 & 1);
        enclosed[k] = gi_bound_narrowed(GI_OWN(gi_look_near)(job, closure, x, offset, part));
        /* At a turning point, a derivative is a quotient of two values that are both all rounding.
         */
        if (GI_OWN(gi_is_piece) && !GI_OWN(gi_nests) && k < 2 && enclosed[k].lo == -INFINITY &&
            enclosed[k].hi == INFINITY)
            row[k * GI_LAST_SAMPLE] = NAN;
    }
    return gi_mend_ends(&panel, row, enclosed, budget->span, estimate, fit);
}

/* Encloses a panel once. Returns whether that settles what its samples may have missed. */
GI_INLINE bool GI_OWN(gi_guard)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                const double *rows, gi_inquiry *q) {
    const gi_panel *panel = &q->panel;
    q->missed = GI_OWN(gi_guarded) ? INFINITY : 0;
    if (GI_OWN(gi_guarded) && !panel->is_tail) {
        gi_samples samples = {
            rows, 0, 0, GI_LAST_SAMPLE, (float)(panel->width / q->budget.span), false, false};
        /* A step at a break point raises no doubt. But one that is being hunted must not hide
         * there. */
        const bool is_closed = panel->width < 0x1p-25 * fabs(panel->a);
        double from =
            is_closed ? panel->a : gi_lesser(panel->a + gi_least_inset(panel->a), panel->first);
        double to =
            is_closed ? panel->b : gi_greater(panel->b - gi_least_inset(panel->b), panel->last);
        gi_bound f = GI_OWN(gi_look_by)(job, closure, from, to, samples, false, true);
        q->open = f.marks & (GI_SINGULAR | GI_ZERO_OVER_ZERO);
        const bool is_singular = f.marks & GI_SINGULAR;
        q->missed = gi_narrowed(gi_times(f.doubt, panel->width));
        if (!panel->is_plain && !is_singular && !q->fitted &&
            (!(f.marks & GI_OUT_OF_RANGE) || gi_nearest(f, 0) < GI_TINY))
            q->most = GI_OWN(gi_parts) * (f.hi - f.lo) * panel->width;
        /* No split brings back what an overflow or an underflow has taken from the samples. */
        if (f.marks & GI_OUT_OF_RANGE && (gi_size(f) < GI_TINY || q->measure.mass == 0) &&
            !is_singular && q->missed < INFINITY && gi_times(16, gi_nearest(f, 0)) > gi_size(f))
            q->measure.kind = GI_ROUNDED;
    }
    if (!panel->is_plain || q->budget.tolerance == INFINITY || gi_has_open_end(q))
        return false;
    q->measure.error = gi_fmax(q->measure.error, q->missed);
    return true;
}

/* The rest, for a tail, an open end, a 0 / 0, or a panel within a few thousand ulp. */
GI_OUTLINE void GI_OWN(gi_guard_closely)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, double *rows,
                                         const gi_fit *fits, gi_inquiry *q) {
    gi_measure *measure = &q->measure;
    double missed = q->missed;
    /* Samples that are smooth to rounding show that a 0 / 0 is no pole. */
    const bool may_hide_pole = q->open & GI_ZERO_OVER_ZERO && measure->error > q->rounding;
    q->open &= GI_SINGULAR;
    /* Rounding within f may spread a pole over all the samples, whose holes were mended to 0. */
    const bool is_all_pole = measure->mass == 0 && isinf(rows[0]);
    if (gi_has_open_end(q)) {
        gi_finding finding = GI_OWN(gi_look_closely)(job, closure, q, rows, fits);
        if (finding.towards >= 0 && (finding.missed >= measure->error || !isnan(finding.place)))
            measure->cut = gi_cut_towards(q->panel, finding.towards, finding.place);
        measure->status = (int8_t)gi_worse(measure->status, finding.status);
        missed = finding.missed;
    }
    if (may_hide_pole && missed <= q->budget.tolerance &&
        GI_OWN(gi_hides_pole)(job, closure, q->panel.first, q->panel.last))
        missed = INFINITY;
    const bool is_last = q->budget.tolerance == INFINITY, is_step = q->most < INFINITY;
    if (is_last && q->most <= q->rounding && !GI_OWN(gi_needs_samples) && !GI_OWN(gi_nests)) {
        /* The samples may all have been rounded to one place. */
        gi_bound f = GI_OWN(gi_look)(job, closure, q->panel.a, q->panel.b, gi_no_samples(), false);
        q->most = gi_lesser(GI_OWN(gi_parts) * (f.hi - f.lo) * q->panel.width, measure->mass);
    }
    /* A late cut may land within a few ulp of a pole, where a descent has too little room to show
     * that it diverges. */
    const bool is_pole = is_last && (missed == INFINITY || is_all_pole);
    const bool is_late = !q->panel.is_tail && q->panel.width < 0x1p-30 * fabs(q->panel.a);
    if (is_pole || (is_late && (q->open || q->fitted))) {
        const double mass = GI_OWN(gi_mass_at_pole)(job, closure, &q->panel, measure->mass);
        missed = is_pole || mass == INFINITY ? mass : missed;
    }
    /* Within a few ulp the nodes fall together, and the rule's own error means little. */
    if (is_last && is_step)
        missed = gi_fmax(q->most / 2, missed);
    else if (is_last && (q->open || q->fitted))
        missed = gi_fmax(measure->mass, missed);
    /* The bounds of an inner integral are too loose to give a step's height. */
    if (GI_OWN(gi_nests) && is_last && is_step && missed > 0) {
        double height = GI_OWN(gi_size_at_ends)(job, closure, &q->panel, rows);
        missed = gi_lesser(missed, gi_greater(height * q->panel.width, measure->mass));
    }
    measure->error = gi_fmax(gi_lesser(q->most, measure->error), missed);
    q->is_narrow = q->is_narrow && !(is_step && q->panel.width > 0x1p-51 * fabs(q->panel.a));
}

/* The measure of a panel, from its rows of samples. */
GI_INLINE gi_measure GI_OWN(gi_judge)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                      gi_budget budget, double *rows, int status) {
    gi_measure measure = gi_measure_empty();
    gi_fit fits[GI_OWN(gi_parts)];
    double rounding = 0;
    int fitted = 0, sought = 0;
    measure.cut = gi_first_cut(panel->a, panel->b, budget.span);
    GI_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        double *row = rows + part * GI_ROW;
        GI_NO_UNROLL
        for (int i = 0; panel->is_tail && i < GI_SAMPLES; i++)
            row[i] = gi_panel_weigh(*panel, i, row[i]);
        gi_estimate estimate = gi_kronrod(panel, row);
        fits[part].end = -1;
        if (estimate.is_odd[0] || estimate.is_odd[1] || !isfinite(estimate.mass)) {
            gi_estimate mended = estimate; /* copies, so that the usual way keeps its registers */
            const gi_budget own = budget;
            int worst = status, towards = GI_OWN(gi_mend)(job, closure, *panel, row, part, &own,
                                                          &mended, &fits[part], &worst);
            if (towards >= 0) {
                measure.cut = gi_cut_towards(*panel, towards, NAN);
                sought |= gi_has_come_far(*panel, budget.span, mended.is_divergent) << towards;
            }
            fitted |= fits[part].end >= 0 ? 1 << fits[part].end : 0;
            estimate = mended;
            status = worst;
        }
        measure.value[part] = estimate.value * panel->width;
        measure.error += estimate.error * panel->width;
        measure.mass += estimate.mass * panel->width;
        rounding += estimate.rounding * panel->width;
    }
    measure.status = (int8_t)status;
    measure.is_unresolved =
        panel->is_plain && measure.error > 0.75 * measure.mass && measure.error < INFINITY;
    bool is_narrow = gi_is_too_narrow(panel->a, panel->b);
    if (is_narrow)
        measure.error = gi_lesser(measure.error, 32 * measure.mass + rounding);
    if (GI_OWN(gi_nests)) {
        const double *errors = rows + GI_OWN(gi_parts) * GI_ROW;
        rounding += gi_inherit(&measure, gi_panel_sum(*panel, errors, status ? INFINITY : 0),
                               gi_panel_sum(*panel, errors + GI_ROW, 0));
    }

    /* A panel that is to be split anyway needs no guard, unless that can tell where to. */
    gi_budget_raise(&budget, gi_sum_of_parts(measure.value));
    const double tolerance = budget.tolerance;
    const bool is_wanted = (GI_OWN(gi_guarded) || fitted || sought) && status < GI_DIVERGENT;
    measure.is_unchecked = is_wanted && budget.may_skip && !is_narrow && !sought &&
                           measure.error > gi_greater(budget.tolerance, rounding);
    if (is_wanted && !measure.is_unchecked) {
        budget.negligible = gi_fmax(gi_fmax(budget.negligible, rounding),
                                    measure.error <= budget.tolerance ? measure.error : 0);
        budget.tolerance =
            is_narrow ? INFINITY : gi_greater(budget.tolerance, 4 * budget.negligible);
        gi_inquiry q = {*panel,   budget, measure,         rounding, 0,
                        INFINITY, 0,      fitted | sought, is_narrow};
        if (!GI_OWN(gi_guard)(job, closure, rows, &q)) {
            gi_inquiry copy = q; /* so that the usual way keeps it in registers */
            GI_OWN(gi_guard_closely)(job, closure, rows, fits, &copy);
            q = copy;
        }
        measure = q.measure, rounding = q.rounding, is_narrow = q.is_narrow;
    }
    if (measure.error <= rounding) {
        measure.kind = GI_ROUNDED;
        measure.error = rounding;
    } else if (is_narrow && measure.kind != GI_ROUNDED) {
        /* At the edges of float64's range, the descent has judged whether it diverges. Of an
         * inner integral it has no bounds for that. */
        const bool is_at_edge = panel->is_tail || fabs(panel->a) + fabs(panel->b) < 1e-250;
        measure.kind = is_at_edge && !GI_OWN(gi_nests) ? GI_ROUNDED : GI_STUCK;
        /* Much mass in so narrow a panel is taken for a divergence, unless the guard can tell. */
        if (measure.kind == GI_STUCK && GI_OWN(gi_guarded) && !GI_OWN(gi_nests)) {
            measure.shortfall = measure.error > tolerance ? GI_ROUNDOFF : GI_FINE;
            if (measure.error == INFINITY)
                measure.status = (int8_t)gi_worse(measure.status, GI_DIVERGENT);
        }
    } else if (GI_OWN(gi_gaps) > 0 && measure.error > budget.negligible) {
        /* No knot diverts the cuts that close in on a singular end. */
        const double cut = GI_OWN(gi_find_cut)(job, closure, *panel, fitted ? NAN : measure.cut);
        measure.is_unresolved = measure.is_unresolved && isnan(cut);
        measure.cut = isnan(cut) ? measure.cut : cut;
    }
    return measure;
}

/* The largest value among the threads that follow one inner integral, which must not part ways. */
GI_INLINE int GI_OWN(gi_agree)(int value) {
    return GI_SAMPLES_BY_WARPS && GI_OWN(gi_by_warp) ? (int)gi_crew_max(gi_crew_of(true), value)
                                                     : value;
}

GI_OUTLINE_ON_CPU gi_measure GI_OWN(gi_measure_panel)(const gi_function_job *job,
                                                      const GI_OWN(gi_closure) * closure, double a,
                                                      double b, gi_budget budget) {
    gi_panel panel = gi_panel_of(a, b);
    double rows[GI_OWN(gi_rows) * GI_ROW];
    int status = GI_FINE;
    const gi_crew crew = gi_crew_of(GI_SAMPLES_BY_WARPS && GI_OWN(gi_by_warp));
    GI_NO_UNROLL
    for (int from = crew.rank; from < GI_SAMPLES; from += crew.size * GI_LANES)
        status = gi_worse(status, GI_OWN(gi_sample_panel)(job, closure, &panel, from, rows));
    GI_NO_UNROLL
    for (int row = 0; crew.size > 1 && row < GI_OWN(gi_rows); row++)
        gi_crew_gather(crew, rows + row * GI_ROW, GI_SAMPLES);
    status = GI_OWN(gi_agree)(status);
    return GI_OWN(gi_judge)(job, closure, &panel, budget, rows, status);
}

#include "quad/wave_panels.h"

/* Measures the panel that gi_serial_next has asked for. */
GI_INLINE void GI_OWN(gi_step)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                               gi_serial *s, gi_pending_list pending) {
    if (s->is_new)
        gi_serial_break(s, GI_OWN(gi_next_break)(job, closure, s->a));
    const gi_budget budget = gi_budget_within(gi_serial_budget(s), s->a, s->b, s->lower, s->upper);
    gi_measure measure = GI_OWN(gi_measure_any)(job, closure, s->a, s->b, s->splits, budget);
    measure.status = (int8_t)GI_OWN(gi_agree)(measure.status);
    gi_serial_add(s, pending, &measure);
}

/* A whole integral, as a traced function calls it. It tries for the relative error `aim`, but falls
 * short only if it misses `rtol`. */
GI_OUTLINE gi_outcome GI_OWN(gi_integrate)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                           bool is_wanted, double a, double b, double rtol,
                                           double aim, double atol, double limit) {
    gi_goal goal = {aim, atol, (int64_t)limit + GI_OWN(gi_count_knots)(job, &closure)};
    gi_serial s = {}; /* gcc cannot see that gi_serial_next sets the panel */
    enum {
        CAPACITY = GI_FEW_PENDING + (GI_LANES > 1 ? 18 : 12)
    }; /* each doubles the most panels */
    double fields[CAPACITY * GI_STORED_FIELDS];
    gi_pending_list pending = {fields, 1, CAPACITY};
    gi_serial_start(&s, goal, is_wanted ? a : 0, is_wanted ? b : 0, GI_FINE);
    while (gi_serial_next(&s, pending) && !GI_OWN(gi_agree)(gi_gives_up(job, s.panels - 1, 8)))
        GI_OWN(gi_step)(job, &closure, &s, pending);
    s.goal.rtol = rtol;
    return gi_serial_outcome(&s, pending);
}

#undef GI_OWN
