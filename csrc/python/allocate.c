/* New arrays for Python. A capsule owns the memory of a GPU's array or of a pinned one. */
#include "python/binding.h"

#include "runtime/memory.h"
#include "runtime/pinned.h"

enum { LEAST_PINNED_BYTES = 1 << 20 };

static void free_on_gpu(PyObject *capsule) {
    gi_memory_free((int)(intptr_t)PyCapsule_GetContext(capsule),
                   PyCapsule_GetPointer(capsule, NULL));
}

static void give_back_pinned(PyObject *capsule) {
    gi_pinned_give(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *new_ndarray(gi_array *array, void *memory) {
    const npy_intp *strides = gi_array_size(array) ? array->strides : NULL;
    PyObject *result =
        PyArray_NewFromDescr(&PyArray_Type, py_from_dtype(array->dtype), array->ndim, array->shape,
                             strides, memory, memory ? NPY_ARRAY_WRITEABLE : 0, NULL);
    array->data = result ? PyArray_BYTES((PyArrayObject *)result) : NULL;
    array->device = GI_CPU;
    return result;
}

PyObject *py_allocate_numpy(gi_array *array, const int64_t *like, int source) {
    int64_t bytes = gi_array_pack(array, like);
    void *pinned = NULL;
    if (!py_check(gi_memory_check_host(bytes)))
        return NULL;
    if (source != GI_CPU && bytes >= LEAST_PINNED_BYTES &&
        !PY_CHECK_UNLOCKED(gi_pinned_take(source, bytes, GI_FOR_RESULT, &pinned)))
        return NULL;
    if (!pinned)
        return new_ndarray(array, NULL);

    PyObject *owner = PyCapsule_New(pinned, NULL, give_back_pinned);
    if (!owner) {
        gi_pinned_give(pinned);
        return NULL;
    }
    PyObject *result = new_ndarray(array, pinned);
    if (!result)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)result, owner) != 0)
        Py_CLEAR(result);
    return result;
}

static PyObject *allocate_on_gpu(gi_array *array, const int64_t *like, int device) {
    void *memory;
    if (!PY_CHECK_UNLOCKED(gi_memory_allocate(device, gi_array_pack(array, like), &memory)))
        return NULL;
    array->data = memory;
    array->device = device;
    PyObject *owner = PyCapsule_New(memory, NULL, free_on_gpu);
    if (owner)
        PyCapsule_SetContext(owner, (void *)(intptr_t)device);
    else
        gi_memory_free(device, memory);
    return owner;
}

PyObject *py_allocate_handle(gi_array *array, const int64_t *like, int device) {
    PyObject *owner = device == GI_CPU ? py_allocate_numpy(array, like, GI_CPU)
                                       : allocate_on_gpu(array, like, device);
    PyObject *handle = owner ? py_handle_new(array, owner) : NULL;
    Py_XDECREF(owner);
    return handle;
}
