/* The list of an integrand's modes, and whether a mixture covers them.
 *
 * The whole integrand and every term are climbed from the middle, and from scattered starts. If
 * those end at any top of their own, there may be more, and so many more starts follow. Last,
 * climbs start beside each top that matters. */
#include <stdlib.h>

#include "maths/philox.h"
#include "qmc/adapt.h"

enum { MOST_TERMS = 2048, FIRST_STARTS = 64, FIRST_TERMS = 64, COVER_POINTS = 15 };
enum { MOST_ROUNDS = 8, SURE_HITS = 6, STARTS_OF_TERM = 32 };

#define NEGLIGIBLE 40 /* below the logarithm of the largest mass */
#define SLIGHT 10     /* likewise, for a mass near the usual tolerance */

void gi_find_widen(const gi_find *find, int d, gi_component *wide) {
    memcpy(wide, gi_fit_of(find), 8 * gi_affine_words(d));
    if (!find->is_cut)
        return;
    wide->log_volume = 0;
    for (int j = 0; j < d; j++) {
        gi_centre(wide)[j] = gi_top_of(find, d)[j];
        gi_scales(wide, d)[j] = gi_wide_scales(find, d)[j];
        wide->log_volume += log(gi_wide_scales(find, d)[j]);
    }
}

/* Whether one find's top lies within the bulk of another's fit. */
static bool lies_within(const gi_adaptation *a, const gi_find *find, const gi_find *other) {
    const int d = a->mixture.dimensions;
    gi_component *wide = gi_component_of(&a->rival, 0);
    gi_find_widen(other, d, wide);
    double there, own;
    gi_component_density(wide, d, gi_top_of(find, d), a->vector, &there);
    gi_component_density(wide, d, gi_top_of(other, d), a->vector, &own);
    return own - there < 2 + 0.1 * d;
}

static bool are_alike(const gi_adaptation *a, const gi_find *one, const gi_find *other) {
    double ratio = (one->log_mass - one->log_height) - (other->log_mass - other->log_height);
    return fabs(ratio) < 2 + 0.2 * a->mixture.dimensions && lies_within(a, one, other) &&
           lies_within(a, other, one);
}

/* The list stays sorted by mass, the largest first. */
static void enlist(gi_adaptation *a, gi_find *find) {
    const int64_t bytes = 8 * gi_find_words(a->mixture.dimensions);
    if (a->find_count > 0 && find->log_mass < gi_find_at(a, 0)->log_mass - NEGLIGIBLE)
        return;
    int vacant = 0;
    while (vacant < a->find_count && !are_alike(a, find, gi_find_at(a, vacant)))
        vacant++;
    if (vacant < a->find_count) {
        gi_find *known = gi_find_at(a, vacant);
        find->hits = known->hits += find->hits;
        find->is_term = known->is_term |= find->is_term;
        find->is_origin = known->is_origin;
        if (find->log_mass <= known->log_mass)
            return;
    } else {
        a->find_count++;
    }
    for (; vacant > 0 && gi_find_at(a, vacant - 1)->log_mass < find->log_mass; vacant--)
        memcpy(gi_find_at(a, vacant), gi_find_at(a, vacant - 1), bytes);
    memcpy(gi_find_at(a, vacant), find, bytes);
    /* Those from scattered starts are only a sample, of which the list holds enough. */
    if (a->find_count == GI_MOST_FINDS && gi_find_at(a, --a->find_count)->is_term)
        a->log_unlisted = gi_log_sum(a->log_unlisted, gi_find_at(a, a->find_count)->log_mass);
}

/* Climbs from the job's next starts, and then its next terms. */
static gi_status climb(gi_adaptation *a, int starts, int64_t terms) {
    gi_adapt_job *job = &a->job;
    const int64_t words = gi_find_words(a->mixture.dimensions), tasks = starts + terms;
    job->stage = GI_CLIMB;
    job->starts = starts;
    GI_TRY(gi_adapt_run(a, tasks, (double)tasks * (1e-4 + 1e3 * a->batch->seconds),
                        2 * tasks * words * 8));
    double highest = -INFINITY; /* that a scattered start has reached */
    for (int64_t k = 0; k < 2 * tasks; k++) {
        gi_find *find = (gi_find *)((double *)a->results + k * words);
        find->is_term = k / 2 >= starts || job->moves > 0;
        find->hits = !find->is_term;
        if (!isfinite(find->log_mass))
            continue;
        /* An unfinished climb of the whole integrand is no loss if another has come as far. */
        const bool is_whole = job->first_term + k / 2 - starts < 0;
        if (find->is_unresolved && !(is_whole && find->log_height < highest + 1))
            a->is_unsearched = true;
        highest = find->is_term ? highest : fmax(find->log_height, highest);
        enlist(a, find);
    }
    job->first_start += starts;
    job->first_term += terms;
    return GI_OK;
}

/* A term may have several tops, as a loss with two tails does, and a background hides them all. */
static gi_status scatter_over_terms(gi_adaptation *a, int terms, int64_t starts) {
    int64_t left = terms > 0 ? gi_min(starts, (int64_t)MOST_ROUNDS * GI_CLIMBS_AT_ONCE) : 0;
    a->job.scattered_terms = terms;
    for (; left > 0; left -= GI_CLIMBS_AT_ONCE)
        GI_TRY(climb(a, (int)gi_min(left, GI_CLIMBS_AT_ONCE), 0));
    a->job.scattered_terms = 0;
    return GI_OK;
}

/* Makes the mixture of the largest tops that no climb has started from, up to `most`. */
static int choose_origins(gi_adaptation *a, int most) {
    const int d = a->mixture.dimensions;
    a->mixture.count = 0;
    for (int k = 0; k < gi_min(a->find_count, GI_MOST_COMPONENTS) && a->mixture.count < most; k++) {
        gi_find *find = gi_find_at(a, k);
        if (find->is_origin || find->log_mass < gi_find_at(a, 0)->log_mass - SLIGHT)
            continue;
        find->is_origin = true;
        gi_component *origin = gi_component_of(&a->mixture, a->mixture.count++);
        memcpy(origin, gi_fit_of(find), 8 * gi_affine_words(d));
        memcpy(gi_centre(origin), gi_top_of(find, d), d * sizeof(double));
    }
    return a->mixture.count;
}

/* Makes so many moves from each top, and from those that this leads to, in about `left` climbs. */
static gi_status climb_beside_tops(gi_adaptation *a, int moves, int left) {
    gi_adapt_job *job = &a->job;
    job->moves = moves;
    while (moves > 0 && left > 0 && choose_origins(a, (int)gi_ceil_div(left, moves)) > 0) {
        const int starts = a->mixture.count * moves;
        GI_TRY(gi_adapt_send(a));
        for (job->first_start = 0; job->first_start < starts;)
            GI_TRY(climb(a, (int)gi_min(starts - job->first_start, GI_CLIMBS_AT_ONCE), 0));
        left -= starts;
    }
    job->moves = 0;
    return GI_OK;
}

static bool has_other_tops(const gi_adaptation *a) {
    bool has_any = a->find_count == 0;
    for (int k = 0; k < a->find_count; k++)
        has_any = has_any || (!gi_find_at(a, k)->is_term &&
                              gi_find_at(a, k)->log_mass > gi_find_at(a, 0)->log_mass - 20);
    return has_any;
}

/* Whether so few starts have led to the largest top that a larger one could have had none. A top
 * that a term has led to needs no luck. */
static bool is_lucky(const gi_adaptation *a, bool has_terms) {
    for (int k = 0; k < a->find_count; k++)
        if (!has_terms || gi_find_at(a, k)->hits > 0)
            return gi_find_at(a, k)->hits < SURE_HITS && !(has_terms && gi_find_at(a, k)->is_term);
    return false;
}

/* Whether few starts have led to some top that matters, so that others like it may have had none,
 * as among the labellings of a mixture model. More tops than a mixture holds are not worth it. */
static bool has_rare_top(const gi_adaptation *a) {
    bool has_any = false;
    for (int k = 0; k < a->find_count; k++) {
        const gi_find *find = gi_find_at(a, k);
        if (find->log_mass < gi_find_at(a, 0)->log_mass - SLIGHT)
            break;
        if (k == GI_MOST_COMPONENTS)
            return false;
        has_any = has_any || (!find->is_term && find->hits < SURE_HITS);
    }
    return has_any;
}

gi_status gi_find_modes(gi_adaptation *a) {
    gi_adapt_job *job = &a->job;
    const int d = a->mixture.dimensions, thrift = d > GI_MOST_CONJUGATE ? 8 : 1;
    a->find_count = job->first_start = 0;
    a->log_unlisted = -INFINITY;
    a->is_unsearched = false;
    job->first_term = -1;
    job->cube.end = GI_FIRST_POINTS; /* a climb is less careful with what so many points see */
    GI_TRY(climb(a, FIRST_STARTS / thrift, FIRST_TERMS));
    const gi_find first = *(gi_find *)a->results;
    a->has_steps = first.has_steps;
    a->is_unsearched = a->is_unsearched || first.terms > MOST_TERMS;
    while (job->first_term < first.terms && first.terms <= MOST_TERMS)
        GI_TRY(climb(a, 0, gi_min(first.terms - job->first_term, GI_CLIMBS_AT_ONCE)));
    const int terms = first.terms <= MOST_TERMS ? (int)first.terms : 0;
    GI_TRY(scatter_over_terms(a, terms, (int64_t)terms * STARTS_OF_TERM / gi_min(thrift, 2)));
    bool goes_on = first.has_wells || has_other_tops(a);
    GI_TRY(scatter_over_terms(a, terms, goes_on ? GI_CLIMBS_AT_ONCE / thrift : 0));
    for (int round = 0; goes_on && round < MOST_ROUNDS; round++) {
        GI_TRY(climb(a, GI_CLIMBS_AT_ONCE / thrift, 0));
        goes_on = is_lucky(a, first.terms > 0) || has_rare_top(a);
    }
    a->is_unsearched = a->is_unsearched || (goes_on && is_lucky(a, first.terms > 0));
    return climb_beside_tops(a, terms + first.has_tails * d,
                             MOST_ROUNDS * GI_CLIMBS_AT_ONCE / thrift);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The logarithm of the mixture's density over the fit's, at a typical point of the fit. If a
 * boundary cuts the fit, that is one just inside its top. */
static double log_cover(const gi_adaptation *a, const gi_find *find) {
    const gi_component *fit = gi_fit_of(find);
    const int d = a->mixture.dimensions;
    double *z = a->vector, ratios[COVER_POINTS];
    for (int i = 0; i < COVER_POINTS; i++) {
        for (int j = 0; j < d; j++) {
            double u = (gi_philox(0, i, j).word[0] + 0.5) * 0x1p-32;
            z[j] = gi_normal_score(u) * !find->is_cut;
        }
        double own, mixed = 0;
        gi_component_draw(fit, d, z, &own);
        for (int j = 0; j < d && find->is_cut; j++)
            z[j] += (gi_top_of(find, d)[j] - z[j]) * (1 - 0.02 * i);
        gi_mixture_density(&a->mixture, -1, z, z + d, &mixed);
        for (int j = 0; j < d; j++)
            own += z[j] * z[j] / 2;
        ratios[i] = mixed - own > -INFINITY ? mixed - own : -INFINITY;
    }
    qsort(ratios, COVER_POINTS, sizeof *ratios, compare);
    return ratios[COVER_POINTS / 2];
}

/* A mode that is partly covered shows in the largest weights instead. The volume of one at a
 * boundary lies between those of its two fits, and is taken to be the one that hides most. */
double gi_log_mass_missed(const gi_adaptation *a, double points) {
    double missed = a->log_unlisted;
    for (int k = 0; k < a->find_count; k++) {
        const gi_find *find = gi_find_at(a, k);
        double hits = find->is_coarse ? 0 : points * exp(log_cover(a, find));
        double widest = -gi_fit_of(find)->log_volume;
        for (int j = 0; j < a->mixture.dimensions; j++)
            widest += log(gi_wide_scales(find, a->mixture.dimensions)[j]);
        const double growth = fmin(fmax(log(4.6 / hits), 0), widest);
        missed =
            gi_log_sum(missed, find->log_mass - widest + growth - exp(log(hits / 4.6) + growth));
    }
    return missed + GI_LN2;
}
