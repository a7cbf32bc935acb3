/* The linear model's oracles, as passes over its rows. */
#include "problems/oracles.h"
#include "problems/linear/internal.h"

/* What the passes of one oracle call have in common. */
typedef struct {
    bl_problem *problem;
    bl_linear *model;
    bl_view *view;
    bl_row_control control;
    bl_linear_pass pass; /* with no kind or channels yet */
} setting;

static bool controls_rows(const bl_linear *model)
{
    return model->spec.control == BL_CONTROL_ROW_WEIGHTS;
}

/* `columns` reals for each place of the view, made on first use. */
static void *by_place(const setting *in, void **array, int64_t columns)
{
    if (!*array)
        *array = bl_vector(in->problem->plan, columns, in->view->places).data;
    return *array;
}

static bl_vec by_feature(const setting *in, bl_vec both[2])
{
    const int64_t agents = in->pass.rows.agents;
    if (both[agents > 1].rows == 0)
        both[agents > 1] = bl_vector(in->problem->plan, agents, in->pass.layout.features);
    return both[agents > 1];
}

/* For passes that x does not enter. */
static setting rows_for(bl_problem *problem, bl_vec x)
{
    bl_linear *model = problem->self;
    bl_view *view = bl_linear_view(problem);
    const bl_selection rows = x.rows > 1 ? view->each : view->pooled;
    return (setting){.problem = problem,
                     .model = model,
                     .view = view,
                     .control = {rows, model->x_entry, x},
                     .pass = {.loss = model->spec.loss,
                              .layout = model->rows.layout,
                              .rows = rows,
                              .prediction_pitch = view->places}};
}

/* Records the penalties, or the weights of the rows, at x. */
static setting setting_at(bl_problem *problem, bl_vec x)
{
    setting in = rows_for(problem, x);
    bl_plan *plan = problem->plan;
    in.pass.ridge = by_feature(&in, in.model->ridge);
    if (!controls_rows(in.model)) {
        BL_RECORD(plan, ridge, in.pass.ridge, x, in.model->x_scale, in.model->spec.ridge);
        return in;
    }
    const bl_vec plain = {(void *)in.pass.rows.weight, 1, in.view->places, 0};
    bl_vec weight = plain;
    weight.data = by_place(&in, &in.view->controlled_weight, 1);
    bl_copy(plan, weight, plain);
    BL_RECORD(plan, row_weights, in.control, weight.data);
    in.pass.rows.weight = weight.data;
    return in;
}

static bl_linear_pass pass_of(const setting *in, bl_pass_kind kind, bl_channel channel)
{
    bl_linear_pass pass = in->pass;
    pass.kind = kind;
    pass.channels = 1;
    pass.channel[0] = channel;
    return pass;
}

static void record(const setting *in, const bl_linear_pass *pass)
{
    in->model->storage->record(&in->model->rows, pass);
}

static bl_num row_sum(const setting *in, bl_selection rows, bl_part part, const void *values)
{
    const bl_num sum = bl_number(in->problem->plan, rows.agents, 0);
    const int64_t parts = rows.agents * bl_div_up(rows.longest[part], BL_REDUCE_BLOCK);
    bl_need_scratch(in->problem->plan, (double)parts * sizeof(double));
    BL_RECORD(in->problem->plan, row_sum, rows, part, values, sum);
    return sum;
}

static void ridge_gradient(const setting *in, bl_vec out, bl_num factor, bl_vec a, bl_vec b,
                           bool difference)
{
    BL_RECORD(in->problem->plan, ridge_gradient, .out = out, .ridge = in->pass.ridge, .a = a,
              .b = b, .x_scale = in->model->x_scale, .factor = factor, .difference = difference,
              .layout = in->pass.layout);
}

static void row_weight_gradient(const setting *in, bl_vec out, bl_num factor, const void *a,
                                const void *b)
{
    bl_clear(in->problem->plan, out);
    BL_RECORD(in->problem->plan, row_weight_gradient, in->control, out, factor, a, b);
}

/* f and g, from the losses that a pass has left in the view. */
static bl_num value_of(const setting *in, const bl_gradient_call *call)
{
    bl_plan *plan = in->problem->plan;
    bl_num value = bl_const(0);
    if (!bl_is_zero(call->f))
        value =
            bl_multiply(plan, call->f, row_sum(in, in->pass.rows, BL_UPPER_ROWS, in->view->loss));
    if (bl_is_zero(call->g))
        return value;
    const bl_vec penalties = by_feature(in, in->model->per_feature);
    BL_RECORD(plan, ridge_gradient, .out = penalties, .ridge = in->pass.ridge, .a = call->y,
              .b = call->y, .factor = bl_const(0.5), .layout = in->pass.layout);
    const bl_num lower = bl_add(plan, row_sum(in, in->pass.rows, BL_LOWER_ROWS, in->view->loss),
                                bl_dot(plan, penalties, in->model->ones));
    return bl_add(plan, value, bl_multiply(plan, call->g, lower));
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    const setting in = setting_at(problem, call->x);
    const bool moves_x = call->out_x.data && !bl_is_zero(call->g);
    bl_linear_pass pass =
        pass_of(&in, call->out_y.data ? BL_PASS_GRADIENT : BL_PASS_SCORE,
                (bl_channel){.in = call->y, .out = call->out_y, .f = call->f, .g = call->g});
    if (call->value.data || (moves_x && controls_rows(in.model)))
        pass.row_loss = by_place(&in, &in.view->loss, 1);
    if (call->out_y.data || pass.row_loss)
        record(&in, &pass);

    if (moves_x && controls_rows(in.model))
        row_weight_gradient(&in, call->out_x, call->g, pass.row_loss, NULL);
    else if (moves_x)
        ridge_gradient(&in, call->out_x, bl_scaled(0.5, call->g), call->y, call->y, false);
    else if (call->out_x.data)
        bl_clear(problem->plan, call->out_x);
    if (call->value.data)
        bl_assign(problem->plan, call->value, value_of(&in, call));
}

/* A pass over the lower rows that writes or reads the stored predictions. */
static bl_linear_pass linearized_pass(const setting *in, bl_pass_kind kind, bl_vec from, bl_vec to)
{
    bl_linear_pass pass = pass_of(in, kind, (bl_channel){.in = from, .out = to, .g = bl_const(1)});
    pass.prediction = by_place(in, &in->view->prediction, pass.layout.classes);
    return pass;
}

static void linearize(bl_problem *problem, bl_point at)
{
    const setting in = rows_for(problem, at.x);
    const bl_linear_pass pass = linearized_pass(&in, BL_PASS_SCORE, at.y, (bl_vec){0});
    record(&in, &pass);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const setting in = setting_at(problem, at.x);
    bl_linear_pass pass = linearized_pass(&in, BL_PASS_CURVATURE, at.v, hvp);
    if (cross.data && controls_rows(in.model))
        pass.row_slope = by_place(&in, &in.view->slope, 1);
    if (hvp.data || pass.row_slope)
        record(&in, &pass);
    if (pass.row_slope)
        row_weight_gradient(&in, cross, bl_const(1), pass.row_slope, NULL);
    else if (cross.data)
        ridge_gradient(&in, cross, bl_const(1), at.y, at.v, false);
}

static void diagonal(bl_problem *problem, bl_point at, bl_vec out)
{
    const setting in = setting_at(problem, at.x);
    const bl_linear_pass pass = linearized_pass(&in, BL_PASS_DIAGONAL, at.y, out);
    record(&in, &pass);
}

static bool descend(bl_problem *problem, bl_vec x, const bl_lane *lanes, int count, int64_t steps)
{
    bl_plan *plan = problem->plan;
    const setting in = setting_at(problem, x);
    bl_linear_pass pass = in.pass;
    pass.kind = BL_PASS_DESCEND;
    pass.channels = count;
    for (int c = 0; c < count; c++) {
        const bl_lane *lane = &lanes[c];
        bl_vec look = lane->w;
        if (!bl_is_zero(lane->momentum) && steps > 1) {
            bl_vec *own = &in.model->look[x.rows > 1][c];
            look = *own = own->rows > 0 ? *own : bl_vector_like(plan, lane->w);
            bl_copy(plan, look, lane->w);
        }
        pass.channel[c] = (bl_channel){look, lane->w, lane->f, lane->g, lane->step, lane->momentum};
    }
    bl_begin(plan);
    record(&in, &pass);
    bl_repeat(plan, bl_end(plan), steps);
    return true;
}

static bool directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    if (!d.x.data || !d.y.data || !d.v.data)
        return false;
    const setting in = setting_at(problem, at.x);
    bl_linear_pass pass =
        pass_of(&in, BL_PASS_DIRECTIONS, (bl_channel){.in = at.y, .out = d.y, .g = bl_const(1)});
    pass.channel[pass.channels++] =
        (bl_channel){.in = at.v, .out = d.v, .f = bl_const(-1), .g = bl_const(1)};
    bl_num left[] = {norm2[0], norm2[1], norm2[2]};
    if (in.model->storage->fuses_norms) {
        pass.channel[0].norm2 = norm2[1];
        pass.channel[1].norm2 = norm2[2];
        left[1] = left[2] = bl_const(0);
    }
    if (controls_rows(in.model)) {
        pass.row_slope = by_place(&in, &in.view->slope, 1);
    } else if (in.model->storage->fuses_norms) {
        pass.dx = d.x;
        pass.dx_norm2 = norm2[0];
        left[0] = bl_const(0);
    }
    record(&in, &pass);

    if (pass.row_slope)
        row_weight_gradient(&in, d.x, bl_const(-1), pass.row_slope, NULL);
    else if (!pass.dx.data)
        ridge_gradient(&in, d.x, bl_const(-1), at.y, at.v, false);
    bl_direction_norms(problem->plan, d, left);
    return true;
}

static const void *lower_losses(const setting *in, bl_vec y, void **array)
{
    bl_linear_pass pass = pass_of(in, BL_PASS_SCORE, (bl_channel){.in = y, .g = bl_const(1)});
    pass.row_loss = by_place(in, array, 1);
    record(in, &pass);
    return pass.row_loss;
}

static bool penalty_gradient(bl_problem *problem, bl_num penalty, bl_point at, bl_vec z, bl_vec h)
{
    if (!controls_rows(problem->self)) {
        const setting in = setting_at(problem, at.x);
        ridge_gradient(&in, h, bl_scaled(0.5, penalty), at.y, z, true);
        return true;
    }
    const setting in = rows_for(problem, at.x);
    const void *at_y = lower_losses(&in, at.y, &in.view->loss);
    row_weight_gradient(&in, h, penalty, at_y, lower_losses(&in, z, &in.view->other_loss));
    return true;
}

/* The plain mean over a set, of which `rows` has this rank's part as its upper rows. */
static bl_num row_mean(const setting *in, bl_set set, bl_selection rows, const void *values)
{
    bl_plan *plan = in->problem->plan;
    rows.weight = NULL;
    const bl_num sum = bl_ranks_total(plan, in->problem->context.ranks, BL_TOTAL_SUM,
                                      row_sum(in, rows, BL_UPPER_ROWS, values));
    return bl_divide(plan, sum, bl_const((double)in->model->spec.sets[set].count));
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    bl_plan *plan = problem->plan;
    const setting in = rows_for(problem, at.x);
    const bl_linear_spec *spec = &in.model->spec;
    bl_linear_pass pass = pass_of(&in, BL_PASS_SCORE, (bl_channel){.in = at.y, .f = bl_const(1)});
    pass.row_loss = by_place(&in, &in.view->loss, 1);
    if (spec->loss != BL_LOSS_SQUARED)
        pass.row_hit = by_place(&in, &in.view->hit, 1);
    record(&in, &pass);
    bl_publish(plan, metrics, "upper_loss",
               bl_problem_mean(problem, row_sum(&in, pass.rows, BL_UPPER_ROWS, pass.row_loss)));
    if (pass.row_hit)
        bl_publish(plan, metrics, "val_accuracy", row_mean(&in, BL_VAL, pass.rows, pass.row_hit));

    if (spec->sets[BL_TEST].count > 0) {
        pass.rows = in.model->test;
        if (pass.rows.longest[BL_UPPER_ROWS] > 0)
            record(&in, &pass);
        bl_publish(plan, metrics, "test_loss", row_mean(&in, BL_TEST, pass.rows, pass.row_loss));
        if (pass.row_hit)
            bl_publish(plan, metrics, "test_accuracy",
                       row_mean(&in, BL_TEST, pass.rows, pass.row_hit));
    }
    if (spec->measure)
        spec->measure(spec->context, problem, at, metrics);
}

bl_status bl_linear_score(bl_problem *problem, bl_vec y, bl_set set, double *losses,
                          double *predictions, bl_error *err)
{
    bl_plan *plan = problem->plan;
    const setting in = rows_for(problem, y);
    bl_linear_pass pass = linearized_pass(&in, BL_PASS_SCORE, y, (bl_vec){0});
    pass.row_loss = by_place(&in, &in.view->loss, 1);
    pass.channel[0].g = bl_const(set == BL_TRAIN);
    pass.channel[0].f = bl_const(set != BL_TRAIN);
    if (set == BL_TEST)
        pass.rows = in.model->test;
    bl_begin(plan);
    record(&in, &pass);
    BL_TRY(bl_replay(plan, bl_end(plan), 1, err));

    const int64_t count = in.model->spec.sets[set].count, classes = pass.layout.classes;
    const int64_t first = in.model->rows.ends[set] - count, size = (int64_t)bl_real_size(plan);
    if (losses)
        BL_TRY(bl_read_vector(plan, (bl_vec){(char *)pass.row_loss + first * size, 1, count},
                              losses, err));
    enum { STAGE = 4096 };
    double stage[STAGE];
    for (int64_t start = 0; predictions && start < count; start += STAGE)
        for (int64_t c = 0; c < classes; c++) {
            const int64_t place = c * pass.prediction_pitch + first + start;
            const bl_vec part = {(char *)pass.prediction + place * size, 1,
                                 bl_min_int(STAGE, count - start)};
            BL_TRY(bl_read_vector(plan, part, stage, err));
            for (int64_t i = 0; i < part.length; i++)
                predictions[(start + i) * classes + c] = stage[i];
        }
    return BL_OK;
}

const bl_problem_ops bl_linear_ops = {
    .gradient = gradient,
    .linearize = linearize,
    .second = second,
    .diagonal = diagonal,
    .descend = descend,
    .directions = directions,
    .penalty_gradient = penalty_gradient,
    .resample = bl_linear_resample,
    .samples = bl_linear_samples,
    .measure = measure,
    .start = bl_linear_start,
    .to_user = bl_linear_to_user,
    .from_user = bl_linear_from_user,
};
