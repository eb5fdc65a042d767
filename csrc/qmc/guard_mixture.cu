/* The guard's share of adaptive importance sampling. It climbs to the modes before the mixture is
 * learnt, checks an estimate for what else could hide, and delivers it: see qmc/adapt.c. */
#define GI_ENCLOSES
#define GI_ADAPTS
#include "function.h"
#include "maths/warp.h"
#include "qmc/find.h"
#include "qmc/guard.h"

/* Each task climbs once for each part of the value. */
GI_INLINE void climb_task(const gi_adapt_job *job, const gi_closure *closure, int64_t task,
                          double *work) {
    const int64_t d = job->cube.dimensions;
    climb state, *c = &state;
    climb_prepare(c, &job->cube, closure, work);
    GI_NO_UNROLL
    for (int part = 0; part < 2; part++) {
        gi_find *find = (gi_find *)((double *)job->results + (2 * task + part) * gi_find_words(d));
        find->log_mass = -INFINITY;
        if (part == PARTS)
            break;
        c->output = job->value * PARTS + part;
        c->probes_left = job->cube.probes;
        const int start = job->first_start + (int)task, moves = job->moves;
        if (task >= job->starts)
            climb_start(c, job->first_term + task - job->starts, 0);
        else if (moves == 0)
            start_scattered(c, start, job->scattered_terms);
        else if (!start_beside(c, gi_component_of(&job->mixture, start / moves), start % moves,
                               moves))
            continue;
        climb_and_describe(c, find);
    }
}

/* The guard's view of a verdict's weights, or else of the integrand's own samples. */
GI_INLINE samples samples_of(const gi_adapt_job *job, const gi_verdict *verdict, bool weighs) {
    const double *most = verdict->all.of + (weighs ? GI_MOST : GI_MOST_SAMPLE);
    const double *minus_least = verdict->all.of + (weighs ? GI_MINUS_LEAST : GI_MINUS_LEAST_SAMPLE);
    samples seen = {job->value * PARTS, GI_IS_LOG ? job->exponent : 0, {0}, {0}, 0, 0, 0, INFINITY};
    if (GI_IS_LOG && !weighs && most[0] > -INFINITY)
        seen.exponent = ceil(most[0] / GI_LN2);
    for (int p = 0; p < PARTS; p++) {
        double ends[2] = {-minus_least[p], most[p]};
        for (int k = 0; k < 2; k++)
            ends[k] = weighs      ? gi_scale(ends[k], job->exponent - seen.exponent)
                      : GI_IS_LOG ? gi_fn_exp(gi_fma(seen.exponent, -GI_LN2, ends[k]))
                                  : ends[k];
        seen.least[p] = ends[0];
        seen.most[p] = ends[1];
        seen.range += ends[1] - ends[0];
        seen.size = gi_greater(seen.size, gi_greater(ends[1], -ends[0]));
    }
    return seen;
}

/* What the enclosure shows: blind samples, a region above them all, or a singularity. */
GI_INLINE double mass_by_bounds(const gi_adapt_job *job, const gi_closure *closure,
                                gi_bound *materialised, const gi_verdict *verdict) {
    const gi_cube_job *cube = &job->cube;
    samples seen = samples_of(job, verdict, false);
    const double unit = job->exponent - seen.exponent, error = gi_scale(verdict->error, unit);
    walk w;
    w.region.materialised = materialised;
    start_walk(&w, false);
    excess whole = look(cube, closure, &w.region, &seen);
    if (!(whole.doubt > 0))
        return 0;
    double mass = 0;
    bool searches = GI_DIMENSIONS > 0 && whole.at_most > seen.range;
    if (verdict->is_unsearched || seen.range <= 0x1p-46 * seen.size ||
        (searches && finds_missed_mass(cube, closure, &w, &seen, error)))
        mass = unseen_volume(cube) * gi_lesser(whole.at_most + seen.range, whole.doubt);
    /* In many dimensions any peak stands far above its samples, and no shell can be summed. */
    if (whole.at_most > 100 * seen.range &&
        (GI_HAS_POLES || (GI_DIMENSIONS > 0 && whole.at_most < INFINITY)))
        mass = gi_greater(mass_at_singularity(cube, closure, materialised, &seen, whole), mass);
    /* A tall peak does not round what lies at a face. */
    seen.size = gi_lesser(gi_scale(fabs(verdict->all.of[GI_SUM]), unit), seen.size);
    if (GI_HAS_POLES && diverges_at_face(cube, closure, materialised, &seen))
        mass = INFINITY;
    return gi_scale(mass, -unit);
}

/* What passes the weights at the transitions that are reached from one component's centre. The
 * plain one has the usual starts instead, and the rays of tables. */
GI_INLINE double mass_by_probes(const gi_adapt_job *job, const gi_closure *closure, double *work,
                                const gi_verdict *verdict, int component) {
    const samples own = samples_of(job, verdict, false);
    gi_region whole;
    whole.materialised = (gi_bound *)work;
    gi_region_set(&whole, 0, 1);
    if (!(look(&job->cube, closure, &whole, &own).doubt > 0))
        return 0;
    const samples seen = samples_of(job, verdict, true);
    const double unit = job->exponent - seen.exponent;
    double mass = 0;
#if GI_HAS_TRANSITIONS
    mass =
        mass_at_transitions(&job->cube, closure, work, &seen, 0, gi_scale(verdict->error, unit),
                            component ? gi_centre(gi_component_of(&job->mixture, component)) : 0);
#endif
    climb state, *c = &state;
    climb_prepare(c, &job->cube, closure, work);
    GI_NO_UNROLL
    for (int part = 0; GI_HAS_LOOKUPS && component == 0 && part < PARTS; part++) {
        c->output = seen.first + part;
        c->probes_left = job->cube.probes;
        climb_start(c, -1, 0);
        GI_NO_UNROLL
        for (int64_t k = 0; k < gi_min(c->probe.lookups, STARTS); k++)
            mass = gi_greater(mass_past_lookup(c, &seen, k), mass);
    }
    return gi_scale(mass, -unit);
}

/* The job's `end` counts the plain points, so unseen_volume is the most that it can be anywhere. */
GI_INLINE void check_task(const gi_adapt_job *job, const gi_closure *closure, int task,
                          double *work) {
    gi_verdict *verdict = (gi_verdict *)job->results;
    verdict->found[task] = task == 0 ? mass_by_bounds(job, closure, (gi_bound *)work, verdict)
                                     : mass_by_probes(job, closure, work, verdict, task - 1);
}

GI_INLINE void deliver(const gi_adapt_job *job) {
    const gi_function_job *function = &job->cube.function;
    const gi_verdict *verdict = (const gi_verdict *)job->results;
    const int64_t value = job->item * (GI_VALUE_OUTPUTS / PARTS) + job->value;
    for (int p = 0; p <= PARTS; p++) {
        double x = p < PARTS ? verdict->all.of[GI_SUM + p] : verdict->error + verdict->missed;
        x = GI_IS_LOG ? gi_fma(job->exponent, GI_LN2, gi_fn_log(x)) : gi_scale(x, job->exponent);
        if (verdict->all.of[GI_WORST_STATUS] >= GI_DIVERGENT)
            x = p < PARTS ? NAN : INFINITY;
        *(p < PARTS ? function->value + value * PARTS + p : function->error + value) = x;
    }
    if (verdict->nfev > 0)
        gi_report_item(function, job->item, verdict->status, verdict->nfev);
}

GI_INLINE void guard_tasks(const gi_adapt_job *job, int64_t team, double *work) {
    if (job->stage == GI_DELIVER) {
        deliver(job);
        return;
    }
    gi_closure closure;
    gi_prepare(&job->cube.function, job->item, &closure);
    GI_NO_UNROLL
    for (int64_t task = team; task < job->tasks; task += job->cube.teams) {
        if (gi_cancelled(&job->cube.function.cancel))
            return;
        if (job->stage == GI_CLIMB)
            climb_task(job, &closure, task, work);
        else if (GI_IS_GUARDED)
            check_task(job, &closure, (int)task, work);
    }
}

#ifdef __CUDACC_RTC__

enum { SHARED_WORDS = 5632 / (GI_CUBE_THREADS / GI_WARP) };

/* Climbs go their own ways, so each takes one thread of a warp. That waits for every load, so its
 * vectors are in shared memory if they fit. */
extern "C" __global__ void __launch_bounds__(GI_CUBE_THREADS)
    guard_mixture(GI_ARGUMENT gi_adapt_job job) {
    __shared__ double near[GI_CUBE_THREADS / GI_WARP][SHARED_WORDS];
    const int64_t team = gi_grid_rank(GI_CUBE_THREADS) / GI_WARP, words = job.cube.team_words;
    if (threadIdx.x % GI_WARP == 0 && team < job.cube.teams)
        guard_tasks(&job, team,
                    words <= SHARED_WORDS ? near[threadIdx.x / GI_WARP]
                                          : job.cube.work + team * words);
}

#else

GI_EXPORT void guard_mixture(const void *job, int64_t team) {
    const gi_cube_job *cube = job;
    guard_tasks(job, team, cube->work + team * cube->team_words);
}

#endif
