/* A stack has many small arrays, which go to a GPU in one copy, through a staging buffer. */
#include "psf/volume.h"
#include "runtime/copy.h"

/* Until it has memory, it only counts their bytes. */
typedef struct {
    char *host, *device;
    int64_t bytes;
} staging_buffer;

/* Returns where the array will be. */
static const void *pack(staging_buffer *buffer, const void *array, int64_t count, size_t size) {
    int64_t at = buffer->bytes;
    buffer->bytes += count * (int64_t)size;
    if (!buffer->host || count == 0)
        return array;
    memcpy(buffer->host + at, array, count * size);
    return buffer->device + at;
}

/* Its arrays are whole multiples of 16 bytes, so harmonics stay aligned. */
static void pack_aperture(staging_buffer *buffer, gi_aperture *a) {
    a->harmonics =
        pack(buffer, a->harmonics, 2L * a->rings * a->orders * a->channels, sizeof(gi_complex));
    a->ring = pack(buffer, a->ring, a->rings, sizeof(gi_ring));
}

static void pack_tangents(staging_buffer *buffer, gi_tangents *t, const gi_aperture *a) {
    t->weights = pack(buffer, t->weights, 3L * a->rings * t->count, sizeof(gi_complex));
    if (t->by_ns)
        t->by_ns =
            pack(buffer, t->by_ns, 2L * a->rings * a->orders * a->channels, sizeof(gi_complex));
}

static void pack_resampling(staging_buffer *buffer, gi_resampling *r) {
    r->across =
        pack(buffer, r->across, 2 * r->grid.columns * r->terms * r->columns, sizeof(double));
    r->down = pack(buffer, r->down, gi_resampling_rows(r) * r->terms * r->rows, sizeof(double));
    r->grid.x = pack(buffer, r->grid.x, r->grid.columns, sizeof(double));
    r->grid.y = pack(buffer, r->grid.y, gi_resampling_rows(r) / 2, sizeof(double));
}

static void pack_stack(staging_buffer *buffer, gi_stack *stack) {
    pack_aperture(buffer, &stack->aperture);
    pack_aperture(buffer, &stack->emission);
    pack_tangents(buffer, &stack->tangents, &stack->aperture);
    pack_resampling(buffer, &stack->to_pixels);
    pack_resampling(buffer, &stack->over_pinhole);
    stack->plane = pack(buffer, stack->plane, stack->planes, sizeof(gi_plane));
}

gi_status gi_stack_bring(gi_call *call, gi_stack *stack) {
    if (call->device == GI_CPU)
        return GI_OK;
    staging_buffer sized = {0}, filled = {0};
    pack_stack(&sized, stack);
    GI_TRY(gi_call_scratch(call, call->device, sized.bytes, (void **)&filled.device));
    int mark = call->borrowed;
    GI_TRY(gi_call_scratch(call, GI_CPU, sized.bytes, (void **)&filled.host));
    pack_stack(&filled, stack);
    GI_TRY(gi_copy_bytes(call->device, filled.device, GI_CPU, filled.host, filled.bytes));
    gi_call_release(call, mark);
    return GI_OK;
}
