/* _core.Handle: a view and the owner of its memory. gpuint.DeviceArray adds the methods. */
#include "python/binding.h"

PyTypeObject *py_handle_type, *py_device_array_type;

PyObject *py_handle_new(const gi_array *array, PyObject *owner, bool readonly) {
    py_handle *handle = (py_handle *)PyType_GenericAlloc(py_device_array_type, 0);
    if (handle) {
        handle->array = *array;
        gi_array_check_alignment(&handle->array);
        handle->readonly = readonly;
        handle->owner = Py_NewRef(owner);
    }
    return (PyObject *)handle;
}

static PyObject *let_go(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    Py_CLEAR(((py_handle *)self)->owner);
    Py_RETURN_NONE;
}

static void deallocate(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_CLEAR(((py_handle *)self)->owner);
    Py_CLEAR(((py_handle *)self)->kept);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static const gi_array *array_of(PyObject *self) {
    return &((py_handle *)self)->array;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return py_from_dims(array_of(self)->ndim, array_of(self)->shape);
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure)) {
    return py_from_dims(array_of(self)->ndim, array_of(self)->strides);
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(array_of(self)->ndim);
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(gi_array_size(array_of(self)));
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return (PyObject *)py_from_dtype(array_of(self)->dtype);
}

static PyObject *get_index(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(array_of(self)->device);
}

static PyObject *get_freed(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(!((py_handle *)self)->owner);
}

static PyObject *get_readonly(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((py_handle *)self)->readonly);
}

static PyObject *get_pointer(PyObject *self, void *Py_UNUSED(closure)) {
    gi_array array;
    PyObject *owner = py_to_array(self, &array);
    Py_XDECREF(owner);
    return owner ? PyLong_FromVoidPtr(array.data) : NULL;
}

/* _view(offset, shape, strides): the caller keeps it within this handle's elements. */
static PyObject *make_view(PyObject *self, PyObject *args) {
    long long offset;
    PyObject *shape, *strides, *view = NULL;
    gi_array array;
    if (!PyArg_ParseTuple(args, "LOO", &offset, &shape, &strides))
        return NULL;
    PyObject *owner = py_to_array(self, &array);
    if (owner && py_to_dims(shape, &array.ndim, array.shape) &&
        py_to_dims(strides, &array.ndim, array.strides)) {
        array.data += gi_array_size(&array) ? offset : 0;
        view = py_handle_new(&array, owner, ((py_handle *)self)->readonly);
    }
    Py_XDECREF(owner);
    return view;
}

/* _on_host(): a NumPy view, for a handle on the CPU. */
static PyObject *view_on_host(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    gi_array array;
    PyObject *owner = py_to_array(self, &array);
    PyObject *view = owner ? py_ndarray_new(&array, owner, ((py_handle *)self)->readonly) : NULL;
    Py_XDECREF(owner);
    return view;
}

/* _lend(): from now on the memory lasts as long as this handle, even after free(). */
static PyObject *lend(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    py_handle *handle = (py_handle *)self;
    if (handle->owner && !handle->kept) {
        handle->kept = Py_NewRef(handle->owner);
        py_owner_lend(handle->owner);
    }
    Py_RETURN_NONE;
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, .doc = "The length of each axis."},
    {"strides", get_strides, .doc = "The bytes from one element to the next, along each axis."},
    {"ndim", get_ndim, .doc = "The number of axes."},
    {"size", get_size, .doc = "The number of elements."},
    {"dtype", get_dtype, .doc = "The elements' NumPy type."},
    {"ptr", get_pointer, .doc = "The address of the first element, on its device."},
    {"_index", get_index, .doc = "The GPU's number, or -1 for the CPU."},
    {"_readonly", get_readonly, .doc = "Whether the memory's lender forbids writing."},
    {"_freed", get_freed, .doc = "Whether free() has been called."},
    {0},
};

static PyMethodDef methods[] = {
    {"free", let_go, METH_NOARGS,
     "free($self, /)\n--\n\nGive the memory back, as soon as no view, export or running call uses "
     "it."},
    {"_on_host", view_on_host, METH_NOARGS, NULL},
    {"_lend", lend, METH_NOARGS, NULL},
    {"_view", make_view, METH_VARARGS, NULL},
    {0},
};

bool py_handle_register(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_dealloc, deallocate}, {Py_tp_getset, attributes}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"gpuint._core.Handle", sizeof(py_handle), 0,
                        Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    py_handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return py_handle_type && PyModule_AddType(module, py_handle_type) == 0;
}
