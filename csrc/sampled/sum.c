#include "sampled/sum.h"

#include "sampled/tiles.h"

static gi_status sum_parts(gi_call *call, const gi_lines *lines) {
    if (call->device != GI_CPU)
        return (lines->rule == GI_SIMPSON ? gi_window_sum : gi_weighted_sum)(lines, call->device);
    /* Simpson's weights for uneven steps can be large and cancel, which float32 would not bear. */
    bool cancels = lines->rule == GI_SIMPSON && lines->spacing != GI_EVEN;
    return lines->single && !cancels ? gi_sum_on_cpu_float(lines) : gi_sum_on_cpu_double(lines);
}

gi_status gi_sum(gi_call *call, gi_lines *lines) {
    if (call->device == GI_CPU) {
        lines->span = gi_tiles_choose_span(lines);
        lines->parts = gi_ceil_div(lines->n, lines->span);
    } else {
        (lines->rule == GI_SIMPSON ? gi_window_plan : gi_weighted_plan)(lines, call->device);
    }
    lines->out_step = lines->layout.size * (int64_t)sizeof(double);
    if (lines->parts == 1)
        return sum_parts(call, lines);

    /* The parts' sums go to scratch, and are the samples of a second sum. */
    void *scratch;
    GI_TRY(gi_call_scratch(call, call->device, lines->parts * lines->out_step, &scratch));
    gi_lines total = {.y = scratch,
                      .x = scratch,
                      .y_type = GI_FLOAT64,
                      .out = lines->out,
                      .out_type = lines->out_type,
                      .rule = GI_PLAIN_SUM,
                      .n = lines->parts,
                      .y_step = lines->out_step,
                      .layout = lines->layout};
    gi_layout_pack(&total.layout, GI_Y, sizeof(double));
    gi_layout_pack(&total.layout, GI_X, 0);
    gi_lines_order(&total);
    gi_layout_pack(&lines->layout, GI_OUT, sizeof(double));
    lines->out = scratch;
    lines->out_type = GI_FLOAT64;
    GI_TRY(sum_parts(call, lines));
    return gi_sum(call, &total);
}
