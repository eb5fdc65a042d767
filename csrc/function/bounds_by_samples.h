/* What a value's own samples add to its bound. function/bounds.h includes this.
 *
 * Apart from its doubt, a value is as smooth as its samples show. So they bound it too, and without
 * the excess that interval arithmetic gives a difference of like terms.
 *
 * Towards an end of the range, samples lie orders of magnitude apart. There a value is smooth only
 * if it follows one power of the distance: where two powers cross over, anything may lie between
 * the samples. */
#ifndef GI_FUNCTION_BOUNDS_BY_SAMPLES_H
#define GI_FUNCTION_BOUNDS_BY_SAMPLES_H

/* A row of samples has a probe, the Gauss-Kronrod rule's nodes, and a probe. */
enum { GI_LAST_SAMPLE = 1 + sizeof gi_kronrod_nodes / sizeof(double) };

/* What is known of the region that is enclosed, besides its limits. */
typedef struct {
    const double *row;    /* the first of several; may be null */
    const float *octaves; /* log2 of each sample's distance from an end; null within a panel */
    int from, to;         /* the samples at the region's ends */
    float share;          /* its width, over that of the whole range */
    bool is_shallow;      /* whether to spare the search within inner integrals */
    bool is_closed;       /* whether it is a box with its faces: see gi_bound_at_face */
} gi_samples;

GI_INLINE gi_samples gi_shallow_samples(bool is_shallow) {
    gi_samples none = {0, 0, 0, 0, 0, is_shallow, false};
    return none;
}

GI_INLINE gi_samples gi_no_samples(void) {
    return gi_shallow_samples(false);
}

GI_INLINE gi_samples gi_without_row(gi_samples samples) {
    samples.row = 0;
    return samples;
}

GI_INLINE gi_samples gi_row(gi_samples samples, int row) {
    samples.row = samples.row ? samples.row + row * GI_ROW : 0;
    return samples;
}

/* A value that just reaches 0 on a closed box does so on a face. That counts as an end. With a
 * `reach` of 1, so does reaching 1 or -1. */
GI_INLINE gi_bound gi_bound_at_face(gi_bound u, int reach, gi_samples samples) {
    bool touches = false;
    for (int point = -reach; point <= reach; point++)
        touches = touches || u.lo == point || u.hi == point;
    touches = touches && samples.is_closed && !(u.marks & GI_ZERO_INSIDE);
    return touches ? gi_bound_with_ends(u, u.lo, u.hi) : u;
}

/* A straight line, whose ends are known only while it follows one power of the distance. */
GI_INLINE gi_bound gi_bound_straight(gi_bound u, double left, double right, gi_samples samples) {
    if (samples.octaves) {
        double run = samples.octaves[samples.to] - samples.octaves[samples.from];
        double expected = gi_within(gi_octave(left) + run, 1, 2047); /* as far as float64 goes */
        if ((right != 0 && (left < 0) != (right < 0)) ||
            fabs(gi_greater(gi_octave(right), 1) - expected) > 1)
            return gi_bound_with_ends(u, NAN, NAN);
    }
    return gi_bound_with_ends(u, left, right);
}

/* Whether the samples and their two neighbours lie within some octaves of one power law. They may
 * leave float64's range where that law does. */
GI_OUTLINE bool gi_follows_a_power(gi_samples samples, double leeway) {
    const double *row = samples.row;
    const float *octaves = samples.octaves;
    int first = samples.from - (samples.from > 0), end = samples.to + (samples.to < GI_LAST_SAMPLE);
    int last = end;
    while (last > first && !gi_is_plain(row[last]))
        last--;
    if (last - first < 2 || !gi_is_plain(row[first]))
        return false;
    double start = gi_octave(row[first]);
    double power = (gi_octave(row[last]) - start) / (octaves[last] - octaves[first]);
    const double sign = copysign(1.0, row[first]), offset = start - power * octaves[first];
    int64_t strays = 0;
    GI_NO_UNROLL
    for (int i = first + 1; i <= last; i++)
        strays += !(sign * row[i] > 0) |
                  !(fabs(offset + power * octaves[i] - gi_octave(row[i])) <= leeway);
    const bool follows = strays == 0;
    if (last == end || isnan(row[last + 1]))
        return follows;
    double next = start + power * (octaves[last + 1] - octaves[first]);
    return follows && (fabs(row[last + 1]) > 1 ? next > 1900 : next < 150);
}

/* A descent's first sample has no neighbour before it. So a double zero just after it, as of
 * (1/x - c) (1/x - c), or the top of an exponent, bends the samples only slightly off their power
 * law. */
GI_INLINE bool gi_may_cancel_at_start(gi_samples samples) {
    if (!samples.octaves || samples.from > 0 || fabsf(samples.octaves[1] - samples.octaves[0]) < 1)
        return false;
    samples.to = (int)gi_max(samples.to, 2);
    return !gi_follows_a_power(samples, 0.25);
}

/* How far a smooth curve may pass the sample y at an end of a panel, if it turns before the next.
 */
GI_INLINE gi_bound gi_reach_at_end(gi_bound reach, const double *row, int i, int step) {
    double y = row[i], next = row[i + step] - y, after = row[i + 2 * step] - y;
    double ratio = i % GI_LAST_SAMPLE == 0 ? 15 : 6; /* for a probe, and for a first node */
    if (next >= 0 && ratio * next < after)
        reach.lo = gi_lesser(y - after, reach.lo);
    if (next <= 0 && ratio * next > after)
        reach.hi = gi_greater(y - after, reach.hi);
    return reach;
}

GI_INLINE bool gi_is_monotonic(const double *row, int from, int to) {
    const double sign = row[to] < row[from] ? -1 : 1;
    int64_t turns = 0;
    GI_NO_UNROLL
    for (int i = from; i < to; i++)
        turns += !(sign * (row[i + 1] - row[i]) >= 0);
    return turns == 0;
}

/* The range of a smooth curve through the samples. Only a probe may be NaN. */
GI_INLINE gi_bound gi_samples_reach(gi_samples samples) {
    const double *row = samples.row;
    const int from = samples.from, to = samples.to, beyond = samples.octaves != 0;
    gi_bound reach = {INFINITY, -INFINITY, 0, NAN, NAN, 0};
    const bool turns = !gi_is_monotonic(row, (int)gi_max(from - beyond - 1, 0),
                                        (int)gi_min(to + beyond + 1, GI_LAST_SAMPLE));
    if (!turns)
        reach = gi_bound_along(row[from], row[to]);
    GI_NO_UNROLL
    for (int i = from; turns && i <= to; i++) {
        if (isnan(row[i]) && (samples.octaves || i % GI_LAST_SAMPLE != 0))
            return gi_bound_unknown(0);
        reach.lo = gi_lesser(row[i], reach.lo);
        reach.hi = gi_greater(row[i], reach.hi);
    }
    GI_NO_UNROLL
    for (int i = (int)gi_max(from - beyond, 1);
         turns && i <= gi_min(to + beyond, GI_LAST_SAMPLE - 1); i++) {
        double y = row[i], before = row[i - 1], after = row[i + 1];
        if ((y > before) == (after > y))
            continue;
        if (y > before)
            reach.hi = gi_greater(y + 4 * (y - gi_fmin(before, after)), reach.hi);
        else
            reach.lo = gi_lesser(y - 4 * (gi_fmax(before, after) - y), reach.lo);
    }
    GI_NO_UNROLL /* a high power of x is level in the next gaps too */
        for (int k = 0; k < gi_min(gi_max(to - from - 1, 1), 3) && !samples.octaves; k++) reach =
            gi_reach_at_end(gi_reach_at_end(reach, row, from + k, 1), row, to - k, -1);
    return reach;
}

/* Whether an exponent may rise far above all its samples, as it can where it turns in a wide gap.
 */
GI_INLINE bool gi_peaks_unseen(gi_bound u, gi_samples samples) {
    const double seen = u.hi - 6;
    GI_NO_UNROLL
    for (int i = samples.from; i <= samples.to && u.lo < seen; i++)
        if (samples.row[i] >= seen)
            return false;
    return u.lo < seen;
}

/* When a range that interval arithmetic may have overestimated is worth tightening, as bits. */
enum { GI_IF_NEAR_ZERO = 1, GI_IF_WIDE = 2, GI_IF_SIGN_TURNS = 4, GI_IN_ANY_CASE = 8 };

GI_INLINE gi_bound gi_bound_by_samples(gi_bound u, gi_samples samples, int when) {
    bool is_smooth = !samples.octaves || gi_follows_a_power(samples, 1);
    if (when && u.doubt < GI_HUGE && !(u.marks & GI_UNSEEN_TURN)) {
        gi_bound reach = gi_samples_reach(samples);
        /* Beyond a singular operation, the samples are far from evenly spread. And a whole panel
         * reaches a little beyond its probes. */
        double margin =
            u.marks & GI_SINGULAR ? 16
            : samples.to - samples.from == GI_LAST_SAMPLE && when & (GI_IF_WIDE | GI_IN_ANY_CASE)
                ? 0x1p-80
                : 0;
        margin = samples.octaves || margin == 0 ? 0 : margin * (reach.hi - reach.lo);
        if (!is_smooth) /* powers may cancel between the samples, but make no peak */
            reach = gi_bound_along(-4 * gi_size(reach), 4 * gi_size(reach));
        else if (u.lo < 0 && u.hi > 0 && gi_may_cancel_at_start(samples))
            reach = gi_bound_along(gi_lesser(reach.lo, 0), gi_greater(reach.hi, 0));
        if (when & GI_IF_WIDE && reach.hi < u.hi && gi_may_cancel_at_start(samples))
            reach.hi = u.hi;
        double lo = gi_greater(reach.lo - margin - 2 * u.doubt, u.lo);
        double hi = gi_lesser(reach.hi + margin + 2 * u.doubt, u.hi);
        if (lo <= hi && gi_greater(-lo, hi) > 0x1p-1000)
            u = gi_bound_marked(gi_bound_of(lo, hi, u.doubt), u.marks);
        else if (lo == 0 && hi == 0 && !(u.marks & GI_OUT_OF_RANGE) && !samples.octaves)
            u = gi_bound_marked(gi_bound_exactly(0), u.marks);
        if (when & GI_IF_WIDE && !samples.octaves && gi_peaks_unseen(u, samples))
            u.marks |= GI_SPARSE;
    }
    if (!is_smooth)
        return gi_bound_with_ends(u, NAN, NAN);
    double right = samples.row[samples.to];
    if (samples.octaves && !gi_is_plain(right)) /* it has left float64's range */
        right = fabs(samples.row[samples.from]) < gi_size(u) / 2 ? gi_size(u) : gi_nearest(u, 0);
    return gi_bound_with_ends(u, samples.row[samples.from],
                              copysign(right, samples.octaves ? samples.row[samples.from] : right));
}

GI_OUTLINE void gi_fit_to_samples(gi_bound *u, const gi_samples *samples, int when) {
    *u = gi_bound_by_samples(*u, *samples, when);
}

GI_INLINE gi_bound gi_bound_tighten(gi_bound u, gi_samples samples, int when) {
    if (!samples.row)
        return u;
    bool is_worth = when & GI_IN_ANY_CASE || (when && u.doubt > 0) ||
                    (when & GI_IF_NEAR_ZERO && !(gi_size(u) < 30 * gi_nearest(u, 0))) ||
                    (when & GI_IF_SIGN_TURNS && !(gi_nearest(u, 0) > 0)) ||
                    (when & GI_IF_WIDE && !(u.hi - u.lo < 4));
    if (is_worth || samples.octaves)
        gi_fit_to_samples(&u, &samples, when);
    else
        u = gi_bound_with_ends(u, samples.row[samples.from], samples.row[samples.to]);
    return u;
}

/* Whether the samples change sign with no dip in their size that gi_samples_reach would follow to
 * 0. That happens in an outermost gap, and where they are level on one side. */
GI_OUTLINE bool gi_crosses_unseen(const gi_samples *samples) {
    const double *row = samples->row;
    const int first = samples->octaves ? 0 : samples->from;
    const int last = samples->octaves ? GI_LAST_SAMPLE : samples->to;
    GI_NO_UNROLL
    for (int i = samples->from; i < samples->to; i++) {
        if (!(row[i] < 0 && row[i + 1] > 0) && !(row[i] > 0 && row[i + 1] < 0))
            continue;
        if (i == first || i + 1 == last)
            return true;
        const int k = i + (fabs(row[i + 1]) < fabs(row[i]));
        const double size = fabs(row[k]), before = fabs(row[k - 1]), after = fabs(row[k + 1]);
        if (gi_lesser(before, after) <= size || gi_greater(before, after) < 2.5 * size)
            return true;
    }
    return false;
}

GI_INLINE gi_bound gi_bound_to_be_squared(gi_bound u, gi_samples samples) {
    if (samples.row && u.lo < 0 && u.hi > 0 && gi_crosses_unseen(&samples))
        u.marks |= GI_UNSEEN_TURN;
    return u;
}

/* The larger of two values is bounded as tightly as they are. Its samples may come from both, and
 * then need not show that one of them peaks. */
GI_INLINE gi_bound gi_bound_of_modes(gi_bound u, gi_samples samples) {
    if (samples.row && gi_peaks_unseen(u, samples))
        u.marks |= GI_UNSEEN_TURN;
    return u;
}

/* Whether an overflow or an underflow has made samples 0 where the value is not. */
GI_INLINE bool gi_is_lost(gi_bound u, gi_samples samples) {
    const int inset = !samples.octaves; /* a probe is no part of the integral */
    return samples.row && gi_nearest(u, 0) > 0 &&
           (samples.row[samples.from + inset] == 0 || samples.row[samples.to - inset] == 0);
}

/* The doubt of a factor, relative to its value. An exponential's grows with it. */
GI_INLINE double gi_relative_doubt(gi_bound u, bool is_exponential) {
    return u.doubt == 0 ? 0 : u.doubt / (is_exponential ? u.hi : gi_nearest(u, 0));
}

/* A product whose factors have that little doubt has no more than the same share of its mass. */
GI_OUTLINE gi_bound gi_bound_by_mass(gi_bound u, double relative, gi_samples samples) {
    if (!samples.row || samples.octaves || !(relative < 0.1) || u.marks & GI_OUT_OF_RANGE)
        return u;
    double mass = 0;
    for (int i = 1; i < GI_LAST_SAMPLE; i++)
        mass += gi_kronrod_weights[i - 1] * fabs(samples.row[i]);
    u.doubt = gi_lesser(relative * mass, u.doubt);
    return u;
}

/* Factors that are each resolved can make a narrow peak together. */
GI_INLINE gi_bound gi_bound_long_product(gi_bound u, gi_samples samples) {
    const double *row = samples.row;
    double top = gi_size(u);
    bool is_flat =
        top <= (u.marks & GI_SPARSE ? exp(2.0) : exp(GI_RESOLVED_RANGE)) * gi_nearest(u, 0);
    bool is_seen = row && top <= 1000 * gi_fmax(fabs(row[samples.from]), fabs(row[samples.to]));
    return is_flat || is_seen ? u : gi_bound_marked(gi_bound_of(u.lo, u.hi, INFINITY), u.marks);
}

/* By Bernstein's inequality, a polynomial's features may be as fine as the range over its degree.
 */
GI_INLINE gi_bound gi_bound_high_degree(gi_bound u, double degree, gi_samples samples) {
    bool is_resolved = degree * samples.share <= 2 * GI_RESOLVED_RANGE;
    bool is_flat = gi_nearest(u, 0) > 0.99 * gi_size(u);
    return is_resolved || is_flat ? u : gi_bound_marked(gi_bound_of(u.lo, u.hi, INFINITY), u.marks);
}

#endif
