#include "python/binding.h"

#include "sampled/sampled.h"
#include "sampled/spread.h"

/* `item` is (axis, gi_spacing, dx, x), where x is None, has y's shape, or is 1-D along the axis. */
static bool read_axis(py_call *call, PyObject *item, const gi_array *y, gi_sampled_axis *axis) {
    axis->axis = (int)PyLong_AsLong(PyTuple_GetItem(item, 0));
    axis->spacing = (gi_spacing)PyLong_AsLong(PyTuple_GetItem(item, 1));
    axis->dx = PyFloat_AsDouble(PyTuple_GetItem(item, 2));
    gi_array *x = &axis->x;
    if (axis->spacing == GI_EVEN)
        return true;
    if (!py_call_input(call, PyTuple_GetItem(item, 3), x))
        return false;
    for (bool vector = x->ndim == 1; vector && x->ndim < y->ndim - axis->axis; x->ndim++) {
        x->shape[x->ndim] = 1;
        x->strides[x->ndim] = 0;
    }
    return gi_array_broadcast(x, y->ndim, y->shape) ||
           py_check(GI_FAIL(GI_VALUE_ERROR, "x does not broadcast to y"));
}

static bool fits_float32(gi_dtype dtype) {
    return gi_dtype_size(dtype) <= 2 || gi_dtype_part(gi_dtype_plain(dtype)) == GI_FLOAT32;
}

/* NumPy's promotion, except that integer samples always give float64. */
static gi_dtype result_type(const gi_sampled *problem) {
    gi_dtype y = problem->y.dtype;
    bool single = fits_float32(y) && gi_dtype_plain(y) >= GI_FLOAT16;
    bool is_complex = gi_dtype_is_complex(y);
    for (int k = 0; k < problem->count; k++) {
        const gi_sampled_axis *axis = &problem->axes[k];
        single &= axis->spacing == GI_EVEN || fits_float32(axis->x.dtype);
        is_complex |= axis->spacing != GI_EVEN && gi_dtype_is_complex(axis->x.dtype);
    }
    if (is_complex)
        return single ? GI_COMPLEX64 : GI_COMPLEX128;
    return single ? GI_FLOAT32 : GI_FLOAT64;
}

/* The result, in y's memory order. `out` views it with all y's dimensions. */
static bool make_result(py_call *call, gi_sampled *problem, bool keepdims) {
    const gi_array *y = &problem->y;
    gi_array *out = &problem->out;
    int64_t shape[GI_MAX_DIMS], like[GI_MAX_DIMS];
    uint64_t dropped = 0;
    memcpy(shape, y->shape, y->ndim * sizeof *shape);
    for (int k = 0; k < problem->count; k++) {
        int d = problem->axes[k].axis;
        shape[d] = problem->cumulative ? shape[d] - (problem->start == GI_NO_START) : 1;
        dropped |= (uint64_t)!keepdims << d;
    }
    out->ndim = 0;
    for (int d = 0; d < y->ndim; d++) {
        like[out->ndim] = y->strides[d];
        out->shape[out->ndim] = shape[d];
        out->ndim += !(dropped >> d & 1);
    }
    if (!py_call_result(call, out, like))
        return false;
    for (int d = y->ndim - 1, from = out->ndim; d >= 0; d--) {
        out->shape[d] = shape[d];
        out->strides[d] = dropped >> d & 1 ? 0 : out->strides[--from];
    }
    out->ndim = y->ndim;
    return true;
}

/* `initial` is None, True for zero, or a NumPy array that broadcasts to the first results. */
static bool read_start(py_call *call, PyObject *initial, gi_sampled *problem) {
    problem->start = initial == Py_None   ? GI_NO_START
                     : initial == Py_True ? GI_START_AT_ZERO
                                          : GI_START_GIVEN;
    if (problem->start != GI_START_GIVEN)
        return true;
    if (PyArray_ISCOMPLEX((PyArrayObject *)initial) && !gi_dtype_is_complex(problem->out.dtype)) {
        PyErr_SetString(PyExc_TypeError, "initial is complex, but the integral is real");
        return false;
    }
    PyObject *cast = PyArray_FromArray((PyArrayObject *)initial, py_from_dtype(problem->out.dtype),
                                       NPY_ARRAY_FORCECAST);
    bool read = cast && py_call_input(call, cast, &problem->initial);
    Py_XDECREF(cast);
    return read;
}

/* integrate(placement, progress, y, gi_rule, gi_nan_policy, cumulative, keepdims, initial, *axes)
 */
static PyObject *integrate(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given) {
    enum { FIXED = 8 };
    py_call call;
    gi_sampled problem;
    problem.rule = (gi_rule)PyLong_AsLong(args[3]);
    problem.nan_policy = (gi_nan_policy)PyLong_AsLong(args[4]);
    problem.cumulative = args[5] == Py_True;
    problem.count = (int)given - FIXED;
    bool ready =
        py_call_begin(&call, args[0], args[1]) && py_call_input(&call, args[2], &problem.y);
    for (int k = 0; k < problem.count && ready; k++)
        ready = read_axis(&call, args[FIXED + k], &problem.y, &problem.axes[k]);
    if (!ready)
        return py_call_abandon(&call);
    problem.out.dtype = result_type(&problem);
    if (!read_start(&call, args[7], &problem) || !make_result(&call, &problem, args[6] == Py_True))
        return py_call_abandon(&call);
    return PY_CALL_RUN(&call, gi_sampled_integrate(&call.call, &problem));
}

/* spread(placement, lines, the result's shape, axis, dx, x or None) */
static PyObject *spread(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *given, *shape, *points;
    int axis;
    double dx;
    py_call call;
    gi_array out, lines, x;
    if (!PyArg_ParseTuple(args, "OOOidO", &placement, &given, &shape, &axis, &dx, &points) ||
        !py_to_dims(shape, &out.ndim, out.shape))
        return NULL;
    if (!py_call_begin(&call, placement, Py_None) || !py_call_input(&call, given, &lines) ||
        (points != Py_None && !py_call_input(&call, points, &x)))
        return py_call_abandon(&call);
    out.dtype = gi_dtype_plain(lines.dtype);
    if (!py_call_result(&call, &out, NULL))
        return py_call_abandon(&call);
    gi_array *places = points == Py_None ? NULL : &x;
    return PY_CALL_RUN(&call, gi_sampled_spread(&call.call, out, lines, axis, dx, places));
}

PyMethodDef py_sampled_functions[] = {
    {"integrate", (PyCFunction)(void (*)(void))integrate, METH_FASTCALL, NULL},
    {"spread", spread, METH_VARARGS, NULL},
    {0},
};
