/* What psf.localize does before and after its fits.
 *
 * A first guess is the template that correlates best with an image, among a grid of places at each
 * of some depths. Where another depth matches nearly as well, a rival fit starts there. The better
 * of the two is kept. Arrays of starts and of fits hold all first ones, and then all rivals. */
#ifndef GI_SPOTS_H
#define GI_SPOTS_H

#include "function/job.h"

enum {
    GI_SPOT_THREADS = 128,
    GI_SPOT_BLOCK = 12, /* templates that are matched at once: see gpuint/psf/_templates.py */
    GI_SPOT_TILE_ON_CPU = 8,
    GI_SPOT_LANES_ON_GPU = 4,
    GI_SPOT_TILE_ON_GPU = 32 * GI_SPOT_LANES_ON_GPU,
};

/* A thread matches some lanes of a tile, whose images interleave. */
#ifdef __CUDACC_RTC__
enum { GI_SPOT_TILE = GI_SPOT_TILE_ON_GPU, GI_SPOT_LANES = GI_SPOT_LANES_ON_GPU };
#else
enum { GI_SPOT_TILE = GI_SPOT_TILE_ON_CPU, GI_SPOT_LANES = GI_SPOT_TILE_ON_CPU };
#endif

enum { GI_SPOT_DEPTH = 2, GI_SPOT_PHOTONS, GI_SPOT_BACKGROUND, GI_SPOT_PARAMETERS };

typedef enum { GI_READ_SPOT, GI_MATCH_SPOTS, GI_GUESS_SPOT, GI_JUDGE_SPOT } gi_spot_step;

/* A template's pixels have a sum of 0 and a norm of 1, so its score ignores the background. */
typedef struct {
    double position[3];
    double twin;       /* another depth that looks like this one, or NaN */
    double norm, mean; /* of one photon's image, before that was done */
} gi_template;

typedef struct __attribute__((aligned(16))) {
    float weight[GI_SPOT_BLOCK];
} gi_template_pixels;

typedef struct __attribute__((aligned(16))) {
    float value[GI_SPOT_LANES];
} gi_spot_pixels;

typedef struct {
    float score;
    int number; /* of the template */
} gi_match;

/* A fit's background includes the floor and the lift, and so is positive. */
typedef struct {
    double floor; /* the least variance of a pixel */
    double lift;  /* stands for the variance, where none is given and pixels are negative */
    double mean;  /* of the pixels, with both added */
    double cost;  /* of the background alone */
} gi_spot_levels;

typedef struct {
    const char *data;
    gi_dtype dtype;
    int64_t stride[3];
} gi_spot_stack;

typedef struct {
    int64_t count, items; /* images, and the work of this step */
    gi_spot_levels *levels;

    int ny, nx, depths, blocks; /* the last for each depth */
    gi_spot_stack images, variance;
    const gi_template *templates;
    const gi_template_pixels *pixels; /* by depth, block and pixel */
    float *tiles;
    gi_match *matches; /* by depth and image */
    float *counts;     /* pixels with their variance added, which makes them nearly Poisson's */
    double *starts;

    const double *fitted, *covariance, *fit_cost;
    const int *fit_status;
    double origin[3], lower[3], upper[3]; /* of a fit's position, and where h's range ends */
    double depth_range;
    double *position, *photons, *background, *deviation, *cost;
    int *status;
} gi_spots_job;

GI_INLINE double gi_spot_pixel(const gi_spot_stack *stack, int64_t image, int y, int x) {
    const int64_t *stride = stack->stride;
    const char *at = stack->data + image * stride[0] + y * stride[1] + x * stride[2];
    return stack->dtype == GI_FLOAT64   ? gi_load(at, GI_FLOAT64)
           : stack->dtype == GI_FLOAT32 ? gi_load(at, GI_FLOAT32)
           : stack->dtype == GI_UINT16  ? gi_load(at, GI_UINT16)
                                        : gi_load_any(at, stack->dtype);
}

/* Fills an image's lane of its tile, its counts and its levels. The last tile is padded with 0. */
GI_INLINE void gi_read_spot(const gi_spots_job *job, int64_t image) {
    const int64_t size = (int64_t)job->ny * job->nx, lane = image % GI_SPOT_TILE;
    float *column = job->tiles + (image - lane) * size + lane;
    if (image >= job->count) {
        for (int64_t p = 0; p < size; p++)
            column[p * GI_SPOT_TILE] = 0;
        return;
    }
    double darkest = 0, sum = 0, least = INFINITY, most = 0, noise = 0;
    for (int y = 0, p = 0; y < job->ny; y++) {
        for (int x = 0; x < job->nx; x++, p++) {
            const double value = gi_spot_pixel(&job->images, image, y, x);
            const double variance = gi_spot_pixel(&job->variance, image, y, x);
            column[(int64_t)p * GI_SPOT_TILE] = (float)value;
            darkest = value < darkest ? value : darkest;
            least = variance < least ? variance : least;
            most = variance > most ? variance : most;
            sum += value;
            noise += variance;
        }
    }
    const double lift = most == 0 ? -darkest : 0;
    const double mean = least >= 0 && isfinite(noise) ? sum / (double)size + least + lift : NAN;
    const double level = gi_fmax(mean, 1e-6) - least - lift;
    double cost = 0;
    for (int y = 0, p = 0; y < job->ny; y++) {
        for (int x = 0; x < job->nx; x++, p++) {
            const double added =
                least == most ? least + lift : gi_spot_pixel(&job->variance, image, y, x);
            const float raised = column[(int64_t)p * GI_SPOT_TILE] + (float)added;
            const float count = raised < 0 ? 0 : raised, even = (float)(level + added);
            job->counts[image * size + p] = count;
            cost += (count > 0 ? count * logf(count / even) : 0) - (count - even);
        }
    }
    const gi_spot_levels levels = {least, lift, mean, cost};
    job->levels[image] = levels;
}

/* Finds the best template of one depth, for some lanes of a tile. */
GI_INLINE void gi_match_spots(const gi_spots_job *job, int64_t item) {
    enum { PARTS = GI_SPOT_TILE / GI_SPOT_LANES };
    const int size = job->ny * job->nx, part = (int)(item % PARTS);
    const int64_t tile = item / PARTS / job->depths, depth = item / PARTS % job->depths;
    const gi_spot_pixels *images = (const gi_spot_pixels *)job->tiles + tile * size * PARTS + part;
    float best[GI_SPOT_LANES];
    int number[GI_SPOT_LANES];
    for (int l = 0; l < GI_SPOT_LANES; l++)
        best[l] = (float)-INFINITY, number[l] = 0;
    for (int64_t block = depth * job->blocks; block < (depth + 1) * job->blocks; block++) {
        float scores[GI_SPOT_BLOCK][GI_SPOT_LANES] = {{0}};
        for (int64_t p = 0; p < size; p++) {
            const gi_spot_pixels pixel = images[p * PARTS];
            const gi_template_pixels weights = job->pixels[block * size + p];
            GI_UNROLL
            for (int t = 0; t < GI_SPOT_BLOCK; t++)
                for (int l = 0; l < GI_SPOT_LANES; l++)
                    scores[t][l] += weights.weight[t] * pixel.value[l];
        }
        GI_UNROLL
        for (int t = 0; t < GI_SPOT_BLOCK; t++) {
            for (int l = 0; l < GI_SPOT_LANES; l++) {
                number[l] = scores[t][l] > best[l] ? (int)block * GI_SPOT_BLOCK + t : number[l];
                best[l] = scores[t][l] > best[l] ? scores[t][l] : best[l];
            }
        }
    }
    for (int l = 0; l < GI_SPOT_LANES; l++) {
        const int64_t image = tile * GI_SPOT_TILE + (int64_t)part * GI_SPOT_LANES + l;
        const gi_match match = {best[l], number[l]};
        if (image < job->count)
            job->matches[depth * job->count + image] = match;
    }
}

/* The photons and the background are those of least squares, but positive. */
GI_INLINE void gi_set_start(const gi_spots_job *job, gi_match match, double mean, double *start) {
    const gi_template *own = &job->templates[match.number];
    const double photons = gi_fmax(match.score / own->norm, 1e-3 * mean);
    const double background = mean - photons * own->mean;
    for (int k = 0; k < 3; k++)
        start[k] = own->position[k] + job->origin[k];
    start[GI_SPOT_PHOTONS] = photons;
    start[GI_SPOT_BACKGROUND] = background < 0.03 * mean ? 0.03 * mean : background;
}

/* A rival is the second peak of the scores over depth, or else the best template's twin. */
GI_INLINE void gi_guess_spot(const gi_spots_job *job, int64_t image) {
    const gi_match *matches = job->matches + image;
    gi_match first = matches[0], second = {0, 0};
    bool has_peak = false;
    for (int64_t d = 0; d < job->depths; d++) {
        const gi_match match = matches[d * job->count];
        if ((d > 0 && matches[(d - 1) * job->count].score >= match.score) ||
            (d + 1 < job->depths && matches[(d + 1) * job->count].score > match.score))
            continue;
        if (has_peak && match.score > second.score)
            second = match.score > first.score ? first : match;
        first = !has_peak || match.score > first.score ? match : first;
        has_peak = true;
    }
    const double mean = job->levels[image].mean, twin = job->templates[first.number].twin;
    const bool is_close = second.score > 0.9f * first.score;
    double *start = job->starts + image * GI_SPOT_PARAMETERS;
    double *rival = start + job->count * GI_SPOT_PARAMETERS;
    gi_set_start(job, first, mean, start);
    gi_set_start(job, is_close ? second : first, mean, rival);
    if (!is_close) /* a start with NaN is not fitted */
        rival[GI_SPOT_DEPTH] = twin + job->origin[GI_SPOT_DEPTH];
}

/* Keeps the better fit. It is DIVERGENT if an even image is within 5.5 standard deviations of it
 * in likelihood, or the other fit is within 3 and lies elsewhere, or any depth would do. */
GI_INLINE void gi_judge_spot(const gi_spots_job *job, int64_t image) {
    enum { N = GI_SPOT_PARAMETERS };
    const int64_t rival = image + job->count;
    const bool is_rival = job->fit_cost[rival] < job->fit_cost[image];
    const int64_t own = is_rival ? rival : image, other = is_rival ? image : rival;
    const double *p = job->fitted + own * N;
    double deviation[N];
    for (int64_t k = 0; k < N; k++)
        job->deviation[image * N + k] = deviation[k] =
            sqrt(job->covariance[own * N * N + k * (N + 1)]);
    int status = job->fit_status[own];
    for (int k = 0; k < 3; k++) {
        job->position[image * 3 + k] = p[k] - job->origin[k];
        if (p[k] <= job->lower[k] || p[k] >= job->upper[k])
            status = gi_worse(status, GI_LIMIT);
    }
    const double apart = fabs(job->fitted[other * N + GI_SPOT_DEPTH] - p[GI_SPOT_DEPTH]);
    const bool is_ambiguous = job->fit_cost[other] < job->fit_cost[own] + 3.0 * 3.0 / 2 &&
                              apart > 4 * deviation[GI_SPOT_DEPTH];
    const gi_spot_levels levels = job->levels[image];
    const bool is_empty = levels.cost < job->fit_cost[own] + 5.5 * 5.5 / 2;
    if (is_empty || is_ambiguous || deviation[GI_SPOT_DEPTH] > job->depth_range)
        status = gi_worse(status, GI_DIVERGENT);
    job->photons[image] = p[GI_SPOT_PHOTONS];
    job->background[image] = p[GI_SPOT_BACKGROUND] - levels.floor - levels.lift;
    job->cost[image] = job->fit_cost[own];
    job->status[image] = status;
}

GI_INLINE void gi_spot_do(const gi_spots_job *job, gi_spot_step step, int64_t item) {
    if (step == GI_READ_SPOT)
        gi_read_spot(job, item);
    else if (step == GI_MATCH_SPOTS)
        gi_match_spots(job, item);
    else if (step == GI_GUESS_SPOT)
        gi_guess_spot(job, item);
    else
        gi_judge_spot(job, item);
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* Fills the levels, the counts and the starts. Only the two stacks may lie on another device. */
gi_status gi_guess_spots(gi_call *call, gi_spots_job *job, gi_array *images, gi_array *variance);

/* Fills the results, from the levels and the fits. */
gi_status gi_judge_spots(const gi_call *call, gi_spots_job *job);

#endif
#endif
