/* Text files as rows of word counts, labelled by their folders. */
#include "data/formats/formats.h"
#include "data/words.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    int64_t first, count; /* among the word counts */
} document;

struct bl_documents {
    bl_reading reading;
    BL_ARRAY(document) files;
    bl_word_counter counter;
};

bl_documents *bl_documents_new(const bl_reading *reading, bool latin1)
{
    bl_documents *documents = BL_NEW(reading->pool, bl_documents, 1);
    if (!documents)
        return NULL;
    documents->reading = *reading;
    bl_words_start(&documents->counter, reading->pool, latin1);
    return documents;
}

bl_status bl_documents_add(bl_documents *documents, const char *name, bl_bytes bytes)
{
    const bl_reading *reading = &documents->reading;
    document file = {
        .name = bl_pool_printf(reading->pool, "%s", name + (strncmp(name, "./", 2) ? 0 : 2)),
        .first = documents->counter.counts.count};
    if (memchr(bytes.data, '\0', (size_t)bytes.size))
        return bl_fail(reading->err, BL_ERR_DATA,
                       "%s is read as text files, but %s is not UTF-8 text", reading->raw->path,
                       name);
    BL_TRY(bl_words_count(&documents->counter, (bl_span){bytes.data, bytes.data + bytes.size},
                          reading->raw->path, reading->err));
    file.count = documents->counter.counts.count - file.first;
    return file.name && BL_PUSH(reading->pool, documents->files, file)
               ? BL_OK
               : bl_reading_no_memory(reading);
}

/* By folder, then by name. */
static int compare_files(const void *a, const void *b)
{
    const char *left = ((const document *)a)->name, *right = ((const document *)b)->name;
    while (*left && *left == *right)
        left++, right++;
    return (*left == '/' ? 0 : (uint8_t)*left) - (*right == '/' ? 0 : (uint8_t)*right);
}

/* The folders above the last part of a path, with the closing slash. */
static bl_span parent_of(bl_span path)
{
    path.last -= path.first < path.last;
    while (path.first < path.last && path.last[-1] != '/')
        path.last--;
    return path;
}

/* The folder that holds the class folders. */
static bl_span find_root(const bl_documents *documents)
{
    bl_span root = bl_span_of("");
    for (int64_t i = 0; i < documents->files.count; i++) {
        const bl_span above = parent_of(parent_of(bl_span_of(documents->files.items[i].name)));
        if (bl_span_size(above) > bl_span_size(root))
            root = above;
    }
    return root;
}

/* A file beside the class folders, such as a README, gets no label. */
static bl_status label_files(const bl_documents *documents)
{
    const bl_reading *reading = &documents->reading;
    bl_raw *raw = reading->raw;
    if (!bl_add_column(reading, "file", BL_ROLE_UNUSED) ||
        !bl_add_column(reading, "label", BL_ROLE_LABEL))
        return bl_reading_no_memory(reading);
    const bl_span root = find_root(documents);
    for (int64_t i = 0; i < documents->files.count; i++) {
        const char *name = documents->files.items[i].name;
        if (strncmp(name, root.first, (size_t)bl_span_size(root)) != 0)
            return bl_fail(reading->err, BL_ERR_DATA,
                           "%s: %s lies outside %.*s; name the folder that holds one folder of "
                           "text files for each class",
                           raw->path, name, BL_SHOW(root));
        const char *label = name + bl_span_size(root), *slash = strchr(label, '/');
        BL_TRY(bl_add_cell(reading, &raw->columns[0], bl_span_of(name)));
        BL_TRY(bl_add_cell(reading, raw->label, (bl_span){label, slash ? slash : label}));
    }
    return BL_OK;
}

bl_status bl_documents_finish(bl_documents *documents)
{
    bl_pool *pool = documents->reading.pool;
    bl_raw *raw = documents->reading.raw;
    const int64_t rows = documents->files.count;
    int64_t *offsets = BL_NEW(pool, int64_t, rows + 1);
    int32_t *indices = BL_NEW(pool, int32_t, documents->counter.counts.count);
    double *values = BL_NEW(pool, double, documents->counter.counts.count);
    if (!offsets || !indices || !values)
        return bl_reading_no_memory(&documents->reading);
    if (rows)
        qsort(documents->files.items, (size_t)rows, sizeof(document), compare_files);
    for (int64_t i = 0, k = 0; i < rows; offsets[++i] = k) {
        const document file = documents->files.items[i];
        for (int64_t t = file.first; t < file.first + file.count; t++, k++) {
            indices[k] = documents->counter.counts.items[t].word;
            values[k] = documents->counter.counts.items[t].count;
        }
    }
    bl_pool_drop(pool, documents->counter.counts.items);
    raw->words = documents->counter.words;
    raw->format = "text files";
    raw->kind = BL_RAW_DOCUMENTS;
    raw->matrix = (bl_dataset){.rows = rows,
                               .features = bl_dictionary_size(&raw->words),
                               .storage = BL_SPARSE_ROWS,
                               .offsets = offsets,
                               .indices = indices,
                               .values = values};
    return label_files(documents);
}
