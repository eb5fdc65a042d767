/* The mock for libcuda.so.1: the entry points, the rules they enforce, and planned failures. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "device.h"
#include "library.h"

#define DECLARE(name, ...) EMU_EXPORT CUresult name(__VA_ARGS__);
GI_DRIVER_FUNCTIONS(DECLARE)

enum {
    INVALID_VALUE = 1,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    NOT_FOUND = 500,
    ALREADY_REGISTERED = 712,
    NOT_REGISTERED = 713,
    NOT_SUPPORTED = 801,
};

enum { DEVICES = 2, MULTIPROCESSORS = 3, MAX_POOLS = 64, POOL_GRANULE = 2 * 1024 * 1024 };
enum { MAX_LASTING = 64, SIDE_STREAMS = 100, CREATED_STREAMS = 200 };

struct CUpool_st {
    emu_device *device;
    size_t used, high, reserved, threshold;
};

struct CUmod_st {
    emu_device *device;
    const emu_kernel_info *kernel;
    void *library;
    int file; /* stays open, since the loader tells libraries apart by their /proc/self/fd paths */
};

struct CUevent_st {
    emu_device *device;
    CUstream stream;
    bool recorded;
    size_t after; /* how much of the device's work comes before it */
};

typedef struct pin {
    struct pin *next;
    emu_range range;
} pin;

/* Python reads and writes these by name. */
EMU_EXPORT long emu_driver_version, emu_architecture, emu_memory, emu_init_result;
EMU_EXPORT long emu_float64_ratio, emu_watchdog, emu_pools;
EMU_EXPORT long emu_init_calls, emu_calls, emu_failing_call, emu_failure_code, emu_launches;
EMU_EXPORT long emu_allocations, emu_allocated_bytes, emu_pins, emu_pinned_bytes, emu_modules;
EMU_EXPORT long emu_events, emu_waits_for_side, emu_waits_by_side, emu_context_waits, emu_records;
EMU_EXPORT long emu_unpooled, emu_contexts, emu_context_result[DEVICES], emu_occupied[DEVICES];
EMU_EXPORT const char *emu_failed_function;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t started_by;
static emu_device devices[DEVICES];
static int device_count, pool_count;
static struct CUpool_st pools[MAX_POOLS];
static pin *pins;
static const emu_allocation *lasting[MAX_LASTING];
static bool running; /* a queue, in the background: see cuEventQuery */
static pthread_cond_t stopped_running = PTHREAD_COND_INITIALIZER;
static _Thread_local emu_device *current;

int emu_current_device(void) {
    return current ? (int)(current - devices) : -1;
}

typedef enum { NOTHING, INIT, CONTEXT } requirement;

static CUresult fail_as_planned(const char *function) {
    CUresult code = (CUresult)emu_failure_code;
    bool fatal = code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719);
    emu_failed_function = function;
    for (emu_device *device = devices; device < devices + DEVICES; device++)
        if (fatal && (device == current || !current))
            device->fatal = code;
    /* A card goes on working, whatever a wait returns. */
    if (current && !running && strstr(function, "Synchronize"))
        emu_drain(current);
    return code;
}

static CUresult enter(const char *function, requirement needs, bool overtakes) {
    if (started_by && started_by != getpid()) {
        emu_complain(CUDA_ERROR_NOT_INITIALIZED, function, "called in a child forked after cuInit");
        abort();
    }
    pthread_mutex_lock(&lock);
    while (running && !overtakes)
        pthread_cond_wait(&stopped_running, &lock);
    if (++emu_calls == emu_failing_call)
        return fail_as_planned(function);
    if (needs >= INIT && device_count == 0)
        return emu_complain(CUDA_ERROR_NOT_INITIALIZED, function, "cuInit has not succeeded");
    if (needs == CONTEXT && !current)
        return emu_complain(INVALID_CONTEXT, function, "this thread has no current context");
    return needs == CONTEXT ? current->fatal : CUDA_SUCCESS;
}

static void leave(const CUresult *entered) {
    (void)entered;
    pthread_mutex_unlock(&lock);
}

/* Holds the lock until the function returns. Only a call that leaves the queues and the list of
 * allocations alone may overtake work that runs in the background. */
#define ENTER_OVERTAKING(needs, overtakes)                                                         \
    __attribute__((cleanup(leave))) const CUresult entered = enter(__func__, needs, overtakes);    \
    if (entered)                                                                                   \
    return entered

#define ENTER(needs) ENTER_OVERTAKING(needs, false)

#define REQUIRE(condition, code, why)                                                              \
    if (!(condition))                                                                              \
    return emu_complain(code, __func__, why)

#define ENTER_STREAM(stream)                                                                       \
    ENTER(CONTEXT);                                                                                \
    REQUIRE(!(stream), INVALID_VALUE, "only the legacy default stream is emulated")

#define ENTER_DEVICE(ordinal)                                                                      \
    ENTER(INIT);                                                                                   \
    REQUIRE((ordinal) >= 0 && (ordinal) < device_count, INVALID_DEVICE, "no such device")

/* A stream from cuStreamCreate has the handle 200 + its device. It does its work at once. */
static bool is_created(CUstream stream) {
    return current && (uintptr_t)stream == CREATED_STREAMS + (uintptr_t)(current - devices);
}

/* Devices and contexts. */

CUresult cuGetErrorString(CUresult code, const char **text) {
    static const char *const texts[1000] = {
        [CUDA_SUCCESS] = "no error",
        [INVALID_VALUE] = "invalid argument",
        [CUDA_ERROR_OUT_OF_MEMORY] = "out of memory",
        [CUDA_ERROR_NOT_INITIALIZED] = "initialization error",
        [CUDA_ERROR_NO_DEVICE] = "no CUDA-capable device is detected",
        [INVALID_DEVICE] = "invalid device ordinal",
        [INVALID_IMAGE] = "device kernel image is invalid",
        [INVALID_CONTEXT] = "invalid device context",
        [NO_BINARY_FOR_GPU] = "no kernel image is available for execution on the device",
        [NOT_FOUND] = "named symbol not found",
        [EMU_ILLEGAL_ADDRESS] = "an illegal memory access was encountered",
        [EMU_MISALIGNED_ADDRESS] = "misaligned address",
        [EMU_LAUNCH_FAILED] = "unspecified launch failure",
    };
    *text = code < 0 || code >= 1000 ? NULL : texts[code] ? texts[code] : "unknown error";
    return *text ? CUDA_SUCCESS : INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER(NOTHING);
    *version = (int)emu_driver_version;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    emu_init_calls++;
    ENTER(NOTHING);
    REQUIRE(flags == 0, INVALID_VALUE, "flags must be 0");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    started_by = getpid(); /* even a failed start is fatal to a child */
    if (emu_init_result)
        return (CUresult)emu_init_result;
    if (!device_count && visible && (visible[0] == '\0' || visible[0] == '-'))
        return CUDA_ERROR_NO_DEVICE;
    device_count = DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(INIT);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    ENTER_DEVICE(device);
    snprintf(name, size, "emulated GPU %c", 'A' + device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
    ENTER_DEVICE(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = MULTIPROCESSORS;
    else if (attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)
        *value = 1 << 20;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = (int)emu_architecture / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = (int)emu_architecture % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)
        *value = (int)emu_float64_ratio;
    else if (attribute == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)
        *value = (int)emu_watchdog;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
        *value = (int)emu_pools;
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = 1 + device;
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)
        *value = getppid(); /* so that only the workers of one cluster share their GPUs */
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
        *value = 0;
    else
        return emu_complain(INVALID_VALUE, __func__, "this attribute is not emulated");
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *size, CUdevice device) {
    ENTER_DEVICE(device);
    *size = emu_memory;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER_DEVICE(device);
    emu_contexts++;
    if (emu_context_result[device])
        return (CUresult)emu_context_result[device];
    *context = &devices[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER_OVERTAKING(INIT, true);
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER_OVERTAKING(INIT, true);
    REQUIRE(!context || context == devices || context == devices + 1, INVALID_CONTEXT,
            "not a context");
    current = context;
    return CUDA_SUCCESS;
}

/* Pools. They only keep accounts: every allocation has addresses of its own. */

static size_t whole_granules(size_t size) {
    return (size + POOL_GRANULE - 1) / POOL_GRANULE * POOL_GRANULE;
}

static void trim(CUmemoryPool pool, size_t keep) {
    if (keep < pool->reserved)
        pool->reserved = whole_granules(keep > pool->used ? keep : pool->used);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    ENTER_DEVICE(properties->location_id);
    REQUIRE(properties->allocation_type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location_type == CU_MEM_LOCATION_TYPE_DEVICE,
            INVALID_VALUE, "not a pool of device memory");
    REQUIRE(emu_pools, NOT_SUPPORTED, "this card has no pools");
    REQUIRE(pool_count < MAX_POOLS, CUDA_ERROR_OUT_OF_MEMORY, "too many pools");
    *pool = &pools[pool_count++];
    (*pool)->device = &devices[properties->location_id];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value) {
    ENTER(INIT);
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->threshold = *(uint64_t *)value;
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && *(uint64_t *)value == 0)
        pool->high = pool->used;
    else
        return emu_complain(INVALID_VALUE, __func__, "this attribute cannot take this value");
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, int attribute, void *value) {
    ENTER(INIT);
    const size_t *field = attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD      ? &pool->threshold
                          : attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ? &pool->reserved
                          : attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT     ? &pool->used
                          : attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH        ? &pool->high
                                                                              : NULL;
    REQUIRE(field, INVALID_VALUE, "this attribute is not emulated");
    *(uint64_t *)value = *field;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
    ENTER(INIT);
    trim(pool, keep);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(pool->device == current, INVALID_CONTEXT, "the pool is another device's");
    *address = NULL;
    if (size == 0)
        return CUDA_SUCCESS;
    size_t room = emu_memory - emu_occupied[current - devices];
    for (CUmemoryPool other = pools; other < pools + pool_count; other++)
        if (other != pool && other->device == current)
            room -= other->reserved;
    if (size > room || whole_granules(pool->used + size) > room)
        return CUDA_ERROR_OUT_OF_MEMORY;
    emu_allocation *allocation = emu_allocate(current, size);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->pool = pool;
    pool->used += size;
    if (pool->used > pool->high)
        pool->high = pool->used;
    if (pool->used > pool->reserved)
        pool->reserved = whole_granules(pool->used);
    emu_allocations++;
    emu_allocated_bytes += (long)size;
    *address = (void *)allocation->range.start;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    ENTER_STREAM(stream);
    if (!address)
        return CUDA_SUCCESS;
    emu_allocation *allocation = emu_find(address, 1);
    REQUIRE(allocation && allocation->pool && allocation->range.start == address, INVALID_VALUE,
            "not the start of a live allocation");
    REQUIRE(allocation->device == current, INVALID_CONTEXT, "the memory is another device's");
    allocation->pool->used -= allocation->range.size;
    allocation->pool = NULL;
    emu_allocations--;
    emu_allocated_bytes -= (long)allocation->range.size;
    return emu_enqueue(current, (emu_work){.kind = EMU_FREE, .allocation = allocation});
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    ENTER(CONTEXT);
    REQUIRE(size, INVALID_VALUE, "no bytes");
    REQUIRE(emu_unpooled < MAX_LASTING, CUDA_ERROR_OUT_OF_MEMORY, "too many outside the pools");
    const emu_allocation *allocation = emu_allocate_lasting(current, size);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    lasting[emu_unpooled++] = allocation;
    *address = (void *)allocation->range.start;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(CONTEXT);
    emu_allocation *allocation = emu_find(address, 1);
    REQUIRE(allocation && allocation->lasting && allocation->range.start == address, INVALID_VALUE,
            "not the start of an allocation from cuMemAlloc");
    REQUIRE(allocation->device == current, INVALID_CONTEXT, "the memory is another device's");
    REQUIRE(current->queued == 0, INVALID_VALUE, "work that nobody has waited for may use it");
    for (int i = 0; i < emu_unpooled; i++)
        if (lasting[i] == allocation)
            lasting[i] = lasting[--emu_unpooled];
    emu_enqueue(current, (emu_work){.kind = EMU_FREE, .allocation = allocation});
    return emu_drain(current);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(CONTEXT);
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE, "blocking streams are not emulated");
    *stream = (CUstream)(CREATED_STREAMS + (current - devices));
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_OVERTAKING(CONTEXT, is_created(stream));
    if (is_created(stream))
        return CUDA_SUCCESS;
    REQUIRE(!stream, INVALID_VALUE, "not a stream that can be waited for");
    for (CUmemoryPool pool = pools; pool < pools + pool_count; pool++)
        if (pool->device == current)
            trim(pool, pool->threshold);
    return emu_drain(current);
}

CUresult cuCtxSynchronize(void) {
    ENTER(CONTEXT);
    emu_context_waits++;
    return emu_drain(current);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    ENTER(CONTEXT);
    *total = emu_memory;
    *available = emu_memory - emu_occupied[current - devices];
    for (CUmemoryPool pool = pools; pool < pools + pool_count; pool++)
        *available -= pool->device == current ? pool->reserved : 0;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address) {
    ENTER(INIT);
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, INVALID_VALUE,
            "this attribute is not emulated");
    const emu_allocation *allocation = emu_find(address, 1);
    if (allocation)
        *(int *)value = (int)(allocation->device - devices);
    return allocation ? CUDA_SUCCESS : INVALID_VALUE;
}

/* Side streams, whose handles are 100 + their device. They hold no work: waits are only counted. */

static emu_device *device_of(CUstream stream) {
    uintptr_t ordinal = (uintptr_t)stream - SIDE_STREAMS;
    return !stream ? current : ordinal < DEVICES ? &devices[ordinal] : NULL;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    ENTER(CONTEXT);
    REQUIRE(*context = device_of(stream), INVALID_VALUE, "not a stream");
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER(CONTEXT);
    REQUIRE(flags == CU_EVENT_DISABLE_TIMING, INVALID_VALUE, "timing is not emulated");
    if (!(*event = calloc(1, sizeof **event)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->device = current;
    emu_events++;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(CONTEXT);
    REQUIRE(device_of(stream) == event->device, INVALID_VALUE,
            "not a stream of the event's device");
    event->stream = stream;
    emu_records++;
    event->recorded = true;
    event->after = stream ? 0 : event->device->accepted;
    return CUDA_SUCCESS;
}

static void *run_queue(void *device) {
    emu_drain(device);
    pthread_mutex_lock(&lock);
    running = false;
    pthread_cond_broadcast(&stopped_running);
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* The host must be able to act while a kernel runs, so this starts the queue on another thread. It
 * allows that 20 ms, or a minute if a failure is planned: the k-th call must not depend on load. */
CUresult cuEventQuery(CUevent event) {
    ENTER_OVERTAKING(CONTEXT, true);
    emu_device *device = event->device;
    if (!running && device->finished < event->after) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_queue, device) != 0)
            return CUDA_ERROR_OUT_OF_MEMORY;
        pthread_detach(thread);
        running = true;
        struct timespec end;
        clock_gettime(CLOCK_REALTIME, &end);
        end.tv_nsec += 20000000;
        end.tv_sec += end.tv_nsec / 1000000000 + (emu_failing_call > emu_calls ? 60 : 0);
        end.tv_nsec %= 1000000000;
        pthread_cond_timedwait(&stopped_running, &lock, &end);
    }
    return device->finished < event->after ? CUDA_ERROR_NOT_READY : device->fatal;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER(CONTEXT);
    REQUIRE(device_of(stream) && event->recorded && !flags, INVALID_VALUE, "nothing to wait for");
    emu_waits_for_side += event->stream && !stream;
    emu_waits_by_side += stream && !event->stream;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
    ENTER_OVERTAKING(INIT, true);
    free(event);
    emu_events--;
    return CUDA_SUCCESS;
}

/* Host memory and copies. */

static pin **overlapping_pin(const void *address, size_t size) {
    pin **link = &pins;
    while (*link && !emu_holds((*link)->range, address, 1) &&
           !emu_holds((emu_range){address, size}, (*link)->range.start, 1))
        link = &(*link)->next;
    return link;
}

CUresult cuMemHostRegister_v2(void *address, size_t size, unsigned flags) {
    ENTER(CONTEXT);
    REQUIRE(address && size && !emu_find(address, 1), INVALID_VALUE, "not host memory");
    REQUIRE(flags <= CU_MEMHOSTREGISTER_PORTABLE, INVALID_VALUE, "these flags are not emulated");
    REQUIRE(!*overlapping_pin(address, size), ALREADY_REGISTERED, "already pinned");
    pin *added = malloc(sizeof *added);
    if (!added)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *added = (pin){pins, {address, size}};
    pins = added;
    emu_pins++;
    emu_pinned_bytes += (long)size;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *address) {
    ENTER(CONTEXT);
    pin **link = overlapping_pin(address, 1), *found = *link;
    REQUIRE(found && found->range.start == address, NOT_REGISTERED, "not the start of a pinning");
    for (emu_device *device = devices; device < devices + DEVICES; device++)
        for (emu_work *work = device->queue; work < device->queue + device->queued; work++)
            REQUIRE(device->fatal || (!emu_holds(found->range, work->to, 1) &&
                                      !emu_holds(found->range, work->from, 1)),
                    INVALID_VALUE, "a copy that nobody has waited for uses this memory");
    *link = found->next;
    emu_pins--;
    emu_pinned_bytes -= (long)found->range.size;
    free(found);
    return CUDA_SUCCESS;
}

/* For Python: the k-th pinned range. */
EMU_EXPORT void emu_read_pin(int k, emu_range *range) {
    const pin *found = pins;
    while (k-- > 0)
        found = found->next;
    *range = found->range;
}

/* What is wrong with one end of a copy, or NULL. */
static const char *bad_end(const void *address, size_t size, bool on_device, bool any_device) {
    if (on_device) {
        emu_allocation *allocation = emu_find(address, size);
        if (!allocation || !(allocation->pool || allocation->lasting))
            return "the device's bytes are not all in one live allocation";
        return any_device || allocation->device == current ? NULL
                                                           : "the memory is another device's";
    }
    if (!address || emu_find(address, 1))
        return "not host memory";
    pin *pinned = *overlapping_pin(address, size);
    return pinned && !emu_holds(pinned->range, address, size) ? "only partly pinned" : NULL;
}

static CUresult transfer(const char *function, emu_work work) {
    if (work.size == 0)
        return CUDA_SUCCESS;
    bool peer = work.to_device && work.from_device;
    const char *why = bad_end(work.to, work.size, work.to_device, peer);
    if (!why && work.kind == EMU_COPY)
        why = bad_end(work.from, work.size, work.from_device, peer);
    return why ? emu_complain(INVALID_VALUE, function, why) : emu_enqueue(current, work);
}

static CUresult copy_at_once(void *to, const void *from, size_t size) {
    for (int i = 0; i < emu_unpooled; i++)
        if (lasting[i]->device == current && emu_holds(lasting[i]->range, to, size)) {
            memcpy(to, from, size);
            return CUDA_SUCCESS;
        }
    return emu_complain(INVALID_VALUE, "a created stream", "it writes only cuMemAlloc's memory");
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    ENTER_OVERTAKING(CONTEXT, is_created(stream));
    if (is_created(stream))
        return copy_at_once(to, from, size);
    REQUIRE(!stream, INVALID_VALUE, "not a stream that can copy");
    return transfer(__func__, (emu_work){EMU_COPY, to, from, size, .to_device = true});
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER_STREAM(stream);
    return transfer(__func__, (emu_work){EMU_COPY, to, from, size, .from_device = true});
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER_STREAM(stream);
    return transfer(__func__, (emu_work){EMU_COPY, to, from, size, true, .from_device = true});
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream) {
    ENTER_STREAM(stream);
    return transfer(__func__, (emu_work){EMU_SET, to, NULL, size, true, .byte = byte});
}

/* Other libraries. */

CUresult emu_library_call(const char *function, int device) {
    __attribute__((cleanup(leave))) const CUresult entered = enter(function, CONTEXT, false);
    if (entered || device == emu_current_device())
        return entered;
    return emu_complain(INVALID_CONTEXT, function, "the object is another device's");
}

void emu_library_hold(int change) {
    pthread_mutex_lock(&lock);
    emu_allocations += change;
    pthread_mutex_unlock(&lock);
}

CUresult emu_library_write(const char *function, void *to, void *data, size_t size) {
    pthread_mutex_lock(&lock);
    while (running)
        pthread_cond_wait(&stopped_running, &lock);
    const char *why = bad_end(to, size, true, false);
    emu_work work = {EMU_COPY, to, data, size, .to_device = true, .argument = data};
    CUresult result = why ? emu_complain(INVALID_VALUE, function, why) : emu_enqueue(current, work);
    pthread_mutex_unlock(&lock);
    if (why)
        free(data);
    return result;
}

CUresult emu_library_launch(const emu_kernel_info *kernel, void *argument) {
    pthread_mutex_lock(&lock);
    while (running)
        pthread_cond_wait(&stopped_running, &lock);
    emu_work work = {EMU_LAUNCH, .kernel = kernel, .argument = argument};
    CUresult result = emu_enqueue(current, work);
    pthread_mutex_unlock(&lock);
    return result;
}

/* Modules and launches. A module has one kernel, so it is its own CUfunction. */

static void close_module(CUmodule module) {
    if (module->library)
        dlclose(module->library);
    if (module->file >= 0)
        close(module->file);
    free(module);
}

CUresult cuModuleLoadData(CUmodule *loaded, const void *data) {
    ENTER(CONTEXT);
    const emu_image *image = data;
    REQUIRE(image->magic == EMU_MAGIC && image->checksum == emu_checksum(image), INVALID_IMAGE,
            "the image is damaged, or not from the emulated NVRTC");
    long built = (long)image->architecture;
    REQUIRE(built / 10 == emu_architecture / 10 && built <= emu_architecture, NO_BINARY_FOR_GPU,
            "the image is for another architecture");

    CUmodule module = malloc(sizeof *module);
    if (!module)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *module = (struct CUmod_st){current, .file = memfd_create("emulated kernel", MFD_CLOEXEC)};
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", module->file);
    if (module->file >= 0 && write(module->file, image + 1, image->size) == (ssize_t)image->size)
        module->library = dlopen(path, RTLD_NOW);
    module->kernel = module->library ? dlsym(module->library, "emu_kernel") : NULL;
    if (!module->kernel || module->kernel->shared().size > EMU_MAX_SHARED) {
        const char *why = module->kernel ? "over 48 KB of static shared memory" : dlerror();
        emu_complain(INVALID_IMAGE, __func__, why ? why : "cannot write the image to memory");
        close_module(module);
        return INVALID_IMAGE;
    }
    emu_modules++;
    *loaded = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER(CONTEXT);
    REQUIRE(module->device == current, INVALID_CONTEXT, "the module is another device's");
    for (emu_work *work = current->queue; work < current->queue + current->queued; work++)
        REQUIRE(work->kernel != module->kernel, INVALID_VALUE, "a queued launch needs the module");
    close_module(module);
    emu_modules--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER(CONTEXT);
    REQUIRE(strcmp(name, module->kernel->name) == 0, NOT_FOUND, "no kernel has this name");
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

static bool within(emu_dim extent, unsigned x, unsigned y, unsigned z) {
    return extent.x && extent.y && extent.z && extent.x <= x && extent.y <= y && extent.z <= z;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra) {
    ENTER_STREAM(stream);
    CUmodule module = (CUmodule)function;
    const emu_kernel_info *kernel = module->kernel;
    emu_work work = {EMU_LAUNCH, .kernel = kernel, .grid = {grid_x, grid_y, grid_z},
                     .block = {block_x, block_y, block_z}};
    unsigned threads = block_x * block_y * block_z;
    REQUIRE(module->device == current, INVALID_CONTEXT, "the kernel is another device's");
    REQUIRE(within(work.grid, INT32_MAX, 65535, 65535), INVALID_VALUE, "no card takes this grid");
    REQUIRE(within(work.block, 1024, 1024, 64) && threads <= EMU_MAX_THREADS, INVALID_VALUE,
            "no card takes this block");
    REQUIRE(threads <= kernel->max_threads, INVALID_VALUE, "the block exceeds __launch_bounds__");
    REQUIRE(!shared && !extra && arguments, INVALID_VALUE,
            "dynamic shared memory and `extra` are not emulated");
    work.argument = malloc(kernel->argument_size);
    if (!work.argument)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(work.argument, arguments[0], kernel->argument_size);
    emu_launches++;
    return emu_enqueue(current, work);
}
