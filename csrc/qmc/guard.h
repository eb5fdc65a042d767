/* What replicates cannot show, since all of them may have missed it. For qmc/conclude.cu.
 *
 * N points all miss a part of the cube that is larger than 4.6 / N with a chance below 1%. So
 * whatever height may hide there adds 4.6 / N of itself to the error. */
#ifndef GI_QMC_GUARD_H
#define GI_QMC_GUARD_H

#include "qmc/look.h"
#include "qmc/singularity.h"
#if GI_HAS_TERMS
#include "qmc/modes.h"
#endif
#if GI_HAS_TRANSITIONS
#include "qmc/transitions.h"
#endif

/* A region keeps some width, or it could lie wholly on a singular line. */
enum { DEEPEST = GI_AXES < 3 ? 50 * GI_AXES : 128 };

/* A walk through the halves of the cube, depth first. It cuts each axis in turn, or else all of
 * them at once, which keeps to the diagonal. */
typedef struct {
    gi_region region;
    bool is_diagonal;
    int depth;
    bool is_upper[DEEPEST + 1];   /* for each cut, which half the walk is in */
    bool is_pending[DEEPEST + 1]; /* and whether the other is yet to be searched */
} walk;

/* Moves the last cut's axis by some of its widths, and scales it. */
GI_INLINE void shift(walk *w, double widths, double scale) {
    gi_region *region = &w->region;
    int axis = w->is_diagonal ? 0 : (w->depth - 1) % GI_AXES;
    region->start[axis] += widths * region->width[axis];
    region->width[axis] *= scale;
    if (w->is_diagonal)
        gi_region_set(region, region->start[0], region->width[0]);
}

GI_INLINE void cross(walk *w) {
    shift(w, w->is_upper[w->depth] ? -1 : 1, 1);
    w->is_upper[w->depth] = !w->is_upper[w->depth];
}

/* Cuts the region and goes to its more promising half. Gives what is known of that and the other.
 */
GI_OUTLINE void descend(const gi_cube_job *job, const gi_closure *closure, const samples *seen,
                        walk *w, excess *better, excess *worse) {
    w->is_upper[++w->depth] = false;
    shift(w, 0, 0.5);
    excess low = look(job, closure, &w->region, seen);
    cross(w);
    excess high = look(job, closure, &w->region, seen);
    bool is_low = w->is_diagonal ? low.doubt > high.doubt
                                 : low.at_most + low.at_least > high.at_most + high.at_least;
    if (is_low)
        cross(w);
    *better = is_low ? low : high;
    *worse = is_low ? high : low;
}

/* Goes to the nearest half that is yet to be searched, if there is one. */
GI_INLINE bool go_back(walk *w) {
    for (; w->depth > 0 && !w->is_pending[w->depth]; w->depth--)
        shift(w, w->is_upper[w->depth] ? -1 : 0, 2);
    if (w->depth > 0) {
        w->is_pending[w->depth] = false;
        cross(w);
    }
    return w->depth > 0;
}

/* A look costs about as much as 100 samples. */
GI_INLINE int affordable_looks(const gi_cube_job *job) {
    int64_t looks = gi_max(job->end * job->goal.replicates / 256, 64 + 32 * GI_DIMENSIONS);
    return (int)gi_min(looks, job->looks);
}

/* The highest step above `least` that lies between neighbouring points. It matters if it is square
 * to an axis, since then all replicates may have as many points on each side. The diagonal crosses
 * every such step. Its two ends are left out, where a singularity would pass for one. */
GI_INLINE double highest_step(const gi_cube_job *job, const gi_closure *closure, walk *w,
                              const samples *seen, double least) {
    double highest = 0;
    for (int looks = affordable_looks(job); looks > 0; looks -= 2) {
        excess better, worse;
        descend(job, closure, seen, w, &better, &worse);
        double start = w->region.start[0], width = w->region.width[0];
        bool is_finest = width * (double)job->end <= 2;
        if (is_finest) {
            double step = start == 0 || start + width == 1 ? worse.doubt : better.doubt;
            highest = gi_greater(highest, gi_lesser(step, seen->range));
            least = gi_greater(least, highest);
        }
        bool goes_on = !is_finest && better.doubt > least;
        w->is_pending[w->depth] = goes_on && worse.doubt > least;
        if (highest == seen->range || (!goes_on && !go_back(w)))
            break;
    }
    return highest;
}

/* The mass beyond the samples in a region, once it is stretched along each axis that allows it. */
GI_INLINE double mass_of_slab(const gi_cube_job *job, const gi_closure *closure, gi_region region,
                              const samples *seen, double height) {
    double volume = 1;
    GI_NO_UNROLL
    for (int axis = 0; axis < GI_AXES; axis++) {
        double start = region.start[axis], width = region.width[axis];
        region.start[axis] = 0;
        region.width[axis] = 1;
        double stretched = look(job, closure, &region, seen).at_least;
        if (stretched > height * width) {
            height = stretched;
        } else {
            region.start[axis] = start;
            region.width[axis] = width;
            volume *= width;
        }
    }
    return height * volume;
}

/* Searches for a region that surely holds more than `error` beyond the samples. A loose enclosure
 * can make that fail, but never succeed. */
GI_INLINE bool finds_missed_mass(const gi_cube_job *job, const gi_closure *closure, walk *w,
                                 const samples *seen, double error) {
    bool has_stretched = false;
    for (int looks = affordable_looks(job); looks > 0; looks -= 2) {
        excess better, worse;
        descend(job, closure, seen, w, &better, &worse);
        double height = gi_scale(error, w->depth);
        if (gi_greater(better.at_least, worse.at_least) > height)
            return true;
        if (better.at_least > seen->range && !has_stretched) {
            has_stretched = true;
            if (mass_of_slab(job, closure, w->region, seen, better.at_least) > error)
                return true;
        }
        /* A slab's mass is told by its thinnest side. */
        double thinnest = gi_scale(error, ceil((double)w->depth / GI_AXES));
        bool may_be_slab = GI_HAS_STEPS && !has_stretched && better.at_most > thinnest;
        bool goes_on = w->depth < DEEPEST && (better.at_most > height || may_be_slab);
        w->is_pending[w->depth] = goes_on && worse.at_most > height;
        if (!goes_on && !go_back(w))
            break;
    }
    return false;
}

GI_INLINE void start_walk(walk *w, bool is_diagonal) {
    gi_region_set(&w->region, 0, 1);
    w->is_diagonal = is_diagonal;
    w->depth = 0;
}

/* Whether the samples are constant, or a few of them make the sum. */
GI_INLINE bool are_blind(const samples *seen, double count) {
    return seen->range <= 0x1p-46 * seen->size || seen->spread > 0.99 * seen->range ||
           seen->size > seen->mass * gi_greater(0.03, 100 / count);
}

/* The further height that a heavy tail may hide. It grows with the ratio of the replicates'
 * extremes, from 2 on, whose logarithm is about 4 p if the chance of passing y falls as y^(-1/p).
 * The factor is empirical. */
GI_INLINE double heavy_tail(const samples *seen, excess whole) {
    if (!(seen->spread > 0.5 * seen->range && whole.at_most > 100 * seen->range))
        return 0;
    double ratio = 1 / gi_greater(1 - seen->spread / seen->range, 0.01);
    return 1.5 * seen->spread * gi_fn_log(ratio / 2);
}

/* The mass that the points have missed in the integrand's terms, beyond the `height` that is
 * allowed for already. With no background there is only one term, which the samples speak for,
 * unless it has several tops or lies beyond their reach. */
GI_INLINE double missed_terms(const gi_cube_job *job, const gi_closure *closure,
                              gi_bound *materialised, const samples *seen, excess whole,
                              double height, double error) {
#if GI_HAS_TERMS
    bool is_whole = GI_HAS_TAILS && are_blind(seen, sample_count(job));
    bool matters = GI_HAS_TAILS || 8 * (whole.at_most + seen->range) * unseen_volume(job) > error;
    bool may_hide = GI_HAS_WELLS + GI_HAS_LOOKUPS > 0 || gi_has_background(&job->function, closure);
    if (is_whole || (whole.doubt > 0 && matters && may_hide))
        return mass_in_terms(job, closure, (double *)materialised, seen, is_whole, height,
                             gi_lesser(whole.at_most, whole.doubt));
#else
    (void)job, (void)closure, (void)materialised, (void)seen, (void)whole, (void)height,
        (void)error;
#endif
    return 0;
}

/* Returns the replicates' `error` with what could hide from them, as far as the samples suggest.
 * `missed` is what the searches find besides, or what the enclosure allows where the samples cannot
 * be trusted. An error above `hopeless` is not worth a search. */
GI_INLINE double widen(const gi_cube_job *job, const gi_closure *closure, gi_bound *materialised,
                       const samples *seen, double error, double hopeless, double *missed) {
    walk w;
    w.region.materialised = materialised;
    start_walk(&w, true);
    excess whole = look(job, closure, &w.region, seen);
    double volume = unseen_volume(job), height = 0;
    if (whole.doubt > 0) {
        height = GI_HAS_STEPS && GI_DIMENSIONS != 1 ? seen->range : seen->spread;
        double negligible = gi_greater(height, error / volume / 8);
        if (negligible < seen->range)
            height = gi_greater(height, highest_step(job, closure, &w, seen, negligible));
        error += volume * (height + heavy_tail(seen, whole));
        start_walk(&w, false);
        bool searches = GI_DIMENSIONS > 0 && error <= hopeless;
        if (are_blind(seen, sample_count(job)) ||
            (searches && finds_missed_mass(job, closure, &w, seen, error)))
            *missed = volume * gi_lesser(whole.at_most, whole.doubt);
    }
    double found = 0;
    if (error + *missed <= hopeless && may_be_singular(job, seen, whole, error))
        found = mass_at_singularity(job, closure, materialised, seen, whole);
    if (GI_HAS_POLES && whole.doubt > 0 && error + *missed + found <= hopeless &&
        diverges_at_face(job, closure, materialised, seen))
        found = INFINITY;
    if (error + *missed + found <= hopeless && *missed + found < INFINITY)
        found =
            gi_greater(missed_terms(job, closure, materialised, seen, whole, height, error), found);
#if GI_HAS_TRANSITIONS
    if (error + *missed + found <= hopeless && *missed + found < INFINITY && whole.doubt > 0 &&
        8 * volume * whole.at_most > error)
        found = gi_greater(
            mass_at_transitions(job, closure, (double *)materialised, seen, height, error, 0),
            found);
#endif
    if (found <= 2 * volume * seen->range) /* no more than an ordinary step could hide */
        return error + found;
    *missed = gi_greater(found, *missed);
    return error;
}

#endif
