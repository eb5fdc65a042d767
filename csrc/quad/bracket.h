/* Closes in on the last float at which a function is above 0. The caller evaluates it:
 *
 *     while (gi_bracket_next(&bracket))
 *         gi_bracket_take(&bracket, the value at bracket.x);
 *
 * This is the Illinois method. Each third step halves the count of floats that are left. */
#ifndef GI_QUAD_BRACKET_H
#define GI_QUAD_BRACKET_H

#include "function/support.h"

typedef struct {
    double inside, outside; /* the function is above 0 at the first, and not at the second */
    double above, below;    /* its values there, scaled */
    double x;
    int steps, moved; /* the last is 1 or -1, for the end that has moved last */
} gi_bracket;

GI_INLINE gi_bracket gi_bracket_of(double inside, double above, double outside, double below) {
    gi_bracket bracket = {inside, outside, above, below, 0, 0, 0};
    return bracket;
}

/* Floats as integers of the same order, and back. */
GI_INLINE int64_t gi_float_rank(double x) {
    const int64_t rank = (int64_t)gi_double_bits(fabs(x));
    return x < 0 ? -rank : rank;
}

GI_INLINE double gi_float_of_rank(int64_t rank) {
    return rank < 0 ? -gi_double_from_bits((uint64_t)-rank) : gi_double_from_bits((uint64_t)rank);
}

GI_INLINE bool gi_bracket_next(gi_bracket *b) {
    const int64_t low = gi_float_rank(gi_lesser(b->inside, b->outside)) + 1,
                  high = gi_float_rank(gi_greater(b->inside, b->outside)) - 1;
    const double x = b->inside + (b->outside - b->inside) * (b->above / (b->above - b->below));
    const bool halves = ++b->steps % 3 == 0 || !isfinite(x);
    const int64_t rank = halves ? low / 2 + high / 2 : gi_float_rank(x);
    b->x = gi_float_of_rank(gi_min(gi_max(rank, low), high));
    return low <= high;
}

GI_INLINE void gi_bracket_take(gi_bracket *b, double value) {
    if (value > 0) {
        b->inside = b->x, b->above = value;
        b->below *= b->moved > 0 ? 0.5 : 1;
    } else {
        b->outside = b->x, b->below = value;
        b->above *= b->moved < 0 ? 0.5 : 1;
    }
    b->moved = value > 0 ? 1 : -1;
}

#endif
