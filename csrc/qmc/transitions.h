/* The mass that the points have missed where an operation switches or saturates. For qmc/guard.h.
 *
 * A window made of sigmoids, a saturated line or a spike in a table is no mode of any one term. But
 * it lies where a key of gpuint/_passes/transitions.py is 0, or at a knot. So this goes there, and
 * integrates what passes the samples: across the transition, on a ladder of distances that fall
 * geometrically, and then along it. Only the integrand's own values count, so terms may cancel. */
#ifndef GI_QMC_TRANSITIONS_H
#define GI_QMC_TRANSITIONS_H

#include "qmc/climb.h"
#include "qmc/divergence.h"

enum { PASSES = 4, BLOCKS = 12 }; /* over the transitions; into which a long table is cut */

#define RUNG 3.0 /* the ratio of a ladder's distances */

typedef struct {
    climb *c;
    const samples *seen;
    double negligible;   /* a mass that is not worth measuring closely */
    double mass, height; /* the sum of what this pass has found, and the highest of it */
    bool is_sharp;       /* whether any transition has been too thin for the points */
    bool stays; /* at each one for the next, so as to come to where a product's factors meet */
    double *base, *normal, *anchor;
} search;

GI_INLINE void copy_scores(const climb *c, double *to, const double *from) {
    EACH_AXIS(j) to[j] = from[j];
}

GI_INLINE double score_along(const climb *c) {
    double along = 0;
    EACH_AXIS(j) along += c->z[j] * c->direction[j];
    return along;
}

/* Moves to a root of the key on the line, by the Illinois method, if steps that grow from `step`
 * bracket one. */
GI_OUTLINE bool seek_root(climb *c, double step) {
    station a = station_at(c, 0), b = a, last[2] = {a, a};
    const bool is_above = a.at.margin > 0;
    GI_NO_UNROLL
    for (int k = 0; (b.at.margin > 0) == is_above || isnan(b.at.margin); k++) {
        if (step > 2 * GI_FARTHEST_SCORE)
            return false;
        a = last[k % 2];
        b = last[k % 2] = station_at(c, k % 2 ? -step : step);
        step *= k % 2 ? 3 : 1;
    }
    double weight = a.at.margin;
    GI_NO_UNROLL
    for (int trial = 0; trial < 100 && fabs(b.at.margin) > c->probe.tolerance / 8; trial++) {
        double share = b.at.margin / (b.at.margin - weight);
        bool halves = !(share > 0 && share < 1) || trial % 4 == 3;
        double t = b.t + (halves ? 0.5 : share) * (a.t - b.t);
        if (fabs(t - b.t) < 0x1p-52 && fabs(a.t - b.t) < 0x1p-20)
            break;
        station next = station_at(c, t);
        bool has_crossed = (next.at.margin > 0) != (b.at.margin > 0);
        weight = has_crossed ? b.at.margin : weight / 2;
        a = has_crossed ? b : a;
        b = next;
    }
    climb_move(c, b.t, b.at);
    return true;
}

/* Moves along the normal to the key's root, or else to where it comes nearest to one. */
GI_OUTLINE bool approach(search *s, double step) {
    climb *c = s->c;
    copy_scores(c, c->direction, s->normal);
    c->best = visit(c, 0);
    if (c->best.violation == 0 || seek_root(c, step))
        return true;
    search_line(c, step, false);
    return c->best.violation == 0;
}

/* The same along any axes. Returns false if the key only fades towards a face of the cube. */
GI_INLINE bool reach_transition(search *s) {
    climb *c = s->c;
    bool is_there = approach(s, 0.5);
    double before = INFINITY;
    GI_NO_UNROLL
    for (int round = 0; round < 8 && !is_there && c->best.violation < before / 2; round++) {
        before = c->best.violation;
        EACH_AXIS(k) {
            if (s->normal[k] != 0 && fabs(s->normal[k]) < 1 && c->best.violation > 0) {
                EACH_AXIS(j) c->direction[j] = j == k;
                search_line(c, 0.5, false);
            }
        }
        is_there = c->best.violation == 0;
    }
    bool is_inside = true;
    EACH_AXIS(j) is_inside = is_inside && fabs(c->z[j]) < 7;
    return is_there || is_inside;
}

GI_INLINE double excess_at(const search *s, spot at) {
    double beyond = beyond_samples_at(s->c, at, s->seen);
    return beyond > 0 && beyond < INFINITY ? beyond : 0;
}

/* The share of the points whose score lies between a + near and a + far. */
GI_OUTLINE double volume_between(double a, double near, double far) {
    if (fabs(far) < 1e-4)
        return 0.4 * gi_fn_exp(-a * a / 2) * fabs(far - near);
    double side = a + near > 0 ? -1 : 1;
    return fabs(gi_fn_ndtr(side * (a + far)) - gi_fn_ndtr(side * (a + near)));
}

typedef struct {
    double mass;
    double t, height; /* of the rung that has most of it */
} profile;

GI_INLINE profile profile_across(search *s) {
    climb *c = s->c;
    copy_scores(c, c->direction, s->normal);
    const double a = score_along(c), key = c->best.margin;
    const double flat = c->probe.tolerance + 1e-3 * fabs(key);
    profile p = {0, 0, 0};
    double most = 0;
    GI_NO_UNROLL
    for (int side = -1; side <= 1; side += 2) {
        bool is_last = false;
        GI_NO_UNROLL
        for (double t = side / (1 + fabs(a)); !is_last; t /= RUNG) {
            spot at = visit(c, t);
            is_last = !(fabs(at.margin - key) > flat) || fabs(t) < 1e-15;
            s->is_sharp = s->is_sharp || fabs(t) < 0.01;
            double height = excess_at(s, at), near = is_last ? 0 : t / sqrt(RUNG);
            double mass = height > 0 ? height * volume_between(a, near, t * sqrt(RUNG)) : 0;
            p.mass += mass;
            p.t = mass > most ? t : p.t;
            p.height = mass > most ? height : p.height;
            most = gi_greater(mass, most);
        }
    }
    return p;
}

/* The share of an axis over which a profile lasts, as the transition is followed from the anchor.
 */
GI_INLINE double extent_along(search *s, profile p, int axis) {
    climb *c = s->c;
    const double slant = s->normal[axis], length = sqrt(1 - slant * slant);
    double extent = 0, a = 0;
    EACH_AXIS(j) a += s->anchor[j] * ((j == axis) - slant * s->normal[j]) / length;
    GI_NO_UNROLL
    for (int side = -1; side <= 1; side += 2) {
        double t = side * a < 0 ? side * (1 + fabs(a)) : side / (1 + fabs(a));
        double far = copysign(INFINITY, t), share = 0;
        GI_NO_UNROLL
        while (share < 1 && fabs(t) > 1e-16) {
            EACH_AXIS(j) c->z[j] = s->anchor[j] + t * ((j == axis) - slant * s->normal[j]) / length;
            approach(s, fabs(t) / 4);
            share = excess_at(s, visit(c, p.t)) / p.height;
            share = share > 0.6 || c->probes_left <= 0 ? 1 : share;
            double near = share < 1 ? t / sqrt(RUNG) : 0;
            extent += share * volume_between(a, near, far);
            far = near;
            t /= RUNG;
        }
    }
    return extent;
}

GI_INLINE int steepest_axis(const search *s) {
    const climb *c = s->c;
    int steepest = 0;
    EACH_AXIS(j) steepest = fabs(s->normal[j]) > fabs(s->normal[steepest]) ? j : steepest;
    return steepest;
}

/* Whether the point is a pole that diverges, which an integrable one could draw qmc/singularity.h
 * away from. Where the key changes sign the pole is a sheet, and one axis crosses it. */
GI_INLINE bool is_divergent(search *s) {
    climb *c = s->c;
    copy_scores(c, c->direction, s->normal);
    bool is_sheet = visit(c, -1e-9).margin * visit(c, 1e-9).margin < 0;
    if (!(is_sheet || fabs(visit(c, 1e-9).margin) > 100 * fabs(c->best.margin)))
        return false;
    gi_region pole;
    pole.materialised = (gi_bound *)c->probe.materialised;
    gi_region_set(&pole, 0, 0);
    int axes = 0;
    EACH_AXIS(j) {
        pole.start[j] = gi_fn_ndtr(c->z[j]);
        axes |= (is_sheet ? j == steepest_axis(s) : s->normal[j] != 0) << j;
    }
    return diverges_at(c->job, c->closure, &pole, &pole, s->seen, axes, 1) ||
           diverges_at(c->job, c->closure, &pole, &pole, s->seen, axes, -1);
}

/* Whether the key turns again and again along the normal, as that of a comb does. */
GI_INLINE bool oscillates(climb *c) {
    const double a = score_along(c);
    double key = 0, rise = 0;
    int turns = 0;
    GI_NO_UNROLL
    for (int k = 0; k < 16; k++) {
        double next = visit(c, 0.21 * k - 1.6 - a).margin;
        turns += k > 1 && (next - key) * rise < 0;
        rise = next - key;
        key = next;
    }
    return turns > 2;
}

/* Goes to where the followed key is `level`, and adds the mass there, `copies` times. */
GI_OUTLINE void measure_transition(search *s, double level, double tolerance, double copies) {
    climb *c = s->c;
    c->probe.level = level;
    c->probe.tolerance = tolerance;
    copy_scores(c, c->z, s->base);
    if (!reach_transition(s)) {
        copy_scores(c, c->z, s->base);
        return;
    }
    if (GI_HAS_POLES && GI_DIMENSIONS > 0 && tolerance == 0 && !s->stays && is_divergent(s)) {
        s->mass = s->height = INFINITY;
        c->probes_left = 0;
        return;
    }
    profile p = profile_across(s);
    double mass = p.mass * copies;
    if (mass > 0 && oscillates(c)) /* its copies may fill all that the points leave */
        mass = gi_greater(p.height * unseen_volume(c->job), mass);
    const int steepest = steepest_axis(s);
    copy_scores(c, s->anchor, c->z);
    EACH_AXIS(j) {
        if (j != steepest && mass > s->negligible && c->probes_left > 0)
            mass *= extent_along(s, p, j);
    }
    copy_scores(c, c->z, s->anchor);
    if (mass > s->negligible) {
        s->mass += mass;
        s->height = gi_greater(p.height, s->height);
    }
}

GI_OUTLINE double knot_at(gi_table table, int64_t i) {
    return table.knots.data ? gi_column_at(table.knots, i) : (double)i;
}

GI_OUTLINE double knot_value(gi_table table, int64_t i) {
    if (table.terms == 0)
        return gi_column_at(table.values, i);
    return gi_piece_value(table, gi_min(i, table.count - 2), knot_at(table, i));
}

GI_INLINE double piece_width(gi_table table, int64_t piece) {
    piece = gi_max(gi_min(piece, table.count - 2), 0);
    return knot_at(table, piece + 1) - knot_at(table, piece);
}

/* Measures at the highest, the lowest and the steepest of some knots. The first two stand for all
 * the peaks, or troughs, that come half as far. */
GI_OUTLINE void measure_block(search *s, gi_table table, int64_t first, int64_t end) {
    int64_t chosen[3] = {first, first, first};
    double best[3] = {-INFINITY, -INFINITY, -INFINITY};
    GI_NO_UNROLL
    for (int64_t i = first; i < end; i++) {
        double y = knot_value(table, i), next = knot_value(table, gi_min(i + 1, table.count - 1));
        const double merits[3] = {y, -y, fabs(next - y) / piece_width(table, i)};
        for (int k = 0; k < 3; k++) {
            chosen[k] = merits[k] > best[k] ? i : chosen[k];
            best[k] = gi_greater(merits[k], best[k]);
        }
    }
    double crossings = 0;
    const double middle = (best[0] - best[1]) / 2;
    GI_NO_UNROLL
    for (int64_t i = first + 1; i < end; i++)
        crossings += (knot_value(table, i - 1) > middle) != (knot_value(table, i) > middle);
    GI_NO_UNROLL
    for (int k = 0; k < 3 && s->c->probes_left > 0; k++) {
        int64_t i = chosen[k];
        double width = gi_lesser(piece_width(table, i - 1), piece_width(table, i));
        if (k == 0 || (i != chosen[0] && i != chosen[k - 1]))
            measure_transition(s, knot_at(table, i), width / 8,
                               k < 2 ? gi_greater(crossings / 2, 1) : 1);
    }
}

/* The knots that the normal passes are cut into blocks. Those to each side make one more. */
GI_INLINE void measure_table(search *s, gi_table table) {
    climb *c = s->c;
    int64_t low = table.count, high = 0;
    GI_NO_UNROLL
    for (int t = -8; t <= 8; t += 8) {
        double key = visit(c, t).margin;
        int64_t piece = table.knots.data
                            ? gi_table_piece(table, key)
                            : (int64_t)gi_lesser(gi_greater(key, 0), (double)table.count - 1);
        low = gi_min(gi_max(piece, 0), low);
        high = gi_max(piece + 1, high);
    }
    int64_t first = 0;
    GI_NO_UNROLL
    for (int block = 0; block <= BLOCKS + 1; block++) {
        int64_t end = block > BLOCKS ? table.count : low + (high - low) * block / BLOCKS;
        if (end > first)
            measure_block(s, table, first, end);
        first = end;
    }
}

/* One pass over the sharpest transitions. */
GI_INLINE void pass_transitions(search *s) {
    climb *c = s->c;
    gi_ranking ranking;
    ranking.count = 0;
    ranking.offered = 0;
    c->probe.ranking = &ranking;
    visit(c, 0);
    c->probe.ranking = 0;
    copy_scores(c, s->base, c->z);
    GI_NO_UNROLL
    for (int k = 0; k < ranking.count && c->probes_left > 0; k++) {
        copy_scores(c, s->stays ? s->base : c->z, s->stays ? c->z : s->base);
        c->probe.followed = ranking.transition[k];
        c->probe.level = 0;
        if (survey_boundary(c) == 0)
            continue;
        copy_scores(c, s->normal, c->direction);
        if (GI_HAS_LOOKUPS && c->probe.table.count > 1)
            measure_table(s, c->probe.table);
        else
            measure_transition(s, 0, c->probe.scale / 4, 1);
    }
    c->probe.followed = -1;
    s->mass *= gi_greater((double)ranking.offered / GI_MOST_RANKED, 1);
}

/* The most that a pass finds, beyond a step of the height `allowed`. The passes start from
 * different places, since another factor may hide a feature at one. Given a `start`, there is just
 * one pass, from there. */
GI_OUTLINE double mass_at_transitions(const gi_cube_job *job, const gi_closure *closure,
                                      double *work, const samples *seen, double allowed,
                                      double error, const double *start) {
    climb state, *c = &state;
    climb_prepare(c, job, closure, work);
    search s = {c,     seen,   error / 1024,           0,       0, false,
                false, c->own, c->own + c->dimensions, c->spare};
    c->is_local = false;
    c->probe.chosen = -1;
    double mass = 0;
    GI_NO_UNROLL
    for (int part = 0; part < PARTS; part++) {
        c->output = seen->first + part;
        double wanted = gi_greater(2500.0 * (c->dimensions + 2), sample_count(job) / 8);
        c->probes_left = (int)gi_greater(gi_lesser(wanted, job->probes), 600);
        GI_NO_UNROLL
        for (int pass = 0; pass == 0 || (pass < PASSES && s.is_sharp && !start); pass++) {
            EACH_AXIS(j) {
                double spread = 0.0731 + 0.0137 * (j * 7 % 11);
                c->direction[j] = 0;
                if (pass != 2)
                    c->z[j] = pass == 1 ? 0.9 + spread : pass == 3 ? -0.9 - spread : spread;
            }
            if (start)
                copy_scores(c, c->z, start);
            s.mass = s.height = 0;
            s.stays = pass == 1 || pass == 2;
            pass_transitions(&s);
            double most = (s.height - allowed) * unseen_volume(job);
            mass = gi_greater(gi_lesser(2 * s.mass, most), mass);
        }
    }
    return mass;
}

#endif
