/* The bound of an inner integral over an outer region, for the outer guard. Generated code includes
 * this for each such integral, with GI_OWN defined as for quad/integrand.h.
 *
 * Its doubt is that of its integrand, summed over cells of the inner variable, less what
 * quad/suspects.h excuses. */

/* Records the suspects' doubts from `from` to `to`. */
GI_OUTLINE void GI_OWN(gi_record)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                  const gi_bound *swept, int slice, double from, double to,
                                  gi_trial *trial) {
    /* On a slice, rounding must not keep a singularity at a limit out of reach. */
    gi_trial fresh = {slice, 0, true, false, slice == GI_NO_SLICE ? 0 : 4 * GI_EPSILON, {0}, {0}};
    *trial = fresh;
    gi_bound y = gi_bound_with_ends(gi_bound_along(from, to), NAN, NAN);
    if (from <= to)
        GI_OWN(gi_enclose_swept)(job, closure, swept, y, trial);
}

/* The suspects to excuse in a cell. `limits` holds the two of the integral. */
GI_OUTLINE int GI_OWN(gi_excuse)(const gi_function_job *job, const GI_OWN(gi_closure) * closure,
                                 const gi_bound *swept, const gi_bound *limits, gi_cell cell) {
    const gi_suspects suspects = GI_OWN(gi_suspects)();
    gi_trial first, second;
    GI_OWN(gi_record)(job, closure, swept, GI_NO_SLICE, cell.from, cell.to, &first);
    const int raised = gi_raised(&first, 0, 0);
    int present = raised, at_limits = suspects.singular;
    int forwards = 0, backwards = 0;
    GI_NO_UNROLL
    for (int slice = GI_LEFT_SLICE; slice <= GI_RIGHT_SLICE && present; slice++) {
        double a = gi_on_slice(limits[0], slice), b = gi_on_slice(limits[1], slice);
        double from = gi_fmax(gi_fmin(a, b), cell.from), to = gi_fmin(gi_fmax(a, b), cell.to);
        GI_OWN(gi_record)(job, closure, swept, slice, from, to, &second);
        present &= gi_raised(&second, first.doubt, -10);
        /* A wave whose frequency passes through 0 between the slices makes a resonance there. */
        GI_NO_UNROLL
        for (int k = 0; k < GI_MOST_SUSPECTS; k++)
            forwards |= (second.side[k] > 0) << k, backwards |= (second.side[k] < 0) << k;
        present &= ~(forwards & backwards) | suspects.switches;
        int touching = 0;
        for (int end = 0; end < 2 && present & at_limits & ~suspects.sharp; end++) {
            GI_OWN(gi_record)(job, closure, swept, slice, end ? to : from, end ? to : from,
                              &second);
            touching |= gi_raised(&second, 0, 0);
        }
        at_limits &= touching;
    }
    /* Two features that move across each other may meet in a spot. */
    int crossed = 0;
    for (int k = 0; k < GI_MOST_SUSPECTS; k++)
        crossed |= (suspects.moving >> k & 1 && suspects.partners[k] & raised) << k;
    int excused = present & (suspects.sharp | at_limits) & ~crossed;
    if (excused == present)
        return excused;

    /* A loose bound proves nothing. Along the cell's two edges, it does show whether a function
     * is resolved along the outer variables, and whether a switch has to lie between them. */
    GI_OWN(gi_record)(job, closure, swept, GI_NO_SLICE, cell.from, cell.from, &first);
    GI_OWN(gi_record)(job, closure, swept, GI_NO_SLICE, cell.to, cell.to, &second);
    int proven = ~suspects.switches;
    for (int k = 0; k < GI_MOST_SUSPECTS; k++)
        proven |= (first.side[k] != second.side[k] && !(crossed >> k & 1)) << k;
    return excused | (present & proven & ~gi_raised(&first, 0, 0) & ~gi_raised(&second, 0, 0));
}

GI_INLINE gi_bound GI_OWN(gi_enclose_cell)(const gi_function_job *job,
                                           const GI_OWN(gi_closure) * closure,
                                           const gi_bound *swept, gi_cell cell, int excused,
                                           bool is_shallow) {
    gi_trial trial = {GI_NO_SLICE, excused, false, is_shallow, 0, {0}, {0}};
    double from = cell.from == 0 ? 0x1p-1000 : cell.from, to = cell.to == 0 ? -0x1p-1000 : cell.to;
    gi_bound y = gi_bound_with_ends(gi_bound_along(from, to), NAN, NAN);
    return GI_OWN(gi_enclose_swept)(job, closure, swept, y, &trial);
}

GI_OUTLINE gi_cell GI_OWN(gi_doubt_cell)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const gi_bound *swept,
                                         const gi_bound *limits, double from, double to,
                                         double negligible) {
    gi_cell cell = {from, to, INFINITY};
    GI_NO_UNROLL
    for (int pass = 0; pass < 2 && cell.missed > negligible; pass++) {
        int excused = pass ? GI_OWN(gi_excuse)(job, closure, swept, limits, cell) : 0;
        if (pass && !excused)
            break;
        gi_bound f = GI_OWN(gi_enclose_cell)(job, closure, swept, cell, excused, false);
        cell.missed = gi_times(f.doubt, to - from);
    }
    return cell;
}

/* Halves the worst cell, again and again. Each set of cells gives a bound, so this is the least. */
GI_OUTLINE double GI_OWN(gi_doubt_cells)(const gi_function_job *job,
                                         const GI_OWN(gi_closure) * closure, const gi_bound *swept,
                                         const gi_bound *limits, gi_cell whole, double negligible) {
    enum { CAPACITY = 16, SPLITS = 96 };
    gi_cell cells[CAPACITY];
    cells[0] = GI_OWN(gi_doubt_cell)(job, closure, swept, limits, whole.from, whole.to, negligible);
    double least = cells[0].missed, dropped = 0;
    for (int count = 1, k = 0; least > negligible && count > 0 && count < CAPACITY && k < SPLITS;
         k++) {
        int worst = 0;
        for (int i = 1; i < count; i++)
            worst = cells[i].missed > cells[worst].missed ? i : worst;
        const gi_cell parent = cells[worst];
        const double cut = gi_cell_cut(parent), small = gi_fmax(negligible / SPLITS, GI_TINY);
        if (gi_is_too_narrow(parent.from, parent.to))
            break;
        cells[worst] = cells[--count];
        GI_NO_UNROLL
        for (int half = 0; half < 2; half++) {
            cells[count] =
                GI_OWN(gi_doubt_cell)(job, closure, swept, limits, half ? cut : parent.from,
                                      half ? parent.to : cut, small);
            dropped =
                cells[count].missed > small ? dropped : gi_wide_sum(dropped, cells[count].missed);
            count += cells[count].missed > small;
        }
        double total = dropped;
        for (int i = 0; i < count; i++)
            total = gi_wide_sum(total, cells[i].missed);
        least = gi_lesser(total, least);
    }
    return least;
}

/* `samples` has the row of the integral's values, if they are watched. `aim` is its tolerance. */
GI_OUTLINE gi_bound GI_OWN(gi_bound_integral)(const gi_function_job *job,
                                              GI_OWN(gi_closure) closure, const gi_bound *swept,
                                              gi_bound a, gi_bound b, double aim,
                                              gi_samples samples) {
    gi_cell whole = {gi_fmax(gi_fmin(a.lo, b.lo), -0x1p1000),
                     gi_fmin(gi_fmax(a.hi, b.hi), 0x1p1000), 0};
    if (!(whole.from < whole.to))
        return gi_bound_exactly(0);
    gi_bound f = GI_OWN(gi_enclose_cell)(job, &closure, swept, whole, 0, true);
    gi_bound length = gi_bound_subtract(b, a, 0), integral = gi_bound_multiply(f, length);
    double size = 0;
    for (int i = samples.from; samples.row && i <= samples.to; i++)
        size = gi_fmax(fabs(samples.row[i]), size);
    double negligible = 1e-3 * gi_fmax(aim, GI_EPSILON) * size;
    if (samples.is_shallow || f.doubt == 0 || integral.doubt <= negligible)
        return integral;
    const gi_bound limits[] = {a, b};
    double missed = GI_OWN(gi_doubt_cells)(job, &closure, swept, limits, whole, negligible);
    missed = gi_wide_sum(missed, gi_times(a.doubt + b.doubt, gi_size(f)));
    /* However well the cells resolve a fixed feature, a limit that passes it makes one outside. But
     * a singularity at 0 makes only a power of the limit. */
    const gi_suspects suspects = GI_OWN(gi_suspects)();
    gi_trial at_zero;
    GI_OWN(gi_record)(job, &closure, swept, GI_NO_SLICE, 0, 0x1p-500, &at_zero);
    const int excused = suspects.moving | (suspects.singular & gi_raised(&at_zero, 0, 0));
    GI_NO_UNROLL
    for (int end = 0; end < 2; end++) {
        gi_trial trial = {GI_NO_SLICE, excused, false, false, 0, {0}, {0}};
        gi_bound y = limits[end];
        y.doubt = 0;
        if (y.lo < y.hi)
            missed = gi_wide_sum(
                missed, gi_times(GI_OWN(gi_enclose_swept)(job, &closure, swept, y, &trial).doubt,
                                 gi_wide_sum(y.hi, -y.lo)));
    }
    integral.doubt = gi_lesser(missed, integral.doubt);
    return integral;
}

#undef GI_OWN
