#include "python/binding.h"

#include "psf/spots.h"

/* The addresses of a tuple's arrays, which are packed and on the call's device. */
static bool addresses(py_call *call, PyObject *tuple, int count, void **data) {
    for (int k = 0; k < count; k++) {
        gi_array array;
        PyObject *item = PyTuple_GetItem(tuple, k);
        if (!item || !py_call_input(call, item, &array))
            return false;
        if (!gi_array_is_packed_on(&array, call->call.device)) {
            PyErr_Format(PyExc_ValueError, "array %d is not packed on the call's device", k);
            return false;
        }
        data[k] = array.data;
    }
    return true;
}

/* guess_spots(placement, images, variance, depths, blocks, origin,
 *             (templates, their pixels, levels, counts, starts)) */
static PyObject *guess_spots(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *images_object, *variance_object, *arrays;
    gi_spots_job job = {0};
    if (!PyArg_ParseTuple(args, "OOOii(ddd)O", &placement, &images_object, &variance_object,
                          &job.depths, &job.blocks, job.origin, job.origin + 1, job.origin + 2,
                          &arrays))
        return NULL;
    py_call call;
    gi_array images, variance;
    void *data[5];
    if (!py_call_begin(&call, placement, Py_None) ||
        !py_call_input(&call, images_object, &images) ||
        !py_call_input(&call, variance_object, &variance) || !addresses(&call, arrays, 5, data))
        return py_call_abandon(&call);
    job.count = images.shape[0], job.ny = (int)images.shape[1], job.nx = (int)images.shape[2];
    job.templates = data[0], job.pixels = data[1];
    job.levels = data[2], job.counts = data[3], job.starts = data[4];
    return PY_CALL_RUN(&call, gi_guess_spots(&call.call, &job, &images, &variance));
}

/* judge_spots(placement, count, origin, lower, upper, depth_range, (levels; the fits' params,
 *             covariance, cost and status; position, photons, background, deviation, cost and
 * status)) */
static PyObject *judge_spots(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *arrays;
    int count;
    gi_spots_job job = {0};
    if (!PyArg_ParseTuple(args, "Oi(ddd)(ddd)(ddd)dO", &placement, &count, job.origin,
                          job.origin + 1, job.origin + 2, job.lower, job.lower + 1, job.lower + 2,
                          job.upper, job.upper + 1, job.upper + 2, &job.depth_range, &arrays))
        return NULL;
    py_call call;
    void *data[11];
    if (!py_call_begin(&call, placement, Py_None) || !addresses(&call, arrays, 11, data))
        return py_call_abandon(&call);
    job.count = count, job.levels = data[0];
    job.fitted = data[1], job.covariance = data[2], job.fit_cost = data[3],
    job.fit_status = data[4];
    job.position = data[5], job.photons = data[6], job.background = data[7];
    job.deviation = data[8], job.cost = data[9], job.status = data[10];
    return PY_CALL_RUN(&call, gi_judge_spots(&call.call, &job));
}

PyMethodDef py_spot_functions[] = {{"guess_spots", guess_spots, METH_VARARGS, NULL},
                                   {"judge_spots", judge_spots, METH_VARARGS, NULL},
                                   {0}};
