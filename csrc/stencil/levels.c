/* Sweeps smooth the error only along the axes whose cells are closest. So a level halves just
 * those, until the others' are as close: this is semi-coarsening (Trottenberg, Oosterlee and
 * Schueller, Multigrid, 2001). */
#include "stencil/levels.h"

enum { SLICE_CELLS = 4096, LEAST_ROW = 1024 };

/* An axis is halved if its cells are at most this much further apart than the closest. */
#define ANISOTROPY 1.3

/* The sweeps damp the eigenvalues above this fraction of the largest. */
#define SMOOTHED 0.1

/* A cycle corrects each smooth error a little too little. So the first restriction is stronger, by
 * this for each axis that it halves. */
#define OVERCORRECTION 0.038

/* Less is lost along an axis whose cells lie on those of all its finer levels. */
#define NESTED_OVERCORRECTION 0.032

/* A residual's rounding error is white noise, whose solution is about inverse_norm / sqrt(cells)
 * times as large. Up to this factor, float leaves that well below the error which is corrected. */
#define FLOAT_CONDITION 1e6

static int count_fixed(const gi_axis *axis) {
    return (axis->mode[GI_LOW] == GI_FIXED) + (axis->mode[GI_HIGH] == GI_FIXED);
}

/* The length of an axis, in steps. A reflecting edge lies half a step beyond the last cell. */
static double count_steps(const gi_axis *axis) {
    return (double)axis->length + 0.5 * count_fixed(axis);
}

static bool couples(const gi_axis *axis) {
    return axis->length > 1 || count_fixed(axis) > 0;
}

static double diagonal_of(const gi_level *level, const double *dx) {
    double diagonal = 0;
    for (int d = 0; d < GI_GRID_AXES; d++)
        diagonal += couples(&level->axis[d]) ? 2 / (dx[d] * dx[d]) : 0;
    return diagonal;
}

static double overcorrection_of(const gi_axis *axis) {
    const int64_t steps = axis->length + count_fixed(axis) / 2;
    const bool reflects = axis->mode[GI_LOW] == GI_REFLECT || axis->mode[GI_HIGH] == GI_REFLECT;
    return !reflects && (steps & (steps - 1)) == 0 ? NESTED_OVERCORRECTION : OVERCORRECTION;
}

/* Fills in the axes of the next level, and moves `dx` on to it. */
static void coarsen(gi_level *level, double *dx) {
    double closest = INFINITY;
    for (int d = 0; d < GI_GRID_AXES; d++)
        closest = level->axis[d].length > 1 ? fmin(closest, dx[d]) : closest;
    level[1] = (gi_level){.offset = level->offset + level->cells};
    level->gain = 1;
    for (int d = 0; d < GI_GRID_AXES; d++) {
        const gi_axis *fine = &level->axis[d];
        gi_axis *coarse = &level[1].axis[d];
        *coarse = *fine;
        if (fine->length == 1 || dx[d] > ANISOTROPY * closest)
            continue;
        coarse->length = (fine->length + (count_fixed(fine) < 2)) / 2;
        const double steps = count_steps(fine), ratio = count_steps(coarse) / steps;
        const int low = fine->mode[GI_LOW];
        const double margin = low == GI_FIXED ? 1 : low == GI_REFLECT ? 0.5 : 0;
        const double drift = (2 * count_steps(coarse) - steps) / steps;
        level->next[d] = (gi_coarsening){margin * (ratio - 1), drift, ratio, true};
        level->gain *= ratio * (level->is_finest ? 1 + overcorrection_of(fine) : 1);
        dx[d] /= ratio;
    }
}

/* The steps are the reciprocals of a Chebyshev polynomial's roots. The longest comes first, so that
 * the others damp its rounding errors. */
static void choose_steps(gi_level *level, double least, double most) {
    for (int s = 0; s < GI_SWEEPS; s++) {
        const double root = (1 - cos(M_PI * (s + 0.5) / GI_SWEEPS)) / 2;
        level->step[s] = 1 / (least + root * (most - least));
    }
}

static void choose_slices(gi_level *level) {
    for (int d = GI_Z; d >= GI_X; d--) {
        const int64_t length = level->axis[d].length;
        int64_t thickness = gi_ceil_div(SLICE_CELLS, level->cells / length);
        thickness = d == GI_X ? gi_ceil_div(thickness, LEAST_ROW) * LEAST_ROW : thickness;
        if (gi_ceil_div(length, thickness) > 2 * level->slices) {
            level->sliced = d;
            level->thickness = thickness;
            level->slices = gi_ceil_div(length, thickness);
        }
    }
}

/* Completes a level that has its axes. An axis of one cell only adds to every eigenvalue. Once
 * that outweighs the rest, or the next level would be a single cell with nothing to fix it, the
 * sweeps alone solve the equations. */
static void plan_level(gi_level *level, double *dx) {
    const double diagonal = diagonal_of(level, dx);
    double shift = 0, width = 0, weakest = 1;
    level->cells = 1;
    for (int d = 0; d < GI_GRID_AXES; d++) {
        const gi_axis *axis = &level->axis[d];
        level->cells *= axis->length;
        level->weight[d] = couples(axis) ? 1 / (dx[d] * dx[d]) / diagonal : 0;
        if (axis->length == 1) {
            shift += count_fixed(axis) * level->weight[d];
        } else {
            width += 4 * level->weight[d];
            weakest = fmin(weakest, level->weight[d]);
        }
    }
    choose_slices(level);
    coarsen(level, dx);
    const double next_diagonal = diagonal_of(level + 1, dx);
    level->is_coarsest = shift >= width || next_diagonal == 0;
    level->gain *= diagonal / next_diagonal;
    const double least = shift >= width ? 0 : level->is_coarsest ? 2 * weakest : SMOOTHED * width;
    choose_steps(level, shift + least, shift + width);
}

/* By the maximum principle: between fixed edges a length L apart, the parabola x (L - x) / 2 has a
 * Laplacian of -1. A reflecting edge doubles L. With no fixed edge, each axis adds at most as much
 * to a solution whose mean is 0. */
static double bound_inverse(const gi_level *level, bool is_singular) {
    double least = INFINITY, sum = 0;
    for (int d = 0; d < GI_GRID_AXES; d++) {
        const gi_axis *axis = &level->axis[d];
        if (!couples(axis))
            continue;
        const double side = count_steps(axis) * (count_fixed(axis) == 2 ? 1 : 2);
        const double height = side * side / 8 / level->weight[d];
        least = count_fixed(axis) ? fmin(least, height) : least;
        sum += height;
    }
    return is_singular ? sum : least;
}

void gi_hierarchy_plan(gi_hierarchy *hierarchy, const gi_axis axis[GI_GRID_AXES],
                       const double dx[GI_GRID_AXES]) {
    gi_level *finest = hierarchy->level, *level = finest;
    double step[GI_GRID_AXES];
    *finest = (gi_level){.is_finest = true};
    hierarchy->is_singular = true;
    for (int d = 0; d < GI_GRID_AXES; d++) {
        finest->axis[d] = axis[d];
        step[d] = fabs(dx[d]);
        hierarchy->is_singular &= count_fixed(&axis[d]) == 0;
    }
    const double diagonal = diagonal_of(finest, step);
    for (plan_level(level, step); !level->is_coarsest;)
        plan_level(++level, step);
    hierarchy->levels = (int)(level - finest) + 1;
    hierarchy->inverse_norm = bound_inverse(finest, hierarchy->is_singular);
    hierarchy->uses_floats =
        hierarchy->inverse_norm <= FLOAT_CONDITION * sqrt((double)finest->cells);

    gi_multigrid *job = &hierarchy->job;
    job->share = diagonal > 0 ? 1 / diagonal : 1;
    job->buffer[0] = level->offset + level->cells;
    job->buffer[1] = job->buffer[0] + finest->cells;
    job->grid_size = job->buffer[1] + finest->cells;
}
