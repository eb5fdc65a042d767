/* A scatter on a GPU: sort the samples by target (sort.h), then sum the runs (runs.h).
 *
 * The sort streams through memory, which costs less than reaching the target and the counts at
 * random, and leaves nothing to atomics or to timing. */

#include "runtime/copy.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "scatter/runs.h"
#include "scatter/sort.h"

enum { OUTSIDE, IS_FULL, TOTALS }; /* the words that start at zero */

typedef struct {
    int device, passes, key_bytes;
    int64_t tiles, zeroed_bytes;
    unsigned long long *zeroed;
    gi_sort_job sort;
    gi_runs_job runs;
    gi_run_list partial[2]; /* the lists of partial sums take turns in these */
} plan;

static int64_t next_length(const gi_runs_job *runs, int64_t length) {
    return length > gi_runs_span(runs) ? 2 * gi_ceil_div(length, gi_runs_span(runs)) : 0;
}

/* Takes `count` items of `size` bytes from `memory`, which is NULL while only measuring. */
static void *carve(char *memory, int64_t *used, int64_t count, int64_t size) {
    void *part = memory ? memory + *used : NULL;
    bool is_absurd = (double)count * (double)size + (double)*used > 0x1p62;
    *used = is_absurd ? INT64_MAX : *used + gi_ceil_div(count * size, 256) * 256;
    return part;
}

/* Returns the bytes of all the scratch, which is taken before anything is written. */
static int64_t lay_out(plan *p, char *memory) {
    gi_sort_job *sort = &p->sort;
    int64_t used = 0, length = sort->scatter.samples;
    p->zeroed = carve(memory, &used, TOTALS + (p->passes << sort->bits), 8);
    p->zeroed_bytes = used;
    sort->chunk_starts = carve(memory, &used, sort->chunks, 8 << sort->bits);
    sort->tile_starts = carve(memory, &used, p->tiles, 4 << sort->bits);
    sort->keys = carve(memory, &used, length, p->key_bytes);
    sort->moved_keys = carve(memory, &used, length, p->key_bytes);
    sort->payloads = carve(memory, &used, p->passes > 1 ? length : 0, 8);
    sort->moved_payloads = carve(memory, &used, length, 8);
    for (gi_run_list *list = p->partial; list < p->partial + 2; list++) {
        length = next_length(&p->runs, length);
        list->keys = carve(memory, &used, length, p->key_bytes);
        list->payloads = carve(memory, &used, length, 8 * sort->scatter.columns.size);
        list->stretches = carve(memory, &used, length, sizeof(gi_stretch));
    }
    return used;
}

static gi_status launch(const plan *p, const char *file, int64_t blocks, int threads,
                        const void *job) {
    const gi_kernel kernel = gi_kernel_variant(file, "KEY=uint%d_t", 8 * p->key_bytes);
    return gi_kernel_launch(p->device, &kernel, blocks, threads, job);
}

static gi_status fetch(const plan *p, int word, int64_t *value) {
    return gi_copy_bytes(GI_CPU, value, p->device, p->zeroed + word, sizeof *value);
}

/* Leaves the sorted samples in `keys` and `payloads`, unless an index is out of range. */
static gi_status sort_samples(plan *p, gi_scatter_report *report) {
    static const gi_kernel scan = {.file = "scatter/scan_counts.cu"};
    gi_sort_job *job = &p->sort;
    job->outside = p->zeroed + OUTSIDE;
    for (int pass = 0; pass < p->passes; pass++) {
        job->shift = pass * job->bits;
        job->totals = p->zeroed + TOTALS + (pass << job->bits);
        GI_TRY(launch(p, "scatter/count_digits.cu", job->chunks, GI_SORT_THREADS, job));
        GI_TRY(gi_kernel_launch(p->device, &scan, 1 << job->bits, GI_SORT_THREADS, job));
        int64_t from_end = 0;
        if (pass == 0)
            GI_TRY(fetch(p, OUTSIDE, &from_end));
        if (from_end > 0) {
            report->outside = job->scatter.samples - from_end;
            return GI_OK;
        }
        GI_TRY(launch(p, "scatter/move_samples.cu", p->tiles, GI_SORT_THREADS, job));
        void *keys = job->keys;
        uint64_t *payloads = job->payloads;
        job->keys = job->moved_keys;
        job->payloads = job->moved_payloads;
        job->moved_keys = keys;
        job->moved_payloads = payloads;
    }
    return GI_OK;
}

static gi_status sum_groups(plan *p, int64_t first, int64_t end) {
    gi_runs_job *job = &p->runs;
    job->first_group = first;
    job->groups = end - first;
    int64_t warps = gi_ceil_div(job->list.length, gi_runs_span(job)) * job->groups;
    int64_t blocks = gi_ceil_div(warps, GI_RUNS_THREADS / GI_WARP);
    return end > first ? launch(p, "scatter/sum_runs.cu", blocks, GI_RUNS_THREADS, job) : GI_OK;
}

static gi_status sum_lists(plan *p) {
    gi_runs_job *job = &p->runs;
    job->is_full = p->zeroed + IS_FULL;
    job->list = (gi_run_list){job->scatter.samples, p->sort.keys, p->sort.payloads, NULL};
    for (int turn = 0; job->list.length > 0; turn = !turn) {
        job->next = p->partial[turn];
        job->next.length = next_length(job, job->list.length);
        /* Group 0 goes last, since it changes the counts that the others read. */
        GI_TRY(sum_groups(p, 1, gi_ceil_div(job->scatter.columns.size, GI_WARP)));
        GI_TRY(sum_groups(p, 0, 1));
        job->list = job->next;
    }
    return GI_OK;
}

gi_status gi_scatter_on_gpu(gi_call *call, const gi_scatter_job *job, gi_scatter_report *report) {
    int bits = gi_ceil_log2(gi_max(job->targets, 2));
    plan p = {.device = call->device,
              .passes = (int)gi_ceil_div(bits, GI_SORT_BITS),
              .key_bytes = bits > 32 ? 8 : 4,
              .tiles = gi_ceil_div(job->samples, GI_SORT_TILE),
              .sort.scatter = *job,
              .runs.scatter = *job};
    p.sort.bits = (int)gi_ceil_div(bits, p.passes);
    /* At least 2, so that small calls, and their tests, take the same way as large ones. */
    p.sort.tiles_per_chunk = gi_max(gi_ceil_div(p.tiles, GI_SORT_THREADS), 2);
    p.sort.chunks = gi_ceil_div(p.tiles, p.sort.tiles_per_chunk);
    p.runs.log_across = gi_ceil_log2(gi_min(job->columns.size, GI_WARP));

    void *memory;
    GI_TRY(gi_call_scratch(call, p.device, lay_out(&p, NULL), &memory));
    lay_out(&p, memory);
    GI_TRY(gi_memory_fill(p.device, p.zeroed, 0, p.zeroed_bytes));
    GI_TRY(sort_samples(&p, report));
    if (report->outside >= 0)
        return GI_OK;
    GI_TRY(sum_lists(&p));
    int64_t is_full = 0;
    if (job->updates_counts && gi_dtype_size(job->counts.dtype) < 8)
        GI_TRY(fetch(&p, IS_FULL, &is_full));
    report->is_full = is_full;
    return GI_OK;
}
