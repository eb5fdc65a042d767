/* The passes of psf/integrals.h, in bounded memory. */
#include "psf/product.h"
#include "psf/steps.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

/* What a pass writes and reads again should stay in the cache, of a GPU or of the cores. */
enum { PHASES_BYTES = 24 << 20, PASS_BYTES = 32 << 20, CORE_BYTES = 4 << 20 };

static gi_status run_pass(int device, const gi_psf_job *job) {
    const gi_integrals_job *own = &job->integrals;
    int rings = own->aperture.rings, channels = own->aperture.channels, planes = own->planes;
    int blocks = (int)gi_ceil_div(own->count, device == GI_CPU ? GI_VECTOR : 1);
    bool is_round = !own->aperture.harmonics;
    gi_real_product product = {own->phases, own->spread, own->fields, 2 * planes,
                               rings,       own->count,  channels,    2L * planes * rings};
    if (!is_round) {
        product.inner *= 2;
        product.columns *= 4 * channels;
        product.batch = 1;
    }
    if (own->first == 0)
        GI_TRY(gi_psf_run(device, job, GI_PHASES, planes, rings, 20));
    GI_TRY(gi_psf_run(device, job, is_round ? GI_BESSELS : GI_HARMONICS, rings, blocks,
                      100 + 20 * own->aperture.orders));
    GI_TRY(gi_multiply(device, product));
    return gi_psf_run(device, job, is_round ? GI_DELIVER_ROUND : GI_DELIVER_MIRRORED, planes,
                      own->count, 20);
}

gi_status gi_pupil_integrals(gi_call *call, gi_integrals_job job, int64_t planes, double from,
                             double to) {
    int64_t room = gi_memory_share(call->device, 3);
    int64_t rings = job.aperture.rings, points = job.points.count;
    int64_t mirrors = job.aperture.harmonics ? 4 : 1, parts = mirrors * job.aperture.channels;
    int64_t plane_bytes = 6 * rings * (int64_t)sizeof(double);
    int64_t rows = gi_min(planes, gi_max(gi_min(PHASES_BYTES, room) / plane_bytes, 1));
    int64_t point_bytes = (rings + rows) * parts * (int64_t)sizeof(gi_complex);
    int64_t pass_bytes =
        call->device == GI_CPU ? (int64_t)CORE_BYTES * gi_threads_count() : PASS_BYTES;
    int64_t columns = gi_min(gi_min(pass_bytes, PASS_BYTES), room) / point_bytes;
    columns = gi_min(points, gi_max(columns, call->device == GI_CPU ? 8 : 1));
    int mark = call->borrowed;
    GI_TRY(gi_call_scratch(call, call->device, rows * plane_bytes + columns * point_bytes,
                           (void **)&job.phases));
    job.spread = job.phases + 6 * rings * rows;
    job.fields = job.spread + 2 * rings * parts * columns;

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
            if (++passes % 16 == 0)
                GI_TRY(gi_kernel_pause(call->device, 0));
            pass.integrals.first = first;
            pass.integrals.count = (int)gi_min(columns, points - first);
            GI_TRY(run_pass(call->device, &pass));
        }
    }
    gi_call_release(call, mark);
    return GI_OK;
}
