/* Launching kernels, each compiled and loaded when it is first needed.
 *
 * A kernel is a file under csrc/, such as "qmc/count_inside.cu". It defines one function, named as
 * the file, whose only argument is a struct.
 *
 * One that includes "function.h" is completed by a program: a header generated from a user's
 * function. Such a file has no variants. It also compiles as C, and then exports a gi_task that is
 * named as the file. */
#ifndef GI_KERNEL_H
#define GI_KERNEL_H

#include <stdint.h>

#include "runtime/error.h"
#include "runtime/threads.h"

typedef struct {
    const char *file; /* a string that lasts as long as the process */
    char variant[96]; /* macro definitions, "REAL=float OUTPUTS=4", as the file declares them */
    int program;      /* from gpuint._kernels.register, or 0 for a built-in kernel */
} gi_kernel;

typedef struct {
    /* Sets *cubin to machine code in memory from malloc. */
    gi_status (*build_cubin)(const gi_kernel *kernel, int architecture, void **cubin);
    gi_status (*load_task)(const gi_kernel *kernel, gi_task *task);
} gi_compiler;

void gi_kernel_set_compiler(gi_compiler compiler);

/* The kernel's task for gi_parallel_for, built for the instruction set in use. */
gi_status gi_kernel_task(const gi_kernel *kernel, gi_task *task);

/* Queues the kernel and does not wait. A grid holds at most 2^31 - 1 blocks, so a kernel that may
 * be asked for more must loop in steps of gridDim.x. */
gi_status gi_kernel_launch(int device, const gi_kernel *kernel, int64_t blocks, int threads,
                           const void *argument);

/* Call between the launches of a long job, with the fraction done. It waits for the GPU, so that
 * Ctrl-C finds nothing queued, and polls the watch. */
gi_status gi_kernel_pause(int device, double done);

#endif
