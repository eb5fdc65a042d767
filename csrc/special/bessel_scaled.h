/* The numbers in which the Bessel functions of real order are computed. Their exponents reach far
 * beyond float64's, and are pairs since an error in one is a relative error in the value. */
#ifndef GI_BESSEL_SCALED_H
#define GI_BESSEL_SCALED_H

#include "function/bounds.h"

/* Up to this order, logarithms and angles of 64 bits leave an error far below 1e-13. */
#define GI_MAX_REAL_ORDER 1e6

/* factor exp(exponent) */
typedef struct {
    double factor;
    gi_pair exponent;
} gi_scaled;

GI_INLINE gi_scaled gi_scaled_of(double factor, gi_pair exponent) {
    gi_scaled f = {factor, exponent};
    return f;
}

GI_INLINE gi_scaled gi_scaled_plain(double value) {
    return gi_scaled_of(value, gi_pair_of(0, 0));
}

GI_INLINE gi_scaled gi_scaled_times(gi_scaled f, double factor) {
    return gi_scaled_of(f.factor * factor, f.exponent);
}

/* f exp(x). The limit keeps sums of exponents finite. */
GI_INLINE gi_scaled gi_scaled_grown(gi_scaled f, double x) {
    return gi_scaled_of(f.factor, gi_pair_add(f.exponent, gi_pair_of(gi_clamp(x, 1e307), 0)));
}

/* In two steps, since the exponential may leave float64's range where the value does not. */
GI_OUTLINE double gi_scaled_value(gi_scaled f) {
    if (f.exponent.high == 0)
        return f.factor;
    double root = GI_FASTEST_EXP(f.exponent.high / 2);
    double factor = fabs(f.exponent.high) < 1500 ? f.factor * (1 + f.exponent.low) : f.factor;
    return factor * root * root;
}

/* a f + b g, where a weight of 0 hides even an infinity. */
GI_OUTLINE gi_scaled gi_scaled_sum(double a, gi_scaled f, double b, gi_scaled g) {
    f.factor *= a;
    g.factor *= b;
    if (a == 0 || b == 0)
        return a == 0 ? g : f;
    gi_scaled large = f.exponent.high < g.exponent.high ? g : f;
    gi_scaled small = f.exponent.high < g.exponent.high ? f : g;
    small.exponent = gi_pair_add(small.exponent, gi_pair_scale(large.exponent, -1));
    return gi_scaled_of(large.factor + gi_scaled_value(small), large.exponent);
}

/* A function of the order v. Beyond the greatest, it is known only to overflow or underflow. */
GI_INLINE double gi_scaled_result(gi_scaled f, double v) {
    bool is_sure = fabs(v) <= GI_MAX_REAL_ORDER || f.factor == 0 || isinf(f.factor) ||
                   fabs(f.exponent.high) > 1500 + 1e-17 * gi_lesser(fabs(v), 1e100);
    return is_sure ? gi_scaled_value(f) : NAN;
}

/* The end of a bound, for a function that goes as x^power where x is too small for float64. */
GI_OUTLINE double gi_scaled_end(gi_scaled f, double x, double power) {
    if (x > 0 && x < GI_TINY)
        f = gi_scaled_grown(f, power * (gi_wide_log(x) - gi_fn_log(x)));
    double value = gi_scaled_value(f);
    return gi_is_plain(value) ? value
                              : gi_wide_or(value, f.exponent.high + gi_fn_log(fabs(f.factor)));
}

/* log(x), for finite x > 0. */
GI_OUTLINE gi_pair gi_bessel_log(double x) {
    return gi_log_as_pair(x);
}

/* exp(i x), for any x. */
GI_OUTLINE gi_complex gi_bessel_cis(double x) {
    return gi_is_within(x, GI_ANGLE_LIMIT) ? gi_cis(x) : gi_complex_of(cos(x), sin(x));
}

/* sin(pi v) and cos(pi v), which are exactly 0 where they should be. */
GI_OUTLINE double gi_order_sine(double v) {
    return gi_is_within(v, GI_SINC_LIMIT) ? gi_sin_pi(v) : NAN;
}

GI_INLINE double gi_order_cosine(double v) {
    return gi_order_sine(0.5 - fabs(v));
}

/* What makes a spherical function of one of half-integer order (DLMF 10.47), for x > 0. */
GI_INLINE double gi_spherical_factor(double x) {
    return GI_SQRT_TWO_PI / 2 / sqrt(x);
}

#endif
