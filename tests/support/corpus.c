#include "support/corpus.h"

static struct {
    bl_data_cache *cache;
    const char *notes;
    int files;
} held = {.notes = ""};

__attribute__((destructor)) static void free_cache(void)
{
    bl_data_cache_free(held.cache);
}

static void keep_note(void *context, const char *line)
{
    (void)context;
    held.notes = bl_pool_printf(test_pool(), "%s%s\n", held.notes, line);
}

bl_data_cache *test_cache(void)
{
    if (!held.cache)
        held.cache = bl_data_cache_new(&(bl_notes){keep_note});
    return held.cache;
}

const char *test_notes(void)
{
    return held.notes;
}

bl_corpus test_corpus(bl_corpus_request request)
{
    bl_corpus corpus;
    MUST(bl_corpus_load(test_cache(), &request, &corpus, &err));
    return corpus;
}

static bl_corpus_request request_for(const char *text)
{
    const char *name = bl_pool_printf(test_pool(), "%d/data", held.files++);
    return (bl_corpus_request){test_file(name, text), .task = BL_TASK_GUESS};
}

const bl_dataset *test_dataset(const char *text)
{
    return test_corpus(request_for(text)).data;
}

const bl_dataset *test_model_dataset(const char *text)
{
    bl_corpus_request request = request_for(text);
    request.purpose = BL_FOR_MODEL;
    return test_corpus(request).data;
}

void expect_unreadable(const char *words, const char *text)
{
    const bl_corpus_request request = request_for(text);
    EXPECT_FAILURE(words, bl_corpus_load(test_cache(), &request, &(bl_corpus){0}, &err));
}

double entry_at(const bl_dataset *data, int64_t row, int64_t feature)
{
    if (data->storage == BL_BYTE_ROWS)
        return data->bytes[row * data->features + feature];
    if (data->storage == BL_DENSE_ROWS)
        return data->values[row * data->features + feature];
    for (int64_t k = data->offsets[row]; k < data->offsets[row + 1]; k++)
        if (data->indices[k] == feature)
            return data->values[k];
    return 0;
}

void expect_entries(const bl_dataset *data, int64_t rows, int64_t features, const double *entries)
{
    cr_assert_eq(data->rows, rows);
    cr_assert_eq(data->features, features, "%d features", (int)data->features);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < features; j++)
            cr_expect_float_eq(entry_at(data, i, j), entries[i * features + j], 1e-12,
                               "row %d, feature %d is %g", i, j, entry_at(data, i, j));
}

void expect_labels(const bl_dataset *data, const char *names)
{
    const char *got = "";
    for (int64_t i = 0; i < data->rows; i++)
        got = bl_pool_printf(test_pool(), "%s%s%s", got, i ? " " : "",
                             data->labels[i] < 0 ? "?" : data->class_names[data->labels[i]]);
    cr_expect_str_eq(got, names, "the labels are %s", got);
}

void expect_same_data(const bl_dataset *got, const bl_dataset *want, const char *what)
{
    cr_assert(got->rows == want->rows && got->features == want->features &&
                  got->classes == want->classes,
              "another shape for %s", what);
    int64_t differences = 0;
    for (int64_t i = 0; i < want->rows; i++) {
        differences +=
            want->classes ? got->labels[i] != want->labels[i] : got->targets[i] != want->targets[i];
        for (int64_t j = 0; j < want->features; j++)
            differences += !(fabs(entry_at(got, i, j) - entry_at(want, i, j)) <= 1e-12);
    }
    cr_expect_eq(differences, 0, "other numbers for %s", what);
}
