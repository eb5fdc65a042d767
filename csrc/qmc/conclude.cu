/* Judges each item by its replicates, and either delivers it or lists it for another round. */
#define GI_ENCLOSES
#include "function.h"
#include "maths/warp.h"
#include "qmc/guard.h"

typedef struct {
    double value[PARTS], error;
    int status;
    bool is_hopeless; /* for plain points, though not for adapted ones */
} estimate;

/* A sample, in units of 2^exponent. */
GI_INLINE double height_of(double sample, double exponent) {
    return GI_IS_LOG ? gi_fn_exp(gi_fma(exponent, -GI_LN2, sample)) : sample;
}

/* A unit near the largest sample. If all are 0, it is near the most that the integrand could be. */
GI_INLINE double choose_exponent(const gi_cube_job *job, const gi_closure *closure,
                                 gi_bound *materialised, const gi_binned_sum *totals, int output) {
    double top = -INFINITY;
    for (int r = 0; r < job->goal.replicates; r++)
        top = gi_fmax(top, totals[r * GI_OUTPUTS + output].most);
    if (GI_IS_GUARDED && top == -INFINITY) {
        gi_region whole;
        whole.materialised = materialised;
        gi_region_set(&whole, 0, 1);
        gi_bound bounds[GI_OUTPUTS];
        gi_enclose_cube(&job->function, closure, &whole, bounds);
        top = bounds[output].hi;
    }
    return isfinite(top / GI_LN2) ? ceil(top / GI_LN2) : 0;
}

/* The replicates' mean and its confidence interval, for the value that `seen` starts to describe.
 */
GI_INLINE estimate summarise(const gi_cube_job *job, const gi_binned_sum *totals, samples *seen) {
    const int replicates = job->goal.replicates;
    estimate result = {{0}, 0, GI_FINE, false};
    seen->range = seen->spread = seen->size = 0;
    for (int p = 0; p < PARTS; p++) {
        const gi_binned_sum *own = totals + seen->first + p;
        double least = INFINITY, most = -INFINITY, inner_least = -INFINITY, inner_most = INFINITY;
        double first = gi_binned_mean(own, job->end, seen->exponent), shift = 0;
        GI_NO_UNROLL
        for (int r = 0; r < replicates; r++) {
            const gi_binned_sum *binned = own + r * GI_OUTPUTS;
            shift += gi_binned_mean(binned, job->end, seen->exponent) - first;
            least = gi_lesser(least, binned->least);
            most = gi_greater(most, binned->most);
            inner_least = gi_greater(inner_least, binned->least);
            inner_most = gi_lesser(inner_most, binned->most);
            result.status = gi_worse(result.status, binned->status);
        }
        result.value[p] = first + shift / replicates;
        seen->least[p] = height_of(least, seen->exponent);
        seen->most[p] = height_of(most, seen->exponent);
        seen->range += seen->most[p] - seen->least[p];
        seen->spread += (seen->most[p] - height_of(inner_most, seen->exponent)) +
                        (height_of(inner_least, seen->exponent) - seen->least[p]);
        seen->size = gi_greater(seen->size, gi_greater(seen->most[p], -seen->least[p]));
    }
    bool has_one_sign = PARTS == 1 && (seen->least[0] >= 0 || seen->most[0] <= 0);
    seen->mass = has_one_sign ? fabs(result.value[0]) * (double)job->end * replicates : INFINITY;
    double squares = 0;
    GI_NO_UNROLL
    for (int k = 0; k < replicates * PARTS && seen->size > 0; k++) {
        const gi_binned_sum *binned = totals + k / PARTS * GI_OUTPUTS + seen->first + k % PARTS;
        double mean = gi_binned_mean(binned, job->end, seen->exponent);
        double deviation = (mean - result.value[k % PARTS]) / seen->size;
        squares += deviation * deviation;
    }
    result.error = job->quantile * sqrt(squares / replicates / (replicates - 1)) * seen->size;
    return result;
}

/* The mean of the error that a value inherits from inner integrals. More points do not lower it. */
GI_INLINE double inherited_error(const gi_cube_job *job, const gi_binned_sum *totals,
                                 const samples *seen) {
    double sum = 0;
    GI_NO_UNROLL
    for (int r = 0; r < job->goal.replicates && GI_OUTPUTS > GI_VALUE_OUTPUTS; r++) {
        int output = GI_VALUE_OUTPUTS + seen->first / PARTS;
        sum += gi_binned_mean(totals + r * GI_OUTPUTS + output, job->end, seen->exponent);
    }
    return sum / job->goal.replicates;
}

enum { LEAST_ROOM = 4 }; /* adapting starts only while so many times the points are allowed */

GI_INLINE bool is_last_chance_to_adapt(const gi_cube_job *job) {
    return job->goal.adapts == GI_IF_NEEDED && job->end * LEAST_ROOM == job->goal.most;
}

/* Whether the guard searches, however large the error still is. */
GI_INLINE bool must_search(const gi_cube_job *job) {
    return job->end == job->goal.most || is_last_chance_to_adapt(job);
}

/* Whether the mass is concentrated, and the error will not fall to the tolerance in time. Its rate
 * is a hopeful one, the less so in many dimensions and while the points have not resolved the mass.
 * Adapted points need room for training, and do little for a very tight tolerance. For a sharp peak
 * they do so much that the time is only as long as they would take. */
GI_INLINE bool is_hopeless(const gi_cube_job *job, const samples *seen, double size, double error,
                           double missed, double tolerance) {
    const double count = sample_count(job), room = (double)job->goal.most / (double)job->end;
    if (count < GI_LEAST_PLAIN_POINTS || room < LEAST_ROOM)
        return false;
    if (is_last_chance_to_adapt(job) && missed > tolerance) /* a hidden mode stays hidden */
        return true;
    bool is_peaked = seen->mass < INFINITY ? seen->size * count > 16 * seen->mass
                                           : seen->spread > 0.05 * seen->range;
    bool is_unresolved = error + missed > 0.01 * size && tolerance * count * room >= 1e3 * size;
    double rate = 0.5 + gi_lesser((is_unresolved ? 2.0 : 6.0) / job->dimensions, 1);
    bool is_sharp = seen->size * count > 1000 * seen->mass && tolerance >= 1e-5 * size;
    double growth = is_sharp ? gi_within(job->patience / count, 2, room) : room;
    return (is_peaked || missed > 0) && error + missed > tolerance * gi_fn_power(growth, rate);
}

/* Estimates one value, and raises `wants_more` if it needs more points. */
GI_INLINE estimate judge(const gi_cube_job *job, const gi_closure *closure, gi_bound *materialised,
                         const gi_binned_sum *totals, samples *seen, bool guards,
                         bool *wants_more) {
    const gi_cube_goal *goal = &job->goal;
    estimate result = summarise(job, totals, seen);
    if (result.status >= GI_DIVERGENT)
        return result;
    double size =
        PARTS == 1 ? fabs(result.value[0]) : gi_fn_hypot(result.value[0], result.value[PARTS - 1]);
    double tolerance = gi_greater(gi_scale(goal->atol, -seen->exponent), goal->rtol * size);
    double rounding = 0x1p-47 * (GI_IS_LOG ? size * (1 + fabs(seen->exponent) / 16) : seen->size);
    double inherited = inherited_error(job, totals, seen);
    bool cancels = goal->atol == 0 && 2 * rounding <= goal->rtol * seen->size && !GI_IS_LOG &&
                   inherited <= 64 * rounding;
    rounding += inherited;
    double missed = 0, hopeless = must_search(job) ? INFINITY : tolerance + 2 * rounding;
    if (guards)
        result.error =
            widen(job, closure, materialised, seen, result.error + rounding, hopeless, &missed) -
            rounding;
    double noise = result.error + missed;
    int status = GI_FINE;
    if (goal->is_fixed) {
        status = missed > result.error + rounding ? GI_LIMIT : GI_FINE;
    } else if (!(noise + rounding <= tolerance)) {
        status = !(noise <= rounding) || 2 * rounding <= tolerance ? GI_LIMIT
                 : cancels                                         ? GI_FINE
                                                                   : GI_ROUNDOFF;
    }
    *wants_more = *wants_more || status == GI_LIMIT;
    result.is_hopeless = goal->adapts && status == GI_LIMIT &&
                         is_hopeless(job, seen, size, result.error, missed, tolerance);
    result.error = noise + rounding;
    result.status = gi_worse(result.status, status);
    return result;
}

GI_INLINE void deliver(const gi_cube_job *job, int64_t value, estimate result, double exponent) {
    bool is_lost = result.status >= GI_DIVERGENT;
    if (GI_IS_LOG) {
        result.value[0] = gi_fma(exponent, GI_LN2, gi_fn_log(result.value[0]));
        result.error = gi_fma(exponent, GI_LN2, gi_fn_log(result.error));
    }
    for (int p = 0; p < PARTS; p++)
        job->function.value[value * PARTS + p] = is_lost ? NAN : result.value[p];
    job->function.error[value] = is_lost ? INFINITY : result.error;
}

GI_INLINE void hand_over(const gi_cube_job *job, int number, uint64_t open, int status) {
    const gi_handover item = {open, number, GI_VALUE_OUTPUTS / PARTS, status};
    job->handed[gi_atomic_add(&job->function.counters->started, 1)] = item;
}

/* The guard is asked only when the replicates alone would end the item or some of its values, and
 * once before it is too late to adapt. */
GI_INLINE void conclude_item(const gi_cube_job *job, int number, gi_bound *materialised) {
    const gi_binned_sum *totals = job->totals + (int64_t)number * job->goal.replicates * GI_OUTPUTS;
    int64_t item = job->origin + number;
    gi_closure closure;
    int status = GI_FINE, prepared = gi_prepare(&job->function, item, &closure);
    if (job->goal.adapts == GI_ALWAYS && prepared < GI_DIVERGENT) {
        hand_over(job, number, ~(uint64_t)0, prepared);
        return;
    }
    bool adapts = false;
    GI_NO_UNROLL
    for (int pass = GI_IS_GUARDED && must_search(job); pass <= GI_IS_GUARDED; pass++) {
        bool wants_more = false;
        uint64_t open = 0;
        int finished = status = prepared;
        GI_NO_UNROLL
        for (int output = 0; output < GI_VALUE_OUTPUTS; output += PARTS) {
            samples seen;
            seen.first = output;
            seen.exponent =
                GI_IS_LOG ? choose_exponent(job, &closure, materialised, totals, output) : 0;
            estimate result = judge(job, &closure, materialised, totals, &seen,
                                    GI_IS_GUARDED && pass, &wants_more);
            deliver(job, (item * GI_VALUE_OUTPUTS + output) / PARTS, result, seen.exponent);
            status = gi_worse(status, result.status);
            adapts = adapts || result.is_hopeless;
            open |= (uint64_t)(result.status == GI_LIMIT) << output / PARTS % 64;
            finished = result.status == GI_LIMIT ? finished : gi_worse(finished, result.status);
        }
        if (adapts && status < GI_DIVERGENT) {
            if (pass < GI_IS_GUARDED && GI_VALUE_OUTPUTS > PARTS)
                continue;
            hand_over(job, number, open, finished);
            return;
        }
        if (wants_more && status < GI_DIVERGENT && job->end < job->goal.most) {
            job->unfinished[gi_atomic_add(&job->function.counters->outgrown, 1)] = number;
            return;
        }
    }
    gi_report_item(&job->function, item, status, job->end * job->goal.replicates);
}

GI_INLINE void conclude_items(const gi_cube_job *job, int64_t team) {
    gi_bound *materialised = (gi_bound *)(job->work + team * job->team_words);
    for (int64_t place = team; place < job->item_count; place += job->teams)
        if (!gi_cancelled(&job->function.cancel))
            conclude_item(job, gi_cube_item(job, place), materialised);
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_CUBE_THREADS)
    conclude(GI_ARGUMENT gi_cube_job job) {
    int64_t thread = gi_grid_rank(GI_CUBE_THREADS);
    if (thread < job.teams)
        conclude_items(&job, thread);
}

#else

GI_EXPORT void conclude(const void *job, int64_t team) {
    conclude_items(job, team);
}

#endif
