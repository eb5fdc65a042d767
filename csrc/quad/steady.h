/* The *steady* part of a tail: the terms without waves, and the means of the products of waves
 * whose rates cancel. An integrand stands for it while its closure's `steady` is the tail's side, 1
 * or -1, so the ordinary rule and its guard do the work. Generated code includes this for each
 * integrand with waves. The amplitudes' rows follow those of the parts. */
#include "quad/carriers.h"

/* Splits the waves from x to the infinity on one side, but for those that are constant. Returns the
 * output. A Bessel function's envelope has stopped turning at the square of its order. */
GI_OUTLINE int GI_OWN(gi_tail_waves)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                     double x, int side, gi_wave *waves) {
    const int output = GI_OWN(gi_waves)(job, closure, side * GI_FARTHEST, waves);
    GI_NO_UNROLL
    for (gi_wave *wave = waves; wave < waves + GI_OWN(gi_wave_count); wave++)
        if (wave->rate.high != 0)
            gi_wave_split(wave, x, side * INFINITY, wave->order * wave->order);
    return output;
}

/* The mean of a term's product of waves, over the sizes of their envelopes. */
GI_OUTLINE void GI_OWN(gi_mean_of_waves)(const gi_term *term, const gi_wave *waves, const double *x,
                                         double *mean) {
    GI_EACH mean[l] = 0;
    GI_NO_UNROLL
    for (int signs = 0; signs < 1 << term->count; signs++) {
        const gi_carrier carrier = gi_carrier_of(term, waves, signs);
        if (carrier.weight == 0 || carrier.rate.high != 0)
            continue;
        gi_complex constant = gi_carrier_at(&carrier, 0);
        /* Waves in quadrature but for the rounding of a phase or an order are meant to be so. */
        constant.re = fabs(constant.re) < 0x1p-46 * carrier.weight ? 0 : constant.re;
        gi_complex_lanes z, shape;
        double size[GI_LANES];
        GI_EACH z.re[l] = constant.re, z.im[l] = constant.im;
        GI_NO_UNROLL
        for (int k = 0; k < term->count; k++) {
            const gi_wave *wave = &waves[term->factor[k]];
            if (!wave->is_split) {
                const double value =
                    GI_OWN(gi_wave_at)(term->factor[k], wave->order, wave->shift.high);
                GI_EACH z.re[l] *= value, z.im[l] *= value;
            } else if (GI_OWN(gi_has_bessel) && !gi_is_sinusoid(wave)) {
                gi_hankel_envelope(wave, x, &shape, size);
                gi_lanes_multiply(z.re, z.im, &shape, signs >> k & 1);
            }
        }
        GI_EACH mean[l] += z.re[l];
    }
}

/* The product of the sizes of a term's envelopes at x, with the wide exponent. */
GI_INLINE double GI_OWN(gi_size_of_waves)(const gi_term *term, const gi_wave *waves, double x) {
    double size = 1;
    GI_NO_UNROLL
    for (int k = 0; GI_OWN(gi_has_bessel) && k < term->count; k++)
        if (waves[term->factor[k]].is_split)
            size = gi_times(size, gi_envelope_size(&waves[term->factor[k]], x));
    return size;
}

GI_OUTLINE void GI_OWN(gi_sample_steady)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const double *x,
                                         double *rows) {
    gi_wave waves[GI_OWN(gi_wave_count)];
    const int output = GI_OWN(gi_tail_waves)(job, closure, x[0], closure->steady, waves);
    double *amplitudes = rows + GI_OWN(gi_parts) * GI_ROW;
    GI_OWN(gi_sample_amplitudes)(job, closure, x, amplitudes);
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        GI_EACH rows[part * GI_ROW + l] = 0;
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_term *term = &GI_OWN(gi_terms)[m];
        if (term->output != output)
            continue;
        double mean[GI_LANES];
        GI_OWN(gi_mean_of_waves)(term, waves, x, mean);
        GI_EACH {
            if (mean[l] == 0)
                continue;
            const double size = GI_OWN(gi_size_of_waves)(term, waves, x[l]);
            rows[term->part * GI_ROW + l] +=
                amplitudes[m * GI_ROW + l] * gi_narrowed(size) * mean[l];
        }
    }
}

/* The envelopes are smooth, and all but monotonic. */
GI_OUTLINE void GI_OWN(gi_enclose_steady)(const gi_function_job *job,
                                          const GI_OWN(gi_closure) * closure, const gi_bound *x,
                                          gi_samples rows, double slack, gi_bound *out) {
    gi_wave waves[GI_OWN(gi_wave_count)];
    gi_bound amplitudes[GI_OWN(gi_term_count)];
    const int output = GI_OWN(gi_tail_waves)(job, closure, x->lo, closure->steady, waves);
    GI_OWN(gi_enclose_amplitudes)(job, closure, x, gi_row(rows, GI_OWN(gi_parts)), slack,
                                  amplitudes);
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        out[part] = gi_bound_exactly(0);
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_term *term = &GI_OWN(gi_terms)[m];
        double ends[2] = {0, 0};
        GI_NO_UNROLL
        for (int end = 0; end < 2 && term->output == output; end++) {
            double place[GI_LANES], mean[GI_LANES];
            GI_EACH place[l] = end ? x->hi : x->lo;
            GI_OWN(gi_mean_of_waves)(term, waves, place, mean);
            ends[end] = gi_times(mean[0], GI_OWN(gi_size_of_waves)(term, waves, place[0]));
        }
        if (ends[0] == 0 && ends[1] == 0)
            continue;
        const gi_bound waving = gi_bound_widen(gi_bound_along(ends[0], ends[1]), 16 * slack);
        const gi_bound product = gi_bound_multiply(amplitudes[m], waving);
        gi_bound *sum = &out[term->part];
        *sum = gi_bound_marked(gi_bound_add(*sum, product, slack),
                               sum->marks | product.marks | amplitudes[m].marks);
    }
}
