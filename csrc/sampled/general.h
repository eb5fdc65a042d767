/* Sums and scans in complex arithmetic, a stretch of one line to each thread. It serves what the
 * fast engines do not: gaps to bridge, complex x, and an array for dx.
 *
 * A long line's stretches are joined in a tree, 64 at a time. A scan then goes down the tree again,
 * to give each stretch its start. */
#ifndef GI_GENERAL_H
#define GI_GENERAL_H

#include "maths/complex.h"
#include "sampled/lines.h"

enum { GI_GENERAL_THREADS = 128, GI_GENERAL_FAN = 64 };

typedef struct {
    gi_complex y, x; /* a real x is the sum of its two parts, which hold any 64-bit integer */
} gi_point;

/* The integral over some consecutive samples. All zero bytes are a stretch with no points. */
typedef struct {
    gi_complex sum;
    bool has_points; /* these three only where NaN is omitted */
    gi_point first, last;
} gi_stretch;

typedef enum {
    GI_INTEGRATE_PARTS, /* from the samples to `upper` */
    GI_JOIN_PARTS,      /* from `lower` to `upper` */
    GI_HAND_DOWN,       /* from the starts in `upper` to those in `lower` */
    GI_WRITE_PARTS,     /* from the starts in `upper` to the running integral */
} gi_general_step;

typedef struct {
    gi_general_step step;
    bool omits;
    gi_stretch *lower,
        *upper; /* [part][line]; no `upper` stands for the result, or for no starts */
    int64_t lower_parts, items;
    gi_stretch *earlier; /* of a single line that comes in pieces, or NULL */
    int64_t skipped;     /* its samples before this piece */
    gi_lines lines;
} gi_general_job;

GI_INLINE gi_complex gi_load_complex(const char *at, gi_dtype dtype) {
    if (dtype == GI_FLOAT64)
        return gi_complex_of(gi_load(at, GI_FLOAT64), 0);
    gi_dtype part = gi_dtype_part(dtype);
    double im = part == dtype ? 0 : gi_load_any(at + gi_dtype_size(part), part);
    return gi_complex_of(gi_load_any(at, part), im);
}

GI_INLINE void gi_store_complex(char *at, gi_dtype dtype, gi_complex z) {
    gi_dtype part = gi_dtype_part(dtype);
    gi_store(at, part, z.re);
    if (part != dtype)
        gi_store(at + gi_dtype_size(part), part, z.im);
}

/* One line's place in the operands. */
typedef struct {
    const gi_general_job *job;
    const char *y, *x;
    char *out;
    gi_complex unit; /* what a difference of coordinates is multiplied by */
} gi_line;

GI_INLINE gi_line gi_line_find(const gi_general_job *job, int64_t index) {
    const gi_lines *lines = &job->lines;
    int64_t offset[GI_OPERANDS];
    gi_layout_locate(&lines->layout, index, offset);
    gi_line line = {job,
                    lines->y + offset[GI_Y],
                    lines->x + offset[GI_X],
                    lines->out + offset[GI_OUT],
                    {lines->dx, 0}};
    if (lines->spacing == GI_LINE_STEP)
        line.unit = gi_complex_scale(gi_load_complex(line.x, lines->x_type), lines->dx);
    return line;
}

GI_INLINE gi_point gi_line_point(const gi_line *line, int64_t i) {
    const gi_lines *lines = &line->job->lines;
    gi_point point = {gi_load_complex(line->y + i * lines->y_step, lines->y_type),
                      {(double)(line->job->skipped + i), 0}};
    if (lines->spacing != GI_POINTS)
        return point;
    const char *x = line->x + i * lines->x_step;
    point.x = gi_load_complex(x, lines->x_type);
    if (gi_dtype_is_wide(lines->x_type) && !gi_complex_is_nan(point.x)) {
        uint64_t rank = gi_load_rank(x, lines->x_type);
        point.x = gi_complex_of((double)(rank >> 32 << 32), (double)(uint32_t)rank);
    }
    return point;
}

GI_INLINE gi_complex gi_line_step(const gi_line *line, gi_point from, gi_point to) {
    gi_complex step = gi_complex_subtract(to.x, from.x);
    if (gi_dtype_is_wide(line->job->lines.x_type))
        step = gi_complex_of(step.re + step.im, 0);
    return gi_complex_multiply(line->unit, step);
}

GI_INLINE gi_complex gi_line_trapezium(const gi_line *line, gi_point from, gi_point to) {
    return gi_complex_multiply(gi_complex_scale(gi_line_step(line, from, to), 0.5),
                               gi_complex_add(from.y, to.y));
}

/* The integral over interval k. This is gi_simpson_interval of rules.h, for complex steps. */
GI_INLINE gi_complex gi_line_interval(const gi_line *line, int64_t k) {
    gi_point left = gi_line_point(line, k), right = gi_line_point(line, k + 1);
    gi_complex integral = gi_line_trapezium(line, left, right);
    if (line->job->lines.rule != GI_SIMPSON)
        return integral;
    bool ahead = gi_looks_ahead(k, line->job->lines.n);
    gi_point third = gi_line_point(line, ahead ? k + 2 : k - 1);
    gi_complex h = gi_line_step(line, left, right);
    gi_complex g = ahead ? gi_line_step(line, right, third) : gi_line_step(line, third, left);
    gi_complex both = gi_complex_add(h, g), inner = ahead ? right.y : left.y;
    if (gi_complex_is_zero(h) || gi_complex_is_zero(g) || gi_complex_is_zero(both))
        return gi_complex_add(integral,
                              gi_complex_scale(third.y, 0)); /* NaN spreads as elsewhere */
    gi_complex bend = gi_complex_add(
        gi_complex_subtract(inner, ahead ? left.y : right.y),
        gi_complex_multiply(gi_complex_divide(h, g), gi_complex_subtract(inner, third.y)));
    gi_complex factor =
        gi_complex_multiply(gi_complex_scale(h, 1.0 / 6), gi_complex_divide(h, both));
    return gi_complex_add(integral, gi_complex_multiply(factor, bend));
}

/* Appends `next`, bridging the gap between the two if there is one. */
GI_INLINE void gi_stretch_join(const gi_line *line, gi_stretch *stretch, const gi_stretch *next) {
    stretch->sum = gi_complex_add(stretch->sum, next->sum);
    if (!next->has_points)
        return;
    if (stretch->has_points)
        stretch->sum =
            gi_complex_add(stretch->sum, gi_line_trapezium(line, stretch->last, next->first));
    else
        stretch->first = next->first;
    stretch->has_points = true;
    stretch->last = next->last;
}

/* Samples `first` to `end`, with the interval after each. */
GI_INLINE gi_stretch gi_stretch_integrate(const gi_line *line, int64_t first, int64_t end) {
    gi_stretch stretch = {};
    for (int64_t i = first; i < end; i++) {
        gi_stretch next = {};
        if (line->job->omits) {
            next.first = next.last = gi_line_point(line, i);
            next.has_points = !gi_complex_is_nan(next.last.y) && !gi_complex_is_nan(next.last.x);
        } else if (i + 1 < line->job->lines.n) {
            next.sum = gi_line_interval(line, i);
        }
        gi_stretch_join(line, &stretch, &next);
    }
    return stretch;
}

GI_INLINE void gi_line_deliver(const gi_line *line, gi_stretch stretch) {
    const gi_general_job *job = line->job;
    if (job->earlier) {
        gi_stretch_join(line, job->earlier, &stretch);
        stretch = *job->earlier;
    }
    bool lost = job->omits && !stretch.has_points;
    gi_store_complex(line->out, job->lines.out_type, lost ? gi_complex_of(NAN, NAN) : stretch.sum);
}

GI_INLINE void gi_line_write(const gi_line *line, int64_t first, int64_t end, gi_complex start) {
    const gi_lines *lines = &line->job->lines;
    gi_complex sum = {0, 0};
    if (lines->start == GI_START_GIVEN)
        start =
            gi_complex_add(start, gi_load_complex(line->out - lines->out_step, lines->out_type));
    else if (lines->start == GI_START_AT_ZERO && first == 0)
        gi_store_complex(line->out - lines->out_step, lines->out_type, sum);
    for (int64_t k = first; k < gi_min(end, lines->n - 1); k++) {
        sum = gi_complex_add(sum, gi_line_interval(line, k));
        gi_store_complex(line->out + k * lines->out_step, lines->out_type,
                         gi_complex_add(start, sum));
    }
}

/* One thread's share of a step: a part of a line, at the level of `upper`. */
GI_INLINE void gi_general_item(const gi_general_job *job, int64_t item) {
    const int64_t count = job->lines.layout.size, index = item % count, part = item / count;
    const int64_t first = part * job->lines.span,
                  end = gi_min(first + job->lines.span, job->lines.n);
    const int64_t children = gi_min((part + 1) * GI_GENERAL_FAN, job->lower_parts);
    const gi_line line = gi_line_find(job, index);
    gi_stretch stretch = {};
    if (job->step >= GI_HAND_DOWN && job->upper)
        stretch.sum = job->upper[item].sum;

    if (job->step == GI_WRITE_PARTS)
        gi_line_write(&line, first, end, stretch.sum);
    else if (job->step == GI_INTEGRATE_PARTS)
        stretch = gi_stretch_integrate(&line, first, end);
    else
        for (int64_t c = part * GI_GENERAL_FAN; c < children; c++) {
            gi_stretch child = job->lower[c * count + index];
            if (job->step == GI_HAND_DOWN)
                job->lower[c * count + index].sum = stretch.sum;
            gi_stretch_join(&line, &stretch, &child);
        }

    if (job->step < GI_HAND_DOWN && job->upper)
        job->upper[item] = stretch;
    else if (job->step < GI_HAND_DOWN)
        gi_line_deliver(&line, stretch);
}

#ifndef __CUDACC_RTC__

/* `job` has its lines, `omits`, `earlier` and `skipped`. */
gi_status gi_general(gi_call *call, gi_general_job *job, bool cumulative);

#endif
#endif
