#include "core/clock.h"
#include "core/output.h"
#include "math/random.h"
#include "support/command.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define STUDY                                                          \
    "problem: {name: synthetic-logistic, p: 5, rows: 80}\nplots: []\n" \
    "network: {agents: 4, drop: 0.1}\nrun: {steps: 45, record_every: 10}\n"
#define ENDLESS "run c.yaml --out out --set run.steps=1e12 --set run.record_every=1000"

static void expect_same_results(const char *folder, const char *other)
{
    json_t *runs = summary_runs(folder), *others = summary_runs(other);
    cr_assert(json_array_size(runs) > 0 && json_array_size(runs) == json_array_size(others));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *id = text_of(runs, i, "id");
        const char *a = bl_pool_printf(test_pool(), "%s/runs/%s", folder, id);
        const char *b = bl_pool_printf(test_pool(), "%s/runs/%s", other, id);
        cr_expect_str_eq(text_of(runs, i, "status"), text_of(others, i, "status"));
        cr_expect(strcmp(timeless_trace(a), timeless_trace(b)) == 0, "the traces of %s differ", id);
        size_t size;
        const char *x = file_text(bl_path_in(a, "x.npy").text, &size);
        cr_expect(memcmp(x, file_text(bl_path_in(b, "x.npy").text, NULL), size) == 0, "%s", id);
    }
    json_decref(runs);
    json_decref(others);
}

Test(resume, extends_a_finished_run_as_if_it_had_never_stopped)
{
    test_file("c.yaml", STUDY "solver: [adasdbo, f2ba]\n");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --resume"));
    EXPECT_EXIT(0, "already finished", bilevel("run c.yaml --resume"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --resume --set run.steps=72"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out whole --set run.steps=72"));
    expect_same_results("whole", "results/c");
    EXPECT_EXIT(2, "more than run.steps", bilevel("run c.yaml --resume"));
}

Test(resume, a_signal_leaves_a_checkpoint_and_exits_with_130, .timeout = 120)
{
    test_file("c.yaml", STUDY "solver: adasdbo\n");
    const int signals[] = {SIGINT, SIGTERM};
    json_int_t steps = 0;
    for (int i = 0; i < 2; i++) {
        const command running = start_bilevel(ENDLESS " --resume", 0);
        await_file("out/runs/1-adasdbo/trace.csv.partial");
        EXPECT_EXIT(2, "another run is using out", bilevel("run c.yaml --out out --overwrite"));
        kill(running.pid, signals[i]);
        EXPECT_EXIT(130, "--resume", wait_for(running));
        json_t *runs = summary_runs("out");
        cr_expect_str_eq(text_of(runs, 0, "status"), "interrupted");
        steps = json_integer_value(json_object_get(json_array_get(runs, 0), "steps"));
        json_decref(runs);
    }
    EXPECT_EXIT(0, "", bilevel(ENDLESS " --resume --set run.steps=%lld", steps + 50));
    EXPECT_EXIT(0, "", bilevel(ENDLESS " --out whole --set run.steps=%lld", steps + 50));
    expect_same_results("whole", "out");
}

Test(resume, a_signal_cuts_a_warm_up_short_and_saves_none_of_it, .timeout = 120)
{
    test_file("c.yaml", "{problem: quadratic, solver: {name: aid, warmup_steps: 1000000000000}}");
    const command running = start_bilevel("run c.yaml --out out", 0);
    await_file("out/runs/1-aid/trace.csv.partial");
    kill(running.pid, SIGTERM);
    EXPECT_EXIT(130, "--resume", wait_for(running));
    cr_expect(!test_exists("out/runs/1-aid/checkpoint"));
}

Test(resume, refuses_a_changed_config_data_or_graph_by_name)
{
    test_file("rows.svm", "1 1:1\n2 1:-1\n1 1:2\n2 2:-1\n1 2:3\n2 1:-2\n1 2:2\n2 2:1\n");
    test_file("links.txt", "0 1\n1 2\n");
    test_file("c.yaml", "{problem: {name: regularize, data: rows.svm}, solver: sldbo, plots: [],"
                        " network: {topology: edges, file: links.txt}, run: {steps: 5}}");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out"));
    const char *summary = file_text("out/summary.json", NULL);
    EXPECT_EXIT(2, "run.seed has changed from 1 to 2",
                bilevel("run c.yaml --out out --resume --set run.seed=2"));
    EXPECT_EXIT(2, "solver.name has changed",
                bilevel("run c.yaml --out out --resume --set solver=soba"));
    EXPECT_EXIT(2, "from 1 runs to 2",
                bilevel("run c.yaml --out out --resume --set sweep.run.seed=[1,2]"));
    test_file("links.txt", "0 1\n0 2\n");
    EXPECT_EXIT(2, "network.file", bilevel("run c.yaml --out out --resume"));
    test_file("rows.svm", "1 1:1\n2 1:-1\n1 1:2\n2 2:-1\n1 2:3\n2 1:-2\n1 2:2\n2 2:7\n");
    EXPECT_EXIT(2, "the data has changed",
                bilevel("run c.yaml --out out --resume --set run.steps=9"));
    cr_expect_str_eq(file_text("out/summary.json", NULL), summary);
}

Test(resume, a_full_disk_or_damage_leaves_earlier_results_whole)
{
    test_file("c.yaml", STUDY "solver: adasdbo\n");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out"));
    const char *trace = file_text("out/runs/1-adasdbo/trace.csv", NULL);
    const char *more = "run c.yaml --out out --resume --set run.steps=2000";
    EXPECT_EXIT(1, "cannot write out/runs/1-adasdbo/trace.csv",
                wait_for(start_bilevel(more, 20000)));
    EXPECT_EXIT(1, "cannot write out/", wait_for(start_bilevel(more, 300)));
    cr_expect_str_eq(file_text("out/runs/1-adasdbo/trace.csv", NULL), trace);
    json_t *runs = summary_runs("out");
    cr_expect_str_eq(text_of(runs, 0, "status"), "finished");
    json_decref(runs);

    EXPECT_EXIT(0, "", bilevel("%s", more));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out whole --set run.steps=2000"));
    test_file("out/runs/1-adasdbo/checkpoint", "something else");
    EXPECT_EXIT(2, "checkpoint: it is damaged", bilevel("%s", more));
    expect_same_results("whole", "out");

    test_file("whole/runs/1-adasdbo/trace.csv", trace);
    EXPECT_EXIT(2, "trace.csv is missing or cut short",
                bilevel("run c.yaml --out whole --resume --set run.steps=3000"));
}

static bool has_a_run_under_way(void)
{
    glob_t found;
    const bl_path pattern = bl_path_in(test_folder(), "out/runs/*/trace.csv.partial");
    const bool any = glob(pattern.text, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* Kills the study at random moments, and starts it over whenever it gets through. Only the kills
 * that find a run under way are counted. */
static void survive_kills(const char *solvers, int steps, int kills)
{
    test_file("c.yaml", bl_pool_printf(test_pool(), STUDY "solver: [%s]\n", solvers));
    const char *flags = bl_pool_printf(
        test_pool(), "--set run.steps=%d --set run.checkpoint_every=0.001 --quiet", steps);
    const double start = bl_now();
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out whole --overwrite %s", flags));
    const double duration = bl_now() - start;
    const char *resume = bl_pool_printf(test_pool(), "run c.yaml --out out --resume %s", flags);
    for (uint64_t turn = 0, through = 0; kills > 0 || !through; turn++) {
        const command running = start_bilevel(resume, 0);
        if (kills > 0) {
            usleep((useconds_t)(1e6 * duration * bl_random_uniform((bl_stream){1}, turn, 0) * 0.7));
            kill(running.pid, SIGKILL);
        }
        const command_result result = wait_for(running);
        cr_assert(result.status == 0 || result.status == 128 + SIGKILL, "%s", result.err);
        kills -= has_a_run_under_way();
        through = result.status == 0;
        if (through) {
            expect_same_results("whole", "out");
            MUST(bl_remove_tree(bl_path_in(test_folder(), "out").text, &err));
        }
    }
}

/* With BILEVEL_KILLS=N, each family is killed N times on its own. */
Test(resume, kill_9_at_any_moment_changes_no_bit)
{
    static const char *const families[] = {
        "f2ba+",    "{name: accf2ba+, perturbation: 0.01, restart_radius: 0.1}",
        "aid",      "itd",
        "f2sa",     "stocbio",
        "saba",     "newton",
        "fsla",     "{name: adasdbo, batch: 4}",
        "adasdbo+", "sparkle",
        "ma-dsbo"};
    const char *kills = getenv("BILEVEL_KILLS"), *all = "soba";
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        all = bl_pool_printf(test_pool(), "%s, %s", all, families[i]);
        if (kills)
            survive_kills(families[i], 1000, (int)strtol(kills, NULL, 10));
    }
    survive_kills(all, 150, 8);
}

Test(resume, takes_a_new_label)
{
    test_file("c.yaml", STUDY "solver: adasdbo\n");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out"));
    EXPECT_EXIT(0, "already", bilevel("run c.yaml --out out --resume --set solver.label=Ours"));
    json_t *runs = summary_runs("out");
    cr_expect_str_eq(text_of(runs, 0, "label"), "Ours");
    json_decref(runs);
}

Test(resume, keeps_the_runs_of_a_folder_that_has_lost_its_config)
{
    test_file("c.yaml", STUDY "solver: [adasdbo, soba]\n");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out"));
    unlink(bl_path_in(test_folder(), "out/config.yaml").text);
    EXPECT_EXIT(2, "config.yaml", bilevel("run c.yaml --out out --resume --set solver=sldbo"));
    cr_expect(test_exists("out/runs/2-soba/x.npy"));
}

/* Nothing waits for the first run to reach the disk, so a loss of power could leave its files
 * empty. */
Test(resume, a_brief_run_counts_only_once_it_is_on_the_disk, .timeout = 120)
{
    test_file("c.yaml", STUDY "solver: [soba, {name: adasdbo, run: {steps: 1e12, max_seconds: 100},"
                              " sweep: {run.seed: {from: 1, to: 9}}}]\n");
    const command running = start_bilevel("run c.yaml --out out --threads 1", 0);
    await_file("out/runs/02-adasdbo/trace.csv.partial");
    kill(running.pid, SIGKILL);
    wait_for(running);
    cr_expect_not(test_exists("out/runs/01-soba/checkpoint"));
    test_file("out/runs/01-soba/checkpoint.partial", "");
    test_file("out/runs/01-soba/x.npy.partial", "");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out --resume --set run.steps=45"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out whole --set run.steps=45"));
    expect_same_results("whole", "out");
}

Test(resume, refuses_a_budget_below_what_is_spent)
{
    test_file("c.yaml", "{problem: quadratic, solver: soba, run: {max_calls: 101}, plots: []}");
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out out"));
    EXPECT_EXIT(0, "already", bilevel("run c.yaml --out out --resume"));
    EXPECT_EXIT(2, "more than run.max_calls",
                bilevel("run c.yaml --out out --resume --set run.max_calls=50"));
}
