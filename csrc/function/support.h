/* What generated code stands on. gpuint/_codegen/emit.py writes that code, as "function.h".
 *
 * It computes GI_LANES values side by side: SIMD lanes on the CPU, and one in a GPU's thread. The
 * first `count` lanes matter, and an inner integral that falls short raises its lane of `failed`.
 *
 * For values on a batch, it defines GI_OUTPUTS and
 *     gi_evaluate(job, item, count, out, failed)      out[k * GI_LANES + l] is lane l's k-th output
 * For each integrand N, where the outermost is `top`:
 *     gi_closure_N                                    what does not depend on x
 *     gi_sample_N(job, closure, x, count, rows, failed)
 *                                                     rows[k * GI_ROW + l]: the parts; if it nests,
 *                                                     the inherited error and the rounding within
 *                                                     that; then the watched values
 *     gi_enclose_N(job, closure, x, rows, slack, out) see function/bounds.h
 *     gi_next_break_N(job, closure, x)                the first break point after x, or infinity
 *     gi_gap_N, gi_knots_N, gi_gaps_N, gi_curves_N    see quad/cuts.h
 *     gi_factored_N, gi_has_factored_N                see quad/guard.h
 *     gi_parts_N, gi_rows_N, gi_guarded_N, gi_nests_N, gi_needs_samples_N, gi_is_piece_N: constants
 * For one with waves:
 *     gi_waves_N, gi_terms_N, gi_sample_amplitudes_N  and others: see quad/wave_panels.h
 * For one within another integral:
 *     gi_enclose_swept_N, gi_suspects_N               see quad/inner.h
 * And for the outermost:
 *     gi_prepare(job, item, closure, lower, upper)    returns a status
 *     gi_next_knot_on_axis(job, closure, axis, x)     for boxes, if it defines GI_HAS_KNOTS
 * For a fit, what fit/points.h lists.
 * For each system of ODEs, what ode/paths.h lists. And for the outermost:
 *     gi_prepare_system(job, item, count, system, failed) */
#ifndef GI_FUNCTION_SUPPORT_H
#define GI_FUNCTION_SUPPORT_H

#ifdef __CUDACC_RTC__
#define GI_LANES 1
#define GI_WORK_STRIDE 32 /* the workspaces of a warp's threads interleave */
#else
#define GI_LANES GI_CPU_LANES
#define GI_WORK_STRIDE GI_LANES
#endif

#ifndef GI_EXPANDS_WAVES
#define GI_EXPANDS_WAVES 0
#endif

#include "function/job.h"
#include "maths/functions.h"
#include "maths/pair.h"

#define GI_EACH for (int l = 0; l < GI_LANES; l++)
#define GI_MAYBE_UNUSED __attribute__((unused))

enum { GI_ROW = 24 }; /* a multiple of GI_LANES, with room for a panel's samples */

/* As in NumPy, NaN wins. */
GI_INLINE double gi_maximum(double a, double b) {
    double larger = a > b ? a : b;
    return isnan(a) ? a : larger;
}

GI_INLINE double gi_minimum(double a, double b) {
    double smaller = a < b ? a : b;
    return isnan(a) ? a : smaller;
}

/* These two give `b` if either is NaN. */
GI_INLINE double gi_lesser(double a, double b) {
    return a < b ? a : b;
}

GI_INLINE double gi_greater(double a, double b) {
    return a > b ? a : b;
}

GI_INLINE double gi_within(double x, double low, double high) {
    return gi_lesser(gi_greater(x, low), high);
}

/* Both operands have been read by now, so the compiler needs no branch. */
GI_INLINE double gi_select(double condition, double a, double b) {
    return condition != 0 ? a : b;
}

/* What rounding takes from a result, or 0 if that is not finite. */
GI_INLINE double gi_sum_error(double a, double b) {
    double error = gi_exact_sum(a, b).low;
    return isfinite(error) ? error : 0;
}

GI_INLINE double gi_product_error(double a, double b) {
    double error = gi_exact_product(a, b).low;
    return isfinite(error) ? error : 0;
}

/* The value of a branch on which the user's function raises one of its errors. */
GI_INLINE double gi_raise(const gi_function_job *job, double is_taken, double error) {
    if (is_taken != 0 && job->counters && !gi_atomic_load(&job->counters->raised[(int)error]))
        gi_atomic_max(&job->counters->raised[(int)error], 1);
    return NAN;
}

/* Whether a loop should end at its step i, for Ctrl-C. `period` is a power of two. */
GI_INLINE bool gi_gives_up(const gi_function_job *job, int64_t i, int period) {
    return ((int)i & (period - 1)) == period - 1 && gi_cancelled(&job->cancel);
}

/* Counts i up to n, and listens for Ctrl-C after each `period` passes. The inner loop has no other
 * way out, so a compiler can unroll it and load ahead. The threads of a group must not part, so
 * their loops are short ones, which do not listen. */
#ifdef GI_ITEM_THREADS
#define GI_LOOP(i, n, period) for (int32_t i = 0; (i) < (int)(n); (i)++)
#else
#define GI_LOOP(i, n, period)                                                                      \
    for (int64_t i = 0; (i) < (n) && ((i) == 0 || !gi_cancelled(&job->cancel));)                   \
        for (int left = (int)gi_min((n) - (i), period); left > 0; left--, (i)++)
#endif

/* The memory of this thread's lanes, for inner solves and large systems. */
GI_INLINE double *gi_workspace(const gi_function_job *job) {
#ifdef __CUDACC_RTC__
    int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x, lane = thread % GI_WORK_STRIDE;
    return job->work + (thread - lane) * job->work_words + lane;
#else
    return job->work;
#endif
}

/* One of the results that an inner solve has left there. */
GI_INLINE double gi_solved(const gi_function_job *job, int64_t address, int64_t position) {
    return job->work[address + position * GI_WORK_STRIDE];
}

GI_INLINE double gi_captured(const gi_function_job *job, int64_t offset) {
    return *(const double *)(job->input[GI_CAPTURED_ARRAYS].data + offset);
}

GI_INLINE double gi_far_number(const gi_function_job *job, int place) {
    return ((const double *)job->input[GI_MORE_NUMBERS].data)[place];
}

GI_INLINE double gi_read_as(const char *at, gi_dtype dtype) {
#ifdef GI_READS_OFTEN /* as a fit does its data, which may be a camera's */
    if (dtype == GI_FLOAT32 || dtype == GI_UINT16)
        return dtype == GI_FLOAT32 ? *(const float *)at : *(const uint16_t *)at;
#endif
    return dtype == GI_FLOAT64 ? *(const double *)at : gi_load_any(at, dtype);
}

/* The real or the imaginary part of what lies at an offset in an input. */
GI_INLINE double gi_read(const gi_function_job *job, int input, int part, int64_t offset) {
    gi_dtype dtype = job->input[input].dtype;
    return gi_read_as(job->input[input].data + offset + part * gi_dtype_size(dtype), dtype);
}

/* An item's offset in an input. `left` counts the items from there to the end of its row. */
GI_INLINE int64_t gi_locate(const gi_function_job *job, int input, int64_t item, int64_t *left) {
    const int64_t *stride = job->input[input].stride;
    int64_t rest = job->ndim > 1 ? (int64_t)((uint64_t)item / job->length[0]) : 0;
    int64_t along = item - rest * job->length[0], offset = along * stride[0];
    *left = job->length[0] - along;
    GI_NO_UNROLL
    for (int d = 1; d < job->ndim; d++) {
        item = rest;
        rest = d + 1 < job->ndim ? (int64_t)((uint64_t)item / job->length[d]) : 0;
        offset += (item - rest * job->length[d]) * stride[d];
    }
    return offset;
}

GI_INLINE double gi_start_at(const gi_function_job *job, int input, int64_t item) {
    int64_t left;
    return (double)gi_locate(job, input, item, &left);
}

GI_INLINE double gi_input_at(const gi_function_job *job, int input, int part, int64_t item) {
    int64_t left;
    return gi_read(job, input, part, gi_locate(job, input, item, &left));
}

GI_INLINE double gi_component_at(const gi_function_job *job, int64_t item) {
    return (double)(item % job->components);
}

/* The same for neighbouring items. Lanes beyond `count` repeat the last one. */
GI_INLINE void gi_start_lanes(const gi_function_job *job, int input, int64_t item, int count,
                              double *out) {
    GI_EACH out[l] = gi_start_at(job, input, item + gi_min(l, count - 1));
}

GI_INLINE void gi_component_lanes(const gi_function_job *job, int64_t item, int count,
                                  double *out) {
    GI_EACH out[l] = gi_component_at(job, item + gi_min(l, count - 1));
}

GI_LANES_FORM void gi_input_lanes(const gi_function_job *job, int input, int part, int64_t item,
                                  int count, double *out) {
#if GI_LANES == 1
    (void)count;
    *out = gi_input_at(job, input, part, item);
#else
    const gi_operand *operand = &job->input[input];
    GI_ASSUME(count >= 1 && count <= GI_LANES);
    for (int l = 0; l < count;) {
        int64_t left, offset = gi_locate(job, input, item + l, &left), step = operand->stride[0];
        if (left >= GI_LANES && count - l == GI_LANES && operand->dtype == GI_FLOAT64 &&
            step == 8) {
            memcpy(out, operand->data + offset + 8 * part, sizeof(double[GI_LANES]));
            return;
        }
        for (; left > 0 && l < count; left--, offset += step)
            out[l++] = gi_read(job, input, part, offset);
    }
    for (int l = count; l < GI_LANES; l++)
        out[l] = out[count - 1];
#endif
}

#include "function/table.h"

#endif
