#define REAL float
#define TASK gi_sum_task_float
#include "sampled/sum_loops.h"
