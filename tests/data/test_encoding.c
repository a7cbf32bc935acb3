#include "support/corpus.h"

#include <jansson.h>

static const bl_encoding *load_json(const char *text, bl_error *err)
{
    bl_encoding *encoding = BL_NEW(test_pool(), bl_encoding, 1);
    json_t *json = json_loads(text, 0, NULL);
    const bl_status status = bl_encoding_from_json(test_pool(), json, "model", encoding, err);
    json_decref(json);
    return status == BL_OK ? encoding : NULL;
}

/* The encoding of a file, once it has been saved and loaded. */
static const bl_encoding *saved_encoding(const char *path)
{
    json_t *json = bl_encoding_to_json(test_corpus((bl_corpus_request){path}).encoding);
    char *text = json_dumps(json, 0);
    json_decref(json);
    const bl_encoding *encoding = load_json(text, NULL);
    free(text);
    cr_assert(encoding);
    return encoding;
}

static bl_status apply(const bl_encoding *encoding, const char *path, bl_dataset *out,
                       bl_error *err)
{
    bl_raw raw;
    BL_TRY(bl_raw_read(test_pool(), path, &(bl_read_options){.lenient = true, .like = encoding},
                       &raw, err));
    return bl_encode(test_pool(), encoding, &raw, bl_raw_rows(&raw), NULL, out, err);
}

static const char training[] = "id,size,colour,y\n7,1,red,a\n9,3,blue,b\n";

Test(encoding, columns_are_matched_by_name_and_new_categories_set_nothing)
{
    const bl_encoding *encoding = saved_encoding(test_file("train", training));
    bl_dataset data;
    MUST(
        apply(encoding, test_file("new", "colour;extra;size\ngreen;x;2,5\nred;y;\n"), &data, &err));
    expect_entries(&data, 2, 3, (double[]){0.5, 0, 0, 0, 0, 1});
    cr_expect_null(data.labels);
    MUST(apply(encoding, test_file("new", "y,colour,size\nb,blue,0\nc,red,2\n"), &data, &err));
    expect_labels(&data, "b ?");
    MUST(apply(encoding, test_file("new", "4,5,blue\n"), &data, &err));
    expect_entries(&data, 1, 3, (double[]){3, 1, 0});
    EXPECT_FAILURE("has no column `size`",
                   apply(encoding, test_file("new", "colour,y\nred,a\n"), &data, &err));
    EXPECT_FAILURE("new:2: `big`",
                   apply(encoding, test_file("new", "size,colour\nbig,red\n"), &data, &err));
    EXPECT_FAILURE("holds sparse rows", apply(encoding, test_file("new", "1 1:2\n"), &data, &err));
}

Test(encoding, categories_survive_a_spreadsheet)
{
    const bl_encoding *encoding =
        saved_encoding(test_file("train", "c,y\nTrue,a\n2.0,b\n,a\nFalse,b\n"));
    bl_dataset data;
    MUST(apply(encoding, test_file("new", "c,y\nTRUE,a\n2,B\nNA,a\n"), &data, &err));
    expect_labels(&data, "a b a");
    expect_entries(&data, 3, 4, (double[]){0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 0});
}

Test(encoding, only_the_rows_given_are_fitted_and_kept_columns_stay_as_written)
{
    const char *path = test_file("a", "code,site,x,y\n007,p,1,a\n008,q,100,b\n009,p,3,b\n");
    const bl_read_options options = {.drop = {(const char *[]){"code"}, 1},
                                     .keep = {(const char *[]){"code", "x"}, 2},
                                     .group = "site"};
    bl_raw raw;
    bl_encoding encoding;
    bl_dataset data;
    MUST(bl_raw_read(test_pool(), path, &options, &raw, &err));
    const bl_subset ends = {&raw.matrix, 2, (int64_t[]){0, 2}};
    MUST(bl_encoding_fit(test_pool(), &raw, ends, BL_TASK_GUESS, false, &encoding, &err));
    MUST(bl_encode(test_pool(), &encoding, &raw, bl_raw_rows(&raw), NULL, &data, &err));
    expect_entries(&data, 3, 1, (double[]){-1, 98, 1});
    cr_expect_str_eq(bl_raw_cell(bl_raw_find(&raw, "code"), 0), "007");
    cr_expect_str_eq(bl_raw_cell(bl_raw_find(&raw, "x"), 1), "100");
    const int32_t *sites = bl_raw_find(&raw, "site")->codes.items;
    cr_expect(sites[0] == sites[2] && sites[0] != sites[1]);
}

Test(encoding, sparse_rows_keep_their_base_and_lose_unknown_features)
{
    const bl_encoding *encoding = saved_encoding(test_file("train", "-1 1:1\n+1 2:1\n"));
    bl_dataset data;
    MUST(apply(encoding, test_file("new", "2:5 9:1\n1.0 1:4\n"), &data, &err));
    expect_entries(&data, 2, 2, (double[]){0, 5, 4, 0});
    expect_labels(&data, "? +1");
    EXPECT_FAILURE("counts its indices from 0",
                   apply(encoding, test_file("new", "1 0:1\n"), &data, &err));
}

Test(encoding, one_document_is_read_with_the_saved_vocabulary)
{
    test_file("c/a/1", "one two");
    test_file("c/b/1", "three");
    const bl_encoding *encoding =
        saved_encoding(bl_pool_printf(test_pool(), "%s/c", test_folder()));
    bl_dataset data;
    MUST(apply(encoding, test_file("new", "TWO four"), &data, &err));
    expect_entries(&data, 1, 3, (double[]){0, 0, 1});
}

#define STORED(format, features)                                                                  \
    "{\"format\": " #format ", \"kind\": \"table\", \"features\": " #features                     \
    ", \"index_base\": 1, \"label_index\": 0, \"has_header\": true, \"classes\": [\"0\", \"1\"]," \
    " \"class_numbers\": [0.0, 1.0], \"vocabulary\": [], \"columns\": ["                          \
    "{\"name\": \"x\", \"role\": \"number\", \"center\": 1.0, \"scale\": 2.0,"                    \
    " \"marks_missing\": true}, {\"name\": \"c\", \"role\": \"category\", \"categories\": "       \
    "[\"u\"]},"                                                                                   \
    " {\"name\": \"y\", \"role\": \"label\"}]}"

Test(encoding, format_1_stays_readable_and_damage_is_refused)
{
    bl_error fault;
    bl_dataset data;
    MUST(apply(load_json(STORED(1, 3), NULL), test_file("new", "x,c\n5,u\n,v\n"), &data, &err));
    expect_entries(&data, 2, 3, (double[]){2, 0, 1, 0, 1, 0});
    cr_expect(!load_json(STORED(1, 2), &fault) && strstr(fault.message, "model is damaged"));
    cr_expect(!load_json(STORED(3, 3), &fault) && strstr(fault.message, "later release"));
}
