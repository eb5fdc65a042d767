/* Looks each point up in its table. Reading a panel costs more than storing a point, so a thread
 * takes a strip of points, which in a grid mostly share a panel, and keeps that in registers.
 *
 * variant COORDINATE: GI_FLOAT64 GI_ANY
 * variant PART: 0 1
 */
#include "psf/field.h"

GI_INLINE gi_offset offset_at(const gi_field_job *job, const gi_source *source, const char *x,
                              const char *y) {
    return gi_field_offset(source, gi_load_variant(x, COORDINATE, job->x_type),
                           gi_load_variant(y, COORDINATE, job->y_type));
}

extern "C" __global__ void __launch_bounds__(GI_FIELD_THREADS, 5)
    expand_points(GI_ARGUMENT gi_field_job job) {
    const int64_t strip = job.first + gi_grid_rank(GI_FIELD_THREADS);
    if (strip >= job.end)
        return;
    const gi_strips *strips = &job.strips;
    int64_t index = strip + strip / strips->apart * strips->apart * (strips->length - 1);
    const int64_t end = gi_min(index + strips->length * strips->apart, job.points.size);
    gi_term terms[GI_PANEL_TERMS];
    int held = -1;
    while (index < end) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job.points, index, offset);
        const gi_source source = gi_field_source(&job, offset[GI_AT_SOURCE]);
        const char *x = job.x + offset[GI_AT_X], *y = job.y + offset[GI_AT_Y];
        const int64_t stop = gi_min(index - index % strips->run + strips->run, end);
        gi_offset ahead = offset_at(&job, &source, x, y);
        double v = gi_field_radius(&job, ahead);
        GI_NO_UNROLL
        while (index < stop) {
            double distance;
            const int panel = source.depth * job.panels + gi_field_find_panel(&job, v, &distance);
            if (panel != held)
                for (int k = 0; k < GI_PANEL_TERMS; k++)
                    terms[k] = gi_panel_terms(&job, panel)[k * GI_TERM_STRIDE];
            held = panel;
            const int64_t next = index + strips->apart;
            x += next < stop ? strips->stride[GI_AT_X] : 0;
            y += next < stop ? strips->stride[GI_AT_Y] : 0;
            const gi_offset here = ahead;
            ahead = offset_at(&job, &source, x, y); /* the next point's, while the terms arrive */
            v = gi_field_radius(&job, ahead);
            gi_field_deliver(&job, (gi_field_part)PART, index, here,
                             gi_panel_evaluate(terms, distance));
            index = next;
        }
    }
}
