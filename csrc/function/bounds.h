/* The guard: interval arithmetic that also measures what samples could miss.
 *
 * A bound encloses a value over a panel. Its `doubt` is how much of that range may lie in features
 * too fine for the panel's samples. An operation that is smooth on the scale of its operand's range
 * is resolved by the samples, and only passes doubt on. One that switches there, or changes by many
 * of its own scales, is unresolved, and puts its whole range in doubt. So a loose enclosure alone
 * costs nothing.
 *
 * Roots, logarithms and reciprocals are unresolved near their singular point, unless the operand
 * comes nearest to it at an end of the panel. Then they mark that end for the caller to look into.
 *
 * Bounds have the wide exponent of function/wide.h. Where float64 overflows or underflows, what the
 * samples lose by that is in doubt too. They are not rounded outwards. Only sums are widened, by
 * the `slack` that the caller gives. */
#ifndef GI_FUNCTION_BOUNDS_H
#define GI_FUNCTION_BOUNDS_H

#include "function/crew.h"
#include "function/wide.h"

/* Inlined into the thousands of bounds of a long ODE, the arithmetic takes minutes to compile. */
#ifdef GI_HAS_MANY_BOUNDS
#define GI_BOUND_FORM GI_OUTLINE
#else
#define GI_BOUND_FORM GI_INLINE
#endif

/* What has happened on the way to a bound. Generated code hands these on from its operands. */
enum {
    GI_SINGULAR_LEFT = 1, /* an operation is singular at that end, or nearly */
    GI_SINGULAR_RIGHT = 2,
    GI_SINGULAR = GI_SINGULAR_LEFT | GI_SINGULAR_RIGHT,
    GI_OUT_OF_RANGE = 4,     /* a value overflows or underflows */
    GI_SPARSE = 16,          /* the samples lie far apart, as they do on the way to an end */
    GI_ZERO_INSIDE = 8,      /* if this one reaches 0, it may do so away from the ends */
    GI_SMALL_FACTOR = 64,    /* a factor of a divisor comes near to 0, and does not reach it */
    GI_UNSEEN_TURN = 128,    /* a square has a zero that its samples may not show */
    GI_ZERO_OVER_ZERO = 256, /* a divisor vanishes inside, and its dividend may do so with it */
    GI_SURE_POLE = 512,      /* a divisor vanishes inside, and its dividend does not */
    GI_ACROSS_KNOTS = 4096,  /* a table of several axes is read in more than one cell */
};

typedef struct {
    double lo, hi, doubt;
    double left, right; /* the values at the panel's ends, or NaN if they are not known */
    int marks;
} gi_bound;

/* The most that the samples resolve: of an exponent's range, of the ratio of distances from a
 * singular point, and of a phase. A box has far fewer samples along each axis than a panel has. */
#define GI_RESOLVED_RANGE (GI_DIMENSIONS > 1 ? 8.0 : 24.0)

/* After a singular operation, most of a range may lie between the first two nodes. */
GI_INLINE double gi_resolved_range(int marks) {
    return marks & GI_SPARSE ? 2 : marks & GI_SINGULAR ? 4 : GI_RESOLVED_RANGE;
}

GI_INLINE double gi_resolved_ratio(int marks) {
    return marks & GI_SPARSE ? 8 : GI_DIMENSIONS > 1 ? 30 : 100;
}

GI_INLINE double gi_resolved_phase(int marks) {
    return marks & GI_SPARSE ? 2 : GI_DIMENSIONS > 1 ? 12 : 32;
}

/* The least and the greatest distance from a point. */
GI_INLINE double gi_nearest(gi_bound u, double point) {
    return gi_greater(gi_greater(u.lo - point, point - u.hi), 0);
}

GI_INLINE double gi_farthest(gi_bound u, double point) {
    return gi_greater(point - u.lo, u.hi - point);
}

GI_INLINE double gi_size(gi_bound u) {
    return gi_greater(-u.lo, u.hi);
}

/* For ends that need no codes. The doubt is at most the range. */
GI_INLINE gi_bound gi_bound_plain(double lo, double hi, double doubt) {
    gi_bound u = {lo, hi, doubt < 0x1p-1000 ? 0 : gi_lesser(doubt, hi - lo), NAN, NAN, 0};
    return u;
}

/* For any ends. One that is NaN is taken as infinite. */
GI_OUTLINE gi_bound gi_bound_wide(double lo, double hi, double doubt) {
    gi_bound u = {gi_greater(lo, -INFINITY), gi_lesser(hi, INFINITY), 0, NAN, NAN, 0};
    double least = gi_nearest(u, 0), most = gi_size(u), lost = 0;
    if (least >= GI_HUGE && least < INFINITY)
        lost = least;
    if (most < GI_TINY && most > 0)
        lost = gi_lesser(most, gi_wide_exp(-743)); /* a few of the least subnormal */
    if (doubt == 0 && lost == 0)
        return u;
    double range = u.lo == u.hi ? 0 : gi_wide_sum(u.hi, -u.lo);
    if (range < lost && u.hi > 0)
        u.hi = gi_wide_sum(u.lo, lost);
    else if (range < lost)
        u.lo = gi_wide_sum(u.hi, -lost);
    u.doubt = gi_greater(gi_lesser(doubt, range), lost);
    u.marks = lost > 0 ? GI_OUT_OF_RANGE : 0;
    return u;
}

GI_INLINE gi_bound gi_bound_of(double lo, double hi, double doubt) {
    bool is_moderate = lo <= hi && gi_is_moderate(gi_greater(-lo, hi));
    return is_moderate ? gi_bound_plain(lo, hi, doubt) : gi_bound_wide(lo, hi, doubt);
}

GI_INLINE gi_bound gi_bound_exactly(double value) {
    gi_bound u = {value, value, 0, value, value, 0};
    return u;
}

GI_INLINE gi_bound gi_bound_unknown(double doubt) {
    gi_bound u = {-INFINITY, INFINITY, doubt, NAN, NAN, 0};
    return u;
}

/* A value that may switch between a and b. */
GI_INLINE gi_bound gi_bound_either(double a, double b) {
    return gi_bound_of(gi_fmin(a, b), gi_fmax(a, b), INFINITY);
}

/* A variable that runs from `left` to `right`. */
GI_INLINE gi_bound gi_bound_along(double left, double right) {
    gi_bound u = {gi_lesser(left, right), gi_greater(left, right), 0, left, right, 0};
    return u;
}

GI_INLINE gi_bound gi_bound_with_ends(gi_bound u, double left, double right) {
    u.left = left;
    u.right = right;
    return u;
}

/* Takes over the marks of the operands. */
GI_INLINE gi_bound gi_bound_marked(gi_bound u, int marks) {
    u.marks |= u.lo > 0 ? marks & ~GI_ZERO_INSIDE : marks;
    return u;
}

/* Widens a bound by its own rounding. */
GI_INLINE gi_bound gi_bound_widen(gi_bound u, double slack) {
    if (slack > 0 && gi_is_plain(gi_size(u))) {
        u.lo -= slack * fabs(u.lo);
        u.hi += slack * fabs(u.hi);
    }
    return u;
}

/* The bound as float64 would have it, for callers that know no codes. */
GI_INLINE gi_bound gi_bound_narrowed(gi_bound u) {
    u.lo = gi_narrowed(u.lo);
    u.hi = gi_narrowed(u.hi);
    u.doubt = gi_narrowed(u.doubt);
    return u;
}

/* All parts of a value, as one bound. */
GI_INLINE gi_bound gi_bound_of_parts(const gi_bound *parts, int count) {
    gi_bound u = parts[0];
    for (int part = 1; part < count; part++) {
        u.lo = gi_lesser(u.lo, parts[part].lo);
        u.hi = gi_greater(u.hi, parts[part].hi);
        u.doubt = gi_greater(u.doubt, parts[part].doubt);
        u.marks |= parts[part].marks;
    }
    u.doubt = count > 1 ? gi_times(count, u.doubt) : u.doubt;
    return u;
}

/* Arithmetic. Each operation has a quick form for moderate sizes, and one for the rest. */

GI_INLINE gi_bound gi_bound_negative(gi_bound u) {
    gi_bound negative = {-u.hi, -u.lo, u.doubt, NAN, NAN, 0};
    return negative;
}

GI_OUTLINE gi_bound gi_bound_add_wide(double a_lo, double a_hi, double a_doubt, double b_lo,
                                      double b_hi, double b_doubt, double slack) {
    double lo = gi_wide_sum(a_lo, b_lo), hi = gi_wide_sum(a_hi, b_hi);
    const double low = gi_fmax(fabs(a_lo), fabs(b_lo)), high = gi_fmax(fabs(a_hi), fabs(b_hi));
    /* A code is too coarse to take so little from, unless the sum has cancelled. */
    if (slack > 0 && (gi_is_plain(low) || fabs(lo) < low))
        lo = gi_wide_sum(lo, -gi_wide_product(2 * slack, low));
    if (slack > 0 && (gi_is_plain(high) || fabs(hi) < high))
        hi = gi_wide_sum(hi, gi_wide_product(2 * slack, high));
    return gi_bound_of(lo, hi, b_doubt != 0 ? gi_wide_sum(a_doubt, b_doubt) : a_doubt);
}

GI_BOUND_FORM gi_bound gi_bound_add(gi_bound a, gi_bound b, double slack) {
    if (slack > 0 || !gi_is_moderate(gi_size(a) + gi_size(b)))
        return gi_bound_add_wide(a.lo, a.hi, a.doubt, b.lo, b.hi, b.doubt, slack);
    return gi_bound_plain(a.lo + b.lo, a.hi + b.hi, a.doubt + b.doubt);
}

GI_BOUND_FORM gi_bound gi_bound_subtract(gi_bound a, gi_bound b, double slack) {
    return gi_bound_add(a, gi_bound_negative(b), slack);
}

GI_INLINE double gi_least_of(double p, double q, double r, double s) {
    return gi_lesser(gi_lesser(p, q), gi_lesser(r, s));
}

GI_INLINE double gi_most_of(double p, double q, double r, double s) {
    return gi_greater(gi_greater(p, q), gi_greater(r, s));
}

GI_OUTLINE gi_bound gi_bound_multiply_wide(double a_lo, double a_hi, double a_doubt, double b_lo,
                                           double b_hi, double b_doubt) {
    if (a_lo >= 0 && b_lo >= 0 && (a_doubt >= a_hi || b_doubt >= b_hi)) /* as in most tails */
        return gi_bound_of(gi_wide_product(a_lo, b_lo), gi_wide_product(a_hi, b_hi), INFINITY);
    double p = gi_wide_product(a_lo, b_lo), r = gi_wide_product(a_hi, b_lo);
    double q = b_lo == b_hi ? p : gi_wide_product(a_lo, b_hi);
    double s = b_lo == b_hi ? r : gi_wide_product(a_hi, b_hi);
    double doubt = gi_times(a_doubt, gi_greater(-b_lo, b_hi));
    if (b_doubt != 0)
        doubt = gi_wide_sum(doubt, gi_wide_product(b_doubt, gi_greater(-a_lo, a_hi)));
    return gi_bound_of(gi_least_of(p, q, r, s), gi_most_of(p, q, r, s), doubt);
}

GI_BOUND_FORM gi_bound gi_bound_multiply(gi_bound a, gi_bound b) {
    if (!gi_is_moderate(gi_size(a)) || !gi_is_moderate(gi_size(b)))
        return gi_bound_multiply_wide(a.lo, a.hi, a.doubt, b.lo, b.hi, b.doubt);
    double p = a.lo * b.lo, q = a.lo * b.hi, r = a.hi * b.lo, s = a.hi * b.hi;
    return gi_bound_plain(gi_least_of(p, q, r, s), gi_most_of(p, q, r, s),
                          a.doubt * gi_size(b) + b.doubt * gi_size(a));
}

GI_BOUND_FORM gi_bound gi_bound_scale(gi_bound u, double factor) {
    if (!gi_is_moderate(gi_size(u)) || !(gi_is_moderate(factor) || factor == 0))
        return gi_bound_multiply_wide(u.lo, u.hi, u.doubt, factor, factor, 0);
    double a = u.lo * factor, b = u.hi * factor;
    return gi_bound_plain(gi_lesser(a, b), gi_greater(a, b), u.doubt * fabs(factor));
}

GI_OUTLINE gi_bound gi_bound_divide_by_wide(double lo, double hi, double doubt, double divisor) {
    double a = gi_wide_quotient(lo, divisor), b = gi_wide_quotient(hi, divisor);
    return gi_bound_of(divisor < 0 ? b : a, divisor < 0 ? a : b,
                       doubt != 0 ? gi_wide_quotient(doubt, fabs(divisor)) : 0);
}

GI_BOUND_FORM gi_bound gi_bound_divide_by(gi_bound u, double divisor) {
    if (!gi_is_moderate(gi_size(u)) || !gi_is_moderate(divisor))
        return gi_bound_divide_by_wide(u.lo, u.hi, u.doubt, divisor);
    double a = u.lo / divisor, b = u.hi / divisor;
    return gi_bound_plain(gi_lesser(a, b), gi_greater(a, b),
                          u.doubt != 0 ? u.doubt / fabs(divisor) : 0);
}

/* For an even function of u. */
GI_INLINE gi_bound gi_bound_folded(gi_bound y, gi_bound u) {
    y.marks |= u.lo < 0 && u.hi > 0 ? GI_ZERO_INSIDE : 0;
    return y;
}

GI_BOUND_FORM gi_bound gi_bound_square(gi_bound u) {
    double least = gi_nearest(u, 0), most = gi_size(u);
    return gi_bound_folded(gi_is_moderate(most)
                               ? gi_bound_plain(least * least, most * most, 2 * u.doubt * most)
                               : gi_bound_multiply_wide(least, most, u.doubt, least, most, u.doubt),
                           u);
}

/* A range from lo to hi, of which `doubt` over `scale` is in doubt, 32 times over. */
GI_OUTLINE gi_bound gi_bound_in_part(double lo, double hi, double doubt, double scale) {
    double share = gi_wide_product(32, gi_wide_quotient(doubt, scale));
    return gi_bound_of(lo, hi, gi_wide_product(gi_wide_sum(hi, -lo), gi_lesser(share, 1)));
}

/* The bound of f(u), given two values that f stays between. Where f is resolved, its steepest
 * slope is at most about 32 times its range over `scale`, or over u's range if that is less. */
GI_INLINE gi_bound gi_bound_image(gi_bound u, double a, double b, bool is_unresolved,
                                  double scale) {
    double lo = isnan(a + b) ? NAN : gi_lesser(a, b), hi = isnan(a + b) ? NAN : gi_greater(a, b);
    if (!is_unresolved && u.doubt > 0)
        return gi_bound_in_part(lo, hi, u.doubt, gi_lesser(scale, u.hi - u.lo));
    return gi_bound_of(lo, hi, is_unresolved ? INFINITY : 0);
}

/* How a value comes close to a singular point. */
enum { GI_DIPS = 32 }; /* somewhere inside the panel; else the mark of an end, or not at all */

/* `least` and `most` bound its distance, and `left` and `right` are that at the ends. */
GI_INLINE int gi_approach(double ratio, double least, double most, double left, double right) {
    if (!(ratio * least < most))
        return 0;
    if (!(4 * least >= gi_fmin(left, right)))
        return GI_DIPS;
    return (ratio * left > most ? 0 : GI_SINGULAR_LEFT) |
           (ratio * right > most ? 0 : GI_SINGULAR_RIGHT) |
           (left < right ? GI_SINGULAR_LEFT : GI_SINGULAR_RIGHT);
}

GI_OUTLINE int gi_close_approach(double ratio, double lo, double hi, double left, double right,
                                 double point) {
    double to_left = fabs(left - point), to_right = fabs(right - point), span = fabs(left - right);
    /* A turning point is known only to rounding, and may lie just inside the end. */
    if ((left < point) != (right < point) && gi_fmin(to_left, to_right) < 1e-7 * span &&
        span < 1e20)
        return to_left < to_right ? GI_SINGULAR_LEFT : GI_SINGULAR_RIGHT;
    if (lo == point && isnan(left) != isnan(right)) /* a root of that */
        return isnan(left) ? GI_SINGULAR_LEFT : GI_SINGULAR_RIGHT;
    gi_bound u = gi_bound_along(lo, hi);
    return gi_approach(ratio, gi_nearest(u, point), gi_farthest(u, point), to_left, to_right);
}

GI_INLINE int gi_approach_to(gi_bound u, double point) {
    const double ratio = gi_resolved_ratio(u.marks);
    bool is_close = ratio * gi_nearest(u, point) < gi_farthest(u, point);
    return is_close ? gi_close_approach(ratio, u.lo, u.hi, u.left, u.right, point) : 0;
}

/* The image of u under a function that is singular at a point, which u approaches so. */
GI_INLINE gi_bound gi_bound_near_pole(gi_bound u, double a, double b, int approach, double scale) {
    gi_bound y = gi_bound_image(u, a, b, approach & GI_DIPS, scale);
    y.marks |= approach & GI_SINGULAR;
    return y;
}

GI_BOUND_FORM gi_bound gi_bound_reciprocal(gi_bound u) {
    int approach = gi_approach_to(u, 0);
    if (u.lo < 0 && u.hi > 0)
        return gi_bound_marked(gi_bound_unknown(approach & GI_DIPS || u.doubt > 0 ? INFINITY : 0),
                               approach & GI_SINGULAR);
    double sign = u.lo < 0 ? -1 : 1;
    return gi_bound_near_pole(u, gi_over(sign, fabs(u.lo)), gi_over(sign, fabs(u.hi)), approach,
                              gi_nearest(u, 0));
}

/* The mark that a factor gives to a divisor, where another factor's zero would hide it. */
GI_INLINE int gi_factor_mark(gi_bound u) {
    const double least = gi_nearest(u, 0);
    return least > 0 && gi_resolved_ratio(u.marks) * least < gi_size(u) ? GI_SMALL_FACTOR : 0;
}

/* Where the divisor surely vanishes and the dividend may, as in sin(x) / x, the quotient is left to
 * the samples. It is marked, since a pole is wide but may be too faint for them. A divisor that
 * only comes near to 0 would make a narrow feature. `is_sharp` says that its bound reaches 0 only
 * if it does itself. Any other may do both, so it is in doubt until the panel is a tiny `share` of
 * the range. */
GI_BOUND_FORM gi_bound gi_bound_divide(gi_bound a, gi_bound b, bool is_sharp, float share) {
    bool changes_sign =
        share < 0x1p-30f && ((b.left < 0 && b.right > 0) || (b.left > 0 && b.right < 0));
    bool vanishes =
        b.lo <= 0 && b.hi >= 0 && ((is_sharp && !(b.marks & GI_SMALL_FACTOR)) || changes_sign);
    bool is_inside = (b.lo < 0 && b.hi > 0) || b.marks & GI_ZERO_INSIDE;
    int marks = 0;
    if (vanishes && is_inside) {
        if (a.lo > 0 || a.hi < 0)
            marks = GI_SURE_POLE;
        else if (a.doubt + b.doubt == 0 && a.lo < a.hi)
            return gi_bound_marked(gi_bound_unknown(0), GI_ZERO_OVER_ZERO);
    }
    gi_bound reciprocal = gi_bound_reciprocal(b);
    return gi_bound_marked(gi_bound_multiply(a, reciprocal), reciprocal.marks | marks);
}

/* A value that is also within `margin` of another form. */
GI_INLINE gi_bound gi_bound_completed(gi_bound u, gi_bound other, gi_bound margin) {
    double lo = gi_greater(other.lo - margin.hi, u.lo), hi = gi_lesser(other.hi + margin.hi, u.hi);
    return margin.hi < INFINITY && lo <= hi ? gi_bound_of(lo, hi, u.doubt) : u;
}

/* Switches */

GI_INLINE gi_bound gi_bound_truth(bool may_be_false, bool may_be_true) {
    bool switches = may_be_false == may_be_true;
    return gi_bound_plain(!switches && may_be_true, switches || may_be_true, switches);
}

/* Whether a smooth value is 0 at most on the faces of a box. */
GI_INLINE bool gi_only_touches(gi_bound gap) {
    return GI_DIMENSIONS > 1 && gap.doubt == 0 && gap.lo < gap.hi;
}

/* A comparison takes the difference of its sides. */
GI_INLINE gi_bound gi_bound_less(gi_bound gap) {
    return gi_bound_truth(gi_only_touches(gap) ? gap.hi > 0 : gap.hi >= 0, gap.lo < 0);
}

GI_INLINE gi_bound gi_bound_less_equal(gi_bound gap) {
    return gi_bound_truth(gap.hi > 0, gi_only_touches(gap) ? gap.lo < 0 : gap.lo <= 0);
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

GI_INLINE gi_bound gi_bound_raise(gi_bound is_taken, gi_bound error) {
    (void)is_taken, (void)error;
    return gi_bound_exactly(NAN);
}

GI_INLINE gi_bound gi_bound_sum_error(gi_bound a, gi_bound b) {
    (void)a, (void)b;
    return gi_bound_exactly(0);
}

#define gi_bound_product_error gi_bound_sum_error

GI_INLINE gi_bound gi_bound_frozen(gi_bound u) {
    return u;
}

GI_BOUND_FORM gi_bound gi_bound_select(gi_bound condition, gi_bound a, gi_bound b) {
    if (condition.lo == condition.hi)
        return condition.lo != 0 ? a : b;
    return gi_bound_of(gi_fmin(a.lo, b.lo), gi_fmax(a.hi, b.hi), INFINITY);
}

GI_BOUND_FORM gi_bound gi_bound_maximum(gi_bound a, gi_bound b, gi_bound gap) {
    if (gap.lo >= 0 || gap.hi <= 0)
        return gap.lo >= 0 ? a : b;
    return gi_bound_of(gi_greater(a.lo, b.lo), gi_greater(a.hi, b.hi),
                       a.doubt + b.doubt + gi_lesser(gap.hi, -gap.lo));
}

GI_BOUND_FORM gi_bound gi_bound_minimum(gi_bound a, gi_bound b, gi_bound gap) {
    if (gap.lo >= 0 || gap.hi <= 0)
        return gap.lo >= 0 ? b : a;
    return gi_bound_of(gi_lesser(a.lo, b.lo), gi_lesser(a.hi, b.hi),
                       a.doubt + b.doubt + gi_lesser(gap.hi, -gap.lo));
}

GI_BOUND_FORM gi_bound gi_bound_absolute(gi_bound u) {
    double kink = gi_greater(2 * gi_lesser(u.hi, -u.lo), 0);
    return gi_bound_folded(gi_bound_of(gi_nearest(u, 0), gi_size(u), u.doubt + kink), u);
}

GI_INLINE gi_bound gi_bound_copysign(gi_bound size, gi_bound sign) {
    gi_bound positive = gi_bound_absolute(size);
    if (sign.lo == 0 && sign.hi == 0) { /* on a branch cut; the ends know its side best */
        const double left = copysign(1.0, sign.left), right = copysign(1.0, sign.right);
        const bool is_known = sign.left == sign.right && left == right;
        return (is_known ? left : copysign(1.0, sign.lo)) < 0 ? gi_bound_negative(positive)
                                                              : positive;
    }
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

#include "function/bounds_by_samples.h"
#include "function/bounds_of_functions.h"
#include "function/bounds_of_tables.h"

#endif
