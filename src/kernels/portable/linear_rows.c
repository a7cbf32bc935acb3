/* Drawing the linear model's rows, and summing over them. */
#include "math/random.h"
#include "math/total.h"

typedef struct {
    bl_row_sum_args sum;
    int64_t pieces; /* of each list */
    double *parts;
} row_sum_job;

BL_TEAM(row_sum_team, row_sum_job)
{
    const bl_selection *rows = &args->sum.rows;
    const int64_t *ends = rows->offsets[args->sum.part] + team / args->pieces;
    const int64_t first = ends[0] + team % args->pieces * BL_REDUCE_BLOCK;
    const real *weight = (const real *)rows->weight, *values = (const real *)args->sum.values;
    double part = 0;
    BL_EACH (i, bl_min_int(BL_REDUCE_BLOCK, ends[1] - first))
        part += (double)values[first + i] * (weight ? (double)weight[first + i] : 1);
    const double sum = bl_team_sum(part);
    if (bl_team_leads())
        args->parts[team] = weight ? sum * rows->scale : sum;
}

BL_KERNEL(row_sum)
{
    const int64_t longest = bl_max_int(args->rows.longest[args->part], 1);
    const int64_t pieces = bl_div_up(longest, BL_REDUCE_BLOCK);
    const row_sum_job job = {*args, pieces, bl_parts_for(device, pieces, args->out)};
    BL_RUN_TEAMS(row_sum_team, &job, args->rows.agents * pieces,
                 2 * bl_min_int(longest, BL_REDUCE_BLOCK));
    bl_join_parts(device, BL_TOTAL_SUM, pieces, args->out);
}

BL_ITEM(draw_item, bl_draw_rows_args)
{
    const int64_t lower_places = args->all.agents * args->size[BL_LOWER_ROWS];
    const int part = item >= lower_places;
    const int64_t size = args->size[part], in_part = item - part * lower_places;
    const int64_t agent = in_part / size, slot = in_part % size;
    const int64_t *ends = args->all.offsets[part] + agent;
    const int64_t count = ends[1] - ends[0], turn = (int64_t)bl_num_at(args->turn, 0);

    int64_t pick = turn + slot * args->blocks;
    double weight = pick < count ? (double)args->blocks / (double)count : 0;
    if (args->blocks == 0) {
        const bl_stream stream = {args->seed, BL_PURPOSE('r', 'o', 'w', 's')};
        const int64_t index = (2 * (args->first_agent + agent) + part) * size + slot;
        pick = bl_random_below(stream, (uint64_t)turn, (uint64_t)index, count);
        weight = 1 / (double)size;
    }
    const int64_t row = ends[0] + bl_min_int(pick, count - 1);
    args->row[item] = (int32_t)row;
    ((real *)args->target)[item] = ((const real *)args->all.target)[row];
    ((real *)args->weight)[item] = (real)weight;
}

BL_KERNEL(draw_rows)
{
    BL_RUN_ITEMS(draw_item, args, args->all.agents * (args->size[0] + args->size[1]), 64);
}
