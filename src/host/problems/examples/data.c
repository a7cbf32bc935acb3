#include "problems/examples/data.h"

#include "core/lapack.h"
#include "math/random.h"

#include <string.h>

static int64_t count_of(bl_blocks matrix)
{
    return matrix.values ? matrix.blocks * matrix.rows * matrix.columns : 0;
}

static double *block_of(bl_blocks matrix, int64_t block)
{
    return matrix.values + block * matrix.rows * matrix.columns;
}

bl_status bl_workshop_close(bl_workshop *shop, bl_error *err)
{
    bl_pool_clear(&shop->pool);
    if (!bl_workshop_ok(shop))
        return bl_fail(err, shop->fault.status, "%s", shop->fault.message);
    return bl_plan_status(shop->problem->plan, err);
}

bl_blocks bl_zeros(bl_workshop *shop, int64_t blocks, int64_t rows, int64_t columns)
{
    bl_blocks matrix = {blocks, rows, columns};
    if (bl_workshop_ok(shop))
        bl_blocks_new(&shop->pool, blocks, rows, columns, &matrix, &shop->fault);
    return matrix;
}

bl_blocks bl_shaken(bl_workshop *shop, bl_blocks matrix, double scale)
{
    const bl_stream stream = {shop->problem->context.seed, BL_PURPOSE('e', 'x', 'm', 'p')};
    for (int64_t i = 0; i < count_of(matrix); i++)
        matrix.values[i] += scale * (2 * bl_random_uniform(stream, shop->draws, (uint64_t)i) - 1);
    shop->draws++;
    return matrix;
}

bl_blocks bl_given_matrix(bl_workshop *shop, const char *key, bl_blocks drawn)
{
    if (shop->given && bl_workshop_ok(shop))
        bl_blocks_read(shop->problem, shop->given, key, 2 + shop->by_block, &drawn, &shop->fault);
    return drawn;
}

bl_blocks bl_given_vector(bl_workshop *shop, const char *key, bl_blocks drawn)
{
    bl_blocks list = {1, drawn.blocks, drawn.rows, drawn.values};
    if (shop->given && bl_workshop_ok(shop))
        bl_blocks_read(shop->problem, shop->given, key, 1 + shop->by_block, &list, &shop->fault);
    drawn.values = list.values;
    return drawn;
}

bl_blocks bl_targets(bl_workshop *shop, const char *key, bl_blocks rows, bl_blocks weights,
                     double noise)
{
    const bl_blocks drawn = bl_shaken(shop, bl_product(shop, rows, weights), noise);
    return bl_given_vector(shop, key, drawn);
}

/* Entry (i, k) of a block of `a` lies at i * down + k * across. */
static bl_blocks multiply(bl_workshop *shop, bl_blocks a, int64_t rows, int64_t down,
                          int64_t across, bl_blocks b)
{
    const bl_blocks out = bl_zeros(shop, a.blocks, rows, b.columns);
    for (int64_t block = 0; out.values && block < a.blocks; block++)
        for (int64_t i = 0; i < rows; i++)
            for (int64_t k = 0; k < b.rows; k++) {
                const double factor = block_of(a, block)[i * down + k * across];
                const double *from = block_of(b, block) + k * b.columns;
                double *to = block_of(out, block) + i * b.columns;
#pragma omp simd
                for (int64_t j = 0; j < b.columns; j++)
                    to[j] += factor * from[j];
            }
    return out;
}

bl_blocks bl_product(bl_workshop *shop, bl_blocks a, bl_blocks b)
{
    return multiply(shop, a, a.rows, a.columns, 1, b);
}

bl_blocks bl_inner_product(bl_workshop *shop, bl_blocks a, bl_blocks b)
{
    return multiply(shop, a, a.columns, 1, a.columns, b);
}

bl_blocks bl_shifted(bl_blocks matrix, double shift)
{
    for (int64_t row = 0; matrix.values && row < matrix.blocks * matrix.rows; row++)
        matrix.values[row * matrix.columns + row % matrix.rows] += shift;
    return matrix;
}

bl_blocks bl_quotient(bl_workshop *shop, bl_blocks sides, bl_blocks matrix)
{
    const bl_blocks out = bl_zeros(shop, sides.blocks, sides.rows, sides.columns);
    if (out.values)
        memcpy(out.values, sides.values, (size_t)count_of(out) * sizeof(double));
    for (int64_t block = 0; out.values && bl_workshop_ok(shop) && block < out.blocks; block++)
        bl_solve_linear(matrix.rows, block_of(matrix, block), out.rows, block_of(out, block),
                        &shop->fault);
    return out;
}

bl_spectrum bl_spectrum_of(bl_workshop *shop, bl_blocks matrix)
{
    bl_spectrum spectrum = {INFINITY, 0};
    double *values = bl_zeros(shop, 1, 1, matrix.rows).values;
    for (int64_t block = 0; values && bl_workshop_ok(shop) && block < matrix.blocks; block++) {
        bl_symmetric_eigenvalues(matrix.rows, block_of(matrix, block), values, &shop->fault);
        spectrum.least = fmin(spectrum.least, values[0]);
        spectrum.most = fmax(spectrum.most, values[matrix.rows - 1]);
    }
    if (spectrum.least < 1e-14 * spectrum.most) /* only rounding */
        spectrum.least = 0;
    return spectrum;
}

double *bl_lasting(bl_workshop *shop, bl_blocks matrix)
{
    bl_blocks copy = {0};
    if (bl_workshop_ok(shop))
        bl_blocks_new(&shop->problem->pool, matrix.blocks, matrix.rows, matrix.columns, &copy,
                      &shop->fault);
    return copy.values ? memcpy(copy.values, matrix.values, (size_t)count_of(copy) * sizeof(double))
                       : NULL;
}

bl_matrix bl_to_matrix(bl_workshop *shop, bl_blocks matrix, bool flipped)
{
    return bl_workshop_ok(shop) ? bl_matrix_copy(shop->problem, matrix, flipped) : (bl_matrix){0};
}

bl_vec bl_to_vector(bl_workshop *shop, bl_blocks entries)
{
    const int64_t count = count_of(entries);
    return (bl_vec){bl_device_reals(shop->problem->plan, entries.values, count), 1, count};
}

bl_status bl_example_load(bl_problem *problem, const bl_problem_ops *ops, const void *self,
                          size_t self_size, int64_t x_length, int64_t y_length, bl_error *err)
{
    problem->self = bl_pool_alloc(&problem->pool, 1, self_size);
    if (!problem->self)
        return bl_pool_fail(&problem->pool, problem->type->name, err);
    memcpy(problem->self, self, self_size);
    problem->ops = ops;
    problem->x_length = x_length;
    problem->y_length = y_length;
    problem->work = 4 * (double)x_length * (double)y_length;
    return BL_OK;
}
