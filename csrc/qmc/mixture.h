/* The density that adapted points are drawn from: a mixture in normal scores, z = ndtri(u).
 *
 * A component takes a standard normal point s to z = centre + shear' (scale * spline(s)), or has a
 * Householder reflection in place of the shear, which turns its first axis any way. Each axis has
 * a monotone rational quadratic spline (Gregory and Delbourgo, 1982), with a continuous slope and
 * an inverse in closed form. Component 0 is the identity, so its points are plain.
 *
 * The includer may set GI_MIXTURE_LANES and GI_MIXTURE_STRIDE, to take several points at once. Then
 * axis j of lane l lies at j * GI_MIXTURE_STRIDE + l. Densities leave out their (2 pi)^(-d/2). */
#ifndef GI_QMC_MIXTURE_H
#define GI_QMC_MIXTURE_H

#include "maths/logarithm.h"
#include "qmc/job.h"

#ifndef GI_MIXTURE_LANES
#define GI_MIXTURE_LANES 1
#define GI_MIXTURE_STRIDE 1
#endif
#define GI_EACH_POINT for (int l = 0; l < GI_MIXTURE_LANES; l++)
#define GI_AT(j) ((int64_t)(j) * GI_MIXTURE_STRIDE + l)

enum { GI_MOST_COMPONENTS = 33, GI_SPLINE_PIECES = 64, GI_KNOTS };

typedef struct {
    double score[GI_KNOTS], value[GI_KNOTS], slope[GI_KNOTS];
} gi_spline;

/* Its arrays follow it in memory. */
typedef struct {
    double log_share;  /* of all the points */
    double log_volume; /* of the product of the scales */
    bool is_sheared, is_reflected, has_splines;
} gi_component;

typedef struct {
    double *words;
    int count, dimensions;
} gi_mixture;

GI_INLINE double *gi_centre(const gi_component *component) {
    return (double *)(component + 1);
}

GI_INLINE double *gi_scales(const gi_component *component, int64_t d) {
    return gi_centre(component) + d;
}

/* The unit normal of the plane of reflection. */
GI_INLINE double *gi_mirror(const gi_component *component, int64_t d) {
    return gi_centre(component) + 2 * d;
}

/* Row a is the direction in which axis a moves a point: 1 at a, and 0 after it. */
GI_INLINE double *gi_shear(const gi_component *component, int64_t d) {
    return gi_centre(component) + 3 * d;
}

GI_INLINE int64_t gi_affine_words(int64_t d) {
    return (int64_t)sizeof(gi_component) / 8 + 3 * d + (d <= GI_MOST_CONJUGATE ? d * d : 0);
}

GI_INLINE gi_spline *gi_spline_of(const gi_component *component, int64_t d, int64_t axis) {
    return (gi_spline *)((double *)component + gi_affine_words(d)) + axis;
}

GI_INLINE int64_t gi_component_words(int64_t d) {
    return gi_affine_words(d) + d * (int64_t)sizeof(gi_spline) / 8;
}

GI_INLINE gi_component *gi_component_of(const gi_mixture *mixture, int k) {
    return (gi_component *)(mixture->words + k * gi_component_words(mixture->dimensions));
}

/* The pieces of a spline that some points lie in. A spline is straight beyond its outer knots. */
typedef struct {
    double start[GI_MIXTURE_LANES], width[GI_MIXTURE_LANES]; /* in s */
    double base[GI_MIXTURE_LANES], rise[GI_MIXTURE_LANES];   /* in its value */
    double first[GI_MIXTURE_LANES], last[GI_MIXTURE_LANES];  /* the slopes at its ends */
} gi_spline_pieces;

/* The search and the loads come apart from the arithmetic, so that a CPU vectorises that. */
GI_INLINE void gi_find_pieces(const gi_spline *spline, const double *keys, const double *x,
                              gi_spline_pieces *restrict p) {
    int64_t at[GI_MIXTURE_LANES];
    GI_EACH_POINT at[l] = 0;
    GI_UNROLL_ON_GPU
    for (int step = GI_SPLINE_PIECES / 2; step > 0; step /= 2)
        GI_EACH_POINT at[l] += step & -(int64_t)(keys[at[l] + step] <= x[l]);
    GI_EACH_POINT {
        p->start[l] = spline->score[at[l]];
        p->width[l] = spline->score[at[l] + 1] - p->start[l];
        p->base[l] = spline->value[at[l]];
        p->rise[l] = spline->value[at[l] + 1] - p->base[l];
        p->first[l] = spline->slope[at[l]];
        p->last[l] = spline->slope[at[l] + 1];
    }
}

/* The slope at the share x of a piece, where the spline's denominator is `secant / ratio`. */
GI_INLINE double gi_piece_slope(double first, double secant, double last, double x, double ratio) {
    return ratio * ratio * (last * x * x + 2 * secant * x * (1 - x) + first * (1 - x) * (1 - x));
}

/* Maps some scores in place, and gives the slopes there. */
GI_INLINE void gi_spline_forward(const gi_spline *spline, double *restrict s,
                                 double *restrict slopes) {
    gi_spline_pieces p;
    gi_find_pieces(spline, spline->score, s, &p);
    GI_EACH_POINT {
        const double offset = s[l] - p.start[l], inverse = 1 / p.width[l];
        const double inside = offset < 0 ? 0 : offset < p.width[l] ? offset : p.width[l];
        const double x = inside * inverse, both = x * (1 - x), secant = p.rise[l] * inverse;
        const double ratio = secant / (secant + (p.first[l] + p.last[l] - 2 * secant) * both);
        slopes[l] = gi_piece_slope(p.first[l], secant, p.last[l], x, ratio);
        s[l] = p.base[l] + p.width[l] * (secant * x * x + p.first[l] * both) * ratio +
               (offset - inside) * slopes[l];
    }
}

/* The inverse of that, with the same slopes. */
GI_INLINE void gi_spline_backward(const gi_spline *spline, double *restrict t,
                                  double *restrict slopes) {
    gi_spline_pieces p;
    gi_find_pieces(spline, spline->value, t, &p);
    GI_EACH_POINT {
        const double offset = t[l] - p.base[l], rise = p.rise[l], secant = rise / p.width[l];
        const double y = offset < 0 ? 0 : offset < rise ? offset : rise;
        const double first = p.first[l], bend = first + p.last[l] - 2 * secant;
        const double a = rise * (secant - first) + y * bend, b = rise * first - y * bend;
        const double x = 2 * secant * y / (b + sqrt(fabs(b * b + 4 * a * secant * y)));
        slopes[l] =
            gi_piece_slope(first, secant, p.last[l], x, secant / (secant + bend * x * (1 - x)));
        t[l] = p.start[l] + x * p.width[l] + (offset - y) / slopes[l];
    }
}

/* Takes the splines of all axes, or their inverses, in place. Gives the component's log density. */
GI_INLINE void gi_through_splines(const gi_component *component, int d, bool inverts,
                                  double *restrict x, double *restrict log_density) {
    double slopes[GI_MIXTURE_LANES];
    GI_EACH_POINT {
        log_density[l] = -component->log_volume;
        slopes[l] = 1;
    }
    GI_NO_UNROLL
    for (int j = 0; j < d; j++) {
        if (!component->has_splines) {
            GI_EACH_POINT log_density[l] -= 0.5 * x[GI_AT(j)] * x[GI_AT(j)];
            continue;
        }
        double own[GI_MIXTURE_LANES], *axis = x + (int64_t)j * GI_MIXTURE_STRIDE;
        if (inverts)
            gi_spline_backward(gi_spline_of(component, d, j), axis, own);
        GI_EACH_POINT log_density[l] -= 0.5 * axis[l] * axis[l];
        if (!inverts)
            gi_spline_forward(gi_spline_of(component, d, j), axis, own);
        GI_EACH_POINT slopes[l] *= own[l];
        if (j % 8 == 7 || j == d - 1) { /* before the product can overflow */
            GI_EACH_POINT {
                log_density[l] -= gi_log(slopes[l]);
                slopes[l] = 1;
            }
        }
    }
}

GI_INLINE void gi_reflect(const double *mirror, int d, double *restrict x) {
    double along[GI_MIXTURE_LANES];
    GI_EACH_POINT along[l] = 0;
    for (int j = 0; j < d; j++)
        GI_EACH_POINT along[l] += mirror[j] * x[GI_AT(j)];
    for (int j = 0; j < d; j++)
        GI_EACH_POINT x[GI_AT(j)] -= 2 * mirror[j] * along[l];
}

/* Turns standard normal points into a component's, in place, and gives its log density there. */
GI_OUTLINE void gi_component_draw(const gi_component *component, int d, double *restrict z,
                                  double *restrict log_density) {
    const double *centre = gi_centre(component), *scales = gi_scales(component, d);
    const double *shear = gi_shear(component, d);
    gi_through_splines(component, d, false, z, log_density);
    for (int j = 0; j < d; j++)
        GI_EACH_POINT z[GI_AT(j)] *= scales[j];
    if (component->is_reflected)
        gi_reflect(gi_mirror(component, d), d, z);
    for (int j = 0; j < d; j++) {
        double sum[GI_MIXTURE_LANES];
        GI_EACH_POINT sum[l] = z[GI_AT(j)];
        for (int a = j + 1; a < d && component->is_sheared; a++)
            GI_EACH_POINT sum[l] += shear[a * d + j] * z[GI_AT(a)];
        GI_EACH_POINT z[GI_AT(j)] = centre[j] + sum[l];
    }
}

/* A component's log density at z. It leaves the standard normal points in `work`. */
GI_OUTLINE void gi_component_density(const gi_component *component, int d, const double *restrict z,
                                     double *restrict work, double *restrict log_density) {
    const double *centre = gi_centre(component), *scales = gi_scales(component, d);
    const double *shear = gi_shear(component, d);
    for (int j = d - 1; j >= 0; j--) {
        double rest[GI_MIXTURE_LANES];
        GI_EACH_POINT rest[l] = z[GI_AT(j)] - centre[j];
        for (int a = j + 1; a < d && component->is_sheared; a++)
            GI_EACH_POINT rest[l] -= shear[a * d + j] * work[GI_AT(a)];
        GI_EACH_POINT work[GI_AT(j)] = rest[l];
    }
    if (component->is_reflected)
        gi_reflect(gi_mirror(component, d), d, work);
    for (int j = 0; j < d; j++) {
        const double inverse = 1 / scales[j];
        GI_EACH_POINT work[GI_AT(j)] *= inverse;
    }
    gi_through_splines(component, d, true, work, log_density);
}

/* The logarithm of the mixture's density in the cube, where that of plain points is 1. It starts as
 * what gi_component_draw gave for the component `own`, unless that is -1. */
GI_OUTLINE void gi_mixture_density(const gi_mixture *mixture, int own, const double *restrict z,
                                   double *restrict work, double *restrict log_density) {
    const int d = mixture->dimensions;
    double top[GI_MIXTURE_LANES], sum[GI_MIXTURE_LANES], plain[GI_MIXTURE_LANES];
    GI_EACH_POINT plain[l] = 0;
    for (int j = 0; j < d; j++)
        GI_EACH_POINT plain[l] -= 0.5 * z[GI_AT(j)] * z[GI_AT(j)];
    GI_EACH_POINT {
        top[l] = gi_component_of(mixture, 0)->log_share;
        sum[l] = 1;
    }
    GI_NO_UNROLL
    for (int k = 1; k < mixture->count; k++) {
        const gi_component *component = gi_component_of(mixture, k);
        double other[GI_MIXTURE_LANES];
        if (k == own)
            GI_EACH_POINT other[l] = log_density[l];
        else
            gi_component_density(component, d, z, work, other);
        GI_EACH_POINT {
            double term = other[l] - plain[l] + component->log_share;
            double lesser = gi_exp(-fabs(term - top[l]));
            sum[l] = term > top[l] ? sum[l] * lesser + 1 : sum[l] + lesser;
            top[l] = term > top[l] ? term : top[l];
        }
    }
    GI_EACH_POINT log_density[l] = top[l] + gi_log(sum[l]);
}

#endif
