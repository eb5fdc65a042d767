/* A grid that a sweep cannot take as it is passes through the device in pieces, each with its halo.
 * So it may live elsewhere and be larger than the device's memory, or have any type and strides. */
#include "runtime/cast.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/stencil.h"

enum {
    CPU_PIECE_BYTES = 16 << 20,
    LEAST_GPU_PIECE_BYTES = 48 << 10,
    GPU_PIECE_BYTES = 192 << 20,
};

typedef struct {
    gi_call *call;
    const gi_stencil *stencil;
    bool fits;
    int64_t most_bytes;
    double done, cells;
} piece_plan;

void gi_stencil_free_cells(const gi_stencil *stencil, gi_box *box) {
    for (int d = 0; d < stencil->u.ndim; d++) {
        box->first[d] = 0;
        box->end[d] = stencil->u.shape[d];
    }
    for (int a = 0; a < stencil->axes; a++) {
        const int d = stencil->axis[a];
        const int64_t *reach = stencil->reach[a];
        const gi_axis axis = {box->end[d], {stencil->mode[a][GI_LOW], stencil->mode[a][GI_HIGH]}};
        box->first[d] = gi_first_free(&axis, reach[GI_LOW]);
        box->end[d] = gi_end_of_free(&axis, reach[GI_LOW], reach[GI_HIGH]);
    }
}

void gi_array_crop(gi_array *array, const gi_box *box) {
    for (int d = 0; d < array->ndim; d++)
        gi_array_slice(array, d, box->first[d], box->end[d]);
}

static gi_status cast_slices(gi_array to, gi_array from, int d, int64_t first, int64_t end) {
    gi_array_slice(&to, d, first, end);
    gi_array_slice(&from, d, first, end);
    return gi_cast(&to, &from);
}

gi_status gi_copy_around(const gi_array *to, const gi_array *from, const gi_box *box) {
    gi_array rest[2] = {*to, *from};
    for (int d = 0; d < to->ndim; d++) {
        if (box->first[d] == 0 && box->end[d] == to->shape[d])
            continue;
        GI_TRY(cast_slices(rest[0], rest[1], d, 0, box->first[d]));
        GI_TRY(cast_slices(rest[0], rest[1], d, box->end[d], to->shape[d]));
        for (int k = 0; k < 2; k++)
            gi_array_slice(&rest[k], d, box->first[d], box->end[d]);
    }
    return GI_OK;
}

/* The cells that a box reads. Along an axis that wraps, they may start before 0 or pass the end. At
 * any other edge they include all that is reflected, or that a one-sided formula takes. */
static void add_halo(const gi_stencil *stencil, const gi_box *box, gi_box *halo) {
    *halo = *box;
    for (int a = 0; a < stencil->axes; a++) {
        const int d = stencil->axis[a];
        const int64_t n = stencil->u.shape[d], *reach = stencil->reach[a];
        const int64_t rim = gi_max(gi_max(reach[GI_LOW], reach[GI_HIGH]) + 1, stencil->points);
        int64_t first = box->first[d] - reach[GI_LOW], end = box->end[d] + reach[GI_HIGH];
        if (stencil->mode[a][GI_LOW] != GI_WRAP) {
            halo->first[d] = gi_max(end > n ? gi_min(first, n - rim) : first, 0);
            halo->end[d] = gi_min(first < 0 ? gi_max(end, rim) : end, n);
        } else {
            halo->first[d] = end - first < n ? first : 0;
            halo->end[d] = end - first < n ? end : n;
        }
    }
}

/* Fills `to` with the halo's cells, in two stretches along each axis where those wrap. */
static gi_status gather(const gi_array *to, const gi_array *from, const gi_box *halo, int d) {
    if (d == to->ndim)
        return gi_cast(to, from);
    const int64_t n = from->shape[d];
    for (int64_t at = halo->first[d], count; at < halo->end[d]; at += count) {
        const int64_t source = (at + n) % n;
        count = gi_min(halo->end[d] - at, n - source);
        gi_array part[2] = {*to, *from};
        gi_array_slice(&part[0], d, at - halo->first[d], at - halo->first[d] + count);
        gi_array_slice(&part[1], d, source, source + count);
        GI_TRY(gather(&part[0], &part[1], halo, d + 1));
    }
    return GI_OK;
}

static double count_cells(const gi_box *box, int ndim) {
    double cells = 1;
    for (int d = 0; d < ndim; d++)
        cells *= (double)(box->end[d] - box->first[d]);
    return cells;
}

static gi_status do_piece(piece_plan *plan, const gi_box *box, const gi_box *halo) {
    gi_call *call = plan->call;
    const gi_stencil *whole = plan->stencil;
    const int along = whole->axis[0], mark = call->borrowed;
    gi_stencil piece = *whole;
    gi_array_crop(&piece.out, box);
    const gi_array result = piece.out;
    gi_box within = *box;
    if (!plan->fits) {
        for (int d = 0; d < piece.u.ndim; d++) {
            piece.u.shape[d] = halo->end[d] - halo->first[d];
            within.first[d] -= halo->first[d];
            within.end[d] -= halo->first[d];
        }
        piece.u.dtype = result.dtype;
        GI_TRY(gi_call_scratch_array(call, &piece.u, result.strides));
        GI_TRY(gather(&piece.u, &whole->u, halo, 0));
        if (!gi_stencil_fits(&piece, call->device))
            GI_TRY(gi_call_scratch_array(call, &piece.out, result.strides));
    }
    const double share = count_cells(box, result.ndim) / plan->cells;
    gi_watch_span(plan->done, plan->done + share);
    plan->done += share;
    GI_TRY(gi_stencil_sweep(call, &piece, &within, plan->fits ? 0 : halo->first[along],
                            whole->u.shape[along]));
    if (piece.out.data != result.data)
        GI_TRY(gi_copy(&result, &piece.out));
    gi_call_release(call, mark);
    return gi_watch_poll(1);
}

/* The bytes of an uneven grid's weights, at most. */
static double table_bytes(const gi_stencil *stencil, const gi_box *box) {
    const int d = stencil->axis[0];
    return stencil->x ? 32.0 * stencil->points * (double)(box->end[d] - box->first[d]) : 0;
}

/* The slowest dimension whose halves would not be mostly halo, or -1. */
static int choose_cut(const gi_stencil *stencil, const gi_box *box, int64_t thinness) {
    int64_t least[GI_MAX_DIMS];
    for (int d = 0; d < stencil->out.ndim; d++)
        least[d] = 2;
    for (int a = 0; a < stencil->axes; a++)
        least[stencil->axis[a]] +=
            thinness * (stencil->reach[a][GI_LOW] + stencil->reach[a][GI_HIGH]);
    int best = -1;
    for (int d = 0; d < stencil->out.ndim; d++)
        if (box->end[d] - box->first[d] >= least[d] &&
            (best < 0 || gi_abs(stencil->out.strides[d]) > gi_abs(stencil->out.strides[best])))
            best = d;
    return best;
}

/* Halves the box until its scratch is small enough. */
static gi_status do_box(piece_plan *plan, gi_box *box) {
    const gi_stencil *stencil = plan->stencil;
    gi_box halo;
    add_halo(stencil, box, &halo);
    const double each =
        plan->fits ? 0 : 2 * gi_dtype_size(stencil->out.dtype) + gi_dtype_size(stencil->u.dtype);
    int d = -1;
    if (table_bytes(stencil, box) > (double)plan->most_bytes / 2) {
        d = stencil->axis[0];
        d = box->end[d] - box->first[d] > 1 ? d : -1;
    } else if (each * count_cells(&halo, stencil->u.ndim) > (double)plan->most_bytes) {
        d = choose_cut(stencil, box, 8);
        d = d < 0 ? choose_cut(stencil, box, 1) : d;
    }
    if (d < 0)
        return do_piece(plan, box, &halo);
    const int64_t first = box->first[d], end = box->end[d], middle = first + (end - first) / 2;
    box->end[d] = middle;
    GI_TRY(do_box(plan, box));
    box->first[d] = middle;
    box->end[d] = end;
    GI_TRY(do_box(plan, box));
    box->first[d] = first;
    return GI_OK;
}

/* Pieces shrink by halves on a card that is short of room. Small grids do not stop to ask. */
static gi_status size_pieces(piece_plan *plan, const gi_box *box) {
    plan->most_bytes = plan->call->device == GI_CPU ? CPU_PIECE_BYTES : LEAST_GPU_PIECE_BYTES;
    double bytes = (plan->fits ? 0 : 48 * plan->cells) + 2 * table_bytes(plan->stencil, box);
    if (plan->call->device == GI_CPU || bytes <= LEAST_GPU_PIECE_BYTES)
        return GI_OK;
    int64_t room;
    GI_TRY(gi_gpu_room(plan->call->device, &room));
    while (plan->most_bytes < GPU_PIECE_BYTES && plan->most_bytes <= room / 4)
        plan->most_bytes *= 2;
    return GI_OK;
}

gi_status gi_stencil_apply(gi_call *call, gi_stencil *stencil) {
    gi_array *out = &stencil->out;
    if (gi_array_size(out) == 0)
        return GI_OK;
    if (gi_extents_overlap(gi_array_extent(out), gi_array_extent(&stencil->u)) ||
        out->dtype & GI_UNALIGNED)
        GI_TRY(gi_call_temporary(call, out, out->device, GI_ANY_STRIDES));
    gi_box box = {{0}, {0}};
    gi_stencil_free_cells(stencil, &box);
    GI_TRY(gi_copy_around(out, &stencil->u, &box));
    piece_plan plan = {call, stencil, gi_stencil_fits(stencil, call->device),
                       0,    0,       count_cells(&box, out->ndim)};
    if (plan.cells == 0)
        return GI_OK;
    GI_TRY(size_pieces(&plan, &box));
    return do_box(&plan, &box);
}
