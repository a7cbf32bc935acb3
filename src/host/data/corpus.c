#include "data/corpus.h"

#include <inttypes.h>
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

enum { DATA, VAL, TEST, PARTS };
enum { PERIODS = 50 };

typedef struct entry {
    struct entry *next;
    bl_pool pool;
    const char *key;
    bl_encoding encoding;
    bl_dataset parts[PARTS];
    bl_corpus corpus;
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

static void free_entry(entry *loaded)
{
    bl_pool_clear(&loaded->pool);
    free(loaded);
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

static uint64_t digest_of(const bl_dataset parts[PARTS])
{
    uLong sum = 0;
    for (const bl_dataset *part = parts; part < parts + PARTS; part++) {
        const int64_t shape[] = {part->rows, part->features, part->classes};
        const int64_t entries =
            part->offsets ? part->offsets[part->rows] : part->rows * part->features;
        sum = add_bytes(sum, shape, 1, sizeof shape);
        sum = add_bytes(sum, part->offsets, part->rows + 1, sizeof *part->offsets);
        sum = add_bytes(sum, part->indices, entries, sizeof *part->indices);
        sum = add_bytes(sum, part->values, entries, sizeof *part->values);
        sum = add_bytes(sum, part->bytes, entries, sizeof *part->bytes);
        sum = add_bytes(sum, part->labels, part->rows, sizeof *part->labels);
        sum = add_bytes(sum, part->targets, part->rows, sizeof *part->targets);
    }
    return (uint64_t)parts[DATA].rows << 32 | sum;
}

/* One request on its way into the cache. */
typedef struct {
    const bl_corpus_request *request;
    const bl_notes *notes;
    bl_pool scratch;
    bl_names drop;
    bl_raw raw[PARTS];
    bl_subset rows[PARTS];
    bl_limits target_limits;
} loading;

static bl_status list_dropped(loading *l, bl_error *err)
{
    const bl_node *node = l->request->drop;
    if (!node)
        return BL_OK;
    const int64_t count = node->kind == BL_NODE_LIST ? node->count : 1;
    const char **names = BL_NEW(&l->scratch, const char *, count);
    if (!names)
        return bl_pool_fail(&l->scratch, "`drop`", err);
    for (int64_t i = 0; i < count; i++) {
        const bl_node *item = node->kind == BL_NODE_LIST ? node->items[i] : node;
        if (item->kind != BL_NODE_SCALAR)
            return bl_node_fail(item, err, "`drop` takes a column, or a list of columns");
        names[i] = item->text;
    }
    l->drop = (bl_names){names, count};
    return BL_OK;
}

/* Equal for equal requests only: each text comes with its length. NULL if there is no memory. */
static const char *key_of(loading *l)
{
    const bl_corpus_request *r = l->request;
    const char *fields[] = {r->data,   r->val,        r->test,        r->label,
                            r->labels, r->val_labels, r->test_labels, r->group};
    const int64_t count = sizeof fields / sizeof *fields;
    char *key = bl_pool_printf(&l->scratch, "%d %d", r->task, r->purpose);
    for (int64_t i = 0; key && i < count + l->drop.count; i++) {
        const char *text = i < count ? fields[i] : l->drop.names[i - count];
        char *shorter = key;
        key = bl_pool_printf(&l->scratch, "%s %d:%s", shorter, text ? (int)strlen(text) : -1,
                             text ? text : "");
        bl_pool_drop(&l->scratch, shorter);
    }
    return key;
}

static bl_status read_training(loading *l, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_named_set *set = bl_named_find(request->data);
    const bl_read_options options = {.label = request->label,
                                     .labels = request->labels,
                                     .drop = l->drop,
                                     .group = request->group};
    if (!set)
        return bl_raw_read(&l->scratch, request->data, &options, &l->raw[DATA], err);
    if (options.label || options.labels || options.drop.count || options.group)
        return bl_fail(err, BL_ERR_CONFIG, "%s has its own labels, and no columns to name",
                       set->name);
    bl_raw parts[2];
    BL_TRY(bl_named_read(&l->scratch, set, l->notes, parts, err));
    l->raw[DATA] = parts[0];
    l->raw[TEST] = parts[1];
    return BL_OK;
}

/* A column of dates that rise or fall from row to row, with a change for each period. */
static const bl_raw_column *find_time(const bl_raw *raw, const bl_encoding *encoding)
{
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_raw_column *column = &raw->columns[c];
        if (!column->has_dates || column->role != BL_ROLE_NUMBER)
            continue;
        const double *days = raw->matrix.values + column->place;
        int64_t rises = 0, falls = 0;
        for (int64_t i = 1, stride = raw->matrix.features; i < raw->matrix.rows; i++) {
            rises += days[i * stride] > days[(i - 1) * stride];
            falls += days[i * stride] < days[(i - 1) * stride];
        }
        if ((rises == 0 || falls == 0) && rises + falls >= PERIODS)
            return column;
    }
    return NULL;
}

/* Neighbours in time are alike, so a row that is held out among them would flatter. */
static bl_status find_groups(const loading *l, entry *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_subset rows = l->rows[DATA];
    const bl_raw_column *column = request->group ? bl_raw_find(&l->raw[DATA], request->group)
                                  : request->purpose == BL_FOR_MODEL
                                      ? find_time(&l->raw[DATA], &out->encoding)
                                      : NULL;
    if (!column)
        return BL_OK;
    int32_t *groups = BL_NEW(&out->pool, int32_t, rows.count);
    if (!groups)
        return bl_pool_fail(&out->pool, request->data, err);
    for (int64_t i = 0; i < rows.count; i++)
        groups[i] = request->group ? column->codes.items[bl_subset_row(rows, i)]
                                   : (int32_t)(i * PERIODS / rows.count);
    out->corpus.groups = groups;
    if (!request->group)
        bl_note(l->notes,
                "  the rows are in order of %s, so whole periods are held out; to score the "
                "future, give later rows as --test",
                column->name);
    return BL_OK;
}

static bl_status trace_rows(const loading *l, entry *out, bl_error *err)
{
    const bl_subset rows = l->rows[DATA];
    int64_t *file_rows = BL_NEW(&out->pool, int64_t, rows.count);
    if (!file_rows)
        return bl_pool_fail(&out->pool, l->request->data, err);
    out->corpus.file_rows = memcpy(file_rows, rows.rows, (size_t)rows.count * sizeof *file_rows);
    return BL_OK;
}

static bl_status name_files(const loading *l, entry *out, bl_error *err)
{
    const bl_raw_column *column = bl_raw_find(&l->raw[DATA], "file");
    const bl_subset rows = l->rows[DATA];
    const char **files = BL_NEW(&out->pool, const char *, rows.count);
    for (int64_t i = 0; files && i < rows.count; i++)
        files[i] = bl_pool_printf(&out->pool, "%s", bl_raw_cell(column, bl_subset_row(rows, i)));
    out->corpus.files = files;
    return out->pool.refused_bytes > 0 ? bl_pool_fail(&out->pool, l->request->data, err) : BL_OK;
}

static double target_of(const bl_raw *raw, int64_t row)
{
    return raw->label_numbers[raw->label->codes.items[row]];
}

/* Returns whether there were any. */
static bool leave_out_wild_targets(loading *l, int part)
{
    const bl_raw *raw = &l->raw[part];
    int64_t *rows = (int64_t *)l->rows[part].rows, kept = 0;
    bl_error first = {0};
    for (int64_t i = 0; i < l->rows[part].count; i++)
        if (!bl_is_wild(&l->target_limits, target_of(raw, rows[i])))
            rows[kept++] = rows[i];
        else if (kept == i)
            bl_raw_error(raw, rows[i], &first, "the label %s is far from the others",
                         bl_raw_cell(raw->label, rows[i]));
    const int64_t wild = l->rows[part].count - kept;
    if (wild)
        bl_note(l->notes, "warning: %s, and its row is left out (%" PRId64 " such row%s)",
                first.message, wild, wild == 1 ? "" : "s");
    l->rows[part].count = kept;
    return wild;
}

static bl_status fit_encoding(loading *l, entry *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_raw *raw = &l->raw[DATA];
    bl_subset *rows = &l->rows[DATA];
    BL_TRY(bl_raw_labelled_rows(&l->scratch, raw, l->notes, rows, err));
    BL_TRY(bl_encoding_fit(&out->pool, raw, *rows, request->task,
                           request->purpose != BL_FOR_PROBLEM, &out->encoding, err));
    l->target_limits = BL_NO_LIMITS;
    if (request->purpose != BL_FOR_MODEL || bl_dictionary_size(&out->encoding.classes) > 0)
        return BL_OK;
    double *targets = BL_NEW(&l->scratch, double, rows->count);
    if (!targets)
        return bl_pool_fail(&l->scratch, raw->path, err);
    for (int64_t i = 0; i < rows->count; i++)
        targets[i] = target_of(raw, rows->rows[i]);
    l->target_limits = bl_target_limits(targets, rows->count);
    if (!leave_out_wild_targets(l, DATA))
        return BL_OK;
    return bl_encoding_fit(&out->pool, raw, *rows, BL_TASK_REGRESS, true, &out->encoding, err);
}

static bl_status read_others(loading *l, entry *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const char *paths[PARTS] = {[VAL] = request->val, [TEST] = request->test};
    const char *labels[PARTS] = {[VAL] = request->val_labels, [TEST] = request->test_labels};
    for (int p = VAL; p < PARTS; p++) {
        const bl_read_options options = {.labels = labels[p], .like = &out->encoding};
        if (paths[p])
            BL_TRY(bl_raw_read(&l->scratch, paths[p], &options, &l->raw[p], err));
        if (!l->raw[p].path)
            continue;
        BL_TRY(bl_raw_labelled_rows(&l->scratch, &l->raw[p], l->notes, &l->rows[p], err));
        leave_out_wild_targets(l, p);
        if (p == VAL || request->purpose == BL_FOR_PROBLEM)
            BL_TRY(bl_encoding_widen(&out->pool, &out->encoding, &l->raw[p], l->rows[p], err));
    }
    return BL_OK;
}

static bl_status load(loading *l, entry *out, bl_error *err)
{
    const bool for_model = l->request->purpose != BL_FOR_PROBLEM;
    bl_encoding *encoding = &out->encoding;
    BL_TRY(read_training(l, err));
    BL_TRY(fit_encoding(l, out, err));
    BL_TRY(read_others(l, out, err));
    if (for_model)
        BL_TRY(bl_encoding_narrow(&out->pool, encoding, &l->raw[DATA], err));
    bl_encoding_describe(encoding, &l->raw[DATA], l->rows[DATA], l->notes);
    BL_TRY(find_groups(l, out, err));
    for (int p = DATA; p < PARTS; p++) {
        if (l->rows[p].count)
            BL_TRY(bl_encode(&out->pool, encoding, &l->raw[p], l->rows[p], l->notes, &out->parts[p],
                             err));
        bl_pool_drop(&l->scratch, (void *)l->raw[p].matrix.values);
        if (for_model && p == DATA)
            BL_TRY(
                bl_encoding_limit(&out->pool, encoding, &l->raw[p], &out->parts[p], l->notes, err));
    }
    out->parts[DATA].lender = for_model ? &out->pool : NULL;
    out->corpus.data = &out->parts[DATA];
    out->corpus.val = l->rows[VAL].count ? &out->parts[VAL] : NULL;
    out->corpus.test = l->rows[TEST].count ? &out->parts[TEST] : NULL;
    out->corpus.encoding = encoding;
    out->corpus.digest = for_model ? 0 : digest_of(out->parts);
    if (encoding->kind == BL_RAW_DOCUMENTS)
        BL_TRY(name_files(l, out, err));
    return trace_rows(l, out, err);
}

static bl_status take_offered(const bl_offered_rows *offered, const bl_corpus_request *request,
                              entry *out, bl_error *err)
{
    const char *names[PARTS] = {request->data, request->val, request->test};
    const bl_dataset *found[PARTS] = {0}, *data = &out->parts[DATA];
    for (int p = DATA; p < PARTS; p++) {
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
                           names[p], names[DATA]);
    }
    if (request->label || request->drop || request->labels || request->val_labels ||
        request->test_labels)
        return bl_fail(err, BL_ERR_CONFIG,
                       "rows in memory have their own labels, and no columns to name");
    out->corpus =
        (bl_corpus){found[DATA], found[VAL], found[TEST], .digest = digest_of(out->parts)};
    return BL_OK;
}

static bl_status find_or_load(bl_data_cache *cache, loading *l, bl_corpus *out, bl_error *err)
{
    BL_TRY(list_dropped(l, err));
    const char *key = key_of(l);
    for (const entry *known = cache->entries; key && known; known = known->next)
        if (strcmp(known->key, key) == 0) {
            *out = known->corpus;
            return BL_OK;
        }
    entry *added = key ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", l->request->data);
    added->key = bl_pool_printf(&added->pool, "%s", key);
    const bool in_memory = strncmp(l->request->data, BL_IN_MEMORY, strlen(BL_IN_MEMORY)) == 0;
    const bl_status status = !added->key ? bl_pool_fail(&added->pool, l->request->data, err)
                             : in_memory ? take_offered(cache->offered, l->request, added, err)
                                         : load(l, added, err);
    if (status != BL_OK) {
        free_entry(added);
        return status;
    }
    added->next = cache->entries;
    cache->entries = added;
    *out = added->corpus;
    return BL_OK;
}

bl_status bl_corpus_load(bl_data_cache *cache, const bl_corpus_request *request, bl_corpus *out,
                         bl_error *err)
{
    if (!request->data)
        return bl_fail(err, BL_ERR_CONFIG, "`data` is needed: a file, or one of " BL_DATA_NAMES);
    loading l = {.request = request, .notes = &cache->notes};
    pthread_mutex_lock(&cache->lock);
    const bl_status status = find_or_load(cache, &l, out, err);
    pthread_mutex_unlock(&cache->lock);
    bl_pool_clear(&l.scratch);
    return status;
}
