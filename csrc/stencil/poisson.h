/* Multigrid for -laplacian(u) = rhs. An edge is fixed, reflects or wraps. */
#ifndef GI_STENCIL_POISSON_H
#define GI_STENCIL_POISSON_H

#include "stencil/stencil.h"

typedef struct {
    gi_array rhs, start; /* of the result's shape */
    gi_array out;
    int axes; /* the last ones; the others are a batch */
    int mode[GI_GRID_AXES][2];
    double dx[GI_GRID_AXES], rtol;
    double rhs_ulp; /* of the type in which rhs was made */
    int64_t cycles;
    double *residual; /* on the host, for each of the batch, like the next. Both start at 0. */
    int *status;
} gi_poisson;

gi_status gi_poisson_solve(gi_call *call, gi_poisson *problem);

#endif
