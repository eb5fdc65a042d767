/* Measures the pool's queued boxes, a pair of halves to a thread or a warp.
 *
 * A box that the guard mostly doubts, as when a step crosses it, gains nothing from a rule of high
 * degree. It is sampled at pseudo-random points instead. Then the errors of such boxes are
 * independent and bounded by their enclosures, so by Hoeffding's inequality they add in squares.
 * Along a curved step that needs thousands of boxes where adding them plainly would need millions.
 */
#include "function.h"
#include "maths/warp.h"
#include "quad/box_cuts.h"
#include "quad/box_faces.h"
#include "quad/box_rule.h"
#include "quad/job.h"

enum { ON_AXES = 1 + 4 * DIMS };

/* Sums over a box's samples, for unit volume. */
typedef struct {
    double value[PARTS], gap[PARTS], mass;
    double inherited[2];        /* the error of inner integrals, and the rounding within it */
    double (*on_axes)[ON_AXES]; /* of each part; apart, so that the rest stay in registers */
    int status;
} sums;

/* A mean times a volume, which may be a code of function/wide.h. */
GI_INLINE double in_volume(double mean, double volume) {
    return gi_is_plain(volume) ? mean * volume : gi_narrowed(gi_times(mean, volume));
}

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
GI_INLINE uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* In (0, 1). */
GI_INLINE double random_place(uint64_t seed, int number) {
    uint64_t bits = mix(seed + 0x9e3779b97f4a7c15 * (uint64_t)(number + 1));
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

#ifdef __CUDACC_RTC__

/* Whether the boxes are so few that each has a warp. Its threads share the samples, and all do the
 * rest. */
GI_INLINE bool by_warps(const gi_quad_job *job) {
    return gi_queued(job) <= (int)(gridDim.x * blockDim.x) / GI_WARP * 2;
}

GI_INLINE int rank_in_box(const gi_quad_job *job) {
    return by_warps(job) ? (int)threadIdx.x % GI_WARP : 0;
}

GI_INLINE void pool_sums(sums *total) {
    for (int p = 0; p < PARTS; p++) {
        total->value[p] = gi_warp_sum(total->value[p]);
        total->gap[p] = gi_warp_sum(total->gap[p]);
        GI_NO_UNROLL
        for (int i = 0; i < ON_AXES; i++)
            total->on_axes[p][i] = __shfl_sync(
                GI_ALL_LANES, i % GI_WARP == (int)threadIdx.x % GI_WARP ? total->on_axes[p][i] : 0,
                i % GI_WARP);
    }
    total->mass = gi_warp_sum(total->mass);
    for (int k = 0; k < 2 && gi_nests_top; k++)
        total->inherited[k] = gi_warp_sum(total->inherited[k]);
    total->status = (int)gi_warp_max(total->status);
}

#else

#define by_warps(job) false
#define rank_in_box(job) 0
#define pool_sums(total) (void)0

#endif

GI_INLINE void sample(const gi_quad_job *job, const gi_closure_top *closure, const box *b,
                      bool at_random, sums *total) {
    const int points = gi_box_points(DIMS), row = gi_box_row(DIMS);
    uint64_t seed = 0;
    for (int d = 0; d < DIMS && at_random; d++)
        seed = mix(mix(seed + gi_double_bits(b->lower[d]) + 1) + gi_double_bits(b->upper[d]));
    for (int p = 0; p < PARTS; p++)
        total->value[p] = total->gap[p] = 0;
    total->mass = total->inherited[0] = total->inherited[1] = 0;
    total->status = GI_FINE;
    const int stride = by_warps(job) ? GI_WARP : GI_LANES;
    GI_NO_UNROLL
    for (int from = rank_in_box(job); from < points; from += stride) {
        double x[DIMS * GI_LANES], stretch[GI_LANES], rows[gi_rows_top * GI_ROW];
        int failed[GI_LANES] = {0}, count = (int)gi_min(points - from, GI_LANES);
        GI_EACH stretch[l] = 1;
        GI_UNROLL
        for (int d = 0; d < DIMS; d++) {
            double *t = x + d * GI_LANES, width = width_of(b, d);
            GI_EACH t[l] = job->rule[d * row + from + l];
            for (int l = 0; at_random && l < GI_LANES; l++)
                t[l] = random_place(seed, (from + l) * DIMS + d);
            if (!is_tail(b, d)) {
                GI_EACH t[l] = gi_fma(width, t[l], b->lower[d]);
                continue;
            }
            double end = isinf(b->lower[d]) ? b->upper[d] : b->lower[d],
                   step = isinf(b->lower[d]) ? -width : width;
            GI_EACH {
                double inverse = 1 / t[l];
                stretch[l] *= inverse * inverse;
                t[l] = gi_fma(step, inverse - 1, end);
            }
        }
        gi_sample_top(&job->function, closure, x, count, rows, failed);
        for (int l = 0; l < count; l++) {
            double weight = at_random ? 1.0 / points : job->rule[DIMS * row + from + l];
            total->status = gi_worse(total->status, failed[l]);
            for (int k = 0; k < 2 && gi_nests_top; k++)
                total->inherited[k] += rows[(PARTS + k) * GI_ROW + l] * stretch[l] / points;
            GI_UNROLL
            for (int p = 0; p < PARTS; p++) {
                double f = rows[p * GI_ROW + l] * stretch[l];
                total->value[p] = gi_fma(weight, f, total->value[p]);
                total->gap[p] = gi_fma(job->rule[(DIMS + 1) * row + from + l], f, total->gap[p]);
                total->mass += fabs(f);
                if (from + l < ON_AXES)
                    total->on_axes[p][from + l] = f;
            }
        }
    }
    if (by_warps(job))
        pool_sums(total);
    total->mass /= points;
}

/* The rule's error. Also chooses the axis with the largest fourth difference, in turn among equals.
 */
GI_INLINE double rule_error(const sums *total, uint8_t *axis) {
    double error = 0, seconds = 0, fourths = 0, largest = -1;
    for (int k = 1, start = *axis; k <= DIMS; k++) {
        int d = (start + k) % DIMS;
        double fourth = 0;
        for (int p = 0; p < PARTS; p++) {
            const double *f = total->on_axes[p] + 1 + 4 * d;
            double centre = 2 * total->on_axes[p][0], second = f[2] + f[3] - centre;
            seconds += fabs(second);
            fourth += fabs(f[0] + f[1] - centre - second / 7);
        }
        fourths += fourth;
        if (fourth > 1.01 * largest + 64 * GI_EPSILON * total->mass || k == 1) {
            largest = fourth;
            *axis = (uint8_t)d;
        }
    }
    for (int p = 0; p < PARTS; p++)
        error += fabs(total->gap[p]);
    /* The two rules may agree by chance. The lower differences foretell about how well they should.
     */
    return gi_fmax(error, 0.3 * fourths * gi_lesser(fourths / seconds, 1));
}

/* The axes on which f is larger towards the upper face, as bits. */
GI_INLINE int rising_axes(const sums *total) {
    int axes = 0;
    for (int d = 0; d < DIMS; d++)
        axes |= (fabs(total->on_axes[0][4 + 4 * d]) > fabs(total->on_axes[0][3 + 4 * d])) << d;
    return axes;
}

/* For a box in doubt, with a steep face, or with a tail. It chooses the cut, looks for a
 * divergence, and returns the mass at the faces. `rising` is as for mass_at_faces. */
GI_OUTLINE double look_closely(const problem *p, const box *b, const extent *bound, int rising,
                               bool may_cut, gi_measure *measure) {
    const bool is_bounded = bound->doubt < INFINITY;
    const bool is_steep = bound->marks & (GI_SINGULAR | GI_SPARSE) && is_bounded && !gi_nests_top;
    const double unseen = is_steep ? mass_at_faces(p, b, rising) : 0;
    bool diverges = unseen == INFINITY && bound->marks & GI_SINGULAR;
    measure->is_smooth = measure->is_smooth && unseen < INFINITY;
    if (may_cut && !measure->is_smooth)
        measure->cut = split_by_doubt(p, b, bound, measure->mass, &measure->axis);
    GI_NO_UNROLL
    for (int d = 0; d < DIMS && !diverges; d++)
        diverges = is_tail(b, d) && (is_bounded || width_of(b, d) > 0x1p20 * p->span[d]) &&
                   tail_diverges(p, b, d);
    if (diverges)
        measure->status = (int8_t)gi_worse(measure->status, GI_DIVERGENT);
    return unseen;
}

/* `last` is the axis that was split to make it. Also gives the guard's doubt, and the rounding. */
GI_INLINE gi_measure measure_box(const gi_quad_job *job, const problem *p, const double *limits,
                                 int last, double *doubt, double *rounding) {
    box b;
    double volume = 1;
    bool has_tail = false;
    GI_UNROLL
    for (int d = 0; d < DIMS; d++) {
        b.lower[d] = limits[d];
        b.upper[d] = limits[DIMS + d];
        volume = gi_times(volume, width_of(&b, d));
        has_tail = has_tail || is_tail(&b, d);
    }
    extent bound = {0, 0, 0, 0, 0, 0, 0};
    if (gi_guarded_top)
        bound = enclose(p, &b);
    const bool is_singular = bound.marks & GI_SINGULAR;
    /* A random error that overflowed would leave its box without a share, never to be split. */
    bool at_random = !has_tail && !is_singular && bound.doubt > 0 &&
                     bound.range <= 8 * bound.doubt && bound.range < 1e300;
    bool has_holes = false;
    double on_axes[PARTS][ON_AXES];
    sums total;
    total.on_axes = on_axes;
    /* The rule's points may hit a line such as the 0 of sin(x) / x, but random ones will not. */
    for (;; has_holes = at_random = true) {
        sample(job, &p->closure, &b, at_random, &total);
        if (at_random || isfinite(total.mass))
            break;
    }

    gi_measure measure = gi_measure_empty();
    measure.error = INFINITY;
    measure.axis = (uint8_t)last;
    measure.status = (int8_t)total.status;
    if (isfinite(total.mass)) {
        measure.mass = in_volume(total.mass, volume);
        for (int part = 0; part < PARTS; part++)
            measure.value[part] = in_volume(total.value[part], volume);
    }
    *rounding = 64 * GI_EPSILON * measure.mass;
    if (gi_nests_top)
        *rounding += gi_inherit(&measure, in_volume(total.inherited[0], volume),
                                in_volume(total.inherited[1], volume));
    *doubt = bound.doubt;

    if (!isfinite(total.mass)) {
        /* Samples that an overflow has spoilt count as 0, until the bounds show mass there. */
        bool may_be_dead =
            bound.marks & GI_OUT_OF_RANGE && !total.status && bound.least <= p->budget.tolerance;
        if (may_be_dead)
            measure.error = bound.most;
        else
            measure.status =
                isnan(total.mass) && total.status != GI_DIVERGENT ? GI_NOT_FINITE : GI_DIVERGENT;
    } else if (at_random && !has_holes) { /* five standard deviations, at the most they can be */
        measure.kind = GI_RANDOM;
        measure.error = 2.5 * bound.range / sqrt((double)gi_box_points(DIMS));
        *doubt = 0;
    } else if (!has_holes) {
        /* The rule sees little of what lies close to a singular face. */
        measure.error =
            (is_singular ? 50 : 1) * in_volume(rule_error(&total, &measure.axis), volume);
    }
    measure.is_smooth = !at_random && bound.doubt <= measure.error;
    measure.cut = NAN;
    const bool turns_axis = has_holes && isfinite(total.mass);
    if (!measure.is_smooth)
        measure.axis = (uint8_t)((last + turns_axis) % DIMS);
    if (!measure.is_smooth || bound.marks & (GI_SINGULAR | GI_SPARSE) || has_tail) {
        gi_measure copy = measure; /* so that the usual way keeps it in registers */
        *doubt += look_closely(p, &b, &bound, rising_axes(&total), !turns_axis, &copy);
        measure = copy;
    }
    return measure;
}

/* The rule's error is that of degree 5. In many dimensions that is far too large, and now and then
 * it is too small. What the split changed shows the error of degree 7, along one axis of several.
 */
GI_INLINE void compare_with_parent(const gi_measure *parent, gi_measure *halves) {
    double change = 0, errors = halves[0].error + halves[1].error;
    for (int p = 0; p < PARTS; p++)
        change += fabs(parent->value[p] - halves[0].value[p] - halves[1].value[p]);
    for (int half = 0; half < 2; half++) {
        double share = errors > 0 ? 0.25 + 0.5 * halves[half].error / errors : 0.5;
        halves[half].error =
            gi_fmax(gi_fmin(6.0 / (DIMS * DIMS), 1) * halves[half].error, share * DIMS * change);
    }
}

GI_INLINE gi_measure settle(const problem *p, gi_measure measure, const double *limits,
                            double doubt, double rounding) {
    double a = limits[measure.axis], z = limits[DIMS + measure.axis];
    const bool is_narrow = gi_is_too_narrow(a, z), is_last_tail = is_narrow && isinf(z - a);
    if (is_narrow) {
        measure.error = gi_lesser(is_last_tail ? INFINITY : measure.error, 100 * measure.mass);
        doubt = doubt < INFINITY ? doubt : 100 * measure.mass;
    }
    measure.error = gi_fmax(measure.error, doubt);
    if (isnan(measure.cut)) {
        const double usual = gi_first_cut(a, z, p->span[measure.axis]);
        const double knot = knot_near(p, measure.axis, a, z, usual);
        measure.cut = isnan(knot) ? usual : knot;
    }
    if (measure.error <= rounding) {
        measure.kind = GI_ROUNDED;
        measure.error = rounding;
    } else if (is_last_tail) { /* whether it diverges has been tested */
        measure.kind = GI_ROUNDED;
    } else if (is_narrow) {
        measure.kind = GI_STUCK;
    }
    return measure;
}

/* Lays out a slot's first boxes. An axis that is infinite both ways is broken at 0. */
GI_OUTLINE void start(const gi_quad_job *job, int number) {
    gi_slot *slot = &job->slot[number];
    gi_closure_top closure;
    box b;
    slot->status = gi_prepare(&job->function, slot->item, &closure, b.lower, b.upper);
    slot->sign = 1;
    slot->count = 1;
    for (int d = 0; d < DIMS; d++) {
        double a = b.lower[d], z = b.upper[d];
        slot->status = isnan(a) || isnan(z) ? GI_NOT_FINITE : slot->status;
        slot->sign *= z < a ? -1 : 1;
        b.lower[d] = gi_fmin(a, z);
        b.upper[d] = gi_fmax(a, z);
        slot->count *= a == z ? 0 : isinf(a) && isinf(z) ? 2 : 1;
    }
    for (int i = 0; i < slot->count && i < job->capacity; i++) {
        int64_t region = (int64_t)number * job->capacity + i;
        double *limits = gi_region_limits(job, region);
        for (int d = 0, halves = i; d < DIMS; d++) {
            bool is_broken = isinf(b.lower[d]) && isinf(b.upper[d]);
            limits[d] = is_broken && halves % 2 ? 0 : b.lower[d];
            limits[DIMS + d] = is_broken && halves % 2 == 0 ? 0 : b.upper[d];
            halves >>= is_broken;
        }
    }
    slot->phase = GI_STARTED;
}

GI_INLINE void take(const gi_quad_job *job, int64_t place) {
    gi_ticket ticket = job->queue[place];
    if (ticket.region < 0) {
        if (rank_in_box(job) == 0)
            start(job, -1 - ticket.region);
        return;
    }
    const gi_slot *slot = &job->slot[ticket.region / job->capacity];
    bool is_split = ticket.twin >= 0;
    gi_measure parent = gi_measure_empty();
    parent.axis = DIMS - 1;
    if (is_split)
        parent = job->measure[ticket.region];
    problem p;
    box whole;
    p.job = &job->function;
    p.budget = gi_slot_budget(job, slot);
    gi_prepare(p.job, slot->item, &p.closure, whole.lower, whole.upper);
    for (int d = 0; d < DIMS; d++)
        p.span[d] = gi_span(gi_fmin(whole.lower[d], whole.upper[d]),
                            gi_fmax(whole.lower[d], whole.upper[d]));
    gi_measure halves[2];
    double doubts[2], roundings[2];
    GI_NO_UNROLL
    for (int half = 0; half < (is_split ? 2 : 1); half++) {
        const double *limits = gi_region_limits(job, half ? ticket.twin : ticket.region);
        halves[half] = measure_box(job, &p, limits, parent.axis, &doubts[half], &roundings[half]);
    }
    bool is_checked = is_split && parent.is_smooth && halves[0].is_smooth && halves[1].is_smooth;
    if (is_checked)
        compare_with_parent(&parent, halves);

    for (int half = 0; half < (is_split ? 2 : 1) && rank_in_box(job) == 0; half++) {
        int region = half ? ticket.twin : ticket.region;
        halves[half].error *= halves[half].is_smooth && !is_checked ? 10 : 1;
        job->measure[region] =
            settle(&p, halves[half], gi_region_limits(job, region), doubts[half], roundings[half]);
    }
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_BOX_THREADS)
    measure_boxes(GI_ARGUMENT gi_quad_job job) {
    int threads = by_warps(&job) ? GI_WARP : 1, step = gridDim.x * blockDim.x / threads;
    for (int place = (int)job.function.first + (blockIdx.x * blockDim.x + threadIdx.x) / threads;
         place < gi_queued(&job) && place < (int)job.function.end; place += step)
        take(&job, place);
}

#else

GI_EXPORT void measure_boxes(const void *argument, int64_t piece) {
    const gi_quad_job *job = argument;
    int64_t first = piece * job->function.piece;
    for (int64_t place = first; place < gi_min(first + job->function.piece, gi_queued(job));
         place++)
        take(job, place);
}

#endif
