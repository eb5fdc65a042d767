/* What a rule says of one region, and when the sum over an integral's regions is good enough. */
#ifndef GI_QUAD_TALLY_H
#define GI_QUAD_TALLY_H

#include "function/job.h"

#define GI_EPSILON 0x1p-52

/* What kind of error a region has. */
enum {
    GI_REDUCIBLE,
    GI_RANDOM,  /* reducible too, and independent of the others of its kind: they add in squares */
    GI_ROUNDED, /* only rounding is left */
    GI_STUCK,   /* the region is too narrow to split */
};

typedef struct {
    double value[2], error;
    double mass; /* the integral of |f| */
    double cut;  /* where to split it */
    uint8_t axis;
    int8_t kind, status;
    bool is_smooth;     /* whether a box's error, and its axis, come from the rule alone */
    bool is_unresolved; /* whether the rule's own error on a plain panel is most of its mass */
} gi_measure;

enum { GI_PENDING_FIELDS = 6 }; /* the doubles that quad/serial.h keeps of a panel */

typedef struct {
    double rtol, atol;
    int64_t limit; /* one more than the splits that are allowed */
} gi_goal;

typedef struct {
    double value[2], mass;
    double reducible, rounded, stuck; /* errors */
    int status;
} gi_tally;

typedef struct {
    double value[2], error;
    int64_t nfev;
    int status;
} gi_outcome;

GI_INLINE double gi_tally_size(const gi_tally *tally) {
    return gi_fmax(fabs(tally->value[0]), fabs(tally->value[1]));
}

/* The tolerance for a value of some size. Nothing is relative to what underflows. */
GI_INLINE double gi_tolerance(const gi_goal *goal, double size) {
    return gi_fmax(gi_fmax(goal->atol, goal->rtol * size), 1e-300);
}

/* A value that cancels altogether is judged against the integral of |f|. */
GI_INLINE double gi_tally_tolerance(const gi_tally *tally, const gi_goal *goal) {
    double size = gi_tally_size(tally);
    bool vanishes = goal->atol == 0 && size <= 16 * GI_EPSILON * tally->mass;
    return gi_tolerance(goal, vanishes ? tally->mass : size);
}

/* The reducible error at which to stop: when the tolerance is met, or the rest outweighs it. */
GI_INLINE double gi_tally_room(const gi_tally *tally, double tolerance) {
    double settled = tally->rounded + tally->stuck;
    return gi_fmax(tolerance - settled, settled / 8);
}

GI_INLINE bool gi_tally_is_final(const gi_tally *tally, const gi_goal *goal) {
    return tally->status >= GI_DIVERGENT ||
           tally->reducible <= gi_tally_room(tally, gi_tally_tolerance(tally, goal));
}

GI_INLINE gi_outcome gi_tally_outcome(const gi_tally *tally, const gi_goal *goal, double sign,
                                      int64_t nfev) {
    double error = tally->reducible + tally->rounded + tally->stuck;
    bool cancels = goal->atol == 0 && error <= 2 * tally->rounded &&
                   tally->rounded <= goal->rtol * tally->mass;
    int status = error <= gi_tally_tolerance(tally, goal) || cancels ? GI_FINE
                 : !gi_tally_is_final(tally, goal)                   ? GI_LIMIT
                 : error > 0.005 * tally->mass                       ? GI_DIVERGENT
                                                                     : GI_ROUNDOFF;
    status = gi_worse(isfinite(tally->mass) ? status : GI_DIVERGENT, tally->status);
    gi_outcome outcome = {{sign * tally->value[0], sign * tally->value[1]}, error, nfev, status};
    if (status >= GI_DIVERGENT) {
        outcome.value[0] = outcome.value[1] = NAN;
        outcome.error = INFINITY;
    }
    return outcome;
}

/* A range with an infinite end is x = T + s (1/t - 1) for t in (0, 1], or its mirror image. */
GI_INLINE double gi_tail_scale(double finite_end) {
    return gi_fmax(fabs(finite_end), 1);
}

/* How far inside an end the guard starts, and a panel has its probe. */
GI_INLINE double gi_inset(double end, double width) {
    return gi_fmin(gi_fmax(0x1p-100 * width, 0x1p-50 * fabs(end)), width / 4);
}

GI_INLINE double gi_middle(double a, double b) {
    if (isinf(a) || isinf(b))
        return isinf(b) ? a + 3 * gi_tail_scale(a) : b - 3 * gi_tail_scale(b);
    return a / 2 + b / 2;
}

GI_INLINE bool gi_is_too_narrow(double a, double b) {
    if (isinf(a) || isinf(b))
        return gi_fmin(fabs(a), fabs(b)) > 1e250;
    return b - a <= gi_fmax(0x1p-46 * gi_fmax(fabs(a), fabs(b)), 1e-270);
}

/* The scale of a whole range, against which the guard's depth is limited. */
GI_INLINE double gi_span(double a, double b) {
    return isinf(a) && isinf(b) ? 1
           : isinf(a)           ? gi_tail_scale(b)
           : isinf(b)           ? gi_tail_scale(a)
                                : b - a;
}

GI_INLINE bool gi_is_too_deep(double a, double b, double span) {
    return isinf(a) || isinf(b) ? gi_fmin(fabs(a), fabs(b)) > 0x1p100 * span
                                : b - a < 0x1p-100 * span;
}

#endif
