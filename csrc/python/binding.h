/* What the files of the extension gpuint._core share.
 *
 * Arguments arrive from gpuint's Python modules, which have checked them. A function here that
 * returns bool or a pointer has set a Python exception when it gives false or NULL. */
#ifndef GI_BINDING_H
#define GI_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* These objects are immortal from Python 3.12, whose macros take no reference to them even under
 * an older limited API. The same binary must run on 3.10, which counts their references. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL gpuint_numpy_api
#ifndef GI_DEFINES_MODULE
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "runtime/call.h"
#include "runtime/watch.h"

/* module.c */

/* Raises a failed status as its Python exception. Returns whether it was GI_OK. */
bool py_check(gi_status status);

/* Checks a call that may block, and is made without the GIL. */
#define PY_CHECK_UNLOCKED(call)                                                                    \
    __extension__({                                                                                \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        gi_status unlocked = (call);                                                               \
        PyEval_RestoreThread(thread);                                                              \
        py_check(unlocked);                                                                        \
    })

/* Each subject's functions, and the runtime's. */
extern PyMethodDef py_array_functions[], py_exchange_functions[], py_runtime_functions[],
    py_sampled_functions[], py_psf_functions[], py_psf_volume_functions[], py_qmc_functions[],
    py_gauss_functions[], py_function_functions[], py_light_field_functions[],
    py_stencil_functions[], py_evolve_functions[], py_scatter_functions[], py_spot_functions[];

/* handle.c: the base of gpuint.DeviceArray */

typedef struct {
    PyObject_HEAD PyObject *owner; /* keeps the memory alive; NULL after free() */
    PyObject *kept; /* the same, for a borrower that holds this handle and not the owner */
    bool readonly;
    gi_array array;
} py_handle;

extern PyTypeObject *py_handle_type;
extern PyTypeObject *py_device_array_type; /* the subclass that users get */

bool py_handle_register(PyObject *module);
PyObject *py_handle_new(const gi_array *array, PyObject *owner, bool readonly);

/* owner.c */

typedef struct py_resource {
    void (*release)(const struct py_resource *resource);
    void *pointer;
    int device;
    int64_t bytes;
    bool borrowed, lent; /* from, and to, another library */
} py_resource;

/* Releases the resource when the last reference goes, or at once if it fails. */
PyObject *py_owner_new(py_resource resource);
void py_owner_lend(PyObject *owner);

/* convert.c */

extern PyArray_Descr *py_bfloat16; /* NumPy has none, so a record of one uint16 stands for it */

bool py_check_ndim(Py_ssize_t ndim);
bool py_to_dtype(PyObject *object, gi_dtype *dtype);
PyArray_Descr *py_from_dtype(gi_dtype dtype);
bool py_to_dims(PyObject *tuple, int *ndim, int64_t *values);
PyObject *py_from_dims(int ndim, const int64_t *values);

/* Gives an array its shape and its type, and nothing else. */
bool py_to_form(PyObject *shape, PyObject *dtype, gi_array *array);

/* Views a NumPy array or a handle. Returns a new reference to what keeps its memory alive. */
PyObject *py_to_array(PyObject *object, gi_array *array);

/* allocate.c */

/* A NumPy view of a host array that `owner` keeps alive; without an owner, new memory. */
PyObject *py_ndarray_new(gi_array *array, PyObject *owner, bool readonly);

/* Gives memory to an array that has a shape and a type, packed as by gi_array_pack, and returns a
 * handle on `device`. */
PyObject *py_allocate_handle(gi_array *array, const int64_t *like, int device);

/* The same as a NumPy array, which the device `source` will fill. */
PyObject *py_allocate_numpy(gi_array *array, const int64_t *like, int source);

/* call.c: the steps of a call, in order. After a failed step, return py_call_abandon(). */

typedef struct {
    gi_call call;
    gi_watch watch, *outer_watch;
    PyThreadState *thread;
    PyObject *out, *users_out, *progress; /* borrowed; each may be None */
    uint64_t gpus;                        /* a bit for each that the call touches */
    bool returns_handle;
    PyObject *result;
    int held;
    PyObject *owners[GI_MAX_INPUTS + 2]; /* so that another thread's free() takes nothing away */
} py_call;

/* `placement` is what gpuint._device.placement.place returned. */
bool py_call_begin(py_call *call, PyObject *placement, PyObject *progress);
bool py_call_input(py_call *call, PyObject *object, gi_array *array);

/* Completes an array that has a shape and a type: from the user's `out`, or with new memory. */
bool py_call_result(py_call *call, gi_array *array, const int64_t *like);

/* New memory for a further result, of the same kind as the first. The caller owns it. */
PyObject *py_call_allocate(const py_call *call, gi_array *array, const int64_t *like);

/* Does `work` without the GIL, and gives the result. */
#define PY_CALL_RUN(call, work)                                                                    \
    __extension__({                                                                                \
        gi_status started = py_call_start(call);                                                   \
        py_call_finish(call, started == GI_OK ? (work) : started);                                 \
    })

gi_status py_call_start(py_call *call);
PyObject *py_call_finish(py_call *call, gi_status status);
PyObject *py_call_abandon(py_call *call);

#endif
