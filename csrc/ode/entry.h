/* A whole solve, by one method or by two. Generated code includes this once for each of its
 * systems, after ode/solver.h.
 *
 * With method="auto", GI_STIFFNESS says what becomes of a trajectory that proves stiff. In a call's
 * first program it is GI_REPORTED to the host, which repeats the call with a second. There it is
 * GI_SOLVED from the start by GI_STIFF(gi_ode_run), each of whose steps costs GI_STEP_COST of the
 * first method's. That may spend as much as the first would have. If it fails, the first method
 * goes on to its limit, and then the second. So whatever either can solve is solved. */

/* The second method may take more of a group's threads. The first leaves those idle, so that it has
 * the same bits in both programs. */
GI_INLINE void gi_ode_run_first(const gi_function_job *job, const gi_system *system,
                                gi_order_of_paths *order) {
#if defined(GI_ITEM_THREADS) && GI_ITEM_THREADS > GI_GROUP
    gi_group_sync(GI_ITEM_THREADS);
    if (gi_group_rank(GI_ITEM_THREADS) < GI_GROUP)
        gi_ode_run(job, system, order);
    gi_group_sync(GI_ITEM_THREADS);
    order->status[0] = (int)gi_group_first(GI_ITEM_THREADS, order->status[0]);
    order->steps[0] = gi_group_first(GI_ITEM_THREADS, order->steps[0]);
    order->forecast[0] = gi_group_first(GI_ITEM_THREADS, order->forecast[0]);
#else
    gi_ode_run(job, system, order);
#endif
}

GI_INLINE void gi_ode_solve_all(const gi_function_job *job, const gi_system *system, int64_t item,
                                int count, gi_order_of_paths *order) {
    order->item = item;
    GI_EACH {
        order->is_due[l] = l < count;
        order->status[l] = GI_FINE;
        order->forecast[l] = order->steps[l] = 0;
    }
    GI_NO_UNROLL
    for (int round = 0; round < (GI_STIFFNESS == GI_SOLVED ? 2 : 1); round++) {
        order->watches = round == 0;
        GI_EACH order->budget[l] = INFINITY;
        gi_ode_run_first(job, system, order);
        GI_EACH order->is_due[l] &= order->forecast[l] > 0 && order->status[l] == GI_LIMIT;
        if (!gi_any(order->is_due))
            return;
#if GI_STIFFNESS == GI_SOLVED
        GI_EACH order->budget[l] = round == 0 ? floor(order->forecast[l] / GI_STEP_COST) : INFINITY;
        GI_STIFF(gi_ode_run)(job, system, order);
        GI_EACH order->is_due[l] &= order->status[l] == GI_LIMIT ||
                                    (order->status[l] != GI_FINE && order->budget[l] < INFINITY);
        if (!gi_any(order->is_due))
            return;
#else
        gi_atomic_max(&job->counters->needs_rodas, 1);
#endif
    }
}

/* The same, as a traced function calls it. It sets each lane's address of its results. */
GI_INLINE void gi_ode_solve(const gi_function_job *job, const gi_system *system, int count,
                            double *address, int *failed) {
    gi_order_of_paths order;
    gi_ode_solve_all(job, system, 0, count, &order);
    const double *results = gi_workspace(job) + GI_RESULTS_AT * GI_WORK_STRIDE;
    GI_EACH {
        failed[l] = gi_worse(failed[l], order.status[l]);
        address[l] = (double)(results + (l < count ? l : 0) - job->work);
    }
}
