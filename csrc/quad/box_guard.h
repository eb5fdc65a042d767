/* A box, and what the guard says of it. For quad/measure_boxes.cu, after the generated header. */
#ifndef GI_QUAD_BOX_GUARD_H
#define GI_QUAD_BOX_GUARD_H

#include "function/bounds.h"
#include "quad/job.h"

enum { DIMS = GI_DIMENSIONS, PARTS = gi_parts_top };

typedef struct {
    double lower[DIMS], upper[DIMS];
} box;

GI_INLINE bool is_tail(const box *b, int d) {
    return isinf(b->lower[d]) || isinf(b->upper[d]);
}

GI_INLINE double width_of(const box *b, int d) {
    return is_tail(b, d) ? gi_tail_scale(isinf(b->lower[d]) ? b->upper[d] : b->lower[d])
                         : b->upper[d] - b->lower[d];
}

/* The integrand's doubt, and as `hi` its range, each times the volume of the region x. */
GI_OUTLINE gi_bound enclose_region(const gi_quad_job *job, const gi_closure_top *closure,
                                   const gi_bound *x, double rim) {
    gi_bound parts[PARTS], total = gi_bound_exactly(0);
    gi_samples none = {0, -1, rim};
    gi_enclose_top(&job->function, closure, x, none, 0, parts);
    for (int p = 0; p < PARTS; p++) {
        total.hi += parts[p].hi - parts[p].lo;
        total.doubt += parts[p].doubt;
    }
    for (int d = 0; d < DIMS; d++) {
        total.hi = gi_times(total.hi, x[d].hi - x[d].lo);
        total.doubt = gi_times(total.doubt, x[d].hi - x[d].lo);
    }
    return total;
}

/* The part of a tail's axis from `near` to `far` times its scale. */
GI_INLINE gi_bound stretch_of(const box *b, int d, double near, double far) {
    double width = width_of(b, d);
    near = gi_fmax(near, gi_inset(isinf(b->upper[d]) ? b->lower[d] : b->upper[d], width) / width);
    return isinf(b->upper[d])
               ? gi_bound_of(b->lower[d] + near * width, b->lower[d] + far * width, 0)
               : gi_bound_of(b->upper[d] - far * width, b->upper[d] - near * width, 0);
}

/* The doubt of tails, in shells that each reach much farther than the last. */
GI_INLINE double doubt_in_shells(const gi_quad_job *job, const gi_closure_top *closure,
                                 const box *b, gi_bound *x) {
    double doubt = 0, near = 0, far = 16;
    GI_NO_UNROLL
    for (int shell = 0; near < 0x1p100 && doubt < INFINITY; shell++) {
        GI_NO_UNROLL
        for (int outer = 0; outer < DIMS; outer++) {
            if (!is_tail(b, outer))
                continue;
            for (int d = 0; d < DIMS; d++)
                x[d] = is_tail(b, d) ? stretch_of(b, d, d == outer ? near : 0, far) : x[d];
            doubt += enclose_region(job, closure, x, 0).doubt;
        }
        near = far;
        far *= (double)(16 << 2 * shell);
    }
    return doubt;
}

/* The same for a box. `is_singular` says that the doubt leaves out a singular face or corner. */
GI_OUTLINE gi_bound enclose(const gi_quad_job *job, const gi_closure_top *closure, box b,
                            bool *is_singular) {
    gi_bound x[DIMS];
    double rim = 0;
    bool has_tail = false;
    GI_NO_UNROLL
    for (int d = 0; d < DIMS; d++) {
        double a = b.lower[d], z = b.upper[d], low = gi_inset(a, z - a), high = gi_inset(z, z - a);
        x[d] = is_tail(&b, d) ? stretch_of(&b, d, 0, 0x1p100) : gi_bound_of(a + low, z - high, 0);
        has_tail = has_tail || is_tail(&b, d);
        rim = gi_fmax(rim, 16 * gi_fmax(low, high) / (z - a));
    }
    gi_bound strict = enclose_region(job, closure, x, 0);
    *is_singular = false;
    if (strict.doubt > 0 && has_tail) {
        strict.doubt = gi_lesser(doubt_in_shells(job, closure, &b, x), strict.doubt);
    } else if (strict.doubt > 0 && rim < 1e-6) {
        gi_bound lenient = enclose_region(job, closure, x, rim);
        *is_singular = lenient.doubt < strict.doubt;
        return lenient;
    }
    return strict;
}

/* The axis whose halves leave the least doubt; the next in turn, unless another is clearly better.
 */
GI_OUTLINE int axis_by_doubt(const gi_quad_job *job, const gi_closure_top *closure, box b,
                             int last) {
    int best = -1;
    double least = INFINITY;
    for (int d = 0; d < DIMS;
         d++) { /* a tail holds nearly all the volume: take the one that starts first */
        double start = isinf(b.lower[d]) ? -b.upper[d] : b.lower[d];
        if (is_tail(&b, d) && start < least) {
            least = start;
            best = d;
        }
    }
    if (best >= 0)
        return best;
    for (int k = 1; k <= DIMS; k++) {
        int d = (last + k) % DIMS;
        double a = b.lower[d], z = b.upper[d], cut = gi_middle(a, z), left = 0;
        GI_NO_UNROLL
        for (int half = 0; half < 2; half++) {
            b.lower[d] = half ? cut : a;
            b.upper[d] = half ? z : cut;
            bool is_singular;
            left += gi_lesser(enclose(job, closure, b, &is_singular).doubt, 1e300);
        }
        b.lower[d] = a;
        if (left < 0.9 * least) {
            least = left;
            best = d;
        }
    }
    return best;
}

#endif
