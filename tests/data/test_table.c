#include "support/corpus.h"

/* A header, then `rows` rows that `format` makes of the row's number and its remainder by 2. */
static const char *numbered_rows(const char *header, const char *format, int rows, const char *last)
{
    char *text = BL_NEW(test_pool(), char, 100 * (rows + 2)),
         *end = text + sprintf(text, "%s", header);
    for (int i = 0; i < rows; i++)
        end += sprintf(end, format, i, i % 2);
    sprintf(end, "%s", last);
    return text;
}

static void expect_note(const char *words)
{
    cr_expect(strstr(test_notes(), words), "`%s` is not in: %s", words, test_notes());
}

Test(table, numbers_are_standardised_gaps_marked_and_text_made_one_hot)
{
    const bl_dataset *data =
        test_dataset("size,colour,flat,y\n1,red,5,b\nNA,blue,5,a\n3,red,5,b\n");
    expect_entries(data, 3, 4, (double[]){-1, 0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1});
    expect_labels(data, "b a b");
    cr_expect_str_eq(data->feature_names[1], "size is missing");
    cr_expect_str_eq(data->feature_names[2], "colour=blue");
    expect_note("3 rows, 4 features");
    expect_note("label column: y");
    expect_note("classes (2): a, b");
    expect_note("flat (constant)");
}

Test(table, files_as_people_save_them_equal_the_clean_one)
{
    const bl_dataset *want = test_dataset("a,b,y\n1.5,1200,no\n-2.25,30,yes\n4,5,no\n");
    const char *const forms[] = {
        "\xEF\xBB\xBF\"a\",\"b\",\"y\"\r\n1.5,1200,no\r\n-2.25,30,\"yes\"\r\n4,5,no",
        "a,b,y\r1.5,1200,no\r-2.25,30,yes\r4,5,no\r",
        "a;b;y\n1,5;1.200;no\n-2,25;30;yes\n4;5;no\n",
        "1,5;1200;no\n-2,25;30;yes\n4,0;5;no\n",
        "a\tb\ty\n1.5\t1,200\tno\n−2.25\t30\tyes\n4\t5\tno\n",
        "a  b    y\n 1.5 1200 no\n-2.25 30  yes\n4 5 no\n",
        "Survey, second wave\n\na,b,y\n1.5,1200,no\n-2.25,30,yes\n4,5,no\n",
        "sep=;\nSurvey;;\n;;\na;b;y\n1.5;1200;no\n;;\n-2.25;30;yes\n4;5;no\n;;\n",
        "a,b,y,\n1.5,1200,no\n-2.25,30,yes\n4,5,no\n",
        "a,b,y\n1.5,1200,no,\n-2.25,30,yes,\n4,5,no,\n",
        "# a,b,y\n1.5 , 1200 , no\n# aside\n-2.25, 30, yes\n4, 5, no\n",
        "a,b,y\n150%,\"$1,200.00\",no\n(2.25),$30,yes\n4,5,no\n",
        "id,a,b,y\n17,1.5,1200,no\n5,-2.25,30,yes\n9,4,5,no\n",
        ",a,b,y\n2,1.5,1200,no\n0,-2.25,30,yes\n1,4,5,no\n",
        "0,1,2\n1.5,1200,no\n-2.25,30,yes\n4,5,no\n",
        "a,b,y\n1.5,1200,no\n7,7,\n-2.25,30,yes\n4,5,no\n"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        expect_same_data(test_dataset(forms[i]), want, forms[i]);
}

Test(table, quotes_hold_delimiters_and_line_breaks)
{
    const bl_dataset *data = test_dataset("x,y\n1,\"a,\"\"b\"\"\nc\"\n2,5\" disk\n");
    expect_labels(data, "a,\"b\"\nc 5\" disk");
    expect_unreadable("data:4: too many", "x,y\n1,\"a\nb\"\n2,c,d\n3,c\n");
}

/* Threads read lines ahead, each by itself, and must not be misled by those within a quoted cell.
 */
Test(table, odd_lines_among_very_many_keep_their_places)
{
    enum { ROWS = 70000 };
    char *text = BL_NEW(test_pool(), char, 40 * (int64_t)ROWS),
         *end = text + sprintf(text, "x,note,y\n");
    const char *const odd[] = {"%d,\"a\n1,a,0\n\",%d\n", "\n# aside\n,,\n%d,a,%d,\r\n"};
    int64_t *lines = BL_NEW(test_pool(), int64_t, ROWS);
    for (int i = 0, line = 2; i < ROWS; i++) {
        const int kind = i % 7;
        end += sprintf(end, kind < 2 ? odd[kind] : "%d,a,%d\n", i, i % 2);
        lines[i] = line + 3 * (kind == 1);
        line += kind < 2 ? 3 + kind : 1;
    }
    bl_raw raw;
    MUST(bl_raw_read(test_pool(), test_file("odd.csv", text), &(bl_read_options){0}, &raw, &err));
    cr_assert_eq(raw.matrix.rows, ROWS);
    int wrong = 0;
    for (int i = 0; i < ROWS; i++)
        wrong += raw.matrix.values[i] != i || raw.lines.items[i] != lines[i] ||
                 *bl_raw_cell(raw.label, i) != '0' + i % 2;
    cr_expect_eq(wrong, 0);
}

Test(table, a_first_row_with_few_cells_is_no_title)
{
    cr_expect_eq(test_dataset("red,,,,no\nred,1,2,3,yes\nblue,4,5,6,no\n")->rows, 3);
}

Test(table, faults_are_refused_with_their_line)
{
    expect_unreadable("data:3: too many fields: 4 where the header has 3",
                      "a,b,y\n1,2,u\n1,2,3,v\n4,5,u\n");
    expect_unreadable("data:4: too few fields", "a,b,y\n1,2,u\n3,4,v\n5,6");
    expect_unreadable("data:3: `inf` in the number column `b` is not a finite",
                      "a,b,y\n1,2,u\n3,inf,v\n");
    expect_unreadable("data:1: `x1` in the number column", "x1,2,u\n3,4,v\n5,6,u\n");
    expect_unreadable("data:4: `5,5` in the number column `a` has a decimal comma",
                      "a;y\n1.5;u\n2.5;v\n5,5;u\n");
    expect_unreadable("data:2: a comma in a number", "a\ty\n1,234\tu\n2,345\tv\n");
    expect_unreadable("data:3: a quote is never closed", "a,y\n1,u\n2,\"v\n3,u\n");
    expect_unreadable("data:3: a quote is out of place", "a,y\n1,u\n2,\"v\n3,\"u\n");
    expect_unreadable("data:3: the text in `y` is not UTF-8", "a,y\n1,u\n2,caf\xE9\n");
    expect_unreadable("both named `a`", "a,a,y\n1,2,u\n3,4,v\n");
    expect_unreadable("data:2: a single class", "a,y\n1,u\n2,u\n");
    expect_unreadable("data:7: the label `Yes` is written `yes`",
                      "a,y\n1,yes\n2,yes\n3,yes\n4,yes\n5,yes\n6,Yes\n");
    expect_unreadable("data is empty", "a,b,y\n");
    expect_unreadable("data is empty", "\n\n");
    expect_unreadable("nothing to learn from", "a,y\n1,u\n1,v\n");
}

Test(table, words_late_in_a_column_are_categories_among_codes_and_faults_among_measurements)
{
    const bl_dataset *data =
        test_dataset(numbered_rows("x,doors,y\n", "%1$d.5,%2$d,%2$d\n", 1000, "0,5+,0\n0,5+,1\n"));
    cr_assert_eq(data->features, 4);
    cr_expect(entry_at(data, 0, 1) == 1 && entry_at(data, 1001, 3) == 1);
    expect_unreadable("data:1002: `<1` in the number column `x`",
                      numbered_rows("x,y\n", "%d.5,%d\n", 1000, "<1,0\n<1,1\n"));
}

Test(table, units_currencies_times_and_short_dates_are_numbers)
{
    const bl_dataset *want = test_model_dataset(numbered_rows("x,y\n", "%d.5,%d\n", 25, ""));
    const char *const forms[] = {"%d kg,%d\n",  "%d.5°C,%d\n", "EUR %d,%d\n",   "R$%d,%d\n",
                                 "%d USD,%d\n", "7:%02d,%d\n", "1:%02d:30,%d\n"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        expect_same_data(test_model_dataset(numbered_rows("x,y\n", forms[i], 25, "")), want,
                         forms[i]);
    cr_expect_eq(
        test_model_dataset(numbered_rows("x,y\n", "%d kg,%d\n", 25, "3 lb,0\n3 lb,0\n"))->features,
        26);
    expect_same_data(test_model_dataset("x,y\n3/1/24,a\n3/13/24,b\n02-Apr-24,a\n"),
                     test_model_dataset("x,y\n1,a\n13,b\n33,a\n"), "dates");
}

Test(table, counts_are_regressed_on_and_codes_of_classes_are_not)
{
    const char *peaked = "x,y\n", *jagged = peaked;
    for (int k = 0; k < 15; k++) {
        for (int i = 0; i < 1 + k * (14 - k); i++)
            peaked = bl_pool_printf(test_pool(), "%s%d,%d\n", peaked, i, k);
        for (int i = 0; i < (k % 2 ? 2 : 50); i++)
            jagged = bl_pool_printf(test_pool(), "%s%d,%d\n", jagged, i, k);
    }
    cr_expect_eq(test_model_dataset(peaked)->classes, 0);
    cr_expect_eq(test_model_dataset(jagged)->classes, 15);
}

/* Its stored checkpoints have a weight for each of these features. */
Test(table, a_problem_keeps_such_cells_as_categories)
{
    const char *const forms[] = {"%d kg,%d\n", "EUR %d,%d\n", "7:%02d,%d\n", "1/5/%02d,%d\n"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const char *rows = numbered_rows("", forms[i], 20, "");
        cr_expect_eq(test_dataset(bl_pool_printf(test_pool(), "x,y\n%s%s", rows, rows))->features,
                     20, "%s", forms[i]);
    }
    cr_expect_eq(test_dataset("x,y\n1,a\n#DIV/0!,b\n2,a\n#DIV/0!,b\n")->features, 3);
}

Test(table, many_categories_are_stored_sparse_and_unique_text_is_dropped)
{
    const char *once = numbered_rows("", "a%1$d,town %1$d,%2$d\n", 3000, "");
    const char *again = numbered_rows("", "b%1$d,town %1$d,%2$d\n", 3000, "c,once,0\n");
    const bl_dataset *data =
        test_dataset(bl_pool_printf(test_pool(), "who,town,y\n%s%s", once, again));
    cr_assert(data->storage == BL_SPARSE_ROWS && data->features == 3000);
    cr_expect_eq(data->offsets[6001], 6000);
    expect_note("who (text that hardly repeats)");
}

Test(table, the_task_follows_the_labels)
{
    cr_expect_eq(test_dataset(numbered_rows("x,y\n", "%d,%d\n", 30, ""))->classes, 2);
    cr_expect_eq(test_dataset(numbered_rows("x,y\n", "%2$d,%1$d\n", 30, ""))->classes, 0);
    const bl_dataset *prices = test_dataset("x;y\n1;2,5\n2;NA\n3;3,5\n4;1\n");
    cr_assert(prices->classes == 0 && prices->rows == 3);
    cr_expect_eq(prices->targets[1], 3.5);
    const char *path = test_file("a", "x,y\n1,0\n2,1\n");
    cr_expect_eq(test_corpus((bl_corpus_request){path, .task = BL_TASK_REGRESS}).data->targets[1],
                 1);
    expect_labels(test_dataset("x,y\n1,NA\n2,EU\n3,EU\n"), "NA EU EU");
}

Test(table, more_targets_than_classes_could_be_keep_their_values)
{
    const int rows = BL_MOST_CLASSES + 100;
    const bl_dataset *data = test_dataset(numbered_rows("x,y\n", "%2$d,%1$d.5\n", rows, "0,7.5\n"));
    cr_expect(data->targets[rows - 1] == rows - 0.5 && data->targets[rows] == 7.5);
}

Test(table, a_column_that_gives_the_label_away_is_pointed_out)
{
    test_dataset(numbered_rows("x,z,y\n", "%1$d.5,%2$d,%1$d.25\n", 40, ""));
    expect_note("warning: x gives the label away");
    test_dataset(numbered_rows("x,tag,y\n", "%1$d.5,t%2$d,%2$d\n", 40, ""));
    expect_note("warning: tag gives the label away");
}

Test(table, sample_files_are_understood)
{
    const bl_dataset *iris = test_corpus((bl_corpus_request){test_data("formats/iris.csv")}).data;
    cr_expect(iris->rows == 150 && iris->features == 4 && iris->classes == 3);
    const char *path = test_data("formats/breast_cancer_wdbc.csv");
    const bl_dataset *cancer = test_corpus((bl_corpus_request){path, .label = "diagnosis"}).data;
    cr_expect(cancer->rows == 569 && cancer->features == 30 && cancer->classes == 2);
    cr_expect_null(strstr(test_notes(), "warning"));
    test_corpus((bl_corpus_request){test_data("formats/winequality-red.csv")});
    expect_note("warning: quality gives the label away");
}

Test(table, equal_cells_get_equal_codes_among_very_many)
{
    enum { NAMES = BL_MOST_CLASSES + 5000, ROWS = 2 * NAMES };
    bl_pool own = {0};
    char *text = BL_NEW(&own, char, 16 * (int64_t)ROWS), *end = text + sprintf(text, "name,y\n");
    for (int i = 0; i < ROWS; i++)
        end += sprintf(end, "person%d,%d\n", i % NAMES, i % 2);
    bl_raw raw;
    MUST(bl_raw_read(&own, test_file("names.csv", text), &(bl_read_options){0}, &raw, &err));
    const int32_t *codes = raw.columns[0].codes.items;
    int wrong = 0;
    for (int i = 0; i < ROWS; i++)
        wrong += codes[i] != i % NAMES;
    cr_expect_eq(wrong, 0);
    bl_pool_clear(&own);
}
