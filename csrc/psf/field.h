/* A field at many points, for a batch of sources: what both processors do for each panel and point.
 *
 * The field holds no radial frequency above 1 in v, so a short polynomial on each panel of unit
 * width reproduces it to rounding. One table of them serves every point of every source at the
 * same depth. When points are fewer than the table's own, each is integrated directly. */
#ifndef GI_FIELD_H
#define GI_FIELD_H

#include "psf/pupil.h"
#include "runtime/element.h"
#include "runtime/layout.h"

enum { GI_PANEL_TERMS = 12 };

/* A coefficient, in the distance from a panel's middle. A warp wants the same term of a few
 * neighbouring panels, so on a GPU those of a group lie side by side, in one line of the cache. */
typedef struct __attribute__((aligned(16))) {
    double re, im;
} gi_term;

enum { GI_PANEL_GROUP = 8 };
#ifdef __CUDACC_RTC__
enum { GI_TERM_STRIDE = GI_PANEL_GROUP };
#else
enum { GI_TERM_STRIDE = 1 };
#endif

typedef struct {
    /* Added to x and y. The second parts keep a far source's digits where the first cancel. */
    double x, y, x_low, y_low;
    int depth; /* numbers its defocus and its table */
} gi_source;

enum { GI_AT_X, GI_AT_Y, GI_AT_SOURCE }; /* the operands of `points` */

/* A GPU's thread expands a strip of points, down a column or spread along a row. */
typedef struct {
    int length;
    int64_t apart, stride[GI_OPERANDS]; /* from one of them to the next */
    int64_t run; /* the strides hold, and the source stays, within each run of so many points */
} gi_strips;

typedef struct {
    gi_pupil pupil;
    gi_field_part part;
    double v_per_length; /* on the camera */
    const char *x, *y;
    const gi_source *sources; /* NULL for a lone source, which is spared an upload */
    const gi_defocus *depths;
    gi_source lone_source;
    gi_defocus lone_depth;
    gi_term *tables; /* `panels` for each depth, and room to fill the last group */
    double first_v;  /* a whole number: where each table starts */
    int panels;
    gi_dtype x_type, y_type;
    bool narrow; /* complex64 */
    char *out;
    int64_t y_after_x;  /* in `out`, from a derivative by x to that by y */
    int64_t first, end; /* the panels, points or strips of this step */
    gi_strips strips;
    gi_layout points; /* in the order of `out` */
} gi_field_job;

enum { GI_FIELD_THREADS = 128 };

GI_INLINE gi_source gi_field_source(const gi_field_job *job, int64_t number) {
    return job->sources ? job->sources[number] : job->lone_source;
}

GI_INLINE gi_defocus gi_field_defocus(const gi_field_job *job, int64_t depth) {
    return job->sources ? job->depths[depth] : job->lone_depth;
}

/* From a source's image to a point, on the camera. */
typedef struct {
    double x, y;
} gi_offset;

/* Where an integral is taken, and how finely. */
typedef struct {
    double v;
    gi_offset offset; /* of a point */
    gi_defocus defocus;
    int segments;
} gi_integral_plan;

/* Panel `index`, counted over all the tables. Its v is where it starts. */
GI_INLINE gi_integral_plan gi_field_plan_panel(const gi_field_job *job, int64_t index) {
    gi_integral_plan plan;
    plan.offset.x = plan.offset.y = 0;
    plan.v = job->first_v + (double)(index % job->panels);
    plan.defocus = gi_field_defocus(job, index / job->panels);
    plan.segments = gi_pupil_segments(&job->pupil, plan.defocus.kz, plan.v + 1);
    return plan;
}

GI_INLINE double gi_panel_point(double start, int k) {
    return start + (0.5 + gi_chebyshev_points[k]);
}

/* Turns values at the panel's points into coefficients, by way of Newton's divided differences
 * (Bjorck and Pereyra, Math. Comp. 24, 1970). */
GI_INLINE void gi_panel_fit(double c[GI_PANEL_TERMS]) {
    const double *t = gi_chebyshev_points;
    GI_UNROLL
    for (int k = 1; k < GI_PANEL_TERMS; k++) {
        GI_UNROLL
        for (int i = GI_PANEL_TERMS - 1; i >= k; i--)
            c[i] = (c[i] - c[i - 1]) * (1 / (t[i] - t[i - k]));
    }
    GI_UNROLL
    for (int k = GI_PANEL_TERMS - 2; k >= 0; k--) {
        GI_UNROLL
        for (int i = k; i < GI_PANEL_TERMS - 1; i++)
            c[i] -= t[k] * c[i + 1];
    }
}

GI_INLINE gi_offset gi_field_offset(const gi_source *source, double x, double y) {
    gi_offset offset = {(x + source->x) + source->x_low, (y + source->y) + source->y_low};
    return offset;
}

/* The optical radius of a camera point. It is not finite if a coordinate is not. */
GI_INLINE double gi_field_radius(const gi_field_job *job, gi_offset offset) {
    return job->v_per_length * sqrt(offset.x * offset.x + offset.y * offset.y);
}

/* The panel that holds v, and v's distance from its middle: NaN where v is not finite. */
GI_INLINE int gi_field_find_panel(const gi_field_job *job, double v, double *distance) {
    double position = v - job->first_v;
    bool inside = position >= 0 && position < job->panels;
    int panel = (int)(inside ? position : 0);
    *distance = inside ? position - (panel + 0.5) : NAN;
    return panel;
}

/* The first term of panel `index`, counted over all the tables. */
GI_INLINE gi_term *gi_panel_terms(const gi_field_job *job, unsigned index) {
    const unsigned member = index % GI_TERM_STRIDE;
    return job->tables + ((index - member) * GI_PANEL_TERMS + member);
}

GI_INLINE gi_complex gi_panel_evaluate(const gi_term terms[GI_PANEL_TERMS], double distance) {
    gi_complex sum = {terms[GI_PANEL_TERMS - 1].re, terms[GI_PANEL_TERMS - 1].im};
    GI_UNROLL
    for (int k = GI_PANEL_TERMS - 2; k >= 0; k--) {
        sum.re = sum.re * distance + terms[k].re;
        sum.im = sum.im * distance + terms[k].im;
    }
    return sum;
}

/* Point `index`, made ready for a direct integral. */
GI_INLINE gi_integral_plan gi_field_plan_point(const gi_field_job *job, int64_t index) {
    int64_t offset[GI_OPERANDS];
    gi_layout_locate(&job->points, index, offset);
    const gi_source source = gi_field_source(job, offset[GI_AT_SOURCE]);
    gi_integral_plan plan;
    plan.offset = gi_field_offset(&source, gi_load_any(job->x + offset[GI_AT_X], job->x_type),
                                  gi_load_any(job->y + offset[GI_AT_Y], job->y_type));
    plan.v = gi_field_radius(job, plan.offset);
    bool inside = plan.v < job->first_v + job->panels;
    plan.defocus = gi_field_defocus(job, source.depth);
    plan.segments = inside ? gi_pupil_segments(&job->pupil, plan.defocus.kz, plan.v) : 1;
    plan.v = inside ? plan.v : NAN;
    return plan;
}

GI_INLINE void gi_field_store(const gi_field_job *job, int64_t index, gi_complex value) {
#ifdef __CUDACC_RTC__ /* one store, not two halves */
    if (job->narrow)
        ((float2 *)job->out)[index] = make_float2((float)value.re, (float)value.im);
    else
        ((double2 *)job->out)[index] = make_double2(value.re, value.im);
#else
    if (job->narrow) {
        ((float *)job->out)[2 * index] = (float)value.re;
        ((float *)job->out)[2 * index + 1] = (float)value.im;
    } else {
        ((gi_complex *)job->out)[index] = value;
    }
#endif
}

/* One integral across the axis gives the derivatives by both x and y. */
GI_INLINE void gi_field_deliver(const gi_field_job *job, gi_field_part part, int64_t index,
                                gi_offset offset, gi_complex value) {
    if (part == GI_FIELD_ACROSS) {
        gi_field_store(job, index, gi_complex_scale(value, offset.x));
        gi_field_store(job, index + job->y_after_x, gi_complex_scale(value, offset.y));
    } else {
        gi_field_store(job, index, value);
    }
}

#ifndef __CUDACC_RTC__

#include "runtime/error.h"

typedef enum { GI_BUILD_PANELS, GI_EXPAND_POINTS, GI_INTEGRATE_POINTS } gi_field_step;

/* Does a step for `count` panels or points, none of which needs more than `segments`. */
gi_status gi_field_on_cpu(gi_field_job *job, gi_field_step step, int64_t count, int segments);
gi_status gi_field_on_gpu(gi_field_job *job, gi_field_step step, int64_t count, int segments,
                          int device);

#endif
#endif
