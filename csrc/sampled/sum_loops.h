/* The CPU's loops for a weighted sum, included once for each REAL.
 *
 * Weights are computed a block at a time into the cache. Samples of type REAL are then read in
 * place, and any others are converted a block at a time too. At most 8 products are added in REAL
 * before they join a float64 total. */
#include "runtime/simd.h"
#include "sampled/sum.h"
#include "sampled/weights.h"

enum {
    ITEM = sizeof(REAL),
    NATIVE = ITEM == 4 ? GI_FLOAT32 : GI_FLOAT64,
    LANES = 128 / ITEM, /* independent sums, enough to hide an addition's latency */
    DEPTH = 8,
};

/* total[i % width] += w[i] y[i] over contiguous samples, for a `width` that divides LANES. */
GI_INLINE void dot(double *total, int64_t width, const REAL *w, const REAL *y, int64_t count) {
    double lanes[LANES] = {0};
    int64_t i = 0;
    while (i + LANES <= count) {
        REAL part[LANES] = {0};
        int64_t stop = ITEM == 4 ? gi_min(i + (int64_t)DEPTH * LANES, count) : count;
        for (; i + LANES <= stop; i += LANES) {
            gi_prefetch_ahead(y + i);
            gi_prefetch_ahead(y + i + LANES / 2);
            for (int l = 0; l < LANES; l++)
                part[l] += w[i + l] * y[i + l];
        }
        for (int l = 0; l < LANES; l++)
            lanes[l] += part[l];
    }
    for (int l = 0; l < count - i; l++)
        lanes[l] += w[i + l] * y[i + l];
    GI_UNROLL
    for (int half = LANES / 2; half > 0; half /= 2)
        if (half >= width)
            for (int l = 0; l < half; l++)
                lanes[l] += lanes[l + half];
    for (int l = 0; l < width; l++)
        total[l] += lanes[l];
}

/* Repeats each of `count` weights `width` times. */
GI_INLINE void spread_by(REAL *restrict to, const REAL *w, int64_t count, int width) {
    for (int64_t i = 0; i < count; i++)
        for (int g = 0; g < width; g++)
            to[i * width + g] = w[i];
}

GI_INLINE void spread(REAL *restrict to, const REAL *w, int64_t count, int64_t width) {
    if (width == 2)
        spread_by(to, w, count, 2);
    else if (width == 4)
        spread_by(to, w, count, 4);
    else
        spread_by(to, w, count, 8);
}

/* Long rows, and a few interleaved columns. Line g of group j has total[j * width + g]. */
GI_INLINE void sum_along(const gi_tiles *tiles, const gi_run *run, double *total) {
    const gi_lines *lines = tiles->lines;
    const gi_dim group = tiles->group;
    const int64_t width = group.length, block = GI_WEIGHTS / width;
    /* A gapless group is one flat row, if each of its lines keeps to its own lanes. */
    const bool flat = lines->y_type == NATIVE && lines->y_step == width * ITEM &&
                      LANES % width == 0 &&
                      (width == 1 || (group.stride[GI_Y] == ITEM && group.stride[GI_X] == 0));
    _Alignas(64) REAL w[GI_WEIGHTS], buffer[GI_WEIGHTS];

    for (int64_t i = run->first; i < run->end; i += block) {
        int64_t count = gi_min(block, run->end - i), weighed = INT64_MIN;
        for (int64_t j = 0; j < run->count; j++) {
            for (int64_t g = 0; g < (flat ? 1 : width); g++) {
                int64_t x_offset = gi_run_offset(tiles, run, GI_X, j, g);
                if (x_offset != weighed) {
                    gi_weigh_along(w, lines, lines->x + x_offset, i, count);
                    if (flat && width > 1)
                        spread(buffer, w, count, width);
                    weighed = x_offset;
                }
                const char *y =
                    lines->y + gi_run_offset(tiles, run, GI_Y, j, g) + i * lines->y_step;
                if (!flat)
                    gi_convert(buffer, y, NULL, lines->y_step, count, lines->y_type);
                if (flat && width > 1)
                    dot(total + j * width, width, buffer, (const REAL *)y, count * width);
                else
                    dot(total + j * width + g, 1, w, flat ? (const REAL *)y : buffer, count);
            }
        }
    }
}

/* total[j] += the sum over r < rows of w[r] y[r * step + j * stride]. */
GI_INLINE void add_rows_of(double *restrict total, const REAL *restrict w, const char *y,
                           int64_t step, int64_t stride, int64_t count, int rows) {
    for (int64_t j = 0; j < count; j++) {
        if (stride != ITEM)
            gi_prefetch_by(y + j * stride, 4096); /* far enough to span the pause between runs */
        REAL part = w[0] * *(const REAL *)(y + j * stride);
        GI_UNROLL
        for (int r = 1; r < rows; r++)
            part += w[r] * *(const REAL *)(y + r * step + j * stride);
        total[j] += part;
    }
}

GI_INLINE void add_rows(double *total, const REAL *w, const char *y, int64_t step, int64_t stride,
                        int64_t count, int64_t rows) {
    int64_t r = 0;
    /* Eight long rows, a power of two apart, would fill a set of the cache. */
    const int most = stride == ITEM ? DEPTH / 2 : DEPTH;
    for (; r + most <= rows; r += most)
        add_rows_of(total, w + r, y + r * step, step, stride, count, most);
    GI_UNROLL
    for (int few = most / 2; few > 0; few /= 2) {
        if (r + few <= rows) {
            add_rows_of(total, w + r, y + r * step, step, stride, count, few);
            r += few;
        }
    }
}

/* Samples `first` to `first + rows` of line g of each group. */
GI_INLINE void add_block(const gi_tiles *tiles, const gi_run *run, int64_t g, int64_t first,
                         int64_t rows, double *restrict total) {
    const gi_lines *lines = tiles->lines;
    const gi_dim next = tiles->groups.dim[0];
    const char *x = lines->x + gi_run_offset(tiles, run, GI_X, 0, g);
    const char *y = lines->y + gi_run_offset(tiles, run, GI_Y, 0, g) + first * lines->y_step;
    const bool shared = next.stride[GI_X] == 0;
    _Alignas(64) REAL w[GI_WEIGHTS], row[GI_RUN_LINES];
    if (shared)
        gi_weigh_along(w, lines, x, first, rows);
    if (shared && lines->y_type == NATIVE) {
        if (next.stride[GI_Y] == ITEM)
            add_rows(total, w, y, lines->y_step, ITEM, run->count, rows);
        else
            add_rows(total, w, y, lines->y_step, next.stride[GI_Y], run->count, rows);
        return;
    }
    for (int64_t r = 0; r < rows; r++) {
        gi_convert(row, y + r * lines->y_step, NULL, next.stride[GI_Y], run->count, lines->y_type);
        if (!shared)
            gi_weigh_across(w, lines, x, next.stride[GI_X], first + r, run->count);
        for (int64_t j = 0; j < run->count; j++)
            total[j] += w[shared ? r : j] * row[j];
    }
}

/* Leading axes and short rows. Line g of group j has total[g * run->count + j]. */
GI_INLINE void sum_across(const gi_tiles *tiles, const gi_run *run, double *total) {
    enum { BLOCK = 64 };
    _Alignas(64) double later[GI_RUN_LINES]; /* each block is summed apart, which slows rounding */
    for (int64_t i = run->first; i < run->end; i += BLOCK) {
        for (int64_t g = 0; g < tiles->group.length; g++) {
            double *sums = i == run->first ? total + g * run->count : later;
            if (sums == later)
                memset(later, 0, run->count * sizeof *later);
            add_block(tiles, run, g, i, gi_min(BLOCK, run->end - i), sums);
            for (int64_t j = 0; sums == later && j < run->count; j++)
                total[g * run->count + j] += later[j];
        }
    }
}

GI_INLINE void store(char *out, int64_t stride, gi_dtype dtype, const double *total,
                     int64_t spacing, int64_t count) {
    if (spacing == 1 && dtype == GI_FLOAT64 && stride == 8)
        memcpy(out, total, count * sizeof *total);
    else if (spacing == 1 && dtype == GI_FLOAT32 && stride == 4)
        for (int64_t j = 0; j < count; j++)
            ((float *)out)[j] = (float)total[j];
    else
        for (int64_t j = 0; j < count; j++)
            gi_store(out + j * stride, dtype, total[j * spacing]);
}

GI_INLINE void sum_piece(const void *argument, int64_t piece) {
    const gi_tiles *tiles = argument;
    const gi_lines *lines = tiles->lines;
    const int64_t width = tiles->group.length;
    _Alignas(64) double total[GI_RUN_LINES];
    for (gi_run run = gi_run_start(tiles, piece, lines->n); gi_run_next(tiles, &run);) {
        memset(total, 0, run.count * width * sizeof *total);
        char *out = lines->out + run.part * lines->out_step;
        for (int64_t j = 0; j < run.count && lines->n < 64; j += 8) /* or storing would stall */
            __builtin_prefetch(out + gi_run_offset(tiles, &run, GI_OUT, j, 0), 1);
        if (tiles->along)
            sum_along(tiles, &run, total);
        else
            sum_across(tiles, &run, total);
        for (int64_t g = 0; g < width; g++)
            store(out + gi_run_offset(tiles, &run, GI_OUT, 0, g),
                  tiles->groups.dim[0].stride[GI_OUT], lines->out_type,
                  total + g * (tiles->along ? 1 : run.count), tiles->along ? width : 1, run.count);
    }
}
GI_SIMD_TASK(sum_piece)

gi_status SUM_ON_CPU(const gi_lines *lines) {
    gi_tiles tiles;
    int64_t pieces = gi_tiles_arrange(&tiles, lines);
    return gi_parallel_for(sum_piece_simd(), &tiles, pieces);
}
