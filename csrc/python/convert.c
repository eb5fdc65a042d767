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
    [GI_BFLOAT16] = NPY_VOID,       [GI_TIME] = NPY_TIMEDELTA,
};

PyArray_Descr *py_bfloat16;

/* The type of any input, flagged if it is big-endian; or GI_ANY. */
static gi_dtype find_dtype(PyArray_Descr *descr) {
    int type = descr->type_num;
    type = type == NPY_LONGLONG ? NPY_INT64 : type == NPY_ULONGLONG ? NPY_UINT64 : type;
    type = type == NPY_DATETIME ? NPY_TIMEDELTA : type;
    if (type == NPY_VOID && !PyArray_EquivTypes(descr, py_bfloat16))
        return GI_ANY;
    for (gi_dtype dtype = GI_COMPLEX128; dtype >= GI_BOOL; dtype--)
        if (numpy_types[dtype] == type)
            return PyArray_ISNBO(descr->byteorder) ? dtype : dtype | GI_SWAPPED;
    return GI_ANY;
}

static bool refuse_dtype(PyObject *dtype) {
    PyErr_Format(PyExc_TypeError,
                 "dtype is %S, but must be bool, an integer, or a float or complex type of up to "
                 "double precision, in the machine's byte order",
                 dtype);
    return false;
}

bool py_to_dtype(PyObject *object, gi_dtype *dtype) {
    *dtype = PyArray_DescrCheck(object) ? find_dtype((PyArray_Descr *)object) : GI_ANY;
    return (*dtype < GI_ANY && *dtype != GI_TIME) || refuse_dtype(object);
}

PyArray_Descr *py_from_dtype(gi_dtype dtype) {
    if (gi_dtype_plain(dtype) == GI_BFLOAT16)
        return (PyArray_Descr *)Py_NewRef((PyObject *)py_bfloat16);
    return PyArray_DescrFromType(numpy_types[gi_dtype_plain(dtype)]);
}

bool py_check_ndim(Py_ssize_t ndim) {
    if (ndim > GI_MAX_USER_DIMS)
        PyErr_Format(PyExc_ValueError, "an array has %zd dimensions, but the limit is %d", ndim,
                     GI_MAX_USER_DIMS);
    return ndim >= 0 && ndim <= GI_MAX_USER_DIMS;
}

bool py_to_dims(PyObject *tuple, int *ndim, int64_t *values) {
    if (!py_check_ndim(PyTuple_Size(tuple)))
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

bool py_to_form(PyObject *shape, PyObject *dtype, gi_array *array) {
    return py_to_dims(shape, &array->ndim, array->shape) && py_to_dtype(dtype, &array->dtype);
}

PyObject *py_to_array(PyObject *object, gi_array *array) {
    if (PyArray_Check(object)) {
        PyArrayObject *source = (PyArrayObject *)object;
        array->data = PyArray_BYTES(source);
        array->device = GI_CPU;
        array->ndim = PyArray_NDIM(source);
        array->dtype = find_dtype(PyArray_DESCR(source));
        if (!py_check_ndim(array->ndim) ||
            (array->dtype == GI_ANY && !refuse_dtype((PyObject *)PyArray_DESCR(source))))
            return NULL;
        for (int d = 0; d < array->ndim; d++) {
            array->shape[d] = PyArray_DIM(source, d);
            array->strides[d] = PyArray_STRIDE(source, d);
        }
        gi_array_check_alignment(array);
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
