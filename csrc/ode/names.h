/* Each system of ODEs has its own copy of the solver for each of its methods. Generated code
 * defines GI_OWN, which gives a name of that copy. */
#ifndef GI_ODE_NAMES_H
#define GI_ODE_NAMES_H

/* These are generated. Those that take (job, system, t, y, cursor, out) compute a vector, and
 * ignore what they do not need. */
#define gi_system GI_OWN(gi_system)
#define gi_ode_pose GI_OWN(gi_ode_pose)         /* fills the settings of gi_paths */
#define gi_ode_initial GI_OWN(gi_ode_initial)   /* y0 */
#define gi_ode_rhs GI_OWN(gi_ode_rhs)           /* f */
#define gi_ode_jacobian GI_OWN(gi_ode_jacobian) /* df/dy: see ode/linear.h */
#define gi_ode_dfdt GI_OWN(gi_ode_dfdt)         /* df/dt */
#define gi_ode_rounding GI_OWN(gi_ode_rounding) /* a bound on that of f, in ulps of 1 */
#define gi_ode_when GI_OWN(gi_ode_when)         /* t_eval[cursor] */
#define gi_ode_event GI_OWN(gi_ode_event)       /* a value for each */
#define gi_ode_slope GI_OWN(gi_ode_slope)       /* the derivative of each, given f in GI_SEED */
#define gi_ode_rules GI_OWN(gi_ode_rules)       /* the events' first three rows */
#define gi_ode_jump GI_OWN(gi_ode_jump)         /* of the event `cursor` */
#define gi_ode_impulse_time GI_OWN(gi_ode_impulse_time) /* of the impulse `cursor` */
#define gi_ode_amounts GI_OWN(gi_ode_amounts)           /* likewise */
#define gi_ode_next_break GI_OWN(gi_ode_next_break)     /* see ode/stops.h */
#define gi_ode_switches GI_OWN(gi_ode_switches)         /* likewise */
#define gi_ode_screen GI_OWN(gi_ode_screen)             /* see ode/guard.h */
#define gi_ode_enclose GI_OWN(gi_ode_enclose)           /* likewise */
#define gi_ode_scales GI_OWN(gi_ode_scales)             /* see ode/floors.h */
#define gi_ode_changes GI_OWN(gi_ode_changes)           /* see ode/crossings.h */
#define gi_ode_saltation GI_OWN(gi_ode_saltation)       /* likewise */

/* So are the tables of ode/sparse.h. */
#define gi_ode_order GI_OWN(gi_ode_order)
#define gi_ode_starts GI_OWN(gi_ode_starts)
#define gi_ode_ends GI_OWN(gi_ode_ends)
#define gi_ode_columns GI_OWN(gi_ode_columns)
#define gi_ode_diagonals GI_OWN(gi_ode_diagonals)
#define gi_ode_colours GI_OWN(gi_ode_colours)
#define gi_ode_batches GI_OWN(gi_ode_batches)
#define gi_ode_sources GI_OWN(gi_ode_sources)
#define gi_ode_targets GI_OWN(gi_ode_targets)
#define gi_ode_rounds GI_OWN(gi_ode_rounds) /* these two are ode/group_sparse.h's */
#define gi_ode_tasks GI_OWN(gi_ode_tasks)

/* ode/crossings.h */
#define gi_ode_cross GI_OWN(gi_ode_cross)
#define gi_ode_cross_step GI_OWN(gi_ode_cross_step)
#define gi_ode_cross_stop GI_OWN(gi_ode_cross_stop)
#define gi_ode_watch_switches GI_OWN(gi_ode_watch_switches)

/* ode/dense.h */
#define gi_ode_fit_cubic GI_OWN(gi_ode_fit_cubic)
#define gi_ode_fit_rest GI_OWN(gi_ode_fit_rest)
#define gi_ode_interpolate GI_OWN(gi_ode_interpolate)

/* ode/entry.h */
#define gi_ode_run_first GI_OWN(gi_ode_run_first)
#define gi_ode_solve_all GI_OWN(gi_ode_solve_all)
#define gi_ode_solve GI_OWN(gi_ode_solve)

/* ode/events.h */
#define gi_ode_read_events GI_OWN(gi_ode_read_events)
#define gi_ode_sample_events GI_OWN(gi_ode_sample_events)
#define gi_ode_start_events GI_OWN(gi_ode_start_events)
#define gi_ode_event_before GI_OWN(gi_ode_event_before)
#define gi_ode_crosses GI_OWN(gi_ode_crosses)
#define gi_ode_sinks GI_OWN(gi_ode_sinks)
#define gi_ode_watch GI_OWN(gi_ode_watch)
#define gi_ode_pass_events GI_OWN(gi_ode_pass_events)
#define gi_ode_note_event GI_OWN(gi_ode_note_event)
#define gi_ode_nearest_event GI_OWN(gi_ode_nearest_event)
#define gi_ode_find_zero GI_OWN(gi_ode_find_zero)
#define gi_ode_locate GI_OWN(gi_ode_locate)

/* ode/excuses.h */
#define gi_ode_raise_peaks GI_OWN(gi_ode_raise_peaks)
#define gi_ode_examine GI_OWN(gi_ode_examine)
#define gi_ode_follow_onset GI_OWN(gi_ode_follow_onset)
#define gi_ode_is_switch GI_OWN(gi_ode_is_switch)
#define gi_ode_bring_to_rest GI_OWN(gi_ode_bring_to_rest)
#define gi_ode_excuse GI_OWN(gi_ode_excuse)

/* ode/explicit.h */
#define gi_ode_attempt GI_OWN(gi_ode_attempt)

/* ode/floors.h */
#define gi_ode_response GI_OWN(gi_ode_response)
#define gi_ode_foresee_forcing GI_OWN(gi_ode_foresee_forcing)
#define gi_ode_matters GI_OWN(gi_ode_matters)
#define gi_ode_bound_rounding GI_OWN(gi_ode_bound_rounding)
#define gi_ode_raise_floors GI_OWN(gi_ode_raise_floors)
#define gi_ode_renew_floors GI_OWN(gi_ode_renew_floors)

/* ode/group_sparse.h */
#define gi_ode_do_rounds GI_OWN(gi_ode_do_rounds)

/* ode/guard.h */
#define gi_ode_slide GI_OWN(gi_ode_slide)
#define gi_ode_weigh_doubt GI_OWN(gi_ode_weigh_doubt)
#define gi_ode_judge_doubt GI_OWN(gi_ode_judge_doubt)
#define gi_ode_guard GI_OWN(gi_ode_guard)

/* ode/jumps.h */
#define gi_ode_next_impulse GI_OWN(gi_ode_next_impulse)
#define gi_ode_start_impulses GI_OWN(gi_ode_start_impulses)
#define gi_ode_add_impulses GI_OWN(gi_ode_add_impulses)
#define gi_ode_review_events GI_OWN(gi_ode_review_events)
#define gi_ode_next_jump GI_OWN(gi_ode_next_jump)
#define gi_ode_read_slopes GI_OWN(gi_ode_read_slopes)
#define gi_ode_passes_through GI_OWN(gi_ode_passes_through)
#define gi_ode_turn GI_OWN(gi_ode_turn)
#define gi_ode_measure_slack GI_OWN(gi_ode_measure_slack)
#define gi_ode_leap GI_OWN(gi_ode_leap)

/* ode/layers.h */
#define gi_ode_move_origin GI_OWN(gi_ode_move_origin)
#define gi_ode_enter_layers GI_OWN(gi_ode_enter_layers)
#define gi_ode_leave_layers GI_OWN(gi_ode_leave_layers)

/* ode/linear.h */
#define gi_ode_diagonal GI_OWN(gi_ode_diagonal)
#define gi_ode_differentiate GI_OWN(gi_ode_differentiate)
#define gi_ode_swap GI_OWN(gi_ode_swap)
#define gi_ode_eliminate GI_OWN(gi_ode_eliminate)
#define gi_ode_factor GI_OWN(gi_ode_factor)
#define gi_ode_lu_solve GI_OWN(gi_ode_lu_solve)

/* ode/results.h */
#define gi_ode_result GI_OWN(gi_ode_result)
#define gi_ode_find_when GI_OWN(gi_ode_find_when)
#define gi_ode_is_padding GI_OWN(gi_ode_is_padding)
#define gi_ode_move_cursor GI_OWN(gi_ode_move_cursor)
#define gi_ode_record GI_OWN(gi_ode_record)
#define gi_ode_record_here GI_OWN(gi_ode_record_here)
#define gi_ode_deliver_zero GI_OWN(gi_ode_deliver_zero)
#define gi_ode_deliver GI_OWN(gi_ode_deliver)

/* ode/rodas.h */
#define gi_ode_linearise GI_OWN(gi_ode_linearise)
#define gi_ode_lookahead GI_OWN(gi_ode_lookahead)
#define gi_ode_foresee_coupling GI_OWN(gi_ode_foresee_coupling)
#define gi_ode_row_weight GI_OWN(gi_ode_row_weight)
#define gi_ode_cubic_error GI_OWN(gi_ode_cubic_error)
#define gi_ode_check_cubic GI_OWN(gi_ode_check_cubic)

/* ode/rows.h */
#define gi_ode_share GI_OWN(gi_ode_share)
#define gi_ode_collect GI_OWN(gi_ode_collect)
#define gi_ode_collect_all GI_OWN(gi_ode_collect_all)

/* ode/solver.h */
#define gi_ode_start GI_OWN(gi_ode_start)
#define gi_ode_resume GI_OWN(gi_ode_resume)
#define gi_ode_blame GI_OWN(gi_ode_blame)
#define gi_ode_gives_up GI_OWN(gi_ode_gives_up)
#define gi_ode_run GI_OWN(gi_ode_run)

/* ode/stages.h */
#define gi_ode_weigh GI_OWN(gi_ode_weigh)
#define gi_ode_combine GI_OWN(gi_ode_combine)
#define gi_ode_stage GI_OWN(gi_ode_stage)
#define gi_ode_error_weight GI_OWN(gi_ode_error_weight)

/* ode/steps.h */
#define gi_ode_guess_size GI_OWN(gi_ode_guess_size)
#define gi_ode_control GI_OWN(gi_ode_control)
#define gi_ode_step GI_OWN(gi_ode_step)

/* ode/stiffness.h */
#define gi_ode_test_stiffness GI_OWN(gi_ode_test_stiffness)

/* ode/stops.h */
#define gi_ode_smooth_stretch GI_OWN(gi_ode_smooth_stretch)
#define gi_ode_pass_stall GI_OWN(gi_ode_pass_stall)
#define gi_ode_find_stops GI_OWN(gi_ode_find_stops)

#endif
