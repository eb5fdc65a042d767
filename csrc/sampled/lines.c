#include "sampled/lines.h"

void gi_lines_order(gi_lines *lines) {
    gi_layout_sort(&lines->layout, GI_Y);
    gi_layout_merge(&lines->layout);
}

int64_t gi_lines_interleaved(const gi_lines *lines) {
    int64_t count = 1;
    for (int d = 0; d < lines->layout.ndim; d++) {
        const gi_dim *dim = &lines->layout.dim[d];
        if (dim->stride[GI_Y] != 0 && gi_abs(dim->stride[GI_Y]) < gi_abs(lines->y_step))
            count *= dim->length;
    }
    return count;
}
