/* The total of a rule that needs neighbours, as Simpson's does, over each line or one part of it. A
 * block moves its window along the part, each thread adding up its own share in float64, and then
 * the threads of a line combine their totals.
 *
 * variant SAMPLE,REAL: GI_FLOAT32,float GI_FLOAT32,double GI_FLOAT64,double GI_ANY,double
 * variant STEPS: GI_EVEN_STEPS GI_SHARED_STEPS GI_OWN_STEPS
 * variant RULE: GI_SIMPSON
 */
#include "sampled/window_kernel.h"

extern "C" __global__ void __launch_bounds__(THREADS, 4)
    total(GI_ARGUMENT gi_window_launch launch) {
    __shared__ window_memory memory;
    const gi_window *window = &launch.window;
    const gi_lines *lines = &launch.lines;
    const unsigned part = blockIdx.x / launch.columns;
    const unsigned end = (unsigned)gi_min((part + 1) * launch.rounds_each, launch.rounds);
    const column at = find_column(&launch, blockIdx.x % launch.columns);
    const share mine = find_share(window, &memory);
    double sum = 0;
    for (unsigned round = part * launch.rounds_each; round < end; round++) {
        const int64_t first = (int64_t)round << window->step_bits;
        load_window(&launch, &at, first, &memory);
        sum += integrate_share(&launch, &at, mine, first, false);
        __syncthreads();
    }

    char *out = lines->out + at.offset[GI_OUT] + part * lines->out_step;
    if (window->step_bits >= window->item_bits) {
        scan_threads(sum, window->step_bits - window->item_bits, &sum);
        if (mine.step == 0 && has_line(window, &at, mine.line))
            gi_store(out + gi_window_line_offset(window, mine.line, GI_OUT), lines->out_type, sum);
        return;
    }
    for (int line = (int)threadIdx.x; line < THREADS * ITEMS >> window->step_bits; line += THREADS)
        if (has_line(window, &at, line))
            gi_store(out + gi_window_line_offset(window, line, GI_OUT), lines->out_type,
                     memory.y[gi_window_slot(window, line, (1 << window->step_bits) - 1) + 1]);
}
