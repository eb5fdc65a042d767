/* A Rosenbrock method's matrix, if that is dense: Gaussian elimination with partial pivoting. Each
 * lane has its own pivots. ode/solver.h includes this for each such system. */

#define GI_COLUMN(j) (GI_MATRIX + (j))

GI_INLINE double *gi_ode_diagonal(GI_MAYBE_UNUSED const gi_function_job *job, double *v, int i) {
    return GI_ROW_AT(GI_COLUMN(i), i);
}

/* Sets the matrix to -J. gi_ode_jacobian gives all its columns if GI_IS_BY_ENTRY, and else its
 * product with GI_SEED. An infinite derivative, as of a root at 0, counts as 0: the error estimate
 * then asks for a short step, which leaves that point. */
GI_INLINE void gi_ode_differentiate(const gi_function_job *job, const gi_system *system,
                                    const double *t, double *v) {
    GI_RANGE (j, 0, GI_IS_BY_ENTRY ? 1 : GI_EQUATIONS) {
        if (!GI_IS_BY_ENTRY)
            GI_EACH_VALUE (i)
                GI_AT(GI_SEED, i) = i == j;
        gi_ode_jacobian(job, system, t, GI_VECTOR_AT(GI_Y), t, GI_VECTOR_AT(GI_COLUMN(j)));
    }
    GI_EACH_EQUATION (j)
        GI_EACH_VALUE (i)
            GI_AT(GI_COLUMN(j), i) = gi_finite_or_zero(-GI_AT(GI_COLUMN(j), i));
}

/* Exchanges row k of a vector with its pivot's. An index that is not constant would take a small
 * system out of its registers. */
GI_INLINE void gi_ode_swap(double *v, int vector, int k) {
#if GI_IS_SMALL
    GI_EACH_ROW (i, k + 1, GI_EQUATIONS) {
        double upper = GI_AT(vector, k), lower = GI_AT(vector, i);
        bool swaps = GI_AT(GI_PIVOTS, k) == i;
        GI_AT(vector, k) = swaps ? lower : upper;
        GI_AT(vector, i) = swaps ? upper : lower;
    }
#else
    GI_EACH {
        int i = (int)GI_AT(GI_PIVOTS, k);
        double upper = GI_AT(vector, k);
        GI_AT(vector, k) = GI_AT(vector, i);
        GI_AT(vector, i) = upper;
    }
#endif
}

/* Subtracts from some rows of a vector the same rows of column k, times the vector's row k. */
GI_INLINE void gi_ode_eliminate(double *v, int vector, int k, int from, int to) {
    gi_lanes factor;
    GI_EACH factor[l] = -GI_AT(vector, k);
    GI_EACH_ROW (i, from, to)
        GI_AT(vector, i) = gi_fma(factor[l], GI_AT(GI_COLUMN(k), i), GI_AT(vector, i));
}

/* Leaves the multipliers below the diagonal, and reciprocals on it. Skipping the zeros of a pivot's
 * row makes a banded matrix cheap. With no atol the rows may be in any units, so pivots are chosen
 * by the weights in GI_NEXT. */
GI_INLINE void gi_ode_factor(GI_MAYBE_UNUSED const gi_function_job *job, double *v, bool pivots) {
    GI_RANGE (k, 0, GI_EQUATIONS) {
        gi_lanes largest, pivot, inverse;
        gi_flags is_needed;
        GI_EACH {
            largest[l] = fabs(GI_AT(GI_COLUMN(k), k)) * (GI_IS_RELATIVE ? GI_AT(GI_NEXT, k) : 1);
            pivot[l] = k;
        }
        GI_EACH_ROW (i, k + 1, GI_EQUATIONS) {
            double size = fabs(GI_AT(GI_COLUMN(k), i)) * (GI_IS_RELATIVE ? GI_AT(GI_NEXT, i) : 1);
            double before = largest[l], row = pivot[l];
            pivot[l] = (pivots & (size > before)) ? i : row;
            largest[l] = gi_greater(size, before);
        }
        GI_EACH {
            GI_AT(GI_PIVOTS, k) = pivot[l];
            is_needed[l] = pivot[l] != k;
        }
        if (gi_any(is_needed)) {
            GI_RANGE (j, k, GI_EQUATIONS)
                gi_ode_swap(v, GI_COLUMN(j), k);
            if (GI_IS_RELATIVE)
                gi_ode_swap(v, GI_NEXT, k);
        }

        GI_EACH inverse[l] = GI_AT(GI_COLUMN(k), k) = 1 / GI_AT(GI_COLUMN(k), k);
        GI_EACH_ROW (i, k + 1, GI_EQUATIONS)
            GI_AT(GI_COLUMN(k), i) *= inverse[l];
        GI_RANGE (j, k + 1, GI_EQUATIONS) {
            GI_EACH is_needed[l] = fabs(GI_AT(GI_COLUMN(j), k)) > 0;
            if (GI_IS_SMALL || gi_any(is_needed))
                gi_ode_eliminate(v, GI_COLUMN(j), k, k + 1, GI_EQUATIONS);
        }
    }
}

/* Multiplies a vector by the inverse of the factored matrix. */
GI_STEP_FORM void gi_ode_lu_solve(GI_MAYBE_UNUSED const gi_function_job *job, double *v,
                                  int vector) {
    GI_RANGE (k, 0, GI_EQUATIONS - 1) {
        gi_ode_swap(v, vector, k);
        gi_ode_eliminate(v, vector, k, k + 1, GI_EQUATIONS);
    }
    GI_RANGE (back, 0, GI_EQUATIONS) {
        int k = GI_EQUATIONS - 1 - back;
        GI_EACH GI_AT(vector, k) *= GI_AT(GI_COLUMN(k), k);
        gi_ode_eliminate(v, vector, k, 0, k);
    }
}
