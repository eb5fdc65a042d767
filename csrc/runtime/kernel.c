#include "runtime/kernel.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "maths/prelude.h"
#include "runtime/gpu.h"
#include "runtime/watch.h"

/* Loaded kernels stay for the life of the process, in a list that only grows at its head. So
 * readers need no lock, and none is held while the compiler runs. Two threads may then load the
 * same kernel, which is harmless. */
typedef struct loaded_kernel {
    gi_kernel kernel;
    CUfunction function;
    struct loaded_kernel *next;
} loaded_kernel;

static loaded_kernel *_Atomic loaded[GI_MAX_GPUS];
static gi_compiler compile;

void gi_kernel_set_compiler(gi_compiler compiler) {
    compile = compiler;
}

static gi_status load(int device, const gi_kernel *kernel, CUfunction *function) {
    void *cubin;
    GI_TRY(compile(kernel, gi_gpu_describe(device)->architecture, &cubin));
    CUmodule module;
    gi_status status = GI_CUDA_ON(device, cuModuleLoadData, &module, cubin);
    free(cubin);
    GI_TRY(status);

    char name[64];
    const char *base = strrchr(kernel->file, '/') + 1;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(base, "."), base);
    status = GI_CUDA_ON(device, cuModuleGetFunction, function, module, name);
    if (status != GI_OK)
        GI_INSIST(GI_CUDA_ON(device, cuModuleUnload, module));
    return status;
}

static gi_status find(int device, const gi_kernel *kernel, CUfunction *function) {
    for (const loaded_kernel *entry = loaded[device]; entry; entry = entry->next) {
        if (strcmp(entry->kernel.file, kernel->file) == 0 &&
            strcmp(entry->kernel.variant, kernel->variant) == 0) {
            *function = entry->function;
            return GI_OK;
        }
    }
    loaded_kernel *entry = malloc(sizeof *entry);
    if (!entry)
        return GI_FAIL(GI_MEMORY_ERROR, "the host is out of memory");
    gi_status status = load(device, kernel, function);
    if (status != GI_OK) {
        free(entry);
        return status;
    }
    *entry = (loaded_kernel){*kernel, *function, loaded[device]};
    while (!atomic_compare_exchange_weak(&loaded[device], &entry->next, entry)) {
    }
    return GI_OK;
}

gi_status gi_kernel_launch(int device, const gi_kernel *kernel, int64_t blocks, int threads,
                           const void *argument) {
    CUfunction function;
    GI_TRY(find(device, kernel, &function));
    void *arguments[] = {(void *)argument};
    return GI_CUDA_ON(device, cuLaunchKernel, function, (unsigned)gi_min(blocks, INT32_MAX), 1, 1,
                      threads, 1, 1, 0, GI_STREAM, arguments, NULL);
}

gi_status gi_kernel_pause(int device, double done) {
    GI_TRY(gi_gpu_synchronize(device));
    return gi_watch_poll(done);
}
