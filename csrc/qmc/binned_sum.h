/* A binned sum of an integrand's samples over some ranges of indices, with their extremes and their
 * status. Such sums merge to the same bits in any order and grouping, so ranges may be shared out
 * in any way.
 *
 * The sum is a few digits of a number in base 2^24, from the highest place that any term has
 * reached. Digits are added without carries, so a place holds the same whichever lower ones have
 * been dropped (after Demmel and Nguyen, "Parallel reproducible summation", 2015). The place is a
 * double, so that a term such as e^-1400 has one too. */
#ifndef GI_QMC_BINNED_SUM_H
#define GI_QMC_BINNED_SUM_H

#include "function/job.h"

/* A double's 53 bits always fit, and there is room for 2^39 terms. */
enum { GI_DIGITS = 4, GI_DIGIT_BITS = 24 };

typedef struct {
    double place; /* the first digit counts units of 2^(24 place) */
    int64_t digit[GI_DIGITS];
    double least, most; /* of the samples */
    int status;
} gi_binned_sum;

GI_INLINE gi_binned_sum gi_binned_empty(void) {
    gi_binned_sum binned = {-INFINITY, {0}, INFINITY, -INFINITY, GI_FINE};
    return binned;
}

/* x 2^exponent, for a whole exponent of any size. */
GI_INLINE double gi_scale(double x, double exponent) {
    return ldexp(x, (int)gi_fmin(gi_fmax(exponent, -4096), 4096));
}

/* The binned sum of samples that add up to sum 2^exponent. */
GI_INLINE gi_binned_sum gi_binned_of(double sum, double exponent, double least, double most) {
    gi_binned_sum binned = {-INFINITY, {0}, least, most, isfinite(sum) ? GI_FINE : GI_NOT_FINITE};
    if (sum == 0 || !isfinite(sum))
        return binned;
    int own;
    double fraction = frexp(sum, &own), top = exponent + own;
    binned.place = ceil(top / GI_DIGIT_BITS) - 1;
    double rest = gi_scale(fraction, gi_fmin(top - binned.place * GI_DIGIT_BITS, GI_DIGIT_BITS));
    GI_UNROLL
    for (int k = 0; k < GI_DIGITS; k++) {
        binned.digit[k] = (int64_t)rest;
        rest = (rest - (double)binned.digit[k]) * (1 << GI_DIGIT_BITS);
    }
    return binned;
}

GI_INLINE gi_binned_sum gi_binned_raise(gi_binned_sum binned, double place) {
    for (int step = 0; step < GI_DIGITS && place - binned.place > step; step++) {
        GI_UNROLL
        for (int k = GI_DIGITS - 1; k > 0; k--)
            binned.digit[k] = binned.digit[k - 1];
        binned.digit[0] = 0;
    }
    binned.place = place;
    return binned;
}

GI_INLINE gi_binned_sum gi_binned_merge(gi_binned_sum a, gi_binned_sum b) {
    double place = gi_fmax(a.place, b.place);
    a = gi_binned_raise(a, place);
    b = gi_binned_raise(b, place);
    GI_UNROLL
    for (int k = 0; k < GI_DIGITS; k++)
        a.digit[k] += b.digit[k];
    a.least = gi_fmin(a.least, b.least);
    a.most = gi_fmax(a.most, b.most);
    a.status = gi_worse(a.status, b.status);
    return a;
}

/* The mean of `count` samples, in units of 2^exponent. */
GI_INLINE double gi_binned_mean(const gi_binned_sum *binned, int64_t count, double exponent) {
    double sum = 0;
    for (int k = 0; k < GI_DIGITS; k++)
        sum = sum * (1 << GI_DIGIT_BITS) + (double)binned->digit[k];
    double last_place = binned->place - (GI_DIGITS - 1);
    return gi_scale(sum / (double)count, last_place * GI_DIGIT_BITS - exponent);
}

#endif
