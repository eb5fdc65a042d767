/* The nodes are x = sin^2(theta / 2) at the zeros of P_n(cos theta). Newton's method finds each
 * from an expansion whose cost does not grow with n, as in Hale and Townsend, SIAM J. Sci. Comput.
 * 35 (2013). Only the lower half is computed, where x keeps its relative accuracy. */
#include "quad/gauss.h"

#include "maths/elementary.h"
#include "maths/pair.h"

/* With v = (n + 1/2) sin(theta), the asymptotic series' least term is about exp(-2 v), and the
 * power series cancels about exp(v). Here both leave more than 53 bits. */
#define SERIES_SPLIT 21
#define MAX_STEPS 8
#define MAX_TERMS 40

typedef struct {
    double node, weight;
} gauss_point;

/* P_n(1 - 2 x) as a power series (DLMF 18.5.7), summed in pairs of doubles. */
static gauss_point near_the_end(int64_t n, double theta) {
    double x = sin(theta / 2) * sin(theta / 2), slope = 0; /* x dP/dx */
    for (int step = 0; step < MAX_STEPS; step++) {
        gi_pair term = {1, 0}, value = {1, 0}, moment = {0, 0};
        for (int64_t k = 1; k <= n && fabs(term.high) > 1e-25; k++) {
            term = gi_pair_scale(gi_pair_scale(term, x), (double)((k - 1 - n) * (n + k)));
            term = gi_pair_divide(term, gi_pair_of((double)(k * k), 0));
            value = gi_pair_add(value, term);
            moment = gi_pair_add(moment, gi_pair_scale(term, (double)k));
        }
        slope = moment.high;
        x -= x * value.high / slope;
    }
    return (gauss_point){x, x / ((1 - x) * slope * slope)};
}

typedef struct {
    double angle, slope;
} phase_shift;

/* Stieltjes's series (DLMF 18.15.11) makes P_n a positive multiple of
 * cos((n + 1/2) theta - pi / 4 + arg S), where S is a power series in z = (1 - i cot theta) / 2.
 * Returns arg S and its derivative. */
static phase_shift find_shift(int64_t n, double sine, double cosine) {
    gi_complex z = {0.5, -0.5 * cosine / sine};
    gi_complex term = {1, 0}, sum = {1, 0}, derivative = {0, 0};
    for (int m = 1; m <= MAX_TERMS && fabs(term.re) + fabs(term.im) > 1e-18; m++) {
        term = gi_complex_scale(term, (m - 0.5) * (m - 0.5) / (m * ((double)n + m + 0.5)));
        derivative = gi_complex_add(derivative, gi_complex_scale(term, m));
        term = gi_complex_multiply(term, z);
        sum = gi_complex_add(sum, term);
    }
    double slope = gi_complex_divide(derivative, sum).re / (2 * sine * sine);
    return (phase_shift){atan(sum.im / sum.re), slope};
}

/* `base` is where the zero would be if arg S were 0. By the Wronskian of P_n and Q_n, the weight
 * follows from the slope of the phase alone. */
static gauss_point in_the_interior(int64_t n, gi_pair base, double offset) {
    double frequency = (double)n + 0.5, weight = 0, sine = 0;
    for (int step = 0; step < MAX_STEPS; step++) {
        double theta = base.high + (base.low + offset);
        sine = sin(theta);
        phase_shift shift = find_shift(n, sine, cos(theta));
        double change = (frequency * offset + shift.angle) / (frequency + shift.slope);
        offset -= change;
        weight = GI_PI / 2 * sine / (frequency + shift.slope);
        if (fabs(change) < 0x1p-55 * theta)
            break;
    }
    gi_pair theta = gi_ordered_sum(base.high, base.low + offset);
    double root = sin(theta.high / 2);
    return (gauss_point){root * root + sine / 2 * theta.low, weight};
}

void gi_gauss_legendre(int64_t n, double *nodes, double *weights) {
    double frequency = (double)n + 0.5;
    gi_pair pi = {gi_pi_fused_parts[0], gi_pi_fused_parts[1]};
    gi_pair spacing = gi_pair_divide(pi, gi_pair_of(frequency, 0));
    for (int64_t k = 0; 2 * k < n; k++) {
        gi_pair base = gi_pair_scale(spacing, (double)k + 0.75);
        double sine = sin(base.high);
        double offset = cos(base.high) / (8 * frequency * frequency * sine);
        gauss_point point = frequency * sine < SERIES_SPLIT ? near_the_end(n, base.high + offset)
                                                            : in_the_interior(n, base, offset);
        nodes[k] = point.node;
        nodes[n - 1 - k] = 1 - point.node;
        weights[k] = weights[n - 1 - k] = point.weight;
    }
    if (n % 2)
        nodes[n / 2] = 0.5;
}
