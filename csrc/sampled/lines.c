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

/* Whether a kernel can read y and x as they are, given that float32 is enough or not. */
static bool is_native(const gi_lines *lines) {
    gi_dtype real = lines->single ? GI_FLOAT32 : GI_FLOAT64;
    return (lines->y_type == GI_FLOAT32 || lines->y_type == real) &&
           (lines->spacing == GI_EVEN || lines->x_type == real);
}

bool gi_lines_are_single(const gi_lines *lines) {
    return lines->single && is_native(lines);
}

gi_kernel gi_lines_kernel(const char *file, const gi_lines *lines, int steps, const char *more) {
    static const char *const names[] = {"GI_EVEN_STEPS", "GI_SHARED_STEPS", "GI_OWN_STEPS"};
    return gi_kernel_variant(file, "SAMPLE=%s REAL=%s STEPS=%s %s",
                             gi_dtype_variant(is_native(lines) ? lines->y_type : GI_ANY),
                             gi_lines_are_single(lines) ? "float" : "double", names[steps], more);
}
