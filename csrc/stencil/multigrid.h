/* A multigrid cycle for Poisson's equation: its data, and the arithmetic of both processors.
 *
 * A cycle finds the correction that removes the residual of u. It restricts that to ever coarser
 * levels. On the way back, each level interpolates the coarser one's correction, and smooths it by
 * Jacobi sweeps whose steps make a Chebyshev polynomial. The last sweep replaces the level's
 * residual by its correction or, on the finest, adds that to u.
 *
 * Only the residual of u needs float64. The levels hold a REAL, which is float wherever the problem
 * is well enough conditioned. They have only the cells that are not fixed, in C order, and every
 * equation is divided by its diagonal, so that a residual has the units of u. */
#ifndef GI_STENCIL_MULTIGRID_H
#define GI_STENCIL_MULTIGRID_H

#include "maths/pair.h"
#include "stencil/boundary.h"

/* An index or an offset within one grid. A GPU's passes spend much of their time on addresses, so
 * its kernels take 32 bits where those are enough. */
#ifndef INDEX
#define INDEX int64_t
#endif

enum { GI_SWEEPS = 6 };

/* The passes over a level. The first four are for the finest. */
enum {
    GI_SUM_RHS,
    GI_SUM_U,
    GI_SHIFT,    /* of u: see gi_grid_state */
    GI_RESIDUAL, /* of u */
    GI_RESTRICT, /* to the next level */
    GI_INTERPOLATE,
    GI_FIRST_SWEEP,
    GI_LAST_SWEEP = GI_INTERPOLATE + GI_SWEEPS,
};

/* Every level is an even grid over the same box, so the next one's cells need not lie on this
 * one's. In the next level's indices, cell 2j + k lies at j + origin + j drift + k ratio. That is
 * at most 1/2 from j for k = 0, and between j and j + 1 for k = 1. */
typedef struct {
    double origin, drift, ratio;
    bool halves; /* if not, both levels have the same cells along this axis */
} gi_coarsening;

typedef struct {
    gi_axis axis[GI_GRID_AXES];
    gi_coarsening next[GI_GRID_AXES];
    double weight[GI_GRID_AXES]; /* of a neighbour */
    double step[GI_SWEEPS];
    double gain;           /* of the restriction to the next level */
    int64_t cells, offset; /* the latter in a grid's `residuals` */
    bool is_finest, is_coarsest;

    /* The CPU deals out slices across one axis. A sum has as many shares on either processor. */
    int sliced;
    int64_t thickness, slices;
} gi_level;

/* The bits of a number that is not negative. They have its order, and NaN is the largest. */
typedef unsigned long long gi_peak;

/* Of one real grid. A complex grid is two. */
typedef struct {
    bool is_active;                   /* no pass touches the others */
    bool keeps;                       /* whether GI_SHIFT adds the offset to u, or sets u to it */
    double offset;                    /* which each correction adds too */
    double level;                     /* from which the spread is measured */
    double mean;                      /* which is taken from rhs */
    double scale;                     /* GI_RESIDUAL multiplies by this, to stay in REAL's range */
    double unit;                      /* and this undoes that, in the correction */
    gi_peak residual, spread, change; /* the largest |residual|, |u - level| and |correction| */
} gi_grid_state;

/* Shares of the means of some values, and of their magnitudes. */
typedef struct {
    double mean, magnitude;
} gi_means;

/* The free cells of a batch of the user's grids. Strides count real numbers. */
typedef struct {
    char *data;
    int64_t stride[GI_GRID_AXES], grid_stride;
} gi_field;

typedef struct {
    gi_field u, rhs;
    bool is_single; /* whether those hold floats */
    int parts;      /* 2 if they are complex */
    double share;   /* of rhs in the residual: 1 / diagonal */
    int64_t grids;
    gi_grid_state *state;
    gi_means *means; /* for each slice of each grid */

    /* For each grid, all its levels' residuals, and then two buffers for the sweeps to alternate
     * between. */
    void *residuals;
    int64_t buffer[2], grid_size;
} gi_multigrid;

GI_INLINE gi_peak gi_peak_of(double value) {
    return gi_double_bits(fabs(value));
}

GI_INLINE void gi_raise_peak(gi_peak *peak, gi_peak value) {
#ifdef __CUDACC_RTC__
    if (value > *peak) /* a stale value only costs an atomic */
        atomicMax(peak, value);
#else
    gi_peak old = __atomic_load_n(peak, __ATOMIC_RELAXED);
    while (old < value && !__atomic_compare_exchange_n(peak, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
#endif
}

/* The offset of the first cell of a row. */
GI_INLINE int64_t gi_field_row(const gi_multigrid *job, const gi_field *field, int64_t grid,
                               INDEX y, INDEX z) {
    const int shift = job->parts - 1;
    return (grid >> shift) * field->grid_stride + (grid & shift) +
           (y * (INDEX)field->stride[GI_Y] + z * (INDEX)field->stride[GI_Z]);
}

GI_INLINE double gi_field_load(const char *data, bool is_single, INDEX at) {
    return is_single ? ((const float *)data)[at] : ((const double *)data)[at];
}

GI_INLINE void gi_field_store(char *data, bool is_single, INDEX at, double value) {
    if (is_single)
        ((float *)data)[at] = (float)value;
    else
        ((double *)data)[at] = value;
}

GI_INLINE INDEX gi_length_of(const gi_axis *axis) {
    return (INDEX)axis->length;
}

GI_INLINE bool gi_is_on(const gi_axis *axis, INDEX i) {
    return sizeof(INDEX) == 4 ? (uint32_t)i < (uint32_t)axis->length
                              : gi_is_inside(i, axis->length);
}

GI_INLINE INDEX gi_level_row(const gi_level *level, INDEX y, INDEX z) {
    return (z * gi_length_of(&level->axis[GI_Y]) + y) * gi_length_of(&level->axis[GI_X]);
}

GI_INLINE bool gi_is_fixed(const gi_axis *axis, INDEX i) {
    const int low = axis->mode[GI_LOW], high = axis->mode[GI_HIGH];
    return !gi_is_on(axis, i) & ((i < 0 ? low : high) == GI_FIXED);
}

/* gi_fold for an index next to a level, with no call. For a fixed cell it gives the nearest. */
GI_INLINE INDEX gi_level_fold(const gi_axis *axis, INDEX i) {
    const bool is_last = (i < 0) == (axis->mode[GI_LOW] == GI_WRAP);
    const INDEX end = is_last ? gi_length_of(axis) - 1 : 0;
    return gi_is_on(axis, i) ? i : end;
}

/* Neighbours' differences are exact where u is smooth, so the residual keeps its own digits. */
#define GI_SECOND_DIFFERENCE(before, own, after) (((before) - (own)) + ((after) - (own)))

#ifdef REAL

enum { GI_INTERPOLATION_TAPS = 2, GI_RESTRICTION_TAPS = 4 };

/* A cell along one axis that a transfer between levels reads. An unused one has a weight of 0. */
typedef struct {
    INDEX at;
    REAL weight;
} gi_tap;

GI_INLINE REAL *gi_residuals_of(const gi_multigrid *job, const gi_level *level, int64_t grid) {
    return (REAL *)job->residuals + grid * job->grid_size + level->offset;
}

/* Where a pass from GI_INTERPOLATE on leaves its result, unless it is the last. */
GI_INLINE REAL *gi_buffer_of(const gi_multigrid *job, int pass, int64_t grid) {
    return (REAL *)job->residuals + grid * job->grid_size +
           (pass % 2 ? job->buffer[1] : job->buffer[0]);
}

/* Linear interpolation's weight, at a distance in coarse cells. Restriction is its transpose. */
GI_INLINE REAL gi_tent(REAL distance) {
    const REAL weight =
        1 - (sizeof(REAL) == 4 ? fabsf((float)distance) : (REAL)fabs((double)distance));
    return weight > 0 ? weight : 0;
}

/* How far fine cell 2j lies beyond coarse cell j. */
GI_INLINE REAL gi_lead(const gi_coarsening *next, INDEX j) {
    return (REAL)next->origin + (REAL)j * (REAL)next->drift;
}

/* A coarse cell j, from the fine ones 2j - 2 to 2j + 2. */
GI_INLINE REAL gi_restricted(const REAL *fine, REAL lead, REAL ratio) {
    REAL sum = 0;
    GI_UNROLL_FULLY
    for (int k = -2; k <= 2; k++)
        sum += gi_tent(lead + (REAL)k * ratio) * fine[k + 2];
    return sum;
}

/* The value at `lead` beyond the second of three coarse cells. */
GI_INLINE REAL gi_interpolated(const REAL *coarse, REAL lead) {
    return gi_tent(lead + 1) * coarse[0] + gi_tent(lead) * coarse[1] +
           gi_tent(lead - 1) * coarse[2];
}

GI_INLINE gi_tap gi_tap_at(const gi_axis *axis, INDEX i, REAL weight) {
    const gi_tap tap = {gi_level_fold(axis, i), gi_is_fixed(axis, i) ? 0 : weight};
    return tap;
}

/* Tap t of cell j of the next level. */
GI_INLINE gi_tap gi_restriction_tap(const gi_level *level, int d, INDEX j, int t) {
    const gi_coarsening *next = &level->next[d];
    const REAL lead = gi_lead(next, j);
    const int k = t - (lead > 0 ? 2 : 1);
    return gi_tap_at(&level->axis[d], next->halves ? 2 * j + k : j,
                     next->halves ? gi_tent(lead + (REAL)k * (REAL)next->ratio) : (REAL)(t == 0));
}

/* Tap t of cell i of this one. */
GI_INLINE gi_tap gi_interpolation_tap(const gi_level *level, int d, INDEX i, int t) {
    const gi_coarsening *next = &level->next[d];
    const REAL lead = gi_lead(next, i >> 1) + (i & 1 ? (REAL)next->ratio : 0);
    const int k = t - (lead < 0);
    return gi_tap_at(&level[1].axis[d], next->halves ? (i >> 1) + k : i,
                     next->halves ? gi_tent(lead - (REAL)k) : (REAL)(t == 0));
}

GI_INLINE gi_tap gi_transfer_tap(const gi_level *level, bool restricts, int d, INDEX i, int t) {
    return restricts ? gi_restriction_tap(level, d, i, t) : gi_interpolation_tap(level, d, i, t);
}

#endif

/* What the kernels are given. */

enum { GI_PASS_THREADS = 256, GI_CYCLE_THREADS = 512, GI_RUN_CELLS = 8 };
enum { GI_STACK = 4, GI_STACK_WIDTH = GI_PASS_THREADS / GI_STACK };

typedef struct {
    gi_multigrid job;
    gi_level level[2]; /* with the next one, if there is one */
    int pass;
    int64_t shares; /* the blocks for each grid */

    /* Of the level that is written. A full band has GI_RUN_CELLS rows, and the others have one. */
    int64_t width, full_bands, plane_runs, depth;

    /* A stacked block takes a piece of each of GI_STACK planes, so that the runs find most of their
     * neighbours along z in its own cache. Any other takes runs in order. */
    bool is_stacked;
    int64_t period; /* the blocks in a stack of planes, or else the runs in a plane */
    int64_t places; /* for runs, of which some are empty if they are stacked */
} gi_pass_job;

typedef struct {
    gi_multigrid job;
    const gi_level *level; /* the first of those that are left */
} gi_cycle_job;

#endif
