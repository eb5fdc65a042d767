#include "psf/field.h"
#include "runtime/simd.h"

enum { PIECE_SEGMENTS = 512, PIECE_POINTS = 1 << 17, BLOCK = 256 };

typedef struct {
    const gi_field_job *job;
    int64_t share, count; /* panels or points: in a piece, and in all */
} pieces;

/* Each part has its own copy of the loops, which a branch would keep from SIMD lanes. */
GI_INLINE void integrate(const gi_field_job *job, const gi_integral_plan *plan, const double *v,
                         int count, gi_complex *sums) {
    const gi_pupil *pupil = &job->pupil;
    if (job->part == GI_FIELD_ITSELF)
        gi_pupil_integrate(pupil, GI_FIELD_ITSELF, plan->defocus, v, count, plan->segments, sums);
    else if (job->part == GI_FIELD_ACROSS)
        gi_pupil_integrate(pupil, GI_FIELD_ACROSS, plan->defocus, v, count, plan->segments, sums);
    else
        gi_pupil_integrate(pupil, GI_FIELD_ALONG, plan->defocus, v, count, plan->segments, sums);
}

GI_INLINE void build_panel(const gi_field_job *job, int64_t index) {
    gi_integral_plan plan = gi_field_plan_panel(job, index);
    double v[GI_PANEL_TERMS], re[GI_PANEL_TERMS], im[GI_PANEL_TERMS];
    gi_complex term[GI_PANEL_TERMS];
    for (int k = 0; k < GI_PANEL_TERMS; k++)
        v[k] = gi_panel_point(plan.v, k);
    integrate(job, &plan, v, GI_PANEL_TERMS, term);
    for (int k = 0; k < GI_PANEL_TERMS; k++) {
        re[k] = term[k].re;
        im[k] = term[k].im;
    }
    gi_panel_fit(re);
    gi_panel_fit(im);
    for (int k = 0; k < GI_PANEL_TERMS; k++)
        gi_panel_terms(job, index)[k] = (gi_term){re[k], im[k]};
}

GI_INLINE void build_piece(const void *argument, int64_t piece) {
    const pieces *work = argument;
    for (int64_t i = piece * work->share; i < gi_min((piece + 1) * work->share, work->count); i++)
        build_panel(work->job, i);
}
GI_SIMD_TASK(build_piece)

GI_INLINE void integrate_piece(const void *argument, int64_t piece) {
    const pieces *work = argument;
    for (int64_t i = piece * work->share; i < gi_min((piece + 1) * work->share, work->count); i++) {
        gi_integral_plan plan = gi_field_plan_point(work->job, i);
        gi_complex value;
        integrate(work->job, &plan, &plan.v, 1, &value);
        gi_field_deliver(work->job, work->job->part, i, plan.offset, value);
    }
}
GI_SIMD_TASK(integrate_piece)

GI_INLINE void read_coordinates(double *restrict to, const char *from, int64_t step, gi_dtype dtype,
                                int count) {
    double first = gi_load_any(from, dtype);
    if (step == 0)
        for (int j = 0; j < count; j++)
            to[j] = first;
    else if (step == 8 && dtype == GI_FLOAT64)
        memcpy(to, from, count * sizeof *to);
    else
        for (int j = 0; j < count; j++)
            to[j] = gi_load(from + j * step, dtype);
}

/* Points of one source along a row. Radii go to SIMD lanes; then each point reads its own panel. */
GI_INLINE void expand_block(const gi_field_job *job, gi_field_part part, int64_t index,
                            const int64_t *offset, int count) {
    const gi_dim *row = &job->points.dim[0];
    const gi_source source = gi_field_source(job, offset[GI_AT_SOURCE]);
    const gi_term *table = gi_panel_terms(job, source.depth * job->panels);
    double x[BLOCK], y[BLOCK], distance[BLOCK];
    int panel[BLOCK];
    read_coordinates(x, job->x + offset[GI_AT_X], row->stride[GI_AT_X], job->x_type, count);
    read_coordinates(y, job->y + offset[GI_AT_Y], row->stride[GI_AT_Y], job->y_type, count);
    for (int j = 0; j < count; j++)
        panel[j] = gi_field_find_panel(
            job, gi_field_radius(job, gi_field_offset(&source, x[j], y[j])), &distance[j]);
    for (int j = 0; j < count; j++)
        gi_field_deliver(
            job, part, index + j, gi_field_offset(&source, x[j], y[j]),
            gi_panel_evaluate(table + (int64_t)panel[j] * GI_PANEL_TERMS, distance[j]));
}

GI_INLINE void expand_piece(const void *argument, int64_t piece) {
    const pieces *work = argument;
    const gi_layout *points = &work->job->points;
    int64_t end = gi_min((piece + 1) * work->share, work->count), offset[GI_OPERANDS];
    int64_t most = points->dim[0].stride[GI_AT_SOURCE] ? 1 : BLOCK;
    for (int64_t i = piece * work->share, count; i < end; i += count) {
        count = gi_min(gi_layout_run(points, i, end, offset), most);
        if (work->job->part == GI_FIELD_ACROSS)
            expand_block(work->job, GI_FIELD_ACROSS, i, offset, (int)count);
        else
            expand_block(work->job, GI_FIELD_ITSELF, i, offset, (int)count);
    }
}
GI_SIMD_TASK(expand_piece)

gi_status gi_field_on_cpu(gi_field_job *job, gi_field_step step, int64_t count, int segments) {
    pieces work = {job, PIECE_POINTS, count};
    gi_task task = expand_piece_simd();
    if (step != GI_EXPAND_POINTS) {
        bool panels = step == GI_BUILD_PANELS;
        work.share = gi_max(1, PIECE_SEGMENTS / segments / (panels ? GI_PANEL_TERMS : 1));
        task = panels ? build_piece_simd() : integrate_piece_simd();
    }
    return gi_parallel_for(task, &work, gi_ceil_div(count, work.share));
}
