/* Tables of several axes, as tensor products of B-splines: degree 0 is the nearest value, and
 * degree 1 is linear. The pieces at an axis's ends continue beyond it.
 *
 * See de Boor, "A Practical Guide to Splines" (2001), and for blossoms Ramshaw, "Blossoms are polar
 * forms", Comput. Aided Geom. Design 6 (1989), 323-358. */
#ifndef GI_GRID_H
#define GI_GRID_H

enum { GI_GRID_RANK = 4, GI_GRID_DEGREE = 5 }; /* the most, as in gpuint/_ir/nodes.py */

/* The piece p lies between the knots p and p + 1, and has the coefficients p - degree to p. */
typedef struct {
    const double *knots;
    int64_t count;     /* of coefficients */
    int degree, order; /* the spline's, and that of its derivative */
} gi_grid_axis;

/* Weights for some neighbouring coefficients, of the `count` along an axis. */
typedef struct {
    int64_t count, first;
    int size;
    double weight[GI_GRID_DEGREE + 1];
} gi_grid_span;

GI_INLINE const double *gi_grid_data(const gi_function_job *job, int64_t offset) {
    return (const double *)(job->input[GI_CAPTURED_ARRAYS].data + offset);
}

/* A table's coefficients, in C's order. Those of a packed one are floats: see cubic_grid.h. */
typedef struct {
    const void *data;
    bool is_packed;
} gi_grid_values;

GI_INLINE gi_grid_values gi_values_of(const double *data, bool is_packed) {
    gi_grid_values values = {data, is_packed};
    return values;
}

GI_INLINE double gi_grid_value(gi_grid_values values, int64_t index) {
    return values.is_packed ? ((const float *)values.data)[index]
                            : ((const double *)values.data)[index];
}

GI_INLINE gi_grid_axis gi_axis_of(const double *knots, int64_t length, int degree, int order) {
    gi_grid_axis axis = {knots, length - degree - 1, degree, order};
    return axis;
}

/* The knots that bound an axis's pieces. A piece of this table is `degree` less than the axis's. */
GI_INLINE gi_table gi_axis_table(gi_grid_axis axis) {
    const gi_column knots = {(const char *)(axis.knots + axis.degree), 8, GI_FLOAT64};
    return gi_table_of(knots, knots, axis.count - axis.degree + 1, 1);
}

/* Most axes are evenly spaced but for their end pieces, so a guess is tried before the search. */
GI_INLINE int64_t gi_axis_piece(gi_grid_axis axis, double x) {
    const int64_t first = axis.degree + 1, last = axis.count - 1;
    const double place =
        (x - axis.knots[first]) * ((double)(last - first) / (axis.knots[last] - axis.knots[first]));
    if (place >= 0 && place < (double)(last - first)) {
        const int64_t piece = first + (int64_t)place;
        if (axis.knots[piece] <= x && x < axis.knots[piece + 1])
            return piece;
    }
    return gi_table_piece(gi_axis_table(axis), x) + axis.degree;
}

GI_INLINE gi_grid_span gi_span_of_one(int64_t count, int64_t index) {
    gi_grid_span span = {count, index, 1, {1}};
    return span;
}

/* What stands for an axis that a grid lacks. Those come first. */
GI_INLINE gi_grid_span gi_no_span(void) {
    return gi_span_of_one(1, 0);
}

/* The weights of a piece's blossom, by Cox and de Boor's recurrence. It has degree - order
 * arguments, and is the piece's value where they are all the same. */
GI_INLINE gi_grid_span gi_blossom(gi_grid_axis axis, int64_t piece, const double *arguments) {
    gi_grid_span span = {axis.count, piece - axis.degree, axis.degree + 1, {1}};
    GI_UNROLL_FULLY
    for (int level = 1; level <= GI_GRID_DEGREE; level++) {
        double carried = 0;
        GI_UNROLL_FULLY
        for (int i = 0; i < level; i++) {
            if (level > axis.degree)
                break;
            const bool is_slope = level > axis.degree - axis.order;
            const double left = axis.knots[piece + 1 + i - level], weight = span.weight[i];
            const double share = (is_slope ? level : arguments[level - 1] - left) /
                                 (axis.knots[piece + 1 + i] - left);
            span.weight[i] = carried + ((is_slope ? 0 : 1) - share) * weight;
            carried = share * weight;
        }
        span.weight[level] = carried;
    }
    return span;
}

GI_INLINE gi_grid_span gi_span_in(gi_grid_axis axis, int64_t piece, double x) {
    const double arguments[GI_GRID_DEGREE] = {x, x, x, x, x};
    return gi_blossom(axis, piece, arguments);
}

GI_INLINE gi_grid_span gi_span_at(gi_grid_axis axis, double x) {
    gi_grid_span span = gi_span_in(axis, gi_axis_piece(axis, x), x);
    span.weight[0] = axis.order == axis.degree && isnan(x) ? x : span.weight[0];
    return span;
}

/* The weighted sum of some coefficients. */
GI_INLINE double gi_grid_sum(gi_grid_values coefficients, gi_grid_span a, gi_grid_span b,
                             gi_grid_span c, gi_grid_span d) {
    double total = 0;
    for (int i = 0; i < a.size; i++) {
        for (int j = 0; j < b.size; j++) {
            const int64_t plane = (a.first + i) * b.count + b.first + j;
            double area = 0;
            for (int k = 0; k < c.size; k++) {
                const int64_t row = (plane * c.count + c.first + k) * d.count + d.first;
                double line = 0;
                for (int m = 0; m < d.size; m++)
                    line = gi_fma(d.weight[m], gi_grid_value(coefficients, row + m), line);
                area = gi_fma(c.weight[k], line, area);
            }
            total = gi_fma(a.weight[i] * b.weight[j], area, total);
        }
    }
    return total;
}

#endif
