/* Arrays that live elsewhere pass through the device a piece at a time, so they may be larger than
 * its memory. A piece's kernels are only queued, and run while the next piece is being gathered.
 *
 * A cut across the lines is simple. A cut along them falls on an even sample, which both sides
 * share, so Simpson's pairs stay as they were and the pieces' integrals add up. */
#include "sampled/pieces.h"

#include <stddef.h>

#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/watch.h"
#include "sampled/scan.h"

enum {
    CPU_PIECE_BYTES = 24 << 20,
    LEAST_GPU_PIECE_BYTES = 192 << 10,
    GPU_PIECE_BYTES = 192 << 20,
    THIN = 16, /* samples; in thinner pieces of a line, the shared one would be much of the cost */
};

typedef struct {
    int device;
    int64_t most_bytes, most_samples; /* in a piece */
    gi_whole whole;
} limits;

static gi_status run(limits in, gi_sampled *problem);

/* A problem is large, and only its first axes mean anything. */
static void copy_problem(gi_sampled *to, const gi_sampled *from) {
    memcpy(to, from, offsetof(gi_sampled, axes) + from->count * sizeof *from->axes);
}

static int64_t bytes_to_move(const gi_array *array, int device) {
    return array->device == device ? 0 : gi_array_stored_bytes(array);
}

static int64_t count_pieces(const limits *in, const gi_sampled *problem) {
    double bytes = (double)bytes_to_move(&problem->y, in->device) +
                   (double)bytes_to_move(&problem->out, in->device);
    for (int k = 0; k < problem->count; k++)
        if (problem->axes[k].spacing != GI_EVEN)
            bytes += (double)bytes_to_move(&problem->axes[k].x, in->device);
    double samples = (double)gi_array_size(&problem->y);
    return (int64_t)ceil(fmax(bytes / (double)in->most_bytes, samples / (double)in->most_samples));
}

static bool is_integrated(const gi_sampled *problem, int d) {
    for (int k = 0; k < problem->count; k++)
        if (problem->axes[k].axis == d)
            return true;
    return false;
}

/* How much a cut in dimension d is to be preferred; 0 if none is possible. The slowest dimension
 * of y gives the longest runs to copy. */
static double merit(const limits *in, const gi_sampled *problem, int d, int64_t pieces) {
    int64_t length = problem->y.shape[d];
    double slowness = 2 + (double)gi_abs(problem->y.strides[d]);
    if (!is_integrated(problem, d))
        return length > 1 ? slowness : 0;
    if (length < 5)
        return 0;
    /* Sums that wait for later pieces need room, and only a single line can wait with a gap open.
     */
    bool waits_well = problem->cumulative || (problem->nan_policy != GI_OMIT_NAN &&
                                              gi_array_size(&problem->out) < in->most_bytes / 128);
    return waits_well && length / pieces >= THIN ? slowness : 1 - 1 / (double)length;
}

/* Samples `first` to `end` of dimension d, with `out` left whole. */
static void cut_inputs(gi_sampled *piece, const gi_sampled *problem, int d, int64_t first,
                       int64_t end) {
    copy_problem(piece, problem);
    gi_array_slice(&piece->y, d, first, end);
    for (int k = 0; k < piece->count; k++)
        if (piece->axes[k].spacing != GI_EVEN)
            gi_array_slice(&piece->axes[k].x, d, first, end);
}

/* A sum's pieces go to the middle one of three slots. Their total hops between the outer two, since
 * no engine may write where it reads. */
static gi_status add_piece(gi_call *call, const limits *in, gi_sampled *piece,
                           const gi_array *slots, int d, int64_t number, bool is_last) {
    const int64_t is_odd = number % 2, own = number > 0;
    gi_array result = piece->out, pair = *slots, total = *slots;
    gi_array_slice(&pair, d, 1 - is_odd, 3 - is_odd);
    gi_array_slice(&total, d, 2 * is_odd, 2 * is_odd + 1);
    piece->out = *slots;
    gi_array_slice(&piece->out, d, own, own + 1);
    GI_TRY(run(*in, piece));
    if (is_last)
        GI_TRY(gi_call_output(call, &result, GI_ANY_STRIDES));
    return number == 0 ? GI_OK : gi_add_along(call, &pair, d, is_last ? &result : &total);
}

static gi_status cut_along(gi_call *call, limits in, const gi_sampled *problem, gi_sampled *piece,
                           int d, int64_t pieces) {
    const int64_t last = problem->y.shape[d] - 1, skipped = in.whole.skipped;
    const int64_t thickness = gi_min(gi_max(last / pieces, 2), last - 2) / 2 * 2;
    const bool omits = problem->nan_policy == GI_OMIT_NAN, leads = problem->start != GI_NO_START;
    const gi_watch_range span = gi_watch_whole();
    gi_array slots = problem->out;
    if (omits && !in.whole.earlier) {
        void *memory;
        GI_TRY(gi_call_scratch(call, in.device, sizeof(gi_stretch), &memory));
        GI_TRY(gi_memory_fill(in.device, memory, 0, sizeof(gi_stretch)));
        in.whole.earlier = memory;
    } else if (!omits && !problem->cumulative) {
        slots.dtype = gi_dtype_is_complex(slots.dtype) ? GI_COMPLEX128 : GI_FLOAT64;
        slots.shape[d] = 3;
        GI_TRY(gi_call_scratch_array(call, &slots, NULL));
    }
    for (int64_t first = 0, end; first < last; first = end) {
        end =
            last - first < thickness + 2 ? last : first + thickness; /* no lone interval is left */
        const int64_t from = first + (omits && first > 0); /* it bridges to the piece before */
        cut_inputs(piece, problem, d, from, end + 1);
        gi_watch_share(span, first, end, last);
        in.whole.skipped = skipped + from;
        if (problem->cumulative) {
            /* Each piece starts from the last result of the one before. */
            gi_array_slice(&piece->out, d, first > 0 ? first + leads - 1 : 0, end + leads);
            piece->start = first > 0 ? GI_START_GIVEN : problem->start;
        }
        GI_TRY(omits || problem->cumulative
                   ? run(in, piece)
                   : add_piece(call, &in, piece, &slots, d, first / thickness, end == last));
    }
    return GI_OK;
}

static gi_status cut_across(limits in, const gi_sampled *problem, gi_sampled *piece, int d,
                            int64_t pieces) {
    const int64_t length = problem->y.shape[d], thickness = gi_max(length / pieces, 1);
    const gi_watch_range span = gi_watch_whole();
    for (int64_t first = 0; first < length; first += thickness) {
        gi_watch_share(span, first, first + thickness, length);
        cut_inputs(piece, problem, d, first, gi_min(first + thickness, length));
        gi_array_slice(&piece->out, d, first, gi_min(first + thickness, length));
        GI_TRY(run(in, piece));
    }
    return GI_OK;
}

/* Coordinates that every piece would bring again are brought once, if they are small. */
static gi_status bring_coordinates(gi_call *call, gi_sampled *problem, int64_t most_bytes) {
    for (int k = 0; k < problem->count; k++)
        if (problem->axes[k].spacing != GI_EVEN &&
            bytes_to_move(&problem->axes[k].x, call->device) <= most_bytes)
            GI_TRY(gi_call_input(call, &problem->axes[k].x, call->device));
    return GI_OK;
}

static gi_status run_whole(gi_call *call, const limits *in, gi_sampled *problem) {
    GI_TRY(gi_call_input(call, &problem->y, call->device));
    GI_TRY(bring_coordinates(call, problem, INT64_MAX));
    GI_TRY(gi_call_output(call, &problem->out, GI_ANY_STRIDES));
    if (problem->cumulative && problem->start == GI_START_GIVEN && call->delivers) {
        gi_array to = call->temporary, from = call->result;
        gi_array_slice(&to, problem->axes[0].axis, 0, 1);
        gi_array_slice(&from, problem->axes[0].axis, 0, 1);
        GI_TRY(gi_copy(&to, &from));
    }
    return gi_integrate_axes(call, problem, &in->whole);
}

static gi_status run_in_scope(gi_call *call, const limits *in, gi_sampled *problem) {
    int64_t pieces = count_pieces(in, problem);
    int best = -1;
    for (int d = 0; d < problem->y.ndim && pieces > 1; d++)
        if (merit(in, problem, d, pieces) > (best < 0 ? 0 : merit(in, problem, best, pieces)))
            best = d;
    if (best < 0)
        return run_whole(call, in, problem);

    void *piece; /* too large for the stack of a recursion */
    GI_TRY(gi_call_scratch(call, GI_CPU, sizeof(gi_sampled), &piece));
    GI_TRY(bring_coordinates(call, problem, in->most_bytes / 8 / problem->count));
    pieces = gi_max(count_pieces(in, problem), 2);
    return is_integrated(problem, best) ? cut_along(call, *in, problem, piece, best, pieces)
                                        : cut_across(*in, problem, piece, best, pieces);
}

/* Each piece is a call of its own, which gives its memory back. */
static gi_status run(limits in, gi_sampled *problem) {
    /* The GPU is waited for, and Ctrl-C heard, when it holds a long piece's work. */
    bool is_long = in.device != GI_CPU && gi_array_size(&problem->y) > in.most_samples / 2;
    GI_TRY(is_long ? gi_kernel_pause(in.device, 0) : gi_watch_poll(0));
    gi_call call;
    gi_call_begin(&call, in.device);
    return gi_call_end(&call, run_in_scope(&call, &in, problem));
}

/* Pieces shrink by halves on a card that is short of room. Small problems do not stop to ask. */
static gi_status size_gpu_pieces(limits *in, const gi_sampled *problem) {
    int64_t room;
    in->most_bytes = LEAST_GPU_PIECE_BYTES;
    if (count_pieces(in, problem) <= 1)
        return GI_OK;
    GI_TRY(gi_gpu_room(in->device, &room));
    while (in->most_bytes < GPU_PIECE_BYTES && in->most_bytes <= room / 8)
        in->most_bytes *= 2;
    return GI_OK;
}

gi_status gi_integrate_in_pieces(gi_call *call, gi_sampled *problem) {
    limits in = {call->device,
                 CPU_PIECE_BYTES,
                 (int64_t)1 << 35,
                 {.single = gi_dtype_part(gi_dtype_plain(problem->out.dtype)) == GI_FLOAT32}};
    if (call->device != GI_CPU) {
        in.most_samples = problem->cumulative ? GI_SCAN_MOST_SAMPLES : (int64_t)1 << 31;
        GI_TRY(size_gpu_pieces(&in, problem));
    }
    return run(in, problem);
}
