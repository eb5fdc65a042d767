/* What both processors know of a scatter, and the arithmetic that they share.
 *
 * Each brings the samples of a target together, in an order that the arguments alone decide, sums
 * them in float64, and writes the target once. On the way a sample is its target's number and a
 * payload of 64 bits: the value itself if rows hold one real number, and else the row's offset. */
#ifndef GI_SCATTER_JOB_H
#define GI_SCATTER_JOB_H

#include "runtime/element.h"
#include "runtime/layout.h"

typedef struct {
    char *data; /* NULL for an argument that was left out */
    int64_t stride;
    gi_dtype dtype;
} gi_rows;

enum { GI_IN_TARGET, GI_IN_VALUES };

typedef struct {
    gi_rows target, values, index, value_index, counts;
    int64_t targets, sources, samples; /* the lengths of target, values and index */
    bool is_mean, updates_counts;
    bool
        lacks_imaginary; /* the values are real, and odd columns are the target's imaginary parts */
    gi_layout columns;   /* the real numbers of a row, at GI_IN_TARGET and GI_IN_VALUES */
} gi_scatter_job;

GI_INLINE char *gi_row(gi_rows rows, int64_t k) {
    return rows.data + k * rows.stride;
}

GI_INLINE bool gi_scatter_carries_values(const gi_scatter_job *job) {
    return job->columns.size == 1;
}

/* An index as a row's number, which gi_scatter_is_outside must still check. A rare type is read as
 * a float64, which is exact for every index in range. */
GI_INLINE int64_t gi_scatter_index(const char *at, gi_dtype dtype, int64_t length) {
    int64_t index = dtype == GI_INT64   ? *(const int64_t *)at
                    : dtype == GI_INT32 ? *(const int32_t *)at
                                        : (int64_t)gi_fmin(gi_load_any(at, dtype), 0x1p62);
    return index < 0 ? index + length : index;
}

GI_INLINE bool gi_scatter_is_outside(int64_t row, int64_t length) {
    return (uint64_t)row >= (uint64_t)length;
}

/* The bits of an element of the target. A GPU that converted them here would wait for the load. */
GI_INLINE uint64_t gi_scatter_read_target(const gi_scatter_job *job, const char *at) {
    return job->target.dtype == GI_FLOAT32 ? gi_float_bits(*(const float *)at)
                                           : gi_double_bits(*(const double *)at);
}

/* The new value of an element that `landed` samples have reached. Without counts, `count` is 0. */
GI_INLINE double gi_scatter_blend(const gi_scatter_job *job, int64_t column, uint64_t bits,
                                  double count, double sum, double landed) {
    double old = job->target.dtype == GI_FLOAT32 ? gi_float_from_bits((uint32_t)bits)
                                                 : gi_double_from_bits(bits);
    sum = job->lacks_imaginary && column & 1 ? 0 : sum;
    if (!job->is_mean)
        return old + sum;
    return (count == 0 ? sum : old * count + sum) / (count + landed);
}

/* Adds to a row's `count`. Returns whether its type can no longer count in ones. */
GI_INLINE bool gi_scatter_count(gi_rows counts, int64_t row, double count, double landed) {
    GI_ASSUME(counts.data);
    char *at = gi_row(counts, row);
    double total = count + landed;
    if (counts.dtype == GI_FLOAT64 || counts.dtype == GI_FLOAT32) {
        gi_store(at, counts.dtype, total);
        return counts.dtype == GI_FLOAT32 && total > 0x1p24;
    }
    if (gi_dtype_is_wide(counts.dtype)) {
        *(uint64_t *)at += (int64_t)landed;
        return false;
    }
    double most = counts.dtype == GI_INT32 ? 0x1p31 - 1 : 0x1p32 - 1;
    *(uint32_t *)at = (uint32_t)(int64_t)(total < most ? total : most);
    return total > most;
}

#ifndef __CUDACC_RTC__

#include "scatter/scatter.h"

/* For at least one sample, with every array on the call's device. */
gi_status gi_scatter_on_cpu(gi_call *call, const gi_scatter_job *job, gi_scatter_report *report);
gi_status gi_scatter_on_gpu(gi_call *call, const gi_scatter_job *job, gi_scatter_report *report);

#endif
#endif
