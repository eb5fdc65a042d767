/* The passes of psf/integrals.h, in bounded memory. */
#include "psf/product.h"
#include "psf/steps.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

/* What a pass writes and reads again should stay in the cache, of a GPU or of the cores. */
enum { PHASES_BYTES = 24 << 20, PASS_BYTES = 32 << 20, CORE_BYTES = 4 << 20 };

/* With tangents, a GPU's passes are many times as many launches, so they are made larger. */
enum { TANGENT_PASS_BYTES = 128 << 20 };

static gi_status set_phases(int device, const gi_psf_job *job) {
    const gi_integrals_job *own = &job->integrals;
    if (own->first > 0)
        return GI_OK;
    return gi_psf_run(device, job, GI_PHASES, own->planes, own->aperture.rings, 20);
}

static gi_status spread(int device, const gi_psf_job *job) {
    const gi_aperture *aperture = &job->integrals.aperture;
    int blocks = (int)gi_ceil_div(job->integrals.count, device == GI_CPU ? GI_VECTOR : 1);
    return gi_psf_run(device, job, aperture->harmonics ? GI_HARMONICS : GI_BESSELS, aperture->rings,
                      blocks, 100 + 20 * aperture->orders);
}

static gi_status multiply(int device, const gi_integrals_job *own, double *fields) {
    int rings = own->aperture.rings, channels = own->aperture.channels, planes = own->planes;
    gi_real_product product = {own->phases, own->spread, fields,   2 * planes,
                               rings,       own->count,  channels, 2L * planes * rings};
    if (own->aperture.harmonics) {
        product.inner *= 2;
        product.columns *= 4 * channels;
        product.batch = 1;
    }
    return gi_multiply(device, product);
}

static gi_status deliver(int device, const gi_psf_job *job, gi_psf_step round,
                         gi_psf_step mirrored) {
    const gi_integrals_job *own = &job->integrals;
    int run = own->aperture.harmonics && device == GI_CPU ? GI_POINT_RUN : 1;
    return gi_psf_run(device, job, own->aperture.harmonics ? mirrored : round, own->planes,
                      (int)gi_ceil_div(own->count, run), 20 * run);
}

static gi_status run_pass(int device, const gi_psf_job *job) {
    const gi_integrals_job *own = &job->integrals;
    GI_TRY(set_phases(device, job));
    GI_TRY(spread(device, job));
    GI_TRY(multiply(device, own, own->fields));
    return deliver(device, job, GI_DELIVER_ROUND, GI_DELIVER_MIRRORED);
}

/* Replaces the right factor with the tangent's. */
static gi_status spread_tangent(int device, gi_psf_job job, const gi_tangents *tangents) {
    gi_integrals_job *own = &job.integrals;
    if (own->tangent.is_by_ns)
        own->aperture.harmonics = tangents->by_ns;
    if (own->tangent.order) {
        int orders = gi_modulated_orders(&own->aperture, own->tangent.order);
        GI_TRY(gi_psf_run(device, &job, GI_MODULATE, own->aperture.rings, orders, 50));
        own->aperture.harmonics = own->modulated;
        own->aperture.orders = orders;
    }
    return spread(device, &job);
}

/* Follows a pass. Each tangent's left factor lies `phases_apart` after the last. */
static gi_status run_tangents(int device, gi_psf_job job, const gi_tangents *tangents,
                              int64_t apart, int64_t phases_apart) {
    gi_integrals_job *own = &job.integrals;
    double *intensity = own->intensity;
    for (int k = 0; k < tangents->count; k++) {
        gi_tangent last = own->tangent;
        own->tangent = tangents->tangent[k];
        own->weights = tangents->weights + 3L * own->aperture.rings * k;
        own->phases += phases_apart;
        own->intensity = intensity + (own->tangent.derivative + 1) * apart;
        GI_TRY(set_phases(device, &job));
        if (own->tangent.order != last.order || own->tangent.is_by_ns != last.is_by_ns)
            GI_TRY(spread_tangent(device, job, tangents));
        GI_TRY(multiply(device, own, own->tangent_fields));
        GI_TRY(deliver(device, &job, GI_DELIVER_ROUND_TANGENT, GI_DELIVER_MIRRORED_TANGENT));
    }
    return GI_OK;
}

/* In doubles. */
static int64_t room_to_modulate(const gi_aperture *aperture, const gi_tangents *tangents) {
    int64_t orders = 0;
    for (int k = 0; k < tangents->count; k++)
        if (tangents->tangent[k].order)
            orders = gi_max(orders, gi_modulated_orders(aperture, tangents->tangent[k].order));
    return 4 * orders * aperture->rings * aperture->channels;
}

gi_status gi_pupil_integrals(gi_call *call, gi_integrals_job job, const gi_tangents *tangents,
                             int64_t apart, int64_t planes, double from, double to) {
    int64_t room = gi_memory_share(call->device, 3), pupils = 1 + tangents->count;
    int64_t rings = job.aperture.rings, points = job.points.count;
    int64_t mirrors = job.aperture.harmonics ? 4 : 1, parts = mirrors * job.aperture.channels;
    int64_t plane_bytes = 6 * rings * pupils * (int64_t)sizeof(double);
    int64_t rows = gi_min(planes, gi_max(gi_min(PHASES_BYTES, room) / plane_bytes, 1));
    int64_t point_bytes = (rings + rows * gi_min(pupils, 2)) * parts * (int64_t)sizeof(gi_complex);
    int64_t pass_bytes = pupils > 1 ? TANGENT_PASS_BYTES : PASS_BYTES;
    if (call->device == GI_CPU)
        pass_bytes = gi_min((int64_t)CORE_BYTES * gi_threads_count(), PASS_BYTES);
    int64_t columns = gi_min(pass_bytes, room) / point_bytes;
    columns = gi_min(points, gi_max(columns, call->device == GI_CPU ? 8 : 1));
    int64_t modulated = room_to_modulate(&job.aperture, tangents);
    int mark = call->borrowed;
    GI_TRY(gi_call_scratch(call, call->device,
                           8 * modulated + rows * plane_bytes + columns * point_bytes,
                           (void **)&job.modulated));
    job.phases = (double *)job.modulated + modulated;
    job.spread = job.phases + 6 * rings * rows * pupils;
    job.fields = job.spread + 2 * rings * parts * columns;
    job.tangent_fields = job.fields + 2 * rows * parts * columns;

    gi_psf_job pass = {.integrals = job};
    for (int64_t plane = 0, passes = 0; plane < planes; plane += rows) {
        int count = (int)gi_min(rows, planes - plane);
        pass.integrals.planes = count;
        pass.integrals.plane = job.plane + plane;
        pass.integrals.intensity = job.intensity ? job.intensity + plane * points * mirrors : NULL;
        pass.integrals.field = job.field ? job.field + plane * points : NULL;
        for (int64_t first = 0; first < points; first += columns) {
            double done = ((double)plane + count * (double)first / (double)points) / (double)planes;
            gi_watch_hold(from + done * (to - from));
            if (++passes % gi_ceil_div(16, gi_min(pupils, 4)) == 0)
                GI_TRY(gi_kernel_pause(call->device, 0));
            pass.integrals.first = first;
            pass.integrals.count = (int)gi_min(columns, points - first);
            GI_TRY(run_pass(call->device, &pass));
            if (job.intensity)
                GI_TRY(run_tangents(call->device, pass, tangents, apart, 6 * rings * rows));
        }
    }
    gi_call_release(call, mark);
    return GI_OK;
}
