/* An integrand that is given by its logarithm f is integrated as exp(min(f - shift, cap)), and the
 * shift rises whenever a panel shows more mass. So a peak may be found at any time: what came
 * before is scaled down, and is only the more negligible.
 *
 * The cap keeps samples finite on the way to an end, where the guard could take an overflow for
 * the edge of f's domain. */
#ifndef GI_QUAD_SCALE_H
#define GI_QUAD_SCALE_H

#include "quad/descent.h"
#include "quad/serial.h"

#define GI_SCALE_CAP 690.0
#define GI_SCALE_MARGIN 46.0 /* a new shift leaves a panel a mass of at most 1e-20 */
#define GI_SCALE_MOST 1e-10  /* and more than this calls for another */

/* The shift that suits a row of logarithms, or -infinity. */
GI_OUTLINE double gi_shift_for(gi_panel panel, const double *row) {
    double most = -INFINITY;
    GI_NO_UNROLL
    for (int i = 1; i <= GI_NODES; i++) {
        const double width = gi_within(gi_panel_weigh(panel, i, panel.width), 1e-300, 1e250);
        most = isfinite(row[i]) ? gi_fmax(row[i] + gi_wide_log(width), most) : most;
    }
    return most + GI_SCALE_MARGIN;
}

/* The same for a descent, or infinity if its mass has not begun to fall when float64 ends. Beside a
 * limit other than 0 that is too soon to tell, and the cap is seldom reached. */
GI_OUTLINE double gi_shift_for_descent(gi_panel panel, int end, const gi_places *places,
                                       const double *row) {
    double most = -INFINITY, mass = NAN, rise = NAN;
    GI_NO_UNROLL
    for (int k = 0; k <= GI_LAST_SAMPLE; k++) {
        const double next = row[k] + gi_wide_log(gi_descent_distance(&panel, end, places->x[k]));
        rise = next - mass, mass = next;
        most = isfinite(mass) ? gi_fmax(mass, most) : most;
    }
    const double limit = end ? panel.b : panel.a;
    const bool is_level = rise > -1e-6 && fabs(mass) < 1e9; /* or else rounding may hide a fall */
    if ((limit == 0 || isinf(limit)) && (is_level || rise > 1e-9 * fabs(mass) + 1))
        return INFINITY;
    return most + GI_SCALE_MARGIN;
}

/* The rounding of a logarithm is a relative error of the integrand. */
GI_INLINE gi_goal gi_scaled_goal(gi_goal goal, double shift) {
    goal.rtol = gi_fmax(goal.rtol, gi_fmin(64 * GI_EPSILON * fabs(shift), 0.01));
    if (goal.atol > 0)
        goal.atol = gi_fmin(gi_narrowed(gi_wide_exp(gi_wide_log(goal.atol) - shift)), 1e100);
    return goal;
}

/* An error that the cap may have held down is no bound. One that is negative, which marks a panel
 * as unchecked, stays so. */
GI_INLINE double gi_scaled_error(double error, double width, double factor) {
    const double size = fabs(error) < 1e250 * gi_fmin(width, 1) ? fabs(error) * factor : INFINITY;
    return error < 0 ? -gi_fmax(size, 1e-300) : size;
}

GI_OUTLINE void gi_serial_scale(gi_serial *s, gi_pending_list pending, double factor) {
    gi_tally *retired = &s->retired;
    retired->value[0] *= factor;
    retired->mass *= factor;
    retired->reducible = gi_scaled_error(retired->reducible, 1, factor);
    retired->rounded = gi_scaled_error(retired->rounded, 1, factor);
    retired->stuck = gi_scaled_error(retired->stuck, 1, factor);
    retired->inherited = gi_scaled_error(retired->inherited, 1, factor);
    s->ceiling = INFINITY;
    s->tolerance = gi_fmax(s->tolerance * factor, gi_tolerance(&s->goal, 0));
    GI_NO_UNROLL
    for (int i = 0; i < s->count; i++) {
        gi_pending panel = gi_pending_get(pending, i);
        panel.value[0] *= factor;
        panel.error = gi_scaled_error(panel.error, panel.b - panel.a, factor);
        panel.inherited = gi_scaled_error(panel.inherited, 1, factor);
        gi_pending_put(pending, i, panel);
    }
}

/* The logarithm of an outcome, with the absolute error of that. */
GI_INLINE gi_outcome gi_outcome_logarithm(gi_outcome outcome, double shift) {
    const double value = outcome.value[0];
    if (outcome.status >= GI_DIVERGENT) {
        outcome.value[0] = NAN;
        outcome.error = INFINITY;
        return outcome;
    }
    /* A sample has promised mass that the panels around it do not hold. */
    if (!(value > 1e-280) && outcome.status == GI_FINE && outcome.error < 1e-280)
        outcome.status = GI_ROUNDOFF;
    outcome.value[0] = gi_wide_log(gi_fmax(value, 1e-300)) + shift;
    const double blur = 2 * GI_EPSILON * (fabs(shift) + GI_SCALE_MARGIN);
    outcome.error = value > 0 ? outcome.error / value + blur : INFINITY;
    outcome.rounding = value > 0 ? outcome.rounding / value + blur : 0;
    return outcome;
}

#endif
