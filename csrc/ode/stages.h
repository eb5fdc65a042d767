/* The pieces of a step that every method has. ode/solver.h includes this for each system. */

/* The weights are constants, so a zero among them costs nothing. */
GI_INLINE double gi_ode_weigh(const double *v, const double *weights, int i, int l) {
    double sum = 0;
    GI_UNROLL_FULLY
    for (int s = 0; s < GI_DENSE_STAGES; s++)
        sum = weights[s] != 0 ? gi_fma(weights[s], GI_AT(GI_STAGE(s), i), sum) : sum;
    return sum;
}

/* Makes the argument of stage s. A Rosenbrock method's stages have the step's length in them. */
GI_INLINE void gi_ode_combine(const gi_paths *p, double *v, int s, int argument) {
    GI_EACH_VALUE (i) {
        double sum = gi_ode_weigh(v, GI_TABLEAU.a[s], i, l), y = GI_AT(GI_Y, i);
        GI_AT(argument, i) = GI_METHOD == GI_RODAS ? y + sum : gi_fma(p->step[l], sum, y);
    }
}

GI_INLINE void gi_ode_stage(const gi_function_job *job, const gi_system *system, const gi_paths *p,
                            double *v, int s, int argument) {
    gi_lanes t;
    gi_ode_combine(p, v, s, argument);
    gi_paths_time(p, GI_TABLEAU.c[s], t);
    gi_ode_rhs(job, system, t, GI_VECTOR_AT(argument), t, GI_VECTOR_AT(GI_STAGE(s)));
}

/* One over an equation's tolerance, given its value at the other end of the step. However many
 * sensitivities there are, the values make up half of the mean square. */
GI_INLINE double gi_ode_error_weight(const gi_function_job *job, const gi_paths *p, const double *v,
                                     int other, int i, int l) {
    double atol = p->atol[l]; /* or else the offset of one for each equation */
    atol = GI_HAS_ATOLS ? gi_captured(job, (int64_t)p->atol[0] + GI_EQUATION(i) / GI_PARTS_OF_Y * 8)
                        : atol;
    atol = GI_IS_RELATIVE | GI_HAS_SCALES ? GI_AT(GI_FLOOR, i) : atol;
    double size = gi_greater(fabs(GI_AT(GI_Y, i)), fabs(GI_AT(other, i)));
    const double weight = gi_rough_reciprocal(gi_fma(p->rtol[l], size, atol));
    return GI_HAS_SCALES && GI_EQUATION(i) < GI_VALUES ? GI_VALUE_WEIGHT * weight : weight;
}
