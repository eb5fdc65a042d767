/* Whether the integral diverges at a place. For qmc/singularity.h.
 *
 * A term may diverge and yet have little mass as far as float64 reaches, so this goes by its order
 * alone: a pole r^-p in k axes diverges if p >= k. Differences of the integrand at distances in a
 * geometric series give p, whatever the term's coefficient and the background. */
#ifndef GI_QMC_DIVERGENCE_H
#define GI_QMC_DIVERGENCE_H

#include "qmc/look.h"

#define PINNED 0x1p-52 /* the width of an axis whose one place stands for all of it */

enum { ORDERS = 3, OCTAVES = 4 }; /* estimates of p, and how far apart they are taken */

/* Narrows an axis to one place in its middle, off any plane of symmetry. */
GI_INLINE void pin(gi_region *region, int axis) {
    region->start[axis] += region->width[axis] * (0.47 + 0.003 * axis);
    region->width[axis] = PINNED;
}

/* Closes in on the start of `pole` along the axes that are bits of `axes`, from the `side` of the
 * cube's middle, which is 1, or from the other. The other axes stay at the start of `rest`.
 * Rounding noise may grow as fast as a pole, but has no steady order. */
GI_OUTLINE bool diverges_at(const gi_cube_job *job, const gi_closure *closure,
                            const gi_region *pole, const gi_region *rest, const samples *seen,
                            int axes, int side) {
    gi_region point = *rest;
    double height = 0, rise = 0, first = 0, deficit = 0;
    GI_NO_UNROLL
    for (int k = 0; k < ORDERS + 2; k++) {
        int count = 0;
        GI_NO_UNROLL
        for (int j = 0; j < GI_AXES; j++) {
            double inward = 0.5 - pole->start[j];
            double distance = copysign(gi_scale(19 + j, -27 - OCTAVES * k), inward);
            distance *= fabs(inward) < 0.5 - 0x1p-20 ? side : 1;
            point.start[j] = axes >> j & 1 ? pole->start[j] + distance : rest->start[j];
            point.width[j] = PINNED;
            count += axes >> j & 1;
        }
        double last_rise = rise, next = look(job, closure, &point, seen).low;
        rise = next - height;
        height = next;
        if (k < 2)
            continue;
        if (!(rise / last_rise > 1 && fabs(last_rise) > 0x1p-46 * seen->size))
            return false;
        deficit = count - gi_fn_log(rise / last_rise) / (OCTAVES * GI_LN2);
        first = k == 2 ? deficit : first;
        if (!(fabs(deficit - first) < 0.15))
            return false;
    }
    /* A factor |log r|^-q leaves a deficit of q / |log r|, and still diverges if q <= 1. */
    double q = (ORDERS - 1) * OCTAVES * GI_LN2 / (1 / deficit - 1 / first);
    return deficit < 0.005 || (deficit < 0.07 && q > 0 && q < 1.3);
}

/* Tries each face of the cube and the ends of its diagonal, where a weak pole may lie beside a
 * stronger one that is integrable. */
GI_INLINE bool diverges_at_face(const gi_cube_job *job, const gi_closure *closure,
                                gi_bound *materialised, const samples *seen) {
    gi_region rest, pole;
    rest.materialised = materialised;
    gi_region_set(&rest, 0, 1);
    GI_NO_UNROLL
    for (int j = 0; j < GI_AXES; j++)
        pin(&rest, j);
    const int faces = GI_DIMENSIONS > 0 ? GI_AXES : (int)gi_min(job->dimensions, job->looks / 2);
    GI_NO_UNROLL
    for (int k = 0; k < 2 * (faces + (GI_DIMENSIONS > 1)); k++) {
        int axes = GI_DIMENSIONS == 0 ? 1 : k / 2 < faces ? 1 << k / 2 : (1 << GI_AXES) - 1;
        rest.single = GI_DIMENSIONS == 0 ? k / 2 : 0;
        gi_region_set(&pole, k % 2, 0);
        if (diverges_at(job, closure, &pole, &rest, seen, axes, 1))
            return true;
    }
    return false;
}

/* Tries a region that has been cut down to a singularity: its thin axes together, each alone, and
 * all but each, since one factor of a product may diverge where the whole seems not to. */
GI_INLINE bool diverges_within(const gi_cube_job *job, const gi_closure *closure, gi_region pole,
                               const samples *seen) {
    gi_region rest = pole;
    int thin = 0;
    GI_NO_UNROLL
    for (int j = 0; j < GI_AXES; j++) {
        double start = pole.start[j], width = pole.width[j];
        bool is_thin = width != PINNED && width < 0x1p-40;
        thin |= is_thin << j;
        pole.start[j] = start == 0 ? 0 : start + width == 1 ? 1 : start + width / 2;
        rest.start[j] += is_thin ? copysign(0x1p-10, 0.5 - start) : width == PINNED ? 0 : width / 2;
    }
    GI_NO_UNROLL
    for (int k = -1; k < 2 * GI_AXES; k++) {
        int axes = thin & (k < 0 ? thin : k % 2 ? 1 << k / 2 : ~(1 << k / 2));
        GI_NO_UNROLL
        for (int side = -1; side <= 1 && axes != 0 && (k < 0 || axes != thin); side += 2)
            if (diverges_at(job, closure, &pole, &rest, seen, axes, side))
                return true;
    }
    return false;
}

#endif
