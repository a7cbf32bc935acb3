/* Replays, which are graphs on a GPU, and what a plan promises its caller around them. */
#include "plan/algebra.h"
#include "plan/cuda_module.h"
#include "support/device.h"

#include <pthread.h>
#include <string.h>
#include <xmmintrin.h>

enum { LENGTH = 2 * BL_REDUCE_BLOCK + 5 };

static bl_vec ones(bl_plan *plan, int64_t rows)
{
    double values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = 1;
    return (bl_vec){bl_device_reals(plan, values, LENGTH), rows, LENGTH, 0};
}

/* y += step, and then its squared norm: enough launches for a graph, and a user of the scratch. */
typedef struct {
    bl_plan *plan;
    bl_num step, norm2;
    bl_program *program;
} walker;

static walker new_walker(double step)
{
    walker w = {test_plan(BL_SINGLE, 2)};
    const bl_vec y = bl_vector(w.plan, 1, LENGTH);
    w.step = bl_number(w.plan, 1, step);
    bl_begin(w.plan);
    bl_combine(w.plan, y, BL_SUM(bl_plus(y), bl_times(w.step, ones(w.plan, 1))));
    w.norm2 = bl_dot(w.plan, y, y);
    w.program = bl_end(w.plan);
    return w;
}

static void expect_place(walker w, double place)
{
    cr_expect_eq(number_value(w.plan, w.norm2), place * place * LENGTH);
}

Test(device_executor, replays_see_numbers_that_changed_since_the_last)
{
    const walker w = new_walker(1);
    MUST(bl_replay(w.plan, w.program, 3, &err));
    expect_place(w, 3);
    bl_write_number(w.plan, w.step, &(double){10});
    MUST(bl_replay(w.plan, w.program, 0, &err));
    MUST(bl_replay(w.plan, w.program, 2, &err));
    expect_place(w, 23);
    bl_plan_free(w.plan);
}

Test(device_executor, an_old_program_runs_after_the_scratch_has_grown)
{
    const walker w = new_walker(1);
    MUST(bl_replay(w.plan, w.program, 3, &err));
    const bl_vec many = ones(w.plan, 9);
    bl_begin(w.plan);
    const bl_num total = bl_total(w.plan, BL_TOTAL_SUM, bl_dot(w.plan, many, many));
    run_recorded(w.plan);
    cr_expect_eq(number_value(w.plan, total), 9 * LENGTH);
    MUST(bl_replay(w.plan, w.program, 2, &err));
    expect_place(w, 5);
    bl_plan_free(w.plan);
}

static bl_status double_the_step(bl_plan *plan, const void *args, bl_error *err)
{
    const bl_num *step = args;
    double value;
    BL_TRY(bl_read_number(plan, *step, &value, err));
    if (value > 4)
        return bl_fail(err, BL_ERR_CALLBACK, "a step of %g is too long", value);
    bl_write_number(plan, *step, &(double){2 * value});
    return BL_OK;
}

Test(device_executor, host_calls_take_their_turn_and_their_failure_lasts)
{
    const walker w = new_walker(1);
    bl_begin(w.plan);
    bl_repeat(w.plan, w.program, 2);
    bl_record_host(w.plan, double_the_step, &w.step, sizeof w.step);
    bl_program *outer = bl_end(w.plan);
    MUST(bl_replay(w.plan, outer, 3, &err));
    expect_place(w, 2 * (1 + 2 + 4));

    bl_error err;
    cr_expect_eq(bl_replay(w.plan, outer, 5, NULL), BL_ERR_CALLBACK);
    cr_expect_eq(bl_wait(w.plan, &err), BL_ERR_CALLBACK);
    cr_expect_str_eq(err.message, "a step of 8 is too long");
    bl_plan_free(w.plan);
}

Test(device_executor, a_program_too_long_for_one_graph_runs_whole)
{
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    const bl_num count = bl_number(plan, 1, 0);
    bl_begin(plan);
    bl_assign(plan, count, bl_add(plan, count, bl_const(1)));
    bl_program *program = bl_end(plan);
    for (int depth = 0; depth < 2; depth++) {
        bl_begin(plan);
        bl_repeat(plan, program, 70);
        program = bl_end(plan);
    }
    MUST(bl_replay(plan, program, 2, &err));
    cr_expect_eq(number_value(plan, count), 2 * 70 * 70);
    bl_plan_free(plan);
}

static bl_status note_mode(bl_plan *plan, const void *args, bl_error *err)
{
    (void)plan, (void)err;
    **(unsigned *const *)args = _mm_getcsr();
    return BL_OK;
}

Test(device_executor, the_caller_and_host_calls_keep_their_floating_point_mode)
{
    const walker w = new_walker(1);
    unsigned seen = 0, *place = &seen;
    bl_begin(w.plan);
    bl_repeat(w.plan, w.program, 1);
    bl_record_host(w.plan, note_mode, (const void *)&place, sizeof place);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_TOWARD_ZERO);
    const unsigned mode = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    run_recorded(w.plan);
    cr_expect_eq(seen & ~_MM_EXCEPT_MASK, mode);
    cr_expect_eq(_mm_getcsr() & ~_MM_EXCEPT_MASK, mode);
    bl_plan_free(w.plan);
}

enum { WALKERS = 3, WALKS = 10 };

static void *walk_and_allocate(void *context)
{
    const walker *w = context;
    for (int walk = 1; walk <= WALKS; walk++) {
        bl_need_scratch(w->plan, 1000.0 * walk); /* so that the graph is recorded anew */
        bl_replay(w->plan, w->program, 2, NULL);
    }
    return NULL;
}

Test(device_executor, separate_plans_run_from_separate_threads)
{
    walker walkers[WALKERS];
    pthread_t threads[WALKERS];
    for (int i = 0; i < WALKERS; i++)
        walkers[i] = new_walker(i + 1);
    for (int i = 0; i < WALKERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, walk_and_allocate, &walkers[i]), 0);
    for (int i = 0; i < WALKERS; i++) {
        pthread_join(threads[i], NULL);
        expect_place(walkers[i], 2 * WALKS * (i + 1));
        bl_plan_free(walkers[i].plan);
    }
}

Test(executor, asking_for_a_missing_gpu_is_a_usage_error)
{
    if (bl_cuda_present())
        cr_skip_test("there is a GPU");
    bl_plan *plan;
    bl_error err;
    cr_expect_eq(bl_plan_new((bl_device_choice){.kind = BL_CUDA}, &plan, &err), BL_ERR_CONFIG);
    cr_expect_null(plan);
    cr_expect(strstr(err.message, "GPU") || strstr(err.message, "cuda"), "%s", err.message);
}
