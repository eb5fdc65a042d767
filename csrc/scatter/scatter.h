/* Sums and running means of samples, into the rows of a target that an index names. */
#ifndef GI_SCATTER_H
#define GI_SCATTER_H

#include "runtime/call.h"

/* The arrays may live anywhere, and those that are only read may overlap the others. */
typedef struct {
    gi_array target;             /* floats or complex numbers, a row along each first index */
    gi_array values;             /* rows of the same shape */
    gi_array index, value_index; /* vectors of integers, one for each sample */
    gi_array counts;             /* a vector; of 32 or 64 bits if it is updated */
    bool has_value_index, has_counts, updates_counts;
    bool is_mean; /* without counts, a plain one */
} gi_scatter;

typedef struct {
    int64_t outside; /* the first sample with an index out of range, or -1 */
    bool is_full;    /* whether a count has outgrown its type */
} gi_scatter_report;

/* Writes nothing if an index is out of range. */
gi_status gi_scatter_run(gi_call *call, gi_scatter *problem, gi_scatter_report *report);

#endif
