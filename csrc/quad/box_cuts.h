/* Where to cut a box that the guard doubts. For quad/measure_boxes.cu.
 *
 * Halving would take hundreds of splits to reach mass that lies orders of magnitude from a box's
 * own scale. So the exponent of the distance from each face is bisected, by enclosures of slabs. */
#ifndef GI_QUAD_BOX_CUTS_H
#define GI_QUAD_BOX_CUTS_H

#include "quad/box_guard.h"

/* The enclosure of a box with one axis cut down. */
GI_OUTLINE extent enclose_slab(const problem *p, const box *b, int axis, double from, double to) {
    gi_bound x[DIMS];
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        x[d] = inside_of(b, d);
        if (d == axis)
            x[d] = range_of(gi_within(from, x[d].lo, x[d].hi), gi_within(to, x[d].lo, x[d].hi));
    }
    return enclose_region(p, x, false);
}

/* The way from a finite face across the box. Octave 0 is its width, or a tail's scale. */
typedef struct {
    const problem *p;
    const box *b;
    int axis;
    double face, far, step;
    int lowest, highest; /* the octaves that float64 can follow */
} crossing;

enum { NO_OCTAVE = 9999, USUAL_OCTAVES = 6 }; /* within the last, halving does as well */

GI_INLINE double place_at(const crossing *c, int octave) {
    return c->face + ldexp(c->step, octave);
}

/* The logarithm of the most mass from an octave to a place. */
GI_OUTLINE double log_mass_from(const crossing *c, int octave, double to) {
    return gi_wide_log(enclose_slab(c->p, c->b, c->axis, place_at(c, octave), to).wide_most);
}

/* The octave beyond which nothing is left, if the integrand dies there faster than any power. */
GI_INLINE int edge_of_mass(const crossing *c) {
    const double negligible = gi_wide_log(c->p->budget.negligible);
    int alive = c->lowest, dead = c->highest;
    if (!(log_mass_from(c, dead, c->far) <= negligible))
        return NO_OCTAVE;
    while (dead - alive > 1) {
        int octave = (alive + dead) >> 1;
        *(log_mass_from(c, octave, c->far) <= negligible ? &dead : &alive) = octave;
    }
    return log_mass_from(c, dead + 4, c->far) < negligible - 100 ? dead : NO_OCTAVE;
}

GI_OUTLINE bool is_falling(const crossing *c, int octave) {
    return log_mass_from(c, octave + 1, place_at(c, octave + 2)) <
           log_mass_from(c, octave - 1, place_at(c, octave)) - 0.005;
}

/* An octave a little beyond one that has more mass than its neighbours. */
GI_INLINE int crest_of_mass(const crossing *c) {
    int rising = c->lowest, falling = c->highest;
    if (!is_falling(c, falling) || is_falling(c, rising))
        return NO_OCTAVE;
    while (falling - rising > 1) {
        int octave = (rising + falling) >> 1;
        *(is_falling(c, octave) ? &falling : &rising) = octave;
    }
    /* A power of x that falls all across the box is cut half-way in the exponent. */
    const int of_face = (int)(gi_octave(c->face) - gi_octave(c->step));
    const bool is_faint = log_mass_from(c, rising - 1, place_at(c, falling + 2)) <=
                          gi_wide_log(c->p->budget.negligible);
    if (is_faint && of_face > -USUAL_OCTAVES)
        return NO_OCTAVE;
    bool is_power = of_face < 0 && (is_faint || falling > of_face - 3) && falling < of_face + 3;
    return is_power ? (int)gi_max(of_face / 2, falling + 3) : falling + 3;
}

/* A box a little way in from its faces at 0, but for one axis. If they are singular, they would
 * make all its slabs alike. */
GI_OUTLINE box off_zeros(box b, int but) {
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        const double inset = d == but ? 0 : 0x1p-30 * width_of(&b, d);
        b.lower[d] += b.lower[d] == 0 ? inset : 0;
        b.upper[d] -= b.upper[d] == 0 ? inset : 0;
    }
    return b;
}

/* A cut that is orders of magnitude from the usual one, or NaN. */
GI_OUTLINE double cut_at_mass(const problem *p, const box *b, int d, bool is_upwards) {
    const double face = is_upwards ? b->lower[d] : b->upper[d], width = width_of(b, d);
    const double far = is_upwards ? b->upper[d] : b->lower[d], scale = gi_octave(width);
    if (isinf(face))
        return NAN;
    crossing c = {p, b, d, face, far, is_upwards ? width : -width, 0, -USUAL_OCTAVES};
    c.lowest = (int)(gi_octave(gi_greater(256 * gi_least_inset(face), 1e-269)) - scale);
    if (isinf(far))
        c.highest = (int)(gi_octave(GI_FARTHEST) - scale) - 8;
    if (c.highest <= c.lowest)
        return NAN;
    int octave = edge_of_mass(&c);
    if (octave == NO_OCTAVE)
        octave = crest_of_mass(&c);
    bool is_usual =
        octave == NO_OCTAVE || (octave > -USUAL_OCTAVES / 2 && octave < 2 * USUAL_OCTAVES);
    return is_usual ? NAN : place_at(&c, octave);
}

/* A table's knot near a cut, or NaN if there is none from a to z. There its kink lies on a face. */
GI_INLINE double knot_near(const problem *p, int d, double a, double z, double cut) {
#ifdef GI_HAS_KNOTS
    const double margin = 0x1p-30 * (z - a) + 16 * gi_least_inset(cut);
    const double starts[] = {cut - margin, a / 2 + cut / 2, a + margin};
    GI_NO_UNROLL
    for (int k = 0; k < 3 && isfinite(margin); k++) {
        const double knot = gi_next_knot_on_axis(p->job, &p->closure, d, starts[k]);
        if (knot > a + margin && knot < z - margin)
            return knot;
    }
#else
    (void)p, (void)d, (void)a, (void)z, (void)cut;
#endif
    return NAN;
}

/* The axis whose halves leave the least doubt; the next in turn, unless another is clearly better.
 * A table's doubt falls only once its knots are nearly used up, and before that it may even rise.
 */
GI_INLINE int axis_by_doubt(const problem *p, box b, int last, const extent *bound) {
    const bool is_unbounded = bound->wide_most == INFINITY;
    int best = -1;
    double least = INFINITY;
    for (int d = 0; d < DIMS; d++) { /* a tail holds nearly all the volume: take the first */
        double start = isinf(b.lower[d]) ? -b.upper[d] : b.lower[d];
        if (is_tail(&b, d) && start < least) {
            least = start;
            best = d;
        }
    }
    if (best >= 0)
        return best;
    b = is_unbounded ? off_zeros(b, -1) : b;
    GI_NO_UNROLL
    for (int k = 1; k <= DIMS; k++) {
        int d = (last + k) % DIMS;
        const double a = b.lower[d], z = b.upper[d], usual = gi_first_cut(a, z, p->span[d]);
        const double knot = knot_near(p, d, a, z, usual), cut = isnan(knot) ? usual : knot;
        double left = gi_wide_sum(enclose_slab(p, &b, d, a, cut - gi_least_inset(cut)).wide_doubt,
                                  enclose_slab(p, &b, d, cut + gi_least_inset(cut), z).wide_doubt);
        left = bound->marks & GI_ACROSS_KNOTS ? gi_lesser(bound->wide_doubt, left) : left;
        left = isnan(knot) ? left : gi_times(0.6, left);
        if (k == 1 || left < gi_times(is_unbounded ? 0.4 : 0.9, least)) {
            least = left;
            best = d;
        }
    }
    return best;
}

/* Chooses the axis, and returns the cut, or NaN for the usual one. `bound` is the box's own, and
 * `mass` what its samples show. */
GI_INLINE double split_by_doubt(const problem *p, const box *b, const extent *bound, double mass,
                                uint8_t *axis) {
    const bool is_lopsided = bound->most > gi_greater(1e3 * mass, p->budget.tolerance);
    GI_NO_UNROLL
    for (int k = 0; is_lopsided && k < 2 * DIMS; k++) {
        const int side = (2 * (*axis + 1) + k) % (2 * DIMS); /* in turn, or one might be shaved */
        double cut = cut_at_mass(p, b, side / 2, side % 2);
        if (isnan(cut) && bound->most == INFINITY) {
            const box inner = off_zeros(*b, side / 2);
            if (enclose_slab(p, &inner, 0, -INFINITY, INFINITY).most > p->budget.tolerance)
                cut = cut_at_mass(p, &inner, side / 2, side % 2);
        }
        if (!isnan(cut)) {
            *axis = (uint8_t)(side / 2);
            return cut;
        }
    }
    *axis = (uint8_t)axis_by_doubt(p, *b, *axis, bound);
    return NAN;
}

#endif
