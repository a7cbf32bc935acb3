/* The linear model against naive loops, for each storage, loss, control and way to split rows. */
#include "problems/oracles.h"
#include "support/linear.h"

#include <string.h>

#define EXPECT_NEAR(f, got, want, what)                                                          \
    cr_assert_leq(                                                                               \
        fabs((got) - (want)), (f)->tolerance *(1 + fabs(want)),                                  \
        "%s: %.15g, not %.15g (storage %d, loss %d, control %d, %ld classes, %ld agents)", what, \
        got, want, (f)->is.storage, (f)->is.loss, (f)->is.control, (f)->q, (f)->is.agents)

/* Checks that a row of `vec` is a + times * b, and gives its squared norm. */
static double expect_row(fixture *f, const char *what, bl_space space, bl_vec vec, int64_t row,
                         const double *a, double times, const double *b)
{
    const int64_t length = bl_user_length(f->problem, space);
    double *got = BL_NEW(&f->pool, double, vec.rows *length), norm2 = 0, worst = 0;
    MUST(bl_problem_read(f->problem, space, vec, got, &err));
    for (int64_t i = 0; i < length; i++) {
        const double want = a[i] + times * b[i], error = fabs(got[row * length + i] - want);
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
        norm2 += want * want;
    }
    EXPECT_NEAR(f, worst, 0.0, what);
    return norm2;
}

static void expect_number(fixture *f, const char *what, bl_num num, int64_t row, double want)
{
    double *got = BL_NEW(&f->pool, double, num.rows);
    MUST(bl_read_number(f->plan, num, got, &err));
    EXPECT_NEAR(f, got[row], want, what);
}

static void check_oracles(fixture *f, int64_t rows)
{
    bl_problem *problem = f->problem;
    double *x, *y, *v;
    const bl_point at = {random_vector(f, BL_SPACE_X, rows, 2, &x),
                         random_vector(f, BL_SPACE_Y, rows, 3, &y),
                         random_vector(f, BL_SPACE_Y, rows, 4, &v)};
    bl_vec xs[4], ys[5];
    bl_num numbers[4];
    for (int i = 0; i < 5; i++)
        ys[i] = bl_vector_like(f->plan, at.y);
    for (int i = 0; i < 4; i++) {
        xs[i] = bl_vector_like(f->plan, at.x);
        numbers[i] = bl_number(f->plan, rows, 0);
    }
    bl_begin(f->plan);
    bl_gradient(problem, (bl_gradient_call){bl_const(0.5), bl_const(1), at.x, at.y, xs[0], ys[0],
                                            numbers[3]});
    bl_linearize(problem, at);
    bl_penalty_gradient(problem, bl_const(1), at, at.v, xs[1]);
    bl_second(problem, at, ys[1], xs[2]);
    cr_assert(bl_diagonal(problem, at, ys[2]));
    bl_directions(problem, at, (bl_point){xs[3], ys[3], ys[4]}, numbers);
    run_recorded(f->plan);

    for (int64_t row = 0; row < rows; row++) {
        const answers want = naive(f, rows, row, x, y, v);
        expect_number(f, "value", numbers[3], row, want.g + 0.5 * want.f);
        expect_row(f, "gx", BL_SPACE_X, xs[0], row, want.gx, 0, want.gx);
        expect_row(f, "gradient", BL_SPACE_Y, ys[0], row, want.gy, 0.5, want.fy);
        expect_row(f, "penalty gradient", BL_SPACE_X, xs[1], row, want.gx, -1,
                   naive(f, rows, row, x, v, v).gx);
        expect_row(f, "hvp", BL_SPACE_Y, ys[1], row, want.hvp, 0, want.hvp);
        expect_row(f, "cross", BL_SPACE_X, xs[2], row, want.cross, 0, want.cross);
        if (f->p < 5 || f->is.apart ||
            f->is.storage != BL_SPARSE_ROWS) /* merged features have another diagonal */
            expect_row(f, "diagonal", BL_SPACE_Y, ys[2], row, want.diagonal, 0, want.diagonal);
        expect_number(f, "|dx|", numbers[0], row,
                      expect_row(f, "dx", BL_SPACE_X, xs[3], row, want.cross, -2, want.cross));
        expect_number(f, "|dy|", numbers[1], row,
                      expect_row(f, "dy", BL_SPACE_Y, ys[3], row, want.gy, 0, want.gy));
        expect_number(f, "|dv|", numbers[2], row,
                      expect_row(f, "dv", BL_SPACE_Y, ys[4], row, want.hvp, -1, want.fy));
    }
}

static void check_descent(fixture *f, int64_t rows)
{
    enum { STEPS = 3 };
    const double upper[] = {0, 0.25}, momentum[] = {0.5, 0}, step = 0.2;
    double *x, *w[2];
    const bl_vec at = random_vector(f, BL_SPACE_X, rows, 5, &x);
    bl_lane lanes[2];
    for (int l = 0; l < 2; l++)
        lanes[l] =
            (bl_lane){random_vector(f, BL_SPACE_Y, rows, 6 + (uint64_t)l, &w[l]),
                      bl_const(upper[l]), bl_const(1), bl_const(step), bl_const(momentum[l])};
    bl_begin(f->plan);
    bl_descend(f->problem, at, lanes, 2, STEPS);
    run_recorded(f->plan);

    for (int l = 0; l < 2; l++) {
        double *look = memcpy(BL_NEW(&f->pool, double, rows * f->ny), w[l],
                              (size_t)(rows * f->ny) * sizeof *look);
        for (int64_t row = 0; row < rows; row++) {
            double *own = w[l] + row * f->ny, *ahead = look + row * f->ny;
            for (int turn = 0; turn < STEPS; turn++) {
                const answers want = naive(f, rows, row, x, look, look);
                for (int64_t k = 0; k < f->ny; k++) {
                    const double next = ahead[k] - step * (want.gy[k] + upper[l] * want.fy[k]);
                    ahead[k] = next + momentum[l] * (next - own[k]);
                    own[k] = next;
                }
            }
            expect_row(f, "descent", BL_SPACE_Y, lanes[l].w, row, own, 0, own);
        }
    }
}

static void check_metrics(fixture *f)
{
    double *x, *y, loss = 0, hits = 0;
    const bl_point at = {random_vector(f, BL_SPACE_X, 1, 8, &x),
                         random_vector(f, BL_SPACE_Y, 1, 9, &y)};
    bl_metrics metrics = {0};
    bl_begin(f->plan);
    f->problem->ops->measure(f->problem, at, &metrics);
    run_recorded(f->plan);
    const int64_t rows = f->spec.sets[BL_TEST].count;
    for (int64_t i = 0; i < rows; i++) {
        loss += score_row(f, i, y, y).loss / (double)rows;
        hits += score_row(f, i, y, y).hit / (double)rows;
    }
    cr_assert_eq(metrics.count, f->is.loss == BL_LOSS_SQUARED ? 2 : 4);
    for (int m = 0; m < metrics.count; m++) {
        const char *name = metrics.names[m];
        if (strcmp(name, "upper_loss") == 0)
            expect_number(f, name, metrics.values[m], 0, naive(f, 1, 0, x, y, y).f);
        else if (strncmp(name, "test_", 5) == 0)
            expect_number(f, name, metrics.values[m], 0,
                          strcmp(name, "test_loss") == 0 ? loss : hits);
    }
}

static void check_storage(bl_storage storage)
{
    const shape shapes[] = {
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 70, 37, 20, 1},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 46, 21, 2, 3},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_ROW_WEIGHTS, 40, 4, 7, 2},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 24, 3, 129, 2},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_ROW_WEIGHTS, 30, 18, 10, 1},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 1100, 4, 3, 1},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 8, 1700, 20, 2, true},
        {0, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 6, 1500, 34, 1, true},
        {0, BL_LOSS_LOGISTIC, BL_CONTROL_PENALTIES, 50, 50, 2, 4},
        {0, BL_LOSS_SQUARED, BL_CONTROL_ROW_WEIGHTS, 36, 4, 0, 1},
    };
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
        for (bl_precision precision = BL_SINGLE; precision <= BL_DOUBLE; precision++) {
            fixture f;
            shape is = shapes[s];
            is.storage = storage;
            open_fixture(&f, is, precision, 1);
            for (int64_t rows = 1; rows <= is.agents; rows += bl_max_int(is.agents - 1, 1)) {
                check_oracles(&f, rows);
                check_descent(&f, rows);
            }
            check_metrics(&f);
            close_fixture(&f);
        }
}

Test(device_linear, sparse_rows_match_naive_loops)
{
    check_storage(BL_SPARSE_ROWS);
}

Test(linear, sparse_indices_past_16_bits_match_naive_loops)
{
    const shape shapes[] = {
        {BL_SPARSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 4, 66000, 2, 1, true},
        {BL_SPARSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 66000, 3, 2, 1}};
    for (int s = 0; s < 2; s++) {
        fixture f;
        open_fixture(&f, shapes[s], BL_DOUBLE, 1);
        check_descent(&f, 1);
        close_fixture(&f);
    }
}

Test(device_linear, dense_rows_match_naive_loops)
{
    check_storage(BL_DENSE_ROWS);
}

/* Long lists go by strips. Short ones go by runs, which agents with few rows share. */
Test(linear, narrow_tables_match_naive_loops)
{
    const shape shapes[] = {
        {BL_DENSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 34006, 3, 3, 2},
        {BL_DENSE_ROWS, BL_LOSS_LOGISTIC, BL_CONTROL_ROW_WEIGHTS, 902, 19, 2, 3},
        {BL_DENSE_ROWS, BL_LOSS_SQUARED, BL_CONTROL_PENALTIES, 402, 64, 0, 1},
        {BL_DENSE_ROWS, BL_LOSS_LOGISTIC, BL_CONTROL_PENALTIES, 300, 50, 2, 23},
        {BL_DENSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_ROW_WEIGHTS, 90, 7, 3, 40},
        {BL_DENSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 460, 33, 5, 2}};
    for (size_t turn = 0; turn < 2 * sizeof shapes / sizeof *shapes; turn++) {
        fixture f;
        open_fixture(&f, shapes[turn / 2], (bl_precision)(turn % 2), 2);
        check_oracles(&f, 1);
        check_oracles(&f, f.is.agents);
        check_descent(&f, f.is.agents);
        check_metrics(&f);
        close_fixture(&f);
    }
}

Test(device_linear, byte_rows_match_naive_loops)
{
    check_storage(BL_BYTE_ROWS);
}

/* The mean of the gradient over `turns` fresh batches, or over that many blocks. */
static void check_sampled_mean(bl_storage storage, int64_t rows, bool blocks, int turns,
                               double tolerance)
{
    fixture f;
    open_fixture(&f, (shape){storage, BL_LOSS_SOFTMAX, BL_CONTROL_ROW_WEIGHTS, 34, 9, 3, 2},
                 BL_DOUBLE, 1);
    double *x, *y;
    const bl_point at = {random_vector(&f, BL_SPACE_X, rows, 2, &x),
                         random_vector(&f, BL_SPACE_Y, rows, 3, &y)};
    const bl_point one = {bl_vector_like(f.plan, at.x), bl_vector_like(f.plan, at.y)};
    const bl_point mean = {bl_vector_like(f.plan, at.x), bl_vector_like(f.plan, at.y)};
    const bl_num turn = bl_number(f.plan, 1, 0), share = bl_const(1.0 / turns);
    bl_begin(f.plan);
    if (blocks)
        bl_select_block(f.problem, turns, turn);
    else
        bl_resample(f.problem, 100);
    bl_gradient(f.problem, (bl_gradient_call){bl_const(1), bl_const(1), at.x, at.y, one.x, one.y});
    bl_resample(f.problem, 0);
    bl_combine(f.plan, mean.x, BL_SUM(bl_plus(mean.x), bl_times(share, one.x)));
    bl_combine(f.plan, mean.y, BL_SUM(bl_plus(mean.y), bl_times(share, one.y)));
    bl_assign(f.plan, turn, bl_add(f.plan, turn, bl_const(1)));
    MUST(bl_replay(f.plan, bl_end(f.plan), turns, &err));

    f.tolerance = tolerance;
    for (int64_t row = 0; row < rows; row++) {
        const answers want = naive(&f, rows, row, x, y, y);
        expect_row(&f, "gx", BL_SPACE_X, mean.x, row, want.gx, 0, want.gx);
        expect_row(&f, "gradient", BL_SPACE_Y, mean.y, row, want.gy, 1, want.fy);
    }
    close_fixture(&f);
}

Test(device_linear, blocks_average_to_the_full_gradient)
{
    for (int64_t rows = 1; rows <= 2; rows++) {
        check_sampled_mean(BL_SPARSE_ROWS, rows, true, 3, 1e-12);
        check_sampled_mean(BL_DENSE_ROWS, rows, true, 7, 1e-12);
    }
}

/* 2,000 rows of size below 1 in each part: the standard error of an entry is under 0.012. */
Test(device_linear, batches_are_unbiased)
{
    check_sampled_mean(BL_SPARSE_ROWS, 2, false, 20, 0.04);
    check_sampled_mean(BL_BYTE_ROWS, 1, false, 20, 0.04);
}

Test(linear, one_and_two_threads_give_the_same_bits)
{
    for (int turn = 0; turn < 7; turn++) {
        shape is = {(bl_storage)(turn / 2),
                    BL_LOSS_SOFTMAX,
                    BL_CONTROL_PENALTIES,
                    1200,
                    1700,
                    20,
                    turn % 2 ? 3 : 1,
                    true};
        if (turn == 6) /* the threads put these agents in other groups */
            is = (shape){BL_DENSE_ROWS, BL_LOSS_SOFTMAX, BL_CONTROL_PENALTIES, 9000, 50, 3, 701};
        fixture f[2];
        double *x, *w[2];
        for (int t = 0; t < 2; t++) {
            open_fixture(&f[t], is, BL_SINGLE, t + 1);
            const bl_lane lane = {random_vector(&f[t], BL_SPACE_Y, is.agents, 3, &w[t]),
                                  bl_const(1), bl_const(1), bl_const(0.1), bl_const(0.5)};
            const bl_vec at = random_vector(&f[t], BL_SPACE_X, is.agents, 2, &x);
            bl_begin(f[t].plan);
            bl_descend(f[t].problem, at, &lane, 1, 3);
            run_recorded(f[t].plan);
            MUST(bl_problem_read(f[t].problem, BL_SPACE_Y, lane.w, w[t], &err));
        }
        cr_expect_arr_eq(w[0], w[1], (size_t)(is.agents * f[0].ny) * sizeof(double));
        close_fixture(&f[0]);
        close_fixture(&f[1]);
    }
}
