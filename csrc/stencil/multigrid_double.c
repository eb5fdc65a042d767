#define REAL double
#define SLICE_TASK gi_slice_task_double
#include "stencil/multigrid_loops.h"
