/* The transpose of the trapezoidal rule, which is its gradient by the samples: each sample gets its
 * line's number times its own weight. */
#ifndef GI_SPREAD_H
#define GI_SPREAD_H

#include "runtime/element.h"

enum { GI_SPREAD_THREADS = 256 };

/* A sample's indices before the axis, along it and after it. */
typedef struct {
    int64_t outer, along, inner;
} gi_spread_place;

typedef struct {
    char *out;                   /* in C order, and on a GPU aligned to 16 bytes */
    const char *lines;           /* a number for each, in C order */
    const char *x;               /* NULL for even steps */
    gi_dtype dtype;              /* of all three: GI_FLOAT32 or GI_FLOAT64 */
    int64_t size, length, width; /* `width` samples follow the axis */
    double dx;
    gi_spread_place leap; /* from one of a GPU thread's turns to its next */
} gi_spread_job;

GI_INLINE gi_spread_place gi_spread_locate(const gi_spread_job *job, int64_t index) {
    int64_t row = index / job->width;
    gi_spread_place place = {row / job->length, row % job->length, index % job->width};
    return place;
}

/* Half the distance between the neighbours of sample i, which at an end is its own neighbour. */
GI_INLINE double gi_spread_weight(const gi_spread_job *job, int64_t i, gi_dtype dtype) {
    int64_t low = gi_max(i - 1, 0), high = gi_min(i + 1, job->length - 1);
    if (!job->x)
        return high - low == 2 ? job->dx : high > low ? job->dx / 2 : 0;
    const int64_t size = gi_dtype_size(dtype);
    return gi_load_difference(job->x + high * size, job->x + low * size, dtype) / 2;
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"

/* `lines` has the shape of `out`, but is 1 long on the axis. `x` is NULL or a vector. All have one
 * type, float32 or float64. */
gi_status gi_sampled_spread(gi_call *call, gi_array out, gi_array lines, int axis, double dx,
                            gi_array *x);

#endif
#endif
