/* Takes the sources in batches, for each of which gi_debye gives the native fields. A batch goes
 * through the two products in tiles: several whole images, or some rows of one. */
#include "psf/light.h"

#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/simd.h"
#include "runtime/watch.h"

enum {
    COMPLEX = 2 * sizeof(float),
    BATCH_BYTES = 32 << 20, /* of native fields, and of images that wait to be delivered */
    GPU_BYTES = 128 << 20,  /* K and a tile */
    CPU_TILE_BYTES = 24 << 20,
    BIN_FLOATS = 2048, /* at least twice the greatest rank */
};

/* Complex multiplications that may be queued on a GPU: 0.1 s of a small one. */
static const double QUEUED_WORK = 3e10;

/* Of the in-focus peak, beside which a far source's field is faint. */
static const double FIELD_TOL = 1e-12;

typedef struct {
    gi_call *call;
    const gi_optics *optics;
    const gi_blas *blas;
    const gi_array *nodes, *sources;
    int side, rank, width;       /* the shape of K */
    int tile_sources, tile_rows; /* at most */
    const float *matrix;
    float *native, *halfway, *sensor; /* U, K U and K U K^T */
    double queued;
} light;

GI_INLINE void bin_line(const void *argument, int64_t index) {
    const gi_light_job *job = argument;
    gi_light_line line = gi_light_find_line(job, (int)index);
    int64_t each = 2 * (int64_t)job->rank, most = BIN_FLOATS / each;
    for (int64_t first = 0; first < job->side; first += most) {
        int64_t pixels = gi_min(most, job->side - first);
        float squares[BIN_FLOATS];
        memset(squares, 0, pixels * each * sizeof *squares);
        for (int row = 0; row < job->rank; row++) {
            const float *run = line.field + row * line.stride + first * each;
            for (int64_t i = 0; i < pixels * each; i++)
                squares[i] += run[i] * run[i];
        }
        for (int64_t pixel = 0; pixel < pixels; pixel++) {
            double sum = 0;
            for (int64_t i = 0; i < each; i++)
                sum += squares[pixel * each + i];
            line.out[first + pixel] = sum;
        }
    }
}
GI_SIMD_TASK(bin_line)

static gi_status bin(int device, const gi_light_job *job) {
    static const gi_kernel kernel = {.file = "psf/light_bin.cu"};
    int64_t lines = (int64_t)job->rows * job->sources;
    if (device == GI_CPU)
        return gi_parallel_for(bin_line_simd(), job, lines);
    int64_t parts = gi_ceil_div(job->side, GI_LIGHT_THREADS / GI_LIGHT_LANES);
    return gi_kernel_launch(device, &kernel, lines * parts, GI_LIGHT_THREADS, job);
}

static gi_status multiply(light *plan, gi_product product) {
    int device = plan->call->device;
    if (device == GI_CPU)
        return plan->blas->on_cpu(plan->blas->context, &product);
    if (plan->queued > QUEUED_WORK) {
        plan->queued = 0;
        GI_TRY(gi_kernel_pause(device, 0));
    }
    plan->queued += (double)product.rows * product.columns * product.inner;
    return gi_cublas_multiply(device, plan->blas->cublas, &product);
}

/* Each product sums over the last axis, and puts its new axis first or last:
 * (source, x, y) becomes (row, source, x), and then (row, source, column). */
static gi_status run_tile(light *plan, const gi_light_job *tile, int64_t source, int64_t row) {
    int width = plan->width, rows = tile->rows * plan->rank;
    const float *part = plan->matrix + 2 * row * plan->rank * width;
    const float *native = plan->native + 2 * source * width * width;
    GI_TRY(multiply(plan,
                    (gi_product){part, native, plan->halfway, rows, tile->sources * width, width}));
    GI_TRY(multiply(plan, (gi_product){plan->halfway, plan->matrix, plan->sensor,
                                       rows * tile->sources, plan->side * plan->rank, width}));
    return bin(plan->call->device, tile);
}

/* Passes on Ctrl-C, but not the progress of a step that takes itself for the whole call. */
static gi_status poll_outer(void *outer, double done) {
    (void)done;
    gi_watch *inner = gi_watch_swap(outer);
    gi_status status = gi_watch_poll_again();
    gi_watch_swap(inner);
    return status;
}

static gi_status find_native_fields(const light *plan, int64_t first, int64_t count) {
    gi_array x = *plan->nodes, sources = *plan->sources;
    x.ndim = 2;
    x.shape[1] = plan->width;
    x.strides[1] = 0;
    gi_array y = *plan->nodes;
    gi_array_broadcast(&y, 2, x.shape);
    gi_array_slice(&sources, 0, first, first + count);
    gi_array fields = {.data = (char *)plan->native,
                       .device = plan->call->device,
                       .dtype = GI_COMPLEX64,
                       .ndim = 3,
                       .shape = {count, plan->width, plan->width}};
    gi_array_pack(&fields, NULL);

    gi_watch watch = {poll_outer, gi_watch_current(), .to = 1};
    gi_call step;
    gi_call_begin(&step, fields.device);
    gi_watch_swap(&watch);
    gi_status status = gi_debye(&step, plan->optics, FIELD_TOL, &x, &y, &sources, false, &fields);
    gi_watch_swap(watch.context);
    return gi_call_end(&step, status);
}

static gi_status run_batch(light *plan, int64_t first, int64_t count, double *images) {
    GI_TRY(find_native_fields(plan, first, count));
    int64_t side = plan->side, all_lines = plan->sources->shape[0] * side;
    for (int64_t source = 0; source < count; source += plan->tile_sources) {
        for (int64_t row = 0; row < side; row += plan->tile_rows) {
            gi_light_job tile = {.field = plan->sensor,
                                 .rows = (int)gi_min(plan->tile_rows, side - row),
                                 .sources = (int)gi_min(plan->tile_sources, count - source),
                                 .side = plan->side,
                                 .rank = plan->rank};
            tile.out = images + (source * side + row) * side;
            gi_watch_hold((double)((first + source) * side + row) / (double)all_lines);
            GI_TRY(gi_watch_poll(0));
            GI_TRY(run_tile(plan, &tile, source, row));
        }
    }
    return GI_OK;
}

/* Copies packed images to their places in `out`, as many at a time as are evenly spaced. */
static gi_status deliver(const gi_array *out, int64_t first, int64_t count, gi_array images) {
    int y = out->ndim - 2;
    gi_layout batch;
    gi_layout_start(&batch);
    for (int d = y - 1; d >= 0; d--)
        gi_layout_add(&batch, (gi_dim){out->shape[d], {out->strides[d]}});
    gi_layout_merge(&batch);
    for (int64_t i = first, offset[GI_OPERANDS]; i < first + count; i += images.shape[0]) {
        images.shape[0] = gi_layout_run(&batch, i, first + count, offset);
        gi_array to = {.data = out->data + offset[0],
                       .device = out->device,
                       .dtype = out->dtype,
                       .ndim = 3,
                       .shape = {images.shape[0], out->shape[y], out->shape[y + 1]},
                       .strides = {batch.dim[0].stride[0], out->strides[y], out->strides[y + 1]}};
        GI_TRY(gi_copy(&to, &images));
        images.data += images.shape[0] * images.strides[0];
    }
    return GI_OK;
}

/* The size of the fewest equal parts of `count` that have at most `most` each, but at least 1. */
static int64_t even_share(int64_t count, int64_t most) {
    return gi_ceil_div(count, gi_ceil_div(count, gi_max(most, 1)));
}

static gi_status borrow(light *plan, int64_t numbers, float **to) {
    void *memory;
    GI_TRY(gi_call_scratch(plan->call, plan->call->device, numbers * COMPLEX, &memory));
    *to = memory;
    return GI_OK;
}

static gi_status make_room(light *plan, int64_t batch) {
    int64_t width = plan->width, columns = (int64_t)plan->side * plan->rank;
    int64_t bytes =
        plan->call->device == GI_CPU ? CPU_TILE_BYTES : GPU_BYTES - columns * width * COMPLEX;
    int64_t lines = bytes / (plan->rank * (width + columns) * COMPLEX);
    plan->tile_sources = (int)even_share(batch, lines / plan->side);
    plan->tile_rows = (int)even_share(plan->side, lines);
    int64_t rows = (int64_t)plan->tile_sources * plan->tile_rows * plan->rank;
    GI_TRY(borrow(plan, batch * width * width, &plan->native));
    GI_TRY(borrow(plan, rows * width, &plan->halfway));
    return borrow(plan, rows * columns, &plan->sensor);
}

gi_status gi_light_field(gi_call *call, const gi_optics *optics, const gi_blas *blas,
                         const gi_array *nodes, gi_array *matrix, const gi_array *sources,
                         const gi_array *out) {
    int64_t count = sources->shape[0], side = matrix->shape[0], width = matrix->shape[2];
    if (count == 0)
        return GI_OK;
    GI_TRY(gi_call_input(call, matrix, call->device));
    light plan = {call,
                  optics,
                  blas,
                  nodes,
                  sources,
                  (int)side,
                  (int)matrix->shape[1],
                  (int)width,
                  .matrix = (const float *)matrix->data};
    int64_t widest = gi_max(side, width);
    int64_t batch = even_share(count, BATCH_BYTES / (widest * widest * COMPLEX));
    GI_TRY(make_room(&plan, batch));

    bool in_place = gi_array_is_packed_on(out, call->device);
    gi_array waiting = {.dtype = GI_FLOAT64, .ndim = 3, .shape = {batch, side, side}};
    if (!in_place)
        GI_TRY(gi_call_scratch_array(call, &waiting, NULL));
    for (int64_t first = 0; first < count; first += batch) {
        int64_t size = gi_min(batch, count - first);
        double *images =
            in_place ? (double *)out->data + first * side * side : (double *)waiting.data;
        GI_TRY(run_batch(&plan, first, size, images));
        if (!in_place)
            GI_TRY(deliver(out, first, size, waiting));
    }
    return GI_OK;
}
