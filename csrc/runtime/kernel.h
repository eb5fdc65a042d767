/* Launching kernels, each compiled and loaded when it is first needed.
 *
 * A kernel is a file under csrc/, such as "qmc/count_inside.cu". It defines one function, named as
 * the file, whose only argument is a struct. */
#ifndef GI_KERNEL_H
#define GI_KERNEL_H

#include <stdint.h>

#include "runtime/error.h"

typedef struct {
    const char *file;
    char variant[96]; /* macro definitions, "REAL=float OUTPUTS=4", as the file declares them */
} gi_kernel;

/* Sets *cubin to machine code in memory from malloc. */
typedef gi_status (*gi_compiler)(const gi_kernel *kernel, int architecture, void **cubin);
void gi_kernel_set_compiler(gi_compiler compiler);

/* Queues the kernel and does not wait. A grid holds at most 2^31 - 1 blocks, so a kernel that may
 * be asked for more must loop in steps of gridDim.x. */
gi_status gi_kernel_launch(int device, const gi_kernel *kernel, int64_t blocks, int threads,
                           const void *argument);

/* Call between the launches of a long job, with the fraction done. It waits for the GPU, so that
 * Ctrl-C finds nothing queued, and polls the watch. */
gi_status gi_kernel_pause(int device, double done);

#endif
