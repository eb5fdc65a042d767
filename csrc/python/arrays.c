/* Making and copying arrays. */
#include "python/binding.h"

#include "runtime/copy.h"
#include "runtime/memory.h"

/* empty(shape, dtype, device, zeroed) */
static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape, *dtype;
    int device, zeroed;
    gi_array array;
    if (!PyArg_ParseTuple(args, "OOip", &shape, &dtype, &device, &zeroed) ||
        !py_to_dims(shape, &array.ndim, array.shape) || !py_to_dtype(dtype, &array.dtype))
        return NULL;
    PyObject *handle = py_allocate_handle(&array, NULL, device);
    if (handle && zeroed &&
        !PY_CHECK_UNLOCKED(gi_memory_zero(device, array.data, gi_array_pack(&array, NULL))))
        Py_CLEAR(handle);
    return handle;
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
    if (!py_call_result(&call, &to, from.strides))
        return py_call_abandon(&call);
    py_call_start(&call);
    return py_call_finish(&call, gi_copy(&to, &from));
}

PyMethodDef py_array_functions[] = {
    {"empty", empty, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {0},
};
