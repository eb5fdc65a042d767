/* Adaptive importance sampling, for the items that plain points would not finish.
 *
 * Each value goes by itself. The guard climbs to its modes (finds.c), and a mixture is learnt from
 * those (learn.c). That is then frozen, and sampled with fresh scrambles, so the replicates are
 * independent and unbiased. Each component takes a net of its own, and all are weighed by the whole
 * mixture's density: Veach and Guibas's balance heuristic.
 *
 * What the replicates miss shows in one of three ways. Mass that adjoins the points makes their
 * largest weights differ. A mode apart from them is a find that the mixture does not cover. The
 * rest is for the checks of guard_mixture.cu.
 *
 * How points are cut into tasks depends only on their count, and the host adds the tasks in order.
 */
#include "qmc/adapt.h"

#include "runtime/copy.h"
#include "runtime/watch.h"

enum { FIRST_POINTS = 1024, MOST_TASKS = 8192, TRAINING_INDICES = 1 << 24 };
enum { LEAST_VAIN_POINTS = 1 << 21 };

#define EDGE_FACTOR 100 /* how much more mass may lie beyond an edge than is seen at it */

gi_status gi_adapt_run(gi_adaptation *a, int64_t tasks, double seconds, int64_t bytes) {
    gi_cube_job *cube = &a->job.cube;
    const bool samples = a->job.stage <= GI_INTEGRATE;
    const int64_t d = cube->dimensions;
    const int64_t words =
        samples ? gi_sampling_words(cube) + 3 * d * GI_STEP : gi_judging_words(cube) + 2 * d;
    a->job.tasks = tasks;
    GI_TRY(gi_cube_launch(a->batch, cube,
                          samples ? "qmc/sample_mixture.cu" : "qmc/guard_mixture.cu", tasks,
                          seconds, words, GI_STEP));
    GI_TRY(gi_cancel_wait(a->batch->call, &cube->function.cancel, 0));
    if (a->results == a->job.results || bytes == 0)
        return GI_OK;
    return gi_copy_bytes(GI_CPU, a->results, a->batch->call->device, a->job.results, bytes);
}

gi_status gi_adapt_send(gi_adaptation *a) {
    const gi_mixture *own = &a->mixture;
    a->job.mixture.count = own->count;
    return gi_copy_bytes(a->batch->call->device, a->job.mixture.words, GI_CPU, own->words,
                         8 * own->count * gi_component_words(own->dimensions));
}

/* Has the guard check a verdict, or deliver it. */
static gi_status submit(gi_adaptation *a, gi_adapt_stage stage, gi_verdict *verdict) {
    const int64_t bytes = sizeof *verdict;
    a->job.stage = stage;
    GI_TRY(gi_copy_bytes(a->batch->call->device, a->job.results, GI_CPU, verdict, bytes));
    if (stage == GI_DELIVER)
        return gi_adapt_run(a, 1, 1e-6, 0);
    const int tasks = 1 + a->mixture.count;
    GI_TRY(gi_adapt_run(a, tasks, 1e-4 * tasks, bytes));
    double found = 0;
    for (int task = 0; task < tasks; task++)
        found = fmax(((gi_verdict *)a->results)->found[task], found);
    *(found <= 2 * verdict->step ? &verdict->error : &verdict->missed) += found;
    return GI_OK;
}

static gi_tally empty_tally(void) {
    gi_tally tally;
    for (int k = 0; k < GI_TALLIES; k++)
        tally.of[k] = k < GI_MOST ? 0 : -INFINITY;
    return tally;
}

static void add_tally(gi_tally *total, const gi_tally *more) {
    for (int k = 0; k < GI_TALLIES; k++)
        total->of[k] =
            k < GI_MOST ? total->of[k] + more->of[k] : gi_fmax(total->of[k], more->of[k]);
}

/* A component's points in each replicate, when the largest has `most`. */
static int64_t points_of(const gi_mixture *mixture, int component, int64_t most) {
    double top = -INFINITY;
    for (int k = 0; k < mixture->count; k++)
        top = fmax(top, gi_component_of(mixture, k)->log_share);
    return most >> lround((top - gi_component_of(mixture, component)->log_share) / GI_LN2);
}

static int64_t all_points(const gi_adaptation *a, int64_t most) {
    int64_t points = 0;
    for (int k = 0; k < a->mixture.count; k++)
        points += points_of(&a->mixture, k, most);
    return points * a->job.cube.goal.replicates;
}

/* Adds a range of one component's points to each replicate's tally. */
static gi_status sample(gi_adaptation *a, int component, int64_t first, int64_t end,
                        gi_tally *tallies) {
    gi_cube_job *cube = &a->job.cube;
    const int64_t replicates = cube->goal.replicates, shares = MOST_TASKS / 2 / replicates;
    const double seconds = a->batch->seconds + 5e-9 * cube->dimensions * a->mixture.count;
    a->job.stage = GI_INTEGRATE;
    a->job.component = component;
    cube->share_points = GI_STEP * gi_max(gi_min((end - first) / shares, cube->run) / GI_STEP, 1);
    for (cube->first = first; cube->first < end; cube->first = cube->end) {
        cube->end = gi_min(cube->first + 2 * shares * cube->share_points, end);
        cube->shares = gi_ceil_div(cube->end - cube->first, cube->share_points);
        const int64_t tasks = replicates * cube->shares;
        GI_TRY(gi_adapt_run(a, tasks, (double)(tasks * cube->share_points) * seconds,
                            tasks * (int64_t)sizeof(gi_tally)));
        for (int64_t task = 0; task < tasks; task++)
            add_tally(tallies + task / cube->shares, (gi_tally *)a->results + task);
    }
    return GI_OK;
}

/* The replicates' mean and its interval. With the guard, that allows for a part of the mixture that
 * no point has met, as qmc/guard.h does. The weights' tail may always be heavy. */
static gi_verdict summarise(const gi_adaptation *a, const gi_tally *tallies, double points) {
    const gi_cube_job *cube = &a->job.cube;
    const int replicates = cube->goal.replicates;
    gi_verdict v = {.all = empty_tally(), .points = points, .is_unsearched = a->is_unsearched};
    for (int r = 0; r < replicates; r++)
        add_tally(&v.all, tallies + r);
    for (int k = 0; k < GI_MOST; k++)
        v.all.of[k] /= points;
    double deviations = 0, range = 0, spread = 0;
    for (int r = 0; r < replicates; r++)
        for (int k = GI_SUM; k < GI_INHERITED; k++)
            deviations = hypot(deviations, tallies[r].of[k] * replicates / points - v.all.of[k]);
    for (int k = GI_MOST; k < GI_MOST_SAMPLE; k++) {
        double inner = INFINITY;
        for (int r = 0; r < replicates; r++)
            inner = fmin(inner, tallies[r].of[k]);
        spread += inner > -INFINITY ? v.all.of[k] - inner : 0;
        range += inner > -INFINITY ? v.all.of[k] : 0;
    }
    v.error = cube->quantile * deviations / sqrt(replicates * (replicates - 1.0));
    v.step = 4.6 / points * range;
    if (cube->goal.is_guarded) {
        v.error += a->has_steps ? fmax(v.step - 4.6 / points * spread, 0) : 0;
        double ratio = spread > 0.5 * range ? 1 / fmax(1 - spread / range, 0.01) : 2;
        v.error += 4.6 / points * spread * (1 + 1.5 * log(ratio / 2));
        v.missed = exp(gi_log_mass_missed(a, points) - GI_LN2 * a->job.exponent);
    }
    return v;
}

static double tolerance_of(const gi_adaptation *a, const gi_verdict *v) {
    const gi_cube_goal *goal = &a->job.cube.goal;
    const double size = hypot(v->all.of[GI_SUM], v->all.of[GI_SUM + 1]);
    return fmax(gi_scale(goal->atol, -a->job.exponent), goal->rtol * size);
}

/* Gives a verdict its status, and says whether more points could improve that. */
static gi_status judge(gi_adaptation *a, gi_verdict *v, int64_t most, bool is_last, bool *goes_on) {
    const gi_cube_goal *goal = &a->job.cube.goal;
    const double *all = v->all.of, exponent = a->job.exponent;
    const double size = hypot(all[GI_SUM], all[GI_SUM + 1]);
    const double tolerance = tolerance_of(a, v);
    const double edge = all[GI_UPPER_EDGE] + (all[GI_IS_EDGE_LOST] > 0 ? all[GI_LOWER_EDGE] : 0);
    const double largest = fmax(fmax(all[GI_MOST], all[GI_MINUS_LEAST]), size);
    const double rounding = all[GI_INHERITED] + 0x1p-47 * largest * (1 + fabs(exponent) / 16);
    v->status = (int)all[GI_WORST_STATUS];
    *goes_on = false;
    if (v->status >= GI_DIVERGENT)
        return GI_OK;
    v->missed += EDGE_FACTOR * edge;
    if (goal->is_guarded && (is_last || v->error + v->missed <= fmax(tolerance, rounding))) {
        a->job.cube.end = points_of(&a->mixture, 0, most);
        GI_TRY(submit(a, GI_CHECK, v));
    }
    const double noise = v->error + v->missed;
    int status = GI_FINE;
    if (goal->is_fixed) { /* or a few weights make the sum */
        bool is_blind = goal->is_guarded && largest > v->points * fmax(0.03 * size, v->error / 20);
        status = v->missed > v->error + rounding || is_blind ? GI_LIMIT : GI_FINE;
    } else if (!(noise + rounding <= tolerance)) {
        status = noise <= rounding && 2 * rounding > tolerance ? GI_ROUNDOFF : GI_LIMIT;
    }
    if (!(gi_scale(size, goal->is_log ? 0 : exponent) < INFINITY))
        v->all.of[GI_WORST_STATUS] = status = GI_NOT_FINITE;
    v->status = gi_worse(v->status, status);
    v->error += rounding;
    *goes_on = status == GI_LIMIT && !is_last && v->missed < INFINITY &&
               !(a->is_unsearched && v->missed * v->points > tolerance * (double)a->budget);
    return GI_OK;
}

/* Whether all the points that are allowed would fall short, even if the error fell as 1 / n. They
 * cost many times what plain ones do. */
static bool is_in_vain(const gi_adaptation *a, const gi_verdict *v, double allowed) {
    if (v->points < LEAST_VAIN_POINTS ||
        v->error < 1e-5 * hypot(v->all.of[GI_SUM], v->all.of[GI_SUM + 1]))
        return false;
    double error = v->error * v->points / allowed + EDGE_FACTOR * v->all.of[GI_UPPER_EDGE];
    if (a->job.cube.goal.is_guarded)
        error += exp(gi_log_mass_missed(a, allowed) - GI_LN2 * a->job.exponent);
    return error > 2 * tolerance_of(a, v);
}

/* Doubles the points of the frozen mixture, or takes as many as are asked for. */
static gi_status integrate(gi_adaptation *a, int64_t fixed, gi_tally *tallies, gi_verdict *v) {
    const gi_cube_goal *goal = &a->job.cube.goal;
    const int64_t allowed = goal->is_fixed ? fixed * goal->replicates : a->budget - a->spent;
    int64_t most =
        goal->is_fixed ? (int64_t)1 << gi_ceil_log2(gi_max(fixed, GI_STEP)) : FIRST_POINTS;
    most *= !goal->is_fixed && a->mixture.count > 2 ? 4 : 1; /* for the lighter modes */
    while (most > GI_STEP && all_points(a, most) > allowed)
        most /= 2;
    a->job.exponent = isfinite(a->log_mass) ? round(a->log_mass / GI_LN2) : 0;
    GI_TRY(gi_adapt_send(a));
    for (int r = 0; r < goal->replicates; r++)
        tallies[r] = empty_tally();
    bool goes_on = true;
    for (int64_t done = 0; goes_on;) {
        for (int k = 0; k < a->mixture.count; k++)
            GI_TRY(sample(a, k, points_of(&a->mixture, k, done), points_of(&a->mixture, k, most),
                          tallies));
        *v = summarise(a, tallies, (double)all_points(a, most));
        const bool is_last = goal->is_fixed || all_points(a, 2 * most) > allowed ||
                             is_in_vain(a, v, (double)allowed);
        GI_TRY(judge(a, v, most, is_last, &goes_on));
        /* No error falls faster than n^(-3/2), so rounds that cannot end it are passed over. */
        double excess = v->error / tolerance_of(a, v);
        done = most;
        do {
            most *= 2;
            excess /= 3;
        } while (excess > 3 && most < 8 * done && all_points(a, 2 * most) <= allowed);
    }
    a->spent += (int64_t)v->points;
    return GI_OK;
}

static bool is_open(const gi_handover *item, int value) {
    return item->open >> value % 64 & 1;
}

/* The item's open values share what is left of its evaluations. */
static gi_status adapt_item(gi_adaptation *a, const gi_cube_job *plain, const gi_handover *item,
                            gi_tally *tallies) {
    const gi_cube_goal *goal = &plain->goal;
    int64_t nfev = plain->end * goal->replicates;
    int status = item->status, left = 0;
    for (int value = 0; value < item->values; value++)
        left += is_open(item, value);
    a->job.item = plain->origin + item->number;
    for (int value = 0; left > 0; value++) {
        if (!is_open(item, value))
            continue;
        gi_verdict verdict;
        a->job.value = value;
        a->spent = 0;
        a->budget = goal->is_fixed ? INT64_MAX : (goal->most * goal->replicates - nfev) / left;
        GI_TRY(gi_find_modes(a));
        GI_TRY(gi_learn_mixture(a));
        GI_TRY(integrate(a, goal->most, tallies, &verdict));
        nfev += a->spent;
        verdict.status = status = gi_worse(status, verdict.status);
        verdict.nfev = --left == 0 ? nfev : 0;
        GI_TRY(submit(a, GI_DELIVER, &verdict));
    }
    return GI_OK;
}

static gi_status borrow(gi_adaptation *a, int device, int64_t words, double **memory) {
    return gi_call_scratch(a->batch->call, device, 8 * words, (void **)memory);
}

static gi_status prepare(gi_adaptation *a, gi_tally **tallies) {
    gi_cube_job *cube = &a->job.cube;
    const int device = a->batch->call->device;
    const int64_t d = cube->dimensions, mixture = GI_MOST_COMPONENTS * gi_component_words(d);
    const int64_t matrix = d <= GI_MOST_CONJUGATE ? d * d : 0;
    const int64_t finds = GI_MOST_FINDS * gi_find_words(d), vectors = GI_ADAPT_VECTORS * d;
    a->training_points = (int64_t)1 << gi_ceil_log2(gi_max(matrix ? 16 * matrix : 64 * d, 4096));
    cube->probes = (int)gi_min(gi_max(cube->probes, 4 * matrix + 100 * d + 600), 2500 * (d + 2));

    /* The host's copy of the training points has room for two more axes, and for the weights. */
    int64_t results = gi_max(a->training_points * (d + 6) / 2 + 1, MOST_TASKS * GI_TALLIES);
    results = gi_max(results, gi_find_words(d) * 2 * GI_CLIMBS_AT_ONCE);
    const int64_t own = 2 * mixture + finds + vectors + matrix;
    GI_TRY(borrow(a, device, mixture + results, &a->job.mixture.words));
    GI_TRY(borrow(a, GI_CPU,
                  own + (int64_t)cube->goal.replicates * GI_TALLIES + (device != GI_CPU) * results,
                  &a->mixture.words));
    a->job.results = a->job.mixture.words + mixture;
    a->rival.words = a->mixture.words + mixture;
    a->finds = a->rival.words + mixture;
    a->vector = a->finds + finds;
    a->moments = a->vector + vectors;
    *tallies = (gi_tally *)(a->moments + matrix);
    a->results = device == GI_CPU ? a->job.results : *tallies + cube->goal.replicates;
    a->job.mixture.dimensions = a->mixture.dimensions = a->rival.dimensions = (int)d;

    /* The plain points have chosen to adapt, so these are others. One more replicate trains. */
    cube->goal.seed = ~cube->goal.seed;
    cube->goal.most = gi_max(cube->goal.most, TRAINING_INDICES);
    cube->goal.replicates++;
    gi_status status = cube->goal.is_sobol ? gi_cube_make_tables(a->batch->call, cube) : GI_OK;
    cube->goal.replicates--;
    return status;
}

gi_status gi_qmc_adapt(gi_batch *batch, const gi_cube_job *plain, int count, int64_t done) {
    gi_call *call = batch->call;
    const int mark = call->borrowed;
    gi_adaptation a = {.batch = batch, .job.cube = *plain};
    gi_tally *tallies;
    GI_TRY(prepare(&a, &tallies));
    for (int k = 0; k < count; k++) {
        gi_handover item;
        gi_batch_hold(batch, (double)(done + k) /
                                 (double)(plain->function.elements * plain->function.components));
        GI_TRY(gi_copy_bytes(GI_CPU, &item, call->device, plain->handed + k, sizeof item));
        GI_TRY(adapt_item(&a, plain, &item, tallies));
    }
    gi_call_release(call, mark);
    return gi_batch_read(batch, &plain->function);
}
