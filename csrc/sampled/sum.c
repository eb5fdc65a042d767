#include "sampled/sum.h"

int64_t gi_sum_interleaved(const gi_sum *sum) {
    int64_t count = 1;
    for (int d = 0; d < sum->outputs.ndim; d++) {
        const gi_dim *dim = &sum->outputs.dim[d];
        if (dim->stride[GI_Y] != 0 && gi_abs(dim->stride[GI_Y]) < gi_abs(sum->y_step))
            count *= dim->length;
    }
    return count;
}

static gi_status sum_parts(gi_call *call, const gi_sum *sum, gi_sum_block block) {
    return call->device == GI_CPU ? gi_sum_on_cpu(sum) : gi_sum_on_gpu(sum, call->device, block);
}

gi_status gi_sum_run(gi_call *call, gi_sum *sum) {
    gi_layout_sort(&sum->outputs, GI_Y);
    gi_layout_merge(&sum->outputs);
    sum->x_varies = false;
    for (int d = 0; d < sum->outputs.ndim; d++)
        sum->x_varies |= sum->outputs.dim[d].stride[GI_X] != 0;

    gi_sum_block block = {0};
    if (call->device == GI_CPU)
        gi_sum_plan_cpu(sum);
    else
        gi_sum_plan_gpu(sum, call->device, &block);
    sum->parts = gi_max(1, gi_ceil_div(sum->n, sum->span));
    sum->part_step = sum->outputs.size * (int64_t)sizeof(double);
    if (sum->parts == 1)
        return sum_parts(call, sum, block);

    /* The parts' sums go to scratch, and are the samples of a second sum whose weights are 1. */
    int mark = call->borrowed;
    void *scratch;
    GI_TRY(gi_call_scratch(call, call->device, sum->parts * sum->part_step, &scratch));
    gi_sum total = {.y = scratch,
                    .y_type = GI_FLOAT64,
                    .out = sum->out,
                    .out_type = sum->out_type,
                    .inner = 1,
                    .edge = 1,
                    .n = sum->parts,
                    .y_step = sum->part_step,
                    .outputs = sum->outputs};
    gi_layout_pack(&total.outputs, GI_Y, sizeof(double));
    gi_layout_pack(&total.outputs, GI_X, 0);
    gi_layout_pack(&sum->outputs, GI_OUT, sizeof(double));
    sum->out = scratch;
    sum->out_type = GI_FLOAT64;
    GI_TRY(sum_parts(call, sum, block));
    GI_TRY(gi_sum_run(call, &total));
    gi_call_release(call, mark);
    return GI_OK;
}
