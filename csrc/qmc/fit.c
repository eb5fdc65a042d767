/* Fitting the centre, scales and shear of a component to its own weighted points.
 *
 * The points are standard normal, so sums over them take each weight less its mean. That leaves no
 * noise where the fit is perfect. A change is shrunk by as much of it as noise would explain. */
#include "qmc/adapt.h"

enum { SUM_LANES = 8 };

typedef struct {
    double sum, variance;
} moment;

/* The sum of x[i] y[i], and of their squares. */
static moment moment_of(const float *x, const float *y, int64_t count) {
    float sums[SUM_LANES] = {0}, squares[SUM_LANES] = {0};
    for (int64_t i = 0; i < count; i += SUM_LANES) {
        for (int l = 0; l < SUM_LANES; l++) {
            float term = x[i + l] * y[i + l];
            sums[l] += term;
            squares[l] += term * term;
        }
    }
    moment m = {0, 0};
    for (int l = 0; l < SUM_LANES; l++) {
        m.sum += sums[l];
        m.variance += squares[l];
    }
    return m;
}

/* Leaves the weighted points' mean, and the lower triangle of their covariance or only its
 * diagonal. A correlation must stand out by itself, since a false one would blur what is square to
 * an axis. */
static void measure(const gi_adaptation *a, gi_training t, double *mean, double *variances,
                    double *covariance) {
    const int d = a->mixture.dimensions;
    float *excess = gi_training_axis(t.points, t.count, d), *weighted = excess + t.count;
    double signals[2] = {0}, noises[2] = {0};
    for (int64_t i = 0; i < t.count; i++)
        excess[i] = (float)(t.weights[i] - 1 / (double)t.count);
    for (int j = 0; j < d; j++) {
        const float *s = gi_training_axis(t.points, t.count, j);
        for (int64_t i = 0; i < t.count; i++)
            weighted[i] = excess[i] * s[i];
        moment first = moment_of(excess, s, t.count), second = moment_of(weighted, s, t.count);
        mean[j] = first.sum;
        variances[j] = second.sum - first.sum * first.sum;
        signals[0] += mean[j] * mean[j];
        signals[1] += variances[j] * variances[j];
        noises[0] += first.variance;
        noises[1] += second.variance;
        for (int k = 0; k < j && covariance; k++) {
            moment cross = moment_of(weighted, gi_training_axis(t.points, t.count, k), t.count);
            double change = cross.sum - mean[j] * mean[k];
            covariance[j * d + k] = change * change > 12 * cross.variance + 1e-6 ? change : 0;
        }
    }
    for (int j = 0; j < d; j++) {
        mean[j] *= gi_shrinkage(signals[0], noises[0]);
        variances[j] = fmax(1 + variances[j] * gi_shrinkage(signals[1], noises[1]), 0.1);
    }
}

/* Writes a covariance as the sum of variances[a] row_a row_a', with rows as in a shear. Thresholds
 * may have left it indefinite, so no variance falls below a tenth of what it was. */
static void factor(int d, double *rows, double *variances) {
    for (int j = 0; j < d; j++)
        rows[j * d + j] = variances[j];
    for (int a = d - 1; a >= 0; a--) {
        variances[a] = fmax(rows[a * d + a], 0.1 * variances[a]);
        for (int j = 0; j < a; j++)
            rows[a * d + j] = gi_clamp(rows[a * d + j] / variances[a], 4);
        for (int j = 0; j < a; j++)
            for (int k = 0; k <= j; k++)
                rows[j * d + k] -= variances[a] * rows[a * d + j] * rows[a * d + k];
    }
}

/* Of the two reflections that would do, this is the one without cancellation. */
void gi_aim_at_centre(gi_component *component, int d) {
    double *mirror = gi_mirror(component, d), radius = 0;
    const double *centre = gi_centre(component);
    for (int j = 0; j < d; j++)
        radius = hypot(radius, centre[j]);
    const double length = sqrt(2 * radius * (radius + fabs(centre[0])));
    for (int j = 0; j < d; j++)
        mirror[j] = radius > 0 ? (centre[j] + (j == 0) * copysign(radius, centre[0])) / length : 0;
    component->is_reflected = true;
}

double gi_fit_affine(const gi_adaptation *a, gi_component *component, gi_training training) {
    const int d = a->mixture.dimensions;
    double *mean = a->vector, *variances = mean + d, *scales = gi_scales(component, d);
    double *rows = d <= GI_MOST_CONJUGATE && !component->is_reflected ? a->moments : NULL;
    double *shear = gi_shear(component, d);
    measure(a, training, mean, variances, rows);
    double change = 0, unused;
    for (int j = 0; j < d; j++)
        change += mean[j] * mean[j];
    gi_component_draw(component, d, mean, &unused);
    for (int j = 0; j < d; j++)
        gi_centre(component)[j] = gi_clamp(mean[j], GI_FARTHEST_SCORE);
    if (component->is_reflected) { /* the tail of a rare region is as wide as that of the scores */
        gi_aim_at_centre(component, d);
        variances[0] = fmax(variances[0], 0.5 / (scales[0] * scales[0]));
    }
    if (rows)
        factor(d, rows, variances);
    component->log_volume = 0;
    for (int k = d - 1; k >= 0; k--) { /* each row takes in the earlier ones, as they were */
        for (int b = 0; b < k && rows; b++) {
            const double share = rows[k * d + b];
            for (int j = 0; j <= b && share != 0; j++)
                shear[k * d + j] += share * scales[b] / scales[k] * shear[b * d + j];
            component->is_sheared = component->is_sheared || share != 0;
            change += share * share;
        }
        change += variances[k] - 1 - log(variances[k]);
        scales[k] = fmin(fmax(scales[k] * sqrt(variances[k]), 1e-18), 8);
        component->log_volume += log(scales[k]);
    }
    return change;
}
