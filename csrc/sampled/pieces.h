/* Brings a problem to the call's device, in pieces if it is large, and integrates it. */
#ifndef GI_PIECES_H
#define GI_PIECES_H

#include "sampled/axes.h"

/* `out` overlaps no input, and any given start is in it already. `problem` is used up. */
gi_status gi_integrate_in_pieces(gi_call *call, gi_sampled *problem);

#endif
