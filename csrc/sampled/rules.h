/* The rules' formulas, in the precision REAL, which the including file defines.
 *
 * Two intervals h and g that share an end have no parabola if either is empty, or if the second
 * comes back to where the first began. Both then get the trapezoidal rule. */
#ifndef GI_RULES_H
#define GI_RULES_H

#include "sampled/lines.h"

enum { GI_SINGLE = sizeof(REAL) == 4 };

/* A GPU's exact division branches, and takes four times as long as these, which are within two
 * units of rounding. */
GI_INLINE REAL gi_ratio(REAL a, REAL b) {
#ifdef __CUDACC__
    if (GI_SINGLE) {
        float inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"((float)b));
        return a * inverse;
    }
    double inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"((double)b)); /* to 20 bits */
    double error = 1 - b * inverse;
    return (REAL)(a * (inverse + inverse * (error + error * error)));
#else
    return a / b;
#endif
}

GI_INLINE REAL gi_size(REAL h) {
    return GI_SINGLE ? (REAL)fabsf((float)h) : (REAL)fabs((double)h);
}

GI_INLINE bool gi_has_parabola(REAL h, REAL g) {
    const REAL least = (REAL)(GI_SINGLE ? 0x1p-126 : 0x1p-1022); /* normal */
    const int empty = gi_size(h) < least; /* an int, so that the others join it without a branch */
    return !(empty | (gi_size(g) < least) | (gi_size(h + g) < least));
}

/* An interval's integral is outer * y_outer + inner * y_inner + third * y_third. The inner sample
 * is the one that it shares with its neighbour g, and the third is that neighbour's other end. */
typedef struct {
    REAL outer, inner, third;
} gi_interval;

GI_INLINE gi_interval gi_simpson_interval(REAL h, REAL g) {
    bool curved = gi_has_parabola(h, g);
    REAL sixth = h * (REAL)(1.0 / 6);
    REAL outer = curved ? sixth * gi_ratio(h, h + g) : 0;
    REAL third = curved ? outer * gi_ratio(h, g) : 0;
    gi_interval interval = {h / 2 - outer, h / 2 + outer + third, -third};
    return interval;
}

/* The weight, in the pair of intervals h and g, of the sample at h's outer end. */
GI_INLINE REAL gi_simpson_end(REAL h, REAL g) {
    REAL weight = (h + g) * (REAL)(1.0 / 6) * (2 - gi_ratio(g, h));
    return gi_has_parabola(h, g) ? weight : h / 2;
}

/* x[high] - x[low] on the line that starts at `x`, for any type, or for even spacing. */
GI_INLINE REAL gi_distance(const gi_lines *lines, const char *x, int64_t high, int64_t low) {
    if (lines->spacing == GI_EVEN)
        return (REAL)(lines->dx * (double)(high - low));
    return (REAL)(lines->dx * gi_load_any_difference(x + high * lines->x_step,
                                                     x + low * lines->x_step, lines->x_type));
}

#endif
