#include "plan/algebra.h"
#include "support/device.h"

#include <string.h>

Test(device_program, repeats_multiply_work_and_cost)
{
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    const bl_num count = bl_number(plan, 1, 1);
    bl_begin(plan);
    bl_begin(plan);
    bl_assign(plan, count, bl_add(plan, count, bl_const(2)));
    bl_charge(plan, (bl_cost){.floats = 5});
    bl_repeat(plan, bl_end(plan), 3);
    bl_assign(plan, count, bl_scaled(2, count));
    MUST(bl_replay(plan, bl_end(plan), 2, &err));
    cr_expect_eq(number_value(plan, count), ((1 + 6) * 2 + 6) * 2);
    cr_expect_eq(bl_plan_cost(plan)->floats, 2 * 3 * 5);
    bl_plan_free(plan);
}

Test(device_program, a_job_too_large_reports_all_its_bytes)
{
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    bl_vector(plan, 1000000, 1000000);
    bl_vector(plan, 1000000, 2000000);
    bl_error err;
    cr_expect_eq(bl_plan_status(plan, &err), BL_ERR_MEMORY);
    cr_expect(strstr(err.message, "24000000000000 bytes"), "%s", err.message);
    bl_plan_free(plan);
}

Test(program, jobs_on_one_machine_divide_its_memory)
{
    for (int sharers = 1; sharers <= 64; sharers *= 64) {
        bl_plan *plan;
        MUST(bl_plan_new((bl_device_choice){BL_CPU, .sharers = sharers}, &plan, &err));
        bl_need_scratch(plan, bl_host_free_bytes() / 8);
        cr_expect_eq(bl_plan_status(plan, NULL), sharers > 1 ? BL_ERR_MEMORY : BL_OK);
        bl_plan_free(plan);
    }
}
