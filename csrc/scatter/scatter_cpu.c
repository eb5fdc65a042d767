/* A scatter on the CPU. Samples are summed in tables that stay in a core's cache, whose entry for a
 * target holds a sum for each column and then the number of samples.
 *
 * If there are few targets, each chunk of samples fills a table for them all, and the tables are
 * added in order. If there are many, the samples are first dealt, in order, into buckets of
 * neighbouring targets, and each bucket fills a table of its own. Either way the target and the
 * counts are written only after every index has been checked.
 *
 * A function that ends in _as is inlined with the common types, or widths, as constants. */
#include <stdatomic.h>

#include "runtime/blocks.h"
#include "runtime/cancel.h"
#include "runtime/threads.h"
#include "scatter/job.h"

enum {
    AHEAD = 32,             /* samples between a prefetch and its use */
    FAR_AHEAD = 256,        /* the same, for arrays that are read in order */
    GROUP = 512,            /* columns that are summed together */
    BUCKET_TABLE = 1 << 14, /* doubles, on the stack */
    CHUNK_TABLE = 1 << 17,  /* doubles, at most */
    STINT = 1 << 16,        /* the least numbers in a chunk; the samples between looks at Ctrl-C */
    MOST_TABLES = 256,
    POOLED_BYTES = 8 << 20,
};

typedef struct __attribute__((packed)) {
    uint64_t payload;
    uint16_t slot; /* its target's entry in the bucket's table */
} record;

typedef struct {
    _Atomic int64_t outside;
    atomic_bool is_full;
} findings;

typedef struct {
    const gi_scatter_job *job;
    gi_cancel cancel;
    findings *found;
    int64_t chunks, chunk_samples;
    double *tables;     /* for few targets: one for each chunk, */
    int64_t table_step; /* this far apart */
    int shift;          /* from a target to its bucket */
    int64_t buckets, first_group;
    int64_t *places; /* [chunk][bucket]: its samples, and then where the next one goes */
    int64_t *ends;   /* the same: where they should end */
    record *records;
} plan;

typedef struct {
    int64_t first;
    int size;
    bool is_packed; /* in the values */
    int64_t in_target[GROUP], in_values[GROUP];
} column_group;

static void find_columns(const gi_scatter_job *job, int64_t group, column_group *columns) {
    columns->first = group * GROUP;
    columns->size = (int)gi_min(job->columns.size - columns->first, GROUP);
    columns->is_packed =
        gi_layout_is_packed(&job->columns, GI_IN_VALUES, gi_dtype_size(job->values.dtype));
    for (int c = 0; c < columns->size; c++) {
        int64_t offset[GI_OPERANDS];
        gi_layout_locate(&job->columns, columns->first + c, offset);
        columns->in_target[c] = offset[GI_IN_TARGET];
        columns->in_values[c] = offset[GI_IN_VALUES];
    }
}

/* Tables. */

/* With -0, which leaves whatever is added to it as it is. */
GI_INLINE void clear(double *table, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        table[i] = -0.0;
}

GI_INLINE void add_value(double *table, int64_t slot, double value) {
    typedef double entry __attribute__((vector_size(16), aligned(8)));
    ((entry *)table)[slot] += (entry){value, 1};
}

GI_INLINE void add_row_as(gi_dtype type, gi_dtype actual, const column_group *columns,
                          const char *row, double *restrict entry) {
    int size = columns->size;
    if (type != GI_ANY && size >= 8 && columns->is_packed)
        for (int c = 0; c < size; c++)
            entry[c] += gi_load(row + columns->in_values[0] + c * gi_dtype_size(type), type);
    else
        for (int c = 0; c < size; c++)
            entry[c] += gi_load_variant(row + columns->in_values[c], type, actual);
    entry[size] += 1;
}

GI_INLINE void add_rows_as(gi_dtype type, gi_rows values, const column_group *columns,
                           const record *records, int64_t count, double *table) {
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(values.data + (int64_t)records[gi_min(i + AHEAD, count - 1)].payload);
        add_row_as(type, values.dtype, columns, values.data + (int64_t)records[i].payload,
                   table + records[i].slot * (columns->size + 1));
    }
}

static void add_records(const gi_scatter_job *job, const column_group *columns,
                        const record *records, int64_t count, double *table) {
    if (gi_scatter_carries_values(job))
        for (int64_t i = 0; i < count; i++)
            add_value(table, records[i].slot, gi_double_from_bits(records[i].payload));
    else if (job->values.dtype == GI_FLOAT64)
        add_rows_as(GI_FLOAT64, job->values, columns, records, count, table);
    else if (job->values.dtype == GI_FLOAT32)
        add_rows_as(GI_FLOAT32, job->values, columns, records, count, table);
    else
        add_rows_as(GI_ANY, job->values, columns, records, count, table);
}

GI_INLINE void finish_as(int size, const plan *p, const column_group *columns, int64_t first,
                         const record *only, int64_t entries, double *table) {
    const gi_scatter_job job = *p->job; /* a copy, which no store can change */
    bool updates_counts = job.updates_counts && columns->first == 0, is_full = false;
    for (int64_t i = 0; i < entries; i++) {
        int64_t slot = only ? only[i].slot : i, row = first + slot;
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): these entries were cleared */
        double *entry = table + slot * (size + 1), landed = entry[size];
        if (landed == 0)
            continue;
        entry[size] = 0; /* another record may name it again */
        double count = job.counts.data ? gi_load(gi_row(job.counts, row), job.counts.dtype) : 0;
        for (int c = 0; c < size; c++) {
            char *element = gi_row(job.target, row) + columns->in_target[c];
            uint64_t old = gi_scatter_read_target(&job, element);
            gi_store(element, job.target.dtype,
                     gi_scatter_blend(&job, columns->first + c, old, count, entry[c], landed));
        }
        is_full |= updates_counts && gi_scatter_count(job.counts, row, count, landed);
    }
    if (is_full)
        p->found->is_full = true;
}

/* Writes a table to the targets from `first` on: its first entries, or `only` those of records. */
static void finish(const plan *p, const column_group *columns, int64_t first, const record *only,
                   int64_t entries, double *table) {
    if (columns->size == 1)
        finish_as(1, p, columns, first, only, entries, table);
    else
        finish_as(columns->size, p, columns, first, only, entries, table);
}

/* Walks through the samples. */

typedef enum { SUM, COUNT, DEAL } purpose;

static void note_outside(findings *found, int64_t sample) {
    int64_t known = found->outside;
    while (sample < known && !atomic_compare_exchange_weak(&found->outside, &known, sample)) {
    }
}

/* The row need not exist. */
GI_INLINE void prefetch(gi_rows rows, int64_t k) {
    __builtin_prefetch((void *)((uintptr_t)rows.data + (uint64_t)k * rows.stride));
}

/* `is_plain` promises one real number for each sample, and no value_index. */
GI_INLINE void walk_as(purpose purpose, gi_dtype index_type, gi_dtype type, bool is_plain,
                       const plan *p, const column_group *columns, int64_t chunk, int64_t first,
                       int64_t end) {
    gi_rows index = p->job->index, value_index = p->job->value_index, values = p->job->values;
    if (index_type != GI_ANY)
        index.dtype = value_index.dtype = index_type;
    int64_t targets = p->job->targets, sources = p->job->sources;
    bool carries = is_plain || gi_scatter_carries_values(p->job);
    bool is_indexed = !is_plain && value_index.data;
    double *table = purpose == SUM ? p->tables + chunk * p->table_step : NULL;
    int64_t *places = purpose == SUM ? NULL : p->places + chunk * p->buckets;
    record *records = p->records;
    int shift = p->shift;
    int64_t last = p->job->samples - 1;
    for (int64_t k = first; k < end; k++) {
        int64_t target = gi_scatter_index(gi_row(index, k), index.dtype, targets), source = k;
        if (is_indexed)
            source = gi_scatter_index(gi_row(value_index, k), value_index.dtype, sources);
        if (gi_scatter_is_outside(target, targets) ||
            (is_indexed && gi_scatter_is_outside(source, sources))) {
            note_outside(p->found, k);
            return;
        }
        prefetch(index, k + FAR_AHEAD);
        if (purpose == COUNT) {
            places[target >> shift]++;
            continue;
        }
        if (is_indexed) {
            const char *later = gi_row(value_index, gi_min(k + AHEAD, end - 1));
            prefetch(values, gi_scatter_index(later, value_index.dtype, sources));
        } else if (carries)
            prefetch(values, k + FAR_AHEAD);
        const char *row = gi_row(values, source);
        double value = carries ? gi_load(row, type == GI_ANY ? values.dtype : type) : 0;
        if (purpose == DEAL) {
            record *to = records + gi_min(places[target >> shift]++, last); /* see deal_and_sum */
            __builtin_prefetch((void *)((uintptr_t)to + 64), 1);
            *to = (record){carries ? gi_double_bits(value) : (uint64_t)(row - values.data),
                           (uint16_t)(target & ((1 << shift) - 1))};
        } else if (carries)
            add_value(table, target, value);
        else
            add_row_as(type, values.dtype, columns, row, table + target * (columns->size + 1));
    }
}

GI_INLINE void walk_values_as(purpose purpose, gi_dtype index_type, const plan *p,
                              const column_group *columns, int64_t chunk) {
    gi_dtype type = purpose == COUNT ? GI_FLOAT64 : p->job->values.dtype; /* it reads no value */
    bool is_plain = gi_scatter_carries_values(p->job) && !p->job->value_index.data;
    int64_t last = gi_min((chunk + 1) * p->chunk_samples, p->job->samples);
    for (int64_t first = chunk * p->chunk_samples; first < last; first += STINT) {
        int64_t end = gi_min(first + STINT, last);
        if (gi_cancelled(&p->cancel))
            return;
        if (is_plain && type == GI_FLOAT64)
            walk_as(purpose, index_type, GI_FLOAT64, true, p, columns, chunk, first, end);
        else if (is_plain && type == GI_FLOAT32)
            walk_as(purpose, index_type, GI_FLOAT32, true, p, columns, chunk, first, end);
        else if (type == GI_FLOAT64)
            walk_as(purpose, index_type, GI_FLOAT64, false, p, columns, chunk, first, end);
        else if (type == GI_FLOAT32)
            walk_as(purpose, index_type, GI_FLOAT32, false, p, columns, chunk, first, end);
        else
            walk_as(purpose, index_type, GI_ANY, false, p, columns, chunk, first, end);
    }
}

GI_INLINE void walk(purpose purpose, const plan *p, const column_group *columns, int64_t chunk) {
    gi_rows index = p->job->index, value_index = p->job->value_index;
    bool are_alike = !value_index.data || value_index.dtype == index.dtype;
    if (are_alike && index.dtype == GI_INT64)
        walk_values_as(purpose, GI_INT64, p, columns, chunk);
    else if (are_alike && index.dtype == GI_INT32)
        walk_values_as(purpose, GI_INT32, p, columns, chunk);
    else
        walk_values_as(purpose, GI_ANY, p, columns, chunk);
}

/* Few targets. */

static void sum_chunk(const void *argument, int64_t chunk) {
    const plan *p = argument;
    clear(p->tables + chunk * p->table_step, p->table_step);
    column_group columns;
    find_columns(p->job, 0, &columns);
    walk(SUM, p, &columns, chunk);
}

static void join_tables(const void *argument, int64_t bucket) {
    const plan *p = argument;
    column_group columns;
    find_columns(p->job, 0, &columns);
    int64_t first = bucket << p->shift, slots = gi_min(p->job->targets - first, 1 << p->shift);
    int64_t step = columns.size + 1;
    double *table = p->tables + first * step;
    for (int64_t chunk = 1; chunk < p->chunks; chunk++)
        for (int64_t i = 0; i < slots * step; i++)
            table[i] += table[chunk * p->table_step + i];
    finish(p, &columns, first, NULL, slots, table);
}

static void cut_chunks(plan *p, int64_t least) {
    p->chunk_samples = gi_ceil_div(p->job->samples, gi_max(p->job->samples / least, 1));
    p->chunks = gi_ceil_div(p->job->samples, p->chunk_samples);
}

static gi_status scatter_to_few(gi_call *call, plan *p) {
    const gi_scatter_job *job = p->job;
    int64_t step = job->columns.size + 1;
    cut_chunks(p, gi_max(gi_max(STINT / step, 32 * job->targets), job->samples / MOST_TABLES));
    p->table_step = gi_ceil_div(job->targets * step, 16) * 16; /* no line of cache is shared */
    void *tables;
    GI_TRY(gi_call_scratch(call, GI_CPU, p->chunks * p->table_step * 8, &tables));
    p->tables = tables;
    GI_TRY(gi_parallel_for(sum_chunk, p, p->chunks));
    return p->found->outside < job->samples ? GI_OK : gi_parallel_for(join_tables, p, p->buckets);
}

/* Many targets. */

static void count_chunk(const void *argument, int64_t chunk) {
    const plan *p = argument;
    memset(p->places + chunk * p->buckets, 0, p->buckets * sizeof *p->places);
    walk(COUNT, p, NULL, chunk);
}

static void deal_chunk(const void *argument, int64_t chunk) {
    walk(DEAL, argument, NULL, chunk);
}

static void sum_bucket(const void *argument, int64_t piece) {
    const plan *p = argument;
    int64_t bucket = piece % p->buckets;
    const int64_t *ends = p->places + (p->chunks - 1) * p->buckets;
    int64_t start = bucket > 0 ? ends[bucket - 1] : 0, count = ends[bucket] - start;
    if (count == 0)
        return;
    const record *records = p->records + start;
    column_group columns;
    find_columns(p->job, p->first_group + piece / p->buckets, &columns);
    int64_t first = bucket << p->shift, slots = gi_min(p->job->targets - first, 1 << p->shift);
    int64_t step = columns.size + 1;

    /* A bucket with few samples visits only their entries. */
    bool is_sparse = count < slots / 8;
    double table[BUCKET_TABLE];
    clear(table, is_sparse ? 0 : slots * step);
    for (int64_t i = 0; is_sparse && i < count; i++)
        clear(table + records[i].slot * step, step);
    for (int64_t i = 0; i < count; i += STINT) {
        if (i > 0 && gi_cancelled(&p->cancel))
            return;
        add_records(p->job, &columns, records + i, gi_min(count - i, STINT), table);
    }
    finish(p, &columns, first, is_sparse ? records : NULL, is_sparse ? count : slots, table);
}

static gi_status deal_and_sum(plan *p) {
    GI_TRY(gi_parallel_for(count_chunk, p, p->chunks));
    if (p->found->outside < p->job->samples)
        return GI_OK;
    for (int64_t bucket = 0, place = 0; bucket < p->buckets; bucket++)
        for (int64_t chunk = 0; chunk < p->chunks; chunk++) {
            int64_t *entry = &p->places[chunk * p->buckets + bucket], count = *entry;
            *entry = place;
            p->ends[chunk * p->buckets + bucket] = place += count;
        }
    GI_TRY(gi_parallel_for(deal_chunk, p, p->chunks));
    if (memcmp(p->places, p->ends, p->chunks * p->buckets * sizeof *p->ends) != 0)
        return GI_FAIL(GI_VALUE_ERROR, "the indices were changed during the call");
    /* Group 0 goes last, since it changes the counts that the others read. */
    p->first_group = 1;
    GI_TRY(gi_parallel_for(sum_bucket, p, (p->job->columns.size - 1) / GROUP * p->buckets));
    p->first_group = 0;
    return gi_parallel_for(sum_bucket, p, p->buckets);
}

static gi_status scatter_to_many(gi_call *call, plan *p) {
    cut_chunks(p, gi_max(STINT, 128 * p->buckets));
    void *places, *pooled = NULL;
    GI_TRY(gi_call_scratch(call, GI_CPU, p->chunks * p->buckets * 16, &places));
    p->places = places;
    p->ends = p->places + p->chunks * p->buckets;
    int64_t bytes = gi_min(p->job->samples, INT64_MAX / 16) * (int64_t)sizeof(record);
    if (bytes >= POOLED_BYTES) /* fresh pages would cost as much as all the rest */
        GI_TRY(gi_block_take(GI_CPU, bytes, GI_FOR_RESULT, &pooled));
    void *records = pooled;
    if (!pooled)
        GI_TRY(gi_call_scratch(call, GI_CPU, bytes, &records));
    p->records = records;
    gi_status status = deal_and_sum(p);
    if (pooled)
        gi_block_give(pooled);
    return status;
}

gi_status gi_scatter_on_cpu(gi_call *call, const gi_scatter_job *job, gi_scatter_report *report) {
    findings found = {job->samples, false};
    int64_t step = gi_min(job->columns.size, GROUP) + 1;
    plan p = {job, .found = &found, .shift = gi_floor_log2(BUCKET_TABLE / step)};
    p.buckets = gi_ceil_div(job->targets, 1 << p.shift);
    GI_TRY(gi_cancel_begin(call, &p.cancel));
    bool are_few =
        job->columns.size <= GROUP && job->targets <= gi_min(CHUNK_TABLE / step, job->samples);
    GI_TRY((are_few ? scatter_to_few : scatter_to_many)(call, &p));
    report->outside = found.outside < job->samples ? found.outside : -1;
    report->is_full = found.is_full;
    return GI_OK;
}
