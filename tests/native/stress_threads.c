/* The thread pool under ThreadSanitizer: several callers at once, while the thread count changes
 * and watches cancel. Pieces use plain memory, so any ordering that the pool fails to give, before
 * a loop or after it, shows as a race. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/threads.h"
#include "runtime/watch.h"

enum { CALLERS = 4, ROUNDS = 1500, MAX_PIECES = 97, MAX_THREADS = 9 };

typedef struct {
    pthread_t caller;
    gi_watch *watch;
    int *runs;
} job;

/* Updates are relaxed: a stronger order would synchronise the threads, and hide races. */
static atomic_int failures, cancellations, shared_pieces;

static void count(atomic_int *counter) {
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static void expect(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "Not true: %s.\n", what);
        count(&failures);
    }
}

static void run_piece(const void *argument, int64_t piece) {
    const job *work = argument;
    work->runs[piece]++;
    if (pthread_equal(pthread_self(), work->caller))
        work->watch->due = -1; /* the next poll notifies, without the usual 50 ms */
    else
        count(&shared_pieces);
    if (piece == 0)
        usleep(20); /* lets workers in, even on one core */
}

static gi_status count_down(void *context, double done) {
    int *polls_left = context;
    expect(done >= 0 && done <= 1, "progress is a fraction");
    return --*polls_left == 0 ? GI_RAISED : GI_OK;
}

static void run_loop(int pieces, int polls_left) {
    int runs[MAX_PIECES] = {0};
    gi_watch watch = {.notify = count_down, .context = &polls_left, .to = 1};
    job work = {pthread_self(), &watch, runs};
    gi_watch_swap(&watch);
    gi_status status = gi_parallel_for(run_piece, &work, pieces);
    gi_watch_swap(NULL);

    bool cancelled = polls_left <= 0;
    expect(status == (cancelled ? GI_RAISED : GI_OK), "a loop returns its watch's status");
    expect(polls_left >= 0, "a watch that has cancelled hears no more");
    if (cancelled)
        count(&cancellations);
    for (int i = 0; i < MAX_PIECES; i++)
        expect(runs[i] == (i < pieces) || (cancelled && runs[i] == 0), "each piece runs once");
}

/* Ends only when the watch has stopped the call. Unless it `polls`, the caller leaves as soon as a
 * worker has come, and so must poll while it waits for the workers. */
typedef struct {
    pthread_t caller;
    const gi_watch *watch;
    bool polls;
    atomic_int *workers;
} endless_job;

static void run_endless_piece(const void *argument, int64_t piece) {
    const endless_job *work = argument;
    bool is_caller = pthread_equal(pthread_self(), work->caller);
    if (!is_caller)
        count(work->workers);
    while (work->watch->status == GI_OK && !(is_caller && !work->polls && *work->workers > 0)) {
        gi_watch_poll_again();
        usleep(100 + (unsigned)piece);
    }
}

static void stop_endless_loop(bool polls) {
    int polls_left = 2;
    atomic_int workers = 0;
    gi_watch watch = {.notify = count_down, .context = &polls_left, .to = 1};
    endless_job work = {pthread_self(), &watch, polls, &workers};
    gi_threads_set(3);
    gi_watch_swap(&watch);
    expect(gi_parallel_for(run_endless_piece, &work, 5) == GI_RAISED, "long pieces are stopped");
    watch.due = -1;
    expect(gi_watch_poll(1) == GI_RAISED && polls_left == 0, "a stopped watch stays stopped");
    gi_watch_swap(NULL);
}

static void *call_repeatedly(void *argument) {
    int caller = *(const int *)argument;
    for (int round = caller; round < caller + ROUNDS; round++) {
        if (round % 7 == 0)
            gi_threads_set((round + caller) % (MAX_THREADS + 1));
        run_loop(round * 31 % (MAX_PIECES + 1), round % 3 ? MAX_PIECES + 1 : 1 + round % 5);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[CALLERS];
    int numbers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, call_repeatedly, &numbers[i]) != 0)
            return 1;
    }
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    stop_endless_loop(true);
    stop_endless_loop(false);
    expect(cancellations > 0, "some loops were cancelled");
    expect(shared_pieces > 0, "workers took some pieces");
    printf("thread pool: %d loops, %d cancelled, %d pieces on workers, %d failures\n",
           CALLERS * ROUNDS, cancellations, shared_pieces, failures);
    return failures > 0;
}
