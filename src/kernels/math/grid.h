#pragma once

/* The grid Laplacian at a node, given its four neighbours. A macro, so that it serves the host's
 * doubles, and the kernels' reals and vectors. */
#define BL_GRID_PULL(self, left, right, above, below) \
    (((self) - (left)) + ((self) - (right)) + ((self) - (above)) + ((self) - (below)))
