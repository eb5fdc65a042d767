/* What the guard's bounds need for a system of ODEs: see gpuint/_codegen/step_enclosure.py. */
#ifndef GI_ODE_BOUNDS_H
#define GI_ODE_BOUNDS_H

#include "function/bounds.h"

/* More marks, of a quotient whose divisor and dividend may both vanish. */
enum {
    GI_MAY_CANCEL = 1024, /* they may do so together */
    GI_POLE = 2048,       /* they are known not to */
};

enum { GI_MAY_FIRE = 8192 }; /* and of an event that could reach 0 unseen */

/* 1 if a switch may lie within the range, and else 0. */
GI_INLINE gi_bound gi_bound_switches(gi_bound u) {
    return gi_bound_exactly(u.doubt >= GI_TINY && gi_nearest(u, 0) < GI_HUGE);
}

/* A step's stages lie far apart, as the guard's rules count that. */
GI_INLINE gi_bound gi_bound_of_times(double a, double b) {
    return gi_bound_marked(gi_bound_along(a, b), GI_SPARSE);
}

/* The cubic of ode/dense.h, from y and three terms. It lies between its Bezier control points. */
GI_OUTLINE gi_bound gi_bound_of_cubic(const double *y, int64_t stride) {
    const double first = y[0], rise = y[stride], early = y[2 * stride], late = y[3 * stride];
    const double second = first + (rise + early) / 3, third = first + (2 * rise + early + late) / 3;
    const double last = first + rise;
    gi_bound u = gi_bound_plain(gi_least_of(first, second, third, last),
                                gi_most_of(first, second, third, last), 0);
    return gi_bound_marked(gi_bound_with_ends(u, first, last), GI_SPARSE);
}

/* Apart from its doubt, a value is as smooth as its samples show. A quartic passes those at nine
 * of Chebyshev's points by a fifth of their range at most. */
GI_BOUND_FORM gi_bound gi_bound_tightened(gi_bound u, gi_bound least, gi_bound most) {
    const double margin = (most.hi - least.lo) / 4 + 2 * u.doubt;
    const double lo = gi_greater(least.lo - margin, u.lo), hi = gi_lesser(most.hi + margin, u.hi);
    return lo <= hi ? gi_bound_of(lo, hi, u.doubt) : u;
}

/* Returns the doubt of one of f's values, and collects its marks. */
GI_BOUND_FORM double gi_doubt_of(gi_bound u, int *marks) {
    *marks |= u.marks;
    return gi_narrowed(u.doubt);
}

GI_INLINE int gi_marks_of_event(gi_bound u) {
    const double range = u.hi - u.lo;
    const bool is_doubted = u.doubt >= GI_TINY && (u.doubt > 0x1p-40 * range || range == INFINITY);
    return u.marks | (u.lo <= 0 && u.hi >= 0 && is_doubted ? GI_MAY_FIRE : 0);
}

/* The image of u under a power or a reciprocal, which are singular at 0. An error estimate can
 * vanish by chance over a step in which u changes severalfold, so then all of it is in doubt. */
GI_BOUND_FORM gi_bound gi_bound_beside_pole(gi_bound image, gi_bound u) {
    return gi_size(u) > 3 * gi_nearest(u, 0) ? gi_bound_of(image.lo, image.hi, INFINITY) : image;
}

/* The choices, given the difference of their operands. */
#define gi_bound_less_by gi_bound_less
#define gi_bound_less_equal_by gi_bound_less_equal
#define gi_bound_equal_by gi_bound_equal
#define gi_bound_maximum_by gi_bound_maximum
#define gi_bound_minimum_by gi_bound_minimum

/* `is_removable` is 1 or 0, as gpuint/_passes/singularities.py finds it, or else -1. A pole beside
 * a zero can lie between the stages, so only a quotient that is known to be 0 / 0 is trusted. */
GI_OUTLINE gi_bound gi_bound_quotient(gi_bound a, gi_bound b, gi_bound is_removable) {
    const gi_bound y = gi_bound_multiply(a, gi_bound_beside_pole(gi_bound_reciprocal(b), b));
    const bool is_near_zero = gi_nearest(a, 0) <= gi_size(a) / 2;
    if (is_removable.lo > 0 && is_near_zero && a.doubt + b.doubt == 0)
        return gi_bound_of(y.lo, y.hi, 0);
    const bool both_vanish = gi_nearest(a, 0) == 0 && gi_nearest(b, 0) == 0;
    return gi_bound_marked(y, !both_vanish ? 0 : is_removable.lo == 0 ? GI_POLE : GI_MAY_CANCEL);
}

#endif
