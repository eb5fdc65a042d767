/* A box, and what the guard says of it. For quad/measure_boxes.cu, after the generated header. */
#ifndef GI_QUAD_BOX_GUARD_H
#define GI_QUAD_BOX_GUARD_H

#include "function/bounds.h"
#include "quad/job.h"

enum { DIMS = GI_DIMENSIONS, PARTS = gi_parts_top };

typedef struct {
    double lower[DIMS], upper[DIMS];
} box;

/* What the guard needs besides a box. */
typedef struct {
    const gi_function_job *job;
    gi_closure_top closure;
    double span[DIMS]; /* of the whole range */
    gi_budget budget;
} problem;

/* Bounds of the integrand over a region, each times its volume. */
typedef struct {
    double doubt, range;
    double least, most;           /* of its size */
    double wide_doubt, wide_most; /* as codes of function/wide.h */
    int marks;
} extent;

GI_INLINE bool is_tail(const box *b, int d) {
    return isinf(b->lower[d]) || isinf(b->upper[d]);
}

GI_INLINE double width_of(const box *b, int d) {
    return is_tail(b, d) ? gi_tail_scale(isinf(b->lower[d]) ? b->upper[d] : b->lower[d])
                         : b->upper[d] - b->lower[d];
}

/* A volume is never 0, though it may underflow. */
GI_INLINE double times_volume(double size, double volume) {
    return size == INFINITY ? size : gi_times(size, volume);
}

GI_OUTLINE extent enclose_region(const problem *p, const gi_bound *x, bool is_closed) {
    gi_bound parts[PARTS];
    gi_samples none = gi_no_samples();
    double volume = 1;
    for (int d = 0; d < DIMS; d++) {
        volume = gi_times(volume, x[d].hi - x[d].lo);
        none.share = (float)gi_within(3 * (x[d].hi - x[d].lo) / p->span[d], none.share, 3);
    }
    none.is_closed = is_closed;
    gi_enclose_top(p->job, &p->closure, x, none, 0, parts);
    gi_bound f = gi_bound_of_parts(parts, PARTS);
    double range = 0;
    for (int part = 0; part < PARTS; part++)
        range = gi_wide_sum(range, gi_wide_sum(parts[part].hi, -parts[part].lo));
    const double doubt = times_volume(f.doubt, volume), most = times_volume(gi_size(f), volume);
    extent sums = {gi_narrowed(doubt),
                   gi_narrowed(times_volume(range, volume)),
                   gi_narrowed(gi_times(gi_nearest(f, 0), volume)),
                   gi_narrowed(most),
                   doubt,
                   most,
                   f.marks};
    return sums;
}

GI_INLINE gi_bound range_of(double a, double b) {
    return gi_bound_with_ends(gi_bound_along(a, b), NAN, NAN);
}

/* An axis without its faces. */
GI_INLINE gi_bound inside_of(const box *b, int d) {
    double a = b->lower[d], z = b->upper[d];
    return range_of(isinf(a) ? -GI_FARTHEST : a + gi_lesser(gi_least_inset(a), (z - a) / 4),
                    isinf(z) ? GI_FARTHEST : z - gi_lesser(gi_least_inset(z), (z - a) / 4));
}

/* The place on an axis that is `depth` octaves on the way to its infinite end, or to its face at 0.
 */
GI_INLINE double place_at_depth(const box *b, int d, int depth) {
    gi_bound x = inside_of(b, d);
    if (!is_tail(b, d))
        return gi_within(ldexp(b->lower[d] == 0 ? x.hi : x.lo, -depth), x.lo, x.hi);
    double distance = depth ? ldexp(width_of(b, d), depth) : 0;
    return gi_within(isinf(b->upper[d]) ? x.lo + distance : x.hi - distance, x.lo, x.hi);
}

GI_INLINE bool is_far_out(const problem *p, const box *b, int axes, int depth) {
    bool is_far = false;
    for (int d = 0; d < DIMS; d++)
        is_far = is_far ||
                 (axes >> d & is_tail(b, d) && ldexp(width_of(b, d), depth) > 0x1p40 * p->span[d]);
    return is_far;
}

enum { THINNEST = 4, MOST_SHELLS = 400 };

/* A walk along some axes through shells, each as thick as leaves its doubt negligible. */
typedef struct {
    int axes; /* as bits */
    int near, thickness, count;
    double doubt;
} walk;

/* The side of the present shell that is outermost on one axis. Returns false if it is empty. */
GI_OUTLINE bool shell_side(const box *b, const walk *w, int outer, box *side) {
    *side = *b;
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        if (w->axes >> d & 1) {
            double from = place_at_depth(b, d, d == outer ? w->near : 0),
                   to = place_at_depth(b, d, w->near + w->thickness);
            side->lower[d] = gi_lesser(from, to);
            side->upper[d] = gi_greater(from, to);
        }
    }
    return w->axes >> outer & 1 && side->lower[outer] < side->upper[outer];
}

/* `sparse` has a bit for each axis on which the samples lie far apart. */
GI_OUTLINE double doubt_in_side(const problem *p, const box *side, const walk *w, int sparse) {
    gi_bound x[DIMS];
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        x[d] = w->axes >> d & 1 ? range_of(side->lower[d], side->upper[d]) : inside_of(side, d);
        x[d].marks |= (sparse >> d & 1) * GI_SPARSE;
    }
    return enclose_region(p, x, false).doubt;
}

GI_INLINE bool is_small(const problem *p, const walk *w, double shell) {
    return shell <= gi_greater(p->budget.negligible / 16, w->doubt / 64);
}

/* Counts a shell's doubt, or tries a thinner one. Returns false once the sum is too large. */
GI_INLINE bool step_on(const problem *p, walk *w, double shell) {
    const bool is_passed = is_small(p, w, shell);
    if (!is_passed && w->thickness > THINNEST) {
        w->thickness /= 2;
    } else {
        w->doubt += shell;
        w->near += w->thickness;
        w->thickness *= is_passed ? (shell == 0 ? 4 : 2) : 1;
    }
    return w->doubt <= p->budget.tolerance && ++w->count < MOST_SHELLS;
}

/* The doubt in shells towards the faces at 0. It is infinite if it is above the tolerance. */
GI_OUTLINE double doubt_near_zeros(const problem *p, const box *b, int zeros, int sparse) {
    walk w = {zeros, 0, THINNEST, 0, 0};
    for (;;) {
        double shell = 0;
        bool is_last = true;
        GI_NO_UNROLL
        for (int outer = 0; outer < DIMS; outer++) {
            box side;
            if (shell_side(b, &w, outer, &side)) {
                shell += doubt_in_side(p, &side, &w, sparse);
                is_last = false;
            }
        }
        if (is_last)
            return w.doubt;
        if (!step_on(p, &w, shell))
            return INFINITY;
    }
}

/* The same towards infinity. Far out, a singular face at 0 must not keep a tail in doubt. */
GI_OUTLINE double doubt_in_tails(const problem *p, const box *b, int tails, int zeros) {
    walk w = {tails, 0, THINNEST, 0, 0};
    for (;;) {
        const bool is_far = is_far_out(p, b, tails, w.near);
        double shell = 0;
        bool is_last = true;
        GI_NO_UNROLL
        for (int outer = 0; outer < DIMS; outer++) {
            box side;
            if (!shell_side(b, &w, outer, &side))
                continue;
            int sparse = (w.near + w.thickness > THINNEST) << outer;
            double doubt = doubt_in_side(p, &side, &w, sparse);
            if (is_far && zeros && !is_small(p, &w, doubt))
                doubt = gi_lesser(doubt_near_zeros(p, &side, zeros, sparse), doubt);
            shell += doubt;
            is_last = false;
        }
        /* Where even thin shells overflow so far out, the bounds can tell nothing. */
        bool is_blind = shell == INFINITY && w.thickness == THINNEST && gi_has_mass(&p->budget);
        if (is_last || (is_blind && is_far))
            return w.doubt;
        if (!step_on(p, &w, shell))
            return INFINITY;
    }
}

/* A box whose enclosure `strict` is in doubt may yet be singular only on a face, or be cleared in
 * shells. */
GI_OUTLINE void enclose_closely(const problem *p, const box *b, extent *strict) {
    gi_bound x[DIMS];
    int tails = 0, zeros = 0;
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        x[d] = range_of(b->lower[d], b->upper[d]);
        tails |= is_tail(b, d) << d;
        zeros |= (!is_tail(b, d) && (b->lower[d] == 0 || b->upper[d] == 0)) << d;
    }
    if (!tails) {
        extent lenient = enclose_region(p, x, true);
        if (lenient.marks & GI_SINGULAR &&
            lenient.doubt <= gi_lesser(p->budget.negligible, strict->doubt)) {
            *strict = lenient;
            return;
        }
    }
    double doubt = tails ? doubt_in_tails(p, b, tails, zeros)
                   : zeros && strict->doubt > p->budget.tolerance ? doubt_near_zeros(p, b, zeros, 0)
                                                                  : INFINITY;
    if (doubt < strict->doubt && zeros && (!tails || is_far_out(p, b, tails, 0)))
        strict->marks |= GI_SPARSE;
    strict->doubt = gi_lesser(doubt, strict->doubt);
}

/* With GI_SINGULAR, the doubt leaves out a singular face or corner. With GI_SPARSE, f is smooth
 * only in the logarithm of the distance from a face. In both cases the rule may miss mass there. */
GI_OUTLINE extent enclose(const problem *p, const box *b) {
    gi_bound x[DIMS];
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++)
        x[d] = inside_of(b, d);
    extent strict = enclose_region(p, x, false);
    strict.marks &= ~(GI_SINGULAR | GI_SPARSE);
    if (strict.doubt > p->budget.negligible)
        enclose_closely(p, b, &strict);
    return strict;
}

#endif
