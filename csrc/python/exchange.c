/* Memory shared with other libraries: DLPack 1.x and its older form, and bare CUDA addresses.
 * gpuint/_device/exchange.py speaks the protocols. The structs restate DLPack's ABI. */
#include "python/binding.h"

#include "runtime/gpu.h"

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; no strides means C order */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

static uint8_t dl_code(gi_dtype dtype) {
    static const uint8_t codes[] = {
        [GI_BOOL] = DL_BOOL,     [GI_UINT8] = DL_UINT,        [GI_UINT16] = DL_UINT,
        [GI_UINT32] = DL_UINT,   [GI_UINT64] = DL_UINT,       [GI_FLOAT16] = DL_FLOAT,
        [GI_FLOAT32] = DL_FLOAT, [GI_FLOAT64] = DL_FLOAT,     [GI_BFLOAT16] = DL_BFLOAT,
        [GI_TIME] = UINT8_MAX,   [GI_COMPLEX64] = DL_COMPLEX, [GI_COMPLEX128] = DL_COMPLEX,
    };
    return codes[gi_dtype_plain(dtype)];
}

/* Borrowing. */

static bool read_tensor(const dl_tensor *tensor, gi_array *array) {
    array->dtype = GI_BOOL;
    while (array->dtype < GI_ANY && (dl_code(array->dtype) != tensor->code ||
                                     8 * gi_dtype_size(array->dtype) != tensor->bits))
        array->dtype++;
    if (array->dtype == GI_ANY || tensor->lanes != 1) {
        PyErr_Format(PyExc_TypeError,
                     "an array has DLPack's type %d of %d bits, which gpuint cannot read. Convert "
                     "it to float32",
                     tensor->code, tensor->bits * tensor->lanes);
        return false;
    }
    if (!py_check_ndim(tensor->ndim))
        return false;
    bool on_gpu = tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED;
    if (!on_gpu && tensor->device_type != DL_CPU && tensor->device_type != DL_CUDA_HOST)
        return py_check(GI_FAIL(GI_VALUE_ERROR, "an array is on neither the CPU nor a CUDA GPU"));
    array->device = on_gpu ? tensor->device_id : GI_CPU;
    array->data = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    array->ndim = tensor->ndim;
    for (int d = 0; d < array->ndim; d++) {
        array->shape[d] = tensor->shape[d];
        array->strides[d] = tensor->strides ? tensor->strides[d] * (tensor->bits / 8) : 0;
    }
    if (!tensor->strides)
        gi_array_pack(array, NULL);
    return true;
}

static void delete_legacy(const py_resource *tensor) {
    dl_legacy *managed = tensor->pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_versioned(const py_resource *tensor) {
    dl_versioned *managed = tensor->pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

/* Giving memory back waits for our stream, unless the caller `orders` the lender's after it. */
static PyObject *borrow(const gi_array *array, void (*release)(const py_resource *), void *pointer,
                        bool readonly, bool orders) {
    PyObject *owner =
        py_owner_new((py_resource){release, pointer, array->device, .borrowed = !orders});
    PyObject *handle = owner ? py_handle_new(array, owner, readonly) : NULL;
    Py_XDECREF(owner);
    return handle;
}

/* from_capsule(capsule, readonly[, orders]): until it is renamed, a capsule deletes its own tensor.
 */
static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    int readonly, orders = false;
    gi_array array = {0};
    if (!PyArg_ParseTuple(args, "Op|p", &capsule, &readonly, &orders))
        return NULL;
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        dl_legacy *managed = PyCapsule_GetPointer(capsule, LEGACY);
        if (!read_tensor(&managed->tensor, &array))
            return NULL;
        PyCapsule_SetName(capsule, "used_dltensor");
        return borrow(&array, delete_legacy, managed, readonly, orders);
    }
    if (!PyCapsule_IsValid(capsule, VERSIONED))
        return PyErr_Format(PyExc_TypeError, "__dlpack__ gave %R, not an unused capsule", capsule);
    dl_versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    if (managed->major != 1)
        return PyErr_Format(PyExc_BufferError, "__dlpack__ gave version %u, not 1", managed->major);
    if (!read_tensor(&managed->tensor, &array))
        return NULL;
    PyCapsule_SetName(capsule, "used_dltensor_versioned");
    return borrow(&array, delete_versioned, managed, readonly || managed->flags & DL_READ_ONLY,
                  orders);
}

static void drop_object(const py_resource *lender) {
    Py_DECREF((PyObject *)lender->pointer);
}

/* from_address(address, shape, strides or None, dtype, device, readonly, the object that owns it
 * [, orders]) */
static PyObject *from_address(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned long long address;
    PyObject *shape, *strides, *dtype, *lender;
    int readonly, orders = false;
    gi_array array;
    if (!PyArg_ParseTuple(args, "KOOOipO|p", &address, &shape, &strides, &dtype, &array.device,
                          &readonly, &lender, &orders) ||
        !py_to_form(shape, dtype, &array))
        return NULL;
    if (strides == Py_None)
        gi_array_pack(&array, NULL);
    else if (!py_to_dims(strides, &array.ndim, array.strides))
        return NULL;
    array.data = (char *)address;
    return borrow(&array, drop_object, Py_NewRef(lender), readonly, orders);
}

static PyObject *find_gpu(PyObject *Py_UNUSED(module), PyObject *address) {
    int device;
    void *pointer = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred() || !py_check(gi_gpu_find(pointer, &device)))
        return NULL;
    return PyLong_FromLong(device);
}

/* Lending. */

typedef struct {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    };
    PyObject *owner;
    int64_t shape[GI_MAX_USER_DIMS], strides[GI_MAX_USER_DIMS];
} loan;

/* A borrower may call this on any thread, and after Python has ended. */
static void end_loan(loan *lent) {
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(lent->owner);
        PyGILState_Release(gil);
    }
    free(lent);
}

static void end_legacy_loan(dl_legacy *managed) {
    end_loan(managed->context);
}

static void end_versioned_loan(dl_versioned *managed) {
    end_loan(managed->context);
}

static void end_unused_loan(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, LEGACY) || PyCapsule_IsValid(capsule, VERSIONED))
        end_loan(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

/* to_capsule(handle, versioned, copied): the handle's strides are whole elements. */
static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle, *owner;
    int versioned, copied;
    gi_array array;
    if (!PyArg_ParseTuple(args, "O!pp", py_handle_type, &handle, &versioned, &copied) ||
        !(owner = py_to_array(handle, &array)))
        return NULL;
    loan *lent = malloc(sizeof *lent);
    if (!lent) {
        Py_DECREF(owner);
        return PyErr_Format(PyExc_MemoryError, "the host is out of memory");
    }
    py_owner_lend(owner);
    lent->owner = owner;
    int size = gi_dtype_size(array.dtype);
    for (int d = 0; d < array.ndim; d++) {
        lent->shape[d] = array.shape[d];
        lent->strides[d] = array.strides[d] / size;
    }
    bool on_gpu = array.device != GI_CPU;
    dl_tensor tensor = {array.data,
                        on_gpu ? DL_CUDA : DL_CPU,
                        on_gpu ? array.device : 0,
                        array.ndim,
                        dl_code(array.dtype),
                        (uint8_t)(8 * size),
                        1,
                        lent->shape,
                        lent->strides,
                        0};
    uint64_t flags =
        (((py_handle *)handle)->readonly ? DL_READ_ONLY : 0) | (copied ? DL_IS_COPIED : 0);
    if (versioned)
        lent->versioned = (dl_versioned){1, 0, lent, end_versioned_loan, flags, tensor};
    else
        lent->legacy = (dl_legacy){tensor, lent, end_legacy_loan};
    PyObject *capsule = PyCapsule_New(lent, versioned ? VERSIONED : LEGACY, end_unused_loan);
    if (!capsule)
        end_loan(lent);
    return capsule;
}

PyMethodDef py_exchange_functions[] = {
    {"from_capsule", from_capsule, METH_VARARGS, NULL},
    {"from_address", from_address, METH_VARARGS, NULL},
    {"find_gpu", find_gpu, METH_O, NULL},
    {"to_capsule", to_capsule, METH_VARARGS, NULL},
    {0},
};
