#include "python/binding.h"

#include "stencil/evolve.h"

/* Each operand is None, or an array, the dtype to read it as (None for whole data), and whether it
 * is uniform. */
static bool take_operands(py_call *call, PyObject *operands, gi_evolution *problem) {
    problem->inputs = (int)PyTuple_Size(operands);
    for (int k = 0; k < problem->inputs; k++) {
        PyObject *operand = PyTuple_GetItem(operands, k), *object, *dtype;
        problem->dtype[k] = GI_AS_IT_IS;
        if (operand != Py_None &&
            (!PyArg_ParseTuple(operand, "OOp", &object, &dtype, &problem->is_uniform[k]) ||
             !py_call_input(call, object, &problem->input[k]) ||
             (dtype != Py_None && !py_to_dtype(dtype, &problem->dtype[k]))))
            return false;
    }
    return true;
}

/* Allocates the fields but the first, and any traces, as the items of `results`. */
static bool add_results(py_call *call, gi_evolution *problem, PyObject *shape,
                        PyObject *trace_shape, PyObject *results) {
    for (int k = 0; k < PyTuple_Size(results); k++) {
        gi_array *array = &problem->out[k];
        *array = problem->input[GI_FIRST_FIELD + k % problem->fields];
        array->dtype = problem->dtype[GI_FIRST_FIELD + k % problem->fields];
        if (!py_to_dims(k < problem->fields ? shape : trace_shape, &array->ndim, array->shape))
            return false;
        if (k == 0 && !py_call_result(call, array, NULL))
            return false;
        PyObject *result = k == 0 ? Py_NewRef(call->result) : py_call_allocate(call, array, NULL);
        if (!result)
            return false;
        PyTuple_SetItem(results, k, result);
    }
    return true;
}

static PyObject *run(PyObject *args, gi_evolution *problem) {
    PyObject *placement, *progress, *operands, *changes, *shape, *recorded, *trace_shape;
    PyArrayObject *numbers;
    gi_rule_job *job = &problem->job;
    int *mode[] = {job->axis[GI_X].mode, job->axis[GI_Y].mode, job->axis[GI_Z].mode};
    if (!PyArg_ParseTuple(args, "OO(idO!O)(iiO(iii)ii(ii))((ii)(ii)(ii))llOOO", &placement,
                          &progress, &problem->program, &problem->seconds, &PyArray_Type, &numbers,
                          &operands, &problem->dims, &problem->fields, &changes,
                          &problem->reach[GI_X], &problem->reach[GI_Y], &problem->reach[GI_Z],
                          &problem->cells, &problem->fused_cells, &problem->spread[GI_X],
                          &problem->spread[GI_Y], &mode[0][0], &mode[0][1], &mode[1][0],
                          &mode[1][1], &mode[2][0], &mode[2][1], &problem->steps, &problem->every,
                          &shape, &recorded, &trace_shape))
        return NULL;
    problem->stages = (int)PyTuple_Size(changes);
    for (int stage = 0; stage < problem->stages; stage++)
        problem->changes[stage] = PyLong_AsUnsignedLongLong(PyTuple_GetItem(changes, stage));
    size_t count = gi_min(PyArray_DIM(numbers, 0), GI_NUMBERS);
    memcpy(job->function.number, PyArray_DATA(numbers), count * sizeof(double));

    PyObject *results = PyTuple_New((Py_ssize_t)problem->fields * (recorded == Py_None ? 1 : 2)),
             *first = NULL;
    py_call call;
    if (!results)
        return NULL;
    if (!py_call_begin(&call, placement, progress) || !take_operands(&call, operands, problem) ||
        (recorded != Py_None && !py_call_input(&call, recorded, &problem->recorded)) ||
        !add_results(&call, problem, shape, trace_shape, results))
        py_call_abandon(&call);
    else
        first = PY_CALL_RUN(&call, gi_evolve(&call.call, problem));
    if (!first)
        Py_CLEAR(results);
    Py_XDECREF(first);
    return results;
}

/* evolve(placement, progress, (program, seconds, numbers, operands),
 * gpuint._ir.recipe.Layout, the modes along x, y and z, steps, every or 0, the shape of a
 * result, the recorded cells or None, the shape of a trace) gives the fields or their snapshots,
 * and then any traces. */
static PyObject *evolve(PyObject *Py_UNUSED(module), PyObject *args) {
    gi_evolution *problem = PyMem_Calloc(1, sizeof *problem); /* too large for a small stack */
    PyObject *results = problem ? run(args, problem) : PyErr_NoMemory();
    PyMem_Free(problem);
    return results;
}

PyMethodDef py_evolve_functions[] = {{"evolve", evolve, METH_VARARGS, NULL}, {0}};
