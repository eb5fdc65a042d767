/* Tables: linear interpolation and piecewise polynomials. function/support.h includes this. */
#ifndef GI_FUNCTION_TABLE_H
#define GI_FUNCTION_TABLE_H

typedef struct {
    const char *data;
    int64_t stride;
    gi_dtype dtype;
} gi_column;

/* With terms = 0, `values` has a value for each knot, and the ends continue flat. Otherwise it has
 * that many coefficients for each piece, highest power first, and the end pieces continue. */
typedef struct {
    gi_column knots, values;
    int64_t count;
    int terms, order; /* see gi_table_derivative */
} gi_table;

GI_INLINE gi_column gi_column_of(const gi_function_job *job, int input, int64_t offset,
                                 int64_t stride) {
    gi_dtype dtype = input == GI_CAPTURED_ARRAYS ? GI_FLOAT64 : job->input[input].dtype;
    gi_column column = {job->input[input].data + offset, stride, dtype};
    return column;
}

GI_INLINE gi_table gi_table_of(gi_column knots, gi_column values, int64_t count, int terms) {
    gi_table table = {knots, values, count, terms, 0};
    return table;
}

/* A derivative, of an order up to the degree. It has fewer terms than `values` holds. */
GI_INLINE gi_table gi_table_derivative(gi_table table, int order) {
    table.terms -= table.terms ? order : 0;
    table.order = order;
    return table;
}

GI_INLINE double gi_column_at(gi_column column, int64_t i) {
    return gi_read_as(column.data + i * column.stride, column.dtype);
}

GI_INLINE double gi_piece_term(gi_table table, int64_t piece, int k) {
    double term = gi_column_at(table.values, piece * (table.terms + table.order) + k);
    GI_NO_UNROLL
    for (int i = 0; i < table.order; i++)
        term *= table.terms - k + i;
    return term;
}

/* The piece that holds x: from -1, before the first knot, if the ends are flat. */
GI_INLINE int64_t gi_table_piece(gi_table table, double x) {
    int64_t low = table.terms ? 0 : -1, count = table.terms ? table.count - 1 : table.count + 1;
    while (count > 1) {
        int64_t half = count / 2;
        low += gi_column_at(table.knots, low + half) <= x ? half : 0;
        count -= half;
    }
    return low;
}

/* A piece at an x where its usual formula meets infinity. As numpy.interp does, a line is then
 * drawn from its other end. As SciPy does, a polynomial is summed term by term. */
GI_INLINE double gi_piece_at_infinity(gi_table table, int64_t piece, double x) {
    double knot = gi_column_at(table.knots, piece);
    if (table.terms == 0) {
        double y = gi_column_at(table.values, piece), next = gi_column_at(table.values, piece + 1);
        double end = gi_column_at(table.knots, piece + 1);
        return y == next ? y : (next - y) / (end - knot) * (x - end) + next;
    }
    double sum = 0, power = 1;
    for (int k = table.terms - 1; k >= 0; k--) {
        sum += gi_piece_term(table, piece, k) * power;
        power *= x - knot;
    }
    return sum;
}

/* One piece's polynomial at x, which need not lie in that piece. */
GI_INLINE double gi_piece_value(gi_table table, int64_t piece, double x) {
    if (table.terms == 0 && (piece < 0 || piece == table.count - 1))
        return isnan(x) && table.count > 1 ? x
               : table.order               ? 0
                                           : gi_column_at(table.values, gi_max(piece, 0));
    double knot = gi_column_at(table.knots, piece), t = x - knot;
    if (table.terms == 0) {
        double y = gi_column_at(table.values, piece),
               rise = gi_column_at(table.values, piece + 1) - y;
        double slope = rise / (gi_column_at(table.knots, piece + 1) - knot), line = slope * t + y;
        if (table.order)
            return slope;
        return x == knot ? y : isnan(line) ? gi_piece_at_infinity(table, piece, x) : line;
    }
    double sum = isnan(x) ? x : gi_piece_term(table, piece, 0);
    for (int k = 1; k < table.terms; k++)
        sum = gi_fma(sum, t, gi_piece_term(table, piece, k));
    return fabs(sum) < INFINITY || isnan(x) ? sum : gi_piece_at_infinity(table, piece, x);
}

GI_SCALAR_FORM double gi_table_value(gi_table table, double x) {
    return gi_piece_value(table, gi_table_piece(table, x), x);
}

/* The same, but a knot belongs to the piece before it. */
GI_INLINE double gi_table_value_from_left(gi_table table, double x) {
    return gi_piece_value(table, gi_table_piece(table, nextafter(x, (double)-INFINITY)), x);
}

/* The least y > x at which scale * y + shift is a knot, or infinity. */
GI_OUTLINE double gi_next_knot(gi_column knots, int64_t count, double scale, double shift,
                               double x) {
    double next = INFINITY;
    for (int64_t low = 0, high = count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        double y = (gi_column_at(knots, scale > 0 ? middle : count - 1 - middle) - shift) / scale;
        if (y > x) {
            next = y;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return next;
}

#endif
