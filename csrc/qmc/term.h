/* One term of an integrand at one point. gpuint/_passes/terms.py writes the code that uses this.
 *
 * Multiplied out, an integrand is a sum of terms, each with all the factors that stand above it.
 * Every operand of a sum, and every branch of a choice, is offered in turn. A sum that holds the
 * chosen one drops its other operands. Terms are logarithms, so a far mode never underflows, and
 * one behind a comparison also says how far the point is from passing that. */
#ifndef GI_QMC_TERM_H
#define GI_QMC_TERM_H

#include "function/support.h"

enum { GI_MOST_RANKED = 32 };

/* The sharpest transitions, in the order in which the integrand computes them. */
typedef struct {
    int count;
    int64_t offered, transition[GI_MOST_RANKED];
    float sharpness[GI_MOST_RANKED];
} gi_ranking;

typedef struct {
    double *z, *u, *rest; /* the point's normal scores, its coordinates, and 1 less those */
    double *materialised;
    int64_t chosen, offered;
    int64_t watched, lookups; /* likewise for tables and roundings */
    double key;               /* the argument of the watched one */

    /* For qmc/transitions.h. The followed one leaves its key, its scale and any table. */
    int64_t followed, transitions;
    double level, tolerance; /* what is sought of that key */
    double scale;
    gi_table table;
    gi_ranking *ranking; /* null, unless one is being made */
} gi_probe;

#if GI_HAS_TRANSITIONS

/* The farther a key is from 0 at an arbitrary point, the thinner its transition. One that has no
 * scale ranks as fairly thin. */
GI_OUTLINE void gi_rank(gi_ranking *ranking, int64_t transition, double key, double scale) {
    const float sharpness = scale > 0 ? (float)gi_lesser(fabs(key) / scale, 1e30) : 1000;
    if (sharpness < 4)
        return;
    ranking->offered++;
    if (ranking->count == GI_MOST_RANKED) {
        int least = 0;
        GI_NO_UNROLL
        for (int k = 1; k < GI_MOST_RANKED; k++)
            least = ranking->sharpness[k] <= ranking->sharpness[least] ? k : least;
        if (sharpness <= ranking->sharpness[least])
            return;
        GI_NO_UNROLL
        for (ranking->count--; least < ranking->count; least++) {
            ranking->transition[least] = ranking->transition[least + 1];
            ranking->sharpness[least] = ranking->sharpness[least + 1];
        }
    }
    ranking->transition[ranking->count] = transition;
    ranking->sharpness[ranking->count++] = sharpness;
}

GI_INLINE void gi_probe_transition(gi_probe *probe, double key, double scale) {
    if (probe->ranking)
        gi_rank(probe->ranking, probe->transitions, key, scale);
    if (probe->transitions++ == probe->followed) {
        probe->key = key;
        probe->scale = scale;
        probe->table.count = 0;
    }
}

GI_INLINE void gi_probe_table(gi_probe *probe, double key, gi_table table) {
    gi_probe_transition(probe, key, 0);
    if (probe->transitions - 1 == probe->followed)
        probe->table = table;
}

/* An array is a table whose knots are its indices, and are not in memory. */
GI_INLINE void gi_probe_array(gi_probe *probe, double place, gi_column values, int64_t count) {
    const gi_column indices = {0, 0, GI_FLOAT64};
    gi_probe_table(probe, place, gi_table_of(indices, values, count, 0));
}

#endif

GI_INLINE void gi_probe_lookup(gi_probe *probe, double key) {
    probe->key = probe->lookups++ == probe->watched ? key : probe->key;
}

GI_INLINE double *gi_probe_materialised(const gi_probe *probe, int slot, int64_t position) {
    return probe->materialised + position * GI_MATERIALISED + slot;
}

/* A condition. Distances are differences of the comparisons' sides. */
typedef struct {
    double to_open, to_shut; /* one of them is 0 */
    double margin;           /* of the deciding comparison; positive where the gate is open */
} gi_gate;

GI_INLINE gi_gate gi_gate_less(double a, double b, bool holds) {
    double distance = gi_greater(fabs(b - a), 1e-300);
    gi_gate gate = {holds ? 0 : distance, holds ? distance : 0, b - a};
    return gate;
}

GI_INLINE gi_gate gi_gate_of(double truth) {
    return gi_gate_less(0, truth != 0 ? INFINITY : -INFINITY, truth != 0);
}

GI_INLINE gi_gate gi_gate_not(gi_gate a) {
    gi_gate gate = {a.to_shut, a.to_open, -a.margin};
    return gate;
}

GI_INLINE gi_gate gi_gate_and(gi_gate a, gi_gate b) {
    gi_gate gate = {a.to_open + b.to_open, gi_lesser(a.to_shut, b.to_shut),
                    gi_lesser(a.margin, b.margin)};
    return gate;
}

GI_INLINE gi_gate gi_gate_or(gi_gate a, gi_gate b) {
    return gi_gate_not(gi_gate_and(gi_gate_not(a), gi_gate_not(b)));
}

GI_INLINE gi_gate gi_gate_select(gi_gate condition, gi_gate a, gi_gate b) {
    return gi_gate_or(gi_gate_and(condition, a), gi_gate_and(gi_gate_not(condition), b));
}

/* Whether enough of some gates are open. The way to change that is to open, or to shut, all. */
GI_INLINE gi_gate gi_gate_enough(gi_gate some, gi_gate every, bool holds) {
    gi_gate gate = {holds ? 0 : every.to_open + 1e-300, holds ? some.to_shut + 1e-300 : 0,
                    every.margin};
    return gate;
}

typedef struct {
    double log;       /* of its size, if its gates were open */
    double violation; /* the distance from opening them */
    double margin;    /* the least of theirs; infinite if it has none */
    bool is_chosen;
} gi_term;

GI_INLINE gi_term gi_term_exp(double log) {
    gi_term term = {log, 0, INFINITY, false};
    return term;
}

GI_INLINE gi_term gi_term_of(double value) {
    return gi_term_exp(gi_fn_log(fabs(value)));
}

GI_INLINE gi_term gi_term_offer(gi_probe *probe, gi_term term) {
    term.is_chosen = probe->offered++ == probe->chosen || term.is_chosen;
    return term;
}

GI_INLINE gi_term gi_term_times(gi_term a, gi_term b) {
    gi_term term = {a.log + b.log, a.violation + b.violation, gi_lesser(a.margin, b.margin),
                    a.is_chosen || b.is_chosen};
    return term;
}

GI_INLINE gi_term gi_term_scale(gi_term term, double factor) {
    term.log *= factor;
    return term;
}

/* A part of a divisor is no term. */
GI_INLINE gi_term gi_term_power(gi_term term, double power) {
    return power > 0 ? gi_term_scale(term, power) : gi_term_exp(term.log * power);
}

GI_INLINE gi_term gi_term_if(gi_gate gate, gi_term term) {
    gi_term open = {0, gate.to_open, gate.margin, false};
    return gi_term_times(open, term);
}

/* The same for a size that is known only on the side where the point lies. */
GI_INLINE gi_term gi_term_beyond(gi_gate gate, gi_term term) {
    return gi_term_if(gate, gate.to_open > 0 ? gi_term_exp(0) : term);
}

/* The chosen one of two terms, or else the one that counts for more. */
GI_INLINE gi_term gi_term_either(gi_term a, gi_term b) {
    if (a.is_chosen != b.is_chosen)
        return a.is_chosen ? a : b;
    if (!(a.log > -INFINITY && b.log > -INFINITY))
        return a.log > -INFINITY ? a : b;
    return (a.violation != b.violation ? a.violation < b.violation : a.log > b.log) ? a : b;
}

/* A bump within an exponent multiplies the rest by exp(bump). Its own term is that less 1. */
GI_INLINE gi_term gi_term_bump(gi_term size, double bump) {
    if (!size.is_chosen)
        return gi_term_exp(bump);
    double height = gi_fn_exp(size.log);
    size.log = bump < 0 ? gi_lesser(size.log, 0) : gi_lesser(size.log, 0) + height;
    return size;
}

/* Where none of its terms is chosen, an extreme of exponents has its own value, */
GI_INLINE gi_term gi_term_settle(gi_term term, double log) {
    term.log = term.is_chosen || term.violation > 0 ? term.log : log;
    return term;
}

/* and so has a sum, if a float holds that. */
GI_INLINE gi_term gi_term_total(gi_term term, double sum) {
    bool is_held = fabs(sum) > 1e-290 && fabs(sum) < INFINITY;
    return is_held && !term.is_chosen ? gi_term_settle(term, gi_fn_log(fabs(sum))) : term;
}

#endif
