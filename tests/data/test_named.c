#include "support/corpus.h"

#include <stdlib.h>

static int64_t count_label(const bl_dataset *data, int32_t label)
{
    int64_t count = 0;
    for (int64_t i = 0; i < data->rows; i++)
        count += data->labels[i] == label;
    return count;
}

static double mean_pixel(const bl_dataset *data, int64_t first, int64_t count)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < data->rows; i++)
        for (int64_t j = first; j < first + count; j++)
            sum += data->bytes[i * data->features + j];
    return (double)sum / (255.0 * (double)(data->rows * count));
}

/* The counts are those of scikit-learn's CountVectorizer. */
Test(named, newsgroups_have_the_published_counts_and_unit_rows)
{
    test_data("20news-bydate.tar.gz");
    const bl_corpus corpus = test_corpus((bl_corpus_request){"20news"});
    const bl_dataset *data = corpus.data;
    cr_assert(data->rows == 11314 && corpus.test->rows == 7532 && data->features == 130107);
    cr_expect_eq(corpus.test->offsets[7532], 1107956);
    cr_expect(count_label(data, 0) == 480 && count_label(corpus.test, 19) == 251);
    int64_t entries[2] = {0}, faults = 0;
    for (int64_t i = 0; i < data->rows; i++) {
        double squares = 0;
        for (int64_t k = data->offsets[i]; k < data->offsets[i + 1]; k++, entries[i % 2]++) {
            squares += data->values[k] * data->values[k];
            faults += k > data->offsets[i] && data->indices[k] <= data->indices[k - 1];
        }
        faults += fabs(squares - 1) > 1e-12;
    }
    cr_expect(entries[0] == 905222 && entries[1] == 882343 && faults == 0);
}

Test(named, mnist_has_the_published_labels_and_mean)
{
    for (int f = 0; f < BL_NAMED_FILES; f++)
        test_data(bl_pool_printf(test_pool(), "mnist/%s", bl_named_find("mnist")->files[f].name));
    const bl_corpus corpus = test_corpus((bl_corpus_request){"mnist"});
    cr_assert(corpus.data->rows == 60000 && corpus.test->rows == 10000 &&
              corpus.data->features == 784);
    cr_expect_arr_eq(corpus.data->labels, ((int32_t[]){5, 0, 4, 1, 9}), 5 * sizeof(int32_t));
    cr_expect_eq(count_label(corpus.test, 1), 1135);
    cr_expect_float_eq(mean_pixel(corpus.data, 0, 784), 0.1307, 1e-4);
}

static void write_batch(const char *name, int label, int pixel, size_t size)
{
    uint8_t record[3073];
    memset(record, pixel, sizeof record);
    record[0] = (uint8_t)label;
    test_bytes(name, record, size);
}

Test(named, cifar_batches_join_in_order_and_a_cut_one_is_refused)
{
    setenv("BILEVEL_DATA", test_folder(), 1);
    write_batch("cifar10/data_batch_2.bin", 3, 51, 3073);
    write_batch("cifar10/data_batch_1.bin", 9, 102, 3073);
    write_batch("cifar10/test_batch.bin", 3, 0, 3000);
    const bl_corpus_request request = {"cifar10"};
    EXPECT_FAILURE("cut off", bl_corpus_load(test_cache(), &request, &(bl_corpus){0}, &err));
    write_batch("cifar10/test_batch.bin", 3, 0, 3073);
    const bl_corpus corpus = test_corpus(request);
    expect_labels(corpus.data, "truck cat");
    expect_labels(corpus.test, "cat");
    cr_expect_float_eq(mean_pixel(corpus.data, 0, 3072), 0.3, 1e-12);
}

Test(named, a_set_is_fetched_to_the_cache_once_and_the_data_folder_comes_first)
{
    const char *root = test_folder(), *folder;
    setenv("BILEVEL_DATA", root, 1);
    setenv("XDG_CACHE_HOME", root, 1);
    const char *url = bl_pool_printf(test_pool(), "file://%s", test_file("server", "abc"));
    const bl_named_set set = {"toy", "", "toy/", {{"a", url, "900150983cd24fb0d6963f7d28e17f72"}}};
    cr_expect_null(bl_named_locate(test_pool(), &set));
    MUST(bl_named_fetch(test_pool(), &set, NULL, &folder, &err));
    cr_expect_str_eq(folder + strlen(root), "/bilevel/toy/");
    test_file("server", "gone");
    MUST(bl_named_fetch(test_pool(), &set, NULL, &folder, &err));
    test_file("toy/a", "abc");
    cr_expect_str_eq(bl_named_locate(test_pool(), &set) + strlen(root), "/toy/");
}

Test(named, the_cache_loads_once_and_the_digest_follows_the_numbers)
{
    const bl_corpus_request request = {test_file("a", "0 1:1\n1 2:2\n")};
    const bl_corpus first = test_corpus(request);
    cr_expect_eq(test_corpus(request).data, first.data);
    cr_expect_eq(test_corpus((bl_corpus_request){test_file("b", "0 1:1.0\r\n1 2:2")}).digest,
                 first.digest);
    const char *changed[] = {"0 1:1\n1 2:3\n", "1 1:1\n0 2:2\n", "0 2:1\n1 2:2\n"};
    for (int i = 0; i < 3; i++) {
        const char *path = test_file(bl_pool_printf(test_pool(), "%d", i), changed[i]);
        cr_expect_neq(test_corpus((bl_corpus_request){path}).digest, first.digest);
    }
}
