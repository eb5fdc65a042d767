/* The law C d^alpha (1 + beta d) at the distance d from a singular end, and how it is fitted. */
#ifndef GI_QUAD_LAWS_H
#define GI_QUAD_LAWS_H

#include "quad/bracket.h"
#include "quad/tally.h"

/* A mass for each e-fold that falls more slowly is taken not to fall at all. The second is for one
 * that falls at a steady rate, as that of x^-0.9999 does. */
#define GI_SLOWEST_RATE 1e-3
#define GI_STEADY_RATE 5e-7

typedef struct {
    double power, slope; /* alpha and beta. A power of 0 stands for a logarithm. */
} gi_power_law;

/* The power law that has been taken out of a panel. */
typedef struct {
    int end; /* -1 if there is none */
    double factor;
    gi_power_law law;
} gi_fit;

GI_OUTLINE double gi_log_ratio(double a, double b) {
    return log(a / b);
}

/* Through three samples. It is NaN if they change sign. */
GI_OUTLINE gi_power_law gi_fit_power_law(const double *d, const double *f) {
    double run[2], rise[2];
    for (int k = 0; k < 2; k++) {
        run[k] = gi_log_ratio(d[k + 1], d[k]);
        rise[k] = gi_log_ratio(f[k + 1], f[k]);
    }
    double determinant = run[0] * (d[2] - d[1]) - run[1] * (d[1] - d[0]);
    gi_power_law law = {(rise[0] * (d[2] - d[1]) - rise[1] * (d[1] - d[0])) / determinant,
                        (run[0] * rise[1] - run[1] * rise[0]) / determinant};
    return law;
}

GI_OUTLINE double gi_power_law_at(gi_power_law law, double d) {
    const double logarithm = gi_log_ratio(d, 1);
    return (law.power == 0 ? logarithm : exp(law.power * logarithm)) * (1 + law.slope * d);
}

/* From 0 to 1. */
GI_INLINE double gi_power_law_integral(gi_power_law law) {
    return law.power == 0 ? -1 - law.slope / 4 : 1 / (1 + law.power) + law.slope / (2 + law.power);
}

/* A law may stand on a smooth background, as it does beside another singular term. Second divided
 * differences take a straight line away, and leave three of five values. */
enum { GI_BACKGROUND_NODES = 5 };

GI_OUTLINE void gi_take_line_away(const double *d, double *y) {
    GI_NO_UNROLL
    for (int order = 1; order <= 2; order++)
        for (int k = 0; k + order < GI_BACKGROUND_NODES; k++)
            y[k] = (y[k + 1] - y[k]) / (d[k + order] - d[k]);
}

/* Fits the law of some power to the first two of those `bends`, and returns its miss of the third.
 * The law is taken as (d^alpha - 1) / alpha, which becomes the logarithm at 0. */
GI_OUTLINE double gi_fit_bends(const double *d, const double *bends, double power, gi_fit *fit) {
    double p[GI_BACKGROUND_NODES], q[GI_BACKGROUND_NODES];
    GI_NO_UNROLL
    for (int k = 0; k < GI_BACKGROUND_NODES; k++) {
        const double logarithm = gi_log_ratio(d[k], 1);
        p[k] = power == 0 ? logarithm : gi_fn_expm1(power * logarithm) / power;
        q[k] = d[k] * p[k];
    }
    gi_take_line_away(d, p);
    gi_take_line_away(d, q);
    const double determinant = p[0] * q[1] - p[1] * q[0];
    const double first = (bends[0] * q[1] - bends[1] * q[0]) / determinant,
                 second = (p[0] * bends[1] - p[1] * bends[0]) / determinant;
    fit->factor = power == 0 ? first : first / power;
    fit->law.power = power;
    fit->law.slope = second / first;
    return (first * p[2] + second * q[2] - bends[2]) / bends[0];
}

/* Through five samples. Its factor is NaN unless they show a logarithm, or a pole with an integral.
 */
GI_OUTLINE gi_fit gi_fit_on_background(const double *d, const double *f) {
    double bends[GI_BACKGROUND_NODES];
    for (int k = 0; k < GI_BACKGROUND_NODES; k++)
        bends[k] = f[k];
    gi_take_line_away(d, bends);
    gi_fit fit = {-1, NAN, {0, 0}};
    const double low = -0.995, high = 0.02;
    const double at_low = gi_fit_bends(d, bends, low, &fit), sign = copysign(1.0, at_low);
    /* Shifted by 2, where floats are as coarse as the power can be known. */
    gi_bracket bracket =
        gi_bracket_of(2 + low, fabs(at_low), 2 + high, sign * gi_fit_bends(d, bends, high, &fit));
    if (!(bracket.above > 0 && bracket.below < 0)) {
        fit.factor = NAN;
        return fit;
    }
    GI_NO_UNROLL
    while (bracket.outside - bracket.inside > 16 * GI_EPSILON && gi_bracket_next(&bracket))
        gi_bracket_take(&bracket, sign * gi_fit_bends(d, bends, bracket.x - 2, &fit));
    if (fit.law.power > -high)
        gi_fit_bends(d, bends, 0, &fit);
    return fit;
}

#endif
