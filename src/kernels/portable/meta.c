/* The oracles of meta-learning. A team takes one task of one agent through the hidden layer and
 * its head; the gradient of the hidden layer is then gathered over the agent's tasks. */
#include "math/wide.h"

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

BL_DEVICE_FUNCTION void add_outer_product(tile *sums, const real *column, const real *row)
{
    for (int64_t w = 0; w < WIDES; w++) {
        const wide units = wide_load(row + w * BL_WIDE);
        for (int r = 0; r < ROWS; r++)
            sums->at[r][w] += column[r] * units;
    }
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
    int64_t head;      /* where the task starts in y and v */
    const real *y, *v; /* the task's heads; v is NULL if it plays no part */
    real *phi, *deltas, *residuals;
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
    view.y = bl_row(args->at.y, view.agent) + view.head;
    view.v = args->at.v.data ? bl_row(args->at.v, view.agent) + view.head : (const real *)0;
    view.phi = (real *)args->phi + task * view.samples * view.hidden;
    view.deltas = (real *)args->deltas + task * view.samples * view.hidden;
    view.residuals = (real *)args->residuals + task * view.samples * 2 * view.ways;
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

BL_DEVICE_FUNCTION real sum_of_lanes(wide value)
{
    real lanes[BL_WIDE];
    wide_store(lanes, value);
    for (int half = BL_WIDE / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            lanes[i] += lanes[i + half];
    return lanes[0];
}

BL_DEVICE_FUNCTION void logits(const task_view *view, const real *heads, int64_t sample, real *out)
{
    const real *phi = view->phi + sample * view->hidden;
    for (int64_t way = 0; way < view->ways; way++) {
        wide sum = wide_of(0);
        for (int64_t unit = 0; unit < view->hidden; unit += BL_WIDE)
            sum += wide_load(phi + unit) * wide_load(heads + way * view->hidden + unit);
        out[way] = sum_of_lanes(sum);
    }
}

/* Stores r = (P - e) / M and s = J(P, U phi) / M, for a set of M samples in all tasks. Gives the
 * sample's share of the value. */
BL_DEVICE_FUNCTION double residuals(const bl_meta_args *args, const task_view *view, int64_t sample)
{
    const bool lower = sample < args->lower.per_task;
    const int64_t ways = view->ways, count = lower ? args->lower.per_task : args->upper.per_task;
    const int64_t label = (lower ? sample : sample - args->lower.per_task) * ways / count;
    const real share = 1 / (real)(count * args->model.tasks);
    real *r = view->residuals + sample * 2 * ways, *s = r + ways;

    logits(view, view->y, sample, r);
    int64_t best = 0;
    for (int64_t way = 1; way < ways; way++)
        best = r[way] > r[best] ? way : best;
    if (args->scores)
        return (best == label) / (double)(count * args->model.tasks);
    const real top = r[best], shortfall = top - r[label];
    real total = 0, mean = 0;
    for (int64_t way = 0; way < ways; way++)
        total += r[way] = BL_MATH(exp)(r[way] - top);
    const real scale = share / total;
    if (lower && view->v) {
        logits(view, view->v, sample, s);
        for (int64_t way = 0; way < ways; way++)
            mean += r[way] * s[way];
        for (int64_t way = 0; way < ways; way++)
            s[way] = scale * r[way] * (s[way] - mean / total);
    }
    for (int64_t way = 0; way < ways; way++)
        r[way] = scale * r[way] - (way == label ? share : 0);
    if (!args->value.data)
        return 0;
    return bl_num_at(lower ? args->g : args->f_in_y, view->agent) * share *
           (log((double)total) + shortfall);
}

/* The sum of weights[sample] phi[sample] over [first, last), at one register of hidden units. */
BL_DEVICE_FUNCTION wide weighted_phi(const task_view *view, const real *weights, int64_t unit,
                                     int64_t first, int64_t last)
{
    wide sum = wide_of(0);
    for (int64_t sample = first; sample < last; sample++)
        sum +=
            weights[sample * 2 * view->ways] * wide_load(view->phi + sample * view->hidden + unit);
    return sum;
}

BL_DEVICE_FUNCTION void head_gradients(const bl_meta_args *args, const task_view *view)
{
    const int64_t agent = view->agent, lower = args->lower.per_task;
    const real ridge = (real)(args->model.mu / (double)args->model.tasks);
    BL_EACH (i, view->ways * view->hidden / BL_WIDE) {
        const int64_t at = i * BL_WIDE, unit = at % view->hidden;
        const real *r = view->residuals + at / view->hidden, *s = r + view->ways;
        const wide fy = weighted_phi(view, r, unit, lower, view->samples);
        if (args->out.y.data) {
            const wide gy = weighted_phi(view, r, unit, 0, lower) + ridge * wide_load(view->y + at);
            wide_store(bl_row(args->out.y, agent) + view->head + at,
                       (real)bl_num_at(args->f_in_y, agent) * fy +
                           (real)bl_num_at(args->g, agent) * gy);
        }
        if (args->out.v.data && view->v) {
            const wide hvp =
                weighted_phi(view, s, unit, 0, lower) + ridge * wide_load(view->v + at);
            wide_store(bl_row(args->out.v, agent) + view->head + at,
                       hvp - (real)bl_num_at(args->f, agent) * fy);
        }
    }
}

BL_DEVICE_FUNCTION wide weighted_heads(const task_view *view, const real *weights,
                                       const real *heads)
{
    wide sum = wide_of(0);
    for (int64_t way = 0; way < view->ways; way++)
        sum += weights[way] * wide_load(heads + way * view->hidden);
    return sum;
}

/* The derivative by each sample's X^T a. */
BL_DEVICE_FUNCTION void deltas(const bl_meta_args *args, const task_view *view)
{
    const real f = (real)bl_num_at(args->f, view->agent);
    const real g = (real)bl_num_at(args->g_in_x, view->agent);
    const real cross = (real)bl_num_at(args->cross_in_x, view->agent);
    BL_EACH (sample, view->samples) {
        const bool lower = sample < args->lower.per_task;
        const real *r = view->residuals + sample * 2 * view->ways, *s = r + view->ways;
        for (int64_t unit = 0; unit < view->hidden; unit += BL_WIDE) {
            wide slope = (lower ? g : f) * weighted_heads(view, r, view->y + unit);
            if (lower && view->v)
                slope += cross * (weighted_heads(view, r, view->v + unit) +
                                  weighted_heads(view, s, view->y + unit));
            const wide phi = wide_load(view->phi + sample * view->hidden + unit);
            wide_store(view->deltas + sample * view->hidden + unit, slope * (1 - phi * phi));
        }
    }
}

BL_DEVICE_FUNCTION void task_value(const bl_meta_args *args, const task_view *view, double part)
{
    const double ridge =
        bl_num_at(args->g, view->agent) * args->model.mu / (double)args->model.tasks;
    BL_EACH (i, view->ways * view->hidden)
        part += ridge * view->y[i] * view->y[i] / 2;
    const double sum = bl_team_sum(part);
    if (bl_team_leads())
        args->task_values[view->task] = sum;
}

BL_TEAM(task_team, bl_meta_args)
{
    const task_view view = view_of(args, team);
    if (!args->has_phi)
        hidden_layer(args, &view);
    if (args->phi_only)
        return;
    double part = 0;
    BL_EACH (sample, view.samples)
        part += residuals(args, &view, sample);
    bl_team_sync();
    if (args->out.y.data || args->out.v.data)
        head_gradients(args, &view);
    if (args->out.x.data)
        deltas(args, &view);
    if (args->value.data)
        task_value(args, &view, part);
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
