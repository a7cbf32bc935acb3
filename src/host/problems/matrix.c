#include "problems/matrix.h"

bl_status bl_blocks_new(bl_pool *pool, int64_t blocks, int64_t rows, int64_t columns,
                        bl_blocks *out, bl_error *err)
{
    const double count = (double)blocks * (double)rows * (double)columns;
    *out = (bl_blocks){blocks, rows, columns};
    if (count < 1e17)
        out->values = BL_NEW(pool, double, (int64_t)count);
    return out->values ? BL_OK
                       : bl_fail(err, BL_ERR_MEMORY, "no memory for a matrix: it needs %.0f bytes",
                                 count * sizeof(double));
}

bl_status bl_blocks_read(bl_problem *problem, const bl_node *given, const char *key, int rank,
                         bl_blocks *out, bl_error *err)
{
    const bl_node *node = bl_node_find(given, key);
    if (!node)
        return bl_node_fail(given, err, "given must be a mapping that holds %s", key);
    int64_t shape[] = {out->blocks, out->rows, out->columns};
    return bl_node_numbers(&problem->pool, node, rank, shape + 3 - rank, &out->values, err);
}

bl_matrix bl_matrix_new(bl_plan *plan, int64_t blocks, int64_t rows, int64_t columns)
{
    enum { LINE = 16, LONG_ROW = 2 * LINE }; /* in reals */
    bl_vec stored =
        bl_vector(plan, blocks * rows, columns > LONG_ROW ? bl_round_up(columns, LINE) : columns);
    stored.length = columns;
    return (bl_matrix){stored, blocks};
}

bl_matrix bl_matrix_copy(bl_problem *problem, bl_blocks host, bool flipped)
{
    const int64_t rows = flipped ? host.columns : host.rows,
                  columns = flipped ? host.rows : host.columns;
    bl_matrix matrix = bl_matrix_new(problem->plan, host.blocks, rows, columns);
    matrix.flipped = flipped;
    if (!matrix.stored.data)
        return matrix;
    bl_vec padded = matrix.stored;
    padded.length = bl_max_int(columns, padded.stride);
    bl_blocks staged;
    bl_error err;
    if (bl_blocks_new(&problem->pool, 1, padded.rows, padded.length, &staged, &err) != BL_OK) {
        bl_plan_fail(problem->plan, err.status, "%s", err.message);
        return matrix;
    }
    for (int64_t row = 0; row < padded.rows; row++) {
        const double *from =
            host.values + row / rows * rows * columns + row % rows * (flipped ? 1 : columns);
        for (int64_t i = 0; i < columns; i++)
            staged.values[row * padded.length + i] = from[i * (flipped ? rows : 1)];
    }
    bl_write_vector(problem->plan, padded, staged.values);
    bl_pool_drop(&problem->pool, staged.values);
    return matrix;
}

/* `vec` as a row of `length` for each block, unless it has such rows already. */
static bl_vec by_block(bl_vec vec, int64_t blocks, int64_t length)
{
    return vec.length == length ? vec : bl_reshaped(vec, blocks);
}

bl_vec bl_multiply_add(bl_plan *plan, bl_vec out, bl_num times, bl_matrix matrix, bl_vec in,
                       bl_sum plus)
{
    if (!matrix.stored.data) /* the plan has failed */
        return out;
    const int64_t blocks = matrix.blocks,
                  sides[] = {matrix.stored.rows / blocks, matrix.stored.length};
    const int64_t given = sides[!matrix.flipped], made = sides[matrix.flipped];
    bl_matrix_product product = {matrix.stored, blocks, by_block(in, blocks, given),
                                 by_block(out, blocks, made), times};
    for (int t = 0, count = 0; t < BL_SUM_TERMS; t++)
        if (plus.terms[t].vec.data && !bl_is_zero(plus.terms[t].times))
            product.plus.terms[count++] =
                bl_times(plus.terms[t].times, by_block(plus.terms[t].vec, blocks, made));
    bl_record(plan, matrix.flipped ? BL_KERNEL_matrix_expand : BL_KERNEL_matrix_project, &product,
              sizeof product);
    return out;
}

bl_num bl_add_half_square(bl_plan *plan, bl_num sum, bl_num weight, bl_vec vec)
{
    if (bl_is_zero(weight))
        return sum;
    return bl_add(plan, sum, bl_multiply(plan, bl_scaled(0.5, weight), bl_dot(plan, vec, vec)));
}
