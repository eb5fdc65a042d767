/* The mock for cuBLAS: the one product that gpuint asks for, as a loop in the card's queue. */
#include "runtime/cublas.h"

#include <stdio.h>
#include <stdlib.h>

#include "library.h"

#define DECLARE(name, ...) EMU_EXPORT int name(__VA_ARGS__);
GI_CUBLAS_FUNCTIONS(DECLARE)

enum { INVALID_VALUE = 7, INTERNAL_ERROR = 14, NOT_SUPPORTED = 15 };

struct cublasContext {
    int device;
};

static struct cublasContext handles[] = {{0}, {1}};

EMU_EXPORT long emu_cublas_version; /* Python sets it by name */

static int status_of(CUresult result) {
    return result == CUDA_SUCCESS               ? 0
           : result == CUDA_ERROR_OUT_OF_MEMORY ? CUBLAS_STATUS_ALLOC_FAILED
                                                : INTERNAL_ERROR;
}

EMU_EXPORT int cublasGetProperty(int property, int *value) {
    *value = (int)(property == 0 ? emu_cublas_version / 10000 : emu_cublas_version / 100 % 100);
    return 0;
}

int cublasCreate_v2(cublasHandle_t *handle) {
    int status = status_of(emu_library_call(__func__, emu_current_device()));
    if (!status)
        *handle = &handles[emu_current_device()];
    return status;
}

/* c = a^T b, each stored by columns that lie `step` numbers apart. */
typedef struct {
    const float *data;
    size_t rows, columns, step;
} matrix;

static int run_product(emu_launch *launch) {
    const matrix *a = launch->argument, *b = a + 1, *c = a + 2;
    for (const matrix *m = a; m <= c; m++) {
        const char *why = "misaligned";
        size_t bytes = 8 * ((m->columns - 1) * m->step + m->rows);
        if ((size_t)m->data % 8 || !launch->reach(m->data, bytes, &why).size) {
            snprintf(launch->message, sizeof launch->message, "cuBLAS got %zu bytes %s", bytes,
                     why);
            return EMU_ILLEGAL_ADDRESS;
        }
    }
    for (size_t j = 0; j < c->columns; j++) {
        for (size_t i = 0; i < c->rows; i++) {
            const float *u = a->data + 2 * i * a->step, *v = b->data + 2 * j * b->step;
            float re = 0, im = 0, *to = (float *)c->data + 2 * (j * c->step + i);
            for (size_t k = 0; k < 2 * a->rows; k += 2) {
                re += u[k] * v[k] - u[k + 1] * v[k + 1];
                im += u[k] * v[k + 1] + u[k + 1] * v[k];
            }
            to[0] = re;
            to[1] = im;
        }
    }
    return 0;
}

int cublasCgemm_v2(cublasHandle_t handle, int op_a, int op_b, int m, int n, int k,
                   const float *alpha, const float *a, int lda, const float *b, int ldb,
                   const float *beta, float *c, int ldc) {
    static const emu_kernel_info kernel = {.name = "cgemm", .run = run_product};
    int status = status_of(emu_library_call(__func__, handle->device));
    if (status)
        return status;
    if (m < 1 || n < 1 || k < 1 || lda < k || ldb < k || ldc < m)
        return INVALID_VALUE;
    if (op_a != CUBLAS_OP_T || op_b != CUBLAS_OP_N || alpha[0] != 1 || alpha[1] || beta[0] ||
        beta[1])
        return NOT_SUPPORTED;
    matrix *operands = malloc(3 * sizeof *operands);
    if (!operands)
        return CUBLAS_STATUS_ALLOC_FAILED;
    operands[0] = (matrix){a, k, m, lda};
    operands[1] = (matrix){b, k, n, ldb};
    operands[2] = (matrix){c, m, n, ldc};
    return status_of(emu_library_launch(&kernel, operands));
}
