/* A problem given by callbacks. Each is a call on the host within the recorded step. */
#include "plugins/internal.h"

#include <string.h>

enum { MOST_METRICS = 16 };

/* The vectors of a query. */
enum { IN_X, IN_Y, IN_V, OUT_X, OUT_Y, ARRAYS };

typedef struct {
    const bl_plugin *plugin;
    bl_user_problem user;
    bl_problem_ops ops;
    bl_agents agents;
    double *x0;

    bool direct;          /* the callbacks get the plan's own arrays, and no copies */
    bl_vec spare[ARRAYS]; /* inputs written out for each agent, and outputs that nobody wants */
    bl_vec part[ARRAYS];  /* the gradients of one loss, to be weighted */
    bl_num values[2];     /* of f and g */
    double *host[ARRAYS]; /* copies, for callbacks that are not direct and for `measure` */
    double *host_values;

    int metric_count;
} adapter;

typedef struct {
    adapter *self;
    bl_answer *answer;
    bl_vec vectors[ARRAYS];
    bl_num value;
    int wanted;
} question;

static bl_space space_of(int array)
{
    return array == IN_X || array == OUT_X ? BL_SPACE_X : BL_SPACE_Y;
}

static bool is_wanted(const question *q, int array)
{
    return q->wanted & (array == OUT_X ? BL_WANT_X : BL_WANT_Y);
}

static bl_status call_agents(const bl_plan *plan, const question *q, double *const *arrays,
                             double *values, bl_error *err)
{
    const adapter *self = q->self;
    const bl_user_problem *user = &self->user;
    const bl_device *device = bl_plan_device(plan);
    const int64_t together = user->batched || user->in_place ? self->agents.count : 1;
    for (int64_t row = 0; row < self->agents.count; row += together) {
        const int64_t in_x = row * user->x_length, in_y = row * user->y_length;
        const bl_query query = {.agent = self->agents.first + row,
                                .agents = together,
                                .x = arrays[IN_X] + in_x,
                                .y = arrays[IN_Y] + in_y,
                                .v = q->vectors[IN_V].data ? arrays[IN_V] + in_y : NULL,
                                .value = values + row,
                                .out_x = arrays[OUT_X] + in_x,
                                .out_y = arrays[OUT_Y] + in_y,
                                .wanted = q->wanted,
                                .on_gpu = user->in_place && device->kind == BL_CUDA,
                                .floats = user->in_place && device->precision == BL_SINGLE};
        BL_BLANK_ERROR(said);
        BL_TRY(bl_callback_result(self->plugin, q->answer(user->self, &query, &said), &said, err));
    }
    return BL_OK;
}

static bl_status ask_directly(bl_plan *plan, const void *args, bl_error *err)
{
    const question *q = args;
    double *arrays[ARRAYS];
    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = q->vectors[i].data;
    BL_TRY(bl_wait(plan, err));
    return call_agents(plan, q, arrays, q->value.data, err);
}

static bl_status ask_through_copies(bl_plan *plan, const void *args, bl_error *err)
{
    const question *q = args;
    adapter *self = q->self;
    for (int i = 0; i < ARRAYS; i++) {
        const bl_vec vec = q->vectors[i];
        if (i < OUT_X && vec.data)
            BL_TRY(bl_read_vector(plan, vec, self->host[i], err));
        else if (i >= OUT_X && is_wanted(q, i))
            memset(self->host[i], 0, (size_t)(vec.rows * vec.length) * sizeof(double));
    }
    memset(self->host_values, 0, (size_t)self->agents.count * sizeof(double));
    BL_TRY(call_agents(plan, q, self->host, self->host_values, err));
    for (int i = OUT_X; i < ARRAYS; i++)
        if (is_wanted(q, i))
            bl_write_vector(plan, q->vectors[i], self->host[i]);
    if (q->wanted & BL_WANT_VALUE)
        bl_write_number(plan, q->value, self->host_values);
    return BL_OK;
}

static void record_question(bl_problem *problem, question q)
{
    adapter *self = q.self = problem->self;
    bl_plan *plan = problem->plan;
    q.wanted = (q.value.data ? BL_WANT_VALUE : 0) | (q.vectors[OUT_X].data ? BL_WANT_X : 0) |
               (q.vectors[OUT_Y].data ? BL_WANT_Y : 0);
    if (q.value.data && self->direct)
        bl_assign(plan, q.value, bl_const(0));
    else if (!q.value.data)
        q.value = self->values[1];
    for (int i = 0; i < ARRAYS; i++) {
        const bl_vec given = q.vectors[i];
        const bool repeated = given.data && given.rows > 1 && given.stride != given.length;
        if (i < OUT_X && repeated)
            bl_copy(plan, q.vectors[i] = self->spare[i], given);
        else if (i >= OUT_X && !given.data)
            q.vectors[i] = self->spare[i];
        else if (i >= OUT_X && self->direct)
            bl_clear(plan, given);
    }
    bl_record_host(plan, self->direct ? ask_directly : ask_through_copies, &q, sizeof q);
}

/* The first loss that counts is answered into the outputs themselves, and the second beside them.
 */
static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    adapter *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_vec out[ARRAYS] = {[OUT_X] = call->out_x, [OUT_Y] = call->out_y};
    const bl_num weights[] = {call->f, call->g};
    bl_sum sums[ARRAYS] = {0};
    bl_num value = bl_const(0);
    int terms = 0;
    for (int loss = 0; loss < 2; loss++) {
        if (bl_is_zero(weights[loss]))
            continue;
        question q = {.answer = loss ? self->user.lower : self->user.upper,
                      .vectors = {call->x, call->y},
                      .value = call->value.data ? self->values[loss] : (bl_num){0}};
        for (int i = OUT_X; i < ARRAYS; i++) {
            q.vectors[i] = terms > 0 && out[i].data ? self->part[i] : out[i];
            sums[i].terms[terms] = bl_times(weights[loss], q.vectors[i]);
        }
        record_question(problem, q);
        if (call->value.data)
            value = bl_add(plan, value, bl_multiply(plan, weights[loss], q.value));
        terms++;
    }
    const bl_num first = sums[OUT_X].terms[0].times;
    const bool answered = terms == 1 && !first.data && first.factor == 1;
    for (int i = OUT_X; i < ARRAYS && !answered; i++)
        if (out[i].data)
            bl_combine(plan, out[i], sums[i]);
    if (call->value.data)
        bl_assign(plan, call->value, value);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    const adapter *self = problem->self;
    record_question(problem, (question){.answer = self->user.second,
                                        .vectors = {at.x, at.y, at.v, cross, hvp}});
}

typedef struct {
    adapter *self;
    bl_point at;
    bl_num results[MOST_METRICS];
} measuring;

static bl_status ask_for_metrics(bl_plan *plan, const void *args, bl_error *err)
{
    const measuring *m = args;
    const adapter *self = m->self;
    double values[MOST_METRICS] = {0};
    BL_TRY(bl_read_vector(plan, m->at.x, self->host[IN_X], err));
    BL_TRY(bl_read_vector(plan, m->at.y, self->host[IN_Y], err));
    BL_BLANK_ERROR(said);
    const bl_status status =
        self->user.measure(self->user.self, self->host[IN_X], self->host[IN_Y], values, &said);
    for (int i = 0; i < self->metric_count; i++)
        bl_write_number(plan, m->results[i], &values[i]);
    return bl_callback_result(self->plugin, status, &said, err);
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    measuring m = {problem->self, at};
    for (int i = 0; i < m.self->metric_count; i++) {
        m.results[i] = bl_number(problem->plan, 1, 0);
        bl_publish(problem->plan, metrics, m.self->user.metrics[i], m.results[i]);
    }
    bl_record_host(problem->plan, ask_for_metrics, &m, sizeof m);
}

static void start(const bl_problem *problem, double *x)
{
    memcpy(x, ((const adapter *)problem->self)->x0, (size_t)problem->x_length * sizeof *x);
}

static bl_status check_filled(adapter *self, bl_error *err)
{
    const bl_user_problem *user = &self->user;
    const char *name = self->plugin->name;
    if (user->x_length < 1 || user->y_length < 1 || !user->upper || !user->lower)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s must set `upper`, `lower`, and lengths of x and y of at least 1", name);
    if (user->y_columns < 0 || user->y_length % bl_max_int(user->y_columns, 1) != 0)
        return bl_fail(err, BL_ERR_CONFIG, "y_columns of %s does not divide its y_length", name);
    for (; user->measure && user->metrics && user->metrics[self->metric_count];
         self->metric_count++)
        BL_TRY(bl_check_metric_name(user->metrics[self->metric_count], err));
    if (self->metric_count > MOST_METRICS)
        return bl_fail(err, BL_ERR_CONFIG, "%s may have %d metrics at most", name, MOST_METRICS);
    return BL_OK;
}

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    const bl_plugin *plugin = ((const bl_plugin_entry *)problem->type)->plugin;
    adapter *self = problem->self = BL_NEW(&problem->pool, adapter, 1);
    if (!self)
        return bl_pool_fail(&problem->pool, plugin->name, err);
    const bl_problem_context *context = &problem->context;
    *self = (adapter){.plugin = plugin,
                      .user = {plugin->context, options, context->agents.total, context->seed},
                      .agents = context->agents};
    bl_user_problem *user = &self->user;
    BL_BLANK_ERROR(said);
    BL_TRY(bl_callback_result(plugin, plugin->open_problem(user, &said), &said, err));
    BL_TRY(check_filled(self, err));
    if (user->x0) {
        self->x0 = BL_NEW(&problem->pool, double, user->x_length);
        if (!self->x0)
            return bl_pool_fail(&problem->pool, "the first x", err);
        memcpy(self->x0, user->x0, (size_t)user->x_length * sizeof(double));
    }
    self->ops = (bl_problem_ops){.gradient = gradient,
                                 .second = user->second ? second : NULL,
                                 .measure = self->metric_count > 0 ? measure : NULL,
                                 .start = user->x0 ? start : NULL};
    problem->ops = &self->ops;
    problem->x_length = user->x_length;
    problem->y_length = user->y_length;
    problem->user_y_shape[0] = user->y_length / bl_max_int(user->y_columns, 1);
    problem->user_y_shape[1] = user->y_columns;
    problem->data_digest = user->digest;
    return BL_OK;
}

static bl_status open_on_plan(bl_problem *problem, bl_error *err)
{
    adapter *self = problem->self;
    bl_plan *plan = problem->plan;
    const bl_device *device = bl_plan_device(plan);
    const int64_t rows = self->agents.count;
    self->direct =
        self->user.in_place || (device->kind == BL_CPU && device->precision == BL_DOUBLE);
    for (int i = 0; i < ARRAYS; i++) {
        if (i >= OUT_X || rows > 1)
            self->spare[i] = bl_problem_vector(problem, space_of(i), rows);
        if (i >= OUT_X)
            self->part[i] = bl_problem_vector(problem, space_of(i), rows);
    }
    for (int loss = 0; loss < 2; loss++)
        self->values[loss] = bl_number(plan, rows, 0);
    BL_TRY(bl_plan_status(plan, err));

    const int64_t copied = self->direct ? self->metric_count > 0 : rows;
    for (int i = 0; i < ARRAYS; i++)
        self->host[i] =
            BL_NEW(&problem->pool, double, copied *bl_user_length(problem, space_of(i)));
    self->host_values = BL_NEW(&problem->pool, double, copied);
    return problem->pool.refused_bytes > 0 ? bl_pool_fail(&problem->pool, self->plugin->name, err)
                                           : BL_OK;
}

static void release(bl_problem *problem)
{
    const adapter *self = problem->self;
    if (self && self->user.close)
        self->user.close(self->user.self);
}

void bl_adapt_problem(bl_problem_type *type)
{
    type->load = load;
    type->open = open_on_plan;
    type->close = release;
}
