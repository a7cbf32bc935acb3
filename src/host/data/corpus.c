#include "data/corpus.h"

#include "data/loading.h"

#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

const bl_option bl_corpus_options[] = {
    {BL_OPTION(bl_corpus_request, data, PATH, NULL, "a named data set, or a file or folder"),
     .choices = BL_DATA_NAMES},
    {BL_OPTION(bl_corpus_request, val, PATH, NULL, "validation rows; otherwise part of `data`")},
    {BL_OPTION(bl_corpus_request, test, PATH, NULL, "test rows; a named set has its own")},
    {BL_OPTION(bl_corpus_request, label, TEXT, NULL, "a table's label column; otherwise the last")},
    {BL_OPTION(bl_corpus_request, drop, NODE, NULL, "a table's columns to leave out")},
    {BL_OPTION(bl_corpus_request, labels, PATH, NULL, "a file with the labels of `data`")},
    {BL_OPTION(bl_corpus_request, val_labels, PATH, NULL, "a file with the labels of `val`")},
    {BL_OPTION(bl_corpus_request, test_labels, PATH, NULL, "a file with the labels of `test`")},
    {0}};

typedef struct entry {
    struct entry *next;
    const char *key;
    bl_loaded loaded;
} entry;

struct bl_data_cache {
    pthread_mutex_t lock;
    bl_notes notes;
    entry *entries;
    const bl_offered_rows *offered;
};

bl_data_cache *bl_data_cache_new(const bl_notes *notes)
{
    bl_data_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    if (notes)
        cache->notes = *notes;
    return cache;
}

void bl_data_cache_offer(bl_data_cache *cache, const bl_offered_rows *offered)
{
    cache->offered = offered;
}

static void free_entry(entry *known)
{
    bl_pool_clear(&known->loaded.pool);
    free(known);
}

void bl_data_cache_free(bl_data_cache *cache)
{
    if (!cache)
        return;
    while (cache->entries) {
        entry *next = cache->entries->next;
        free_entry(cache->entries);
        cache->entries = next;
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static uLong add_bytes(uLong sum, const void *items, int64_t count, size_t size)
{
    enum { PIECES = 8 };
    const size_t bytes = items ? (size_t)count * size : 0;
    uLong sums[PIECES];
    size_t starts[PIECES + 1];
    for (size_t k = 0; k <= PIECES; k++)
        starts[k] = bytes * k / PIECES;
#pragma omp parallel for if (items && count > BL_MANY_CELLS)
    for (int k = 0; k < PIECES; k++)
        sums[k] =
            items ? crc32_z(0, (const Bytef *)items + starts[k], starts[k + 1] - starts[k]) : 0;
    for (int k = 0; k < PIECES; k++)
        sum = crc32_combine(sum, sums[k], (z_off_t)(starts[k + 1] - starts[k]));
    return sum;
}

static uint64_t digest_of(const bl_dataset parts[BL_PARTS])
{
    uLong sum = 0;
    for (const bl_dataset *part = parts; part < parts + BL_PARTS; part++) {
        const int64_t shape[] = {part->rows, part->features, part->classes};
        const int64_t entries = part->rows ? bl_entries(part) : 0;
        sum = add_bytes(sum, shape, 1, sizeof shape);
        sum = add_bytes(sum, part->offsets, part->rows + 1, sizeof *part->offsets);
        sum = add_bytes(sum, part->indices, entries, sizeof *part->indices);
        sum = add_bytes(sum, part->values, entries, sizeof *part->values);
        sum = add_bytes(sum, part->bytes, entries, sizeof *part->bytes);
        sum = add_bytes(sum, part->labels, part->rows, sizeof *part->labels);
        sum = add_bytes(sum, part->targets, part->rows, sizeof *part->targets);
    }
    return (uint64_t)parts[BL_DATA_PART].rows << 32 | sum;
}

static bl_status list_dropped(bl_pool *scratch, const bl_node *node, bl_names *drop, bl_error *err)
{
    if (!node)
        return BL_OK;
    const int64_t count = node->kind == BL_NODE_LIST ? node->count : 1;
    const char **names = BL_NEW(scratch, const char *, count);
    if (!names)
        return bl_pool_fail(scratch, "`drop`", err);
    for (int64_t i = 0; i < count; i++) {
        const bl_node *item = node->kind == BL_NODE_LIST ? node->items[i] : node;
        if (item->kind != BL_NODE_SCALAR)
            return bl_node_fail(item, err, "`drop` takes a column, or a list of columns");
        names[i] = item->text;
    }
    *drop = (bl_names){names, count};
    return BL_OK;
}

/* Equal for equal requests only: each text comes with its length. NULL if there is no memory. */
static const char *key_of(bl_pool *scratch, const bl_corpus_request *r, bl_names drop)
{
    const char *fields[] = {r->data,   r->val,        r->test,        r->label,
                            r->labels, r->val_labels, r->test_labels, r->group};
    const int64_t count = sizeof fields / sizeof *fields;
    char *key = bl_pool_printf(scratch, "%d %d", r->task, r->purpose);
    for (int64_t i = 0; key && i < count + drop.count; i++) {
        const char *text = i < count ? fields[i] : drop.names[i - count];
        char *shorter = key;
        key = bl_pool_printf(scratch, "%s %d:%s", shorter, text ? (int)strlen(text) : -1,
                             text ? text : "");
        bl_pool_drop(scratch, shorter);
    }
    return key;
}

static bl_status take_offered(const bl_offered_rows *offered, const bl_corpus_request *request,
                              bl_loaded *out, bl_error *err)
{
    const char *names[BL_PARTS] = {request->data, request->val, request->test};
    const bl_dataset *found[BL_PARTS] = {0}, *data = &out->parts[BL_DATA_PART];
    for (int p = BL_DATA_PART; p < BL_PARTS; p++) {
        for (const bl_offered_rows *each = offered; names[p] && each; each = each->next)
            if (strcmp(each->name, names[p]) == 0)
                found[p] = &each->rows;
        if (names[p] && !found[p])
            return bl_fail(err, BL_ERR_CONFIG, "no rows in memory are named %s", names[p]);
        if (found[p])
            out->parts[p] = *found[p];
        if (found[p] &&
            (found[p]->storage != data->storage || found[p]->features != data->features ||
             found[p]->classes != data->classes))
            return bl_fail(err, BL_ERR_DATA, "%s must have the features, classes and storage of %s",
                           names[p], names[BL_DATA_PART]);
    }
    if (request->label || request->drop || request->labels || request->val_labels ||
        request->test_labels)
        return bl_fail(err, BL_ERR_CONFIG,
                       "rows in memory have their own labels, and no columns to name");
    out->corpus = (bl_corpus){found[BL_DATA_PART], found[BL_VAL_PART], found[BL_TEST_PART]};
    return BL_OK;
}

static bl_status load(const bl_data_cache *cache, const bl_corpus_request *request, bl_names drop,
                      bl_loaded *out, bl_error *err)
{
    if (strncmp(request->data, BL_IN_MEMORY, strlen(BL_IN_MEMORY)) == 0)
        BL_TRY(take_offered(cache->offered, request, out, err));
    else
        BL_TRY(bl_load_files(request, drop, &cache->notes, out, err));
    if (request->purpose == BL_FOR_PROBLEM)
        out->corpus.digest = digest_of(out->parts);
    return BL_OK;
}

static bl_status find_or_load(bl_data_cache *cache, bl_pool *scratch,
                              const bl_corpus_request *request, bl_corpus *out, bl_error *err)
{
    bl_names drop = {0};
    BL_TRY(list_dropped(scratch, request->drop, &drop, err));
    const char *key = key_of(scratch, request, drop);
    for (const entry *known = cache->entries; key && known; known = known->next)
        if (strcmp(known->key, key) == 0) {
            *out = known->loaded.corpus;
            return BL_OK;
        }
    entry *added = key ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", request->data);
    added->key = bl_pool_printf(&added->loaded.pool, "%s", key);
    const bl_status status = added->key ? load(cache, request, drop, &added->loaded, err)
                                        : bl_pool_fail(&added->loaded.pool, request->data, err);
    if (status != BL_OK) {
        free_entry(added);
        return status;
    }
    added->next = cache->entries;
    cache->entries = added;
    *out = added->loaded.corpus;
    return BL_OK;
}

bl_status bl_corpus_load(bl_data_cache *cache, const bl_corpus_request *request, bl_corpus *out,
                         bl_error *err)
{
    if (!request->data)
        return bl_fail(err, BL_ERR_CONFIG, "`data` is needed: a file, or one of " BL_DATA_NAMES);
    bl_pool scratch = {0};
    pthread_mutex_lock(&cache->lock);
    const bl_status status = find_or_load(cache, &scratch, request, out, err);
    pthread_mutex_unlock(&cache->lock);
    bl_pool_clear(&scratch);
    return status;
}
