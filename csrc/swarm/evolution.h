/* The polish without gradients: see swarm/polish.h. Each item is one of a generation's offspring.
 *
 * It is the evolution strategy with matrix adaptation of Beyer and Sendhoff (2017), a form of
 * CMA-ES that needs no decomposition. It only ranks values, so steps, NaN and noise do not mislead
 * it. An offspring is the point plus sigma times the matrix times a random vector z. */
#ifndef GI_SWARM_EVOLUTION_H
#define GI_SWARM_EVOLUTION_H

#include "swarm/polish.h"

/* Its vectors: the best x, as it was evaluated; the best point before this run; the unit
 * of each coordinate; the path, which is a running mean of z; and the matrix times that. */
enum { GI_BEST_X, GI_BEST_BEFORE, GI_UNIT, GI_PATH, GI_MAPPED_PATH };

GI_INLINE double *gi_evolution_z(const gi_polish *p, int child) {
    return p->matrix + (int64_t)(p->n + 2 * child) * p->n;
}

/* The matrix times z. */
GI_INLINE double *gi_evolution_step(const gi_polish *p, int child) {
    return gi_evolution_z(p, child) + p->n;
}

GI_INLINE double *gi_evolution_x(const gi_polish *p, int child, int i) {
    const gi_swarm_job *job = p->job;
    return job->position + i * job->items + p->swarm * job->function.components + child;
}

GI_INLINE double gi_evolution_u(const gi_polish *p, int child, int i) {
    return p->point[i] + p->state.sigma * p->vector[GI_UNIT][i] * gi_evolution_step(p, child)[i];
}

/* A sum of four uniform numbers is normal enough. */
GI_INLINE void gi_evolution_breed(const gi_polish *p) {
    for (int child = 0; child < gi_offspring(p->n); child++) {
        GI_SHARE(p) {
            double r[4];
            gi_polish_draw(p, p->job->iteration, (child + 1) << 12 | i, r);
            gi_evolution_z(p, child)[i] = (r[0] + r[1] + r[2] + r[3]) * sqrt(0.75);
        }
        gi_polish_multiply(p, gi_evolution_z(p, child), gi_evolution_step(p, child));
        GI_SHARE(p) {
            double u = gi_evolution_u(p, child, i);
            *gi_evolution_x(p, child, i) = gi_fold(u, p->low[i], p->high[i]).x;
        }
    }
}

GI_INLINE void gi_evolution_begin_run(gi_polish *p) {
    gi_polish_state *s = &p->state;
    GI_SHARE(p) {
        p->point[i] = p->vector[GI_BEST_BEFORE][i] = p->best[i];
        p->vector[GI_UNIT][i] = gi_polish_kick(p, p->best, i);
        p->vector[GI_PATH][i] = 0;
        for (int64_t j = 0; j < p->n; j++)
            p->matrix[j * p->n + i] = i == j;
    }
    gi_warp_sync();
    s->steps = s->idle = 0;
    s->sigma = s->is_flat = 1;
    s->value = INFINITY;
    s->fun_before = s->fun;
}

/* A run that moves the best point is followed by another. One that ends higher may have left the
 * basin, so the next ones are smaller. `last` is the least value of its last generation. */
GI_INLINE void gi_evolution_end_run(gi_polish *p, double last) {
    gi_polish_state *s = &p->state;
    double rounding = gi_polish_rounding(s->fun);
    bool has_moved = s->fun < s->fun_before - rounding &&
                     !gi_polish_are_close(p, p->vector[GI_BEST_BEFORE], p->best);
    bool is_back = !has_moved && s->value < INFINITY &&
                   (gi_polish_are_close(p, p->best, p->point) || last <= s->fun + rounding);
    if (!is_back && !has_moved) {
        s->kick /= ++s->misses % 2 ? 1 : 30;
    } else if (has_moved) {
        s->misses = 0;
        s->kick = 1e-2;
    }
    s->returns = is_back ? s->returns + 1 : 0;
    s->is_minimum = s->has_ended = s->returns == 2 || s->misses == 8;
    gi_evolution_begin_run(p);
}

/* Moves the point to a weighted mean of the better half, and adapts the matrix and sigma. */
GI_INLINE void gi_evolution_select(gi_polish *p, const unsigned char *order) {
    int n = p->n, parents = gi_offspring(n) / 2;
    double total = parents * (parents + 1) / 2.0;
    double effective = 1.5 * parents * (parents + 1) / (2 * parents + 1); /* count of parents */
    double memory = (effective + 2) / (n + effective + 5);
    double by_path = 1 / ((n + 1.3) * (n + 1.3) + effective);
    double by_parents = (effective - 2 + 1 / effective) / ((n + 2.0) * (n + 2) + effective);
    by_parents = gi_fmin(by_parents, 0.5 - by_path);
    double *path = p->vector[GI_PATH], *mapped = p->vector[GI_MAPPED_PATH];
    GI_SHARE(p) {
        double z = 0, step = 0;
        for (int k = 0; k < parents; k++) {
            z += (parents - k) / total * gi_evolution_z(p, order[k])[i];
            step += (parents - k) / total * gi_evolution_step(p, order[k])[i];
        }
        p->point[i] += p->state.sigma * p->vector[GI_UNIT][i] * step;
        path[i] = (1 - memory) * path[i] + sqrt(effective * memory * (2 - memory)) * z;
    }
    gi_polish_multiply(p, path, mapped);
    for (int64_t j = 0; j < n; j++) {
        double *column = p->matrix + j * n;
        for (int i = p->rank; i < n; i += GI_JUDGES)
            column[i] = (1 - by_path - by_parents) * column[i] + by_path * path[j] * mapped[i];
        for (int k = 0; k < parents; k++) {
            double factor = by_parents * (parents - k) / total * gi_evolution_z(p, order[k])[j];
            gi_polish_add(p, column, factor, gi_evolution_step(p, order[k]));
        }
    }
    double growth = gi_fmin(memory / 2 * (gi_polish_dot(p, path, path) / n - 1), 1);
    p->state.sigma *= (2 + growth) / (2 - growth); /* nearly its exponential */
}

/* Whether all offspring lie within rounding of the point; and the farthest, in box widths. */
GI_INLINE bool gi_evolution_has_shrunk(const gi_polish *p, double *reach) {
    bool has_shrunk = true;
    *reach = 0;
    for (int i = 0; i < p->n; i++) {
        double most = 0;
        for (int child = 0; child < gi_offspring(p->n); child++)
            most = gi_fmax(most, fabs(gi_evolution_u(p, child, i) - p->point[i]));
        has_shrunk = has_shrunk && most <= 256 * gi_polish_resolution(p, p->point, i);
        *reach = most > 0 ? gi_fmax(*reach, most / gi_polish_width(p, i)) : *reach;
    }
    return has_shrunk;
}

/* Of two that are not finite, the nearer is the better. */
GI_INLINE void gi_evolution_rank(const gi_polish *p, const double *value, unsigned char *order) {
    double distance[GI_MOST_OFFSPRING];
    for (int child = 0; child < gi_offspring(p->n); child++) {
        const double *z = gi_evolution_z(p, child);
        distance[child] = value[child] < INFINITY ? 0 : gi_polish_dot(p, z, z);
        int k = child;
        for (; k > 0 &&
               (value[child] < value[order[k - 1]] ||
                (value[child] == value[order[k - 1]] && distance[child] < distance[order[k - 1]]));
             k--)
            order[k] = order[k - 1];
        order[k] = (unsigned char)child;
    }
}

/* Takes a generation's values. Returns whether the run goes on. */
GI_INLINE bool gi_evolution_generation(gi_polish *p, const double *value) {
    gi_polish_state *s = &p->state;
    unsigned char order[GI_MOST_OFFSPRING] = {0};
    gi_evolution_rank(p, value, order);
    double least = value[order[0]], most = value[order[gi_offspring(p->n) - 1]], reach;
    GI_SHARE(p) {
        double u = gi_fold(gi_evolution_u(p, order[0], i), p->low[i], p->high[i]).u;
        if (least < s->fun) {
            p->best[i] = u;
            p->vector[GI_BEST_X][i] = *gi_evolution_x(p, order[0], i);
        }
    }
    gi_warp_sync();
    s->idle = least < s->value ? 0 : s->idle + 1;
    s->value = gi_fmin(s->value, least);
    s->fun = gi_fmin(s->fun, least);
    bool has_shrunk = gi_evolution_has_shrunk(p, &reach);
    bool is_level = least < INFINITY && most - least <= gi_polish_rounding(least);
    s->is_flat = s->is_flat && fabs(least - s->fun_before) <= gi_polish_rounding(s->fun_before);
    if (s->is_flat) { /* look for the plateau's edge */
        s->sigma *= 2;
        return reach > 0 && reach < 0.25;
    }
    if (has_shrunk || is_level || s->idle > 100 + 30 * p->n)
        return false;
    if (least == INFINITY)
        s->sigma /= 2;
    else
        gi_evolution_select(p, order);
    if (reach > 1)
        s->sigma /= reach;
    return true;
}

/* The first round tries the point that BFGS has left, since its program's values may differ. */
GI_INLINE void gi_evolution_start(gi_polish *p) {
    p->state.kick = 1e-2;
    GI_SHARE(p) {
        for (int child = 0; child < gi_offspring(p->n); child++)
            *gi_evolution_x(p, child, i) = p->trial[i];
    }
}

GI_INLINE void gi_evolution_advance(gi_polish *p) {
    gi_polish_state *s = &p->state;
    const double *value = p->job->value + p->swarm * p->job->function.components;
    if (p->job->iteration == 1) {
        if (value[0] <= s->fun)
            gi_polish_copy(p, p->vector[GI_BEST_X], p->trial);
        GI_SHARE(p) p->best[i] = gi_unfold(p->vector[GI_BEST_X][i], p->low[i], p->high[i]);
        s->fun = gi_fmin(s->fun, value[0]);
        s->is_minimum = s->is_minimum && value[0] < INFINITY;
        s->has_ended = s->is_minimum || p->n > GI_MOST_EVOLVED;
        if (!s->has_ended)
            gi_evolution_begin_run(p);
    } else if (!gi_evolution_generation(p, value)) {
        double last = INFINITY;
        for (int child = 0; child < gi_offspring(p->n); child++)
            last = gi_fmin(last, value[child]);
        gi_evolution_end_run(p, last);
    }
    s->has_ended = s->has_ended || s->fun <= p->job->target;
    if (!s->has_ended)
        gi_evolution_breed(p);
}

#endif
