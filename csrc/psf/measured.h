/* A measured pupil between its samples: a bicubic spline on the square about the unit disc. */
#ifndef GI_MEASURED_H
#define GI_MEASURED_H

#include "maths/complex.h"

typedef struct {
    const gi_complex *coefficients; /* of B-splines, in C order, with the axis in their middle */
    int64_t side;
    double radius; /* of the pupil, in samples: at most side / 2 - 2 */
} gi_measured_pupil;

/* Gives its values at `count` points, whose rho is from 0 to 1. */
void gi_measured_pupil_read(const gi_measured_pupil *pupil, const double *rho, const double *phi,
                            int64_t count, gi_complex *values);

#endif
