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
                        target = bl_target_limits(values[k], ROWS);
        for (int i = 0; i < ROWS; i++)
            cr_assert(!bl_is_wild(&own, values[k][i]) && !bl_is_wild(&target, values[k][i]));
    }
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

Test(limits, a_rare_spelling_joins_the_usual_one)
{
    expect_same_data(model_corpus("c,y\n", "kind%2$d,%1$d.5\n", "Kind1.,2\n").data,
                     model_corpus("c,y\n", "kind%2$d,%1$d.5\n", "kind1,2\n").data, "Kind1.");
}

Test(limits, rows_in_order_of_time_are_grouped_by_period)
{
    const int32_t *groups = model_corpus("day,y\n", "19%02d-05-01,%d\n", "").groups;
    cr_assert(groups);
    cr_expect(groups[0] == groups[1] && groups[1] < groups[2] && groups[99] == 49);
    cr_expect_null(model_corpus("day,y\n", "19%02d-05-01,%d\n", "1950-01-01,0\n").groups);
}
