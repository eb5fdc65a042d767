/* Shapes the window for a layout, and launches its two kernels. */
#include "sampled/window.h"

#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "sampled/scan.h"
#include "sampled/sum.h"

/* Takes the window's two dimensions out of the layout. */
static void take_dimensions(gi_window *window, gi_layout *rest, const gi_lines *lines) {
    const gi_layout *layout = &lines->layout;
    const gi_dim none = {.length = 1};
    int d = 0;
    window->lane = gi_lines_interleaved(lines) > 1 ? layout->dim[d++] : none;
    window->row = d < layout->ndim ? layout->dim[d++] : none;
    gi_layout_start(rest);
    for (; d < layout->ndim; d++)
        gi_layout_add(rest, layout->dim[d]);
    gi_layout_merge(rest);
}

/* The space between lines that sends a warp's lanes to different banks of shared memory. */
static int choose_padding(const gi_window *window) {
    int banks = 128 / window->slot_size, length = 1 << window->step_bits;
    if (window->lane_bits == 0 || window->step_bits <= window->item_bits)
        return 0;
    int wanted = banks >> window->lane_bits;
    int padding = (wanted - length - (length >> window->item_bits)) & (banks - 1);
    bool fits = padding << (window->lane_bits + window->row_bits) <= GI_WINDOW_PADDING;
    return wanted > 1 && fits ? padding : 1;
}

static void plan(gi_window_launch *launch, const gi_lines *lines) {
    gi_window *window = &launch->window;
    launch->lines = *lines;
    launch->terms = lines->n - 1;
    launch->nodes = NULL;
    launch->rounds_ahead = 0;
    take_dimensions(window, &launch->lines.layout, lines);

    /* First a warp's width of lanes, and rows enough for an x to be shared. */
    int all_lanes = gi_ceil_log2(window->lane.length);
    int across = (int)gi_min(all_lanes, 5);
    bool shares = window->lane.stride[GI_X] == 0 && window->row.stride[GI_X] == 0;
    if (lines->spacing != GI_EVEN && shares)
        across = (int)gi_max(across, gi_min(all_lanes + gi_ceil_log2(window->row.length), 3));
    launch->steps = lines->spacing == GI_EVEN ? GI_EVEN_STEPS
                    : shares && across >= 2   ? GI_SHARED_STEPS
                                              : GI_OWN_STEPS;
    window->slot_size = gi_lines_are_single(lines) ? 4 : 8;
    int items = GI_WINDOW_ITEMS(window->slot_size, launch->steps);
    window->item_bits = gi_floor_log2(items);

    /* Then steps, more lanes and rows. Lines that share a thread keep their last sample too. */
    int bits = window->item_bits + gi_floor_log2(GI_WINDOW_THREADS);
    int64_t length = launch->terms < items ? gi_max(lines->n, 2) : launch->terms;
    window->step_bits = (int)gi_min(gi_ceil_log2(length), bits - across);
    window->lane_bits = (int)gi_min(all_lanes, bits - window->step_bits);
    window->row_bits = bits - window->step_bits - window->lane_bits;
    GI_ASSUME(window->step_bits >= 1 && window->lane_bits >= 0 && window->row_bits >= 0);
    window->padding = choose_padding(window);

    launch->lane_columns = gi_ceil_div(window->lane.length, 1 << window->lane_bits);
    launch->row_columns = gi_ceil_div(window->row.length, 1 << window->row_bits);
    launch->columns = launch->lines.layout.size * launch->lane_columns * launch->row_columns;
    launch->rounds = launch->rounds_each = gi_ceil_div(launch->terms, 1 << window->step_bits);
}

static gi_status launch_kernel(int device, const char *file, gi_window_launch *launch) {
    const gi_lines *lines = &launch->lines;
    for (int b = 0; b < 1 << launch->window.item_bits; b++)
        launch->item[b] = gi_window_locate(&launch->window, lines, b * GI_WINDOW_THREADS);
    const gi_kernel kernel = gi_kernel_variant(
        file, "SAMPLE=%s REAL=%s STEPS=%s RULE=%s",
        gi_dtype_variant(gi_lines_are_native(lines) ? lines->y_type : GI_ANY),
        gi_lines_are_single(lines) ? "float" : "double", gi_steps_variant(launch->steps),
        lines->rule == GI_SIMPSON ? "GI_SIMPSON" : "GI_TRAPEZOID");
    int64_t blocks = launch->columns * gi_ceil_div(launch->rounds, launch->rounds_each);
    return gi_kernel_launch(device, &kernel, blocks, GI_WINDOW_THREADS, launch);
}

void gi_window_plan(gi_lines *lines, int device) {
    gi_window_launch launch;
    plan(&launch, lines);
    /* Lines are cut until there are several waves of blocks, so that the last matters little. */
    int64_t wanted = 32 * (int64_t)gi_gpu_describe(device)->multiprocessors;
    int64_t rounds =
        gi_ceil_div(launch.rounds, 3 * launch.columns >= wanted ? 1 : wanted / launch.columns);
    lines->span = gi_max(rounds, 2);
    lines->parts = gi_ceil_div(launch.rounds, lines->span);
}

gi_status gi_window_sum(const gi_lines *lines, int device) {
    gi_window_launch launch;
    plan(&launch, lines);
    launch.rounds_each = lines->span;
    return launch_kernel(device, "sampled/total.cu", &launch);
}

static gi_status prepare_nodes(gi_call *call, gi_window_launch *launch) {
    const gi_window *window = &launch->window;
    int radix_bits = (int)gi_min(window->step_bits - window->item_bits, 5);
    launch->nodes_per_line = 0;
    for (int64_t level = launch->rounds; level > 0; level >>= radix_bits)
        launch->nodes_per_line += level;
    int64_t lines = (int64_t)launch->columns << (window->lane_bits + window->row_bits);
    int64_t bytes = (1 + lines * launch->nodes_per_line) * sizeof *launch->nodes;
    void *nodes;
    GI_TRY(gi_call_scratch(call, call->device, bytes, &nodes));
    launch->nodes = nodes;
    launch->rounds_each = 1;
    /* Blocks wait for each other, so each prefetches for a later one: as far ahead as the L2 cache
     * holds with ease. */
    int64_t blocks_ahead = gi_gpu_describe(call->device)->cache / 8 / (32 << 10);
    launch->rounds_ahead = (blocks_ahead + launch->columns / 2) / launch->columns;
    return gi_memory_fill(call->device, nodes, 0xff, bytes);
}

gi_status gi_scan_on_gpu(gi_call *call, const gi_lines *lines) {
    gi_window_launch launch;
    plan(&launch, lines);
    int64_t enough = 12 * (int64_t)gi_gpu_describe(call->device)->multiprocessors;
    if (launch.rounds > 1 && launch.columns < enough)
        GI_TRY(prepare_nodes(call, &launch));
    return launch_kernel(call->device, "sampled/running_sum.cu", &launch);
}
