/* Which rows each agent holds, and which of them a pass reads. */
#include "problems/linear/internal.h"

static const char *const part_names[] = {"training", "validation"};

/* Sorts one part's rows by agent, keeping those of the agents held here. */
static bl_status order_part(bl_linear *model, bl_part part, int64_t *in_set, int64_t *end,
                            bl_error *err)
{
    bl_problem *problem = model->rows.problem;
    const bl_agents agents = problem->context.agents;
    const bl_subset set = model->spec.sets[part];
    int64_t *drawn = NULL;
    const int64_t *owners = model->spec.owners[part];
    if (!owners) {
        bl_partition partition = model->spec.partition;
        partition.agents = agents.total;
        partition.seed = problem->context.seed;
        BL_TRY(bl_partition_rows(&problem->pool, set, &partition, part_names[part], &drawn, err));
        owners = drawn;
    }

    /* Counted two entries on, and filled one entry on, each agent's start ends up in its own. */
    int64_t *offsets = BL_NEW(&problem->pool, int64_t, agents.count + 2);
    if (!offsets)
        return bl_pool_fail(&problem->pool, "the agents' rows", err);
    for (int64_t i = 0; i < set.count; i++)
        if (owners[i] >= agents.first && owners[i] < agents.first + agents.count)
            offsets[owners[i] - agents.first + 2]++;
    offsets[0] = offsets[1] = *end;
    for (int64_t agent = 0; agent < agents.count; agent++) {
        if (offsets[agent + 2] == 0)
            return bl_fail(err, BL_ERR_CONFIG, "agent %lld has no %s rows",
                           (long long)(agents.first + agent), part_names[part]);
        offsets[agent + 2] += offsets[agent + 1];
    }
    for (int64_t i = 0; i < set.count; i++)
        if (owners[i] >= agents.first && owners[i] < agents.first + agents.count)
            in_set[offsets[owners[i] - agents.first + 1]++] = i;
    model->offsets[part] = offsets;
    *end = offsets[agents.count];
    bl_pool_drop(&problem->pool, drawn);
    return BL_OK;
}

bl_status bl_linear_order_rows(bl_linear *model, bl_error *err)
{
    bl_pool *pool = &model->rows.problem->pool;
    const bl_subset *sets = model->spec.sets;
    const int64_t total = sets[BL_TRAIN].count + sets[BL_VAL].count + sets[BL_TEST].count;
    if (total > INT32_MAX - 16)
        return bl_fail(err, BL_ERR_DATA, "%lld rows are too many: the limit is %d",
                       (long long)total, INT32_MAX - 16);
    int64_t *in_set = BL_NEW(pool, int64_t, total);
    if (!in_set)
        return bl_pool_fail(pool, "the order of the rows", err);
    int64_t end = 0;
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++) {
        BL_TRY(order_part(model, part, in_set, &end, err));
        model->rows.ends[part] = end;
    }
    /* Test rows belong to no agent, so each rank takes a part in proportion. */
    const bl_agents agents = model->rows.problem->context.agents;
    const int64_t tests = sets[BL_TEST].count;
    for (int64_t i = tests * agents.first / agents.total;
         i < tests * (agents.first + agents.count) / agents.total; i++)
        in_set[end++] = i;
    model->rows.ends[BL_TEST] = end;
    model->rows.in_set = in_set;
    return BL_OK;
}

static void set_lists(bl_plan *plan, bl_selection *rows, bl_part part, const int64_t *offsets)
{
    rows->offsets[part] = bl_device_copy(plan, offsets, rows->agents + 1, sizeof *offsets);
    rows->first[part] = offsets[0];
    rows->last[part] = offsets[rows->agents];
    rows->longest[part] = 0;
    for (int64_t agent = 0; agent < rows->agents; agent++)
        rows->longest[part] = bl_max_int(rows->longest[part], offsets[agent + 1] - offsets[agent]);
}

/* The same places as one agent's, weighted to give the mean over the agents. */
static bl_selection pooled(bl_plan *plan, bl_selection each)
{
    bl_selection all = each;
    all.agents = 1;
    all.scale = 1 / (double)each.agents;
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++)
        set_lists(plan, &all, part, (int64_t[]){each.first[part], each.last[part]});
    return all;
}

static double target_of(const bl_linear *model, int64_t row)
{
    int64_t source_row;
    const bl_dataset *source = bl_row_source(&model->rows, row, &source_row);
    if (model->spec.loss == BL_LOSS_SQUARED)
        return source->targets[source_row];
    if (model->spec.train_labels && row < model->rows.ends[BL_TRAIN])
        return model->spec.train_labels[model->rows.in_set[row]];
    return source->labels[source_row];
}

bl_status bl_linear_upload_rows(bl_linear *model, bl_error *err)
{
    bl_problem *problem = model->rows.problem;
    bl_plan *plan = problem->plan;
    const int64_t *ends = model->rows.ends, places = ends[BL_TEST];
    double *values = BL_NEW(&problem->pool, double, places);
    if (!values)
        return bl_pool_fail(&problem->pool, "the labels", err);

    bl_selection each = {.agents = problem->context.agents.count, .scale = 1};
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++) {
        const int64_t *offsets = model->offsets[part];
        set_lists(plan, &each, part, offsets);
        for (int64_t agent = 0; agent < each.agents; agent++)
            for (int64_t row = offsets[agent]; row < offsets[agent + 1]; row++)
                values[row] = 1 / (double)(offsets[agent + 1] - offsets[agent]);
    }
    each.weight = bl_device_reals(plan, values, places);
    for (int64_t row = 0; row < places; row++)
        values[row] = target_of(model, row);
    each.target = bl_device_reals(plan, values, places);
    bl_pool_drop(&problem->pool, values);

    model->all = (bl_view){.each = each, .pooled = pooled(plan, each), .places = places};
    model->test = model->all.pooled;
    set_lists(plan, &model->test, BL_LOWER_ROWS, (int64_t[]){ends[BL_VAL], ends[BL_VAL]});
    set_lists(plan, &model->test, BL_UPPER_ROWS, (int64_t[]){ends[BL_VAL], ends[BL_TEST]});
    return BL_OK;
}

static int64_t sampled_size(const bl_problem *problem, bl_part part)
{
    const bl_linear *model = problem->self;
    const bl_sampling *sampling = &problem->sampling;
    return sampling->blocks > 0 ? bl_div_up(model->all.each.longest[part], sampling->blocks)
                                : sampling->batch;
}

static bl_view *add_sampled_view(bl_problem *problem)
{
    bl_linear *model = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t agents = model->all.each.agents;
    const int64_t size[] = {sampled_size(problem, BL_LOWER_ROWS),
                            sampled_size(problem, BL_UPPER_ROWS)};
    bl_view *view = BL_NEW(&problem->pool, bl_view, 1);
    int64_t *offsets = BL_NEW(&problem->pool, int64_t, agents + 1);
    if ((double)agents * ((double)size[0] + (double)size[1]) > INT32_MAX - 16) {
        bl_plan_fail(plan, BL_ERR_CONFIG,
                     "the batches of all agents together must have under %d rows", INT32_MAX - 16);
        return &model->all;
    }
    if (!view || !offsets) {
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory for the batches");
        return &model->all;
    }
    const int64_t places = agents * (size[0] + size[1]);
    const bl_draw_rows_args draw = {.all = model->all.each,
                                    .size = {size[0], size[1]},
                                    .blocks = problem->sampling.blocks,
                                    .seed = problem->context.sampling_seed,
                                    .first_agent = problem->context.agents.first,
                                    .row = bl_device_array(plan, places, sizeof(int32_t)),
                                    .target = bl_vector(plan, 1, places).data,
                                    .weight = bl_vector(plan, 1, places).data};
    bl_selection each = {.agents = agents,
                         .row = draw.row,
                         .target = draw.target,
                         .weight = draw.weight,
                         .scale = 1};
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++) {
        for (int64_t agent = 0; agent <= agents; agent++)
            offsets[agent] = each.last[BL_LOWER_ROWS] + agent * size[part];
        set_lists(plan, &each, part, offsets);
    }
    *view = (bl_view){.each = each,
                      .pooled = pooled(plan, each),
                      .places = places,
                      .sampling = problem->sampling,
                      .draw = draw,
                      .next = model->all.next};
    return model->all.next = view;
}

bl_view *bl_linear_view(bl_problem *problem)
{
    bl_linear *model = problem->self;
    if (problem->sampling.batch == 0 && problem->sampling.blocks == 0)
        return &model->all;
    for (bl_view *view = model->all.next; view; view = view->next)
        if (view->sampling.batch == problem->sampling.batch &&
            view->sampling.blocks == problem->sampling.blocks)
            return view;
    return add_sampled_view(problem);
}

void bl_linear_resample(bl_problem *problem)
{
    bl_linear *model = problem->self;
    bl_plan *plan = problem->plan;
    bl_draw_rows_args draw = bl_linear_view(problem)->draw;
    draw.turn = problem->sampling.block;
    if (draw.blocks == 0) {
        if (model->draws.rows == 0)
            model->draws = bl_keep_counter(plan, "row_draws");
        bl_assign(plan, model->draws, bl_add(plan, model->draws, bl_const(1)));
        draw.turn = model->draws;
    }
    BL_RECORD_ARGS(plan, draw_rows, &draw);
}

double bl_linear_samples(const bl_problem *problem, bool upper, bool lower)
{
    const bl_linear *model = problem->self;
    if (problem->sampling.batch > 0)
        return (double)problem->sampling.batch * (upper + lower);
    const bl_subset *sets = model->spec.sets;
    const int64_t rows = (lower ? sets[BL_TRAIN].count : 0) + (upper ? sets[BL_VAL].count : 0);
    return (double)rows /
           (double)(problem->context.agents.total * bl_max_int(problem->sampling.blocks, 1));
}
