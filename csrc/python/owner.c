/* The Python object that keeps a GPU's memory, another library's, or a pooled block alive. */
#include "python/binding.h"

#include "runtime/gpu.h"

static const char NAME[] = "gpuint.owner";

static void destroy(PyObject *capsule) {
    py_resource *resource = PyCapsule_GetPointer(capsule, NAME);
    if (resource->device != GI_CPU && (resource->borrowed || resource->lent)) {
        /* Our stream's order means nothing to the lender's allocator, nor a borrower's to ours. */
        PyThreadState *thread = PyEval_SaveThread();
        GI_INSIST(resource->lent ? gi_gpu_synchronize_context(resource->device)
                                 : gi_gpu_synchronize(resource->device));
        PyEval_RestoreThread(thread);
    }
    PyObject *type, *value, *traceback; /* a lender may run Python code */
    PyErr_Fetch(&type, &value, &traceback);
    resource->release(resource);
    PyErr_Restore(type, value, traceback);
    free(resource);
}

PyObject *py_owner_new(py_resource resource) {
    py_resource *kept = malloc(sizeof *kept);
    if (kept)
        *kept = resource;
    else
        PyErr_SetString(PyExc_MemoryError, "the host is out of memory");
    PyObject *owner = kept ? PyCapsule_New(kept, NAME, destroy) : NULL;
    if (!owner) {
        free(kept);
        resource.release(&resource);
    }
    return owner;
}

void py_owner_lend(PyObject *owner) {
    if (PyCapsule_IsValid(owner, NAME))
        ((py_resource *)PyCapsule_GetPointer(owner, NAME))->lent = true;
}
