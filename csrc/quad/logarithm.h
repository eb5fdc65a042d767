/* The logarithm of the integral of exp(f): see quad/scale.h. Generated code includes this after
 * quad/integrand.h, with GI_OWN defined as for that. While gi_scale has set `is_raw`, the samples
 * and the bounds are those of f itself. */
#include "quad/scale.h"

/* Samples f on a panel, and returns the shift for that. Sets the cap, which must not hide a pole.
 */
GI_OUTLINE double GI_OWN(gi_survey)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                    double a, double b, double *cap) {
    const gi_panel panel = gi_panel_of(a, b);
    double x[GI_ROW], rows[GI_OWN(gi_rows) * GI_ROW];
    GI_NO_UNROLL
    for (int i = 0; i < GI_ROW; i++)
        x[i] = gi_panel_place(&panel, (int)gi_min(i, GI_LAST_SAMPLE));
    GI_OWN(gi_scale)(&closure, true, 0, 0);
    GI_OWN(gi_sample_aside)(job, &closure, x, GI_SAMPLES, rows);
    *cap = GI_SCALE_CAP;
    GI_NO_UNROLL
    for (int i = 1; i <= GI_NODES; i++)
        *cap = rows[i] < INFINITY ? *cap : INFINITY;
    return gi_shift_for(panel, rows);
}

/* The same for the guard's descents to a panel's ends. It is infinite if the mass on one of them
 * does not fall, which the cap would hide from the guard. */
GI_OUTLINE double GI_OWN(gi_survey_ends)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                         double a, double b) {
    const gi_panel panel = gi_panel_of(a, b);
    double rows[GI_OWN(gi_rows) * GI_ROW], shift = -INFINITY;
    GI_OWN(gi_scale)(&closure, true, 0, 0);
    GI_NO_UNROLL
    for (int end = 0; end < 2; end++) {
        gi_places places;
        if (!gi_descent_places(&panel, end, &places))
            continue;
        GI_OWN(gi_sample_aside)(job, &closure, places.x, GI_SAMPLES, rows);
        const double own = gi_shift_for_descent(panel, end, &places, rows);
        if (own == INFINITY && GI_OWN(gi_guarded) && !GI_OWN(gi_nests)) {
            /* Where large terms cancel, as logarithms of gamma functions do, samples are noise. */
            const gi_bound f = GI_OWN(gi_look_at)(job, &closure, places.x[GI_LAST_SAMPLE], 0);
            if (f.lo < -1e9 && f.hi > 0)
                continue;
        }
        shift = gi_fmax(own, shift);
    }
    return shift;
}

/* Whether the bounds show that the mass for each e-fold has not begun to fall at a limit of 0 or
 * infinity. A likelihood that levels off there may be too faint for exp(f - shift) to show that. */
GI_OUTLINE bool GI_OWN(gi_is_improper)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                       double limit, double side) {
    const double near = isinf(limit) ? 0x1p900 : 0x1p-900,
                 far = isinf(limit) ? GI_FARTHEST : 1 / GI_FARTHEST;
    GI_OWN(gi_scale)(&closure, true, 0, 0);
    const double last = GI_OWN(gi_look_at)(job, &closure, side * far, 0).lo + gi_wide_log(far);
    return fabs(last) < 1e9 &&
           last + 1e-5 > GI_OWN(gi_look_at)(job, &closure, side * near, 0).hi + gi_wide_log(near);
}

/* The most that f could be between samples that are all -infinity. */
GI_INLINE double GI_OWN(gi_promise)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                    double a, double b) {
    if (!GI_OWN(gi_guarded) || gi_is_too_narrow(a, b))
        return -INFINITY;
    GI_OWN(gi_scale)(&closure, true, 0, 0);
    const gi_bound f =
        GI_OWN(gi_look)(job, &closure, isinf(a) ? -GI_FARTHEST : a + gi_least_inset(a),
                        isinf(b) ? GI_FARTHEST : b - gi_least_inset(b), gi_no_samples(), false);
    return (f.doubt > 0 || f.lo <= -GI_HUGE) && f.hi > -GI_HUGE ? f.hi : -INFINITY;
}

/* Returns a first shift. Until a sample is above -infinity, it splits the panel of most promise.
 * If none is, it returns -infinity, with a `status` that says whether that is sure. */
GI_INLINE double GI_OWN(gi_first_shift)(const gi_function_job *job,
                                        const GI_OWN(gi_closure) * closure, double a, double b,
                                        int64_t limit, gi_pending_list cells, int64_t *panels,
                                        int *status) {
    double cut = isinf(a) && isinf(b) ? 0 : b;
    for (int count = 0;
         *panels < 2 * limit && !GI_OWN(gi_agree)(gi_gives_up(job, *panels / 2, 8));) {
        GI_NO_UNROLL
        for (int half = 0; half < 1 + (cut < b); half++) {
            gi_pending cell = {half ? cut : a, half ? b : cut, 0, {0, 0}, 0, 0};
            double cap;
            const double shift = GI_OWN(gi_survey)(job, *closure, cell.a, cell.b, &cap);
            ++*panels;
            if (shift > -INFINITY || cap == INFINITY) { /* the integral will say what is wrong */
                *status = GI_FINE;
                return shift > -INFINITY ? shift : 0;
            }
            cell.error = GI_OWN(gi_promise)(job, *closure, cell.a, cell.b);
            if (cell.error == -INFINITY)
                continue;
            /* They are kept in order. Without room, the least promising one is lost. */
            int k = count;
            if (count == cells.capacity) {
                *status = GI_LIMIT;
                for (k = 0; k + 1 < count; k++)
                    gi_pending_put(cells, k, gi_pending_get(cells, k + 1));
            }
            for (count = k + 1; k > 0 && gi_pending_get(cells, k - 1).error > cell.error; k--)
                gi_pending_put(cells, k, gi_pending_get(cells, k - 1));
            gi_pending_put(cells, k, cell);
        }
        if (count == 0)
            return -INFINITY;
        const gi_pending best = gi_pending_get(cells, --count);
        a = best.a, b = best.b, cut = gi_middle(a, b);
    }
    *status = GI_LIMIT;
    return -INFINITY;
}

/* As gi_integrate. The error is that of the logarithm, and so the integral's relative one. */
GI_OUTLINE gi_outcome GI_OWN(gi_integrate_log)(const gi_function_job *job,
                                               GI_OWN(gi_closure) closure, bool is_wanted, double a,
                                               double b, double rtol, double aim, double atol,
                                               double limit) {
    enum { CAPACITY = 40 };
    double fields[CAPACITY * GI_STORED_FIELDS];
    const gi_pending_list pending = {fields, 1, CAPACITY};
    gi_outcome none = {{-INFINITY, 0}, 0, 0, 0, is_wanted && !(a <= b) ? GI_NOT_FINITE : GI_FINE};
    gi_goal goal = {aim, atol, (int64_t)limit + GI_OWN(gi_count_knots)(job, &closure)};
    int64_t surveys = 0;
    double shift = is_wanted && a < b ? GI_OWN(gi_first_shift)(job, &closure, a, b, goal.limit,
                                                               pending, &surveys, &none.status)
                                      : -INFINITY;
    if (shift == -INFINITY) {
        none.value[0] = none.status == GI_NOT_FINITE ? NAN : -INFINITY;
        none.error = none.status == GI_FINE ? 0 : INFINITY;
        none.nfev = surveys * GI_SAMPLES;
        return none;
    }
    gi_serial s = {};
    gi_serial_start(&s, gi_scaled_goal(goal, shift), a, b, GI_FINE);
    while (gi_serial_next(&s, pending) && !GI_OWN(gi_agree)(gi_gives_up(job, s.panels - 1, 8))) {
        const gi_serial before = s; /* a step only appends to the list, so this undoes it */
        double cap = GI_SCALE_CAP;
        GI_NO_UNROLL
        for (int attempt = 0;; attempt++) {
            GI_OWN(gi_scale)(&closure, false, shift, cap);
            GI_OWN(gi_step)(job, &closure, &s, pending);
            bool is_checked;
            const bool has_failed = s.retired.status > before.retired.status;
            const double mass = gi_serial_tally(&s, pending, &is_checked).mass;
            if (attempt == 2 || (mass <= GI_SCALE_MOST && !has_failed))
                break;
            /* A peak that a descent has begun to climb looks like a divergence. */
            double higher = gi_fmax(GI_OWN(gi_survey)(job, closure, s.a, s.b, &cap), shift);
            const double beyond =
                has_failed ? GI_OWN(gi_survey_ends)(job, closure, s.a, s.b) : -INFINITY;
            higher = beyond < INFINITY ? gi_fmax(beyond, higher) : higher;
            s = before;
            s.goal = gi_scaled_goal(goal, higher);
            gi_serial_scale(&s, pending, gi_narrowed(gi_wide_exp(shift - higher)));
            shift = higher;
            surveys += 2;
        }
    }
    goal.rtol = rtol;
    s.goal = gi_scaled_goal(goal, shift);
    s.panels += surveys;
    gi_outcome outcome = gi_serial_outcome(&s, pending);
    const double cut = isinf(a) && isinf(b) ? 0 : b;
    GI_NO_UNROLL
    for (int half = 0; half < 1 + (cut < b) && outcome.status != GI_FINE; half++)
        if (GI_OWN(gi_survey_ends)(job, closure, half ? cut : a, half ? b : cut) == INFINITY)
            outcome.status = gi_worse(outcome.status, GI_DIVERGENT);
    GI_NO_UNROLL
    for (int end = 0; end < 2 && GI_OWN(gi_guarded) && outcome.status == GI_FINE; end++) {
        const double limit = end ? b : a, side = (limit != 0) == end ? 1 : -1;
        if ((limit == 0 || isinf(limit)) && b - a > 0x1p-900 &&
            GI_OWN(gi_is_improper)(job, closure, limit, side))
            outcome.status = GI_DIVERGENT;
    }
    return gi_outcome_logarithm(outcome, shift);
}

#undef GI_OWN
