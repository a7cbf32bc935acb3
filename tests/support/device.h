/* The device under test. Suites named device_* run on each back end in turn. */
#pragma once

#include "plan/plan.h"

#include <criterion/criterion.h>

/* BILEVEL_TEST_DEVICE is "cuda", or else the CPU is meant. */
bl_device_kind test_device(void);

bl_plan *test_plan(bl_precision precision, int threads);

/* Ends the test with the message unless `call`, which may name `err`, succeeds. */
#define MUST(call)                                       \
    do {                                                 \
        bl_error err = {0};                              \
        const bl_status status_ = (call);                \
        cr_assert_eq(status_, BL_OK, "%s", err.message); \
    } while (0)

/* Ends the program being recorded, and runs it once. */
void run_recorded(bl_plan *plan);

/* The value of a one-row number. */
double number_value(bl_plan *plan, bl_num num);
