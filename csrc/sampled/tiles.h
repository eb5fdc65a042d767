/* How lines are cut into pieces for the CPU's threads, for sums and scans alike. */
#ifndef GI_TILES_H
#define GI_TILES_H

#include "sampled/lines.h"

enum {
    GI_RUN_LINES = 2048, /* the most that are worked on together */
    GI_NARROW = 16,      /* fewer interleaved lines than this make a group */
};

/* A piece is one part of the lines in `tile` consecutive groups. */
typedef struct {
    const gi_lines *lines;
    gi_dim group;     /* a few interleaved lines (a complex number's parts), or just one */
    gi_layout groups; /* the layout's other dimensions */
    bool along;       /* whether SIMD lanes should run along the lines, or across them */
    int64_t run;      /* the most groups in a run */
    int64_t tile, tiles;
} gi_tiles;

/* `count` evenly spaced groups, which are worked on together. */
typedef struct {
    int64_t part, first, end; /* of the lines */
    int64_t index, count;     /* of the groups */
    int64_t offset[GI_OPERANDS];
    int64_t last_index;
} gi_run;

/* An even span, chosen from shapes and strides alone so that results repeat. */
int64_t gi_tiles_choose_span(const gi_lines *lines);

/* Returns the number of pieces. */
int64_t gi_tiles_arrange(gi_tiles *tiles, const gi_lines *lines);

/* for (gi_run run = gi_run_start(tiles, piece, length); gi_run_next(tiles, &run);) */
GI_INLINE gi_run gi_run_start(const gi_tiles *tiles, int64_t piece, int64_t length) {
    gi_run run = {.part = piece / tiles->tiles, .index = piece % tiles->tiles * tiles->tile};
    run.first = run.part * tiles->lines->span;
    run.end = gi_min(run.first + tiles->lines->span, length);
    run.last_index = gi_min(run.index + tiles->tile, tiles->groups.size);
    return run;
}

GI_INLINE bool gi_run_next(const gi_tiles *tiles, gi_run *run) {
    run->index += run->count;
    if (run->index >= run->last_index)
        return false;
    int64_t evenly = gi_layout_run(&tiles->groups, run->index, run->last_index, run->offset);
    run->count = gi_min(evenly, tiles->run);
    return true;
}

/* Where line g of the run's group j starts, in one operand. */
GI_INLINE int64_t gi_run_offset(const gi_tiles *tiles, const gi_run *run, int operand, int64_t j,
                                int64_t g) {
    return run->offset[operand] + j * tiles->groups.dim[0].stride[operand] +
           g * tiles->group.stride[operand];
}

#endif
