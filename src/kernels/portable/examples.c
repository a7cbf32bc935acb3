/* Small matrix products, the grid, the game and the policy of the quadratic examples. */
#include "math/descent.h"
#include "math/grid.h"
#include "math/matrix.h"

/* A row with fewer columns is not worth sharing among a team. */
enum { LONG_ROW = 128 };

BL_DEVICE_FUNCTION const real *row_of(const bl_matrix_product *args, int64_t row)
{
    return (const real *)args->matrix + row * args->columns;
}

/* An item takes so many short rows of one block. */
enum { ROW_RUN = BL_WIDE > 1 ? 32 : 1 };

BL_ITEM(project_item, bl_matrix_product)
{
    const int64_t rows = args->rows, columns = args->columns, runs = bl_div_up(rows, ROW_RUN);
    const int64_t block = item / runs, first = item % runs * ROW_RUN;
    const real *in = (const real *)args->in.data + block * columns;
    const real *matrix = row_of(args, block * rows);
    real *out = bl_row(args->out, 0) + block * rows;
    for (int64_t row = first; row < bl_min_int(first + ROW_RUN, rows); row++)
        out[row] = (real)matrix_dot(matrix + row * columns, in, columns);
}

BL_TEAM(project_team, bl_matrix_product)
{
    const real *row = row_of(args, team),
               *in = (const real *)args->in.data + team / args->rows * args->columns;
    wide parts = wide_of(0);
    BL_EACH (piece, bl_div_up(args->columns, BL_WIDE)) {
        const int64_t i = piece * BL_WIDE, left = args->columns - i;
        parts += matrix_load(row + i, left) * matrix_load(in + i, left);
    }
    const double sum = bl_team_sum(bl_sum_of_lanes(parts));
    if (bl_team_leads())
        bl_row(args->out, 0)[team] = (real)sum;
}

BL_KERNEL(matrix_project)
{
    if (args->columns < LONG_ROW)
        BL_RUN_ITEMS(project_item, args, args->blocks * bl_div_up(args->rows, ROW_RUN),
                     bl_min_int(args->rows, ROW_RUN) * args->columns);
    else
        BL_RUN_TEAMS(project_team, args, args->blocks * args->rows, args->columns);
}

/* An item's wides, whose sums hide each other's latency. */
enum { WIDES = BL_WIDE > 1 ? 4 : 1, PIECE = WIDES * BL_WIDE };

BL_ITEM(expand_item, bl_matrix_product)
{
    const int64_t rows = args->rows, columns = args->columns, pieces = bl_div_up(columns, PIECE);
    const int64_t block = item / pieces, first = item % pieces * PIECE;
    const real *matrix = row_of(args, block * rows);
    const real *in = (const real *)args->in.data + block * rows;
    real *out = bl_row(args->out, 0) + block * columns;
    if (first + PIECE > columns) {
        for (int64_t at = first; at < columns; at += BL_WIDE)
            matrix_store(out + at, matrix_blend(matrix, rows, columns, in, at), columns - at);
        return;
    }
    wide sums[WIDES];
    for (int64_t w = 0; w < WIDES; w++)
        sums[w] = wide_of(0);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t w = 0; w < WIDES; w++)
            sums[w] += in[row] * wide_load(matrix + row * columns + first + w * BL_WIDE);
    for (int64_t w = 0; w < WIDES; w++)
        wide_store(out + first + w * BL_WIDE, sums[w]);
}

BL_KERNEL(matrix_expand)
{
    BL_RUN_ITEMS(expand_item, args, args->blocks * bl_div_up(args->columns, PIECE),
                 args->rows * bl_min_int(args->columns, PIECE / 2 + 1));
}

enum { GRID_PIECE = 1024 };

/* A team takes a piece of one row. A neighbour that is missing is replaced by the node itself. */
BL_TEAM(smooth_team, bl_grid_smooth_args)
{
    const int64_t columns = args->columns, pieces = bl_div_up(columns, GRID_PIECE);
    const int64_t row = team / pieces, first = team % pieces * GRID_PIECE;
    const real *in = bl_row(args->in, 0) + row * columns, weight = (real)args->weight;
    const real *above = row > 0 ? in - columns : in,
               *below = row + 1 < args->rows ? in + columns : in;
    real *out = bl_row(args->out, 0) + row * columns;
    const int64_t inner = bl_min_int(GRID_PIECE, columns - 2 - first);
    BL_EACH (i, bl_div_up(inner, BL_WIDE)) {
        const int64_t at = 1 + first + i * BL_WIDE, left = inner - i * BL_WIDE;
        const wide self = matrix_load(in + at, left);
        const wide pull =
            BL_GRID_PULL(self, matrix_load(in + at - 1, left), matrix_load(in + at + 1, left),
                         matrix_load(above + at, left), matrix_load(below + at, left));
        matrix_store(out + at, self + weight * pull, left);
    }
    BL_EACH (end, first == 0 ? bl_min_int(columns, 2) : 0) {
        const int64_t at = end * (columns - 1);
        out[at] = in[at] + weight * BL_GRID_PULL(in[at], in[at - (at > 0)],
                                                 in[at + (at + 1 < columns)], above[at], below[at]);
    }
}

BL_KERNEL(grid_smooth)
{
    BL_RUN_TEAMS(smooth_team, args, args->rows * bl_div_up(args->columns, GRID_PIECE),
                 bl_min_int(args->columns, GRID_PIECE));
}

/* The entries do not interact, so each takes all its steps in registers. */
BL_ITEM(game_item, bl_game_descend_args)
{
    const bl_lane *lane = &args->lane;
    const real f = (real)bl_num_at(lane->f, 0), g = (real)bl_num_at(lane->g, 0);
    const real step = (real)bl_num_at(lane->step, 0), momentum = (real)bl_num_at(lane->momentum, 0);
    wide y[WIDES], look[WIDES], scale[WIDES], offset[WIDES];
    for (int64_t w = 0; w < WIDES; w++) {
        const int64_t at = bl_min_int(item * PIECE + w * BL_WIDE, lane->w.length);
        const int64_t left = lane->w.length - at;
        const wide weight = g * matrix_load(bl_row(args->weights, 0) + at, left);
        const wide fitted = matrix_load(bl_row(args->fitted, 0) + at, left);
        const wide target = matrix_load(bl_row(args->targets, 0) + at, left);
        scale[w] = weight * (real)(args->cost - 1) + f;
        offset[w] = weight * (fitted - (real)args->cost * target) - f * fitted;
        look[w] = y[w] = matrix_load(bl_row(lane->w, 0) + at, left);
    }
    for (int64_t turn = 0; turn < args->steps; turn++)
        for (int64_t w = 0; w < WIDES; w++) {
            const wide next = BL_DESCENT_NEXT(look[w], scale[w] * look[w] + offset[w], step);
            look[w] = BL_DESCENT_LOOK(next, y[w], momentum);
            y[w] = next;
        }
    for (int64_t w = 0; w < WIDES; w++) {
        const int64_t at = bl_min_int(item * PIECE + w * BL_WIDE, lane->w.length);
        matrix_store(bl_row(lane->w, 0) + at, y[w], lane->w.length - at);
    }
}

BL_KERNEL(game_descend)
{
    BL_RUN_ITEMS(game_item, args, bl_div_up(args->lane.w.length, PIECE), PIECE * (4 + args->steps));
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
