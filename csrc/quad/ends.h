/* A panel's end whose probe is not what the nodes predict: a feature, a singularity, or just noise.
 *
 * Near a singular end, f is taken for C d^alpha (1 + beta d) at the distance d. That is fitted to
 * the first nodes and integrated exactly, and the rule gets the rest. So the part that float64
 * cannot sample, which for (1 - x)^-0.9 is 3% of the integral, is not lost. The next node and the
 * probe, which lies far deeper, give a first estimate of the fit's error: see quad/descent.h. */
#ifndef GI_QUAD_ENDS_H
#define GI_QUAD_ENDS_H

#include "quad/laws.h"
#include "quad/panel.h"

/* The distance of sample i from an end, as a part of the width. It is that of the rounded place. */
GI_OUTLINE double gi_distance(const gi_panel *panel, int end, int i) {
    double limit = end ? panel->b : panel->a;
    if (isinf(limit))
        return 1 / gi_tail_stretch(panel, i);
    double distance = fabs(gi_panel_place(panel, i) - limit);
    return distance / (panel->is_tail ? distance + gi_tail_scale(limit) : panel->width);
}

/* The ends near which float64 is far finer than the panel, as bits: at infinity, and near 0. */
GI_INLINE int gi_deep_ends(const gi_panel *panel) {
    double near = (panel->is_tail ? 1 : panel->width) / 1024;
    return (isinf(panel->a) || fabs(panel->a) < near) | (isinf(panel->b) || fabs(panel->b) < near)
                                                            << 1;
}

/* The estimate with a law taken out, whose power may be off by `drift`. `probe` encloses the probe
 * and its noise. */
GI_OUTLINE gi_estimate gi_subtract_law(const gi_panel *panel, const double *row, gi_bound probe,
                                       gi_estimate plain, const gi_fit *fit, double drift,
                                       bool has_background) {
    const gi_power_law law = fit->law;
    const int end = fit->end, node = end ? GI_NODES : 1;
    const double gain = 1 / (1 + law.power), deep = row[end * GI_LAST_SAMPLE];
    const double d[2] = {gi_distance(panel, end, end * GI_LAST_SAMPLE),
                         gi_distance(panel, end, node)};
    double rest[GI_SAMPLES];
    GI_NO_UNROLL
    for (int i = 0; i < GI_SAMPLES; i++)
        rest[i] = row[i] - fit->factor * gi_power_law_at(law, gi_distance(panel, end, i));
    rest[end * GI_LAST_SAMPLE] = NAN;
    gi_estimate fitted = gi_kronrod_again(*panel, rest);
    if (fitted.is_odd[!end] && isfinite(rest[!end * GI_LAST_SAMPLE]))
        fitted.error += d[1] * fabs(rest[!end * GI_LAST_SAMPLE] - fitted.predicted[!end]);

    /* Before the first node lies `unseen`, which an error in the power changes `gain` times over.
     */
    const double unseen = fabs(row[node] - (has_background ? rest[node] : 0)) * d[1] * gain;
    const double background = has_background ? fitted.predicted[end] : 0;
    const double expected = fit->factor * gi_power_law_at(law, d[0]);
    const double found = gi_within(expected, probe.lo - background, probe.hi - background);
    if (!(probe.hi - probe.lo <
          1e-3 * fabs(deep))) /* a poor probe cannot show that the drift ends */
        drift *= gain;
    if (isfinite(deep))
        drift += fabs(gi_log_ratio(fabs(found), fabs(expected)) / gi_log_ratio(d[1], d[0]));
    fitted.value += fit->factor * gi_power_law_integral(law);
    fitted.mass = plain.mass + unseen;
    fitted.error += unseen * gi_lesser(drift * gain, 1e6);
    if (isfinite(deep) && fabs(found) > fabs(expected))
        fitted.error += d[0] * fabs(found - expected);
    fitted.rounding = fitted.error < plain.rounding * gain ? gi_fmax(fitted.error, plain.rounding)
                                                           : plain.rounding;
    return fitted;
}

/* The estimate with the best law taken out. Its error is infinite if the law has no integral, and
 * NaN if the end does not look singular. Splits towards 0 or infinity can go on until a background
 * no longer matters. Elsewhere float64 soon runs out, as it does where rounding within f has made
 * the probe infinite. So there the background is fitted too. */
GI_INLINE gi_estimate gi_subtract_power_law(const gi_panel *panel, const double *row, int end,
                                            gi_bound probe, gi_estimate plain, gi_fit *fit) {
    double d[GI_BACKGROUND_NODES + 1], f[GI_BACKGROUND_NODES + 1]; /* from the first node inwards */
    GI_NO_UNROLL
    for (int k = 0; k <= GI_BACKGROUND_NODES; k++) {
        d[k] = gi_distance(panel, end, end ? GI_NODES - k : 1 + k);
        f[k] = row[end ? GI_NODES - k : 1 + k];
    }
    const gi_power_law law = gi_fit_power_law(d, f);
    const double drift = fabs(gi_fit_power_law(d + 1, f + 1).power - law.power);
    gi_estimate best = plain;
    best.error = law.power < -0.02 && drift < 0.5 ? INFINITY : NAN;
    if (best.error == INFINITY &&
        1 + law.power > gi_within(100 * drift, GI_STEADY_RATE, GI_SLOWEST_RATE)) {
        fit->end = end;
        fit->factor = f[0] * exp(-law.power * gi_log_ratio(d[0], 1) - law.slope * d[0]);
        fit->law = law;
        best = gi_subtract_law(panel, row, probe, plain, fit, drift, false);
    }
    const bool can_go_on = gi_deep_ends(panel) >> end & 1 && isfinite(row[end * GI_LAST_SAMPLE]);
    if (!panel->is_plain || can_go_on || best.error <= best.rounding)
        return best;
    gi_fit other = gi_fit_on_background(d, f);
    if (isnan(other.factor))
        return best;
    const gi_fit next = gi_fit_on_background(d + 1, f + 1);
    const double change =
        other.law.power == 0 ? next.factor / other.factor - 1 : next.law.power - other.law.power;
    if (isnan(next.factor) || !(fabs(change) < 0.01))
        return best;
    other.end = end;
    const gi_estimate second =
        gi_subtract_law(panel, row, probe, plain, &other, fabs(change), true);
    if (!(second.error < gi_fmin(best.error, plain.error) / 4))
        return best;
    *fit = other;
    return second;
}

/* Probes also look odd where the two rules agree by chance. So their `miss` counts as it would for
 * ordinary ones, as far as the lower null rule shows that the nodes themselves are rough. */
GI_INLINE double gi_error_by_probes(const double *row, double mean, double miss) {
    double low = 0, spread = 0;
    GI_NO_UNROLL
    for (int i = 0; i < GI_NODES; i++) {
        low += gi_kronrod_low[i] * row[i + 1];
        spread += gi_kronrod_weights[i] * fabs(row[i + 1] - mean);
    }
    return gi_greater(gi_lesser(gi_error_by_decay(0.5 * miss, low), fabs(low)),
                      gi_quadpack_error(0.1 * gi_lesser(miss, fabs(low)), spread));
}

/* Completes the error for the odd ends. Returns the one to split towards, or -1. `span` is the
 * whole range's. */
GI_OUTLINE int gi_mend_ends(const gi_panel *panel, const double *row, const gi_bound *enclosed,
                            double span, gi_estimate *estimate, gi_fit *fit) {
    gi_bound probe[2];
    double missed[2] = {0, 0}, size[2] = {0, 0}, blur[2] = {0, 0};
    GI_NO_UNROLL
    for (int end = 0; end < 2; end++) {
        int i = end * GI_LAST_SAMPLE;
        probe[end] = gi_bound_exactly(row[i]);
        if (!estimate->is_odd[end])
            continue;
        int node = end ? i - 1 : 1;
        size[end] = fabs(row[node]);
        /* Cancellation grows towards such an end. The enclosure is about 16 times too wide. */
        double noise =
            gi_panel_weigh(*panel, node, enclosed[2 + end].hi - enclosed[2 + end].lo) / 16;
        blur[end] = isfinite(noise) ? gi_kronrod_weights[0] * noise : 0;
        estimate->rounding = gi_fmax(estimate->rounding, blur[end]);
        double lo = gi_panel_weigh(*panel, i, enclosed[end].lo),
               hi = gi_panel_weigh(*panel, i, enclosed[end].hi);
        if (isfinite(lo) || isfinite(hi))
            probe[end] = gi_bound_of(gi_fmin(lo, row[i]), gi_fmax(hi, row[i]), 0);
        if (isfinite(row[i]))
            missed[end] = gi_kronrod_nodes[0] * gi_nearest(probe[end], estimate->predicted[end]);
    }
    int end = !estimate->is_odd[0] || (estimate->is_odd[1] && size[1] > size[0]);
    bool is_rough = estimate->error > 1e-9 * estimate->mass,
         is_blind = !isfinite(row[end * GI_LAST_SAMPLE]);
    int towards = gi_fmax(missed[0], missed[1]) > estimate->error ? missed[1] > missed[0] : -1;
    estimate->error += missed[0] + missed[1];
    if (is_rough) {
        gi_estimate fitted = gi_subtract_power_law(panel, row, end, probe[end], *estimate, fit);
        if (fitted.error < estimate->error || (is_blind && !isnan(fitted.error))) {
            const double gain = fit->end < 0 ? 0 : 1 / (1 + fit->law.power);
            /* The noise could hide a second, stronger power. A single one would have been fitted
             * long before a panel is this narrow, so there the splits have buried another. */
            const double scale = gi_fmin(span, fabs(end ? panel->b : panel->a));
            const double hidden = (panel->width < 0x1p-16 * scale ? 512 : 16) * gain * gain;
            *estimate = fitted;
            estimate->rounding = gi_fmax(fitted.rounding, hidden * blur[end]);
            towards = end;
        } else {
            fit->end = -1;
            estimate->is_divergent = fitted.error == INFINITY;
            towards = estimate->is_divergent ? end : towards;
        }
    }
    if (fit->end < 0) {
        const double miss = (missed[0] + missed[1]) / gi_kronrod_nodes[0];
        estimate->error =
            gi_greater(gi_error_by_probes(row, estimate->value, miss), estimate->error);
    }
    return towards;
}

/* Whether many splits have gone towards an end, so that a descent to it would pay. */
GI_OUTLINE bool gi_has_come_far(gi_panel panel, double span, bool is_divergent) {
    if (panel.is_tail)
        return gi_fmin(fabs(panel.a), fabs(panel.b)) > 0x1p12 * span;
    return panel.width < 0x1p-12 * span && (panel.a == 0 || panel.b == 0 || is_divergent);
}

/* Where to split a panel whose trouble lies at an end: at `place`, unless that is NaN. Near 0 but
 * not at it, the cut is at most half-way there in the exponent. */
GI_OUTLINE double gi_cut_towards(gi_panel panel, int end, double place) {
    double limit = end ? panel.b : panel.a, distance = fabs(place - limit);
    if (panel.is_tail)
        return isinf(limit) && !isnan(place) ? place : gi_middle(panel.a, panel.b);
    if (panel.a < 0 && panel.b > 0 && fabs(limit) < panel.width / 1024)
        return 0;
    distance = gi_fmax(distance, limit != 0 ? sqrt(fabs(limit)) * sqrt(panel.width) : NAN);
    distance = gi_lesser(distance, panel.width / 4);
    return end ? limit - distance : limit + distance;
}

#endif
