#include "sampled/sum_cpu.h"

enum {
    PIECE_SAMPLES = 1 << 17, /* enough to hide waking a thread */
    SHORT_AXIS = 32,         /* below this, adding up SIMD lanes would cost more than they save */
    MOST_PARTIAL_SUMS = 1 << 20,
    CACHE_BYTES = 16 << 10,
};

static void arrange(const gi_sum *sum, gi_sum_pieces *pieces) {
    const gi_layout *outputs = &sum->outputs;
    int64_t interleaved = gi_sum_interleaved(sum);
    bool grouped = interleaved > 1 && outputs->dim[0].length < GI_SUM_NARROW;
    pieces->sum = sum;
    pieces->group = grouped ? outputs->dim[0] : (gi_dim){.length = 1};
    gi_layout_start(&pieces->groups);
    for (int d = grouped; d < outputs->ndim; d++)
        gi_layout_add(&pieces->groups, outputs->dim[d]);
    gi_layout_merge(&pieces->groups);
    pieces->along = sum->n >= SHORT_AXIS && interleaved == pieces->group.length;

    /* Short rows are crossed several times, so a run of them must stay in the cache. */
    int64_t stride = gi_max(gi_abs(pieces->groups.dim[0].stride[GI_Y]), 1);
    int64_t run = GI_SUM_RUN / pieces->group.length;
    if (pieces->along)
        run = gi_min(run, gi_max(16, PIECE_SAMPLES / sum->n));
    else
        run = gi_min(run, gi_max(GI_SUM_NARROW, CACHE_BYTES / stride));
    pieces->run = gi_min(run, pieces->groups.dim[0].length);
    int64_t run_samples = pieces->run * pieces->group.length * gi_max(sum->n, 1);
    pieces->tile = pieces->run * gi_max(1, PIECE_SAMPLES / run_samples);
    pieces->tiles = gi_ceil_div(pieces->groups.size, pieces->tile);
}

void gi_sum_plan_cpu(gi_sum *sum) {
    sum->span = PIECE_SAMPLES;
    if (sum->n <= PIECE_SAMPLES / sum->outputs.size)
        return;
    gi_sum_pieces pieces;
    arrange(sum, &pieces);
    /* A part's sums should be few beside its samples, and all parts' together should be bounded. */
    int64_t span = gi_max(256, PIECE_SAMPLES / (pieces.run * pieces.group.length));
    int64_t parts = gi_min(sum->n / span, MOST_PARTIAL_SUMS / sum->outputs.size);
    parts = pieces.tiles >= 256 && sum->n <= PIECE_SAMPLES ? 1 : gi_max(parts, 1);
    sum->span = gi_ceil_div(sum->n, parts * 32) * 32;
}

gi_status gi_sum_on_cpu(const gi_sum *sum) {
    gi_sum_pieces pieces;
    arrange(sum, &pieces);
    gi_task task = sum->single ? gi_sum_task_float() : gi_sum_task_double();
    return gi_parallel_for(task, &pieces, pieces.tiles * sum->parts);
}
