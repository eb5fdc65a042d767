#include "psf/steps.h"

#include "runtime/kernel.h"
#include "runtime/simd.h"

typedef struct {
    gi_psf_job job;
    gi_psf_step step;
    int64_t share; /* cells in a piece */
} pieces;

GI_INLINE void do_piece(const void *argument, int64_t piece) {
    const pieces work = *(const pieces *)argument; /* a copy, which no store can change */
    int64_t first = piece * work.share;
    int64_t count = gi_min(work.share, (int64_t)work.job.rows * work.job.columns - first);
    int row = (int)(first / work.job.columns), column = (int)(first % work.job.columns);
    for (; count > 0; count--) {
        gi_psf_do(&work.job, work.step, row, column++);
        row += column == work.job.columns;
        column = column == work.job.columns ? 0 : column;
    }
}
GI_SIMD_TASK(do_piece)

gi_status gi_psf_run(int device, const gi_psf_job *job, gi_psf_step step, int rows, int columns,
                     double nanoseconds) {
    pieces work = {*job, step, (int64_t)ceil(2e5 / nanoseconds)};
    work.job.rows = rows;
    work.job.columns = columns;
    int64_t cells = (int64_t)rows * columns;
    if (device == GI_CPU)
        return gi_parallel_for(do_piece_simd(), &work, gi_ceil_div(cells, work.share));
    gi_kernel kernel = gi_kernel_variant("psf/psf_step.cu", "STEP=%d", (int)step);
    int64_t blocks = step < GI_MEASURE_QUADRANT ? gi_ceil_div(cells, GI_PSF_THREADS) : cells;
    if (step == GI_QUADRANT)
        blocks = gi_ceil_div(rows, GI_TILE_ROWS) * gi_ceil_div(columns, GI_TILE_COLUMNS);
    return gi_kernel_launch(device, &kernel, blocks, GI_PSF_THREADS, &work.job);
}
