/* Which of an inner integrand's features the outer guard need not doubt. For quad/inner.h.
 *
 * A ridge or an edge that runs all across the outer region is met by the inner integral at each
 * outer sample, and leaves the outer integrand smooth. A spot between two outer samples is not. So
 * each operation that could raise doubt is a suspect, and is enclosed again on the slices at the
 * outer region's two ends. It is excused if its feature is surely there on both. */
#ifndef GI_QUAD_SUSPECTS_H
#define GI_QUAD_SUSPECTS_H

#include "function/bounds.h"

enum { GI_MOST_SUSPECTS = 16 };

/* Sets of suspects, a bit for each. gpuint/_codegen/inner_enclosure.py finds them. */
typedef struct {
    int sharp; /* whose bounds on a slice do not overestimate */
    int switches, singular;
    int moving;                     /* which depend on the outer variables too */
    int partners[GI_MOST_SUSPECTS]; /* for each, those in the other factors of its products */
} gi_suspects;

enum { GI_LEFT_SLICE, GI_RIGHT_SLICE, GI_NO_SLICE };

/* One enclosure. It either excuses some suspects, or records what each raises by itself. */
typedef struct {
    int slice, excused;
    bool records, is_shallow;
    double slack;
    float doubt[GI_MOST_SUSPECTS]; /* in octaves, and so 0 for none. Those of a loop add up. */
    float side[GI_MOST_SUSPECTS];  /* which way a switch has gone, or a wave turns */
} gi_trial;

/* An outer value at one end. Where the ends are not known, its extremes stand in for them. */
GI_INLINE double gi_on_slice(gi_bound u, int slice) {
    bool is_known = !isnan(u.left) && !isnan(u.right);
    return slice == GI_LEFT_SLICE ? (is_known ? u.left : u.lo) : is_known ? u.right : u.hi;
}

/* An outer value as a trial takes it. */
GI_INLINE gi_bound gi_swept(const gi_trial *trial, gi_bound u) {
    if (trial->slice != GI_NO_SLICE)
        u = gi_bound_marked(gi_bound_exactly(gi_on_slice(u, trial->slice)), u.marks & GI_SPARSE);
    u.doubt = trial->records ? 0 : u.doubt;
    return gi_bound_with_ends(u, NAN, NAN);
}

/* The bound of suspect k, whose operands had the doubt `given`. */
GI_INLINE gi_bound gi_try(gi_trial *trial, int k, gi_bound u, double given, double side) {
    if (trial->records) {
        trial->doubt[k] += (float)gi_octave(u.doubt);
        trial->side[k] += (float)side;
    }
    u.doubt = trial->records || (trial->excused >> k & 1 && given < GI_TINY) ? 0 : u.doubt;
    return u;
}

/* The suspects that have raised more than `least` octaves of doubt beyond those in `other`. */
GI_INLINE int gi_raised(const gi_trial *trial, const float *other, float least) {
    int raised = 0;
    GI_NO_UNROLL
    for (int k = 0; k < GI_MOST_SUSPECTS; k++)
        raised |= (trial->doubt[k] > 0 && trial->doubt[k] - (other ? other[k] : 0) > least) << k;
    return raised;
}

/* A range of the inner variable, and its doubt times its length. */
typedef struct {
    double from, to, missed;
} gi_cell;

/* The middle, in the exponent if the ends lie orders of magnitude apart. It leans towards 1. */
GI_INLINE double gi_cell_cut(gi_cell cell) {
    double near = gi_fmin(fabs(cell.from), fabs(cell.to)), far = gi_fmax(-cell.from, cell.to);
    if (cell.from < 0 && cell.to > 0)
        return 0;
    if (64 * near > far)
        return cell.from / 2 + cell.to / 2;
    double cut = sqrt(gi_fmax(near, 0x1p-1000)) * sqrt(far);
    cut = near >= 1 ? gi_fmin(cut, 8 * near * near) : far <= 1 ? gi_fmax(cut, far * far / 8) : 1;
    return copysign(gi_within(cut, 4 * near, far / 4), cell.from + cell.to);
}

#endif
