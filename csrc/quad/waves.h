/* The waves that gpuint/_passes/waves.py finds in an integrand, and which panels need them. */
#ifndef GI_QUAD_WAVES_H
#define GI_QUAD_WAVES_H

#include "quad/panel.h"

enum { GI_COSINE, GI_SINE, GI_BESSEL_J, GI_BESSEL_Y, GI_SPHERICAL_J, GI_SPHERICAL_Y };

/* A function of some kind and order, of the angle rate x + shift. */
typedef struct {
    int kind;
    double order;
    gi_pair rate, shift;
    double lag;    /* these two are for quad/carriers.h */
    bool is_split; /* into a carrier and an envelope; else it is left in the amplitude */
} gi_wave;

GI_INLINE gi_wave gi_wave_of(int kind, double rate, double rate_low, double shift, double shift_low,
                             double order) {
    gi_wave wave = {kind, order, {rate, rate_low}, {shift, shift_low}, 0, false};
    return wave;
}

enum { GI_MOST_FACTORS = 4 };

/* An amplitude times some waves, in one part of one of the integrand's outputs. */
typedef struct {
    int8_t output, part, count, factor[GI_MOST_FACTORS];
} gi_term;

/* Radians. The ordinary rule has the panels with few, and a tail is closed after many. */
#define GI_FEW_RADIANS 24.0
#define GI_MANY_RADIANS 512.0

enum { GI_FEW_SPLITS = 12 }; /* that a finite range gets from the ordinary rule in any case */

/* Whether the ordinary rule is making such slow progress with a panel that waves are worth their
 * compilation. `rate` is the sum of the waves'. Damped ones are mostly done within a few splits. */
GI_INLINE bool gi_needs_waves(double a, double b, double rate, int64_t splits, gi_budget budget,
                              const gi_measure *measure) {
    const bool is_long = splits >= 64 || !budget.may_skip;
    const double radians = rate * (isinf(b - a) ? gi_lesser(fabs(a), fabs(b)) : b - a);
    if (isinf(b - a) && measure->status == GI_DIVERGENT)
        return rate > 0;
    if (!(radians > (is_long ? GI_FEW_RADIANS : GI_MANY_RADIANS)))
        return false;
    return measure->status < GI_DIVERGENT &&
           gi_lesser(measure->error, measure->mass) > budget.tolerance;
}

#endif
