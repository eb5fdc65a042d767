/* Copies between any two arrays of one shape and type, wherever they live. A source on the host
 * may be in the other byte order. */
#ifndef GI_COPY_H
#define GI_COPY_H

#include "runtime/layout.h"

enum { GI_TO, GI_FROM };
enum { GI_COPY_THREADS = 256, GI_COPY_BLOCKS = 64 /* for each multiprocessor */ };

typedef struct {
    char *to;
    const char *from;
    int64_t itemsize;
    int64_t swap;     /* the bytes of each number to reverse, on the host; or 0 */
    gi_layout layout; /* operands GI_TO and GI_FROM */
} gi_copy_job;

#ifndef __CUDACC_RTC__

#include "runtime/array.h"
#include "runtime/error.h"

/* The two may overlap. On return the GPU is done with host memory, even after a failure; a copy
 * within one GPU is only queued. */
gi_status gi_copy(const gi_array *to, const gi_array *from);

/* The same for plain bytes, which must not overlap. */
gi_status gi_copy_bytes(int to_device, void *to, int from_device, const void *from, int64_t bytes);

/* Elements `first` to `end` of a job on the host, on all threads. `origin` gives, for each operand,
 * the offset that its pointer stands for: a staging buffer holds only part of an array. */
gi_status gi_copy_on_host(const gi_copy_job *job, int64_t first, int64_t end,
                          const int64_t origin[2]);

/* Between the host and a GPU. The GPU's side, operand GI_TO or GI_FROM, is packed. */
gi_status gi_transfer(const gi_copy_job *job, int device, int gpu_side);

#endif
#endif
