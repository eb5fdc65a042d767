/* The threads that guard one region together: one alone, or a GPU's warp.
 *
 * The threads of a warp all run the same code on the same data, which costs no more than one. So
 * they exchange values, by warp shuffles, only where they share out a loop. */
#ifndef GI_FUNCTION_CREW_H
#define GI_FUNCTION_CREW_H

#include "maths/warp.h"

/* A kernel that gives a warp to each panel of the outermost integral defines this as 1. */
#ifndef GI_PANELS_BY_WARPS
#define GI_PANELS_BY_WARPS 0
#endif

/* And one that gives a warp to each of their samples, and so to an inner integral, this too. */
#ifndef GI_SAMPLES_BY_WARPS
#define GI_SAMPLES_BY_WARPS 0
#endif

typedef struct {
    int rank, size;
} gi_crew;

#ifdef __CUDACC_RTC__

GI_INLINE gi_crew gi_crew_of(bool is_warp) {
    gi_crew crew = {is_warp ? (int)threadIdx.x % GI_WARP : 0, is_warp ? GI_WARP : 1};
    return crew;
}

/* A constant false in a kernel that has no such crews, so that their shuffles compile away. */
GI_INLINE bool gi_crew_is_warp(gi_crew crew) {
    return GI_PANELS_BY_WARPS && crew.size > 1;
}

/* Gives each thread all the `values`, of which it has computed the one at its rank. */
GI_INLINE void gi_crew_gather(gi_crew crew, double *values, int count) {
    if (!gi_crew_is_warp(crew))
        return;
    const double own = crew.rank < count ? values[crew.rank] : 0;
    GI_NO_UNROLL
    for (int i = 0; i < count; i++)
        values[i] = __shfl_sync(GI_ALL_LANES, own, i);
}

/* NaN counts as infinite. */
GI_INLINE double gi_crew_max(gi_crew crew, double value) {
    value = isnan(value) ? INFINITY : value;
    return gi_crew_is_warp(crew) ? gi_warp_max(value) : value;
}

GI_INLINE double gi_crew_sum(gi_crew crew, double value) {
    return gi_crew_is_warp(crew) ? gi_warp_sum(value) : value;
}

#else

GI_INLINE gi_crew gi_crew_of(bool is_warp) {
    (void)is_warp;
    gi_crew crew = {0, 1};
    return crew;
}

#define gi_crew_gather(crew, values, count) (void)0
#define gi_crew_max(crew, value) (value)
#define gi_crew_sum(crew, value) (value)

#endif
#endif
