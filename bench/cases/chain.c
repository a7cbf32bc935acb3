/* The stencil of the deterministic chains. */
#include "harness/problem.h"

typedef struct {
    const char *label;
    const char *problem;
    int64_t steps; /* of an inner solve; 0: a Hessian product */
} chain_job;

#define CHAIN(path, nodes) "{name: chain-ncsc, K: " #path ", T: " #nodes "}"

/* A start with no zeros, and no pages that are all one page of them. */
static bl_status fill(bl_problem *problem, bl_point at, bl_error *err)
{
    double *x = BL_NEW(&problem->pool, double, at.x.length);
    if (!x)
        return bl_pool_fail(&problem->pool, "the start", err);
    for (int64_t i = 0; i < at.x.length; i++)
        x[i] = 1e-3 * sin((double)i);
    bl_write_vector(problem->plan, at.x, x);
    bl_begin(problem->plan);
    problem->ops->exact(problem, at.x, at.y, (bl_num){0}, (bl_vec){0});
    return bl_replay(problem->plan, bl_end(problem->plan), 1, err);
}

/* An accelerated step reads two vectors and writes two, but from rest it needs one of each. Steps
 * share their passes over memory, so a longer solve comes in under its floor. */
static bl_status time_job(bench_context *bench, bl_problem *problem, const void *context,
                          bl_error *err)
{
    const chain_job *job = context;
    const bl_vec y = bl_problem_vector(problem, BL_SPACE_Y, 1);
    const bl_point at = {bl_problem_vector(problem, BL_SPACE_X, 1), y, y};
    BL_TRY(fill(problem, at, err));

    const double bytes = (double)bl_user_length(problem, BL_SPACE_Y) * bench->real_size;
    const double vectors = job->steps > 1 ? 2 * (double)job->steps : 1;
    const bl_lane lane = {y, bl_const(1e-9), bl_const(1), bl_const(0.2), bl_const(0.9)};
    bl_begin(problem->plan);
    if (job->steps > 0)
        bl_descend(problem, at.x, &lane, 1, job->steps);
    else
        bl_second(problem, at, bl_vector_like(problem->plan, y), (bl_vec){0});
    const bench_work work = {
        .read = vectors * bytes, .written = vectors * bytes, .footprint = 2 * bytes};
    return bench_program(bench, job->label, bl_end(problem->plan), work, err);
}

BENCH_CASE(chain, "chain")
{
    static const chain_job jobs[] = {
        {"hvp/K=4/200", CHAIN(4, 41)},
        {"hvp/K=2/1e7", CHAIN(2, 3333334)},
        {"hvp/K=10/1e7", CHAIN(10, 909092)},
        {"hvp/K=1000/1e7", CHAIN(1000, 10000)},
        {"hvp/K=1000/1e8", CHAIN(1000, 100000)},
        {"agd-1-step/K=4/200", CHAIN(4, 41), 1},
        {"agd-64-steps/K=4/200", CHAIN(4, 41), 64},
        {"agd-160-steps/K=10/7470", CHAIN(10, 680), 160},
        {"agd-1-step/K=10/1e8", CHAIN(10, 9090910), 1},
        {"agd-1-step/K=1000/1e8", CHAIN(1000, 100000), 1},
        {"agd-2-steps/K=1000/1e8", CHAIN(1000, 100000), 2},
        {"agd-32-steps/K=1000/1e8", CHAIN(1000, 100000), 32},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (bench_wants(bench, jobs[i].label))
            BL_TRY(bench_problem(bench, jobs[i].problem, 1, time_job, &jobs[i], err));
    return BL_OK;
}

BENCH_CASE(chain_steps, "chain-step")
{
    static const char *const jobs[][2] = {
        {"f2ba+/kappa=80", "{problem: {name: chain-ncsc, kappa: 80}, solver: f2ba+}"},
        {"f2ba+/kappa=500", "{problem: {name: chain-ncsc, kappa: 500}, solver: f2ba+}"},
        {"aid/kappa=80", "{problem: {name: chain-ncsc, kappa: 80}, solver: aid}"},
        {"f2bsa/stochastic",
         "{problem: {name: chain-stochastic, kappa: 12, sigma: 1}, solver: f2bsa}"},
        {"f2ba+/meta-regression", "{problem: meta-regression, solver: f2ba+}"},
        {"f2ba+/stackelberg", "{problem: stackelberg, solver: f2ba+}"},
        {"f2ba+/graph-energy", "{problem: graph-energy, solver: f2ba+}"},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        BL_TRY(bench_steps(bench, jobs[i][0], jobs[i][1], (bench_work){0}, err));
    return BL_OK;
}
