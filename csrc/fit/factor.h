/* The linear least-squares problem of one step, |J s - r|, in a room that does not grow with J.
 *
 * It is first the Gram matrix of J's columns and r, and then its factors U^T D U, where U has a
 * unit diagonal. Forming that matrix squares J's condition number. Where too little would be left,
 * the factors are built from J's rows instead, by Givens rotations without square roots (Gentleman,
 * 1973). Those also add damping, hold a parameter still, and join two sets of rows. */
#ifndef GI_FIT_FACTOR_H
#define GI_FIT_FACTOR_H

#include "fit/job.h"
#include "function/support.h"

enum { GI_RESIDUAL = GI_PARAMETERS, GI_TRIANGLE = GI_PARAMETERS * (GI_PARAMETERS + 3) / 2 };

#if GI_PARAMETERS <= GI_NARROW_PARAMETERS
#define GI_UNROLL_IF_NARROW GI_UNROLL
#else
#define GI_UNROLL_IF_NARROW GI_NO_UNROLL
#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares j
#define GI_EACH_FROM(j, first, end) GI_UNROLL_IF_NARROW for (int j = (first); j < (end); j++)
#define GI_EACH_PARAMETER(j) GI_EACH_FROM (j, 0, GI_PARAMETERS)

/* Row j and column k, from j to GI_RESIDUAL. The factors have D on the diagonal. */
#define GI_UPPER_AT(j, k) ((j) * (2 * GI_PARAMETERS + 1 - (j)) / 2 + (k))

/* From the Gram matrix to its factors. What rounding has left of a pivot may be negative. */
GI_INLINE void gi_factorise(double *matrix) {
    GI_EACH_PARAMETER (j) {
        const double inverse = matrix[GI_UPPER_AT(j, j)] > 0 ? 1 / matrix[GI_UPPER_AT(j, j)] : 0;
        GI_EACH_FROM (k, j + 1, GI_PARAMETERS) {
            const double u = matrix[GI_UPPER_AT(j, k)] * inverse;
            GI_EACH_FROM (m, k, GI_RESIDUAL + 1)
                matrix[GI_UPPER_AT(k, m)] =
                    gi_fma(-u, matrix[GI_UPPER_AT(j, m)], matrix[GI_UPPER_AT(k, m)]);
            matrix[GI_UPPER_AT(j, k)] = u;
        }
        matrix[GI_UPPER_AT(j, GI_RESIDUAL)] *= inverse;
    }
}

/* Rotates a weighted row into the factors, and uses it up. */
GI_OUTLINE void gi_add_row(double *matrix, double *row, double weight) {
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS && weight != 0; j++) {
        const double x = row[j], pivot = gi_fma(weight * x, x, matrix[GI_UPPER_AT(j, j)]);
        if (x == 0 || pivot == 0)
            continue;
        const double cosine = matrix[GI_UPPER_AT(j, j)] / pivot, sine = weight * x / pivot;
        matrix[GI_UPPER_AT(j, j)] = pivot;
        weight *= cosine;
        GI_NO_UNROLL
        for (int k = j + 1; k <= GI_RESIDUAL; k++) {
            const double own = row[k], u = matrix[GI_UPPER_AT(j, k)];
            row[k] = gi_fma(-x, u, own);
            matrix[GI_UPPER_AT(j, k)] = gi_fma(cosine, u, sine * own);
        }
    }
}

/* Adds the equation s_j = value. */
GI_OUTLINE void gi_add_equation(double *matrix, int j, double value, double weight) {
    double row[GI_RESIDUAL + 1] = {0};
    row[j] = 1;
    row[GI_RESIDUAL] = value;
    gi_add_row(matrix, row, weight);
}

/* Adds the rows that other factors stand for. */
GI_OUTLINE void gi_add_factors(double *matrix, const double *other) {
    GI_NO_UNROLL
    for (int j = 0; j < GI_PARAMETERS; j++) {
        double row[GI_RESIDUAL + 1];
        GI_NO_UNROLL
        for (int k = 0; k <= GI_RESIDUAL; k++)
            row[k] = k > j ? other[GI_UPPER_AT(j, k)] : k == j;
        gi_add_row(matrix, row, other[GI_UPPER_AT(j, j)]);
    }
}

/* An entry of the Gram matrix, from the factors: with k = j the square of a column's norm, and with
 * GI_RESIDUAL how fast the cost falls along a parameter. */
GI_INLINE double gi_gram(const double *matrix, int j, int k) {
    double sum = matrix[GI_UPPER_AT(j, j)] * (k == j ? 1 : matrix[GI_UPPER_AT(j, k)]);
    GI_EACH_FROM (i, 0, j)
        sum = gi_fma(matrix[GI_UPPER_AT(i, i)] * matrix[GI_UPPER_AT(i, j)],
                     matrix[GI_UPPER_AT(i, k)], sum);
    return sum;
}

GI_INLINE void gi_back_substitute(const double *matrix, double *step) {
    GI_EACH_PARAMETER (back) {
        const int j = GI_PARAMETERS - 1 - back;
        double sum = matrix[GI_UPPER_AT(j, GI_RESIDUAL)];
        GI_EACH_FROM (k, j + 1, GI_PARAMETERS)
            sum = gi_fma(-matrix[GI_UPPER_AT(j, k)], step[k], sum);
        step[j] = sum;
    }
}

/* How much a step would lower the cost, if the model were linear. */
GI_INLINE double gi_predicted_gain(const double *matrix, const double *step) {
    double gain = 0;
    GI_EACH_PARAMETER (j) {
        double t = step[j];
        GI_EACH_FROM (k, j + 1, GI_PARAMETERS)
            t = gi_fma(matrix[GI_UPPER_AT(j, k)], step[k], t);
        gain = gi_fma(matrix[GI_UPPER_AT(j, j)] * t, matrix[GI_UPPER_AT(j, GI_RESIDUAL)] - t / 2,
                      gain);
    }
    return gain;
}

/* Writes the inverse of the Gram matrix times a number, and uses up the factors. A pivot of 0
 * leaves its parameter out. */
GI_INLINE void gi_write_inverse(double *matrix, double factor, double *out) {
    GI_EACH_PARAMETER (j) {
        matrix[GI_UPPER_AT(j, j)] =
            matrix[GI_UPPER_AT(j, j)] > 0 ? factor / matrix[GI_UPPER_AT(j, j)] : 0;
        GI_EACH_FROM (k, j + 1, GI_PARAMETERS) { /* U's inverse, a row at a time */
            double sum = matrix[GI_UPPER_AT(j, k)];
            GI_EACH_FROM (m, j + 1, k)
                sum = gi_fma(matrix[GI_UPPER_AT(j, m)], matrix[GI_UPPER_AT(m, k)], sum);
            matrix[GI_UPPER_AT(j, k)] = -sum;
        }
    }
    GI_EACH_PARAMETER (j) {
        GI_EACH_FROM (k, j, GI_PARAMETERS) {
            double sum = matrix[GI_UPPER_AT(k, k)] * (k == j ? 1 : matrix[GI_UPPER_AT(j, k)]);
            GI_EACH_FROM (m, k + 1, GI_PARAMETERS)
                sum = gi_fma(matrix[GI_UPPER_AT(j, m)] * matrix[GI_UPPER_AT(m, m)],
                             matrix[GI_UPPER_AT(k, m)], sum);
            out[j * GI_PARAMETERS + k] = out[k * GI_PARAMETERS + j] = sum;
        }
    }
}

#endif
