/* What all systems of ODEs share. A system's solver advances GI_LANES trajectories side by side,
 * each with its own steps, and its vectors are in registers if it is small.
 *
 * gpuint/_codegen/emit_system.py writes each system, once for each of its methods: the macros
 *     GI_METHOD, GI_STAGES, GI_DENSE_STAGES    the last counts those of dense output too
 *     GI_TERMS                                 of its dense output; 3 for the guard alone, or 0
 *     GI_EQUATIONS, GI_PARTS_OF_Y              real ones; a complex y has two parts
 *     GI_VALUES, GI_VALUE_WEIGHT               those before any sensitivities: see ode/stages.h
 *     GI_TIMES, GI_IMPULSES                    the lengths of t_eval and of the impulses' times
 *     GI_EVENTS, GI_CAPACITY                   the event functions; the room for each one's zeros
 *     GI_WORDS, GI_IS_SMALL                    the room for its vectors; whether that is local
 *     GI_ROWS, GI_STRIDE                       of a vector, and from one to the next
 *     GI_PITCH                                 the same in the vectors that f reads and fills
 *     GI_VECTORS_AT, GI_RESULTS_AT             where these lie in the workspace
 *     GI_TRIES_UNHEARD                         between two looks for Ctrl-C; a power of two
 *     GI_STIFFNESS, GI_STEP_COST               see ode/stiffness.h
 *     GI_HAS_TIMES, _JUMPS, _IMPULSES, _ATOLS, _BREAKS, _SWITCHES, _GUARD, _DFDT
 *     GI_HAS_SCALES, GI_HAS_CROSSINGS          for sensitivities: ode/floors.h, ode/crossings.h
 *     GI_IS_INNER, GI_IS_RELATIVE, GI_IS_FORCED, GI_FORESEES, GI_SHARES_SWITCHES
 *     GI_IS_BY_ENTRY, GI_MATRIX_VECTORS        see ode/linear.h
 *     GI_ENTRIES, GI_COLOURS                   see ode/sparse.h; 0 if the Jacobian is dense
 * then the closure gi_system and the functions that ode/names.h lists, and then ode/solver.h.
 * In a program for groups of GI_ITEM_THREADS, gpuint/_codegen/emit_group.py adds:
 *     GI_GROUP                                 how many of those work: see ode/rows.h
 *     GI_GIVEN, GI_FOUND, GI_FACTORS           common memory: what f reads, fills, and the matrix
 *     GI_ROUNDS, GI_FACTOR_ROUNDS              see ode/group_sparse.h */
#ifndef GI_ODE_PATHS_H
#define GI_ODE_PATHS_H

#include "function/support.h"
#include "ode/names.h"
#include "ode/tableaux.h"
#ifdef GI_ITEM_THREADS
#include "function/group.h"
#endif

/* The vectors, which lie one after another at `v`. */
#define GI_Y 0
#define GI_TERM(k) (1 + (k))
#define GI_NEXT GI_TERM(GI_TERMS) /* each stage's argument, and so at last the new state */
#define GI_SPARE (GI_NEXT + 1)
#define GI_FLOOR                                                                                   \
    (GI_SPARE + (GI_IS_RELATIVE | GI_HAS_SCALES)) /* in place of atol: see ode/floors.h */
#define GI_PEAK (GI_FLOOR + GI_IS_RELATIVE)       /* see ode/excuses.h */
#define GI_STAGE(s) (GI_PEAK + 1 + (s))
#define GI_PIVOTS GI_STAGE(GI_DENSE_STAGES)
#define GI_DFDT (GI_PIVOTS + 1)
#define GI_MATRIX (GI_DFDT + 1)
#define GI_VECTORS (GI_METHOD == GI_RODAS ? GI_MATRIX + GI_MATRIX_VECTORS : GI_PIVOTS)
#define GI_SEED (GI_Y + 1) /* which is free before a step */

#define GI_VECTOR_AT(vector) (v + (vector) * GI_ROWS * GI_STRIDE)
#define GI_ROW_AT(vector, i) (GI_VECTOR_AT(vector) + (i) * GI_STRIDE)
#define GI_AT(vector, i) GI_ROW_AT(vector, i)[l]
#define GI_TABLEAU gi_tableaux[GI_METHOD]

/* After the vectors come these rows, with a value for each event function. */
enum {
    GI_DIRECTION, /* this and the next two are its rules */
    GI_TERMINAL,  /* the count of zeros at which it stops, or 0 */
    GI_JUMPS,
    GI_BEFORE, /* its values along the step */
    GI_QUARTER,
    GI_MIDDLE,
    GI_AFTER,
    GI_WEIGHT, /* not 0 while a zero within the step is sought; then its mean slope */
    GI_COUNT,
    GI_DUE,  /* 1 while its jump is yet to be made */
    GI_SIDE, /* see ode/jumps.h, for the next two too */
    GI_BAND,
    GI_SLACK,
};
#define GI_EVENT_ROWS 13

#define GI_EVENTS_AT(row) (GI_VECTOR_AT(GI_VECTORS) + (row) * GI_EVENTS * GI_STRIDE)
#define GI_OF(row, k) GI_EVENTS_AT(row)[(k) * GI_STRIDE + l]

/* The equation in a thread's row i, and what folds a value over a group: see ode/rows.h. */
#ifdef GI_ITEM_THREADS
#define GI_RANK gi_group_rank(GI_GROUP)
#define GI_EQUATION(i) ((i) * GI_GROUP + GI_RANK)
#define GI_OWNS(i) (((i) + 1) * GI_GROUP <= GI_EQUATIONS || GI_EQUATION(i) < GI_EQUATIONS)
#define GI_OVER_GROUP(fold, x) (x) = gi_group_fold(GI_GROUP, GI_FOLD_##fold, x)
#define GI_ANY_OF_GROUP(x) (x) = gi_group_any(GI_GROUP, x)
#define GI_ALL_OF_GROUP(x) (x) = !gi_group_any(GI_GROUP, !(x))
#define GI_WORKSPACE_VECTORS (gi_group_workspace(job) + GI_VECTORS_AT + GI_RANK)
#else
#define GI_EQUATION(i) (i)
#define GI_OWNS(i) true
#define GI_OVER_GROUP(fold, x) (void)0
#define GI_ANY_OF_GROUP(x) (void)0
#define GI_ALL_OF_GROUP(x) (void)0
#define GI_WORKSPACE_VECTORS (gi_workspace(job) + GI_VECTORS_AT * GI_WORK_STRIDE)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): they declare i
#define GI_SHARE_OUT(i, from, to)                                                                  \
    GI_NO_UNROLL for (int i = (from) + GI_RANK; (i) < (to); (i) += GI_GROUP)
#define GI_RANGE(i, from, to) GI_UNROLL_IF_SMALL for (int i = (from); (i) < (to); (i)++)
#define GI_EACH_EQUATION(i) GI_UNROLL_IF_SMALL for (int i = 0; (i) < GI_ROWS && GI_OWNS(i); (i)++)
// NOLINTEND(bugprone-macro-parentheses)
/* These run over the lanes as well. */
#define GI_EACH_ROW(i, from, to)                                                                   \
    GI_RANGE (i, from, to)                                                                         \
    GI_EACH
#define GI_EACH_VALUE(i)                                                                           \
    GI_EACH_EQUATION (i)                                                                           \
    GI_EACH
#define GI_EACH_EVENT(k) GI_EACH_ROW (k, 0, GI_EVENTS)

#define GI_ULP 0x1p-52
#define GI_LEAST_ERROR 1e-300
#define GI_HELD 1e30 /* the error of a step that is only too long: see ode/crossings.h */

/* What becomes of a trajectory that proves stiff: see ode/stiffness.h. */
#define GI_IGNORED 0
#define GI_REPORTED 1
#define GI_SOLVED 2

/* Levels of the strain of ode/guard.h. */
enum { GI_STRAINED = 24, GI_CHATTERING = 47, GI_BLINDED = 64 };

/* On the CPU flags are as wide as the numbers that they choose between, so that loops vectorise.
 * And no vector straddles two cache lines, which would cost a small system a quarter of its speed.
 */
#ifdef __CUDACC_RTC__
#define GI_ALIGNED
typedef bool gi_flags[GI_LANES];
#else
#define GI_ALIGNED __attribute__((aligned(64)))
typedef int64_t gi_flags[GI_LANES] GI_ALIGNED;
#endif
typedef double gi_lanes[GI_LANES] GI_ALIGNED;

/* A stretch in which nothing hides, and the bits of the switches that end it. */
typedef struct {
    double end;
    uint64_t suspects;
    bool is_switch; /* whether they were traced to one instant */
} gi_smooth_stretch;

/* A run of stretches that the same bits have ended: see ode/stops.h. */
typedef struct {
    double since, shortest;
    int count;
    uint64_t suspects; /* of all of them */
} gi_stall;

/* What may lie within a step that its stages have not seen: see ode/guard.h. */
typedef struct {
    double mass;       /* over the tolerance */
    bool is_unbounded; /* whether f has no bound there, which may be only 0 / 0 */
    bool is_pole;
} gi_unseen;

/* What the components that fail a step have in common: see ode/excuses.h. */
typedef struct {
    gi_lanes probe;                 /* NaN unless the step's end is finite */
    gi_lanes least, most;           /* of their shapes. That of t^k is 1 / k */
    gi_flags all_start, any_starts; /* from 0 */
    gi_flags all_grow, speeds_up, is_violent;
} gi_failure;

/* A run of failed tries that have had one shape: see ode/excuses.h. */
typedef struct {
    double time, length; /* of the first */
    double shape, spread;
} gi_onset;

/* Six numbers of 16 bits, which one load fetches: see ode/group_sparse.h. */
typedef struct __attribute__((aligned(16))) {
    uint32_t cell[3];
} gi_task_of_cells;

/* The trajectories that a method is to solve, and how they end. */
typedef struct {
    int64_t item; /* the first lane's */
    gi_flags is_due;
    bool watches;      /* this and the next two serve ode/stiffness.h */
    gi_lanes forecast; /* the steps that a stiff one would still take, or else 0 */
    gi_lanes budget;
    gi_lanes steps;
    int status[GI_LANES];
} gi_order_of_paths;

/* Times here are multiplied by `sign`, so that they always grow, and count from `origin`. */
typedef struct {
    gi_lanes is_wanted, sign, start, end, rtol, atol, max_step, limit; /* the settings */
    gi_lanes origin;     /* 0 but in a layer: see ode/layers.h */
    gi_flags is_endless; /* whether `end` is only a horizon */
    int64_t item;

    gi_lanes now, next;     /* the ends of the step that is being tried */
    gi_lanes step;          /* its length in the user's time, which may be negative */
    gi_lanes size;          /* the length that the error suggests */
    gi_lanes error, former; /* the squares of its error and the last try's, over the tolerance */
    gi_lanes steps;
    gi_flags is_running;
    int status[GI_LANES];

    gi_lanes stop, earliest, latest; /* the stretch's end, and the times that f may be given */
    gi_lanes blind;                  /* see ode/stops.h, for the next too */
    gi_stall stall[GI_LANES];
    gi_lanes cursor, when;    /* the next of t_eval: its index, and its time */
    gi_lanes impulse, impact; /* the same of the next impulse, whose time has no origin */
    bool are_sorted;          /* the impulses of all lanes */

    gi_flags has_fired;   /* whether it waits with a step that holds a zero of an event */
    gi_lanes later_size;  /* `size` for the step after that one */
    gi_flags has_stopped; /* at an event */

    gi_flags has_crossed;    /* see ode/crossings.h, for the next two too */
    gi_lanes stride, delays; /* the length of recent steps; the tries stopped by a switch */

    bool watches;
    gi_lanes stiffness, forecast;

    gi_lanes strain, snags; /* see ode/guard.h, and gi_paths_instant */
    gi_flags slides;        /* whether chatter has set the floors */
    gi_lanes doubted;       /* the length of the last step that passed with doubt */

    int tries;          /* in this stretch, which all lanes have begun together */
    gi_lanes failures;  /* in a row */
    gi_flags has_floor; /* one that matters: see ode/floors.h */
    bool is_delicate;   /* of this try: see gi_paths_are_delicate */
    gi_onset onset[GI_LANES];
    gi_lanes grace, youth; /* the times up to which a start is excused: wholly, and if it grows */
} gi_paths;

/* The results of a trajectory: see ode/results.h. */
enum { GI_REACHED, GI_STEPS, GI_OUTCOME, GI_STATES, GI_EVENT_TIMES, GI_EVENT_STATES };

GI_INLINE bool gi_any(const gi_flags flags) {
    int64_t any = 0;
    GI_EACH any |= flags[l];
    return any != 0;
}

GI_INLINE void gi_copy_lanes(double *restrict to, const double *restrict from) {
    GI_EACH to[l] = from[l];
}

/* Copies some lanes. It writes them all, since masked stores are slow on many processors. */
GI_INLINE void gi_take(double *restrict to, const double *restrict from, const gi_flags chosen) {
    GI_EACH {
#ifdef __CUDACC_RTC__
        to[l] = chosen[l] ? from[l] : to[l];
#else
        uint64_t old = gi_double_bits(to[l]);
        to[l] = gi_double_from_bits(old ^ ((old ^ gi_double_bits(from[l])) & -chosen[l]));
#endif
    }
}

/* Steps are chosen by these two, which work on a number's bits. A true division and a true power
 * would take as long as the rest of a small system's step. This is 1 / x within 2%, for x > 0. */
GI_INLINE double gi_rough_reciprocal(double x) {
    double guess = gi_double_from_bits(0x7fde623822fc16e6 - gi_double_bits(x));
    return guess * gi_fma(-x, guess, 2);
}

/* x^(-1 / degree), up to 7% too large, for x >= 0. The bits of x are nearly its logarithm. */
GI_INLINE double gi_rough_root(double x, int degree) {
    const uint64_t one = gi_double_bits(1), share = ((uint64_t)1 << 32) / degree;
    return gi_double_from_bits(one + (one >> 32) * share - (gi_double_bits(x) >> 32) * share);
}

GI_INLINE double gi_rough_log2(double x) {
    return (double)(int32_t)(gi_double_bits(x) >> 32) * 0x1p-20 - 1023;
}

/* About 2^x, for |x| < 1000. */
GI_INLINE double gi_power_of_two(double x) {
    return gi_double_from_bits((uint64_t)(uint32_t)(int32_t)((x + 1023) * 0x1p20) << 32);
}

/* DOP853's error goes as the square of its fine estimate, and so vanishes where that changes sign.
 * But the bend of a step and the crude and fine estimates, of order h^2, h^4 and h^6, fall in
 * nearly geometric progression: for exponential growth the last is 0.76 of what the others imply.
 * So it counts as no less than half of that. All three are squares here. */
GI_INLINE double gi_ode_least_fine(double bend, double crude) {
    const double ratio = crude * gi_rough_reciprocal(gi_lesser(bend + 1e-300, 1e300));
    return 0.25 * crude * gi_lesser(ratio, 1);
}

/* Whether a function with these values at a step's start, middle and end could reach 0 within it.
 */
GI_INLINE bool gi_is_near_zero(double a, double middle, double b) {
    return fabs(middle) <= 4 * (fabs(a - middle) + fabs(b - middle));
}

/* A time that is negligible, at this tolerance, beside the time that has passed. */
GI_INLINE double gi_paths_moment(const gi_paths *p, int l) {
    return gi_greater(p->rtol[l], 1e-12) * (p->now[l] - p->start[l]);
}

/* The length below which a step cannot place a switch better. That is the rounding of t, unless the
 * switch is in a component that rounds more coarsely. Then tries within a moment keep failing with
 * doubt, which `snags` counts, and the instant grows. */
GI_INLINE double gi_paths_instant(const gi_paths *p, int l) {
    const bool is_in_layer = p->origin[l] != 0;
    const double time = gi_greater(fabs(p->now[l]), is_in_layer ? 0 : fabs(p->start[l]));
    const double span = is_in_layer ? p->stop[l] : p->end[l] - p->start[l];
    const double least = gi_fma(32 * GI_ULP, time, 0x1p-80 * span);
    const double grown = least * gi_power_of_two(gi_within(p->snags[l] - 64, 0, 200));
    return gi_greater(gi_lesser(grown, gi_paths_moment(p, l)), least);
}

/* 1, until the rounding of y has kept many tries from passing a switch: see ode/crossings.h. */
GI_INLINE double gi_paths_patience(const gi_paths *p, int l) {
    return gi_power_of_two(gi_within(p->delays[l] - 96, 0, 200));
}

/* The end that stands in for an infinite one, until it is reached. It has no origin. */
GI_INLINE double gi_paths_far_end(double start, double now) {
    const double least = 0x1p-20 * gi_greater(fabs(start), 1);
    return gi_lesser(start + gi_greater(1024 * (now - start), least), 1e300);
}

/* The time at which y is next asked for, or f may switch. */
GI_INLINE double gi_paths_horizon(const gi_paths *p, int l, bool has_times) {
    return has_times ? gi_lesser(gi_greater(p->when[l], p->now[l]), p->latest[l]) : p->latest[l];
}

/* Whether any lane may need a floor or an excuse. This one test spares most steps the others.
 * It holds whenever one of those does, so that no lane's result depends on its neighbours. */
GI_INLINE bool gi_paths_are_delicate(const gi_paths *p) {
    gi_flags is_delicate;
    GI_EACH {
        const double tiny =
            0x1p-42 * (fabs(p->now[l]) + fabs(p->start[l]) + 0x1p-36 * fabs(p->end[l]));
        const int64_t is_tiny = p->next[l] - p->now[l] < tiny ? 1 : 0;
        const int64_t struggles = p->failures[l] + 2 * p->snags[l] >= 2 ? 1 : 0;
        const int64_t is_new = p->now[l] < gi_greater(p->grace[l], p->youth[l]) ? 1 : 0;
        is_delicate[l] = p->is_running[l] & (p->has_floor[l] | is_tiny | struggles | is_new);
    }
    return gi_any(is_delicate);
}

/* Says which lanes are to renew their floors: see ode/floors.h. A step that is nearly lost in the
 * rounding of t could not fail twice. */
GI_INLINE bool gi_paths_want_floors(const gi_paths *p, gi_flags is_due) {
    if (!p->is_delicate && p->tries % 64 != 0)
        return false;
    GI_EACH {
        const bool is_tiny = p->next[l] - p->now[l] < 0x1p-42 * fabs(p->now[l]);
        is_due[l] = p->is_running[l] & !p->slides[l] &
                    (p->has_floor[l] | (p->failures[l] >= 2) | is_tiny | (p->tries % 64 == 0));
    }
    return gi_any(is_due);
}

GI_INLINE double gi_finite_or_zero(double x) {
    return gi_is_within(x, INFINITY) ? x : 0;
}

/* The length below which a step may be part of a switch's chatter. */
GI_INLINE double gi_paths_chatter(const gi_paths *p, int l) {
    return gi_lesser(64 * p->doubted[l], 1e-3 * (p->end[l] - p->start[l]));
}

/* The strain of ode/guard.h after a step without doubt. */
GI_INLINE double gi_paths_relaxed(const gi_paths *p, int l) {
    const bool may_chatter = p->next[l] - p->now[l] < gi_paths_chatter(p, l);
    return gi_greater(gi_fma(p->strain[l], may_chatter ? 1 : 0.75, -0.01), 0);
}

GI_INLINE double gi_paths_user_time(const gi_paths *p, double time, int l) {
    return p->sign[l] * (p->origin[l] + time);
}

/* The user's time at a fraction of the step, kept on this side of any switch. */
GI_INLINE void gi_paths_time(const gi_paths *p, double fraction, double *t) {
    GI_EACH {
        double time = gi_fma(fraction, p->next[l] - p->now[l], p->now[l]);
        t[l] = gi_paths_user_time(p, gi_within(time, p->earliest[l], p->latest[l]), l);
    }
}

#endif
