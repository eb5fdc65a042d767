#include "python/binding.h"

#include "sampled/sampled.h"

/* `spacing` is a float, dx, or an array, x: one of y's shape, or 1-D along the axis. */
static bool read_axis(py_call *call, PyObject *pair, const gi_array *y, gi_sampled_axis *axis) {
    PyObject *spacing = PyTuple_GetItem(pair, 1);
    if (!spacing)
        return false;
    axis->axis = (int)PyLong_AsLong(PyTuple_GetItem(pair, 0));
    axis->has_x = !PyFloat_Check(spacing);
    axis->dx = axis->has_x ? 0 : PyFloat_AsDouble(spacing);
    if (!axis->has_x)
        return true;
    gi_array *x = &axis->x;
    if (!py_call_input(call, spacing, x))
        return false;
    for (bool vector = x->ndim == 1; vector && x->ndim < y->ndim - axis->axis; x->ndim++) {
        x->shape[x->ndim] = 1;
        x->strides[x->ndim] = 0;
    }
    return gi_array_broadcast(x, y->ndim, y->shape) ||
           py_check(GI_FAIL(GI_VALUE_ERROR, "x does not broadcast to y"));
}

/* NumPy's promotion, except that integer samples always give float64. */
static gi_dtype result_type(gi_dtype y, const gi_sampled_axis *axes, int count) {
    bool single = y == GI_FLOAT16 || y == GI_FLOAT32 || y == GI_COMPLEX64;
    for (int k = 0; k < count; k++)
        if (axes[k].has_x && axes[k].x.dtype != GI_FLOAT32 && gi_dtype_size(axes[k].x.dtype) > 2)
            single = false;
    if (gi_dtype_is_complex(y))
        return single ? GI_COMPLEX64 : GI_COMPLEX128;
    return single ? GI_FLOAT32 : GI_FLOAT64;
}

/* The result in y's memory order, and as `out` a view of it that has all y's dimensions. */
static bool make_result(py_call *call, const gi_array *y, const gi_sampled_axis *axes, int count,
                        bool keepdims, gi_array *out) {
    uint64_t summed = 0;
    for (int k = 0; k < count; k++)
        summed |= (uint64_t)1 << axes[k].axis;
    int64_t like[GI_MAX_DIMS];
    out->dtype = result_type(y->dtype, axes, count);
    out->ndim = 0;
    for (int d = 0; d < y->ndim; d++) {
        if (keepdims || !(summed >> d & 1)) {
            like[out->ndim] = y->strides[d];
            out->shape[out->ndim++] = summed >> d & 1 ? 1 : y->shape[d];
        }
    }
    if (!py_call_result(call, out, like))
        return false;
    for (int d = y->ndim - 1, from = out->ndim; d >= 0 && !keepdims; d--) {
        // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): ndim is at most GI_MAX_DIMS
        out->shape[d] = summed >> d & 1 ? 1 : y->shape[d];
        out->strides[d] = summed >> d & 1 ? 0 : out->strides[--from];
    }
    out->ndim = y->ndim;
    return true;
}

/* trapezoid(placement, y, keepdims, (axis, spacing), ...) */
static PyObject *trapezoid(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given) {
    int count = (int)given - 3;
    py_call call;
    gi_array y, out;
    gi_sampled_axis axes[GI_MAX_USER_DIMS];
    bool ready = py_call_begin(&call, args[0], Py_None) && py_call_input(&call, args[1], &y);
    for (int k = 0; k < count && ready; k++)
        ready = read_axis(&call, args[3 + k], &y, &axes[k]);
    if (!ready || !make_result(&call, &y, axes, count, args[2] == Py_True, &out))
        return py_call_abandon(&call);
    return py_call_finish(&call, gi_trapezoid(py_call_start(&call), &y, axes, count, &out));
}

PyMethodDef py_sampled_functions[] = {
    {"trapezoid", (PyCFunction)(void (*)(void))trapezoid, METH_FASTCALL, NULL},
    {0},
};
