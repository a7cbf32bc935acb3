/* Studies and sessions, as a program that links the library sees them. */
#include "support/study.h"

#include "core/output.h"

#include <pthread.h>
#include <stdlib.h>

#define RING "{problem: quadratic, solver: adasdbo, network: {agents: 4}, run: {steps: 40}}"

typedef struct {
    bl_study *study;
    int64_t last_step, interrupt_at, stop_at;
    double loss;
} watcher;

static bool watch(void *context, bl_session *session)
{
    watcher *w = context;
    const bl_session_state *state;
    MUST(bl_session_measure(session, false, &state, &err));
    EXPECT_FAILURE("its own steps", bl_session_step(session, 1, &err));
    w->last_step = state->step;
    w->loss = bl_session_metric(state, "upper_loss");
    if (state->step == w->interrupt_at)
        bl_study_interrupt(w->study);
    return state->step != w->stop_at;
}

Test(study, a_watcher_interrupts_resumes_and_stops_where_a_session_gets_to)
{
    watcher w = {.interrupt_at = 10, .stop_at = 25};
    w.study = test_study(&(bl_study_settings){BL_API_VERSION, .context = &w, .watch = watch}, NULL);
    MUST(bl_study_parse(w.study, RING, &err));
    cr_expect_eq(bl_study_run(w.study, test_folder(), BL_STUDY_NO_REPORT, NULL),
                 BL_ERR_INTERRUPTED);
    cr_expect_eq(w.last_step, 11);
    EXPECT_FAILURE("already holds results", bl_study_run(w.study, test_folder(), 0, &err));
    MUST(bl_study_run(w.study, test_folder(), BL_STUDY_RESUME, &err));
    cr_expect_eq(w.last_step, 25);
    cr_expect(bl_path_exists(bl_path_in(test_folder(), "report.html").text));

    bl_session *session;
    const bl_session_state *state;
    MUST(bl_session_open(w.study, 0, &session, &err));
    MUST(bl_session_step(session, 25, &err));
    MUST(bl_session_measure(session, true, &state, &err));
    cr_expect_eq(bl_session_metric(state, "upper_loss"), w.loss);
    bl_session_close(session);
    bl_study_free(w.study);
}

static void expect_rows_up_to(int last_step)
{
    FILE *trace = fopen(bl_path_in(test_folder(), "runs/1-newton/trace.csv").text, "re");
    char line[2048];
    cr_assert(trace && fgets(line, sizeof line, trace));
    int rows = 0;
    for (; fgets(line, sizeof line, trace); rows++)
        cr_expect_eq(strtol(line, NULL, 10), rows);
    cr_expect_eq(rows, last_step + 1);
    fclose(trace);
}

Test(study, a_step_that_is_cut_short_leaves_no_row_twice)
{
    watcher w = {.interrupt_at = 2, .stop_at = -1};
    w.study = test_study(&(bl_study_settings){BL_API_VERSION, .context = &w, .watch = watch}, NULL);
    MUST(bl_study_parse(w.study, "{problem: synthetic-logistic, solver: newton, run: {steps: 4}}",
                        &err));
    cr_expect_eq(bl_study_run(w.study, test_folder(), BL_STUDY_NO_REPORT, NULL),
                 BL_ERR_INTERRUPTED);
    cr_expect_eq(w.last_step, 2, "the next step should have been taken back");
    expect_rows_up_to(2);
    w.interrupt_at = -1;
    MUST(bl_study_run(w.study, test_folder(), BL_STUDY_NO_REPORT | BL_STUDY_RESUME, &err));
    expect_rows_up_to(4);
    bl_study_free(w.study);
}

Test(study, mistakes_are_statuses_even_without_an_error_to_fill)
{
    bl_study *study;
    bl_session *session;
    cr_expect_eq(bl_study_new(&(bl_study_settings){0}, &study, NULL), BL_ERR_CONFIG);
    cr_expect_null(study);
    study = test_study(NULL, NULL);
    EXPECT_FAILURE("the config is empty", bl_session_open(study, 0, &session, &err));
    MUST(bl_study_parse(study, RING, &err));
    cr_expect_eq(bl_study_parse(study, "{", NULL), BL_ERR_CONFIG);
    cr_expect_eq(bl_study_set(study, "solver.nothing=1", NULL), BL_ERR_CONFIG);
    EXPECT_FAILURE("from 0 to 0, not 1", bl_session_open(study, 1, &session, &err));
    cr_expect_null(session);
    MUST(bl_study_set(study, "solver={name: soba, step_size: 1e9}", &err));
    cr_expect_eq(bl_study_run(study, test_folder(), BL_STUDY_NO_REPORT, NULL), BL_ERR_NUMERIC);
    bl_study_free(study);
}

typedef struct {
    bl_status status;
    double loss;
} outcome;

static void *run_alone(void *context)
{
    outcome *out = context;
    bl_study *study = NULL;
    bl_session *session = NULL;
    const bl_session_state *state;
    out->status =
        bl_study_new(NULL, &study, NULL) ||
        bl_study_parse(
            study, "{problem: synthetic-logistic, solver: adasdbo, network: {agents: 3}}", NULL) ||
        bl_session_open(study, 0, &session, NULL) || bl_session_step(session, 50, NULL) ||
        bl_session_measure(session, false, &state, NULL);
    out->loss = out->status == BL_OK ? bl_session_metric(state, "upper_loss") : 0;
    bl_session_close(session);
    bl_study_free(study);
    return NULL;
}

Test(study, separate_handles_work_from_separate_threads)
{
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    outcome alone, together[THREADS];
    for (int t = 0; t < THREADS; t++)
        cr_assert_eq(pthread_create(&threads[t], NULL, run_alone, &together[t]), 0);
    run_alone(&alone);
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        cr_expect_eq(together[t].status, BL_OK);
        cr_expect(alone.loss > 0 && together[t].loss == alone.loss);
    }
}

Test(study, rows_that_do_not_hold_together_are_refused_by_number)
{
    double values[] = {1, 2, 3};
    int64_t offsets[] = {0, 1, 3};
    int32_t indices[] = {1, 0, 1}, labels[] = {0, 1};
    const bl_rows rows = {BL_API_VERSION, 2, 2, values, offsets, indices, 2, labels};
    bl_study *study = test_study(NULL, NULL);
    indices[2] = 0;
    EXPECT_FAILURE("row 1 (from 0) has indices", bl_study_add_rows(study, "a", &rows, &err));
    indices[2] = 2;
    EXPECT_FAILURE("row 1 (from 0) has indices", bl_study_add_rows(study, "a", &rows, &err));
    indices[2] = 1, offsets[1] = 9;
    EXPECT_FAILURE("row 0 (from 0) has offsets", bl_study_add_rows(study, "a", &rows, &err));
    offsets[1] = 1, labels[1] = 2;
    EXPECT_FAILURE("row 1 (from 0) has a label", bl_study_add_rows(study, "a", &rows, &err));
    labels[1] = 1;
    MUST(bl_study_add_rows(study, "a", &rows, &err));
    MUST(bl_study_parse(
        study, "{problem: {name: regularize, data: 'memory:a', val: 'memory:a'}, solver: aid}",
        &err));
    MUST(bl_study_check(study, &err));
    MUST(bl_study_set(study, "problem.val=memory:b", &err));
    EXPECT_FAILURE("no rows in memory are named memory:b", bl_study_check(study, &err));
    bl_study_free(study);
}

Test(study, resuming_notices_a_changed_callback)
{
    follow_settings settings = {0};
    const bl_plugin plugin = follow_plugin(&settings);
    bl_study *study = test_study(NULL, &plugin);
    const int flags = BL_STUDY_RESUME | BL_STUDY_NO_REPORT;
    MUST(bl_study_parse(study, "{problem: follow, solver: soba, run: {steps: 9}}", &err));
    MUST(bl_study_run(study, test_folder(), flags, &err));
    MUST(bl_study_set(study, "run.steps=12", &err));
    MUST(bl_study_run(study, test_folder(), flags, &err));
    settings.fy_slip = 0.1;
    EXPECT_FAILURE("has changed", bl_study_run(study, test_folder(), flags, &err));
    cr_expect_eq(settings.open, 0);
    bl_study_free(study);
}
