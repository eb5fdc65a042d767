/* The guard of a step: how much could lie along it that its stages cannot have seen?
 * ode/solver.h includes this for each system that is no polynomial.
 *
 *     gi_ode_screen(job, system, middle, y, radius, out)      0 where there is surely nothing
 *     gi_ode_enclose(job, system, lane, a, b, y, doubts)      the doubt of each value of f
 *
 * Both take the step's cubic, whose terms follow y. The second takes the user's times at its ends,
 * and returns the marks of the bounds of f and of the events. Up to the first feature that a
 * step has missed, its cubic is the true path, so bounds along that are enough. */

/* A component that chatters about 0, as a speed does under dry friction, has no size to be held
 * to, and gets no step longer than an instant. Its floor is then a share of what the switch would
 * add to it in a moment, for as long as the chatter lasts. */
GI_INLINE void gi_ode_slide(gi_paths *p, double *v, const double *doubts, int l) {
    const double length = p->next[l] - p->now[l], moment = gi_paths_moment(p, l);
    p->slides[l] |= p->strain[l] >= GI_CHATTERING && length <= gi_paths_instant(p, l);
    if (!p->slides[l] || length > moment)
        return;
    p->has_floor[l] = true;
    GI_EACH_EQUATION (i)
        GI_AT(GI_FLOOR, i) =
            gi_greater(0x1p-8 * moment * doubts[i * GI_STRIDE + l], GI_AT(GI_FLOOR, i));
}

GI_INLINE gi_unseen gi_ode_weigh_doubt(const gi_function_job *job, const gi_system *system,
                                       gi_paths *p, double *v, const double *from, const double *to,
                                       int l) {
#if GI_IS_SMALL && defined(__CUDACC_RTC__) && !defined(GI_ITEM_THREADS)
    /* A call that took v would take it out of registers. */
    double cubic[4 * GI_EQUATIONS], doubts[GI_EQUATIONS];
    GI_RANGE (i, 0, 4 * GI_EQUATIONS)
        cubic[i] = v[i];
#else
    double *cubic = v, *doubts = GI_VECTOR_AT(GI_SPARE);
#endif
    const int marks = gi_ode_enclose(job, *system, l, from[l], to[l], cubic, doubts);
    gi_unseen unseen = {0, false, (marks & GI_POLE) != 0};
    GI_EACH_EQUATION (i) {
        const double doubt = doubts[i * GI_STRIDE + l], length = fabs(p->step[l]);
        const double change = length * fabs(GI_AT(GI_STAGE(0), i));
        const bool is_steep = change > p->rtol[l] * fabs(GI_AT(GI_Y, i));
        const double mass = length * doubt * gi_ode_error_weight(job, p, v, GI_NEXT, i, l);
        unseen.mass = gi_greater(mass, unseen.mass);
        unseen.is_unbounded |= doubt == INFINITY;
        unseen.is_pole |= doubt == INFINITY && is_steep && !(marks & GI_MAY_CANCEL);
    }
    GI_OVER_GROUP(AMAX, unseen.mass);
    GI_ANY_OF_GROUP(unseen.is_unbounded);
    GI_ANY_OF_GROUP(unseen.is_pole);
    if (GI_IS_RELATIVE && !unseen.is_unbounded && p->error[l] <= 1)
        gi_ode_slide(p, v, doubts, l);
    unseen.mass = marks & GI_MAY_FIRE ? INFINITY : unseen.mass;
    return unseen;
}

/* Fails a lane's step if too much is in doubt. One that is as short as t allows has to pass, unless
 * it holds a pole. At 0 / 0 a longer one does, so that no stage lands on the very point.
 *
 * Where a switch chatters, or bounds never settle, doubt would limit every step. So steps that it
 * has held back add to the lane's `strain`, and steps without doubt take from it.
 *
 *     GI_STRAINED      doubt may be a thousand tolerances, as at a jump that the error passes
 *     GI_CHATTERING    it may be more, for as long as it is that much in step after step, and
 *                      only every 32nd of the short steps is looked into, unless f may hold a
 *                      pulse in time
 *     GI_BLINDED       if it is vast, ever longer steps pass, up to a thousandth of the span */
GI_INLINE void gi_ode_judge_doubt(gi_paths *p, int l, gi_unseen unseen) {
    const double length = p->next[l] - p->now[l], strain = p->strain[l], doubt = unseen.mass;
    const double instant = gi_paths_instant(p, l), moment = gi_paths_moment(p, l);
    const double blind = gi_lesser(instant * gi_power_of_two((strain - GI_BLINDED) / 2),
                                   1e-3 * (p->end[l] - p->start[l]));
    const double allowed =
        strain < GI_STRAINED ? 1 : gi_power_of_two(gi_within(strain / 4 - 2, 10, 26));
    const bool is_shortest = length <= instant || (doubt > 0x1p26 && length <= blind) ||
                             (unseen.is_unbounded && length <= gi_lesser(0x1p16 * instant, moment));
    if (doubt > allowed && (unseen.is_pole || !is_shortest))
        p->error[l] = gi_maximum(p->error[l], 1e3 * gi_lesser(doubt / allowed, 1e9));
    if (!(p->error[l] <= 1)) {
        p->snags[l] += doubt > 0 && length <= moment;
    } else if (doubt > 1.0 / 64) {
        if (strain < GI_CHATTERING + 1)
            p->strain[l] += doubt > allowed || !(p->former[l] <= 1);
        else if (64 * doubt > allowed)
            p->strain[l] = gi_lesser(strain + 2, 200);
        else
            p->strain[l] = gi_greater(gi_paths_relaxed(p, l), GI_CHATTERING + 1);
        p->snags[l] = 0;
        p->doubted[l] = p->slides[l] ? gi_greater(length, moment / 16) : length;
    } else {
        p->strain[l] = gi_paths_relaxed(p, l);
    }
}

GI_INLINE void gi_ode_guard(const gi_function_job *job, const gi_system *system, gi_paths *p,
                            double *v) {
    gi_lanes from, to, middle, radius, is_suspect;
    gi_paths_time(p, 0, from);
    gi_paths_time(p, 1, to);
    GI_EACH {
        middle[l] = 0.5 * (from[l] + to[l]);
        radius[l] = 0.5 * fabs(to[l] - from[l]);
    }
    gi_ode_screen(job, system, middle, GI_VECTOR_AT(GI_Y), radius, is_suspect);
    gi_flags is_due;
    GI_EACH is_due[l] = p->is_running[l] & (is_suspect[l] + p->strain[l] + p->snags[l] != 0);
    if (!gi_any(is_due))
        return;
    GI_EACH {
        const bool passes = p->error[l] <= 1, is_clear = is_suspect[l] == 0;
        const bool is_brief = p->next[l] - p->now[l] <= gi_paths_moment(p, l);
        const bool chatters = !GI_IS_FORCED & (p->strain[l] >= GI_CHATTERING) &
                              (p->tries % 32 != 0) &
                              (p->next[l] - p->now[l] < gi_paths_chatter(p, l));
        is_due[l] = p->is_running[l] & !is_clear & (passes | is_brief) & !chatters;
        p->strain[l] =
            (p->is_running[l] & passes & is_clear) ? gi_paths_relaxed(p, l) : p->strain[l];
        p->snags[l] = (p->is_running[l] & !is_brief) ? 0 : p->snags[l];
        p->slides[l] &= p->strain[l] >= GI_STRAINED;
    }
    if (!gi_any(is_due))
        return;
    GI_EACH if (is_due[l])
        gi_ode_judge_doubt(p, l, gi_ode_weigh_doubt(job, system, p, v, from, to, l));
}
