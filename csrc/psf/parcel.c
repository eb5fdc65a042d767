/* A stack has many small arrays, which go to a GPU in one copy. */
#include "psf/volume.h"
#include "runtime/copy.h"

/* Until it has memory, it only counts their bytes. */
typedef struct {
    char *here, *there;
    int64_t bytes;
} parcel;

/* Returns where the array will be. */
static const void *pack(parcel *p, const void *array, int64_t count, size_t size) {
    int64_t at = p->bytes;
    p->bytes += count * (int64_t)size;
    if (!p->here || count == 0)
        return array;
    memcpy(p->here + at, array, count * size);
    return p->there + at;
}

/* Its arrays are whole multiples of 16 bytes, so harmonics stay aligned. */
static void pack_aperture(parcel *p, gi_aperture *a) {
    a->harmonics =
        pack(p, a->harmonics, 2L * a->rings * a->orders * a->channels, sizeof(gi_complex));
    a->ring = pack(p, a->ring, a->rings, sizeof(gi_ring));
}

static void pack_resampling(parcel *p, gi_resampling *r) {
    r->across = pack(p, r->across, 2 * r->grid.columns * r->terms * r->columns, sizeof(double));
    r->down = pack(p, r->down, gi_resampling_rows(r) * r->terms * r->rows, sizeof(double));
    r->grid.x = pack(p, r->grid.x, r->grid.columns, sizeof(double));
    r->grid.y = pack(p, r->grid.y, gi_resampling_rows(r) / 2, sizeof(double));
}

static void pack_stack(parcel *p, gi_stack *stack) {
    pack_aperture(p, &stack->aperture);
    pack_aperture(p, &stack->emission);
    pack_resampling(p, &stack->to_pixels);
    pack_resampling(p, &stack->over_pinhole);
    stack->plane = pack(p, stack->plane, stack->planes, sizeof(gi_plane));
}

gi_status gi_stack_bring(gi_call *call, gi_stack *stack) {
    if (call->device == GI_CPU)
        return GI_OK;
    parcel sized = {0}, filled = {0};
    pack_stack(&sized, stack);
    GI_TRY(gi_call_scratch(call, call->device, sized.bytes, (void **)&filled.there));
    int mark = call->borrowed;
    GI_TRY(gi_call_scratch(call, GI_CPU, sized.bytes, (void **)&filled.here));
    pack_stack(&filled, stack);
    GI_TRY(gi_copy_bytes(call->device, filled.there, GI_CPU, filled.here, filled.bytes));
    gi_call_release(call, mark);
    return GI_OK;
}
