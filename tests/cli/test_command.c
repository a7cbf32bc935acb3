#include "support/command.h"

#include <stdlib.h>
#include <zlib.h>

TestSuite(command, .timeout = 120);

#define QUICK "problem: quadratic\nnetwork: {agents: 4}\nrun: {steps: 20}\nplots: []\n"
#define ROWS "1 1:1 2:0.5\n2 1:-1 3:1\n1 1:2\n2 2:-1 3:2\n1 1:1 3:-1\n2 1:-2\n1 2:2\n2 3:1\n"

Test(command, usage_mistakes_exit_with_2_and_a_hint)
{
    EXPECT_EXIT(2, "Did you mean 'run'?", bilevel("rnu x"));
    EXPECT_EXIT(2, "unknown flag '--overwrote'. Did you mean '--overwrite'?",
                bilevel("run x --overwrote"));
    EXPECT_EXIT(2, "--out needs a value", bilevel("run x --out"));
    EXPECT_EXIT(2, "usage: bilevel run CONFIG", bilevel("run"));
    EXPECT_EXIT(2, "--threads must be", bilevel("run x --threads 0"));
    EXPECT_EXIT(2, "--shard takes I/K", bilevel("run x --shard 0/2"));
    EXPECT_EXIT(2, "Did you mean 'mnist'?", bilevel("run minst"));
    EXPECT_EXIT(2, "cannot open no.yaml", bilevel("run no.yaml"));
    EXPECT_EXIT(2, "--device: device of run must be auto, cpu or cuda",
                bilevel("run mnist --device gpu"));
    EXPECT_EXIT(2, "Did you mean 'cifar10'?", bilevel("data cifar"));
    EXPECT_EXIT(2, "Did you mean 'f2ba'?", bilevel("list f2bb"));
    cr_expect_not(test_exists("results"));
}

Test(command, help_and_lists_go_to_standard_output)
{
    cr_expect_str_eq(bilevel("--version").out, "bilevel " BL_VERSION "\n");
    cr_expect(strstr(bilevel("--help").out, "bilevel check CONFIG"));
    cr_expect(strstr(bilevel("run --help").out, "--shard I/K"));
    cr_expect(strstr(bilevel("list").out, "adasdbo+"));
    cr_expect(strstr(bilevel("list f2ba").out, "warmup_steps: 0"));
    cr_expect(strstr(bilevel("data").out, "fashion-mnist"));
}

Test(command, a_bad_config_is_refused_by_file_and_line)
{
    test_file("key.yaml", QUICK "solver: {name: sldbo, step_sise: 1}\n");
    EXPECT_EXIT(2, "key.yaml:5: sldbo has no option 'step_sise'. Did you mean 'step_size'?",
                bilevel("run key.yaml"));
    test_file("type.yaml", QUICK "solver: {name: sldbo, step_size: big}\n");
    EXPECT_EXIT(2, "type.yaml:5: step_size of sldbo must be a number", bilevel("run type.yaml"));
}

Test(command, a_missing_cut_or_damaged_archive_is_named)
{
    test_file("c.yaml", "{problem: {name: regularize, data: rows.gz}, solver: aid, plots: []}");
    EXPECT_EXIT(2, "rows.gz", bilevel("run c.yaml --out out"));

    gzFile packed = gzopen(test_file("rows.gz", ""), "wb0");
    gzputs(packed, ROWS);
    gzclose(packed);
    EXPECT_EXIT(0, "", bilevel("run c.yaml --set run.steps=1"));
    size_t size;
    char *bytes = file_text("rows.gz", &size);
    test_bytes("rows.gz", bytes, size - 12);
    EXPECT_EXIT(2, "rows.gz", bilevel("run c.yaml --out out"));
    *(char *)memmem(bytes, size, "5\n", 2) = '6';
    test_bytes("rows.gz", bytes, size);
    EXPECT_EXIT(2, "rows.gz", bilevel("run c.yaml --out out"));
    cr_expect_not(test_exists("out"));
}

Test(command, a_job_too_large_says_how_many_bytes_it_needs)
{
    test_file("c.yaml", "{problem: {name: quadratic, p: 2048, q: 2048}, solver: sldbo,"
                        " network: {agents: 100000}}");
    EXPECT_EXIT(2, " bytes", bilevel("run c.yaml --out out"));
    cr_expect_not(test_exists("out"));
}

Test(command, cuda_without_a_gpu_is_an_error)
{
    test_file("c.yaml", QUICK "solver: sldbo\n");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    cr_expect_eq(bilevel("run c.yaml --device cuda").status, 2);
    EXPECT_EXIT(0, "on cpu", bilevel("run c.yaml"));
}

Test(command, divergence_is_a_result_unless_every_run_diverges)
{
    test_file("c.yaml", QUICK "solver: sldbo\nsweep: {solver.step_size: [1e200, 0.1]}\n");
    EXPECT_EXIT(0, "diverged", bilevel("run c.yaml --out some"));
    json_t *runs = summary_runs("some");
    cr_expect_str_eq(text_of(runs, 0, "status"), "diverged");
    cr_expect(strstr(text_of(runs, 0, "reason"), "by step 1 "));
    cr_expect(json_is_null(
        json_object_get(json_object_get(json_array_get(runs, 0), "metrics"), "norm_y")));
    cr_expect_str_eq(text_of(runs, 1, "status"), "finished");
    json_decref(runs);
    EXPECT_EXIT(1, "the run diverged", bilevel("run c.yaml --set solver.step_size=100 --quiet"));
}

Test(command, a_pairing_that_is_refused_spares_the_other_runs)
{
    test_file("c.yaml", QUICK "solver: [sldbo, {name: sldbo, batch: 4}, soba]\n");
    EXPECT_EXIT(2, "none to draw", bilevel("run c.yaml --out out"));
    json_t *runs = summary_runs("out");
    cr_expect_str_eq(text_of(runs, 1, "status"), "failed");
    cr_expect_str_eq(text_of(runs, 2, "status"), "finished");
    json_decref(runs);
}

Test(command, the_stored_config_gives_the_same_numbers_from_any_folder)
{
    test_file("study/rows.svm", ROWS);
    test_file("study/c.yaml", "{problem: {name: regularize, data: rows.svm}, solver: aid,"
                              " run: {steps: 3}, plots: []}");
    const command_result first = bilevel("run study/c.yaml --quiet");
    cr_expect(first.status == 0 && strstr(first.out, "aid") && !*first.err, "%s", first.err);
    EXPECT_EXIT(0, "", bilevel("run results/c/config.yaml --out again"));
    cr_expect_str_eq(timeless_trace("results/c/runs/1-aid"), timeless_trace("again/runs/1-aid"));
    size_t size;
    const char *y = file_text("again/runs/1-aid/y.npy", &size);
    cr_expect(size == 128 + 3 * 2 * sizeof(double) && strstr(y + 10, "'shape': (3, 2)"));
}

Test(command, nothing_is_overwritten_unasked)
{
    test_file("c.yaml", QUICK "solver: [sldbo, soba]\n");
    EXPECT_EXIT(0, "", bilevel("run c.yaml"));
    EXPECT_EXIT(0, "results/c-2", bilevel("run c.yaml"));
    test_file("results/c/mine.txt", "mine");
    EXPECT_EXIT(2, "already holds results", bilevel("run c.yaml --out results/c"));
    EXPECT_EXIT(2, "absent",
                bilevel("run c.yaml --out results/c --overwrite --set network.topology=edges"
                        " --set network.file=absent"));
    cr_expect(test_exists("results/c/runs/2-soba/x.npy"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out results/c --overwrite --set solver=sldbo"));
    cr_expect(!test_exists("results/c/runs/2-soba") && test_exists("results/c/mine.txt"));

    EXPECT_EXIT(0, "", bilevel("plot results/c --set plots=[{y:\tx_error}]"));
    test_file("results/c/figures/mine.gp", "plot x");
    test_file("results/c/rows.csv", "mine");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out results/c --overwrite"));
    cr_expect(test_exists("results/c/figures/mine.gp") && test_exists("results/c/rows.csv"));
    cr_expect_not(test_exists("results/c/figures/x_error-step.pdf"));

    test_file("paper/figures/one.svg", "mine");
    EXPECT_EXIT(2, "not a results folder", bilevel("run c.yaml --out paper --overwrite"));
    EXPECT_EXIT(2, "not a results folder", bilevel("run c.yaml --out paper --resume"));
    cr_expect(test_exists("paper/figures/one.svg"));
}

Test(command, a_run_is_the_same_alone_in_a_sweep_and_in_a_shard)
{
    test_file("c.yaml",
              "{problem: {name: synthetic-logistic, p: 6, rows: 200}, network: {agents: 4},"
              " solver: {name: adasdbo, batch: 5}, run: {steps: 30}, plots: [],"
              " sweep: {solver.step_size: [1, 2], run.seed: [1, 2, 3]}}");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out all --threads 2"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out one --set solver.step_size=2 --set run.seed=2"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out slice --shard 2/3 --threads 1"));
    const char *wanted = timeless_trace("one/runs/1-adasdbo");
    cr_expect_str_eq(timeless_trace("all/runs/5-adasdbo"), wanted);
    cr_expect_str_eq(timeless_trace("slice/runs/5-adasdbo"), wanted);
    cr_expect_str_neq(timeless_trace("all/runs/4-adasdbo"), wanted);
    json_t *runs = summary_runs("slice");
    cr_expect_eq(json_array_size(runs), 2);
    json_decref(runs);
}

#ifndef __SANITIZE_ADDRESS__ /* which holds freed memory back */
Test(command, memory_does_not_grow_with_the_steps)
{
    test_file("c.yaml", QUICK "solver: sldbo\n");
    const command_result few = bilevel("run c.yaml --set run.record_every=1 --set run.steps=100");
    const command_result many =
        bilevel("run c.yaml --set run.record_every=1 --set run.steps=50000");
    cr_assert(few.status == 0 && many.status == 0);
    cr_expect_lt(many.peak_kilobytes, few.peak_kilobytes + 2000, "%ld kB, then %ld kB",
                 few.peak_kilobytes, many.peak_kilobytes);
}
#endif

Test(command, check_passes_on_a_built_in_problem)
{
    test_file("c.yaml", "{problem: {name: synthetic-logistic, p: 6, rows: 200}, solver: aid}");
    const command_result result = bilevel("check c.yaml");
    cr_expect_eq(result.status, 0, "%s", result.out);
    cr_expect(strstr(result.out, "differences of gy") && strstr(result.out, "cpu double"));
}
