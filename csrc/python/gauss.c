#include "python/binding.h"

#include "quad/gauss.h"

/* gauss_legendre(n) -> (nodes, weights) */
static PyObject *gauss_legendre(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_ssize_t n;
    if (!PyArg_ParseTuple(args, "n", &n))
        return NULL;
    if (n < 1 || n > GI_GAUSS_MAX_NODES)
        return PyErr_Format(PyExc_ValueError, "n is %zd, but a Gauss rule has 1 to %d nodes.", n,
                            GI_GAUSS_MAX_NODES);
    npy_intp length = n;
    PyObject *nodes = PyArray_SimpleNew(1, &length, NPY_FLOAT64);
    PyObject *weights = nodes ? PyArray_SimpleNew(1, &length, NPY_FLOAT64) : NULL;
    PyObject *rule = weights ? PyTuple_Pack(2, nodes, weights) : NULL;
    if (rule) {
        double *x = PyArray_DATA((PyArrayObject *)nodes);
        double *w = PyArray_DATA((PyArrayObject *)weights);
        PyThreadState *thread = PyEval_SaveThread();
        gi_gauss_legendre(n, x, w);
        PyEval_RestoreThread(thread);
    }
    Py_XDECREF(nodes);
    Py_XDECREF(weights);
    return rule;
}

PyMethodDef py_gauss_functions[] = {{"gauss_legendre", gauss_legendre, METH_VARARGS, NULL}, {0}};
