/* Derivatives of an intensity. The field is linear in its rings' amplitudes, so its derivative is
 * the field of another pupil, or a sum of such: its tangents. Each is one more product of
 * psf/integrals.h, and adds 2 Re(conj(U) dU) to a derivative of |U|^2.
 *
 * What a tangent does to a whole ring goes into the left factor. Only a Zernike term's cos(m phi)
 * or sin(m phi) needs another right factor, which all terms of that order share. */
#ifndef GI_TANGENTS_H
#define GI_TANGENTS_H

#include "psf/integrals.h"

/* A channel's factors of cos(k phi) and sin(k phi) in the pupil, times i^m, for k of either sign.
 * The constant term counts twice, as it does for k and -k together. */
GI_INLINE void gi_pupil_term(const gi_aperture *aperture, int ring, int channel, int k, int m,
                             gi_complex term[2]) {
    int order = k < 0 ? -k : k, quarters = (m - order) & 3;
    term[0] = term[1] = gi_complex_of(0, 0);
    if (order >= aperture->orders)
        return;
    const gi_complex *from =
        aperture->harmonics +
        2 * (((int64_t)ring * aperture->orders + order) * aperture->channels + channel);
    double sign = quarters & 2 ? -1 : 1, factor[2] = {k == 0 ? 2 * sign : sign, k > 0   ? sign
                                                                                : k < 0 ? -sign
                                                                                        : 0};
    GI_UNROLL
    for (int j = 0; j < 2; j++)
        term[j] = gi_complex_scale(quarters & 1 ? gi_complex_of(-from[j].im, from[j].re) : from[j],
                                   factor[j]);
}

/* Gives a ring's harmonics of order m, for the pupil times the tangent's cosine or sine. */
GI_INLINE void gi_modulate(const gi_integrals_job *job, int ring, int m) {
    const int channels = job->aperture.channels, order = job->tangent.order,
              q = order < 0 ? -order : order;
    gi_complex *to =
        job->modulated +
        2 * ((int64_t)ring * gi_modulated_orders(&job->aperture, order) + m) * channels;
    for (int c = 0; c < channels; c++, to += 2) {
        gi_complex below[2], above[2];
        gi_pupil_term(&job->aperture, ring, c, m - q, m, below);
        gi_pupil_term(&job->aperture, ring, c, m + q, m, above);
        gi_complex cosine = order > 0 ? gi_complex_add(below[0], above[0])
                                      : gi_complex_subtract(above[1], below[1]);
        gi_complex sine = order > 0 ? gi_complex_add(below[1], above[1])
                                    : gi_complex_subtract(below[0], above[0]);
        to[0] = gi_complex_scale(cosine, m == 0 ? 0.25 : 0.5);
        to[1] = gi_complex_scale(sine, 0.5);
    }
}

GI_INLINE void gi_deliver_round_tangent(const gi_integrals_job *job, int plane, int point) {
    double sum = 0;
    for (int64_t c = 0; c < job->aperture.channels; c++) {
        int64_t re = 2 * (c * job->planes + plane) * job->count + point, im = re + job->count;
        sum +=
            job->fields[re] * job->tangent_fields[re] + job->fields[im] * job->tangent_fields[im];
    }
    gi_store_intensity(job, true, job->intensity + plane * job->points.count + job->first + point,
                       sum);
}

#endif
