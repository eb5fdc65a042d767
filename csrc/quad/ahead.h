/* A sample that is itself an integral takes long, and a few panels would leave most of a processor
 * idle. So a round with few of them first computes each sample by itself: in a task on the CPU,
 * and in a warp on a GPU (sample_panels.cu). The values are the same either way. */
#ifndef GI_QUAD_AHEAD_H
#define GI_QUAD_AHEAD_H

#include "quad/queued_panels.h"

GI_INLINE bool gi_samples_ahead(const gi_quad_job *job) {
    const int rows = gi_rows_top, nests = gi_nests_top;
#if GI_OWN_HAS_WAVES && GI_EXPANDS_WAVES /* whose rule takes other samples */
    const int most = 0;
#else
    const int most = job->most_ahead;
#endif
    return nests && (rows + 1) * GI_ROW <= GI_AHEAD_WORDS && 2 * gi_queued(job) <= most;
}

/* Computes a sample of the panel at some place in the queue. Its status follows its rows. */
GI_INLINE void gi_sample_ahead(const gi_quad_job *job, int place, int i, bool stores) {
    const int region = gi_queued_panel(job, place, false);
    if (region < 0)
        return;
    gi_closure_top closure;
    double a, b, x[GI_LANES], rows[gi_rows_top * GI_ROW];
    gi_prepare(&job->function, job->slot[region / job->capacity].item, &closure, &a, &b);
    const double *limits = gi_region_limits(job, region);
    const gi_panel panel = gi_panel_of(limits[0], limits[1]);
    int failed[GI_LANES] = {0};
    gi_panel_places(&panel, i - i % GI_LANES, x);
    const double own = x[i % GI_LANES];
    GI_EACH x[l] = own;
    gi_sample_top(&job->function, &closure, x, 1, rows, failed);
    const int status = gi_status_of_sample_top(rows, 0, i, failed[0]);
    double *column = job->ahead + (int64_t)place * GI_AHEAD_WORDS + i;
    for (int row = 0; stores && row <= gi_rows_top; row++)
        column[row * GI_ROW] = row < gi_rows_top ? rows[row * GI_ROW] : status;
}

/* Copies that sample into the panel's rows, and returns its status. */
GI_INLINE int gi_take_ahead(const gi_quad_job *job, int place, int i, double *rows) {
    const double *column = job->ahead + (int64_t)place * GI_AHEAD_WORDS + i;
    for (int row = 0; row < gi_rows_top; row++)
        rows[row * GI_ROW + i] = column[row * GI_ROW];
    return (int)column[gi_rows_top * GI_ROW];
}

#endif
