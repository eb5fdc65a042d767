/* Closes a tail with waves. quad/wave_panels.h includes this for each integrand.
 *
 * Integration by parts gives the whole tail from the amplitudes at its start. What it leaves out is
 * exponentially small if they are smooth on the scale of many periods from there on, and tend to 0.
 * The guard has to show both. */

/* Makes the panel the start of its tail. Returns whether every wave, and every product of waves,
 * turns through many radians there or is constant. Else the tail has to begin further out. */
GI_OUTLINE bool GI_OWN(gi_close_tail)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, GI_OWN(gi_wavy_panel) * w,
                                      int used, bool *has_steady) {
    const double start = w->side > 0 ? w->panel.a : w->panel.b, length = gi_tail_scale(start) / 2;
    GI_OWN(gi_tail_waves)(job, closure, start, w->side, w->waves);
    GI_NO_UNROLL
    for (int j = 0; j < GI_OWN(gi_wave_count); j++) {
        const double radians = fabs(w->waves[j].rate.high) * length;
        if (used >> j & 1 && radians != 0 && !(radians > 2 && w->waves[j].is_split))
            return false;
    }
    w->slowest = INFINITY;
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_term *term = &GI_OWN(gi_terms)[m];
        GI_NO_UNROLL
        for (int signs = 0; signs < 1 << term->count && term->output == w->output; signs += 2) {
            const gi_carrier carrier = gi_carrier_of(term, w->waves, signs);
            if (carrier.weight != 0 && carrier.rate.high != 0)
                w->slowest = gi_lesser(fabs(carrier.rate.high), w->slowest);
            else if (carrier.weight != 0)
                *has_steady = true;
        }
    }
    w->panel =
        w->side > 0 ? gi_panel_of(start, start + length) : gi_panel_of(start - length, start);
    return w->slowest * length > GI_MANY_RADIANS / 2 && length < 0x1p900;
}

/* The sum of the terms that turn, without their carriers, over a range of x. A feature that is n
 * radians wide adds about exp(-n) of its mass, and the guard may pass one of 1 / 24 of the range.
 * So on a short range it has to be stricter. */
GI_OUTLINE gi_swing GI_OWN(gi_swing_over)(const gi_function_job *job,
                                          const GI_OWN(gi_closure) * closure,
                                          const GI_OWN(gi_wavy_panel) * w, double near, double far,
                                          double slack, bool wants_size) {
    gi_bound x = gi_bound_along(near, far), amplitudes[GI_OWN(gi_term_count)];
    x.marks |= near != far && fabs(far - near) * w->slowest < 4 * GI_MANY_RADIANS ? GI_SPARSE : 0;
    gi_samples samples = gi_no_samples();
    samples.share = 1;
    GI_OWN(gi_enclose_amplitudes)(job, closure, &x, samples, slack, amplitudes);
    gi_swing swing = {0, 0, 0, false};
    GI_NO_UNROLL
    for (int m = 0; m < GI_OWN(gi_term_count); m++) {
        const gi_bound u = amplitudes[m];
        if (w->heights[m] == 0)
            continue;
        const double doubt = u.marks & (GI_SINGULAR | GI_ZERO_OVER_ZERO) ? gi_size(u) : u.doubt;
        if (!wants_size && doubt == 0)
            continue;
        const gi_term *term = &GI_OWN(gi_terms)[m];
        const double start = w->side > 0 ? w->panel.a : w->panel.b;
        const double height = gi_times(gi_over(GI_OWN(gi_size_of_waves)(term, w->waves, near),
                                               GI_OWN(gi_size_of_waves)(term, w->waves, start)),
                                       w->heights[m]);
        swing.is_out_of_range = swing.is_out_of_range || u.marks & GI_OUT_OF_RANGE;
        swing.least += gi_narrowed(gi_times(gi_nearest(u, 0), height));
        swing.most += gi_narrowed(gi_times(gi_size(u), height));
        swing.doubt += gi_narrowed(gi_times(doubt, height));
    }
    return swing;
}

/* Sums the doubt beyond the panel, over stretches that are as long as leaves each negligible. Where
 * float64 no longer tells one period from the next, a step still adds its height over the rate. So
 * it goes on there until the amplitudes are negligible, or overflow. NaN means too much. */
GI_INLINE double GI_OWN(gi_sweep)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  const GI_OWN(gi_wavy_panel) * w, const gi_budget *budget) {
    const double shortest = GI_MANY_RADIANS / 2 / w->slowest;
    const double end = gi_lesser(0x1p56 / w->slowest, GI_FARTHEST), reach = 2 / w->slowest;
    double x = w->side > 0 ? w->panel.b : -w->panel.a, missed = 0, stride = 7, left = INFINITY;
    int successes = 0;
    GI_NO_UNROLL
    for (int step = 0; step < 400 && missed <= budget->tolerance; step++) {
        const bool is_blurred = x >= end;
        if (x >= GI_FARTHEST || (is_blurred && left <= budget->negligible))
            return missed;
        const double length =
            gi_lesser(gi_greater(stride * fabs(x), shortest), is_blurred ? GI_FARTHEST : end);
        const gi_swing swing = GI_OWN(gi_swing_over)(job, closure, w, w->side * x,
                                                     w->side * (x + length), 0, x + length >= end);
        if (is_blurred && swing.is_out_of_range)
            return missed;
        const double doubt = (is_blurred ? reach : length) * swing.doubt;
        if (!(doubt <= budget->negligible / 16) && length > shortest && stride > 1.0 / 64) {
            stride = gi_lesser(stride / 3, 2 * sqrt(stride));
            successes = 0;
            continue;
        }
        missed += doubt;
        left = reach * swing.most;
        x += length;
        if (++successes % 4 == 0 || doubt > 0)
            stride *= 2 + gi_lesser(stride, 8);
    }
    return x >= end && missed <= budget->tolerance ? missed : NAN;
}

/* The most that f can be in the octave up to x, by its factored form. Far out, that keeps the
 * powers of x that the codes of exponentials swallow before they cancel, as in cosh(x) / x /
 * sinh(x). */
GI_OUTLINE double GI_OWN(gi_factored_height)(const gi_function_job *job,
                                             const GI_OWN(gi_closure) * closure, double x) {
    double height = 0;
    GI_NO_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        height +=
            gi_narrowed(gi_size(GI_OWN(gi_factored)(job, closure, gi_bound_along(x / 2, x), part)));
    return height;
}

/* Whether terms with different waves cancel far out, as where a Bessel function's asymptotic form
 * is subtracted from it. Their amplitudes then cannot tell whether anything is left. */
GI_OUTLINE bool GI_OWN(gi_waves_cancel)(const gi_function_job *job,
                                        const GI_OWN(gi_closure) * closure,
                                        const GI_OWN(gi_wavy_panel) * w, double start) {
    const double far = w->side * 0x1p14 * gi_tail_scale(start);
    double x[GI_ROW], rows[GI_OWN(gi_rows) * GI_ROW], height = 0;
    for (int i = 0; i < GI_ROW; i++)
        x[i] = far + i / w->slowest;
    GI_OWN(gi_sample_aside)(job, closure, x, GI_SAMPLES, rows);
    GI_NO_UNROLL
    for (int i = 0; i < GI_OWN(gi_parts) * GI_SAMPLES; i++)
        height += fabs(rows[i / GI_SAMPLES * GI_ROW + i % GI_SAMPLES]) / GI_SAMPLES;
    return height < 1e-3 * GI_OWN(gi_swing_over)(job, closure, w, far, far, 0, true).least;
}

/* The error that the tail has beyond its panel, or NaN if it cannot be closed yet. One whose waves
 * do not die gets a status. Those that die as slowly as a logarithm are seen to at exp(1e300). */
GI_OUTLINE double GI_OWN(gi_look_beyond)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure,
                                         const GI_OWN(gi_wavy_panel) * w, const gi_budget *budget,
                                         gi_measure *measure) {
    const double start = w->side > 0 ? w->panel.a : w->panel.b;
    const double places[] = {GI_FARTHEST, gi_greater(0x1p20 * fabs(start), 0x1p400),
                             gi_wide_exp(1e300)};
    gi_swing swings[3];
    double left = INFINITY;
    GI_NO_UNROLL
    for (int k = 0; k < 3; k++) {
        const double x = w->side * places[k];
        swings[k] = GI_OWN(gi_swing_over)(job, closure, w, x, x, GI_EPSILON, true);
        left = k == 1 ? left : gi_lesser(swings[k].most, left);
        if (left < 1e-200 * measure->mass * w->slowest)
            break;
        if (k == 1 && swings[1].least > 0 && swings[0].least >= 0.999 * swings[1].least)
            measure->status = GI_DIVERGENT;
        if (k == 1 && !(swings[0].most < 0.95 * swings[1].least))
            break;
        if (k == 2 && swings[2].least > 1e-6 * swings[0].most && swings[2].most < swings[0].most)
            measure->status = GI_DIVERGENT;
    }
    if (measure->status && GI_OWN(gi_has_factored)) {
        left = GI_OWN(gi_factored_height)(job, closure, w->side * places[0]);
        if (left == 0 ||
            left < 0.95 * GI_OWN(gi_factored_height)(job, closure, w->side * places[1]))
            measure->status = GI_FINE;
    }
    if (measure->status && GI_OWN(gi_waves_cancel)(job, closure, w, start))
        measure->status = GI_ROUNDOFF;
    if (measure->status)
        return 0;
    left *= 2 / w->slowest;
    if (!(left <= budget->tolerance))
        return NAN;
    return left + (GI_OWN(gi_guarded) ? GI_OWN(gi_sweep)(job, closure, w, budget) : 0);
}
