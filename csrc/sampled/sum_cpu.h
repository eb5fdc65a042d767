/* How a weighted sum is cut into pieces for the CPU's threads. */
#ifndef GI_SUM_CPU_H
#define GI_SUM_CPU_H

#include "runtime/threads.h"
#include "sampled/sum.h"

enum {
    GI_SUM_RUN = 2048,   /* the most outputs that are summed together */
    GI_SUM_BLOCK = 2048, /* the most weights that are computed together */
    GI_SUM_NARROW = 16,  /* fewer neighbouring outputs than this make a group */
};

/* A piece is one part of the axis, for `tile` consecutive elements of `groups`. */
typedef struct {
    const gi_sum *sum;
    gi_dim group;     /* a few interleaved outputs (a complex number's parts), or just one */
    gi_layout groups; /* the remaining dimensions of the outputs */
    bool along;       /* whether SIMD lanes run along the axis, or across the outputs */
    int64_t run;      /* groups that are summed together */
    int64_t tile, tiles;
} gi_sum_pieces;

gi_task gi_sum_task_float(void);
gi_task gi_sum_task_double(void);

#endif
