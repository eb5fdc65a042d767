/* Lets a local method roam without bounds. Its coordinate u is x itself, except within a margin of
 * a wall, where x turns back along a parabola. So a minimum on a wall becomes a smooth one in u. */
#ifndef GI_SWARM_FOLD_H
#define GI_SWARM_FOLD_H

#include "maths/prelude.h"

typedef struct {
    double x, slope; /* and dx/du */
    double u;        /* the one between the turning points that has this x */
} gi_folded;

GI_INLINE double gi_fold_margin(double low, double high) {
    return (high - low) / 32;
}

GI_INLINE gi_folded gi_fold(double u, double low, double high) {
    double margin = gi_fold_margin(low, high), first = low - margin, last = high + margin;
    gi_folded at = {low, 0, low};
    if (margin == 0)
        return at;
    double span = last - first;
    if (u < first - span || u > last + span)
        u -= 2 * span * floor((u - first) / (2 * span));
    at.slope = u < first || u > last ? -1 : 1;
    at.x = at.u = u < first ? 2 * first - u : u > last ? 2 * last - u : u;
    bool is_low = at.u - first < last - at.u;
    double share = (is_low ? at.u - first : last - at.u) / (2 * margin);
    if (share < 1) {
        share = share < 0x1p-42 ? 0 : share; /* so that x reaches a wall at 0 */
        at.x = is_low ? low + margin * share * share : high - margin * share * share;
        at.slope *= share;
    }
    at.x = gi_fmin(gi_fmax(at.x, low), high);
    return at;
}

GI_INLINE double gi_unfold(double x, double low, double high) {
    double margin = gi_fold_margin(low, high);
    if (x - low < margin)
        return (low - margin) + 2 * margin * sqrt((x - low) / margin);
    if (high - x < margin)
        return (high + margin) - 2 * margin * sqrt((high - x) / margin);
    return x;
}

#endif
