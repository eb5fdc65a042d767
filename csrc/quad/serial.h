/* One adaptive integral in a small, fixed state. The caller measures the panels that it asks for:
 *
 *     gi_serial_start(&s, ...);
 *     while (gi_serial_next(&s, pending)) {
 *         if (s.is_new) gi_serial_break(&s, the first break point after s.a);
 *         gi_serial_add(&s, pending, the measure of the panel from s.a to s.b);
 *     }
 *
 * A panel within its share of the tolerance is retired into a sum, so that only the others are
 * kept. While those are few the worst is split, which soon finds the integral's size. Beyond that
 * the work goes depth first, and needs only one more place for each doubling of the panels. */
#ifndef GI_QUAD_SERIAL_H
#define GI_QUAD_SERIAL_H

#include "quad/ends.h"

enum { GI_FEW_PENDING = 6, GI_ATTEMPTS = 3 };

typedef struct {
    double a, b, cut, value[GI_MOST_PARTS];
    double error; /* negative if the panel is unchecked */
    double inherited;
} gi_pending;

enum { GI_STORED_FIELDS = GI_PENDING_FIELDS - !GI_INHERITS };

/* Panels that may yet be split. The lists of a warp's threads interleave, `stride` doubles apart.
 */
typedef struct {
    double *fields;
    int stride, capacity;
} gi_pending_list;

// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): only panels that were put are asked for
GI_INLINE gi_pending gi_pending_get(gi_pending_list list, int i) {
    const int n = list.stride;
    const double *at = list.fields + i * GI_STORED_FIELDS * n;
    const double inherited = GI_INHERITS ? at[(4 + GI_MOST_PARTS) * n] : 0;
    gi_pending panel = {at[0], at[n], at[2 * n], {0}, at[3 * n], inherited};
    GI_EACH_PART panel.value[part] = at[(4 + part) * n];
    return panel;
}
// NOLINTEND(clang-analyzer-core.uninitialized.Assign)

GI_INLINE void gi_pending_put(gi_pending_list list, int i, gi_pending panel) {
    const int n = list.stride;
    double *at = list.fields + i * GI_STORED_FIELDS * n;
    at[0] = panel.a, at[n] = panel.b, at[2 * n] = panel.cut, at[3 * n] = panel.error;
    GI_EACH_PART at[(4 + part) * n] = panel.value[part];
    if (GI_INHERITS)
        at[(4 + GI_MOST_PARTS) * n] = panel.inherited;
}

typedef struct {
    gi_goal goal;
    double lower, upper, sign, span;
    double a, b;    /* the panel to measure */
    bool is_new;    /* if so, it starts at `reached`, and b is still to be found */
    bool is_halved; /* whether the panel from b to `other_end` comes next */
    bool is_crowded;
    double other_end, reached;
    double ceiling;   /* on the tolerance, from an attempt that overrated the integral */
    double tolerance; /* by the latest tally */
    int count;        /* of the pending panels */
    int attempt;
    int64_t splits, panels, retired_count;
    gi_tally retired;
} gi_serial;

GI_INLINE void gi_serial_restart(gi_serial *s) {
    gi_tally nothing = {{0, 0}, 0, 0, 0, 0, 0, s->retired.status, GI_FINE};
    s->retired = nothing;
    s->reached = s->lower;
    s->count = 0;
    s->splits = s->retired_count = 0;
}

GI_INLINE void gi_serial_start(gi_serial *s, gi_goal goal, double a, double b, int status) {
    s->goal = goal;
    s->lower = gi_fmin(a, b);
    s->upper = gi_fmax(a, b);
    s->sign = b < a ? -1 : 1;
    s->span = gi_span(s->lower, s->upper);
    s->is_halved = s->is_crowded = false;
    s->ceiling = INFINITY;
    s->tolerance = gi_tolerance(&goal, 0);
    s->attempt = 0;
    s->panels = 0;
    s->retired.status = isnan(a) || isnan(b) ? GI_NOT_FINITE : status;
    gi_serial_restart(s);
}

/* Where a first panel ends. The whole line is broken at 0, since a panel has one infinite end. */
GI_INLINE double gi_first_panel_end(double a, double next_break, double upper) {
    double b = gi_lesser(next_break, upper);
    return isinf(a) && isinf(b) ? 0 : b;
}

GI_INLINE void gi_serial_break(gi_serial *s, double next_break) {
    s->b = s->reached = gi_first_panel_end(s->a, next_break, s->upper);
}

GI_INLINE gi_budget gi_serial_budget(const gi_serial *s) {
    gi_budget budget = gi_budget_of(&s->goal, s->tolerance, (double)(int)s->retired_count, s->span);
    budget.may_skip = s->goal.limit - s->splits >= GI_AMPLE_LIMIT;
    return budget;
}

GI_INLINE void gi_serial_retire(gi_serial *s, const double *value, double inherited, double *errors,
                                double error) {
    if (GI_INHERITS)
        s->retired.inherited += inherited;
    GI_EACH_PART s->retired.value[part] += value[part];
    *errors += error;
}

/* If the rule can make nothing of the whole range, its halves would hardly do either. So they are
 * split without being measured. Under a tight limit every panel is measured, as in the pool. */
GI_INLINE bool gi_serial_skips_halves(const gi_serial *s, const gi_measure *measure) {
    return s->panels == 1 && s->b == s->upper && measure->is_unresolved &&
           s->goal.limit >= GI_AMPLE_LIMIT && measure->mass > gi_tolerance(&s->goal, measure->mass);
}

GI_INLINE void gi_serial_add(gi_serial *s, gi_pending_list pending, const gi_measure *measure) {
    s->panels++;
    s->retired.status = gi_worse(s->retired.status, measure->status);
    if (GI_INHERITS)
        s->retired.shortfall = gi_worse(s->retired.shortfall, measure->shortfall);
    if (measure->kind == GI_ROUNDED) {
        gi_serial_retire(s, measure->value, measure->inherited, &s->retired.rounded,
                         measure->error);
    } else if (measure->kind == GI_STUCK) {
        gi_serial_retire(s, measure->value, measure->inherited, &s->retired.stuck, measure->error);
        s->retired.shortfall = gi_worse(s->retired.shortfall, measure->shortfall);
    } else if (gi_serial_skips_halves(s, measure)) {
        const double cut = measure->cut;
        gi_pending low = {s->a, cut, gi_middle(s->a, cut), {0}, INFINITY, 0};
        gi_pending high = {cut, s->b, gi_middle(cut, s->b), {0}, INFINITY, 0};
        GI_EACH_PART low.value[part] = high.value[part] = measure->value[part] / 2;
        gi_pending_put(pending, s->count++, low);
        gi_pending_put(pending, s->count++, high);
        s->splits++;
        return;
    } else {
        gi_pending panel = {s->a,
                            s->b,
                            measure->cut,
                            {0},
                            measure->is_unchecked ? -measure->error : measure->error,
                            measure->inherited};
        GI_EACH_PART panel.value[part] = measure->value[part];
        gi_pending_put(pending, s->count++, panel);
        return;
    }
    s->retired.mass += measure->mass;
}

/* The mass of a panel that is not settled is taken as the size of its value, which is no more. */
GI_INLINE gi_tally gi_serial_tally(const gi_serial *s, gi_pending_list pending, bool *is_checked) {
    gi_tally tally = s->retired;
    tally.inherited = GI_INHERITS ? tally.inherited : 0;
    *is_checked = true;
    GI_NO_UNROLL
    for (int i = 0; i < s->count; i++) {
        gi_pending panel = gi_pending_get(pending, i);
        GI_EACH_PART tally.value[part] += panel.value[part];
        tally.mass += gi_sum_of_parts(panel.value);
        tally.reducible += fabs(panel.error);
        if (GI_INHERITS)
            tally.inherited += panel.inherited;
        *is_checked = *is_checked && !(panel.error < 0);
    }
    return tally;
}

/* Retires the panels that are good enough, judged by the least that the integral could be. If there
 * is no room to split one, or no splits are left, it retires them all. */
GI_INLINE void gi_serial_sift(gi_serial *s, gi_pending_list pending, const gi_tally *tally) {
    double size = gi_tally_size(tally), least = gi_fmax(size - tally->reducible, 1e-3 * size);
    double room = gi_tally_room(tally, gi_fmin(gi_tolerance(&s->goal, least), s->ceiling));
    /* If more has been retired than that, the least is too low, or another attempt will follow. */
    room -= room > s->retired.reducible ? s->retired.reducible : 0;
    s->is_crowded = s->is_crowded || s->count == pending.capacity;
    bool gives_up = s->count == pending.capacity || s->splits + 1 >= s->goal.limit;
    int kept = 0;
    GI_NO_UNROLL
    for (int i = 0; i < s->count; i++) {
        gi_pending panel = gi_pending_get(pending, i);
        int64_t shares = 8 + s->retired_count / 2;
        if (gives_up || (panel.error >= 0 && panel.error * (double)shares <= room)) {
            gi_serial_retire(s, panel.value, panel.inherited, &s->retired.reducible,
                             panel.error < 0 ? INFINITY : panel.error);
            s->retired.mass += gi_sum_of_parts(panel.value);
            s->retired_count++;
        } else if (kept++ < i) {
            gi_pending_put(pending, kept - 1, panel);
        }
    }
    s->count = kept;
}

GI_INLINE void gi_serial_split(gi_serial *s, gi_pending_list pending, bool is_unbounded) {
    /* Of few the worst. Of many, the easier of the newest two, which will be done sooner. */
    bool are_few = s->count < GI_FEW_PENDING + 3 * is_unbounded;
    int chosen = s->count - 1;
    double error = fabs(gi_pending_get(pending, chosen).error);
    GI_NO_UNROLL
    for (int i = are_few ? 0 : s->count - 2; i < s->count - 1; i++) {
        double other = fabs(gi_pending_get(pending, i).error);
        if (are_few ? other > error : other < error) {
            chosen = i;
            error = other;
        }
    }
    gi_pending panel = gi_pending_get(pending, chosen);
    s->a = panel.a;
    s->b = panel.cut;
    s->other_end = panel.b;
    s->is_halved = true;
    s->splits++;
    if (chosen < --s->count)
        gi_pending_put(pending, chosen, gi_pending_get(pending, s->count));
}

/* Whether there is another panel to measure. */
GI_INLINE bool gi_serial_next(gi_serial *s, gi_pending_list pending) {
    s->is_new = false;
    if (s->retired.status >= GI_DIVERGENT)
        return false;
    if (s->is_halved) {
        s->is_halved = false;
        s->a = s->b;
        s->b = s->other_end;
        return true;
    }
    bool is_checked, has_all = !(s->reached < s->upper);
    gi_tally tally = gi_serial_tally(s, pending, &is_checked);
    if (has_all && is_checked && gi_tally_is_final(&tally, &s->goal))
        return false;
    s->tolerance = gi_fmin(gi_tally_tolerance(&tally, &s->goal), s->ceiling);
    if (has_all || s->count >= GI_FEW_PENDING)
        gi_serial_sift(s, pending, &tally);
    if (has_all && s->count == 0) {
        if (s->splits + 1 >= s->goal.limit || s->is_crowded || ++s->attempt == GI_ATTEMPTS)
            return false;
        s->ceiling = gi_tally_tolerance(&tally, &s->goal) / 2;
        s->tolerance = s->ceiling;
        gi_serial_restart(s);
    }
    s->is_new = s->count <= 0 || (s->reached < s->upper && s->count < GI_FEW_PENDING);
    if (s->is_new)
        s->a = s->reached;
    else
        gi_serial_split(s, pending, tally.reducible == INFINITY);
    return true;
}

GI_INLINE gi_outcome gi_serial_outcome(const gi_serial *s, gi_pending_list pending) {
    bool is_checked;
    gi_tally tally = gi_serial_tally(s, pending, &is_checked);
    return gi_tally_outcome(&tally, &s->goal, s->sign, s->panels * GI_SAMPLES);
}

#endif
