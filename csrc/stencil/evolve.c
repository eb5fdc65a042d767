#include "stencil/evolve.h"

#include "runtime/cast.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"

enum { MOST_FUSED_STEPS = 128, MOST_QUEUED = 256 };

/* How a GPU fuses steps. With fewer than two it does not. */
typedef struct {
    int steps;
    int64_t blocks;
} fusion;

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
        int64_t version = job->step * stepper->field[f].flips;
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
        job->from[f] = (const uint32_t *)place_of(field, (step + 1) * field->flips);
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
    *operand = (gi_operand){grid->data, grid->dtype, {0}, {0}};
    for (int d = 0; d < dims; d++)
        operand->stride[d] = grid->strides[grid->ndim - 1 - d];
    operand->stride[GI_BATCH] = batch.dim[0].stride[0];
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
            *operand = (gi_operand){input->data, gi_dtype_part(input->dtype), {0}, {0}};
            memcpy(operand->inner, input->strides, input->ndim * sizeof *operand->inner);
            continue;
        }
        if (k != GI_FIRST_FIELD || !is_same(input, problem->out))
            call->input[call->inputs++] = gi_array_extent(input);
        if (k >= GI_FIRST_FIELD + problem->fields)
            GI_TRY(bring_grid(call, problem, k, operand));
    }
    return GI_OK;
}

/* The first step reads a field where it lies, if that is on the device and packed. A field that is
 * its own result is one of the two buffers. */
static gi_status bring_field(gi_stepper *stepper, const gi_array *from, gi_array out, int f) {
    gi_call *call = stepper->call;
    gi_field *field = &stepper->field[f];
    gi_array_pack(&out, NULL);
    describe(&out, stepper->problem->dims, &stepper->job.function.input[GI_FIRST_FIELD + f]);
    const bool is_own = is_same(from, &out);
    const bool stays = is_own ? field->version % 2 == 0
                              : from->device == call->device && from->dtype == out.dtype &&
                                    gi_array_is_c_contiguous(from) && field->version > 0;
    field->buffer[0] = field->buffer[1] = out.data;
    if (field->version > (stays && !is_own))
        GI_TRY(gi_call_scratch(call, call->device, gi_array_stored_bytes(&out),
                               (void **)&field->buffer[1]));
    field->start = out.data = stays ? from->data : field->buffer[field->version & 1];
    return stays ? GI_OK : gi_cast(&out, from);
}

/* A tile's halos take about a fifth of its height. Small grids fuse however little of a tile they
 * fill, since launches are then what takes the time. */
static fusion plan_fusion(int device, const gi_evolution *problem, gi_rule_job *job) {
    const int size = GI_FUSED_THREADS * problem->fused_cells;
    const int length[2] = {problem->dims == 1 ? size : GI_FUSED_WIDTH,
                           problem->dims == 1 ? 1 : size / GI_FUSED_WIDTH};
    fusion none = {1, 0},
           plan = {(int)gi_min(problem->steps, MOST_FUSED_STEPS), job->tiling.end[GI_BATCH]};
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
    return is_small || plan.blocks <= 3 * gi_array_size(problem->out) / size ? plan : none;
}

static gi_status evolve_on_gpu(gi_stepper *stepper, fusion fused) {
    const gi_evolution *problem = stepper->problem;
    gi_call *call = stepper->call;
    gi_rule_job *job = &stepper->job;
    const bool fuses = fused.steps > 1;
    const gi_kernel kernel = {.file = fuses ? "stencil/fuse.cu" : "stencil/advance.cu",
                              .program = problem->program};
    int64_t blocks = fused.blocks, launches = 0;
    if (!fuses)
        GI_TRY(
            gi_tiling_plan(&job->tiling, problem->cells, false, problem->reach[GI_Z] > 0, &blocks));
    const double each = gi_gpu_describe(call->device)->slowdown * fused.steps * problem->seconds *
                        fmax((double)gi_array_size(problem->out) / 200, 10);
    double queued = 0;
    for (int64_t step = 0; step < problem->steps; step += fused.steps) {
        for (int stage = 0; stage < (fuses ? 1 : problem->stages); stage++, launches++) {
            gi_stepper_aim(
                stepper,
                fuses ? step / fused.steps * problem->stages : step * problem->stages + stage, job);
            job->step = step;
            job->steps = (int)gi_min(fused.steps, problem->steps - step);
            GI_TRY(gi_kernel_launch(call->device, &kernel, blocks,
                                    fuses ? GI_FUSED_THREADS : GI_TILE_THREADS, job));
        }
        GI_TRY(gi_stepper_record(stepper, step));
        if ((queued += each) > 0.1 || launches >= MOST_QUEUED) {
            GI_TRY(
                gi_cancel_wait(call, &job->function.cancel, (double)step / (double)problem->steps));
            queued = 0;
            launches = 0;
        }
    }
    return GI_OK;
}

static gi_status run(gi_stepper *stepper, gi_evolution *problem) {
    gi_call *call = stepper->call;
    gi_rule_job *job = &stepper->job;
    const gi_array *out = problem->out;
    for (int d = 0; d < GI_GRID_AXES; d++)
        job->tiling.end[d] = job->axis[d].length =
            d < problem->dims ? out->shape[out->ndim - 1 - d] : 1;
    job->tiling.end[GI_BATCH] =
        gi_array_size(out) /
        (job->axis[GI_X].length * job->axis[GI_Y].length * job->axis[GI_Z].length);
    const fusion fused = plan_fusion(call->device, problem, job);
    GI_TRY(gi_cancel_begin(call, &job->function.cancel));

    stepper->record = (gi_record_job){.fields = problem->fields};
    if (problem->recorded.data) {
        GI_TRY(gi_call_input(call, &problem->recorded, call->device));
        stepper->record.cell = (const int64_t *)problem->recorded.data;
        stepper->record.cells = gi_array_size(&problem->recorded);
    }
    for (int f = 0; f < problem->fields; f++) {
        gi_field *field = &stepper->field[f];
        field->flips = 0;
        for (int stage = 0; stage < problem->stages; stage++)
            field->flips += (int)(problem->changes[stage] >> f & 1);
        field->flips = fused.steps > 1 ? field->flips > 0 : field->flips;
        field->version = gi_ceil_div(problem->steps, fused.steps) * field->flips;
        stepper->record.words[f] = gi_dtype_size(out[f].dtype) / 4;
        GI_TRY(bring_field(stepper, &problem->input[GI_FIRST_FIELD + f], out[f], f));
    }
    return call->device == GI_CPU ? gi_evolve_on_cpu(stepper) : evolve_on_gpu(stepper, fused);
}

/* Only the first result can be the user's own. The others are packed, but may be the host's. */
gi_status gi_evolve(gi_call *call, gi_evolution *problem) {
    if (gi_array_size(problem->out) == 0)
        return GI_OK;
    gi_stepper stepper = {.call = call, .problem = problem, .job = problem->job};
    GI_TRY(bring_arguments(&stepper, problem));
    GI_TRY(gi_call_output(call, problem->out, GI_C_ORDER));
    const int results = problem->fields * (problem->recorded.data ? 2 : 1);
    char *on_host[2 * GI_MOST_FIELDS] = {NULL};
    for (int k = 0; k < results; k++)
        if (problem->out[k].device != call->device) {
            on_host[k] = problem->out[k].data;
            GI_TRY(gi_call_scratch_array(call, &problem->out[k], NULL));
        }
    GI_TRY(run(&stepper, problem));
    for (int k = 0; k < results; k++)
        if (on_host[k])
            GI_TRY(gi_copy_bytes(GI_CPU, on_host[k], call->device, problem->out[k].data,
                                 gi_array_stored_bytes(&problem->out[k])));
    return GI_OK;
}
