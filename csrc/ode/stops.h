/* Where steps must end, so that none passes over a switch in time. ode/solver.h includes this
 * for each system, and gpuint/_passes/switches.py says what is watched.
 *
 *     gi_ode_next_break(job, system, lane, time)    the first one after it that has a formula
 *     gi_ode_switches(job, system, lane, a, b)      those that bounds do not rule out from a to b
 *
 * The second takes the user's times, in ascending order. It gives a bit for each switch. */

#if GI_HAS_SWITCHES

/* Finds a stretch after `from` that is smooth but for the bits `muted`, trying `to` first.
 * Bisection stops once the rest is smooth too, so it reaches the last bit only at a true switch. */
GI_OUTLINE gi_smooth_stretch gi_ode_smooth_stretch(const gi_function_job *job, gi_system system,
                                                   int lane, double sign, double from, double to,
                                                   uint64_t muted) {
    const double finest = 0x1p-100 * (to - from);
    gi_smooth_stretch stretch = {to, 0, false};
    for (double upper = to;;) {
        double a = sign * from, b = sign * upper;
        uint64_t suspects = gi_ode_switches(job, &system, lane, gi_lesser(a, b), gi_greater(a, b));
        if (suspects & ~muted) {
            stretch.end = upper;
            upper = from + (upper - from) / 2;
            stretch.suspects = suspects;
            stretch.is_switch =
                !(from < upper && upper < stretch.end && stretch.end - from > finest);
            if (stretch.is_switch)
                return stretch;
        } else if (upper == stretch.end) {
            return stretch;
        } else {
            from = upper;
            upper = stretch.end;
        }
    }
}

/* Where a switch's operand only grazes its threshold, or is a difference of like terms, its bounds
 * allow countless tiny stretches. After 64 that hardly grow, that switch alone is left to the error
 * control, for at most a thousandth of the span at a time. Returns the stretch's new end. */
GI_INLINE double gi_ode_pass_stall(const gi_function_job *job, const gi_system *system, gi_paths *p,
                                   int l, gi_smooth_stretch stretch, double from, double to) {
    gi_stall *stall = &p->stall[l];
    double length = stretch.end - from, span = p->end[l] - p->start[l];
    bool is_real = stretch.is_switch && length > 0x1p-40 * span; /* and not a flicker of rounding */
    uint64_t switches = is_real ? 0 : stretch.suspects;
    if (!(stall->suspects & switches) || length > 8 * stall->shortest) {
        gi_stall start = {from, length, 0, switches};
        *stall = start;
    }
    stall->suspects &= switches;
    stall->shortest = gi_greater(gi_lesser(length, stall->shortest), 0x1p-40 * span);
    stall->count += stall->count < 64;
    double leap = gi_lesser((from - stall->since) / 4, 1e-3 * span);
    if (stall->count < 64 || leap <= length)
        return stretch.end;
    to = gi_lesser(from + leap, to);
    for (uint64_t muted = stall->suspects;; muted |= switches) { /* another may stall as well */
        stretch = gi_ode_smooth_stretch(job, *system, l, p->sign[l], from, to, muted);
        switches = stretch.suspects & ~muted;
        if (stretch.is_switch || !switches || 8 * (stretch.end - from) > leap)
            return stretch.end;
    }
}

#endif

/* Starts a stretch, unless a layer goes on. Which side of a switch its own time belongs to is not
 * known, so f is only given times that lie a few rounding errors inside. */
GI_INLINE void gi_ode_find_stops(const gi_function_job *job, const gi_system *system, gi_paths *p) {
    const double margin = GI_HAS_BREAKS + GI_HAS_SWITCHES > 0 ? 4 * GI_ULP : 0;
    GI_MAYBE_UNUSED double known[3] = {NAN, NAN, NAN}; /* the search of the lane before */
    GI_MAYBE_UNUSED gi_smooth_stretch stretch = {0, 0, false};
    GI_EACH if (p->is_running[l] && p->origin[l] == 0) {
        double now = p->now[l];
        double stop = GI_HAS_IMPULSES ? gi_lesser(p->impact[l], p->end[l]) : p->end[l];
        double earliest = now + margin * (fabs(now) + 1e-280);
#if GI_HAS_BREAKS
        stop = gi_lesser(gi_ode_next_break(job, system, l, now), stop);
#endif
#if GI_HAS_SWITCHES
        double to = stop - margin * fabs(stop), sign = p->sign[l];
        if (earliest < to) {
            if (!GI_SHARES_SWITCHES || known[0] != sign || known[1] != earliest || known[2] != to)
                stretch = gi_ode_smooth_stretch(job, *system, l, sign, earliest, to, 0);
            known[0] = sign, known[1] = earliest, known[2] = to;
            double end = gi_ode_pass_stall(job, system, p, l, stretch, earliest, to);
            /* Where bounds never settle, as of NaN, the stretches grow all the same. */
            bool is_stuck = end - now <= 0x1p-40 * fabs(now) + 0x1p-90 * (to - now);
            stop = end < to ? gi_lesser(gi_greater(end, now + p->blind[l]), stop) : stop;
            p->blind[l] = is_stuck ? 4 * (stop - now) : 0;
        }
#endif
        p->stop[l] = stop;
        /* Near t = 0, a switch that is timed from t0 still has the rounding of t0. */
        const double inset = gi_lesser(margin * fabs(p->start[l]), 0x1p-30 * (stop - now));
        p->earliest[l] = gi_greater(earliest, now + inset);
        p->latest[l] = stop - gi_greater(margin * (fabs(stop) + 1e-280), inset);
    }
    (void)job, (void)system;
}
