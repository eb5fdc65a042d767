/* A rule's integral over each whole line. A long line is cut into parts, whose sums are added
 * afterwards. */
#ifndef GI_SUM_H
#define GI_SUM_H

#include "sampled/lines.h"

gi_status gi_sum(gi_call *call, gi_lines *lines);

/* The parts are chosen from shapes, strides and a card's size alone, so that results repeat. Then a
 * processor sums them all. */
void gi_weighted_plan(gi_lines *lines, int device);
gi_status gi_weighted_sum(const gi_lines *lines, int device);
void gi_window_plan(gi_lines *lines, int device);
gi_status gi_window_sum(const gi_lines *lines, int device);
gi_status gi_sum_on_cpu_float(const gi_lines *lines);
gi_status gi_sum_on_cpu_double(const gi_lines *lines);

#endif
