/* The GPU's kernels against the CPU's, on shapes that reach their rarer paths. */
#include "math/random.h"
#include "support/files.h"

#include <stdlib.h>

/* A LIBSVM file in which row r has every (1 + r % spread)-th feature. */
static const char *spread_rows(int rows, int features, int spread, int classes)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    for (int row = 0; row < rows; row++) {
        fprintf(file, "%d", row / 2 % classes);
        for (int j = 1 + row % 3; j <= features; j += 1 + row % spread)
            fprintf(file, " %d:0.%03d", j,
                    1 + (int)bl_random_below((bl_stream){0}, (uint64_t)row, (uint64_t)j, 99));
        fputc('\n', file);
    }
    fclose(file);
    const char *path = test_file("rows.libsvm", text);
    free(text);
    return path;
}

static void expect_same_steps(const char *sections)
{
    if (test_device() == BL_CPU)
        cr_skip_test("it needs a second device");
    double *points[2];
    int64_t count;
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        bl_run *run = test_run("{%s, run: {device: %s, precision: double, solve: never}}", sections,
                               on_cpu ? "cpu" : "cuda");
        test_advance(run, 2);
        points[on_cpu] = test_point(run, BL_SPACE_Y, &count);
    }
    double gap = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        gap += fabs(points[0][i] - points[1][i]);
        size += fabs(points[1][i]);
    }
    cr_expect(size > 0 && gap < 1e-12 * size, "%g of %g in %s", gap, size, sections);
}

#define EXPECT_SAME_STEPS(...) expect_same_steps(bl_pool_printf(test_pool(), __VA_ARGS__))
#define ROUNDS "solver: {name: sldbo, step_size: 0.1}"

Test(device_twins, agents_with_many_sparse_rows)
{
    EXPECT_SAME_STEPS("problem: {name: regularize, data: '%s'}, network: {agents: 2}, " ROUNDS,
                      spread_rows(1100, 300, 200, 18));
}

Test(device_twins, long_sparse_rows)
{
    EXPECT_SAME_STEPS("problem: {name: regularize, data: '%s'}, " ROUNDS,
                      spread_rows(40, 1300, 30, 18));
}

Test(device_twins, slices_of_dense_rows)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    for (int row = 0; row < 900; row++)
        fprintf(file, "0.%d,0.%d,c%d\n", row * 37 % 100, row * 11 % 10, row % 7);
    fclose(file);
    EXPECT_SAME_STEPS("problem: {name: regularize, data: '%s'}, network: {agents: 2}, " ROUNDS,
                      test_file("rows.csv", text));
    free(text);
}

Test(device_twins, lone_steps_on_a_long_chain)
{
    EXPECT_SAME_STEPS("problem: {name: chain-ncsc, K: 6, T: 700}, solver: {name: f2ba+, "
                      "inner_steps: 1, inner_step: 0.2, outer_step: 0.01, penalty: 10}");
}

/* (1 0 2; 0 3 4) times (1 2; 3 4; 5 6), and times (1; 2; 3). */
Test(device_twins, the_yardstick_multiplies)
{
    const double values[] = {1, 2, 3, 4, 5, 6}, products[2][4] = {{7, 18}, {11, 14, 29, 36}};
    bl_plan *plan = test_plan(BL_SINGLE, 1);
    for (int64_t width = 1; width <= 2; width++) {
        const bl_vec out = bl_vector(plan, 1, 2 * width);
        double got[4] = {0};
        bl_begin(plan);
        BL_RECORD(plan, csr_product, 2, 3, 4, width,
                  bl_device_copy(plan, (int32_t[]){0, 2, 4}, 3, sizeof(int32_t)),
                  bl_device_copy(plan, (int32_t[]){0, 2, 1, 2}, 4, sizeof(int32_t)),
                  bl_device_reals(plan, values, 4), bl_device_reals(plan, values, 6), out.data);
        run_recorded(plan);
        MUST(bl_read_vector(plan, out, got, &err));
        cr_expect_arr_eq(got, products[width - 1], sizeof got);
    }
    bl_plan_free(plan);
}
