/* The guard: interval arithmetic that also measures what samples could miss.
 *
 * A bound encloses a value over a panel. Its `doubt` is how much of that range may lie in features
 * too fine for the panel's samples. An operation that is smooth on the scale of its operand's range
 * is gentle, and only passes doubt on. One that switches there, or changes by many of its own
 * scales, is harsh, and puts its whole range in doubt. So a loose enclosure alone costs nothing.
 *
 * Roots, logarithms and reciprocals are harsh near their singular point, unless the operand comes
 * nearest to it at an end of the panel. That is an end-point singularity, which quad/ends.h treats.
 *
 * Bounds are not rounded outwards. Only sums are widened, by the `slack` that the caller gives. */
#ifndef GI_FUNCTION_BOUNDS_H
#define GI_FUNCTION_BOUNDS_H

#include "function/support.h"

typedef struct {
    double lo, hi, doubt;
    double left, right; /* the values at the panel's ends, or NaN if they are not known */
} gi_bound;

/* The widest gentle range of an exponent, and the widest ratio of distances from a singular point.
 * A box has far fewer samples along each axis than a panel has. */
#define GI_GENTLE_RANGE (GI_DIMENSIONS > 1 ? 8.0 : 24.0)
#define GI_GENTLE_RATIO (GI_DIMENSIONS > 1 ? 30.0 : 100.0)
#define GI_GENTLE_PHASE (GI_DIMENSIONS > 1 ? 12.0 : 32.0)

/* A row of samples has a probe, the Gauss-Kronrod rule's nodes, and a probe. */
enum { GI_LAST_SAMPLE = 1 + sizeof gi_kronrod_nodes / sizeof(double) };

typedef struct {
    const double *row; /* the first of several; may be null */
    int far_end;       /* the sample that stands for infinity, far beyond its neighbour; or -1 */
    double rim;        /* for a box, which has no rows: see gi_bound_at_rim */
} gi_samples;

GI_INLINE gi_samples gi_no_samples(void) {
    gi_samples none = {0, -1, 0};
    return none;
}

GI_INLINE gi_samples gi_row(gi_samples samples, int row) {
    samples.row = samples.row ? samples.row + row * GI_ROW : 0;
    return samples;
}

/* An end that is NaN is taken as infinite, and the doubt is at most the range. */
GI_INLINE gi_bound gi_bound_of(double lo, double hi, double doubt) {
    gi_bound u = {gi_greater(lo, -INFINITY), gi_lesser(hi, INFINITY), 0, NAN, NAN};
    u.doubt = doubt == 0 || u.lo == u.hi ? 0 : gi_lesser(doubt, u.hi - u.lo);
    return u;
}

GI_INLINE gi_bound gi_bound_exactly(double value) {
    gi_bound u = {value, value, 0, value, value};
    return u;
}

GI_INLINE gi_bound gi_bound_unknown(double doubt) {
    return gi_bound_of(-INFINITY, INFINITY, doubt);
}

/* A value that may switch between a and b. */
GI_INLINE gi_bound gi_bound_either(double a, double b) {
    return gi_bound_of(gi_fmin(a, b), gi_fmax(a, b), INFINITY);
}

/* The least and the greatest distance from a point. */
GI_INLINE double gi_nearest(gi_bound u, double point) {
    return gi_greater(gi_greater(u.lo - point, point - u.hi), 0);
}

GI_INLINE double gi_farthest(gi_bound u, double point) {
    return gi_greater(point - u.lo, u.hi - point);
}

/* A straight line reaches its bounds at the ends. Which end is which never matters. */
GI_INLINE gi_bound gi_bound_straight(gi_bound u) {
    u.left = u.lo;
    u.right = u.hi;
    return u;
}

/* A box is inset by a tiny part of its width. A value that comes within `rim` times its range of 0,
 * 1 or -1, and does not reach it, is taken to do so on a face or at a corner. That counts as an
 * end. */
GI_INLINE gi_bound gi_bound_at_rim(gi_bound u, gi_samples samples) {
    bool touches = false;
    for (int point = -1; point <= 1 && samples.rim > 0; point++)
        touches = touches || ((u.lo > point || u.hi < point) &&
                              gi_nearest(u, point) <= samples.rim * gi_farthest(u, point));
    return touches ? gi_bound_straight(u) : u;
}

/* How far a smooth curve may pass its samples, downwards for sign = 1 and upwards for -1. */
GI_INLINE double gi_samples_reach(gi_samples samples, double sign) {
    const double *row = samples.row;
    double least = INFINITY;
    GI_NO_UNROLL
    for (int i = 0; i <= GI_LAST_SAMPLE; i++) {
        double y = sign * row[i], reach = y;
        if (i == 0 || i == GI_LAST_SAMPLE) { /* it may turn before the first node, 1/6 of the way */
            double next = sign * row[i ? i - 1 : 1], after = sign * row[i ? i - 2 : 2];
            reach = y <= next && 15 * (next - y) < after - y ? y - (after - y) : y;
        } else if (!(y > sign * row[i - 1]) && !(y > sign * row[i + 1])) {
            reach = y - 4 * (gi_fmax(sign * row[i - 1], sign * row[i + 1]) - y);
        }
        bool is_far = samples.far_end >= 0 && gi_abs(i - samples.far_end) <= 1;
        if (is_far && !(y > sign * row[samples.far_end ? GI_LAST_SAMPLE - 2 : 2]) && !isnan(y))
            reach = -INFINITY; /* nothing is known of the long way there */
        if (isnan(y) && i % GI_LAST_SAMPLE != 0)
            return -sign * INFINITY;
        least = gi_lesser(reach, least);
    }
    return sign * least;
}

/* Apart from its doubt, a value is as smooth as its samples show. So they bound it too, and without
 * the excess that interval arithmetic gives a difference of like terms. */
GI_OUTLINE gi_bound gi_bound_by_samples(gi_bound u, gi_samples samples) {
    double lo = gi_greater(gi_samples_reach(samples, 1) - 2 * u.doubt, u.lo);
    double hi = gi_lesser(gi_samples_reach(samples, -1) + 2 * u.doubt, u.hi);
    gi_bound tight = lo <= hi ? gi_bound_of(lo, hi, u.doubt) : u;
    tight.left = samples.row[0];
    tight.right = samples.row[GI_LAST_SAMPLE];
    return tight;
}

GI_INLINE gi_bound gi_bound_tighten(gi_bound u, gi_samples samples) {
    return samples.row ? gi_bound_by_samples(u, samples) : u;
}

/* Many gentle factors can make a narrow peak together. */
GI_INLINE gi_bound gi_bound_long_product(gi_bound u, gi_samples samples) {
    const double *row = samples.row;
    double top = gi_farthest(u, 0);
    bool is_flat = top <= exp(GI_GENTLE_RANGE) * gi_nearest(u, 0);
    bool is_seen = row && top <= 1000 * gi_fmax(fabs(row[0]), fabs(row[GI_LAST_SAMPLE]));
    return is_flat || is_seen ? u : gi_bound_of(u.lo, u.hi, INFINITY);
}

/* Arithmetic */

GI_INLINE gi_bound gi_bound_negative(gi_bound u) {
    return gi_bound_of(-u.hi, -u.lo, u.doubt);
}

GI_INLINE gi_bound gi_bound_add(gi_bound a, gi_bound b, double slack) {
    double lo = a.lo + b.lo, hi = a.hi + b.hi;
    if (slack > 0) {
        lo -= slack * (fabs(a.lo) + fabs(b.lo));
        hi += slack * (fabs(a.hi) + fabs(b.hi));
    }
    return gi_bound_of(lo, hi, a.doubt + b.doubt);
}

GI_INLINE gi_bound gi_bound_subtract(gi_bound a, gi_bound b, double slack) {
    gi_bound negative = {-b.hi, -b.lo, b.doubt, NAN, NAN};
    return gi_bound_add(a, negative, slack);
}

/* An infinite end is only approached, so zero times it is zero. */
GI_INLINE double gi_times(double a, double b) {
    return a == 0 || b == 0 ? 0 : a * b;
}

GI_INLINE gi_bound gi_bound_scale(gi_bound u, double factor) {
    double a = gi_times(u.lo, factor), b = gi_times(u.hi, factor);
    return gi_bound_of(factor < 0 ? b : a, factor < 0 ? a : b, gi_times(u.doubt, fabs(factor)));
}

GI_INLINE gi_bound gi_bound_shrink(gi_bound u, double divisor) {
    double a = u.lo / divisor, b = u.hi / divisor;
    return gi_bound_of(divisor < 0 ? b : a, divisor < 0 ? a : b,
                       u.doubt != 0 ? u.doubt / fabs(divisor) : 0);
}

GI_INLINE gi_bound gi_bound_multiply(gi_bound a, gi_bound b) {
    double p = gi_times(a.lo, b.lo), q = gi_times(a.lo, b.hi);
    double r = gi_times(a.hi, b.lo), s = gi_times(a.hi, b.hi);
    return gi_bound_of(gi_lesser(gi_lesser(p, q), gi_lesser(r, s)),
                       gi_greater(gi_greater(p, q), gi_greater(r, s)),
                       gi_times(a.doubt, gi_farthest(b, 0)) + gi_times(b.doubt, gi_farthest(a, 0)));
}

GI_INLINE gi_bound gi_bound_square(gi_bound u) {
    double least = gi_nearest(u, 0), most = gi_farthest(u, 0);
    return gi_bound_of(least * least, most * most, gi_times(2 * u.doubt, most));
}

/* The bound of f(u), given two values that f stays between. Where f is gentle, its steepest slope
 * is at most about 32 times its range over `scale`, or over u's range if that is less. */
GI_INLINE gi_bound gi_bound_image(gi_bound u, double a, double b, bool is_harsh, double scale) {
    double lo = isnan(a + b) ? NAN : gi_lesser(a, b), hi = isnan(a + b) ? NAN : gi_greater(a, b);
    double doubt = is_harsh ? INFINITY : 0;
    if (!is_harsh && u.doubt > 0)
        doubt = (hi - lo) * (32 * u.doubt / gi_lesser(scale, u.hi - u.lo));
    return gi_bound_of(lo, hi, doubt);
}

GI_INLINE bool gi_dips(double least, double most, double least_at_an_end) {
    return GI_GENTLE_RATIO * least < most && !(4 * least >= least_at_an_end);
}

/* Whether u may come close to a singular point somewhere inside the panel. */
GI_INLINE bool gi_dips_to(gi_bound u, double point) {
    double at_an_end = gi_fmin(fabs(u.left - point), fabs(u.right - point));
    double span = fabs(u.left - u.right);
    /* A turning point is known only to rounding, and may lie just inside the end. */
    bool just_crosses =
        (u.left < point) != (u.right < point) && at_an_end < 1e-7 * span && span < 1e20;
    just_crosses =
        just_crosses || (u.lo == point && isnan(u.left) != isnan(u.right)); /* a root of that */
    return !just_crosses && gi_dips(gi_nearest(u, point), gi_farthest(u, point), at_an_end);
}

GI_INLINE gi_bound gi_bound_reciprocal(gi_bound u) {
    bool is_harsh = gi_dips_to(u, 0);
    if (u.lo < 0 && u.hi > 0)
        return gi_bound_unknown(is_harsh || u.doubt > 0 ? INFINITY : 0);
    double sign = u.lo < 0 ? -1 : 1;
    return gi_bound_image(u, sign / fabs(u.lo), sign / fabs(u.hi), is_harsh, gi_nearest(u, 0));
}

/* Where both may vanish inside the panel, as in sin(x) / x, the quotient is left to the samples. A
 * true pole is too wide for them to miss. */
GI_INLINE gi_bound gi_bound_divide(gi_bound a, gi_bound b) {
    bool both_vanish = b.lo <= 0 && b.hi >= 0 && a.lo <= 0 && a.hi >= 0;
    if (both_vanish && a.doubt + b.doubt == 0 && a.lo != a.hi)
        return gi_bound_unknown(0);
    return gi_bound_multiply(a, gi_bound_reciprocal(b));
}

/* Switches */

GI_INLINE gi_bound gi_bound_truth(bool may_be_false, bool may_be_true) {
    return gi_bound_either(!may_be_false, may_be_true);
}

/* A comparison takes the difference of its sides. */
GI_INLINE gi_bound gi_bound_less(gi_bound gap) {
    return gi_bound_truth(gap.hi >= 0, gap.lo < 0);
}

GI_INLINE gi_bound gi_bound_less_equal(gi_bound gap) {
    return gi_bound_truth(gap.hi > 0, gap.lo <= 0);
}

/* A smooth value that varies is zero only at points, which no integral sees. */
GI_INLINE gi_bound gi_bound_equal(gi_bound gap) {
    bool is_zero = gap.lo == 0 && gap.hi == 0;
    return gi_bound_truth(!is_zero, is_zero || (gap.doubt > 0 && gap.lo <= 0 && gap.hi >= 0));
}

/* Where a function may leave its domain, it has raised a doubt. */
GI_INLINE gi_bound gi_bound_isnan(gi_bound u) {
    return gi_bound_truth(true, u.doubt > 0);
}

GI_INLINE gi_bound gi_bound_select(gi_bound condition, gi_bound a, gi_bound b) {
    if (condition.lo == condition.hi)
        return condition.lo != 0 ? a : b;
    return gi_bound_of(gi_fmin(a.lo, b.lo), gi_fmax(a.hi, b.hi), INFINITY);
}

GI_INLINE gi_bound gi_bound_maximum(gi_bound a, gi_bound b, gi_bound gap) {
    if (gap.lo >= 0 || gap.hi <= 0)
        return gap.lo >= 0 ? a : b;
    return gi_bound_of(gi_greater(a.lo, b.lo), gi_greater(a.hi, b.hi),
                       a.doubt + b.doubt + gi_lesser(gap.hi, -gap.lo));
}

GI_INLINE gi_bound gi_bound_minimum(gi_bound a, gi_bound b, gi_bound gap) {
    if (gap.lo >= 0 || gap.hi <= 0)
        return gap.lo >= 0 ? b : a;
    return gi_bound_of(gi_lesser(a.lo, b.lo), gi_lesser(a.hi, b.hi),
                       a.doubt + b.doubt + gi_lesser(gap.hi, -gap.lo));
}

GI_INLINE gi_bound gi_bound_absolute(gi_bound u) {
    double kink = gi_greater(2 * gi_lesser(u.hi, -u.lo), 0);
    return gi_bound_of(gi_nearest(u, 0), gi_farthest(u, 0), u.doubt + kink);
}

GI_INLINE gi_bound gi_bound_copysign(gi_bound size, gi_bound sign) {
    gi_bound positive = gi_bound_absolute(size);
    gi_bound is_negative = gi_bound_truth(sign.hi >= 0, sign.lo < 0);
    return gi_bound_select(is_negative, gi_bound_negative(positive), positive);
}

GI_INLINE gi_bound gi_bound_floor(gi_bound u) {
    return gi_bound_either(floor(u.lo), floor(u.hi));
}

GI_INLINE gi_bound gi_bound_ceil(gi_bound u) {
    return gi_bound_either(ceil(u.lo), ceil(u.hi));
}

GI_INLINE gi_bound gi_bound_trunc(gi_bound u) {
    return gi_bound_either(trunc(u.lo), trunc(u.hi));
}

GI_INLINE gi_bound gi_bound_rint(gi_bound u) {
    return gi_bound_either(rint(u.lo), rint(u.hi));
}

/* Across knots, a table is its first piece plus what each later piece adds to the one before. */
GI_OUTLINE gi_bound gi_table_bound(gi_table table, gi_bound u) {
    /* A break point meets its knot only to rounding. */
    double margin =
        gi_lesser(1e-12 * (u.hi - u.lo) + 0x1p-48 * gi_farthest(u, 0), 1e-3 * (u.hi - u.lo));
    margin = u.hi - u.lo < 1e20 * (gi_nearest(u, 0) + 1) ? margin : 0;
    int64_t first = gi_table_piece(table, u.lo + margin),
            last = gi_table_piece(table, u.hi - margin);
    double lo = INFINITY, hi = -INFINITY, kinks = 0;
    for (int64_t piece = first; piece <= last; piece++) {
        double from = piece > first ? gi_column_at(table.knots, piece) : u.lo;
        double to = piece < last ? gi_column_at(table.knots, piece + 1) : u.hi;
        gi_bound y =
            gi_bound_either(gi_piece_value(table, piece, from), gi_piece_value(table, piece, to));
        if (table.terms > 2) {
            double knot = gi_column_at(table.knots, piece);
            y = gi_bound_exactly(0);
            for (int k = 0; k < table.terms; k++) {
                gi_bound term =
                    gi_bound_exactly(gi_column_at(table.values, piece * table.terms + k));
                y = gi_bound_add(gi_bound_multiply(y, gi_bound_of(from - knot, to - knot, 0)), term,
                                 0);
            }
        }
        lo = gi_lesser(lo, y.lo);
        hi = gi_greater(hi, y.hi);
        for (int end = 0; end < 2 && piece > first; end++) {
            double x = end ? u.hi : from;
            kinks += fabs(gi_piece_value(table, piece, x) - gi_piece_value(table, piece - 1, x));
        }
    }
    gi_bound y = gi_bound_image(u, lo, hi, false, INFINITY);
    return gi_bound_of(y.lo, y.hi, y.doubt + kinks);
}

#include "function/bounds_of_functions.h"

#endif
