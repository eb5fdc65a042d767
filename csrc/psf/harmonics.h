/* What a ring gives at a point, for a pupil that is not round: a sum over orders m of J_m times
 * factors of cos(m psi) and sin(m psi).
 *
 * The cosines and sines of even and of odd orders are summed apart. These four parts differ only in
 * sign at a point's mirror images in the axes, so a quadrant is enough. The whole grid has the
 * quadrant's x and then their negatives, and likewise in y. */
#ifndef GI_HARMONICS_H
#define GI_HARMONICS_H

#include "psf/integrals.h"

#ifdef __CUDACC_RTC__
enum { GI_POINT_RUN = 1 };
#else
enum { GI_POINT_RUN = 64 }; /* points that one step delivers, in SIMD lanes */
#endif

/* Miller's method: the recurrence of the J_m(x), run down from an order where they vanish, and
 * scaled afterwards so that J_0 + 2 J_2 + 2 J_4 + ... = 1. */
typedef struct {
    gi_vector two_over_x, now, above, evens;
    gi_vector start; /* each lane's own, so that none overflows */
    double lowest_start;
} gi_descent;

typedef struct {
    gi_vector re, im;
} gi_complex_vector;

GI_INLINE void gi_descend_to(gi_descent *j, int order, bool is_even) {
    double higher = order + 1;
    gi_vector next = higher * j->two_over_x * j->now - j->above;
    for (int l = 0; higher >= j->lowest_start && l < GI_VECTOR; l++)
        if (GI_LANE(j->start, l) == higher)
            GI_LANE(next, l) = 1;
    j->above = j->now;
    j->now = next;
    if (is_even)
        j->evens += next;
}

GI_INLINE void gi_turn(gi_complex_vector *z, const gi_complex_vector *by) {
    gi_vector re = z->re * by->re - z->im * by->im;
    z->im = z->re * by->im + z->im * by->re;
    z->re = re;
}

/* Takes one order into each channel's sums of cosines and of sines. `wave` is exp(-i m psi). */
GI_INLINE void gi_add_order(gi_complex_vector sums[GI_MOST_CHANNELS][2], int channels,
                            const gi_complex *factor, const gi_descent *j,
                            const gi_complex_vector *wave) {
    factor = (const gi_complex *)__builtin_assume_aligned(factor, 16);
    gi_vector part[2] = {j->now * wave->re, -j->now * wave->im};
    GI_UNROLL
    for (int k = 0; k < 2 * GI_MOST_CHANNELS; k++) {
        if (k / 2 < channels) {
            sums[k / 2][k % 2].re += factor[k].re * part[k % 2];
            sums[k / 2][k % 2].im += factor[k].im * part[k % 2];
        }
    }
}

/* The order from which J(x) vanishes. */
GI_INLINE double gi_vanishing_order(double x) {
    return floor(x + 3.6 * sqrt(x) + 15);
}

/* How many orders reach any point from a ring: an even number, as the aperture's is. It is the same
 * for all points, so that none depends on which others share its vector. */
GI_INLINE int gi_orders_of_ring(const gi_integrals_job *job, int ring) {
    double x = job->points.farthest * job->aperture.ring[ring].height;
    return (int)gi_min(((int64_t)gi_vanishing_order(x) + 1) / 2 * 2, job->aperture.orders);
}

GI_INLINE void gi_spread_harmonics(const gi_integrals_job *job, int ring, int block) {
    const int channels = job->aperture.channels, orders = gi_orders_of_ring(job, ring);
    const gi_vector zero = {0};
    gi_descent j = {zero, zero, zero, zero, zero, INFINITY};
    gi_complex_vector turn = {zero, zero}, wave = {zero + 1, zero};
    double highest = 0;
    for (int l = 0; l < GI_VECTOR; l++) {
        int point = (int)gi_point_of_lane(job, block, l), columns = (int)job->points.columns;
        double x = job->points.x[point % columns] + 1e-100, y = job->points.y[point / columns];
        double v = sqrt(x * x + y * y), argument = v * job->aperture.ring[ring].height;
        double start = gi_vanishing_order(argument);
        GI_LANE(j.start, l) = start;
        GI_LANE(j.two_over_x, l) = 2 / (argument + 1e-18);
        GI_LANE(turn.re, l) = x / v;
        GI_LANE(turn.im, l) = y / v;
        j.lowest_start = gi_fmin(j.lowest_start, start);
        highest = gi_fmax(highest, start);
    }
    for (int order = ((int)highest - 1) | 1; order > orders; order -= 2) {
        gi_descend_to(&j, order, false);
        gi_descend_to(&j, order - 1, true);
    }
    for (int bit = gi_floor_log2(orders); bit >= 0; bit--) {
        gi_turn(&wave, &wave);
        if (orders >> bit & 1)
            gi_turn(&wave, &turn);
    }
    wave.im = -wave.im;

    gi_complex_vector sums[2][GI_MOST_CHANNELS][2] = {{{{zero, zero}}}};
    const gi_complex *factor =
        job->aperture.harmonics + ((int64_t)ring * job->aperture.orders + orders) * 2 * channels;
    for (int even = orders - 2; even >= 0; even -= 2) {
        GI_UNROLL
        for (int odd = 1; odd >= 0; odd--) {
            factor -= 2L * channels;
            gi_turn(&wave, &turn);
            gi_descend_to(&j, even + odd, !odd);
            gi_add_order(sums[odd], channels, factor, &j, &wave);
        }
    }
    gi_vector scale = 1 / (2 * j.evens - j.now);
    GI_UNROLL
    for (int part = 0; part < 4 * GI_MOST_CHANNELS; part++) {
        const gi_complex_vector *sum = &sums[part % 2][part / 4][part / 2 % 2];
        gi_vector re = sum->re * scale, im = sum->im * scale;
        if (part / 4 < channels) {
            gi_store_spread(job, 4L * channels * ring + part, block, &re);
            gi_store_spread(job, 4L * channels * (job->aperture.rings + ring) + part, block, &im);
        }
    }
}

/* From its four parts, which are `count` apart, gives a field at a point and at its images in the y
 * axis, the x axis and both. */
GI_INLINE void gi_mirror(const double *parts, int64_t count, double field[4]) {
    double even_cos = parts[0], odd_cos = parts[count];
    double even_sin = parts[2 * count], odd_sin = parts[3 * count];
    GI_UNROLL
    for (int left = 0; left < 2; left++) {
        double cosines = left ? even_cos - odd_cos : even_cos + odd_cos;
        double sines = left ? odd_sin - even_sin : odd_sin + even_sin;
        field[left] = cosines + sines;
        field[2 + left] = cosines - sines;
    }
}

/* Gives the intensities of a run of points and of their images, or a tangent's term of their
 * derivative. */
GI_INLINE void gi_deliver_mirrored(const gi_integrals_job *job, bool is_tangent, int plane,
                                   int run) {
    const int64_t count = job->count, columns = job->points.columns;
    const int first = run * GI_POINT_RUN;
    const int length = GI_POINT_RUN == 1 ? 1 : (int)gi_min(count - first, GI_POINT_RUN);
    const double *others = is_tangent ? job->tangent_fields : job->fields;
    int64_t at = 8 * count * job->aperture.channels * plane + first;
    double sum[4][GI_POINT_RUN] = {{0}};
    for (int k = 0; k < 2 * job->aperture.channels; k++, at += 4 * count) {
        for (int j = 0; j < length; j++) {
            double field[4], other[4];
            gi_mirror(job->fields + at + j, count, field);
            gi_mirror(others + at + j, count, other);
            GI_UNROLL
            for (int image = 0; image < 4; image++)
                sum[image][j] += field[image] * other[image];
        }
    }
    for (int j = 0; j < length; j++) {
        int own = (int)job->first + first + j, row = own / (int)columns;
        double *to = job->intensity + 4 * job->points.count * plane + row * columns + own;
        GI_UNROLL
        for (int k = 0; k < 4; k++)
            gi_store_intensity(job, is_tangent,
                               to + k / 2 * 2 * job->points.count + k % 2 * columns, sum[k][j]);
    }
}

#ifndef __CUDACC_RTC__

/* Writes an aperture's harmonics. `terms` has each ring's Fourier terms of the mask, from -top to
 * top. `mix` has each channel's factors of amplitude[|k|] exp(i k phi), for k from -2 to 2. */
void gi_mix_harmonics(const gi_aperture *aperture, const gi_complex *terms, int top,
                      const gi_complex *mix, gi_complex *harmonics);

#endif
#endif
