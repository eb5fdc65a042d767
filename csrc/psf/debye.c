/* Plans a Debye field: the pupil, the radii that occur, and sources in batches of bounded memory.
 */
#include "psf/field.h"
#include "psf/psf.h"
#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/range.h"
#include "runtime/watch.h"

enum { PANEL_BYTES = GI_PANEL_TERMS * sizeof(gi_term) };
enum { BATCH_SOURCES = 1 << 16, MOST_PANELS = (32 << 20) / PANEL_BYTES };

/* The limit on v, and on the defocus phase across the pupil. One integral then takes 10 ms. */
static const double MOST_RADIANS = 1e6;

typedef struct {
    gi_call *call;
    const gi_optics *optics;
    gi_array x, y, sources;
    int64_t points; /* for each source */
    gi_field_job job;
    int parts; /* how many of gi_field_part are wanted */
} debye;

static double wavenumber(const gi_optics *optics) {
    return 2 * GI_PI * optics->ni / optics->wvl;
}

/* 1 - cos(alpha) */
static double versine(const gi_optics *optics) {
    double sine = optics->NA / optics->ni;
    return sine * sine /
           (1 + sqrt((optics->ni - optics->NA) * (optics->ni + optics->NA)) / optics->ni);
}

static gi_pupil make_pupil(const gi_optics *optics, double tol) {
    double s_max = sqrt(versine(optics) / (1 + sqrt(fmax(0, 1 - versine(optics)))));
    double steepest = fmin(s_max, sqrt(1.0 / 3)), length = optics->f_obj * optics->wvl;
    /* 32 Gauss nodes integrate an oscillation through p radians with an error near (p / 94)^64.
     * The margin is for a phase that is far from linear, as a defocus is at a high NA. */
    double radians = 94 * pow(tol / 1e6, 1.0 / 64);
    return (gi_pupil){
        .s_max = s_max,
        .over_sin_alpha = optics->ni / optics->NA,
        .scale = optics->magnification / (length * length),
        /* In s, sin t rises at a rate of at most 2, and cos t falls at 4 s (1 - s^2). */
        .per_v = 2 * s_max * optics->ni / optics->NA / radians,
        .per_kz = 4 * steepest * (1 - steepest * steepest) * s_max / radians,
        .to_spare = 10 / radians,
    };
}

static double source_part(const debye *plan, int64_t source, int part) {
    const gi_array *sources = &plan->sources;
    return gi_load_any(sources->data + source * sources->strides[0] + part * sources->strides[1],
                       sources->dtype);
}

/* NaN for a source that has any part that is not finite. */
static double source_depth(const debye *plan, int64_t source) {
    bool finite = true;
    for (int part = 0; part < 3; part++)
        finite = finite && isfinite(source_part(plan, source, part));
    return finite ? source_part(plan, source, 2) : NAN;
}

/* The distances from 0 that a coordinate reaches once it is shifted. */
static gi_range distances(gi_range range, double shift) {
    double low = range.low + shift, high = range.high + shift;
    return (gi_range){fmax(0, fmax(low, -high)), fmax(high, -low), false};
}

/* Covers with panels every radius that occurs, and refuses what lies past the limits. */
static gi_status find_reach(debye *plan, const gi_range box[2]) {
    const gi_optics *optics = plan->optics;
    double nearest = INFINITY, farthest = 0, deepest = 0, M = optics->magnification;
    bool has_points = box[0].low <= box[0].high && box[1].low <= box[1].high;
    for (int64_t i = 0; i < plan->sources.shape[0]; i++) {
        double px = source_part(plan, i, 0), py = source_part(plan, i, 1);
        double pz = source_depth(plan, i);
        deepest = fmax(deepest, fabs(pz));
        if (!has_points || isnan(pz))
            continue;
        gi_range across = distances(box[0], M * px), down = distances(box[1], M * py);
        /* This sum misses the rounding of the shift, which the points will include. */
        double slack = 0x1p-50 * M * (fabs(px) + fabs(py));
        nearest = fmin(nearest, hypot(across.low, down.low) - slack);
        farthest = fmax(farthest, hypot(across.high, down.high) + slack);
    }
    double scale = plan->job.v_per_length, per_depth = wavenumber(optics) * versine(optics);
    if (!(farthest * scale <= MOST_RADIANS))
        return GI_FAIL(GI_VALUE_ERROR,
                       "x, y and source put a point %.3g um from a source, measured in the sample; "
                       "with these optics the limit is %.3g um. All lengths are micrometres",
                       farthest / M, MOST_RADIANS / scale / M);
    if (!(deepest * per_depth <= MOST_RADIANS))
        return GI_FAIL(GI_VALUE_ERROR,
                       "source is %.3g um from the focal plane; with these optics the limit is "
                       "%.3g um. All lengths are micrometres",
                       deepest, MOST_RADIANS / per_depth);
    plan->job.first_v = floor(fmax(0, fmin(nearest, farthest) * scale - 0x1p-20));
    plan->job.panels = 1 + (int)(farthest * scale + 0x1p-20 - plan->job.first_v);
    return GI_OK;
}

static gi_source make_source(const debye *plan, int64_t i, int64_t depth) {
    double M = plan->optics->magnification;
    double px = source_part(plan, i, 0), py = source_part(plan, i, 1);
    return (gi_source){M * px, M * py, fma(M, px, -(M * px)), fma(M, py, -(M * py)), (int)depth};
}

static gi_defocus make_defocus(const gi_optics *optics, double source_z) {
    if (isnan(source_z))
        return (gi_defocus){0, NAN};
    /* The whole waves in ni z / wvl are taken off exactly. */
    double path = -source_z * optics->ni, path_low = fma(-source_z, optics->ni, -path);
    double waves = (remainder(path, optics->wvl) + path_low) / optics->wvl;
    return (gi_defocus){-source_z * wavenumber(optics), 2 * GI_PI * remainder(waves, 1)};
}

typedef struct {
    int64_t first, count, depth_count;
    double most_kz;
    gi_source *sources;
    gi_defocus *depths; /* after the room for sources, so that one copy brings both */
} batch;

/* Takes sources while their tables would fit. Neighbours at one depth share a table. */
static void fill_batch(const debye *plan, batch *next, int64_t room) {
    int64_t most_depths = plan->points > (int64_t)GI_PANEL_TERMS * plan->job.panels
                              ? gi_max(1, MOST_PANELS / plan->job.panels)
                              : room;
    next->count = next->depth_count = 0;
    next->most_kz = 0;
    for (int64_t i = next->first; i < gi_min(next->first + room, plan->sources.shape[0]); i++) {
        double z = source_depth(plan, i);
        if (i == next->first || z != source_depth(plan, i - 1)) {
            if (next->depth_count == most_depths)
                break;
            next->depths[next->depth_count] = make_defocus(plan->optics, z);
            next->most_kz = fmax(next->most_kz, fabs(next->depths[next->depth_count++].kz));
        }
        next->sources[next->count++] = make_source(plan, i, next->depth_count - 1);
    }
}

static void lay_out_points(debye *plan, int64_t sources) {
    gi_layout *points = &plan->job.points;
    gi_layout_start(points);
    for (int d = plan->x.ndim - 1; d >= 0; d--)
        gi_layout_add(points, (gi_dim){plan->x.shape[d], {plan->x.strides[d], plan->y.strides[d]}});
    gi_layout_add(points, (gi_dim){sources, {[GI_AT_SOURCE] = 1}});
    gi_layout_merge(points);
}

static gi_status do_step(debye *plan, gi_field_step step, int64_t count, int segments) {
    int device = plan->call->device;
    return device == GI_CPU ? gi_field_on_cpu(&plan->job, step, count, segments)
                            : gi_field_on_gpu(&plan->job, step, count, segments, device);
}

static gi_status bring_sources(gi_call *call, gi_field_job *job, const batch *next, int64_t room) {
    if (room == 1) {
        job->lone_source = next->sources[0];
        job->lone_depth = next->depths[0];
        return GI_OK;
    }
    void *memory = next->sources;
    if (call->device != GI_CPU) {
        int64_t bytes = room * sizeof(gi_source) + next->depth_count * sizeof(gi_defocus);
        GI_TRY(gi_call_scratch(call, call->device, bytes, &memory));
        GI_TRY(gi_copy_bytes(call->device, memory, GI_CPU, next->sources, bytes));
    }
    job->sources = memory;
    job->depths = (const gi_defocus *)(job->sources + room);
    return GI_OK;
}

static gi_status run_batch(debye *plan, const batch *next, int64_t room) {
    gi_call *call = plan->call;
    gi_field_job *job = &plan->job;
    GI_TRY(bring_sources(call, job, next, room));
    lay_out_points(plan, next->count);

    int segments = gi_pupil_segments(&job->pupil, next->most_kz, job->first_v + job->panels);
    int64_t panels = next->depth_count * job->panels, points = job->points.size;
    double all = (double)plan->sources.shape[0], before = job->part * all + (double)next->first;
    double from = before / (plan->parts * all),
           to = (before + (double)next->count) / (plan->parts * all);
    if (panels > MOST_PANELS || points <= panels * GI_PANEL_TERMS) {
        gi_watch_span(from, to);
        return do_step(plan, GI_INTEGRATE_POINTS, points, segments);
    }
    void *memory;
    GI_TRY(gi_call_scratch(call, call->device, (panels + GI_PANEL_GROUP) * PANEL_BYTES, &memory));
    job->tables = memory;
    /* A node of the table costs about as much as a point. */
    double nodes = (double)panels * GI_PANEL_TERMS * GI_SEGMENT_NODES * segments;
    double between = from + (to - from) * nodes / (nodes + (double)points);
    gi_watch_span(from, between);
    GI_TRY(do_step(plan, GI_BUILD_PANELS, panels, segments));
    gi_watch_span(between, to);
    return do_step(plan, GI_EXPAND_POINTS, points, segments);
}

static gi_status run_batches(debye *plan, char *out, int64_t item_bytes) {
    gi_call *call = plan->call;
    int64_t count = plan->sources.shape[0], room = gi_min(count, BATCH_SOURCES);
    void *memory;
    GI_TRY(gi_call_scratch(call, GI_CPU, room * (sizeof(gi_source) + sizeof(gi_defocus)), &memory));
    int mark = call->borrowed;
    batch next = {.sources = memory, .depths = (gi_defocus *)((gi_source *)memory + room)};
    for (; next.first < count; next.first += next.count) {
        if (next.first > 0)
            GI_TRY(gi_kernel_pause(call->device, 1));
        fill_batch(plan, &next, room);
        plan->job.out = out + next.first * plan->points * item_bytes;
        GI_TRY(run_batch(plan, &next, room));
        gi_call_release(call, mark);
    }
    return GI_OK;
}

gi_status gi_debye(gi_call *call, const gi_optics *optics, double tol, gi_array *x, gi_array *y,
                   gi_array *sources, bool has_gradient, gi_array *out) {
    if (gi_array_size(out) == 0)
        return GI_OK;
    /* Coordinates on the host are searched there, which saves waiting for the GPU. */
    gi_array coordinates[2] = {*x, *y};
    for (int k = 0; k < 2; k++)
        if (coordinates[k].device != GI_CPU)
            GI_TRY(gi_call_input(call, &coordinates[k], call->device));
    gi_range box[2];
    gi_watch_hold(0);
    GI_TRY(gi_range_find(call, coordinates, 2, box));
    GI_TRY(gi_call_input(call, sources, GI_CPU));

    debye plan = {call,
                  optics,
                  coordinates[0],
                  coordinates[1],
                  *sources,
                  gi_array_size(x),
                  {},
                  has_gradient ? 3 : 1};
    plan.job.pupil = make_pupil(optics, tol);
    plan.job.v_per_length = 2 * GI_PI * optics->NA / (optics->wvl * optics->magnification);
    GI_TRY(find_reach(&plan, box));

    GI_TRY(gi_call_input(call, &plan.x, call->device));
    GI_TRY(gi_call_input(call, &plan.y, call->device));
    GI_TRY(gi_call_output(call, out, GI_C_ORDER));
    plan.job.x = plan.x.data;
    plan.job.y = plan.y.data;
    plan.job.x_type = plan.x.dtype;
    plan.job.y_type = plan.y.dtype;
    plan.job.narrow = out->dtype == GI_COMPLEX64;
    plan.job.y_after_x = plan.points * sources->shape[0];

    /* v's derivative by a source's x is v_per_length^2 M / v times the offset along x. */
    double c = plan.job.v_per_length, scale = plan.job.pupil.scale;
    const double factors[] = {1, c * c * optics->magnification, wavenumber(optics)};
    const int64_t places[] = {0, 1, 3}, item_bytes = gi_dtype_size(out->dtype);
    for (int part = 0; part < (has_gradient ? 3 : 1); part++) {
        plan.job.part = part;
        plan.job.pupil.scale = scale * factors[part];
        GI_TRY(run_batches(&plan, out->data + places[part] * plan.job.y_after_x * item_bytes,
                           item_bytes));
    }
    return GI_OK;
}
