/* Wild cells, and what a model's tables get beyond a problem's. */
#include "math/random.h"
#include "support/corpus.h"

#include <stdlib.h>

enum { ROWS = 300 };

static double uniform(uint64_t draw, int64_t row)
{
    return bl_random_uniform((bl_stream){5, 0}, draw, (uint64_t)row);
}

static bl_limits column_limits(const double *values, const double *targets, bool marked)
{
    const bl_dataset data = {ROWS, 1, BL_DENSE_ROWS, .values = values, .targets = targets};
    return *bl_feature_limits(test_pool(), (bl_subset){&data, ROWS}, &data, marked);
}

static bl_limits target_limits(const double *values, const double *targets)
{
    const bl_dataset data = {ROWS, 1, BL_DENSE_ROWS, .values = values};
    return bl_target_limits(targets, (bl_subset){&data, ROWS}, true);
}

Test(limits, exactly_the_planted_cells_are_wild_in_any_order_and_unit)
{
    for (uint64_t draw = 0; draw < 200; draw++) {
        const double unit = pow(10, (double)(draw % 9) - 4), levels = draw % 2 ? 7 : 1e6;
        double values[ROWS], targets[ROWS], sum = 0;
        bool planted[ROWS] = {false};
        for (int i = 0; i < ROWS; i++) {
            targets[i] =
                draw % 4 < 2 ? uniform(draw, i) : fabs((double)(draw % 4) - 2 - (double)i / ROWS);
            values[i] = unit * (5 + floor(levels * targets[i]) / levels);
        }
        for (int k = 0; k < 2; k++) {
            const int i = (int)(uniform(draw, ROWS + k) * ROWS);
            planted[i] = true;
            values[i] = unit *
                        (draw % 3 ? 1
                         : k      ? 1
                                  : -1) *
                        pow(10, 2 + 30 * uniform(draw, ROWS + 2 + k));
        }
        const bl_limits limits = column_limits(values, targets, false);
        int tame = 0;
        for (int i = 0; i < ROWS; i++) {
            cr_assert_eq(bl_is_wild(&limits, values[i]), planted[i], "draw %d, row %d", (int)draw,
                         i);
            sum += planted[i] ? 0 : values[i];
            tame += !planted[i];
        }
        cr_expect_float_eq(limits.usual, sum / tame, 1e-12 * unit);
    }
}

Test(limits, far_cells_that_the_labels_bear_out_are_spared)
{
    double values[ROWS], targets[ROWS];
    for (int i = 0; i < ROWS; i++)
        values[i] = targets[i] = i == 7 ? 500 : uniform(0, i);
    cr_expect_gt(column_limits(values, targets, true).high, 500);
    targets[7] = 0.5;
    cr_expect_lt(column_limits(values, targets, true).high, 500);
}

Test(limits, clusters_levels_and_amounts_among_zeros_are_not_wild)
{
    double values[3][ROWS], targets[ROWS];
    for (int i = 0; i < ROWS; i++) {
        targets[i] = uniform(1, i);
        values[0][i] = uniform(0, i) + (i % 4 ? 0 : 1000);
        values[1][i] = (double[]){0, 1, 10}[i % 3];
        values[2][i] = i % 20 ? 0 : 1000 * uniform(0, i);
    }
    for (int k = 0; k < 3; k++) {
        const bl_limits own = column_limits(values[k], targets, true),
                        target = target_limits(targets, values[k]);
        for (int i = 0; i < ROWS; i++)
            cr_assert(!bl_is_wild(&own, values[k][i]) && !bl_is_wild(&target, values[k][i]));
    }
}

/* Without regard to the tail, a fifth of these features and a tenth of the targets lose a cell. */
Test(limits, the_largest_cells_of_a_pareto_column_are_hardly_ever_wild)
{
    int wild = 0;
    for (uint64_t draw = 1; draw <= 400; draw++) {
        double values[ROWS], noise[ROWS], largest = 0;
        for (int i = 0; i < ROWS; i++) {
            noise[i] = uniform(0, i);
            largest = fmax(largest, values[i] = 1 / (1 - uniform(draw, i)));
        }
        wild += column_limits(values, noise, true).high < largest ||
                target_limits(noise, values).high < largest;
    }
    cr_expect_leq(wild, 4);
}

Test(limits, a_far_target_stays_if_it_has_company_or_a_far_feature)
{
    double values[ROWS], targets[ROWS];
    for (int i = 0; i < ROWS; i++)
        values[i] = targets[i] = i == 7 ? 500 : uniform(0, i);
    cr_expect_gt(target_limits(values, targets).high, 500);
    values[7] = 0.5;
    cr_expect_lt(target_limits(values, targets).high, 500);
    targets[8] = 400;
    cr_expect_gt(target_limits(values, targets).high, 500);
}

Test(limits, several_far_cells_stay_unless_the_labels_deny_them)
{
    double values[ROWS], targets[ROWS], noise[ROWS];
    for (int i = 0; i < ROWS; i++) {
        targets[i] = uniform(0, i);
        noise[i] = uniform(1, i);
        values[i] = targets[i] + (i % 60 ? 0 : 20);
    }
    cr_expect_gt(column_limits(values, noise, false).high, 21);
    cr_expect_lt(column_limits(values, targets, false).high, 20);
    cr_expect_gt(column_limits(targets, targets, false).high, 1000, "a series may grow");
}

Test(limits, the_labels_also_bear_out_far_cells_among_zeros)
{
    double values[ROWS], targets[ROWS];
    for (int i = 0; i < ROWS; i++)
        values[i] = targets[i] = i % 100 == 7 ? 5000 : i % 10 ? 0 : 1 + uniform(0, i);
    cr_expect_gt(column_limits(values, targets, false).high, 5000);
}

/* A file of 100 rows that `format` makes of the row's number and its remainder by 2. */
static bl_corpus model_corpus(const char *header, const char *format, const char *last)
{
    static int files;
    const char *text = header;
    for (int i = 0; i < 100; i++) {
        char row[100];
        snprintf(row, sizeof row, format, i, i % 2);
        text = bl_pool_printf(test_pool(), "%s%s", text, row);
    }
    const char *path = test_file(bl_pool_printf(test_pool(), "%d", files++),
                                 bl_pool_printf(test_pool(), "%s%s", text, last));
    return test_corpus((bl_corpus_request){path, .task = BL_TASK_GUESS, .purpose = BL_FOR_MODEL});
}

Test(limits, a_code_for_missing_equals_an_empty_cell)
{
    const bl_dataset *want = model_corpus("x,y\n", "%d,%d\n", ",0\n,1\n,1\n").data;
    const char *const codes[] = {"999", "-999", "999999", "9.97e36", "#DIV/0!", "unknown"};
    for (size_t k = 0; k < sizeof codes / sizeof *codes; k++) {
        const char *last =
            bl_pool_printf(test_pool(), "%s,0\n%s,1\n%s,1\n", codes[k], codes[k], codes[k]);
        expect_same_data(model_corpus("x,y\n", "%d,%d\n", last).data, want, codes[k]);
    }
    cr_expect(strstr(test_notes(), ":102: -999 in `x` is far"), "%s", test_notes());
}

Test(limits, a_wild_sparse_value_becomes_the_mean_and_a_wild_target_leaves)
{
    cr_expect_eq(entry_at(model_corpus("", "%2$d 1:%1$d\n", "0 1:1e6\n").data, 100, 0), 49.5);
    const bl_corpus corpus = model_corpus("x,y\n7,-9999\n", "%1$d,%1$d.5\n", "");
    cr_expect(corpus.data->rows == 100 && corpus.file_rows[0] == 1);
    cr_expect(strstr(test_notes(), ":2: the label -9999 is far"), "%s", test_notes());
}

Test(limits, free_text_gives_a_feature_for_each_word_that_recurs)
{
    const bl_dataset *data = model_corpus("note,y\n", "Very very good no%d,%d\n", "").data;
    const double length = hypot(1, 1 + log(2));
    cr_assert_eq(data->features, 2);
    cr_expect_str_eq(data->feature_names[1], "note has very");
    cr_expect_float_eq(entry_at(data, 5, 0), 1 / length, 1e-15);
    cr_expect_float_eq(entry_at(data, 5, 1), (1 + log(2)) / length, 1e-15);
}

Test(limits, an_identifier_that_recurs_is_a_category_and_paid_is_none)
{
    const bl_dataset *data = model_corpus("shop_id,PAID,y\n", "1%2$d,%1$d,%1$d.5\n", "").data;
    cr_assert_eq(data->features, 3);
    cr_expect_str_eq(data->feature_names[1], "shop_id=11");
    cr_expect(strstr(test_notes(), "--group"));
}

Test(limits, a_rare_category_that_differs_by_case_keeps_its_feature)
{
    cr_expect_eq(model_corpus("c,y\n", "A%2$d,%1$d.5\n", "a1,2\n").data->features, 3);
}

Test(limits, amounts_in_two_currencies_are_not_one_number)
{
    cr_expect_eq(model_corpus("a,b,y\n", "%2$d,USD %1$d,%1$d.5\n", "1,USD 5,2\n").data->features,
                 2);
    cr_expect_eq(model_corpus("a,b,y\n", "%2$d,USD %1$d,%1$d.5\n", "1,JPY 5,2\n").data->features,
                 1);
}

Test(limits, classes_numbered_by_size_are_known_by_the_name)
{
    const char *rows = "";
    for (int label = 0; label < 12; label++)
        for (int i = 0; i < 300 / (label + 2) / (label + 2) + 2; i++)
            rows = bl_pool_printf(test_pool(), "%s%d,%d\n", rows, i, 2 + label);
    cr_expect_eq(model_corpus("x,class\n", "%d,%d\n", rows).data->classes, 14);
    cr_expect_eq(model_corpus("x,visits\n", "%d,%d\n", rows).data->classes, 0);
}

Test(limits, test_rows_far_beyond_the_training_range_are_scored)
{
    const char *texts[2] = {"x,y\n", "x,y\n"};
    for (int i = 0; i < 60; i++)
        texts[i / 30] =
            bl_pool_printf(test_pool(), "%s%d,%d.5\n", texts[i / 30], i + 2, i < 30 ? i : 1000 * i);
    const bl_corpus corpus = test_corpus(
        (bl_corpus_request){test_file("early", texts[0]), .test = test_file("late", texts[1]),
                            .task = BL_TASK_GUESS, .purpose = BL_FOR_MODEL});
    cr_assert(corpus.test);
    cr_expect_eq(corpus.test->rows, 30);
}

Test(limits, rows_in_order_of_time_are_grouped_by_period)
{
    const int32_t *groups = model_corpus("day,y\n", "19%02d-05-01,%d\n", "").groups;
    cr_assert(groups);
    cr_expect(groups[0] == groups[1] && groups[1] < groups[2] && groups[99] == 49);
    cr_expect_null(model_corpus("day,y\n", "19%02d-05-01,%d\n", "1950-01-01,0\n").groups);
}
