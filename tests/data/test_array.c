#include "support/corpus.h"

static const char *write_npy(const char *name, const char *type, const char *order,
                             const char *shape, const void *items, size_t size)
{
    char file[512] = "\x93NUMPY\x01\x00\x76\x00";
    const char *header = bl_pool_printf(
        test_pool(), "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type, order, shape);
    sprintf(file + 10, "%-117s\n", header);
    memcpy(file + 128, items, size);
    return test_bytes(name, file, 128 + size);
}

static void expect_refused(const char *words, bl_corpus_request request)
{
    EXPECT_FAILURE(words, bl_corpus_load(test_cache(), &request, &(bl_corpus){0}, &err));
}

Test(npy, every_layout_reads_as_the_same_table)
{
    const bl_dataset *want = test_dataset("1,-2,0\n3,4,1\n8,5,1\n");
    const double rows[] = {1, -2, 0, 3, 4, 1, 8, 5, 1};
    const float columns[] = {1, 3, 8, -2, 4, 5, 0, 1, 1};
    const uint8_t big[] = {0, 1, 255, 254, 0, 0, 0, 3, 0, 4, 0, 1, 0, 8, 0, 5, 0, 1};
    const int64_t labels[] = {0, 1, 1};
    const bl_corpus_request requests[] = {
        {write_npy("a", "<f8", "False", "3, 3", rows, sizeof rows)},
        {write_npy("b", "<f4", "True", "3, 3", columns, sizeof columns)},
        {write_npy("c", ">i2", "False", "3, 3", big, sizeof big)},
        {write_npy("pair/X.npy", "<f4", "True", "3, 2", columns, 6 * sizeof(float)),
         .labels = write_npy("pair/y.npy", "<i8", "False", "3,", labels, sizeof labels)},
        {bl_pool_printf(test_pool(), "%s/pair", test_folder())}};
    for (int i = 0; i < 5; i++)
        expect_same_data(test_corpus(requests[i]).data, want, requests[i].data);
}

Test(npy, faults_are_refused)
{
    const double items[] = {1, 0, INFINITY, 1};
    expect_refused("a, row 2: column 1 is not a finite",
                   (bl_corpus_request){write_npy("a", "<f8", "False", "2, 2", items, 32)});
    expect_refused("b is cut off",
                   (bl_corpus_request){write_npy("b", "<f8", "False", "9999999999, 2", items, 32)});
    expect_refused("dtype", (bl_corpus_request){write_npy("c", "|O", "False", "2, 2", items, 32)});
    expect_refused("shape", (bl_corpus_request){write_npy("d", "<f8", "False",
                                                          "1, 4294967296, 4294967296", items, 32)});
}

static const uint8_t images[] = {0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 255, 7, 9};

Test(idx, images_find_their_labels_beside_them)
{
    test_bytes("a-labels-idx1-ubyte", "\0\0\10\1\0\0\0\2\14\3", 10);
    const char *path = test_bytes("a-images-idx3-ubyte", images, sizeof images);
    const bl_dataset *data = test_corpus((bl_corpus_request){path}).data;
    cr_expect_eq(data->storage, BL_BYTE_ROWS);
    expect_entries(data, 2, 2, (double[]){0, 255, 7, 9});
    expect_labels(data, "12 3");
}

Test(idx, short_or_wrong_files_are_refused_by_name)
{
    const char *path = test_bytes("whole", images, sizeof images);
    expect_refused("short is cut off",
                   (bl_corpus_request){test_bytes("short", images, sizeof images - 1)});
    expect_refused("within its header", (bl_corpus_request){test_bytes("stub", images, 9)});
    expect_refused("whole has no labels", (bl_corpus_request){path});
    expect_refused("whole holds no labels", (bl_corpus_request){path, .labels = path});
    expect_refused(
        "few has 1 labels for the 2 rows",
        (bl_corpus_request){path, .labels = test_bytes("few", "\0\0\10\1\0\0\0\1\3", 9)});
}
