#define REAL double
#define TASK gi_sum_task_double
#include "sampled/sum_loops.h"
