/* How the GPU goes through lines whose samples need their neighbours: scans, and Simpson's rule.
 *
 * A block copies a window of samples into shared memory, in the order of their addresses. There
 * each line's samples lie side by side, and each thread integrates a few dozen neighbours. So
 * global memory is always read well, and the arithmetic is the same whatever the strides. */
#ifndef GI_WINDOW_H
#define GI_WINDOW_H

#include "sampled/lines.h"

enum {
    GI_WINDOW_THREADS = 256,
    GI_WINDOW_MOST_ITEMS = 32,
    GI_WINDOW_PADDING = 256, /* elements of shared memory that may go between lines */
};

/* The samples to a thread: as many as keep a block within 48 kB of shared memory. An x that the
 * lines share takes a quarter of y's room. */
#define GI_WINDOW_ITEMS(real_size, steps) (((steps) == GI_OWN_STEPS ? 64 : 128) / (real_size))

/* A window is lines that neighbour in memory (lanes), by steps along them, by rows of such groups.
 * Each count is a power of two, so a sample's number in the window is three fields of bits, in that
 * order from the lowest. Its line's number is the same without the step. */
typedef struct {
    int lane_bits, step_bits, row_bits;
    int item_bits, slot_size;
    int padding; /* in shared memory, after each line */
    gi_dim lane, row;
} gi_window;

/* Where a sample lies: in the window, in the operands from the window's corner, and in shared
 * memory. All of these add when numbers with no common bits do. */
typedef struct {
    int fields; /* from gi_window_fields */
    int slot;   /* in bytes */
    int64_t offset[GI_OPERANDS];
} gi_place;

/* A sample's number with a spare bit above each field, so that one subtraction compares all three.
 */
GI_INLINE int gi_window_fields(const gi_window *window, int lane, int step, int row) {
    return lane + ((step + (row << (window->step_bits + 1))) << (window->lane_bits + 1));
}

GI_INLINE int gi_window_step(const gi_window *window, int number) {
    return number >> window->lane_bits & ((1 << window->step_bits) - 1);
}

/* A spare slot after each thread's samples puts the threads of a warp in different banks. */
GI_INLINE int gi_window_slot(const gi_window *window, int line, int step) {
    int position = line << window->step_bits | step;
    return position + (position >> window->item_bits) + line * window->padding;
}

GI_INLINE int64_t gi_window_line_offset(const gi_window *window, int line, int operand) {
    return (line & ((1 << window->lane_bits) - 1)) * window->lane.stride[operand] +
           (line >> window->lane_bits) * window->row.stride[operand];
}

GI_INLINE gi_place gi_window_locate(const gi_window *window, const gi_lines *lines, int number) {
    const int lane = number & ((1 << window->lane_bits) - 1), step = gi_window_step(window, number);
    const int row = number >> (window->lane_bits + window->step_bits);
    const int64_t steps[GI_OPERANDS] = {lines->y_step, lines->x_step, lines->out_step};
    gi_place place;
    place.fields = gi_window_fields(window, lane, step, row);
    place.slot = gi_window_slot(window, row << window->lane_bits | lane, step) * window->slot_size;
    for (int k = 0; k < GI_OPERANDS; k++)
        place.offset[k] =
            lane * window->lane.stride[k] + step * steps[k] + row * window->row.stride[k];
    return place;
}

/* The windows side by side across all lines are `columns`; along a line they are `rounds`. */
typedef struct {
    gi_window window;
    unsigned lane_columns, row_columns, columns, rounds;
    unsigned rounds_each;  /* to a block */
    unsigned rounds_ahead; /* of the window that a block fetches into the L2 cache; 0 for none */
    int steps;             /* the kernel's STEPS */
    int64_t terms;         /* the intervals of a line */
    /* A scan's blocks that take one window each find their starts here: a ticket counter, then a
     * tree of sums for each line. NULL if they walk their lines from end to end. */
    uint64_t *nodes;
    int64_t nodes_per_line;
    gi_place item[GI_WINDOW_MOST_ITEMS]; /* of number b * GI_WINDOW_THREADS */
    gi_lines lines;                      /* whose layout lacks the dimensions `lane` and `row` */
} gi_window_launch;

#endif
