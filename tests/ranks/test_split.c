/* Several ranks against one process. The ranks are threads here, so no MPI is needed. */
#include "math/random.h"
#include "support/ranks.h"

#include <stdlib.h>

TestSuite(device_ranks, .timeout = 300);

#define RUN "run: {steps: 3, precision: double, solve: never}\n"

static void must_run(int ranks, const char *config, const char *out)
{
    const bl_error err = run_on_threads(ranks, config, out);
    cr_assert_eq(err.status, BL_OK, "%s", err.message);
}

static void expect_alike_on(int ranks, double tolerance, const char *config)
{
    test_file("c.yaml", config);
    must_run(1, "c.yaml", "one");
    must_run(ranks, "c.yaml", "several");
    expect_alike("one", "several", tolerance);
}

static void write_rows(const char *name, int rows)
{
    const char *text = "";
    for (int row = 0; row < rows; row++) {
        double v[3];
        for (int j = 0; j < 3; j++)
            v[j] = bl_random_normal((bl_stream){(uint64_t)rows, 1}, (uint64_t)row, (uint64_t)j) +
                   (row % 3 == j);
        text =
            bl_pool_printf(test_pool(), "%s%d 1:%g 2:%g 4:%g\n", text, row % 3, v[0], v[1], v[2]);
    }
    test_file(name, text);
}

Test(device_ranks, every_topology_mixes_as_in_one_process)
{
    test_file("links.txt", "a b\nb c\nc d\nd e\ne f\nf g\ng a\nb f\n");
    expect_alike_on(
        3, 1e-12,
        RUN "problem: {name: quadratic, p: 2, q: 3}\n"
            "sweep: {network.drop: [0, 0.3]}\n"
            "solver:\n"
            "- {name: adasdbo+, network: {agents: 14}, sweep: {network.topology: [ring, ladder,\n"
            "     exponential, small-world, random-regular, star, complete]}}\n"
            "- {name: adasdbo+, network: {topology: torus, agents: 48, rows: 16}}\n"
            "- {name: adasdbo+, network: {topology: edges, file: links.txt}}\n");
}

Test(device_ranks, a_rank_with_one_agent_tells_its_own_oracles_from_the_mean)
{
    expect_alike_on(3, 1e-12,
                    RUN "problem: quadratic\n"
                        "sweep: {network.agents: [3, 4]}\n"
                        "solver:\n"
                        "- {name: adasdbo, sweep: {network.topology: [ring, star, complete]}}\n"
                        "- soba\n"
                        "- {name: sldbo, problem: {name: synthetic-logistic, p: 3, rows: 25}}\n"
                        "- {name: soba, problem: {name: synthetic-logistic, p: 3, rows: 25}}\n");
}

Test(device_ranks, every_decentralized_solver_takes_the_same_rounds)
{
    expect_alike_on(2, 1e-12,
                    RUN "problem: {name: quadratic, p: 2, q: 3}\n"
                        "network: {agents: 11}\n"
                        "solver: [adasdbo, sldbo, dbo, ma-dsbo, mdbo, d-soba,\n"
                        "  {name: sparkle, sweep: {solver.scheme: [ed, extra, gt]}}]\n");
}

#define LINEAR(problem)                                                                  \
    RUN "problem: {data: rows.svm, test: test.svm, " problem "}\nnetwork: {agents: 5}\n" \
        "solver: [{name: adasdbo, batch: 2}, {name: fsla, batch: 2},\n"                  \
        "  {name: f2ba+, outer_step: 1, inner_step: 0.1, inner_steps: 2, penalty: 9},\n" \
        "  {name: itd, outer_step: 1, inner_step: 0.1, inner_steps: 2}]\n"

/* The rows do not divide evenly, and there are fewer test rows than ranks. */
static void expect_alike_on_rows(const char *config)
{
    write_rows("rows.svm", 47);
    write_rows("test.svm", 2);
    expect_alike_on(3, 1e-12, config);
}

Test(device_ranks, penalties_have_the_same_means_and_scores)
{
    expect_alike_on_rows(LINEAR("name: regularize"));
}

Test(device_ranks, row_weights_have_the_same_means_and_scores)
{
    expect_alike_on_rows(LINEAR("name: data-cleaning, corrupt: 0.3"));
}

Test(device_ranks, solved_metrics_concern_all_agents)
{
    expect_alike_on(2, 1e-12,
                    "run: {steps: 2, precision: double}\n"
                    "problem: {name: synthetic-logistic, p: 3, rows: 23}\n"
                    "network: {agents: 3}\nsolver: adasdbo\n");
    cr_expect(strstr(file_text("several/summary.json", NULL), "solved_test_accuracy"));
}

#define TASK(a) "[[[" #a ", 1], [-1, " #a "]]]"
#define TASKS "[" TASK(0.1) "," TASK(0.7) "," TASK(-2) "]"

Test(device_ranks, a_problem_that_does_not_pool_is_averaged)
{
    expect_alike_on(2, 1e-12,
                    RUN "problem: {name: meta-learning, ways: 2, hidden: 2, given: {\n"
                        "  x0: [0.1, -0.2, 0.3, 0.4, -0.5, 0.6],\n"
                        "  support: " TASKS ", query: " TASKS ", test: " TASKS "}}\n"
                        "network: {agents: 3}\nsolver: [adasdbo, soba]\n");
}

Test(device_ranks, long_rows_cross_in_single_precision)
{
    expect_alike_on(2, 1e-5,
                    "run: {steps: 2, precision: single, solve: never}\n"
                    "problem: {name: synthetic-logistic, p: 17000, rows: 8, r: 0.01}\n"
                    "network: {agents: 4}\nsolver: adasdbo\n");
}

#define STUDY(steps)                                                               \
    "run: {steps: " #steps ", record_every: 2, precision: double, solve: never}\n" \
    "problem: {name: synthetic-logistic, p: 3, rows: 20}\n"                        \
    "network: {agents: 3, drop: 0.3}\n"                                            \
    "solver: [{name: adasdbo+, batch: 2}, {name: fsla, batch: 2}]\n"

Test(device_ranks, a_checkpoint_opens_with_any_number_of_ranks)
{
    must_run(3, basename(test_file("c.yaml", STUDY(1))), "parts");
    must_run(1, basename(test_file("c.yaml", STUDY(2))), "parts");
    must_run(2, basename(test_file("c.yaml", STUDY(3))), "parts");
    must_run(3, basename(test_file("c.yaml", STUDY(5))), "parts");
    must_run(3, "c.yaml", "parts");
    must_run(1, "c.yaml", "whole");
    expect_alike("whole", "parts", 1e-12);

    test_file("parts/runs/1-adasdbo+/checkpoint", "no checkpoint");
    const bl_error err = run_on_threads(3, basename(test_file("c.yaml", STUDY(6))), "parts");
    cr_expect(strstr(err.message, "damaged"), "%s", err.message);
}

/* D-SOBA without its moving average. It keeps v and room for the directions. */
typedef struct {
    double *v, *d[3], *mean_square;
} plain_state;

static bl_status plain_step(bl_user_solver *s, bl_error *err)
{
    (void)err;
    const plain_state *own = s->self;
    double *const b[] = {s->x, s->y, own->v};
    s->calls->directions(s, s->x, s->y, own->v, own->d[0], own->d[1], own->d[2]);
    for (int k = 0; k < 3; k++) {
        const int64_t length = k ? s->y_length : s->x_length;
        for (int64_t i = 0; i < s->rows * length; i++)
            b[k][i] -= 0.1 * own->d[k][i];
        s->calls->gossip(s, b[k], length);
    }
    *own->mean_square = 0;
    s->converged = true;
    for (int64_t row = 0; row < s->rows; row++) {
        *own->mean_square += pow(s->y[row * s->y_length], 2) / (double)s->rows;
        s->converged &= fabs(own->d[0][row * s->x_length]) < 1e-3;
    }
    return BL_OK;
}

static bl_status open_plain(bl_user_solver *s, bl_error *err)
{
    (void)err;
    plain_state *own = s->self = malloc(sizeof *own);
    const int64_t xs = s->rows * s->x_length, ys = s->rows * s->y_length;
    *own = (plain_state){
        s->calls->keep(s, "v", ys),
        {s->calls->keep(s, "dx", xs), s->calls->keep(s, "dy", ys), s->calls->keep(s, "dv", ys)},
        s->calls->publish(s, "mean_square")};
    s->step = plain_step;
    s->close = free;
    return BL_OK;
}

static bl_error run_plain(bool local, int ranks, int steps, const char *out)
{
    const bl_plugin plugin = {BL_API_VERSION,        "plain",       "", .open_solver = open_plain,
                              .decentralized = true, .local = local};
    test_file("c.yaml", bl_pool_printf(test_pool(),
                                       "{problem: quadratic, solver: plain,"
                                       " network: {agents: 5}, run: {steps: %d}}",
                                       steps));
    return run_on_threads_with(&plugin, ranks, "c.yaml", out);
}

Test(device_ranks, a_plug_in_is_split_if_it_says_that_its_agents_are_local)
{
    cr_expect(strstr(run_plain(false, 2, 1, "refused").message, "`local`"));
    for (int part = 1; part <= 4; part++) {
        const bl_error err = run_plain(true, 1 + part % 3, 2 * part, "parts");
        cr_assert_eq(err.status, BL_OK, "%s", err.message);
    }
    cr_assert_eq(run_plain(false, 1, 8, "whole").status, BL_OK);
    expect_alike("whole", "parts", 1e-12);
}

Test(device_ranks, one_agent_that_diverges_stops_all_ranks_at_the_same_step)
{
    expect_alike_on(2, 1e-12,
                    "problem: {name: quadratic, given: {A: [[[1]], [[1e15]]], B: [[[1]], [[1]]],\n"
                    "  b: [[0], [1]], c: [[1], [1]], d: [[0], [0]]}}\n"
                    "run: {steps: 50}\nnetwork: {agents: 2, drop: 0.999}\n"
                    "solver: {name: d-soba, step_size: 0.01}\n");
    cr_expect(strstr(file_text("several/summary.json", NULL), "diverged"));
}

Test(device_ranks, a_run_that_cannot_be_split_is_refused_and_spares_the_others)
{
    test_file("c.yaml", RUN "problem: quadratic\nsolver: sldbo\n"
                            "sweep: {network.agents: [3, 2, 4]}\n");
    bl_error err = run_on_threads(3, "c.yaml", "out");
    cr_expect(strstr(err.message, "3 ranks needs an agent, but network.agents is 2"), "%s",
              err.message);
    json_t *runs = summary_runs("out");
    cr_expect_str_eq(text_of(runs, 1, "status"), "failed");
    cr_expect_str_eq(text_of(runs, 2, "status"), "finished");
    json_decref(runs);

    test_file("c.yaml", RUN "problem: stackelberg\nsolver: soba\n");
    err = run_on_threads(2, "c.yaml", "other");
    cr_expect(strstr(err.message, "stackelberg has one agent"), "%s", err.message);
}
