/* Microscope point-spread functions. Lengths are micrometres. */
#ifndef GI_PSF_H
#define GI_PSF_H

#include "runtime/call.h"

typedef struct {
    double NA, wvl, ni, magnification, f_obj; /* all positive and finite, with NA < ni */
} gi_optics;

/* The scalar Debye field of each source at each camera point, within `tol` of the in-focus peak.
 *
 * `x` and `y` are real and have one shape. `sources` is real, of shape (count, 3). `out` is
 * complex, and holds count times that shape in C order. With `has_gradient` it holds four times
 * that: the field, and its derivatives by the three coordinates of its source. The arguments are
 * used up. */
gi_status gi_debye(gi_call *call, const gi_optics *optics, double tol, gi_array *x, gi_array *y,
                   gi_array *sources, bool has_gradient, gi_array *out);

#endif
