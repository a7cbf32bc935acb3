/* The command under Open MPI's launcher, on this machine's loopback alone. */
#include "core/module.h"
#include "support/ranks.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void prepare_launcher(void)
{
    bl_path module;
    if (!bl_find_module("libbilevel-mpi.so", &module) ||
        !strstr(wait_for(start_program("mpirun --version", 0)).out, "Open MPI")) {
        fputs("skipped: this test needs Open MPI, and a build with it\n", stderr);
        cr_skip_test("no Open MPI");
    }
    static const char *const settings[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_oob_tcp_if_include", "lo"},
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
        {"LSAN_OPTIONS", "detect_leaks=0"}, /* Open MPI's own; test_split.c looks for ours */
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
}

TestSuite(mpirun, .init = prepare_launcher, .timeout = 120);

static command_result launch(const char *line)
{
    return wait_for(start_program(line, 0));
}

static int occurrences(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

#define STUDY                                                          \
    "problem: {name: synthetic-logistic, p: 5, rows: 83}\nplots: []\n" \
    "network: {agents: 20}\nrun: {steps: 10, record_every: 5, precision: double, solve: never}\n"

/* The rows of the last run are longer than one message. */
Test(mpirun, one_two_and_three_ranks_give_the_same_results)
{
    test_file("c.yaml", STUDY "solver:\n"
                              "- {name: adasdbo, run: {solve: final}}\n"
                              "- {name: sldbo, network: {topology: star}}\n"
                              "- {name: sparkle, batch: 2, network: {topology: torus, drop: 0.2}}\n"
                              "- soba\n"
                              "- {name: d-soba, problem: {p: 9000, rows: 20, r: 0.01}}\n");
    EXPECT_EXIT(0, "", launch("mpirun -n 1 @ run c.yaml --out one"));
    EXPECT_EXIT(0, "over 2 ranks", launch("mpirun -n 2 @ run c.yaml --out two"));
    const command_result three = launch("mpirun -n 3 @ run c.yaml --out three");
    EXPECT_EXIT(0, "over 3 ranks", three);
    cr_expect_eq(occurrences(three.err, "Report: "), 1);
    cr_expect_eq(occurrences(three.out, "sparkle"), 1);
    expect_alike("one", "two", 1e-12);
    expect_alike("one", "three", 1e-12);
}

Test(mpirun, a_refusal_is_printed_once_and_names_its_rank)
{
    test_file("c.yaml", STUDY "solver: adasdbo\n");
    const command_result all = launch("mpirun -n 3 @ run c.yaml --set network.agents=2");
    EXPECT_EXIT(2, "3 ranks needs an agent", all);
    cr_expect_eq(occurrences(all.err, "bilevel: "), 1);
    EXPECT_EXIT(2, "rank 1: cannot open", launch("mpirun -n 1 @ run c.yaml : -n 1 @ run no.yaml"));
    EXPECT_EXIT(2, "rank 1: its config differs",
                launch("mpirun -n 1 @ run c.yaml : -n 1 @ run c.yaml --set run.seed=2"));
}

#define ENDLESS "@ run c.yaml --out out --set run.steps=1e12 --set run.record_every=50"

/* Starts two ranks, and gives their processes once they are taking steps. */
static command start_endless(pid_t ranks[2])
{
    test_file("c.yaml", STUDY "solver: adasdbo\n");
    const command running =
        start_program("mpirun -n 2 " ENDLESS " --set run.checkpoint_every=0.01", 0);
    await_file("out/runs/1-adasdbo/checkpoint");
    FILE *children = fopen(
        bl_pool_printf(test_pool(), "/proc/%d/task/%d/children", running.pid, running.pid), "r");
    char line[64], *rest = line;
    cr_assert(children && fgets(line, sizeof line, children));
    fclose(children);
    for (int rank = 0; rank < 2; rank++) {
        ranks[rank] = (pid_t)strtol(rest, &rest, 10);
        cr_assert_gt(ranks[rank], 1);
    }
    return running;
}

static bool is_running(pid_t pid)
{
    return bl_path_exists(bl_pool_printf(test_pool(), "/proc/%d/exe", pid));
}

Test(mpirun, a_killed_rank_ends_the_others)
{
    pid_t ranks[2];
    const command running = start_endless(ranks);
    kill(ranks[1], SIGKILL);
    cr_expect_neq(wait_for(running).status, 0);
    for (int turn = 0; turn < 1000 && is_running(ranks[0]); turn++)
        usleep(5000);
    cr_expect(!is_running(ranks[0]));
}

Test(mpirun, a_rank_that_fails_within_a_run_ends_the_others)
{
    pid_t ranks[2];
    const command running = start_endless(ranks);
    cr_assert_eq(
        rename(bl_path_in(test_folder(), "out/runs").text, bl_path_in(test_folder(), "moved").text),
        0);
    EXPECT_EXIT(1, "bilevel: rank 0: cannot", wait_for(running));
}

Test(mpirun, a_signal_to_one_rank_saves_a_run_that_other_ranks_resume)
{
    pid_t ranks[2];
    const command running = start_endless(ranks);
    kill(ranks[1], SIGTERM);
    EXPECT_EXIT(130, "--resume", wait_for(running));
    json_t *runs = summary_runs("out");
    cr_expect_str_eq(text_of(runs, 0, "status"), "interrupted");
    const json_int_t steps = json_integer_value(json_object_get(json_array_get(runs, 0), "steps"));
    json_decref(runs);
    const char *rest = bl_pool_printf(test_pool(), ENDLESS " --set run.steps=%lld", steps + 9);
    EXPECT_EXIT(0, "", launch(bl_pool_printf(test_pool(), "mpirun -n 3 %s --resume", rest)));
    EXPECT_EXIT(0, "", launch(bl_pool_printf(test_pool(), "%s --out whole", rest)));
    expect_alike("whole", "out", 1e-12);
}

Test(mpirun, a_time_limit_stops_all_ranks_at_one_step)
{
    test_file("c.yaml", STUDY "solver: [adasdbo, sldbo]\n");
    const command_result result = launch("mpirun -n 2 " ENDLESS " --set run.max_seconds=0.05");
    cr_expect_eq(result.status, 0, "%s", result.err);
    cr_expect_eq(occurrences(result.err, "timed-out"), 2);
}
