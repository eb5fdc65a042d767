/* A view of strided memory on the host or on a GPU. It owns nothing. */
#ifndef GI_ARRAY_H
#define GI_ARRAY_H

#include "runtime/element.h"
#include "runtime/layout.h"

enum { GI_CPU = -1 }; /* GPUs count from 0 */

typedef struct {
    char *data;
    int device;
    gi_dtype dtype;
    int ndim;
    int64_t shape[GI_MAX_DIMS], strides[GI_MAX_DIMS]; /* strides are in bytes */
} gi_array;

/* The name of the kernel variant that reads `dtype`: GI_FLOAT32, GI_FLOAT64 or GI_ANY. */
const char *gi_dtype_variant(gi_dtype dtype);

/* The number of elements, or INT64_MAX if there are more than that. */
int64_t gi_array_size(const gi_array *array);

/* Gives `array` contiguous strides and returns its bytes (INT64_MAX if too many). Its dimensions
 * lie in memory in the order of the strides `like`, or in C order if that is NULL. */
int64_t gi_array_pack(gi_array *array, const int64_t *like);
bool gi_array_is_c_contiguous(const gi_array *array);

/* Whether it is on `device`, aligned and C-contiguous, so that a kernel may fill it in place. */
bool gi_array_is_packed_on(const gi_array *array, int device);

/* The merged loop over one array, or over two of one shape, in the memory order of operand
 * `leader`. `second` may be NULL. */
void gi_array_layout(gi_layout *layout, const gi_array *first, const gi_array *second, int leader);

/* Views complex numbers as real ones, along a new last dimension of length 2. */
void gi_array_split_complex(gi_array *array);

/* Sets or clears GI_UNALIGNED in its dtype. */
void gi_array_check_alignment(gi_array *array);

/* Its bytes, with broadcast elements counted once. */
int64_t gi_array_stored_bytes(const gi_array *array);

/* Keeps the indices from `first` up to `end` along one axis. */
void gi_array_slice(gi_array *array, int axis, int64_t first, int64_t end);

/* Shortens each broadcast dimension to length 1, which leaves every stored element once. */
void gi_array_unbroadcast(gi_array *array);

/* Views `array` with a shape that it broadcasts to. Returns false if it does not. */
bool gi_array_broadcast(gi_array *array, int ndim, const int64_t *shape);

/* The addresses from an array's first byte to just past its last. */
typedef struct {
    int device;
    uintptr_t low, high;
} gi_extent;

gi_extent gi_array_extent(const gi_array *array);
bool gi_extents_overlap(gi_extent a, gi_extent b);

#endif
