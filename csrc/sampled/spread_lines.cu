/* The transpose of the trapezoidal rule. It only writes, so a thread stores 16 bytes at a time, and
 * finds its next place by carries: a division would cost more than the store.
 *
 * variant REAL: float double
 */
#include "maths/warp.h"
#include "sampled/spread.h"

enum { TOGETHER = 16 / sizeof(REAL) };

struct alignas(16) vector {
    REAL values[TOGETHER];
};

GI_INLINE void advance(const gi_spread_job *job, gi_spread_place *at, gi_spread_place by) {
    at->inner += by.inner;
    const bool ends_row = at->inner >= job->width;
    at->inner -= ends_row ? job->width : 0;
    at->along += by.along + ends_row;
    const bool ends_line = at->along >= job->length;
    at->along -= ends_line ? job->length : 0;
    at->outer += by.outer + ends_line;
}

GI_INLINE REAL weight_of(const gi_spread_job *job, int64_t i) {
    return (REAL)gi_spread_weight(job, i, sizeof(REAL) == 4 ? GI_FLOAT32 : GI_FLOAT64);
}

/* The samples from a place on, of which `count` exist. */
GI_INLINE void compute(const gi_spread_job *job, gi_spread_place at, int64_t count, REAL *values) {
    const REAL *lines = (const REAL *)job->lines, *x = (const REAL *)job->x;
    const REAL *line = lines + at.outer * job->width + at.inner;
    if (job->width == 1 && at.along > 0 && at.along + TOGETHER < job->length) {
        GI_UNROLL
        for (int k = 0; k < TOGETHER; k++)
            values[k] =
                *line * (x ? (x[at.along + k + 1] - x[at.along + k - 1]) / 2 : (REAL)job->dx);
    } else if (at.inner + TOGETHER <= job->width) {
        const REAL weight = weight_of(job, at.along);
        GI_UNROLL
        for (int k = 0; k < TOGETHER; k++)
            values[k] = line[k] * weight;
    } else {
        const gi_spread_place next = {0, 0, 1};
        GI_UNROLL
        for (int k = 0; k < TOGETHER; k++) {
            const int64_t own = at.outer * job->width + at.inner;
            values[k] = k < count ? lines[own] * weight_of(job, at.along) : 0;
            advance(job, &at, next);
        }
    }
}

extern "C" __global__ void __launch_bounds__(GI_SPREAD_THREADS)
    spread_lines(GI_ARGUMENT gi_spread_job job) {
    const int64_t first = gi_grid_rank(GI_SPREAD_THREADS) * TOGETHER;
    gi_spread_place at = gi_spread_locate(&job, first);
    for (int64_t i = first; i < job.size; i += gi_grid_size(GI_SPREAD_THREADS) * TOGETHER) {
        REAL *out = (REAL *)job.out + i;
        vector samples;
        compute(&job, at, job.size - i, samples.values);
        if (i + TOGETHER <= job.size) {
            *(vector *)out = samples;
        } else {
            GI_UNROLL
            for (int k = 0; k < TOGETHER; k++)
                if (i + k < job.size)
                    out[k] = samples.values[k];
        }
        advance(&job, &at, job.leap);
    }
}
