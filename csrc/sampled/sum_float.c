#define REAL float
#define SUM_ON_CPU gi_sum_on_cpu_float
#include "sampled/sum_loops.h"
