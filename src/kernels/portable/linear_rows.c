/* Drawing the linear model's rows, and summing over them. */
#include "math/random.h"
#include "portable/portable.h"

BL_TEAM(row_sum_team, bl_row_sum_args)
{
    const int64_t *ends = args->rows.offsets[args->part] + team;
    const real *weight = (const real *)args->rows.weight, *values = (const real *)args->values;
    double part = 0;
    BL_EACH (i, ends[1] - ends[0])
        part += (double)values[ends[0] + i] * (weight ? (double)weight[ends[0] + i] : 1);
    const double sum = bl_team_sum(part);
    if (bl_team_leads())
        args->out.data[team] = weight ? sum * args->rows.scale : sum;
}

BL_KERNEL(row_sum)
{
    BL_RUN_TEAMS(row_sum_team, args, args->rows.agents, 2 * args->rows.longest[args->part]);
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
