/* From a stencil on an array's axes to passes over x, y and z. */
#include "stencil/sweep.h"

#include <stdlib.h>

#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/watch.h"
#include "stencil/differences.h"

enum { MOST_PARTS = 127, MOST_UNEVEN_PARTS = 4 };

static const double MOST_QUEUED = 2e10; /* cells times columns, before a GPU is waited for */

/* Where each of the stencil's axes went. */
typedef struct {
    int of[GI_GRID_AXES];
} axis_map;

static int own_axis(const gi_stencil *stencil, int dimension) {
    for (int a = 0; a < stencil->axes; a++)
        if (stencil->axis[a] == dimension)
            return a;
    return -1;
}

static gi_dim dimension_of(const gi_stencil *stencil, int d) {
    const gi_array *addend = stencil->addend ? stencil->addend : &stencil->out;
    return (gi_dim){stencil->u.shape[d],
                    {stencil->u.strides[d], stencil->out.strides[d], addend->strides[d]}};
}

static bool has_stride(gi_dim dim, int64_t stride) {
    return dim.length == 1 || (dim.stride[GI_IN] == stride && dim.stride[GI_OUT] == stride &&
                               dim.stride[GI_ADDEND] == stride);
}

static gi_dim take_fastest(gi_layout *batch) {
    gi_dim dim = batch->dim[0];
    memmove(batch->dim, batch->dim + 1, --batch->ndim * sizeof dim);
    batch->size /= dim.length;
    gi_layout_merge(batch);
    return dim;
}

static void set_axis(gi_sweep *job, int d, gi_dim dim) {
    job->axis[d] = (gi_axis){dim.length, {GI_NEAREST, GI_NEAREST}};
    memcpy(job->stride[d], dim.stride, sizeof dim.stride);
}

/* Chooses x, y and z. Returns false if no axis can be x. */
static bool choose_axes(const gi_stencil *stencil, gi_sweep *job, axis_map *map) {
    const int64_t size = gi_dtype_size(gi_dtype_part(stencil->u.dtype));
    gi_layout *batch = &job->batch, own;
    gi_layout_start(batch);
    gi_layout_start(&own);
    if (gi_dtype_is_complex(stencil->u.dtype))
        gi_layout_add(batch, (gi_dim){2, {size, size, size}});
    for (int d = stencil->u.ndim - 1; d >= 0; d--) {
        gi_dim dim = dimension_of(stencil, d);
        if (own_axis(stencil, d) < 0)
            gi_layout_add(batch, dim);
        else /* to be sorted: its stride, and then its number */
            own.dim[own.ndim++] = (gi_dim){1, {dim.length > 1 ? dim.stride[GI_IN] : 0, d}};
    }
    gi_layout_sort(batch, GI_IN);
    gi_layout_merge(batch);
    gi_layout_sort(&own, 0);

    int next = GI_X;
    job->parts = 1;
    gi_dim fastest = dimension_of(stencil, (int)own.dim[0].stride[1]);
    if (batch->size > 1 && has_stride(batch->dim[0], size)) {
        gi_dim parts = take_fastest(batch);
        bool is_short = parts.length <= (stencil->x ? MOST_UNEVEN_PARTS : MOST_PARTS);
        if (has_stride(fastest, parts.length * size) && (is_short || stencil->axes == GI_GRID_AXES))
            job->parts = parts.length;
        else
            set_axis(job, next++, parts);
    } else if (!has_stride(fastest, size) || gi_dtype_is_complex(stencil->u.dtype)) {
        return false;
    }
    if (next + stencil->axes > GI_GRID_AXES)
        return false;
    for (int k = 0; k < stencil->axes; k++, next++) {
        int d = (int)own.dim[k].stride[1], a = own_axis(stencil, d);
        set_axis(job, next, dimension_of(stencil, d));
        memcpy(job->axis[next].mode, stencil->mode[a], sizeof stencil->mode[a]);
        map->of[a] = next;
    }
    for (; next < GI_GRID_AXES; next++)
        set_axis(job, next, next == GI_Y ? take_fastest(batch) : (gi_dim){1, {0}});
    for (int k = 0; k < GI_OPERANDS; k++)
        job->stride[GI_X][k] = size;
    return true;
}

bool gi_stencil_fits(const gi_stencil *stencil, int device) {
    gi_sweep job;
    axis_map map;
    return stencil->u.device == device && stencil->out.device == device &&
           stencil->u.dtype == gi_dtype_plain(stencil->out.dtype) &&
           stencil->u.dtype == stencil->out.dtype && choose_axes(stencil, &job, &map);
}

static void set_box(const gi_stencil *stencil, const gi_box *box, const axis_map *map,
                    gi_sweep *job) {
    job->data[GI_IN] = stencil->u.data;
    job->data[GI_OUT] = stencil->out.data;
    job->data[GI_ADDEND] = stencil->addend ? stencil->addend->data : stencil->out.data;
    for (int d = 0; d < GI_TILE_AXES; d++) {
        job->tiling.first[d] = 0;
        job->tiling.end[d] = d == GI_BATCH ? job->batch.size : gi_sweep_extent(job, d);
    }
    for (int d = 0; d < GI_GRID_AXES; d++) {
        job->inner[d][GI_LOW] = 0;
        job->inner[d][GI_HIGH] = job->tiling.end[d];
    }
    for (int a = 0; a < stencil->axes; a++) {
        const int d = map->of[a];
        const int64_t parts = d == GI_X ? job->parts : 1;
        job->tiling.first[d] = box->first[stencil->axis[a]] * parts;
        job->tiling.end[d] = box->end[stencil->axis[a]] * parts;
        job->inner[d][GI_LOW] += stencil->reach[a][GI_LOW] * parts;
        job->inner[d][GI_HIGH] -= stencil->reach[a][GI_HIGH] * parts;
        for (int k = GI_OUT; k <= GI_ADDEND; k++)
            job->data[k] -= job->tiling.first[d] * job->stride[d][k];
    }
}

/* Takes a table that the host has filled to the call's device. */
static gi_status bring(gi_call *call, void **table, int64_t bytes) {
    if (call->device == GI_CPU)
        return GI_OK;
    const void *from = *table;
    GI_TRY(gi_call_scratch(call, call->device, bytes, table));
    return gi_copy_bytes(call->device, *table, GI_CPU, from, bytes);
}

static gi_status add_tables(gi_call *call, const gi_stencil *stencil, const axis_map *map,
                            int64_t skipped, int64_t length, gi_sweep *job) {
    const int reach = (int)stencil->reach[0][GI_LOW];
    void *table;
    bool extrapolates = false;
    for (int a = 0; a < stencil->axes; a++)
        extrapolates |=
            stencil->mode[a][GI_LOW] == GI_ONE_SIDED || stencil->mode[a][GI_HIGH] == GI_ONE_SIDED;
    job->ghosts = (gi_ghosts){NULL, stencil->points};
    job->uneven = (gi_uneven){0};
    if (extrapolates) {
        int64_t bytes = (int64_t)sizeof(double) * reach * stencil->points;
        GI_TRY(gi_call_scratch(call, GI_CPU, bytes, &table));
        gi_ghosts_fill(stencil, table);
        GI_TRY(bring(call, &table, bytes));
        job->ghosts.weight = table;
    }
    if (stencil->x) {
        const int d = map->of[0];
        const int64_t parts = d == GI_X ? job->parts : 1, first = job->tiling.first[d];
        const int64_t count = job->tiling.end[d] - first;
        const int64_t bytes = job->stride[GI_X][GI_IN] * (2 * reach + 1) * count;
        GI_TRY(gi_call_scratch(call, GI_CPU, bytes, &table));
        GI_TRY(
            gi_uneven_fill(stencil, length, skipped + first / parts, count / parts, parts, table));
        GI_TRY(bring(call, &table, bytes));
        job->uneven = (gi_uneven){table, d, reach, first, count};
    }
    return GI_OK;
}

/* By z, x and y, so that columns form, and those that read the same rows follow each other. */
static int compare_taps(const void *a, const void *b) {
    const int *p = ((const gi_tap *)a)->offset, *q = ((const gi_tap *)b)->offset;
    int d = p[GI_Z] != q[GI_Z] ? GI_Z : p[GI_X] != q[GI_X] ? GI_X : GI_Y;
    return (p[d] > q[d]) - (p[d] < q[d]);
}

/* Fills the job's columns with as many taps as fit, and returns how many that is. */
static int64_t take_taps(gi_sweep *job, const gi_tap *tap, int64_t count, int height) {
    gi_column_of_taps *column = NULL;
    int64_t taken = 0;
    for (job->columns = 0; taken < count; taken++) {
        const int *offset = tap[taken].offset;
        if (!column || offset[GI_X] != column->offset[GI_X] ||
            offset[GI_Z] != column->offset[GI_Z] || offset[GI_Y] - column->offset[GI_Y] >= height) {
            if (job->columns == GI_SWEEP_COLUMNS)
                break;
            column = &job->column[job->columns++];
            *column = (gi_column_of_taps){0, {offset[GI_X], offset[GI_Y], offset[GI_Z]}, 0, {0}};
            for (int d = 0; d < GI_GRID_AXES; d++)
                column->shift += offset[d] * (d == GI_X ? job->parts : 1) * job->stride[d][GI_IN];
        }
        column->taps |= 1 << (offset[GI_Y] - column->offset[GI_Y]);
        column->weight[offset[GI_Y] - column->offset[GI_Y]] = tap[taken].weight;
    }
    return taken;
}

static gi_status launch(int device, const gi_sweep *job, int64_t blocks) {
    const bool is_single = job->stride[GI_X][GI_IN] == sizeof(float);
    if (device == GI_CPU)
        return is_single ? gi_sweep_on_cpu_float(job) : gi_sweep_on_cpu_double(job);
    const gi_kernel kernel =
        gi_kernel_variant("stencil/sweep.cu", "REAL=%s IS_UNEVEN=%d",
                          is_single ? "float" : "double", job->uneven.weight != NULL);
    return gi_kernel_launch(device, &kernel, blocks, GI_TILE_THREADS, job);
}

/* Runs go along x if columns would be short, or would share nothing and rows are long. */
static gi_status plan_tiles(gi_sweep *job, int64_t *blocks) {
    const int64_t width = job->tiling.end[GI_X] - job->tiling.first[GI_X];
    const int64_t height = job->tiling.end[GI_Y] - job->tiling.first[GI_Y];
    bool reaches[GI_GRID_AXES];
    for (int d = 0; d < GI_GRID_AXES; d++)
        reaches[d] = job->inner[d][GI_HIGH] - job->inner[d][GI_LOW] < gi_sweep_extent(job, d);
    bool along_x = height < GI_SWEEP_CELLS / 2 ? width >= 32 * GI_SWEEP_CELLS
                                               : !reaches[GI_Y] && width >= 1 << 14;
    return gi_tiling_plan(&job->tiling, GI_SWEEP_CELLS, along_x, reaches[GI_Z], blocks);
}

/* A pass that follows another adds to its result. */
static gi_status make_passes(gi_call *call, const gi_stencil *stencil, const axis_map *map,
                             gi_sweep *job) {
    int64_t blocks = 0;
    job->tiling.stride = 0;
    if (call->device != GI_CPU)
        GI_TRY(plan_tiles(job, &blocks));
    gi_tap *taps;
    const int64_t most = gi_max(gi_max(stencil->taps[0], stencil->taps[1]), 1);
    GI_TRY(gi_call_scratch(call, GI_CPU, most * (int64_t)sizeof *taps, (void **)&taps));
    job->data[GI_ADDEND] = stencil->addend ? job->data[GI_ADDEND] : NULL;
    const gi_watch_range span = gi_watch_whole();
    double queued = 0;
    for (job->turns = 0; job->turns < 2; job->turns++) {
        const int64_t count = stencil->taps[job->turns];
        for (int64_t k = 0; k < count; k++) {
            taps[k] = (gi_tap){{0}, stencil->tap[job->turns][k].weight};
            for (int a = 0; a < stencil->axes; a++)
                taps[k].offset[map->of[a]] = stencil->tap[job->turns][k].offset[a];
        }
        qsort(taps, count, sizeof *taps, compare_taps);
        for (int64_t done = 0; done < gi_max(count, !job->turns);) {
            int height = job->tiling.stride ? 1 : GI_COLUMN_TAPS;
            const int64_t taken = gi_max(take_taps(job, taps + done, count - done, height), 1);
            const int64_t before = job->turns * stencil->taps[0] + done;
            gi_watch_share(span, before, before + taken, stencil->taps[0] + stencil->taps[1]);
            done += taken;
            GI_TRY(launch(call->device, job, blocks));
            job->data[GI_ADDEND] = job->data[GI_OUT];
            job->share = 1;
            queued +=
                (double)gi_max(blocks, 1000) * GI_TILE_THREADS * GI_SWEEP_CELLS * job->columns;
            if (queued > MOST_QUEUED) {
                GI_TRY(gi_kernel_pause(call->device, 0));
                queued = 0;
            }
        }
    }
    return GI_OK;
}

gi_status gi_stencil_sweep(gi_call *call, const gi_stencil *stencil, const gi_box *box,
                           int64_t skipped, int64_t length) {
    gi_sweep job;
    axis_map map;
    if (!choose_axes(stencil, &job, &map))
        return GI_FAIL(GI_VALUE_ERROR, "a stencil's arrays are not laid out alike");
    set_box(stencil, box, &map, &job);
    job.gain = stencil->gain;
    job.share = stencil->share;
    job.cval[0] = stencil->cval[0];
    job.cval[1] = stencil->cval[gi_dtype_is_complex(stencil->u.dtype)];
    int mark = call->borrowed;
    GI_TRY(add_tables(call, stencil, &map, skipped, length, &job));
    GI_TRY(make_passes(call, stencil, &map, &job));
    gi_call_release(call, mark);
    return GI_OK;
}
