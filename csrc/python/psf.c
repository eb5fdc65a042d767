#include "python/binding.h"

#include "psf/psf.h"

/* debye(placement, progress, (NA, wvl, ni, magnification, f_obj), tol, x, y, sources, the shape
 * that x and y broadcast to, has_gradient, the result's shape, its dtype) */
static PyObject *debye(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *x_object, *y_object, *source_object, *grid, *shape, *dtype;
    gi_optics optics;
    double tol;
    int has_gradient;
    gi_array x, y, sources, points, out;
    if (!PyArg_ParseTuple(args, "OO(ddddd)dOOOOpOO", &placement, &progress, &optics.NA, &optics.wvl,
                          &optics.ni, &optics.magnification, &optics.f_obj, &tol, &x_object,
                          &y_object, &source_object, &grid, &has_gradient, &shape, &dtype) ||
        !py_to_dims(grid, &points.ndim, points.shape) || !py_to_form(shape, dtype, &out))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, placement, progress) || !py_call_input(&call, x_object, &x) ||
        !py_call_input(&call, y_object, &y) || !py_call_input(&call, source_object, &sources) ||
        !py_call_result(&call, &out, NULL))
        return py_call_abandon(&call);
    gi_array_broadcast(&x, points.ndim, points.shape);
    gi_array_broadcast(&y, points.ndim, points.shape);
    return PY_CALL_RUN(&call,
                       gi_debye(&call.call, &optics, tol, &x, &y, &sources, has_gradient, &out));
}

PyMethodDef py_psf_functions[] = {{"debye", debye, METH_VARARGS, NULL}, {0}};
