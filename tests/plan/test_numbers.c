#include "plan/algebra.h"
#include "support/device.h"

#include <math.h>

enum { AGENTS = 777 };

static bl_num counting(bl_plan *plan, double *values)
{
    const bl_num num = bl_number(plan, AGENTS, 0);
    for (int agent = 0; agent < AGENTS; agent++)
        values[agent] = agent + 1;
    bl_write_number(plan, num, values);
    return num;
}

Test(device_numbers, each_operation_gives_the_same_on_the_device_and_on_constants)
{
    const struct {
        bl_scalar_op op;
        double a, b, want;
    } cases[] = {
        {BL_COPY, 3, 9, 3},
        {BL_ADD, 3, -5, -2},
        {BL_MULTIPLY, 3, -5, -15},
        {BL_DIVIDE, 3, 4, 0.75},
        {BL_DIVIDE, -3, 0, -INFINITY},
        {BL_DIVIDE_OR_ZERO, 3, 4, 0.75},
        {BL_DIVIDE_OR_ZERO, 3, 0, 0},
        {BL_MIN, 3, 2, 2},
        {BL_MIN, NAN, 2, NAN},
        {BL_MIN, 3, NAN, NAN},
        {BL_MAX, 3, 2, 3},
        {BL_MAX, NAN, 2, NAN},
        {BL_MAX, 3, NAN, NAN},
        {BL_SQRT, 6.25, 0, 2.5},
        {BL_POWER, 16, -0.25, 0.5},
        {BL_LESS, 2, 2, 0},
        {BL_LESS, 1, 2, 1},
        {BL_LESS, NAN, 2, 0},
        {BL_LESS_OR_EQUAL, 2, 2, 1},
        {BL_LESS_OR_EQUAL, 3, 2, 0},
    };
    bl_plan *plan = test_plan(BL_SINGLE, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const double a = cases[i].a, b = cases[i].b, want = cases[i].want;
        bl_begin(plan);
        const bl_num results[] = {
            bl_scalar(plan, cases[i].op, bl_number(plan, 1, a), bl_number(plan, 1, b)),
            bl_scalar(plan, cases[i].op, bl_const(a), bl_const(b))};
        run_recorded(plan);
        for (int way = 0; way < 2; way++) {
            const double got = number_value(plan, results[way]);
            cr_expect(isnan(want) ? isnan(got) : got == want || fabs(got - want) < 1e-15,
                      "case %zu: got %g, want %g", i, got, want);
        }
    }
    bl_plan_free(plan);
}

Test(device_numbers, a_long_chain_runs_in_order_with_shared_numbers_between)
{
    enum { TURNS = 3 * BL_SCALAR_STEPS };
    double values[AGENTS];
    bl_plan *plan = test_plan(BL_SINGLE, 2);
    const bl_num own = counting(plan, values), shared = bl_number(plan, 1, 0);
    bl_begin(plan);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % BL_SCALAR_STEPS == 0)
            bl_assign(plan, shared, bl_add(plan, shared, bl_const(1)));
        bl_assign(plan, own, bl_add(plan, own, shared));
    }
    const bl_num small = bl_scalar(plan, BL_LESS, own, bl_const(500));
    const bl_num chosen = bl_select(plan, small, bl_scaled(-1, own), shared);
    run_recorded(plan);
    MUST(bl_read_number(plan, chosen, values, &err));
    for (int agent = 0; agent < AGENTS; agent++) {
        const double sum = agent + 1 + (1 + 2 + 3) * BL_SCALAR_STEPS;
        cr_assert_eq(values[agent], sum < 500 ? -sum : 3, "agent %d", agent);
    }
    bl_plan_free(plan);
}

Test(device_numbers, a_total_goes_over_several_pieces)
{
    enum { COUNT = 2 * BL_REDUCE_BLOCK + 5 };
    static double values[COUNT];
    bl_plan *plan = test_plan(BL_SINGLE, 2);
    const bl_num own = bl_number(plan, COUNT, 0);
    for (int i = 0; i < COUNT; i++)
        values[i] = i + 1;
    bl_write_number(plan, own, values);
    bl_begin(plan);
    const bl_num sum = bl_total(plan, BL_TOTAL_SUM, bl_scaled(2, own));
    const bl_num most = bl_total(plan, BL_TOTAL_MAX, own);
    run_recorded(plan);
    cr_expect_eq(number_value(plan, sum), COUNT * (COUNT + 1.0));
    cr_expect_eq(number_value(plan, most), COUNT);
    bl_plan_free(plan);
}

Test(device_numbers, a_long_perturbation_ends_near_the_surface_of_its_ball)
{
    enum { COUNT = BL_REDUCE_BLOCK + 1000 };
    static double values[COUNT];
    bl_plan *plan = test_plan(BL_DOUBLE, 2);
    const bl_vec x = bl_vector(plan, 1, COUNT), mask = bl_vector_like(plan, x);
    for (int i = 0; i < COUNT; i++)
        values[i] = i % 2;
    bl_write_vector(plan, mask, values);
    bl_begin(plan);
    bl_need_scratch(plan, 4 * sizeof(double));
    BL_RECORD(plan, perturb, .x = x, .mask = mask, .radius = bl_const(3));
    const bl_num norm = bl_norm(plan, x);
    run_recorded(plan);
    MUST(bl_read_vector(plan, x, values, &err));
    for (int i = 0; i < COUNT; i++)
        cr_assert_eq(values[i] != 0, i % 2);
    cr_expect(number_value(plan, norm) <= 3 && number_value(plan, norm) > 2.99);
    bl_plan_free(plan);
}

Test(device_numbers, totals_cover_every_agent_and_pass_a_nan_on)
{
    double values[AGENTS];
    bl_plan *plan = test_plan(BL_SINGLE, 2);
    const bl_num own = counting(plan, values);
    bl_begin(plan);
    const bl_num sum = bl_total(plan, BL_TOTAL_SUM, own), mean = bl_mean(plan, own);
    const bl_num most = bl_total(plan, BL_TOTAL_MAX, own);
    const bl_num most_negative = bl_total(plan, BL_TOTAL_MAX, bl_scaled(-2, own));
    bl_program *program = bl_end(plan);
    MUST(bl_replay(plan, program, 1, &err));
    cr_expect_eq(number_value(plan, sum), AGENTS * (AGENTS + 1) / 2.0);
    cr_expect_float_eq(number_value(plan, mean), (AGENTS + 1) / 2.0, 1e-12);
    cr_expect_eq(number_value(plan, most), AGENTS);
    cr_expect_eq(number_value(plan, most_negative), -2);

    values[AGENTS / 3] = NAN;
    bl_write_number(plan, own, values);
    MUST(bl_replay(plan, program, 1, &err));
    cr_expect(isnan(number_value(plan, sum)));
    cr_expect(isnan(number_value(plan, most)));
    bl_plan_free(plan);
}
