/* The Levenberg-Marquardt method with a trust region, between two evaluations:
 *
 *     gi_fit_start(...);
 *     while (fit.status == GI_UNFINISHED)
 *         gi_fit_advance(..., the sums at fit.trial);
 *
 * The cost is flat at its minimum, so it tells the parameters to only half their digits. Close to
 * the minimum a step therefore counts if it lowers the Newton decrement, which has them all. */
#ifndef GI_FIT_METHOD_H
#define GI_FIT_METHOD_H

#include "fit/steps.h"

#define GI_IS_SINGLE (sizeof(gi_real) == 4)

/* A model's errors, relative to the size of its terms. The second is of an inner quad or ODE. */
#define GI_MODEL_ROUNDING (GI_IS_SINGLE ? 0x1p-23 : 0x1p-50)
#define GI_SOLVER_ERROR 1e-8

/* Bounds on a pivot, over the square of its column's norm. */
#define GI_LEAST_FOR_GRAM (GI_IS_SINGLE ? 1e-3 : 1e-7)
#define GI_LEAST_INDEPENDENT (GI_IS_SINGLE ? 1e-12 : 1e-25)

#define GI_LEAST_SQUARE (GI_IS_SINGLE ? 1e-24 : 1e-280) /* whose terms are safe from underflow */

enum { GI_MOST_MISSES = 5, GI_MOST_KINKS = 16 };

GI_INLINE void gi_fit_start(const gi_function_job *job, int64_t item, gi_fit_state *fit) {
    double *const vectors[] = {fit->start, fit->lower, fit->upper};
    GI_UNROLL
    for (int k = 0; k < 3; k++) {
        const int input = GI_FIT_START + k;
        int64_t left, offset = gi_locate(job, input, item, &left);
        GI_EACH_PARAMETER (j)
            vectors[k][j] = gi_read(job, input, 0, offset + j * job->input[input].inner[0]);
    }
    fit->status = GI_UNFINISHED;
    fit->fixed = fit->dependent = 0;
    GI_EACH_PARAMETER (j) {
        if (!isfinite(fit->start[j]) || !(fit->lower[j] <= fit->upper[j]))
            fit->status = GI_NOT_FINITE;
        fit->start[j] = gi_within(fit->start[j], fit->lower[j], fit->upper[j]);
        fit->p[j] = fit->trial[j] = fit->start[j];
        fit->fixed |= (uint32_t)(fit->lower[j] == fit->upper[j]) << j;
        fit->scale[j] = 0;
    }
    fit->secant_gain = fit->damping = fit->sums.total[GI_DATA_SIZE] =
        fit->sums.total[GI_USED_POINTS] = 0;
    fit->iterations = fit->misses = fit->kinks = 0;
    fit->has_point = fit->is_rotating = fit->is_nudged = fit->is_last = false;
    fit->is_forced = true;
}

GI_INLINE double gi_degrees_of_freedom(const gi_fit_state *fit) {
    int free = 0;
    GI_EACH_PARAMETER (j)
        free += !gi_has_bit(fit->fixed, j);
    return fit->sums.total[GI_USED_POINTS] - free;
}

GI_INLINE gi_fit_scales gi_scales_of(const gi_fit_state *fit) {
    const double cost = fit->sums.total[GI_COST], size = fit->sums.total[GI_DATA_SIZE];
    double terms = size;
    GI_EACH_PARAMETER (j)
        terms = gi_fma(gi_gram(fit->sums.matrix, j, j) * fit->p[j], fit->p[j], terms);
    const double rounding = GI_MODEL_ROUNDING * GI_MODEL_ROUNDING * terms;
    const double errors = rounding + (GI_NESTS ? GI_SOLVER_ERROR * GI_SOLVER_ERROR * size : 0);
    const double summed = GI_MODEL_ROUNDING * (fabs(cost) + (GI_IS_POISSON ? size : 0));
    const gi_fit_scales scales = {
        GI_IS_POISSON ? 1 : 2 * cost / gi_greater(gi_degrees_of_freedom(fit), 1), rounding,
        sqrt(2 * fabs(cost)) * sqrt(errors) + errors + 2 * summed};
    return scales;
}

/* Whether a step is within `share` of each parameter, or of its standard deviation, and all but
 * nothing to the cost. The second matters for a parameter with a large offset, such as a date. */
GI_INLINE bool gi_is_settled(const gi_fit_state *fit, gi_fit_scales scales, double share,
                             double gain, double floor) {
    bool is_settled = fit->decrement <= gain * scales.variance + floor;
    GI_EACH_PARAMETER (j) {
        const double step = fit->newton[j], scale = fit->scale[j];
        is_settled &= fabs(step) <= share * fabs(fit->p[j]) ||
                      scale * step * step <= share * share * scales.variance + floor;
    }
    return is_settled;
}

/* Whether a fit that gets no further is as good as at its minimum. */
GI_INLINE bool gi_is_near(const gi_fit_state *fit, gi_fit_scales scales) {
    return gi_is_settled(fit, scales, 0.02, 1e-4, scales.noise);
}

/* Whether each parameter has an effect of its own. One whose standard deviation is a million times
 * both its value and its start has none, as when a peak lies far outside the data. */
GI_INLINE bool gi_is_determined(const gi_fit_state *fit, gi_fit_scales scales) {
    bool is_determined = !fit->dependent;
    GI_EACH_PARAMETER (j) {
        const double p = fit->p[j], size = gi_greater(fabs(p), fabs(fit->start[j]));
        is_determined &= fit->start[j] == 0 || p == fit->lower[j] || p == fit->upper[j] ||
                         gi_gram(fit->sums.matrix, j, j) * size * size >
                             1e-12 * scales.variance + scales.rounding;
    }
    return is_determined;
}

/* A start with a symmetry may never leave it, and end on a saddle or with two terms alike. So where
 * a parameter has not moved, or is dependent, all are nudged once. Returns whether they are. */
GI_INLINE bool gi_nudge(const gi_fit_goal *goal, gi_fit_state *fit, gi_fit_scales scales) {
    bool is_wanted = fit->dependent;
    GI_EACH_PARAMETER (j) {
        const double p = fit->p[j], moved = p - fit->start[j];
        is_wanted |= fit->scale[j] * moved * moved < 1e-16 * scales.variance &&
                     p != fit->lower[j] && p != fit->upper[j];
    }
    if (!is_wanted || fit->is_nudged || fit->sums.total[GI_COST] <= 100 * scales.noise ||
        goal->iterations - fit->iterations < 20)
        return false;
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        const double unlike = (j % 2 ? -0.03 : 0.03) * (1 + 0.618 * j - floor(0.618 * j));
        double size = fit->scale[j] > 0 ? sqrt(scales.variance / fit->scale[j]) : 0;
        size = fit->start[j] != 0 ? gi_lesser(size, fabs(fit->start[j])) : size;
        fit->trial[j] = gi_within(fit->p[j] + unlike * size, fit->lower[j], fit->upper[j]);
    }
    fit->iterations++;
    return fit->is_nudged = fit->is_forced = true;
}

/* Makes the sums factors, if they are not. Returns whether they have enough digits. */
GI_INLINE bool gi_take_factors(gi_fit_state *fit, double *matrix, uint32_t *dependent) {
    const bool was_rotating = fit->is_rotating;
    if (!was_rotating) {
        GI_NO_UNROLL
        for (int j = 0; fit->fixed && j < GI_PARAMETERS; j++) {
            GI_NO_UNROLL
            for (int k = j; k <= GI_RESIDUAL; k++)
                if (gi_has_bit(fit->fixed, j) || (k < GI_RESIDUAL && gi_has_bit(fit->fixed, k)))
                    matrix[GI_UPPER_AT(j, k)] = 0;
        }
        gi_factorise(matrix);
    }
    const double least = was_rotating ? 10 * GI_LEAST_FOR_GRAM : GI_LEAST_FOR_GRAM;
    fit->is_rotating = false;
    *dependent = 0;
    GI_EACH_PARAMETER (j) {
        const double square = gi_gram(matrix, j, j), pivot = matrix[GI_UPPER_AT(j, j)];
        if (GI_IS_POISSON && square > 0) /* a mean near 0 gives weights that are best forgotten */
            fit->scale[j] = gi_lesser(fit->scale[j], 100 * square);
        fit->scale[j] = gi_greater(square, fit->scale[j]);
        fit->is_rotating |=
            !(pivot >= least * square) || (square < GI_LEAST_SQUARE && !gi_has_bit(fit->fixed, j));
        *dependent |= (uint32_t)(pivot <= GI_LEAST_INDEPENDENT * square) << j;
    }
    *dependent &= ~fit->fixed;
    return was_rotating || !fit->is_rotating;
}

/* Moves to the trial, unless its decrement is not below `most`. Returns whether it has. */
GI_INLINE bool gi_move(gi_fit_state *fit, const gi_fit_sums *sums, uint32_t dependent, double most,
                       double *work) {
    const uint32_t held = dependent | fit->fixed;
    double step[GI_PARAMETERS];
    gi_back_substitute(sums->matrix, step);
    bool is_plain = !held;
    GI_EACH_PARAMETER (j) {
        const double p = fit->trial[j] + step[j];
        is_plain &= p >= fit->lower[j] && p <= fit->upper[j];
    }
    if (!is_plain) {
        double bounded[GI_PARAMETERS]; /* a copy, so that the usual way keeps its registers */
        gi_bounded_step(fit, sums->matrix, fit->trial, 0, held, work, bounded);
        memcpy(step, bounded, sizeof step);
    }
    const double decrement = gi_predicted_gain(sums->matrix, step);
    if (most < INFINITY && !(decrement < most))
        return false;
    if (most == INFINITY || decrement < 0.01 * fit->benchmark)
        fit->benchmark = decrement, fit->misses = 0;
    fit->secant_gain = 0;
    const bool is_slow = !fit->is_forced && decrement > 0.02 * fit->decrement &&
                         fit->predicted > 0.1 * fit->decrement; /* and not for being damped */
    if (is_slow && decrement < 0.1 * fit->scales.variance) {
        double newton[GI_PARAMETERS];
        memcpy(newton, step, sizeof step);
        gi_secant_step(fit, sums->matrix, newton);
    }
    fit->sums = *sums;
    fit->decrement = decrement;
    fit->dependent = dependent;
    GI_EACH_PARAMETER (j)
        fit->p[j] = fit->trial[j], fit->newton[j] = step[j];
    return fit->has_point = true;
}

/* Where a step leads. One that was meant for a bound ends exactly on it. */
GI_INLINE double gi_after_step(const gi_fit_state *fit, int j, double step) {
    const double p = fit->p[j], lower = fit->lower[j], upper = fit->upper[j];
    return step <= lower - p   ? lower
           : step >= upper - p ? upper
                               : gi_within(p + step, lower, upper);
}

/* Sets the next trial. Returns whether that differs from p. */
GI_INLINE bool gi_propose(gi_fit_state *fit, double *work) {
    double step[GI_PARAMETERS];
    memcpy(step, fit->newton, sizeof step);
    fit->length = sqrt(gi_scaled_square(fit, step));
    fit->predicted = fit->decrement;
    if (fit->secant_gain > 0) {
        const double length = sqrt(gi_scaled_square(fit, fit->secant));
        const double share = gi_lesser(fit->radius / length, 1);
        GI_EACH_PARAMETER (j)
            step[j] = share * fit->secant[j];
        fit->length = share * length;
        fit->predicted = share * (2 - share) * fit->secant_gain;
    } else if (!(fit->length <= 1.1 * fit->radius)) {
        double damped[GI_PARAMETERS];
        gi_damped_step(fit, work, damped);
        memcpy(step, damped, sizeof step);
        fit->length = sqrt(gi_scaled_square(fit, step));
        fit->predicted = gi_predicted_gain(fit->sums.matrix, step);
    }
    bool moves = false;
    GI_EACH_PARAMETER (j) {
        fit->trial[j] = gi_after_step(fit, j, step[j]);
        moves |= fit->trial[j] != fit->p[j];
    }
    return moves && fit->length < INFINITY;
}

GI_INLINE void gi_end_with(gi_fit_state *fit, int status) {
    fit->verdict = status;
    fit->is_last = GI_IS_POISSON;
    fit->status = fit->is_last ? GI_UNFINISHED : status;
    memcpy(fit->trial, fit->p, sizeof fit->p);
}

/* Ends a fit that has converged, or that can get no further, unless a nudge may help. */
GI_INLINE void gi_conclude(const gi_fit_goal *goal, gi_fit_state *fit, gi_fit_scales scales,
                           bool has_converged) {
    const bool is_minimum = has_converged || gi_is_near(fit, scales);
    if (is_minimum && gi_nudge(goal, fit, scales))
        return;
    const double size = fit->sums.total[GI_DATA_SIZE];
    const bool is_resolved =
        scales.rounding <= 0.1 * scales.variance + 1e-10 * size &&
        (size + fit->sums.total[GI_COST] >= GI_LEAST_SQUARE || fit->decrement == 0);
    const bool is_sure = is_minimum && is_resolved && fit->sums.total[GI_SHORTFALLS] == 0;
    const int status = !gi_is_determined(fit, scales) ? GI_DIVERGENT
                       : is_sure                      ? GI_FINE
                                                      : GI_ROUNDOFF;
    GI_EACH_PARAMETER (j)
        fit->p[j] = has_converged ? gi_after_step(fit, j, fit->newton[j]) : fit->p[j];
    gi_end_with(fit, status);
}

/* Takes the sums at the trial, and uses them up. Sets either the next trial or the status. */
GI_OUTLINE void gi_fit_advance(const gi_fit_goal *goal, gi_fit_state *fit, gi_fit_sums *sums,
                               double *work) {
    double probe = sums->total[GI_COST] * 0;
    GI_EACH_PARAMETER (j)
        if (!gi_has_bit(fit->fixed, j))
            probe +=
                (sums->matrix[GI_UPPER_AT(j, j)] + sums->matrix[GI_UPPER_AT(j, GI_RESIDUAL)]) * 0;
    const bool is_finite = probe == 0, is_forced = fit->is_forced;
    if (!fit->has_point && (!is_finite || !isfinite(sums->total[GI_DATA_SIZE]))) {
        fit->sums = *sums;
        fit->status = GI_NOT_FINITE;
        return;
    }
    if (GI_IS_POISSON && fit->is_last) {
        uint32_t dependent;
        if (is_finite && !gi_take_factors(fit, sums->matrix, &dependent))
            return;
        fit->sums = is_finite ? *sums : fit->sums;
        fit->status = fit->verdict;
        return;
    }
    bool is_better = is_finite, is_close = false, may_be_better = false;
    double ratio = 1, noise = 0;
    if (!is_forced) {
        const double gain = is_finite ? fit->sums.total[GI_COST] - sums->total[GI_COST] : -INFINITY;
        noise = fit->scales.noise;
        const double little = 1e-3 * fit->scales.variance + noise;
        /* A count whose mean is near 0 predicts far more gain than there is cost. */
        const double most = GI_IS_POISSON ? fit->sums.total[GI_COST] + noise : INFINITY;
        ratio = gain / gi_lesser(fit->predicted, most);
        is_close = fit->decrement <= little;
        is_better = is_close ? fit->predicted > noise && ratio > 0.5 : gain > 0 && ratio > 1e-4;
        /* The cost may rise by an inner solver's errors, but not by a swing across a kink. */
        may_be_better =
            is_close && gain >= -(GI_NESTS ? little : 1e-9 * fit->scales.variance + 16 * noise);
    }
    bool has_moved = false, are_factors = fit->is_rotating;
    if (is_better || may_be_better) {
        uint32_t dependent;
        are_factors = true;
        if (!gi_take_factors(fit, sums->matrix, &dependent))
            return; /* to the same trial */
        const double before = fit->has_point ? fit->decrement : 0;
        has_moved = gi_move(fit, sums, dependent, is_better ? INFINITY : before, work);
        if (!is_better)
            ratio = !has_moved ? 0 : fit->decrement < 0.5 * before ? 1 : 0.5;
    }
    if (has_moved)
        fit->scales = gi_scales_of(fit);
    const gi_fit_scales scales = fit->scales;
    const bool is_on_kink = !has_moved && !is_forced && is_finite && fit->kinks < GI_MOST_KINKS &&
                            fit->length * fit->length < 1e-6 * scales.variance &&
                            gi_follow_kink(fit, sums->matrix, are_factors, work);

    if (is_forced) {
        const double size = sqrt(gi_scaled_square(fit, fit->p));
        const double least = 1e-12 * sqrt(fabs(fit->sums.total[GI_COST])); /* that a step shows */
        fit->radius =
            gi_greater(size > 0 ? size : 100 * sqrt(fit->sums.total[GI_DATA_SIZE]), least);
        fit->is_forced = false;
    } else if (is_on_kink) {
        fit->radius = sqrt(gi_scaled_square(fit, fit->newton));
        fit->secant_gain = 0;
        fit->kinks++;
        fit->misses = gi_is_settled(fit, scales, 1e-3, 1e-6, scales.noise) ? GI_MOST_MISSES : 0;
    } else if (!has_moved && fit->secant_gain > 0) { /* the plain step is still to be tried */
        fit->secant_gain = 0;
        fit->predicted = fit->decrement;
    } else if (!has_moved || ratio < 0.25) {
        fit->radius = (ratio < -10 ? 0.25 : 0.5) * gi_lesser(fit->length, fit->radius);
        fit->misses += is_close;
    } else if (ratio > 0.75) {
        fit->radius = 2 * fit->length;
        fit->damping /= 2;
    }
    const bool has_converged =
        gi_is_settled(fit, scales, goal->rtol, gi_greater(goal->rtol, 1e-6), scales.rounding);
    const bool is_stuck = (fit->misses >= GI_MOST_MISSES &&
                           (fit->misses >= 4 * GI_MOST_MISSES || gi_is_near(fit, scales))) ||
                          (!has_moved && !is_close && !is_forced && fit->predicted <= noise / 16);
    if (!has_converged && !is_stuck && fit->iterations >= goal->iterations)
        gi_end_with(fit, GI_LIMIT);
    else if (has_converged || is_stuck || !gi_propose(fit, work))
        gi_conclude(goal, fit, scales, has_converged);
    else
        fit->iterations++;
}

#endif
