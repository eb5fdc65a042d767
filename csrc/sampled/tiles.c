#include "sampled/tiles.h"

enum {
    PIECE_SAMPLES = 1 << 17, /* enough to hide waking a thread */
    SHORT_LINE = 20,         /* below this, adding up SIMD lanes would cost more than they save */
    MOST_PARTIAL_SUMS = 1 << 20,
    CACHE_BYTES = 16 << 10,
};

int64_t gi_tiles_arrange(gi_tiles *tiles, const gi_lines *lines) {
    const gi_layout *layout = &lines->layout;
    int64_t interleaved = gi_lines_interleaved(lines);
    bool grouped = interleaved > 1 && layout->dim[0].length < GI_NARROW;
    tiles->lines = lines;
    tiles->group = grouped ? layout->dim[0] : (gi_dim){.length = 1};
    gi_layout_start(&tiles->groups);
    for (int d = grouped; d < layout->ndim; d++)
        gi_layout_add(&tiles->groups, layout->dim[d]);
    gi_layout_merge(&tiles->groups);
    tiles->along = lines->n >= SHORT_LINE && interleaved == tiles->group.length;

    /* Short rows are crossed several times, so a run of them must stay in the cache. */
    int64_t stride = gi_max(gi_abs(tiles->groups.dim[0].stride[GI_Y]), 1);
    int64_t run = gi_max(GI_NARROW, tiles->along ? PIECE_SAMPLES / lines->n : CACHE_BYTES / stride);
    tiles->run =
        gi_min(gi_min(run, GI_RUN_LINES / tiles->group.length), tiles->groups.dim[0].length);
    int64_t run_samples = tiles->run * tiles->group.length * gi_max(lines->n, 1);
    tiles->tile = tiles->run * gi_max(1, PIECE_SAMPLES / run_samples);
    tiles->tiles = gi_ceil_div(tiles->groups.size, tiles->tile);
    return tiles->tiles * lines->parts;
}

int64_t gi_tiles_choose_span(const gi_lines *lines) {
    if (lines->n <= PIECE_SAMPLES / lines->layout.size)
        return PIECE_SAMPLES;
    gi_tiles tiles;
    gi_tiles_arrange(&tiles, lines);
    if (tiles.tiles >= 128 && lines->n <= PIECE_SAMPLES)
        return PIECE_SAMPLES;
    /* A part's sums should be few beside its samples, and all parts' together should be bounded. */
    int64_t span = gi_max(256, PIECE_SAMPLES / (tiles.run * tiles.group.length));
    int64_t parts = gi_max(1, gi_min(lines->n / span, MOST_PARTIAL_SUMS / lines->layout.size));
    return gi_ceil_div(lines->n, parts * 32) * 32;
}
