/* Stacks of volumes, and the fields behind them. Everything that is given lies on the host. */
#ifndef GI_VOLUME_H
#define GI_VOLUME_H

#include "psf/steps.h"

/* For a pupil with harmonics: a quadrant of the grid that holds an intensity, and the sum over t of
 * down[t] intensity across[t] that is wanted of it. */
typedef struct {
    gi_points grid;
    const double *across; /* the whole grid's columns, by terms, by columns */
    const double *down;   /* rows, by the whole grid's rows, by terms */
    int columns, rows, terms;
} gi_resampling;

/* Of the whole grid, or 0 if there is none. */
GI_INLINE int64_t gi_resampling_rows(const gi_resampling *r) {
    return r->grid.y ? 2 * r->grid.count / r->grid.columns : 0;
}

typedef struct {
    gi_aperture aperture;
    gi_tangents tangents; /* none for a confocal microscope */
    const gi_plane *plane;
    int64_t planes;

    /* Has the axes, sub, pitch, normalisation and depth; for a confocal microscope, the emission's
     * scale and the pinhole too. */
    gi_pixels_job pixels;

    gi_resampling to_pixels; /* gi_psf_fields takes its radii from this grid */

    /* For a confocal microscope, whose `aperture` is the excitation's. Else it has no rings. */
    gi_aperture emission;
    gi_resampling over_pinhole; /* onto the other's whole grid */

    /* Whether the intensity is squared, for two photons. It is then its own emission, with a scale
     * of one half, and has no tangents. */
    bool is_squared;

    bool gives_totals; /* whether `out` takes each volume's total, and not its pixels */
} gi_stack;

/* Points a stack at copies of its arrays on the call's device, unless that is the CPU. */
gi_status gi_stack_bring(gi_call *call, gi_stack *stack);

/* `out` is real, and holds the planes in C order, and then as many for each derivative. Those are
 * divided by their volume's total, as if that were constant. */
gi_status gi_psf_stack(gi_call *call, gi_stack *stack, gi_array *out);

/* `out` is complex128, with a channel, a plane and a radius as its axes. */
gi_status gi_psf_fields(gi_call *call, gi_stack *stack, double axial, gi_array *out);

#endif
