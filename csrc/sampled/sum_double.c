#define REAL double
#define SUM_ON_CPU gi_sum_on_cpu_double
#include "sampled/sum_loops.h"
