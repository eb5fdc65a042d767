/* New arrays for Python. */
#include "python/binding.h"

#include "runtime/blocks.h"
#include "runtime/memory.h"

enum { LEAST_PINNED_BYTES = 1 << 20, LEAST_POOLED_BYTES = 8 << 20 };

static void give_block_back(const py_resource *block) {
    gi_block_give(block->pointer);
}

static void free_on_gpu(const py_resource *memory) {
    gi_memory_free(memory->device, memory->pointer, memory->bytes);
}

PyObject *py_ndarray_new(gi_array *array, PyObject *owner, bool readonly) {
    const npy_intp *strides = gi_array_size(array) ? array->strides : NULL;
    PyObject *result = PyArray_NewFromDescr(&PyArray_Type, py_from_dtype(array->dtype), array->ndim,
                                            array->shape, strides, owner ? array->data : NULL,
                                            owner && !readonly ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (result && owner && PyArray_SetBaseObject((PyArrayObject *)result, Py_NewRef(owner)) != 0)
        Py_CLEAR(result);
    array->data = result ? PyArray_BYTES((PyArrayObject *)result) : NULL;
    array->device = GI_CPU;
    return result;
}

PyObject *py_allocate_numpy(gi_array *array, const int64_t *like, int source) {
    int64_t bytes = gi_array_pack(array, like);
    void *block = NULL;
    if (!py_check(gi_memory_check_host(bytes)))
        return NULL;
    if (bytes >= (source == GI_CPU ? LEAST_POOLED_BYTES : LEAST_PINNED_BYTES) &&
        !PY_CHECK_UNLOCKED(gi_block_take(source, bytes, GI_FOR_RESULT, &block)))
        return NULL;
    if (!block)
        return py_ndarray_new(array, NULL, false);
    array->data = block;
    PyObject *owner = py_owner_new((py_resource){give_block_back, block, .device = GI_CPU});
    PyObject *result = owner ? py_ndarray_new(array, owner, false) : NULL;
    Py_XDECREF(owner);
    return result;
}

static PyObject *allocate_on_gpu(gi_array *array, const int64_t *like, int device) {
    void *memory;
    int64_t bytes = gi_array_pack(array, like);
    if (!PY_CHECK_UNLOCKED(gi_memory_allocate(device, bytes, &memory)))
        return NULL;
    array->data = memory;
    array->device = device;
    return py_owner_new((py_resource){free_on_gpu, memory, device, .bytes = bytes});
}

PyObject *py_allocate_handle(gi_array *array, const int64_t *like, int device) {
    PyObject *owner = device == GI_CPU ? py_allocate_numpy(array, like, GI_CPU)
                                       : allocate_on_gpu(array, like, device);
    PyObject *handle = owner ? py_handle_new(array, owner, false) : NULL;
    Py_XDECREF(owner);
    return handle;
}
