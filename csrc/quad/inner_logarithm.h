/* The bound of an inner integral's logarithm. Generated code includes this after quad/inner.h. */

/* As gi_bound_integral. Mass that is in doubt is weighed against the least of the samples, as far
 * as that is within the range that an outer exponential resolves. */
GI_OUTLINE gi_bound GI_OWN(gi_bound_integral_log)(const gi_function_job *job,
                                                  GI_OWN(gi_closure) closure, const gi_bound *swept,
                                                  gi_bound a, gi_bound b, double aim,
                                                  gi_samples samples) {
    double most = -INFINITY, least = INFINITY;
    for (int i = samples.from; samples.row && i <= samples.to; i++) {
        most = gi_fmax(samples.row[i], most);
        least = gi_fmin(samples.row[i], least);
    }
    const bool is_known = isfinite(most);
    const double shift = is_known ? most : 0;
    const double size = is_known ? gi_wide_exp(gi_fmax(least - most, -GI_RESOLVED_RANGE)) : 0;
    samples.row = &size;
    samples.from = samples.to = 0;
    GI_OWN(gi_scale)(&closure, false, shift, INFINITY);
    const gi_bound scaled = GI_OWN(gi_bound_integral)(job, closure, swept, a, b, aim, samples);
    const double share = scaled.doubt > 0 ? gi_wide_quotient(scaled.doubt, size) : 0;
    return gi_bound_of(gi_wide_log(gi_fmax(scaled.lo, 0)) + shift,
                       gi_wide_log(gi_fmax(scaled.hi, 0)) + shift,
                       share < 1e-3 ? share : gi_wide_log(gi_wide_sum(1, share)));
}

#undef GI_OWN
