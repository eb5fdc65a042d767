/* Measures the panels of an integrand with waves. quad/integrand.h includes this for each
 * integrand.
 *
 * Such an integrand has two programs. The first has only the ordinary rule, and gives up as soon as
 * any integral needs more. The host then runs the second, which defines GI_EXPANDS_WAVES. There a
 * panel with many radians gets quad/filon.h's rule if its amplitudes are regular, and the guard
 * encloses those. So the ordinary rule still has every singular end and every 0 / 0. Where a tail
 * is all but sure to need the second program, the host starts with that. */

#if !GI_OWN_HAS_WAVES

GI_INLINE void GI_OWN(gi_notice_waves)(const gi_function_job *job,
                                       const GI_OWN(gi_closure) * closure, double a, double b,
                                       int64_t splits, gi_budget budget, gi_measure *measure) {
    (void)job, (void)closure, (void)a, (void)b, (void)splits, (void)budget, (void)measure;
}

#elif !GI_EXPANDS_WAVES

/* Whether a tail still has mass after more radians than the ordinary rule should be given. */
GI_OUTLINE bool GI_OWN(gi_lingers)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                   double a, double b, double rate, double tolerance) {
    const double length = 2 * GI_MANY_RADIANS / rate;
    double x[GI_ROW], rows[GI_OWN(gi_rows) * GI_ROW], height = 0;
    for (int i = 0; i < GI_ROW; i++) { /* two places, so that one is far from a zero */
        const double distance = length + 1.5 * (i > 0) / rate;
        x[i] = isinf(b) ? a + distance : b - distance;
    }
    GI_OWN(gi_sample_aside)(job, closure, x, 2, rows);
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        height += fabs(rows[part * GI_ROW]) + fabs(rows[part * GI_ROW + 1]);
    return height * length > tolerance;
}

/* Raises the flag for the second program, if this panel needs that. */
GI_OUTLINE void GI_OWN(gi_ask_for_waves)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, double a, double b,
                                         int64_t splits, gi_budget budget, gi_measure measure) {
    gi_wave waves[GI_OWN(gi_wave_count)];
    GI_OWN(gi_waves)(job, closure, a, waves);
    double rate = 0;
    GI_UNROLL
    for (int j = 0; j < GI_OWN(gi_wave_count); j++)
        rate += fabs(waves[j].rate.high);
    if (!(rate * (b - a) > GI_FEW_RADIANS && rate < INFINITY))
        return;
    gi_budget_raise(&budget, gi_sum_of_parts(measure.value));
    const bool is_first_tail = splits == 0 && isinf(b - a) && measure.is_unchecked;
    if (gi_needs_waves(a, b, rate, splits, budget, &measure) ||
        (is_first_tail && GI_OWN(gi_lingers)(job, closure, a, b, rate, budget.tolerance)))
        gi_atomic_max(&job->counters->needs_waves, 1);
}

/* Ends the integral if it or another needs the second program. Most panels make no call. */
GI_INLINE void GI_OWN(gi_notice_waves)(const gi_function_job *job,
                                       const GI_OWN(gi_closure) * closure, double a, double b,
                                       int64_t splits, gi_budget budget, gi_measure *measure) {
    const bool may_ask = splits >= GI_FEW_SPLITS || !budget.may_skip || isinf(b - a);
    if (may_ask)
        GI_OWN(gi_ask_for_waves)(job, closure, a, b, splits, budget, *measure);
    if ((may_ask || splits == 0) && gi_atomic_load(&job->counters->needs_waves))
        measure->status = GI_NOT_FINITE;
}

#else

#include "quad/filon.h"

/* One output of the integrand on a panel. */
typedef struct {
    gi_panel panel;
    int output, side; /* of the infinity, if the panel is the start of a tail */
    double slowest;   /* of a tail's carriers that turn, the rate */
    gi_wave waves[GI_OWN(gi_wave_count)];
    double heights[GI_OWN(gi_term_count)]; /* of each term's product of waves, at the most */
    double rows[GI_OWN(gi_rows) * GI_ROW]; /* of the amplitudes */
} GI_OWN(gi_wavy_panel);

/* The waves that the output has, as bits. */
GI_INLINE int GI_OWN(gi_waves_in)(int output) {
    int used = 0;
    GI_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++)
        for (int k = 0; k < GI_OWN(gi_terms)[m].count; k++)
            used |= (GI_OWN(gi_terms)[m].output == output) << GI_OWN(gi_terms)[m].factor[k];
    return used;
}

/* Multiplies lanes of an amplitude by its term's envelopes, and by the waves that are not split.
 * Returns the largest size of that factor. */
GI_INLINE double GI_OWN(gi_modulate)(const gi_term *term, const gi_wave *waves, int signs,
                                     const double *x, const double *amplitude, double *rows) {
    double *re = rows, *im = rows + GI_ROW, height = 0;
    GI_EACH re[l] = 1, im[l] = 0;
    GI_NO_UNROLL
    for (int k = 0; k < term->count; k++) {
        const gi_wave *wave = &waves[term->factor[k]];
        double size[GI_LANES];
        if (!wave->is_split) {
            GI_EACH size[l] = GI_OWN(gi_wave_at)(term->factor[k], wave->order,
                                                 gi_angle_at(wave->rate, wave->shift, x[l]).high);
        } else if (GI_OWN(gi_has_bessel) && !gi_is_sinusoid(wave)) {
            gi_complex_lanes shape;
            gi_hankel_envelope(wave, x, &shape, size);
            gi_lanes_multiply(re, im, &shape, signs >> k & 1);
        } else {
            continue;
        }
        GI_EACH re[l] *= size[l], im[l] *= size[l];
    }
    GI_EACH height = gi_greater(fabs(re[l]) + fabs(im[l]), height);
    GI_EACH re[l] *= amplitude[l], im[l] *= amplitude[l];
    return height;
}

/* Samples the amplitudes, and applies the rule. A tail's steady part is left out. */
GI_OUTLINE gi_filon_sums GI_OWN(gi_filon)(const gi_function_job *job,
                                          const GI_OWN(gi_closure) * closure,
                                          GI_OWN(gi_wavy_panel) * w) {
    gi_filon_sums sums = {{0, 0}, 0, 0, 0};
    double x[GI_ROW], rows[2 * GI_ROW];
    GI_NO_UNROLL
    for (int from = 0; from < GI_SAMPLES; from += GI_LANES) {
        GI_EACH x[from + l] = gi_finite_place(&w->panel, from + l);
        GI_OWN(gi_sample_amplitudes)(job, closure, x + from, w->rows + from);
    }
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_term *term = &GI_OWN(gi_terms)[m];
        const double *amplitude = w->rows + m * GI_ROW;
        bool is_plain = true, is_complex = false;
        for (int k = 0; k < term->count; k++) {
            const gi_wave *wave = &w->waves[term->factor[k]];
            is_plain = is_plain && wave->is_split && gi_is_sinusoid(wave);
            is_complex = is_complex || (wave->is_split && !gi_is_sinusoid(wave));
        }
        w->heights[m] = 0;
        GI_NO_UNROLL
        for (int signs = 0; signs < 1 << term->count && term->output == w->output; signs += 2) {
            const gi_carrier carrier = gi_carrier_of(term, w->waves, signs);
            if (carrier.weight == 0 || (w->side && carrier.rate.high == 0))
                continue;
            double height = is_plain;
            GI_NO_UNROLL
            for (int from = 0; from < GI_SAMPLES && !is_plain; from += GI_LANES)
                height = gi_greater(GI_OWN(gi_modulate)(term, w->waves, signs, x + from,
                                                        amplitude + from, rows + from),
                                    height);
            w->heights[m] = height;
            gi_filon_add(&w->panel, w->side, &carrier, is_plain ? amplitude : rows, 1 + is_complex,
                         term->part, &sums);
        }
    }
    return sums;
}

/* What the samples may have missed of the amplitudes. It is NaN if one is not regular. */
GI_OUTLINE double GI_OWN(gi_doubt_amplitudes)(const gi_function_job *job,
                                              const GI_OWN(gi_closure) * closure,
                                              const GI_OWN(gi_wavy_panel) * w, double span) {
    const gi_panel *panel = &w->panel;
    const gi_samples samples = {
        w->rows, 0, 0, GI_LAST_SAMPLE, (float)gi_lesser(panel->width / span, 1), false, false};
    const gi_bound x = gi_bound_along(gi_lesser(panel->a + gi_least_inset(panel->a), panel->first),
                                      gi_greater(panel->b - gi_least_inset(panel->b), panel->last));
    gi_bound amplitudes[GI_OWN(gi_term_count)];
    GI_OWN(gi_enclose_amplitudes)(job, closure, &x, samples, 0, amplitudes);
    double missed = 0;
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_bound u = amplitudes[m];
        if (w->heights[m] == 0)
            continue;
        if (u.marks & (GI_SINGULAR | GI_ZERO_OVER_ZERO))
            return NAN;
        const bool is_lost = u.marks & GI_OUT_OF_RANGE && gi_is_lost(u, gi_row(samples, m));
        missed +=
            gi_narrowed(gi_times(is_lost ? gi_size(u) : u.doubt, w->heights[m] * panel->width));
    }
    return missed;
}

#include "quad/wave_tails.h"

/* Splits the waves that turn within a finite panel. Returns whether the rule suits it: the others
 * have to be resolved by its samples. */
GI_INLINE bool GI_OWN(gi_split_waves)(GI_OWN(gi_wavy_panel) * w, int used) {
    const gi_panel *panel = &w->panel;
    GI_NO_UNROLL
    for (int j = 0; j < GI_OWN(gi_wave_count); j++) {
        gi_wave *wave = &w->waves[j];
        const double radians = fabs(wave->rate.high) * panel->width;
        if (radians > 2)
            gi_wave_split(wave, panel->a, panel->b, 0);
        const double first = gi_fma(wave->rate.high, panel->a, wave->shift.high);
        const bool is_regular =
            gi_is_entire(wave) ||
            8 * gi_lesser(first, first + wave->rate.high * panel->width) >= radians;
        if (used >> j & 1 && !wave->is_split && !(radians <= GI_FEW_RADIANS && is_regular))
            return false;
    }
    return panel->is_plain;
}

/* Returns false if the ordinary rule has to take the panel. */
GI_OUTLINE bool GI_OWN(gi_measure_waves)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure,
                                         GI_OWN(gi_wavy_panel) * w, gi_budget budget,
                                         gi_measure *measure) {
    const gi_filon_sums sums = GI_OWN(gi_filon)(job, closure, w);
    if (!(sums.error + sums.mass + gi_sum_of_parts(sums.value) < INFINITY))
        return false;
    GI_EACH_PART measure->value[part] = sums.value[part];
    measure->error = sums.error;
    measure->mass = sums.mass;
    gi_budget_raise(&budget, gi_sum_of_parts(sums.value));
    budget.negligible = gi_greater(budget.negligible, sums.rounding / 2);
    budget.tolerance = gi_greater(budget.tolerance, 4 * budget.negligible);
    measure->is_unchecked = budget.may_skip && sums.error > budget.tolerance;
    if (!measure->is_unchecked) {
        if (GI_OWN(gi_guarded))
            measure->error += GI_OWN(gi_doubt_amplitudes)(job, closure, w, budget.span);
        if (w->side && measure->error < INFINITY)
            measure->error += GI_OWN(gi_look_beyond)(job, closure, w, &budget, measure);
    }
    if (isnan(measure->error))
        return false;
    measure->kind = measure->error <= sums.rounding ? GI_ROUNDED : GI_REDUCIBLE;
    measure->is_unchecked = measure->is_unchecked && measure->kind != GI_ROUNDED;
    if (GI_OWN(gi_gaps) > 0 && !w->side && measure->error > budget.negligible) {
        const double cut = GI_OWN(gi_find_cut)(job, closure, w->panel, measure->cut);
        measure->cut = isnan(cut) ? measure->cut : cut;
    }
    measure->error += sums.rounding;
    return true;
}

GI_OUTLINE gi_measure GI_OWN(gi_measure_any)(const gi_function_job *job,
                                             const GI_OWN(gi_closure) * closure, double a, double b,
                                             int64_t splits, gi_budget budget) {
    (void)splits;
    GI_OWN(gi_wavy_panel) w;
    gi_wave last[GI_OWN(gi_wave_count)];
    w.side = isinf(b) ? 1 : isinf(a) ? -1 : 0;
    w.panel = gi_panel_of(a, b);
    w.output = GI_OWN(gi_waves)(job, closure, isinf(a) ? -GI_FARTHEST : w.panel.first, w.waves);
    GI_OWN(gi_waves)(job, closure, isinf(b) ? GI_FARTHEST : w.panel.last, last);
    const int used = GI_OWN(gi_waves_in)(w.output);
    double rate = 0;
    bool has_fold = false;
    GI_UNROLL
    for (int j = 0; j < GI_OWN(gi_wave_count); j++) {
        const double first_rate = w.waves[j].rate.high, last_rate = last[j].rate.high;
        rate += used >> j & 1 ? gi_greater(fabs(first_rate), fabs(last_rate)) : 0;
        has_fold = has_fold || (used >> j & 1 && first_rate != last_rate);
    }
    const bool is_wavy = rate * (b - a) > GI_FEW_RADIANS && rate < INFINITY;

    gi_measure measure = gi_measure_empty();
    measure.cut = gi_first_cut(a, b, budget.span);
    bool has_steady = false;
    const bool is_suited = is_wavy && !has_fold &&
                           (w.side ? GI_OWN(gi_close_tail)(job, closure, &w, used, &has_steady)
                                   : GI_OWN(gi_split_waves)(&w, used));
    /* A tail that is a few cuts short of being closed is not worth sampling. */
    const double radians = rate * gi_tail_scale(w.side > 0 ? a : b);
    if (w.side && !is_suited && budget.may_skip && radians > 0x1p-6 &&
        radians < 4 * GI_MANY_RADIANS && !gi_is_too_narrow(a, b)) {
        measure.error = INFINITY;
        measure.is_unchecked = true;
        return measure;
    }
    const bool is_expanded =
        is_suited && GI_OWN(gi_measure_waves)(job, closure, &w, budget, &measure);
    if (is_expanded && (!has_steady || measure.is_unchecked || measure.status >= GI_DIVERGENT))
        return measure;

    GI_OWN(gi_closure) own = *closure;
    own.steady = is_expanded ? w.side : 0;
    gi_measure plain = GI_OWN(gi_measure_panel)(job, &own, a, b, budget);
    if (is_expanded)
        return gi_with_steady(measure, plain);
    return is_wavy ? gi_discounted(plain, a, b) : plain;
}

#endif

#if !(GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES)

GI_INLINE gi_measure GI_OWN(gi_measure_any)(const gi_function_job *job,
                                            const GI_OWN(gi_closure) * closure, double a, double b,
                                            int64_t splits, gi_budget budget) {
    gi_measure measure = GI_OWN(gi_measure_panel)(job, closure, a, b, budget);
    GI_OWN(gi_notice_waves)(job, closure, a, b, splits, budget, &measure);
    return measure;
}

#endif
