/* The way from a panel's first node to its end, where the rule has no samples but its probe.
 *
 * At 0 and at infinity that way is hundreds of orders of magnitude long. A descent is a row of
 * samples along it, as far as float64 goes, spaced ever wider in the logarithm of the distance. The
 * rule has taken f there for its polynomial, plus any power law. What the samples show to be
 * otherwise is error. */
#ifndef GI_QUAD_DESCENT_H
#define GI_QUAD_DESCENT_H

#include "quad/ends.h"

/* A panel that is being guarded. */
typedef struct {
    gi_panel panel;
    gi_budget budget;
    gi_measure measure;
    double rounding;
    double missed; /* by one enclosure */
    double most; /* the error that its range allows, if the panel may hold a step; else infinite */
    int open;    /* its marks GI_ZERO_OVER_ZERO, and GI_SINGULAR as bits for the ends */
    int fitted;  /* bits for the ends with a power law, or that are to be searched for a cut */
    bool is_narrow; /* whether it cannot be split */
} gi_inquiry;

GI_INLINE bool gi_has_open_end(const gi_inquiry *q) {
    return q->measure.kind != GI_ROUNDED &&
           (q->open || q->fitted || (q->missed > q->budget.negligible && gi_deep_ends(&q->panel)));
}

/* Where a row's samples lie, in the order of their distance from an end. */
typedef struct {
    double x[GI_ROW];
    float octaves[GI_SAMPLES]; /* of that distance */
} gi_places;

/* From a finite end. Towards an infinite one it is dx/dt times t, which grows as x does. */
GI_INLINE double gi_descent_distance(const gi_panel *panel, int end, double x) {
    double limit = end ? panel->b : panel->a, other = end ? panel->a : panel->b;
    return isinf(limit) ? fabs(x - other) + gi_tail_scale(other) : fabs(x - limit);
}

/* Returns false if float64 has no room there. The first place is the rule's first node, unless that
 * is within a few hundred ulp of the end. */
GI_OUTLINE bool gi_descent_places(const gi_panel *panel, int end, gi_places *places) {
    double limit = end ? panel->b : panel->a, node = gi_panel_place(panel, end ? GI_NODES : 1);
    if (!panel->is_tail && fabs(node - limit) < 64 * gi_least_inset(limit))
        node = limit + (end ? -1 : 1) * gi_lesser(64 * gi_least_inset(limit), 0.9 * panel->width);
    double start = gi_wide_log(gi_descent_distance(panel, end, node));
    double depth = gi_wide_log(isinf(limit) ? GI_FARTHEST : gi_least_inset(limit)) - start;
    if (!((isinf(limit) ? depth : -depth) > 1))
        return false;
    double origin =
        isinf(limit) ? node - copysign(gi_descent_distance(panel, end, node), limit) : limit;
    GI_NO_UNROLL
    for (int k = 0; k < GI_ROW; k++) {
        double share = gi_lesser((double)k / GI_LAST_SAMPLE, 1);
        places->x[k] =
            k ? origin + copysign(gi_wide_exp(start + depth * share * share), node - origin) : node;
        if (k < GI_SAMPLES)
            places->octaves[k] = (float)gi_octave(gi_descent_distance(panel, end, places->x[k]));
    }
    return true;
}

/* The places of a tail's own samples, from its finite end outwards. Its rows are turned to match.
 */
GI_OUTLINE void gi_tail_places(const gi_panel *panel, double *rows, int count, gi_places *places) {
    const int end = isinf(panel->b);
    GI_NO_UNROLL
    for (int i = 0; i < GI_SAMPLES; i++) {
        places->x[i] = gi_panel_place(panel, end ? i : GI_LAST_SAMPLE - i);
        places->octaves[i] = (float)gi_octave(gi_descent_distance(panel, end, places->x[i]));
    }
    GI_NO_UNROLL
    for (double *row = rows; !end && row < rows + count * GI_ROW; row += GI_ROW) {
        for (int i = 0; i < GI_SAMPLES / 2; i++) {
            double first = row[i];
            row[i] = row[GI_LAST_SAMPLE - i];
            row[GI_LAST_SAMPLE - i] = first;
        }
    }
}

/* A guess at the last sample that one enclosure from the sample `from` can settle. On a descent
 * that is the last finite one. Within a tail, f must fall slowly or be negligible. */
GI_OUTLINE int gi_stretch_end(const double *row, int from, int last, bool descends,
                              double negligible) {
    int to = last;
    if (descends) {
        while (to > from && !isfinite(row[to]))
            to--;
        return to > from ? to : last;
    }
    double most = 0;
    for (int i = from; i <= last; i++)
        most = gi_greater(fabs(row[i]), most);
    while (most > 1e-3 * negligible && to > from + 1 && fabs(row[to]) < 1e-9 * most)
        to--;
    return to;
}

/* The last sample of a descent before float64 begins to fail f. A power law goes on beyond it. */
GI_INLINE int gi_last_in_range(const gi_places *places, const double *row) {
    int lost = 1, last = 1;
    while (lost <= GI_LAST_SAMPLE && gi_is_plain(row[lost]))
        lost++;
    if (lost > GI_LAST_SAMPLE)
        return GI_LAST_SAMPLE;
    while (last + 1 < lost && fabs((double)places->octaves[lost - 1] - places->octaves[last]) > 53)
        last++; /* there are that many octaves of subnormal numbers */
    return last;
}

/* Whether the mass for each e-fold is more than at the sample before. */
GI_INLINE bool gi_mass_grows(const gi_places *places, const double *row, int k) {
    return k > 0 && gi_is_plain(row[k]) &&
           gi_octave(row[k]) + places->octaves[k] > gi_octave(row[k - 1]) + places->octaves[k - 1];
}

/* What the rule has integrated: a power law, and the polynomial through the rest at its nodes. */
typedef struct {
    gi_fit fit;
    double rest[GI_NODES];
} gi_model;

GI_OUTLINE void gi_model_make(gi_model *model, const gi_panel *panel, const double *row,
                              const gi_fit *fit) {
    model->fit = *fit;
    GI_NO_UNROLL
    for (int i = 0; i < GI_NODES; i++) {
        model->rest[i] = row[1 + i];
        if (fit->end >= 0)
            model->rest[i] -=
                fit->factor * gi_power_law_at(fit->law, gi_distance(panel, fit->end, 1 + i));
    }
}

/* The polynomial at the share d of the width from an end, by the barycentric formula. */
GI_INLINE double gi_model_polynomial(const gi_model *model, int end, double d) {
    double sum = 0, weights = 0;
    for (int i = 0; i < GI_NODES; i++) {
        double weight = gi_kronrod_to_end[i];
        if (d > GI_EPSILON)
            weight *= gi_kronrod_nodes[i] / (gi_kronrod_nodes[i] - d);
        sum += weight * model->rest[end ? GI_NODES - 1 - i : i];
        weights += weight;
    }
    return sum / weights;
}

/* The model's f times the distance: its mass for each e-fold of the descent. */
GI_OUTLINE double gi_model_at(const gi_model *model, const gi_panel *panel, int end,
                              double distance) {
    const gi_fit *fit = &model->fit;
    bool is_far = isinf(end ? panel->b : panel->a);
    double unit =
        panel->is_tail ? gi_tail_scale(isinf(panel->a) ? panel->b : panel->a) : panel->width;
    double top = is_far ? unit : distance;
    double bottom = is_far ? distance : panel->is_tail ? distance + unit : unit, d = top / bottom;
    double weight = !panel->is_tail ? distance : is_far ? d : d * (1 - d);
    double value = weight * gi_model_polynomial(model, end, d);
    if (fit->end == end && fit->law.power != 0) { /* in logarithms, since d may underflow */
        double logarithm = fit->law.power * (gi_wide_log(top) - gi_wide_log(bottom));
        logarithm += gi_wide_log(weight) + gi_wide_log(fit->factor);
        value += copysign(gi_fn_exp(logarithm), fit->factor) * (1 + fit->law.slope * d);
    } else if (fit->end >= 0) {
        value += weight * fit->factor * gi_power_law_at(fit->law, fit->end == end ? d : 1 - d);
    }
    return value;
}

/* One sample of a descent. The last two are masses for each e-fold. */
typedef struct {
    double depth; /* in e-folds from the first node */
    double mass, miss;
} gi_rung;

/* How fast f's mass falls from one sample to a deeper one. */
GI_INLINE double gi_descent_rate(gi_rung upper, gi_rung lower) {
    return lower.mass == 0
               ? 1
               : gi_log_ratio(fabs(upper.mass), fabs(lower.mass)) / (lower.depth - upper.depth);
}

GI_INLINE bool gi_miss_grows(gi_rung upper, gi_rung lower) {
    return upper.miss > 0 && lower.miss >= upper.miss;
}

GI_INLINE bool gi_miss_is_level(gi_rung upper, gi_rung lower) {
    return fabs(lower.miss - upper.miss) <
           GI_SLOWEST_RATE * (lower.depth - upper.depth) * upper.miss;
}

/* How fast the reciprocal of a slow rate grows with the depth. That is 0 for a power law, and 1 / a
 * for 1 / (x log(x)^a). From 1 on, nothing shows that the mass is finite. */
GI_INLINE double gi_descent_slowing(gi_rung top, gi_rung upper, gi_rung lower) {
    double before = gi_descent_rate(top, upper), rate = gi_descent_rate(upper, lower);
    bool is_slow = top.miss > 0 && upper.miss > 0 && rate > 0 && rate < 0.1 && before > rate;
    return is_slow ? 2 * (1 / rate - 1 / before) / (lower.depth - top.depth) : 0;
}

/* Whether the deepest samples are mostly a mass that the model lacks, and that does not fall. */
GI_INLINE bool gi_descent_diverges(gi_rung top, gi_rung upper, gi_rung lower) {
    const double rate = gi_descent_rate(upper, lower);
    if (rate > GI_STEADY_RATE && fabs(gi_descent_rate(top, upper) - rate) < 1e-3 * rate &&
        rate < 2 * GI_SLOWEST_RATE)
        return false;
    const double slowing = gi_descent_slowing(top, upper, lower);
    if (rate > GI_SLOWEST_RATE && slowing > 0 && slowing < 0.9) /* a miss may be level by chance */
        return false;
    return lower.miss > fabs(lower.mass) / 2 &&
           (!(rate > GI_SLOWEST_RATE) ||
            (gi_miss_is_level(top, upper) && gi_miss_is_level(upper, lower)));
}

/* Whether a mass that has not begun to fall may do so beyond float64's reach, as that of
 * x^-0.99 log(x)^k does. Its rate is 0.01 - k / depth, and the slope of that tells the second term.
 * `start` is the first node's own depth below a distance of 1. A short descent cannot tell k, which
 * is then taken to be up to 4. */
GI_INLINE bool gi_descent_may_turn(gi_rung top, gi_rung upper, gi_rung lower, double start) {
    const double before = gi_descent_rate(top, upper), rate = gi_descent_rate(upper, lower);
    const double slope = 2 * (rate - before) / (lower.depth - top.depth);
    const double depth = start + upper.depth;
    const double k = upper.depth > 100 ? 0.94 * gi_greater(rint(slope * depth * depth), 1) : 4.5;
    return top.mass != 0 && fabs(before) > GI_STEADY_RATE && rate > -0.25 &&
           gi_lesser(before + rate, 0) / 2 + sqrt(k * slope) > 0 && k * slope > 1e-6;
}

/* The disagreement of the two deepest samples, carried on to the end. It is taken to fall as slowly
 * as it, f or the model does, and to grow against the model as the square of the depth, as it does
 * at an end such as that of 1 / (x log(x)^2). */
GI_INLINE double gi_descent_remainder(gi_rung upper, gi_rung lower, double model_rate,
                                      double slowing) {
    double rate = gi_lesser(gi_descent_rate(upper, lower), model_rate);
    if (upper.miss > 0)
        rate = gi_lesser(gi_log_ratio(upper.miss, lower.miss) / (lower.depth - upper.depth), rate);
    const double least = gi_within(gi_lesser(gi_descent_rate(upper, lower), model_rate),
                                   GI_STEADY_RATE, GI_SLOWEST_RATE);
    double q = 1 / (model_rate * lower.depth);
    double own = slowing > 0 ? fabs(lower.mass) / gi_descent_rate(upper, lower) : 0;
    return 2 * gi_greater(own * slowing / gi_greater(1 - slowing, 0.03),
                          lower.miss / gi_greater(rate, least) * (1 + 2 * q * (1 + q)));
}

/* The power law's mass beyond the place where it reaches `height`. */
GI_INLINE double gi_mass_above(const gi_fit *fit, const gi_panel *panel, double height) {
    double rate = 1 + fit->law.power;
    double log_d = gi_log_ratio(height, fabs(fit->factor)) / fit->law.power;
    return panel->width * fabs(fit->factor) * gi_wide_exp(rate * log_d) / rate;
}

#endif
