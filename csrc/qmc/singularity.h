/* The mass at a singularity, or in a slow tail, that lies nearer to it than any point. For
 * qmc/guard.h.
 *
 * The samples leave that mass out far more often than they overstate it, so their scatter is no
 * measure of it. Halving the cube towards the enclosure's highest value cuts off one shell after
 * another. The midpoint rule sums those, and a geometric series the rest. */
#ifndef GI_QMC_SINGULARITY_H
#define GI_QMC_SINGULARITY_H

#include "qmc/divergence.h"
#include "qmc/look.h"

/* The last cuts only locate the singularity: float64 rounds their shells too coarsely to sum. */
enum { MOST_SHELLS = 44, MOST_CUTS = 50, CUT_AXES = GI_DIMENSIONS > 0 ? GI_DIMENSIONS : 1 };

/* Whether the integrand may be far larger than its samples, and either has a power or a divisor,
 * or its largest samples make much of the error. */
GI_INLINE bool may_be_singular(const gi_cube_job *job, const samples *seen, excess whole,
                               double error) {
    bool is_heavy =
        seen->spread > 1e-3 * seen->range && 8 * seen->spread * unseen_volume(job) > error;
    return whole.doubt > 0 && whole.at_most > 100 * seen->range && (GI_HAS_POLES || is_heavy);
}

/* How many times higher the enclosure is in one half of the region than in the other. */
GI_OUTLINE double contrast(const gi_cube_job *job, const gi_closure *closure, gi_region region,
                           const samples *seen, int axis, bool *is_upper) {
    region.width[axis] /= 2;
    double low = look(job, closure, &region, seen).at_most + seen->range;
    region.start[axis] += region.width[axis];
    double high = look(job, closure, &region, seen).at_most + seen->range;
    *is_upper = high > low;
    return gi_greater(*is_upper ? high / low : low / high, 1);
}

/* Pins each axis along which the singularity extends, so that an oblique one is met at a point. */
GI_INLINE void pin_idle_axes(const gi_cube_job *job, const gi_closure *closure, gi_region *region,
                             const samples *seen, double height) {
    GI_NO_UNROLL
    for (int axis = 0; axis < GI_DIMENSIONS && GI_DIMENSIONS > 1; axis++) {
        gi_region slice = *region;
        pin(&slice, axis);
        if (look(job, closure, &slice, seen).at_most >= 1e-3 * height)
            *region = slice;
    }
}

/* Keeps one half of the region. If the points could have missed the other, returns its mass above
 * `base`, which is the height of the last half that they cannot have missed. */
GI_OUTLINE double cut_off(const gi_cube_job *job, const gi_closure *closure, gi_region *region,
                          const samples *seen, int axis, bool is_upper, double *base) {
    region->width[axis] /= 2;
    gi_region middle = *region;
    (is_upper ? region : &middle)->start[axis] += region->width[axis];
    double volume = 1;
    for (int j = 0; j < GI_AXES; j++) {
        if (middle.width[j] != PINNED) {
            volume *= middle.width[j];
            pin(&middle, j);
        }
    }
    samples lowest = *seen;
    for (int p = 0; p < PARTS; p++)
        lowest.most[p] = seen->least[p];
    double height = look(job, closure, &middle, &lowest).at_least;
    *base = volume * crowding_at(job, &middle) > unseen_volume(job) ? height : *base;
    return volume * fabs(height - *base);
}

/* In many dimensions only one axis is cut: the one with most contrast, among the first. */
GI_INLINE int choose_single(const gi_cube_job *job, const gi_closure *closure, gi_region region,
                            const samples *seen) {
    int single = 0;
    double most = 0;
    GI_NO_UNROLL
    for (; region.single < gi_min(job->dimensions, job->looks / 2); region.single++) {
        bool is_upper;
        double ratio = contrast(job, closure, region, seen, 0, &is_upper);
        single = ratio > most ? region.single : single;
        most = gi_greater(ratio, most);
    }
    return single;
}

/* The sum of some shells' masses and of all that would follow, by the ratio of the last two thirds
 * of those that have any. */
GI_INLINE double sum_of_series(const double *shells, int count) {
    int first = 0;
    while (first < count && shells[first] == 0)
        first++;
    int third = (count - first) / 3;
    double sum = 0, earlier = 0, later = 0;
    for (int k = first; k < count; k++) {
        sum += shells[k];
        later += k >= count - third ? shells[k] : 0;
        earlier += k >= count - 2 * third && k < count - third ? shells[k] : 0;
    }
    if (third < 3 || later == 0)
        return sum;
    return later < earlier ? sum + later * later / (earlier - later) : INFINITY;
}

GI_OUTLINE double mass_at_singularity(const gi_cube_job *job, const gi_closure *closure,
                                      gi_bound *materialised, const samples *seen, excess whole) {
    gi_region region;
    region.materialised = materialised;
    gi_region_set(&region, 0, 1);
    if (GI_DIMENSIONS == 0)
        region.single = choose_single(job, closure, region, seen);
    pin_idle_axes(job, closure, &region, seen, whole.at_most);
    bool is_retired[CUT_AXES];
    for (int j = 0; j < CUT_AXES; j++)
        is_retired[j] = region.width[j] == PINNED;
    double shells[MOST_CUTS], base = 0;
    int count = 0;
    GI_NO_UNROLL
    for (int looks = 4 * job->looks; count < MOST_CUTS && looks > 0; count++) {
        double ratios[CUT_AXES], most = 0;
        bool is_upper[CUT_AXES];
        GI_NO_UNROLL
        for (int j = 0; j < CUT_AXES; j++) {
            ratios[j] = is_retired[j] ? 0 : contrast(job, closure, region, seen, j, is_upper + j);
            most = gi_greater(ratios[j], most);
            looks -= 3 * !is_retired[j];
        }
        /* An axis that makes little difference is cut no more, unless none does better. */
        bool has_cut = false;
        shells[count] = 0;
        GI_NO_UNROLL
        for (int j = 0; j < CUT_AXES; j++) {
            is_retired[j] = is_retired[j] || (ratios[j] < 4 && (ratios[j] < most || has_cut));
            if (!is_retired[j])
                shells[count] += cut_off(job, closure, &region, seen, j, is_upper[j], &base);
            has_cut = has_cut || !is_retired[j];
        }
        if (!(look(job, closure, &region, seen).at_most > seen->range))
            return 0; /* the enclosure was only loose */
    }
    if (GI_HAS_POLES && diverges_within(job, closure, region, seen))
        return INFINITY;
    return sum_of_series(shells, (int)gi_min(count, MOST_SHELLS));
}

#endif
