/* Makes gi_fn_NAME and gi_fn_NAME_lanes from a function's formulas.
 *
 * On the CPU a formula without branches runs over all lanes, so that it vectorises, and then each
 * lane keeps the result for its own range. Both forms give the same bits, whatever the other lanes
 * hold. On the GPU the second form only calls the first. */
#ifndef GI_LANES_H
#define GI_LANES_H

#include "maths/elementary.h"

#if defined(__CUDACC_RTC__) && !defined(GI_CROWDED)
#define GI_SCALAR_FORM GI_INLINE
#else
#define GI_SCALAR_FORM GI_OUTLINE
#endif

#ifdef __CUDACC_RTC__

#define GI_LANES_FORM GI_INLINE
#define GI_BY_PROCESSOR(gpu, cpu) gpu

#else

#define GI_LANES_FORM GI_OUTLINE
#define GI_BY_PROCESSOR(gpu, cpu) cpu

/* The formulas are constants at each call of these, and end up inlined. */
GI_INLINE void gi_over_ranges(double *restrict out, const double *restrict x, double centre,
                              double split, double (*near)(double), double (*far)(double)) {
    int64_t nears = 0;
    for (int i = 0; i < GI_LANES; i++)
        nears += gi_is_within(x[i] - centre, split);
    if (nears < GI_LANES)
        for (int i = 0; i < GI_LANES; i++)
            out[i] = far(x[i]);
    if (nears == 0)
        return;
    double values[GI_LANES];
    for (int i = 0; i < GI_LANES; i++)
        values[i] = near(x[i]);
    if (nears == GI_LANES)
        memcpy(out, values, sizeof values);
    else
        for (int i = 0; i < GI_LANES; i++) {
            double inner = values[i], outer = out[i];
            out[i] = gi_is_within(x[i] - centre, split) ? inner : outer;
        }
}

/* Redoes the lanes beyond `split` by a costly formula. They are few, so they are packed first. */
GI_INLINE void gi_mend_packed(double *restrict out, const double *restrict x, double centre,
                              double split, double (*far)(double)) {
    enum { PACK = 8 };
    double packed[GI_LANES + PACK];
    int places[GI_LANES], count = 0;
    for (int i = 0; i < GI_LANES; i++) {
        packed[count] = x[i];
        places[count] = i;
        count += !gi_is_within(x[i] - centre, split);
    }
    for (int i = 0; i < PACK; i++)
        packed[count + i] = centre + split;
    for (int first = 0; first < count; first += PACK)
        for (int i = 0; i < PACK; i++)
            packed[first + i] = far(packed[first + i]);
    for (int i = 0; i < count; i++)
        out[places[i]] = packed[i];
}

GI_INLINE void gi_mend_lanes(double *restrict out, const double *restrict x, double limit,
                             double (*rare)(double)) {
    int64_t usual = 0;
    for (int i = 0; i < GI_LANES; i++)
        usual += gi_is_within(x[i], limit);
    if (usual < GI_LANES)
        for (int i = 0; i < GI_LANES; i++)
            if (!gi_is_within(x[i], limit))
                out[i] = rare(x[i]);
}

GI_INLINE void gi_over_pairs(double *restrict out, const double *restrict a,
                             const double *restrict b, bool (*is_usual)(double, double),
                             double (*formula)(double, double), double (*rare)(double, double)) {
    int64_t usual = 0;
    for (int i = 0; i < GI_LANES; i++) {
        out[i] = formula(a[i], b[i]);
        usual += is_usual(a[i], b[i]);
    }
    if (usual < GI_LANES)
        for (int i = 0; i < GI_LANES; i++)
            if (!is_usual(a[i], b[i]))
                out[i] = rare(a[i], b[i]);
}

#endif

#define GI_EACH_LANE(value)                                                                        \
    for (int i = 0; i < GI_LANES; i++)                                                             \
    out[i] = (value)

/* `value` is an expression in x, and `lanes` the CPU's statement that fills `out`. */
#define GI_UNARY_FORMS(name, value, lanes)                                                         \
    GI_SCALAR_FORM double gi_fn_##name(double x) {                                                 \
        return value;                                                                              \
    }                                                                                              \
    GI_LANES_FORM void gi_fn_##name##_lanes(double *restrict out, const double *restrict x) {      \
        GI_BY_PROCESSOR(GI_EACH_LANE(gi_fn_##name(x[i])), lanes);                                  \
    }

#define GI_BINARY_FORMS(name, value, lanes)                                                        \
    GI_SCALAR_FORM double gi_fn_##name(double a, double b) {                                       \
        return value;                                                                              \
    }                                                                                              \
    GI_LANES_FORM void gi_fn_##name##_lanes(double *restrict out, const double *restrict a,        \
                                            const double *restrict b) {                            \
        GI_BY_PROCESSOR(GI_EACH_LANE(gi_fn_##name(a[i], b[i])), lanes);                            \
    }

#define GI_TERNARY_FORMS(name, value, lanes)                                                       \
    GI_SCALAR_FORM double gi_fn_##name(double a, double b, double c) {                             \
        return value;                                                                              \
    }                                                                                              \
    GI_LANES_FORM void gi_fn_##name##_lanes(double *restrict out, const double *restrict a,        \
                                            const double *restrict b, const double *restrict c) {  \
        GI_BY_PROCESSOR(GI_EACH_LANE(gi_fn_##name(a[i], b[i], c[i])), lanes);                      \
    }

/* One formula for every argument. */
#define GI_UNARY(name, formula) GI_UNARY_FORMS(name, formula(x), GI_EACH_LANE(formula(x[i])))
#define GI_BINARY(name, formula)                                                                   \
    GI_BINARY_FORMS(name, formula(a, b), GI_EACH_LANE(formula(a[i], b[i])))

/* `formula` for |x| < limit, and `rare` for the rest, with NaN. */
#define GI_LIMITED(name, formula, limit, rare)                                                     \
    GI_UNARY_FORMS(name, gi_is_within(x, limit) ? formula(x) : rare(x),                            \
                   GI_EACH_LANE(formula(x[i]));                                                    \
                   gi_mend_lanes(out, x, limit, rare))

/* `near` for |x - centre| < split, and `far` for the rest. */
#define GI_SPLIT(name, centre, near, split, far)                                                   \
    GI_UNARY_FORMS(name, gi_is_within(x - (centre), split) ? near(x) : far(x),                     \
                   gi_over_ranges(out, x, centre, split, near, far))

/* The same where `far` is seldom needed. */
#define GI_SPLIT_UNEVENLY(name, centre, near, split, far)                                          \
    GI_UNARY_FORMS(name, gi_is_within(x - (centre), split) ? near(x) : far(x),                     \
                   GI_EACH_LANE(near(x[i]));                                                       \
                   gi_mend_packed(out, x, centre, split, far))

/* `near` for |x| < split, `far` for |x| < limit, and `rare` for the rest. */
#define GI_SPLIT_LIMITED(name, near, split, far, limit, rare)                                      \
    GI_UNARY_FORMS(name,                                                                           \
                   gi_is_within(x, split)   ? near(x)                                              \
                   : gi_is_within(x, limit) ? far(x)                                               \
                                            : rare(x),                                             \
                   gi_over_ranges(out, x, 0, split, near, far);                                    \
                   gi_mend_lanes(out, x, limit, rare))

#define GI_BINARY_LIMITED(name, is_usual, formula, rare)                                           \
    GI_BINARY_FORMS(name, is_usual(a, b) ? formula(a, b) : rare(a, b),                             \
                    gi_over_pairs(out, a, b, is_usual, formula, rare))

#endif
