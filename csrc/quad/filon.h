/* A Filon-type rule on the Gauss-Kronrod nodes: the polynomial through an amplitude's samples is
 * integrated exactly against a carrier, however many periods the panel holds.
 *
 * That goes by its Legendre series, since the integral of P_n(t) exp(i kappa t) from -1 to 1 is
 * 2 i^n j_n(kappa) (DLMF 18.17.19). For a large kappa, integration by parts makes that a term from
 * each end. One of those alone is the integral over a tail, if nothing happens further out. */
#ifndef GI_QUAD_FILON_H
#define GI_QUAD_FILON_H

#include "quad/carriers.h"
#include "quad/filon_tables.h"

/* A real amplitude on a panel. */
typedef struct {
    double series[GI_NODES];
    double mass;  /* the mean of its size */
    double error; /* of the polynomial, by its last terms and the probes */
    double noise; /* of the samples */
} gi_interpolant;

/* Sets `error` beyond the noise. `reach` is the panel's distance from 0 over its width. */
GI_OUTLINE_ON_CPU void gi_interpolate(const double *restrict row, double reach,
                                      gi_interpolant *restrict p) {
    double series[GI_NODES] = {0}, variation = 0, mass = 0, top = 0;
    GI_UNROLL_ON_GPU
    for (int i = 0; i <= GI_NODES / 2; i++) {
        const double f = row[1 + i], mirrored = i < GI_NODES / 2 ? row[GI_NODES - i] : 0;
        const double even = f + mirrored, odd = f - mirrored;
        GI_UNROLL
        for (int n = 0; n < GI_NODES; n++)
            series[n] =
                gi_fma(gi_kronrod_to_legendre[i * GI_NODES + n], n % 2 ? odd : even, series[n]);
        mass += gi_kronrod_weights[i] * (fabs(f) + fabs(mirrored));
        top = gi_greater(gi_greater(fabs(f), fabs(mirrored)), top);
        variation += fabs(f - row[i]) + fabs(row[GI_NODES - i] - row[GI_LAST_SAMPLE - i]);
    }
    double sums[2] = {0, 0}, last[3];
    GI_UNROLL
    for (int n = 0; n < GI_NODES; n++)
        sums[n % 2] += p->series[n] = series[n];
    p->mass = mass;
    p->noise = GI_EPSILON * (8 * top + 0.25 * reach * variation) + gi_lesser(top, 0x1p-1070);
    GI_UNROLL
    for (int k = 0; k < 3; k++)
        last[k] = gi_greater(fabs(series[GI_NODES - 1 - 2 * k]) +
                                 fabs(series[GI_NODES - 2 - 2 * k]) - 6 * p->noise,
                             0);
    const double misses =
        fabs(sums[0] - sums[1] - row[0]) + fabs(sums[0] + sums[1] - row[GI_LAST_SAMPLE]);
    /* The last two terms may be small by chance, but hardly with the trend of the four before. */
    const double trend = last[1] < last[2] ? last[1] * (last[1] / last[2]) : last[1];
    p->error = gi_greater(last[0], trend) + gi_greater(misses - 100 * p->noise, 0);
    p->error = isfinite(misses + mass) ? p->error : INFINITY;
}

/* The mean of the series times exp(i kappa t), for |kappa| up to about its degree. The recurrence
 * runs down (DLMF 10.51.1), on j_n (2 n + 1)!! / kappa^n, and so does the sum. */
GI_OUTLINE_ON_CPU gi_complex gi_filon_slow(const double *series, double kappa, gi_complex turn) {
    double above = 1, now = 1;
    gi_complex sum = {0, 0};
    GI_UNROLL_ON_GPU
    for (int n = 2 * GI_NODES; n > 0; n--) {
        const double step = kappa * (1.0 / (2 * n + 1));
        if (n < GI_NODES)
            sum = gi_complex_of(-step * sum.im, step * gi_fma(series[n], now, sum.re));
        const double below = gi_fma(-step * (kappa * (1.0 / (2 * n + 3))), above, now);
        above = now;
        now = below;
    }
    sum.re += series[0] * now;
    /* As cos(kappa) = j_0 - kappa j_1, and sin(kappa) = kappa j_0. */
    const double norm = turn.re * (now - kappa * kappa / 3 * above) + turn.im * kappa * now;
    return gi_complex_scale(sum, 1 / norm);
}

/* For a larger kappa, the antiderivative over exp(i kappa t), at -1 and at 1. */
GI_OUTLINE_ON_CPU void gi_filon_fast(const double *series, double kappa, gi_complex *ends) {
    const double inverse = 1 / kappa;
    gi_complex before = {0, -inverse}, now = before, sums[2] = {{0, 0}, {0, 0}};
    GI_UNROLL
    for (int n = 0; n < GI_NODES; n++) {
        sums[n % 2].re = gi_fma(series[n], now.re, sums[n % 2].re);
        sums[n % 2].im = gi_fma(series[n], now.im, sums[n % 2].im);
        const double step = (2 * n + 1) * inverse;
        const gi_complex next = {gi_fma(-step, now.im, before.re), gi_fma(step, now.re, before.im)};
        before = now;
        now = next;
    }
    ends[0] = gi_complex_of(sums[1].re - sums[0].re, sums[0].im - sums[1].im);
    ends[1] = gi_complex_add(sums[0], sums[1]);
}

/* The sums of the rule, for each part of the integrand. */
typedef struct {
    double value[GI_MOST_PARTS], error, rounding;
    double mass; /* of a few periods only, or a small integral would pass for one that vanishes */
} gi_filon_sums;

/* Adds the real part of the integral of an amplitude times a carrier. The amplitude has `count`
 * rows: its real part, and any imaginary one. With a `side` of 1 or -1, the integral goes on beyond
 * the panel to that infinity. */
GI_OUTLINE_ON_CPU void gi_filon_add(const gi_panel *panel, int side, const gi_carrier *carrier,
                                    const double *rows, int count, int part, gi_filon_sums *sums) {
    const double half = panel->width / 2, kappa = carrier->rate.high * half;
    const double reach = gi_greater(fabs(panel->a), fabs(panel->b)) / panel->width;
    const bool is_fast = fabs(kappa) > GI_NODES - 1;
    const gi_complex none = {0, 0}, turn = is_fast ? none : gi_unit_complex(kappa);
    gi_complex at_a = side >= 0 ? gi_carrier_at(carrier, panel->a) : none;
    gi_complex at_b = side <= 0 && is_fast ? gi_carrier_at(carrier, panel->b) : none;
    /* What the polynomial misses is smooth too, and so cancels over each period. */
    const double scale = carrier->weight * panel->width, damping = 1 / fabs(kappa);
    GI_NO_UNROLL
    for (int k = 0; k < count; k++) {
        gi_interpolant p;
        gi_interpolate(rows + k * GI_ROW, reach, &p);
        gi_complex total, ends[2];
        if (is_fast) {
            gi_filon_fast(p.series, kappa, ends);
            total = gi_complex_subtract(gi_complex_multiply(at_b, ends[1]),
                                        gi_complex_multiply(at_a, ends[0]));
        } else {
            total = gi_complex_scale(gi_filon_slow(p.series, kappa, turn), 2);
            total = gi_complex_multiply(gi_complex_multiply(at_a, turn), total);
        }
        sums->value[part] += half * (k ? -total.im : total.re);
        sums->error += scale * p.error * gi_lesser(32 * damping, 1);
        sums->rounding += scale * p.noise * gi_lesser(6 * damping, 2);
        sums->mass += scale * p.mass * gi_lesser(16 * damping, 2 / GI_PI);
    }
}

/* Bounds on the height of a tail's waves, and the doubt within them. */
typedef struct {
    double least, most, doubt;
    bool is_out_of_range;
} gi_swing;

/* A tail's measure, from those of its waves and of its steady part. */
GI_INLINE gi_measure gi_with_steady(gi_measure waves, gi_measure steady) {
    if (waves.kind != GI_ROUNDED && waves.error > steady.error / 8)
        steady.kind = GI_REDUCIBLE,
        steady.cut = waves.error > steady.error ? waves.cut : steady.cut;
    else if (waves.kind == GI_ROUNDED && steady.error < waves.error / 8 && !steady.is_unchecked)
        steady.kind = GI_ROUNDED;
    GI_EACH_PART steady.value[part] += waves.value[part];
    steady.error += waves.error;
    steady.mass += waves.mass;
    steady.status = (int8_t)gi_worse(steady.status, waves.status);
    return steady;
}

/* The ordinary rule's measure of a panel with many periods. A value that is all aliasing would pass
 * for the integral's size, and a tail that seems to diverge may yet be closed. */
GI_INLINE gi_measure gi_discounted(gi_measure measure, double a, double b) {
    if (isinf(b - a) && !gi_is_too_narrow(a, b)) {
        measure.cut = gi_middle(a, b);
        if (measure.status == GI_DIVERGENT || measure.status == GI_ROUNDOFF)
            measure.status = GI_FINE, measure.kind = GI_REDUCIBLE, measure.error = INFINITY;
    }
    const double size = gi_sum_of_parts(measure.value);
    if (measure.kind == GI_REDUCIBLE && measure.error > size / 4) {
        measure.error += size;
        measure.mass = 0;
        GI_EACH_PART measure.value[part] = 0;
    }
    return measure;
}

#endif
