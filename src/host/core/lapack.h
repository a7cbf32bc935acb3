/* Small dense algebra on the host, for setting problems up. Matrices are row-major. */
#pragma once

#include "core/error.h"

#include <stdint.h>

/* Replaces each of the `count` rows of `sides` (count x n) by the solution of matrix * s = row. */
bl_status bl_solve_linear(int64_t n, const double *matrix, int64_t count, double *sides,
                          bl_error *err);

/* The eigenvalues of a symmetric matrix, in rising order. */
bl_status bl_symmetric_eigenvalues(int64_t n, const double *matrix, double *values, bl_error *err);

/* The squares of the singular values of a matrix whose rows lie `pitch` apart, in rising order. */
bl_status bl_gram_eigenvalues(int64_t rows, int64_t columns, int64_t pitch, const double *matrix,
                              double *values, bl_error *err);
