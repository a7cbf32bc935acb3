/* Every solver on every problem that it runs on, each in a small and a large form. */
#include "harness/files.h"
#include "solvers/solver.h"

#include <string.h>

typedef struct {
    const char *label, *problem;
    const char *network; /* for the solvers that use one; NULL: they do not run here */
    bench_rows rows;     /* the file behind a %s in `problem`, or else the shape of its own rows */
    double reals, flops; /* of a problem without rows: what one agent's call reads and computes */
} workload;

#define ON_FILE(name) "{name: " name ", data: '%s'}"
#define UNEQUAL(name) "{name: " name ", data: '%s', partition: dirichlet}"
#define NETWORK(agents, topology) "{agents: " #agents ", topology: " topology "}"
#define FEW NETWORK(5, "ring")

static const workload workloads[] = {
    {"regularize/sparse-small", ON_FILE("regularize"), FEW, {900, 2500, 25, 3}},
    {"regularize/sparse-large", UNEQUAL("regularize"), FEW, {30000, 50000, 70, 13}},
    {"regularize/short-rows", ON_FILE("regularize"), FEW, {300000, 90000, 6, 2}},
    {"regularize/long-rows", ON_FILE("regularize"), FEW, {1100, 40000, 1500, 37}},
    {"regularize/narrow-table", ON_FILE("regularize"), FEW, {600000, 5, 0, 3}},
    {"data-cleaning/small", ON_FILE("data-cleaning"), FEW, {700, 21, 0, 3}},
    {"data-cleaning/large", UNEQUAL("data-cleaning"), FEW, {24000, 210, 0, 7}},
    {"softmax-hpo/small",
     "{name: softmax-hpo, data: '%s', train_rows: 350, val_rows: 350}",
     FEW,
     {700, 21, 0, 3}},
    {"softmax-hpo/large",
     "{name: softmax-hpo, data: '%s', train_rows: 12000, val_rows: 12000, partition: by-label}",
     NETWORK(1500, "small-world"),
     {24000, 210, 0, 7}},
    {"synthetic-logistic/small",
     "{name: synthetic-logistic, rows: 900, p: 11}",
     FEW,
     {1800, 11, 0, 1}},
    {"synthetic-logistic/large",
     "{name: synthetic-logistic, rows: 200000, p: 70}",
     NETWORK(9000, "erdos-renyi"),
     {400000, 70, 0, 1}},
    {"meta-learning/small", "{name: meta-learning, tasks: 3, ways: 3, hidden: 20}", FEW,
     .reals = 90 * 192, .flops = 4 * 90 * 192 * 20},
    {"meta-learning/large", "{name: meta-learning, tasks: 11, ways: 7, hidden: 90}",
     NETWORK(23, "random-regular"), .reals = 770 * 192, .flops = 4 * 770 * 192 * 90},
    {"quadratic/small", "{name: quadratic, p: 5, q: 7}", FEW, .reals = 12 * 7, .flops = 24 * 7},
    {"quadratic/large", "{name: quadratic, p: 45, q: 75}", NETWORK(700, "small-world"),
     .reals = 120 * 75, .flops = 240 * 75},
    {"chain-ncsc/small", "{name: chain-ncsc, K: 5, T: 37}"},
    {"chain-ncsc/large", "{name: chain-ncsc, K: 37, T: 70001}"},
    {"chain-csc/small", "{name: chain-csc, K: 5, T: 37}"},
    {"chain-csc/large", "{name: chain-csc, K: 3, T: 700001}"},
    {"chain-scsc/small", "{name: chain-scsc, K: 5, T: 37}"},
    {"chain-scsc/large", "{name: chain-scsc, K: 701, T: 3001}"},
    {"chain-stochastic/small", "{name: chain-stochastic, T: 37, prob: 0.5}"},
    {"chain-stochastic/large", "{name: chain-stochastic, T: 700001, prob: 0.5}"},
    {"meta-regression/small", "meta-regression", .reals = 8 * 18 * 16},
    {"meta-regression/large", "{name: meta-regression, tasks: 900, d: 37, n_fit: 45, n_val: 29}",
     .reals = 900 * 37 * 37},
    {"stackelberg/small", "stackelberg", .reals = 2 * 200},
    {"stackelberg/large", "{name: stackelberg, n: 300001, d: 13}", .reals = 2 * 300001},
    {"graph-energy/small", "graph-energy", .reals = 32 * 32},
    {"graph-energy/large", "{name: graph-energy, rows: 421, cols: 613, d: 5}", .reals = 421 * 613},
    {"actor-critic/small", "actor-critic", .reals = 30 * 30},
    {"actor-critic/large", "{name: actor-critic, states: 150, actions: 7, d: 90}",
     .reals = 1050 * 90},
};

/* A row goes forward and backward, and each of its classes takes an exponential. */
static bench_unit_work unit_work(const workload *job, double real_size)
{
    enum { EXP_FLOPS = 30, INDEX_BYTES = 2 };
    const double classes = (double)job->rows.classes, features = (double)job->rows.features;
    const double entries = job->rows.entries ? (double)job->rows.entries : features;
    bench_work row = {.read = entries * real_size, .flops = (4 * entries + EXP_FLOPS) * classes};
    if (job->rows.entries) {
        row.read = 2 * entries * (real_size + INDEX_BYTES);
        row.gathers = 2 * entries * fmax(1, classes * real_size / 64);
        row.gathered = features * classes * real_size;
    }
    const bench_work call = {.read = job->reals * real_size, .flops = job->flops};
    return (bench_unit_work){row, call, (double)job->rows.rows * row.read + call.read};
}

/* Those of the settings that the solver has. They fix the work of a step, and keep it stable. */
static const char *fixed_settings(bl_pool *pool, const bl_solver_type *type)
{
    static const char *const settings[][2] = {
        {"inner_steps", "10"},   {"inner_step", "1e-4"}, {"inner_momentum", "0.5"},
        {"linear_steps", "10"},  {"outer_step", "1e-4"}, {"outer_momentum", "0.5"},
        {"restart_radius", "1"}, {"penalty", "10"},      {"step_size", "1e-4"}};
    const char *text = type->name;
    for (size_t i = 0; text && i < sizeof settings / sizeof *settings; i++)
        if (bl_option_find(&type->options, settings[i][0]))
            text = bl_pool_printf(pool, "%s, %s: %s", text, settings[i][0], settings[i][1]);
    return text;
}

static bl_status time_pair(bench_context *bench, const workload *job, const bl_solver_type *type,
                           bl_error *err)
{
    bl_pool *pool = &bench->pool;
    const char *label = bl_pool_printf(pool, "%s/%s", job->label, type->name);
    if ((type->decentralized && !job->network) || !bench_wants(bench, label))
        return BL_OK;
    const char *path = "", *slot = strstr(job->problem, "%s");
    if (slot)
        BL_TRY(bench_write_rows(bench, job->rows, &path, err));
    const char *config = bl_pool_printf(
        pool, "{problem: %.*s%s%s, solver: {name: %s}%s%s}", (int)strcspn(job->problem, "%"),
        job->problem, path, slot ? slot + 2 : "", fixed_settings(pool, type),
        type->decentralized ? ", network: " : "", type->decentralized ? job->network : "");
    return bench_counted_steps(bench, label, config, unit_work(job, bench->real_size), err);
}

/* A pairing that fails does not stop the others. */
BENCH_CASE(solvers, "solver")
{
    int64_t count, failures = 0;
    const bl_solver_type *const *types = bl_solver_types(&count);
    for (const workload *job = workloads; job < workloads + sizeof workloads / sizeof *job; job++)
        for (int64_t s = 0; s < count; s++)
            if (time_pair(bench, job, types[s], err) != BL_OK) {
                fprintf(stderr, "%s/%s: %s\n", job->label, types[s]->name, err->message);
                failures++;
            }
    return failures ? bl_fail(err, BL_ERR_DATA, "%d pairings failed", (int)failures) : BL_OK;
}
