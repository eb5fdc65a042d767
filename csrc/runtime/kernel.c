#include "runtime/kernel.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/gpu.h"
#include "runtime/simd.h"
#include "runtime/watch.h"

typedef union {
    CUfunction function;
    gi_task task;
} entry_point;

/* Loaded kernels stay for the life of the process, in a hash table of lists that only grow at their
 * heads. So readers need no lock, and none is held while the compiler runs. Two threads may then
 * load the same kernel, which is harmless. */
typedef struct loaded_kernel {
    gi_kernel kernel;
    int target; /* a GPU's number, or -1 minus the CPU's SIMD level */
    entry_point code;
    struct loaded_kernel *next;
} loaded_kernel;

enum { LISTS = 4096 };

static loaded_kernel *_Atomic loaded[LISTS];
static gi_compiler compile;

void gi_kernel_set_compiler(gi_compiler compiler) {
    compile = compiler;
}

gi_kernel gi_kernel_variant(const char *file, const char *format, ...) {
    gi_kernel kernel = {.file = file};
    va_list values;
    va_start(values, format);
    vsnprintf(kernel.variant, sizeof kernel.variant, format, values);
    va_end(values);
    return kernel;
}

static gi_status load_on_gpu(int device, const gi_kernel *kernel, CUfunction *function) {
    void *cubin;
    GI_TRY(compile.build_cubin(kernel, gi_gpu_describe(device)->architecture, &cubin));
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

static uint32_t mix(uint32_t hash, const char *text) {
    for (; *text; text++)
        hash = 31 * hash + (unsigned char)*text;
    return hash;
}

static gi_status find(int target, const gi_kernel *kernel, entry_point *code) {
    uint32_t hash = mix(mix(target, kernel->file), kernel->variant) + kernel->program;
    loaded_kernel *_Atomic *list = &loaded[hash % LISTS];
    for (const loaded_kernel *entry = *list; entry; entry = entry->next) {
        if (entry->target == target && entry->kernel.program == kernel->program &&
            strcmp(entry->kernel.file, kernel->file) == 0 &&
            strcmp(entry->kernel.variant, kernel->variant) == 0) {
            *code = entry->code;
            return GI_OK;
        }
    }
    loaded_kernel *entry = malloc(sizeof *entry);
    if (!entry)
        return GI_FAIL(GI_MEMORY_ERROR, "the host is out of memory");
    gi_status status = target < 0 ? compile.load_task(kernel, &code->task)
                                  : load_on_gpu(target, kernel, &code->function);
    if (status != GI_OK) {
        free(entry);
        return status;
    }
    *entry = (loaded_kernel){*kernel, target, *code, *list};
    while (!atomic_compare_exchange_weak(list, &entry->next, entry)) {
    }
    return GI_OK;
}

gi_status gi_kernel_task(const gi_kernel *kernel, gi_task *task) {
    entry_point code;
    GI_TRY(find(-1 - (int)gi_simd_level(), kernel, &code));
    *task = code.task;
    return GI_OK;
}

gi_status gi_kernel_launch(int device, const gi_kernel *kernel, int64_t blocks, int threads,
                           const void *argument) {
    entry_point code;
    GI_TRY(find(device, kernel, &code));
    void *arguments[] = {(void *)argument};
    return GI_CUDA_ON(device, cuLaunchKernel, code.function, (unsigned)gi_min(blocks, INT32_MAX), 1,
                      1, threads, 1, 1, 0, GI_STREAM, arguments, NULL);
}

gi_status gi_kernel_cover(int device, const gi_kernel *kernel, int64_t count, int threads,
                          const void *argument) {
    return gi_kernel_launch(device, kernel, gi_ceil_div(count, threads), threads, argument);
}

int64_t gi_kernel_blocks(int device, int64_t count, int threads, int most_each) {
    int64_t multiprocessors = gi_gpu_describe(device)->multiprocessors;
    return gi_min(gi_ceil_div(count, threads), most_each * multiprocessors);
}

gi_status gi_kernel_pause(int device, double done) {
    if (device == GI_CPU)
        return GI_OK;
    GI_TRY(gi_gpu_synchronize(device));
    return gi_watch_poll(done);
}
