/* Products with the small dense matrices of the synthetic problems. */
#include "math/matrix.h"

/* Writes `count` entries of a block's result, from `at` on, given those of its product. */
BL_FUSED_FUNCTION void finish(const bl_matrix_product *args, int64_t block, int64_t at,
                              int64_t count, wide product)
{
    wide sum = (real)bl_num_at(args->times, 0) * product;
    for (int t = 0; t < BL_SUM_TERMS && args->plus.terms[t].vec.data; t++) {
        const real times = (real)bl_num_at(args->plus.terms[t].times, 0);
        if (times != 0)
            sum += times * matrix_load(bl_row(args->plus.terms[t].vec, block) + at, count);
    }
    matrix_store(bl_row(args->out, block) + at, sum, count);
}

BL_ITEM(project_item, bl_matrix_product)
{
    const int64_t rows = args->out.length, wides = bl_div_up(rows, BL_WIDE);
    const int64_t block = item / wides, first = item % wides * BL_WIDE;
    finish(args, block, first, rows - first,
           matrix_dots(matrix_block(args->matrix, rows, block), bl_row(args->in, block), first));
}

BL_TEAM(project_team, bl_matrix_product)
{
    const int64_t block = team / args->out.length;
    const double sum =
        matrix_team_dot(bl_row(args->matrix, team), bl_row(args->in, block), args->in.length);
    if (bl_team_leads())
        finish(args, block, team % args->out.length, 1, wide_of((real)sum));
}

/* A row with fewer columns is not worth a team of its own. */
enum { LONG_ROW = 128 * BL_WIDE };

/* On the CPU, a product that fits in one core's cache is best left there. */
static int64_t work_of(int64_t entries)
{
    return bl_div_up(entries, BL_PIECE_WIDES);
}

BL_KERNEL(matrix_project)
{
    const int64_t rows = args->out.length, columns = args->in.length;
    if (columns < LONG_ROW)
        BL_RUN_ITEMS(project_item, args, args->blocks * bl_div_up(rows, BL_WIDE),
                     work_of(bl_min_int(rows, BL_WIDE) * columns));
    else
        BL_RUN_TEAMS(project_team, args, args->blocks * rows, work_of(columns));
}

BL_ITEM(expand_item, bl_matrix_product)
{
    const int64_t columns = args->out.length, pieces = bl_div_up(columns, BL_PIECE);
    const int64_t block = item / pieces, first = item % pieces * BL_PIECE;
    wide sums[BL_PIECE_WIDES];
    matrix_blend(matrix_block(args->matrix, args->in.length, block), bl_row(args->in, block), first,
                 sums);
    BL_EACH_WIDE (w, at, first, columns)
        finish(args, block, at, columns - at, sums[w]);
}

BL_KERNEL(matrix_expand)
{
    BL_RUN_ITEMS(expand_item, args, args->blocks * bl_div_up(args->out.length, BL_PIECE),
                 work_of(args->in.length * bl_min_int(args->out.length, BL_PIECE)));
}
