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

bl_matrix bl_matrix_copy(bl_problem *problem, bl_blocks host)
{
    const bool flipped = host.rows > host.columns;
    const int64_t rows = bl_min_int(host.rows, host.columns), size = host.rows * host.columns;
    const bl_vec stored = bl_vector(problem->plan, host.blocks * rows, size / rows);
    bl_blocks turned = host;
    bl_error err;
    if (flipped && stored.data &&
        bl_blocks_new(&problem->pool, host.blocks, host.columns, host.rows, &turned, &err) != BL_OK)
        bl_plan_fail(problem->plan, err.status, "%s", err.message);
    const bool copied = turned.values && turned.values != host.values;
    for (int64_t i = 0; copied && i < host.blocks * size; i++)
        turned.values[i / size * size + i % rows * host.rows + i % size / rows] = host.values[i];
    bl_write_vector(problem->plan, stored, turned.values);
    if (copied)
        bl_pool_drop(&problem->pool, turned.values);
    return (bl_matrix){stored, host.blocks, flipped};
}

bl_vec bl_multiply_matrix(bl_plan *plan, bl_vec out, bl_matrix matrix, bl_vec in)
{
    const bl_matrix_product product = {matrix.stored.data,
                                       matrix.blocks,
                                       matrix.stored.rows / matrix.blocks,
                                       matrix.stored.length,
                                       in,
                                       out};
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
