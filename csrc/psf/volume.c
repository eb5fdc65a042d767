/* Plans a stack of volumes: as many whole ones at a time as bounded memory holds. A volume that is
 * larger than that is computed twice, once for its total and once to be written. */
#include "psf/volume.h"

#include "psf/product.h"
#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

enum { SLAB_BYTES = 112 << 20, MEASURE_SAMPLES = 8192 };
enum { MOST_SLABS = 3 }; /* how many times as large a slab may be with derivatives */

typedef struct {
    gi_call *call;
    gi_stack *stack;
    gi_psf_job job;
    int64_t room;             /* planes in a slab */
    double *rough;            /* with harmonics: planes that are resampled along x only */
    char *buffer;             /* for a slab of a result that lives elsewhere, or NULL */
    gi_tangents tangents;     /* of this sweep */
    int64_t apart;            /* from a slab's samples to their first derivative, and so on */
    double done, plane_share; /* of the call's progress */
} stack_plan;

gi_status gi_psf_fields(gi_call *call, gi_stack *stack, double axial, gi_array *out) {
    if (gi_array_size(out) == 0)
        return GI_OK;
    GI_TRY(gi_call_output(call, out, GI_C_ORDER));
    GI_TRY(gi_stack_bring(call, stack));
    gi_integrals_job job = {.aperture = stack->aperture,
                            .points = stack->to_pixels.grid,
                            .plane = stack->plane,
                            .field = (gi_complex *)out->data,
                            .channel_stride = stack->planes * stack->to_pixels.grid.count,
                            .axial = axial};
    return gi_pupil_integrals(call, job, &stack->tangents, 0, stack->planes, 0, 1);
}

static int groups_of(int64_t planes) {
    return (int)gi_ceil_div(planes, GI_GROUP);
}

static int64_t area(const gi_pixels_job *pixels) {
    return (int64_t)pixels->x.pixels * pixels->y.pixels;
}

/* What a pixel of a round pupil costs, in readings of the profile. */
static int64_t lookups_in_pixel(const gi_pixels_job *pixels) {
    int64_t across = pixels->squares.across;
    return pixels->sub > 0 ? (int64_t)pixels->sub * pixels->sub : 6 * across * across;
}

/* The intensities of a slab, or their squares, which are the fraction `share` of its work. */
static gi_status sample(stack_plan *plan, const gi_aperture *aperture, gi_points points,
                        int64_t plane, double *samples, double share) {
    int planes = plan->job.pixels.profile.planes;
    gi_integrals_job job = {.aperture = *aperture,
                            .points = points,
                            .plane = plan->stack->plane + plane,
                            .intensity = samples};
    double from = plan->done;
    plan->done += share * planes * plan->plane_share;
    GI_TRY(gi_pupil_integrals(plan->call, job, &plan->tangents, plan->apart, planes, from,
                              plan->done));
    if (!plan->stack->is_squared)
        return GI_OK;
    gi_psf_job square = {.pixels = {.images = samples, .emission.samples = samples}};
    return gi_psf_run(plan->call->device, &square, GI_DETECT, planes,
                      (int)points.count * (aperture->harmonics ? 4 : 1), 2);
}

static gi_status fit(const stack_plan *plan, const gi_profile *profile) {
    gi_psf_job job = {.pixels.profile = *profile};
    return gi_psf_run(plan->call->device, &job, GI_FIT, groups_of(profile->planes) * GI_GROUP,
                      profile->panels, 100);
}

/* From the profile's samples to the tables that pixels read. */
static gi_status tabulate(const stack_plan *plan) {
    const gi_pixels_job *pixels = &plan->job.pixels;
    GI_TRY(fit(plan, &pixels->profile));
    if (pixels->sub > 0)
        return GI_OK;
    int vectors = plan->call->device == GI_CPU ? GI_GROUP / GI_VECTOR : GI_GROUP;
    return gi_psf_run(plan->call->device, &plan->job, GI_FIT_SQUARES,
                      groups_of(pixels->profile.planes) * vectors, pixels->profile.panels, 400);
}

/* A confocal profile's v is the sum of the excitation's and the emission's. */
static gi_status make_profile(stack_plan *plan, int64_t plane) {
    const gi_stack *stack = plan->stack;
    gi_pixels_job *pixels = &plan->job.pixels;
    gi_points radii = {.count = pixels->profile.panels + GI_FILTER_REACH,
                       .step = 1 - pixels->emission_scale};
    bool is_confocal = stack->emission.rings > 0;
    GI_TRY(sample(plan, &stack->aperture, radii, plane, pixels->profile.samples,
                  is_confocal ? 0.1 : 0.5));
    if (is_confocal) {
        gi_points wider = {.count = pixels->emission.panels + GI_FILTER_REACH, .step = 1};
        pixels->emission.planes = pixels->profile.planes;
        GI_TRY(sample(plan, &stack->emission, wider, plane, pixels->emission.samples, 0.4));
        GI_TRY(fit(plan, &pixels->emission));
        GI_TRY(gi_psf_run(plan->call->device, &plan->job, GI_PINHOLE,
                          groups_of(pixels->profile.planes), (int)radii.count,
                          5000 + 200 * pixels->pinhole));
    }
    return tabulate(plan);
}

/* In place. */
static gi_status resample(const stack_plan *plan, const gi_resampling *r, double *images) {
    int planes = plan->job.pixels.profile.planes, rows = (int)gi_resampling_rows(r);
    gi_real_product across = {images,
                              r->across,
                              plan->rough,
                              planes * rows,
                              2 * (int)r->grid.columns,
                              r->terms * r->columns,
                              1,
                              0};
    gi_real_product down = {r->down,         plan->rough, images, r->rows,
                            rows * r->terms, r->columns,  planes, 0};
    GI_TRY(gi_multiply(plan->call->device, across));
    return gi_multiply(plan->call->device, down);
}

static gi_status make_images(stack_plan *plan, int64_t plane) {
    const gi_stack *stack = plan->stack;
    const gi_pixels_job *pixels = &plan->job.pixels;
    const gi_resampling *own = &stack->to_pixels, *back = &stack->over_pinhole;
    bool is_confocal = stack->emission.rings > 0;
    GI_TRY(sample(plan, &stack->aperture, own->grid, plane, pixels->images, is_confocal ? 0.5 : 1));
    if (is_confocal) {
        GI_TRY(sample(plan, &stack->emission, back->grid, plane, pixels->emission.samples, 0.5));
        GI_TRY(resample(plan, back, pixels->emission.samples));
        GI_TRY(gi_psf_run(plan->call->device, &plan->job, GI_DETECT, pixels->profile.planes,
                          back->rows * back->columns, 2));
    }
    return resample(plan, own, pixels->images);
}

static gi_status measure(const stack_plan *plan, int volumes) {
    const gi_pixels_job *pixels = &plan->job.pixels;
    int planes = pixels->profile.planes;
    GI_TRY(gi_psf_run(plan->call->device, &plan->job,
                      pixels->images ? GI_MEASURE_IMAGE : GI_MEASURE_QUADRANT,
                      pixels->images ? planes : groups_of(planes), pixels->measures, 2e4));
    return gi_psf_run(plan->call->device, &plan->job, GI_TOTAL, volumes, 1,
                      10 + (double)pixels->depth * pixels->measures);
}

static gi_status write_slab(stack_plan *plan, const gi_array *out, int64_t plane) {
    gi_pixels_job *pixels = &plan->job.pixels;
    int device = plan->call->device, planes = pixels->profile.planes;
    int64_t plane_bytes = area(pixels) * gi_dtype_size(out->dtype);
    pixels->out = plan->buffer ? plan->buffer : out->data + plane * plane_bytes;
    if (pixels->images) {
        GI_TRY(gi_psf_run(device, &plan->job, GI_IMAGE, planes, (int)area(pixels), 3));
    } else {
        int run = device == GI_CPU ? GI_PIXEL_RUN : 1;
        double from = plan->done;
        plan->done += planes * plan->plane_share / 2 / (1 + plan->tangents.derivatives);
        gi_watch_span(from, plan->done);
        GI_TRY(gi_psf_run(device, &plan->job, GI_QUADRANT,
                          groups_of(planes) * gi_quadrant_side(pixels->y),
                          (int)gi_ceil_div(gi_quadrant_side(pixels->x), run),
                          run * (5 + 10.0 * (double)lookups_in_pixel(pixels))));
    }
    if (!plan->buffer)
        return GI_OK;
    return gi_copy_bytes(out->device, out->data + plane * plane_bytes, device, plan->buffer,
                         planes * plane_bytes);
}

/* Pixels are linear in the samples, so each derivative goes the way that its slab has just gone. */
static gi_status write_derivatives(stack_plan plan, const gi_array *out, int64_t plane) {
    gi_pixels_job *pixels = &plan.job.pixels;
    pixels->is_derivative = true;
    for (int k = 1; k <= plan.tangents.derivatives; k++) {
        *(pixels->images ? &pixels->images : &pixels->profile.samples) += plan.apart;
        GI_TRY(pixels->images ? resample(&plan, &plan.stack->to_pixels, pixels->images)
                              : tabulate(&plan));
        GI_TRY(write_slab(&plan, out, k * plan.stack->planes + plane));
    }
    return GI_OK;
}

/* Goes through some whole volumes, a slab at a time. */
static gi_status sweep(stack_plan *plan, const gi_array *out, int64_t start, int volumes,
                       bool measures, bool writes) {
    gi_pixels_job *pixels = &plan->job.pixels;
    int64_t planes = volumes * pixels->depth;
    plan->tangents = writes ? plan->stack->tangents : (gi_tangents){0};
    for (pixels->first = 0; pixels->first < planes; pixels->first += plan->room) {
        int64_t plane = start + pixels->first;
        double done = plan->done;
        if (done > 0)
            GI_TRY(gi_kernel_pause(plan->call->device, 1));
        pixels->profile.planes = (int)gi_min(plan->room, planes - pixels->first);
        GI_TRY(pixels->images ? make_images(plan, plane) : make_profile(plan, plane));
        if (measures)
            GI_TRY(measure(plan, volumes));
        if (writes) {
            GI_TRY(write_slab(plan, out, plane));
            GI_TRY(write_derivatives(*plan, out, plane));
        }
        plan->done = done + pixels->profile.planes * plan->plane_share;
    }
    return GI_OK;
}

static void size_profiles(gi_pixels_job *pixels, bool is_confocal) {
    double corner = hypot(pixels->x.twice_centre + 1, pixels->y.twice_centre + 1) / 2;
    pixels->profile.panels = 1 + (int)(corner * pixels->pitch);
    double reach = (pixels->profile.panels + GI_FILTER_REACH) * pixels->emission_scale;
    pixels->emission.panels = is_confocal ? 1 + (int)(reach + pixels->pinhole) : 0;
    pixels->squares.across = 1 + (int)(pixels->pitch / GI_WIDEST_SQUARE);
    pixels->squares.side = pixels->pitch / pixels->squares.across;
    int64_t samples = area(pixels) / 4 * lookups_in_pixel(pixels);
    pixels->measures = (int)gi_min(1 + samples / MEASURE_SAMPLES, gi_quadrant_side(pixels->y));
}

/* Sets how many planes a slab has, and shares its memory out. Images take the place of the samples
 * that they come from. */
static gi_status lay_out_slab(stack_plan *plan, const gi_array *out) {
    const gi_stack *stack = plan->stack;
    gi_pixels_job *pixels = &plan->job.pixels;
    bool is_round = !stack->aperture.harmonics;
    pixels->measures = (int)gi_ceil_div(area(pixels), MEASURE_SAMPLES);
    if (is_round)
        size_profiles(pixels, stack->emission.rings > 0);
    bool is_buffered = out->device != plan->call->device && !stack->gives_totals;
    const gi_resampling *own = &stack->to_pixels, *back = &stack->over_pinhole;
    int64_t blurred = gi_max(4 * back->grid.count, (int64_t)back->rows * back->columns);
    int64_t results = 1 + stack->tangents.derivatives;
    int64_t samples = is_round ? pixels->profile.panels + GI_FILTER_REACH
                               : gi_max(area(pixels), 4 * own->grid.count);
    const struct {
        double **pointer;
        int64_t words; /* for each plane */
    } arrays[] = {
        {&pixels->profile.table, (int64_t)pixels->profile.panels * GI_PROFILE_ROWS},
        {&pixels->squares.table,
         pixels->sub > 0 ? 0 : (int64_t)pixels->profile.panels * GI_SQUARE_TERMS},
        {&pixels->emission.table, (int64_t)pixels->emission.panels * GI_PROFILE_ROWS},
        {&pixels->profile.samples, is_round ? results * samples : 0},
        {&pixels->emission.samples, gi_max(pixels->emission.panels + GI_FILTER_REACH, blurred)},
        {&pixels->images, is_round ? 0 : results * samples},
        {&pixels->measure, pixels->measures},
        {&plan->rough, gi_max(gi_resampling_rows(own) * own->columns,
                              gi_resampling_rows(back) * back->terms * back->columns)},
        {&pixels->totals, 1},
        {&pixels->scales, 1},
    };
    int64_t words = 0, buffer_bytes = is_buffered ? area(pixels) * gi_dtype_size(out->dtype) : 0;
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        words += arrays[k].words;

    int device = plan->call->device;
    int64_t bytes = gi_min(SLAB_BYTES * gi_min(results, MOST_SLABS), gi_memory_share(device, 2));
    int64_t lookups = area(pixels) * (is_round ? lookups_in_pixel(pixels) : 1);
    plan->room =
        gi_min(bytes / (8 * words + buffer_bytes), gi_max(((int64_t)1 << 33) / lookups, 8));
    plan->room = gi_max(gi_min(plan->room, stack->planes), 1);
    int64_t padded = is_round ? (int64_t)groups_of(plan->room) * GI_GROUP : plan->room;
    plan->apart = samples * padded;
    double *memory;
    GI_TRY(gi_call_scratch(plan->call, device, 8 * words * padded + buffer_bytes * plan->room,
                           (void **)&memory));
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; memory += arrays[k++].words * padded)
        *arrays[k].pointer = memory;
    plan->buffer = is_buffered ? (char *)memory : NULL;
    pixels->images = is_round ? NULL : pixels->images;
    return GI_OK;
}

gi_status gi_psf_stack(gi_call *call, gi_stack *stack, gi_array *out) {
    if (gi_array_size(out) == 0)
        return GI_OK;
    if (!gi_array_is_packed_on(out, out->device))
        GI_TRY(gi_call_temporary(call, out, out->device, GI_C_ORDER));
    GI_TRY(gi_stack_bring(call, stack));
    stack_plan plan = {.call = call, .stack = stack, .job.pixels = stack->pixels};
    plan.job.pixels.is_single = out->dtype == GI_FLOAT32;
    GI_TRY(lay_out_slab(&plan, out));

    int64_t depth = stack->pixels.depth, volumes = stack->planes / depth;
    int64_t step = gi_max(plan.room / depth, 1);
    bool measures = stack->pixels.normalisation != GI_AS_IT_IS;
    bool is_twice = measures && depth > plan.room;
    plan.plane_share = 1 / (double)stack->planes / (1 + is_twice);
    for (int64_t first = 0; first < volumes; first += step) {
        int count = (int)gi_min(step, volumes - first);
        GI_TRY(
            sweep(&plan, out, first * depth, count, measures, !is_twice && !stack->gives_totals));
        if (stack->gives_totals)
            GI_TRY(gi_copy_bytes(out->device, out->data + 8 * first, call->device,
                                 plan.job.pixels.totals, 8 * (int64_t)count));
        else if (is_twice)
            GI_TRY(sweep(&plan, out, first * depth, count, false, true));
    }
    return GI_OK;
}
