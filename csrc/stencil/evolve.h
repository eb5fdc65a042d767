/* Stepping fields by a user's rule. */
#ifndef GI_STENCIL_EVOLVE_H
#define GI_STENCIL_EVOLVE_H

#include "runtime/call.h"
#include "stencil/rule.h"

enum { GI_AS_IT_IS = -1 };

typedef struct {
    int program;
    double seconds; /* of a cell's whole step on one core, roughly */
    int dims, fields, inputs;
    int64_t steps;
    int64_t every; /* the steps from one snapshot to the next, or 0 */

    /* Fields and grids have one shape, and are read as `dtype`. An absent one has no data. */
    gi_array input[GI_FUNCTION_INPUTS];
    gi_dtype dtype[GI_FUNCTION_INPUTS]; /* or GI_AS_IT_IS, for whole data */
    int is_uniform[GI_FUNCTION_INPUTS]; /* whether one value is read for all of a row */
    gi_array out[2 * GI_MOST_FIELDS];   /* the fields or their snapshots, and then any traces */
    gi_array recorded; /* the cells' places in C order, as int64; or without data */

    int stages;
    uint64_t changes[GI_MOST_RULE_STAGES]; /* a bit for each field */
    int reach[GI_GRID_AXES];               /* the furthest of any stage */
    int cells, fused_cells; /* as in the program; the second is 0 if it cannot fuse */
    int spread[2];          /* of a whole step, along x and y */
    gi_rule_job job;        /* with its numbers and modes */
} gi_evolution;

gi_status gi_evolve(gi_call *call, gi_evolution *problem);

/* For evolve_cpu.c. A level is one stage of one step. An interval is the steps up to the next
 * snapshot, or all that are left. */

/* In an interval, a field's values alternate between two buffers, and end in the first. */
typedef struct {
    const char *start;
    char *buffer[2];
    int flips;          /* in a step, or in a fused launch */
    int64_t version;    /* the last */
    void *spare, *work; /* scratch, once needed: the second buffer, and a first that is no result */
} gi_field;

typedef struct {
    gi_call *call;
    const gi_evolution *problem;
    int64_t size;       /* the cells of a field, with its batch */
    int64_t first, end; /* the steps of this interval */
    gi_field field[GI_MOST_FIELDS];
    gi_rule_job job;
    gi_record_job record;
} gi_stepper;

/* Sets the job's step, its stage, and where its fields are. */
void gi_stepper_aim(const gi_stepper *stepper, int64_t level, gi_rule_job *job);

/* Records the cells after a step, if that is wanted. */
gi_status gi_stepper_record(gi_stepper *stepper, int64_t step);

/* Runs the present interval. */
gi_status gi_evolve_on_cpu(gi_stepper *stepper);

#endif
