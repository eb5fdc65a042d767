/* The same as ode/sparse.h for a group of threads, by the tasks of gpuint/_passes/schedule.py.
 * ode/solver.h includes this for each such system.
 *
 * GI_FACTORS holds the entries, a vector of unknowns, 0 and 1. A task changes one of these cells,
 * and those of one round need nothing of each other. */

GI_INLINE double *gi_ode_diagonal(GI_MAYBE_UNUSED const gi_function_job *job,
                                  GI_MAYBE_UNUSED double *v, int i) {
    return GI_FACTORS + gi_ode_diagonals[GI_EQUATION(i)];
}

GI_INLINE void gi_ode_differentiate(const gi_function_job *job, const gi_system *system,
                                    const double *t, double *v) {
    gi_group_sync(GI_GROUP);
    GI_SHARE_OUT (e, 0, GI_ENTRIES + GI_EQUATIONS + 2)
        GI_FACTORS[e] = e == GI_ENTRIES + GI_EQUATIONS + 1;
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

/* A thread fetches its next task while it waits for the others. */
GI_INLINE void gi_ode_do_rounds(GI_MAYBE_UNUSED const gi_function_job *job, int first, int last) {
    double *cells = GI_FACTORS;
    int start = gi_ode_rounds[first], end = gi_ode_rounds[first + 1];
    gi_task_of_cells next = gi_ode_tasks[start + GI_RANK];
    GI_NO_UNROLL
    for (int round = first; round < last; round++) {
        const gi_task_of_cells task = next;
        const bool is_due = start + GI_RANK < end;
        next = gi_ode_tasks[end + GI_RANK];
        start = end;
        end = gi_ode_rounds[round + 2];
        gi_group_sync(GI_GROUP);
        if (is_due) {
            const unsigned target = task.cell[0] & 0xffff, scale = task.cell[2] >> 16;
            const double factor = cells[scale];
            double value = cells[target];
            value = gi_fma(-cells[task.cell[0] >> 16], cells[task.cell[1] & 0xffff], value);
            value = gi_fma(-cells[task.cell[1] >> 16], cells[task.cell[2] & 0xffff], value);
            cells[target] = first == 0 && scale == target ? 1 / value : value * factor;
        }
    }
}

GI_INLINE void gi_ode_factor(const gi_function_job *job, GI_MAYBE_UNUSED double *v,
                             GI_MAYBE_UNUSED bool pivots) {
    gi_ode_do_rounds(job, 0, GI_FACTOR_ROUNDS);
    gi_group_sync(GI_GROUP);
}

GI_INLINE void gi_ode_lu_solve(const gi_function_job *job, double *v, int vector) {
    GI_EACH_VALUE (i)
        GI_FACTORS[GI_ENTRIES + GI_EQUATION(i)] = GI_AT(vector, i);
    gi_ode_do_rounds(job, GI_FACTOR_ROUNDS, GI_ROUNDS);
    gi_ode_collect(GI_FACTORS + GI_ENTRIES, GI_VECTOR_AT(vector));
}
