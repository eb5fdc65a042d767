/* The table's rows are as wide as a band: one for each change from band to band, and last band 0.
 * The bands are then the points of a wider sequence, and a step is one loop over contiguous words.
 */
#include "qmc/directions.h"
#include "qmc/fill.h"
#include "runtime/simd.h"

enum {
    LEAST_BAND = 128,  /* elements */
    STRIP = 1024,      /* the most elements of a band in one piece, whose state stays in L1 */
    PIECE_BANDS = 256, /* enough to make a piece's jump to its start cheap */
    PIECE_DIMENSIONS = 128,
};

static int64_t band_size(const gi_fill_job *job) {
    return (int64_t)job->dim << job->band_bits;
}

static uint64_t *table_row(const gi_fill_job *job, int t) {
    return job->table + t * band_size(job);
}

static void prepare_dimension(const void *argument, int64_t dimension) {
    const gi_fill_job *job = argument;
    uint64_t columns[64], point = 0;
    int d = (int)dimension, r = job->band_bits, changes = job->bits - r;
    gi_sobol_columns(d, job->bits, columns);
    if (job->scrambled)
        point = gi_middle_of_cell(gi_sobol_scramble(job->seed, 0, d, job->bits, columns));
    for (int j = 0; j < 1 << r; j++) {
        point ^= j ? gi_fill_trim(job, columns[gi_trailing_zeros(j)]) : 0;
        table_row(job, changes)[j * job->dim + d] = point;
    }
    for (int t = 0; t < changes; t++) {
        uint64_t change = gi_fill_trim(job, columns[r + t] ^ (r ? columns[r - 1] : 0));
        for (int j = 0; j < 1 << r; j++)
            table_row(job, t)[j * job->dim + d] = change;
    }
}

gi_status gi_fill_prepare_cpu(gi_call *call, gi_fill_job *job) {
    job->band_bits = (int)gi_min(gi_ceil_log2(gi_ceil_div(LEAST_BAND, job->dim)), job->bits);
    void *table;
    int64_t words = (job->bits - job->band_bits + 1) * band_size(job);
    GI_TRY(gi_call_scratch(call, GI_CPU, words * (int64_t)sizeof *job->table, &table));
    job->table = table;
    return gi_parallel_each(prepare_dimension, job, job->dim, PIECE_DIMENSIONS);
}

/* The rows of the first band that come before the first point. */
static int64_t rows_before(const gi_fill_job *job) {
    return (int64_t)(job->first % ((uint64_t)1 << job->band_bits));
}

static int64_t count_bands(const gi_fill_job *job) {
    return gi_ceil_div(rows_before(job) + job->rows, (int64_t)1 << job->band_bits);
}

GI_INLINE void apply(uint64_t *restrict state, const uint64_t *restrict change, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        state[i] ^= change[i];
}

/* Stores what falls inside the array, of `count` elements whose first belongs at `at`. */
GI_INLINE void store(const gi_fill_job *job, int64_t at, const uint64_t *state, int64_t count) {
    int64_t first = gi_max(-at, 0), end = gi_min(count, job->rows * job->dim - at);
    float *restrict singles = (float *)job->out;
    if (job->single) {
        for (int64_t i = first; i < end; i++)
            singles[at + i] = gi_fraction_float(state[i]);
    } else {
        double *restrict doubles = (double *)job->out;
        for (int64_t i = first; i < end; i++)
            doubles[at + i] = gi_fraction_double(state[i]);
    }
}

GI_INLINE void fill_piece(const void *argument, int64_t piece) {
    const gi_fill_job *job = argument;
    int64_t size = band_size(job), strips = gi_ceil_div(size, STRIP);
    int64_t start = piece % strips * STRIP, count = gi_min(STRIP, size - start);
    int64_t band = piece / strips * PIECE_BANDS, end = gi_min(band + PIECE_BANDS, count_bands(job));
    uint64_t q = (job->first >> job->band_bits) + band;

    _Alignas(64) uint64_t state[STRIP];
    memcpy(state, table_row(job, job->bits - job->band_bits) + start, count * sizeof *state);
    for (uint64_t gray = q ^ q >> 1; gray; gray &= gray - 1)
        apply(state, table_row(job, gi_trailing_zeros(gray)) + start, count);
    for (;;) {
        store(job, band * size + start - rows_before(job) * job->dim, state, count);
        if (++band == end)
            return;
        apply(state, table_row(job, gi_trailing_zeros(++q)) + start, count);
    }
}
GI_SIMD_TASK(fill_piece)

gi_status gi_fill_on_cpu(const gi_fill_job *job) {
    int64_t pieces =
        gi_ceil_div(count_bands(job), PIECE_BANDS) * gi_ceil_div(band_size(job), STRIP);
    return gi_parallel_for(fill_piece_simd(), job, pieces);
}
