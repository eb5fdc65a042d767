/* The Gibson-Lanni pupil, in the segments and the variable of psf/pupil.h.
 *
 * Each refractive index is a branch point, so the range of s is cut into pieces at those below NA.
 * Between the indices `low` and `high`, s^2 = low^2 + span^2 (1 - c^2) with c = (1 - t^2)^2 makes
 * the w of both, and the root of the upper one, analytic in t. */
#include "psf/pupil.h"
#include "psf/rings.h"

enum { INDICES = 5, PROBES = 24 };

static const double SEGMENT_RADIANS = 56;      /* which 32 nodes integrate to about 1e-14 */
static const double INTERPOLATED_RADIANS = 36; /* and interpolate to 1e-6 */

typedef struct {
    const gi_layers *layers;
    double low, high, span;
    double end;          /* of t */
    double before, past; /* how far other singular points lie from t = 0 and from t = 1 */
    double rate[PROBES]; /* the most radians for a unit of t, on equal parts of its range */
} piece;

typedef struct {
    double s, c, rise; /* rise is 1 - c^2 */
} ray;

static double gap(double n, double m) {
    return (n - m) * (n + m);
}

static ray ray_at(const piece *p, double t) {
    gi_pupil_angle angle = gi_pupil_angle_at(t);
    double c = angle.cosine, rise = angle.versine * (1 + c);
    return (ray){sqrt(p->low * p->low + p->span * p->span * rise), c, rise};
}

/* The t of a ray, or 1 beyond the piece. */
static double parameter_of(const piece *p, double s) {
    double rise = fmax(gap(s, p->low), 0) / (p->span * p->span);
    double c = sqrt(fmax(gap(p->high, s), 0)) / p->span;
    return fmin(sqrt(rise / (1 + c) / (1 + sqrt(c))), 1);
}

static gi_complex w_in(const piece *p, ray r, double n) {
    double squared = p->span * p->span;
    if (n >= p->high)
        return gi_complex_of(sqrt(gap(n, p->high) + squared * r.c * r.c), 0);
    return gi_complex_of(0, sqrt(gap(p->low, n) + squared * r.rise));
}

/* w - n, without cancellation, times the vacuum's wavenumber. */
static inline gi_complex lag(const piece *p, ray r, double n) {
    gi_complex w = w_in(p, r, n);
    w.re = n >= p->high ? -r.s * r.s / (w.re + n) : -n;
    return gi_complex_scale(w, 2 * GI_PI / p->layers->wvl);
}

/* Sets a ring's height and phase rates, and returns its phase in focus at the coverslip. */
static gi_complex set_phases(const piece *p, ray r, gi_ring *ring) {
    const gi_layers *o = p->layers;
    double immersion = lag(p, r, o->ni).re;
    ring->height = r.s / o->NA;
    ring->per_defocus = -immersion;
    ring->per_depth = lag(p, r, o->ns);
    ring->per_depth.re -= immersion * (o->ni / o->ns);
    double ti = o->ni * (o->tg0 / o->ng0 - o->tg / o->ng) + o->ti0 * (o->ni / o->ni0);
    gi_complex phase = gi_complex_scale(lag(p, r, o->ng), o->tg);
    phase.re -= o->tg0 * lag(p, r, o->ng0).re;
    phase.re += ti * immersion - o->ti0 * lag(p, r, o->ni0).re;
    return phase;
}

/* 2 a / (a + b) */
static gi_complex twice_share(gi_complex a, gi_complex b) {
    gi_complex sum = gi_complex_add(a, b);
    if (sum.im == 0)
        return gi_complex_of(2 * a.re / sum.re, 0);
    return gi_complex_divide(gi_complex_scale(a, 2), sum);
}

/* The factors of the three integrals, from Fresnel's transmissions into the sample. */
static void polarise(const piece *p, ray r, gi_complex factor[3]) {
    const double n[] = {p->layers->ni, p->layers->ng, p->layers->ns};
    gi_complex ts = {1, 0}, tp = {1 / n[2], 0}, w = w_in(p, r, n[0]);
    for (int k = 0; k < 2; k++) {
        gi_complex next = w_in(p, r, n[k + 1]);
        double ratio = n[k] / n[k + 1];
        ts = gi_complex_multiply(ts, twice_share(w, next));
        tp = gi_complex_multiply(gi_complex_scale(tp, ratio),
                                 twice_share(w, gi_complex_scale(next, ratio * ratio)));
        w = next;
    }
    factor[0] = gi_complex_add(ts, gi_complex_multiply(tp, w));
    factor[1] = gi_complex_scale(tp, r.s);
    factor[2] = gi_complex_subtract(ts, gi_complex_multiply(tp, w));
}

/* Turns those into their derivatives by ns, and per_depth too, at a fixed ray. The integrand is
 * continuous at the critical ray, so that ray's own move adds nothing. The derivative of w, ns / w,
 * is infinite there, but the weights vanish as w does. */
static void differentiate(const piece *p, ray r, gi_ring *ring, gi_complex factor[3]) {
    const gi_layers *o = p->layers;
    double ns = o->ns, ng = o->ng, k = 2 * GI_PI / o->wvl;
    gi_complex ws = w_in(p, r, ns), dws = gi_complex_divide(gi_complex_of(ns, 0), ws);
    ring->per_depth = gi_complex_scale(dws, k);
    ring->per_depth.re -= k + ring->per_defocus * o->ni / (ns * ns);
    if (!factor)
        return;
    /* ts goes as 1 / (wg + ws), and tp / ns as 1 / (ns^2 wg + ng^2 ws). */
    gi_complex wg = w_in(p, r, ng), tp = gi_complex_scale(factor[1], 1 / r.s);
    gi_complex ts = gi_complex_scale(gi_complex_add(factor[0], factor[2]), 0.5);
    gi_complex dts = gi_complex_multiply(
        ts, gi_complex_divide(gi_complex_scale(dws, -1), gi_complex_add(wg, ws)));
    gi_complex below = gi_complex_add(gi_complex_scale(wg, ns * ns), gi_complex_scale(ws, ng * ng));
    gi_complex fall =
        gi_complex_add(gi_complex_scale(wg, -2 * ns), gi_complex_scale(dws, -ng * ng));
    gi_complex dtp = gi_complex_multiply(tp, gi_complex_divide(fall, below));
    gi_complex radial = gi_complex_add(gi_complex_multiply(dtp, ws), gi_complex_multiply(tp, dws));
    factor[0] = gi_complex_add(dts, radial);
    factor[1] = gi_complex_scale(dtp, r.s);
    factor[2] = gi_complex_subtract(dts, radial);
}

static gi_ring ring_at(const piece *p, double t, double dt, bool is_vectorial, bool by_ns) {
    const gi_layers *o = p->layers;
    ray r = ray_at(p, t);
    gi_ring ring;
    gi_complex phase = set_phases(p, r, &ring), factor[3] = {{!by_ns, 0}};
    double weight = 4 * p->span * p->span * r.c * t * (1 - t * t) * dt; /* s ds */
    if (is_vectorial)
        polarise(p, r, factor);
    if (by_ns)
        differentiate(p, r, &ring, is_vectorial ? factor : NULL);
    weight /= is_vectorial ? o->ni * sqrt(o->ni * w_in(p, r, o->ni).re) : o->NA * o->NA;
    gi_complex wave =
        gi_complex_scale(gi_cis(phase.re), phase.im == 0 ? weight : weight * exp(-phase.im));
    for (int m = 0; m < 3; m++)
        ring.amplitude[m] = gi_complex_multiply(factor[m], wave);
    return ring;
}

static void measure_rates(piece *p, const gi_reach *reach) {
    gi_ring last, next;
    gi_complex last_phase = set_phases(p, ray_at(p, 0), &last);
    for (int k = 0; k < PROBES; k++) {
        gi_complex phase = set_phases(p, ray_at(p, p->end * (k + 1) / PROBES), &next);
        double most = 0;
        for (int corner = 0; corner < 4; corner++) {
            double defocus = (corner & 1 ? reach->high : reach->low).defocus;
            double depth = (corner & 2 ? reach->high : reach->low).depth;
            double turn = phase.re - last_phase.re +
                          defocus * (next.per_defocus - last.per_defocus) +
                          depth * (next.per_depth.re - last.per_depth.re);
            double decay =
                phase.im - last_phase.im + depth * (next.per_depth.im - last.per_depth.im);
            /* A mask may pass only a segment's faintest rays. */
            double radians = fabs(turn) + fabs(decay) * (reach->is_interpolating ? 2 : 1);
            most = radians <= most ? most : radians; /* NaN is kept, and refused */
        }
        p->rate[k] = (most + reach->v * (next.height - last.height)) * PROBES / p->end + 10;
        last = next;
        last_phase = phase;
    }
}

/* Fresnel's poles lie nearer than the branch points, by the square of the indices' ratio. */
static piece piece_above(const gi_layers *o, double low) {
    const double indices[INDICES] = {o->ns, o->ng, o->ni, o->ni0, o->ng0};
    piece p = {.layers = o, .low = low, .high = INFINITY, .before = INFINITY, .past = 0.4};
    for (int k = 0; k < INDICES; k++)
        p.high = indices[k] > low && indices[k] < p.high ? indices[k] : p.high;
    p.span = sqrt(gap(p.high, low));
    p.end = parameter_of(&p, fmin(p.high, o->NA));
    for (int k = 0; k < INDICES; k++) {
        double n = indices[k];
        if (n > p.high)
            p.past = fmin(p.past, sqrt(sqrt(gap(n, p.high)) / p.span) * (p.high / n) / 2);
        else if (low > 0 && n != low)
            p.before = fmin(p.before, sqrt(fabs(gap(low, n))) / p.span * fmin(low / n, 1) *
                                          fmin(low / n, 1) / 2);
    }
    return p;
}

/* A segment is as wide as the oscillation and the nearest singular points allow. */
static double segment_end(const piece *p, double t, double radians) {
    double width = fmin(3 * (t + p->before), 0.8 * (1 - t + p->past)), part = p->end / PROBES;
    for (int k = (int)gi_min((int)(t / part), PROBES - 1); k < PROBES && k * part < t + width;
         k++) {
        double allowed = p->rate[k] > 0 ? radians / p->rate[k] : 0;
        width = fmin(width, fmax(allowed, k * part - t));
    }
    return fmin(t + width, p->end);
}

gi_status gi_pupil_rule(const gi_layers *layers, const gi_reach *reach, bool is_vectorial,
                        bool by_ns, gi_ring *rings, int *count) {
    const double radians = reach->is_interpolating ? INTERPOLATED_RADIANS : SEGMENT_RADIANS;
    *count = 0;
    for (double low = 0; low < layers->NA;) {
        piece p = piece_above(layers, low);
        measure_rates(&p, reach);
        int cut = 0;
        for (double t = 0; t < p.end; *count += GI_SEGMENT_NODES) {
            if (*count == GI_MOST_RINGS)
                return GI_FAIL(
                    GI_VALUE_ERROR,
                    "the pupil would need more than the limit of %d nodes, for points "
                    "%.3g um from the axis and %.3g um from focus, at a depth of %.3g "
                    "um. All lengths are micrometres: check dxy, z, dz, pz and the layers",
                    GI_MOST_RINGS, reach->v * layers->wvl / (2 * GI_PI * layers->NA),
                    fmax(-reach->low.defocus, reach->high.defocus), reach->high.depth);
            double end = segment_end(&p, t, radians);
            while (cut < reach->break_count &&
                   parameter_of(&p, reach->breaks[cut] * layers->NA) <= t)
                cut++;
            if (cut < reach->break_count)
                end = fmin(end, parameter_of(&p, reach->breaks[cut] * layers->NA));
            for (int j = 0; rings && j < GI_SEGMENT_NODES; j++)
                rings[*count + j] = ring_at(&p, t + (end - t) * gi_gauss_nodes[j],
                                            (end - t) * gi_gauss_weights[j], is_vectorial, by_ns);
            t = end;
        }
        low = p.high;
    }
    return GI_OK;
}
