/* The same as ode/linear.h for a sparse Jacobian, by the tables of gpuint/_passes/elimination.py.
 * ode/solver.h includes this for each such system.
 *
 * The pivots are fixed, as is usual in chemical kinetics, so all lanes do the same work. They lie
 * on the diagonal, which a shorter step makes more dominant. */

#define GI_ENTRY(e) GI_AT(GI_MATRIX, e)

GI_INLINE double *gi_ode_diagonal(GI_MAYBE_UNUSED const gi_function_job *job, double *v, int i) {
    return GI_ROW_AT(GI_MATRIX, gi_ode_diagonals[i]);
}

/* The derivatives are computed into the room after the entries: all of them, or those of a colour.
 */
GI_INLINE void gi_ode_differentiate(const gi_function_job *job, const gi_system *system,
                                    const double *t, double *v) {
    GI_EACH_ROW (e, 0, GI_ENTRIES)
        GI_ENTRY(e) = 0;
    GI_RANGE (colour, 0, GI_COLOURS) {
        if (!GI_IS_BY_ENTRY)
            GI_EACH_VALUE (i)
                GI_AT(GI_SEED, i) = gi_ode_colours[i] == colour;
        gi_ode_jacobian(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_ROW_AT(GI_MATRIX, GI_ENTRIES));
        GI_RANGE (k, gi_ode_batches[colour], gi_ode_batches[colour + 1]) {
            gi_lanes entry;
            GI_EACH entry[l] = gi_finite_or_zero(-GI_ENTRY(GI_ENTRIES + gi_ode_sources[k]));
            GI_EACH GI_ENTRY(gi_ode_targets[k]) = entry[l];
        }
    }
}

/* Doolittle's elimination, with each row in turn spread out in the vector GI_PIVOTS. */
GI_STEP_FORM void gi_ode_factor(GI_MAYBE_UNUSED const gi_function_job *job, double *v,
                                GI_MAYBE_UNUSED bool pivots) {
    GI_EACH_EQUATION (r) {
        const int first = gi_ode_starts[r], end = gi_ode_starts[r + 1];
        const int diagonal = gi_ode_diagonals[gi_ode_order[r]];
        GI_RANGE (e, first, end)
            gi_copy_lanes(GI_ROW_AT(GI_PIVOTS, gi_ode_columns[e]), GI_ROW_AT(GI_MATRIX, e));
        GI_RANGE (e, first, diagonal) {
            const int k = gi_ode_columns[e], pivot = gi_ode_diagonals[k];
            gi_lanes factor, entry;
            GI_EACH factor[l] = -GI_AT(GI_PIVOTS, k) * GI_ENTRY(pivot);
            gi_copy_lanes(GI_ROW_AT(GI_MATRIX, e), factor);
            GI_RANGE (u, pivot + 1, gi_ode_ends[k]) {
                double *target = GI_ROW_AT(GI_PIVOTS, gi_ode_columns[u]);
                GI_EACH entry[l] = gi_fma(factor[l], GI_ENTRY(u), target[l]);
                gi_copy_lanes(target, entry);
            }
        }
        GI_RANGE (e, diagonal, end)
            gi_copy_lanes(GI_ROW_AT(GI_MATRIX, e), GI_ROW_AT(GI_PIVOTS, gi_ode_columns[e]));
        GI_EACH GI_ENTRY(diagonal) = 1 / GI_ENTRY(diagonal);
    }
}

/* The multipliers have been stored with a minus sign. */
GI_STEP_FORM void gi_ode_lu_solve(GI_MAYBE_UNUSED const gi_function_job *job, double *v,
                                  int vector) {
    GI_EACH_EQUATION (r) {
        const int i = gi_ode_order[r];
        gi_lanes sum;
        gi_copy_lanes(sum, GI_ROW_AT(vector, i));
        GI_EACH_ROW (e, gi_ode_starts[r], gi_ode_diagonals[i])
            sum[l] = gi_fma(GI_ENTRY(e), GI_AT(vector, gi_ode_columns[e]), sum[l]);
        gi_copy_lanes(GI_ROW_AT(vector, i), sum);
    }
    GI_EACH_EQUATION (back) {
        const int i = gi_ode_order[GI_EQUATIONS - 1 - back], diagonal = gi_ode_diagonals[i];
        gi_lanes sum;
        gi_copy_lanes(sum, GI_ROW_AT(vector, i));
        GI_EACH_ROW (e, diagonal + 1, gi_ode_ends[i])
            sum[l] = gi_fma(-GI_ENTRY(e), GI_AT(vector, gi_ode_columns[e]), sum[l]);
        GI_EACH sum[l] *= GI_ENTRY(diagonal);
        gi_copy_lanes(GI_ROW_AT(vector, i), sum);
    }
}
