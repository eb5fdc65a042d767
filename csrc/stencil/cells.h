/* How a rule and its kernels reach the grids. Generated code includes this after its tables: see
 * stencil/rule.h. Planes are constants wherever speed matters, so their types cost nothing. */

GI_INLINE int64_t gi_plane_bytes(int plane) {
    return gi_planes[plane].is_single ? sizeof(float) : sizeof(double);
}

GI_INLINE int gi_plane_field(int plane) {
    return gi_planes[plane].input - GI_FIRST_FIELD;
}

/* In bytes, along GI_Y, GI_Z or GI_BATCH. */
GI_INLINE int64_t gi_plane_stride(const gi_rule_job *job, int plane, int d) {
    return job->function.input[gi_planes[plane].input].stride[d - GI_Y];
}

/* Where a row starts in its input, or in the field's new values. */
GI_INLINE int64_t gi_plane_row(const gi_rule_job *job, int plane, int64_t y, int64_t z,
                               int64_t element) {
    return gi_planes[plane].part * gi_plane_bytes(plane) +
           element * gi_plane_stride(job, plane, GI_BATCH) +
           (GI_GRID_DIMS > 1 ? y * gi_plane_stride(job, plane, GI_Y) : 0) +
           (GI_GRID_DIMS > 2 ? z * gi_plane_stride(job, plane, GI_Z) : 0);
}

GI_INLINE const char *gi_plane_old(const gi_rule_job *job, int plane) {
    return job->function.input[gi_planes[plane].input].data;
}

GI_INLINE char *gi_plane_new(const gi_rule_job *job, int plane) {
    return job->to[gi_plane_field(plane)];
}

GI_INLINE double gi_plane_load(int plane, const char *row, int64_t x) {
    x *= gi_planes[plane].step;
    return gi_planes[plane].is_single ? ((const float *)row)[x] : ((const double *)row)[x];
}

GI_INLINE void gi_plane_store(int plane, char *row, int64_t x, double value) {
    x *= gi_planes[plane].step;
    if (gi_planes[plane].is_single)
        ((float *)row)[x] = (float)value;
    else
        ((double *)row)[x] = value;
}

GI_INLINE double gi_plane_round(int plane, double value) {
    return gi_planes[plane].is_single ? (float)value : value;
}

/* Beyond a constant edge a field holds cval, and a grid that is only read its nearest value. */
GI_INLINE bool gi_plane_takes_cval(int plane) {
    return plane < GI_FIELD_PLANES;
}

GI_INLINE double gi_plane_cval(const gi_rule_job *job, int plane) {
    GI_ASSUME(plane >= 0 && plane < GI_PLANES);
    const int place = GI_FIRST_CVAL + plane;
    return gi_plane_round(plane, place < GI_NUMBERS ? job->function.number[place]
                                                    : gi_far_number(&job->function, place));
}

GI_INLINE bool gi_stage_changes(int stage, int plane) {
    return gi_stages[stage].changes >> gi_plane_field(plane) & 1;
}

/* Whether a stage computes the cells at a place along an axis, or leaves them fixed. */
GI_INLINE bool gi_stage_frees(const gi_rule_job *job, int stage, int d, int64_t at) {
    const int *mode = job->axis[d].mode, *reach = gi_stages[stage].reach[d];
    return !(mode[GI_LOW] == GI_FIXED && at < reach[GI_LOW]) &&
           !(mode[GI_HIGH] == GI_FIXED && at >= job->axis[d].length - reach[GI_HIGH]);
}

/* What a stage reads: on a GPU the values, and on the CPU where each one's lanes lie. */
#ifdef __CUDACC_RTC__

typedef struct {
    double value[GI_MOST_READS];
} gi_cells;

#define GI_CELL(k, plane) cells->value[k]

#else

typedef struct {
    const char *row[GI_MOST_READS];
    int64_t x;
} gi_cells;

#define GI_CELL(k, plane) gi_plane_load(plane, cells->row[k], cells->x + l)

#endif
