/* Few-shot learning: x is a hidden layer that all tasks share, and y is a linear head per task. */
#include "problems/meta/tasks.h"
#include "problems/oracles.h"

#include <string.h>

typedef struct {
    const bl_meta_options *options;
    bl_meta_tasks tasks;
    bl_meta_samples sets[BL_META_SETS];
    bl_meta_args blank; /* the model and the working memory */
    void *linearized;   /* phi of the support samples */
} meta;

static bl_meta_args call_on(const bl_problem *problem, bl_point at, bool upper, bool lower)
{
    const meta *self = problem->self;
    bl_meta_args args = self->blank;
    args.at = at;
    if (upper)
        args.upper = self->sets[BL_META_QUERY];
    if (lower)
        args.lower = self->sets[BL_META_SUPPORT];
    return args;
}

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    bl_meta_args args =
        call_on(problem, (bl_point){call->x, call->y}, !bl_is_zero(call->f), !bl_is_zero(call->g));
    args.out = (bl_point){call->out_x, call->out_y};
    args.f = args.f_in_y = call->f;
    args.g = args.g_in_x = call->g;
    args.value = call->value;
    args.has_phi = call->again;
    BL_RECORD_ARGS(problem->plan, meta, &args);
}

static void linearize(bl_problem *problem, bl_point at)
{
    bl_meta_args args = call_on(problem, at, false, true);
    args.phi = ((meta *)problem->self)->linearized;
    args.phi_only = true;
    BL_RECORD_ARGS(problem->plan, meta, &args);
}

static void second(bl_problem *problem, bl_point at, bl_vec hvp, bl_vec cross)
{
    bl_meta_args args = call_on(problem, at, false, true);
    args.phi = ((meta *)problem->self)->linearized;
    args.has_phi = true;
    args.out = (bl_point){.x = cross, .v = hvp};
    args.cross_in_x = bl_const(1);
    BL_RECORD_ARGS(problem->plan, meta, &args);
}

static bool directions(bl_problem *problem, bl_point at, bl_point d, const bl_num norm2[3])
{
    const bool curved = d.x.data || d.v.data;
    bl_meta_args args = call_on(problem, curved ? at : (bl_point){at.x, at.y}, curved, true);
    args.out = d;
    args.f = args.g = bl_const(1);
    args.cross_in_x = bl_const(-1);
    BL_RECORD_ARGS(problem->plan, meta, &args);
    bl_direction_norms(problem->plan, d, norm2);
    return true;
}

static double samples(const bl_problem *problem, bool upper, bool lower)
{
    const bl_meta_args args = call_on(problem, (bl_point){0}, upper, lower);
    return (double)(args.model.tasks * (args.upper.per_task + args.lower.per_task));
}

static void measure(bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const meta *self = problem->self;
    bl_plan *plan = problem->plan;
    const int64_t agents = problem->context.agents.count;
    const bl_point each = {bl_repeated(at.x, agents), bl_repeated(at.y, agents)};
    for (int set = BL_META_QUERY; set <= BL_META_TEST; set++) {
        bl_meta_args args = call_on(problem, each, false, false);
        args.upper = self->sets[set];
        args.scores = true;
        args.f_in_y = bl_const(1);
        args.value = bl_number(plan, agents, 0);
        BL_RECORD_ARGS(plan, meta, &args);
        bl_publish(plan, metrics, set == BL_META_QUERY ? "query_accuracy" : "test_accuracy",
                   bl_problem_mean(problem, args.value));
    }
}

static void start(const bl_problem *problem, double *x)
{
    const meta *self = problem->self;
    memcpy(x, self->tasks.x0, (size_t)problem->user_x_length * sizeof *x);
}

/* The user's heads are hidden x ways, and ours the transpose. */
static int64_t stored_place(const meta *self, bl_space space, int64_t entry)
{
    const int64_t hidden = self->options->hidden, ways = self->options->ways;
    const int64_t padded = self->blank.model.hidden;
    if (space == BL_SPACE_X)
        return entry / hidden * padded + entry % hidden;
    const int64_t task = entry / ways / hidden;
    return (task * ways + entry % ways) * padded + entry / ways % hidden;
}

static void to_user(const bl_problem *problem, bl_space space, const double *stored, double *user)
{
    for (int64_t entry = 0, end = bl_user_length(problem, space); entry < end; entry++)
        user[entry] = stored[stored_place(problem->self, space, entry)];
}

static void from_user(const bl_problem *problem, bl_space space, const double *user, double *stored)
{
    for (int64_t entry = 0, end = bl_user_length(problem, space); entry < end; entry++)
        stored[stored_place(problem->self, space, entry)] = user[entry];
}

static const bl_problem_ops ops = {.gradient = gradient,
                                   .linearize = linearize,
                                   .second = second,
                                   .directions = directions,
                                   .samples = samples,
                                   .measure = measure,
                                   .start = start,
                                   .to_user = to_user,
                                   .from_user = from_user};

static bl_status load(bl_problem *problem, const void *read, bl_error *err)
{
    meta *self = problem->self = BL_NEW(&problem->pool, meta, 1);
    if (!self)
        return bl_pool_fail(&problem->pool, "meta-learning", err);
    const bl_meta_options *options = self->options = read;
    const bl_meta_tasks *tasks = &self->tasks;
    BL_TRY(bl_meta_make_tasks(problem, options, &self->tasks, err));
    const int64_t hidden = bl_round_up(options->hidden, BL_META_PADDING);
    self->blank.model =
        (bl_meta_model){NULL, tasks->features, hidden, tasks->tasks, options->ways, options->mu};
    problem->ops = &ops;
    problem->x_length = tasks->features * hidden;
    problem->y_length = tasks->tasks * options->ways * hidden;
    problem->user_x_length = tasks->features * options->hidden;
    problem->user_y_shape[0] = tasks->tasks * options->hidden;
    problem->user_y_shape[1] = options->ways;
    problem->work = 4 * (double)problem->context.agents.total * (double)problem->x_length *
                    (double)(tasks->tasks * tasks->sets[BL_META_QUERY].per_task);
    problem->constants.mu_y = options->mu / (double)tasks->tasks;
    return BL_OK;
}

static bl_status open_meta(bl_problem *problem, bl_error *err)
{
    meta *self = problem->self;
    const bl_meta_tasks *tasks = &self->tasks;
    bl_plan *plan = problem->plan;
    bl_meta_args *blank = &self->blank;
    const int64_t all_tasks = problem->context.agents.count * tasks->tasks;
    blank->model.images = bl_device_reals(plan, tasks->images,
                                          tasks->image_count * tasks->features + BL_META_PADDING);
    bl_pool_drop(&problem->pool, tasks->images);
    for (int set = 0; set < BL_META_SETS; set++) {
        const int64_t per_task = tasks->sets[set].per_task;
        self->sets[set] = (bl_meta_samples){
            bl_device_copy(plan, tasks->sets[set].images, all_tasks * per_task, sizeof(int32_t)),
            per_task};
    }
    const int64_t support = self->sets[BL_META_SUPPORT].per_task;
    const int64_t rows = all_tasks * bl_max_int(support + self->sets[BL_META_QUERY].per_task,
                                                self->sets[BL_META_TEST].per_task);
    blank->phi = bl_vector(plan, rows, blank->model.hidden).data;
    blank->deltas = bl_vector(plan, rows, blank->model.hidden).data;
    blank->residuals = bl_vector(plan, rows, 2 * blank->model.ways).data;
    blank->task_values = bl_device_array(plan, all_tasks, sizeof(double));
    self->linearized = bl_vector(plan, all_tasks * support, blank->model.hidden).data;
    return bl_plan_status(plan, err);
}

#define OPTION(...) BL_OPTION(bl_meta_options, __VA_ARGS__)
#define COUNT(field, preset, help, least)                                   \
    {                                                                       \
        OPTION(field, INT, preset, help), .range = BL_FROM_TO(least, 10000) \
    }

static const bl_option options[] = {
    {OPTION(data, PATH, "cifar10", "labelled colour images of 32 x 32 pixels"),
     .choices = "cifar10"},
    COUNT(tasks, "4", "tasks, which all agents share", 1),
    COUNT(ways, "5", "classes in a task", 2),
    COUNT(shots, "5", "an agent's support images of each class in a task", 1),
    COUNT(queries, "15", "likewise its query images, and its test images", 1),
    COUNT(hidden, "32", "units in the shared layer", 1),
    {OPTION(mu, REAL, "0.1", "the ridge on the heads"), .range = BL_ABOVE(0)},
    {OPTION(
        given, NODE, NULL,
        "x0, and support, query and test by agent, task, sample and feature, in place of data")},
    {0}};

static const bl_problem_type type = {
    .name = "meta-learning",
    .help = "learn a hidden layer from which few-shot tasks are easy to fit",
    .options = {sizeof(bl_meta_options), {options}},
    .precision = BL_SINGLE,
    .load = load,
    .open = open_meta};
BL_REGISTER_PROBLEM(type);
