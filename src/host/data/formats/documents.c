/* Text files as word counts. A word is two or more letters, digits or underscores, in lower case.
 */
#include "data/formats/formats.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

typedef struct {
    const char *name;
    int64_t first, count; /* its tallies */
} document;

typedef struct {
    int32_t word, count;
} tally;

struct bl_documents {
    bl_reading reading;
    bool latin1;
    uint8_t lower[256]; /* 0 for a character that is no part of a word */
    BL_ARRAY(document) files;
    BL_ARRAY(tally) tallies;
    BL_ARRAY(int64_t) latest; /* the newest tally of each word */
    BL_ARRAY(char) spelling;
};

bl_documents *bl_documents_new(const bl_reading *reading, bool latin1)
{
    bl_documents *documents = BL_NEW(reading->pool, bl_documents, 1);
    if (!documents)
        return NULL;
    *documents = (bl_documents){.reading = *reading, .latin1 = latin1};
    /* Unicode counts these as letters or numbers; the C library does not count them all. */
    static const char others[] = "_\xAA\xB2\xB3\xB5\xB9\xBA\xBC\xBD\xBE";
    for (int c = 1; c < 256; c++) {
        const bool accented = c >= 0xC0 && c != 0xD7 && c != 0xF7;
        if ((c >= 'A' && c <= 'Z') || (accented && c < 0xDF))
            documents->lower[c] = (uint8_t)(c + 32);
        else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || accented || strchr(others, c))
            documents->lower[c] = (uint8_t)c;
    }
    return documents;
}

/* Takes a character beyond ASCII, and returns it in lower case; 0 if it is no part of a word. */
static wchar_t take_wide(const bl_documents *documents, bl_span *text)
{
    wchar_t c;
    mbstate_t state = {0};
    const size_t size =
        documents->latin1 ? 0 : mbrtowc(&c, text->first, (size_t)bl_span_size(*text), &state);
    if (size == 0 || size > MB_LEN_MAX)
        return documents->lower[(uint8_t)*text->first++];
    text->first += size;
    if (c < 256)
        return documents->lower[c];
    return iswalnum((wint_t)c) ? (wchar_t)towlower((wint_t)c) : 0;
}

static bool count_word(bl_documents *documents, int64_t first_tally, bl_span word)
{
    bl_pool *pool = documents->reading.pool;
    const int32_t code = bl_dictionary_add(pool, &documents->reading.raw->words, word);
    if (code < 0 || (code == documents->latest.count && !BL_PUSH(pool, documents->latest, -1)))
        return false;
    int64_t *latest = &documents->latest.items[code];
    if (*latest >= first_tally) {
        int32_t *count = &documents->tallies.items[*latest].count;
        *count += *count < INT32_MAX;
        return true;
    }
    *latest = documents->tallies.count;
    return BL_PUSH(pool, documents->tallies, ((tally){code, 1}));
}

/* Text beyond ASCII needs the thread's locale to be UTF-8. */
static bool count_words(bl_documents *documents, bl_span text)
{
    const int64_t first_tally = documents->tallies.count;
    /* A Latin-1 letter takes two bytes in UTF-8, and no other grows more. */
    if (!BL_RESERVE(documents->reading.pool, documents->spelling,
                    2 * bl_span_size(text) + MB_LEN_MAX))
        return false;
    char *word = documents->spelling.items;
    while (text.first < text.last) {
        char *end = word;
        int64_t letters = 0;
        for (; text.first < text.last; letters++) {
            const wchar_t c = (uint8_t)*text.first < 128 ? documents->lower[(uint8_t)*text.first++]
                                                         : take_wide(documents, &text);
            if (!c)
                break;
            if (c < 128)
                *end++ = (char)c;
            else
                end += wcrtomb(end, c, &(mbstate_t){0});
        }
        if (letters >= 2 && !count_word(documents, first_tally, (bl_span){word, end}))
            return false;
    }
    return true;
}

bl_status bl_documents_add(bl_documents *documents, const char *name, bl_bytes bytes)
{
    const bl_reading *reading = &documents->reading;
    document file = {
        .name = bl_pool_printf(reading->pool, "%s", name + (strncmp(name, "./", 2) ? 0 : 2)),
        .first = documents->tallies.count};
    if (memchr(bytes.data, '\0', (size_t)bytes.size))
        return bl_fail(reading->err, BL_ERR_DATA,
                       "%s is read as text files, but %s is not UTF-8 text", reading->raw->path,
                       name);
    /* Opening the locale takes longer than reading a short text, and ASCII does without. */
    const bl_span text = {bytes.data, bytes.data + bytes.size};
    const bool ascii = bl_span_is_ascii(text);
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, ascii ? "C" : "C.UTF-8", (locale_t)0);
    if (!utf8)
        return bl_fail(reading->err, BL_ERR_DATA, "reading %s needs the system's C.UTF-8 locale",
                       reading->raw->path);
    const locale_t previous = uselocale(utf8);
    const bool fits = count_words(documents, text);
    uselocale(previous);
    freelocale(utf8);
    file.count = documents->tallies.count - file.first;
    return fits && file.name && BL_PUSH(reading->pool, documents->files, file)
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
    int32_t *indices = BL_NEW(pool, int32_t, documents->tallies.count);
    double *values = BL_NEW(pool, double, documents->tallies.count);
    if (!offsets || !indices || !values)
        return bl_reading_no_memory(&documents->reading);
    if (rows)
        qsort(documents->files.items, (size_t)rows, sizeof(document), compare_files);
    for (int64_t i = 0, k = 0; i < rows; offsets[++i] = k) {
        const document file = documents->files.items[i];
        for (int64_t t = file.first; t < file.first + file.count; t++, k++) {
            indices[k] = documents->tallies.items[t].word;
            values[k] = documents->tallies.items[t].count;
        }
    }
    bl_pool_drop(pool, documents->tallies.items);
    bl_pool_drop(pool, documents->latest.items);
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
