/* The same as ode/linear.h for a group of threads. The matrix lies by columns in GI_FACTORS, and
 * each thread eliminates in its own rows. ode/solver.h includes this for each such system. */

#define GI_CELL(i, j) GI_FACTORS[(j) * GI_EQUATIONS + (i)]

GI_INLINE double *gi_ode_diagonal(GI_MAYBE_UNUSED const gi_function_job *job,
                                  GI_MAYBE_UNUSED double *v, int i) {
    return &GI_CELL(GI_EQUATION(i), GI_EQUATION(i));
}

GI_INLINE void gi_ode_differentiate(const gi_function_job *job, const gi_system *system,
                                    const double *t, double *v) {
    const int count = GI_EQUATIONS * (GI_IS_BY_ENTRY ? GI_EQUATIONS : 1);
    GI_NO_UNROLL
    for (int j = 0; j < (GI_IS_BY_ENTRY ? 1 : GI_EQUATIONS); j++) {
        GI_EACH_VALUE (i)
            GI_AT(GI_SEED, i) = GI_EQUATION(i) == j;
        gi_ode_jacobian(job, system, t, GI_VECTOR_AT(GI_Y), t, 0);
        GI_SHARE_OUT (k, 0, count)
            GI_CELL(k, j) = gi_finite_or_zero(-GI_FOUND[k]);
    }
    gi_group_sync(GI_GROUP);
}

/* Exchanges row k with the row below it whose weighted entry is largest, if that is larger. */
GI_INLINE void gi_ode_swap(GI_MAYBE_UNUSED const gi_function_job *job, int k) {
    double *weights = GI_GIVEN, *origins = weights + GI_EQUATIONS;
    double largest = fabs(GI_CELL(k, k)) * weights[k], row = k;
    GI_SHARE_OUT (i, k + 1, GI_EQUATIONS) {
        const double size = fabs(GI_CELL(i, k)) * weights[i];
        row = size > largest ? i : row;
        largest = gi_greater(size, largest);
    }
    if (!gi_group_any(GI_GROUP, row != k))
        return;
    const bool wins = largest == gi_group_fold(GI_GROUP, GI_FOLD_AMAX, largest);
    const int pivot = (int)gi_group_fold(GI_GROUP, GI_FOLD_AMAX, wins ? row : k);
    gi_group_sync(GI_GROUP);
    GI_SHARE_OUT (j, -2, GI_EQUATIONS) {
        double *column = j == -2 ? weights : j == -1 ? origins : &GI_CELL(0, j);
        const double upper = column[k];
        column[k] = column[pivot];
        column[pivot] = upper;
    }
    gi_group_sync(GI_GROUP);
}

/* Adds a multiple of one row to another, to the right of column k. */
GI_INLINE void gi_ode_eliminate(double *restrict row, const double *restrict upper, double factor,
                                int k) {
    _Pragma("unroll 4") for (int j = (k + 1) * GI_EQUATIONS; j < GI_EQUATIONS * GI_EQUATIONS;
                             j += GI_EQUATIONS) row[j] = gi_fma(factor, upper[j], row[j]);
}

/* Whole rows are exchanged, and GI_PIVOTS is left with the equation that each came from. */
GI_INLINE void gi_ode_factor(const gi_function_job *job, double *v, bool pivots) {
    double *weights = GI_GIVEN, *origins = weights + GI_EQUATIONS;
    GI_EACH_VALUE (i) {
        weights[GI_EQUATION(i)] = GI_IS_RELATIVE ? GI_AT(GI_NEXT, i) : 1;
        origins[GI_EQUATION(i)] = GI_EQUATION(i);
    }
    GI_NO_UNROLL
    for (int k = 0; k < GI_EQUATIONS - 1; k++) {
        gi_group_sync(GI_GROUP);
        if (pivots)
            gi_ode_swap(job, k);
        const double inverse = 1 / GI_CELL(k, k);
        GI_SHARE_OUT (i, k + 1, GI_EQUATIONS)
            if (GI_CELL(i, k) != 0)
                gi_ode_eliminate(&GI_CELL(i, 0), &GI_CELL(k, 0), -(GI_CELL(i, k) *= inverse), k);
    }
    gi_ode_collect(origins, GI_VECTOR_AT(GI_PIVOTS));
    GI_EACH_VALUE (i) {
        if (GI_IS_RELATIVE)
            GI_AT(GI_NEXT, i) = weights[GI_EQUATION(i)];
        *gi_ode_diagonal(job, v, i) = 1 / *gi_ode_diagonal(job, v, i);
    }
}

/* Each unknown stays with its thread, which shows it to the others when it is final. */
GI_INLINE void gi_ode_lu_solve(const gi_function_job *job, double *v, int vector) {
    gi_ode_share(job, GI_VECTOR_AT(vector), 1);
    GI_EACH_VALUE (i)
        GI_AT(vector, i) = GI_GIVEN[(int)GI_AT(GI_PIVOTS, i)];
    GI_NO_UNROLL
    for (int k = 0; k < GI_EQUATIONS - 1; k++) {
        GI_EACH_VALUE (i)
            if (GI_EQUATION(i) == k)
                GI_FOUND[k] = GI_AT(vector, i);
        gi_group_sync(GI_GROUP);
        GI_EACH_VALUE (i)
            if (GI_EQUATION(i) > k)
                GI_AT(vector, i) =
                    gi_fma(-GI_FOUND[k], GI_CELL(GI_EQUATION(i), k), GI_AT(vector, i));
    }
    GI_NO_UNROLL
    for (int k = GI_EQUATIONS - 1; k >= 0; k--) {
        GI_EACH_VALUE (i)
            if (GI_EQUATION(i) == k)
                GI_GIVEN[k] = GI_AT(vector, i) *= GI_CELL(k, k);
        gi_group_sync(GI_GROUP);
        GI_EACH_VALUE (i)
            if (GI_EQUATION(i) < k)
                GI_AT(vector, i) =
                    gi_fma(-GI_GIVEN[k], GI_CELL(GI_EQUATION(i), k), GI_AT(vector, i));
    }
}
