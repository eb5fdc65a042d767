/* The part of a call that is the same for every subject. */
#include "python/binding.h"

#include "runtime/stream.h"

static void note_device(py_call *call, int device) {
    call->gpus |= device == GI_CPU ? 0 : (uint64_t)1 << device;
}

bool py_call_begin(py_call *call, PyObject *placement, PyObject *progress) {
    call->held = 0;
    call->result = NULL;
    call->progress = progress;
    call->gpus = 0;
    call->users_out = PyTuple_GetItem(placement, 3);
    if (!call->users_out)
        return false;
    call->out = PyTuple_GetItem(placement, 2);
    call->returns_handle = PyTuple_GetItem(placement, 1) == Py_True;
    gi_call_begin(&call->call, (int)PyLong_AsLong(PyTuple_GetItem(placement, 0)));
    note_device(call, call->call.device);
    return true;
}

bool py_call_input(py_call *call, PyObject *object, gi_array *array) {
    PyObject *owner = py_to_array(object, array);
    if (!owner)
        return false;
    call->owners[call->held++] = owner;
    note_device(call, array->device);
    return true;
}

/* True if each dimension steps past all the faster ones, which every ordinary view does. */
static bool elements_are_distinct(const gi_array *array) {
    gi_layout layout;
    gi_array_layout(&layout, array, NULL, 0);
    int64_t reach = gi_dtype_size(array->dtype);
    for (int d = 0; d < layout.ndim && layout.size > 1; d++) {
        if (gi_abs(layout.dim[d].stride[0]) < reach)
            return false;
        reach += (layout.dim[d].length - 1) * gi_abs(layout.dim[d].stride[0]);
    }
    return true;
}

static bool mismatch(PyObject *type, const char *what, PyObject *given, PyObject *right) {
    if (given && right)
        PyErr_Format(type, "out has %s %S, but the result has %s %S", what, given, what, right);
    Py_XDECREF(given);
    Py_XDECREF(right);
    return false;
}

static bool adopt_out(py_call *call, gi_array *array) {
    gi_array out;
    if (!py_call_input(call, call->out, &out))
        return false;
    if (out.ndim != array->ndim || memcmp(out.shape, array->shape, out.ndim * sizeof(int64_t)) != 0)
        return mismatch(PyExc_ValueError, "shape", py_from_dims(out.ndim, out.shape),
                        py_from_dims(array->ndim, array->shape));
    if ((out.dtype & ~GI_UNALIGNED) != array->dtype)
        return mismatch(PyExc_TypeError, "dtype", (PyObject *)py_from_dtype(out.dtype),
                        (PyObject *)py_from_dtype(array->dtype));
    if (!elements_are_distinct(&out)) {
        PyErr_SetString(PyExc_ValueError, "out's elements share memory, as a broadcast array's do");
        return false;
    }
    *array = out;
    call->result = Py_NewRef(call->users_out);
    return true;
}

PyObject *py_call_allocate(const py_call *call, gi_array *array, const int64_t *like) {
    return call->returns_handle ? py_allocate_handle(array, like, call->call.device)
                                : py_allocate_numpy(array, like, call->call.device);
}

bool py_call_result(py_call *call, gi_array *array, const int64_t *like) {
    if (call->out != Py_None)
        return adopt_out(call, array);
    call->result = py_call_allocate(call, array, like);
    return call->result != NULL;
}

/* Runs signal handlers, and then the progress bar. */
static gi_status notify(void *context, double done) {
    const py_call *call = context;
    if (!Py_IsInitialized()) /* a daemon thread at exit: taking the GIL would end it here */
        return GI_RAISED;
    PyGILState_STATE gil = PyGILState_Ensure();
    bool going = PyErr_CheckSignals() == 0;
    if (going && call->progress != Py_None) {
        PyObject *answer = PyObject_CallFunction(call->progress, "d", done);
        going = answer != NULL;
        Py_XDECREF(answer);
    }
    PyGILState_Release(gil);
    return going ? GI_OK : GI_RAISED;
}

gi_status py_call_start(py_call *call) {
    call->watch = (gi_watch){notify, call, .to = 1};
    call->outer_watch = gi_watch_swap(&call->watch);
    call->thread = PyEval_SaveThread();
    return gi_stream_enter(call->gpus);
}

static void release_owners(py_call *call) {
    while (call->held > 0)
        Py_DECREF(call->owners[--call->held]);
}

PyObject *py_call_abandon(py_call *call) {
    release_owners(call);
    Py_XDECREF(call->result);
    return NULL;
}

PyObject *py_call_finish(py_call *call, gi_status status) {
    status = gi_call_end(&call->call, status);
    status = status == GI_OK ? gi_stream_leave(call->gpus) : status;
    gi_watch_swap(call->outer_watch);
    PyEval_RestoreThread(call->thread);
    if (!py_check(status))
        return py_call_abandon(call);
    release_owners(call);
    if (!call->result)
        Py_RETURN_NONE;
    if (call->out == Py_None && !call->returns_handle)
        return PyArray_Return((PyArrayObject *)call->result); /* 0-d becomes a scalar */
    return call->result;
}
