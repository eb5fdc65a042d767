#include "python/binding.h"

#include "scatter/scatter.h"

/* scatter(placement, target, index, values, value_index, is_mean, counts, updates_counts) gives
 * the two fields of a gi_scatter_report. `value_index` and `counts` may be None. */
static PyObject *scatter(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *target, *index, *values, *value_index, *counts;
    int is_mean, updates_counts;
    if (!PyArg_ParseTuple(args, "OOOOOpOp", &placement, &target, &index, &values, &value_index,
                          &is_mean, &counts, &updates_counts))
        return NULL;
    gi_scatter problem = {.has_value_index = value_index != Py_None,
                          .has_counts = counts != Py_None,
                          .updates_counts = updates_counts,
                          .is_mean = is_mean};
    py_call call;
    if (!py_call_begin(&call, placement, Py_None) ||
        !py_call_input(&call, target, &problem.target) ||
        !py_call_input(&call, index, &problem.index) ||
        !py_call_input(&call, values, &problem.values) ||
        (problem.has_value_index && !py_call_input(&call, value_index, &problem.value_index)) ||
        (problem.has_counts && !py_call_input(&call, counts, &problem.counts)))
        return py_call_abandon(&call);
    gi_scatter_report report = {0};
    PyObject *none = PY_CALL_RUN(&call, gi_scatter_run(&call.call, &problem, &report));
    if (!none)
        return NULL;
    Py_DECREF(none);
    return Py_BuildValue("LO", (long long)report.outside, report.is_full ? Py_True : Py_False);
}

PyMethodDef py_scatter_functions[] = {{"scatter", scatter, METH_VARARGS, NULL}, {0}};
