/* Draws points from one component of a mixture, and weighs the integrand's samples there. A team
 * keeps them for training, or else tallies them: see qmc/adapt_job.h. */
#define GI_ADAPTS
#include "function.h"
#define GI_MIXTURE_LANES GI_LANES
#define GI_MIXTURE_STRIDE GI_STEP
#include "qmc/adapt_job.h"

/* GI_LANES points, whose arrays of axes lie in the team's memory. */
typedef struct {
    double *z, *u, *work;
    double log_density[GI_LANES];
    double highest[GI_LANES], lowest[GI_LANES]; /* of the scores */
} batch;

GI_INLINE void draw(const gi_adapt_job *job, const gi_point *point, batch *b) {
    const int d = GI_DIMENSIONS > 0 ? GI_DIMENSIONS : job->cube.dimensions;
    const int64_t count = job->cube.end - job->cube.first;
    double in[GI_LANES], out[GI_LANES];
    GI_NO_UNROLL
    for (int j = 0; j < d; j++) {
        GI_EACH in[l] = gi_uniform(point, j, l);
        gi_fn_ndtri_lanes(out, in);
        GI_EACH b->z[GI_AT(j)] = out[l];
        if (job->stage == GI_TRAIN) {
            int64_t place = point->index - job->cube.first + point->lane;
            GI_EACH gi_training_axis(job->results, count, j)[place + l] = (float)out[l];
        }
    }
    gi_component_draw(gi_component_of(&job->mixture, job->component), d, b->z, b->log_density);
    const gi_mixture mixture = job->mixture;
    gi_mixture_density(&mixture, job->component, b->z, b->work, b->log_density);
    GI_EACH b->highest[l] = b->lowest[l] = 0;
    GI_NO_UNROLL
    for (int j = 0; j < d; j++) {
        GI_EACH {
            double z = b->z[GI_AT(j)];
            b->highest[l] = gi_greater(z, b->highest[l]);
            b->lowest[l] = gi_lesser(z, b->lowest[l]);
            in[l] = gi_greater(z, -GI_FARTHEST_SCORE);
        }
        gi_fn_ndtr_lanes(out, in);
        GI_EACH b->u[GI_AT(j)] = gi_lesser(out[l], 1 - 0x1p-53);
    }
}

/* The logarithms of the sizes of an output's weights. */
GI_INLINE void log_weights(const batch *b, const double *y, double *logs) {
    double sizes[GI_LANES];
    GI_EACH sizes[l] = fabs(y[l]);
    if (!GI_IS_LOG)
        gi_fn_log_lanes(logs, sizes);
    GI_EACH logs[l] = (GI_IS_LOG ? y[l] : logs[l]) - b->log_density[l];
}

GI_INLINE void weigh(const gi_adapt_job *job, const batch *b, const double *y, double *weights) {
    double logs[GI_LANES];
    log_weights(b, y, logs);
    GI_EACH logs[l] = gi_lesser(600, gi_fma(job->exponent, -GI_LN2, logs[l]));
    gi_fn_exp_lanes(weights, logs);
    GI_EACH weights[l] = GI_IS_LOG ? weights[l] : copysign(weights[l], y[l]);
}

GI_INLINE void keep(const gi_adapt_job *job, const gi_point *point, const batch *b,
                    const double *out) {
    const double *y = out + (int64_t)job->value * GI_PARTS * GI_LANES;
    double sizes[GI_LANES], logs[GI_LANES];
    GI_EACH sizes[l] = GI_PARTS == 1 ? y[l] : gi_fn_hypot(y[l], y[(GI_PARTS - 1) * GI_LANES + l]);
    log_weights(b, sizes, logs);
    double *kept = (double *)job->results + (point->index - job->cube.first + point->lane);
    GI_EACH kept[l] = logs[l] < INFINITY ? logs[l] : -INFINITY;
}

#define TALLY(k) tallies[(k) * GI_LANES + l]

/* Takes in the first `count` lanes. */
GI_INLINE void tally(const gi_adapt_job *job, const batch *b, const double *out, int count,
                     double *restrict tallies) {
    double weights[GI_LANES];
    for (int p = 0; p < GI_PARTS; p++) {
        const double *y = out + (int64_t)(job->value * GI_PARTS + p) * GI_LANES;
        weigh(job, b, y, weights);
        GI_EACH {
            const bool is_finite = (GI_IS_LOG ? y[l] : fabs(y[l])) < INFINITY;
            const bool is_low = b->lowest[l] < -GI_COARSE_SCORE;
            const bool is_high = b->highest[l] > GI_COARSE_SCORE;
            const bool counts = is_finite & (l < count), fails = !is_finite & (l < count);
            const bool is_beyond = is_high | (b->lowest[l] < 1 - GI_FARTHEST_SCORE);
            const double w = counts ? weights[l] : 0, none = -INFINITY;
            const double status = (fails & !is_low & !is_high) ? GI_NOT_FINITE : GI_FINE;
            TALLY(GI_SUM + p) += w;
            TALLY(GI_UPPER_EDGE) += is_beyond ? fabs(w) : 0;
            TALLY(GI_LOWER_EDGE) += is_low ? fabs(w) : 0;
            TALLY(GI_MOST + p) = gi_greater(counts ? w : none, TALLY(GI_MOST + p));
            TALLY(GI_MINUS_LEAST + p) = gi_greater(counts ? -w : none, TALLY(GI_MINUS_LEAST + p));
            TALLY(GI_MOST_SAMPLE + p) = gi_greater(counts ? y[l] : none, TALLY(GI_MOST_SAMPLE + p));
            TALLY(GI_MINUS_LEAST_SAMPLE + p) =
                gi_greater(counts ? -y[l] : none, TALLY(GI_MINUS_LEAST_SAMPLE + p));
            TALLY(GI_IS_EDGE_LOST) = gi_greater(fails & is_low, TALLY(GI_IS_EDGE_LOST));
            TALLY(GI_WORST_STATUS) = gi_greater(status, TALLY(GI_WORST_STATUS));
        }
    }
#if GI_OUTPUTS > GI_VALUE_OUTPUTS
    weigh(job, b, out + (int64_t)(GI_VALUE_OUTPUTS + job->value) * GI_LANES, weights);
    GI_EACH TALLY(GI_INHERITED) += l < count && weights[l] > 0 ? weights[l] : 0;
#endif
}

GI_INLINE void close_tally(const double *tallies, gi_tally *total) {
    GI_UNROLL_ON_GPU
    for (int k = 0; k < GI_TALLIES; k++) {
        double all = k < GI_MOST ? 0 : -INFINITY;
        GI_EACH all = k < GI_MOST ? all + TALLY(k) : gi_greater(TALLY(k), all);
#ifdef __CUDACC_RTC__
        all = k < GI_MOST ? gi_warp_sum(all) : gi_warp_max(all);
#endif
        if (GI_FIRST_LANE == 0)
            total->of[k] = all;
    }
}

/* Training takes the replicate after the last, and whole steps. */
GI_INLINE void sample_share(const gi_adapt_job *job, const gi_closure *closure, int64_t task,
                            double *work) {
    const gi_cube_job *cube = &job->cube;
    const int replicate =
        job->stage == GI_TRAIN ? cube->goal.replicates : (int)(task / cube->shares);
    const int64_t first = cube->first + task % cube->shares * cube->share_points;
    const int64_t end = gi_min(first + cube->share_points, cube->end);
    const int64_t axes = (int64_t)cube->dimensions * GI_STEP;
    double *own = work + gi_sampling_words(cube), tallies[GI_TALLIES * GI_LANES];
    GI_UNROLL_ON_GPU
    for (int k = 0; k < GI_TALLIES; k++)
        GI_EACH TALLY(k) = k < GI_MOST ? 0 : -INFINITY;
    int failed[GI_LANES] = {0};
    gi_point point;
    gi_point_start(cube, &point, replicate, first, work);
    point.mapped = own;
    GI_NO_UNROLL
    while (point.index < end && !gi_warp_any(gi_cancelled(&cube->function.cancel))) {
        for (int at = 0; at < GI_OWN_LANES; at += GI_LANES) {
            double out[GI_OUTPUTS * GI_LANES];
            batch b;
            point.lane = GI_FIRST_LANE + at;
            b.u = own + point.lane;
            b.z = b.u + axes;
            b.work = b.z + axes;
            draw(job, &point, &b);
            gi_sample_cube(&cube->function, closure, &point, out, failed);
            if (job->stage == GI_TRAIN)
                keep(job, &point, &b, out);
            else
                tally(job, &b, out, (int)(end - point.index) - point.lane, tallies);
        }
        gi_point_advance(cube, &point, point.index + GI_STEP);
    }
    GI_EACH TALLY(GI_WORST_STATUS) = gi_greater(failed[l], TALLY(GI_WORST_STATUS));
    if (job->stage != GI_TRAIN)
        close_tally(tallies, (gi_tally *)job->results + task);
}

GI_INLINE void sample_shares(const gi_adapt_job *job, int64_t team) {
    gi_closure closure;
    gi_prepare(&job->cube.function, job->item, &closure);
    for (int64_t task = team; task < job->tasks; task += job->cube.teams)
        sample_share(job, &closure, task, job->cube.work + team * job->cube.team_words);
}

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(GI_CUBE_THREADS)
    sample_mixture(GI_ARGUMENT gi_adapt_job job) {
    int64_t team = gi_grid_rank(GI_CUBE_THREADS) / GI_STEP;
    if (team < job.cube.teams)
        sample_shares(&job, team);
}

#else

GI_EXPORT void sample_mixture(const void *job, int64_t team) {
    sample_shares(job, team);
}

#endif
