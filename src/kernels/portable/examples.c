/* Small matrix products, the grid and the policy of the quadratic examples. */
#include "math/grid.h"
#include "math/matrix.h"

/* A row with fewer columns is not worth sharing among a team. */
enum { LONG_ROW = 128 };

BL_DEVICE_FUNCTION const real *row_of(const bl_matrix_product *args, int64_t row)
{
    return (const real *)args->matrix + row * args->columns;
}

BL_DEVICE_FUNCTION const real *input_for(const bl_matrix_product *args, int64_t row)
{
    return (const real *)args->in.data + row / args->rows * args->columns;
}

BL_ITEM(project_item, bl_matrix_product)
{
    bl_row(args->out, 0)[item] =
        (real)matrix_dot(row_of(args, item), input_for(args, item), args->columns);
}

BL_TEAM(project_team, bl_matrix_product)
{
    const real *row = row_of(args, team), *in = input_for(args, team);
    wide parts = wide_of(0);
    BL_EACH (piece, bl_div_up(args->columns, BL_WIDE)) {
        const int64_t i = piece * BL_WIDE, left = args->columns - i;
        parts += matrix_load(row + i, left) * matrix_load(in + i, left);
    }
    const double sum = bl_team_sum(matrix_total(parts));
    if (bl_team_leads())
        bl_row(args->out, 0)[team] = (real)sum;
}

BL_KERNEL(matrix_project)
{
    if (args->columns < LONG_ROW)
        BL_RUN_ITEMS(project_item, args, args->blocks * args->rows, args->columns);
    else
        BL_RUN_TEAMS(project_team, args, args->blocks * args->rows, args->columns);
}

BL_ITEM(expand_item, bl_matrix_product)
{
    const int64_t pieces = bl_div_up(args->columns, BL_WIDE);
    const int64_t block = item / pieces, column = item % pieces * BL_WIDE;
    const wide sum = matrix_blend(row_of(args, block * args->rows), args->rows, args->columns,
                                  (const real *)args->in.data + block * args->rows, column);
    matrix_store(bl_row(args->out, 0) + block * args->columns + column, sum,
                 args->columns - column);
}

BL_KERNEL(matrix_expand)
{
    BL_RUN_ITEMS(expand_item, args, args->blocks * bl_div_up(args->columns, BL_WIDE),
                 args->rows * BL_WIDE);
}

BL_ITEM(smooth_item, bl_grid_smooth_args)
{
    const real *in = bl_row(args->in, 0);
    bl_row(args->out, 0)[item] =
        in[item] + (real)args->weight * BL_GRID_LAPLACIAN(in, item, args->rows, args->columns);
}

BL_KERNEL(grid_smooth)
{
    BL_RUN_ITEMS(smooth_item, args, args->rows * args->columns, 16);
}

BL_ITEM(policy_item, bl_policy_args)
{
    const real *logits = bl_row(args->logits, 0) + item * args->actions;
    real *out = bl_row(args->out, 0) + item * args->actions;
    real most = logits[0], total = 0;
    for (int64_t a = 1; a < args->actions; a++)
        most = BL_MATH(fmax)(most, logits[a]);
    for (int64_t a = 0; a < args->actions; a++)
        total += out[a] = BL_MATH(exp)(logits[a] - most);
    for (int64_t a = 0; a < args->actions; a++)
        out[a] /= total;
}

BL_KERNEL(policy)
{
    BL_RUN_ITEMS(policy_item, args, args->states, 32 * args->actions);
}
