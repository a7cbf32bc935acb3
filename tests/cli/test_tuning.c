/* bilevel tune, predict and clean, on files as users have them. */
#include "core/output.h"
#include "support/command.h"

#include <stdlib.h>
#include <unistd.h>

/* Pets weigh more if they are dogs. `site` is constant, and the one `=ferret` is a class by itself.
 */
static void write_pets(int wrong_row)
{
    char text[8000] = "id,weight,site,coat,animal\n";
    for (int i = 1; i <= 60; i++) {
        const bool dog = i % 2;
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "p%d,%d.%d,7,%s,%s\n", i, (dog ? 20 : 4) + i % 5,
                 i % 10, i % 3 ? "short" : "long",
                 i == 2                    ? ""
                 : i == 60                 ? "=ferret"
                 : dog != (i == wrong_row) ? "dog"
                                           : "cat");
    }
    test_file("pets.csv", text);
}

static double metric(const char *folder, const char *name)
{
    json_t *runs = summary_runs(folder);
    const json_t *value =
        json_object_get(json_object_get(json_array_get(runs, 0), "metrics"), name);
    cr_assert(json_is_number(value), "no metric %s", name);
    const double number = json_number_value(value);
    json_decref(runs);
    return number;
}

#define NEW_PETS "coat;weight;id;site\nwiry;23,5;rex;7\nshort;5,5;tom;8\n"

static void expect_pets_predicted(const char *folder)
{
    test_file("new.csv", NEW_PETS);
    const command_result result = bilevel("predict %s new.csv --keep id", folder);
    EXPECT_EXIT(0, "", result);
    cr_expect_eq(strstr(result.out, "id,prediction,'=ferret,cat,dog\nrex,dog,"), result.out, "%s",
                 result.out);
    const char *line = strstr(result.out, "\ntom,cat,");
    cr_assert(line, "%s", result.out);
    char *end;
    const double ferret = strtod(line + strlen("\ntom,cat,"), &end), cat = strtod(end + 1, &end);
    cr_expect_gt(cat, 0.8);
    cr_expect_float_eq(ferret + cat + strtod(end + 1, NULL), 1, 1e-8);
}

Test(tuning, a_model_applies_to_raw_files_by_column_name)
{
    write_pets(0);
    test_file("test.csv", "animal,coat,site,weight\ndog,long,7,22\ncat,long,7,5\nnewt,long,7,1\n");
    EXPECT_EXIT(0, "training rows lack", bilevel("tune pets.csv --test test.csv --out m"));
    cr_expect_float_eq(metric("m", "test_accuracy"), 2.0 / 3, 1e-12);
    cr_expect_eq(metric("m", "held_out_rows"), 59);
    cr_expect_eq(metric("m", "has_skill"), 1);
    cr_expect(strstr(file_text("m/report.html", NULL), "features that mattered"));
    expect_pets_predicted("m");

    /* The test rows leave no mark on the model. */
    EXPECT_EXIT(0, "", bilevel("tune pets.csv --out plain"));
    size_t size, plain_size;
    const char *model = file_text("m/model", &size), *plain = file_text("plain/model", &plain_size);
    cr_assert_eq(size, plain_size);
    cr_expect_arr_eq(model, plain, size);
}

Test(tuning, a_model_of_format_1_still_opens)
{
    char path[PATH_MAX];
    cr_assert(realpath(test_golden_path("format-1/tuned"), path));
    cr_assert_eq(symlink(path, bl_path_in(test_folder(), "m").text), 0);
    expect_pets_predicted("m");
    test_file("new.csv", "coat,weight\nLONG,12\n");
    EXPECT_EXIT(0, "counts as none", bilevel("predict m new.csv"));
}

/* It was tuned on rows whose price is their size, plus 100 if the note says good and not bad. */
Test(tuning, a_model_with_units_limits_and_words_still_opens)
{
    char path[PATH_MAX];
    cr_assert(realpath(test_golden_path("format-2/tuned"), path));
    cr_assert_eq(symlink(path, bl_path_in(test_folder(), "m").text), 0);
    test_file("new.csv", "note,size\nRather GOOD item,7 kg\nrather bad item,999999 kg\n");
    char *end;
    cr_expect_float_eq(strtod(strchr(bilevel("predict m new.csv").out, '\n'), &end), 107, 0.1);
    cr_expect_float_eq(strtod(end, NULL), 19.5, 0.1);
}

Test(tuning, coefficients_are_in_the_units_of_the_file)
{
    char text[2000] = "metres,grams,price\n";
    for (int i = 0; i < 40; i++) {
        const int metres = 1000 + 37 * i % 101, grams = i * i % 13;
        snprintf(text + strlen(text), sizeof text - strlen(text), "%d,%d,%d\n", metres, grams,
                 5 + 2 * metres - 30 * grams);
    }
    test_file("prices.csv", text);
    EXPECT_EXIT(0, "", bilevel("tune prices.csv --out m --precision double"));
    const char *line = file_text("m/coefficients.csv", NULL);
    const double wanted[] = {5, 2, -30}, within[] = {1, 1e-3, 1e-2};
    for (int k = 0; k < 3; k++) {
        line = strchr(line, '\n') + 1;
        const char *last_comma = memrchr(line, ',', strcspn(line, "\n"));
        cr_expect_float_eq(strtod(last_comma + 1, NULL), wanted[k], within[k], "%s", line);
    }
}

Test(tuning, clean_counts_rows_as_the_file_does)
{
    write_pets(41);
    EXPECT_EXIT(0, "least trusted first", bilevel("clean pets.csv --out c"));
    const char *rows = file_text("c/rows.csv", NULL), *line = strstr(rows, "\n41,");
    cr_expect_eq(strstr(rows, "row,score,weight,label,suggested\n"), rows);
    cr_assert(line);
    cr_expect_lt(line - rows, 100, "%s", rows); /* first, or second to the ferret */
    cr_expect_eq(strstr(line, ",cat,dog\n") + 8, strchr(line + 1, '\n'));
}

Test(tuning, refusals_name_the_cause_and_lose_nothing)
{
    write_pets(0);
    test_file("new.csv", NEW_PETS);
    test_file("two.csv", "a,b\n1,x\n2,y\n");
    EXPECT_EXIT(0, "", bilevel("tune pets.csv --out m"));
    EXPECT_EXIT(2, "--overwrite", bilevel("tune pets.csv --out m"));
    EXPECT_EXIT(2, "3 rows", bilevel("tune two.csv --out m --overwrite"));
    EXPECT_EXIT(2, "3 groups", bilevel("tune pets.csv --group coat --out m --overwrite"));
    EXPECT_EXIT(2, "regress", bilevel("tune pets.csv --task regres"));
    EXPECT_EXIT(2, "colour", bilevel("predict m new.csv --keep colour"));
    EXPECT_EXIT(2, "holds no model", bilevel("predict . new.csv"));
    EXPECT_EXIT(0, "", bilevel("predict m new.csv"));

    size_t size;
    char *model = file_text("m/model", &size);
    model[size - 9] ^= 1;
    test_bytes("bad/model", model, size);
    EXPECT_EXIT(2, "checksum", bilevel("predict bad new.csv"));
}

/* Rows 1 to 40, by turns from two formats that take the row's number. */
static void write_rows(const char *name, const char *header, const char *const formats[2])
{
    char text[4000];
    int used = snprintf(text, sizeof text, "%s", header);
    for (int i = 1; i <= 40; i++)
        used += snprintf(text + used, sizeof text - (size_t)used, formats[i % 2], i);
    test_file(name, text);
}

Test(tuning, case_is_ignored_only_where_the_training_rows_allow)
{
    write_rows("t.csv", "gene,y\nred,1\n", (const char *[]){"AA,%d.5\n", "Aa,%d.5\n"});
    EXPECT_EXIT(0, "", bilevel("tune t.csv --out m --quiet"));
    test_file("new.csv", "gene\nRED\naa\n");
    EXPECT_EXIT(0, "`aa` in `gene` is not among", bilevel("predict m new.csv"));
}

Test(tuning, a_wild_cell_spoils_neither_the_model_nor_a_prediction)
{
    write_rows("t.csv", "x,y\n1000000 kg,20.5\n",
               (const char *[]){"%1$d kg,%1$d.0\n", "%1$d kg,%1$d.0\n"});
    write_rows("t.svm", "20.5 1:1000000\n", (const char *[]){"%1$d 1:%1$d\n", "%1$d 1:%1$d\n"});
    test_file("new.csv", "x\n100 kg\n999999 kg\n");
    test_file("new.svm", "1:100\n1:999999\n");
    for (const char *const *kind = (const char *[]){"csv", "svm", NULL}; *kind; kind++) {
        EXPECT_EXIT(0, "far from", bilevel("tune t.%s --out %s --quiet", *kind, *kind));
        const command_result result = bilevel("predict %s new.%s", *kind, *kind);
        EXPECT_EXIT(0, "far from", result);
        char *end;
        cr_expect_float_eq(strtod(strchr(result.out, '\n'), &end), 100, 0.01);
        cr_expect_float_eq(strtod(end, NULL), 20.5, 0.01);
    }
}

Test(tuning, the_config_that_is_left_gives_the_same_files)
{
    write_pets(41);
    const char *const commands[][2] = {{"tune", "model"}, {"clean", "rows.csv"}};
    for (int k = 0; k < 2; k++) {
        EXPECT_EXIT(
            0, "", bilevel("%s pets.csv --drop coat --seed 5 --out a --overwrite", commands[k][0]));
        EXPECT_EXIT(0, "", bilevel("run a/config.yaml --out b --overwrite"));
        size_t size, again_size;
        const char *first = file_text(bl_path_in("a", commands[k][1]).text, &size),
                   *again = file_text(bl_path_in("b", commands[k][1]).text, &again_size);
        cr_assert_eq(size, again_size);
        cr_expect_arr_eq(first, again, size);
    }
    test_file("own/c.yaml", "tune:\n  data: ../pets.csv\n  lable: coat\n");
    EXPECT_EXIT(2, "c.yaml:3", bilevel("run own/c.yaml"));
    test_file("own/c.yaml", "tune:\n  data: ../pets.csv\n  label: coat\n");
    EXPECT_EXIT(0, "label column: coat", bilevel("run own/c.yaml"));
}

Test(tuning, indices_that_no_row_uses_cost_nothing)
{
    write_rows("far.svm", "", (const char *[]){"0 7:1.%d\n", "1 2147483646:1.%d\n"});
    EXPECT_EXIT(0, "2 features", bilevel("tune far.svm --out m"));
    cr_expect(strstr(file_text("m/coefficients.csv", NULL), "\n2147483646,"));
    test_file("new.svm", "9:5 2147483646:1.5\n7:1.5 8:5\n");
    const command_result result = bilevel("predict m new.svm");
    cr_expect(strstr(result.out, "prediction,0,1\n1,") && strstr(result.out, "\n0,"), "%s",
              result.out);
    EXPECT_EXIT(0, "0 of 40", bilevel("clean far.svm --out c"));
}

Test(tuning, a_wide_matrix_is_predicted_as_it_was_read)
{
    test_file("m.mtx", "%%MatrixMarket matrix coordinate real general\n6 5000 6\n"
                       "1 7 1\n2 7 1\n3 7 1\n1 5000 1\n2 5000 1\n3 5000 1\n");
    EXPECT_EXIT(0, "1 feature", bilevel("tune m.mtx --out m"));
    cr_expect(strstr(bilevel("predict m m.mtx").out, "prediction,0,1\n1,"));
}

Test(tuning, a_doubtful_default_label_is_refused_or_questioned)
{
    write_rows("ids.csv", "size,kind,row\n", (const char *[]){"2,a,%d\n", "5,b,%d\n"});
    EXPECT_EXIT(2, "`row`, is an identifier", bilevel("tune ids.csv --out m"));
    write_rows("first.csv", "kind,size,age\n", (const char *[]){"a,2,1.%d\n", "b,5,2.%d\n"});
    EXPECT_EXIT(0, "if `kind` is meant", bilevel("tune first.csv --out m --quiet"));
    cr_expect(strstr(file_text("m/report.html", NULL), "only because it comes last"));
    EXPECT_EXIT(0, "", bilevel("tune first.csv --label age --out named"));
    cr_expect_not(strstr(file_text("named/report.html", NULL), "only because it comes last"));
}

Test(tuning, dates_count_as_days)
{
    test_file("days.csv", "day,age\n2024-02-27,0.5\n2024/02/28,1.5\n2024-03-01,3.5\n,4\n"
                          "2024-03-02T12:00:00Z,5\n2024-03-03 06:00,5.75\n2025-02-27,366.5\n"
                          "2024-02-29,2.5\n2024-03-04,6.5\n2024-03-05,7.5\n");
    EXPECT_EXIT(0, "", bilevel("tune days.csv --out m"));
    test_file("new.csv", "day\n2024-03-28 18:00\n");
    cr_expect_float_eq(strtod(strchr(bilevel("predict m new.csv").out, '\n'), NULL), 31.25, 0.1);
}

Test(tuning, every_document_gets_a_line_with_its_name)
{
    for (int i = 0; i < 12; i++) {
        char name[32];
        snprintf(name, sizeof name, "texts/%s/%d.txt", i % 2 ? "pets" : "cars", i);
        test_file(name, i % 2 || i == 4 ? "cat dog" : "road wheel");
    }
    test_file("new/dog.txt", "my dog");
    test_file("new/empty.txt", "");
    EXPECT_EXIT(0, "", bilevel("tune texts --out m"));
    const command_result result = bilevel("predict m new --keep file");
    cr_expect(strstr(result.out, "\ndog.txt,pets,") && strstr(result.out, "\nempty.txt,"), "%s",
              result.out);
    EXPECT_EXIT(0, "", bilevel("clean texts --out c"));
    cr_expect(strstr(file_text("c/rows.csv", NULL), ",cars,pets,cars/4.txt\n"));
}

Test(tuning, a_model_remembers_whether_the_day_comes_first)
{
    test_file("us.csv", "day,age\n3/1/2024,0.5\n3/2/2024 12:00 PM,2\n3/13/2024,12.5\n\"March 4, "
                        "2024\",3.5\n5.3.2024,4.5\n6 Mar 2024,5.5\n");
    EXPECT_EXIT(0, "", bilevel("tune us.csv --out m"));
    test_file("new.csv", "day\n4/1/2024\n");
    cr_expect_float_eq(strtod(strchr(bilevel("predict m new.csv").out, '\n'), NULL), 31.5, 0.1);
    test_file("either.csv", "day,age\n3/1/2024,0.5\n3/2/2024,1.5\n3/3/2024,2.5\n");
    EXPECT_EXIT(2, "either.csv:2: the dates in `day`", bilevel("tune either.csv"));
}
