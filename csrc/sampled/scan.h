/* A rule's running integral: out[k] is the start plus the integrals of intervals 0 to k. Lines have
 * at least two samples. */
#ifndef GI_SCAN_H
#define GI_SCAN_H

#include "sampled/lines.h"

/* In one launch. It keeps the GPU's scratch under 64 MB, or 2% of the input. */
enum { GI_SCAN_MOST_SAMPLES = 1 << 28 };

gi_status gi_scan_on_cpu(gi_call *call, gi_lines *lines);
gi_status gi_scan_on_gpu(gi_call *call, const gi_lines *lines);

#endif
