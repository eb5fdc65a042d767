/* A running integral in one pass. Each thread leaves its share's in shared memory, the threads of a
 * line combine their totals, and the window is written out in the order of its addresses.
 *
 * When lines are too few to give every block its own, blocks take one window each and publish its
 * sums. Whoever ends a full group of them publishes the group's, and so on upwards, so a window's
 * start is a few dozen published numbers added in a fixed order: timing changes no bit.
 *
 * variant SAMPLE,REAL: GI_FLOAT32,float GI_FLOAT32,double GI_FLOAT64,double GI_ANY,double
 * variant STEPS: GI_EVEN_STEPS GI_SHARED_STEPS GI_OWN_STEPS
 * variant RULE: GI_TRAPEZOID GI_SIMPSON
 */
#include "sampled/window_kernel.h"

/* A node is all ones, a NaN that no arithmetic here gives, until its sum is published. */
GI_INLINE void publish(uint64_t *node, double sum) {
    *(volatile uint64_t *)node = gi_double_bits(sum == sum ? sum : NAN);
}

GI_INLINE double wait_for(const uint64_t *node) {
    uint64_t bits;
    do
        bits = *(const volatile uint64_t *)node;
    while (bits == ~(uint64_t)0);
    return gi_double_from_bits(bits);
}

/* Publishes `sum` as window `part` of a line, and returns the sum of the windows before it. A whole
 * warp calls this, `radix` threads to a line. Blocks start in the order of their tickets, so every
 * window that is waited for is under way. */
GI_INLINE double look_back(uint64_t *nodes, unsigned part, unsigned parts, int radix_bits,
                           double sum) {
    const unsigned radix = 1u << radix_bits, member = threadIdx.x & (radix - 1);
    double before = 0;
    for (bool ends_group = true;; nodes += parts, part >>= radix_bits, parts >>= radix_bits) {
        unsigned digit = part & (radix - 1);
        if (ends_group && member == 0)
            publish(nodes + part, sum);
        if (part == 0)
            return before;
        double earlier = member < digit ? wait_for(nodes + (part - digit + member)) : 0;
        for (int apart = (int)radix / 2; apart > 0; apart /= 2)
            earlier += __shfl_xor_sync(GI_ALL_LANES, earlier, apart);
        before += earlier;
        sum += earlier;
        ends_group = ends_group && digit == radix - 1;
    }
}

/* What the thread's line has summed to before this window, whose own sum on it is `whole`. */
GI_INLINE double find_carry(const gi_window_launch *launch, share mine, unsigned index,
                            unsigned round, double whole) {
    __shared__ double carries[THREADS / GI_WARP];
    const gi_window *window = &launch->window;
    const int bits = window->step_bits - window->item_bits;
    const int64_t line = ((int64_t)index << (window->lane_bits + window->row_bits)) + mine.line;
    double carry = 0;
    if (mine.step < GI_WARP * ITEMS)
        carry = look_back(launch->nodes + 1 + line * launch->nodes_per_line, round, launch->rounds,
                          bits < 5 ? bits : 5, whole);
    if (bits <= 5)
        return carry;
    if (mine.step == 0)
        carries[mine.line] = carry;
    __syncthreads();
    return carries[mine.line];
}

/* In float32, two terms hold the start's digits, and no float64 arithmetic is needed for each. */
GI_INLINE void add_start(share mine, double start) {
    const REAL high = (REAL)start, low = fabs(high) < INFINITY ? (REAL)(start - high) : 0;
    GI_UNROLL
    for (int b = 1; b <= ITEMS; b++)
        mine.y[b] = high + (GI_SINGLE ? low + mine.y[b] : mine.y[b]);
}

/* Short lines' leading zeros are written with the rest, or they would touch every sector twice. */
GI_INLINE bool holds_zeros(const gi_window_launch *launch) {
    return launch->lines.start == GI_START_AT_ZERO && launch->terms < ITEMS;
}

GI_INLINE void write_window(const gi_window_launch *launch, const column *at, int64_t first,
                            const window_memory *memory) {
    const gi_window *window = &launch->window;
    const gi_lines *lines = &launch->lines;
    const gi_dtype type = CONVERTS ? lines->out_type : GI_SINGLE ? GI_FLOAT32 : GI_FLOAT64;
    const gi_place mine = gi_window_locate(window, lines, (int)threadIdx.x);
    const int lead = holds_zeros(launch);
    const bounds in = find_bounds(window, at, &mine, remaining(launch->terms + lead, first));
    const char *slots = (const char *)(memory->y + 1 - lead) + mine.slot;
    char *corner = lines->out + at->offset[GI_OUT];
    char *out = gi_settle(corner + (first - lead) * lines->out_step + mine.offset[GI_OUT]);
    if (lines->start == GI_START_GIVEN) {
        GI_NO_UNROLL
        for (int b = 0; b < ITEMS; b++) {
            const gi_place *item = &launch->item[b];
            const int64_t k = first + gi_window_step(window, (int)threadIdx.x + b * THREADS);
            char *to = out + item->offset[GI_OUT];
            const char *start = to - (k + 1) * lines->out_step;
            if (has_item(in, item))
                gi_store(to, type, gi_load(start, type) + *(const REAL *)(slots + item->slot));
        }
        return;
    }
    GI_UNROLL
    for (int b = 0; b < ITEMS; b++) {
        const gi_place *item = &launch->item[b];
        const REAL value = *(const REAL *)(slots + item->slot);
        if (type == GI_FLOAT32)
            gi_write_float(out + item->offset[GI_OUT], (float)value, has_item(in, item));
        else
            gi_write_double(out + item->offset[GI_OUT], value, has_item(in, item));
    }
    if (lines->start == GI_START_AT_ZERO && first == 0 && !lead) {
        GI_NO_UNROLL
        for (int line = (int)threadIdx.x; line < THREADS * ITEMS >> window->step_bits;
             line += THREADS)
            if (has_line(window, at, line))
                gi_store(corner + gi_window_line_offset(window, line, GI_OUT) - lines->out_step,
                         type, 0);
    }
}

/* Where shared memory has room for a fifth block, it fills the time in which others wait.
 * Simpson's rule needs the registers more. */
enum { BLOCKS = 4 + (RULE == GI_TRAPEZOID && (__CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)) };

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    running_sum(GI_ARGUMENT gi_window_launch launch) {
    __shared__ window_memory memory;
    __shared__ unsigned ticket;
    const gi_window *window = &launch.window;
    unsigned index = blockIdx.x, round = 0;
    if (launch.nodes) {
        if (threadIdx.x == 0)
            ticket = atomicAdd((unsigned *)launch.nodes, 1u) + 1; /* it starts as all ones too */
        __syncthreads();
        index = ticket % launch.columns;
        round = ticket / launch.columns;
    }
    const column at = find_column(&launch, index);
    const share mine = find_share(window, &memory);
    double carry = 0, whole;
    for (const unsigned end = round + launch.rounds_each; round < end; round++) {
        const int64_t first = (int64_t)round << window->step_bits;
        load_window(&launch, &at, first, &memory);
        const REAL own = integrate_share(&launch, &at, mine, first, true);
        if (window->step_bits > window->item_bits) {
            const double before = scan_threads(own, window->step_bits - window->item_bits, &whole);
            if (launch.nodes)
                carry = find_carry(&launch, mine, index, round, whole);
            add_start(mine, carry + before);
            carry += whole;
        }
        for (int b = 0; b < ITEMS && holds_zeros(&launch); b += 1 << window->step_bits)
            mine.y[b] = 0;
        __syncthreads();
        write_window(&launch, &at, first, &memory);
        __syncthreads();
    }
}
