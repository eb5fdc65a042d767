/* The polish by gradients: see swarm/polish.h. Each item gives the value and one derivative.
 *
 * It is BFGS with a line search that asks only for the weak Wolfe conditions, and so converges at
 * kinks too (Lewis and Overton, 2013). Where values differ only by rounding, the slopes decide
 * (Hager and Zhang, 2005). The matrix is the inverse Hessian. */
#ifndef GI_SWARM_BFGS_H
#define GI_SWARM_BFGS_H

#include "swarm/polish.h"

/* Its vectors: the gradients at the point and the trial, the direction, the step s, the change y
 * in the gradient, and the matrix times that. */
enum { GI_GRADIENT, GI_NEW_GRADIENT, GI_DIRECTION, GI_STEP, GI_CHANGE, GI_PRODUCT };

enum {
    GI_MOST_TRIALS = 60, /* of one line search */
    GI_SCOUTS = 6,       /* runs from random points */
    GI_FEW_DIMENSIONS = 32,
};

GI_INLINE void gi_bfgs_place(const gi_polish *p) {
    double *position = p->job->position + 2 * p->swarm * p->n;
    GI_SHARE(p) {
        position[i] = gi_polish_fold(p, p->trial, i).x;
        position[p->n + i] = gi_polish_width(p, i);
    }
    gi_warp_sync();
}

/* Returns the value at the trial, or infinity if it or the gradient is of no use. */
GI_INLINE double gi_bfgs_read(const gi_polish *p) {
    const double *value = p->job->value + p->swarm * p->n, *derivative = value + p->job->items;
    double *gradient = p->vector[GI_NEW_GRADIENT];
    GI_SHARE(p) {
        double slope = gi_polish_fold(p, p->trial, i).slope;
        double by_x = value[i] < INFINITY ? derivative[i] : NAN;
        gradient[i] = slope == 0 ? 0 : by_x * slope / p->state.unit;
    }
    gi_warp_sync();
    bool is_finite = true;
    double least = INFINITY;
    for (int i = 0; i < p->n; i++) {
        is_finite = is_finite && isfinite(gradient[i]);
        least = gi_fmin(least, value[i]);
    }
    return is_finite ? least : INFINITY;
}

/* The first run starts at the swarm's point, and any scouts anywhere. The others start in pairs, on
 * opposite sides of the best. */
GI_INLINE void gi_bfgs_begin_run(gi_polish *p) {
    gi_polish_state *s = &p->state;
    GI_SHARE(p) {
        double r[4], low = p->low[i], high = p->high[i];
        gi_polish_draw(p, s->runs - s->returns % 2, i, r);
        double share = (r[0] + (r[0] < 0 ? -1 : 1)) / (s->returns % 2 == 0 ? 2 : -2);
        double x = gi_polish_fold(p, p->best, i).x, kick = share * gi_polish_kick(p, p->best, i);
        x = x + kick < low || x + kick > high ? x - kick : x + kick;
        x = s->scouts > 0 ? gi_within(low + (high - low) * (1 + r[0]) / 2, low, high) : x;
        p->trial[i] = s->runs == 0 ? p->best[i] : gi_unfold(x, low, high);
    }
    s->began = p->job->iteration;
    s->is_refreshed = s->is_flat = 0;
    s->steps = s->trials = s->idle = s->met_wall = 0;
    s->unit = 1;
    s->least_gradient = INFINITY;
}

/* What the last bits of the point, or of the sum that gives it, do to the value. */
GI_INLINE double gi_bfgs_noise(const gi_polish *p) {
    double sum = 0;
    for (int i = 0; i < p->n; i++)
        if (p->vector[GI_GRADIENT][i] != 0)
            sum += fabs(p->vector[GI_GRADIENT][i]) *
                   (gi_polish_resolution(p, p->point, i) / gi_polish_width(p, i));
    return 4 * sum * p->state.unit + gi_polish_rounding(p->state.value);
}

/* A run confirms the best point if it comes back to it or, in a flat valley, to its value. A swarm
 * that had not settled, or has missed its target, may have led to the wrong basin, so scouts try
 * others. */
GI_INLINE void gi_bfgs_end_run(gi_polish *p) {
    gi_polish_state *s = &p->state;
    bool is_finite = s->value < INFINITY;
    bool is_close = is_finite && gi_polish_are_close(p, p->best, p->point);
    double noise = is_finite ? gi_bfgs_noise(p) : 0;
    bool is_back = is_close || (is_finite && fabs(s->value - s->fun) <=
                                                 noise + s->noise + 1e-20 * (s->first - s->value));
    bool is_better = s->value < s->fun - (is_back && s->runs > 0 ? gi_polish_rounding(s->fun) : 0);
    if (is_better) {
        GI_SHARE(p) p->best[i] = gi_polish_fold(p, p->point, i).u;
        gi_warp_sync();
        s->fun = s->value;
        s->noise = noise;
    }
    if (s->runs == 0) {
        bool may_be_right = is_close && isnan(p->job->target);
        s->scouts = may_be_right || p->n > GI_FEW_DIMENSIONS ? 0 : GI_SCOUTS;
    } else if (s->scouts > 0) {
        s->scouts--;
    } else {
        bool is_blind = s->met_wall || (s->is_flat && p->n <= GI_MOST_EVOLVED);
        s->returns = is_back && !is_blind ? s->returns + 1 : 0;
        s->has_strayed = s->has_strayed || (!is_back && s->runs > 1);
        if ((is_blind || (!is_back && !is_better)) && ++s->misses == 2)
            s->kick /= 30; /* it may have left the basin */
    }
    s->runs++;
    s->is_minimum = s->returns == (s->has_strayed ? 6 : 2); /* of many runs, some return by luck */
    s->has_ended = s->is_minimum || s->misses == 4 || s->fun <= p->job->target;
    gi_bfgs_begin_run(p);
}

/* Whether a step of this length along the direction would be lost in rounding. */
GI_INLINE bool gi_bfgs_is_tiny(const gi_polish *p, double length) {
    for (int i = 0; i < p->n; i++)
        if (fabs(length * p->vector[GI_DIRECTION][i]) * gi_polish_width(p, i) >
            gi_polish_resolution(p, p->point, i))
            return false;
    return true;
}

GI_INLINE void gi_bfgs_try(gi_polish *p, double length) {
    p->state.length = length;
    p->state.trials++;
    const double *direction = p->vector[GI_DIRECTION];
    GI_SHARE(p) p->trial[i] = p->point[i] + length * direction[i] * gi_polish_width(p, i);
}

GI_INLINE void gi_bfgs_reset(const gi_polish *p, double diagonal) {
    gi_warp_sync();
    for (int64_t j = 0; j < p->n; j++)
        for (int i = p->rank; i < p->n; i += GI_JUDGES)
            p->matrix[j * p->n + i] = i == j ? diagonal : 0;
    gi_warp_sync();
}

/* Teaches the matrix the step from the point to the trial. */
GI_INLINE void gi_bfgs_update(const gi_polish *p) {
    double *s = p->vector[GI_STEP], *hy = p->vector[GI_PRODUCT];
    double *y = p->vector[GI_CHANGE];
    GI_SHARE(p) {
        double width = gi_polish_width(p, i);
        s[i] = width > 0 ? (p->trial[i] - p->point[i]) / width : 0;
        y[i] = p->vector[GI_NEW_GRADIENT][i] - p->vector[GI_GRADIENT][i];
    }
    gi_warp_sync();
    double sy = gi_polish_dot(p, s, y), yy = gi_polish_dot(p, y, y);
    if (!(sy > 1e-150 && yy > 1e-150 && yy < 1e150))
        return;
    /* Too large a first guess is mended sooner than too small a one, but a dimension at a time. */
    if (p->state.steps == 1)
        gi_bfgs_reset(p, (p->n <= GI_FEW_DIMENSIONS ? 1e3 : 1) * sy / yy);
    gi_polish_multiply(p, y, hy);
    double ratio = gi_polish_dot(p, y, hy) / sy;
    double growth = p->n > GI_FEW_DIMENSIONS ? gi_within(1 / ratio, 1, 100) : 1; /* self-scaling */
    GI_SHARE(p) hy[i] = ((1 + growth * ratio) / 2 * s[i] - growth * hy[i]) / sy;
    gi_warp_sync();
    for (int64_t j = 0; j < p->n; j++) {
        double *column = p->matrix + j * p->n, by_s = hy[j], by_hy = s[j];
        for (int i = p->rank; i < p->n; i += GI_JUDGES)
            column[i] = growth * column[i] + (by_s * s[i] + by_hy * hy[i]);
    }
    gi_warp_sync();
}

GI_INLINE bool gi_bfgs_is_home(const gi_polish *p) {
    return p->state.value >= p->state.fun && gi_polish_are_close(p, p->best, p->point);
}

/* Makes the trial the run's point, and starts a line search. Returns whether the run goes on. */
GI_INLINE bool gi_bfgs_step(gi_polish *p, double value) {
    gi_polish_state *s = &p->state;
    double *gradient = p->vector[GI_GRADIENT], *direction = p->vector[GI_DIRECTION];
    if (s->steps > 0)
        gi_bfgs_update(p);
    gi_polish_copy(p, p->point, p->trial);
    gi_polish_copy(p, gradient, p->vector[GI_NEW_GRADIENT]);
    double steepest = gi_polish_largest(p, gradient);
    bool gains = steepest < s->least_gradient / 2 || value < s->value - gi_polish_rounding(value);
    s->least_gradient = gains ? gi_fmin(s->least_gradient, steepest) : s->least_gradient;
    s->idle = gains ? 0 : s->idle + 1;
    s->value = value;
    s->is_flat = steepest == 0 && s->steps == 0 && !s->is_refreshed;
    if (steepest == 0 || s->idle > 10 + p->n / 4)
        return false;
    if (s->steps++ == 0) { /* measure values by this gradient, whatever their units */
        GI_SHARE(p) gradient[i] /= steepest;
        s->unit *= steepest;
        s->least_gradient = 1;
        gi_bfgs_reset(p, s->kick);
    }
    if (s->steps > 1 && steepest < 0.01 && gi_bfgs_is_home(p)) /* on a kink it may be passing by */
        return false;
    gi_polish_multiply(p, gradient, direction);
    GI_SHARE(p) direction[i] = -direction[i];
    gi_warp_sync();
    if (!(gi_polish_dot(p, gradient, direction) < 0))
        return false;
    s->trials = s->met_wall = 0;
    s->too_short = 0;
    s->too_long = INFINITY;
    gi_bfgs_try(p, gi_fmin(1, 0.5 / gi_polish_largest(p, direction)));
    return true;
}

/* Takes a trial of the line search. Returns whether the run goes on. */
GI_INLINE bool gi_bfgs_search(gi_polish *p, double value) {
    gi_polish_state *s = &p->state;
    const double *direction = p->vector[GI_DIRECTION];
    double first = gi_polish_dot(p, p->vector[GI_GRADIENT], direction);
    double slope = gi_polish_dot(p, p->vector[GI_NEW_GRADIENT], direction);
    double rise = (value - s->value) / s->unit, length = s->length;
    double longest = 0.5 / gi_polish_largest(p, direction);
    bool is_level = fabs(value - s->value) <= gi_polish_rounding(s->value);
    bool descends = is_level ? slope <= -0.8 * first : rise <= 1e-4 * length * first;
    s->met_wall = s->met_wall || value == INFINITY;
    if (descends && (slope >= 0.9 * first || length >= longest))
        return gi_bfgs_step(p, value);

    s->too_short = descends ? length : s->too_short;
    s->too_long = descends ? s->too_long : length;
    if (s->too_long == INFINITY) {
        length = gi_fmin(8 * length, longest);
    } else if (s->too_short > 0) {
        length = (s->too_short + s->too_long) / 2;
    } else { /* the least of a parabola */
        double share = is_level ? first / (first - slope) : first / (2 * (first - rise / length));
        length *= gi_fmin(gi_fmax(share, 0.05), 0.5);
    }
    if (s->trials == GI_MOST_TRIALS ||
        (s->too_long < INFINITY && gi_bfgs_is_tiny(p, s->too_long - s->too_short)))
        return false;
    gi_bfgs_try(p, length);
    return true;
}

GI_INLINE void gi_bfgs_start(gi_polish *p) {
    p->state.kick = 1e-3;
    gi_bfgs_begin_run(p);
    gi_bfgs_place(p);
}

/* A run that stops is given a fresh matrix once, since the old one may hide a gentle slope. */
GI_INLINE void gi_bfgs_advance(gi_polish *p) {
    gi_polish_state *s = &p->state;
    double value = gi_bfgs_read(p);
    bool is_start = s->steps == 0;
    if (is_start && !s->is_refreshed)
        s->value = s->first = value;
    bool goes_on = is_start ? value < INFINITY && gi_bfgs_step(p, value) : gi_bfgs_search(p, value);
    if (!goes_on && s->steps > 1 && !s->is_refreshed && s->scouts == 0 && !s->met_wall &&
        !gi_bfgs_is_home(p)) {
        gi_polish_copy(p, p->trial, p->point);
        s->steps = s->idle = 0;
        s->is_refreshed = goes_on = true;
    }
    bool is_late = s->scouts > 0 && p->job->iteration - s->began > 100 + 30 * p->n;
    is_late = is_late || (s->runs == 0 && p->n > GI_FEW_DIMENSIONS); /* only a kick leaves a wall */
    if (!goes_on || is_late || p->job->iteration == p->job->iterations) {
        gi_bfgs_end_run(p);
        s->is_minimum = s->is_minimum && !goes_on;
    }
    gi_bfgs_place(p);
}

#endif
