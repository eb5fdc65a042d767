#include "stencil/evolve.h"

#include "runtime/cast.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"

_Static_assert(sizeof(gi_rule_job) <= 4096, "a kernel's argument has at most 4 KB");
_Static_assert(GI_MOST_FIELDS == 48, "as in gpuint/stencil/_evolution.py");
_Static_assert((int)GI_FUNCTION_INPUTS < GI_MAX_INPUTS, "the recorded cells are an input too");

enum { MOST_FUSED_STEPS = 128, MOST_QUEUED = 256 };

/* How a GPU fuses steps. With fewer than two it does not. */
typedef struct {
    int steps;
    int64_t blocks;
} fusion;

/* What a GPU has been given since the host last waited for it. */
typedef struct {
    double seconds;
    int launches;
} backlog;

static char *place_of(const gi_field *field, int64_t version) {
    return version == 0 ? (char *)field->start : field->buffer[(field->version - version) & 1];
}

static void aim_field(const gi_stepper *stepper, int f, int64_t version, gi_rule_job *job) {
    job->function.input[GI_FIRST_FIELD + f].data = place_of(&stepper->field[f], version);
    job->to[f] = place_of(&stepper->field[f], version + 1);
}

void gi_stepper_aim(const gi_stepper *stepper, int64_t level, gi_rule_job *job) {
    const gi_evolution *problem = stepper->problem;
    job->step = level / problem->stages;
    job->stage = (int)(level % problem->stages);
    for (int f = 0; f < problem->fields; f++) {
        int64_t version = (job->step - stepper->first) * stepper->field[f].flips;
        for (int stage = 0; stage < job->stage; stage++)
            version += problem->changes[stage] >> f & 1;
        aim_field(stepper, f, version, job);
    }
}

gi_status gi_stepper_record(gi_stepper *stepper, int64_t step) {
    static const gi_kernel kernel = {.file = "stencil/record_cells.cu"};
    gi_record_job *job = &stepper->record;
    if (job->cells == 0)
        return GI_OK;
    for (int f = 0; f < job->fields; f++) {
        const gi_field *field = &stepper->field[f];
        job->from[f] =
            (const uint32_t *)place_of(field, (step + 1 - stepper->first) * field->flips);
        job->to[f] = (uint32_t *)stepper->problem->out[job->fields + f].data +
                     step * job->cells * job->words[f];
    }
    if (stepper->call->device != GI_CPU)
        return gi_kernel_cover(stepper->call->device, &kernel, job->cells, GI_TILE_THREADS, job);
    for (int64_t k = 0; k < job->cells; k++)
        gi_record_cell(job, k);
    return GI_OK;
}

/* Gives a grid's strides along y, z and the batch, and says whether one serves the whole batch. */
static bool describe(const gi_array *grid, int dims, gi_operand *operand) {
    gi_layout batch;
    gi_layout_start(&batch);
    for (int d = grid->ndim - dims - 1; d >= 0; d--)
        gi_layout_add(&batch, (gi_dim){grid->shape[d], {grid->strides[d]}});
    gi_layout_merge(&batch);
    *operand = (gi_operand){.data = grid->data, .dtype = grid->dtype};
    for (int d = GI_Y; d < dims; d++)
        operand->stride[d - GI_Y] = grid->strides[grid->ndim - 1 - d];
    operand->stride[GI_BATCH - GI_Y] = batch.dim[0].stride[0];
    return batch.ndim == 1;
}

/* A grid that is only read stays where it is if it can. A copy stays broadcast where it can. */
static gi_status bring_grid(gi_call *call, const gi_evolution *problem, int k,
                            gi_operand *operand) {
    const gi_array grid = problem->input[k];
    const gi_dtype dtype = problem->dtype[k];
    const int dims = problem->dims, x = grid.ndim - 1;
    if (grid.device == call->device && grid.dtype == dtype &&
        (problem->is_uniform[k] || grid.strides[x] == gi_dtype_size(dtype)) &&
        describe(&grid, dims, operand))
        return GI_OK;
    gi_array stored = grid;
    gi_array_unbroadcast(&stored);
    stored.shape[x] = problem->is_uniform[k] ? 1 : grid.shape[x];
    bool is_batched = false;
    for (int d = 0; d < grid.ndim - dims; d++)
        is_batched |= stored.shape[d] > 1;
    if (is_batched)
        memcpy(stored.shape, grid.shape, (grid.ndim - dims) * sizeof *grid.shape);
    gi_array copy = stored;
    copy.dtype = dtype;
    GI_TRY(gi_call_scratch_array(call, &copy, NULL));
    GI_TRY(gi_cast(&copy, &stored));
    gi_array_broadcast(&copy, grid.ndim, grid.shape);
    describe(&copy, dims, operand);
    return GI_OK;
}

static bool is_same(const gi_array *a, const gi_array *b) {
    return a->data == b->data && a->device == b->device && a->dtype == b->dtype &&
           gi_array_is_c_contiguous(a) && gi_array_is_c_contiguous(b);
}

static gi_status bring_arguments(gi_stepper *stepper, gi_evolution *problem) {
    gi_call *call = stepper->call;
    for (int k = 0; k < problem->inputs; k++) {
        gi_array *input = &problem->input[k];
        gi_operand *operand = &stepper->job.function.input[k];
        if (!input->data)
            continue;
        if (problem->dtype[k] == GI_AS_IT_IS) {
            GI_TRY(gi_call_input(call, input, call->device));
            *operand = (gi_operand){.data = input->data, .dtype = gi_dtype_part(input->dtype)};
            memcpy(operand->inner, input->strides, input->ndim * sizeof *operand->inner);
            continue;
        }
        if (k != GI_FIRST_FIELD || problem->every > 0 || !is_same(input, problem->out))
            call->input[call->inputs++] = gi_array_extent(input);
        if (k >= GI_FIRST_FIELD + problem->fields)
            GI_TRY(bring_grid(call, problem, k, operand));
    }
    return GI_OK;
}

/* Scratch that is taken at its first use, and serves all intervals. */
static gi_status reserve(gi_call *call, int64_t bytes, void **memory) {
    return *memory ? GI_OK : gi_call_scratch(call, call->device, bytes, memory);
}

/* An interval's first step reads a field where it lies, if that is on the device and packed. A
 * field that is to end where it starts is one of the two buffers. `out` is packed. */
static gi_status bring_field(gi_stepper *stepper, const gi_array *from, gi_array out, int f) {
    gi_call *call = stepper->call;
    gi_field *field = &stepper->field[f];
    describe(&out, stepper->problem->dims, &stepper->job.function.input[GI_FIRST_FIELD + f]);
    const bool is_own = is_same(from, &out);
    const bool stays = is_own ? field->version % 2 == 0
                              : from->device == call->device && from->dtype == out.dtype &&
                                    gi_array_is_c_contiguous(from) && field->version > 0;
    field->buffer[0] = field->buffer[1] = out.data;
    if (field->version > (stays && !is_own)) {
        GI_TRY(reserve(call, gi_array_stored_bytes(&out), &field->spare));
        field->buffer[1] = field->spare;
    }
    field->start = out.data = stays ? from->data : field->buffer[field->version & 1];
    return stays ? GI_OK : gi_cast(&out, from);
}

/* A tile's halos take about a fifth of its height. Small grids fuse however little of a tile they
 * fill, since launches are then what takes the time. */
static fusion plan_fusion(gi_stepper *stepper, int64_t interval) {
    const gi_evolution *problem = stepper->problem;
    gi_rule_job *job = &stepper->job;
    const int device = stepper->call->device;
    const int size = GI_FUSED_THREADS * problem->fused_cells;
    const int length[2] = {problem->dims == 1 ? size : GI_FUSED_WIDTH,
                           problem->dims == 1 ? 1 : size / GI_FUSED_WIDTH};
    fusion none = {1, 0},
           plan = {(int)gi_min(interval, MOST_FUSED_STEPS), job->tiling.end[GI_BATCH]};
    if (device == GI_CPU || size == 0 || problem->recorded.data)
        return none;
    for (int d = 0; d < 2; d++)
        if (problem->spread[d] > 0)
            plan.steps = (int)gi_min(plan.steps, length[d] / 10 / problem->spread[d]);
    if (plan.steps < 2)
        return none;
    for (int d = 0; d < 2; d++) {
        job->halo[d] = plan.steps * problem->spread[d];
        const int64_t tiles = gi_ceil_div(job->axis[d].length, length[d] - 2 * job->halo[d]);
        job->tiling.tiles[d] = (uint32_t)tiles;
        plan.blocks *= tiles;
    }
    const bool is_small = plan.blocks <= 2 * (int64_t)gi_gpu_describe(device)->multiprocessors;
    return is_small || plan.blocks <= 3 * stepper->size / size ? plan : none;
}

static gi_status evolve_on_gpu(gi_stepper *stepper, fusion fused, backlog *queued) {
    const gi_evolution *problem = stepper->problem;
    gi_call *call = stepper->call;
    gi_rule_job *job = &stepper->job;
    const bool fuses = fused.steps > 1;
    const gi_kernel kernel = {.file = fuses ? "stencil/fuse.cu" : "stencil/advance.cu",
                              .program = problem->program};
    int64_t blocks = fused.blocks, level = stepper->first * problem->stages;
    if (!fuses)
        GI_TRY(
            gi_tiling_plan(&job->tiling, problem->cells, false, problem->reach[GI_Z] > 0, &blocks));
    const double each = gi_gpu_describe(call->device)->slowdown * fused.steps * problem->seconds *
                        fmax((double)stepper->size / 200, 10);
    for (int64_t step = stepper->first; step < stepper->end; step += fused.steps) {
        for (int stage = 0; stage < (fuses ? 1 : problem->stages); stage++, queued->launches++) {
            gi_stepper_aim(stepper, level + stage, job);
            job->step = step;
            job->steps = (int)gi_min(fused.steps, stepper->end - step);
            GI_TRY(gi_kernel_launch(call->device, &kernel, blocks,
                                    fuses ? GI_FUSED_THREADS : GI_TILE_THREADS, job));
        }
        level += problem->stages; /* to the buffers, a fused launch is one step */
        GI_TRY(gi_stepper_record(stepper, step));
        if ((queued->seconds += each) > 0.1 || queued->launches >= MOST_QUEUED) {
            gi_watch_hold((double)step / (double)problem->steps);
            GI_TRY(gi_cancel_wait(call, &job->function.cancel, 1));
            *queued = (backlog){0};
        }
    }
    return GI_OK;
}

/* Where a field is wanted at the end of this interval: its result, or one snapshot. It is not
 * wanted, and this has no data, after the steps that follow the last snapshot. */
static gi_array result_of(const gi_stepper *stepper, int f) {
    const int64_t every = stepper->problem->every;
    gi_array result = stepper->problem->out[f];
    if (every == 0)
        return result;
    result.data =
        stepper->end % every ? NULL : result.data + stepper->first / every * result.strides[0];
    result.ndim--;
    memmove(result.shape, result.shape + 1, result.ndim * sizeof *result.shape);
    memmove(result.strides, result.strides + 1, result.ndim * sizeof *result.strides);
    return result;
}

/* A result on the call's device is written in place, and the next interval starts from it. One that
 * lies elsewhere is sent at once, so the device never holds more than a field's two buffers. */
static gi_status run_interval(gi_stepper *stepper, gi_array *fields, fusion fused,
                              backlog *queued) {
    gi_call *call = stepper->call;
    const gi_evolution *problem = stepper->problem;
    for (int f = 0; f < problem->fields; f++) {
        gi_field *field = &stepper->field[f];
        gi_array to = result_of(stepper, f);
        const int64_t bytes = gi_array_pack(&to, NULL);
        if (!to.data || to.device != call->device) {
            GI_TRY(reserve(call, bytes, &field->work));
            to.data = field->work;
            to.device = call->device;
            to.dtype = gi_dtype_plain(to.dtype);
        }
        field->version = gi_ceil_div(stepper->end - stepper->first, fused.steps) * field->flips;
        GI_TRY(bring_field(stepper, &fields[f], to, f));
        fields[f] = to;
    }
    GI_TRY(call->device == GI_CPU ? gi_evolve_on_cpu(stepper)
                                  : evolve_on_gpu(stepper, fused, queued));
    gi_watch_hold((double)stepper->end / (double)gi_max(problem->steps, 1));
    for (int f = 0; f < problem->fields; f++) {
        if (problem->out[f].device == call->device)
            continue;
        const gi_array result = result_of(stepper, f);
        if (result.data)
            GI_TRY(gi_copy(&result, &fields[f]));
    }
    return GI_OK;
}

static gi_status run(gi_stepper *stepper, gi_evolution *problem) {
    gi_call *call = stepper->call;
    gi_rule_job *job = &stepper->job;
    gi_array *fields = &problem->input[GI_FIRST_FIELD];
    for (int d = 0; d < GI_GRID_AXES; d++)
        job->tiling.end[d] = job->axis[d].length =
            d < problem->dims ? fields->shape[fields->ndim - 1 - d] : 1;
    job->tiling.end[GI_BATCH] =
        stepper->size / (job->axis[GI_X].length * job->axis[GI_Y].length * job->axis[GI_Z].length);
    const int64_t interval = problem->every > 0 ? problem->every : problem->steps;
    const fusion fused = plan_fusion(stepper, interval);
    GI_TRY(gi_cancel_begin(call, &job->function.cancel));

    stepper->record.fields = problem->fields;
    if (problem->recorded.data) {
        GI_TRY(gi_call_input(call, &problem->recorded, call->device));
        stepper->record.cell = (const int64_t *)problem->recorded.data;
        stepper->record.cells = gi_array_size(&problem->recorded);
    }
    for (int f = 0; f < problem->fields; f++) {
        gi_field *field = &stepper->field[f];
        for (int stage = 0; stage < problem->stages; stage++)
            field->flips += (int)(problem->changes[stage] >> f & 1);
        field->flips = fused.steps > 1 ? field->flips > 0 : field->flips;
        stepper->record.words[f] = gi_dtype_size(problem->out[f].dtype) / 4;
    }
    backlog queued = {0};
    do {
        stepper->first = stepper->end;
        stepper->end = gi_min(stepper->first + interval, problem->steps);
        GI_TRY(run_interval(stepper, fields, fused, &queued));
    } while (stepper->end < problem->steps);
    return GI_OK;
}

/* Only the first result can be the user's own. The others are packed, but may be the host's. */
gi_status gi_evolve(gi_call *call, gi_evolution *problem) {
    const int64_t size = gi_array_size(&problem->input[GI_FIRST_FIELD]);
    if (size == 0 || (problem->every > 0 && problem->steps == 0))
        return GI_OK;
    gi_stepper stepper = {.call = call, .problem = problem, .size = size, .job = problem->job};
    gi_watch_hold(0); /* copies would count as the whole call */
    GI_TRY(bring_arguments(&stepper, problem));
    if (problem->out->device == call->device)
        GI_TRY(gi_call_output(call, problem->out, GI_C_ORDER));
    GI_ASSUME(problem->fields > 0 && problem->fields <= GI_MOST_FIELDS);
    gi_array *traces = &problem->out[problem->fields];
    const int sent = problem->recorded.data && traces->device != call->device ? problem->fields : 0;
    char *on_host[GI_MOST_FIELDS];
    for (int f = 0; f < sent; f++) {
        on_host[f] = traces[f].data;
        GI_TRY(gi_call_scratch_array(call, &traces[f], NULL));
    }
    GI_TRY(run(&stepper, problem));
    for (int f = 0; f < sent; f++)
        GI_TRY(gi_copy_bytes(GI_CPU, on_host[f], call->device, traces[f].data,
                             gi_array_stored_bytes(&traces[f])));
    return GI_OK;
}
