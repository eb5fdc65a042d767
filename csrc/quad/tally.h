/* What a rule says of one region, and when the sum over an integral's regions is good enough. */
#ifndef GI_QUAD_TALLY_H
#define GI_QUAD_TALLY_H

#include "function/job.h"

#define GI_EPSILON 0x1p-52
#define GI_FARTHEST 0x1p1000 /* that the guard looks, and its reciprocal the nearest to 0 */

/* Of a complex value; or more, of an inner integral with its derivatives: see quad/joint.h. The
 * host knows only the first, so a program whose own regions it keeps has no more. */
#ifndef GI_MOST_PARTS
#define GI_MOST_PARTS 2
#endif
#define GI_EACH_PART GI_UNROLL for (int part = 0; part < GI_MOST_PARTS; part++)

GI_INLINE double gi_largest_part(const double *value) {
    double size = fabs(value[0]);
    GI_EACH_PART size = gi_fmax(size, fabs(value[part]));
    return size;
}

GI_INLINE double gi_sum_of_parts(const double *value) {
    double size = fabs(value[0]);
    GI_EACH_PART size = part ? size + fabs(value[part]) : size;
    return size;
}

/* What kind of error a region has. */
enum {
    GI_REDUCIBLE,
    GI_RANDOM,  /* reducible too, and independent of the others of its kind: they add in squares */
    GI_ROUNDED, /* only rounding is left */
    GI_STUCK,   /* the region is too narrow to split */
};

typedef struct {
    double value[GI_MOST_PARTS], error;
    double mass; /* the integral of |f| */
    double cut;  /* where to split it */
    double
        inherited; /* the error of inner integrals beyond their rounding, which is not in `error` */
    uint8_t axis;
    int8_t kind, status;
    int8_t shortfall;   /* the status of inner integrals that have owned up to it in their errors */
    bool is_smooth;     /* whether a box's error, and its axis, come from the rule alone */
    bool is_unresolved; /* whether the rule's own error on a plain panel is most of its mass */
    bool is_unchecked;  /* whether the guard has been spared, so that it has to be split */
} gi_measure;

GI_INLINE gi_measure gi_measure_empty(void) {
    gi_measure measure = {{0, 0},       0,       0,       0,     0,     0,
                          GI_REDUCIBLE, GI_FINE, GI_FINE, false, false, false};
    return measure;
}

#define GI_INNER_ROUNDING (256 * GI_EPSILON) /* of an inner integral's mass, at the most */

/* Takes in the error of inner integrals, and returns the `rounding` within it. That also tells the
 * mass of an inner integral that cancels. */
GI_INLINE double gi_inherit(gi_measure *measure, double error, double rounding) {
    measure->inherited = gi_fmax(error - rounding, 0);
    if (measure->status <= GI_LIMIT && error < INFINITY) {
        measure->shortfall = measure->status;
        measure->status = GI_FINE;
    }
    measure->mass = gi_fmax(rounding / GI_INNER_ROUNDING, measure->mass);
    return rounding;
}

enum {
    GI_PENDING_FIELDS = 5 + GI_MOST_PARTS
}; /* the most doubles that quad/serial.h keeps of a panel */

typedef struct {
    double rtol, atol;
    int64_t limit; /* one more than the splits that are allowed */
} gi_goal;

typedef struct {
    double value[GI_MOST_PARTS], mass;
    double reducible, rounded, stuck, inherited; /* errors */
    int status, shortfall;
} gi_tally;

typedef struct {
    double value[GI_MOST_PARTS], error;
    double rounding; /* the part of the error that is no more than the rounding of its mass */
    int64_t nfev;
    int status;
} gi_outcome;

GI_INLINE double gi_tally_size(const gi_tally *tally) {
    return gi_largest_part(tally->value);
}

/* The tolerance for a value of some size. Nothing is relative to what underflows. */
GI_INLINE double gi_tolerance(const gi_goal *goal, double size) {
    return gi_fmax(gi_fmax(goal->atol, goal->rtol * size), 1e-300);
}

enum { GI_AMPLE_LIMIT = 32 }; /* fewer splits might not check what the guard has skipped */

/* How hard the guard is to look at a region. Its result is a bound whatever these are. */
typedef struct {
    double tolerance;  /* of the whole integral, as far as it is known: beyond it, it may give up */
    double negligible; /* what it need not look into */
    double rtol, regions, span;
    bool may_skip;      /* whether it may leave a region unchecked */
    uint8_t inner_ends; /* bits for a panel's ends that are not limits of the integral */
} gi_budget;

GI_INLINE gi_budget gi_budget_of(const gi_goal *goal, double tolerance, double regions,
                                 double span) {
    gi_budget budget = {tolerance, tolerance / (16 + 2 * regions), goal->rtol, regions, span, false,
                        0};
    return budget;
}

/* For the panel from a to b, of an integral between two limits. */
GI_INLINE gi_budget gi_budget_within(gi_budget budget, double a, double b, double from, double to) {
    budget.inner_ends = (uint8_t)((a != from && a != to) | (b != from && b != to) << 1);
    return budget;
}

/* Whether any mass has been found: the tolerance is well above the floor in gi_tolerance. */
GI_INLINE bool gi_has_mass(const gi_budget *budget) {
    return budget->tolerance > 1e-290;
}

/* For a region whose own value has some size. */
GI_INLINE void gi_budget_raise(gi_budget *budget, double size) {
    if (budget->rtol * size > budget->tolerance && size < GI_FARTHEST) {
        budget->tolerance = budget->rtol * size;
        budget->negligible = budget->tolerance / (16 + 2 * budget->regions);
    }
}

/* What the guard has found in a panel. */
typedef struct {
    double missed;
    double place; /* where to cut, or NaN */
    int towards;  /* the end with the trouble, or -1 */
    int trouble;  /* its place on the descent to that */
    int status;
} gi_finding;

/* A value that cancels altogether is judged against the integral of |f|. */
GI_INLINE double gi_tally_tolerance(const gi_tally *tally, const gi_goal *goal) {
    double size = gi_tally_size(tally);
    bool vanishes = goal->atol == 0 && size <= 16 * GI_EPSILON * tally->mass;
    return gi_tolerance(goal, vanishes ? tally->mass : size);
}

/* The reducible error at which to stop: when the tolerance is met, or the rest outweighs it. */
GI_INLINE double gi_tally_room(const gi_tally *tally, double tolerance) {
    double settled = tally->rounded + tally->stuck + tally->inherited;
    return gi_fmax(tolerance - settled, settled / 8);
}

GI_INLINE bool gi_tally_is_final(const gi_tally *tally, const gi_goal *goal) {
    return tally->status >= GI_DIVERGENT ||
           tally->reducible <= gi_tally_room(tally, gi_tally_tolerance(tally, goal));
}

GI_INLINE gi_outcome gi_tally_outcome(const gi_tally *tally, const gi_goal *goal, double sign,
                                      int64_t nfev) {
    double error = tally->reducible + tally->rounded + tally->stuck + tally->inherited;
    bool cancels = goal->atol == 0 && error <= 2 * tally->rounded &&
                   tally->rounded <= goal->rtol * tally->mass;
    int status = error <= gi_tally_tolerance(tally, goal) || cancels ? GI_FINE
                 : !gi_tally_is_final(tally, goal)                   ? GI_LIMIT
                 : tally->stuck > 0.0045 * tally->mass               ? GI_DIVERGENT
                                                                     : GI_ROUNDOFF;
    status = status != GI_FINE && tally->shortfall ? tally->shortfall : status;
    status = gi_worse(isfinite(tally->mass) ? status : GI_DIVERGENT, tally->status);
    double rounding = gi_fmin(tally->rounded, GI_INNER_ROUNDING * tally->mass);
    gi_outcome outcome = {{0}, status >= GI_DIVERGENT ? INFINITY : error, rounding, nfev, status};
    GI_EACH_PART outcome.value[part] = status >= GI_DIVERGENT ? NAN : sign * tally->value[part];
    return outcome;
}

/* A range with an infinite end is x = T + s (1/t - 1) for t in (0, 1], or its mirror image. */
GI_INLINE double gi_tail_scale(double finite_end) {
    return gi_fmax(fabs(finite_end), 1);
}

/* How far inside an end the guard starts. */
GI_INLINE double gi_least_inset(double end) {
    return gi_fmax(1 / GI_FARTHEST, 0x1p-50 * fabs(end));
}

/* And where a panel has its probe. */
GI_INLINE double gi_inset(double end, double width) {
    return gi_fmin(gi_fmax(0x1p-100 * width, gi_least_inset(end)), width / 4);
}

GI_INLINE double gi_middle(double a, double b) {
    if (isinf(a) || isinf(b))
        return isinf(b) ? a + 3 * gi_tail_scale(a) : b - 3 * gi_tail_scale(b);
    return a / 2 + b / 2;
}

/* The middle; but 0 once many splits have closed in on that, since halving might never reach it. */
GI_INLINE double gi_first_cut(double a, double b, double span) {
    return a < 0 && b > 0 && b - a < span / 1024 ? 0 : gi_middle(a, b);
}

GI_INLINE bool gi_is_too_narrow(double a, double b) {
    if (isinf(a) || isinf(b))
        return gi_fmin(fabs(a), fabs(b)) > 1e250;
    return b - a <= gi_fmax(0x1p-46 * gi_fmax(fabs(a), fabs(b)), 1e-270);
}

/* The scale of a whole range. */
GI_INLINE double gi_span(double a, double b) {
    return isinf(a) && isinf(b) ? 1
           : isinf(a)           ? gi_tail_scale(b)
           : isinf(b)           ? gi_tail_scale(a)
                                : b - a;
}

#endif
