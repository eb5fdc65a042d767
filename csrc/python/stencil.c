#include "python/binding.h"

#include "stencil/jacobi.h"
#include "stencil/poisson.h"
#include "stencil/stencil.h"

/* `axes` holds (axis, low mode, high mode, dx) for each. */
static bool read_axes(PyObject *axes, gi_stencil *stencil, double *dx) {
    stencil->axes = (int)PyTuple_Size(axes);
    for (int a = 0; a < stencil->axes; a++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(axes, a), "iiid", &stencil->axis[a],
                              &stencil->mode[a][GI_LOW], &stencil->mode[a][GI_HIGH], &dx[a]))
            return false;
    return true;
}

static gi_status apply(gi_call *call, gi_stencil *stencil, const gi_array *numbers, int order,
                       int accuracy, const double *dx) {
    stencil->x = order > 0 ? (const double *)numbers->data : NULL;
    GI_TRY(order > 0 ? gi_stencil_from_differences(call, stencil, order, accuracy, dx)
                     : gi_stencil_from_weights(call, stencil, numbers));
    return gi_stencil_apply(call, stencil);
}

/* apply_stencil(placement, progress, u, the result's dtype, axes, cval's parts, order, accuracy,
 * numbers). For order 0 those are the weights, as complex128; else the coordinates, or None. */
static PyObject *apply_stencil(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *u, *dtype, *axes, *given;
    gi_stencil stencil = {0};
    gi_array numbers = {0};
    double dx[GI_GRID_AXES];
    int order, accuracy;
    if (!PyArg_ParseTuple(args, "OOOOO(dd)iiO", &placement, &progress, &u, &dtype, &axes,
                          &stencil.cval[0], &stencil.cval[1], &order, &accuracy, &given) ||
        !read_axes(axes, &stencil, dx))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, placement, progress) || !py_call_input(&call, u, &stencil.u) ||
        (given != Py_None && !py_call_input(&call, given, &numbers)))
        return py_call_abandon(&call);
    stencil.out = stencil.u;
    if (!py_to_dtype(dtype, &stencil.out.dtype) ||
        !py_call_result(&call, &stencil.out, stencil.u.strides))
        return py_call_abandon(&call);
    return PY_CALL_RUN(&call, apply(&call.call, &stencil, &numbers, order, accuracy, dx));
}

/* relax(placement, progress, rhs, whether that is not 0, u0, the result's dtype, axes, (dx, dx,
 * dx), rtol, most sweeps, residuals, statuses) gives u and the sweeps, and fills the last two,
 * which are NumPy's. */
static PyObject *relax(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *rhs, *start, *dtype;
    PyArrayObject *residuals, *statuses;
    gi_jacobi problem;
    if (!PyArg_ParseTuple(args, "OOOpOOi(ddd)dlO!O!", &placement, &progress, &rhs,
                          &problem.has_source, &start, &dtype, &problem.axes, &problem.dx[0],
                          &problem.dx[1], &problem.dx[2], &problem.rtol, &problem.most_sweeps,
                          &PyArray_Type, &residuals, &PyArray_Type, &statuses))
        return NULL;
    problem.residual = PyArray_DATA(residuals);
    problem.status = PyArray_DATA(statuses);
    py_call call;
    if (!py_call_begin(&call, placement, progress) || !py_call_input(&call, rhs, &problem.rhs) ||
        !py_call_input(&call, start, &problem.start))
        return py_call_abandon(&call);
    problem.out = problem.rhs;
    if (!py_to_dtype(dtype, &problem.out.dtype) || !py_call_result(&call, &problem.out, NULL))
        return py_call_abandon(&call);
    PyObject *u = PY_CALL_RUN(&call, gi_jacobi_solve(&call.call, &problem));
    return u ? Py_BuildValue("Nl", u, problem.sweeps) : NULL;
}

/* solve_poisson(placement, progress, rhs, u0, the result's dtype, axes as for apply_stencil, rtol,
 * an ulp of rhs, residuals, statuses) gives u and the cycles, and fills the last two, as relax. */
static PyObject *solve_poisson(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *rhs, *start, *dtype, *axes;
    PyArrayObject *residuals, *statuses;
    gi_poisson problem;
    gi_stencil edges = {0};
    if (!PyArg_ParseTuple(args, "OOOOOOddO!O!", &placement, &progress, &rhs, &start, &dtype, &axes,
                          &problem.rtol, &problem.rhs_ulp, &PyArray_Type, &residuals, &PyArray_Type,
                          &statuses) ||
        !read_axes(axes, &edges, problem.dx))
        return NULL;
    problem.axes = edges.axes;
    memcpy(problem.mode, edges.mode, sizeof problem.mode);
    problem.residual = PyArray_DATA(residuals);
    problem.status = PyArray_DATA(statuses);
    py_call call;
    if (!py_call_begin(&call, placement, progress) || !py_call_input(&call, rhs, &problem.rhs) ||
        !py_call_input(&call, start, &problem.start))
        return py_call_abandon(&call);
    problem.out = problem.rhs;
    if (!py_to_dtype(dtype, &problem.out.dtype) || !py_call_result(&call, &problem.out, NULL))
        return py_call_abandon(&call);
    PyObject *u = PY_CALL_RUN(&call, gi_poisson_solve(&call.call, &problem));
    return u ? Py_BuildValue("Nl", u, problem.cycles) : NULL;
}

PyMethodDef py_stencil_functions[] = {
    {"apply_stencil", apply_stencil, METH_VARARGS, NULL},
    {"relax", relax, METH_VARARGS, NULL},
    {"solve_poisson", solve_poisson, METH_VARARGS, NULL},
    {0},
};
