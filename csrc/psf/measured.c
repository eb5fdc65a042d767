#include "psf/measured.h"

#include "maths/elementary.h"

/* Gives the weights of the four B-splines that reach a coordinate, and returns the first's index.
 */
static inline int64_t weigh(const gi_measured_pupil *pupil, double coordinate, double weight[4]) {
    double at = coordinate * pupil->radius + (double)(pupil->side - 1) / 2;
    int64_t cell = (int64_t)at;
    double t = at - (double)cell, u = 1 - t;
    weight[0] = u * u * u * (1.0 / 6);
    weight[1] = 2.0 / 3 - t * t * (1 - t / 2);
    weight[2] = 2.0 / 3 - u * u * (1 - u / 2);
    weight[3] = t * t * t * (1.0 / 6);
    return cell - 1;
}

void gi_measured_pupil_read(const gi_measured_pupil *pupil, const double *rho, const double *phi,
                            int64_t count, gi_complex *values) {
    for (int64_t k = 0; k < count; k++) {
        gi_complex point = gi_complex_scale(gi_cis(phi[k]), rho[k]), sum = {0, 0};
        double across[4], down[4];
        const gi_complex *row = pupil->coefficients + weigh(pupil, point.im, down) * pupil->side +
                                weigh(pupil, point.re, across);
        for (int i = 0; i < 4; i++, row += pupil->side) {
            gi_complex along = {0, 0};
            for (int j = 0; j < 4; j++)
                along = gi_complex_add(along, gi_complex_scale(row[j], across[j]));
            sum = gi_complex_add(sum, gi_complex_scale(along, down[i]));
        }
        values[k] = sum;
    }
}
