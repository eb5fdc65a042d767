/* Climbing to where one term of qmc/term.h has most of its mass. For qmc/modes.h and
 * qmc/transitions.h.
 *
 * The search is in normal scores, z = ndtri(u), where the points are a standard normal sample, and
 * it maximises the term times that density. So a mode's top and the design point of a rare region
 * are found alike. The scores also reach u = 1e-149, far beyond any point. It takes line searches
 * by Brent's method, along directions that are made conjugate where the axes are not. */
#ifndef GI_QMC_CLIMB_H
#define GI_QMC_CLIMB_H

#include "qmc/job.h"
#include "qmc/look.h"
#include "qmc/term.h"

/* What is known of a point. Less violation is better, and then a greater height. */
typedef struct {
    double violation, height; /* the logarithm of the term, less |z|^2 / 2 */
    double ungated;           /* the height, even where there is a violation */
    double margin;
    double value; /* the integrand's own */
    bool is_chosen;
} spot;

typedef struct {
    const gi_cube_job *job;
    const gi_closure *closure;
    gi_probe probe;
    int dimensions, output, probes_left;
    bool is_local;    /* whether it keeps to the top that is nearest to its start */
    bool keeps_signs; /* and whether it stays where no score's sign is opposite to that in `own` */
    spot best;
    double *z;         /* where that is */
    double *direction; /* of the line in hand */
    double *scale; /* for each of the basis, the length in which the height changes by about 1 */
    double *spare, *slope;
    double *own;               /* two more vectors, for the caller */
    double *basis, *curvature; /* a row for each direction; null in too many dimensions */
} climb;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares j
#define EACH_AXIS(j) GI_NO_UNROLL for (int j = 0; j < c->dimensions; j++)

GI_INLINE void climb_prepare(climb *c, const gi_cube_job *job, const gi_closure *closure,
                             double *work) {
    const int64_t d = job->dimensions;
    double *own = work + job->materialised * GI_BOUND_WORDS;
    c->job = job;
    c->closure = closure;
    c->dimensions = (int)d;
    c->probe.materialised = work;
    c->keeps_signs = false;
    c->probe.watched = -1;
    c->probe.key = 0;
    c->probe.followed = -1;
    c->probe.level = c->probe.tolerance = 0;
    c->probe.ranking = 0;
    c->probe.z = own;
    c->probe.u = own + d;
    c->probe.rest = own + 2 * d;
    c->z = own + 3 * d;
    c->direction = own + 4 * d;
    c->scale = own + 5 * d;
    c->spare = own + 6 * d;
    c->slope = own + 7 * d;
    c->own = own + 8 * d;
    c->basis = d <= GI_MOST_CONJUGATE ? own + GI_CLIMB_VECTORS * d : 0;
    c->curvature = d <= GI_MOST_CONJUGATE ? c->basis + d * d : 0;
    EACH_AXIS(j) c->probe.z[j] = NAN;
}

GI_INLINE double score_at(const climb *c, int j, double t) {
    return gi_within(c->z[j] + t * c->direction[j], -GI_FARTHEST_SCORE, GI_FARTHEST_SCORE);
}

/* Puts the probe at z + t direction, and gives the square of its distance from the middle. One
 * thread of a GPU waits for each load in turn, so this takes as few as it can. */
GI_INLINE double place_probe(climb *c, double t) {
    const double *from = c->z, *direction = c->direction;
    double *placed = c->probe.z, *u = c->probe.u, *rest = c->probe.rest, squares = 0;
    const int d = c->dimensions;
    GI_NO_UNROLL
    for (int j = 0; j < d; j++) {
        const double before = placed[j], unclipped = from[j] + t * direction[j];
        const double z = gi_within(unclipped, -GI_FARTHEST_SCORE, GI_FARTHEST_SCORE);
        if (z != before) {
            double tail = gi_fn_ndtr(-fabs(z));
            placed[j] = z;
            u[j] = z < 0 ? tail : 1 - tail;
            rest[j] = z < 0 ? 1 - tail : tail;
        }
        squares += unclipped * unclipped;
    }
    return squares;
}

/* How far the scores are from taking a sign that the climb must not. */
GI_INLINE double clearance(const climb *c, const double *z) {
    double least = INFINITY;
    for (int j = 0; GI_HAS_TAILS && c->keeps_signs && j < c->dimensions; j++)
        least = c->own[j] != 0 ? gi_lesser(z[j] * c->own[j], least) : least;
    return least;
}

/* Evaluates the term at z + t direction. */
GI_OUTLINE spot visit(climb *c, double t) {
    gi_probe *probe = &c->probe;
    double squares = place_probe(c, t), out[GI_OUTPUTS];
    gi_term terms[GI_OUTPUTS];
    probe->offered = probe->lookups = probe->transitions = 0;
    gi_probe_cube(&c->job->function, c->closure, probe, out, terms);
    c->probes_left--;
    gi_term term = terms[c->output];
    double height = clearance(c, probe->z) < 0 ? -INFINITY : term.log - squares / 2;
    spot s;
    s.violation = gi_lesser(term.violation, INFINITY);
    s.ungated = height;
    s.margin = term.margin;
    s.value = out[c->output];
    s.is_chosen = term.is_chosen;
    s.margin = GI_HAS_LOOKUPS && probe->watched >= 0 ? probe->key : s.margin;
    if (GI_HAS_TRANSITIONS && probe->followed >= 0) { /* its key stands in for the term's gate */
        s.margin = probe->key - probe->level;
        s.violation = gi_greater(gi_lesser(fabs(s.margin), INFINITY) - probe->tolerance, 0);
        height = -squares / 2;
    }
    s.height = height < INFINITY && s.violation == 0 ? height : -INFINITY;
    return s;
}

GI_INLINE double value_of(spot at, const samples *seen) {
    return GI_IS_LOG ? gi_fn_exp(at.value - GI_LN2 * seen->exponent) : at.value;
}

/* With a mixture, `seen` holds weights, and `at` must be the last spot visited. */
GI_INLINE double beyond_samples_at(const climb *c, spot at, const samples *seen) {
    int part = c->output - seen->first;
    double value = value_of(at, seen), density = 1;
#ifdef GI_ADAPTS
    density = gi_fn_exp(log_density_at(c->job, c->probe.z, c->probe.materialised));
#endif
    return gi_greater(value - seen->most[part] * density, seen->least[part] * density - value);
}

GI_INLINE bool is_better(spot a, spot b) {
    return a.violation != b.violation ? a.violation < b.violation : a.height > b.height;
}

GI_INLINE void climb_move(climb *c, double t, spot there) {
    EACH_AXIS(j) c->z[j] = score_at(c, j, t);
    c->best = there;
}

GI_INLINE void aim(climb *c, int k) {
    EACH_AXIS(j) c->direction[j] = c->basis ? c->basis[k * c->dimensions + j] : j == k;
}

/* A score for each start and axis. Starts come in opposite pairs, and spread ever wider. */
GI_INLINE double scattered(int start, int j) {
    int pair = (start + 1) / 2;
    double turns = pair * (j + 1) * (0.7548776662 + 0.5698402910 * j);
    double reach = GI_HAS_TAILS ? 1.3 + 0.105 * pair * pair : 1 + 0.2 * pair;
    double share = pair % 2 ? 2 * (turns - floor(turns)) - 1 : 1;
    return start % 2 ? reach * share : -reach * share;
}

/* Starts on a term. Start 0 is the middle of the cube. */
GI_OUTLINE void climb_start(climb *c, int64_t term, int start) {
    c->probe.chosen = term;
    c->is_local = start > 0;
    c->keeps_signs = false;
    EACH_AXIS(j) {
        c->z[j] = c->is_local ? scattered(start, j) : 0;
        c->direction[j] = 0;
        c->scale[j] = 0.5;
        for (int k = 0; c->basis && k < c->dimensions; k++)
            c->basis[j * c->dimensions + k] = j == k;
    }
    c->best = visit(c, 0);
}

typedef struct {
    double t;
    spot at;
} station;

GI_INLINE station station_at(climb *c, double t) {
    station s = {t, visit(c, t)};
    return s;
}

/* Whether nothing is to be gained between the best station and an end of its bracket. */
GI_INLINE bool is_closed(station best, station end) {
    double gap = fabs(end.t - best.t);
    if (gap <= 0x1p-52 * fabs(best.t) + 1e-18)
        return true;
    if (best.at.violation > 0)
        return !(end.at.violation > 1.001 * best.at.violation);
    if (best.at.height == -INFINITY)
        return true;
    return end.at.height == -INFINITY && end.at.violation > 0
               ? gap < 0.01
               : best.at.height - end.at.height < 0.5 + 0x1p-50 * fabs(best.at.height);
}

/* A local climb's longest step from `t`. On an infinite range that changes x by about a quarter. */
GI_INLINE double stride(const climb *c, double t) {
    if (!(GI_HAS_WELLS && c->is_local))
        return INFINITY;
    double along = t;
    EACH_AXIS(j) along += c->z[j] * c->direction[j];
    return 0.25 / (1 + gi_lesser(fabs(along), 8));
}

/* Brackets the best of the stations at growing multiples of `step` to each side. A scan goes on
 * where the way leads down, as far as the scores reach. */
GI_INLINE void bracket(climb *c, double step, bool scans, station ends[2], station *best) {
    const station middle = *best;
    step = gi_lesser(step, stride(c, 0));
    GI_NO_UNROLL
    for (int side = 0; side < 2 && (scans || best->t == 0); side++) {
        station last = middle;
        GI_NO_UNROLL
        for (double t = side ? step : -step; fabs(last.t) < 2 * GI_FARTHEST_SCORE;
             t += scans ? t : gi_clamp(3 * t, stride(c, t))) {
            station next = station_at(c, t);
            if (is_better(next.at, best->at)) {
                ends[!side] = last;
                ends[side] = *best = next;
            } else if (best->t == last.t) {
                ends[side] = next;
            }
            last = next;
            if (best->t != t && (!scans || fabs(t) >= (GI_HAS_TAILS ? 16 : 8)))
                break;
        }
    }
}

/* Where the parabola through three stations peaks, and its `width`, or else NaN. */
GI_INLINE double vertex(station a, station b, station d, double *width) {
    bool is_shut = a.at.violation > 0;
    double rise_b = is_shut ? a.at.violation - b.at.violation : b.at.height - a.at.height;
    double rise_d = is_shut ? a.at.violation - d.at.violation : d.at.height - a.at.height;
    double slope_b = rise_b / (b.t - a.t), slope_d = rise_d / (d.t - a.t);
    double bend = (slope_b - slope_d) / (d.t - b.t);
    *width = sqrt((is_shut ? 5e-4 * a.at.violation : 0.25) / bend);
    return bend > 0 && bend < INFINITY ? (a.t + b.t) / 2 + slope_b / (2 * bend) : NAN;
}

/* Moves to the best point on the line, and returns the width of its last bracket. */
GI_OUTLINE double search_line(climb *c, double step, bool scans) {
    if (c->probes_left <= 0)
        return step;
    station best = {0, c->best}, ends[2] = {best, best};
    bracket(c, step, scans, ends, &best);
    bool is_upper_better = is_better(ends[1].at, ends[0].at);
    station second = ends[is_upper_better], third = ends[!is_upper_better];
    double moves[2] = {INFINITY, INFINITY};
    GI_NO_UNROLL
    for (int trial = 0; trial < 80; trial++) {
        double room[2];
        for (int side = 0; side < 2; side++)
            room[side] = is_closed(best, ends[side]) ? 0 : ends[side].t - best.t;
        if (room[0] == 0 && room[1] == 0)
            break;
        double width, wider = room[room[1] > -room[0]];
        double move = vertex(best, second, third, &width) - best.t;
        bool is_there = fabs(move) < width / 2;
        move = is_there ? copysign(gi_greater(width, 0x1p-52 * fabs(best.t)), wider) : move;
        bool converges = is_there ? trial % 4 != 3 : fabs(move) < moves[1] / 2;
        if (!(converges && move > 0.9 * room[0] && move < 0.9 * room[1]))
            move = 0.382 * wider;
        moves[1] = moves[0];
        moves[0] = fabs(move);
        station next = station_at(c, best.t + move);
        if (is_better(next.at, best.at)) {
            ends[move < 0] = best;
            third = second;
            second = best;
            best = next;
        } else {
            ends[move > 0] = next;
            bool is_second = is_better(next.at, second.at);
            third = is_second ? second : is_better(next.at, third.at) ? next : third;
            second = is_second ? next : second;
        }
    }
    climb_move(c, best.t, best.at);
    return gi_within((ends[1].t - ends[0].t) / 2, 1e-17, 1);
}

/* Far out on an infinite range the map's slope rises to both sides, and may lead to the wrong one.
 */
GI_INLINE void try_mirrors(climb *c) {
    EACH_AXIS(k) {
        if (fabs(c->z[k]) > 2 && c->probes_left > 0) {
            EACH_AXIS(j) c->direction[j] = j == k;
            spot mirrored = visit(c, -2 * c->z[k]);
            if (is_better(mirrored, c->best))
                climb_move(c, -2 * c->z[k], mirrored);
        }
    }
}

/* Searches along the diagonal, and then along each direction of the basis. The last of those are
 * the ones along a ridge, and the earlier ones lead back onto it where it curves. */
GI_OUTLINE void sweep(climb *c, bool scans) {
    if (c->dimensions > 1 && !c->is_local && (scans || c->best.height < -1e12)) {
        EACH_AXIS(j) c->direction[j] = 1;
        search_line(c, 0.5, true);
    }
    GI_NO_UNROLL
    for (int k = c->dimensions - 1; k >= 0 && c->probes_left > 0; k--) {
        aim(c, k);
        c->scale[k] = search_line(c, scans ? 0.5 : c->scale[k], scans);
    }
    if (GI_HAS_TAILS && !c->keeps_signs)
        try_mirrors(c);
}

/* Goes `t` along one direction and then back up along the others, and stays there if that is
 * better. Returns how much height it gained. */
GI_OUTLINE double sidestep(climb *c, int along, double t) {
    const spot before = c->best;
    EACH_AXIS(j) c->spare[j] = c->z[j];
    aim(c, along);
    climb_move(c, t, visit(c, t));
    GI_NO_UNROLL
    for (int k = c->dimensions - 1; k >= 0 && c->probes_left > 0; k--) {
        aim(c, k);
        if (k != along)
            search_line(c, c->scale[k], false);
    }
    double gain = c->best.height - before.height;
    if (!(gain > 0)) {
        EACH_AXIS(j) c->z[j] = c->spare[j];
        c->best = before;
    }
    return gain;
}

/* Follows a ridge uphill where it curves away from the longest direction. Returns whether there is
 * one: a normal distribution would fall by 8 in such a step. */
GI_INLINE bool follow_ridge(climb *c) {
    int along = 0;
    EACH_AXIS(k) along = c->scale[k] > c->scale[along] ? k : along;
    bool is_ridge = false;
    GI_NO_UNROLL
    for (int sign = -1; sign <= 1; sign += 2) {
        double gain = 1, t = 4 * c->scale[along];
        GI_NO_UNROLL
        while (gain > 0 && t < 1) {
            gain = sidestep(c, along, sign * t);
            t *= 2;
            is_ridge = is_ridge || gain > -1.5;
        }
    }
    return is_ridge;
}

/* Minus the second difference of the height along the sum of two directions, or along one. */
GI_INLINE double bend_along(climb *c, int a, int b) {
    const int d = c->dimensions;
    EACH_AXIS(j) {
        c->direction[j] = c->scale[a] * c->basis[a * d + j];
        c->direction[j] += a == b ? 0 : c->scale[b] * c->basis[b * d + j];
    }
    return 2 * c->best.height - visit(c, 0.125).height - visit(c, -0.125).height;
}

/* Makes the basis conjugate, by the LDL^T factors of the height's Hessian. That adds earlier
 * directions to later ones, so the determinant stays 1. Returns whether any has changed much. */
GI_OUTLINE bool conjugate(climb *c) {
    const int d = c->dimensions;
    if (!c->basis || c->probes_left < d * (d + 1))
        return false;
    double *h = c->curvature;
    bool has_changed = false;
    EACH_AXIS(a) {
        h[a * d + a] = c->spare[a] = bend_along(c, a, a);
        for (int b = 0; b < a; b++) {
            double cross = (bend_along(c, a, b) - c->spare[a] - c->spare[b]) / 2;
            h[a * d + b] = isfinite(cross) ? cross : 0;
        }
    }
    EACH_AXIS(a) {
        double pivot = c->spare[a];
        for (int b = 0; b < a; b++) {
            for (int k = 0; k < b; k++)
                h[a * d + b] -= h[a * d + k] * h[b * d + k] * h[k * d + k];
            h[a * d + b] = h[b * d + b] > 0 ? h[a * d + b] / h[b * d + b] : 0;
            pivot -= h[a * d + b] * h[a * d + b] * h[b * d + b];
        }
        bool is_concave = pivot > 0 && pivot < INFINITY;
        h[a * d + a] = is_concave ? pivot : 0;
        for (int b = 0; b < a && isfinite(pivot); b++) {
            double share = h[a * d + b] * c->scale[b] / c->scale[a];
            EACH_AXIS(j) c->basis[a * d + j] -= share * c->basis[b * d + j];
        }
        has_changed = has_changed || pivot < 0.9 * c->spare[a];
    }
    return has_changed;
}

/* Leaves the boundary's unit normal at z as the direction, and the part of the height's gradient
 * that lies along the boundary as the slope. Returns how many axes the boundary depends on. */
GI_OUTLINE int survey_boundary(climb *c) {
    EACH_AXIS(j) c->direction[j] = 0;
    spot here = visit(c, 0);
    double squares = 0, across = 0;
    int count = 0;
    EACH_AXIS(j) {
        c->direction[j] = 1;
        spot there = visit(c, 1e-6);
        c->direction[j] = 0;
        double opening = there.margin - here.margin, rise = (there.ungated - here.ungated) * 1e6;
        c->scale[j] = isfinite(opening) ? opening : 0;
        c->slope[j] = isfinite(rise) ? rise : 0;
        squares += c->scale[j] * c->scale[j];
        count += c->scale[j] != 0;
    }
    EACH_AXIS(j) {
        c->direction[j] = squares > 0 ? c->scale[j] / sqrt(squares) : 0;
        across += c->direction[j] * c->slope[j];
        c->scale[j] = 0.5;
    }
    EACH_AXIS(j) c->slope[j] -= across * c->direction[j];
    return count;
}

GI_INLINE double radius_of(const climb *c) {
    double squares = 0;
    EACH_AXIS(j) squares += c->z[j] * c->z[j];
    return sqrt(squares);
}

/* A region such as sum(exp(z)) > b lies farthest along its normal, and nearest along an axis. */
GI_INLINE void try_axes(climb *c) {
    const double radius = 0.9 * radius_of(c);
    const spot before = c->best;
    station best = {0, before};
    int along = 0;
    EACH_AXIS(j) {
        c->spare[j] = c->z[j];
        c->z[j] = c->direction[j] = 0;
    }
    GI_NO_UNROLL
    for (int k = 0; k < 2 * c->dimensions && c->probes_left > 0; k++) {
        c->direction[k / 2] = 1;
        station next = station_at(c, k % 2 ? -radius : radius);
        c->direction[k / 2] = 0;
        bool is_nearer =
            next.at.violation == 0 && next.at.margin > (best.t != 0 ? best.at.margin : 0);
        along = is_nearer ? k / 2 : along;
        best = is_nearer ? next : best;
    }
    if (best.t != 0) {
        c->direction[along] = 1;
        climb_move(c, best.t, best.at);
        search_line(c, 0.5, false);
    }
    if (!is_better(c->best, before)) {
        EACH_AXIS(j) c->z[j] = c->spare[j];
        c->best = before;
    }
}

/* Searches along axes stall on an oblique boundary, so this searches rays from the middle. The
 * first is the boundary's normal there, and each later one is turned uphill along the boundary, as
 * in Hasofer and Lind's iteration. A local climb keeps to its own side of the middle. Returns how
 * many axes the boundary depends on. */
GI_OUTLINE int turn_rays(climb *c) {
    int axes = 0;
    double turn = 1;
    GI_NO_UNROLL
    for (int ray = 0; ray < 24 && turn > 0.02 && c->probes_left > c->dimensions; ray++) {
        spot before = c->best;
        double radius = radius_of(c), squares = 0, longest = 0;
        EACH_AXIS(j) {
            c->spare[j] = c->z[j];
            c->z[j] = ray == 0 && !c->is_local ? 0.01 + 1e-4 * (j * 7 % 11) : c->z[j];
        }
        int count = survey_boundary(c);
        axes = count > axes ? count : axes;
        EACH_AXIS(j) squares += c->slope[j] * c->slope[j];
        bool is_top = ray > 0 && (squares < 0.1 || before.violation > 0);
        EACH_AXIS(j) {
            if (ray > 0)
                c->direction[j] =
                    c->z[j] + turn * gi_lesser(radius / sqrt(squares), 1) * c->slope[j];
            longest = gi_greater(fabs(c->direction[j]), longest);
            c->z[j] = 0;
        }
        bool searches = longest > 0 && !is_top;
        if (searches) {
            double length = 0;
            EACH_AXIS(j) {
                c->direction[j] /= longest;
                length += c->direction[j] * c->direction[j];
            }
            const double start = c->is_local ? gi_lesser(radius, 4) / sqrt(length) : 0;
            climb_move(c, start, visit(c, start));
            search_line(c, 0.5, !c->is_local);
        }
        turn *= ray == 0 || c->best.height > before.height + 0.1 ? 1 : 0.3;
        if (!searches || !is_better(c->best, before)) {
            EACH_AXIS(j) c->z[j] = c->spare[j];
            c->best = before;
        }
        if (is_top)
            break;
        if (ray == 0 && !c->is_local)
            try_axes(c);
    }
    return axes;
}

#endif
