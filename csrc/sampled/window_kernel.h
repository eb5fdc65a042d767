/* What total.cu and running_sum.cu share: finding a window, loading it and integrating it. The
 * kernel's variant defines SAMPLE, REAL, RULE and STEPS. */
#ifndef GI_WINDOW_KERNEL_H
#define GI_WINDOW_KERNEL_H

#include "maths/moves.h"
#include "maths/warp.h"
#include "sampled/rules.h"
#include "sampled/window.h"

enum {
    THREADS = GI_WINDOW_THREADS,
    ITEMS = GI_WINDOW_ITEMS(sizeof(REAL), STEPS),
    SLOTS = THREADS * (ITEMS + 1),
    X_SLOTS = STEPS == GI_OWN_STEPS ? SLOTS + GI_WINDOW_PADDING
    : STEPS == GI_SHARED_STEPS      ? SLOTS / 4 + 1
                                    : 1,
    /* With GI_ANY, y and x are converted as they are loaded, and x's slots hold its steps, which
     * keeps integers exact. Otherwise x has the type REAL. */
    CONVERTS = SAMPLE == GI_ANY,
    SAMPLE_SIZE = SAMPLE == GI_FLOAT32 ? 4 : 8,
};

typedef struct {
    REAL y[SLOTS + GI_WINDOW_PADDING], x[X_SLOTS];
} window_memory;

/* A block's column of windows. */
typedef struct {
    int64_t offset[GI_OPERANDS]; /* of its first line */
    int lanes, rows;             /* those that exist */
} column;

GI_INLINE column find_column(const gi_window_launch *launch, unsigned index) {
    const gi_window *window = &launch->window;
    const unsigned above_lanes = index / launch->lane_columns;
    const int64_t lane = (int64_t)(index % launch->lane_columns) << window->lane_bits;
    const int64_t row = (int64_t)(above_lanes % launch->row_columns) << window->row_bits;
    column found;
    gi_layout_locate(&launch->lines.layout, above_lanes / launch->row_columns, found.offset);
    for (int k = 0; k < GI_OPERANDS; k++)
        found.offset[k] += lane * window->lane.stride[k] + row * window->row.stride[k];
    found.lanes = (int)gi_min(window->lane.length - lane, 1 << window->lane_bits);
    found.rows = (int)gi_min(window->row.length - row, 1 << window->row_bits);
    return found;
}

GI_INLINE bool has_line(const gi_window *window, const column *at, int line) {
    return (line & ((1 << window->lane_bits) - 1)) < at->lanes &&
           line >> window->lane_bits < at->rows;
}

/* Which of a thread's items exist: those whose fields leave every spare bit of `room` set. */
typedef struct {
    int room, spare_bits;
} bounds;

GI_INLINE bounds find_bounds(const gi_window *window, const column *at, const gi_place *mine,
                             int steps) {
    const int length = 1 << window->step_bits;
    bounds in;
    in.spare_bits = gi_window_fields(window, 1 << window->lane_bits, length, 1 << window->row_bits);
    in.room = in.spare_bits - mine->fields +
              gi_window_fields(window, at->lanes - 1, (steps < length ? steps : length) - 1,
                               at->rows - 1);
    return in;
}

GI_INLINE bool has_item(bounds in, const gi_place *item) {
    return (~(in.room - item->fields) & in.spare_bits) == 0;
}

/* How many of `count` things remain from `first`, as far as it matters to one window. */
GI_INLINE int remaining(int64_t count, int64_t first) {
    return (int)gi_min(count - first, THREADS * ITEMS + 2);
}

/* Where a load goes, as each of the two ways of loading wants it. */
typedef struct {
    char *pointer;
    gi_shared_address address;
} target;

GI_INLINE target aim(REAL *slots, int bytes) {
    target to = {(char *)slots + bytes, gi_shared(slots) + bytes};
    return to;
}

/* A float32 sample fills half of a float64's slot. */
GI_INLINE void load_y(const gi_lines *lines, target to, int bytes, const char *y, bool wanted) {
    if (!CONVERTS)
        gi_copy_async(to.address + bytes, y, SAMPLE_SIZE, wanted);
    else if (wanted)
        *(REAL *)(to.pointer + bytes) = (REAL)gi_load_any(y, lines->y_type);
}

GI_INLINE REAL read_y(const REAL *slot) {
    return SAMPLE == GI_FLOAT32 ? *(const float *)slot : *slot;
}

GI_INLINE void load_x(const gi_lines *lines, target to, int bytes, const char *x, bool wanted,
                      bool is_last) {
    if (!CONVERTS)
        gi_copy_async(to.address + bytes, x, sizeof(REAL), wanted);
    else if (wanted && !is_last)
        *(REAL *)(to.pointer + bytes) =
            (REAL)(lines->dx * gi_load_any_difference(x + lines->x_step, x, lines->x_type));
}

/* Has the window from sample `first` fetched into the L2 cache, so that memory stays busy while
 * blocks compute or wait. */
GI_INLINE void prefetch_window(const gi_window_launch *launch, const column *at, int64_t first) {
    const gi_lines *lines = &launch->lines;
    const gi_place corner = {};
    const bounds in = find_bounds(&launch->window, at, &corner, remaining(lines->n, first));
    for (int k = 0; k < ITEMS; k += 64 / SAMPLE_SIZE) {
        const gi_place place =
            gi_window_locate(&launch->window, lines, (int)threadIdx.x * ITEMS + k);
        if (!has_item(in, &place))
            continue;
        gi_prefetch(lines->y + at->offset[GI_Y] + first * lines->y_step + place.offset[GI_Y]);
        if (STEPS == GI_OWN_STEPS)
            gi_prefetch(lines->x + at->offset[GI_X] + first * lines->x_step + place.offset[GI_X]);
    }
    const int step = (int)threadIdx.x * (64 / (int)sizeof(REAL));
    if (STEPS == GI_SHARED_STEPS && step >> launch->window.step_bits == 0 &&
        first + step < lines->n)
        gi_prefetch(lines->x + at->offset[GI_X] + (first + step) * lines->x_step);
}

/* Loads the window from sample `first`, and the sample after it on each line. Ends in a barrier. */
GI_INLINE void load_window(const gi_window_launch *launch, const column *at, int64_t first,
                           window_memory *memory) {
    const gi_window *window = &launch->window;
    const gi_lines *lines = &launch->lines;
    const int thread = (int)threadIdx.x, samples = remaining(lines->n, first);
    const int length = 1 << window->step_bits;
    const char *y = lines->y + at->offset[GI_Y] + first * lines->y_step;
    const char *x = lines->x + at->offset[GI_X] + first * lines->x_step;
    const gi_place mine = gi_window_locate(window, lines, thread);
    const bounds in = find_bounds(window, at, &mine, samples);
    const target y_slots = aim(memory->y, mine.slot),
                 x_slots = aim(memory->x, STEPS == GI_OWN_STEPS ? mine.slot : 0);
    const char *my_y = gi_settle(y + mine.offset[GI_Y]), *my_x = gi_settle(x + mine.offset[GI_X]);
    GI_UNROLL
    for (int b = 0; b < ITEMS; b++) {
        const gi_place *item = &launch->item[b];
        const bool wanted = has_item(in, item);
        load_y(lines, y_slots, item->slot, my_y + item->offset[GI_Y], wanted);
        if (STEPS == GI_OWN_STEPS)
            load_x(lines, x_slots, item->slot, my_x + item->offset[GI_X], wanted,
                   gi_window_step(window, thread + b * THREADS) + 1 == samples);
    }
    if (STEPS == GI_SHARED_STEPS) { /* repeated, if a thread has several short lines */
        GI_NO_UNROLL
        for (int k = thread; k <= (length < ITEMS ? ITEMS : length); k += THREADS) {
            const int i = length < ITEMS ? k & (length - 1) : k;
            load_x(lines, x_slots, (k + k / ITEMS) * (int)sizeof(REAL), x + i * lines->x_step,
                   i < samples, i + 1 == samples);
        }
    }
    if (length < samples && has_line(window, at, thread)) { /* into the line's last spare slot */
        const int slot = (gi_window_slot(window, thread, length - 1) + 1) * (int)sizeof(REAL);
        load_y(lines, aim(memory->y, 0), slot,
               y + gi_window_line_offset(window, thread, GI_Y) + length * lines->y_step, true);
        if (STEPS == GI_OWN_STEPS)
            load_x(lines, aim(memory->x, 0), slot,
                   x + gi_window_line_offset(window, thread, GI_X) + length * lines->x_step, true,
                   true);
    }
    const int64_t ahead = first + ((int64_t)launch->rounds_ahead << window->step_bits);
    if (ahead > first && ahead < lines->n)
        prefetch_window(launch, at, ahead);
    gi_wait_for_copies();
    __syncthreads();
}

/* A thread's samples in shared memory: part of one line, or several short ones. */
typedef struct {
    REAL *y;
    const REAL *x;
    int line, step; /* of the first */
    int after;      /* the slot, from `y`, of the sample after the last */
} share;

GI_INLINE share find_share(const gi_window *window, window_memory *memory) {
    const int position = (int)threadIdx.x * ITEMS, mask = (1 << window->step_bits) - 1;
    share mine;
    mine.line = position >> window->step_bits;
    mine.step = position & mask;
    const int slot = gi_window_slot(window, mine.line, mine.step);
    mine.y = memory->y + slot;
    mine.x = memory->x + (STEPS == GI_OWN_STEPS      ? slot
                          : STEPS == GI_SHARED_STEPS ? mine.step + mine.step / ITEMS
                                                     : 0);
    mine.after = (position + ITEMS) & mask ? ITEMS + 1 : ITEMS;
    return mine;
}

/* Three samples times weights that add up to `width`. Beside a very short step, weights are large
 * and cancel: in float32 they are applied to differences, which are then small. */
GI_INLINE REAL weigh(gi_interval w, REAL width, REAL outer, REAL inner, REAL third) {
    if (GI_SINGLE && STEPS != GI_EVEN_STEPS)
        return width * inner - (w.outer * (inner - outer) + w.third * (inner - third));
    return w.outer * outer + w.inner * inner + w.third * third;
}

/* The last interval of a line, when it has no pair and the sample before it is another thread's. */
GI_OUTLINE REAL integrate_last(const gi_window_launch *launch, int64_t y_offset, int64_t x_offset) {
    const gi_lines *lines = &launch->lines;
    const int64_t n = lines->n;
    const char *y = lines->y + y_offset + (n - 1) * lines->y_step, *x = lines->x + x_offset;
    const REAL h = gi_distance(lines, x, n - 1, n - 2), g = gi_distance(lines, x, n - 2, n - 3);
    return weigh(gi_simpson_interval(h, g), h, (REAL)gi_load_any(y, lines->y_type),
                 (REAL)gi_load_any(y - lines->y_step, lines->y_type),
                 (REAL)gi_load_any(y - 2 * lines->y_step, lines->y_type));
}

/* The integrals of two intervals h and g, through the samples v. */
GI_INLINE void integrate_pair(const REAL v[3], REAL h, REAL g, bool apart, REAL d[2]) {
    if (RULE == GI_TRAPEZOID) {
        d[0] = h / 2 * (v[0] + v[1]);
        d[1] = g / 2 * (v[1] + v[2]);
    } else if (apart) {
        d[0] = weigh(gi_simpson_interval(h, g), h, v[0], v[1], v[2]);
        d[1] = weigh(gi_simpson_interval(g, h), g, v[2], v[1], v[0]);
    } else { /* only their sum is wanted */
        const REAL left = gi_simpson_end(h, g), right = gi_simpson_end(g, h);
        const gi_interval both = {left, h + g - left - right, right};
        d[0] = weigh(both, h + g, v[0], v[1], v[2]);
        d[1] = (REAL)-0.0; /* which the compiler knows to add nothing */
    }
}

/* Returns the integral over a thread's share, whose line has `terms` intervals from the window's
 * start. `whole` promises that the share is one line's and that none is missing. With `keeps`, the
 * running integral to the end of each interval replaces the sample there. */
GI_INLINE REAL integrate_share_as(const gi_window_launch *launch, const column *at, share mine,
                                  int terms, bool whole, bool keeps, bool apart) {
    const int mask = (1 << launch->window.step_bits) - 1;
    const REAL dx = (REAL)launch->lines.dx;
    REAL sum = 0, v[3] = {0, 0, read_y(mine.y)}, x[3] = {0, 0, mine.x[0]}, g = 0;
    GI_UNROLL
    for (int b = 0; b < ITEMS; b += 2) {
        const REAL before = v[1], g_before = g;
        const int next = b + 2 < ITEMS ? b + 2 : mine.after;
        const int next_x = b + 2 == ITEMS && STEPS == GI_SHARED_STEPS ? ITEMS + 1 : next;
        v[0] = v[2];
        v[1] = read_y(mine.y + b + 1);
        v[2] = read_y(mine.y + next);
        REAL h = g = dx, d[2];
        if (STEPS != GI_EVEN_STEPS) {
            x[0] = x[2];
            x[1] = mine.x[b + 1];
            x[2] = mine.x[next_x];
            h = CONVERTS ? x[0] : x[1] - x[0];
            g = CONVERTS ? x[1] : x[2] - x[1];
        }
        integrate_pair(v, h, g, apart, d);

        if (!whole) {
            const int left = terms - mine.step - (b & mask);
            if (RULE == GI_SIMPSON && left == 1 && b > 0) {
                d[0] = weigh(gi_simpson_interval(h, g_before), h, v[1], v[0], before);
            } else if (RULE == GI_SIMPSON && left == 1 &&
                       has_line(&launch->window, at, mine.line)) {
                const gi_window *window = &launch->window;
                d[0] = integrate_last(
                    launch, at->offset[GI_Y] + gi_window_line_offset(window, mine.line, GI_Y),
                    at->offset[GI_X] + gi_window_line_offset(window, mine.line, GI_X));
            }
            d[0] = left > 0 ? d[0] : 0;
            d[1] = left > 1 ? d[1] : 0;
            sum = b & mask ? sum : 0;
        }
        if (keeps && apart)
            mine.y[b + 1] = sum + d[0];
        sum += d[0] + d[1];
        if (keeps)
            mine.y[b + 2] = sum;
    }
    return sum;
}

/* A scan always keeps its running integrals. A sum does for short lines, whose ends it wants. */
GI_INLINE REAL integrate_share(const gi_window_launch *launch, const column *at, share mine,
                               int64_t first, bool scans) {
    const int terms = remaining(launch->terms, first);
    if (mine.step + ITEMS <= terms)
        return integrate_share_as(launch, at, mine, terms, true, scans, scans);
    return integrate_share_as(launch, at, mine, terms, false, true, scans);
}

/* Given each thread's total, returns the sum of those before it on its line, which has 2^bits
 * threads, and sets *whole to the line's. All the block's threads call this. */
GI_INLINE double scan_threads(double total, int bits, double *whole) {
    __shared__ double warp_totals[THREADS / GI_WARP];
    const int thread = (int)threadIdx.x, width = bits < 5 ? 1 << bits : GI_WARP;
    for (int apart = 1; apart < width; apart *= 2) {
        double other = __shfl_up_sync(GI_ALL_LANES, total, apart, width);
        total += (thread & (width - 1)) >= apart ? other : 0;
    }
    double before = __shfl_up_sync(GI_ALL_LANES, total, 1, width);
    before = thread & (width - 1) ? before : 0;
    *whole = __shfl_sync(GI_ALL_LANES, total, width - 1, width);
    if (bits <= 5)
        return before;
    if (thread % GI_WARP == 0)
        warp_totals[thread / GI_WARP] = *whole;
    __syncthreads();
    const int first = thread >> bits << (bits - 5);
    *whole = 0;
    GI_NO_UNROLL
    for (int w = first; w < first + (1 << (bits - 5)); w++) {
        before += w == thread / GI_WARP ? *whole : 0;
        *whole += warp_totals[w];
    }
    return before;
}

#endif
