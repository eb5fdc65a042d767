/* The bounds of function/table.h. function/bounds.h includes this. */
#ifndef GI_FUNCTION_BOUNDS_OF_TABLES_H
#define GI_FUNCTION_BOUNDS_OF_TABLES_H

/* One piece between two places, by Horner's rule on intervals. */
GI_INLINE gi_bound gi_piece_bound(gi_table table, int64_t piece, double from, double to) {
    if (table.terms <= 2)
        return gi_bound_along(gi_piece_value(table, piece, from), gi_piece_value(table, piece, to));
    double knot = gi_column_at(table.knots, piece), a = from - knot, b = to - knot;
    double lo = gi_piece_term(table, piece, 0), hi = lo;
    for (int k = 1; k < table.terms; k++) {
        double p = lo * a, q = lo * b, r = hi * a, s = hi * b;
        double term = gi_piece_term(table, piece, k);
        lo = gi_least_of(p, q, r, s) + term;
        hi = gi_most_of(p, q, r, s) + term;
    }
    return gi_bound_along(lo, hi);
}

/* What a piece adds to the one before, at x. */
GI_INLINE double gi_piece_change(gi_table table, int64_t piece, double x) {
    return fabs(gi_piece_value(table, piece, x) - gi_piece_value(table, piece - 1, x));
}

/* A break point meets its knot only to rounding. */
GI_INLINE double gi_knot_margin(gi_bound u) {
    return gi_lesser(1e-12 * (u.hi - u.lo) + 0x1p-48 * gi_size(u), 1e-3 * (u.hi - u.lo));
}

/* The range that finds the pieces of gi_table_value_from_left. */
GI_INLINE gi_bound gi_bound_just_before(gi_bound u) {
    u.lo = nextafter(u.lo, (double)-INFINITY);
    u.hi = nextafter(u.hi, (double)-INFINITY);
    return u;
}

/* The piece at x + margin, if the margin is only a sliver of that, and else the one at x. */
GI_OUTLINE int64_t gi_piece_inside(gi_table table, double x, double margin) {
    const int64_t piece = gi_table_piece(table, x + margin);
    const int64_t i = gi_max(gi_min(piece, table.count - 2), 0);
    double width =
        gi_column_at(table.knots, gi_min(i + 1, table.count - 1)) - gi_column_at(table.knots, i);
    return fabs(margin) <= 1e-4 * width ? piece : gi_table_piece(table, x);
}

enum { GI_FIT_TERMS = 24, GI_FIT_BLOCK = 8 };

/* The Chebyshev series through a table's values from `centre - radius` to `centre + radius`. */
GI_INLINE void gi_table_fit(gi_table table, double centre, double radius, double *series,
                            gi_crew crew) {
    const double step = 2 * gi_fn_cos(GI_PI / GI_FIT_TERMS);
    double t[GI_FIT_TERMS], before[GI_FIT_TERMS], now[GI_FIT_TERMS];
    GI_NO_UNROLL
    for (int i = 0; i < GI_FIT_TERMS; i++)
        t[i] = i ? step * t[i - 1] - t[i > 1 ? i - 2 : 0] : gi_fn_cos(GI_PI / 2 / GI_FIT_TERMS);
    GI_NO_UNROLL
    for (int i = crew.rank; i < GI_FIT_TERMS; i += crew.size)
        now[i] = gi_table_value(table, centre + radius * t[i]) * (2.0 / GI_FIT_TERMS);
    gi_crew_gather(crew, now, GI_FIT_TERMS);
    if (crew.size > 1) { /* a term to a thread, by T_k(t_i) = T_(2i+1)(cos(k pi / 2n)) */
        const double c = gi_fn_cos(crew.rank * (GI_PI / 2 / GI_FIT_TERMS)), twice = 4 * c * c - 2;
        double sum = 0, last = c, term = c;
        GI_NO_UNROLL
        for (int i = 0; i < GI_FIT_TERMS; i++) {
            const double next = twice * term - last;
            sum += now[i] * term;
            last = term, term = next;
        }
        series[gi_min(crew.rank, GI_FIT_TERMS - 1)] = crew.rank ? sum : sum / 2;
        gi_crew_gather(crew, series, GI_FIT_TERMS);
        return;
    }
    for (int i = 0; i < GI_FIT_TERMS; i++)
        before[i] = now[i] * t[i];
    GI_NO_UNROLL
    for (int k = 0; k < GI_FIT_TERMS; k++) {
        double sums[4] = {0, 0, 0, 0};
        for (int i = 0; i < GI_FIT_TERMS; i += 4) {
            for (int j = 0; j < 4; j++) {
                double next = 2 * t[i + j] * now[i + j] - before[i + j];
                sums[j] += before[i + j] = now[i + j];
                now[i + j] = next;
            }
        }
        series[k] = (sums[0] + sums[1] + sums[2] + sums[3]) * (k ? 1 : 0.5);
    }
}

/* Many pieces may follow one smooth curve. Then only their departure from a polynomial that the
 * rule integrates is in doubt. It is taken at the knot and at the middle of pieces in turn. */
GI_OUTLINE gi_bound gi_table_bound_by_fit(gi_table table, gi_bound u, int64_t first, int64_t last,
                                          gi_crew crew) {
    const double centre = u.lo / 2 + u.hi / 2, radius = u.hi / 2 - u.lo / 2;
    double series[GI_FIT_TERMS], lo = INFINITY, hi = -INFINITY, departure = 0;
    gi_table_fit(table, centre, radius, series, crew);
    GI_NO_UNROLL
    for (int64_t from = first + crew.rank * GI_FIT_BLOCK; from <= last + 1;
         from += crew.size * GI_FIT_BLOCK) {
        double t[GI_FIT_BLOCK], y[GI_FIT_BLOCK], b[GI_FIT_BLOCK] = {0}, c[GI_FIT_BLOCK] = {0};
        GI_NO_UNROLL
        for (int j = 0; j < GI_FIT_BLOCK; j++) {
            int64_t piece = gi_min(from + j, last);
            double x = from + j > last ? u.hi
                       : piece > first ? gi_column_at(table.knots, piece)
                                       : u.lo;
            if (j % 2 && from + j <= last)
                x = x / 2 + (piece < last ? gi_column_at(table.knots, piece + 1) : u.hi) / 2;
            y[j] = gi_piece_value(table, piece, x);
            t[j] = x - centre;
        }
        for (int j = 0; j < GI_FIT_BLOCK; j++)
            t[j] /= radius;
        GI_NO_UNROLL
        for (int k = GI_FIT_TERMS - 1; k > 0; k--) { /* Clenshaw's recurrence */
            for (int j = 0; j < GI_FIT_BLOCK; j++) {
                double next = gi_fma(2 * t[j], b[j], series[k] - c[j]);
                c[j] = b[j];
                b[j] = next;
            }
        }
        for (int j = 0; j < GI_FIT_BLOCK; j++) {
            lo = gi_lesser(y[j], lo);
            hi = gi_greater(y[j], hi);
            departure = gi_maximum(fabs(t[j] * b[j] - c[j] + series[0] - y[j]), departure);
        }
    }
    lo = -gi_crew_max(crew, -lo), hi = gi_crew_max(crew, hi),
    departure = gi_crew_max(crew, departure);
    gi_bound y = {lo - departure, hi + departure, departure, NAN, NAN, 0};
    return y;
}

/* Across knots, a table is its first piece plus what each later piece adds to the one before. All
 * of that is in doubt. But a spline's pieces part slowly, and the 21-point rule's Peano kernels
 * show that it then errs only by a small share of what they add within a gap between its nodes. */
GI_OUTLINE gi_bound gi_table_bound(gi_table table, gi_bound u, bool by_warp) {
    const gi_crew crew = gi_crew_of(GI_PANELS_BY_WARPS && by_warp);
    const double range = u.hi - u.lo, margin = gi_knot_margin(u);
    const int64_t first = gi_piece_inside(table, u.lo, margin),
                  last = gi_piece_inside(table, u.hi, -margin);
    const bool is_even = GI_DIMENSIONS == 1 && !(u.marks & (GI_SINGULAR | GI_SPARSE)),
               is_resolved = is_even && table.terms > 2;
    if (is_even && last - first >= 10 && u.doubt == 0) {
        gi_bound y = gi_table_bound_by_fit(table, u, first, last, crew);
        if (y.doubt < 1e-3 * (y.hi - y.lo))
            return y;
    }
    double lo = INFINITY, hi = -INFINITY, kinks = 0;
    for (int64_t piece = first + crew.rank; piece <= last; piece += crew.size) {
        double from = piece > first ? gi_column_at(table.knots, piece) : u.lo;
        double to = piece < last ? gi_column_at(table.knots, piece + 1) : u.hi;
        gi_bound y = gi_piece_bound(table, piece, from, to);
        lo = isnan(y.lo + y.hi) ? -INFINITY : gi_lesser(lo, y.lo);
        hi = isnan(y.lo + y.hi) ? INFINITY : gi_greater(hi, y.hi);
        if (piece > first)
            kinks += gi_piece_change(table, piece, from) +
                     (is_resolved ? 0.1 * gi_piece_change(table, piece, from + 0.025 * range)
                                  : gi_piece_change(table, piece, u.hi));
    }
    gi_bound y = gi_bound_image(u, -gi_crew_max(crew, -lo), gi_crew_max(crew, hi), false, INFINITY);
    return gi_bound_of(y.lo, y.hi, y.doubt + gi_crew_sum(crew, kinks));
}

#endif
