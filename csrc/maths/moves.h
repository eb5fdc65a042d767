/* Moves between a GPU's global and shared memory, for kernels that make dozens in a row.
 *
 * Each is predicated, where the compiler would branch round it and so wait for one at a time. The
 * copies in hold no register while they are in flight. Cards before sm_80 get the plain C. */
#ifndef GI_MOVES_H
#define GI_MOVES_H

#include "maths/prelude.h"

#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800

typedef unsigned gi_shared_address;

GI_INLINE gi_shared_address gi_shared(void *pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

/* Stops the compiler from adding up an address's terms again at every use. */
GI_INLINE char *gi_settle(const char *address) {
    asm("" : "+l"(address));
    return (char *)address;
}

/* The same, for an address that the compiler may still take to be in global memory. */
GI_INLINE char *gi_settle_global(const char *address) {
    char *settled = gi_settle(address);
    __builtin_assume(__isGlobal(settled));
    return settled;
}

/* Copies 4 or 8 bytes, if they are wanted. */
GI_INLINE void gi_copy_async(gi_shared_address to, const char *from, int size, bool wanted) {
#define GI_COPY(bytes)                                                                             \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0;"                                           \
                 "@p cp.async.ca.shared.global [%0], [%1], " #bytes "; }" ::"r"(to),               \
                 "l"(from), "r"((unsigned)wanted))
    if (size == 4)
        GI_COPY(4);
    else
        GI_COPY(8);
}

/* Waits for this thread's copies. Other threads' need a barrier as well. */
GI_INLINE void gi_wait_for_copies(void) {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/* Starts 64 bytes on their way to the L2 cache. */
GI_INLINE void gi_prefetch(const char *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

GI_INLINE void gi_write_float(char *to, float value, bool wanted) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.f32 [%0], %1; }" ::"l"(to),
                 "f"(value), "r"((unsigned)wanted));
}

GI_INLINE void gi_write_double(char *to, double value, bool wanted) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.f64 [%0], %1; }" ::"l"(to),
                 "d"(value), "r"((unsigned)wanted));
}

#else

typedef char *gi_shared_address;

GI_INLINE gi_shared_address gi_shared(void *pointer) {
    return (char *)pointer;
}

GI_INLINE void gi_copy_async(gi_shared_address to, const char *from, int size, bool wanted) {
    if (wanted && size == 4)
        *(float *)to = *(const float *)from;
    else if (wanted)
        *(double *)to = *(const double *)from;
}

GI_INLINE void gi_wait_for_copies(void) {}

GI_INLINE void gi_prefetch(const char *address) {
    (void)address;
}

GI_INLINE char *gi_settle(const char *address) {
    return (char *)address;
}

GI_INLINE char *gi_settle_global(const char *address) {
    return (char *)address;
}

GI_INLINE void gi_write_float(char *to, float value, bool wanted) {
    if (wanted)
        *(float *)to = value;
}

GI_INLINE void gi_write_double(char *to, double value, bool wanted) {
    if (wanted)
        *(double *)to = value;
}

#endif
#endif
