/* Making and copying arrays. */
#include "python/binding.h"

#include "runtime/cast.h"
#include "runtime/memory.h"

/* empty(placement, shape, dtype, zeroed) */
static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *shape, *dtype;
    int zeroed;
    py_call call;
    gi_array array;
    if (!PyArg_ParseTuple(args, "OOOp", &placement, &shape, &dtype, &zeroed) ||
        !py_to_form(shape, dtype, &array))
        return NULL;
    if (!py_call_begin(&call, placement, Py_None) || !py_call_result(&call, &array, NULL))
        return py_call_abandon(&call);
    int64_t bytes = zeroed ? gi_array_pack(&array, NULL) : 0;
    return PY_CALL_RUN(&call, gi_memory_fill(array.device, array.data, 0, bytes));
}

/* copy(placement, source): a new array keeps the source's memory order. */
static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *source;
    py_call call;
    gi_array from, to;
    if (!PyArg_ParseTuple(args, "OO", &placement, &source))
        return NULL;
    if (!py_call_begin(&call, placement, Py_None) || !py_call_input(&call, source, &from))
        return py_call_abandon(&call);
    to = from;
    to.dtype = gi_dtype_plain(from.dtype);
    if (!py_call_result(&call, &to, from.strides))
        return py_call_abandon(&call);
    return PY_CALL_RUN(&call, gi_copy(&to, &from));
}

/* cast(placement, to, source): the two have one shape, and types that gi_cast takes. */
static PyObject *cast(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *target, *source;
    py_call call;
    gi_array from, to;
    if (!PyArg_ParseTuple(args, "OOO", &placement, &target, &source))
        return NULL;
    if (!py_call_begin(&call, placement, Py_None) || !py_call_input(&call, target, &to) ||
        !py_call_input(&call, source, &from))
        return py_call_abandon(&call);
    return PY_CALL_RUN(&call, gi_cast(&to, &from));
}

PyMethodDef py_array_functions[] = {
    {"empty", empty, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"cast", cast, METH_VARARGS, NULL},
    {0},
};
