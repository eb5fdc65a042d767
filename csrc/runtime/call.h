/* One public call: where it runs, and what it borrows until it ends.
 *
 * A subject takes arrays wherever they live. It passes each input to gi_call_input, then its result
 * to gi_call_output, and from there on sees only memory of `device`. It may return at any point,
 * since gi_call_end releases everything. */
#ifndef GI_CALL_H
#define GI_CALL_H

#include "runtime/array.h"
#include "runtime/error.h"

/* stencil/evolve.c takes the most: 51 inputs, and up to three buffers for each. */
enum { GI_MAX_INPUTS = 51, GI_MAX_SCRATCH = 3 * GI_MAX_INPUTS + 7 };

typedef struct {
    int device;
    void *memory;
    int64_t bytes;
} gi_scratch;

typedef struct {
    int device;
    int inputs, borrowed;
    gi_extent input[GI_MAX_INPUTS];
    gi_scratch scratch[GI_MAX_SCRATCH];
    bool delivers; /* whether `temporary` is to be copied to `result` */
    gi_array temporary, result;
} gi_call;

void gi_call_begin(gi_call *call, int device);

/* Delivers the result if `status` is GI_OK, and releases what was borrowed. */
gi_status gi_call_end(gi_call *call, gi_status status);

/* Points `array` at an aligned copy on `device`. It keeps the order of the dimensions in memory,
 * and broadcast dimensions stay broadcast. */
gi_status gi_call_copy(gi_call *call, gi_array *array, int device);

/* The same, unless the array is there already. */
gi_status gi_call_input(gi_call *call, gi_array *array, int device);

/* GI_C_ORDER also aligns each complex number to its whole size. */
typedef enum { GI_ANY_STRIDES, GI_C_ORDER } gi_order;

/* Points `array` at a temporary buffer if it lives elsewhere, overlaps an input, is not aligned or
 * has the wrong order. */
gi_status gi_call_output(gi_call *call, gi_array *array, gi_order order);

/* Points `array` at a temporary buffer on `device`, which gi_call_end copies to the real result.
 * At most once in a call. */
gi_status gi_call_temporary(gi_call *call, gi_array *array, int device, gi_order order);

/* Memory until the call ends, or until gi_call_release is given an earlier `call->borrowed`. */
gi_status gi_call_scratch(gi_call *call, int device, int64_t bytes, void **memory);
void gi_call_release(gi_call *call, int mark);

/* Scratch on the call's device for an array with a shape and a type, packed as by gi_array_pack. */
gi_status gi_call_scratch_array(gi_call *call, gi_array *array, const int64_t *like);

#endif
