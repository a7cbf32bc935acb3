/* The accelerated gradient step. Macros, so that they serve reals and SIMD vectors alike. */
#pragma once

/* The next iterate, from the look-ahead point and the gradient there. */
#define BL_DESCENT_NEXT(look, gradient, step) ((look) - (step) * (gradient))

/* The next look-ahead point, from the next iterate and the one before. */
#define BL_DESCENT_LOOK(next, last, momentum) ((next) + (momentum) * ((next) - (last)))
