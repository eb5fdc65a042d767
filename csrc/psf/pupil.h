/* The Bessel integral over the pupil, at the optical radius v = k r sin(alpha) and the defocus z:
 *
 *     integral from 0 to alpha of
 *         sqrt(cos t) (1 + cos t) sin t  J0(v sin t / sin alpha)  exp(i k z cos t)  dt.
 *
 * The root's branch point at 90 degrees would slow any rule as NA nears ni. With
 * cos t = (1 - s^2)^2, the integrand is an entire function of s and needs no trigonometry. It is
 * summed over equal segments of s, 32 Gauss nodes to each, as many as its oscillation calls for. */
#ifndef GI_PUPIL_H
#define GI_PUPIL_H

#include "maths/bessel.h"
#include "maths/complex.h"
#include "maths/warp.h"

enum { GI_SEGMENT_NODES = 32 };

/* The integral itself, or a derivative up to a real factor: by v, over v, which is smooth on the
 * axis too; or by -k z. */
typedef enum { GI_FIELD_ITSELF, GI_FIELD_ACROSS, GI_FIELD_ALONG } gi_field_part;

typedef struct {
    double s_max, over_sin_alpha;
    double scale;                   /* multiplies the integral */
    double per_v, per_kz, to_spare; /* segments needed: for each unit of v and of k z, and anyway */
} gi_pupil;

typedef struct {
    double kz;
    double phase; /* k z modulo 2 pi, taken before k z was rounded */
} gi_defocus;

/* The integral is the sum over nodes of weight * J0(x), at x = v * height. Across the axis it has
 * J1(x) / x in place of J0. */
typedef struct {
    double height;
    gi_complex weight;
} gi_pupil_node;

GI_INLINE int gi_pupil_segments(const gi_pupil *pupil, double kz, double v) {
    return 1 + (int)(pupil->per_v * v + pupil->per_kz * fabs(kz) + pupil->to_spare);
}

/* The substitution. The versine, 1 - cos t, is free of cancellation. */
typedef struct {
    double cosine, versine;
} gi_pupil_angle;

GI_INLINE gi_pupil_angle gi_pupil_angle_at(double s) {
    double root = 1 - s * s;
    gi_pupil_angle angle = {root * root, s * s * (1 + root)};
    return angle;
}

/* Node `node` of a segment that is `width` wide in s. */
GI_INLINE gi_pupil_node gi_pupil_sample(const gi_pupil *pupil, gi_field_part part,
                                        gi_defocus defocus, double width, int segment, int node) {
    double s = (segment + gi_gauss_nodes[node]) * width;
    gi_pupil_angle angle = gi_pupil_angle_at(s);
    double cosine = angle.cosine, versine = angle.versine;
    double amplitude =
        4 * pupil->scale * width * gi_gauss_weights[node] * s * cosine * (1 + cosine);
    gi_pupil_node sample;
    sample.height = sqrt(versine * (1 + cosine)) * pupil->over_sin_alpha;
    sample.weight = gi_complex_scale(gi_cis(defocus.phase - defocus.kz * versine), amplitude);
    if (part == GI_FIELD_ACROSS)
        sample.weight = gi_complex_scale(sample.weight, -sample.height * sample.height);
    if (part == GI_FIELD_ALONG)
        sample.weight = gi_complex_of(cosine * sample.weight.im, -cosine * sample.weight.re);
    return sample;
}

GI_INLINE double gi_pupil_bessel_far(gi_field_part part, double x) {
    return part == GI_FIELD_ACROSS ? gi_bessel_far(1, x) / x : gi_j0_far(x);
}

GI_INLINE double gi_pupil_bessel(gi_field_part part, double x) {
    return x < GI_J0_SPLIT ? gi_bessel_near(part == GI_FIELD_ACROSS, x)
                           : gi_pupil_bessel_far(part, x);
}

#ifdef __CUDACC_RTC__

/* The integral, by a whole warp with a node to each lane. Lane 0 gets it. */
GI_INLINE gi_complex gi_pupil_integrate(const gi_pupil *pupil, gi_field_part part,
                                        gi_defocus defocus, double v, int segments) {
    gi_complex sum = {0, 0};
    double width = pupil->s_max / segments;
    for (int segment = 0; segment < segments; segment++) {
        gi_pupil_node node =
            gi_pupil_sample(pupil, part, defocus, width, segment, threadIdx.x % GI_WARP);
        double bessel = gi_pupil_bessel(part, v * node.height);
        sum.re += node.weight.re * bessel;
        sum.im += node.weight.im * bessel;
    }
    sum.re = gi_warp_sum(sum.re);
    sum.im = gi_warp_sum(sum.im);
    return sum;
}

#else

/* The integral at `count` radii, at most 12, which share the nodes. Nodes go to SIMD lanes. */
GI_INLINE void gi_pupil_integrate(const gi_pupil *pupil, gi_field_part part, gi_defocus defocus,
                                  const double *v, int count, int segments, gi_complex *sums) {
    enum { N = GI_SEGMENT_NODES };
    double re[12][N], im[12][N], width = pupil->s_max / segments;
    memset(re, 0, count * sizeof *re);
    memset(im, 0, count * sizeof *im);
    for (int segment = 0; segment < segments; segment++) {
        double height[N], weight_re[N], weight_im[N], bessel[N];
        for (int j = 0; j < N; j++) {
            gi_pupil_node node = gi_pupil_sample(pupil, part, defocus, width, segment, j);
            height[j] = node.height;
            weight_re[j] = node.weight.re;
            weight_im[j] = node.weight.im;
        }
        for (int i = 0; i < count; i++) {
            if (v[i] * height[0] >= GI_J0_SPLIT) /* heights rise, so every lane is far */
                for (int j = 0; j < N; j++)
                    bessel[j] = gi_pupil_bessel_far(part, v[i] * height[j]);
            else
                for (int j = 0; j < N; j++)
                    bessel[j] = gi_pupil_bessel(part, v[i] * height[j]);
            for (int j = 0; j < N; j++) {
                re[i][j] += weight_re[j] * bessel[j];
                im[i][j] += weight_im[j] * bessel[j];
            }
        }
    }
    for (int i = 0; i < count; i++) {
        sums[i] = (gi_complex){0, 0};
        for (int j = 0; j < N; j++) {
            sums[i].re += re[i][j];
            sums[i].im += im[i][j];
        }
    }
}

#endif
#endif
