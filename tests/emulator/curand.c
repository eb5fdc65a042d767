/* The mock for cuRAND. A device generator is a host generator of the real library, whose words
 * reach the emulated card through its queue. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "library.h"
#include "runtime/curand.h"

#define DECLARE(name, ...) EMU_EXPORT int name(__VA_ARGS__);
GI_CURAND_FUNCTIONS(DECLARE)

enum { INTERNAL_ERROR = 999 };

struct curandGenerator_st {
    curandGenerator_t host;
    int device;
};

/* Python sets these by name. */
EMU_EXPORT char emu_real_curand[4096];
EMU_EXPORT long emu_curand_version;

static gi_curand_table real;

static void open_real(void) {
    void *library = dlopen(emu_real_curand, RTLD_NOW);
    if (!library)
        abort();
#define LOOK_UP(name, ...) *(void **)&real.name = dlsym(library, #name);
    GI_CURAND_FUNCTIONS(LOOK_UP)
    *(void **)&real.curandCreateGenerator = dlsym(library, "curandCreateGeneratorHost");
}

static int status_of(CUresult result) {
    return result == CUDA_SUCCESS               ? 0
           : result == CUDA_ERROR_OUT_OF_MEMORY ? CURAND_STATUS_ALLOCATION_FAILED
                                                : INTERNAL_ERROR;
}

EMU_EXPORT int curandGetProperty(int property, int *value) {
    *value = (int)(property == 0 ? emu_curand_version / 1000 : emu_curand_version / 100 % 10);
    return 0;
}

int curandCreateGenerator(curandGenerator_t *created, curandRngType_t type) {
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    pthread_once(&opened, open_real);
    int status = status_of(emu_library_call(__func__, emu_current_device()));
    if (status)
        return status;
    curandGenerator_t generator = malloc(sizeof *generator);
    status = generator ? real.curandCreateGenerator(&generator->host, type)
                       : CURAND_STATUS_ALLOCATION_FAILED;
    if (status) {
        free(generator);
        return status;
    }
    generator->device = emu_current_device();
    emu_library_hold(1);
    *created = generator;
    return 0;
}

/* In another context it stays counted as an allocation, which tests then find. */
int curandDestroyGenerator(curandGenerator_t generator) {
    if (generator->device != emu_current_device())
        return INTERNAL_ERROR;
    int status = real.curandDestroyGenerator(generator->host);
    free(generator);
    emu_library_hold(-1);
    return status;
}

#define SETTER(name, type)                                                                         \
    int name(curandGenerator_t generator, type value) {                                            \
        int status = status_of(emu_library_call(__func__, generator->device));                     \
        return status ? status : real.name(generator->host, value);                                \
    }
SETTER(curandSetPseudoRandomGeneratorSeed, uint64_t)
SETTER(curandSetGeneratorOrdering, int)
SETTER(curandSetQuasiRandomGeneratorDimensions, unsigned)
SETTER(curandSetGeneratorOffset, uint64_t)

static int generate(const char *function, curandGenerator_t generator, void *to, size_t count,
                    size_t size) {
    int status = status_of(emu_library_call(function, generator->device));
    if (status)
        return status;
    void *words = malloc(count * size);
    if (!words)
        return CURAND_STATUS_ALLOCATION_FAILED;
    status = (size == 8 ? real.curandGenerateLongLong : real.curandGenerate)(generator->host, words,
                                                                             count);
    if (status) {
        free(words);
        return status;
    }
    return status_of(emu_library_write(function, to, words, count * size));
}

int curandGenerate(curandGenerator_t generator, void *to, size_t count) {
    return generate(__func__, generator, to, count, 4);
}

int curandGenerateLongLong(curandGenerator_t generator, void *to, size_t count) {
    return generate(__func__, generator, to, count, 8);
}
