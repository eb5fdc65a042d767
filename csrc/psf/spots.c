#include "psf/spots.h"

#include "runtime/kernel.h"
#include "runtime/simd.h"

typedef struct {
    gi_spots_job job;
    gi_spot_step step;
} task;

GI_INLINE void do_item(const void *argument, int64_t item) {
    const task *work = argument;
    gi_spot_do(&work->job, work->step, item);
}
GI_SIMD_TASK(do_item)

static gi_status run(int device, gi_spots_job *job, gi_spot_step step, int64_t items) {
    job->items = items;
    if (device == GI_CPU) {
        const task work = {*job, step};
        return gi_parallel_each(do_item_simd(), &work, items, 64);
    }
    const gi_kernel kernel = gi_kernel_variant("psf/spot_step.cu", "STEP=%d", (int)step);
    return gi_kernel_cover(device, &kernel, items, GI_SPOT_THREADS, job);
}

static gi_status take_stack(gi_call *call, gi_array *array, gi_spot_stack *stack) {
    GI_TRY(gi_call_input(call, array, call->device));
    const int64_t *strides = array->strides;
    *stack = (gi_spot_stack){array->data, array->dtype, {strides[0], strides[1], strides[2]}};
    return GI_OK;
}

gi_status gi_guess_spots(gi_call *call, gi_spots_job *job, gi_array *images, gi_array *variance) {
    const int device = call->device;
    const int64_t tile = device == GI_CPU ? GI_SPOT_TILE_ON_CPU : GI_SPOT_TILE_ON_GPU;
    const int64_t lanes = device == GI_CPU ? GI_SPOT_TILE_ON_CPU : GI_SPOT_LANES_ON_GPU;
    const int64_t padded = gi_ceil_div(job->count, tile) * tile;
    GI_TRY(take_stack(call, images, &job->images));
    GI_TRY(take_stack(call, variance, &job->variance));
    GI_TRY(gi_call_scratch(call, device, 4 * padded * job->ny * job->nx, (void **)&job->tiles));
    GI_TRY(gi_call_scratch(call, device, (int64_t)sizeof(gi_match) * job->count * job->depths,
                           (void **)&job->matches));
    GI_TRY(run(device, job, GI_READ_SPOT, padded));
    GI_TRY(run(device, job, GI_MATCH_SPOTS, padded / lanes * job->depths));
    return run(device, job, GI_GUESS_SPOT, job->count);
}

gi_status gi_judge_spots(const gi_call *call, gi_spots_job *job) {
    return run(call->device, job, GI_JUDGE_SPOT, job->count);
}
