/* Quasi-Monte Carlo. */
#ifndef GI_QMC_H
#define GI_QMC_H

#include "runtime/call.h"

/* How many points of the unscrambled 2-D Sobol sequence, from index `first` up to `end`, have
 * x^2 + y^2 < 1, decided exactly. `first` is a multiple of 256, and `end` is at most 2^62. */
gi_status gi_qmc_count_inside(gi_call *call, int64_t first, int64_t end, uint64_t *inside);

#endif
