/* Finds the edges of an integrand, one after another. Generated code includes this for each WALK
 * node, and defines
 *
 *     gi_sides(job, closure, x, out)           values that are constant between the edges
 *     gi_bound_sides(job, closure, x, out)     their bounds
 *     gi_side_count, gi_jump_count             the first are those of jumps, the rest of poles
 *
 * A jump must not be missed, so bounds have to rule it out. A pole that is missed makes a
 * derivative's integral fail, so there some samples will do. */

/* Whether the sides are `first` all the way from a to b. */
GI_INLINE bool GI_OWN(gi_is_steady)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                    const double *first, double a, double b, double span) {
    double last[GI_OWN(gi_side_count)];
    GI_OWN(gi_sides)(job, closure, b, last);
    for (int k = 0; k < GI_OWN(gi_side_count); k++)
        if (last[k] != first[k] && !(isnan(last[k]) && isnan(first[k])))
            return false;
    const double nearest = a > 0 ? a : b < 0 ? -b : 0;
    if (b - a <= gi_fmax(GI_ONE_PLACE * nearest, 0x1p-100 * span) || nearest > 0x1p60 * span)
        return true;
    const bool is_short = 64 * (b - a) <= span || (nearest > span && b - a <= nearest);
    gi_bound bounds[GI_OWN(gi_side_count)];
    GI_OWN(gi_bound_sides)(job, closure, gi_bound_along(a, b), bounds);
    for (int k = 0; k < GI_OWN(gi_side_count); k++)
        if (bounds[k].lo != bounds[k].hi && (k < GI_OWN(gi_jump_count) || !is_short))
            return false;
    return true;
}

/* Moves on to the next piece. Its cell grows while the sides are steady, and else is halved. */
GI_OUTLINE gi_piece GI_OWN(gi_next_piece)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                          gi_piece piece, double high, double span) {
    piece.start = piece.end;
    piece.end = high;
    piece.count++;
    int64_t at = gi_ordinal(gi_beside(piece.start, 1));
    const int64_t last = gi_ordinal(gi_beside(high, -1));
    double first[GI_OWN(gi_side_count)];
    GI_OWN(gi_sides)(job, &closure, gi_of_ordinal(at), first);
    uint64_t step = ~(uint64_t)0;
    for (int cells = 0; at < last; cells++) {
        if (cells == GI_MOST_CELLS || piece.count > GI_MOST_PIECES || gi_gives_up(job, cells, 64)) {
            piece.status = GI_LIMIT;
            break;
        }
        const uint64_t left = (uint64_t)last - (uint64_t)at;
        step = step < left ? step : left;
        const int64_t next = (int64_t)((uint64_t)at + step);
        if (GI_OWN(gi_is_steady)(job, &closure, first, gi_of_ordinal(at), gi_of_ordinal(next),
                                 span)) {
            at = next;
            step += step >> 63 ? 0 : step / 2 + 1;
        } else if (step > 1) {
            step /= 2;
        } else {
            piece.end = gi_of_ordinal(next);
            break;
        }
    }
    return piece;
}

/* Returns the piece with an index, or the last one. It goes on from `memo` where it can.
 *
 * GI_EXPECT_ONE asks the host for a program that has pieces, unless there is just one. Then `count`
 * is 0, and else NaN. */
GI_INLINE gi_piece GI_OWN(gi_walk)(const gi_function_job *job, GI_OWN(gi_closure) closure,
                                   bool is_wanted, double low, double high, double index,
                                   gi_piece *memo) {
    const bool is_check = index == GI_EXPECT_ONE;
    gi_piece piece = {low, low, 0, GI_FINE};
    if (is_check && is_wanted) { /* one enclosure mostly settles that */
        gi_bound bounds[GI_OWN(gi_side_count)];
        const gi_bound all = gi_bound_along(gi_beside(low, 1), gi_beside(high, -1));
        GI_OWN(gi_bound_sides)(job, &closure, all, bounds);
        is_wanted = false;
        for (int k = 0; k < GI_OWN(gi_side_count); k++)
            is_wanted = is_wanted || bounds[k].lo != bounds[k].hi;
    }
    if (!is_wanted || !(low < high)) {
        piece.end = high;
        piece.count = !is_check;
        return piece;
    }
    piece = memo && memo->count > 0 && memo->count <= index + 1 ? *memo : piece;
    const double count = is_check ? 1 : index == GI_COUNT_PIECES ? INFINITY : index + 1;
    while (piece.count < count && piece.end < high)
        piece = GI_OWN(gi_next_piece)(job, closure, piece, high, gi_span(low, high));
    if (memo)
        *memo = piece;
    if (is_check && (piece.end < high || piece.status != GI_FINE)) {
        gi_atomic_max(&job->counters->needs_pieces, 1);
        piece.status = GI_NOT_FINITE;
    }
    piece.count = !is_check ? piece.count : piece.status == GI_FINE ? 0 : NAN;
    return piece;
}

#undef GI_OWN
