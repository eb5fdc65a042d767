/* The same as ode/sparse.h for a group of threads, by the tasks of gpuint/_passes/schedule.py.
 * ode/solver.h includes this for each such system.
 *
 * GI_FACTORS holds the entries, and then a vector of unknowns. A task changes one of these cells,
 * and those of one level need nothing of each other. */

GI_INLINE double *gi_ode_diagonal(GI_MAYBE_UNUSED const gi_function_job *job,
                                  GI_MAYBE_UNUSED double *v, int i) {
    return GI_FACTORS + gi_ode_diagonals[GI_EQUATION(i)];
}

GI_INLINE void gi_ode_differentiate(const gi_function_job *job, const gi_system *system,
                                    const double *t, double *v) {
    gi_group_sync(GI_GROUP);
    GI_SHARE_OUT (e, 0, GI_ENTRIES)
        GI_FACTORS[e] = 0;
    GI_NO_UNROLL
    for (int colour = 0; colour < GI_COLOURS; colour++) {
        GI_EACH_VALUE (i)
            GI_AT(GI_SEED, i) = gi_ode_colours[GI_EQUATION(i)] == colour;
        gi_ode_jacobian(job, system, t, GI_VECTOR_AT(GI_Y), t, 0);
        GI_SHARE_OUT (k, gi_ode_batches[colour], gi_ode_batches[colour + 1])
            GI_FACTORS[gi_ode_targets[k]] = gi_finite_or_zero(-GI_FOUND[gi_ode_sources[k]]);
    }
    gi_group_sync(GI_GROUP);
}

/* A task has four cells, of 16 bits each. From the first it takes the product of the next two.
 * Then it multiplies that by the last, or inverts it if the last is the first. */
GI_INLINE void gi_ode_do_levels(GI_MAYBE_UNUSED const gi_function_job *job, int first, int end) {
    const unsigned none = 0xffff;
    double *cells = GI_FACTORS;
    GI_NO_UNROLL
    for (int level = first; level < end; level++) {
        gi_group_sync(GI_GROUP);
        GI_SHARE_OUT (k, gi_ode_levels[level], gi_ode_levels[level + 1]) {
            const uint64_t task = gi_ode_tasks[k];
            const unsigned target = task & none, a = task >> 16 & none, b = task >> 32 & none;
            const unsigned scale = task >> 48;
            double value = cells[target];
            if (a != none)
                value = gi_fma(-cells[a], cells[b], value);
            if (first == 0 && scale == target)
                value = 1 / value;
            else if (scale != none)
                value *= cells[scale];
            cells[target] = value;
        }
    }
}

GI_INLINE void gi_ode_factor(const gi_function_job *job, GI_MAYBE_UNUSED double *v,
                             GI_MAYBE_UNUSED bool pivots) {
    gi_ode_do_levels(job, 0, GI_FACTOR_LEVELS);
    gi_group_sync(GI_GROUP);
}

GI_INLINE void gi_ode_lu_solve(const gi_function_job *job, double *v, int vector) {
    GI_EACH_VALUE (i)
        GI_FACTORS[GI_ENTRIES + GI_EQUATION(i)] = GI_AT(vector, i);
    gi_ode_do_levels(job, GI_FACTOR_LEVELS, GI_LEVELS);
    gi_ode_collect(GI_FACTORS + GI_ENTRIES, GI_VECTOR_AT(vector));
}
