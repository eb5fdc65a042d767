/* The guard's steps towards an open end: a glance, and if that settles nothing, a descent. Its
 * samples are enclosed in stretches, and compared with the rule's model. quad/guard.h includes this
 * for each integrand. */

/* Whether rounding alone can make f infinite at x, as it does a quotient by 1 - cos(x) near 0. */
GI_INLINE bool GI_OWN(gi_is_noise)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   double x) {
    return !GI_OWN(gi_nests) && gi_size(GI_OWN(gi_look_at)(job, closure, x, 0)) == INFINITY;
}

/* Whether terms that overflow within may cancel at x, as those of 1 - x / sqrt(1 + x^2) do far out.
 * The bounds then show no mass, and cannot show that there is none. */
GI_INLINE bool GI_OWN(gi_is_blurred)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                     double x, double negligible) {
    gi_bound f = GI_OWN(gi_look)(job, closure, x, x, gi_shallow_samples(true), false);
    return !GI_OWN(gi_nests) && f.lo <= 0 && f.hi >= 0 && gi_times(f.doubt, fabs(x)) > negligible;
}

/* Sums the doubt of stretches between samples, which are as long as leaves each negligible. Once
 * the sum is above the tolerance, it gives infinity and the stretch's start. */
GI_OUTLINE double GI_OWN(gi_search)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                    const gi_places *places, const double *rows, int from, int last,
                                    bool descends, const gi_budget *budget, int *trouble) {
    const double spare = descends ? 0 : gi_lesser(budget->tolerance / 5, 8 * budget->negligible);
    const bool has_mass = gi_has_mass(budget);
    double missed = 0;
    for (int to = gi_stretch_end(rows, from, last, descends, budget->negligible); from < last;) {
        /* An overflow is no reason to stop where the factored form sees past it, or the mass still
         * grows.
         */
        const bool is_spoilt = descends && !isfinite(rows[from + 1]) && !isfinite(rows[to]) &&
                               !GI_OWN(gi_has_factored) && !gi_mass_grows(places, rows, from);
        if (is_spoilt && has_mass && GI_OWN(gi_needs_samples))
            break;
        double length = fabs(places->x[to] - places->x[from]);
        gi_samples samples = {
            rows, places->octaves, from, to, (float)gi_lesser(length / budget->span, 1), false,
            false};
        gi_bound f = GI_OWN(gi_look)(job, closure, places->x[from], places->x[to], samples,
                                     descends || to > 16 || to - from < 5);
        double doubt = gi_narrowed(gi_times(f.doubt, length));
        if (doubt > gi_greater(budget->negligible / 4, spare - missed)) {
            /* Where the bounds overflow, and the samples or the cells of an inner integral give no
             * hold, neither can tell what lies there. */
            bool is_dead = to - from == 1 && rows[from] == 0 && rows[to] == 0;
            if ((is_spoilt || (GI_OWN(gi_nests) && is_dead)) && has_mass && f.doubt >= GI_HUGE)
                break;
            if (is_spoilt && has_mass && GI_OWN(gi_nests))
                break;
            if (to - from > 1) {
                to = from + (int)gi_max((to - from) / (descends ? 4 : 2), 1);
                continue;
            }
            if (descends && GI_OWN(gi_is_noise)(job, closure, places->x[gi_min(to + 2, last)]))
                break;
            if (descends && has_mass &&
                GI_OWN(gi_is_blurred)(job, closure, places->x[gi_min(to + 1, last)],
                                      budget->negligible))
                break;
        }
        missed += doubt;
        if (f.marks & GI_ZERO_OVER_ZERO && missed <= budget->tolerance &&
            GI_OWN(gi_hides_pole)(job, closure, places->x[from], places->x[to]))
            missed = INFINITY;
        if (missed > budget->tolerance) {
            *trouble = from;
            return INFINITY;
        }
        from = to;
        to = gi_stretch_end(rows, from, last, descends, budget->negligible);
    }
    return missed;
}

/* A fitted pole may be softened by less than float64 can step away from it. Returns its height, or
 * infinity. `deep` is the size of the deepest sample. */
GI_INLINE double GI_OWN(gi_pole_height)(const gi_function_job *job,
                                        const GI_OWN(gi_closure) * closure, double limit, int part,
                                        double power, double deep, double offset) {
    double height = gi_size(GI_OWN(gi_look_near)(job, closure, limit, offset, part));
    if (!(height < GI_HUGE) && !GI_OWN(gi_nests) && offset == 0) {
        /* Rounding may be all that keeps f finite, as at a turning point, but only by a few ulp. */
        height = gi_size(GI_OWN(gi_look)(job, closure, limit, limit, gi_no_samples(), false));
        if (power > -0.55 && !(height > deep * gi_wide_exp(-7 * power)))
            return INFINITY;
    }
    return height < GI_HUGE && 2 * height > deep ? height : INFINITY;
}

/* What the model of one part misses on the descent to an end, by the samples in `rows`.
 * `is_pole` says that f is infinite at the very end. */
GI_OUTLINE void GI_OWN(gi_compare)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   const gi_panel *panel, int end, const gi_places *places,
                                   const double *rows, int part, bool is_pole,
                                   const gi_model *model, const gi_budget *budget,
                                   gi_finding *finding) {
    const double first = gi_descent_distance(panel, end, places->x[0]), *row = rows + part * GI_ROW;
    const bool is_fitted = model->fit.end == end;
    const double limit = end ? panel->b : panel->a,
                 offset = GI_OWN(gi_offset)(job, closure, limit, budget->inner_ends >> end & 1);
    gi_rung top = {0, 0, 0}, upper = top, lower = {0, row[0] * first, 0};
    double worst = 0;
    int deepest = 0;
    GI_NO_UNROLL
    for (int k = 1; k <= GI_LAST_SAMPLE; k++) {
        /* The bounds have had their say where f is out of range. They may still refute a law. */
        const bool is_lost = !gi_is_plain(row[k]);
        if (is_lost && !(is_fitted && (row[k] == 0 || !GI_OWN(gi_nests))))
            continue;
        double distance = gi_descent_distance(panel, end, places->x[k]);
        double depth = fabs(gi_wide_log(distance) - gi_wide_log(first)), step = 2 * depth / k;
        double expected = gi_model_at(model, panel, end, distance), mass = row[k] * distance;
        double noise = (is_lost ? 1e-6 : 64 * GI_EPSILON * (1 + depth)) * fabs(expected);
        noise += GI_OWN(gi_nests) ? 4 * distance * rows[GI_OWN(gi_parts) * GI_ROW + k] : 0;
        gi_rung rung = {depth, mass, gi_greater(fabs(mass - expected) - noise, 0)};
        bool matters = is_lost ||
                       gi_greater(rung.miss, lower.miss) * step > budget->negligible / 32 ||
                       (rung.miss > 0 && fabs(mass) > 0.5 * fabs(lower.mass)) ||
                       (k == GI_LAST_SAMPLE && gi_miss_grows(lower, rung));
        if (matters && !GI_OWN(gi_nests)) {
            gi_bound f = GI_OWN(gi_look_near)(job, closure, places->x[k], offset, part);
            gi_bound masses = gi_bound_narrowed(gi_bound_scale(f, distance));
            double miss = gi_greater(gi_nearest(masses, expected) - noise, 0),
                   blur = masses.hi - masses.lo;
            /* A miss that noise blurs cannot show that the one before has begun to fall. */
            const bool is_blurred = 0 < lower.miss && miss < gi_greater(lower.miss, blur) &&
                                    lower.miss < miss + 8 * blur;
            if (!(blur < INFINITY) || (is_lost && miss == 0) || is_blurred)
                continue;
            rung.mass = is_lost ? gi_within(expected, masses.lo, masses.hi) : mass;
            rung.miss = is_lost ? miss : gi_lesser(miss, rung.miss);
        }
        if (!(depth > lower.depth + 0.01))
            continue;
        top = upper, upper = lower, lower = rung, deepest = k;
        finding->missed += rung.miss * step;
        finding->trouble = rung.miss * step > worst ? k - 1 : finding->trouble;
        worst = gi_greater(rung.miss * step, worst);
    }
    const double power = is_fitted ? model->fit.law.power : -1;
    if (lower.miss > 0) {
        double slowing = gi_descent_slowing(top, upper, lower);
        double rest = gi_descent_remainder(upper, lower, is_fitted ? 1 + power : 1, slowing);
        finding->missed += rest;
        finding->trouble = rest > worst ? deepest - 1 : finding->trouble;
        if (slowing > 0.97) /* two powers may look like that too, but hardly at the very edge */
            finding->status =
                gi_worse(finding->status, budget->tolerance == INFINITY && slowing > 0.995 &&
                                                  (panel->is_tail || limit == 0)
                                              ? GI_DIVERGENT
                                              : GI_ROUNDOFF);
    }
    bool diverges = gi_descent_diverges(top, upper, lower);
    if (diverges && deepest < GI_LAST_SAMPLE && fabs(row[deepest + 1]) < GI_TINY) {
        /* Has f been cut off, or has a divisor overflowed? */
        const double x = places->x[deepest + 1];
        double next = gi_times(gi_nearest(GI_OWN(gi_look_at)(job, closure, x, part), 0),
                               gi_descent_distance(panel, end, x));
        diverges = next > fabs(lower.mass) / 8;
    }
    if (diverges && deepest < GI_LAST_SAMPLE) { /* it may yet die where its samples are lost */
        const double x = places->x[GI_LAST_SAMPLE];
        diverges = !(gi_times(gi_size(GI_OWN(gi_look_at)(job, closure, x, part)),
                              gi_descent_distance(panel, end, x)) < fabs(lower.mass) / 8);
    }
    /* A pole may just begin to show through a background that is far larger. */
    const bool emerges = !diverges && !is_fitted && deepest == GI_LAST_SAMPLE && !isinf(limit) &&
                         gi_miss_grows(top, upper) && gi_miss_grows(upper, lower);
    double height = INFINITY;
    if (((is_fitted && power != 0) || diverges || emerges) && !isinf(limit) && !is_pole)
        height =
            GI_OWN(gi_pole_height)(job, closure, limit, part, power, fabs(row[deepest]), offset);
    const double start = isinf(limit) ? gi_wide_log(first) : -gi_wide_log(first);
    if (diverges || (emerges && height == INFINITY && panel->is_plain))
        finding->status =
            gi_worse(finding->status, height < INFINITY || !(panel->is_plain || panel->is_tail) ||
                                              gi_descent_may_turn(top, upper, lower, start)
                                          ? GI_ROUNDOFF
                                          : GI_DIVERGENT);
    else if (is_fitted && height < INFINITY)
        finding->missed += gi_mass_above(
            &model->fit, panel, height * gi_panel_weigh(*panel, end ? GI_LAST_SAMPLE : 0, 1));
}

/* What may lie between an end and the first nodes, by one enclosure. It is infinite unless that
 * shows that nothing is singular there after all, or that nothing is left. */
GI_INLINE double GI_OWN(gi_glance)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   const gi_panel *panel, int end, const double *rows,
                                   const gi_model *models, const gi_budget *budget) {
    const double limit = end ? panel->b : panel->a;
    double node = gi_panel_place(panel, end ? GI_NODES : 1);
    double last = isinf(limit) ? copysign(GI_FARTHEST, limit)
                               : limit + copysign(gi_least_inset(limit), node - limit);
    gi_samples samples = gi_shallow_samples(true);
    if (GI_OWN(gi_needs_samples)) { /* which the panel has, unless the end is deep */
        if (!rows || !panel->is_plain || gi_deep_ends(panel) >> end & 1)
            return INFINITY;
        gi_samples first_three = {rows,  0,    end ? GI_NODES - 1 : 0, end ? GI_LAST_SAMPLE : 2, 0,
                                  false, false};
        samples = first_three;
        node = gi_panel_place(panel, end ? GI_NODES - 1 : 2);
    }
    samples.share = isinf(limit) ? 1 : (float)(fabs(node - limit) / budget->span);
    const bool is_inwards = samples.row && !end;
    gi_bound f = GI_OWN(gi_look)(job, closure, is_inwards ? last : node, is_inwards ? node : last,
                                 samples, !samples.row);
    bool is_unseen = isinf(limit) || f.marks & GI_SINGULAR;
    double missed = gi_narrowed(
        gi_times(is_unseen ? gi_greater(gi_size(f), f.doubt) : f.doubt, fabs(last - node)));
    /* However little of it float64 can see, a pole may diverge. */
    double seen = 0;
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        seen += fabs(models[part].rest[end ? GI_NODES - 1 : 0]);
    const double rise =
        gi_nearest(f, 0) > gi_size(f) / 2 ? 1 + 1e-9 : 2; /* on a background, or not */
    bool may_be_pole =
        !isinf(limit) && (is_unseen || !panel->is_plain) &&
        gi_panel_weigh(*panel, end ? GI_NODES : 1, gi_narrowed(gi_size(f))) > rise * seen;
    return may_be_pole ? INFINITY : missed;
}

/* Mass that only the bounds show at a descent's last place x may fall as slowly as a logarithm. If
 * it has hardly fallen over the last half of float64's exponents, it may diverge, however faint. */
GI_INLINE void GI_OWN(gi_weigh_lost_end)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const gi_panel *panel,
                                         int end, double x, const gi_budget *budget,
                                         gi_finding *finding) {
    const double limit = end ? panel->b : panel->a;
    const double mass = gi_narrowed(gi_times(gi_nearest(GI_OWN(gi_look_at)(job, closure, x, 0), 0),
                                             gi_descent_distance(panel, end, x)));
    if (finding->missed > budget->negligible / 64)
        finding->missed += 10 / GI_SLOWEST_RATE * mass;
    if (mass > 0 && finding->missed < budget->tolerance && (isinf(limit) || limit == 0)) {
        const double halfway = copysign(sqrt(fabs(x)), x);
        const double before =
            gi_times(gi_size(GI_OWN(gi_look_at)(job, closure, halfway, 0)), fabs(halfway));
        finding->status = 8 * mass > before ? GI_ROUNDOFF : GI_FINE;
    }
}

/* Descends to an open end, and overwrites the rows. */
GI_OUTLINE void GI_OWN(gi_descend)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   const gi_panel *panel, int end, double *rows,
                                   const gi_model *models, const gi_budget *budget,
                                   gi_finding *finding) {
    gi_places places;
    if (!gi_descent_places(panel, end, &places))
        return;
    /* Bounds round otherwise than f does, so only a sample shows a pole that is hit exactly. */
    const double first = places.x[0], limit = end ? panel->b : panel->a;
    int poles = 0;
    if (!GI_OWN(gi_nests) && limit != 0 && !isinf(limit)) {
        places.x[0] = limit;
        GI_OWN(gi_sample_aside)(job, closure, places.x, 1, rows);
        places.x[0] = first;
        for (int part = 0; part < GI_OWN(gi_parts); part++)
            poles |= (isinf(rows[part * GI_ROW]) != 0) << part;
    }
    GI_OWN(gi_sample_aside)(job, closure, places.x, GI_SAMPLES, rows);
    gi_finding own = {0, NAN, -1, 0, GI_FINE};
    int last = GI_LAST_SAMPLE;
    double untested = 0;
    if (models[0].fit.end == end) {
        last = gi_last_in_range(&places, rows);
        const double rate = 1 + models[0].fit.law.power,
                     beyond =
                         fabs(rows[last]) * gi_descent_distance(panel, end, places.x[last]) / rate;
        /* Over so short a way, a slow law cannot be told from that of 1 / (x log(x)^2). */
        if (last < GI_LAST_SAMPLE && rate < 0.02 &&
            fabsf(places.octaves[last] - places.octaves[0]) < 16)
            untested = beyond;
        /* Once the law has died, only the bounds can show what else lies there. One that has
         * underflowed counts as dead even before any other mass is known. */
        if (0x1p100 * beyond < budget->negligible || fabs(rows[0]) < GI_TINY)
            last = GI_LAST_SAMPLE;
    }
    if (GI_OWN(gi_guarded))
        own.missed =
            GI_OWN(gi_search)(job, closure, &places, rows, 0, last, true, budget, &own.trouble);
    if (own.missed > 0 && last == GI_LAST_SAMPLE && !gi_is_plain(rows[last]) &&
        models[0].fit.end != end)
        GI_OWN(gi_weigh_lost_end)(job, closure, panel, end, places.x[last], budget, &own);
    GI_NO_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts) && own.missed < INFINITY; part++)
        GI_OWN(gi_compare)(job, closure, panel, end, &places, rows, part, poles >> part & 1,
                           &models[part], budget, &own);
    if (own.missed > finding->missed) {
        /* A power law that is slightly off errs most far in, but is mended sooner. */
        if (own.trouble > GI_LAST_SAMPLE / 2 &&
            fabs(rows[GI_LAST_SAMPLE / 2]) *
                    gi_descent_distance(panel, end, places.x[GI_LAST_SAMPLE / 2]) >
                budget->negligible)
            own.trouble = GI_LAST_SAMPLE / 2;
        finding->towards = end;
        finding->place = own.trouble > 1 ? places.x[own.trouble] : NAN;
    }
    finding->missed += own.missed + untested;
    finding->status = gi_worse(finding->status, own.status);
}
