/* Fitting a component's splines to its own weighted points. Each axis goes by itself, as in
 * Lepage's VEGAS: its knots move to the quantiles of a histogram of the weights. */
#include "maths/normal.h"
#include "qmc/adapt.h"

enum { PIECES = GI_SPLINE_PIECES, BINS = PIECES + 2 }; /* bin b ends at knot b */
enum { CELLS = 4096 };

#define LAST_SCORE 4.8 /* of a knot */
#define TAIL_SCORE 1.85
#define EDGE_SCORE 2.2
#define HEAVY_SHARE 0.025 /* of the points, for the tails of all axes */

static double ndtr(double x) {
    return fabs(x) < GI_NDTR_SPLIT ? gi_ndtr_near(x) : gi_ndtr_far(x);
}

double gi_normal_score(double p) {
    return fabs(p - 0.5) < GI_NDTRI_SPLIT ? gi_ndtri_near(p) : gi_ndtri_far(p);
}

/* The distribution function for two degrees of freedom. */
static double student(double t) {
    return 0.5 + 0.5 * t / sqrt(2 + t * t);
}

/* The bin of a score, searched upwards from one that is not beyond it. */
static int bin_from(const gi_spline *spline, int bin, double s) {
    while (bin < GI_KNOTS && spline->score[bin] <= s)
        bin++;
    return bin;
}

static int cell_of(double s) {
    return (int)((gi_clamp(s, LAST_SCORE) + LAST_SCORE) * ((CELLS - 1) / (2 * LAST_SCORE)));
}

/* Chen and Asau's guide table: for each cell, the knots that lie in earlier ones. */
static void make_guide(const gi_spline *spline, uint8_t *guide) {
    for (int bin = 0, cell = 0; bin < BINS; bin++)
        for (int last = bin < GI_KNOTS ? cell_of(spline->score[bin]) : CELLS - 1; cell <= last;
             cell++)
            guide[cell] = (uint8_t)bin;
}

/* For each bin, the mean weight over that of all. A bin with few points leans on its inner
 * neighbour. Returns the variance of those ratios. */
static double measure_ratios(const gi_spline *spline, gi_training t, const float *s, double scatter,
                             double *ratios) {
    double counts[BINS] = {0}, sums[BINS] = {0}, signal = 0, noise = 0;
    uint8_t guide[CELLS];
    make_guide(spline, guide);
    for (int64_t i = 0; i < t.count; i++) {
        const int b = bin_from(spline, guide[cell_of(s[i])], s[i]);
        counts[b]++;
        sums[b] += t.weights[i] * (double)t.count;
    }
    const double lean = 1 + 16 * scatter; /* as many points as the neighbour counts for */
    for (int step = -1; step <= 1; step += 2) {
        double inner = 1;
        for (int b = bin_from(spline, 0, 0.01) - (step < 0); b >= 0 && b < BINS; b += step) {
            inner = ratios[b] = (sums[b] + lean * inner) / (counts[b] + lean);
            signal += counts[b] * (inner - 1) * (inner - 1);
            noise += scatter * counts[b] * counts[b] / ((counts[b] + lean) * (counts[b] + lean));
        }
    }
    const double kept = gi_shrinkage(signal, noise);
    for (int b = 0; b < BINS / 2; b++) { /* a tail reaches one bin beyond any edge of the mass */
        if (spline->score[b] < -EDGE_SCORE)
            ratios[b] = fmax(ratios[b], ratios[b + 1]);
        if (spline->score[PIECES - b] > EDGE_SCORE)
            ratios[BINS - 1 - b] = fmax(ratios[BINS - 1 - b], ratios[BINS - 2 - b]);
    }
    for (int b = 0; b < BINS; b++)
        ratios[b] = fmax(1 + kept * (ratios[b] - 1), 0.1);
    return kept * signal / (double)t.count;
}

/* The y at x of a line through some points, whose xs rise. Calls with rising x share `at`. */
static double interpolate(const double *xs, const double *ys, int count, double x, int *at) {
    while (*at < count - 2 && xs[*at + 1] <= x)
        ++*at;
    const double width = xs[*at + 1] - xs[*at];
    return ys[*at] + (width > 0 ? (x - xs[*at]) / width * (ys[*at + 1] - ys[*at]) : 0);
}

/* Spaces the new scores evenly, but closer where the slope changes fast, as between two modes.
 * `after` is the share of the mass below the end of each old bin. */
static void choose_scores(const gi_spline *old, const double *after, double *scores) {
    double places[BINS + 1], lengths[BINS + 1] = {0}, log_secants[BINS] = {0}, extras[BINS] = {0};
    places[0] = -LAST_SCORE;
    places[BINS] = LAST_SCORE;
    for (int b = 1; b < BINS; b++)
        places[b] = gi_clamp(gi_normal_score(fmin(after[b], 1 - 0x1p-50)), LAST_SCORE);
    for (int b = 1; b <= PIECES; b++)
        log_secants[b] =
            log((old->value[b] - old->value[b - 1]) / fmax(places[b + 1] - places[b], 1e-12));
    double all_extras = 0;
    for (int b = 2; b < PIECES; b++) {
        const double turn =
            fabs(log_secants[b] - log_secants[b - 1]) + fabs(log_secants[b + 1] - log_secants[b]);
        if (fmax(-places[b], places[b + 1]) < TAIL_SCORE)
            all_extras += extras[b] = 0.2 * fmax(turn - 4 * (places[b + 1] - places[b]), 0);
    }
    const double thrift = fmin(2 * LAST_SCORE / all_extras, 1);
    for (int b = 0; b < BINS; b++)
        lengths[b + 1] = lengths[b] + places[b + 1] - places[b] + thrift * extras[b];
    scores[0] = -LAST_SCORE;
    scores[PIECES] = LAST_SCORE;
    for (int i = 1, at = 0; i < PIECES; i++)
        scores[i] = fmax(interpolate(lengths, places, BINS + 1, lengths[BINS] * i / PIECES, &at),
                         scores[i - 1] + 1e-7);
}

static double secant_of(const gi_spline *spline, int one, int other) {
    return (spline->value[other] - spline->value[one]) /
           (spline->score[other] - spline->score[one]);
}

/* Training sees little of a tail, so each is made at least as heavy as a share of Student's
 * distribution with two degrees of freedom. Then its slope may no more than double at each knot, or
 * the piece that holds an edge of the mass would have huge weights in a sliver. */
static void shape_tails(gi_spline *spline, double share) {
    const int middle = bin_from(spline, 0, 0) - 1;
    for (int side = -1; side <= 1; side += 2) {
        for (int i = middle + 2 * side; i >= 0 && i <= PIECES; i += side) {
            if (fabs(spline->score[i]) < TAIL_SCORE)
                continue;
            const double q = ndtr(-fabs(spline->score[i])) / share;
            const double heavy = q < 0.5 ? 1.5 * (1 - 2 * q) / sqrt(2 * q * (1 - q)) : -INFINITY;
            const double wanted =
                fmax(side * spline->value[i], side * spline->value[middle] + heavy);
            const double width = fabs(spline->score[i] - spline->score[i - side]);
            const double reach = 2 * secant_of(spline, i - 2 * side, i - side) * width;
            spline->value[i] = side * fmin(wanted, side * spline->value[i - side] + reach);
        }
    }
}

static void keep_rising(double *values) {
    for (int i = 1; i < GI_KNOTS; i++)
        values[i] = fmax(values[i], values[i - 1] + 1e-11 * (1 + fabs(values[i])));
}

static void move_knots(gi_spline *spline, const double *ratios, double heavy_share) {
    const gi_spline old = *spline;
    double before[BINS + 1] = {0}, after[BINS + 1] = {0}, unused;
    for (int b = 0; b < BINS; b++) {
        before[b + 1] = b < GI_KNOTS ? ndtr(old.score[b]) : 1;
        double mass = ratios[b] * (before[b + 1] - before[b]);
        if (b > 0 && b < GI_KNOTS && fabs(old.score[b]) < TAIL_SCORE) /* between two modes */
            mass = fmax(mass, heavy_share * (student(old.value[b]) - student(old.value[b - 1])));
        after[b + 1] = after[b] + mass;
    }
    for (int b = 1; b <= BINS; b++)
        after[b] /= after[BINS];
    choose_scores(&old, after, spline->score);
    for (int i = 0, at = 0; i < GI_KNOTS; i++) {
        const double u = interpolate(after, before, BINS + 1, ndtr(spline->score[i]), &at);
        spline->value[i] = gi_normal_score(fmin(u, 1 - 0x1p-50));
        gi_spline_forward(&old, spline->value + i, &unused);
    }
    keep_rising(spline->value);
    shape_tails(spline, heavy_share);
    keep_rising(spline->value);
    for (int i = 0; i < GI_KNOTS; i++) {
        const int left = (int)gi_max(i, 1), right = (int)gi_min(i + 1, PIECES);
        spline->slope[i] =
            sqrt(secant_of(spline, left - 1, left) * secant_of(spline, right - 1, right));
    }
}

double gi_fit_splines(const gi_adaptation *a, gi_component *component, gi_training training) {
    const int d = a->mixture.dimensions;
    double ratios[BINS] = {0}, scatter = -1, change = 0;
    for (int64_t i = 0; i < training.count; i++)
        scatter += training.weights[i] * training.weights[i] * (double)training.count;
    for (int j = 0; j < d; j++) {
        gi_spline *spline = gi_spline_of(component, d, j);
        for (int i = 0; i < GI_KNOTS && !component->has_splines; i++) {
            spline->score[i] = spline->value[i] = LAST_SCORE * (2.0 * i / PIECES - 1);
            spline->slope[i] = 1;
        }
        const float *s = gi_training_axis(training.points, training.count, j);
        const double own = measure_ratios(spline, training, s, fmax(scatter, 0), ratios);
        if (own > 0 || !component->has_splines)
            move_knots(spline, ratios, HEAVY_SHARE / fmax(d, 5));
        change += own;
    }
    component->has_splines = true;
    return change;
}
