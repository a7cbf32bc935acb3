#include "experiment/check.h"
#include "support/files.h"

/* f = |y|^2 / 2 and g = |y - x|^2 / 2, but gx has the factor `sign` where -1 is right. */
static double sign;

static void gradient(bl_problem *problem, const bl_gradient_call *call)
{
    bl_plan *plan = problem->plan;
    const bl_num gx = bl_scaled(sign, call->g);
    if (call->out_x.data)
        bl_combine(plan, call->out_x, BL_SUM(bl_times(gx, call->y), bl_less(gx, call->x)));
    if (call->out_y.data)
        bl_combine(
            plan, call->out_y,
            BL_SUM(bl_times(bl_add(plan, call->f, call->g), call->y), bl_less(call->g, call->x)));
    if (!call->value.data)
        return;
    const bl_num f = bl_multiply(plan, call->f, bl_dot(plan, call->y, call->y));
    const bl_num g = bl_multiply(plan, call->g, bl_distance2(plan, call->y, call->x));
    bl_assign(plan, call->value, bl_scaled(0.5, bl_add(plan, f, g)));
}

static bl_status load(bl_problem *problem, const void *options, bl_error *err)
{
    static const bl_problem_ops ops = {.gradient = gradient};
    (void)options, (void)err;
    problem->ops = &ops;
    problem->x_length = problem->y_length = 3;
    return BL_OK;
}

static bl_status open_nothing(bl_problem *problem, bl_error *err)
{
    return bl_plan_status(problem->plan, err);
}

static const char *failing_oracles(double with_sign)
{
    static const bl_problem_type type = {.name = "mine", .load = load, .open = open_nothing};
    const bl_spec spec = {.problem = &type,
                          .run = {.precision = BL_DOUBLE, .device = BL_DEVICE_CPU}};
    bl_check check = {0};
    sign = with_sign;
    MUST(bl_check_problem(&spec, &(bl_run_context){0}, &check, &err));
    cr_expect_eq(check.count, 6);
    const char *names = NULL;
    for (int i = 0; i < check.count; i++)
        if (check.findings[i].error > check.findings[i].allowed)
            names = bl_names_with(test_pool(), names, check.findings[i].oracle);
    return names ? names : "";
}

Test(check, names_the_wrong_derivative_and_no_other)
{
    cr_expect_str_eq(failing_oracles(-1), "");
    cr_expect_str_eq(failing_oracles(1), "gx");
    cr_expect_str_eq(failing_oracles(-1.001), "gx");
}
