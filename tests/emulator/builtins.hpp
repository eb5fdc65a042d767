// What NVRTC gives a kernel without an #include. Add to it when a kernel needs more.
#pragma once

extern "C" {
#include "module.h"

#pragma GCC visibility push(hidden)
extern const emu_dim threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned emu_lane;
#pragma GCC visibility pop

void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
}

#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((section("emu_shared_memory")))
#define __syncthreads() emu_barrier(__LINE__)

// This stands between `void` and the kernel's name. So it ends that declaration, records the bound
// in an overload that beats the default, and starts the declaration again.
constexpr unsigned emu_max_threads(long) {
    return EMU_MAX_THREADS;
}
#define __launch_bounds__(threads, ...)                                                            \
    emu_unused();                                                                                  \
    constexpr unsigned emu_max_threads(int) {                                                      \
        return threads;                                                                            \
    }                                                                                              \
    extern "C" void

constexpr int warpSize = 32;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define EMU_PAIR(name, type)                                                                       \
    struct alignas(2 * sizeof(type)) name {                                                        \
        type x, y;                                                                                 \
    };                                                                                             \
    inline name make_##name(type x, type y) {                                                      \
        return {x, y};                                                                             \
    }
EMU_PAIR(float2, float)
EMU_PAIR(double2, double)

// A function of libm: in double, in float with the suffix f, and overloaded for float.
#define EMU_MATHS(name, parameters, arguments)                                                     \
    extern "C" double name parameters(double) noexcept;                                            \
    extern "C" float name##f parameters(float) noexcept;                                           \
    inline float name parameters(float) {                                                          \
        return name##f arguments;                                                                  \
    }
#define EMU_X(real) (real x)
#define EMU_XY(real) (real x, real y)
#define EMU_XYZ(real) (real x, real y, real z)
// clang-format off
EMU_MATHS(sqrt, EMU_X, (x))
EMU_MATHS(fabs, EMU_X, (x))
EMU_MATHS(floor, EMU_X, (x))
EMU_MATHS(ceil, EMU_X, (x))
EMU_MATHS(rint, EMU_X, (x))
EMU_MATHS(trunc, EMU_X, (x))
EMU_MATHS(copysign, EMU_XY, (x, y))
EMU_MATHS(exp, EMU_X, (x))
EMU_MATHS(exp2, EMU_X, (x))
EMU_MATHS(expm1, EMU_X, (x))
EMU_MATHS(log, EMU_X, (x))
EMU_MATHS(log2, EMU_X, (x))
EMU_MATHS(log10, EMU_X, (x))
EMU_MATHS(log1p, EMU_X, (x))
EMU_MATHS(sin, EMU_X, (x))
EMU_MATHS(cos, EMU_X, (x))
EMU_MATHS(tan, EMU_X, (x))
EMU_MATHS(asin, EMU_X, (x))
EMU_MATHS(acos, EMU_X, (x))
EMU_MATHS(atan, EMU_X, (x))
EMU_MATHS(sinh, EMU_X, (x))
EMU_MATHS(cosh, EMU_X, (x))
EMU_MATHS(tanh, EMU_X, (x))
EMU_MATHS(asinh, EMU_X, (x))
EMU_MATHS(acosh, EMU_X, (x))
EMU_MATHS(atanh, EMU_X, (x))
EMU_MATHS(cbrt, EMU_X, (x))
EMU_MATHS(erf, EMU_X, (x))
EMU_MATHS(erfc, EMU_X, (x))
EMU_MATHS(tgamma, EMU_X, (x))
EMU_MATHS(lgamma, EMU_X, (x))
EMU_MATHS(pow, EMU_XY, (x, y))
EMU_MATHS(atan2, EMU_XY, (x, y))
EMU_MATHS(hypot, EMU_XY, (x, y))
EMU_MATHS(fmod, EMU_XY, (x, y))
EMU_MATHS(fma, EMU_XYZ, (x, y, z))
extern "C" double ldexp(double x, int exponent) noexcept;
extern "C" double nextafter(double x, double towards) noexcept;
extern "C" double frexp(double x, int *exponent) noexcept;

// libm's would cost a call each.
inline double fmin(double x, double y) { return __builtin_expect(x <= y, 1) || y != y ? x : y; }
inline float fminf(float x, float y) { return __builtin_expect(x <= y, 1) || y != y ? x : y; }
inline double fmax(double x, double y) { return __builtin_expect(x >= y, 1) || y != y ? x : y; }
inline float fmaxf(float x, float y) { return __builtin_expect(x >= y, 1) || y != y ? x : y; }

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }

// Binding a reference is what makes clang check a struct's alignment.
template <class T> T __ldg(const T *address) { const T &from = *address; return from; }
template <class T> T __ldcs(const T *address) { return __ldg(address); }
template <class T> void __stcs(T *address, decltype(T()) value) { T &to = *address; to = value; }

inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
// clang-format on

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

inline float __ull2float_rz(unsigned long long x) {
    int dropped = x >> 24 ? 40 - __builtin_clzll(x) : 0;
    return (float)(x >> dropped << dropped);
}

inline unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}

inline unsigned __brev(unsigned x) {
    return __brevll(x) >> 32;
}

// Threads take turns only at barriers and shuffles, so a plain update is atomic.
#define EMU_ATOMIC(name, type, updated)                                                            \
    inline type name(type *address, type value) {                                                  \
        type old = *address;                                                                       \
        *address = updated;                                                                        \
        return old;                                                                                \
    }
#define EMU_ATOMICS(type)                                                                          \
    EMU_ATOMIC(atomicAdd, type, (unsigned long long)old + value)                                   \
    EMU_ATOMIC(atomicMax, type, old > value ? old : value)                                         \
    EMU_ATOMIC(atomicMin, type, old < value ? old : value)
EMU_ATOMICS(int)
EMU_ATOMICS(unsigned)
EMU_ATOMICS(unsigned long long)
// NOLINTEND(bugprone-macro-parentheses)

template <class T> T emu_exchange(unsigned mask, T value, unsigned source) {
    static_assert(sizeof(T) <= 8, "a shuffle moves at most 64 bits");
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emu_shuffle(mask, bits, source);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    return emu_exchange(mask, value, (emu_lane & -width) | (lane & (width - 1)));
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    bool inside = emu_lane % width + delta < (unsigned)width;
    return emu_exchange(mask, value, inside ? emu_lane + delta : emu_lane);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    return emu_exchange(mask, value, emu_lane % width >= delta ? emu_lane - delta : emu_lane);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    unsigned source = emu_lane ^ bits;
    return emu_exchange(mask, value, source <= (emu_lane | (width - 1)) ? source : emu_lane);
}

inline bool __any_sync(unsigned mask, bool condition) {
    for (int bit = 1; bit < __builtin_popcount(mask); bit *= 2) // an aligned group of lanes
        condition = __shfl_xor_sync(mask, condition, bit) || condition;
    return condition;
}

inline unsigned __ballot_sync(unsigned mask, bool condition) {
    unsigned lanes = (unsigned)condition << emu_lane;
    for (int bit = 1; bit < 32; bit *= 2)
        lanes |= __shfl_xor_sync(mask, lanes, bit);
    return lanes;
}

static inline bool __syncthreads_or(bool condition) {
    __shared__ bool any;
    __syncthreads();
    any = false;
    __syncthreads();
    any |= condition;
    __syncthreads();
    return any;
}

inline void __syncwarp(unsigned mask = ~0u) {
    emu_shuffle(mask, 0, emu_lane);
}

// Describes the kernel to the driver. compile.sh puts this after the source.
template <class T> T emu_argument_of(void (*)(T));
#define EMU_DESCRIBE(kernel)                                                                       \
    using emu_argument = decltype(emu_argument_of(kernel));                                        \
    static_assert(sizeof(emu_argument) <= EMU_MAX_ARGUMENT, "the argument is over 4 KB");          \
    static void emu_thread(const void *argument) {                                                 \
        kernel(*(const emu_argument *)argument);                                                   \
    }                                                                                              \
    extern "C" EMU_EXPORT const emu_kernel_info emu_kernel = {                                     \
        #kernel, emu_max_threads(0), sizeof(emu_argument), emu_shared, emu_run, emu_thread};
