/* What a kernel with a user's function is given: a piece of the batch, and where results go.
 *
 * An item of work is one component of one element. Items are numbered in the order of the result.
 */
#ifndef GI_FUNCTION_JOB_H
#define GI_FUNCTION_JOB_H

#include "runtime/cancel.h"
#include "runtime/element.h"

enum {
    GI_ITEM_DIMS = 6,
    GI_WHOLE_DIMS = 3,
    GI_NUMBERS = 128, /* captured numbers that travel in the job itself */
    GI_EXTRAS = 3,
    GI_RAISES = 31, /* errors of the user's that are told apart: see gpuint/_trace/raising.py */
    GI_MAP_THREADS = 256,
    GI_WORK_THREADS = 64,
};

enum { GI_CAPTURED_ARRAYS, GI_MORE_NUMBERS }; /* the first two inputs */

/* gpuint.Status */
enum { GI_FINE, GI_ROUNDOFF, GI_LIMIT, GI_DIVERGENT, GI_NOT_FINITE, GI_STATUSES };

/* The inputs take most of the 4 KB that a kernel's argument may have. Each of a stencil's rule is
 * either a grid or whole, so it needs one set of strides, and more fit: see stencil/rule.h. */
#ifdef GI_IS_RULE

enum { GI_FUNCTION_INPUTS = 50 };

typedef struct {
    const char *data;
    gi_dtype dtype;
    union {
        int64_t stride[3], inner[GI_WHOLE_DIMS];
    };
} gi_operand;

#else

enum { GI_FUNCTION_INPUTS = 24 };

typedef struct {
    const char *data;
    gi_dtype dtype;
    int64_t stride[GI_ITEM_DIMS], inner[GI_WHOLE_DIMS];
} gi_operand;

#endif

/* All that the host reads back between kernels, so that one copy fetches it. */
typedef struct {
    unsigned long long failures[GI_STATUSES]; /* of elements, by status */
    int outgrown, started, queued[2];         /* see quad/job.h */
    int finished;                             /* swarms or fits */
    int raised[GI_RAISES];                    /* whether each error has been met */
    int needs_waves;                          /* see quad/wave_panels.h */
    int needs_rodas;                          /* see ode/stiffness.h */
    int needs_pieces;                         /* see quad/walk.h */
} gi_counters;

typedef struct {
    int64_t first, end; /* the items of this launch */
    int64_t piece;      /* how many of them a CPU task takes */
    int64_t elements, components;
    int ndim;
    int64_t length[GI_ITEM_DIMS]; /* the fastest first */
    double *value, *error;        /* for each item */
    double *extra[GI_EXTRAS];     /* further results, of shapes that their subject knows */
    int *status;                  /* for each element; may be NULL */
    unsigned long long *nfev;     /* likewise */
    gi_counters *counters;        /* NULL if nothing can fail */
    int failed;                   /* the status of the work that all elements share */
    double *work;                 /* the workspace: see gi_batch_reserve */
    int64_t work_words;           /* for each lane or group; may be 0 */
    gi_cancel cancel;
    double number[GI_NUMBERS];
    gi_operand input[GI_FUNCTION_INPUTS];
} gi_function_job;

GI_INLINE int gi_worse(int status, int other) {
    return status > other ? status : other;
}

/* Integer atomics, whose result is the same in any order. Each returns the old value. */
#ifdef __CUDACC_RTC__

#define gi_atomic_add atomicAdd
#define gi_atomic_max atomicMax
#define gi_atomic_load(at) (*(volatile const int *)(at))

#else

#define gi_atomic_add(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED)
#define gi_atomic_load(at) __atomic_load_n(at, __ATOMIC_RELAXED)

GI_INLINE int gi_atomic_max(int *at, int value) {
    int old = gi_atomic_load(at);
    while (old < value && !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
    return old;
}

#endif

/* Records how an item ended. An element of several components starts at 0, and keeps the worst. */
GI_INLINE void gi_report_item(const gi_function_job *job, int64_t item, int status, int64_t nfev) {
    int before = GI_FINE;
    status = gi_worse(status, job->failed);
    if (job->components > 1 && job->status) {
        before = gi_atomic_max(&job->status[item / job->components], status);
        if (job->nfev)
            gi_atomic_add(&job->nfev[item / job->components], (unsigned long long)nfev);
    } else if (job->status) {
        job->status[item] = status;
        if (job->nfev)
            job->nfev[item] = nfev;
    }
    if (status > before) {
        gi_atomic_add(&job->counters->failures[status], 1ULL);
        if (before > GI_FINE)
            gi_atomic_add(&job->counters->failures[before], ~0ULL);
    }
}

#endif
