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
    DEPTH = 8,
};

/* Given arrays or wider vectors, compilers pass them through the stack, at 20 ns a line. */
typedef REAL four __attribute__((vector_size(4 * ITEM), aligned(1), may_alias));
typedef double four_sums __attribute__((vector_size(32)));

/* The sum of w[i] y[i] over contiguous samples. */
GI_INLINE double dot(const REAL *w, const REAL *y, int64_t count) {
    enum { STEP = 128 / sizeof(four) }; /* two lines of cache */
    const four *a = (const four *)w, *b = (const four *)y;
    const int64_t fours = count / 4;
    four_sums sums = {0};
    int64_t k = 0;
    for (; k + STEP <= fours; k += STEP) {
        gi_prefetch_ahead(b + k);
        gi_prefetch_ahead(b + k + STEP / 2);
        four part = a[k] * b[k];
        GI_UNROLL
        for (int r = 1; r < STEP; r++)
            part += a[k + r] * b[k + r];
        sums += (four_sums){part[0], part[1], part[2], part[3]};
    }
    gi_prefetch_ahead(b + k);
    gi_prefetch_ahead(b + k + STEP / 2);
    four part = {0};
    for (; k < fours; k++)
        part += a[k] * b[k];
    sums += (four_sums){part[0], part[1], part[2], part[3]};
    double last = 0;
    for (int64_t i = 4 * fours; i < count; i++)
        last += w[i] * y[i];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]) + last;
}

/* total[g] += the sum of w[i] y[i * width + g]. A row is read in whole fours, and the lanes that
 * stray into the next row are dropped. Clang would not vectorise add_rows_of for so few lines. */
GI_INLINE void add_narrow_rows(double *total, int64_t width, const REAL *w, const REAL *y,
                               int64_t count) {
    const int64_t fours = gi_ceil_div(width, 4);
    four_sums sums[GI_NARROW / 4];
    GI_UNROLL
    for (int k = 0; k < GI_NARROW / 4; k++)
        sums[k] = (four_sums){0};
    int64_t i = 0;
    for (; (i + DEPTH - 1) * width + 4 * fours <= count * width; i += DEPTH) {
        for (int64_t k = 0; k < DEPTH * width; k += 64 / ITEM)
            gi_prefetch_ahead(y + i * width + k);
        for (int64_t k = 0; k < fours; k++) {
            const REAL *first = y + i * width + 4 * k;
            four part = w[i] * *(const four *)first;
            GI_UNROLL
            for (int r = 1; r < DEPTH; r++)
                part += w[i + r] * *(const four *)(first + r * width);
            sums[k] += (four_sums){part[0], part[1], part[2], part[3]};
        }
    }
    for (int64_t g = 0; g < width; g++) {
        double last = 0;
        for (int64_t k = i; k < count; k++)
            last += w[k] * y[k * width + g];
        total[g] += sums[g / 4][g % 4] + last;
    }
}

/* Long rows, and a few interleaved columns. Line g of group j has total[j * width + g]. */
GI_INLINE void sum_along(const gi_tiles *tiles, const gi_run *run, double *total) {
    const gi_lines *lines = tiles->lines;
    const gi_dim group = tiles->group;
    const int64_t width = group.length;
    /* A contiguous group that shares its weights is read in place, all lines at once. */
    const bool flat = lines->y_type == NATIVE && lines->y_step == width * ITEM &&
                      (width == 1 || (group.stride[GI_Y] == ITEM && group.stride[GI_X] == 0));
    const int64_t block = flat ? GI_WEIGHTS : GI_WEIGHTS / width;
    _Alignas(64) REAL w[GI_WEIGHTS], buffer[GI_WEIGHTS];

    for (int64_t i = run->first; i < run->end; i += block) {
        int64_t count = gi_min(block, run->end - i), weighed = INT64_MIN;
        for (int64_t j = 0; j < run->count; j++) {
            for (int64_t g = 0; g < (flat ? 1 : width); g++) {
                int64_t x_offset = gi_run_offset(tiles, run, GI_X, j, g);
                if (x_offset != weighed)
                    gi_weigh_along(w, lines, lines->x + x_offset, i, count);
                weighed = x_offset;
                const char *y =
                    lines->y + gi_run_offset(tiles, run, GI_Y, j, g) + i * lines->y_step;
                if (!flat)
                    gi_convert(buffer, y, NULL, lines->y_step, count, lines->y_type);
                if (flat && width > 1)
                    add_narrow_rows(total + j * width, width, w, (const REAL *)y, count);
                else
                    total[j * width + g] += dot(w, flat ? (const REAL *)y : buffer, count);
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
