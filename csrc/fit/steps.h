/* Steps that a plain solve does not give: at a bound, with a dependent column, on the edge of the
 * trust region, with large residuals, or on a kink. There is room for a copy of the factors in
 * `work`. */
#ifndef GI_FIT_STEPS_H
#define GI_FIT_STEPS_H

#include "fit/state.h"

/* A parameter without any effect so far still needs a weight. */
GI_INLINE double gi_weight_of(const gi_fit_state *fit, int j) {
    return fit->scale[j] > 0 ? fit->scale[j] : 1;
}

/* The damped step from p within the bounds, by active sets, with the parameters in `held` kept
 * still. It walks towards the solution, holds the first that meets a bound, and solves again. */
GI_OUTLINE void gi_bounded_step(const gi_fit_state *fit, const double *matrix, const double *p,
                                double damping, uint32_t held, double *work, double *step) {
    const double firm = 0x1p120 * gi_greater(damping, 1);
    memcpy(work, matrix, sizeof(double[GI_TRIANGLE]));
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        step[j] = 0;
        if (p[j] == fit->lower[j] || p[j] == fit->upper[j]) {
            double descent = matrix[GI_UPPER_AT(j, j)] * matrix[GI_UPPER_AT(j, GI_RESIDUAL)];
            GI_NO_UNROLL
            for (int i = 0; i < j; i++)
                descent += matrix[GI_UPPER_AT(i, i)] * matrix[GI_UPPER_AT(i, j)] *
                           matrix[GI_UPPER_AT(i, GI_RESIDUAL)];
            held |= (uint32_t)(p[j] == (descent < 0 ? fit->lower : fit->upper)[j]) << j;
        }
        if (damping > 0 || gi_has_bit(held, j))
            gi_add_equation(work, j, 0,
                            (gi_has_bit(held, j) ? firm : damping) * gi_weight_of(fit, j));
    }
    for (;;) {
        double goal[GI_PARAMETERS], share = 1, room_of_first = 0;
        int first = -1;
        gi_back_substitute(work, goal);
        GI_NO_UNROLL
        for (int j = 0; j < GI_PARAMETERS; j++) {
            const double room = gi_within(goal[j], fit->lower[j] - p[j], fit->upper[j] - p[j]);
            goal[j] = gi_has_bit(held, j) ? step[j] : goal[j];
            if (gi_has_bit(held, j) || room == goal[j])
                continue;
            const double own = gi_greater((room - step[j]) / (goal[j] - step[j]), 0);
            if (own <= share)
                share = own, first = j, room_of_first = room;
        }
        GI_NO_UNROLL
        for (int j = 0; j < GI_PARAMETERS; j++)
            step[j] = first < 0 ? goal[j] : gi_fma(share, goal[j] - step[j], step[j]);
        if (first < 0)
            return;
        held |= 1u << first;
        step[first] = room_of_first;
        gi_add_equation(work, first, room_of_first, firm * gi_weight_of(fit, first));
    }
}

/* How fast the logarithm of a damped step's length falls with the damping. */
GI_INLINE double gi_length_slope(const gi_fit_state *fit, const double *work, const double *step,
                                 double square) {
    double q[GI_PARAMETERS], slope = 0;
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        q[j] = fit->scale[j] * step[j];
        GI_NO_UNROLL
        for (int i = 0; i < j; i++)
            q[j] -= work[GI_UPPER_AT(i, j)] * q[i];
        slope += q[j] / work[GI_UPPER_AT(j, j)] * q[j];
    }
    return slope / square;
}

/* The Levenberg-Marquardt step whose length is within a tenth of the radius. Its damping comes from
 * Newton's method on the reciprocal of that length, within a bracket (Moré, 1978). */
GI_OUTLINE void gi_damped_step(gi_fit_state *fit, double *work, double *step) {
    const double radius = fit->radius;
    double low = 0, high = 0, length = 0;
    GI_EACH_PARAMETER (j) {
        const double descent = gi_gram(fit->sums.matrix, j, GI_RESIDUAL);
        high += descent / gi_weight_of(fit, j) * descent;
    }
    high = gi_within(sqrt(high) / radius, 0x1p-200, 0x1p200);
    double damping = fit->damping;
    GI_NO_UNROLL
    for (int k = 0; k < 10; k++) {
        if (!(damping > low && damping < high))
            damping = gi_greater(1e-3 * high, sqrt(low * high));
        fit->damping = damping;
        gi_bounded_step(fit, fit->sums.matrix, fit->p, damping, fit->fixed, work, step);
        const double square = gi_scaled_square(fit, step);
        length = sqrt(square);
        if (fabs(length - radius) <= 0.1 * radius)
            return;
        *(length > radius ? &low : &high) = damping;
        damping += (length - radius) / radius / gi_length_slope(fit, work, step, square);
    }
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS && length > radius; j++)
        step[j] *= radius / length;
}

/* An entry of a step, in coordinates in which the Gram matrix is the identity. */
GI_OUTLINE double gi_whitened(const double *matrix, int j, const double *step) {
    double sum = step[j];
    GI_NO_UNROLL
    for (int k = j + 1; k < GI_PARAMETERS; k++)
        sum = gi_fma(matrix[GI_UPPER_AT(j, k)], step[k], sum);
    return sqrt(matrix[GI_UPPER_AT(j, j)]) * sum;
}

/* Gauss and Newton leave out the model's curvature, so with large residuals their steps crawl or
 * swing. This adds what the move from p to the trial has shown of it, by one BFGS update of the
 * Gram matrix, which also gives the inner product. `matrix` and `newton` are the trial's. */
GI_OUTLINE void gi_secant_step(gi_fit_state *fit, const double *matrix, const double *newton) {
    double move[GI_PARAMETERS];
    GI_EACH_PARAMETER (j)
        move[j] = fit->trial[j] - fit->p[j];
    double dz = 0, ds = 0, zz = 0, zs = 0, ss = 0; /* d is the move, s `newton`, and z its fall */
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        const double d = gi_whitened(matrix, j, move), s = gi_whitened(matrix, j, newton);
        const double z = gi_whitened(matrix, j, fit->newton) - s;
        dz += d * z, ds += d * s, zz += z * z, zs += z * s, ss += s * s;
    }
    const double of_z = -ds / dz, of_d = (ds - zs - of_z * zz) / dz;
    bool is_usable = dz > 0; /* so that it does not lead to a saddle */
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        fit->secant[j] = newton[j] + of_z * (fit->newton[j] - newton[j]) + of_d * move[j];
        const double p = fit->trial[j] + fit->secant[j];
        is_usable &= p >= fit->lower[j] && p <= fit->upper[j];
    }
    fit->secant_gain = is_usable ? (ss + of_z * zs + of_d * ds) / 2 : 0;
}

/* A minimum may lie on a kink, where no one gradient is 0. If the trial is across one, this gives p
 * the mix of the two gradients that has the least Newton step, as bundle methods do. That step runs
 * along the kink. Returns whether it has done so. */
GI_OUTLINE bool gi_follow_kink(gi_fit_state *fit, const double *at_trial, bool are_factors,
                               double *work) {
    double *matrix = fit->sums.matrix, other[GI_PARAMETERS], own[GI_PARAMETERS],
           step[GI_PARAMETERS], jump = 0;
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        other[j] =
            are_factors ? gi_gram(at_trial, j, GI_RESIDUAL) : at_trial[GI_UPPER_AT(j, GI_RESIDUAL)];
        const double change = other[j] - gi_gram(matrix, j, GI_RESIDUAL);
        jump += gi_has_bit(fit->fixed, j) ? 0 : change / gi_weight_of(fit, j) * change;
    }
    if (!(sqrt(jump) > 10 * GI_PARAMETERS * fit->length) || fit->dependent) /* it may be smooth */
        return false;
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) { /* the factors' last column, for the other */
        GI_NO_UNROLL
        for (int i = 0; i < j; i++)
            other[j] -= matrix[GI_UPPER_AT(i, j)] * other[i];
        other[j] = gi_has_bit(fit->fixed, j) ? 0 : other[j];
        own[j] = matrix[GI_UPPER_AT(j, GI_RESIDUAL)];
        matrix[GI_UPPER_AT(j, GI_RESIDUAL)] =
            other[j] != 0 ? other[j] / matrix[GI_UPPER_AT(j, j)] : 0;
    }
    gi_bounded_step(fit, matrix, fit->p, 0, fit->fixed, work, step);
    double sz = 0, zz = 0; /* s is the step from p, and z its fall across the kink */
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        const double s = gi_whitened(matrix, j, fit->newton), z = s - gi_whitened(matrix, j, step);
        sz += s * z, zz += z * z;
    }
    const double share = sz > 0 && sz < zz ? sz / zz : 0;
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        double *mixed = matrix + GI_UPPER_AT(j, GI_RESIDUAL);
        *mixed = share > 0 ? own[j] + share * (*mixed - own[j]) : own[j];
    }
    if (share == 0)
        return false;
    gi_bounded_step(fit, matrix, fit->p, 0, fit->fixed, work, fit->newton);
    fit->decrement = fit->predicted = gi_predicted_gain(matrix, fit->newton);
    return true;
}

#endif
