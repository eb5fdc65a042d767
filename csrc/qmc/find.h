/* One climb of qmc/modes.h, and the normal distributions that fit its top. For
 * qmc/guard_mixture.cu.
 */
#ifndef GI_QMC_FIND_H
#define GI_QMC_FIND_H

#include "maths/philox.h"
#include "qmc/adapt_job.h"
#include "qmc/modes.h"

/* Starts at a random point. On an infinite range every other one lies ever farther out. */
GI_INLINE void start_scattered(climb *c, int start, int terms) {
    climb_start(c, terms > 0 ? start / 4 % terms : -1, 1);
    const double reach = GI_HAS_TAILS && start % 2 ? 1 + start % 14 * 0.3 : 1;
    EACH_AXIS(j) {
        gi_philox_block block = gi_philox(c->job->goal.seed, start, (uint64_t)1 << 62 | j);
        c->z[j] = reach * gi_fn_ndtri((block.word[0] + 0.5) * 0x1p-32);
    }
    c->best = visit(c, 0);
    if (c->best.violation > 0 && start % 4 < 2) /* a sweep leaves by the first axis that it tries */
        turn_rays(c);
}

/* Starts from a known top, with one change. The first moves each choose a term, which leads to the
 * products of several. The others each mirror an axis, since the map of an infinite range cuts a
 * wide mode in two at 0. Returns whether that is worth a climb. */
GI_INLINE bool start_beside(climb *c, const gi_component *origin, int move, int moves) {
    const int mirrored = move - (moves - GI_HAS_TAILS * c->dimensions);
    climb_start(c, mirrored < 0 ? move : -1, 1);
    c->keeps_signs = mirrored >= 0;
    EACH_AXIS(j) {
        c->z[j] = gi_centre(origin)[j] * (j == mirrored ? -1 : 1);
        c->scale[j] = gi_within(gi_scales(origin, c->dimensions)[j], 1e-15, 0.5);
        c->own[j] = fabs(c->z[j]) > 1.5 ? copysign(1.0, c->z[j]) : 0;
    }
    c->best = visit(c, 0);
    return mirrored < 0 || c->own[mirrored] != 0;
}

/* The deviation along the direction if there were no boundary, from a second difference. */
GI_INLINE double ungated_deviation(climb *c, double step) {
    double bend = 2 * c->best.ungated - visit(c, step).ungated - visit(c, -step).ungated;
    return bend > 0 && bend < INFINITY ? gi_within(step / sqrt(bend), step / 4, 1) : 1;
}

/* Terms may cancel, so one counts for no more than the integrand shows at its top or beside it. */
GI_INLINE double log_share_shown(climb *c) {
    double most = -INFINITY;
    EACH_AXIS(j) c->direction[j] = c->scale[j] * (1 + 0.1 * (j % 3)) / (2 * c->dimensions);
    GI_NO_UNROLL
    for (int t = -1; t <= 1; t++) {
        double value = visit(c, t).value, radius = radius_of(c);
        double shown = (GI_IS_LOG ? value : gi_fn_log(fabs(value))) - radius * radius / 2;
        most = isnan(shown) ? INFINITY : gi_greater(shown, most);
    }
    return GI_NESTS ? 0 : gi_lesser(most - c->best.height + 2, 0);
}

GI_OUTLINE void describe(climb *c, gi_find *find) {
    const int d = c->dimensions;
    gi_component *fit = gi_fit_of(find);
    double *centre = gi_centre(fit), *wide = gi_wide_scales(find, d);
    find->log_mass = find->log_height = c->best.height;
    fit->log_share = fit->log_volume = 0;
    fit->is_sheared = fit->is_reflected = fit->has_splines = false;
    EACH_AXIS(j) centre[j] = gi_top_of(find, d)[j] = c->z[j];
    EACH_AXIS(k) {
        aim(c, k);
        bool is_cut[2] = {false, false};
        double above = reach_of(c, 2 * c->scale[k], is_cut);
        double below = reach_of(c, -gi_greater(above, c->scale[k]), is_cut + 1);
        double deviation = gi_within((above + below) / 4, 1e-18, 8);
        /* A side counts as cut only if the height has not fallen by then. */
        for (int side = 0; side < 2; side++)
            is_cut[side] =
                is_cut[side] && visit(c, side ? -below : above).height > c->best.height - 1;
        wide[k] = deviation;
        if (is_cut[0] != is_cut[1])
            wide[k] = gi_greater(ungated_deviation(c, 2 * deviation), deviation);
        find->is_cut = find->is_cut || wide[k] > 1.5 * deviation;
        EACH_AXIS(j) {
            centre[j] += c->direction[j] * (above - below) / 4 * (1 + (is_cut[0] && is_cut[1]));
            if (c->basis)
                gi_shear(fit, d)[k * d + j] = fabs(c->direction[j]) > 1e-30 ? c->direction[j] : 0;
            fit->is_sheared = fit->is_sheared || (j != k && c->direction[j] != 0);
        }
        c->scale[k] = gi_scales(fit, d)[k] = deviation;
        fit->log_volume += gi_fn_log(deviation);
        find->log_mass += gi_fn_log(wide[k]);
        double z = c->z[k], spacing = 0x1p-52 * (z > 0 ? gi_fn_exp(z * z / 2) : 1 - z);
        find->is_coarse =
            find->is_coarse || deviation < 0x1p11 * spacing || z < 1 - GI_FARTHEST_SCORE;
    }
    find->log_mass += log_share_shown(c);
}

/* Climbs from where `c` has started. */
GI_INLINE void climb_and_describe(climb *c, gi_find *find) {
    const int has_steps = GI_HAS_STEPS + GI_HAS_TRANSITIONS + GI_HAS_LOOKUPS > 0;
    const gi_find none = {-INFINITY,
                          -INFINITY,
                          c->probe.offered,
                          GI_HAS_WELLS,
                          has_steps,
                          GI_HAS_TAILS,
                          0,
                          0,
                          0,
                          0,
                          0,
                          0,
                          0};
    *find = none;
    if (c->probe.chosen >= 0 && !c->best.is_chosen) /* it is a term of another value */
        return;
    mode m = find_mode(c, &find->boundary_axes);
    if (c->best.height == -INFINITY || clearance(c, c->z) < 0.5) /* that orthant has no top */
        return;
    /* What grows as far as the scores reach, and overflows there, is left to qmc/singularity.h. */
    EACH_AXIS(j) {
        if (!isfinite(c->best.value) && fabs(c->z[j]) == GI_FARTHEST_SCORE)
            return;
    }
    find->is_unresolved = m.is_unresolved && !c->is_local && !is_pole(c);
    describe(c, find);
}

#endif
