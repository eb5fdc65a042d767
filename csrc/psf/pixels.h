/* The pixels of some planes of a stack of volumes: their peak or sum, and then their values.
 *
 * A round pupil's come from its profile, one quadrant for all four. Any other's are given as
 * images. A volume's total is known before anything is written, so the result is written once. */
#ifndef GI_PIXELS_H
#define GI_PIXELS_H

#include "maths/team.h"
#include "psf/squares.h"

#ifdef __CUDACC_RTC__
enum { GI_PIXEL_RUN = 1 };
#else
enum { GI_PIXEL_RUN = 32 }; /* pixels of a row that one step writes */
#endif

typedef enum { GI_AS_IT_IS, GI_BY_PEAK, GI_BY_SUM } gi_normalisation;

typedef struct {
    int pixels;
    int twice_centre; /* the optical axis is at half this index */
} gi_image_axis;

typedef struct {
    gi_image_axis x, y;
    int sub;      /* samples along each side of a pixel, or 0 for its exact mean */
    double pitch; /* in v */
    gi_normalisation normalisation;
    bool is_single;
    bool is_derivative; /* which may be negative, or above the total */

    int64_t depth; /* planes in a volume */
    int64_t first; /* of these planes, counted from the start of the first volume in `totals` */
    gi_profile profile;
    gi_squares squares; /* for exact means of the profile */
    double *images;
    /* What a volume's total is made from: `measures` for each plane. */
    double *measure;
    int measures;
    double *totals, *scales;
    char *out;

    /* A confocal microscope's emission, its v for a unit of the profile's, and its pinhole. */
    gi_profile emission;
    double emission_scale, pinhole;
} gi_pixels_job;

GI_INLINE int gi_quadrant_side(gi_image_axis axis) {
    return axis.twice_centre / 2 + 1;
}

/* The indices of the q-th pixels from the centre. There is no second if it is -1. */
GI_INLINE int gi_pixel_below(gi_image_axis axis, int q) {
    return axis.twice_centre / 2 - q;
}

GI_INLINE int gi_pixel_above(gi_image_axis axis, int q) {
    int index = (axis.twice_centre + 1) / 2 + q;
    return index < axis.pixels && index != gi_pixel_below(axis, q) ? index : -1;
}

/* Interpolation can leave a dark pixel a rounding error below 0. */
GI_INLINE double gi_not_negative(const gi_pixels_job *job, double value) {
    return value > 0 || job->is_derivative ? value : 0;
}

GI_INLINE void gi_sampled_mean(const gi_pixels_job *job, int group, int qx, int qy,
                               double *restrict mean) {
    const int sub = job->sub;
    double step = job->pitch / (2 * sub), weight = 1.0 / (sub * sub);
    int left = (2 * qx + job->x.twice_centre % 2 - 1) * sub + 1;
    int top = (2 * qy + job->y.twice_centre % 2 - 1) * sub + 1;
    double sum[GI_GROUP] = {0};
    for (int i = 0; i < sub; i++) {
        for (int j = 0; j < sub; j++) {
            double x = left + 2 * j, y = top + 2 * i;
            double v = sqrt(x * x + y * y) * step;
            gi_profile_add(&job->profile, group, v, weight, sum);
        }
    }
    for (int l = 0; l < GI_GROUP; l++)
        mean[l] = gi_not_negative(job, sum[l]);
}

/* The centre, in v, of the j-th square along the q-th pixel from the axis. */
GI_INLINE double gi_square_centre(const gi_pixels_job *job, gi_image_axis axis, int q, int j) {
    int start = (2 * q + axis.twice_centre % 2 - 1) * job->squares.across;
    return (start + 2 * j + 1) * (job->squares.side / 2);
}

/* Fills whole vectors of pixels, whose lanes past `count` repeat the last. */
GI_INLINE void gi_exact_means(const gi_pixels_job *job, int group, int qx, int qy, int count,
                              double (*restrict mean)[GI_GROUP]) {
    const gi_squares *squares = &job->squares;
    for (int q = 0; q < (count + GI_VECTOR - 1) / GI_VECTOR * GI_VECTOR; q++)
        for (int l = 0; l < GI_GROUP; l++)
            mean[q][l] = 0;
    for (int i = 0; i < squares->across; i++) {
        gi_square_row row;
        gi_square_row_at(squares, gi_square_centre(job, job->y, qy, i), &row);
        for (int q = 0; q < count; q += GI_VECTOR) {
            for (int j = 0; j < squares->across; j++) {
                gi_vector x = {0};
                for (int l = 0; l < GI_VECTOR; l++)
                    GI_LANE(x, l) =
                        gi_square_centre(job, job->x, qx + (int)gi_min(q + l, count - 1), j);
                gi_squares_add(squares, &job->profile, group, &row, &x, mean + q);
            }
        }
    }
    const double weight = 1.0 / (squares->across * squares->across);
    for (int q = 0; q < count; q++)
        for (int l = 0; l < GI_GROUP; l++)
            mean[q][l] = gi_not_negative(job, weight * mean[q][l]);
}

#ifndef __CUDACC_RTC__
void gi_exact_means_cpu(const gi_pixels_job *job, int group, int qx, int qy, int count,
                        double (*mean)[GI_GROUP]);
#endif

/* Gives a group's pixels in one run of a quadrant's row, up to `columns`. Returns how many. */
GI_INLINE int gi_run_means(const gi_pixels_job *job, int group, int run, int qy, int columns,
                           double (*restrict mean)[GI_GROUP]) {
    int qx = run * GI_PIXEL_RUN;
    int count = GI_PIXEL_RUN == 1 ? 1 : (int)gi_min(columns - qx, GI_PIXEL_RUN);
    if (job->sub > 0) {
        for (int j = 0; j < count; j++)
            gi_sampled_mean(job, group, qx + j, qy, mean[j]);
        return count;
    }
#ifdef __CUDACC_RTC__
    gi_exact_means(job, group, qx, qy, count, mean);
#else
    gi_exact_means_cpu(job, group, qx, qy, count, mean);
#endif
    return count;
}

GI_INLINE void gi_apply_pinhole(const gi_pixels_job *job, int group, int sample) {
    double mean[GI_GROUP] = {0}, r = sample * job->emission_scale;
    if (job->pinhole > 1e-100)
        gi_profile_add_disc(&job->emission, group, r, job->pinhole, mean);
    else
        gi_profile_add(&job->emission, group, r, 1, mean);
    int64_t length = job->profile.panels + GI_FILTER_REACH;
    for (int l = 0; l < GI_GROUP; l++)
        if (group * GI_GROUP + l < job->profile.planes)
            job->profile.samples[(group * GI_GROUP + l) * length + sample] *= mean[l];
}

/* The same for images, whose emission is already its mean over the pinhole. */
GI_INLINE void gi_apply_emission(const gi_pixels_job *job, int64_t sample) {
    job->images[sample] *= job->emission.samples[sample];
}

GI_INLINE int64_t gi_volume_of(const gi_pixels_job *job, int plane) {
    return (uint32_t)(job->first + gi_min(plane, job->profile.planes - 1)) / (uint32_t)job->depth;
}

/* How many pixels from the axis a group could pass the central pixel of its volume's middle plane.
 */
GI_INLINE int gi_reach_of_peak(const gi_pixels_job *job, int group) {
    int64_t volume = gi_volume_of(job, group * GI_GROUP);
    if (volume != gi_volume_of(job, group * GI_GROUP + GI_GROUP - 1))
        return 1 << 30;
    int64_t middle = volume * job->depth + job->depth / 2 - job->first;
    middle = gi_min(gi_max(middle, 0), job->profile.planes - 1);
    double centre[GI_VECTOR][GI_GROUP] = {{0}}, least = 0, reach = 0;
    gi_run_means(job, (int)middle / GI_GROUP, 0, 0, 1, centre);
    for (int l = 0; l < GI_GROUP; l++)
        least = l == middle % GI_GROUP ? centre[0][l] * (1 - 1e-9) : least;
    for (int panel = GI_TEAM_RANK; panel < job->profile.panels; panel += GI_TEAM_SIZE)
        for (int l = 0; l < GI_GROUP; l++)
            if (*gi_profile_at(&job->profile, group, panel, GI_PANEL_TERMS, l) >= least)
                reach = panel + 1;
    reach = gi_team_max(reach);
    return reach > 0 ? (int)fmin(reach / job->pitch + 2, 1 << 30) : 0;
}

/* A team measures every `measures`-th row of a group's quadrant. */
GI_INLINE void gi_measure_quadrant(const gi_pixels_job *job, int group, int part) {
    bool sums = job->normalisation == GI_BY_SUM;
    int reach = sums ? 1 << 30 : gi_reach_of_peak(job, group);
    int columns = (int)gi_min(gi_quadrant_side(job->x), reach);
    int rows =
        ((int)gi_min(gi_quadrant_side(job->y), reach) + job->measures - 1 - part) / job->measures;
    double total[GI_GROUP] = {0};
    int runs = (columns + GI_PIXEL_RUN - 1) / GI_PIXEL_RUN;
    for (int k = GI_TEAM_RANK; k < rows * runs; k += GI_TEAM_SIZE) {
        int run = k % runs, qy = k / runs * job->measures + part;
        double means[GI_PIXEL_RUN][GI_GROUP];
        int count = gi_run_means(job, group, run, qy, columns, means);
        for (int j = 0; j < count; j++) {
            const double *mean = means[j];
            double copies = (1 + (gi_pixel_above(job->x, run * GI_PIXEL_RUN + j) >= 0)) *
                            (1 + (gi_pixel_above(job->y, qy) >= 0));
            for (int l = 0; l < GI_GROUP; l++)
                total[l] = sums                 ? total[l] + copies * mean[l]
                           : mean[l] > total[l] ? mean[l]
                                                : total[l];
        }
    }
    GI_UNROLL
    for (int l = 0; l < GI_GROUP; l++) {
        double all = rows == 0 ? 0 : sums ? gi_team_sum(total[l]) : gi_team_max(total[l]);
        if (GI_TEAM_RANK == 0 && group * GI_GROUP + l < job->profile.planes)
            job->measure[(int64_t)(group * GI_GROUP + l) * job->measures + part] = all;
    }
}

/* A team's sum or maximum of `count` values, and of `first`. */
GI_INLINE double gi_pixels_total(const gi_pixels_job *job, const double *values, int64_t count,
                                 double first) {
    bool sums = job->normalisation == GI_BY_SUM;
    double total = GI_TEAM_RANK == 0 ? first : 0;
    for (int64_t k = GI_TEAM_RANK; k < count; k += GI_TEAM_SIZE)
        total = sums ? total + values[k] : values[k] > total ? values[k] : total;
    return sums ? gi_team_sum(total) : gi_team_max(total);
}

GI_INLINE void gi_measure_image(const gi_pixels_job *job, int plane, int part) {
    int64_t area = (int64_t)job->x.pixels * job->y.pixels;
    int64_t start = area * part / job->measures, end = area * (part + 1) / job->measures;
    double total = gi_pixels_total(job, job->images + plane * area + start, end - start, 0);
    if (GI_TEAM_RANK == 0)
        job->measure[(int64_t)plane * job->measures + part] = total;
}

/* A team takes these planes' measures into a volume's total. The scale is rounded up, so that a
 * peak comes to at least 1, where it is cut off. */
GI_INLINE void gi_total_volume(const gi_pixels_job *job, int volume) {
    int64_t start = volume * job->depth - job->first, from = gi_max(start, 0);
    int64_t count = (gi_min(start + job->depth, job->profile.planes) - from) * job->measures;
    double before = start < 0 && GI_TEAM_RANK == 0 ? job->totals[volume] : 0;
    double total = gi_pixels_total(job, job->measure + from * job->measures, count, before);
    if (GI_TEAM_RANK == 0) {
        job->totals[volume] = total;
        job->scales[volume] = total > 0 ? (1 + 0x1p-49) / total : 1;
    }
}

GI_INLINE double gi_normalise(const gi_pixels_job *job, double scale, double value) {
    double most = job->normalisation == GI_AS_IT_IS || job->is_derivative ? INFINITY : 1;
    return value * scale < most ? value * scale : most;
}

GI_INLINE double gi_scale_of(const gi_pixels_job *job, int64_t volume) {
    return job->normalisation == GI_AS_IT_IS ? 1 : job->scales[volume];
}

GI_INLINE void gi_store_pixel(const gi_pixels_job *job, bool is_single, int64_t at, double value) {
#ifdef __CUDACC_RTC__ /* past the cache, which the table needs */
    if (is_single)
        __stcs((float *)job->out + at, (float)value);
    else
        __stcs((double *)job->out + at, value);
#else
    if (is_single)
        ((float *)job->out)[at] = (float)value;
    else
        ((double *)job->out)[at] = value;
#endif
}

/* Writes `count` pixels from the q-th on, to both sides of the axis, in the row that starts `at`.
 */
GI_INLINE void gi_store_run(const gi_pixels_job *job, bool is_single, int64_t at, int q, int count,
                            const double *values) {
    int below = gi_pixel_below(job->x, q), above = (job->x.twice_centre + 1) / 2 + q;
    for (int j = 0; j < count; j++)
        gi_store_pixel(job, is_single, at + below - j, values[j]);
    for (int j = 0; j < count && j < job->x.pixels - above; j++)
        gi_store_pixel(job, is_single, at + above + j, values[j]);
}

GI_INLINE void gi_write_quadrant(const gi_pixels_job *job, int row, int run) {
    int group = row / gi_quadrant_side(job->y), qy = row % gi_quadrant_side(job->y);
    int qx = run * GI_PIXEL_RUN;
    double mean[GI_PIXEL_RUN][GI_GROUP];
    int count = gi_run_means(job, group, run, qy, gi_quadrant_side(job->x), mean);
    int64_t volume = gi_volume_of(job, group * GI_GROUP);
    int next = (int)((volume + 1) * job->depth - job->first); /* the next volume's first plane */
    double scale = gi_scale_of(job, volume);
    GI_UNROLL_ON_GPU
    for (int l = 0; l < GI_GROUP; l++) {
        int plane = group * GI_GROUP + l;
        if (plane == job->profile.planes)
            break;
        if (plane == next) {
            scale = gi_scale_of(job, ++volume);
            next += (int)job->depth;
        }
        double values[GI_PIXEL_RUN];
        for (int j = 0; j < count; j++)
            values[j] = gi_normalise(job, scale, mean[j][l]);
        for (int side = 0; side < 2; side++) {
            int y = side ? gi_pixel_above(job->y, qy) : gi_pixel_below(job->y, qy);
            int64_t at = ((int64_t)plane * job->y.pixels + y) * job->x.pixels;
            if (y >= 0 && job->is_single)
                gi_store_run(job, true, at, qx, count, values);
            else if (y >= 0)
                gi_store_run(job, false, at, qx, count, values);
        }
    }
}

GI_INLINE void gi_write_image(const gi_pixels_job *job, int plane, int pixel) {
    int64_t at = (int64_t)plane * job->x.pixels * job->y.pixels + pixel;
    double scale = gi_scale_of(job, gi_volume_of(job, plane)), value = job->images[at];
    gi_store_pixel(job, job->is_single, at, gi_normalise(job, scale, gi_not_negative(job, value)));
}

#endif
