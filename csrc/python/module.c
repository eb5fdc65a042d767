/* gpuint._core, and the Python objects that it is given: see gpuint/__init__.py. */
#define GI_DEFINES_MODULE
#include "python/binding.h"

#include <fenv.h>

#include "runtime/kernel.h"

static PyObject *device_error, *compiler;

bool py_check(gi_status status) {
    if (status == GI_OK)
        return true;
    PyObject *type = status == GI_VALUE_ERROR    ? PyExc_ValueError
                     : status == GI_MEMORY_ERROR ? PyExc_MemoryError
                                                 : device_error;
    if (!PyErr_Occurred())
        PyErr_Format(type, "%s", gi_error_message());
    return false;
}

static gi_status build_cubin(const gi_kernel *kernel, int architecture, void **cubin) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *code = PyObject_CallFunction(compiler, "ssii", kernel->file, kernel->variant,
                                           architecture, kernel->program);
    char *bytes;
    Py_ssize_t size;
    *cubin = NULL;
    if (code && PyBytes_AsStringAndSize(code, &bytes, &size) == 0) {
        *cubin = malloc(size + 1);
        if (*cubin)
            memcpy(*cubin, bytes, size + 1);
        else
            PyErr_SetString(PyExc_MemoryError, "the host has no room for a kernel's code");
    }
    Py_XDECREF(code);
    PyGILState_Release(gil);
    return *cubin ? GI_OK : GI_RAISED;
}

/* Some flags in $CC link start-up code that turns off subnormals in the thread that loads it. */
static gi_status load_task(const gi_kernel *kernel, gi_task *task) {
    fenv_t environment;
    fegetenv(&environment);
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *kernels = PyImport_ImportModule("gpuint._compilers.kernels");
    PyObject *address =
        kernels ? PyObject_CallMethod(kernels, "load_task", "si", kernel->file, kernel->program)
                : NULL;
    *task = address ? (gi_task)PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    Py_XDECREF(kernels);
    PyGILState_Release(gil);
    fesetenv(&environment);
    return *task ? GI_OK : GI_RAISED;
}

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "O!O!OO", &PyType_Type, &py_device_array_type, &PyArrayDescr_Type,
                          &py_bfloat16, &device_error, &compiler))
        return NULL;
    Py_INCREF(args); /* keeps them all for good */
    gi_kernel_set_compiler((gi_compiler){build_cubin, load_task});
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"connect", connect_package, METH_VARARGS, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuint._core", .m_size = -1};

PyMODINIT_FUNC PyInit__core(void) {
    import_array();
    PyMethodDef *tables[] = {functions,
                             py_array_functions,
                             py_exchange_functions,
                             py_runtime_functions,
                             py_psf_functions,
                             py_psf_volume_functions,
                             py_spot_functions,
                             py_qmc_functions,
                             py_sampled_functions,
                             py_gauss_functions,
                             py_function_functions,
                             py_light_field_functions,
                             py_stencil_functions,
                             py_evolve_functions,
                             py_scatter_functions};
    PyObject *module = PyModule_Create(&definition);
    bool ready = module && py_handle_register(module);
    for (size_t i = 0; ready && i < sizeof tables / sizeof(PyMethodDef *); i++)
        ready = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ready)
        Py_CLEAR(module);
    return module;
}
