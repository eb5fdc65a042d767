/* Integrals of logarithms. Each has one thread, since all its panels share a scale that moves. */
#include "quad/quad.h"

enum { MOST_ITEMS = 1 << 21, USUAL_SAMPLES = 1000 };

static gi_status integrate_piece(gi_batch *batch, gi_function_job *function) {
    const int64_t items = function->elements * function->components;
    GI_TRY(gi_batch_launch(batch, "quad/integrate_logs.cu", function, items,
                           USUAL_SAMPLES * (batch->seconds + 2e-9),
                           batch->call->device == GI_CPU ? 1 : GI_EACH_THREADS, items));
    return gi_batch_wait(batch, function, 1);
}

gi_status gi_quad_logs(gi_batch *batch, gi_function_job *function) {
    ((gi_quad_job *)function)->parts = 1;
    return gi_batch_run(batch, function, MOST_ITEMS, integrate_piece);
}
