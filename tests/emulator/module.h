/* What a compiled kernel and the driver know of each other. */
#ifndef EMU_MODULE_H
#define EMU_MODULE_H

/* No system header, since kernels include this too. */
typedef __SIZE_TYPE__ size_t;

#define EMU_EXPORT __attribute__((visibility("default")))

enum {
    EMU_MAX_THREADS = 1024,
    EMU_MAX_ARGUMENT = 4096,
    EMU_MAX_SHARED = 48 * 1024,
    EMU_STACK = 576 * 1024, /* a card's 512 KB of local memory, and a guard page of any size */
    EMU_STACKS = EMU_MAX_THREADS * EMU_STACK,
    EMU_NAN_BYTE = 0xff,
    EMU_MESSAGE = 256,

    EMU_ILLEGAL_ADDRESS = 700,
    EMU_MISALIGNED_ADDRESS = 716,
    EMU_LAUNCH_FAILED = 719,
};

typedef struct {
    unsigned x, y, z;
} emu_dim;

typedef struct {
    const char *start;
    size_t size;
} emu_range;

static inline int emu_holds(emu_range range, const void *address, size_t size) {
    size_t offset = (size_t)address - (size_t)range.start;
    return offset < range.size && size <= range.size - offset;
}

typedef struct {
    emu_dim grid, block;
    const void *argument;
    char *stacks; /* EMU_STACK bytes for each thread, then room for the argument */
    /* Opens and gives the allocation that holds these bytes, or an empty range and, if asked, why.
     */
    emu_range (*reach)(const void *address, size_t size, const char **why);
    char message[EMU_MESSAGE];
} emu_launch;

/* Each module exports one of these, as `emu_kernel`. */
typedef struct {
    const char *name;
    unsigned max_threads;
    size_t argument_size;
    emu_range (*shared)(void);
    int (*run)(emu_launch *launch); /* gives 0, or a fatal code and launch->message */
    void (*thread)(const void *argument);
} emu_kernel_info;

/* A "CUBIN" is this header, then a shared library. */
typedef struct {
    size_t magic, architecture, size, checksum;
} emu_image;

#define EMU_MAGIC 0x4e49425543554d45 /* "EMUCUBIN" */

static inline size_t emu_checksum(const emu_image *image) {
    size_t sum = 0;
    for (size_t i = 0; i < image->size; i++)
        sum = sum * 1000003 + ((const unsigned char *)(image + 1))[i];
    return sum;
}

/* Defined by block.c, which is linked into each module. */
#pragma GCC visibility push(hidden)
emu_range emu_shared(void);
int emu_run(emu_launch *next);
void emu_barrier(int line);
unsigned long long emu_shuffle(unsigned mask, unsigned long long value, unsigned source);
#pragma GCC visibility pop

#endif
