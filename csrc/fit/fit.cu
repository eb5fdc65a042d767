/* Fits of a user's model: see fit/job.h. */
#include "function.h"

#include "fit/method.h"
#include "fit/points.h"

#ifdef __CUDACC_RTC__
static_assert(sizeof(gi_fit_sums) == sizeof(double[GI_SUMS_WORDS(GI_PARAMETERS)]), "see fit/job.h");
static_assert(sizeof(gi_fit_state) <= sizeof(double[GI_STATE_WORDS(GI_PARAMETERS)]),
              "see fit/job.h");
#endif

GI_OUTLINE void deliver(const gi_fit_job *job, int64_t item, gi_fit_state *fit) {
    const gi_function_job *function = &job->function;
    const double *total = fit->sums.total, freedom = gi_degrees_of_freedom(fit);
    double *covariance = function->extra[GI_FIT_COVARIANCE] + item * GI_PARAMETERS * GI_PARAMETERS;
    const bool is_void = fit->status == GI_NOT_FINITE, is_scaled = !job->goal.is_absolute;
    GI_EACH_PARAMETER (j)
        function->value[item * GI_PARAMETERS + j] = is_void ? NAN : fit->p[j];
    function->extra[GI_FIT_COST][item] = is_void ? NAN : gi_greater(total[GI_COST], 0);
    if (is_void || fit->status == GI_DIVERGENT || fit->dependent || (is_scaled && freedom <= 0)) {
        GI_NO_UNROLL
        for (int k = 0; k < GI_PARAMETERS * GI_PARAMETERS; k++)
            covariance[k] = is_void ? NAN : INFINITY;
    } else {
        gi_write_inverse(fit->sums.matrix, is_scaled ? fit->scales.variance : 1, covariance);
    }
    if (!isfinite(total[GI_DATA_SIZE]))
        gi_raise(function, 1, GI_BAD_DATA);
    gi_report_item(function, item, fit->status, fit->iterations);
    if (job->phase == GI_FIT_STEP)
        gi_atomic_add(&function->counters->finished, 1);
}

/* Does a whole fit, or a round's work on a chunk or a fit. */
GI_INLINE void work_on(const gi_fit_job *job, int64_t place, gi_party party, gi_fit_room *room) {
    const int chunks = job->phase == GI_FIT_CHUNKS ? job->chunks : 1;
    const int64_t item = chunks > 1 ? (int)place / chunks : place, chunk = place - item * chunks;
    const int points = job->shape[0] * job->shape[1] * job->shape[2];
    const int first = chunks > 1 ? (int)(points * chunk / chunks) : 0;
    const int end = chunks > 1 ? (int)(points * (chunk + 1) / chunks) : points;
    gi_fit_state *fit = &room->fit, *const states = (gi_fit_state *)job->states;
    gi_sync_room(party);
    if (gi_owns_room(party) && job->round == 0)
        gi_fit_start(&job->function, item, fit);
    else if (gi_owns_room(party))
        *fit = states[item];
    gi_sync_room(party);
    if (fit->status != GI_UNFINISHED && (job->round > 0 || job->phase == GI_FIT_CHUNKS))
        return;
    for (int turn = 0; fit->status == GI_UNFINISHED; turn++) {
        gi_fit_evaluate(job, item, party, first, end, room);
        if (job->phase == GI_FIT_CHUNKS) {
            if (party.rank == 0)
                ((gi_fit_sums *)job->partials)[place] = room->sums;
            return;
        }
        if (gi_owns_room(party))
            gi_fit_advance(&job->goal, fit, &room->sums, room->work);
        gi_sync_room(party);
        if (job->phase == GI_FIT_STEP)
            break;
        if (turn % 32 == 31 && gi_party_any(party, gi_cancelled(&job->function.cancel)))
            return;
    }
    gi_party_sync(party); /* all have read the state */
    if (party.rank == 0 && job->phase == GI_FIT_STEP)
        states[item] = *fit;
    if (party.rank == 0 && fit->status != GI_UNFINISHED)
        deliver(job, item, fit);
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_WORK_THREADS,
                                             GI_HAS_WORKSPACE || GI_SHARES_TILE ? 1 : 8)
    fit(GI_ARGUMENT gi_fit_job job) {
#if GI_SHARES_TILE
    __shared__ /* the block is one warp */
#endif
        gi_fit_room room;
    const gi_party party = gi_party_of(job.threads);
    const int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const int shift = __ffs(job.threads) - 1;
    for (int64_t place = job.function.first + (thread >> shift); place < job.function.end;
         place += (int64_t)gridDim.x * blockDim.x >> shift) {
        work_on(&job, place, party, &room);
        if (GI_HAS_WORKSPACE && gi_party_any(party, gi_cancelled(&job.function.cancel)))
            return;
    }
}

#else

GI_EXPORT void fit(const void *argument, int64_t piece) {
    gi_fit_job job = *(const gi_fit_job *)argument;
    gi_function_job *function = &job.function;
    if (GI_HAS_WORKSPACE)
        function->work += piece * function->work_words * GI_LANES;
    gi_fit_room room;
    int64_t place = function->first + piece * function->piece;
    for (int64_t end = gi_min(place + function->piece, function->end); place < end; place++) {
        work_on(&job, place, gi_party_of(1), &room);
        if (GI_HAS_WORKSPACE && gi_cancelled(&function->cancel))
            return;
    }
}

#endif
