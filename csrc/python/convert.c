/* Between Python's objects and the runtime's types. */
#include "python/binding.h"

static const int numpy_types[] = {
    [GI_BOOL] = NPY_BOOL,           [GI_INT8] = NPY_INT8,
    [GI_INT16] = NPY_INT16,         [GI_INT32] = NPY_INT32,
    [GI_INT64] = NPY_INT64,         [GI_UINT8] = NPY_UINT8,
    [GI_UINT16] = NPY_UINT16,       [GI_UINT32] = NPY_UINT32,
    [GI_UINT64] = NPY_UINT64,       [GI_FLOAT16] = NPY_FLOAT16,
    [GI_FLOAT32] = NPY_FLOAT32,     [GI_FLOAT64] = NPY_FLOAT64,
    [GI_COMPLEX64] = NPY_COMPLEX64, [GI_COMPLEX128] = NPY_COMPLEX128,
};

bool py_to_dtype(PyObject *object, gi_dtype *dtype) {
    const PyArray_Descr *descr = (PyArray_Descr *)object;
    if (PyArray_DescrCheck(object) && PyArray_ISNBO(descr->byteorder)) {
        int type = descr->type_num;
        type = type == NPY_LONGLONG ? NPY_INT64 : type == NPY_ULONGLONG ? NPY_UINT64 : type;
        for (*dtype = GI_BOOL; *dtype <= GI_COMPLEX128; ++*dtype)
            if (numpy_types[*dtype] == type)
                return true;
    }
    PyErr_Format(PyExc_TypeError,
                 "dtype is %S, but must be bool, an integer, or a float or complex type of up to "
                 "double precision, in the machine's byte order",
                 object);
    return false;
}

PyArray_Descr *py_from_dtype(gi_dtype dtype) {
    return PyArray_DescrFromType(numpy_types[dtype]);
}

static bool check_ndim(Py_ssize_t ndim) {
    if (ndim > GI_MAX_USER_DIMS)
        PyErr_Format(PyExc_ValueError, "an array has %zd dimensions, but the limit is %d", ndim,
                     GI_MAX_USER_DIMS);
    return ndim >= 0 && ndim <= GI_MAX_USER_DIMS;
}

bool py_to_dims(PyObject *tuple, int *ndim, int64_t *values) {
    if (!check_ndim(PyTuple_Size(tuple)))
        return false;
    *ndim = (int)PyTuple_Size(tuple);
    for (int d = 0; d < *ndim; d++) {
        values[d] = PyLong_AsLongLong(PyTuple_GetItem(tuple, d));
        if (values[d] == -1 && PyErr_Occurred())
            return false;
    }
    return true;
}

PyObject *py_from_dims(int ndim, const int64_t *values) {
    return PyArray_IntTupleFromIntp(ndim, values);
}

PyObject *py_to_array(PyObject *object, gi_array *array) {
    if (PyArray_Check(object)) {
        PyArrayObject *source = (PyArrayObject *)object;
        array->data = PyArray_BYTES(source);
        array->device = GI_CPU;
        array->ndim = PyArray_NDIM(source);
        if (!check_ndim(array->ndim) ||
            !py_to_dtype((PyObject *)PyArray_DESCR(source), &array->dtype))
            return NULL;
        for (int d = 0; d < array->ndim; d++) {
            array->shape[d] = PyArray_DIM(source, d);
            array->strides[d] = PyArray_STRIDE(source, d);
        }
        return Py_NewRef(object);
    }
    if (!PyObject_TypeCheck(object, py_handle_type))
        return PyErr_Format(PyExc_TypeError, "expected a NumPy array or a DeviceArray, not %S",
                            Py_TYPE(object));
    const py_handle *handle = (py_handle *)object;
    if (!handle->owner)
        return PyErr_Format(PyExc_ValueError,
                            "this DeviceArray has been freed, by free() or by leaving its `with` "
                            "block, so it can no longer be used");
    *array = handle->array;
    return Py_NewRef(handle->owner);
}
