/* Learning a mixture, in rounds of expectation-maximisation on weighted points (Cappe, Douc,
 * Guillin, Marin and Robert, "Adaptive importance sampling in general mixture classes", 2008).
 *
 * The modes that the guard has found are the first components. Their centres and shears settle
 * first, and then their splines. There are several ways to such a mixture. The likeliest goes
 * first, and the others are its rivals for as long as the weights stay uneven. */
#include "qmc/adapt.h"

enum { MOST_ROUNDS = 20, MOST_HALVINGS = 5, LEAST_HITS = 3, MOST_GROWTHS = 14 };

typedef enum {
    SHEARED,   /* a component for each mode */
    REFLECTED, /* the same, but the first axis of each crosses the boundary of its rare region */
    SEPARABLE, /* one with only splines, which starts from plain points */
    WIDENED,   /* as the first, but the splines of one close in from afar, on heavy tails */
    GROWN,     /* the best so far, with more components */
    PLAIN,
    WAYS
} way;

/* What one round has shown. */
typedef struct {
    double log_masses[GI_MOST_COMPONENTS];   /* that each component's points account for */
    double variance, worst_variance, change; /* relative variances: of all, and of most_uneven */
    int most_uneven; /* the component, other than the plain one, whose weights differ most */
    int heaviest; /* the component with the largest weight; its point is left as the last vector */
} survey;

typedef double (*fitter)(const gi_adaptation *, gi_component *, gi_training);

static gi_component *component_at(const gi_adaptation *a, int k) {
    return gi_component_of(&a->mixture, k);
}

static double *heaviest_point(const gi_adaptation *a) {
    return a->vector + (int64_t)(GI_ADAPT_VECTORS - 1) * a->mixture.dimensions;
}

static void copy_mixture(gi_mixture *to, const gi_mixture *from) {
    to->count = from->count;
    memcpy(to->words, from->words, 8 * from->count * gi_component_words(from->dimensions));
}

static gi_component *add_plain(gi_adaptation *a) {
    const int64_t d = a->mixture.dimensions;
    gi_component *component = component_at(a, a->mixture.count++);
    memset(component, 0, 8 * gi_affine_words(d));
    for (int j = 0; j < d; j++) {
        gi_scales(component, d)[j] = 1;
        if (d <= GI_MOST_CONJUGATE)
            gi_shear(component, d)[j * d + j] = 1;
    }
    return component;
}

static void rescale(gi_component *component, int d, double factor) {
    for (int j = 0; j < d; j++)
        gi_scales(component, d)[j] *= factor;
    component->log_volume += d * log(factor);
}

/* Shares the points out by mass. The plain ones, and every mode, keep some. */
static void share_out(gi_adaptation *a, const double *log_masses, bool rounds) {
    double top = -INFINITY, total = 0, halvings[GI_MOST_COMPONENTS];
    for (int k = 0; k < a->mixture.count; k++)
        top = fmax(top, log_masses[k]);
    for (int k = 0; k < a->mixture.count; k++) {
        halvings[k] = top > -INFINITY ? fmin((top - log_masses[k]) / GI_LN2, MOST_HALVINGS) : 0;
        halvings[k] = rounds ? round(halvings[k]) : halvings[k];
        total += exp2(-halvings[k]);
    }
    for (int k = 0; k < a->mixture.count; k++)
        component_at(a, k)->log_share = -halvings[k] * GI_LN2 - log(total);
}

/* The weights to some power, over the largest. Gives their sum, and that of their squares. */
static void raise_weights(const double *logs, int64_t count, double top, double power,
                          double *weights, double sums[2]) {
    for (int64_t i = 0; i < count; i++)
        weights[i] = gi_exp(power * (logs[i] - top));
    sums[0] = sums[1] = 0;
    for (int64_t i = 0; i < count; i++) {
        sums[0] += weights[i];
        sums[1] += weights[i] * weights[i];
    }
}

/* Tempers the weights: takes their roots until a sixteenth of the `hits` are effective. */
static void temper(const double *logs, int64_t count, int64_t hits, double top, double *weights,
                   double sums[2]) {
    double power = 1;
    for (int trial = 0; trial < 60 && 16 * sums[0] * sums[0] < (double)hits * sums[1]; trial++) {
        power *= sums[0] < 2 && trial > 2 ? 0.125 : 0.6;
        raise_weights(logs, count, top, power, weights, sums);
    }
    for (int64_t i = 0; i < count; i++)
        weights[i] /= sums[0];
}

static gi_status draw(gi_adaptation *a, int component) {
    gi_adapt_job *job = &a->job;
    const int64_t count = a->training_points, d = a->mixture.dimensions;
    job->stage = GI_TRAIN;
    job->component = component;
    job->cube.first = a->trained;
    job->cube.end = a->trained + count;
    job->cube.share_points = GI_STEP;
    job->cube.shares = count / GI_STEP;
    a->spent += count;
    double seconds = (double)count * (a->batch->seconds + 5e-9 * (double)d * a->mixture.count);
    return gi_adapt_run(a, job->cube.shares, seconds, count * (8 + 4 * d));
}

/* Draws each component's points from the mixture as it stands, and fits it to them. */
static gi_status run_round(gi_adaptation *a, fitter fit, survey *s) {
    const int64_t count = a->training_points;
    const int d = a->mixture.dimensions;
    const double *logs = a->results;
    double *weights = (double *)gi_training_axis(a->results, count, d + 2);
    double log_scatter = -INFINITY, largest = -INFINITY, changes[GI_MOST_COMPONENTS] = {0};
    a->log_mass = -INFINITY;
    s->heaviest = -1;
    s->most_uneven = a->mixture.count - 1;
    s->worst_variance = 0;
    GI_TRY(gi_adapt_send(a));
    for (int k = 0; k < a->mixture.count; k++) {
        gi_component *component = component_at(a, k);
        GI_TRY(draw(a, k));
        int64_t hits = 0, best = 0;
        for (int64_t i = 0; i < count; i++) {
            hits += logs[i] > -INFINITY;
            best = logs[i] > logs[best] ? i : best;
        }
        s->log_masses[k] = -INFINITY;
        if (hits == 0)
            continue;
        double sums[2], top = logs[best], unused;
        raise_weights(logs, count, top, 1, weights, sums);
        const double mean = sums[0] / (double)count, square = sums[1] / (double)count;
        s->log_masses[k] = component->log_share + top + log(mean);
        a->log_mass = gi_log_sum(a->log_mass, s->log_masses[k]);
        log_scatter = gi_log_sum(log_scatter, component->log_share + 2 * top +
                                                  log(fmax(square - mean * mean, 0)));
        if (2 * top + component->log_share > largest) {
            largest = 2 * top + component->log_share;
            s->heaviest = k;
            for (int j = 0; j < d; j++)
                heaviest_point(a)[j] = gi_training_axis(a->results, count, j)[best];
            gi_component_draw(component, d, heaviest_point(a), &unused);
        }
        if (k > 0 && square / (mean * mean) - 1 > s->worst_variance) {
            s->worst_variance = square / (mean * mean) - 1;
            s->most_uneven = k;
        }
        if (k > 0 && fit) {
            temper(logs, count, hits, top, weights, sums);
            changes[k] = fit(a, component, (gi_training){a->results, weights, count});
        }
    }
    a->trained += count;
    s->variance = a->log_mass > -INFINITY ? exp(log_scatter - 2 * a->log_mass) : INFINITY;
    s->change = 0;
    for (int k = 1; k < a->mixture.count; k++) /* a light one has little say, unless it is lost */
        s->change += changes[k] * (changes[k] > 0.5 ? 1 : exp(component_at(a, k)->log_share));
    return GI_OK;
}

static bool can_afford_round(const gi_adaptation *a) {
    return a->spent + a->training_points * a->mixture.count <= a->budget / 2 &&
           a->trained + a->training_points <= a->job.cube.goal.most;
}

static void drop(gi_adaptation *a, survey *s, int k) {
    const int last = --a->mixture.count;
    memmove(component_at(a, k), component_at(a, last),
            8 * gi_component_words(a->mixture.dimensions));
    s->log_masses[k] = s->log_masses[last];
}

/* A mass this far below the largest is not worth a component. */
static double log_negligible(const gi_adaptation *a) {
    const double rtol = a->job.cube.goal.rtol;
    return log(rtol > 0 && rtol < 1e-4 ? rtol : 1e-4) - 7;
}

/* Fits centres and shears. A component that has met no mass closes in on its centre. */
static gi_status settle(gi_adaptation *a, survey *s, int rounds) {
    s->change = INFINITY;
    for (int round = 0; round < rounds && s->change > 0.03 && can_afford_round(a); round++) {
        GI_TRY(run_round(a, gi_fit_affine, s));
        for (int k = 1; k < a->mixture.count && round < rounds / 2; k++) {
            if (s->log_masses[k] == -INFINITY) {
                rescale(component_at(a, k), a->mixture.dimensions, 0.5);
                s->change = INFINITY;
            }
        }
        share_out(a, s->log_masses, false);
    }
    for (int k = GI_MOST_COMPONENTS - 1; k > 0; k--)
        if (k < a->mixture.count && !(s->log_masses[k] > a->log_mass + log_negligible(a)))
            drop(a, s, k);
    return GI_OK;
}

/* Fits splines, for as long as that evens the weights. */
static gi_status refine(gi_adaptation *a, survey *s) {
    share_out(a, s->log_masses, true);
    double before = INFINITY, variance = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && can_afford_round(a); round++) {
        GI_TRY(run_round(a, gi_fit_splines, s));
        const bool has_stalled = s->change < 0.02 && s->change > 0.6 * before;
        const bool has_settled = has_stalled || s->change < 0.002 + 0.03 * fmin(s->variance, 1);
        if (has_settled &&
            !(s->variance > 2 * variance + 0.01)) /* else an outlier hides the rest */
            break;
        if (round >= 6 && s->variance > 50 && s->change < 0.2) /* no spline will do */
            break;
        before = s->change;
        variance = s->variance;
        share_out(a, s->log_masses, true);
    }
    return GI_OK;
}

/* Whether the components so far, at their masses, come near the height of a find. */
static bool is_under_others(gi_adaptation *a, const survey *s, const gi_find *find) {
    const int d = a->mixture.dimensions;
    double height = -INFINITY, own;
    for (int k = 1; k < a->mixture.count; k++) {
        gi_component_density(component_at(a, k), d, gi_top_of(find, d), a->vector, &own);
        height = gi_log_sum(height, s->log_masses[k] + own);
    }
    return height > find->log_height - 1;
}

/* Whether a top lies far from the middle, and is about as wide as the scores are. */
static bool may_be_rare_region(const gi_find *find, int d) {
    double squares = 0;
    for (int j = 0; j < d; j++)
        squares += gi_top_of(find, d)[j] * gi_top_of(find, d)[j];
    return squares > 1 && find->log_mass - find->log_height > -4 - 0.5 * d;
}

/* Mirrors a component into the orthant of a top, if that takes it to the top's inner side. */
static bool fold_towards(gi_component *component, const double *top, int d) {
    bool has_moved = false;
    for (int j = 0; j < d; j++) {
        double *z = gi_centre(component) + j;
        if (*z * top[j] > 0 || fmin(fabs(*z), fabs(top[j])) < 1.5)
            continue;
        if (fabs(*z) > fabs(top[j]))
            return false;
        has_moved = true;
        *z = -*z;
        for (int k = 0; k < d && d <= GI_MOST_CONJUGATE; k++) {
            gi_shear(component, d)[j * d + k] *= -1;
            gi_shear(component, d)[k * d + j] *= -1;
        }
    }
    return has_moved;
}

/* The map of an infinite range cuts a wide mode at 0. What lies across the cut has a top of its
 * own, but the flank on this side has none, though it has as much mass and the same shape. */
static void seed_flanks(gi_adaptation *a, survey *s) {
    const int d = a->mixture.dimensions, count = a->mixture.count;
    const gi_find *largest = gi_find_at(a, 0);
    for (int k = 2; k < count && a->mixture.count < GI_MOST_COMPONENTS; k++) {
        gi_component *flank = component_at(a, a->mixture.count);
        memcpy(flank, component_at(a, k), 8 * gi_affine_words(d));
        if (largest->has_tails && s->log_masses[k] < largest->log_mass - 2 &&
            !flank->is_reflected && fold_towards(flank, gi_top_of(largest, d), d))
            s->log_masses[a->mixture.count++] = s->log_masses[k];
    }
}

/* A top that few climbs have reached gets no component, unless it is the highest. It stands for
 * those that none has reached, so it is flagged unless the mixture covers it by other means. Of the
 * two fits of a top at a boundary, the one stays that meets more mass. */
static gi_status seed(gi_adaptation *a, survey *s, bool reflects) {
    const int d = a->mixture.dimensions;
    bool is_twin[GI_MOST_COMPONENTS] = {false}, has_twins = false;
    for (int k = 0; k < a->find_count; k++) {
        const gi_find *find = gi_find_at(a, k);
        if (a->mixture.count + find->is_cut >= GI_MOST_COMPONENTS || find->is_coarse ||
            find->log_mass < gi_find_at(a, 0)->log_mass + log_negligible(a) - 7 * find->is_cut ||
            (k > 0 && !find->is_term && find->hits < LEAST_HITS) || is_under_others(a, s, find))
            continue;
        s->log_masses[a->mixture.count] = find->log_mass;
        if (reflects && may_be_rare_region(find, d)) {
            gi_component *component = add_plain(a);
            memcpy(gi_centre(component), gi_top_of(find, d), d * sizeof(double));
            gi_aim_at_centre(component, d);
            continue;
        }
        gi_find_widen(find, d, component_at(a, a->mixture.count++));
        if (find->is_cut) {
            has_twins = is_twin[a->mixture.count] = true;
            s->log_masses[a->mixture.count] = find->log_height + gi_fit_of(find)->log_volume;
            memcpy(component_at(a, a->mixture.count++), gi_fit_of(find), 8 * gi_affine_words(d));
        }
    }
    seed_flanks(a, s);
    if (a->mixture.count == 1) {
        s->log_masses[1] = 0;
        add_plain(a);
    }
    const double equal[GI_MOST_COMPONENTS] = {-INFINITY};
    share_out(a, has_twins ? equal : s->log_masses, false);
    if (!has_twins || !can_afford_round(a))
        return GI_OK;
    GI_TRY(run_round(a, NULL, s));
    for (int k = a->mixture.count - 1; k > 1; k--)
        if (is_twin[k])
            drop(a, s, s->log_masses[k] >= s->log_masses[k - 1] ? k - 1 : k);
    share_out(a, s->log_masses, false);
    return GI_OK;
}

/* A relative variance of the weights that is not worth more learning. */
static double even_enough(const gi_adaptation *a) {
    return 0.1 + 5e3 * a->job.cube.goal.rtol * a->job.cube.goal.rtol;
}

/* Adds narrower components where the weights are largest (after Raftery and Bao, 2010). */
static gi_status grow(gi_adaptation *a, survey *s) {
    const int d = a->mixture.dimensions;
    for (int k = 1; k < a->mixture.count; k++)
        component_at(a, k)->has_splines = false;
    GI_TRY(settle(a, s, 2));
    for (int growth = 0; growth < MOST_GROWTHS && s->variance > even_enough(a); growth++) {
        if (s->heaviest < 0 || a->mixture.count == GI_MOST_COMPONENTS || !can_afford_round(a))
            break;
        const int parent = (int)gi_min(gi_max(s->heaviest, 1), a->mixture.count - 1);
        s->log_masses[a->mixture.count] = a->log_mass - 2;
        gi_component *added = component_at(a, a->mixture.count++);
        memcpy(added, component_at(a, parent), 8 * gi_affine_words(d));
        memcpy(gi_centre(added), heaviest_point(a), d * sizeof(double));
        rescale(added, d, 1 - 0.5 / sqrt(d));
        share_out(a, s->log_masses, false);
        GI_TRY(settle(a, s, 4));
    }
    return refine(a, s);
}

/* Makes a component many times wider, but no wider than the plain points. */
static void widen(gi_component *component, int d) {
    for (int j = 0; j < d; j++) {
        double *scale = gi_scales(component, d) + j;
        const double factor = fmax(fmin(1 / *scale, 100), 1);
        *scale *= factor;
        component->log_volume += log(factor);
    }
}

/* If all were widened, all would close in on the largest mode. */
static gi_status widen_worst(gi_adaptation *a, survey *s) {
    GI_TRY(run_round(a, NULL, s));
    widen(component_at(a, s->most_uneven), a->mixture.dimensions);
    return GI_OK;
}

static gi_status follow(gi_adaptation *a, survey *s, way chosen) {
    if (chosen == GROWN)
        return grow(a, s);
    a->mixture.count = 0;
    add_plain(a);
    s->log_masses[0] = -INFINITY;
    if (chosen == PLAIN)
        return run_round(a, NULL, s);
    if (chosen == SEPARABLE) {
        add_plain(a);
        s->log_masses[1] = 0;
    } else {
        GI_TRY(seed(a, s, chosen == REFLECTED));
        if (chosen == WIDENED)
            GI_TRY(widen_worst(a, s));
        else
            GI_TRY(settle(a, s, MOST_ROUNDS));
    }
    return refine(a, s);
}

static bool may_help(const gi_adaptation *a, way chosen) {
    const int d = a->mixture.dimensions;
    for (int k = 0; k < a->find_count && chosen == REFLECTED; k++)
        if (may_be_rare_region(gi_find_at(a, k), d))
            return d > 1;
    if (chosen == WIDENED)
        return a->find_count > 1 && a->find_count < 8;
    return chosen == GROWN ? d <= GI_MOST_CONJUGATE : chosen != REFLECTED;
}

static way likeliest_way(const gi_adaptation *a) {
    const gi_find *largest = gi_find_at(a, 0);
    if (a->find_count == 0 ||
        (a->find_count == 1 && largest->is_cut && largest->boundary_axes == 1))
        return SEPARABLE;
    if (a->find_count >= 8 && gi_find_at(a, 7)->log_mass > largest->log_mass - 5)
        return SEPARABLE; /* so many modes may be those of a product */
    for (int k = 0; k < a->find_count; k++)
        if (gi_find_at(a, k)->boundary_axes > 1 &&
            may_be_rare_region(gi_find_at(a, k), a->mixture.dimensions))
            return REFLECTED;
    return SHEARED;
}

/* The weights' relative variance, with that of the modes which a fair number of points would miss.
 * A light component's own counts too, or its heavy tail could go unseen.
 */
static double badness(const gi_adaptation *a, const survey *s) {
    const double sum =
        s->variance + 0.2 * s->worst_variance + 1e5 * exp(gi_log_mass_missed(a, 4e6) - a->log_mass);
    return sum < INFINITY ? sum : INFINITY;
}

/* Gives components a wider twin, for what lies off their axes and is too rare for training. */
static void add_halos(gi_adaptation *a) {
    const int d = a->mixture.dimensions, count = a->mixture.count;
    double log_masses[GI_MOST_COMPONENTS];
    for (int k = 0; k < count; k++)
        log_masses[k] = component_at(a, k)->log_share;
    for (int k = 1; k < count && a->mixture.count < GI_MOST_COMPONENTS; k++) {
        log_masses[a->mixture.count] = log_masses[k] - 2 * GI_LN2;
        gi_component *halo = component_at(a, a->mixture.count++);
        memcpy(halo, component_at(a, k), 8 * gi_affine_words(d));
        halo->has_splines = false;
        rescale(halo, d, 1 + 4 / sqrt(d));
    }
    share_out(a, log_masses, true);
}

gi_status gi_learn_mixture(gi_adaptation *a) {
    survey s = {{-INFINITY}, INFINITY, 0, 0, 0, -1};
    a->trained = 0;
    a->log_mass = a->find_count > 0 ? gi_find_at(a, 0)->log_mass : -INFINITY;
    const way first = likeliest_way(a);
    GI_TRY(follow(a, &s, first));
    double least = badness(a, &s);
    way best = first;
    for (way next = 0; next < WAYS && least > even_enough(a) && can_afford_round(a); next++) {
        if (next == first || !may_help(a, next))
            continue;
        const double log_mass = a->log_mass;
        copy_mixture(&a->rival, &a->mixture);
        if (next == GROWN && (best == SEPARABLE || best == WIDENED))
            GI_TRY(follow(a, &s, SHEARED));
        GI_TRY(follow(a, &s, next));
        /* A point costs more with more components, and even weights may come of losing mass. */
        const double own = badness(a, &s), doubt = 4 * sqrt(least / (double)a->training_points);
        const double cost = sqrt((a->mixture.count + 1.0) / (a->rival.count + 1.0));
        const bool is_measured = next != PLAIN || own < (double)a->training_points / 8;
        /* Growth only adds to what covers the mass, so it need not prove itself on so few points.
         */
        const bool is_better = next == GROWN ? own < 2 * least : own * cost < 0.8 * least;
        if (is_better && is_measured && a->log_mass > log_mass - 0.05 - fmin(doubt, 1)) {
            least = own;
            best = next;
        } else {
            copy_mixture(&a->mixture, &a->rival);
            a->log_mass = log_mass;
        }
    }
    if (best == GROWN || (best == SHEARED && least > 0.1))
        add_halos(a);
    return GI_OK;
}
