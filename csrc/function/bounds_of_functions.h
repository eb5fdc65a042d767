/* The bounds of maths/functions.h, by the shape of each function. function/bounds.h includes this.
 */
#ifndef GI_FUNCTION_BOUNDS_OF_FUNCTIONS_H
#define GI_FUNCTION_BOUNDS_OF_FUNCTIONS_H

/* Monotonic, and changing on a fixed scale of u, as an exponential or a sigmoid does. Where it
 * overflows or underflows, the logarithm of its size is about `far`, an expression in x. */
#define GI_STEEP(name, scale, far)                                                                 \
    GI_INLINE double gi_end_of_##name(double x) {                                                  \
        return gi_wide_or(gi_fn_##name(x), far);                                                   \
    }                                                                                              \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        bool is_unresolved = u.hi - u.lo > (scale) * gi_resolved_range(u.marks);                   \
        return gi_bound_image(u, gi_end_of_##name(u.lo), gi_end_of_##name(u.hi), is_unresolved,    \
                              INFINITY);                                                           \
    }

/* Even, and rising away from 0 as an exponential does. */
#define GI_BOWL(name)                                                                              \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        double least = gi_wide_or(gi_fn_##name(gi_nearest(u, 0)), gi_nearest(u, 0));               \
        double most = gi_wide_or(gi_fn_##name(gi_size(u)), gi_size(u));                            \
        return gi_bound_folded(                                                                    \
            gi_bound_image(u, least, most, u.hi - u.lo > gi_resolved_range(u.marks), INFINITY),    \
            u);                                                                                    \
    }

/* Monotonic, and changing on the scale of u itself once that is beyond 1. */
#define GI_SLOW(name)                                                                              \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        bool is_unresolved =                                                                       \
            u.hi - u.lo > gi_resolved_range(u.marks) * gi_greater(gi_nearest(u, 0), 1);            \
        return gi_bound_image(u, gi_fn_##name(u.lo), gi_fn_##name(u.hi), is_unresolved, INFINITY); \
    }

/* Monotonic on a domain from `low` to `high`, and singular at its finite ends. */
#define GI_BOUNDED(name, function, low, high)                                                      \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        double a = function(gi_within(u.lo, low, high)), b = function(gi_within(u.hi, low, high)); \
        return gi_bound_between(u, a, b, low, high);                                               \
    }

GI_INLINE gi_bound gi_bound_between(gi_bound u, double a, double b, double low, double high) {
    int approach = gi_approach_to(u, low) | (high < INFINITY ? gi_approach_to(u, high) : 0);
    return gi_bound_near_pole(u, a, b, approach,
                              gi_lesser(gi_nearest(u, low), gi_nearest(u, high)));
}

/* Only `sweep` of the exponent's range needs resolving. */
GI_INLINE gi_bound gi_bound_exp_sweeping(gi_bound u, double sweep) {
    double least = gi_wide_exp(u.lo), most = gi_wide_exp(u.hi);
    bool is_unresolved = gi_lesser(sweep, u.hi - u.lo) > gi_resolved_range(u.marks);
    return gi_bound_of(least, most, is_unresolved ? INFINITY : gi_times(u.doubt, most));
}

GI_INLINE gi_bound gi_bound_exp(gi_bound u) {
    return gi_bound_exp_sweeping(u, u.hi - u.lo);
}

/* What a term of an exponent adds to that. A small multiple of a `logarithm` makes only a low
 * power, whose singular end quad looks into. */
GI_INLINE double gi_sweep_of_term(gi_bound term, gi_bound logarithm) {
    const bool is_low_power = GI_DIMENSIONS == 1 && logarithm.marks & (GI_SINGULAR | GI_SPARSE) &&
                              term.hi - term.lo <= 2.5 * (logarithm.hi - logarithm.lo);
    return is_low_power ? 0 : term.hi - term.lo;
}

/* Whether exponentials of up to `rate` times t are large enough to need the factored form, and t
 * has the one sign that this takes: see gpuint/_passes/factored.py. */
GI_INLINE bool gi_wants_factored(gi_bound t, double rate) {
    return (t.lo >= 0 || t.hi <= 0) && rate * gi_size(t) > GI_RESOLVED_RANGE;
}

GI_INLINE double gi_end_of_power(double value, double x, double p) {
    return gi_is_moderate(x) && gi_is_moderate(value) ? value : gi_wide_power(value, x, p);
}

GI_INLINE double gi_end_of_sqrt(double x) {
    return gi_end_of_power(sqrt(x), x, 0.5);
}

/* Finite at 0, since float64 can come no nearer. */
GI_INLINE double gi_end_of_log(double x) {
    return x > 0 ? gi_wide_log(x) : -745;
}

GI_INLINE double gi_end_of_log2(double x) {
    return gi_is_plain(x) ? gi_fn_log2(x) : gi_end_of_log(x) / GI_LN2;
}

GI_INLINE double gi_end_of_log10(double x) {
    return gi_is_plain(x) ? gi_fn_log10(x) : gi_end_of_log(x) / 2.302585092994046;
}

GI_INLINE double gi_end_of_log1p(double x) {
    return x < GI_HUGE ? gi_fn_log1p(x) : gi_wide_log(x);
}

GI_STEEP(exp2, 1, GI_LN2 *x)
GI_STEEP(expm1, 1, gi_greater(x, 0))
GI_STEEP(sinh, 1, fabs(x))
GI_STEEP(i1, 1, fabs(x))
GI_STEEP(expit, 1, x)
GI_STEEP(tanh, 0.5, 0)
GI_STEEP(ndtr, 0.25, gi_times(x, -x / 2))
GI_STEEP(erf, 0.25, 0)
GI_STEEP(erfc, 0.25, gi_times(x, -x))
GI_BOWL(cosh)
GI_BOWL(i0)
GI_SLOW(arctan)
GI_SLOW(arcsinh)
GI_BOUNDED(sqrt, gi_end_of_sqrt, 0, INFINITY)
GI_BOUNDED(log_within, gi_end_of_log, 0, INFINITY)
GI_BOUNDED(log2, gi_end_of_log2, 0, INFINITY)
GI_BOUNDED(log10, gi_end_of_log10, 0, INFINITY)
GI_BOUNDED(log1p, gi_end_of_log1p, -1, INFINITY)
GI_BOUNDED(arccosh, gi_fn_arccosh, 1, INFINITY)
GI_BOUNDED(arcsin, gi_fn_arcsin, -1, 1)
GI_BOUNDED(arccos, gi_fn_arccos, -1, 1)
GI_BOUNDED(arctanh, gi_fn_arctanh, -1, 1)
GI_BOUNDED(ndtri, gi_fn_ndtri, 0, 1)

/* The NaN at a point that is well outside the domain must not pass for an underflow of exp(log). */
GI_INLINE gi_bound gi_bound_log(gi_bound u) {
    return 1e12 * (u.hi - u.lo) < -u.hi ? gi_bound_unknown(0) : gi_bound_log_within(u);
}

GI_INLINE gi_bound gi_bound_cbrt(gi_bound u) {
    double a = gi_end_of_power(gi_fn_cbrt(u.lo), u.lo, 1.0 / 3);
    return gi_bound_between(u, a, gi_end_of_power(gi_fn_cbrt(u.hi), u.hi, 1.0 / 3), 0, INFINITY);
}

/* Whether a function that falls off slowly beyond 1, and bends sharply at 0, is unresolved. */
GI_INLINE bool gi_is_wide_or_bent(gi_bound u) {
    bool is_wide = u.hi - u.lo > gi_resolved_range(u.marks) * gi_greater(gi_nearest(u, 0), 1);
    return is_wide || (u.lo < 0 && u.hi > 0);
}

GI_INLINE gi_bound gi_bound_i0e(gi_bound u) {
    double least = gi_fn_i0e(gi_farthest(u, 0)), most = gi_fn_i0e(gi_nearest(u, 0));
    return gi_bound_image(u, least, most, gi_is_wide_or_bent(u), INFINITY);
}

GI_INLINE gi_bound gi_bound_i1e(gi_bound u) {
    const double peak = 1.5451272579; /* where it turns, and at minus that */
    double a = gi_fn_i1e(u.lo), b = gi_fn_i1e(u.hi);
    double least = gi_fmin(gi_fmin(a, b), gi_fn_i1e(gi_within(-peak, u.lo, u.hi)));
    double most = gi_fmax(gi_fmax(a, b), gi_fn_i1e(gi_within(peak, u.lo, u.hi)));
    return gi_bound_image(u, least, most, gi_is_wide_or_bent(u), INFINITY);
}

GI_INLINE gi_bound gi_bound_erfcx(gi_bound u) {
    double scale = u.lo < 0 ? 0.25 / (1 - u.lo) : gi_greater(u.lo, 1);
    bool is_unresolved = u.hi - u.lo > scale * gi_resolved_range(u.marks);
    return gi_bound_image(u, gi_fn_erfcx(u.lo), gi_fn_erfcx(u.hi), is_unresolved, INFINITY);
}

/* Whether u holds a point that is `turns` times pi beyond a multiple of `period` times pi. */
GI_INLINE bool gi_passes(gi_bound u, double turns, double period) {
    const double rate = 1 / (GI_PI * period), start = turns / period;
    return !(floor(u.lo * rate - start) == floor(u.hi * rate - start));
}

/* A sinusoid with its crest at `turns` times pi, given its values at u's ends. */
GI_INLINE gi_bound gi_bound_sinusoid(gi_bound u, double a, double b, double turns) {
    double least = gi_passes(u, turns + 1, 2) ? -1 : gi_lesser(a, b);
    double most = gi_passes(u, turns, 2) ? 1 : gi_greater(a, b);
    gi_bound y = gi_bound_image(u, least, most, u.hi - u.lo > gi_resolved_phase(u.marks), INFINITY);
    y.marks |= least < gi_lesser(a, b) || most > gi_greater(a, b) ? GI_ZERO_INSIDE : 0;
    return y;
}

GI_INLINE gi_bound gi_bound_sin(gi_bound u) {
    bool is_full = !(u.hi - u.lo < 7);
    return gi_bound_sinusoid(u, is_full ? -1 : gi_fn_sin(u.lo), is_full ? 1 : gi_fn_sin(u.hi), 0.5);
}

GI_INLINE gi_bound gi_bound_cos(gi_bound u) {
    bool is_full = !(u.hi - u.lo < 7);
    return gi_bound_sinusoid(u, is_full ? -1 : gi_fn_cos(u.lo), is_full ? 1 : gi_fn_cos(u.hi), 0);
}

GI_INLINE gi_bound gi_bound_tan(gi_bound u) {
    double a = gi_fn_tan(u.lo), b = gi_fn_tan(u.hi);
    if (!(u.hi - u.lo < GI_PI && a <= b))
        return gi_bound_unknown(INFINITY);
    double scale = 1 / gi_greater(-a, b); /* about the distance from a pole */
    int approach = gi_resolved_ratio(u.marks) * scale >= u.hi - u.lo ? 0
                   : isnan(u.left)                                   ? GI_DIPS
                                                                     : GI_SINGULAR;
    return gi_bound_near_pole(u, a, b, approach, scale);
}

/* A wave of about unit frequency whose size, and so whose curvature, is at most `envelope`. Over a
 * short range it stays near the chord between its values a and b at the ends. */
GI_INLINE gi_bound gi_bound_wave(gi_bound u, double a, double b, double envelope) {
    double width = u.hi - u.lo, sag = envelope * width * width / 4;
    double least = gi_greater(gi_lesser(a, b) - sag, -envelope);
    double most = gi_lesser(gi_greater(a, b) + sag, envelope);
    return gi_bound_image(u, least, most, width > gi_resolved_phase(u.marks), INFINITY);
}

GI_INLINE bool gi_is_short(gi_bound u) {
    return u.hi - u.lo < 2;
}

GI_INLINE gi_bound gi_bound_j0(gi_bound u) {
    double a = gi_is_short(u) ? gi_fn_j0(u.lo) : 0, b = gi_is_short(u) ? gi_fn_j0(u.hi) : 0;
    return gi_bound_wave(u, a, b, gi_lesser(0.8 * gi_rsqrt(gi_nearest(u, 0)), 1));
}

GI_INLINE gi_bound gi_bound_j1(gi_bound u) {
    double a = gi_is_short(u) ? gi_fn_j1(u.lo) : 0, b = gi_is_short(u) ? gi_fn_j1(u.hi) : 0;
    return gi_bound_wave(u, a, b, gi_lesser(0.83 * gi_rsqrt(gi_nearest(u, 0)), 0.6));
}

GI_INLINE gi_bound gi_bound_sinc(gi_bound u) {
    gi_bound angle = gi_bound_marked(gi_bound_scale(u, GI_PI), u.marks);
    return gi_bound_wave(angle, gi_fn_sinc(u.lo), gi_fn_sinc(u.hi),
                         gi_lesser(1 / gi_nearest(angle, 0), 1));
}

GI_INLINE gi_bound gi_bound_fmod(gi_bound a, gi_bound b) {
    gi_bound quotient = gi_bound_trunc(gi_bound_multiply(a, gi_bound_reciprocal(b)));
    if (quotient.lo == quotient.hi)
        return gi_bound_subtract(a, gi_bound_scale(b, quotient.lo), 0);
    double most = gi_farthest(b, 0);
    return gi_bound_either(a.lo < 0 ? -most : 0, a.hi > 0 ? most : 0);
}

GI_OUTLINE double gi_end_of_logaddexp(double a, double b) {
    double high = gi_greater(a, b), low = gi_lesser(a, b);
    if (high - low < 40 || isnan(a + b))
        return high + log1p(exp(a == b ? 0 : -fabs(a - b)));
    return fabs(high) > 1 ? high : gi_wide_sum(high, gi_wide_exp(low - high));
}

/* An operand's doubt counts as far as the operand does, given its greatest lead over the other. */
GI_INLINE double gi_doubt_of_term(double doubt, double lead) {
    return doubt > 0 && lead < 0 ? gi_times(doubt, gi_wide_exp(lead)) : doubt;
}

/* It is the larger operand, but for a bend of unit width where the two cross. */
GI_INLINE gi_bound gi_bound_logaddexp(gi_bound a, gi_bound b) {
    gi_bound gap = gi_bound_along(a.lo - b.hi, a.hi - b.lo);
    double doubt = gi_doubt_of_term(a.doubt, gap.hi) + gi_doubt_of_term(b.doubt, -gap.lo);
    if (!(gap.hi - gap.lo <= gi_resolved_range(a.marks | b.marks)))
        doubt += gi_wide_exp(-gi_nearest(gap, 0)) + gi_greater(gi_lesser(gap.hi, -gap.lo), 0);
    return gi_bound_of(gi_end_of_logaddexp(a.lo, b.lo), gi_end_of_logaddexp(a.hi, b.hi), doubt);
}

GI_INLINE double gi_end_of_hypot(double x, double y) {
    return gi_is_plain(2 * gi_greater(x, y)) && gi_greater(x, y) >= GI_TINY ? gi_fn_hypot(x, y)
                                                                            : gi_greater(x, y);
}

GI_INLINE gi_bound gi_bound_hypot(gi_bound x, gi_bound y) {
    double least = gi_end_of_hypot(gi_nearest(x, 0), gi_nearest(y, 0));
    double most = gi_end_of_hypot(gi_size(x), gi_size(y));
    int approach = 0;
    const double ratio = gi_resolved_ratio(x.marks | y.marks);
    if (ratio * least < most)
        approach = gi_approach(ratio, least, most, gi_fn_hypot(x.left, y.left),
                               gi_fn_hypot(x.right, y.right));
    gi_bound radius = gi_bound_of(least, most, approach & GI_DIPS ? INFINITY : x.doubt + y.doubt);
    radius.marks |= approach & GI_SINGULAR;
    return gi_bound_folded(gi_bound_folded(radius, x), y);
}

/* Away from the cut, the angle is extreme at corners. */
GI_INLINE gi_bound gi_bound_arctan2(gi_bound y, gi_bound x) {
    if (x.lo < 0 && y.lo < 0 && y.hi >= 0)
        return gi_bound_either(-GI_PI, GI_PI);
    const double x_of_least = y.lo >= 0 ? x.hi : x.lo, x_of_most = y.hi >= 0 ? x.lo : x.hi;
    const double a = gi_fn_arctan2(x_of_least >= 0 ? y.lo : y.hi, x_of_least);
    const double b = gi_fn_arctan2(x_of_most >= 0 ? y.hi : y.lo, x_of_most);
    const double least = gi_lesser(a, b), most = gi_greater(a, b); /* -0 is below the cut */
    gi_bound radius = gi_bound_hypot(x, y);
    double doubt = radius.doubt > 0 ? gi_over(radius.doubt, radius.lo) : 0;
    return gi_bound_marked(gi_bound_of(least, most, doubt), radius.marks & GI_SINGULAR);
}

GI_OUTLINE gi_bound gi_bound_varying_power(gi_bound u, gi_bound exponent) {
    if (u.lo < 0 && exponent.doubt > 0)
        return gi_bound_unknown(INFINITY);
    gi_bound logarithm = gi_bound_log(u);
    gi_bound product =
        gi_bound_marked(gi_bound_multiply(exponent, logarithm), u.marks | exponent.marks);
    return gi_bound_marked(gi_bound_exp(product), logarithm.marks);
}

GI_INLINE gi_bound gi_bound_power(gi_bound u, gi_bound exponent) {
    double p = exponent.lo;
    if (p != exponent.hi)
        return gi_bound_varying_power(u, exponent);
    bool is_whole = p == floor(p), is_odd = is_whole && p != 2 * floor(p / 2);
    gi_bound size = is_whole ? u : gi_bound_along(gi_greater(u.lo, 0), gi_greater(u.hi, 0));
    double least = gi_nearest(size, 0), most = gi_size(size);
    int approach = is_whole && p >= 0 ? 0 : gi_approach_to(u, 0);
    /* A high power peaks even at an end. So does a lower one at a corner, unless it is singular
     * there. */
    bool may_peak = fabs(p) > 16 || (GI_DIMENSIONS > 1 && p < -1 && !(approach & GI_SINGULAR));
    if (may_peak &&
        fabs(p) * (gi_wide_log(most) - gi_wide_log(least)) > gi_resolved_range(u.marks) / 2)
        approach = GI_DIPS;
    if (is_odd && p < 0 && u.lo < 0 && u.hi >= 0)
        return gi_bound_marked(gi_bound_unknown(approach & GI_DIPS ? INFINITY : 0),
                               approach & GI_SINGULAR);
    double from = is_odd ? u.lo : least, to = is_odd ? u.hi : most;
    double a = gi_end_of_power(gi_fn_power(from, p), from, p);
    double b = gi_end_of_power(gi_fn_power(to, p), to, p);
    return gi_bound_folded(gi_bound_near_pole(u, a, b, approach, p < 1 ? least : INFINITY), u);
}

#endif
