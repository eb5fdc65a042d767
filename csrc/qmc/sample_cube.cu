/* Makes points, evaluates the integrand and sums it, a share to a team: see qmc/job.h. */
#include "function.h"
#include "qmc/point.h"

/* Each lane has these for each output. With logarithms, the sum is in units of 2^exponent. */
enum { SUM, LEAST, MOST, EXPONENT };

#define IS_FEW (GI_OUTPUTS <= GI_FEW_OUTPUTS)
enum { ROW = IS_FEW && GI_OWN_LANES == 1 ? 1 : GI_STEP, ROWS = GI_SUM_ROWS * ROW };

#ifdef __CUDACC_RTC__
#define FOR_OUTPUTS _Pragma("unroll") for (int k = 0; k < GI_OUTPUTS; k++)
#else
#define FOR_OUTPUTS for (int k = 0; k < GI_OUTPUTS; k++)
#endif

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): a count is at most GI_LANES

/* Turns logarithms into terms, after raising the unit of any lane whose term would be too large. */
GI_INLINE void exponentiate(double *restrict terms, const double *restrict y, double *restrict sums,
                            int count) {
    double *exponent = sums + EXPONENT * ROW, excess[GI_LANES];
    int64_t large = 0;
    GI_EACH {
        excess[l] = gi_fma(exponent[l], -GI_LN2, y[l]);
        large += excess[l] > 200;
    }
    for (int l = 0; large > 0 && l < count; l++) {
        if (excess[l] > 200) {
            double raised = ceil(y[l] / GI_LN2);
            sums[SUM * ROW + l] = gi_scale(sums[SUM * ROW + l], exponent[l] - raised);
            exponent[l] = raised;
            excess[l] = gi_minimum(gi_fma(raised, -GI_LN2, y[l]), 200);
        }
    }
    gi_fn_exp_lanes(terms, excess);
}

GI_INLINE void take_in(double *restrict sums, const double *restrict y, int count) {
    double terms[GI_LANES];
    if (GI_IS_LOG)
        exponentiate(terms, y, sums, count);
    for (int l = 0; l < count; l++) {
        double least = sums[LEAST * ROW + l], most = sums[MOST * ROW + l];
        sums[SUM * ROW + l] += GI_IS_LOG ? terms[l] : y[l];
        sums[LEAST * ROW + l] = y[l] < least ? y[l] : least;
        sums[MOST * ROW + l] = y[l] > most ? y[l] : most;
    }
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

GI_INLINE double combine(int row, double a, double b) {
    return row == SUM ? a + b : row == LEAST ? (a < b ? a : b) : (a > b ? a : b);
}

/* Combines a row over the lanes of a step, in the same order on either processor. */
GI_INLINE double over_lanes(const double *sums, int row) {
    double lanes[GI_OWN_LANES];
    for (int l = 0; l < GI_OWN_LANES; l++)
        lanes[l] = sums[row * ROW + l];
    GI_UNROLL
    for (int half = GI_STEP / 2; half > 0; half /= 2)
#ifdef __CUDACC_RTC__
        lanes[0] = combine(row, lanes[0], __shfl_xor_sync(GI_ALL_LANES, lanes[0], half));
#else
        for (int l = 0; l < half; l++)
            lanes[l] = combine(row, lanes[l], lanes[l + half]);
#endif
    return lanes[0];
}

GI_OUTLINE void enter(gi_binned_sum *total, double sum, double exponent, double least, double most,
                      int status) {
    gi_binned_sum run = gi_binned_of(sum, exponent, least, most);
    run.status = gi_worse(run.status, status);
    *total = gi_binned_merge(*total, run);
}

GI_INLINE void close_run(gi_binned_sum *total, double *sums, int status) {
    double exponent = GI_IS_LOG ? over_lanes(sums, EXPONENT) : 0;
    for (int l = 0; GI_IS_LOG && l < GI_OWN_LANES; l++)
        sums[SUM * ROW + l] = gi_scale(sums[SUM * ROW + l], sums[EXPONENT * ROW + l] - exponent);
    double sum = over_lanes(sums, SUM), least = over_lanes(sums, LEAST);
    double most = over_lanes(sums, MOST);
    if (GI_FIRST_LANE == 0)
        enter(total, sum, exponent, least, most, status);
}

/* Sums the next `count` points into each output's total. */
GI_INLINE void sum_run(const gi_cube_job *job, const gi_closure *closure, gi_point *point,
                       int count, double *sums, gi_binned_sum *totals) {
    FOR_OUTPUTS
    for (int l = 0; l < GI_OWN_LANES; l++) {
        sums[k * ROWS + SUM * ROW + l] = 0;
        sums[k * ROWS + LEAST * ROW + l] = INFINITY;
        sums[k * ROWS + MOST * ROW + l] = -INFINITY;
        sums[k * ROWS + EXPONENT * ROW + l] = -1e308;
    }
    int failed[GI_LANES] = {0};
    GI_NO_UNROLL
    for (uint32_t done = GI_STEP;; done += GI_STEP, count -= GI_STEP) {
        for (int at = 0; at < GI_OWN_LANES && GI_FIRST_LANE + at < count; at += GI_LANES) {
            double out[GI_OUTPUTS * GI_LANES];
            point->lane = GI_FIRST_LANE + at;
            gi_sample_cube(&job->function, closure, point, out, failed);
            FOR_OUTPUTS {
                if (GI_LANES == 1 || point->lane + GI_LANES <= count)
                    take_in(sums + k * ROWS + at, out + k * GI_LANES, GI_LANES);
                else
                    take_in(sums + k * ROWS + at, out + k * GI_LANES, count - point->lane);
            }
        }
        if (count <= GI_STEP)
            break;
        gi_point_advance(job, point, done); /* a run is aligned, and 32 bits are the faster */
    }
    gi_point_advance(job, point, point->index + GI_STEP);
    int status = GI_FINE;
    GI_EACH status = gi_worse(status, failed[l]);
    for (int worse = GI_FINE + 1; GI_NESTS && worse < GI_STATUSES; worse++)
        status = gi_warp_any(status >= worse) ? gi_worse(status, worse) : status;
    FOR_OUTPUTS close_run(totals + k, sums + k * ROWS, status);
}

/* A stream's only share goes straight into its totals. */
GI_INLINE void sum_share(const gi_cube_job *job, int share, double *work) {
    int stream = share / (int)job->shares, replicates = job->goal.replicates;
    bool is_only = job->shares == 1;
    gi_binned_sum *totals =
        is_only ? gi_cube_totals(job, stream) : job->parts + (int64_t)share * GI_OUTPUTS;
    for (int k = 0; k < GI_OUTPUTS && GI_FIRST_LANE == 0 && (!is_only || job->first == 0); k++)
        totals[k] = gi_binned_empty();

    gi_closure closure;
    gi_prepare(&job->function, job->origin + gi_cube_item(job, stream / replicates), &closure);
    int64_t first = job->first + share % (int)job->shares * job->share_points;
    int64_t end = gi_min(first + job->share_points, job->end);
    gi_point point;
    gi_point_start(job, &point, stream % replicates, first, work);
    double few[IS_FEW ? GI_OUTPUTS * ROWS : 1];
    double *sums = IS_FEW ? few : work + gi_coordinate_words(job) + GI_FIRST_LANE;
    while (point.index < end && !gi_warp_any(gi_cancelled(&job->function.cancel))) {
        int count = (int)gi_min(gi_run_length(job, point.index), end - point.index);
        sum_run(job, &closure, &point, count, sums, totals);
    }
}

GI_INLINE void sum_shares(const gi_cube_job *job, int64_t team) {
    int64_t shares = job->shares * job->item_count * job->goal.replicates;
    for (int64_t share = team; share < shares; share += job->teams)
        sum_share(job, (int)share, job->work + team * job->team_words);
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_CUBE_THREADS)
    sample_cube(GI_ARGUMENT gi_cube_job job) {
    int64_t team = gi_grid_rank(GI_CUBE_THREADS) / GI_STEP;
    if (team < job.teams)
        sum_shares(&job, team);
}

#else

GI_EXPORT void sample_cube(const void *job, int64_t team) {
    sum_shares(job, team);
}

#endif
