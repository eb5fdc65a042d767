#include "qmc/fill.h"

#include "qmc/qmc.h"
#include "runtime/copy.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

enum { PIECE_BYTES = 64 << 20 };

static gi_status fill(int device, gi_fill_job *job) {
    return device == GI_CPU ? gi_fill_on_cpu(job) : gi_fill_on_gpu(job, device);
}

/* For an `out` that is strided, or lives elsewhere. */
static gi_status fill_in_pieces(gi_call *call, gi_fill_job job, const gi_array *out) {
    int64_t bytes = gi_min(PIECE_BYTES, gi_memory_share(call->device, 2)), total = job.rows;
    int64_t rows = gi_min(gi_max(bytes / gi_dtype_size(out->dtype) / job.dim, 1), total);
    gi_array piece = *out;
    piece.shape[0] = rows;
    GI_TRY(gi_call_scratch_array(call, &piece, NULL));
    job.out = piece.data;
    for (int64_t done = 0; done < total; done += rows, job.first += rows) {
        gi_array part = *out;
        job.rows = piece.shape[0] = gi_min(rows, total - done);
        gi_array_slice(&part, 0, done, done + job.rows);
        double from = (double)done / (double)total, to = (double)(done + job.rows) / (double)total;
        gi_watch_hold(from);
        GI_TRY(fill(call->device, &job));
        gi_watch_span(from, to);
        GI_TRY(gi_copy(&part, &piece));
        GI_TRY(gi_watch_poll(1));
    }
    return GI_OK;
}

gi_status gi_qmc_sobol(gi_call *call, gi_sequence sequence, uint64_t seed, uint64_t first,
                       const gi_array *out) {
    if (gi_array_size(out) == 0)
        return GI_OK;
    gi_fill_job job = {
        .seed = seed,
        .scrambled = sequence == GI_SCRAMBLED,
        .single = gi_dtype_plain(out->dtype) == GI_FLOAT32,
        .dim = (int)out->shape[1],
        .bits = 64 - __builtin_clzll((first + (out->shape[0] - 1)) | 1),
        .out = out->data,
        .first = first,
        .rows = out->shape[0],
    };
    gi_watch_hold(0);
    GI_TRY(call->device == GI_CPU ? gi_fill_prepare_cpu(call, &job)
                                  : gi_fill_prepare_gpu(call, &job));
    gi_watch_span(0, 1);
    if (!gi_array_is_packed_on(out, call->device))
        return fill_in_pieces(call, job, out);
    return fill(call->device, &job);
}
