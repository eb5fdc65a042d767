/* Gauss-Legendre rules of any size. */
#ifndef GI_GAUSS_H
#define GI_GAUSS_H

#include <stdint.h>

#define GI_GAUSS_MAX_NODES 10000000

/* Writes the n-point rule on [0, 1], ascending, in O(n) time, for 1 <= n <= GI_GAUSS_MAX_NODES.
 * Each node and weight has a relative error under 1e-15. */
void gi_gauss_legendre(int64_t n, double *nodes, double *weights);

#endif
