/* The mass at a box's singular faces, edges and corners, which its rule does not see, and whether a
 * tail diverges. For quad/measure_boxes.cu.
 *
 * The integrand is enclosed at points on a straight way there, each twice as many octaves deep as
 * the last. As in quad/descent.h, how its mass falls at the deepest is carried on to the end. */
#ifndef GI_QUAD_BOX_FACES_H
#define GI_QUAD_BOX_FACES_H

#include "quad/box_guard.h"
#include "quad/descent.h"

/* A way along some axes, towards the upper face on those in `upwards`. Both are sets of bits. */
typedef struct {
    int axes, upwards;
} way;

GI_INLINE double face_of(const box *b, way w, int d) {
    return w.upwards >> d & 1 ? b->upper[d] : b->lower[d];
}

/* log |f| so many e-folds along a way. It is NaN where rounding has taken f's digits. */
GI_OUTLINE double log_size_at(const problem *p, const box *b, way w, double depth) {
    gi_bound x[DIMS], parts[PARTS];
    for (int d = 0; d < DIMS; d++) {
        bool is_upper = w.axes >> d & 1 ? w.upwards >> d & 1 : isinf(b->lower[d]);
        double face = is_upper ? b->upper[d] : b->lower[d], inwards = is_upper ? -1 : 1;
        double distance = 0.382 * width_of(b, d); /* away from any line of symmetry */
        if (w.axes >> d & 1)
            distance = gi_wide_exp(gi_wide_log(width_of(b, d)) + (isinf(face) ? depth : -depth));
        double place = isinf(face) ? -inwards * distance : face + inwards * distance;
        x[d] = range_of(place, place);
    }
    gi_enclose_top(p->job, &p->closure, x, gi_shallow_samples(true), GI_EPSILON, parts);
    gi_bound f = gi_size(parts[0]) > gi_size(parts[PARTS - 1]) ? parts[0] : parts[PARTS - 1];
    double least = gi_wide_log(gi_nearest(f, 0)), most = gi_wide_log(gi_size(f));
    if (most < -3000) /* nothing is left, whatever the volume */
        return -INFINITY;
    return most - least < (f.marks & GI_OUT_OF_RANGE ? 8 : 1) ? (least + most) / 2 : NAN;
}

/* The mass along a way to finite faces, where f is well above its size at the rule's points. It is
 * infinite if it does not fall. */
GI_OUTLINE double mass_along(const problem *p, const box *b, way w) {
    double deepest = INFINITY, log_volume = 0, count = 0;
    for (int d = 0; d < DIMS; d++) {
        double log_width = gi_wide_log(width_of(b, d));
        log_volume += log_width;
        count += w.axes >> d & 1;
        if (w.axes >> d & 1)
            deepest = gi_lesser(log_width - gi_wide_log(gi_least_inset(face_of(b, w, d))), deepest);
    }
    double depth = gi_lesser(deepest - 3.5, 3.5), first = log_size_at(p, b, w, depth);
    if (log_size_at(p, b, w, deepest) < first + GI_LN2)
        return 0;
    double log_mass = first - count * depth, total = 0, rate = 1, mass = 0;
    while (depth < deepest) {
        double next = depth < 3.5 || 3 * depth > deepest ? deepest : 2 * depth,
               size = log_size_at(p, b, w, next);
        if (isnan(size))
            break;
        /* A mass that was rising may have gone on to. */
        double rise = rate < 0 ? gi_wide_exp(-rate * (next - depth)) : 1;
        total += gi_lesser(gi_times(0.7 * count * mass * (next - depth), rise), 1e290);
        if (size == -INFINITY)
            return total;
        rate = (log_mass - (size - count * next)) / (next - depth);
        log_mass = size - count * next, depth = next;
        mass = size < first + GI_LN2 ? 0 : gi_narrowed(gi_wide_exp(log_mass + log_volume));
    }
    return rate < GI_SLOWEST_RATE ? INFINITY : total + 2 * count * mass / rate;
}

/* Tries each face, and the edges and corners towards 0 and where f is largest: `rising` has the
 * axes on which that is upwards. Beyond three dimensions, these are two corners and where all faces
 * at 0 meet. */
GI_INLINE double mass_at_faces(const problem *p, const box *b, int rising) {
    int zeros = 0, to_zeros = rising;
    for (int d = 0; d < DIMS; d++) {
        zeros |= (b->lower[d] == 0 || b->upper[d] == 0) << d;
        to_zeros = b->lower[d] == 0 ? to_zeros & ~(1 << d) : to_zeros | (b->upper[d] == 0) << d;
    }
    double mass = 0;
    GI_NO_UNROLL
    for (int axes = 1; axes < 1 << DIMS; axes++) {
        const int other = axes & (axes - 1) ? rising : ~to_zeros;
        const bool is_tried =
            DIMS <= 3 || !(axes & (axes - 1)) || axes == zeros || axes == (1 << DIMS) - 1;
        for (int side = 0; is_tried && side < ((other ^ to_zeros) & axes ? 2 : 1); side++) {
            way w = {axes, side ? other : to_zeros};
            mass += mass_along(p, b, w);
        }
    }
    return mass;
}

/* Whether x f(x) has still not begun to fall at the end of float64, along a tail's axis. */
GI_INLINE bool tail_diverges(const problem *p, const box *b, int d) {
    way w = {1 << d, isinf(b->upper[d]) << d};
    double deepest = gi_wide_log(GI_FARTHEST / width_of(b, d));
    double rise = log_size_at(p, b, w, deepest) - log_size_at(p, b, w, 0.9 * deepest);
    return rise > -0.1 * deepest * (1 + GI_SLOWEST_RATE);
}

#endif
