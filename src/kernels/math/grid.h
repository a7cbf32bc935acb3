#pragma once

/* Entry `at` of the grid Laplacian times y, for a row-major grid without wrap-around. A macro, so
 * that it serves the host's doubles and the kernels' reals. */
#define BL_GRID_LAPLACIAN(y, at, rows, columns)                   \
    (((at) % (columns) > 0 ? (y)[at] - (y)[(at)-1] : 0) +         \
     (((at) + 1) % (columns) > 0 ? (y)[at] - (y)[(at) + 1] : 0) + \
     ((at) >= (columns) ? (y)[at] - (y)[(at) - (columns)] : 0) +  \
     ((at) + (columns) < (rows) * (columns) ? (y)[at] - (y)[(at) + (columns)] : 0))
