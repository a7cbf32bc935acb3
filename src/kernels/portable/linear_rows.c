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

enum { DRAWS = 256 };

BL_INLINE int64_t teams_per_list(const bl_draw_rows_args *args)
{
    return bl_div_up(bl_max_int(args->size[0], args->size[1]), DRAWS);
}

/* Picks in a loop of their own, which the CPU runs in vectors. `index` is that of the first. */
BL_DEVICE_FUNCTION void pick_rows(const bl_draw_rows_args *args, int64_t index, int64_t choices,
                                  int32_t *picks, int64_t count)
{
    const bl_stream stream = {args->seed, BL_PURPOSE('r', 'o', 'w', 's')};
    const uint64_t turn = (uint64_t)bl_num_at(args->turn, 0);
    BL_EACH (i, count)
        picks[i] = (int32_t)bl_random_below(stream, turn, (uint64_t)(index + i), choices);
}

/* A team fills a stretch of one agent's list. */
BL_TEAM(draw_team, bl_draw_rows_args)
{
    const int64_t list = team / teams_per_list(args), first = team % teams_per_list(args) * DRAWS;
    const int64_t agent = list / 2, part = list % 2, size = args->size[part];
    const int64_t *ends = args->all.offsets[part] + agent, rows = ends[1] - ends[0];
    const int64_t place = part * args->all.agents * args->size[0] + agent * size + first;
    const int64_t count = bl_min_int(DRAWS, size - first), blocks = args->blocks;
    const int64_t block = (int64_t)bl_num_at(args->turn, 0);
    const real weight = (real)(blocks ? (double)blocks / (double)rows : 1 / (double)size);
    if (blocks == 0)
        pick_rows(args, (2 * args->first_agent + list) * size + first, rows, args->row + place,
                  count);
    BL_EACH (i, count) {
        const int64_t pick = blocks ? block + (first + i) * blocks : args->row[place + i];
        const int64_t row = ends[0] + bl_min_int(pick, rows - 1);
        args->row[place + i] = (int32_t)row;
        ((real *)args->target)[place + i] = ((const real *)args->all.target)[row];
        ((real *)args->weight)[place + i] = pick < rows ? weight : 0;
    }
}

BL_KERNEL(draw_rows)
{
    BL_RUN_TEAMS(draw_team, args, 2 * args->all.agents * teams_per_list(args),
                 32 * bl_min_int(args->size[0], DRAWS));
}
