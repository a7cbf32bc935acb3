#include "math/random.h"
#include "support/corpus.h"

static bool is_sound(const bl_dataset *data)
{
    const int64_t entries = data->offsets ? data->offsets[data->rows] : data->rows * data->features;
    bool sound = true;
    for (int64_t k = 0; k < entries; k++)
        sound &= isfinite(data->values[k]) &&
                 (!data->indices || (data->indices[k] >= 0 && data->indices[k] < data->features));
    for (int64_t i = 0; i < data->rows; i++)
        sound &= data->classes ? data->labels[i] >= 0 && data->labels[i] < data->classes
                               : isfinite(data->targets[i]);
    return sound;
}

Test(damage, a_changed_file_gives_sound_data_or_a_message_that_names_it)
{
    const char *const samples[] = {
        "Title;;\n\"a\";b;y\n1,5;\"p;\"\"q\";u\n1.234,5;r;v\n(3);NA;u\n12%;r;v\n",
        "+1 qid:1 3:1e300 1:-2 # c\n-1 0:.5\n1 2:7\n",
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 2\n3 1 1\n2 1 .5\n"};
    const char marks[] = "\",;: \t\r\n#-.09e\xFF";
    const bl_stream stream = {1};
    int read = 0;
    for (uint64_t trial = 0; trial < 900; trial++) {
        char *text = bl_pool_printf(test_pool(), "%s", samples[trial % 3]);
        for (uint64_t k = 0; k < 4; k += 2)
            text[bl_random_below(stream, trial, k, (int64_t)strlen(text))] =
                marks[bl_random_below(stream, trial, k + 1, sizeof marks - 1)];
        const bl_corpus_request request = {test_file("changed", text), .task = BL_TASK_GUESS};
        bl_data_cache *cache = bl_data_cache_new(NULL);
        bl_corpus corpus;
        bl_error err;
        const bool loaded = bl_corpus_load(cache, &request, &corpus, &err) == BL_OK;
        if (loaded ? !is_sound(corpus.data) : !strstr(err.message, request.data))
            cr_expect_fail("%s", text);
        read += loaded;
        bl_data_cache_free(cache);
    }
    cr_expect(read > 0 && read < 900);
}
