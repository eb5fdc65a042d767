/* The polish of a swarm's best point, which has two stages: bfgs.h, if the objective has a
 * gradient, and then evolution.h for the swarms whose minimum that has not confirmed.
 *
 * In each round fly.cu evaluates some points, and steer.h then places the next ones. So the methods
 * are compiled once for all objectives. Both make several runs, since one that has stalled looks
 * like one that has converged. A point is a minimum once runs that start a kick away find no
 * better.
 *
 * A team steers each swarm. Its threads share out the writing of vectors, but each has its own copy
 * of the scalars, and makes every sum by itself. So they all take the same way, with the CPU's
 * bits.
 */
#ifndef GI_SWARM_POLISH_H
#define GI_SWARM_POLISH_H

#define GI_CPU_LANES 1
#include "function/support.h"
#include "maths/philox.h"
#include "maths/warp.h"
#include "swarm/fold.h"
#include "swarm/job.h"

/* Takes i through this thread's places, after all have done their reading. Sync again after it. */
#define GI_SHARE(team) for (int i = gi_first_share(team); i < (team)->n; i += GI_JUDGES)

enum {
    GI_MOST_EVOLVED = 128, /* dimensions */
    GI_MOST_OFFSPRING = 48,
    GI_POLISH_VECTORS = 11,
};

typedef struct {
    double fun;          /* at the best point */
    double noise;        /* by how much rounding may have changed that */
    double kick;         /* as a share of each coordinate's size */
    double value, first; /* of this run: now, and at its start */
    int runs, steps;     /* of those that have ended, and in this one */
    int misses, returns; /* of the runs that have found no better */
    int idle;            /* steps since this run's last gain */
    int is_flat;         /* whether it is still on the plateau where it began */
    int is_minimum, has_ended;
    /* bfgs.h */
    int trials, met_wall, is_refreshed, has_strayed;
    int scouts, began; /* how many are still to end, and the round at which this run began */
    double unit, length, too_short, too_long, least_gradient;
    /* evolution.h */
    double sigma, fun_before;
} gi_polish_state;

/* Points are in the coordinates of fold.h, and steps and gradients in units of the box's widths. */
typedef struct {
    const gi_swarm_job *job;
    int64_t swarm;
    int n, rank;
    gi_polish_state state;
    uint64_t *stream;
    double *low, *high;
    double *best, *point, *trial; /* so far, of this run, and being evaluated */
    double *vector[6];            /* the method's own */
    double *matrix;               /* n by n; evolution.h has more after it */
} gi_polish;

GI_INLINE int gi_offspring(int n) {
    return n <= 16 || n > GI_MOST_EVOLVED ? GI_MOST_OFFSPRING / 2 : GI_MOST_OFFSPRING;
}

GI_INLINE int64_t gi_polish_words(const gi_swarm_job *job) {
    int64_t n = job->dimensions;
    int64_t rows = job->stage == GI_BFGS ? n
                   : n > GI_MOST_EVOLVED ? 0
                                         : n + 2 * gi_offspring((int)n);
    return (int64_t)(sizeof(gi_polish_state) / sizeof(double)) + 1 + (GI_POLISH_VECTORS + rows) * n;
}

GI_INLINE gi_polish_state *gi_polish_state_of(const gi_swarm_job *job, int64_t swarm) {
    return (gi_polish_state *)(job->polishes + swarm * gi_polish_words(job));
}

/* All but the state. */
GI_INLINE void gi_polish_locate(gi_polish *p, const gi_swarm_job *job, int64_t swarm, int rank) {
    int64_t n = p->n = job->dimensions;
    p->job = job;
    p->swarm = swarm;
    p->rank = rank;
    p->stream = (uint64_t *)(gi_polish_state_of(job, swarm) + 1);
    p->low = (double *)(p->stream + 1);
    p->high = p->low + n;
    p->best = p->high + n;
    p->point = p->best + n;
    p->trial = p->point + n;
    for (int k = 0; k < 6; k++)
        p->vector[k] = p->trial + (k + 1) * n;
    p->matrix = p->low + GI_POLISH_VECTORS * n;
}

GI_INLINE int gi_first_share(const gi_polish *p) {
    gi_warp_sync();
    return p->rank;
}

GI_INLINE void gi_polish_copy(const gi_polish *p, double *to, const double *from) {
    GI_SHARE(p) to[i] = from[i];
    gi_warp_sync();
}

GI_INLINE double gi_polish_dot(const gi_polish *p, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < p->n; i++)
        sum += a[i] * b[i];
    return sum;
}

GI_INLINE double gi_polish_largest(const gi_polish *p, const double *a) {
    double most = 0;
    for (int i = 0; i < p->n; i++)
        most = gi_fmax(most, fabs(a[i]));
    return most;
}

/* Adds a multiple of a vector, in this thread's own places. */
GI_INLINE void gi_polish_add(const gi_polish *p, double *to, double factor, const double *vector) {
    for (int i = p->rank; i < p->n; i += GI_JUDGES)
        to[i] += factor * vector[i];
}

/* The matrix, which is stored by columns, times a vector. */
GI_INLINE void gi_polish_multiply(const gi_polish *p, const double *vector, double *product) {
    GI_SHARE(p) product[i] = 0;
    for (int64_t j = 0; j < p->n; j++)
        gi_polish_add(p, product, vector[j], p->matrix + j * p->n);
    gi_warp_sync();
}

GI_INLINE double gi_polish_width(const gi_polish *p, int i) {
    return p->high[i] - p->low[i];
}

GI_INLINE gi_folded gi_polish_fold(const gi_polish *p, const double *u, int i) {
    return gi_fold(u[i], p->low[i], p->high[i]);
}

/* The least change in a coordinate that is worth making. */
GI_INLINE double gi_polish_resolution(const gi_polish *p, const double *u, int i) {
    return 0x1p-51 * fabs(u[i]) + 0x1p-60 * gi_polish_width(p, i);
}

/* The box may be far wider than the basin, so a coordinate's own size counts too. */
GI_INLINE double gi_polish_kick(const gi_polish *p, const double *u, int i) {
    double width = gi_polish_width(p, i);
    return p->state.kick * gi_fmin(width, gi_fmax(fabs(u[i]), 1e-3 * width));
}

/* Whether two points are much closer than a kick. */
GI_INLINE bool gi_polish_are_close(const gi_polish *p, const double *u, const double *other) {
    for (int i = 0; i < p->n; i++) {
        double gap = fabs(gi_polish_fold(p, u, i).u - gi_polish_fold(p, other, i).u);
        if (gap > 1e-3 * gi_polish_kick(p, u, i) + 4 * gi_polish_resolution(p, u, i))
            return false;
    }
    return true;
}

/* How far apart two values near `value` may be, and still be the same. */
GI_INLINE double gi_polish_rounding(double value) {
    return 0x1p-49 * fabs(value);
}

/* Four numbers between -1 and 1. The key is not the flight's. */
GI_INLINE void gi_polish_draw(const gi_polish *p, int moment, int place, double *out) {
    uint64_t counter = (uint64_t)moment << 20 | (uint64_t)place;
    gi_philox_block r = gi_philox(~p->job->seed, counter, *p->stream);
    for (int k = 0; k < 4; k++)
        out[k] = (r.word[k] + 0.5) * 0x1p-31 - 1;
}

#endif
