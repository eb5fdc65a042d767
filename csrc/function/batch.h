/* Running a user's function over a batch, in pieces that bound the working memory. */
#ifndef GI_FUNCTION_BATCH_H
#define GI_FUNCTION_BATCH_H

#include "function/job.h"
#include "runtime/call.h"
#include "runtime/watch.h"

enum { GI_VALUE, GI_ERROR, GI_EXTRA, GI_STATUS = GI_EXTRA + GI_EXTRAS, GI_NFEV, GI_RESULTS };

enum { GI_LEAST_PIECE_BYTES = 192 << 10 }; /* so little that nobody asks a GPU for its room */

/* Each array starts with the batch's `ndim` dimensions. One that is absent has no data. */
typedef struct {
    gi_call *call;
    int program;
    double seconds; /* of one evaluation on one core, roughly */
    int lanes;      /* that the program computes side by side on the CPU */
    int group;      /* the threads that share an item: see function/group.h. Mostly 0 */
    int ndim;
    int64_t shape[GI_MAX_DIMS];
    int inputs;
    gi_array input[GI_FUNCTION_INPUTS], result[GI_RESULTS];
    bool may_fail;
    gi_counters counters; /* as last read */
    int64_t workers;      /* the lanes, threads or groups that have a workspace */
    double from, to;      /* the part of the call that the present piece is */
} gi_batch;

/* Does all the items of one piece, whose memory is the device's. */
typedef gi_status (*gi_piece_solver)(gi_batch *batch, gi_function_job *job);

/* `job` has its components, numbers and `failed`. It may be the first field of a larger struct. */
gi_status gi_batch_run(gi_batch *batch, gi_function_job *job, int64_t most_items,
                       gi_piece_solver solve);

/* How many items, of about `seconds` on a core each, take a GPU a tenth of a second or so, and fill
 * it several times. */
int64_t gi_launch_items(int device, double seconds, bool is_adaptive);

/* Runs a program's kernel on items 0 to `items`, each taking about `seconds` on a core. A CPU task
 * takes a multiple of `threads`; a GPU has blocks of as many, and at most `most_threads`, which is
 * a multiple of that. */
gi_status gi_batch_launch(gi_batch *batch, const char *file, gi_function_job *job, int64_t items,
                          double seconds, int threads, int64_t most_threads);

/* Gives this piece its workspace, if the program needs one. Call it before gi_batch_map. */
gi_status gi_batch_reserve_for(gi_batch *batch, gi_function_job *job, int64_t items);

static inline gi_status gi_batch_reserve(gi_batch *batch, gi_function_job *job) {
    return gi_batch_reserve_for(batch, job, job->elements * job->components);
}

/* Launches a kernel that includes function/items.h on all the piece's items. */
gi_status gi_batch_map(gi_batch *batch, const char *file, gi_function_job *job, double seconds);

/* Keeps the call's progress at the fraction `done` of this piece. */
static inline void gi_batch_hold(const gi_batch *batch, double done) {
    gi_watch_hold(done < 1 ? batch->from + done * (batch->to - batch->from) : batch->to);
}

/* Reads the counters. That waits for the work so far, which must be brief: Ctrl-C is not heard. */
gi_status gi_batch_read(gi_batch *batch, const gi_function_job *job);

/* Waits for the work so far, the fraction `done` of this piece, and reads the counters. */
gi_status gi_batch_wait(gi_batch *batch, const gi_function_job *job, double done);

gi_status gi_function_map(gi_batch *batch, gi_function_job *job);

#endif
