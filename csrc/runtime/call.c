#include "runtime/call.h"

#include "runtime/copy.h"
#include "runtime/memory.h"

void gi_call_begin(gi_call *call, int device) {
    call->device = device;
    call->inputs = call->borrowed = 0;
    call->delivers = false;
}

gi_status gi_call_end(gi_call *call, gi_status status) {
    if (status == GI_OK && call->delivers)
        status = gi_copy(&call->result, &call->temporary);
    gi_call_release(call, 0);
    return status;
}

gi_status gi_call_scratch(gi_call *call, int device, int64_t bytes, void **memory) {
    if (call->borrowed == GI_MAX_SCRATCH)
        return GI_FAIL(GI_MEMORY_ERROR, "one call may hold %d working buffers", GI_MAX_SCRATCH);
    GI_TRY(gi_memory_allocate(device, bytes, memory));
    call->scratch[call->borrowed++] = (gi_scratch){device, *memory, bytes};
    return GI_OK;
}

void gi_call_release(gi_call *call, int mark) {
    while (call->borrowed > mark) {
        gi_scratch last = call->scratch[--call->borrowed];
        gi_memory_free(last.device, last.memory, last.bytes);
    }
}

static gi_status borrow_array(gi_call *call, gi_array *array, int device, const int64_t *like) {
    void *memory;
    array->dtype = gi_dtype_plain(array->dtype);
    GI_TRY(gi_call_scratch(call, device, gi_array_pack(array, like), &memory));
    array->data = memory;
    array->device = device;
    return GI_OK;
}

gi_status gi_call_scratch_array(gi_call *call, gi_array *array, const int64_t *like) {
    return borrow_array(call, array, call->device, like);
}

gi_status gi_call_copy(gi_call *call, gi_array *array, int device) {
    gi_array from = *array;
    gi_array_unbroadcast(&from);
    gi_array to = from;
    GI_TRY(borrow_array(call, &to, device, from.strides));
    GI_TRY(gi_copy(&to, &from));
    gi_array_broadcast(&to, array->ndim, array->shape);
    *array = to;
    return GI_OK;
}

gi_status gi_call_input(gi_call *call, gi_array *array, int device) {
    if (array->device != device)
        return gi_call_copy(call, array, device);
    call->input[call->inputs++] = gi_array_extent(array);
    return GI_OK;
}

gi_status gi_call_output(gi_call *call, gi_array *array, gi_order order) {
    bool usable = array->device == call->device && !(array->dtype & GI_UNALIGNED);
    if (order == GI_C_ORDER)
        usable = usable && gi_array_is_c_contiguous(array) &&
                 (uintptr_t)array->data % gi_dtype_size(array->dtype) == 0;
    gi_extent extent = gi_array_extent(array);
    for (int i = 0; i < call->inputs; i++)
        usable = usable && !gi_extents_overlap(extent, call->input[i]);
    return usable ? GI_OK : gi_call_temporary(call, array, call->device, order);
}

gi_status gi_call_temporary(gi_call *call, gi_array *array, int device, gi_order order) {
    call->result = *array;
    GI_TRY(borrow_array(call, array, device, order == GI_C_ORDER ? NULL : call->result.strides));
    call->temporary = *array;
    call->delivers = true;
    return GI_OK;
}
