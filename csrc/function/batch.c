/* Cuts a batch into pieces whose arrays are all on the device. */
#include "function/batch.h"

#include "runtime/copy.h"
#include "runtime/gpu.h"
#include "runtime/memory.h"
#include "runtime/watch.h"

enum {
    PIECE_BYTES = 48 << 20,
    ARRAYS = GI_FUNCTION_INPUTS + GI_RESULTS,
};

/* What is the same for all the pieces of a call. */
typedef struct {
    gi_function_job *job;
    gi_piece_solver solve;
    int64_t most_items, most_bytes;
} piece_plan;

typedef struct {
    int dimension;
    int64_t pieces;
} batch_cut;

/* The inputs and then the results, or NULL for one that is absent. */
static gi_array *array_at(gi_batch *batch, int k) {
    gi_array *array =
        k < GI_FUNCTION_INPUTS ? &batch->input[k] : &batch->result[k - GI_FUNCTION_INPUTS];
    return (k >= batch->inputs && k < GI_FUNCTION_INPUTS) || !array->data ? NULL : array;
}

static void drop_dimension(int ndim, int64_t *values, int d) {
    memmove(values + d, values + d + 1, (ndim - d - 1) * sizeof *values);
}

/* Joins neighbouring dimensions of the batch wherever every array allows it. */
static void merge_dimensions(gi_batch *batch) {
    for (int d = batch->ndim - 1; d > 0; d--) {
        int64_t outer = batch->shape[d - 1], inner = batch->shape[d];
        bool joins = true;
        for (int k = 0; k < ARRAYS && outer > 1 && inner > 1; k++) {
            const gi_array *array = array_at(batch, k);
            joins = joins && (!array || array->strides[d - 1] == array->strides[d] * inner);
        }
        for (int k = 0; k < ARRAYS && joins; k++) {
            gi_array *array = array_at(batch, k);
            if (!array)
                continue;
            drop_dimension(array->ndim, array->strides, inner > 1 ? d - 1 : d);
            drop_dimension(array->ndim, array->shape, d);
            array->shape[d - 1] = outer * inner;
            array->ndim--;
        }
        if (joins) {
            drop_dimension(batch->ndim, batch->shape, d);
            batch->shape[d - 1] = outer * inner;
            batch->ndim--;
        }
    }
}

/* The scratch that a piece needs for its k-th array. The cap lets them be added up. */
static int64_t scratch_bytes(gi_batch *piece, int k) {
    const gi_array *array = array_at(piece, k);
    if (!array || (k < GI_FUNCTION_INPUTS ? array->device == piece->call->device
                                          : gi_array_is_packed_on(array, piece->call->device)))
        return 0;
    return gi_min(gi_array_stored_bytes(array), INT64_MAX / 2 / ARRAYS);
}

static int64_t all_scratch_bytes(gi_batch *piece) {
    int64_t bytes = 0;
    for (int k = 0; k < ARRAYS; k++)
        bytes += scratch_bytes(piece, k);
    return bytes;
}

/* The slowest dimension of the batch along which an input varies, or -1 if there is none. */
static int first_varying(const gi_batch *batch, const gi_array *input) {
    for (int d = 0; d < batch->ndim; d++)
        if (input->shape[d] > 1 && input->strides[d] != 0)
            return d;
    return -1;
}

static int64_t count_elements(const gi_batch *batch) {
    int64_t elements = 1;
    for (int d = 0; d < batch->ndim; d++)
        elements *= batch->shape[d];
    return elements;
}

static void describe(const gi_batch *piece, gi_function_job *job) {
    int order[GI_ITEM_DIMS]; /* the batch's dimension for each of the job's, or -1: components */
    job->elements = count_elements(piece);
    job->ndim = 0;
    for (int d = piece->ndim; d >= 0; d--) {
        int64_t length = d == piece->ndim ? job->components : piece->shape[d];
        if (length > 1 || (d == 0 && job->ndim == 0)) {
            order[job->ndim] = d == piece->ndim ? -1 : d;
            job->length[job->ndim++] = length;
        }
    }
    for (int k = 0; k < piece->inputs; k++) {
        const gi_array *array = &piece->input[k];
        gi_operand *operand = &job->input[k];
        operand->data = array->data;
        operand->dtype = gi_dtype_part(array->dtype);
        if (!array->data) /* its dimensions have not been merged */
            continue;
        for (int d = 0; d < job->ndim; d++)
            operand->stride[d] = order[d] < 0 ? 0 : array->strides[order[d]];
        memcpy(operand->inner, array->strides + piece->ndim,
               (array->ndim - piece->ndim) * sizeof *operand->inner);
    }
    job->value = (double *)piece->result[GI_VALUE].data;
    job->error = (double *)piece->result[GI_ERROR].data;
    for (int k = 0; k < GI_EXTRAS; k++)
        job->extra[k] = (double *)piece->result[GI_EXTRA + k].data;
    job->status = (int *)piece->result[GI_STATUS].data;
    job->nfev = (unsigned long long *)piece->result[GI_NFEV].data;
}

static gi_status solve_piece(gi_batch *piece, gi_function_job *job, gi_piece_solver solve) {
    gi_call *call = piece->call;
    gi_array destination[GI_RESULTS];
    for (int k = 0; k < piece->inputs; k++)
        if (scratch_bytes(piece, k) > 0)
            GI_TRY(gi_call_input(call, &piece->input[k], call->device));
    for (int k = 0; k < GI_RESULTS; k++) {
        gi_array *result = &piece->result[k];
        destination[k] = *result;
        if (result->data && !gi_array_is_packed_on(result, call->device))
            GI_TRY(gi_call_scratch_array(call, result, NULL));
        if (result->data && k >= GI_STATUS && job->components > 1)
            GI_TRY(gi_memory_fill(call->device, result->data, 0, gi_array_stored_bytes(result)));
    }
    describe(piece, job);
    gi_watch_span(piece->from, piece->to);
    GI_TRY(solve(piece, job));
    for (int k = 0; k < GI_RESULTS; k++)
        if (piece->result[k].data != destination[k].data)
            GI_TRY(gi_copy(&destination[k], &piece->result[k]));
    return gi_watch_poll(1);
}

/* Keeps the indices from `first` up to `end` along a dimension of the batch. */
static void slice(gi_batch *batch, int d, int64_t first, int64_t end) {
    for (int k = 0; k < ARRAYS; k++)
        if (array_at(batch, k))
            gi_array_slice(array_at(batch, k), d, first, end);
    double share = (batch->to - batch->from) / (double)batch->shape[d];
    batch->to = batch->from + share * (double)end;
    batch->from += share * (double)first;
    batch->shape[d] = end - first;
}

/* Brings the inputs that are small, or that every piece would bring again whole. */
static gi_status bring_shared_inputs(gi_batch *batch, int64_t small_bytes) {
    for (int k = 0; k < batch->inputs; k++) {
        int64_t bytes = scratch_bytes(batch, k);
        if (bytes > 0 && (bytes <= small_bytes || first_varying(batch, &batch->input[k]) < 0))
            GI_TRY(gi_call_input(batch->call, &batch->input[k], batch->call->device));
    }
    return GI_OK;
}

/* A cut along the slowest dimension leaves the results in place, so it is the usual one. */
static batch_cut choose_cut(gi_batch *batch, const piece_plan *plan) {
    int slowest = -1, shortest = -1, ndim = plan->job->components > 1;
    for (int d = batch->ndim - 1; d >= 0; d--) {
        if (batch->shape[d] == 1)
            continue;
        ndim++;
        slowest = d;
        shortest = shortest < 0 || batch->shape[d] <= batch->shape[shortest] ? d : shortest;
    }
    if (slowest < 0)
        return (batch_cut){0, 1};
    if (ndim > GI_ITEM_DIMS)
        return (batch_cut){shortest, batch->shape[shortest]};

    /* Inputs that are broadcast along it would not shrink, and would be brought for every row. */
    int64_t repeated = 0, pieces = gi_ceil_div(all_scratch_bytes(batch), plan->most_bytes);
    int other = batch->ndim;
    for (int k = 0; k < batch->inputs && pieces > 1; k++) {
        int d = scratch_bytes(batch, k) > 0 ? first_varying(batch, &batch->input[k]) : -1;
        if (d > slowest) {
            repeated += scratch_bytes(batch, k);
            other = d < other ? d : other;
        }
    }
    if (2 * repeated > plan->most_bytes)
        return (batch_cut){other, gi_ceil_div(2 * repeated, plan->most_bytes)};
    int64_t most_elements = gi_max(plan->most_items / plan->job->components, 1);
    return (batch_cut){slowest, gi_max(pieces, (count_elements(batch) - 1) / most_elements + 1)};
}

/* Cuts the batch until the pieces are small and simple enough. The caller releases its scratch. */
static gi_status solve_in_pieces(gi_batch *batch, const piece_plan *plan) {
    GI_TRY(bring_shared_inputs(batch, plan->most_bytes / 2 / GI_FUNCTION_INPUTS));
    batch_cut cut = choose_cut(batch, plan);
    if (cut.pieces == 1)
        return solve_piece(batch, plan->job, plan->solve);
    int64_t length = batch->shape[cut.dimension], step = gi_max(length / cut.pieces, 1);
    step = gi_ceil_div(length, gi_ceil_div(length, step)); /* the same count, evenly */

    void *memory; /* too large for the stack of a recursion */
    GI_TRY(gi_memory_allocate(GI_CPU, sizeof *batch, &memory));
    gi_batch *piece = memory;
    gi_status status = GI_OK;
    int mark = batch->call->borrowed;
    for (int64_t first = 0; first < length && status == GI_OK; first += step) {
        *piece = *batch;
        slice(piece, cut.dimension, first, gi_min(first + step, length));
        status = solve_in_pieces(piece, plan);
        batch->counters = piece->counters;
        gi_call_release(batch->call, mark);
    }
    gi_memory_free(GI_CPU, memory, sizeof *batch);
    return status;
}

/* Pieces shrink by halves on a card that is short of room. Small batches do not stop to ask. */
static gi_status size_pieces(gi_batch *batch, int64_t *bytes) {
    *bytes = PIECE_BYTES;
    if (batch->call->device == GI_CPU || all_scratch_bytes(batch) <= GI_LEAST_PIECE_BYTES)
        return GI_OK;
    int64_t room;
    GI_TRY(gi_gpu_room(batch->call->device, &room));
    while (*bytes > GI_LEAST_PIECE_BYTES && *bytes > room / 4)
        *bytes /= 2;
    return GI_OK;
}

/* An element that reads only its own place may overwrite it, unless the call may be repeated. */
static bool spoils(const gi_batch *batch, const gi_array *result, const gi_array *input) {
    const int ndim = batch->ndim;
    bool is_same = result->data == input->data && result->ndim == ndim && input->ndim == ndim &&
                   gi_dtype_size(result->dtype) == gi_dtype_size(input->dtype) &&
                   memcmp(result->strides, input->strides, ndim * sizeof(int64_t)) == 0;
    return (!is_same || batch->may_fail) &&
           gi_extents_overlap(gi_array_extent(result), gi_array_extent(input));
}

gi_status gi_batch_run(gi_batch *batch, gi_function_job *job, int64_t most_items,
                       gi_piece_solver solve) {
    gi_call *call = batch->call;
    gi_array *value = &batch->result[GI_VALUE];
    batch->counters = (gi_counters){0};
    gi_watch_hold(0); /* copies and fills would count as the whole call */
    for (int k = GI_STATUS; k < GI_RESULTS && gi_array_size(value) == 0; k++)
        if (batch->result[k].data)
            GI_TRY(gi_memory_fill(batch->result[k].device, batch->result[k].data, 0,
                                  gi_array_stored_bytes(&batch->result[k])));
    if (gi_array_size(value) == 0)
        return GI_OK;
    for (int k = 0; k < batch->inputs && !call->delivers; k++)
        if (batch->input[k].data && spoils(batch, value, &batch->input[k]))
            GI_TRY(gi_call_temporary(call, value, value->device, GI_C_ORDER));
    GI_TRY(gi_cancel_begin(call, &job->cancel));
    job->counters = NULL;
    if (batch->may_fail) {
        GI_TRY(gi_call_scratch(call, call->device, sizeof(gi_counters), (void **)&job->counters));
        GI_TRY(gi_memory_fill(call->device, job->counters, 0, sizeof(gi_counters)));
    }
    batch->from = 0;
    batch->to = 1;
    merge_dimensions(batch);
    piece_plan plan = {job, solve, most_items, 0};
    GI_TRY(size_pieces(batch, &plan.most_bytes));
    GI_TRY(solve_in_pieces(batch, &plan));
    if (batch->counters.needs_waves || batch->counters.needs_rodas || batch->counters.needs_pieces)
        call->delivers = false; /* another program will need the inputs as they were */
    return GI_OK;
}
