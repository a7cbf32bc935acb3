#include "support/device.h"

#include <stdlib.h>
#include <string.h>

bl_device_kind test_device(void)
{
    const char *name = getenv("BILEVEL_TEST_DEVICE");
    return name && strcmp(name, "cuda") == 0 ? BL_CUDA : BL_CPU;
}

bl_plan *test_plan(bl_precision precision, int threads)
{
    bl_plan *plan;
    MUST(bl_plan_new((bl_device_choice){test_device(), precision, threads, 0}, &plan, &err));
    return plan;
}

void run_recorded(bl_plan *plan)
{
    MUST(bl_replay(plan, bl_end(plan), 1, &err));
}

double number_value(bl_plan *plan, bl_num num)
{
    double value;
    cr_assert_leq(num.rows, 1);
    MUST(bl_read_number(plan, num, &value, &err));
    return value;
}
