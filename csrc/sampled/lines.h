/* What every engine is given: many lines of samples, each to be integrated along its length.
 *
 *     sum.h      trapz and simpson, for real x
 *     scan.h     their running integrals
 *     general.h  the rare cases of both, more slowly: gaps, complex x, an array for dx
 */
#ifndef GI_LINES_H
#define GI_LINES_H

#include "runtime/element.h"
#include "runtime/layout.h"

typedef enum {
    GI_TRAPEZOID,
    GI_SIMPSON,
    GI_PLAIN_SUM, /* weights of 1, for adding up partial results */
} gi_rule;

typedef enum {
    GI_EVEN,      /* by dx */
    GI_POINTS,    /* x holds the coordinates */
    GI_LINE_STEP, /* x holds each line's even step */
} gi_spacing;

/* Where a kernel's steps come from: `dx`, an x that its lines share, or one for each line. */
enum { GI_EVEN_STEPS, GI_SHARED_STEPS, GI_OWN_STEPS };

/* What a running integral has before its first interval, one element before `out`. */
typedef enum { GI_NO_START, GI_START_AT_ZERO, GI_START_GIVEN } gi_start;

enum { GI_Y, GI_X, GI_OUT }; /* the operands of `layout` */

/* A second, short axis, which a GPU's trapezoidal sum can take in the same pass. It has the same
 * kind of spacing and type of x as the first. */
typedef struct {
    int n; /* 0 if there is none */
    int64_t y_step, x_step;
    const char *x;
    double dx;
} gi_line_layers;

typedef struct {
    const char *y, *x;
    char *out;
    gi_dtype y_type, x_type, out_type;
    gi_rule rule;
    gi_spacing spacing;
    gi_start start;
    bool single; /* float32 samples whose products, and sums of a few, may stay in float32 */
    double dx;   /* the even step, or what one unit of x stands for */
    int64_t n;   /* samples in a line */
    int64_t y_step, x_step, out_step; /* along a line; in a sum, `out` steps from part to part */
    int64_t parts;                    /* into which a long line is cut */
    int64_t span; /* of a part, in samples or a GPU's windows; a weighted sum's parts interleave */
    gi_line_layers layers;
    gi_layout layout; /* where the lines start, in y's memory order */
} gi_lines;

/* Simpson's rule fits a parabola to each pair of intervals from the start. Interval k thus uses its
 * own two samples and the next one, or the one before if it is second in its pair or has no pair.
 */
GI_INLINE bool gi_looks_ahead(int64_t k, int64_t n) {
    return k % 2 == 0 && k + 2 < n;
}

#ifndef __CUDACC_RTC__

#include "runtime/call.h"
#include "runtime/kernel.h"

/* Sorts and merges the layout. */
void gi_lines_order(gi_lines *lines);

/* How many lines lie between one sample and the next in y's memory: 1 for rows, and 4 for the first
 * axis of (n, 4). */
int64_t gi_lines_interleaved(const gi_lines *lines);

/* Whether y and x are of the precision that their products need, or y is float32. */
bool gi_lines_are_native(const gi_lines *lines);

/* Whether a kernel can stay in float32. */
bool gi_lines_are_single(const gi_lines *lines);

/* The name of a kernel's STEPS. */
const char *gi_steps_variant(int steps);

#endif
#endif
