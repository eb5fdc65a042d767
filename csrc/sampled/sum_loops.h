/* The CPU's loops for a weighted sum, included once for each REAL.
 *
 * Weights are computed a block at a time into the cache. Samples of type REAL are then read in
 * place, and any others are converted a block at a time too. At most 8 products are added in REAL
 * before they join a float64 total. */
#include "runtime/simd.h"
#include "sampled/sum_cpu.h"

enum {
    ITEM = sizeof(REAL),
    LANES = 128 / ITEM, /* independent sums, enough to hide an addition's latency */
    DEPTH = 8,
    AHEAD = 2048, /* bytes to prefetch: the processor's own prefetcher stops at each page */
};

static const gi_dtype NATIVE = ITEM == 4 ? GI_FLOAT32 : GI_FLOAT64;

GI_INLINE REAL at(const char *samples, int64_t offset) {
    return *(const REAL *)(samples + offset);
}

GI_INLINE void prefetch(const char *address, int64_t bytes) {
    for (int64_t line = 0; line < bytes; line += 64)
        __builtin_prefetch((const void *)((uintptr_t)address + AHEAD + line));
}

/* to[i] = (high[i] - low[i]) / 2, or high[i] if there is no `low`. */
GI_INLINE void convert_as(REAL *restrict to, const char *high, const char *low, int64_t step,
                          int64_t count, gi_dtype dtype) {
    if (low)
        for (int64_t i = 0; i < count; i++)
            to[i] = (REAL)gi_load_difference(high + i * step, low + i * step, dtype) / 2;
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = (REAL)gi_load(high + i * step, dtype);
}

static __attribute__((noinline)) void convert_strided(REAL *restrict to, const char *high,
                                                      const char *low, int64_t step, int64_t count,
                                                      gi_dtype dtype) {
#define CASE(constant)                                                                             \
    case constant:                                                                                 \
        convert_as(to, high, low, step, count, constant);                                          \
        break
    switch (dtype) {
        CASE(GI_INT16);
        CASE(GI_INT32);
        CASE(GI_INT64);
        CASE(GI_UINT8);
        CASE(GI_UINT16);
        CASE(GI_FLOAT32);
        CASE(GI_FLOAT64);
    default:
        convert_as(to, high, low, step, count, dtype);
    }
}

GI_INLINE void convert(REAL *restrict to, const char *high, const char *low, int64_t step,
                       int64_t count, gi_dtype dtype) {
    if (dtype == GI_FLOAT64 && step == 8)
        convert_as(to, high, low, 8, count, GI_FLOAT64);
    else if (dtype == GI_FLOAT32 && step == 4)
        convert_as(to, high, low, 4, count, GI_FLOAT32);
    else
        convert_strided(to, high, low, step, count, dtype);
}

/* The weights of samples `first` to `first + count`. */
GI_INLINE void weigh(REAL *restrict w, const gi_sum *sum, int64_t x_offset, int64_t first,
                     int64_t count) {
    int64_t last = count - 1;
    if (!sum->x) {
        for (int64_t i = 1; i < last; i++)
            w[i] = (REAL)sum->inner;
        w[0] = (REAL)gi_sum_even_weight(sum, first);
        w[last] = (REAL)gi_sum_even_weight(sum, first + last);
        return;
    }
    const char *x = sum->x + x_offset;
    int64_t from = first == 0, to = first + count == sum->n ? last : count;
    if (from < to)
        convert(w + from, x + gi_sum_above(sum, first + from), x + gi_sum_below(sum, first + from),
                sum->x_step, to - from, sum->x_type);
    if (from == 1)
        convert_strided(w, x + gi_sum_above(sum, 0), x, 0, 1, sum->x_type);
    if (to == last)
        convert_strided(w + last, x + gi_sum_above(sum, sum->n - 1),
                        x + gi_sum_below(sum, sum->n - 1), 0, 1, sum->x_type);
}

/* total[i % width] += w[i] y[i] over contiguous samples, for a `width` that divides LANES. */
GI_INLINE void dot(double *total, int64_t width, const REAL *w, const REAL *y, int64_t count) {
    double lanes[LANES] = {0};
    int64_t i = 0;
    while (i + LANES <= count) {
        REAL part[LANES] = {0};
        int64_t stop = ITEM == 4 ? gi_min(i + (int64_t)DEPTH * LANES, count) : count;
        for (; i + LANES <= stop; i += LANES) {
            prefetch((const char *)(y + i), (int64_t)LANES * ITEM);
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

/* The outputs that are summed together: `count` groups, and samples `first` to `end` of each. */
typedef struct {
    const char *y;
    int64_t x_offset, count, first, end;
} output_run;

/* Long rows, and a few interleaved columns. Output g of group j is total[j * width + g]. */
GI_INLINE void sum_along(const gi_sum_pieces *pieces, output_run run, double *total) {
    const gi_sum *sum = pieces->sum;
    const gi_dim group = pieces->group, next = pieces->groups.dim[0];
    const int64_t width = group.length, block = GI_SUM_BLOCK / width;
    /* A gapless group is one flat row, if each of its outputs keeps to its own lanes. */
    const bool flat = sum->y_type == NATIVE && sum->y_step == width * ITEM && LANES % width == 0 &&
                      (width == 1 || (group.stride[GI_Y] == ITEM && group.stride[GI_X] == 0));
    _Alignas(64) REAL w[GI_SUM_BLOCK], buffer[GI_SUM_BLOCK];

    for (int64_t i = run.first; i < run.end; i += block) {
        int64_t count = gi_min(block, run.end - i), weighed = INT64_MIN;
        for (int64_t j = 0; j < run.count; j++) {
            for (int64_t g = 0; g < (flat ? 1 : width); g++) {
                int64_t x_offset = run.x_offset + j * next.stride[GI_X] + g * group.stride[GI_X];
                if (x_offset != weighed) {
                    weigh(w, sum, x_offset, i, count);
                    if (flat && width > 1)
                        spread(buffer, w, count, width);
                    weighed = x_offset;
                }
                const char *y =
                    run.y + j * next.stride[GI_Y] + g * group.stride[GI_Y] + i * sum->y_step;
                if (!flat)
                    convert(buffer, y, NULL, sum->y_step, count, sum->y_type);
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
        REAL part = w[0] * at(y, j * stride);
        GI_UNROLL
        for (int r = 1; r < rows; r++)
            part += w[r] * at(y, r * step + j * stride);
        total[j] += part;
    }
}

GI_INLINE void add_rows(double *total, const REAL *w, const char *y, int64_t step, int64_t stride,
                        int64_t count, int64_t rows) {
    int64_t r = 0;
    for (; r + DEPTH <= rows; r += DEPTH)
        add_rows_of(total, w + r, y + r * step, step, stride, count, DEPTH);
    GI_UNROLL
    for (int few = DEPTH / 2; few > 0; few /= 2) {
        if (r + few <= rows) {
            add_rows_of(total, w + r, y + r * step, step, stride, count, few);
            r += few;
        }
    }
}

/* One sample of each of `count` outputs, which have their own x or a type to convert. */
GI_INLINE void add_mixed_row(double *restrict total, const gi_sum *sum, const gi_dim *next,
                             const char *y, int64_t x_offset, int64_t i, REAL shared,
                             int64_t count) {
    _Alignas(64) REAL w[GI_SUM_RUN], row[GI_SUM_RUN];
    convert(row, y, NULL, next->stride[GI_Y], count, sum->y_type);
    if (next->stride[GI_X] == 0) {
        for (int64_t j = 0; j < count; j++)
            total[j] += shared * row[j];
        return;
    }
    const char *x = sum->x + x_offset;
    convert(w, x + gi_sum_above(sum, i), x + gi_sum_below(sum, i), next->stride[GI_X], count,
            sum->x_type);
    for (int64_t j = 0; j < count; j++)
        total[j] += w[j] * row[j];
}

/* Leading axes and short rows. Output g of group j is total[g * run.count + j]. */
GI_INLINE void sum_across(const gi_sum_pieces *pieces, output_run run, double *total) {
    enum { BLOCK = 64 };
    const gi_sum *sum = pieces->sum;
    const gi_dim group = pieces->group, next = pieces->groups.dim[0];
    _Alignas(64) double later[GI_SUM_RUN]; /* each block is summed apart, which slows rounding */
    for (int64_t i = run.first; i < run.end; i += BLOCK) {
        int64_t rows = gi_min(BLOCK, run.end - i);
        for (int64_t g = 0; g < group.length; g++) {
            int64_t x_offset = run.x_offset + g * group.stride[GI_X];
            const char *y = run.y + g * group.stride[GI_Y] + i * sum->y_step;
            double *sums = i == run.first ? total + g * run.count : later;
            if (sums == later)
                memset(later, 0, run.count * sizeof *later);
            REAL w[BLOCK];
            weigh(w, sum, x_offset, i, rows);
            if (sum->y_type != NATIVE || next.stride[GI_X] != 0)
                for (int64_t r = 0; r < rows; r++)
                    add_mixed_row(sums, sum, &next, y + r * sum->y_step, x_offset, i + r, w[r],
                                  run.count);
            else if (next.stride[GI_Y] == ITEM)
                add_rows(sums, w, y, sum->y_step, ITEM, run.count, rows);
            else
                add_rows(sums, w, y, sum->y_step, next.stride[GI_Y], run.count, rows);
            for (int64_t j = 0; sums == later && j < run.count; j++)
                total[g * run.count + j] += later[j];
        }
    }
}

GI_INLINE void store(char *out, int64_t stride, gi_dtype dtype, const double *total,
                     int64_t spacing, int64_t count) {
    if (dtype == GI_FLOAT64 && stride == 8 && spacing == 1)
        memcpy(out, total, count * sizeof *total);
    else
        for (int64_t j = 0; j < count; j++)
            gi_store(out + j * stride, dtype, total[j * spacing]);
}

GI_INLINE void sum_piece(const void *argument, int64_t piece) {
    const gi_sum_pieces *pieces = argument;
    const gi_sum *sum = pieces->sum;
    const int64_t part = piece / pieces->tiles, width = pieces->group.length;
    int64_t index = piece % pieces->tiles * pieces->tile, offset[GI_OPERANDS];
    int64_t end = gi_min(index + pieces->tile, pieces->groups.size);
    output_run run = {.first = part * sum->span, .end = gi_min((part + 1) * sum->span, sum->n)};
    _Alignas(64) double total[GI_SUM_RUN];

    for (; index < end; index += run.count) {
        run.count = gi_min(gi_layout_run(&pieces->groups, index, end, offset), pieces->run);
        run.y = sum->y + offset[GI_Y];
        run.x_offset = offset[GI_X];
        memset(total, 0, run.count * width * sizeof *total);
        if (pieces->along)
            sum_along(pieces, run, total);
        else
            sum_across(pieces, run, total);

        char *out = sum->out + part * sum->part_step + offset[GI_OUT];
        for (int64_t g = 0; g < width; g++)
            store(out + g * pieces->group.stride[GI_OUT], pieces->groups.dim[0].stride[GI_OUT],
                  sum->out_type, total + g * (pieces->along ? 1 : run.count),
                  pieces->along ? width : 1, run.count);
    }
}
GI_SIMD_TASK(sum_piece)

gi_task TASK(void) {
    return sum_piece_simd();
}
