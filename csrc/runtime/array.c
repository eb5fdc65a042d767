#include "runtime/array.h"

const char *gi_dtype_variant(gi_dtype dtype) {
    return dtype == GI_FLOAT32 ? "GI_FLOAT32" : dtype == GI_FLOAT64 ? "GI_FLOAT64" : "GI_ANY";
}

static int64_t saturated_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t gi_array_size(const gi_array *array) {
    int64_t size = 1;
    for (int d = 0; d < array->ndim; d++)
        size = saturated_product(size, array->shape[d]);
    return size;
}

int64_t gi_array_pack(gi_array *array, const int64_t *like) {
    /* Sort the dimensions as a layout, whose second operand carries their numbers. */
    gi_layout order;
    order.ndim = array->ndim;
    for (int i = 0, d = array->ndim - 1; d >= 0; i++, d--)
        order.dim[i] = (gi_dim){array->shape[d], {like ? like[d] : 0, d}};
    gi_layout_sort(&order, 0);

    int64_t bytes = gi_dtype_size(array->dtype);
    for (int i = 0; i < array->ndim; i++) {
        array->strides[order.dim[i].stride[1]] = bytes;
        bytes = saturated_product(bytes, order.dim[i].length);
    }
    return bytes;
}

bool gi_array_is_c_contiguous(const gi_array *array) {
    int64_t step = gi_dtype_size(array->dtype);
    for (int d = array->ndim - 1; d >= 0; d--) {
        if (array->shape[d] != 1 && array->strides[d] != step)
            return false;
        step *= array->shape[d];
    }
    return true;
}

bool gi_array_is_packed_on(const gi_array *array, int device) {
    return array->device == device && !(array->dtype & GI_UNALIGNED) &&
           gi_array_is_c_contiguous(array);
}

void gi_array_layout(gi_layout *layout, const gi_array *first, const gi_array *second, int leader) {
    gi_layout_start(layout);
    for (int d = first->ndim - 1; d >= 0; d--)
        gi_layout_add(layout, (gi_dim){first->shape[d],
                                       {first->strides[d], second ? second->strides[d] : 0}});
    gi_layout_sort(layout, leader);
    gi_layout_merge(layout);
}

void gi_array_split_complex(gi_array *array) {
    if (!gi_dtype_is_complex(array->dtype))
        return;
    array->dtype = gi_dtype_part(array->dtype);
    array->shape[array->ndim] = 2;
    array->strides[array->ndim++] = gi_dtype_size(array->dtype);
}

void gi_array_check_alignment(gi_array *array) {
    uintptr_t bits = (uintptr_t)array->data;
    for (int d = 0; d < array->ndim; d++)
        bits |= array->shape[d] > 1 ? (uintptr_t)array->strides[d] : 0;
    bool aligned = (bits & (gi_dtype_size(gi_dtype_part(array->dtype)) - 1)) == 0;
    array->dtype = aligned ? array->dtype & ~GI_UNALIGNED : array->dtype | GI_UNALIGNED;
}

int64_t gi_array_stored_bytes(const gi_array *array) {
    int64_t bytes = gi_dtype_size(array->dtype);
    for (int d = 0; d < array->ndim; d++)
        if (array->strides[d] != 0 || array->shape[d] == 0)
            bytes = saturated_product(bytes, array->shape[d]);
    return bytes;
}

void gi_array_slice(gi_array *array, int axis, int64_t first, int64_t end) {
    array->data += first * array->strides[axis];
    array->shape[axis] = end - first;
}

void gi_array_unbroadcast(gi_array *array) {
    for (int d = 0; d < array->ndim; d++)
        if (array->strides[d] == 0)
            array->shape[d] = gi_min(array->shape[d], 1);
}

bool gi_array_broadcast(gi_array *array, int ndim, const int64_t *shape) {
    int added = ndim - array->ndim;
    if (added < 0)
        return false;
    for (int d = added; d < ndim; d++)
        if (array->shape[d - added] != shape[d] && array->shape[d - added] != 1)
            return false;
    for (int d = ndim - 1; d >= 0; d--) {
        bool kept = d >= added && array->shape[d - added] == shape[d];
        array->strides[d] = kept ? array->strides[d - added] : 0;
        array->shape[d] = shape[d];
    }
    array->ndim = ndim;
    return true;
}

gi_extent gi_array_extent(const gi_array *array) {
    uintptr_t start = (uintptr_t)array->data;
    gi_extent extent = {array->device, start, start + gi_dtype_size(array->dtype)};
    for (int d = 0; d < array->ndim; d++) {
        if (array->shape[d] == 0)
            return (gi_extent){array->device, 0, 0};
        int64_t reach = (array->shape[d] - 1) * array->strides[d];
        *(reach < 0 ? &extent.low : &extent.high) += reach;
    }
    return extent;
}

bool gi_extents_overlap(gi_extent a, gi_extent b) {
    return a.device == b.device && a.low < b.high && b.low < a.high;
}
