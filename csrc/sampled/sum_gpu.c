/* Arranges weighted_sum.cu's threads for a layout. */
#include <stdio.h>

#include "maths/warp.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "sampled/sum.h"

static int64_t power_of_two_below(int64_t n) {
    return (int64_t)1 << (63 - __builtin_clzll(gi_max(n, 1)));
}

static int64_t power_of_two_above(int64_t n) {
    return power_of_two_below(2 * n - 1);
}

void gi_sum_plan_gpu(gi_sum *sum, int device, gi_sum_block *block) {
    int64_t outputs = sum->outputs.size, interleaved = gi_sum_interleaved(sum);
    int64_t lanes = gi_min(interleaved, GI_WARP);
    block->outputs_each = !sum->x_varies && outputs >= 4 * lanes ? 4 : 1;
    int64_t batch = GI_SUM_BATCH(block->outputs_each);

    /* Deep enough for a warp to read whole sectors, if a thread still gets a batch; deeper if it
     * gets several, or if there are too few outputs to fill a block. */
    int64_t depth = gi_max(gi_min(power_of_two_above(gi_ceil_div(sum->n, batch)),
                                  power_of_two_above(gi_ceil_div(16, lanes))),
                           power_of_two_below(sum->n / (4 * batch)));
    depth = gi_max(depth, power_of_two_below(GI_SUM_THREADS * block->outputs_each / outputs));
    depth = gi_min(depth, power_of_two_below(GI_SUM_THREADS / lanes));
    int64_t width = GI_SUM_THREADS / depth;
    block->depth = (int)depth;
    block->lanes = (int)(interleaved > lanes ? width : lanes);
    block->rows = (int)(width / block->lanes);
    block->tiles = gi_ceil_div(outputs, (int64_t)block->lanes * block->rows * block->outputs_each);

    /* Cut the axis until there are several waves of blocks, so that the last one matters little. */
    int64_t wanted = 32 * (int64_t)gi_gpu_describe(device)->multiprocessors;
    int64_t round = depth * batch, parts = gi_max(1, wanted / block->tiles);
    sum->span = round * gi_max(gi_ceil_div(sum->n, parts * round), 8);
}

gi_status gi_sum_on_gpu(const gi_sum *sum, int device, gi_sum_block block) {
    gi_kernel kernel = {.file = "sampled/weighted_sum.cu"};
    snprintf(kernel.variant, sizeof kernel.variant, "SAMPLE=%s COORDINATE=%s REAL=%s OUTPUTS=%d",
             gi_dtype_variant(sum->y_type), sum->x ? gi_dtype_variant(sum->x_type) : "EVEN",
             sum->single ? "float" : "double", block.outputs_each);
    gi_sum_launch launch = {block, *sum};
    return gi_kernel_launch(device, &kernel, block.tiles * sum->parts,
                            block.lanes * block.depth * block.rows, &launch);
}
