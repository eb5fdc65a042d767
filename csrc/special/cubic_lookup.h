/* The functions of special/cubic_grid.h, for arithmetic in GI_CUBIC_REAL, and named by GI_CUBIC. */

typedef GI_CUBIC_REAL GI_CUBIC(vector) GI_CUBIC_AS_VECTOR;

/* Six times the B-splines on a piece, or a derivative: by order, then by falling power. */
GI_FOLDED GI_CUBIC_REAL GI_CUBIC(basis)[4][4][4]
    __attribute__((aligned(32))) = {{{-1, 3, -3, 1}, {3, -6, 3, 0}, {-3, 0, 3, 0}, {1, 4, 1, 0}},
                                    {{-3, 9, -9, 3}, {6, -12, 6, 0}, {-3, 0, 3, 0}},
                                    {{-6, 18, -18, 6}, {6, -12, 6, 0}},
                                    {{-6, 18, -18, 6}}};

typedef struct {
    int first; /* coefficient */
    GI_CUBIC(vector) weight[GI_CUBIC_VECTORS];
} GI_CUBIC(span);

GI_INLINE void GI_CUBIC(span_at)(gi_grid_axis axis, GI_CUBIC_REAL u, GI_CUBIC(span) * span) {
    const GI_CUBIC_REAL last = (GI_CUBIC_REAL)((int)axis.count - 4), above = u > 0 ? u : 0;
    span->first = (int)(above < last ? above : last);
    const GI_CUBIC_REAL t = u - (GI_CUBIC_REAL)span->first;
    GI_UNROLL_FULLY
    for (int k = 0; k < GI_CUBIC_VECTORS; k++) {
        GI_CUBIC(vector) weight, term;
        memcpy(&weight, GI_CUBIC(basis)[axis.order][0] + k, sizeof weight);
        weight /= 6;
        GI_UNROLL_FULLY
        for (int power = 1; power < 4; power++) {
            memcpy(&term, GI_CUBIC(basis)[axis.order][power] + k, sizeof term);
            if (power + axis.order < 4)
                weight = GI_CUBIC_FMA(weight, t, term / 6);
        }
        span->weight[k] = weight;
    }
}

GI_INLINE GI_CUBIC_REAL GI_CUBIC(value)(gi_grid_values table, gi_grid_axis z_axis, GI_CUBIC_REAL z,
                                        gi_grid_axis y_axis, GI_CUBIC_REAL y, gi_grid_axis x_axis,
                                        GI_CUBIC_REAL x) {
    GI_CUBIC(span) a, b, c;
    GI_CUBIC(span_at)(z_axis, z, &a);
    GI_CUBIC(span_at)(y_axis, y, &b);
    GI_CUBIC(span_at)(x_axis, x, &c);
    const int row = (int)x_axis.count, plane = (int)y_axis.count * row;
    const float *corner = (const float *)table.data + (a.first * plane + b.first * row + c.first);
    GI_CUBIC(vector) terms[GI_CUBIC_VECTORS];
    GI_UNROLL_FULLY
    for (int k = 0; k < GI_CUBIC_VECTORS; k++) {
        GI_CUBIC(vector) area = {0};
        GI_UNROLL_FULLY
        for (int j = 0; j < 4; j++) {
            const float *at = corner + (int64_t)j * row + k;
            GI_CUBIC(vector) line = GI_CUBIC_ITEM(a.weight, 0) * GI_CUBIC_LOAD(at);
            GI_UNROLL_FULLY
            for (int i = 1; i < 4; i++) {
                const GI_CUBIC(vector) next = GI_CUBIC_LOAD(at + (int64_t)i * plane);
                line = GI_CUBIC_FMA(GI_CUBIC_ITEM(a.weight, i), next, line);
            }
            const GI_CUBIC_REAL weight = GI_CUBIC_ITEM(b.weight, j);
            area = j ? GI_CUBIC_FMA(weight, line, area) : weight * line;
        }
        terms[k] = c.weight[k] * area;
    }
    return (GI_CUBIC_ITEM(terms, 0) + GI_CUBIC_ITEM(terms, 2)) +
           (GI_CUBIC_ITEM(terms, 1) + GI_CUBIC_ITEM(terms, 3));
}

#undef GI_CUBIC_REAL
#undef GI_CUBIC
