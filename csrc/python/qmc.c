#include "python/binding.h"

#include "qmc/qmc.h"

/* count_inside(placement, progress, first, end) */
static PyObject *count_inside(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress;
    long long first, end;
    py_call call;
    if (!PyArg_ParseTuple(args, "OOLL", &placement, &progress, &first, &end) ||
        !py_call_begin(&call, placement, progress))
        return NULL;
    uint64_t inside = 0;
    PyObject *none = PY_CALL_RUN(&call, gi_qmc_count_inside(&call.call, first, end, &inside));
    Py_XDECREF(none);
    return none ? PyLong_FromUnsignedLongLong(inside) : NULL;
}

PyMethodDef py_qmc_functions[] = {{"count_inside", count_inside, METH_VARARGS, NULL}, {0}};
