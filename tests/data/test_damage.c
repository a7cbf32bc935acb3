#include "math/random.h"
#include "support/corpus.h"

static bool is_sound(const bl_dataset *data)
{
    bool sound = true;
    for (int64_t k = 0; k < bl_entries(data); k++)
        sound &= isfinite(data->values[k]) &&
                 (!data->indices || (data->indices[k] >= 0 && data->indices[k] < data->features));
    for (int64_t i = 0; i < data->rows; i++)
        sound &= data->classes ? data->labels[i] >= 0 && data->labels[i] < data->classes
                               : isfinite(data->targets[i]);
    return sound;
}

/* Has an identifier, a date, a unit, free text and a wild cell. */
static const char *long_table(void)
{
    const char *text = "shop_id,day,size,note,x,y\n";
    for (int i = 0; i < 60; i++)
        text = bl_pool_printf(test_pool(), "%s%d,1/%d/%d,%d kg,a good old no%d,%d,%d.5\n", text,
                              i % 3, 13 + i % 9, 10 + i, i, i, i == 9 ? 9999 : i, i);
    return text;
}

Test(damage, a_changed_file_gives_sound_data_or_a_message_that_names_it)
{
    const char *const samples[] = {
        "Title;;\n\"a\";b;y\n1,5;\"p;\"\"q\";u\n1.234,5;r;v\n(3);NA;u\n12%;r;v\n",
        "+1 qid:1 3:1e300 1:-2 # c\n-1 0:.5\n1 2:7\n",
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 2\n3 1 1\n2 1 .5\n",
        long_table()};
    const char marks[] = "\",;: \t\r\n#-.09e\xFF";
    const bl_stream stream = {1};
    int read = 0;
    for (uint64_t trial = 0; trial < 1200; trial++) {
        char *text = bl_pool_printf(test_pool(), "%s", samples[trial % 4]);
        for (uint64_t k = 0; k < 4; k += 2)
            text[bl_random_below(stream, trial, k, (int64_t)strlen(text))] =
                marks[bl_random_below(stream, trial, k + 1, sizeof marks - 1)];
        const bl_corpus_request request = {test_file("changed", text), .task = BL_TASK_GUESS,
                                           .purpose =
                                               trial % 8 < 4 ? BL_FOR_PROBLEM : BL_FOR_MODEL};
        bl_data_cache *cache = bl_data_cache_new(NULL);
        bl_corpus corpus;
        bl_error err;
        const bool loaded = bl_corpus_load(cache, &request, &corpus, &err) == BL_OK;
        if (loaded ? !is_sound(corpus.data) : !strstr(err.message, request.data))
            cr_expect_fail("%s", text);
        read += loaded;
        bl_data_cache_free(cache);
    }
    cr_expect(read > 0 && read < 1200);
}
