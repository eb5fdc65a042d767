/* Written by scripts.coefficients.lambert. Polynomials start with the constant. */
#ifndef GI_LAMBERT_TABLES_H
#define GI_LAMBERT_TABLES_H

#include "maths/prelude.h"

// clang-format off
/* -1 / e as a sum. */
GI_TABLE double gi_lambert_start[2] = {
    -0.36787944117144233, 1.2428753672788363e-17};

/* W in 1 + p, for |p| <= 1; error 2e-17. */
GI_TABLE double gi_lambert_top[10] = {
    -2.6783469900166605, -19.134839253317224, -51.80011146004434, -64.82808471510091,
    -33.96408783950152, 0.0984808855694712, 6.380648430564174, 1.948117707525135,
    0.1771105559691834, 0.0035047013445626838};

/* Its denominator. */
GI_TABLE double gi_lambert_bottom[10] = {
    1.0, 8.335920637353167, 27.909387931728304, 48.23674956023674, 46.1470187912085,
    24.431344093368438, 6.802820086509604, 0.8903151106411091, 0.04360307044205537,
    0.0004486955202246143};

// clang-format on
#endif
