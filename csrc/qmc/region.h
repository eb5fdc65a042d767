/* A box within the unit cube, for the guard. In many dimensions all its axes but one have the same
 * range. Generated code includes this. */
#ifndef GI_QMC_REGION_H
#define GI_QMC_REGION_H

#include "function/bounds.h"
#include "qmc/job.h"

/* In many dimensions the first range is that of the axis `single`, and the second the others'. */
enum { GI_AXES = GI_DIMENSIONS > 0 ? GI_DIMENSIONS : 2 };

typedef struct {
    double start[GI_AXES], width[GI_AXES];
    int single;
    gi_bound *materialised;
} gi_region;

GI_INLINE void gi_region_set(gi_region *region, double start, double width) {
    region->single = 0;
    for (int axis = 0; axis < GI_AXES; axis++) {
        region->start[axis] = start;
        region->width[axis] = width;
    }
}

/* From the first point that could lie in the region to the last. */
GI_INLINE gi_bound gi_bound_coordinate(const gi_region *region, int64_t j) {
    int axis = GI_DIMENSIONS > 0 ? (int)j : j != region->single;
    double start = region->start[axis];
    return gi_bound_of(start + 0x1p-53, start + region->width[axis] - 0x1p-53, 0);
}

GI_INLINE gi_bound *gi_bound_materialised(const gi_region *region, int slot, int64_t position) {
    return region->materialised + position * GI_MATERIALISED + slot;
}

#endif
