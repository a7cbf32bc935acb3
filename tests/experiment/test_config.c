#include "experiment/config.h"
#include "support/files.h"

static bl_config config;

static bl_status read_text(const char *text, const char *assignment, bl_error *err)
{
    bl_node *root;
    BL_TRY(bl_node_parse(test_pool(), text, strlen(text), "c.yaml", NULL, &root, err));
    if (assignment)
        BL_TRY(bl_config_set(test_pool(), &root, assignment, "--set", err));
    return bl_config_read(test_pool(), root, &config, err);
}

static bl_spec spec_of(const bl_config *of, int64_t index)
{
    bl_spec spec = {0};
    MUST(bl_config_spec(test_pool(), of, index, &spec, &err));
    return spec;
}

static double setting(int64_t index, const char *section, const char *key)
{
    const bl_spec spec = spec_of(&config, index);
    return number_at(node_at(bl_spec_resolved(test_pool(), &spec), section), key);
}

static const char study[] = "problem: {name: quadratic, p: 3}\n"
                            "solver:\n"
                            "  - sldbo\n"
                            "  - {name: f2ba, problem: {q: 9}, run: {steps: 7},\n"
                            "     sweep: {solver.penalty: [10, 20, 30]}}\n"
                            "  - {name: sldbo, sweep: {}}\n"
                            "run: {steps: 5}\n"
                            "sweep: {solver.step_size: [0.1, 0.2], run.seed: [4, 5]}\n";

Test(config, each_solver_gets_the_part_of_the_sweep_that_applies_to_it)
{
    MUST(read_text(study, NULL, &err));
    cr_assert_eq(config.runs, 2 * 2 + 2 * 3 + 1);
    cr_expect(setting(1, "solver", "step_size") == 0.1 && setting(1, "run", "seed") == 5);
    cr_expect(setting(2, "solver", "step_size") == 0.2 && setting(2, "run", "seed") == 4);
    cr_expect(setting(9, "solver", "penalty") == 30 && setting(9, "run", "seed") == 5);
    cr_expect(setting(9, "problem", "p") == 3 && setting(9, "problem", "q") == 9);
    cr_expect(setting(9, "run", "steps") == 7 && setting(10, "run", "steps") == 5);
    cr_expect_str_eq(spec_of(&config, 10).label, "sldbo (2)");
    cr_expect_eq(spec_of(&config, 1).data_seed, 5);
}

Test(config, set_beats_overrides_and_sweeps)
{
    MUST(read_text(study, "run.steps=2", &err));
    cr_expect_eq(setting(9, "run", "steps"), 2);
    MUST(read_text(study, "solver.penalty=1e3", &err));
    cr_expect_eq(config.runs, 4 + 2 + 1);
    cr_expect_eq(setting(5, "solver", "penalty"), 1000);
    MUST(read_text(study, "sweep.run.seed=[1, 2, 3]", &err));
    cr_expect_eq(config.runs, 6 + 9 + 1);
    MUST(read_text(study, "sweep={}", &err));
    cr_expect_eq(config.runs, 3);
    MUST(read_text(study, "solver.label=a #b *c", &err));
    cr_expect_str_eq(spec_of(&config, 0).label, "a #b *c");
    MUST(read_text(study, "problem.seed=8", &err));
    cr_expect_eq(spec_of(&config, 1).data_seed, 8);
    EXPECT_FAILURE("--set: no listed solver has the option 'penalti'. Did you mean 'penalty'?",
                   read_text(study, "solver.penalti=1", &err));
    EXPECT_FAILURE("Did you mean 'run'?", read_text(study, "rnu.steps=1", &err));
    EXPECT_FAILURE("KEY=VALUE", read_text(study, "run.steps", &err));
}

Test(config, ranges_are_logarithmic_or_whole)
{
    const char *base = "{problem: quadratic, solver: sldbo}";
    MUST(read_text(base, "sweep.solver.step_size={from: 1e-3, to: 100, count: 6}", &err));
    const double steps[] = {0.001, 0.01, 0.1, 1, 10, 100};
    cr_assert_eq(config.runs, 6);
    for (int i = 0; i < 6; i++)
        cr_expect_eq(setting(i, "solver", "step_size"), steps[i]);
    MUST(read_text(base, "sweep.run.seed={from: 3, to: 7}", &err));
    cr_expect(config.runs == 5 && setting(4, "run", "seed") == 7);
    MUST(read_text(base, "sweep.network.agents={from: 1, to: 10, count: 3}", &err));
    cr_expect_eq(setting(1, "network", "agents"), 3);
    EXPECT_FAILURE("above 0",
                   read_text(base, "sweep.problem.het={from: 0, to: 1, count: 3}", &err));
}

Test(config, every_run_is_checked_before_any_work)
{
    EXPECT_FAILURE("c.yaml:5: step_size of sldbo must be a number above 0, not '-1'",
                   read_text("problem: quadratic\nsolver: sldbo\nsweep:\n  solver.step_size: [1,\n"
                             "    -1]",
                             NULL, &err));
    EXPECT_FAILURE(
        "no listed solver has the option 'penalty'",
        read_text("{problem: quadratic, solver: sldbo, sweep: {solver.penalty: [1]}}", NULL, &err));
    EXPECT_FAILURE("100000 runs at most",
                   read_text("{problem: quadratic, solver: sldbo, sweep: {run.seed: {from: 1, to: "
                             "1000}, problem.seed: {from: 1, to: 1000}}}",
                             NULL, &err));
    EXPECT_FAILURE("Did you mean 'solver'?",
                   read_text("{problem: quadratic, solvers: aid}", NULL, &err));
    EXPECT_FAILURE("Did you mean 'quadratic'?",
                   read_text("{problem: quadric, solver: aid}", NULL, &err));
    EXPECT_FAILURE("no 'problem' section", read_text("solver: aid", NULL, &err));
    EXPECT_FAILURE("needs a name", read_text("{problem: quadratic, solver: [[aid]]}", NULL, &err));
    EXPECT_FAILURE("'steps' needs its section", read_text(study, "steps=3", &err));
    EXPECT_FAILURE("empty", read_text("# nothing\n", NULL, &err));
}

static void expect_same_runs_when_resolved(void)
{
    const bl_config given = config;
    bl_node *resolved = NULL;
    MUST(bl_config_resolved(test_pool(), &given, &resolved, &err));
    MUST(read_text(bl_node_yaml(test_pool(), resolved), NULL, &err));
    cr_assert_eq(config.runs, given.runs);
    for (int64_t index = 0; index < config.runs; index++) {
        const bl_spec a = spec_of(&given, index), b = spec_of(&config, index);
        cr_expect(
            bl_node_equal(bl_spec_resolved(test_pool(), &a), bl_spec_resolved(test_pool(), &b)));
    }
}

Test(config, the_resolved_config_gives_the_same_runs)
{
    MUST(read_text(study, NULL, &err));
    expect_same_runs_when_resolved();
    MUST(read_text(study, "sweep.problem.name=[quadratic]", &err));
    expect_same_runs_when_resolved();
    for (const bl_shipped_config *shipped = bl_shipped_configs; shipped->name; shipped++) {
        MUST(read_text(shipped->text, NULL, &err));
        expect_same_runs_when_resolved();
    }
}
