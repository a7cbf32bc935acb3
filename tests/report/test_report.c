#include "core/output.h"
#include "experiment/report/report.h"
#include "experiment/report/trace.h"
#include "support/command.h"

#include <malloc.h>
#include <stdlib.h>

TestSuite(report, .timeout = 120);

#define EXPECT_IN(text, words) cr_expect(strstr(text, words), "`%s` is not in: %s", words, text)

typedef struct {
    const char *label, *swept, *status, *metrics, *trace;
} made_run;

/* A results folder named `in`, written as the first release writes it. */
static void make_results(const char *config, const made_run *runs, int count)
{
    char summary[8192], name[64];
    int used = snprintf(summary, sizeof summary, "{\"format\": 1, \"runs\": [");
    for (int i = 0; i < count; i++) {
        used += snprintf(summary + used, sizeof summary - (size_t)used,
                         "{\"id\": \"%d\", \"label\": \"%s\", \"swept\": {%s}, \"status\": \"%s\","
                         " \"metrics\": {%s}}%s",
                         i, runs[i].label, runs[i].swept, runs[i].status, runs[i].metrics,
                         i + 1 < count ? "," : "]}");
        snprintf(name, sizeof name, "in/runs/%d/trace.csv", i);
        if (runs[i].trace)
            test_file(name, runs[i].trace);
    }
    test_file("in/summary.json", summary);
    test_file("in/config.yaml", config);
}

#define MAKE_RESULTS(config, runs) make_results(config, runs, sizeof(runs) / sizeof *(runs))
#define SETTING(step, seed) "\"solver.step\": " #step ", \"run.seed\": " #seed
#define SCORES(loss, accuracy) "\"upper_loss\": " #loss ", \"test_accuracy\": " #accuracy

Test(report, the_best_setting_has_the_best_median_and_no_diverged_seed)
{
    const made_run runs[] = {
        {"A", SETTING(1, 1), "finished", SCORES(1, 0.9)},
        {"A", SETTING(1, 2), "finished", SCORES(5, 0.9)},
        {"A", SETTING(1, 3), "finished", SCORES(6, 0.9)},
        {"A", SETTING(2, 1), "finished", SCORES(90, 0.5)},
        {"A", SETTING(2, 2), "finished", SCORES(3, 0.5)},
        {"A", SETTING(2, 3), "finished", SCORES(4, 0.5)},
        {"A", SETTING(3, 1), "finished", SCORES(0, 1)},
        {"A", SETTING(3, 2), "diverged", SCORES(null, null)},
    };
    MAKE_RESULTS("plots: []", runs);
    EXPECT_IN(bilevel("plot in").out, "3 to 90");
    const char *table = file_text("in/table.csv", NULL);
    EXPECT_IN(table, "A,1,3,finished,0,5,1,6,");
    EXPECT_IN(table, "A,2,3,finished,1,4,3,90,");
    EXPECT_IN(table, "A,3,2,\"1 finished, 1 diverged\",0,");

    EXPECT_EXIT(0, "", bilevel("plot in --set run.rank_by=test_accuracy"));
    EXPECT_IN(file_text("in/table.csv", NULL), "A,1,3,finished,1,");

    EXPECT_EXIT(0, "Did you mean 'upper_loss'?", bilevel("plot in --set run.rank_by=uper_loss"));
    EXPECT_IN(file_text("in/table.csv", NULL), "A,2,3,finished,1,");
}

Test(report, a_band_spans_the_seeds_and_a_diverged_curve_is_marked)
{
    const made_run runs[] = {
        {"A", "\"run.seed\": 1", "finished", "", "step,upper_loss\n0,9\n1,2\n2,1\n"},
        {"A", "\"run.seed\": 2", "finished", "", "upper_loss,step\n8,0\n7,1\n6,2\n"},
        {"A", "\"run.seed\": 3", "converged", "", "step,upper_loss\n0,7\n1,3\n"},
        {"B", "", "diverged", "", "step,upper_loss\n0,8\n1,1e200\n2,nan\n"},
    };
    MAKE_RESULTS("title: T", runs);
    EXPECT_EXIT(0, "", bilevel("plot in"));
    EXPECT_IN(file_text("in/figures/upper_loss-step.dat", NULL),
              "# A\n0 8 7 9 0\n1 3 2 7 0\n2 3 1 6 0\n");
    EXPECT_IN(file_text("in/figures/upper_loss-step.svg", NULL), "B (diverged)");
    EXPECT_IN(file_text("in/figures/upper_loss-step.pdf", NULL), "%PDF");
}

#define AT(eps, status, calls, bound)                                                      \
    {                                                                                      \
        "A", "\"problem.eps\": " #eps, status, "\"calls\": " #calls ", \"bound\": " #bound \
    }

Test(report, slopes_come_from_the_runs_that_converged)
{
    const made_run runs[] = {AT(0.5, "converged", 80, 4), AT(0.25, "converged", 640, 16),
                             AT(0.125, "converged", 5120, 64), AT(0.0625, "timed-out", 6000, 256)};
    MAKE_RESULTS("plots: [{x: 1/problem.eps, y: calls, beneath: bound, slopes: {A: 2.5}}]", runs);
    EXPECT_EXIT(0, "", bilevel("plot in"));
    const char *slopes = file_text("in/slopes.csv", NULL);
    EXPECT_IN(slopes, "A,3,2.5\n");
    EXPECT_IN(slopes, "bound,2,\n");
    EXPECT_IN(file_text("in/figures/calls-1_problem_eps.gp", NULL),
              "set ytics (\"10^{1}\" 1e1, \"10^{2}\" 1e2, \"10^{3}\" 1e3)");
    EXPECT_IN(file_text("in/figures/calls-1_problem_eps.svg", NULL), "A: slope 3, predicted 2.5");
}

Test(report, labels_stay_text_everywhere)
{
    const char *trace = "step,upper_loss\n0,2\n1,1\n";
    const made_run runs[] = {
        {"</script>", "", "finished", "", trace},
        {"=1+1", "", "finished", "", trace},
        {"a_b^c κΩω", "", "finished", "", trace},
        {"'\\\"`touch ran`\\n\\u001b", "", "finished", "", trace},
    };
    MAKE_RESULTS("{title: <b>, plots: [{y: upper_loss, title: '`touch ran`', x_label: x_1}]}",
                 runs);
    cr_expect_null(strchr(bilevel("plot in").out, '\033'));
    cr_expect_not(test_exists("in/figures/ran"));
    const char *page = file_text("in/report.html", NULL);
    cr_expect_not(strstr(page, "</script>") || strstr(page, "<b>"));
    EXPECT_IN(page, "<td>&#60;/script&#62;</td>");
    const char *figure = file_text("in/figures/upper_loss-step.svg", NULL);
    const char *drawn[] = {"&lt;/script>", ">=1+1<", ">a_b^c κΩω<", "'\"`touch ran`", ">x_1<"};
    for (size_t i = 0; i < sizeof drawn / sizeof *drawn; i++)
        EXPECT_IN(figure, drawn[i]);
    EXPECT_IN(file_text("in/table.csv", NULL), "\n'=1+1,");
    EXPECT_IN(file_text("in/table.tex", NULL),
              "a\\_b\\textasciicircum{}c $\\kappa$$\\Omega$$\\omega$ &");
}

#define SWEEP                                                                           \
    "{problem: quadratic, network: {agents: 4}, solver: [sldbo, adasdbo], plots: [],\n" \
    " run: {steps: 9}, sweep: {solver.step_size: [0.01, 0.1], run.seed: [1, 2, 3]}}"
#define BY_STEP " --set plots=[{y:\tx_error}]"

Test(report, joined_slices_draw_what_the_whole_sweep_does)
{
    test_file("c.yaml", SWEEP);
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out whole"));
    EXPECT_EXIT(0, "1 of the 2 slices", bilevel("run c.yaml --out a --shard 1/2"));
    EXPECT_EXIT(0, "", bilevel("run c.yaml --out b --shard 2/2"));
    EXPECT_EXIT(0, "", bilevel("plot whole" BY_STEP));
    EXPECT_EXIT(0, "", bilevel("plot b a --out joined" BY_STEP));
    cr_expect_str_eq(file_text("joined/figures/x_error-step.dat", NULL),
                     file_text("whole/figures/x_error-step.dat", NULL));
    EXPECT_EXIT(2, "name each slice once", bilevel("plot a a b --out twice"));
    EXPECT_IN(bilevel("plot whole a b --out both").out, "sldbo (whole)");
}

Test(report, the_table_has_the_cost_that_each_kind_of_run_pays)
{
    const made_run runs[] = {{"A", "", "finished", "\"calls\": 11, \"floats\": 22"},
                             {"B", "", "finished", "\"calls\": 33, \"floats\": 0"}};
    MAKE_RESULTS("plots: []", runs);
    test_file("C.csv", "step,loss\n0,2\n44,1\n");
    EXPECT_EXIT(0, "", bilevel("plot in C.csv --out both"));
    const char *table = file_text("both/table.tex", NULL);
    EXPECT_IN(table, "B & finished &  & 33 & 0");
    EXPECT_IN(table, "C & finished & 44 &");
}

Test(report, a_run_succeeds_without_gnuplot_and_says_so)
{
    test_file("c.yaml", "{problem: quadratic, solver: sldbo, run: {steps: 3}}");
    setenv("PATH", test_folder(), 1);
    EXPECT_EXIT(0, "it is not installed", bilevel("run c.yaml --out out"));
    cr_expect(test_exists("out/report.html") && test_exists("out/figures/x_error-step.gp"));
}

Test(report, bad_plots_and_inputs_are_refused)
{
    test_file("c.yaml", "problem: quadratic\nsolver: sldbo\nplots: [{y: a, logg: x}]\n");
    EXPECT_EXIT(2, "c.yaml:3: a plot has no option 'logg'", bilevel("run c.yaml"));
    test_file("new/summary.json", "{\"format\": 2, \"runs\": []}");
    EXPECT_EXIT(2, "needs a newer bilevel", bilevel("plot new"));
    EXPECT_EXIT(2, "setting of a report", bilevel("plot new --set run.steps=3"));
    test_file("t.csv", "step,loss\n1,2\n3\n");
    EXPECT_EXIT(2, "t.csv:3: this row has 1 fields", bilevel("plot t.csv"));
    test_file("t.csv", "step,loss\n1,2\n3,oops\n");
    EXPECT_EXIT(2, "t.csv:3: column 'loss' mixes", bilevel("plot t.csv"));
}

Test(report, a_summary_reads_the_same_in_any_layout_and_a_broken_one_names_its_line)
{
    test_file("in/summary.json",
              "{\"runs\":[{\"id\":\"a\",\"metrics\":{\"upper_loss\":7}},\r\n"
              "{\"id\":\"b\",\"label\":\"]\",\"metrics\":{\"late\":8}}],\"format\":1}");
    EXPECT_EXIT(0, "", bilevel("plot in"));
    EXPECT_IN(file_text("in/table.csv", NULL), "run,1,finished,1,7,\n],1,finished,1,,8\n");
    test_file("in/summary.json", "{\"format\": 1,\n\"runs\": [{\"id\":\n\"a\"},\n{\"id\": \"b");
    EXPECT_EXIT(2, "summary.json:4:", bilevel("plot in"));
}

static size_t bytes_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Each run is a setting of its own, with twenty metrics. */
Test(report, a_run_costs_the_report_little_more_than_its_numbers)
{
    enum { RUNS = 2000 };
    FILE *file = fopen(test_file("in/summary.json", ""), "we");
    cr_assert_not_null(file);
    fputs("{\"format\": 1, \"runs\": [", file);
    for (int run = 0; run < RUNS; run++) {
        fprintf(file, "%s{\"id\": \"%d\", \"swept\": {\"solver.step\": %d}, \"metrics\": {",
                run ? "," : "", run, run);
        for (int metric = 0; metric < 20; metric++)
            fprintf(file, "\"m%d\": %d.5%s", metric, run, metric < 19 ? "," : "}}");
    }
    fputs("]}", file);
    fclose(file);
    const bl_path folder = bl_path_in(test_folder(), "in");
    const size_t before = bytes_in_use();
    bl_report *report;
    MUST(bl_report_open((const char *[]){folder.text}, 1, NULL, NULL, &report, &err));
    MUST(bl_report_write(report, folder.text, &err));
    cr_expect_leq(bytes_in_use(), before + (size_t)1500 * RUNS);
    bl_report_free(report);
    EXPECT_IN(file_text("in/table.csv", NULL), "\nrun,1999,1,finished,0,1999.5,");
}

Test(report, axes_fit_what_is_drawn_and_marks_are_spread_along_them)
{
    const made_run runs[] = {
        {"A", "", "finished", "", "calls,loss\n0,900\n1,2\n10,2\n100,2\n1000,2\n1e4,2\n1e6,1\n"},
        {"Silent", "", "finished", "", "calls,loss\n0,2\n0,1\n"}};
    MAKE_RESULTS("plots: [{x: calls, y: loss, log: x}, {x: calls, y: loss, log: none}]", runs);
    EXPECT_EXIT(0, "", bilevel("plot in"));
    const char *script = file_text("in/figures/loss-calls.gp", NULL);
    cr_expect_null(strstr(script, "Silent"));
    EXPECT_IN(script, "set yrange [0.95:2.05]");
    EXPECT_IN(script, "($0 == 2 || $0 == 3 || ");
    EXPECT_IN(file_text("in/figures/loss-calls-2.gp", NULL), "\"0.2×10^{6}\" 200000,");
}

Test(report, traces_read_the_same_however_they_were_saved)
{
    const char *forms[] = {
        "step,loss\n0,1.5\n1,0.25",
        "\xef\xbb\xbf\"step\",\"loss\"\r\n0, 1.5\r\n\r\n1, 0.25\r\n",
        "My run\nstep;loss\n0;1,5\n1;0,25\n",
        "step,loss\ncount,nats\n0,1.5\n1,0.25\n",
        "# step\tloss\n0\t1.5\n1\t2.5e-1\n",
        ",step,loss\n0,0,1.5,\n1,1,0.25,\n",
    };
    bl_pool pool = {0};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        bl_trace trace;
        MUST(bl_trace_read(&pool, test_file("t.csv", forms[i]), NULL, &trace, &err));
        const int loss = bl_trace_column(&trace, "loss");
        cr_assert(trace.rows == 2 && loss > 0 && bl_trace_column(&trace, "step") == loss - 1);
        cr_expect(bl_trace_value(&trace, 0, loss) == 1.5 &&
                  bl_trace_value(&trace, 1, loss) == 0.25);
    }
    bl_pool_clear(&pool);
}

Test(report, a_long_trace_is_thinned_but_keeps_its_ends)
{
    const char *path = test_file("t.csv", "");
    FILE *file = fopen(path, "we");
    cr_assert_not_null(file);
    fputs("step\n", file);
    for (int step = 0; step <= 16385; step++)
        fprintf(file, "%d\n", step);
    fclose(file);
    bl_pool pool = {0};
    bl_trace trace;
    MUST(bl_trace_read(&pool, path, NULL, &trace, &err));
    cr_expect_eq(trace.rows, 512 + 5 * 256 + 2);
    cr_expect_eq(trace.values[511], 511);
    cr_expect_eq(trace.values[trace.rows - 1], 16385);
    bl_pool_clear(&pool);
}

Test(report, a_figure_is_the_same_alone_and_late_in_a_batch)
{
    const made_run runs[] = {{"A", "", "finished", "", "step,loss,gap\n1,20,1\n900,1,1e-9\n"}};
    const char *plots = "{y: loss}";
    for (int i = 0; i < 17; i++)
        plots = bl_pool_printf(test_pool(), "{y: gap, log: xy, title: Other}, %s", plots);
    MAKE_RESULTS(bl_pool_printf(test_pool(), "plots: [%s]", plots), runs);
    EXPECT_EXIT(0, "", bilevel("plot in"));
    EXPECT_EXIT(0, "", bilevel("plot in --out alone --set plots=[{y:\tloss}]"));
    EXPECT_IN(file_text("in/figures/gap-step-17.pdf", NULL), "%PDF");
    const char *alone = strstr(file_text("alone/figures/loss-step.svg", NULL), "<text");
    cr_expect(strstr(file_text("in/figures/loss-step.svg", NULL), alone));
}
