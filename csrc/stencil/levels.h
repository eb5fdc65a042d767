/* The hierarchy of levels for a multigrid cycle, and the running of its passes. */
#ifndef GI_STENCIL_LEVELS_H
#define GI_STENCIL_LEVELS_H

#include "runtime/threads.h"
#include "stencil/multigrid.h"

enum { GI_MOST_LEVELS = 72 }; /* each about halves the cells */

typedef struct {
    gi_multigrid job;
    int device;
    bool uses_floats;    /* whether REAL is float */
    bool is_singular;    /* whether no edge is fixed */
    double inverse_norm; /* bounds the largest error over the largest residual */
    int levels;
    gi_level level[GI_MOST_LEVELS];
    const gi_level *level_on_device;
} gi_hierarchy;

/* Plans the levels for the free cells of a grid, and sets the job's `share`, `buffer` and
 * `grid_size`. */
void gi_hierarchy_plan(gi_hierarchy *hierarchy, const gi_axis axis[GI_GRID_AXES],
                       const double dx[GI_GRID_AXES]);

/* Runs a pass that comes before GI_RESTRICT. */
gi_status gi_hierarchy_pass(const gi_hierarchy *hierarchy, int pass);

/* Corrects u for the residual that is stored, and then runs GI_RESIDUAL again. */
gi_status gi_hierarchy_cycle(const gi_hierarchy *hierarchy);

/* A pass over a box of one grid, on the CPU. The box is a slice of the level that is written, and
 * the task is given that slice's number. */
typedef struct {
    const gi_multigrid *job;
    const gi_level *level;
    int pass;
    int64_t grid;
    int64_t first_row, end_row; /* the rows to do, modulo their count; all if these are 0 */
} gi_slice_job;

gi_task gi_slice_task_float(void);
gi_task gi_slice_task_double(void);

#endif
