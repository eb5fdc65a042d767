/* An inner integral together with its derivatives, which are its further parts. Generated code
 * includes this after quad/integrand.h, and defines
 *
 *     gi_keep_only(closure, part)      which puts a part first, and makes the others 0
 *
 * Each derivative has been multiplied by the size of its parameter, so all have one unit. They
 * share their panels, and one error bounds them all. A part that is too small for that error, or
 * that another has spoilt, is then integrated alone. Where rounding keeps a derivative from its own
 * tolerance, it is held to that of the largest part.
 *
 * A derivative at a singular end has several times the rounding of the integrand. The rule's error
 * there allows for a stronger power that rounding might hide, and is some 100 times the true one.
 * The integral itself has ruled that out, so a last attempt takes 16 times the tolerance. */

#define GI_HAS_RARE_PATHS /* for function/items.h */

#include "quad/streamed.h"

/* Returns `all` with what its parts give alone, where that is needed. */
GI_OUTLINE gi_outcome GI_OWN(gi_integrate_apart)(const gi_function_job *job,
                                                 GI_OWN(gi_closure) closure, gi_outcome all,
                                                 double a, double b, gi_goal goal, double aim) {
    gi_outcome outcome = all;
    outcome.status = GI_FINE;
    outcome.error = 0;
    bool has_scale = false; /* whether the integral itself does not cancel */
    GI_NO_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++) {
        const double size = fabs(all.value[part]);
        const double whole = gi_tolerance(&goal, gi_largest_part(outcome.value));
        const bool is_known = all.status == GI_FINE;
        /* What is 0 on the scale of the whole may be mere rounding, which no panels resolve. */
        const double rounding = 0x1p-42 * gi_largest_part(outcome.value);
        const bool vanishes =
            is_known && (size <= gi_fmax(whole, all.error) || all.error <= rounding);
        const int64_t few = gi_min(goal.limit, 100 + all.nfev / GI_SAMPLES);
        const bool may_excuse = GI_OWN(gi_is_piece) && outcome.status == GI_FINE;
        const int attempts = part == 0 ? 1 : 2 + may_excuse;
        double error = all.error, atol = goal.atol;
        int status = is_known && error <= gi_tolerance(&goal, size) ? GI_FINE : GI_LIMIT;
        GI_OWN(gi_keep_only)(&closure, part);
        GI_NO_UNROLL
        for (int attempt = 0; status != GI_FINE && attempt < attempts; attempt++) {
            const gi_outcome alone =
                GI_OWN(gi_integrate)(job, closure, true, a, b, goal.rtol, aim, atol,
                                     (double)(vanishes ? few : goal.limit));
            outcome.nfev += alone.nfev;
            if (alone.error < error || (alone.status >= GI_DIVERGENT && !vanishes) ||
                alone.status == GI_FINE)
                outcome.value[part] = alone.value[0], error = alone.error;
            const bool is_excused =
                vanishes || (is_known && (alone.status == GI_ROUNDOFF ||
                                          (alone.status == GI_LIMIT && error <= rounding)));
            status = is_excused ? GI_FINE : alone.status;
            if (status >= GI_LIMIT && !may_excuse)
                break;
            atol = attempt ? 16 * whole : whole;
        }
        if (part == 0)
            has_scale = error <= gi_tolerance(&goal, fabs(outcome.value[0]));
        else if (has_scale && error > 16 * whole) /* as by the centre of a narrow peak */
            status = gi_worse(status, GI_ROUNDOFF);
        outcome.error = gi_fmax(outcome.error, error);
        outcome.status = gi_worse(outcome.status, status);
    }
    return outcome;
}

/* A smaller error spares most parts a second pass. But at a singular end it would drive the panels
 * into the rounding of x. */
GI_INLINE gi_outcome GI_OWN(gi_integrate_joint)(const gi_function_job *job,
                                                GI_OWN(gi_closure) closure, bool is_wanted,
                                                double a, double b, double rtol, double aim,
                                                double atol, double limit) {
    gi_outcome easy = {{0}, 0, 0, 0, GI_LIMIT};
    if (is_wanted && !isnan(a + b) &&
        GI_OWN(gi_is_easy)(job, &closure, gi_lesser(a, b), gi_greater(a, b)))
        easy = GI_OWN(gi_integrate_streamed)(job, closure, a, b, aim, atol, limit);
    if (easy.status == GI_FINE)
        return easy;
    const double closer = GI_OWN(gi_is_piece) ? aim : aim / 16;
    gi_outcome all = GI_OWN(gi_integrate)(job, closure, is_wanted, a, b, rtol, closer, atol, limit);
    all.nfev += easy.nfev;
    const gi_goal goal = {rtol, atol, (int64_t)limit};
    double least = INFINITY;
    GI_UNROLL
    for (int part = 0; part < GI_OWN(gi_parts); part++)
        least = gi_lesser(fabs(all.value[part]), least);
    if (all.status == GI_FINE && all.error <= gi_tolerance(&goal, least))
        return all;
    return GI_OWN(gi_integrate_apart)(job, closure, all, a, b, goal, aim);
}

#undef GI_OWN
