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
    int program;      /* from gpuint._compilers.kernels.register, or 0 for a built-in kernel */
} gi_kernel;

typedef struct {
    /* Sets *cubin to machine code in memory from malloc. */
    gi_status (*build_cubin)(const gi_kernel *kernel, int architecture, void **cubin);
    gi_status (*load_task)(const gi_kernel *kernel, gi_task *task);
} gi_compiler;

void gi_kernel_set_compiler(gi_compiler compiler);

/* The variant that a format spells, as in gi_kernel_variant("psf/psf_step.cu", "STEP=%d", step). */
__attribute__((format(printf, 2, 3))) gi_kernel gi_kernel_variant(const char *file,
                                                                  const char *format, ...);

/* The kernel's task for gi_parallel_for, built for the instruction set in use. */
gi_status gi_kernel_task(const gi_kernel *kernel, gi_task *task);

/* Forgets the kernels of a program that no call is using, and unloads them from the GPUs once the
 * work that is queued there has ended. The CPU's libraries belong to whoever loaded them. */
void gi_kernel_unload(int program);

/* Queues the kernel and does not wait. A grid holds at most 2^31 - 1 blocks, so a kernel that may
 * be asked for more must loop in steps of gridDim.x. */
gi_status gi_kernel_launch(int device, const gi_kernel *kernel, int64_t blocks, int threads,
                           const void *argument);

/* The same with `count` threads in all, rounded up to whole blocks. */
gi_status gi_kernel_cover(int device, const gi_kernel *kernel, int64_t count, int threads,
                          const void *argument);

/* For a kernel that loops over the grid: the blocks that cover `count` threads, but no more than
 * `most_each` for each multiprocessor. */
int64_t gi_kernel_blocks(int device, int64_t count, int threads, int most_each);

/* Call between the launches of a long job, with the fraction done. It waits for the GPU, so that
 * Ctrl-C finds nothing queued, and polls the watch. On the CPU, whose loops poll, it does nothing.
 */
gi_status gi_kernel_pause(int device, double done);

#endif
