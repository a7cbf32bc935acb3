/* Problems and solvers by callbacks, on the device under test. */
#include "support/study.h"

#include <math.h>

static double first_step(bl_study *study, const char *solver, const char *precision)
{
    bl_session *session = test_session(
        study,
        "{problem: follow, solver: {inner_steps: 200, inner_step: 0.5, outer_step: 1, %s},"
        " run: {precision: %s}}",
        solver, precision);
    double x;
    MUST(bl_session_step(session, 1, &err));
    MUST(bl_session_point(session, &x, NULL, &err));
    bl_session_close(session);
    return 3 - x;
}

Test(device_plugins, aid_estimates_2_and_f2ba_has_its_bias)
{
    for (int form = 0; form < 4; form++) {
        follow_settings settings = {.second = form & 1, .in_place = form & 2};
        const bl_plugin plugin = follow_plugin(&settings);
        bl_study *study = test_study(NULL, &plugin);
        cr_expect_float_eq(first_step(study, "name: aid", "double"), 2, 1e-9);
        cr_expect_float_eq(first_step(study, "name: f2ba, penalty: 10", "double"), 20.0 / 11, 1e-9);
        cr_expect_float_eq(first_step(study, "name: f2ba, penalty: 1000", "double"), 2000.0 / 1001,
                           1e-9);
        cr_expect_float_eq(first_step(study, "name: aid", "single"), 2, 1e-4);
        cr_expect_eq(settings.open, 0);
        cr_expect_eq(settings.second_calls > 0, settings.second);
        bl_study_free(study);
    }
}

/* Agent i wants y = 1 + i, so the mean of three wants 2. */
Test(device_plugins, agents_answer_for_themselves_or_for_the_mean)
{
    for (int batched = 0; batched < 2; batched++) {
        const bl_plugin plugin = follow_plugin(&(follow_settings){.batched = batched});
        bl_study *study = test_study(NULL, &plugin);
        for (int one_machine = 0; one_machine < 2; one_machine++) {
            bl_session *session = test_session(
                study,
                "{problem: follow, network: {agents: 3}, solver: {name: %s, step_size: 0.2}}",
                one_machine ? "soba" : "sldbo");
            double x;
            MUST(bl_session_step(session, 800, &err));
            MUST(bl_session_point(session, &x, NULL, &err));
            cr_expect_float_eq(x, 2, 1e-4); /* the error falls by 1.3% a step */
            bl_session_close(session);
        }
        bl_study_free(study);
    }
}

static bl_status soba_step(bl_user_solver *s, bl_error *err)
{
    (void)err;
    double *v = s->self, *dv = v + s->y_length, *dy = dv + s->y_length, *dx = dy + s->y_length;
    s->calls->directions(s, s->x, s->y, v, dx, dy, dv);
    for (int64_t i = 0; i < s->x_length; i++)
        s->x[i] -= s->options[0].real * dx[i];
    for (int64_t i = 0; i < s->y_length; i++) {
        s->y[i] -= s->options[0].real * dy[i];
        v[i] -= s->options[0].real * dv[i];
    }
    return BL_OK;
}

static bl_status soba_open(bl_user_solver *s, bl_error *err)
{
    (void)err;
    s->self = s->calls->keep(s, "v", 3 * s->y_length + s->x_length);
    s->step = soba_step;
    s->batch = s->options[1].whole;
    s->promise = BL_PROMISES_SPAN;
    return BL_OK;
}

static const bl_plugin my_soba = {BL_API_VERSION, "my-soba",
                                  .options =
                                      (const bl_user_option[]){{"step_size", BL_USER_REAL, "0.01"},
                                                               {"batch", BL_USER_INT, "0"},
                                                               {0}},
                                  .open_solver = soba_open};

Test(device_plugins, a_rewritten_solver_has_the_trace_of_the_built_in_one)
{
    static const char *const cases[][2] = {
        {"problem: quadratic, network: {agents: 3}", "0"},
        {"problem: {name: synthetic-logistic, p: 5}", "4"},
        {"problem: {name: chain-ncsc, kappa: 80, eps: 0.04}", "0"},
        {"problem: {name: chain-ncsc, kappa: 80, eps: 0.04, rotate: adversarial}", "0"}};
    bl_study *study = test_study(NULL, &my_soba);
    for (int i = 0; i < 4; i++) {
        bl_session *sessions[2];
        const bl_session_state *states[2];
        for (int own = 0; own < 2; own++) {
            sessions[own] = test_session(
                study,
                "{%s, solver: {name: %s, batch: %s}, run: {precision: double, solve: never}}",
                cases[i][0], own ? "my-soba" : "soba, step_size: 0.01", cases[i][1]);
            MUST(bl_session_step(sessions[own], 6, &err));
            MUST(bl_session_measure(sessions[own], false, &states[own], &err));
        }
        for (int m = 0; m < states[1]->metric_count; m++) {
            const char *name = states[1]->metric_names[m];
            if (strcmp(name, "seconds") != 0)
                cr_expect_float_eq(states[1]->metric_values[m], bl_session_metric(states[0], name),
                                   1e-12, "%s in %s", name, cases[i][0]);
        }
        cr_expect_eq(isnan(bl_session_metric(states[1], "certified_calls")) != 0, i < 2);
        bl_session_close(sessions[0]);
        bl_session_close(sessions[1]);
    }
    bl_study_free(study);
}

Test(plugins, check_names_a_wrong_derivative)
{
    follow_settings settings = {.second = true};
    const bl_plugin plugin = follow_plugin(&settings);
    bl_study *study = test_study(NULL, &plugin);
    MUST(bl_study_parse(study, "{problem: follow, solver: aid}", &err));
    MUST(bl_study_check(study, &err));
    settings.fy_slip = 0.01;
    EXPECT_FAILURE("the check failed for fy", bl_study_check(study, &err));
    bl_study_free(study);
}

Test(plugins, a_failing_callback_ends_the_study_and_is_closed)
{
    follow_settings settings = {.fails = true};
    const bl_plugin plugin = follow_plugin(&settings);
    bl_study *study = test_study(NULL, &plugin);
    MUST(bl_study_parse(study, "{problem: follow, solver: [aid, f2ba]}", &err));
    EXPECT_FAILURE("follow: no luck", bl_study_run(study, test_folder(), BL_STUDY_NO_REPORT, &err));
    cr_expect_eq(settings.open, 0);
    bl_study_free(study);
}

Test(plugins, bad_declarations_are_refused)
{
    bl_study *study = test_study(NULL, &my_soba);
    bl_plugin plugin = my_soba;
    EXPECT_FAILURE("named 'my-soba' already", bl_study_add(study, &plugin, &err));
    plugin.name = "aid";
    EXPECT_FAILURE("named 'aid' already", bl_study_add(study, &plugin, &err));
    plugin.name = "../up";
    EXPECT_FAILURE("needs a name", bl_study_add(study, &plugin, &err));
    plugin.name = "fine";
    plugin.options = (const bl_user_option[]){{"label"}, {0}};
    EXPECT_FAILURE("cannot have the option 'label'", bl_study_add(study, &plugin, &err));
    plugin.open_solver = NULL;
    EXPECT_FAILURE("one of open_problem", bl_study_add(study, &plugin, &err));
    plugin.version = BL_API_VERSION + 1;
    EXPECT_FAILURE("later release", bl_study_add(study, &plugin, &err));
    bl_study_free(study);
}

Test(plugins, bad_paths_are_refused_with_their_line)
{
    static const char *const cases[][2] = {{"nothing.so", "c.yaml:2: there is no file"},
                                           {"text.so:name", "c.yaml:2: cannot load"},
                                           {"script.py", "needs Python"}};
    test_file("text.so", "not a library");
    test_file("script.py", "");
    bl_study *study = test_study(NULL, NULL);
    for (int i = 0; i < 3; i++) {
        const char *text = bl_pool_printf(test_pool(), "solver: aid\nproblem: %s", cases[i][0]);
        MUST(bl_study_load(study, test_file("c.yaml", text), &err));
        EXPECT_FAILURE(cases[i][1], bl_study_check(study, &err));
    }
    bl_study_free(study);
}
