/* The mass that the points have missed in each term of the integrand. For qmc/guard.h.
 *
 * A term's mass is that of the normal distribution that fits its top: Laplace's approximation. The
 * points miss the part of it where that is denser than they are numerous. A rare region has no such
 * shape, so it counts with its height and the most volume that it can have. */
#ifndef GI_QMC_MODES_H
#define GI_QMC_MODES_H

#include "qmc/climb.h"
#include "qmc/look.h"
#include "qmc/shortlist.h"

typedef struct {
    double log_mass;
    double unseen;      /* the share of it */
    bool is_unresolved; /* by float64 or by the climb, so that its top may be anywhere above */
    bool is_ridge;      /* that curves, so that the fit holds only a piece of it */
} mode;

/* How far along the direction the height has fallen by 2: two standard deviations. */
GI_OUTLINE double reach_of(climb *c, double t, bool *is_cut) {
    double near = 0, far = INFINITY, sign = copysign(1.0, t);
    t = fabs(t);
    GI_NO_UNROLL
    for (int trial = 0; trial < 24 && far > 1.2 * near && t > 1e-18; trial++) {
        spot there = visit(c, sign * t);
        double fall = c->best.height - there.height;
        if (fall > 1.6 && fall < 2.5)
            return t * sqrt(2 / fall);
        *is_cut = *is_cut || there.violation > 0;
        near = fall < 2 ? t : near;
        far = fall < 2 ? far : t;
        t *= fall > 0 ? gi_within(sqrt(2 / fall), fall < INFINITY ? 1e-4 : 0.05, 8) : 8;
        if (near > 0 && far < INFINITY && (trial % 2 || !(t > near && t < far)))
            t = sqrt(near * far);
    }
    return near;
}

/* The logarithm of the fit's density over the points' is about normal, and its mean is their
 * Kullback-Leibler divergence. */
GI_OUTLINE mode fit_mode(climb *c) {
    mode m = {c->best.height, 0, false, false};
    double divergence = 0, variance = 0;
    EACH_AXIS(j) c->spare[j] = c->z[j];
    EACH_AXIS(k) {
        aim(c, k);
        bool is_cut = false;
        double above = reach_of(c, 2 * c->scale[k], &is_cut);
        double below = reach_of(c, -gi_greater(above, c->scale[k]), &is_cut);
        double deviation = gi_greater((above + below) / 4, 1e-18), squares = 0, along = 0;
        EACH_AXIS(j) {
            c->spare[j] += c->direction[j] * (above - below) / 2;
            squares += c->direction[j] * c->direction[j] * deviation * deviation;
            along += c->direction[j] * deviation * c->spare[j];
        }
        c->scale[k] = deviation;
        m.log_mass += gi_fn_log(deviation);
        m.is_unresolved = m.is_unresolved || (deviation < 0x1p-47 && !is_cut);
        divergence += (squares - 1) / 2 - gi_fn_log(deviation);
        variance += (squares - 1) * (squares - 1) / 2 + along * along;
    }
    EACH_AXIS(j) divergence += c->spare[j] * c->spare[j] / 2;
    m.unseen = gi_fn_ndtr((divergence + gi_fn_log(unseen_volume(c->job))) / sqrt(variance));
    return m;
}

enum { STARTS = 16 }; /* where one term may have several tops; also the most lookups to follow */

#define SEEN_WELL 0.02 /* an unseen share that the replicates' own scatter covers */
#define NO_GAIN 0.2    /* in the logarithm */

/* Whether the line searches have met a peak that is too narrow for the points. */
GI_INLINE bool is_narrow(const climb *c) {
    double volume = 1;
    EACH_AXIS(k) volume *= c->scale[k] < 0.05 ? c->scale[k] : 1;
    return volume < unseen_volume(c->job) / 100;
}

GI_INLINE int narrowest(const climb *c) {
    int along = 0;
    EACH_AXIS(k) along = c->scale[k] < c->scale[along] ? k : along;
    return along;
}

/* Whether the top falls off no faster than a power. That is a pole, for qmc/singularity.h. */
GI_INLINE bool is_pole(climb *c) {
    int along = narrowest(c);
    aim(c, along);
    double far = gi_within(4096 * c->scale[along], 0x1p-38, 1);
    return GI_HAS_POLES && c->best.height - visit(c, far).height < 100;
}

/* Climbs until nothing more is gained. `axes` is how many the term's boundary depends on. */
GI_INLINE mode find_mode(climb *c, int *axes) {
    const int d = c->dimensions;
    mode m = {-INFINITY, 0, false, false};
    if (c->best.violation > 0 && d > GI_FEW_DIMENSIONS) /* a sweep could take all the probes */
        *axes = turn_rays(c);
    sweep(c, !c->is_local);
    if (c->best.margin < INFINITY && radius_of(c) > 0 && d > 1)
        *axes = (int)gi_max(turn_rays(c), *axes);
    bool is_conjugate = d == 1;
    GI_NO_UNROLL
    for (int round = 0; round < 40 && c->probes_left > 0; round++) {
        spot before = c->best;
        sweep(c, false);
        if (c->best.height == -INFINITY) {
            if (c->best.violation < 0.9 * before.violation)
                continue;
            return m;
        }
        double gain = c->best.height - before.height;
        if (gain > 10)
            sweep(c, false);
        if (gain < 1)
            m = fit_mode(c);
        bool is_top = gain < NO_GAIN;
        if (is_top && (m.unseen < SEEN_WELL || d == 1))
            return m;
        if (!is_top || !is_conjugate)
            is_conjugate = d == 1 || !conjugate(c);
        is_top = is_top && is_conjugate;
        if (is_top || (round >= 12 && d > 1)) {
            before = c->best;
            m.is_ridge = follow_ridge(c);
            if (is_top && c->best.height < before.height + NO_GAIN)
                return m;
        }
    }
    m.is_unresolved = m.is_unresolved || (c->best.margin == INFINITY && is_narrow(c));
    return m;
}

/* The most volume that lies beyond a radius in some of the axes, whichever they are: Chernoff's
 * bound of the chi-squared distribution. */
GI_INLINE double volume_beyond(double radius, int axes, int dimensions) {
    double ratio = gi_greater(radius * radius / axes, 1);
    return gi_fn_exp(axes * (1 + gi_fn_log(ratio) - ratio) / 2) * dimensions / axes;
}

GI_INLINE double beyond_samples(const climb *c, const samples *seen) {
    return beyond_samples_at(c, c->best, seen);
}

/* By how much the integrand surprises in the region that the climb has ended in: how far it passes
 * the samples, and in a region far from the middle, how far it moves across the boundary. The
 * region's points lie about 1 / radius beyond that. */
GI_INLINE double surprise(climb *c, const samples *seen, double radius) {
    double value = value_of(c->best, seen), beyond = beyond_samples(c, seen);
    if (gi_fn_ndtr(-radius) > 8 * unseen_volume(c->job))
        return beyond;
    EACH_AXIS(j) c->direction[j] = c->z[j] / radius;
    spot before = visit(c, -2 / radius);
    if (!(before.violation > 0))
        return INFINITY;
    spot after = visit(c, 2 / radius);
    double outside = value_of(before, seen);
    double ramp = after.violation > 0 ? 0 : fabs(value_of(after, seen) - outside) / 2;
    return gi_greater(ramp, gi_greater(fabs(value - outside), beyond));
}

/* The most volume that the points can have missed in that region. The climb may have stopped short
 * of its nearest point. */
GI_INLINE double rare_volume(const climb *c, double radius, int axes) {
    int moved = 0;
    EACH_AXIS(j) moved += fabs(c->z[j]) > 0.3;
    axes = axes == 0 ? c->dimensions : axes > moved ? axes : moved;
    return gi_lesser(volume_beyond(0.85 * radius, axes, c->dimensions), unseen_volume(c->job));
}

/* What the points have missed of the chosen term. See mass_in_terms. */
GI_OUTLINE double mass_in_term(climb *c, const samples *seen, double allowed, double ceiling) {
    int axes = 0;
    mode m = find_mode(c, &axes);
    if (c->best.height == -INFINITY || (c->is_local && !(beyond_samples(c, seen) > 0)))
        return 0;
    const double volume = unseen_volume(c->job), unit = GI_LN2 * seen->exponent;
    double radius = radius_of(c), log_height = c->best.height + radius * radius / 2 - unit;
    double value = value_of(c->best, seen);

    /* Terms may cancel, so one counts for no more than the integrand allows. If it grows as far as
     * the scores reach and the integrand overflows there, it is left to qmc/singularity.h. */
    double log_cap = gi_greater(log_height - gi_fn_log(fabs(value) + seen->size), 0);
    if (GI_NESTS && isfinite(value) && beyond_samples(c, seen) > seen->range)
        log_cap = log_height - gi_fn_log(fabs(value)); /* the term is only a slice of an integral */
    EACH_AXIS(j) {
        if (!isfinite(value) && fabs(c->z[j]) == GI_FARTHEST_SCORE)
            return 0;
    }
    double mass = m.unseen > SEEN_WELL ? 2 * m.unseen * gi_fn_exp(m.log_mass - unit - log_cap) : 0;
    if (c->best.margin < INFINITY) {
        double height = gi_fn_exp(log_height - log_cap), jump = surprise(c, seen, radius);
        if (gi_fn_ndtr(-radius) < 8 * volume)
            mass *= gi_lesser(gi_greater(0, jump / height), 1);
        else if (!(jump > 0)) /* an oblique boundary through the top makes the fit too narrow */
            mass =
                gi_lesser(mass, gi_greater(gi_lesser(height, seen->range) - allowed, 0) * volume);
        /* At the foot of a ramp the integrand allows little, but the jump has been measured. */
        height = jump < INFINITY ? gi_lesser(jump, gi_fn_exp(log_height)) : height;
        mass = gi_greater(height * rare_volume(c, radius, axes) - allowed * volume, mass);
    }
    if ((m.is_ridge || m.is_unresolved) && ceiling == INFINITY && is_pole(c))
        return mass;
    if (m.is_ridge && c->best.margin == INFINITY) {
        double sheet = gi_lesser(16 * c->scale[narrowest(c)], volume); /* it may fold a few times */
        mass = gi_greater(gi_lesser(gi_fn_exp(log_height), beyond_samples(c, seen)) * sheet, mass);
    }
    return m.is_unresolved && !is_pole(c) ? gi_greater(volume * ceiling, mass) : mass;
}

/* The same, for a climb from the middle. If that is the top of other terms too, as with spikes at 0
 * in each axis, the climb ends on their product. So a second one starts beside it. */
GI_INLINE double mass_from_middle(climb *c, const samples *seen, double allowed, double ceiling) {
    const double mass = mass_in_term(c, seen, allowed, ceiling);
    if (c->probe.chosen < 0 || c->probes_left <= 0 || radius_of(c) > 0.01 || !is_narrow(c))
        return mass;
    climb_start(c, c->probe.chosen, 0);
    EACH_AXIS(j) c->z[j] = 0.3 * scattered(1, j) + 0.01;
    c->best = visit(c, 0);
    return gi_greater(mass_in_term(c, seen, allowed, ceiling), mass);
}

/* A table or a rounding has no one boundary to climb to. So this sums what passes the samples along
 * the ray on which its argument changes fastest, from where the points thin out. */
GI_OUTLINE double mass_past_lookup(climb *c, const samples *seen, int64_t lookup) {
    c->probe.watched = lookup;
    EACH_AXIS(j) c->z[j] = 0.01;
    survey_boundary(c);
    c->probe.watched = -1;
    double mass = 0;
    GI_NO_UNROLL
    for (int k = 0; k < 80; k++) {
        const double t = 0.25 * k - 9.875;
        double volume = gi_fn_ndtr(0.25 - fabs(t)) - gi_fn_ndtr(-fabs(t));
        if (volume < 2 * unseen_volume(c->job)) {
            c->best = visit(c, t);
            mass += isfinite(c->best.value) ? volume * gi_greater(beyond_samples(c, seen), 0) : 0;
        }
    }
    return mass;
}

/* The sum over the terms, or over the integrand as one if `is_whole`. The error allows for a step
 * of the height `allowed` already, and nothing passes the samples by more than `ceiling`. */
GI_OUTLINE double mass_in_terms(const gi_cube_job *job, const gi_closure *closure, double *work,
                                const samples *seen, bool is_whole, double allowed,
                                double ceiling) {
    climb state, *c = &state;
    climb_prepare(c, job, closure, work);
    double mass = 0;
    GI_NO_UNROLL
    for (int part = 0; part < PARTS; part++) {
        c->output = seen->first + part;
        c->probes_left = 0;
        climb_start(c, -1, 0);
        /* The least that is of use may take longer than the job allows, but not much. */
        const double least = 3 * (double)(c->probe.offered + c->dimensions) + 600;
        const int64_t terms = least <= 5.0 * job->probes + 600 ? c->probe.offered : 0;
        double wanted = gi_greater(2500.0 * (c->dimensions + 2), sample_count(job) / 8);
        c->probes_left = (int)gi_greater(gi_lesser(wanted, job->probes), terms > 0 ? least : 0);
        shortlist list;
        make_shortlist(c, terms, gi_fn_log(seen->size) + GI_LN2 * seen->exponent, &list);
        GI_NO_UNROLL
        for (int k = is_whole ? -1 : 0; k < list.count; k++) {
            climb_start(c, k < 0 ? -1 : list.term[k], 0);
            if (c->best.violation > 0 && k >= 0) /* one ray, whatever the others have taken */
                c->probes_left = (int)gi_max(c->probes_left, c->dimensions + 100);
            if (c->probes_left > 0)
                mass += mass_from_middle(c, seen, allowed, ceiling);
        }
        /* Several rays or starts may meet the same mass, so only the worst counts. */
        double worst = 0;
        GI_NO_UNROLL
        for (int64_t k = 0;
             GI_HAS_LOOKUPS && k < gi_min(c->probe.lookups, STARTS) && c->probes_left > 0; k++)
            worst = gi_greater(mass_past_lookup(c, seen, k), worst);
        GI_NO_UNROLL
        for (int start = 1; GI_HAS_WELLS && start <= STARTS && c->probes_left > 0; start++) {
            climb_start(c, -1, start);
            worst = gi_greater(mass_in_term(c, seen, allowed, ceiling), worst);
        }
        mass += worst;
    }
    return mass;
}

#endif
