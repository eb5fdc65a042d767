/* The order of a multigrid cycle's passes, and how each processor shares them out. The large levels
 * take all its threads. The small ones, of each grid, are left to one task or one block. */
#include "maths/warp.h"
#include "runtime/array.h"
#include "runtime/gpu.h"
#include "runtime/kernel.h"
#include "stencil/levels.h"

enum { SMALL_ON_CPU = 1 << 15, SMALL_ON_GPU = 1 << 11 }; /* the most cells of a small level */

/* A slab is as large as Ctrl-C allows, since each seam is read from memory twice. */
enum { SLAB_CELLS = 1 << 25, BAND_CELLS = 1 << 15 };
enum { TASK_CELLS = 1 << 16, SMALL_TASK_CELLS = 1 << 13 };

/* A GPU gives each cell a thread while it has this many for each multiprocessor, since a pass then
 * takes as long as one thread does. */
enum { SPARE_THREADS = 512 };

/* The passes over the finest level end with the new residual, while u is still in the cache. */
enum { NEW_RESIDUAL = GI_LAST_SWEEP + 1 };

static int pass_for(int step) {
    return step == NEW_RESIDUAL ? GI_RESIDUAL : step;
}

static const gi_level *written_by(const gi_level *level, int pass) {
    return level + (pass == GI_RESTRICT);
}

/* Some passes in a row, on the CPU. Each needs the one before it on the slices next to its own. So
 * within a slab they follow each other a slice apart, and find their data in the cache. That leaves
 * a widening gap at each seam between slabs, which a second loop fills.
 *
 * Large planes do not fit in the cache, so they go a band of rows at a time. Each pass ends a band
 * a row earlier than the one before it, and the last band goes on round the edge to fill that gap.
 */
typedef struct {
    const gi_multigrid *job;
    const gi_level *level;
    gi_task do_slice;
    int first, passes;
    int64_t slices, slabs, bands; /* of each grid */
} wavefront;

/* The p-th pass. */
static void run_band(const wavefront *wave, int p, int64_t grid, int64_t slice, int64_t band) {
    const int64_t height = wave->level->axis[GI_Y].length, bands = wave->bands;
    gi_slice_job job = {wave->job, wave->level, pass_for(wave->first + p), grid, 0, 0};
    if (bands > 1) {
        job.first_row = band == 0 ? p : band * height / bands - p;
        job.end_row = band == bands - 1 ? height + p : (band + 1) * height / bands - p;
    }
    wave->do_slice(&job, slice);
}

static void run_slab(const void *argument, int64_t item) {
    const wavefront *wave = argument;
    const int64_t grid = item / wave->slabs, slab = item % wave->slabs;
    const int64_t first = slab * wave->slices / wave->slabs;
    const int64_t end = (slab + 1) * wave->slices / wave->slabs;
    for (int64_t band = 0; band < wave->bands && wave->job->state[grid].is_active; band++)
        for (int64_t front = first; front < end; front++)
            for (int p = 0; p < wave->passes && front - p >= first + p; p++)
                run_band(wave, p, grid, front - p, band);
}

static void run_seam(const void *argument, int64_t item) {
    const wavefront *wave = argument;
    const int64_t grid = item / wave->slabs, seam = item % wave->slabs * wave->slices / wave->slabs;
    for (int64_t band = 0; band < wave->bands && wave->job->state[grid].is_active; band++)
        for (int p = 1; p < wave->passes; p++)
            for (int64_t slice = seam - p; slice < seam + p; slice++)
                run_band(wave, p, grid, (slice + wave->slices) % wave->slices, band);
}

static int64_t count_bands(const wavefront *wave) {
    const gi_axis *axis = wave->level->axis;
    const int64_t rows = gi_max(BAND_CELLS / axis[GI_X].length, 2 * (int64_t)wave->passes);
    const bool has_planes = wave->level->sliced == GI_Z && wave->passes > 1;
    return has_planes ? gi_max(axis[GI_Y].length / rows, 1) : 1;
}

static wavefront wavefront_on(const gi_hierarchy *hierarchy, const gi_level *level) {
    return (wavefront){
        .job = &hierarchy->job,
        .level = level,
        .do_slice = hierarchy->uses_floats ? gi_slice_task_float() : gi_slice_task_double(),
    };
}

static gi_status run_on_cpu(const gi_hierarchy *hierarchy, const gi_level *level, int first,
                            int last) {
    const int64_t grids = hierarchy->job.grids;
    wavefront wave = wavefront_on(hierarchy, level);
    wave.slices = written_by(level, first)->slices;
    const int64_t for_threads = gi_ceil_div(2 * (int64_t)gi_threads_count(), grids);
    const int64_t slabs = gi_max(gi_min(for_threads, level->cells / TASK_CELLS),
                                 gi_ceil_div(level->cells, SLAB_CELLS));
    const int64_t most_passes = gi_max(wave.slices / gi_min(slabs, for_threads) / 2, 1);
    for (wave.first = first; wave.first <= last; wave.first += wave.passes) {
        wave.passes = (int)gi_min(last + 1 - wave.first, most_passes);
        wave.slabs = gi_min(slabs, wave.passes > 1 ? wave.slices / 2 / wave.passes : wave.slices);
        wave.bands = count_bands(&wave);
        const int64_t each = gi_ceil_div(TASK_CELLS, level->cells);
        GI_TRY(gi_parallel_each(run_slab, &wave, grids * wave.slabs, each));
        if (wave.passes > 1)
            GI_TRY(gi_parallel_each(run_seam, &wave, grids * wave.slabs, each));
    }
    return GI_OK;
}

static void run_whole_pass(const wavefront *wave, int pass, int64_t grid) {
    for (int64_t slice = 0; slice < written_by(wave->level, pass)->slices; slice++)
        wave->do_slice(&(gi_slice_job){wave->job, wave->level, pass, grid, 0, 0}, slice);
}

/* As multigrid_cycle.cu. */
static void cycle_small_levels(const void *argument, int64_t grid) {
    const wavefront *start = argument;
    wavefront wave = *start;
    if (!wave.job->state[grid].is_active)
        return;
    for (; !wave.level->is_coarsest; wave.level++)
        run_whole_pass(&wave, GI_RESTRICT, grid);
    for (int64_t up = wave.level - start->level; up >= 0; up--) {
        wave.level = start->level + up;
        for (int pass = GI_INTERPOLATE; pass <= GI_LAST_SWEEP; pass++)
            run_whole_pass(&wave, pass, grid);
    }
}

static const char *real_of(const gi_hierarchy *hierarchy) {
    return hierarchy->uses_floats ? "float" : "double";
}

static bool is_deep(const gi_hierarchy *hierarchy) {
    const gi_axis *axis = &hierarchy->level[0].axis[GI_Z];
    return axis->length > 1 || gi_is_fixed(axis, -1) || gi_is_fixed(axis, 1);
}

/* No level is larger than u. The margin is for the indices that overshoot before they are tested.
 */
static const char *index_of(const gi_hierarchy *hierarchy, const gi_pass_job *launch) {
    int64_t largest = launch->places;
    for (int d = 0; d < GI_GRID_AXES; d++)
        largest =
            gi_max(largest, (hierarchy->level[0].axis[d].length + 2) * launch->job.u.stride[d]);
    return largest < (int64_t)INT32_MAX / 4 * 3 ? "int32_t" : "int64_t";
}

static void lay_out_runs(gi_pass_job *launch, int device, const gi_level *written) {
    const int64_t spare = (int64_t)SPARE_THREADS * gi_gpu_describe(device)->multiprocessors;
    const int64_t height = written->axis[GI_Y].length;
    launch->width = written->axis[GI_X].length;
    launch->depth = written->axis[GI_Z].length;
    launch->full_bands = launch->job.grids * written->cells > spare ? height / GI_RUN_CELLS : 0;
    launch->period = launch->plane_runs =
        launch->width * (height - launch->full_bands * (GI_RUN_CELLS - 1));
    launch->places = launch->plane_runs * launch->depth;
    launch->is_stacked = launch->depth / GI_STACK >= 2 && launch->plane_runs / GI_STACK_WIDTH >= 2;
    if (launch->is_stacked) {
        launch->period = gi_ceil_div(launch->plane_runs, GI_STACK_WIDTH);
        launch->places = launch->period * gi_ceil_div(launch->depth, GI_STACK) * GI_PASS_THREADS;
    }
}

static gi_status run_passes(const gi_hierarchy *hierarchy, const gi_level *level, int first,
                            int last) {
    if (hierarchy->device == GI_CPU)
        return run_on_cpu(hierarchy, level, first, last);
    gi_pass_job launch = {.job = hierarchy->job, .level = {level[0], level[1]}};
    lay_out_runs(&launch, hierarchy->device, written_by(level, first));
    launch.shares = first > GI_SUM_U ? gi_ceil_div(launch.places, GI_PASS_THREADS) : level->slices;
    const gi_kernel kernel =
        gi_kernel_variant("stencil/multigrid_pass.cu", "REAL=%s IS_DEEP=%d INDEX=%s",
                          real_of(hierarchy), is_deep(hierarchy), index_of(hierarchy, &launch));
    for (int step = first; step <= last; step++) {
        launch.pass = pass_for(step);
        GI_TRY(gi_kernel_launch(hierarchy->device, &kernel, launch.job.grids * launch.shares,
                                GI_PASS_THREADS, &launch));
    }
    return GI_OK;
}

static gi_status run_small_levels(const gi_hierarchy *hierarchy, int first) {
    const gi_level *level = &hierarchy->level[first];
    if (hierarchy->device == GI_CPU) {
        const wavefront wave = wavefront_on(hierarchy, level);
        return gi_parallel_each(cycle_small_levels, &wave, hierarchy->job.grids,
                                gi_ceil_div(SMALL_TASK_CELLS, level->cells));
    }
    const gi_kernel kernel = gi_kernel_variant("stencil/multigrid_cycle.cu", "REAL=%s IS_DEEP=%d",
                                               real_of(hierarchy), is_deep(hierarchy));
    const int64_t warps = gi_ceil_div(gi_min(level->cells, GI_CYCLE_THREADS), GI_WARP);
    return gi_kernel_launch(hierarchy->device, &kernel, hierarchy->job.grids, (int)warps * GI_WARP,
                            &(gi_cycle_job){hierarchy->job, hierarchy->level_on_device + first});
}

gi_status gi_hierarchy_pass(const gi_hierarchy *hierarchy, int pass) {
    return run_passes(hierarchy, hierarchy->level, pass, pass);
}

gi_status gi_hierarchy_cycle(const gi_hierarchy *hierarchy) {
    const int64_t small = hierarchy->device == GI_CPU ? SMALL_ON_CPU : SMALL_ON_GPU;
    int large = 0;
    for (; large < hierarchy->levels && hierarchy->level[large].cells > small; large++)
        if (!hierarchy->level[large].is_coarsest)
            GI_TRY(run_passes(hierarchy, &hierarchy->level[large], GI_RESTRICT, GI_RESTRICT));
    if (large < hierarchy->levels)
        GI_TRY(run_small_levels(hierarchy, large));
    if (large == 0)
        return gi_hierarchy_pass(hierarchy, GI_RESIDUAL);
    while (--large > 0)
        GI_TRY(run_passes(hierarchy, &hierarchy->level[large], GI_INTERPOLATE, GI_LAST_SWEEP));
    return run_passes(hierarchy, hierarchy->level, GI_INTERPOLATE, NEW_RESIDUAL);
}
