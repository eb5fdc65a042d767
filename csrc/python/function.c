#include "python/binding.h"

#include "fit/fit.h"
#include "ode/ode.h"
#include "qmc/integrate.h"
#include "quad/quad.h"
#include "swarm/swarm.h"

/* Each operand is None, or an array and how many of its last dimensions are not the batch's. */
static bool take_operands(py_call *call, PyObject *operands, gi_batch *batch) {
    batch->inputs = (int)PyTuple_Size(operands);
    for (int k = 0; k < batch->inputs; k++) {
        PyObject *operand = PyTuple_GetItem(operands, k), *object;
        gi_array *array = &batch->input[k];
        int whole;
        array->data = NULL;
        array->ndim = array->dtype = 0;
        if (operand == Py_None)
            continue;
        if (!PyArg_ParseTuple(operand, "Oi", &object, &whole) ||
            !py_call_input(call, object, array) || !py_check_ndim(batch->ndim + whole))
            return false;
        int64_t shape[GI_MAX_DIMS];
        memcpy(shape, batch->shape, batch->ndim * sizeof *shape);
        memcpy(shape + batch->ndim, array->shape + array->ndim - whole, whole * sizeof *shape);
        gi_array_broadcast(array, batch->ndim + whole, shape);
        if (gi_array_size(array) == 0)
            array->data = NULL;
    }
    return true;
}

/* Allocates the results that follow the value. Each has a (shape, dtype) in `wanted`, or None. */
static bool add_results(py_call *call, gi_batch *batch, PyObject *wanted, PyObject **objects) {
    for (int k = GI_ERROR; k < GI_RESULTS; k++) {
        PyObject *kind = PyTuple_GetItem(wanted, k - GI_ERROR), *shape, *dtype;
        gi_array *array = &batch->result[k];
        *array = batch->result[GI_VALUE];
        array->data = NULL;
        if (kind != Py_None && (!kind || !PyArg_ParseTuple(kind, "OO", &shape, &dtype) ||
                                !py_to_form(shape, dtype, array)))
            return false;
        objects[k] = kind == Py_None ? Py_NewRef(Py_None) : py_call_allocate(call, array, NULL);
        if (!objects[k])
            return false;
    }
    return true;
}

/* `arguments` is (placement, progress, (program, seconds, lanes, group, words of workspace,
 * numbers, operands, failed), the batch's shape, components, (the value's shape, its dtype), the
 * other results, whether to count failures). Gives gpuint._launch.plan.Outcome's fields. `job` is
 * the first field of the job that `solve` takes. */
static PyObject *run(PyObject *arguments, gi_function_job *job, gi_piece_solver solve) {
    PyObject *placement, *progress, *numbers, *operands, *shape, *value_shape, *dtype, *wanted;
    gi_batch batch;
    gi_array *value = &batch.result[GI_VALUE];
    int may_fail;
    if (!PyArg_ParseTuple(arguments, "OO(idiilO!Oi)Ol(OO)Op", &placement, &progress, &batch.program,
                          &batch.seconds, &batch.lanes, &batch.group, &job->work_words,
                          &PyArray_Type, &numbers, &operands, &job->failed, &shape,
                          &job->components, &value_shape, &dtype, &wanted, &may_fail) ||
        !py_to_dims(shape, &batch.ndim, batch.shape) || !py_to_form(value_shape, dtype, value))
        return NULL;
    size_t count = gi_min(PyArray_DIM((PyArrayObject *)numbers, 0), GI_NUMBERS);
    memcpy(job->number, PyArray_DATA((PyArrayObject *)numbers), count * sizeof(double));
    batch.may_fail = may_fail;

    py_call call;
    batch.call = &call.call;
    PyObject *results[GI_RESULTS] = {NULL}, *answer = NULL;
    if (!py_call_begin(&call, placement, progress) || !take_operands(&call, operands, &batch) ||
        !py_call_result(&call, value, NULL) || !add_results(&call, &batch, wanted, results))
        py_call_abandon(&call);
    else
        results[GI_VALUE] = PY_CALL_RUN(&call, solve(&batch, job));
    if (results[GI_VALUE]) {
        const unsigned long long *failures = batch.counters.failures;
        long raised = (long)(batch.counters.needs_waves | batch.counters.needs_rodas << 1 |
                             batch.counters.needs_pieces << 2)
                      << GI_RAISES;
        for (int k = 0; k < GI_RAISES; k++)
            raised |= batch.counters.raised[k] << k;
        answer = Py_BuildValue("OO(OOO)OO(KKKKK)l", results[0], results[1], results[2], results[3],
                               results[4], results[5], results[6], failures[0], failures[1],
                               failures[2], failures[3], failures[4], raised);
    }
    for (int k = 0; k < GI_RESULTS; k++)
        Py_XDECREF(results[k]);
    return answer;
}

/* map_function(arguments) */
static PyObject *map_function(PyObject *Py_UNUSED(module), PyObject *arguments) {
    gi_function_job job = {0};
    return run(arguments, &job, gi_function_map);
}

/* adapt_function(arguments, dimensions, rtol, atol, limit, breaks, backoff: an int32 array or None,
 * nests) */
static PyObject *adapt_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments, *backoff;
    int nests;
    gi_quad_job job = {0};
    if (!PyArg_ParseTuple(args, "OiddllOp", &arguments, &job.dimensions, &job.goal.rtol,
                          &job.goal.atol, &job.goal.limit, &job.breaks, &backoff, &nests))
        return NULL;
    job.nests = nests;
    job.backoff = backoff == Py_None ? NULL : PyArray_DATA((PyArrayObject *)backoff);
    return run(arguments, &job.function, gi_quad_adapt);
}

/* adapt_logarithm(arguments, rtol, atol, limit) */
static PyObject *adapt_logarithm(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments;
    gi_quad_job job = {0};
    if (!PyArg_ParseTuple(args, "Oddl", &arguments, &job.goal.rtol, &job.goal.atol,
                          &job.goal.limit))
        return NULL;
    return run(arguments, &job.function, gi_quad_logs);
}

/* From (first, end, judges, is_open, sums, stacks), whose arrays are contiguous. */
static bool take_part(PyObject *fields, gi_cube_part *part) {
    PyArrayObject *is_open, *sums;
    if (!PyArg_ParseTuple(fields, "llpO!O!l", &part->first, &part->end, &part->judges,
                          &PyArray_Type, &is_open, &PyArray_Type, &sums, &part->stacks))
        return false;
    _Static_assert(sizeof(gi_binned_sum) == sizeof(double[8]), "see gpuint/qmc/_cluster.py");
    part->is_open = PyArray_DATA(is_open);
    part->sums = PyArray_DATA(sums);
    part->stack_size = PyArray_DIM(sums, 1) / 8;
    return true;
}

/* sample_function(arguments, dimensions, outputs, materialised, the fields of a gi_cube_goal, and a
 * part or None) */
static PyObject *sample_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments, *part;
    gi_cube_call call = {0};
    gi_cube_job *job = &call.job;
    gi_cube_goal *goal = &job->goal;
    if (!PyArg_ParseTuple(args, "OiilddlpiipppkO", &arguments, &job->dimensions, &job->outputs,
                          &job->materialised, &goal->rtol, &goal->atol, &goal->most,
                          &goal->is_fixed, &goal->replicates, &goal->adapts, &goal->is_sobol,
                          &goal->is_log, &goal->is_guarded, &goal->seed, &part) ||
        (part != Py_None && !take_part(part, &call.part)))
        return NULL;
    return run(arguments, &job->function, gi_qmc_integrate);
}

/* solve_function(arguments) */
static PyObject *solve_function(PyObject *Py_UNUSED(module), PyObject *arguments) {
    gi_function_job job = {0};
    return run(arguments, &job, gi_ode_solve_batch);
}

/* minimize_function(arguments, dimensions, iterations, is_ring, target, seed) */
static PyObject *minimize_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments;
    gi_swarm_job job = {0};
    if (!PyArg_ParseTuple(args, "Oiipdk", &arguments, &job.dimensions, &job.iterations,
                          &job.is_ring, &job.target, &job.seed))
        return NULL;
    return run(arguments, &job.function, gi_swarm_minimize);
}

/* fit_function(arguments, rtol, iterations, is_absolute, parameters, shape, threads, chunks) */
static PyObject *fit_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments;
    int is_absolute;
    gi_fit_job job = {0};
    if (!PyArg_ParseTuple(args, "Odipi(iii)ii", &arguments, &job.goal.rtol, &job.goal.iterations,
                          &is_absolute, &job.parameters, &job.shape[0], &job.shape[1],
                          &job.shape[2], &job.threads, &job.chunks))
        return NULL;
    job.goal.is_absolute = is_absolute;
    return run(arguments, &job.function, gi_fit_batch);
}

/* polish_function(arguments, dimensions, iterations, has_gradient, target, seed) */
static PyObject *polish_function(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *arguments;
    int has_gradient;
    gi_swarm_job job = {0};
    if (!PyArg_ParseTuple(args, "Oiipdk", &arguments, &job.dimensions, &job.iterations,
                          &has_gradient, &job.target, &job.seed))
        return NULL;
    job.stage = has_gradient ? GI_BFGS : GI_EVOLUTION;
    return run(arguments, &job.function, gi_swarm_polish);
}

PyMethodDef py_function_functions[] = {
    {"fit_function", fit_function, METH_VARARGS, NULL},
    {"map_function", map_function, METH_O, NULL},
    {"adapt_function", adapt_function, METH_VARARGS, NULL},
    {"adapt_logarithm", adapt_logarithm, METH_VARARGS, NULL},
    {"sample_function", sample_function, METH_VARARGS, NULL},
    {"solve_function", solve_function, METH_O, NULL},
    {"minimize_function", minimize_function, METH_VARARGS, NULL},
    {"polish_function", polish_function, METH_VARARGS, NULL},
    {0},
};
