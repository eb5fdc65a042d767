/* The bounds of maths/functions.h, by the shape of each function. function/bounds.h includes this.
 */
#ifndef GI_FUNCTION_BOUNDS_OF_FUNCTIONS_H
#define GI_FUNCTION_BOUNDS_OF_FUNCTIONS_H

/* Monotonic, and changing on a fixed scale of u, as an exponential or a sigmoid does. */
#define GI_STEEP(name, scale)                                                                      \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        bool is_harsh = u.hi - u.lo > (scale) * GI_GENTLE_RANGE;                                   \
        return gi_bound_image(u, gi_fn_##name(u.lo), gi_fn_##name(u.hi), is_harsh, INFINITY);      \
    }

/* Even, and rising away from 0 as an exponential does. */
#define GI_BOWL(name)                                                                              \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        double least = gi_fn_##name(gi_nearest(u, 0)), most = gi_fn_##name(gi_farthest(u, 0));     \
        return gi_bound_image(u, least, most, u.hi - u.lo > GI_GENTLE_RANGE, INFINITY);            \
    }

/* Monotonic, and changing on the scale of u itself once that is beyond 1. */
#define GI_SLOW(name)                                                                              \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        bool is_harsh = u.hi - u.lo > GI_GENTLE_RANGE * gi_greater(gi_nearest(u, 0), 1);           \
        return gi_bound_image(u, gi_fn_##name(u.lo), gi_fn_##name(u.hi), is_harsh, INFINITY);      \
    }

/* Monotonic on a domain from `low` to `high`, and singular at its finite ends. */
#define GI_SINGULAR(name, function, low, high)                                                     \
    GI_INLINE gi_bound gi_bound_##name(gi_bound u) {                                               \
        double a = function(gi_within(u.lo, low, high)), b = function(gi_within(u.hi, low, high)); \
        return gi_bound_between(u, a, b, low, high);                                               \
    }

GI_INLINE gi_bound gi_bound_between(gi_bound u, double a, double b, double low, double high) {
    bool is_harsh = gi_dips_to(u, low) || (high < INFINITY && gi_dips_to(u, high));
    return gi_bound_image(u, a, b, is_harsh, gi_lesser(gi_nearest(u, low), gi_nearest(u, high)));
}

GI_STEEP(exp, 1)
GI_STEEP(exp2, 1)
GI_STEEP(expm1, 1)
GI_STEEP(sinh, 1)
GI_STEEP(i1, 1)
GI_STEEP(expit, 1)
GI_STEEP(tanh, 0.5)
GI_STEEP(ndtr, 0.25)
GI_STEEP(erf, 0.25)
GI_STEEP(erfc, 0.25)
GI_BOWL(cosh)
GI_BOWL(i0)
GI_SLOW(arctan)
GI_SLOW(arcsinh)
GI_SINGULAR(sqrt, sqrt, 0, INFINITY)
GI_SINGULAR(log, gi_fn_log, 1e-320, INFINITY)
GI_SINGULAR(log2, gi_fn_log2, 1e-320, INFINITY)
GI_SINGULAR(log10, gi_fn_log10, 1e-320, INFINITY)
GI_SINGULAR(log1p, gi_fn_log1p, -1, INFINITY)
GI_SINGULAR(arccosh, gi_fn_arccosh, 1, INFINITY)
GI_SINGULAR(arcsin, gi_fn_arcsin, -1, 1)
GI_SINGULAR(arccos, gi_fn_arccos, -1, 1)
GI_SINGULAR(arctanh, gi_fn_arctanh, -1, 1)
GI_SINGULAR(ndtri, gi_fn_ndtri, 0, 1)

GI_INLINE gi_bound gi_bound_cbrt(gi_bound u) {
    return gi_bound_between(u, gi_fn_cbrt(u.lo), gi_fn_cbrt(u.hi), 0, INFINITY);
}

/* Whether a function that falls off slowly beyond 1, and bends sharply at 0, is harsh. */
GI_INLINE bool gi_is_wide_or_bent(gi_bound u) {
    bool is_wide = u.hi - u.lo > GI_GENTLE_RANGE * gi_greater(gi_nearest(u, 0), 1);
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
    bool is_harsh = u.hi - u.lo > scale * GI_GENTLE_RANGE;
    return gi_bound_image(u, gi_fn_erfcx(u.lo), gi_fn_erfcx(u.hi), is_harsh, INFINITY);
}

/* Whether u holds a point that is `turns` times pi beyond a multiple of `period` times pi. */
GI_INLINE bool gi_passes(gi_bound u, double turns, double period) {
    return !(floor((u.lo / GI_PI - turns) / period) == floor((u.hi / GI_PI - turns) / period));
}

/* A sinusoid with its crest at `turns` times pi, given its values at u's ends. */
GI_INLINE gi_bound gi_bound_sinusoid(gi_bound u, double a, double b, double turns) {
    double least = gi_passes(u, turns + 1, 2) ? -1 : gi_lesser(a, b);
    double most = gi_passes(u, turns, 2) ? 1 : gi_greater(a, b);
    return gi_bound_image(u, least, most, u.hi - u.lo > GI_GENTLE_PHASE, INFINITY);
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
    bool is_harsh = isnan(u.left) && GI_GENTLE_RATIO * scale < u.hi - u.lo;
    return gi_bound_image(u, a, b, is_harsh, scale);
}

/* A wave of about unit frequency whose size, and so whose curvature, is at most `envelope`. Over a
 * short range it stays near the chord between its values a and b at the ends. */
GI_INLINE gi_bound gi_bound_wave(gi_bound u, double a, double b, double envelope) {
    double width = u.hi - u.lo, sag = envelope * width * width / 4;
    double least = gi_greater(gi_lesser(a, b) - sag, -envelope);
    double most = gi_lesser(gi_greater(a, b) + sag, envelope);
    return gi_bound_image(u, least, most, width > GI_GENTLE_PHASE, INFINITY);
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
    gi_bound angle = gi_bound_scale(u, GI_PI);
    return gi_bound_wave(angle, gi_fn_sinc(u.lo), gi_fn_sinc(u.hi),
                         gi_lesser(1 / gi_nearest(angle, 0), 1));
}

/* Well past the order n, both fall off as their asymptotic forms do. Before it they only rise. */
GI_INLINE gi_bound gi_bound_of_order(gi_bound n, gi_bound u, double a, double b, double far) {
    double order = fabs(n.lo);
    if (n.lo != n.hi)
        return gi_bound_either(-1, 1);
    if (order > 0 && gi_farthest(u, 0) < order && (u.lo >= 0 || u.hi <= 0)) {
        bool is_harsh =
            gi_greater(fabs(a), fabs(b)) > exp(GI_GENTLE_RANGE) * gi_lesser(fabs(a), fabs(b));
        return gi_bound_image(u, a, b, is_harsh && order > 16, INFINITY);
    }
    return gi_bound_wave(u, a, b, gi_nearest(u, 0) > 2 * order + 1 ? far : 1);
}

GI_INLINE gi_bound gi_bound_jv(gi_bound n, gi_bound u) {
    double far = gi_rsqrt(gi_nearest(u, 0));
    return gi_bound_of_order(n, u, gi_fn_jv(n.lo, u.lo), gi_fn_jv(n.lo, u.hi), far);
}

GI_INLINE gi_bound gi_bound_spherical_jn(gi_bound n, gi_bound u) {
    double a = gi_fn_spherical_jn(n.lo, u.lo), b = gi_fn_spherical_jn(n.lo, u.hi);
    return gi_bound_of_order(n, u, a, b, 1.2 / gi_nearest(u, 0));
}

/* log |gamma| is convex between its poles. */
GI_INLINE gi_bound gi_bound_gammaln(gi_bound u) {
    if (u.lo < 0 && ceil(u.lo) < u.hi)
        return gi_bound_unknown(INFINITY);
    double a = gi_fn_gammaln(u.lo), b = gi_fn_gammaln(u.hi), most = gi_greater(a, b);
    double middle =
        gi_fn_gammaln(u.lo < 0 ? u.lo / 2 + u.hi / 2 : gi_within(1.4616321449683623, u.lo, u.hi));
    double least = u.lo < 0 ? 2 * middle - most : middle;
    bool is_harsh = gi_dips_to(u, u.lo < 0 ? rint(u.lo / 2 + u.hi / 2) : 0);
    return gi_bound_image(u, least, most, is_harsh, gi_nearest(u, 0));
}

GI_INLINE gi_bound gi_bound_gamma(gi_bound u) {
    gi_bound size = gi_bound_exp(gi_bound_gammaln(u));
    if (u.lo < 0 && ceil(u.lo) < u.hi)
        return gi_bound_unknown(INFINITY);
    return gi_fn_gamma(u.lo / 2 + u.hi / 2) < 0 ? gi_bound_negative(size) : size;
}

GI_INLINE gi_bound gi_bound_fmod(gi_bound a, gi_bound b) {
    gi_bound quotient = gi_bound_trunc(gi_bound_multiply(a, gi_bound_reciprocal(b)));
    if (quotient.lo == quotient.hi)
        return gi_bound_subtract(a, gi_bound_scale(b, quotient.lo), 0);
    double most = gi_farthest(b, 0);
    return gi_bound_either(a.lo < 0 ? -most : 0, a.hi > 0 ? most : 0);
}

GI_INLINE gi_bound gi_bound_hypot(gi_bound x, gi_bound y) {
    double least = gi_fn_hypot(gi_nearest(x, 0), gi_nearest(y, 0));
    double most = gi_fn_hypot(gi_farthest(x, 0), gi_farthest(y, 0));
    /* The ends of x and y may be listed in opposite orders, so take the pairing that trusts less.
     */
    double as_listed = gi_fmin(gi_fn_hypot(x.left, y.left), gi_fn_hypot(x.right, y.right));
    double crossed = gi_fmin(gi_fn_hypot(x.left, y.right), gi_fn_hypot(x.right, y.left));
    bool is_harsh = gi_dips(least, most, gi_fmax(as_listed, crossed));
    return gi_bound_of(least, most, is_harsh ? INFINITY : x.doubt + y.doubt);
}

/* Away from the cut, the angle is extreme at corners. */
GI_INLINE gi_bound gi_bound_arctan2(gi_bound y, gi_bound x) {
    if (x.lo < 0 && y.lo < 0 && y.hi >= 0)
        return gi_bound_either(-GI_PI, GI_PI);
    double least = INFINITY, most = -INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        double angle = gi_fn_arctan2(corner & 1 ? y.hi : y.lo, corner & 2 ? x.hi : x.lo);
        least = gi_lesser(angle, least);
        most = gi_greater(angle, most);
    }
    gi_bound radius = gi_bound_hypot(x, y);
    return gi_bound_of(least, most, radius.doubt > 0 ? radius.doubt / radius.lo : 0);
}

GI_INLINE gi_bound gi_bound_power(gi_bound u, gi_bound exponent) {
    double p = exponent.lo;
    if (p != exponent.hi)
        return u.lo < 0 && exponent.doubt > 0
                   ? gi_bound_unknown(INFINITY)
                   : gi_bound_exp(gi_bound_multiply(exponent, gi_bound_log(u)));
    bool is_whole = p == floor(p), is_odd = is_whole && p != 2 * floor(p / 2);
    gi_bound size = is_whole ? u : gi_bound_of(gi_greater(u.lo, 0), gi_greater(u.hi, 0), 0);
    double least = gi_nearest(size, 0), most = gi_farthest(size, 0);
    bool is_harsh = !(is_whole && p >= 0) && gi_dips_to(u, 0);
    /* A high power peaks even at an end. So does a lower one at a corner, unless it is singular
     * there. */
    bool is_singular = !isnan(u.left) && least < 1e-6 * most;
    bool may_peak = fabs(p) > 16 || (GI_DIMENSIONS > 1 && p < -1 && !is_singular);
    is_harsh = is_harsh || (may_peak && fabs(p) * gi_fn_log(most / least) > GI_GENTLE_RANGE / 2);
    if (is_odd && p < 0 && u.lo < 0 && u.hi >= 0)
        return gi_bound_unknown(is_harsh ? INFINITY : 0);
    double a = gi_fn_power(is_odd ? u.lo : least, p), b = gi_fn_power(is_odd ? u.hi : most, p);
    return gi_bound_image(u, a, b, is_harsh, p < 1 ? least : INFINITY);
}

#endif
