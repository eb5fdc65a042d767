/* The 21-point Gauss-Kronrod rule on one panel, with a probe just inside each end.
 *
 * The error is QUADPACK's (Piessens et al., 1983). The probes add to it: where one is not what the
 * nodes' polynomial predicts, something happens between it and the first node. */
#ifndef GI_QUAD_PANEL_H
#define GI_QUAD_PANEL_H

#include "function/bounds.h"
#include "quad/tally.h"

enum { GI_NODES = GI_LAST_SAMPLE - 1, GI_SAMPLES = GI_NODES + 2 };

typedef struct {
    double a, b;
    double first, last; /* the probes */
    double width;       /* 1 for a tail, which is integrated over t */
    bool is_tail;
    bool is_plain; /* finite, and so wide that rounding keeps its nodes apart */
} gi_panel;

GI_INLINE gi_panel gi_panel_of(double a, double b) {
    gi_panel panel = {a, b, 0, 0, b - a, isinf(a) || isinf(b), false};
    double scale = panel.is_tail ? gi_tail_scale(isinf(a) ? b : a) : b - a;
    panel.first = isinf(a) ? b - 0x1p100 * scale : a + gi_inset(a, scale);
    panel.last = isinf(b) ? a + 0x1p100 * scale : b - gi_inset(b, scale);
    panel.width = panel.is_tail ? 1 : b - a;
    panel.is_plain = !panel.is_tail && b - a > 0x1p-39 * gi_fmax(fabs(a), fabs(b));
    return panel;
}

GI_OUTLINE double gi_tail_place(gi_panel panel, int i) {
    if (i == 0 || i > GI_NODES)
        return i == 0 ? panel.first : panel.last;
    double t = gi_kronrod_nodes[i - 1], rest = gi_kronrod_nodes[GI_NODES - i];
    return isinf(panel.b) ? panel.a + gi_tail_scale(panel.a) * (t / rest)
                          : panel.b - gi_tail_scale(panel.b) * (rest / t);
}

/* Holding a place between the probes also gives those, and repeats the last in a row's spare lane.
 */
GI_INLINE double gi_finite_place(const gi_panel *panel, int i) {
    return gi_within(gi_fma(panel->width, gi_kronrod_row[i], panel->a), panel->first, panel->last);
}

/* Most samples leave at the first test. A tail's fail it, since its length is infinite. */
GI_INLINE double gi_panel_place(const gi_panel *panel, int i) {
    const double x = gi_fma(panel->b - panel->a, gi_kronrod_row[i], panel->a);
    if (x > panel->first && x < panel->last)
        return x;
    return panel->is_tail ? gi_tail_place(*panel, i) : gi_finite_place(panel, i);
}

/* The places of samples `from` onwards, one to a lane. */
GI_INLINE void gi_panel_places(const gi_panel *panel, int from, double *x) {
    if (GI_LANES == 1 || panel->is_tail)
        GI_EACH x[l] = gi_panel_place(panel, from + l);
    else
        GI_EACH x[l] = gi_finite_place(panel, from + l);
}

/* 1 / t at sample i of a tail. */
GI_INLINE double gi_tail_stretch(const gi_panel *panel, int i) {
    double end = isinf(panel->a) ? panel->b : panel->a;
    return 1 + fabs(gi_panel_place(panel, i) - end) / gi_tail_scale(end);
}

/* A value at sample i, times dx/dt if this is a tail. */
GI_OUTLINE double gi_panel_weigh(gi_panel panel, int i, double value) {
    if (!panel.is_tail)
        return value;
    double stretch = gi_tail_stretch(&panel, i);
    return value * stretch * stretch * gi_tail_scale(isinf(panel.a) ? panel.b : panel.a);
}

/* The rule on a row of errors. One that is NaN, as where f is not finite, counts as `unknown`. */
GI_OUTLINE double gi_panel_sum(gi_panel panel, const double *row, double unknown) {
    double sum = 0;
    GI_NO_UNROLL
    for (int i = 1; i <= GI_NODES; i++)
        sum +=
            !isnan(row[i]) ? gi_kronrod_weights[i - 1] * gi_panel_weigh(panel, i, row[i]) : unknown;
    return sum * panel.width;
}

/* One real integrand's sums over a panel of unit width. */
typedef struct {
    double value, mass;
    double error;        /* from the nodes and the ordinary probes */
    double rounding;     /* of the values, and of the nodes' places */
    double predicted[2]; /* at each end */
    bool is_odd[2];      /* whether that end's probe is far from that, and left out of `error` */
    bool is_divergent;   /* whether the nodes next to an end follow a law that has no integral */
} gi_estimate;

/* The error, from the `gap` between the two rules and the mean deviation of the samples. */
GI_INLINE double gi_quadpack_error(double gap, double spread) {
    const double ratio = gi_lesser(200 * gap / spread, 1);
    return spread * ratio * sqrt(ratio);
}

/* That scaling assumes that the Legendre series falls off. Those of noise, and of a minor peak on a
 * sloping background, do not. So this compares the gap with the `low` null rule. */
GI_INLINE double gi_error_by_decay(double gap, double low) {
    const double decay = gi_lesser(0.36 * gap / fabs(low), 1);
    return gap * decay * decay;
}

/* What the rule needs of the samples. `gap` and `low` are null rules. */
typedef struct {
    double value, mass, variation, gap, low;
    double spread; /* their mean deviation, or else a lower bound on it */
    double predicted[2], probe[2];
} gi_sums;

GI_INLINE gi_estimate gi_estimate_from(const gi_panel *panel, gi_sums sums, bool has_least_spread) {
    const double mass = sums.mass;
    gi_estimate estimate = {sums.value,     mass, 0, 0, {sums.predicted[0], sums.predicted[1]},
                            {false, false}, false};
    double reach = panel->is_tail ? 1 : gi_fmax(fabs(panel->a), fabs(panel->b)) / panel->width;
    estimate.rounding = GI_EPSILON * (16 * mass + 0.25 * reach * sums.variation);
    estimate.rounding += gi_lesser(mass, 0x1p-1070); /* the spacing of subnormal numbers */
    double misses = 0;
    GI_UNROLL
    for (int end = 0; end < 2; end++) {
        double miss = fabs(sums.probe[end] - estimate.predicted[end]);
        estimate.is_odd[end] = !(miss <= 100 * (fabs(sums.gap) + estimate.rounding));
        misses += estimate.is_odd[end] ? 0 : gi_greater(miss - 24 * estimate.rounding, 0);
    }
    /* The two rules may agree by chance, but hardly with the probes as well. */
    const double gap = gi_greater(fabs(sums.gap) - 2 * estimate.rounding, 0.1 * misses);
    /* QUADPACK's error is largest at a spread of 200 gaps. */
    const double spread = has_least_spread ? gi_greater(fabs(sums.spread), 200 * gap) : sums.spread;
    estimate.error = gi_greater(gi_quadpack_error(gap, spread),
                                gi_error_by_decay(gi_greater(gap, 0.5 * misses), sums.low)) +
                     gi_kronrod_nodes[0] * misses;
    /* What changes wholly within a few thousand ulp may be singular, and float64 cannot show it. */
    if (!panel->is_plain && !panel->is_tail && sums.variation > mass)
        estimate.error = 8 * mass;
    return estimate;
}

GI_INLINE gi_estimate gi_kronrod(const gi_panel *panel, const double *row) {
    const double *f = row + 1;
    const int middle = GI_NODES / 2;
    double value = gi_kronrod_weights[middle] * f[middle], mass = fabs(value), variation = 0;
    double gap = gi_kronrod_null[middle] * f[middle], low = gi_kronrod_low[middle] * f[middle];
    double even = gi_kronrod_to_end[middle] * f[middle], odd = 0;
    GI_UNROLL
    for (int i = 0; i < middle; i++) {
        int j = GI_NODES - 1 - i;
        double sum = f[i] + f[j];
        value = gi_fma(gi_kronrod_weights[i], sum, value);
        gap = gi_fma(gi_kronrod_null[i], sum, gap);
        low = gi_fma(gi_kronrod_low[i], sum, low);
        mass = gi_fma(gi_kronrod_weights[i], fabs(f[i]) + fabs(f[j]), mass);
        even = gi_fma((gi_kronrod_to_end[i] + gi_kronrod_to_end[j]) / 2, sum, even);
        odd = gi_fma((gi_kronrod_to_end[i] - gi_kronrod_to_end[j]) / 2, f[i] - f[j], odd);
        variation += fabs(f[i + 1] - f[i]) + fabs(f[j] - f[j - 1]);
    }
    double spreads[3] = {gi_kronrod_weights[middle] * fabs(f[middle] - value), 0,
                         0}; /* side by side */
    GI_UNROLL
    for (int i = 0; i < middle; i++)
        spreads[i % 3] =
            gi_fma(gi_kronrod_weights[i], fabs(f[i] - value) + fabs(f[GI_NODES - 1 - i] - value),
                   spreads[i % 3]);
    const double spread = spreads[0] + spreads[1] + spreads[2];
    const gi_sums sums = {value,
                          mass,
                          variation,
                          gap,
                          low,
                          spread,
                          {even + odd, even - odd},
                          {row[0], row[GI_LAST_SAMPLE]}};
    return gi_estimate_from(panel, sums, false);
}

/* Adds sample i, for a caller that keeps no row. `probe[1]` is always the latest sample. The spread
 * is left with a sign, and is the difference between the two halves' integrals. */
GI_INLINE void gi_sums_add(gi_sums *sums, int i, double f) {
    if (i == 0)
        sums->probe[0] = f;
    if (i > 0 && i <= GI_NODES) {
        const double weight = gi_kronrod_weights[i - 1];
        const double side = i <= GI_NODES / 2 ? -weight : i > GI_NODES / 2 + 1 ? weight : 0;
        sums->value = gi_fma(weight, f, sums->value);
        sums->mass = gi_fma(weight, fabs(f), sums->mass);
        sums->spread = gi_fma(side, f, sums->spread);
        sums->gap = gi_fma(gi_kronrod_null[i - 1], f, sums->gap);
        sums->low = gi_fma(gi_kronrod_low[i - 1], f, sums->low);
        sums->predicted[0] = gi_fma(gi_kronrod_to_end[i - 1], f, sums->predicted[0]);
        sums->predicted[1] = gi_fma(gi_kronrod_to_end[GI_NODES - i], f, sums->predicted[1]);
        sums->variation += i > 1 ? fabs(f - sums->probe[1]) : 0;
    }
    sums->probe[1] = f;
}

/* One copy for all the rare cases, to keep compiling quick. */
GI_OUTLINE gi_estimate gi_kronrod_again(gi_panel panel, const double *row) {
    return gi_kronrod(&panel, row);
}

/* Sets samples that are not finite to 0, and returns a status. One alone may be a point that was
 * hit by chance, as the 0 of sin(x) / x, and no half of the panel will have a node there. */
GI_OUTLINE int gi_mend_holes(double *row) {
    int holes = 0, status = GI_DIVERGENT;
    GI_NO_UNROLL
    for (int i = 1; i <= GI_NODES; i++) {
        status = isnan(row[i]) ? GI_NOT_FINITE : status;
        holes += !isfinite(row[i]);
        row[i] = isfinite(row[i]) ? row[i] : 0;
    }
    return holes == 1 ? GI_FINE : status;
}

#endif
