/* The oracles of meta-learning. A team takes one task of one agent through the hidden layer and
 * its head; the gradient of the hidden layer is then gathered over the agent's tasks. */
#include "math/lanes.h"

/* Both matrix products go by tiles of ROWS rows and WIDES registers of hidden units. */
enum { ROWS = 6, WIDES = 2, UNITS = WIDES * BL_WIDE };

typedef struct {
    wide at[ROWS][WIDES];
} tile;

BL_DEVICE_FUNCTION tile empty_tile(void)
{
    tile sums;
    for (int r = 0; r < ROWS; r++)
        for (int w = 0; w < WIDES; w++)
            sums.at[r][w] = wide_of(0);
    return sums;
}

/* In this order the tile, the row and one entry of the column fit in AVX2's sixteen registers. */
BL_DEVICE_FUNCTION void add_outer_product(tile *sums, const real *column, const real *row)
{
    for (int r = 0; r < ROWS; r++)
        for (int64_t w = 0; w < WIDES; w++)
            sums->at[r][w] += column[r] * wide_load(row + w * BL_WIDE);
}

BL_INLINE int64_t samples_per_task(const bl_meta_args *args)
{
    return args->lower.per_task + args->upper.per_task;
}

/* `task` counts through all agents' tasks, and `sample` through the lower set, then the upper. */
BL_DEVICE_FUNCTION const real *image_of(const bl_meta_args *args, int64_t task, int64_t sample)
{
    const int64_t lower = args->lower.per_task;
    const int64_t image = sample < lower
                              ? args->lower.images[task * lower + sample]
                              : args->upper.images[task * args->upper.per_task + sample - lower];
    return (const real *)args->model.images + image * args->model.features;
}

/* What one team works on. */
typedef struct {
    int64_t task, agent, samples, hidden, ways;
    int64_t head;       /* where the task starts in y and v */
    const real *y, *v;  /* the task's heads; v is NULL if it plays no part */
    real *phi, *deltas; /* samples x hidden */
    real *r, *s;        /* ways x samples */
} task_view;

BL_DEVICE_FUNCTION task_view view_of(const bl_meta_args *args, int64_t task)
{
    task_view view;
    view.task = task;
    view.agent = task / args->model.tasks;
    view.samples = samples_per_task(args);
    view.hidden = args->model.hidden;
    view.ways = args->model.ways;
    view.head = task % args->model.tasks * view.ways * view.hidden;
    view.y = (const real *)args->at.y.data + view.agent * args->at.y.stride + view.head;
    view.v = args->at.v.data ? bl_row(args->at.v, view.agent) + view.head : (const real *)0;
    view.phi = (real *)args->phi + task * view.samples * view.hidden;
    view.deltas = (real *)args->deltas + task * view.samples * view.hidden;
    view.r = (real *)args->residuals + task * view.samples * 2 * view.ways;
    view.s = view.r + view.samples * view.ways;
    return view;
}

BL_DEVICE_FUNCTION void hidden_layer(const bl_meta_args *args, const task_view *view)
{
    const int64_t hidden = view->hidden, groups = hidden / UNITS;
    BL_EACH (i, bl_div_up(view->samples, ROWS) * groups) {
        const int64_t first = i / groups * ROWS, unit = i % groups * UNITS;
        const real *x = bl_row(args->at.x, view->agent) + unit, *images[ROWS];
        for (int r = 0; r < ROWS; r++)
            images[r] = image_of(args, view->task, bl_min_int(first + r, view->samples - 1));
        tile sums = empty_tile();
        for (int64_t feature = 0; feature < args->model.features; feature++) {
            real column[ROWS];
            for (int r = 0; r < ROWS; r++)
                column[r] = images[r][feature];
            add_outer_product(&sums, column, x + feature * hidden);
        }
        for (int r = 0; r < ROWS; r++)
            for (int64_t w = 0; w < WIDES && first + r < view->samples; w++)
                wide_store(view->phi + (first + r) * hidden + unit + w * BL_WIDE, sums.at[r][w]);
    }
    bl_team_sync();
    BL_EACH (i, view->samples * hidden / BL_WIDE) {
        real *phi = view->phi + i * BL_WIDE;
        wide_store(phi, 1 - 2 / (wide_exp(2 * wide_load(phi)) + 1)); /* tanh */
    }
    bl_team_sync();
}

/* out = heads phi, for the first `count` samples. */
BL_DEVICE_FUNCTION void logits(const task_view *view, const real *heads, int64_t count, real *out)
{
    for (int64_t way = 0; way < view->ways; way++)
        BL_EACH (sample, count) {
            const real *phi = view->phi + sample * view->hidden, *head = heads + way * view->hidden;
            wide sum = wide_of(0);
            for (int64_t unit = 0; unit < view->hidden; unit += UNITS)
                for (int64_t at = unit; at < unit + UNITS; at += BL_WIDE)
                    sum += wide_load(phi + at) * wide_load(head + at);
            out[way * view->samples + sample] = bl_sum_of_lanes(sum);
        }
}

/* The task's samples of the lower or the upper set. */
typedef struct {
    int64_t first, count, per_way;
    double share; /* of a sample in its loss */
} sample_range;

BL_DEVICE_FUNCTION sample_range range_of(const bl_meta_args *args, bool lower)
{
    const int64_t count = lower ? args->lower.per_task : args->upper.per_task;
    const sample_range range = {lower ? 0 : args->lower.per_task, count, count / args->model.ways,
                                1 / (double)bl_max_int(count * args->model.tasks, 1)};
    return range;
}

/* This member's part of the set's loss or accuracy, from the logits. */
BL_DEVICE_FUNCTION double value_part(const task_view *view, sample_range set, bool scores)
{
    double part = 0;
    BL_EACH (i, set.count) {
        const real *z = view->r + set.first + i;
        const int64_t apart = view->samples, label = i / set.per_way;
        int64_t best = 0;
        for (int64_t way = 1; way < view->ways; way++)
            best = z[way * apart] > z[best * apart] ? way : best;
        double total = 0;
        for (int64_t way = 0; way < view->ways && !scores; way++)
            total += BL_MATH(exp)(z[way * apart] - z[best * apart]);
        part += scores ? best == label : log(total) + z[best * apart] - z[label * apart];
    }
    return set.share * part;
}

BL_DEVICE_FUNCTION void task_value(const bl_meta_args *args, const task_view *view)
{
    double lower = value_part(view, range_of(args, true), false);
    BL_EACH (i, view->ways * view->hidden)
        lower += args->model.mu / (double)(2 * args->model.tasks) * view->y[i] * view->y[i];
    const double upper = value_part(view, range_of(args, false), args->scores);
    const double sum = bl_team_sum(bl_num_at(args->f_in_y, view->agent) * upper +
                                   bl_num_at(args->g, view->agent) * lower);
    if (bl_team_leads())
        args->task_values[view->task] = sum;
}

/* Turns the logits of `count` samples into share P, and those of v into share J(P, U phi). */
BL_DEVICE_FUNCTION void softmax(const task_view *view, real *r, real *s, int64_t count, real share)
{
    const int64_t apart = view->samples, end = view->ways * apart;
    wide top = wide_load_part(r, count), total = wide_of(0), mean = wide_of(0);
    for (int64_t at = apart; at < end; at += apart)
        top = wide_max(top, wide_load_part(r + at, count));
    for (int64_t at = 0; at < end; at += apart) {
        const wide weight = wide_exp(wide_load_part(r + at, count) - top);
        wide_store_part(r + at, weight, count);
        total += weight;
        if (s)
            mean += weight * wide_load_part(s + at, count);
    }
    for (int64_t at = 0; at < end; at += apart) {
        const wide p = share / total * wide_load_part(r + at, count);
        wide_store_part(r + at, p, count);
        if (s)
            wide_store_part(s + at, p * (wide_load_part(s + at, count) - mean / total), count);
    }
}

/* r = share (P - e), and s as above. */
BL_DEVICE_FUNCTION void residuals(const task_view *view, sample_range set, bool with_s)
{
    BL_EACH (i, bl_div_up(set.count, BL_WIDE)) {
        const int64_t at = i * BL_WIDE, count = bl_min_int(BL_WIDE, set.count - at);
        real *r = view->r + set.first;
        softmax(view, r + at, with_s ? view->s + at : (real *)0, count, (real)set.share);
        for (int64_t sample = at; sample < at + count; sample++)
            r[sample / set.per_way * view->samples + sample] -= (real)set.share;
    }
}

/* The sum of weights[i * apart] rows[i] over [first, last), at one register of hidden units. */
BL_DEVICE_FUNCTION wide weighted_sum(const task_view *view, const real *weights, int64_t apart,
                                     const real *rows, int64_t first, int64_t last)
{
    wide even = wide_of(0), odd = wide_of(0);
    int64_t i = first;
    for (; i + 1 < last; i += 2) {
        even += weights[i * apart] * wide_load(rows + i * view->hidden);
        odd += weights[(i + 1) * apart] * wide_load(rows + (i + 1) * view->hidden);
    }
    if (i < last)
        even += weights[i * apart] * wide_load(rows + i * view->hidden);
    return even + odd;
}

BL_DEVICE_FUNCTION void head_gradients(const bl_meta_args *args, const task_view *view)
{
    const int64_t agent = view->agent, lower = args->lower.per_task;
    const real ridge = (real)(args->model.mu / (double)args->model.tasks);
    BL_EACH (i, view->ways * view->hidden / BL_WIDE) {
        const int64_t at = i * BL_WIDE, row = at / view->hidden * view->samples;
        const real *phi = view->phi + at % view->hidden;
        const wide fy = weighted_sum(view, view->r + row, 1, phi, lower, view->samples);
        if (args->out.y.data) {
            const wide gy = weighted_sum(view, view->r + row, 1, phi, 0, lower) +
                            ridge * wide_load(view->y + at);
            wide_store(bl_row(args->out.y, agent) + view->head + at,
                       (real)bl_num_at(args->f_in_y, agent) * fy +
                           (real)bl_num_at(args->g, agent) * gy);
        }
        if (args->out.v.data && view->v) {
            const wide hvp = weighted_sum(view, view->s + row, 1, phi, 0, lower) +
                             ridge * wide_load(view->v + at);
            wide_store(bl_row(args->out.v, agent) + view->head + at,
                       hvp - (real)bl_num_at(args->f, agent) * fy);
        }
    }
}

BL_DEVICE_FUNCTION wide over_ways(const task_view *view, const real *weights, const real *heads)
{
    return weighted_sum(view, weights, view->samples, heads, 0, view->ways);
}

/* The derivative by each sample's X^T a. */
BL_DEVICE_FUNCTION void deltas(const bl_meta_args *args, const task_view *view)
{
    const real f = (real)bl_num_at(args->f, view->agent);
    const real g = (real)bl_num_at(args->g_in_x, view->agent);
    const real cross = (real)bl_num_at(args->cross_in_x, view->agent);
    for (int64_t first = 0; first < view->hidden; first += BL_META_PADDING)
        BL_EACH (i, view->samples * BL_META_PADDING / BL_WIDE) {
            const int64_t sample = i * BL_WIDE / BL_META_PADDING;
            const int64_t unit = first + i * BL_WIDE % BL_META_PADDING;
            const bool lower = sample < args->lower.per_task;
            wide slope = (lower ? g : f) * over_ways(view, view->r + sample, view->y + unit);
            if (lower && view->v)
                slope += cross * (over_ways(view, view->r + sample, view->v + unit) +
                                  over_ways(view, view->s + sample, view->y + unit));
            const wide phi = wide_load(view->phi + sample * view->hidden + unit);
            wide_store(view->deltas + sample * view->hidden + unit, slope * (1 - phi * phi));
        }
}

BL_TEAM(task_team, bl_meta_args)
{
    const task_view view = view_of(args, team);
    if (!args->has_phi)
        hidden_layer(args, &view);
    if (args->phi_only)
        return;
    logits(&view, view.y, view.samples, view.r);
    if (view.v)
        logits(&view, view.v, args->lower.per_task, view.s);
    bl_team_sync();
    if (args->value.data)
        task_value(args, &view);
    residuals(&view, range_of(args, true), view.v);
    residuals(&view, range_of(args, false), false);
    bl_team_sync();
    if (args->out.y.data || args->out.v.data)
        head_gradients(args, &view);
    if (args->out.x.data)
        deltas(args, &view);
}

BL_INLINE int64_t tiles_of_x(const bl_meta_args *args)
{
    return bl_div_up(args->model.features, ROWS) * (args->model.hidden / UNITS);
}

/* The last tile reads up to ROWS - 1 reals past an image, which the table allows for. */
BL_ITEM(x_tile, bl_meta_args)
{
    const int64_t hidden = args->model.hidden, groups = hidden / UNITS;
    const int64_t agent = item / tiles_of_x(args), place = item % tiles_of_x(args);
    const int64_t first = place / groups * ROWS, unit = place % groups * UNITS;
    const int64_t samples = samples_per_task(args), tasks = args->model.tasks;
    tile sums = empty_tile();
    for (int64_t task = agent * tasks; task < (agent + 1) * tasks; task++) {
        const real *slopes = (const real *)args->deltas + task * samples * hidden + unit;
        for (int64_t sample = 0; sample < samples; sample++)
            add_outer_product(&sums, image_of(args, task, sample) + first,
                              slopes + sample * hidden);
    }
    real *out = bl_row(args->out.x, agent) + first * hidden + unit;
    for (int r = 0; r < ROWS; r++)
        for (int64_t w = 0; w < WIDES && first + r < args->model.features; w++)
            wide_store(out + r * hidden + w * BL_WIDE, sums.at[r][w]);
}

BL_ITEM(agent_value, bl_meta_args)
{
    double sum = 0;
    for (int64_t task = 0; task < args->model.tasks; task++)
        sum += args->task_values[item * args->model.tasks + task];
    args->value.data[item] = sum;
}

BL_KERNEL(meta)
{
    const bl_meta_model *model = &args->model;
    const int64_t agents = args->at.y.rows, samples = samples_per_task(args);
    const int64_t per_unit = 4 * model->ways + (args->has_phi ? 0 : model->features / 8);
    BL_RUN_TEAMS(task_team, args, agents * model->tasks, samples * model->hidden * per_unit);
    if (args->out.x.data)
        BL_RUN_ITEMS(x_tile, args, agents * tiles_of_x(args), model->tasks * samples * UNITS);
    if (args->value.data)
        BL_RUN_ITEMS(agent_value, args, agents, model->tasks);
}
