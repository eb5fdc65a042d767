/* The bound of a table of special/grid.h over a box of its coordinates.
 *
 * A spline lies between its least and its greatest coefficient. With the box's faces inserted as
 * knots, those close in on it as the box shrinks. Within one cell it is a polynomial, which samples
 * resolve. Across cells, what is in doubt is its departure from a polynomial. B-splines are
 * positive and sum to 1, so along each axis that is greatest on some line of coefficients. */
#ifndef GI_GRID_BOUNDS_H
#define GI_GRID_BOUNDS_H

#include "function/bounds.h"
#include "special/cubic_grid.h"

enum {
    GI_GRID_BLOCK = 16, /* coefficients along each side of a block: see gpuint/_trace/grids.py */
    GI_GRID_FIT = 20,   /* the most terms of a polynomial */
    GI_GRID_LINES = GI_LANES > 1 ? 8 : 2, /* that are fitted side by side */
    /* A larger box is in doubt unseen. Each half costs less to scan, and they go side by side. */
    GI_GRID_CELLS = GI_DIMENSIONS > 1 ? 4096 : 256,
};

/* The part of an axis that a coordinate sweeps. */
typedef struct {
    gi_grid_axis axis;
    gi_bound u;
    int64_t first, last; /* pieces */
    int64_t size;        /* the coefficients of that part */
} gi_grid_sweep;

GI_INLINE gi_grid_sweep gi_sweep_of(gi_grid_axis axis, gi_bound u) {
    gi_grid_sweep sweep = {axis, u, 0, 0, 1};
    return sweep;
}

GI_INLINE gi_grid_sweep gi_no_sweep(void) {
    return gi_sweep_of(gi_axis_of(0, 2, 0, 0), gi_bound_exactly(0));
}

/* Finds the pieces, and leaves out any sliver beyond them that is due to rounding. */
GI_INLINE void gi_sweep_locate(gi_grid_sweep *s) {
    const gi_table table = gi_axis_table(s->axis);
    const double margin = gi_knot_margin(s->u);
    s->first = s->last = s->axis.degree;
    if (table.count > 2) {
        s->first += gi_piece_inside(table, s->u.lo, margin);
        s->last = s->u.lo < s->u.hi ? s->last + gi_piece_inside(table, s->u.hi, -margin) : s->first;
    }
    if (s->first > s->axis.degree)
        s->u.lo = gi_greater(s->axis.knots[s->first], s->u.lo);
    if (s->last < s->axis.count - 1)
        s->u.hi = gi_lesser(s->axis.knots[s->last + 1], s->u.hi);
    s->size = s->u.lo < s->u.hi ? s->last - s->first + 1 + s->axis.degree - s->axis.order : 1;
}

/* The weights of a sweep's coefficient: the blossom at its knots, held within the sweep. */
GI_OUTLINE void gi_sweep_span(const gi_grid_sweep *s, int64_t index, gi_grid_span *span) {
    const int degree = s->axis.degree - s->axis.order;
    const int64_t own = s->first - degree + index;
    if (!s->axis.order && own >= s->first && own + degree <= s->last) {
        *span = gi_span_of_one(s->axis.count, own);
        return;
    }
    double arguments[GI_GRID_DEGREE];
    for (int i = 0; i < GI_GRID_DEGREE; i++) {
        const int64_t knot = own + 1 + i;
        arguments[i] = knot <= s->first ? s->u.lo : knot > s->last ? s->u.hi : s->axis.knots[knot];
    }
    int64_t piece = gi_max(own, s->first);
    while (piece < s->last && s->axis.knots[piece] == s->axis.knots[piece + 1])
        piece++;
    *span = gi_blossom(s->axis, piece, arguments);
}

/* A line of coefficients along one axis. Each is a weighted sum over the other axes. */
typedef struct {
    gi_grid_span spans[GI_GRID_RANK - 1];
} gi_grid_line;

/* A walk through a box's lines, some at a time, so that they share the work along the axis. */
typedef struct {
    gi_grid_values coefficients;
    const gi_grid_sweep *along, *across[GI_GRID_RANK - 1];
    int64_t stride, strides[GI_GRID_RANK - 1]; /* of those axes */
    int64_t index[GI_GRID_RANK - 1];
    gi_grid_line next, lines[GI_GRID_LINES];
    int count;
    bool has_next;
} gi_grid_walk;

GI_OUTLINE void gi_walk_start(gi_grid_walk *w, const gi_grid_sweep *sweeps, int along) {
    int64_t stride = 1;
    GI_NO_UNROLL
    for (int d = GI_GRID_RANK - 1; d >= 0; stride *= sweeps[d--].axis.count) {
        if (d == along) {
            w->along = &sweeps[d];
            w->stride = stride;
            continue;
        }
        const int k = d - (d > along);
        w->across[k] = &sweeps[d];
        w->strides[k] = stride;
        w->index[k] = 0;
        gi_sweep_span(&sweeps[d], 0, &w->next.spans[k]);
    }
    w->has_next = true;
}

/* Takes the next lines, if there are any. */
GI_OUTLINE bool gi_walk_on(gi_grid_walk *w) {
    GI_NO_UNROLL
    for (w->count = 0; w->has_next && w->count < GI_GRID_LINES; w->count++) {
        w->lines[w->count] = w->next;
        w->has_next = false;
        GI_NO_UNROLL
        for (int k = GI_GRID_RANK - 2; k >= 0 && !w->has_next; k--) {
            w->has_next = ++w->index[k] < w->across[k]->size;
            w->index[k] *= w->has_next;
            if (w->across[k]->size > 1)
                gi_sweep_span(w->across[k], w->index[k], &w->next.spans[k]);
        }
    }
    return w->count > 0;
}

/* Each line's weighted sum over a span of the walk's axis. */
GI_OUTLINE void gi_walk_sums(const gi_grid_walk *w, const gi_grid_span *span, double *sums) {
    GI_NO_UNROLL
    for (int n = 0; n < w->count; n++) {
        const gi_grid_span *a = w->lines[n].spans, *b = a + 1, *c = a + 2;
        const int64_t corner = span->first * w->stride + a->first * w->strides[0] +
                               b->first * w->strides[1] + c->first * w->strides[2];
        double total = 0;
        GI_NO_UNROLL
        for (int left = a->size * b->size * c->size, i = 0, j = 0, k = 0; left > 0; left--) {
            const int64_t row = corner + i * w->strides[0] + j * w->strides[1] + k * w->strides[2];
            double sum = span->weight[0] * gi_grid_value(w->coefficients, row);
            GI_NO_UNROLL
            for (int m = 1; m < span->size; m++)
                sum = gi_fma(span->weight[m], gi_grid_value(w->coefficients, row + m * w->stride),
                             sum);
            total = gi_fma(a->weight[i] * b->weight[j] * c->weight[k], sum, total);
            k = k + 1 < c->size ? k + 1 : 0;
            j = k ? j : j + 1 < b->size ? j + 1 : 0;
            i += !j && !k;
        }
        sums[n] = total;
    }
}

GI_OUTLINE void gi_walk_values(const gi_grid_walk *w, int64_t piece, double x, double *values) {
    const gi_grid_span span = gi_span_in(w->along->axis, piece, x);
    gi_walk_sums(w, &span, values);
}

/* The extremes of the box's coefficients. */
GI_INLINE gi_bound gi_grid_hull(gi_grid_walk *w, gi_crew crew) {
    double lo = INFINITY, hi = -INFINITY, c[GI_GRID_LINES];
    while (gi_walk_on(w)) {
        GI_NO_UNROLL
        for (int64_t i = crew.rank; i < w->along->size; i += crew.size) {
            gi_grid_span span;
            gi_sweep_span(w->along, i, &span);
            gi_walk_sums(w, &span, c);
            GI_NO_UNROLL
            for (int n = 0; n < w->count; n++) {
                lo = isnan(c[n]) ? -INFINITY : gi_lesser(c[n], lo);
                hi = isnan(c[n]) ? INFINITY : gi_greater(c[n], hi);
            }
        }
    }
    return gi_bound_along(-gi_crew_max(crew, -lo), gi_crew_max(crew, hi));
}

/* The same by whole blocks, whose extremes follow the coefficients in memory, in pairs. */
GI_INLINE gi_bound gi_grid_hull_by_blocks(gi_grid_values coefficients,
                                          const gi_grid_sweep *sweeps) {
    int64_t first[GI_GRID_RANK], last[GI_GRID_RANK], blocks[GI_GRID_RANK], size = 1;
    GI_NO_UNROLL
    for (int d = 0; d < GI_GRID_RANK; d++) {
        const gi_grid_axis axis = sweeps[d].axis;
        if (axis.order || (axis.degree && !(sweeps[d].u.lo >= axis.knots[axis.degree] &&
                                            sweeps[d].u.hi <= axis.knots[axis.count])))
            return gi_bound_unknown(INFINITY);
        first[d] = (sweeps[d].first - axis.degree) / GI_GRID_BLOCK;
        last[d] = sweeps[d].last / GI_GRID_BLOCK;
        blocks[d] = (axis.count - 1) / GI_GRID_BLOCK + 1;
        size *= axis.count;
    }
    const double *extremes =
        (const double *)coefficients.data + (coefficients.is_packed ? (size + 1) / 2 : size);
    double lo = INFINITY, hi = -INFINITY;
    for (int64_t i = first[0]; i <= last[0]; i++) {
        for (int64_t j = first[1]; j <= last[1]; j++) {
            for (int64_t k = first[2]; k <= last[2]; k++) {
                const double *row =
                    extremes + 2 * ((i * blocks[1] + j) * blocks[2] + k) * blocks[3];
                GI_NO_UNROLL
                for (int64_t m = first[3]; m <= last[3]; m++) {
                    lo = gi_lesser(row[2 * m], lo);
                    hi = gi_greater(row[2 * m + 1], hi);
                }
            }
        }
    }
    return lo <= hi ? gi_bound_of(lo, hi, INFINITY) : gi_bound_unknown(INFINITY);
}

/* The Chebyshev series of some lines, with their values at one place. */
typedef struct {
    int terms;
    double series[GI_GRID_FIT][GI_GRID_LINES], y[GI_GRID_LINES];
} gi_grid_fit;

GI_INLINE void gi_walk_fit(const gi_grid_walk *w, gi_grid_fit *fit) {
    const gi_grid_sweep *s = w->along;
    GI_NO_UNROLL
    for (int k = 0; k < fit->terms; k++)
        for (int n = 0; n < GI_GRID_LINES; n++)
            fit->series[k][n] = fit->y[n] = 0;
    double t = gi_fn_cos(GI_PI / 2 / fit->terms), last = t;
    const double step = 4 * t * t - 2;
    GI_NO_UNROLL
    for (int i = 0; i < fit->terms; i++) {
        const double x = s->u.lo * (0.5 - t / 2) + s->u.hi * (0.5 + t / 2);
        gi_walk_values(w, gi_max(gi_min(gi_axis_piece(s->axis, x), s->last), s->first), x, fit->y);
        double now = 2.0 / fit->terms, before = now * t;
        GI_NO_UNROLL
        for (int k = 0; k < fit->terms; k++) {
            const double weight = k ? now : now / 2, next = 2 * t * now - before;
            for (int n = 0; n < GI_GRID_LINES; n++)
                fit->series[k][n] = gi_fma(weight, fit->y[n], fit->series[k][n]);
            before = now, now = next;
        }
        const double following = step * t - last;
        last = t, t = following;
    }
}

/* How far the values lie from the series at t, by Clenshaw's recurrence. */
GI_INLINE double gi_fit_departure(const gi_grid_fit *fit, int count, double t) {
    double b[GI_GRID_LINES] = {0}, c[GI_GRID_LINES] = {0}, most = 0;
    GI_NO_UNROLL
    for (int k = fit->terms - 1; k > 0; k--) {
        for (int n = 0; n < GI_GRID_LINES; n++) {
            const double next = gi_fma(2 * t, b[n], fit->series[k][n] - c[n]);
            c[n] = b[n];
            b[n] = next;
        }
    }
    for (int n = 0; n < GI_GRID_LINES; n++) {
        const double gap = fabs(t * b[n] - c[n] + fit->series[0][n] - fit->y[n]);
        most = n >= count ? most : isnan(gap) ? INFINITY : gi_greater(gap, most);
    }
    return most;
}

/* The lines' greatest departure from polynomials of so many terms. It is taken at the far end, and
 * at twice as many places as that, or else at the knot and at the middle of pieces in turn. */
GI_INLINE double gi_grid_departure(gi_grid_walk *w, int terms, gi_crew crew) {
    const gi_grid_sweep *s = w->along;
    const double scale = 2 / (s->u.hi - s->u.lo);
    double departure = 0;
    gi_grid_fit fit;
    fit.terms = terms;
    while (gi_walk_on(w)) {
        gi_walk_fit(w, &fit);
        GI_NO_UNROLL
        for (int64_t i = s->first + crew.rank; i <= s->last + 1; i += crew.size) {
            const double from = i > s->last ? s->u.hi : i > s->first ? s->axis.knots[i] : s->u.lo;
            const double width = (i < s->last ? s->axis.knots[i + 1] : s->u.hi) - from;
            const int places = i > s->last ? 1 : (int)ceil(gi_lesser(width * scale, 2) * terms);
            const double start = places == 1 && (i - s->first) % 2 ? from + width / 2 : from;
            GI_NO_UNROLL
            for (int j = 0; j < places; j++) {
                const double x = start + j * (width / places), t = (x - s->u.lo) * scale - 1;
                gi_walk_values(w, gi_min(i, s->last), x, fit.y);
                departure = gi_greater(gi_fit_departure(&fit, w->count, t), departure);
            }
        }
    }
    return gi_crew_max(crew, departure);
}

/* The most terms of a polynomial in a coordinate that the samples resolve. */
GI_INLINE int gi_sweep_terms(const gi_grid_sweep *s, bool is_alone) {
    if (s->u.marks & (GI_SINGULAR | GI_SPARSE))
        return (int)gi_max(s->axis.degree + 1, 4);
    return GI_DIMENSIONS == 1 && is_alone && s->u.doubt == 0 ? GI_GRID_FIT : GI_GRID_FIT / 2;
}

GI_OUTLINE gi_bound gi_grid_enclose(gi_grid_values coefficients, gi_grid_sweep *sweeps,
                                    bool by_warp) {
    const gi_crew crew = gi_crew_of(GI_PANELS_BY_WARPS && by_warp);
    int longest = 0, moving = 0;
    int64_t cells = 1;
    GI_NO_UNROLL
    for (int d = 0; d < GI_GRID_RANK; d++) {
        gi_grid_sweep *s = &sweeps[d];
        gi_sweep_locate(s);
        cells *= s->last - s->first + 1;
        moving += s->size > 1;
        longest = s->size > sweeps[longest].size ? d : longest;
    }
    if (cells > gi_max(GI_GRID_CELLS, sweeps[longest].size))
        return gi_bound_marked(gi_grid_hull_by_blocks(coefficients, sweeps), GI_ACROSS_KNOTS);
    gi_grid_walk walk;
    walk.coefficients = coefficients;
    gi_walk_start(&walk, sweeps, longest);
    const gi_bound hull = gi_grid_hull(&walk, crew);
    double doubt = 0;
    GI_NO_UNROLL
    for (int d = 0; d < GI_GRID_RANK; d++) {
        const gi_grid_sweep *s = &sweeps[d];
        if (s->u.doubt > 0)
            doubt += gi_bound_image(s->u, hull.lo, hull.hi, false, INFINITY).doubt;
        if (s->first < s->last && doubt < hull.hi - hull.lo) {
            gi_walk_start(&walk, sweeps, d);
            doubt += gi_grid_departure(&walk, gi_sweep_terms(s, moving == 1), crew);
        }
    }
    return gi_bound_marked(gi_bound_of(hull.lo, hull.hi, doubt), cells > 1 ? GI_ACROSS_KNOTS : 0);
}

/* For quad/suspects.h. That a table is flat along two edges shows nothing of the cells between. */
GI_INLINE gi_bound gi_grid_on_trial(gi_bound y, bool records) {
    y.doubt = records && y.marks & GI_ACROSS_KNOTS ? gi_greater(y.doubt, 0x1p-1000) : y.doubt;
    return y;
}

GI_INLINE gi_bound gi_grid_bound(gi_grid_values coefficients, gi_grid_sweep a, gi_grid_sweep b,
                                 gi_grid_sweep c, gi_grid_sweep d, bool by_warp) {
    gi_grid_sweep sweeps[GI_GRID_RANK] = {a, b, c, d};
    return gi_grid_enclose(coefficients, sweeps, by_warp);
}

#endif
