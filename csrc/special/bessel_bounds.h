/* What the Bessel functions of real order share: their signs, and the doubt in their bounds. */
#ifndef GI_BESSEL_BOUNDS_H
#define GI_BESSEL_BOUNDS_H

#include "special/bessel_scaled.h"

/* f(x), from f(|x|). Only a whole order n allows a negative x, and gives f its own parity. */
GI_INLINE double gi_with_parity(double value, double n, double x) {
    return !(x < 0) ? value : n != floor(n) ? NAN : n == 2 * floor(n / 2) ? value : -value;
}

GI_INLINE bool gi_is_one_whole_order(gi_bound v) {
    return v.lo == v.hi && v.lo == floor(v.lo);
}

/* |u|, for a function that has no corner at 0. */
GI_INLINE gi_bound gi_bound_unsigned(gi_bound u) {
    gi_bound size = {gi_nearest(u, 0), gi_size(u), u.doubt, fabs(u.left), fabs(u.right), u.marks};
    return size;
}

/* The same for x if the order may be whole. One that varies smoothly is so only at points. */
GI_INLINE gi_bound gi_bound_argument(gi_bound v, gi_bound x) {
    return gi_is_one_whole_order(v) || v.doubt > 0 ? gi_bound_unsigned(x) : x;
}

/* The bound of f(x), from that at gi_bound_argument. */
GI_OUTLINE gi_bound gi_bound_with_parity(gi_bound y, gi_bound n, gi_bound x) {
    const bool is_whole = gi_is_one_whole_order(n);
    if (x.lo >= 0 || !(is_whole || n.doubt > 0))
        return y;
    if (is_whole && gi_with_parity(1, n.lo, -1) > 0)
        return gi_bound_folded(y, x);
    if (is_whole && x.hi <= 0)
        return gi_bound_marked(gi_bound_negative(y), y.marks);
    const double doubt = is_whole ? gi_times(2, y.doubt) : INFINITY;
    return gi_bound_marked(gi_bound_of(-gi_size(y), gi_size(y), doubt), y.marks);
}

/* What a function does besides going as x^v or x^-v near 0. */
enum {
    GI_BESSEL_FALLS = 1, /* it is the second of those */
    GI_BESSEL_WIDE = 2,  /* it is unresolved further out */
    GI_BESSEL_WAVE = 4,  /* it may change sign, so the ratio of its extremes says nothing */
};

/* The bound of a function of v >= 0 and x that stays between a and b. As in gi_bound_power, only a
 * high power is unresolved for its steepness alone. The logarithm changes with the order at about
 * the rate arsinh(v / x), or log(1 / x) if that is more. */
GI_OUTLINE gi_bound gi_bound_of_bessel(gi_bound v, gi_bound x, double a, double b, int shape) {
    const bool falls = shape & GI_BESSEL_FALLS, is_singular = falls || !gi_is_one_whole_order(v);
    const double range = gi_resolved_range(v.marks | x.marks), least = gi_nearest(x, 0);
    int approach =
        (is_singular ? gi_approach_to(x, 0) : 0) | (shape & GI_BESSEL_WIDE ? GI_DIPS : 0);
    const bool may_peak =
        v.hi > 16 || (GI_DIMENSIONS > 1 && falls && v.hi > 1 && !(approach & GI_SINGULAR));
    if (may_peak && !(shape & GI_BESSEL_WAVE) && fabs(gi_wide_log(a) - gi_wide_log(b)) > range / 2)
        approach |= GI_DIPS;
    if (v.lo < v.hi &&
        (v.hi - v.lo) * gi_lesser(gi_fn_log(1 + 2 * (v.hi + 1) / least), 745) > range)
        approach |= GI_DIPS;
    gi_bound y = gi_bound_near_pole(x, a, b, approach, is_singular ? least : INFINITY);
    if (v.doubt > 0)
        y.doubt = gi_greater(y.doubt, gi_bound_image(v, a, b, false, INFINITY).doubt);
    return y;
}

/* pi times the size of the order's negative part, which mixes the functions of the order |v|. */
GI_INLINE gi_bound gi_bound_mixing_angle(gi_bound v) {
    return gi_bound_marked(
        gi_bound_of(GI_PI * gi_greater(-v.hi, 0), GI_PI * -v.lo, gi_times(v.doubt, GI_PI)),
        v.marks);
}

GI_OUTLINE gi_bound gi_bound_mixing_sine(gi_bound v) {
    return v.lo == v.hi ? gi_bound_exactly(gi_order_sine(-v.lo))
                        : gi_bound_sin(gi_bound_mixing_angle(v));
}

GI_OUTLINE gi_bound gi_bound_mixing_cosine(gi_bound v) {
    return v.lo == v.hi ? gi_bound_exactly(gi_order_cosine(v.lo))
                        : gi_bound_cos(gi_bound_mixing_angle(v));
}

/* a f, where a weight of 0 hides even a pole. */
GI_OUTLINE gi_bound gi_bound_weighted(gi_bound a, gi_bound f) {
    return gi_size(a) == 0 ? a : gi_bound_marked(gi_bound_multiply(a, f), a.marks | f.marks);
}

GI_OUTLINE gi_bound gi_bound_mixture(gi_bound a, gi_bound f, gi_bound b, gi_bound g) {
    const gi_bound first = gi_bound_weighted(a, f), second = gi_bound_weighted(b, g);
    return gi_bound_marked(gi_bound_add(first, second, 0), first.marks | second.marks);
}

/* The order n + 1/2 of a spherical function, and its bound from that of the cylindrical one. */
GI_INLINE gi_bound gi_bound_half_order(gi_bound n) {
    return gi_bound_marked(
        gi_bound_of(gi_greater(n.lo, 0) + 0.5, gi_greater(n.hi, 0) + 0.5, n.doubt), n.marks);
}

GI_INLINE gi_bound gi_bound_spherical(gi_bound f, gi_bound x) {
    const double a = gi_over(GI_SQRT_TWO_PI / 2, gi_end_of_sqrt(gi_greater(x.lo, 0)));
    const double b = gi_over(GI_SQRT_TWO_PI / 2, gi_end_of_sqrt(gi_greater(x.hi, 0)));
    return gi_bound_weighted(gi_bound_between(x, a, b, 0, INFINITY), f);
}

#endif
