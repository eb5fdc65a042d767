/* Which equations a thread has. Generated code includes this for each system, before its functions.
 *
 * Mostly a thread or a lane has all of them. But on a GPU the GI_GROUP threads of a group may share
 * a large system. Each then runs the solver on GI_ROWS of the equations, in its registers, and has
 * its own copy of all else. They meet in two ways. What the solver has folded over its rows, it
 * folds over the group. And f reads whole vectors, which pass through memory that is common. */

#undef GI_UNROLL_IF_SMALL
#undef GI_STEP_FORM
#if GI_IS_SMALL && defined(__CUDACC_RTC__)
#define GI_UNROLL_IF_SMALL GI_UNROLL
#define GI_STEP_FORM GI_INLINE
#else
#define GI_UNROLL_IF_SMALL
#define GI_STEP_FORM GI_OUTLINE
#endif

#ifdef GI_ITEM_THREADS

/* Puts `count` vectors, which follow each other, into GI_GIVEN. */
GI_INLINE void gi_ode_share(GI_MAYBE_UNUSED const gi_function_job *job, const double *rows,
                            int count) {
    gi_group_sync(GI_GROUP);
    GI_RANGE (vector, 0, count)
        GI_EACH_EQUATION (i)
            GI_GIVEN[vector * GI_EQUATIONS + GI_EQUATION(i)] =
                rows[(vector * GI_ROWS + i) * GI_STRIDE];
    gi_group_sync(GI_GROUP);
}

/* Takes this thread's rows of a whole vector. */
GI_INLINE void gi_ode_collect(const double *whole, double *rows) {
    gi_group_sync(GI_GROUP);
    GI_EACH_EQUATION (i)
        rows[i * GI_STRIDE] = whole[GI_EQUATION(i)];
}

/* Takes all of some values, such as the events'. */
GI_INLINE void gi_ode_collect_all(const double *values, double *out, int count) {
    gi_group_sync(GI_GROUP);
    GI_RANGE (k, 0, count)
        out[k * GI_STRIDE] = values[k];
}

#endif
