/* What the driver's mock offers to that of a library. */
#ifndef EMU_LIBRARY_H
#define EMU_LIBRARY_H

#include "module.h"
#include "runtime/driver.h"

/* The device whose context is current in this thread, or -1. */
EMU_EXPORT int emu_current_device(void);

/* Counts as a driver call, so it may fail as planned. The device's context must be current. */
EMU_EXPORT CUresult emu_library_call(const char *function, int device);

/* Changes the count of allocations, for objects of the library's that hold device memory. */
EMU_EXPORT void emu_library_hold(int change);

/* Queues a write to the current device. It frees `data`, which is from malloc. */
EMU_EXPORT CUresult emu_library_write(const char *function, void *to, void *data, size_t size);

/* Queues `kernel->run` on the current device. It frees `argument`, which is from malloc. */
EMU_EXPORT CUresult emu_library_launch(const emu_kernel_info *kernel, void *argument);

#endif
