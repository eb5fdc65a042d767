#include "psf/field.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"

/* Segments that a multiprocessor integrates in one launch: about 0.1 s where float64 is slow. */
enum { LAUNCH_SEGMENTS = 1 << 16 };
enum { LONGEST_STRIP = 16, STRIPS_EACH = 2048 };

static gi_status launch(const gi_field_job *job, gi_field_step step, int device) {
    int64_t count = job->end - job->first;
    if (step == GI_BUILD_PANELS) {
        const gi_kernel build = gi_kernel_variant("psf/build_panels.cu", "PART=%d", (int)job->part);
        return gi_kernel_launch(device, &build, count, GI_PANEL_TERMS * GI_WARP, job);
    }
    if (step == GI_INTEGRATE_POINTS) {
        const gi_kernel integrate =
            gi_kernel_variant("psf/integrate_points.cu", "PART=%d", (int)job->part);
        return gi_kernel_cover(device, &integrate, count * GI_WARP, GI_FIELD_THREADS, job);
    }
    /* The derivative along the axis is read from its table as the field itself is. */
    const bool plain = job->x_type == GI_FLOAT64 && job->y_type == GI_FLOAT64;
    const gi_kernel expand =
        gi_kernel_variant("psf/expand_points.cu", "COORDINATE=%s PART=%d",
                          plain ? "GI_FLOAT64" : "GI_ANY", job->part == GI_FIELD_ACROSS);
    return gi_kernel_cover(device, &expand, count, GI_FIELD_THREADS, job);
}

/* Makes strips as long as will leave the card a few rounds of threads, and counts them. */
static int64_t cut_strips(gi_strips *strips, const gi_layout *points, int64_t multiprocessors) {
    const gi_dim *row = &points->dim[0], *column = &points->dim[1];
    const bool down = points->ndim > 1 && column->length >= 4 && !column->stride[GI_AT_SOURCE];
    const int64_t affordable = points->size / (multiprocessors * STRIPS_EACH);
    strips->length = (int)gi_max(gi_min(affordable, LONGEST_STRIP), 1);
    strips->apart = down ? row->length : GI_FIELD_THREADS;
    strips->run = row->stride[GI_AT_SOURCE] ? 1 : row->length * (down ? column->length : 1);
    for (int k = 0; k < GI_OPERANDS; k++)
        strips->stride[k] = down ? column->stride[k] : GI_FIELD_THREADS * row->stride[k];
    return gi_ceil_div(points->size, strips->length * strips->apart) * strips->apart;
}

gi_status gi_field_on_gpu(gi_field_job *job, gi_field_step step, int64_t count, int segments,
                          int device) {
    const int64_t multiprocessors = gi_gpu_describe(device)->multiprocessors;
    int64_t each = LAUNCH_SEGMENTS / segments; /* integrals for a multiprocessor */
    if (step == GI_BUILD_PANELS) {
        each = gi_max(each / GI_PANEL_TERMS, 1);
    } else if (step == GI_INTEGRATE_POINTS) {
        each = gi_max(each, 8);
    } else {
        count = cut_strips(&job->strips, &job->points, multiprocessors);
        each = (int64_t)LAUNCH_SEGMENTS * 4 * GI_WARP / job->strips.length;
    }
    const int64_t per_launch = each * multiprocessors;

    for (job->first = 0; job->first < count; job->first = job->end) {
        if (job->first > 0)
            GI_TRY(gi_kernel_pause(device, (double)job->first / (double)count));
        job->end = gi_min(job->first + per_launch, count);
        GI_TRY(launch(job, step, device));
    }
    return GI_OK;
}
