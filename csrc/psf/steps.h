/* The steps that make a volume. Each does the cells of a grid, in any order, on either processor.
 */
#ifndef GI_PSF_STEPS_H
#define GI_PSF_STEPS_H

#include "psf/harmonics.h"
#include "psf/pixels.h"
#include "psf/tangents.h"

typedef enum {
    GI_PHASES,
    GI_BESSELS,
    GI_HARMONICS,
    GI_DELIVER_ROUND,
    GI_DELIVER_MIRRORED,
    GI_MODULATE,
    GI_DELIVER_ROUND_TANGENT,
    GI_DELIVER_MIRRORED_TANGENT,
    GI_FIT,
    GI_FIT_SQUARES,
    GI_PINHOLE,
    GI_DETECT,
    GI_QUADRANT,
    GI_IMAGE,
    GI_MEASURE_QUADRANT, /* from here on, a cell takes a team */
    GI_MEASURE_IMAGE,
    GI_TOTAL,
} gi_psf_step;

/* Neighbouring rows of a quadrant read the same panels, so a block takes a tile of several. */
enum {
    GI_PSF_THREADS = 256,
    GI_TILE_COLUMNS = 32,
    GI_TILE_ROWS = GI_PSF_THREADS / GI_TILE_COLUMNS
};

typedef struct {
    gi_integrals_job integrals;
    gi_pixels_job pixels;
    int rows, columns; /* fewer than 2^31 cells */
} gi_psf_job;

GI_INLINE void gi_psf_do(const gi_psf_job *job, gi_psf_step step, int row, int column) {
    switch (step) {
    case GI_PHASES:
        gi_set_phase(&job->integrals, row, column);
        break;
    case GI_BESSELS:
        gi_spread_round(&job->integrals, row, column);
        break;
    case GI_HARMONICS:
        gi_spread_harmonics(&job->integrals, row, column);
        break;
    case GI_DELIVER_ROUND:
        gi_deliver_round(&job->integrals, row, column);
        break;
    case GI_DELIVER_MIRRORED:
        gi_deliver_mirrored(&job->integrals, false, row, column);
        break;
    case GI_MODULATE:
        gi_modulate(&job->integrals, row, column);
        break;
    case GI_DELIVER_ROUND_TANGENT:
        gi_deliver_round_tangent(&job->integrals, row, column);
        break;
    case GI_DELIVER_MIRRORED_TANGENT:
        gi_deliver_mirrored(&job->integrals, true, row, column);
        break;
    case GI_FIT:
        gi_profile_fit(&job->pixels.profile, row, column);
        break;
    case GI_FIT_SQUARES:
        gi_squares_fit(&job->pixels.squares, &job->pixels.profile, row, column);
        break;
    case GI_PINHOLE:
        gi_apply_pinhole(&job->pixels, row, column);
        break;
    case GI_DETECT:
        gi_apply_emission(&job->pixels, (int64_t)row * job->columns + column);
        break;
    case GI_QUADRANT:
        gi_write_quadrant(&job->pixels, row, column);
        break;
    case GI_IMAGE:
        gi_write_image(&job->pixels, row, column);
        break;
    case GI_MEASURE_QUADRANT:
        gi_measure_quadrant(&job->pixels, row, column);
        break;
    case GI_MEASURE_IMAGE:
        gi_measure_image(&job->pixels, row, column);
        break;
    case GI_TOTAL:
        gi_total_volume(&job->pixels, row);
        break;
    }
}

#ifndef __CUDACC_RTC__

/* A cell takes about `nanoseconds` on a core. */
gi_status gi_psf_run(int device, const gi_psf_job *job, gi_psf_step step, int rows, int columns,
                     double nanoseconds);

#endif
#endif
