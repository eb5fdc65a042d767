#include "runtime/layout.h"

void gi_layout_start(gi_layout *layout) {
    layout->size = 1;
    layout->ndim = 0;
}

void gi_layout_add(gi_layout *layout, gi_dim dim) {
    if (dim.length == 1)
        return;
    layout->dim[layout->ndim++] = dim;
    layout->size *= dim.length;
}

static int64_t slowness(const gi_dim *dim, int operand) {
    return dim->stride[operand] ? gi_abs(dim->stride[operand]) : INT64_MAX;
}

void gi_layout_sort(gi_layout *layout, int operand) {
    for (int i = 1; i < layout->ndim; i++) {
        gi_dim dim = layout->dim[i];
        int j = i;
        for (; j > 0 && slowness(&layout->dim[j - 1], operand) > slowness(&dim, operand); j--)
            layout->dim[j] = layout->dim[j - 1];
        layout->dim[j] = dim;
    }
}

static bool continues(const gi_dim *fast, const gi_dim *slow) {
    for (int k = 0; k < GI_OPERANDS; k++)
        if (slow->stride[k] != fast->stride[k] * fast->length)
            return false;
    return true;
}

void gi_layout_merge(gi_layout *layout) {
    if (layout->ndim == 0)
        layout->dim[0] = (gi_dim){.length = 1};
    int last = 0;
    for (int d = 1; d < layout->ndim; d++) {
        if (continues(&layout->dim[last], &layout->dim[d]))
            layout->dim[last].length *= layout->dim[d].length;
        else
            layout->dim[++last] = layout->dim[d];
    }
    layout->ndim = last + 1;
}

void gi_layout_pack(gi_layout *layout, int operand, int64_t itemsize) {
    for (int d = 0; d < layout->ndim; d++) {
        layout->dim[d].stride[operand] = itemsize;
        itemsize *= layout->dim[d].length;
    }
}

bool gi_layout_is_packed(const gi_layout *layout, int operand, int64_t itemsize) {
    for (int d = 0; d < layout->ndim; d++) {
        if (layout->dim[d].length != 1 && layout->dim[d].stride[operand] != itemsize)
            return false;
        itemsize *= layout->dim[d].length;
    }
    return true;
}
