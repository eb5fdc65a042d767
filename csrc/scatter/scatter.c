/* Brings a scatter's arrays to the device, and its results back. */
#include "scatter/scatter.h"

#include "runtime/copy.h"
#include "scatter/job.h"

static gi_status take_written(gi_call *call, gi_array *array) {
    bool usable = array->device == call->device && !(array->dtype & GI_UNALIGNED);
    return usable ? GI_OK : gi_call_copy(call, array, call->device);
}

static gi_status give_back(const gi_array *home, const gi_array *used) {
    return home->data == used->data && home->device == used->device ? GI_OK : gi_copy(home, used);
}

static bool meet(const gi_array *a, const gi_array *b) {
    return gi_extents_overlap(gi_array_extent(a), gi_array_extent(b));
}

/* An input is read as it was before the call, whatever it overlaps. */
static gi_status take_input(gi_call *call, const gi_scatter *problem, gi_array *array) {
    bool changes =
        meet(array, &problem->target) || (problem->updates_counts && meet(array, &problem->counts));
    return array->device != call->device || changes ? gi_call_copy(call, array, call->device)
                                                    : GI_OK;
}

static gi_rows rows_of(const gi_array *array) {
    return (gi_rows){array->data, array->strides[0], gi_dtype_part(array->dtype)};
}

static void plan(gi_scatter_job *job, const gi_scatter *problem) {
    const gi_array *target = &problem->target, *values = &problem->values;
    *job = (gi_scatter_job){.target = rows_of(target),
                            .values = rows_of(values),
                            .index = rows_of(&problem->index),
                            .targets = target->shape[0],
                            .sources = values->shape[0],
                            .samples = problem->index.shape[0],
                            .is_mean = problem->is_mean,
                            .updates_counts = problem->updates_counts};
    if (problem->has_value_index)
        job->value_index = rows_of(&problem->value_index);
    if (problem->has_counts)
        job->counts = rows_of(&problem->counts);

    gi_layout_start(&job->columns);
    if (gi_dtype_is_complex(target->dtype)) {
        job->lacks_imaginary = !gi_dtype_is_complex(values->dtype);
        int step = job->lacks_imaginary ? 0 : gi_dtype_size(job->values.dtype);
        gi_layout_add(&job->columns, (gi_dim){2, {gi_dtype_size(job->target.dtype), step}});
    }
    for (int d = target->ndim - 1; d > 0; d--)
        gi_layout_add(&job->columns,
                      (gi_dim){target->shape[d], {target->strides[d], values->strides[d]}});
    gi_layout_merge(&job->columns);
}

gi_status gi_scatter_run(gi_call *call, gi_scatter *problem, gi_scatter_report *report) {
    *report = (gi_scatter_report){.outside = -1};
    if (problem->index.shape[0] == 0)
        return GI_OK;
    gi_array target = problem->target, counts = problem->counts;
    GI_TRY(take_written(call, &problem->target));
    if (problem->updates_counts)
        GI_TRY(take_written(call, &problem->counts));
    else if (problem->has_counts)
        GI_TRY(take_input(call, problem, &problem->counts));
    GI_TRY(take_input(call, problem, &problem->values));
    GI_TRY(take_input(call, problem, &problem->index));
    if (problem->has_value_index)
        GI_TRY(take_input(call, problem, &problem->value_index));

    gi_scatter_job job;
    plan(&job, problem);
    GI_TRY((call->device == GI_CPU ? gi_scatter_on_cpu : gi_scatter_on_gpu)(call, &job, report));
    if (report->outside >= 0)
        return GI_OK;
    GI_TRY(give_back(&target, &problem->target));
    return problem->updates_counts ? give_back(&counts, &problem->counts) : GI_OK;
}
