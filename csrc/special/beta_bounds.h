/* The bounds of special/beta.h, which includes this. */
#ifndef GI_BETA_BOUNDS_H
#define GI_BETA_BOUNDS_H

#define GI_BETA_PRODUCT_LIMIT                                                                      \
    1e6 /* beyond it, three gammas cancel by more than their codes hold                            \
         */

GI_INLINE gi_bound gi_bound_sum_of(gi_bound a, gi_bound b, double sign) {
    const gi_bound sum = gi_bound_add(a, gi_bound_scale(b, sign), 0);
    return gi_bound_marked(
        gi_bound_with_ends(sum, a.left + sign * b.left, a.right + sign * b.right),
        a.marks | b.marks);
}

GI_OUTLINE gi_bound gi_bound_product_of(gi_bound a, gi_bound b) {
    const bool has_pole = a.lo == -INFINITY && a.hi == INFINITY; /* which no small factor hides */
    return gi_bound_marked(has_pole ? a : gi_bound_multiply(a, b), a.marks | b.marks);
}

/* The bound of exp(u), where u's operands have these marks. */
GI_OUTLINE gi_bound gi_bound_exp_of(gi_bound u, int marks) {
    const int own = u.marks;
    u.marks = marks;
    return gi_bound_marked(gi_bound_exp(u), own);
}

/* For operands that may be codes. Far out it is log gamma(a) - a log b. */
GI_OUTLINE double gi_end_of_betaln(double p, double q) {
    const double a = gi_lesser(p, q), b = gi_greater(p, q);
    if (a < GI_TINY)
        return -gi_end_of_log(a);
    if (b >= GI_HUGE)
        return a < 1e300 ? gi_fn_gammaln(a) - a * gi_wide_log(b) : -INFINITY;
    return gi_any_betaln(a, b);
}

/* For a function between two values that is singular where a is 0, and perhaps where b is. */
GI_INLINE gi_bound gi_bound_by_ratios(gi_bound a, gi_bound b, double least, double most,
                                      bool is_b_singular) {
    const gi_bound by_a = gi_bound_near_pole(a, least, most, gi_approach_to(a, 0), a.lo);
    const gi_bound by_b = gi_bound_near_pole(
        b, least, most, is_b_singular ? gi_approach_to(b, 0) : 0, is_b_singular ? b.lo : INFINITY);
    return gi_bound_marked(gi_bound_of(least, most, by_a.doubt + by_b.doubt),
                           by_a.marks | by_b.marks);
}

GI_OUTLINE double gi_end_of_log_rising(double x, double m) {
    const double size = fabs(m), base = m < 0 && x < GI_HUGE ? x + m : x;
    return size < GI_TINY ? 0
                          : (m < 0 ? -1 : 1) * (gi_fn_gammaln(size) - gi_end_of_betaln(size, base));
}

GI_INLINE bool gi_is_rising(gi_bound x, gi_bound m) {
    return x.lo + gi_lesser(m.lo, 0) >= 2;
}

/* log gamma(x + m) - log gamma(x), where gi_is_rising. It rises with m, and its size with x. */
GI_OUTLINE gi_bound gi_bound_log_rising(gi_bound x, gi_bound m) {
    const double least = gi_end_of_log_rising(m.lo < 0 ? x.hi : x.lo, m.lo);
    const double most = gi_end_of_log_rising(m.hi < 0 ? x.lo : x.hi, m.hi);
    return gi_bound_by_ratios(x, m, least, most, false);
}

/* For positive operands it falls with each. Otherwise the larger, if it can, joins their sum. */
GI_OUTLINE gi_bound gi_bound_betaln(gi_bound p, gi_bound q) {
    const gi_bound a = p.lo < q.lo ? p : q, b = p.lo < q.lo ? q : p;
    if (a.lo >= 0)
        return gi_bound_by_ratios(a, b, gi_end_of_betaln(a.hi, b.hi), gi_end_of_betaln(a.lo, b.lo),
                                  true);
    if (gi_is_rising(b, a))
        return gi_bound_sum_of(gi_bound_gammaln(a), gi_bound_log_rising(b, a), -1);
    if (a.lo < -GI_BETA_PRODUCT_LIMIT)
        return gi_bound_unknown(INFINITY);
    const gi_bound top = gi_bound_sum_of(gi_bound_gammaln(a), gi_bound_gammaln(b), 1);
    return gi_bound_sum_of(top, gi_bound_gammaln(gi_bound_sum_of(a, b, 1)), -1);
}

GI_OUTLINE gi_bound gi_bound_beta(gi_bound p, gi_bound q) {
    const gi_bound a = p.lo < q.lo ? p : q, b = p.lo < q.lo ? q : p;
    if (a.lo >= 0)
        return gi_bound_exp_of(gi_bound_betaln(a, b), a.marks | b.marks);
    if (gi_is_rising(b, a)) {
        const gi_bound logarithm = gi_bound_line(gi_bound_log_rising(b, a), -1, 0);
        return gi_bound_product_of(gi_bound_gamma(a),
                                   gi_bound_exp_of(logarithm, a.marks | b.marks));
    }
    if (a.lo < -GI_BETA_PRODUCT_LIMIT)
        return gi_bound_unknown(INFINITY);
    return gi_bound_product_of(gi_bound_product_of(gi_bound_gamma(a), gi_bound_gamma(b)),
                               gi_bound_rgamma(gi_bound_sum_of(a, b, 1)));
}

/* n! / (j! k!) beyond its first zeros, where j is the lesser of the two that add up to n. Large
 * factorials go in pairs, after reflection if j is far below 0. */
GI_OUTLINE gi_bound gi_bound_binom_beyond(gi_bound n, gi_bound j, gi_bound k) {
    const gi_bound top = gi_bound_line(n, 1, 1), above = gi_bound_line(k, 1, 1);
    const gi_bound fall = gi_bound_line(top, -1, 0), depth = gi_bound_line(j, -1, 0);
    const int marks = j.marks | k.marks;
    if (gi_is_rising(above, fall))
        return gi_bound_product_of(gi_bound_product_of(gi_bound_gamma(top), gi_bound_sin_pi(depth)),
                                   gi_bound_exp_of(gi_bound_log_rising(above, fall), marks));
    const gi_bound below = gi_bound_rgamma(gi_bound_line(j, 1, 1));
    if (gi_is_rising(top, depth))
        return gi_bound_product_of(
            below, gi_bound_exp_of(gi_bound_line(gi_bound_log_rising(top, depth), -1, 0), marks));
    if (gi_size(n) > GI_BETA_PRODUCT_LIMIT)
        return gi_bound_unknown(INFINITY);
    return gi_bound_product_of(gi_bound_product_of(gi_bound_gamma(top), below),
                               gi_bound_rgamma(above));
}

GI_OUTLINE double gi_end_of_log_binom(double n, double k) {
    const double rest = n >= GI_HUGE ? n : (n - k) + 1;
    return -gi_end_of_log1p(n) - gi_end_of_betaln(k + 1, rest);
}

/* Between its zeros at k = -1 and n + 1, its logarithm is concave in k and monotonic in n. */
GI_OUTLINE gi_bound gi_bound_binom(gi_bound n, gi_bound k) {
    const gi_bound rest = gi_bound_sum_of(n, k, -1);
    if (!(k.lo > -1 && rest.lo > -1 && n.lo > -1))
        return k.lo < rest.lo ? gi_bound_binom_beyond(n, k, rest)
                              : gi_bound_binom_beyond(n, rest, k);
    double least = INFINITY, most = -INFINITY;
    GI_NO_UNROLL
    for (int corner = 0; corner < 6; corner++) {
        const double top = corner % 2 ? n.hi : n.lo;
        const double bottom = corner < 2   ? k.lo
                              : corner < 4 ? k.hi
                                           : gi_within(top / 2, k.lo, k.hi);
        if ((corner % 2 && n.lo == n.hi) || (corner >= 2 && k.lo == k.hi))
            continue;
        const double logarithm = gi_end_of_log_binom(top, bottom);
        least = gi_minimum(least, logarithm);
        most = gi_maximum(most, logarithm);
    }
    const int approach = gi_approach_to(n, -1);
    const bool is_unresolved =
        !(most - least <= gi_resolved_range(n.marks | k.marks)) || approach & GI_DIPS;
    least = gi_wide_exp(least), most = gi_wide_exp(most);
    const double doubt = gi_bound_image(n, least, most, is_unresolved, 1).doubt;
    return gi_bound_marked(
        gi_bound_of(least, most, doubt + gi_bound_image(k, least, most, false, 1).doubt),
        approach & GI_SINGULAR);
}

#endif
