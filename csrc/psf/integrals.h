/* Bessel integrals over the pupil, for many planes at many points, as one matrix product.
 *
 * A plane enters only through each ring's phase, and a point only through what each ring alone
 * would give there. The first make the left factor and the second the right. A field has channels,
 * which add in intensity.
 *
 * A round pupil has a product for each channel, of complex weights and real Bessel functions. Any
 * other has one, of complex matrices written as real blocks. Either way a plane has two rows. */
#ifndef GI_INTEGRALS_H
#define GI_INTEGRALS_H

#include "maths/bessel.h"
#include "maths/exponential.h"
#include "maths/vector.h"
#include "psf/rings.h"

enum { GI_MOST_CHANNELS = 5 };

typedef struct {
    const gi_ring *ring;
    int rings, channels;
    /* NULL for a round pupil, whose channel m has the order m and the rings' m-th amplitude. Else,
     * for each ring, order m and channel, the factors of J_m cos(m psi) and J_m sin(m psi). */
    const gi_complex *harmonics;
    int orders;
} gi_aperture;

/* Another pupil, whose field is a term of a derivative of the aperture's: see psf/tangents.h. */
typedef struct {
    int derivative;   /* which it belongs to, from 0 */
    int adds;         /* whether an earlier tangent belongs to that too */
    int is_per_depth; /* whether a plane's depth multiplies it */
    int order;        /* the harmonics are multiplied by cos(order phi), or by sin(-order phi) */
    int is_by_ns;     /* whether they are the harmonics' derivatives by ns */
} gi_tangent;

typedef struct {
    const gi_tangent *tangent; /* on the host */
    int count, derivatives;
    /* For each tangent and ring, three amplitudes in place of a round pupil's. For any other, the
     * first multiplies the ring. */
    const gi_complex *weights;
    const gi_complex *by_ns; /* harmonics, or NULL */
} gi_tangents;

GI_INLINE int gi_modulated_orders(const gi_aperture *aperture, int order) {
    return aperture->orders + ((order < 0 ? -order : order) + 1) / 2 * 2;
}

/* In optical units. Without x they are 0, step, 2 step and so on. Without y they are radii. With
 * both they are a quadrant of a grid, in C order: see psf/harmonics.h. */
typedef struct {
    const double *x, *y;
    int64_t count, columns;
    double step;
    double farthest; /* of a grid's points, from the axis */
} gi_points;

typedef struct {
    gi_aperture aperture;
    gi_points points;
    const gi_plane *plane;
    int planes;                       /* of this pass */
    int64_t first;                    /* point of this pass */
    int count;                        /* of its points */
    double *phases, *spread, *fields; /* the two factors and their product */
    /* The result, for the first of these planes. Fields have a third axis, for the channel, and
     * take the phase that `axial` gives a unit of defocus on the axis. */
    double *intensity;
    gi_complex *field;
    int64_t channel_stride;
    double axial;

    /* In a tangent's steps, the intensity is the derivative. */
    gi_tangent tangent;
    const gi_complex *weights; /* the tangent's, or else NULL */
    gi_complex *modulated;
    double *tangent_fields;
} gi_integrals_job;

GI_INLINE void gi_set_phase(const gi_integrals_job *job, int plane, int number) {
    const gi_ring *ring = &job->aperture.ring[number];
    gi_plane at = job->plane[plane];
    gi_complex wave = gi_cis(at.defocus * ring->per_defocus + at.depth * ring->per_depth.re);
    if (ring->per_depth.im != 0)
        wave = gi_complex_scale(wave, gi_exp(-at.depth * ring->per_depth.im));
    if (job->tangent.is_per_depth)
        wave = gi_complex_scale(wave, at.depth);
    const gi_complex *amplitude = job->weights ? job->weights + 3L * number : ring->amplitude;
    int64_t rings = job->aperture.rings;
    if (job->aperture.harmonics) {
        if (job->weights)
            wave = gi_complex_multiply(amplitude[0], wave);
        double *to = job->phases + 4 * rings * plane + number;
        to[0] = to[3 * rings] = wave.re;
        to[rings] = -wave.im;
        to[2 * rings] = wave.im;
        return;
    }
    for (int64_t m = 0; m < job->aperture.channels; m++) {
        double *to = job->phases + 2 * rings * (m * job->planes + plane) + number;
        gi_complex value = gi_complex_multiply(amplitude[m], wave);
        to[0] = value.re;
        to[rings] = value.im;
    }
}

/* The point of a lane in a block of this pass's points. Lanes past the end repeat the last. */
GI_INLINE int64_t gi_point_of_lane(const gi_integrals_job *job, int block, int l) {
    return job->first + gi_min((int64_t)block * GI_VECTOR + l, job->count - 1);
}

/* Stores a block of points in one of the right factor's rows, which are `count` long. */
GI_INLINE void gi_store_spread(const gi_integrals_job *job, int64_t row, int block,
                               const gi_vector *values) {
    int64_t first = (int64_t)block * GI_VECTOR;
    double *to = job->spread + row * job->count + first;
    if (GI_VECTOR == 1 || first + GI_VECTOR <= job->count)
        *(gi_vector *)to = *values;
    else
        for (int l = 0; first + l < job->count; l++)
            to[l] = GI_LANE(*values, l);
}

GI_INLINE void gi_spread_round(const gi_integrals_job *job, int ring, int block) {
    double height = job->aperture.ring[ring].height;
    double x[GI_VECTOR], bessel[3][GI_VECTOR];
    for (int l = 0; l < GI_VECTOR; l++) {
        int64_t point = gi_point_of_lane(job, block, l);
        x[l] = height * (job->points.x ? job->points.x[point] : (double)point * job->points.step);
    }
    GI_NO_UNROLL
    for (int l = 0; l < GI_VECTOR; l++) {
        double size = fabs(x[l]);
        double ratio = size < GI_J0_SPLIT ? gi_bessel_near(1, size) : gi_bessel_far(1, size) / size;
        bessel[0][l] = gi_j0(size);
        bessel[1][l] = ratio * x[l];
        bessel[2][l] = 2 * ratio - bessel[0][l];
    }
    GI_UNROLL
    for (int m = 0; m < 3; m++)
        if (m < job->aperture.channels)
            gi_store_spread(job, m * job->aperture.rings + ring, block, (gi_vector *)bessel[m]);
}

/* `product` is that of the field with itself, or with a tangent's. */
GI_INLINE void gi_store_intensity(const gi_integrals_job *job, bool is_tangent, double *to,
                                  double product) {
    *to = !is_tangent ? product : job->tangent.adds ? *to + 2 * product : 2 * product;
}

GI_INLINE void gi_deliver_round(const gi_integrals_job *job, int plane, int point) {
    int64_t at = plane * job->points.count + job->first + point;
    double intensity = 0;
    for (int64_t c = 0; c < job->aperture.channels; c++) {
        const double *from = job->fields + 2 * (c * job->planes + plane) * job->count + point;
        gi_complex value = gi_complex_of(from[0], from[job->count]);
        intensity += value.re * value.re + value.im * value.im;
        if (job->field)
            job->field[c * job->channel_stride + at] =
                gi_complex_multiply(gi_cis(job->axial * job->plane[plane].defocus), value);
    }
    if (job->intensity)
        job->intensity[at] = intensity;
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* `job` has its aperture, points, planes and result, all on the call's device. Progress is told as
 * going from `from` to `to`. Any derivatives follow the intensity, each `apart` from the last. */
gi_status gi_pupil_integrals(gi_call *call, gi_integrals_job job, const gi_tangents *tangents,
                             int64_t apart, int64_t planes, double from, double to);

#endif
#endif
