#include "python/binding.h"

#include "qmc/qmc.h"

/* sobol(placement, progress, shape, dtype, first, draw_seed), where draw_seed is None for no
 * scramble. It is called last, so that a refused `out` leaves the user's generator alone. */
static PyObject *sobol(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *shape, *dtype, *draw_seed;
    unsigned long long first, seed = 0;
    gi_array out;
    if (!PyArg_ParseTuple(args, "OOOOKO", &placement, &progress, &shape, &dtype, &first,
                          &draw_seed) ||
        !py_to_form(shape, dtype, &out))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, placement, progress) || !py_call_result(&call, &out, NULL))
        return py_call_abandon(&call);
    gi_sequence sequence = draw_seed == Py_None ? GI_SOBOL : GI_SCRAMBLED;
    if (sequence == GI_SCRAMBLED) {
        PyObject *drawn = PyObject_CallNoArgs(draw_seed);
        if (!drawn)
            return py_call_abandon(&call);
        seed = PyLong_AsUnsignedLongLongMask(drawn);
        Py_DECREF(drawn);
    }
    return PY_CALL_RUN(&call, gi_qmc_sobol(&call.call, sequence, seed, first, &out));
}

/* count_inside(placement, progress, sequence, seed, first, end, stored, the path of cuRAND) */
static PyObject *count_inside(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress;
    int sequence, stored;
    unsigned long long seed;
    long long first, end;
    const char *curand;
    py_call call;
    if (!PyArg_ParseTuple(args, "OOiKLLpy", &placement, &progress, &sequence, &seed, &first, &end,
                          &stored, &curand) ||
        !py_call_begin(&call, placement, progress))
        return NULL;
    gi_stretch points = {sequence, seed, first, end};
    uint64_t inside = 0;
    PyObject *none =
        PY_CALL_RUN(&call, stored ? gi_qmc_count_stored(&call.call, &points, curand, &inside)
                                  : gi_qmc_count_inside(&call.call, &points, &inside));
    Py_XDECREF(none);
    return none ? PyLong_FromUnsignedLongLong(inside) : NULL;
}

PyMethodDef py_qmc_functions[] = {
    {"sobol", sobol, METH_VARARGS, NULL},
    {"count_inside", count_inside, METH_VARARGS, NULL},
    {0},
};
