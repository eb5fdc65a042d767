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

bool gi_lines_are_native(const gi_lines *lines) {
    gi_dtype real = lines->single ? GI_FLOAT32 : GI_FLOAT64;
    return (lines->y_type == GI_FLOAT32 || lines->y_type == real) &&
           (lines->spacing == GI_EVEN || lines->x_type == real);
}

bool gi_lines_are_single(const gi_lines *lines) {
    return lines->single && gi_lines_are_native(lines);
}

const char *gi_steps_variant(int steps) {
    static const char *const names[] = {"GI_EVEN_STEPS", "GI_SHARED_STEPS", "GI_OWN_STEPS"};
    return names[steps];
}
