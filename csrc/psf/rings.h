/* A microscope's pupil as the rings of a quadrature rule. Lengths are micrometres.
 *
 * A ray keeps s = n sin(angle) through every layer, and has w = sqrt(n^2 - s^2) in each. The field
 * of order m at the optical radius v = 2 pi NA r / wvl is the sum over rings of
 *
 *     amplitude[m]  J_m(v height)  exp(i (defocus per_defocus + depth per_depth)).
 *
 * Phases are taken from that of the ray along the axis, so they stay small. */
#ifndef GI_RINGS_H
#define GI_RINGS_H

#include "maths/complex.h"

typedef struct {
    double height; /* s / NA */
    double per_defocus;
    gi_complex per_depth; /* complex where the ray is evanescent in the sample */
    gi_complex amplitude[3];
} gi_ring;

typedef struct {
    double defocus, depth; /* z - pz, and pz */
} gi_plane;

#ifndef __CUDACC_RTC__

#include "runtime/error.h"

enum { GI_MOST_RINGS = 1 << 14 };

/* The sample, the coverslip and the immersion; a 0 marks what the objective was designed for. All
 * are positive, or 0 for a thickness, and NA is below ni, ni0 and ng0. */
typedef struct {
    double NA, wvl, ns, ni, ni0, ng, ng0, tg, tg0, ti0;
} gi_layers;

/* What a rule must serve. */
typedef struct {
    double v;
    gi_plane low, high;
    const double *breaks; /* ascending heights at which a mask jumps */
    int break_count;
    /* Whether a segment's nodes must fix the integrand as a polynomial, and not only its integral,
     * so that any mask can multiply it. */
    bool is_interpolating;
} gi_reach;

/* Gives the rule's count of rings, and writes them unless `rings` is NULL. A scalar model has only
 * the first amplitude. With `by_ns`, the amplitudes and per_depth are their derivatives by ns. */
gi_status gi_pupil_rule(const gi_layers *layers, const gi_reach *reach, bool is_vectorial,
                        bool by_ns, gi_ring *rings, int *count);

#endif
#endif
