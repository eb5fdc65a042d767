/* Looks each point up in its table. A thread takes a few points, a block apart, and finds their
 * coordinates anew only where it passes the end of a row.
 *
 * variant COORDINATE: GI_FLOAT64 GI_ANY
 */
#include "psf/field.h"

extern "C" __global__ void __launch_bounds__(GI_FIELD_THREADS)
    expand_points(GI_ARGUMENT gi_field_job job) {
    const gi_dim *row = &job.points.dim[0];
    int64_t index =
        job.first + (int64_t)blockIdx.x * GI_FIELD_THREADS * GI_FIELD_POINTS + threadIdx.x;
    int64_t offset[GI_OPERANDS], column = row->length;
    for (int p = 0; p < GI_FIELD_POINTS && index < job.end; p++, index += GI_FIELD_THREADS) {
        if (column >= row->length)
            column = gi_layout_locate(&job.points, index, offset);
        const gi_source *source = gi_field_source(&job, offset);
        double x = gi_load_variant(job.x + offset[GI_AT_X], COORDINATE, job.x_type);
        double y = gi_load_variant(job.y + offset[GI_AT_Y], COORDINATE, job.y_type);
        double distance;
        int panel = gi_field_find_panel(&job, gi_field_radius(&job, source, x, y), &distance);
        const gi_term *terms = gi_panel_terms(&job, source->depth * job.panels + panel);
        gi_field_store(&job, index, gi_panel_evaluate(terms, distance));

        column += GI_FIELD_THREADS;
        for (int k = 0; k < GI_OPERANDS; k++)
            offset[k] += GI_FIELD_THREADS * row->stride[k];
    }
}
