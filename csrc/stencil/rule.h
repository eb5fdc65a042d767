/* What the kernels of a user's rule are given, and how generated code describes the rule.
 *
 * A step runs the rule's stages in order, and each gives some fields new values. A plane is the
 * real or the imaginary part of a field, or of a grid that is only read; the fields' come first.
 *
 * gpuint/_codegen/emit_stencil.py writes the constants
 *     GI_GRID_DIMS, GI_STAGES, GI_PLANES, GI_FIELD_PLANES, GI_MOST_READS (of one stage)
 *     GI_FIRST_CVAL           the place among the numbers of the first plane's cval
 *     GI_REACH_X, _Y, _Z      the furthest that any stage reads
 *     GI_CELLS                in the run of a GPU's thread: see stencil/tiling.h
 *     GI_FUSED_CELLS          the same in stencil/fuse.cu
 * and the tables gi_planes, gi_reads and gi_stages. Then come stencil/cells.h and
 *     gi_rule(job, stage, step, cells, out)      out[plane * GI_LANES + l] is a new value */
#ifndef GI_STENCIL_RULE_H
#define GI_STENCIL_RULE_H

/* This gives gi_function_job a layout of its own, so a file that includes that header earlier must
 * define it too. */
#define GI_IS_RULE
#include "function/job.h"
#include "stencil/tiling.h"

enum { GI_FIRST_FIELD = 2 }; /* among a function's inputs */
enum { GI_MOST_FIELDS = GI_FUNCTION_INPUTS - GI_FIRST_FIELD, GI_MOST_RULE_STAGES = 16 };
enum { GI_FUSED_THREADS = 512, GI_FUSED_WIDTH = 64 };

typedef struct {
    int input;
    bool is_single;
    int step, part; /* in real numbers: to the next cell along x, which may be 0; and to its own */
} gi_plane;

typedef struct {
    int plane, offset[GI_GRID_AXES];
} gi_neighbour;

typedef struct {
    int first, count;           /* of its gi_reads */
    uint64_t changes;           /* a bit for each field */
    int reach[GI_GRID_AXES][2]; /* to each side */
} gi_stage;

typedef struct {
    gi_function_job function; /* a grid's input has the strides of y, z and the batch */
    char *to[GI_MOST_FIELDS]; /* for the new values, laid out as the old */
    gi_axis axis[GI_GRID_AXES];
    gi_tiling tiling;
    int64_t step;
    int stage;
    int steps, halo[2]; /* of a fused launch; and the cells that its tiles share, along x and y */
} gi_rule_job;

/* Copies some cells of each field to a row of its traces, by words of 4 bytes. */
typedef struct {
    const int64_t *cell;
    int64_t cells;
    int fields, words[GI_MOST_FIELDS];
    const uint32_t *from[GI_MOST_FIELDS];
    uint32_t *to[GI_MOST_FIELDS];
} gi_record_job;

GI_INLINE void gi_record_cell(const gi_record_job *job, int64_t k) {
    for (int f = 0; f < job->fields; f++)
        for (int w = 0; w < job->words[f]; w++)
            job->to[f][k * job->words[f] + w] = job->from[f][job->cell[k] * job->words[f] + w];
}

#endif
