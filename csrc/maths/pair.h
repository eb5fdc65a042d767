/* Numbers of about 100 bits, each the sum of two doubles (Dekker, Numer. Math. 18, 1971). */
#ifndef GI_PAIR_H
#define GI_PAIR_H

#include "maths/prelude.h"

typedef struct {
    double high, low;
} gi_pair;

GI_INLINE gi_pair gi_pair_of(double high, double low) {
    gi_pair pair = {high, low};
    return pair;
}

/* a + b exactly, if a is 0 or |a| >= |b|. */
GI_INLINE gi_pair gi_ordered_sum(double a, double b) {
    double sum = a + b;
    return gi_pair_of(sum, (a - sum) + b);
}

GI_INLINE gi_pair gi_exact_sum(double a, double b) {
    double sum = a + b, from_b = sum - a;
    return gi_pair_of(sum, (a - (sum - from_b)) + (b - from_b));
}

GI_INLINE gi_pair gi_exact_product(double a, double b) {
    double product = a * b;
#if GI_HAS_FMA
    return gi_pair_of(product, fma(a, b, -product));
#else
    const uint64_t leading = ~(uint64_t)0 << 27; /* 26 bits, whose products are exact */
    double a1 = gi_double_from_bits(gi_double_bits(a) & leading), a2 = a - a1;
    double b1 = gi_double_from_bits(gi_double_bits(b) & leading), b2 = b - b1;
    return gi_pair_of(product, (a1 * b1 - product) + a1 * b2 + a2 * b1 + a2 * b2);
#endif
}

GI_INLINE gi_pair gi_pair_add(gi_pair a, gi_pair b) {
    gi_pair sum = gi_exact_sum(a.high, b.high);
    return gi_exact_sum(sum.high, sum.low + (a.low + b.low));
}

GI_INLINE gi_pair gi_pair_scale(gi_pair a, double factor) {
    gi_pair product = gi_exact_product(a.high, factor);
    return gi_pair_of(product.high, gi_fma(a.low, factor, product.low));
}

GI_INLINE gi_pair gi_pair_multiply(gi_pair a, gi_pair b) {
    gi_pair product = gi_pair_scale(a, b.high);
    return gi_pair_of(product.high, gi_fma(a.high, b.low, product.low));
}

GI_INLINE gi_pair gi_pair_divide(gi_pair a, gi_pair b) {
    double inverse = 1 / b.high, quotient = a.high * inverse;
    gi_pair back = gi_pair_scale(b, quotient);
    return gi_pair_of(quotient, ((a.high - back.high) + (a.low - back.low)) * inverse);
}

#endif
