#include "experiment/monitor.h"

#include "network/network.h"
#include "solvers/lower_solve.h"

#include <string.h>

struct bl_monitor {
    bl_plan *plan;
    bl_problem *problem;
    bl_network *network;
    bl_point own, mean; /* the same, unless there are agents to average */
    bool averages;

    bl_program *average, *measure, *size;
    bl_metrics metrics;
    bl_num largest;

    /* At y*(x). With a closed form there is no `lower`, and `start` is empty. */
    bl_program *start, *solved_measure, *exact_norm;
    bl_lower_solve *lower;
    bl_metrics solved;
    bl_num squared_norm;
};

void bl_row_add(bl_row *row, const char *name, double value)
{
    if (row->count == BL_ROW_VALUES || bl_row_find(row, name))
        return;
    row->names[row->count] = name;
    row->values[row->count++] = value;
}

const double *bl_row_find(const bl_row *row, const char *name)
{
    for (int i = 0; i < row->count; i++)
        if (strcmp(row->names[i], name) == 0)
            return &row->values[i];
    return NULL;
}

static bool lacks(const bl_metrics *metrics, const char *name)
{
    for (int i = 0; i < metrics->count; i++)
        if (strcmp(metrics->names[i], name) == 0)
            return false;
    return true;
}

static bl_vec one_row(bl_monitor *m, bl_vec vec)
{
    return m->averages && vec.data ? bl_vector(m->plan, 1, vec.length) : vec;
}

static void record_average(bl_monitor *m, bl_vec mean, bl_vec own)
{
    if (mean.data != own.data)
        bl_network_average(m->network, mean, own);
}

static void publish_loss(bl_monitor *m, const char *name, double f, double g)
{
    if (!lacks(&m->metrics, name))
        return;
    const bl_num value = bl_number(m->plan, 1, 0);
    bl_gradient(
        m->problem,
        (bl_gradient_call){
            .f = bl_const(f), .g = bl_const(g), .x = m->mean.x, .y = m->mean.y, .value = value});
    bl_publish(m->plan, &m->metrics, name, value);
}

/* What the problem and the solver have not published themselves. */
static void publish_from_oracles(bl_monitor *m)
{
    publish_loss(m, "upper_loss", 1, 0);
    publish_loss(m, "lower_loss", 0, 1);
    if (m->mean.v.data && lacks(&m->metrics, "hypergrad_estimate")) {
        const bl_point d = {.x = bl_vector_like(m->plan, m->mean.x)};
        bl_directions(m->problem, m->mean, d, NULL);
        bl_publish(m->plan, &m->metrics, "hypergrad_estimate", bl_norm(m->plan, d.x));
    }
}

static void record_measure(bl_monitor *m, bl_solver *solver)
{
    static const char *const norms[] = {"norm_x", "norm_y", "norm_v"};
    static const char *const spreads[] = {"consensus_x", "consensus_y", "consensus_v"};
    const bl_vec own[] = {m->own.x, m->own.y, m->own.v}, mean[] = {m->mean.x, m->mean.y, m->mean.v};
    bl_plan *plan = m->plan;
    bl_begin(plan);
    if (m->problem->ops->measure)
        m->problem->ops->measure(m->problem, m->mean, &m->metrics);
    if (solver->type->measure)
        solver->type->measure(solver, &m->metrics);
    /* An adversary would take the monitor's queries for the solver's. */
    if (m->problem->certified_kind != BL_SOLVER_DETERMINISTIC)
        publish_from_oracles(m);
    for (int b = 0; b < 3; b++)
        if (mean[b].data)
            bl_publish(plan, &m->metrics, norms[b], bl_norm(plan, mean[b]));
    for (int b = 0; b < 3 && solver->type->decentralized; b++)
        if (mean[b].data)
            bl_publish(plan, &m->metrics, spreads[b],
                       bl_network_mean(m->network, bl_distance2(plan, own[b], mean[b])));
    m->measure = bl_end(plan);

    bl_begin(plan);
    for (int b = 0; b < 3; b++)
        if (own[b].data) {
            const bl_num each = bl_largest(plan, own[b]);
            m->largest =
                bl_max(plan, m->largest, m->averages ? bl_network_max(m->network, each) : each);
        }
    m->size = bl_end(plan);
}

/* Losses and accuracies are the metrics that it makes sense to take again at y*(x). */
static bool is_score(const char *name)
{
    const char *last = strrchr(name, '_');
    return last && bl_name_place("_loss|_accuracy", last) >= 0 &&
           bl_name_place("upper_loss|lower_loss", name) < 0;
}

static bool has_scores(const bl_metrics *metrics)
{
    for (int i = 0; i < metrics->count; i++)
        if (is_score(metrics->names[i]))
            return true;
    return false;
}

static void publish_scores(bl_monitor *m, bl_pool *pool, bl_point solution)
{
    bl_metrics all = {0};
    m->problem->ops->measure(m->problem, solution, &all);
    for (int i = 0; i < all.count; i++) {
        const char *name =
            is_score(all.names[i]) ? bl_pool_printf(pool, "solved_%s", all.names[i]) : NULL;
        if (name)
            bl_publish(m->plan, &m->solved, name, all.values[i]);
    }
}

static void record_solved(bl_monitor *m, bl_pool *pool)
{
    bl_plan *plan = m->plan;
    bl_problem *problem = m->problem;
    const bool exact = problem->ops->exact;
    const bool scored = problem->ops->measure && has_scores(&m->metrics);
    const bl_num value = bl_number(plan, 1, 0);
    const bl_vec hypergradient = bl_vector_like(plan, m->mean.x);
    bl_point solution = {.x = m->mean.x};
    if (scored || !exact)
        solution.y = bl_vector_like(plan, m->mean.y);

    /* The solve starts from the solver's y alone, so that it gives the same after a resume. */
    bl_begin(plan);
    if (!exact) {
        solution.v = bl_vector_like(plan, m->mean.y);
        bl_copy(plan, solution.y, m->mean.y);
        bl_clear(plan, solution.v);
    }
    m->start = bl_end(plan);
    if (!exact)
        m->lower = bl_lower_solve_new(problem, pool, solution, value, hypergradient);

    bl_begin(plan);
    if (exact)
        problem->ops->exact(problem, solution.x, solution.y, value, hypergradient);
    bl_publish(plan, &m->solved, "solved_upper_loss", value);
    if (scored)
        publish_scores(m, pool, solution);
    bl_publish(plan, &m->solved, "hypergrad_norm", bl_norm(plan, hypergradient));
    m->solved_measure = bl_end(plan);

    if (exact) {
        bl_begin(plan);
        record_average(m, m->mean.x, m->own.x);
        problem->ops->exact(problem, solution.x, (bl_vec){0}, (bl_num){0}, hypergradient);
        m->squared_norm = bl_dot(plan, hypergradient, hypergradient);
        m->exact_norm = bl_end(plan);
    }
}

bl_status bl_monitor_new(bl_solver *solver, bl_network *network, bool solves, bl_monitor **out,
                         bl_error *err)
{
    bl_monitor *m = *out = BL_NEW(&solver->pool, bl_monitor, 1);
    if (!m)
        return bl_pool_fail(&solver->pool, "the metrics", err);
    *m = (bl_monitor){
        .plan = solver->plan, .problem = solver->problem, .network = network, .own = solver->point};
    const bool per_agent = m->problem->per_agent;
    m->averages = m->own.x.rows > 1 || (per_agent && m->problem->context.ranks);
    m->problem->per_agent = false;
    m->mean = (bl_point){one_row(m, m->own.x), one_row(m, m->own.y), one_row(m, m->own.v)};
    bl_begin(m->plan);
    record_average(m, m->mean.x, m->own.x);
    record_average(m, m->mean.y, m->own.y);
    record_average(m, m->mean.v, m->own.v);
    m->average = bl_end(m->plan);
    record_measure(m, solver);
    if (solves || m->problem->ops->exact)
        record_solved(m, &solver->pool);
    m->problem->per_agent = per_agent;
    return BL_OK;
}

static bl_status replay_uncharged(bl_monitor *m, bl_program *program, bl_error *err)
{
    const bl_cost cost = *bl_plan_cost(m->plan);
    const bl_status status = bl_replay(m->plan, program, 1, err);
    *bl_plan_cost(m->plan) = cost;
    return status;
}

static bl_status read_metrics(bl_monitor *m, const bl_metrics *metrics, bl_row *row, bl_error *err)
{
    /* The upper loss leads, whoever published it. */
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < metrics->count; i++) {
            double value;
            if ((strcmp(metrics->names[i], "upper_loss") == 0) == (pass == 1))
                continue;
            BL_TRY(bl_read_number(m->plan, metrics->values[i], &value, err));
            bl_row_add(row, metrics->names[i], value);
        }
    return BL_OK;
}

bl_status bl_monitor_measure(bl_monitor *monitor, bl_row *row, bl_error *err)
{
    BL_TRY(replay_uncharged(monitor, monitor->average, err));
    BL_TRY(replay_uncharged(monitor, monitor->measure, err));
    return read_metrics(monitor, &monitor->metrics, row, err);
}

bl_status bl_monitor_solve(bl_monitor *monitor, bl_row *row, bl_error *err)
{
    if (!monitor->solved_measure)
        return bl_fail(err, BL_ERR_CONFIG, "run.solve is never, so there are no solved metrics");
    if (monitor->lower) {
        BL_TRY(replay_uncharged(monitor, monitor->start, err));
        const bl_cost cost = *bl_plan_cost(monitor->plan);
        const bl_status status = bl_lower_solve_run(monitor->lower, 0, err);
        *bl_plan_cost(monitor->plan) = cost;
        BL_TRY(status);
        row->shortfall = bl_lower_shortfall(monitor->lower);
    }
    BL_TRY(replay_uncharged(monitor, monitor->solved_measure, err));
    return read_metrics(monitor, &monitor->solved, row, err);
}

void bl_monitor_skip_solve(const bl_monitor *monitor, bl_row *row)
{
    for (int i = 0; i < monitor->solved.count; i++)
        bl_row_add(row, monitor->solved.names[i], NAN);
}

bl_status bl_monitor_exact_norm(bl_monitor *monitor, double *norm, bl_error *err)
{
    BL_TRY(replay_uncharged(monitor, monitor->exact_norm, err));
    BL_TRY(bl_read_number(monitor->plan, monitor->squared_norm, norm, err));
    *norm = sqrt(*norm);
    return BL_OK;
}

bl_status bl_monitor_largest(bl_monitor *monitor, double *largest, bl_error *err)
{
    BL_TRY(replay_uncharged(monitor, monitor->size, err));
    return bl_read_number(monitor->plan, monitor->largest, largest, err);
}

bl_status bl_monitor_mean(bl_monitor *monitor, bl_point *mean, bl_error *err)
{
    *mean = monitor->mean;
    return replay_uncharged(monitor, monitor->average, err);
}
