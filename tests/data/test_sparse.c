#include "math/random.h"
#include "support/corpus.h"

Test(libsvm, comments_queries_and_unsorted_indices_are_read)
{
    const bl_dataset *data = test_dataset(
        "\xEF\xBB\xBF# made by hand\r\n+1 qid:7 3:.5\t1:-2e1 # note\r\n\r\n-1\r\n1.0 2:0 3:4");
    expect_entries(data, 3, 3, (double[]){-20, 0, 0.5, 0, 0, 0, 0, 0, 4});
    expect_labels(data, "+1 -1 +1");
    cr_expect_eq(data->labels[1], 0);
}

Test(libsvm, base_width_and_classes_hold_across_files)
{
    const bl_corpus corpus = test_corpus((bl_corpus_request){test_file("a", "10 1:1\n9 2:2\n"),
                                                             test_file("b", "9 0:3\n2 1:4\n"),
                                                             test_file("c", "10 3:5\n")});
    expect_entries(corpus.data, 2, 4, (double[]){0, 1, 0, 0, 0, 0, 2, 0});
    expect_entries(corpus.val, 2, 4, (double[]){3, 0, 0, 0, 0, 4, 0, 0});
    expect_entries(corpus.test, 1, 4, (double[]){0, 0, 0, 5});
    cr_expect(corpus.data->labels[0] == 2 && corpus.val->labels[1] == 0 &&
              corpus.test->labels[0] == 2);
}

Test(libsvm, faults_are_refused_with_their_line)
{
    expect_unreadable("data:3: index 2 is repeated", "0 1:1\n\n1 2:1 5:1 2:1\n");
    expect_unreadable("data:2: the index of `2147483648:1` is past the limit",
                      "0 1:1\n1 2147483648:1\n");
    expect_unreadable("data:1: the index of", "1 18446744073709551617:1\n");
    expect_unreadable("data:2: `-1:1` is not of the form", "0 1:1\n1 -1:1\n");
    expect_unreadable("data:2: `2:` is not of the form", "0 1:1\n1 1:1 2:");
    expect_unreadable("data:2: `1:inf` is not a finite number", "0 1:1\n1 1:inf\n");
    expect_unreadable("data:2: the label `inf`", "0 1:1\ninf 1:1\n");
    expect_unreadable("data:1: `1,2` is several labels", "1,2 1:1\n3 1:1\n");
    expect_unreadable("data:1: a single class", "1 1:1\n+1 2:1\n");
    expect_unreadable("data is empty", "");
}

Test(libsvm, the_last_index_costs_no_memory)
{
    cr_expect_eq(test_dataset("0 1:1\n1 2147483646:1\n")->features, BL_LAST_INDEX);
}

Test(libsvm, shuffled_rows_come_out_sorted)
{
    enum { COUNT = 500, PRIME = 1000003 };
    for (uint64_t seed = 0; seed < 5; seed++) {
        const int64_t stride = 1 + bl_random_below((bl_stream){seed}, 0, 0, PRIME - 1);
        char *text = BL_NEW(test_pool(), char, 20 * COUNT), *end = text + sprintf(text, "0 1:1\n1");
        for (int64_t k = 1; k <= COUNT; k++)
            end += sprintf(end, " %d:%d", (int)(k * stride % PRIME), (int)(k * stride % PRIME));
        const bl_dataset *data = test_dataset(text);
        cr_assert_eq(data->offsets[2], 1 + COUNT);
        int faults = 0;
        for (int k = 1; k <= COUNT; k++)
            faults += data->values[k] != data->indices[k] + 1 ||
                      (k > 1 && data->indices[k] <= data->indices[k - 1]);
        cr_expect_eq(faults, 0);
    }
}

Test(libsvm, sample_files_have_their_published_sizes)
{
    const bl_dataset *heart =
        test_corpus((bl_corpus_request){test_data("formats/heart_scale")}).data;
    cr_expect(heart->rows == 270 && heart->features == 13 && heart->offsets[270] == 3378);
    const char *path = test_data("formats/categorical_zero_based.libsvm");
    const bl_dataset *zero = test_corpus((bl_corpus_request){path}).data;
    cr_expect(zero->rows == 7000 && zero->features == 8 && zero->offsets[7000] == 54154);
}

#define BANNER "%%MatrixMarket matrix "

Test(market, the_label_is_the_last_column_another_one_or_a_file)
{
    const char *path = test_file(
        "m", BANNER "coordinate real general\n% c\n2 3 4\n2 3 1\n1 2 -.5\n2 1 7\n1 1 3\n");
    const bl_dataset *last = test_corpus((bl_corpus_request){path}).data;
    expect_entries(last, 2, 2, (double[]){3, -0.5, 7, 0});
    expect_labels(last, "0 1");
    const bl_dataset *first = test_corpus((bl_corpus_request){path, .label = "1"}).data;
    expect_entries(first, 2, 2, (double[]){-0.5, 0, 0, 1});
    expect_labels(first, "3 7");
    const bl_dataset *apart =
        test_corpus((bl_corpus_request){path, .labels = test_file("l", "b\na\n")}).data;
    expect_entries(apart, 2, 3, (double[]){3, -0.5, 0, 7, 0, 1});
    expect_labels(apart, "b a");
}

Test(market, arrays_go_down_the_columns_and_symmetry_is_unfolded)
{
    expect_entries(test_dataset(BANNER "array real general\n2 3\n1\n2\n3\n4\n0\n1\n"), 2, 2,
                   (double[]){1, 3, 2, 4});
    expect_entries(test_dataset(BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n"), 3, 2,
                   (double[]){0, -1, 1, 0, 2, 3});
    expect_entries(test_dataset(BANNER "coordinate pattern symmetric\n3 3 2\n1 1\n3 2\n"), 3, 2,
                   (double[]){1, 0, 0, 0, 0, 1});
}

Test(market, faults_are_refused_with_their_line)
{
    expect_unreadable("data:4: the entry at row 1, column 1 is repeated",
                      BANNER "coordinate real general\n2 2 2\n1 1 1\n1 1 2\n");
    expect_unreadable("data:3: the entry lies outside",
                      BANNER "coordinate real general\n2 2 1\n3 1 1\n");
    expect_unreadable("ends after 1 of 99999999999",
                      BANNER "coordinate real general\n2 2 99999999999\n1 1 1\n");
    expect_unreadable("rows are empty", BANNER "coordinate real general\n2000000000 2 1\n1 1 1\n");
    expect_unreadable("data:1: `complex`", BANNER "coordinate complex general\n2 2 0\n");
}
