#define REAL float
#define SLICE_TASK gi_slice_task_float
#include "stencil/multigrid_loops.h"
