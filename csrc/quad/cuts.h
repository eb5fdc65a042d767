/* Where to cut a panel that holds a singular point or a table's knot, so that this becomes an end.
 * quad/integrand.h includes this for each integrand.
 *
 * gi_gap gives a few functions of x: first the coordinates of tables that are read along curves,
 * and then the gaps of gpuint/_passes/gaps.py, which are 0 where an operation is singular. A cut is
 * only a proposal. What it misses or gets wrong is left to further splits, and to the guard. */

/* The last float on the way from `from` to `to` at which function k has not yet reached a level. */
GI_OUTLINE double GI_OWN(gi_edge)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  int k, double level, double from, double to) {
    const double start = GI_OWN(gi_gap)(job, closure, k, from) - level, sign = copysign(1.0, start);
    gi_bracket bracket =
        gi_bracket_of(from, fabs(start), to, sign * (GI_OWN(gi_gap)(job, closure, k, to) - level));
    GI_NO_UNROLL
    while (gi_bracket_next(&bracket))
        gi_bracket_take(&bracket, sign * (GI_OWN(gi_gap)(job, closure, k, bracket.x) - level));
    return bracket.inside;
}

/* A place where a gap touches 0 without crossing it, or NaN. Its `size` at x, in the middle of a
 * range, is less than at both ends. This halves the range about the least, until that levels off.
 */
GI_INLINE double GI_OWN(gi_touch)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  int k, double sign, double x, double size, double radius) {
    GI_NO_UNROLL
    for (int step = 0; step < 64 && size > 0 && radius > GI_EPSILON * fabs(x); step++) {
        radius /= 2;
        const double left = sign * GI_OWN(gi_gap)(job, closure, k, x - radius),
                     right = sign * GI_OWN(gi_gap)(job, closure, k, x + radius);
        if (!(gi_greater(left, right) > 1.25 * size) && !(gi_lesser(left, right) < size / 2))
            return NAN;
        x += gi_lesser(left, right) >= size ? 0 : left < right ? -radius : radius;
        size = gi_lesser(gi_lesser(left, right), size);
    }
    return x;
}

/* A zero of a gap between a and b, or NaN. Rounding may make the gap 0 over a stretch, and blurs a
 * double zero to half the digits. So this is the middle between the edges on its two sides. */
GI_INLINE double GI_OWN(gi_find_zero)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, int k, double a,
                                      double b) {
    const double first = GI_OWN(gi_gap)(job, closure, k, a), sign = copysign(1.0, first);
    if (!(fabs(first) > 0))
        return NAN;
    const double last = sign * GI_OWN(gi_gap)(job, closure, k, b), middle = gi_middle(a, b);
    const double size = sign * GI_OWN(gi_gap)(job, closure, k, middle);
    double level = 0, within = b;
    if (last > 0 && size >= 0) {
        const double least = gi_lesser(fabs(first), last);
        within =
            size < least ? GI_OWN(gi_touch)(job, closure, k, sign, middle, size, middle - a) : NAN;
        if (isnan(within))
            return NAN;
        const double bottom = sign * GI_OWN(gi_gap)(job, closure, k, within);
        level = 0x1p-32 * least;
        if (!(bottom < level))
            return NAN;
        level *= bottom < -level ? 0 : sign; /* it crosses after all */
    } else if (last > 0 && size < 0) {
        within = middle;
    } else if (!(last < 0)) {
        return NAN;
    }
    const double before = GI_OWN(gi_edge)(job, closure, k, level, a, within);
    const double beyond = level != 0 ? b : gi_lesser(before + 0x1p-40 * fabs(before), b);
    const double after =
        GI_OWN(gi_edge)(job, closure, k, level, beyond, level != 0 ? within : before);
    return before <= 0x1p-1000 && after >= -0x1p-1000 ? 0 : gi_middle(before, after);
}

/* The place of the knot that a curve passes first on its way from x to `end`, or NaN. */
GI_INLINE double GI_OWN(gi_find_knot)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, int k, double x,
                                      double end) {
    const gi_table table = GI_OWN(gi_knots)(job, closure, k);
    const double from = GI_OWN(gi_gap)(job, closure, k, x),
                 to = GI_OWN(gi_gap)(job, closure, k, end);
    const double sign = to < from ? -1 : 1,
                 knot = gi_next_knot(table.knots, table.count, sign, 0, sign * from);
    return knot < sign * to ? GI_OWN(gi_edge)(job, closure, k, sign * knot, x, end) : NAN;
}

/* A singular point, or else a knot near the `proposed` cut, or else NaN. One that is within noise
 * of an end is that end. In a tail, what lies beyond the nodes is left to the guard's descent. */
GI_OUTLINE double GI_OWN(gi_find_cut)(const gi_function_job *job,
                                      const GI_OWN(gi_closure) * closure, gi_panel panel,
                                      double proposed) {
    const double inset = 0x1p-30 * panel.width;
    const double a = isinf(panel.a) ? gi_tail_place(panel, 1)
                                    : panel.a + gi_greater(inset, 0x1p-40 * fabs(panel.a));
    const double b = isinf(panel.b) ? gi_tail_place(panel, GI_NODES)
                                    : panel.b - gi_greater(inset, 0x1p-40 * fabs(panel.b));
    double cut = NAN;
    GI_NO_UNROLL
    for (int k = GI_OWN(gi_curves); k < GI_OWN(gi_gaps) && a < b && isnan(cut); k++)
        cut = GI_OWN(gi_find_zero)(job, closure, k, a, b);
    GI_NO_UNROLL
    for (int k = 0; k < 2 * GI_OWN(gi_curves) && a < proposed && proposed < b && isnan(cut); k++) {
        const bool is_upwards = (k % 2 == 0) == (proposed - a < b - proposed);
        cut = GI_OWN(gi_find_knot)(job, closure, k / 2, proposed, is_upwards ? b : a);
    }
    return cut > panel.a && cut < panel.b ? cut : NAN;
}

/* How far a singular point may lie from a panel's end, where a gap changes its sign within rounding
 * of that, and is not 0 there. Inside the range it is all one on which side the point lies. So this
 * is 0 at a limit of the integral, where that decides how much mass there is. */
GI_OUTLINE double GI_OWN(gi_offset)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                    double x, bool is_inner) {
    GI_NO_UNROLL
    for (int k = GI_OWN(gi_curves); k < GI_OWN(gi_gaps) && is_inner; k++) {
        const double before = GI_OWN(gi_gap)(job, closure, k, x - 0x1p-44 * fabs(x)),
                     after = GI_OWN(gi_gap)(job, closure, k, x + 0x1p-44 * fabs(x));
        if (((before < 0 && after > 0) || (before > 0 && after < 0)) &&
            GI_OWN(gi_gap)(job, closure, k, x) != 0)
            return GI_EPSILON * fabs(x);
    }
    return 0;
}

/* Each of these may take a split, beyond those that the limit allows. */
GI_INLINE int64_t GI_OWN(gi_count_knots)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure) {
    int64_t count = 0;
    for (int k = 0; k < GI_OWN(gi_curves); k++)
        count += GI_OWN(gi_knots)(job, closure, k).count;
    return count;
}
