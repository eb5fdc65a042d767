/* A thread owns 16 aligned bytes of a band, which may span rows. It jumps to its points in a tile's
 * first band, and walks through the others with the few changes that it needs in registers.
 *
 * variant REAL: float double
 */
#include "maths/warp.h"
#include "qmc/fill.h"

enum { LANES = 16 / sizeof(REAL), STEPS = 1 << GI_FILL_STEP_BITS };

struct store {
    REAL lane[LANES];
};

struct walker {
    uint64_t x[LANES], change[GI_FILL_STEP_BITS][LANES];
};

GI_INLINE REAL convert(uint64_t x) {
    return sizeof(REAL) == 4 ? (REAL)gi_fraction_float(x) : (REAL)gi_fraction_double(x);
}

/* Sets one lane to the element at `place` in the band whose first index is `index`. */
GI_INLINE void jump(const gi_fill_job *job, uint64_t index, uint32_t place, int v, walker *w) {
    const uint64_t *columns = job->table + place % job->dim;
    int64_t dim = job->dim;
    index += place / job->dim;
    uint64_t x = __ldg(columns + job->bits * dim), gray = index ^ index >> 1;
    for (int k = 0; k < job->bits; k++, gray >>= 1)
        x ^= gray & 1 ? __ldg(columns + k * dim) : 0;
    w->x[v] = x;
    uint64_t carry = __ldg(columns + (job->band_bits - 1) * dim);
    GI_UNROLL
    for (int t = 0; t < GI_FILL_STEP_BITS; t++)
        w->change[t][v] = carry ^ __ldg(columns + (job->band_bits + t) * dim);
}

/* Gives the values in band `step` of the tile, and goes on to the next. */
GI_INLINE store advance(walker *w, int step) {
    store values;
    GI_UNROLL
    for (int v = 0; v < LANES; v++) {
        values.lane[v] = convert(w->x[v]);
        GI_UNROLL
        for (int t = 0; t < GI_FILL_STEP_BITS; t++)
            w->x[v] ^= (step + 1) % (2 << t) == 1 << t ? w->change[t][v] : 0;
    }
    return values;
}

/* As a plain assignment, NVRTC would split this into a store for each lane. */
GI_INLINE void write_whole(REAL *to, store values) {
    double2 bytes;
    memcpy(&bytes, &values, sizeof bytes);
    __stcs((double2 *)to, bytes);
}

/* Each block writes 128 kB, so no array needs more blocks than a grid holds. */
extern "C" __global__ void __launch_bounds__(GI_FILL_THREADS)
    fill_points(GI_ARGUMENT gi_fill_job job) {
    int64_t thread = gi_grid_rank(GI_FILL_THREADS);
    int band = job.dim << job.band_bits, place = (int)(thread % job.slots) * LANES - job.lead;
    int64_t tile = (int64_t)STEPS << job.band_bits;
    int64_t row = thread / job.slots * tile - (int64_t)(job.first & (tile - 1));
    if (row >= job.rows || place + LANES <= 0 || place >= band)
        return;

    walker w;
    GI_UNROLL
    for (int v = 0; v < LANES; v++)
        jump(&job, job.first + row, (uint32_t)gi_max(place + v, 0), v, &w);

    REAL *out = (REAL *)job.out;
    int64_t at = row * job.dim + place;
    if (row >= 0 && row + tile <= job.rows && place >= 0 && place + LANES <= band) {
        GI_UNROLL
        for (int step = 0; step < STEPS; step++, at += band)
            write_whole(out + at, advance(&w, step));
        return;
    }
    /* At an edge of the array or of the band. */
    GI_NO_UNROLL
    for (int step = 0; step < STEPS; step++, at += band) {
        store values = advance(&w, step);
        GI_UNROLL
        for (int v = 0; v < LANES; v++)
            if (0 <= place + v && place + v < band && 0 <= at + v && at + v < job.rows * job.dim)
                out[at + v] = values.lane[v];
    }
}
