#include "data/raw.h"

#include "data/encoding.h"
#include "data/formats/cell.h"
#include "data/formats/formats.h"
#include "data/market.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

void bl_name_row(const bl_raw *raw, int64_t row, bl_error *err)
{
    if (row < raw->lines.count)
        bl_name_line(raw->path, raw->lines.items[row], err);
    else if (err)
        bl_error_set(err, BL_ERR_DATA, "%s, row %" PRId64 ": %s", raw->path, row + 1, err->message);
}

/* May release `bytes`. */
static bl_status read_content(const bl_reading *reading, bl_bytes bytes)
{
    if (bl_array_detect(bytes)) {
        BL_TRY(bl_array_read(reading, bytes));
    } else {
        bl_text text;
        BL_TRY(bl_text_start(reading->raw->path, bytes, &text, reading->err));
        if (bl_market_detect(text))
            BL_TRY(bl_market_read(reading, text));
        else if (bl_libsvm_detect(text))
            BL_TRY(bl_libsvm_read(reading, text));
        else
            BL_TRY(bl_table_read(reading, text));
    }
    /* Images are used where they lie. */
    if (reading->raw->kind != BL_RAW_IMAGES)
        bl_pool_drop(reading->pool, bytes.data);
    return BL_OK;
}

/* An array, or text with a label a line. */
static bl_status read_labels(const bl_reading *reading, const char *path, bl_bytes bytes)
{
    bl_raw *raw = reading->raw;
    if (!bl_add_column(reading, "label", BL_ROLE_LABEL))
        return bl_reading_no_memory(reading);
    if (bl_array_detect(bytes)) {
        BL_TRY(bl_array_read_labels(reading, path, bytes));
    } else {
        bl_text text;
        BL_TRY(bl_text_start(path, bytes, &text, reading->err));
        for (bl_span line; bl_text_record(&text, "", &line);)
            BL_TRY(bl_add_cell(reading, raw->label, line));
    }
    if (raw->label->codes.count != raw->matrix.rows)
        return bl_fail(reading->err, BL_ERR_DATA,
                       "%s has %" PRId64 " labels for the %" PRId64 " rows of %s", path,
                       raw->label->codes.count, raw->matrix.rows, raw->path);
    return BL_OK;
}

/* The labels of train-images-idx3-ubyte.gz are in train-labels-idx1-ubyte.gz. */
static const char *labels_beside(bl_pool *pool, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *images = strstr(name, "images");
    const char *rank = images ? strstr(images, "idx3") : NULL;
    const char *beside = rank ? bl_pool_printf(pool, "%.*slabels%.*sidx1%s", (int)(images - path),
                                               path, (int)(rank - images - 6), images + 6, rank + 4)
                              : NULL;
    return beside && access(beside, F_OK) == 0 ? beside : NULL;
}

/* One or two members may be a data file, or NumPy's pair of rows and labels. More are documents. */
typedef struct {
    const bl_reading *reading;
    const char *names[2];
    bl_bytes held[2];
    int count;
    bl_documents *documents;
} members;

static bl_status start_documents(members *m)
{
    m->documents = bl_documents_new(m->reading, false);
    if (!m->documents)
        return bl_reading_no_memory(m->reading);
    for (int i = 0; i < m->count; i++)
        BL_TRY(bl_documents_add(m->documents, m->names[i], m->held[i]));
    return BL_OK;
}

static bl_status take_member(void *context, const char *name, bl_bytes *bytes, bl_error *err)
{
    (void)err;
    members *m = context;
    name = name ? name : "";
    if (m->count == 2) {
        if (!m->documents)
            BL_TRY(start_documents(m));
        return bl_documents_add(m->documents, name, *bytes);
    }
    m->names[m->count] = bl_pool_printf(m->reading->pool, "%s", name);
    m->held[m->count] = *bytes;
    bytes->data = NULL;
    return m->names[m->count++] ? BL_OK : bl_reading_no_memory(m->reading);
}

static bl_status read_members(const bl_reading *reading)
{
    const char *path = reading->raw->path, *labels_path = reading->options->labels;
    const bl_encoding *like = reading->options->like;
    members m = {.reading = reading};
    BL_TRY(bl_file_walk(reading->pool, path, take_member, &m, reading->err));
    if (m.count == 0)
        return bl_fail(reading->err, BL_ERR_DATA, "%s is empty", path);
    const bool pair =
        m.count == 2 && !m.documents && bl_array_detect(m.held[0]) && bl_array_detect(m.held[1]);
    if ((m.count == 2 && !pair) || (like && like->kind == BL_RAW_DOCUMENTS)) {
        if (!m.documents)
            BL_TRY(start_documents(&m));
        return bl_documents_finish(m.documents);
    }
    const int rows = pair && bl_array_width(m.held[1]) > bl_array_width(m.held[0]);
    bl_bytes labels = m.held[!rows];
    if (!labels_path && !pair)
        labels_path = labels_beside(reading->pool, path);
    if (labels_path)
        BL_TRY(bl_file_read(reading->pool, labels_path, &labels, reading->err));
    reading->raw->labels_apart = labels.data != NULL;
    BL_TRY(read_content(reading, m.held[rows]));
    return labels.data ? read_labels(reading, labels_path ? labels_path : path, labels) : BL_OK;
}

/* Only tables have columns to choose from; a request that cannot be met must not pass silently. */
static bl_status check_options(const bl_reading *reading)
{
    const bl_read_options *options = reading->options;
    const bl_raw *raw = reading->raw;
    const char *unmet = options->group;
    if (options->drop.count)
        unmet = options->drop.names[0];
    if (options->label && !raw->label_index)
        unmet = options->label;
    if (options->like)
        unmet = NULL;
    for (int64_t i = 0; i < options->keep.count; i++)
        if (!bl_raw_find(raw, options->keep.names[i]))
            unmet = options->keep.names[i];
    if (raw->kind != BL_RAW_TABLE && unmet)
        return bl_fail(reading->err, BL_ERR_CONFIG,
                       "%s is not a table (%s), so it has no column `%s`", raw->path, raw->format,
                       unmet);
    return BL_OK;
}

bl_status bl_reading_finish(const bl_reading *reading)
{
    bl_raw *raw = reading->raw;
    if (raw->matrix.rows == 0)
        return bl_fail(reading->err, BL_ERR_DATA, "%s is empty: it has no rows", raw->path);
    BL_TRY(check_options(reading));
    for (int64_t c = 0; c < raw->column_count; c++)
        BL_TRY(bl_settle_cells(reading, &raw->columns[c]));
    if (!raw->label)
        return BL_OK;
    const bl_dictionary *texts = &raw->label->texts;
    raw->label_numbers = BL_NEW(reading->pool, double, bl_dictionary_size(texts));
    if (!raw->label_numbers)
        return bl_reading_no_memory(reading);
#pragma omp parallel for if (bl_dictionary_size(texts) > BL_MANY_CELLS)
    for (int64_t code = 0; code < bl_dictionary_size(texts); code++)
        if (!bl_cell_number(bl_dictionary_text(texts, code), raw->style, &raw->label_numbers[code]))
            raw->label_numbers[code] = NAN;
    return BL_OK;
}

bl_status bl_raw_read(bl_pool *pool, const char *path, const bl_read_options *options, bl_raw *out,
                      bl_error *err)
{
    *out = (bl_raw){.path = bl_pool_printf(pool, "%s", path),
                    .style.lenient = options->lenient,
                    .follows = options->like && options->lenient};
    if (!out->path)
        return bl_pool_fail(pool, path, err);
    const bl_reading reading = {.pool = pool, .options = options, .raw = out, .err = err};
    BL_TRY(read_members(&reading));
    return bl_reading_finish(&reading);
}

/* NA and None are missing among numbers, but among words they may be a region or a diagnosis. */
static bool *find_missing_labels(bl_pool *pool, const bl_raw *raw)
{
    const bl_dictionary *texts = &raw->label->texts;
    bool *missing = BL_NEW(pool, bool, bl_dictionary_size(texts));
    bool words = false, numbers = false;
    for (int64_t code = 0; missing && code < bl_dictionary_size(texts); code++) {
        const bool number = !isnan(raw->label_numbers[code]);
        missing[code] = !number && bl_cell_is_missing(bl_dictionary_text(texts, code), raw->style);
        words |= !number && !missing[code];
        numbers |= number;
    }
    for (int64_t code = 0; missing && (words || !numbers) && code < bl_dictionary_size(texts);
         code++) {
        const bl_span text = bl_dictionary_text(texts, code);
        missing[code] = !bl_span_size(text) || bl_span_is(text, "?");
    }
    return missing;
}

bl_status bl_raw_labelled_rows(bl_pool *pool, const bl_raw *raw, const bl_notes *notes,
                               bl_subset *out, bl_error *err)
{
    int64_t *rows = BL_NEW(pool, int64_t, raw->matrix.rows);
    const bool *missing = raw->label ? find_missing_labels(pool, raw) : NULL;
    if (!rows || (raw->label && !missing))
        return bl_pool_fail(pool, raw->path, err);
    *out = (bl_subset){&raw->matrix, 0, rows};
    for (int64_t i = 0; missing && i < raw->matrix.rows; i++) {
        const int32_t code = raw->label->codes.items[i];
        if (isinf(raw->label_numbers[code]))
            return bl_raw_fail(raw, i, err, "the label `%s` is not a finite number",
                               bl_raw_cell(raw->label, i));
        if (!missing[code])
            rows[out->count++] = i;
    }
    static const char *const homes[] = {
        [BL_RAW_SPARSE] = "each row needs one, or else a file of labels must be given",
        [BL_RAW_IMAGES] = "no file of labels was given or found beside it",
        [BL_RAW_TABLE] = "the label column, by default the last, is absent or empty",
        [BL_RAW_DOCUMENTS] = "text files must lie in a folder for each class"};
    if (out->count == 0)
        return bl_fail(err, BL_ERR_DATA, "%s has no labels: %s", raw->path, homes[raw->kind]);
    if (out->count < raw->matrix.rows)
        bl_note(notes, "%s: rows left out for having no label: %" PRId64, raw->path,
                raw->matrix.rows - out->count);
    return BL_OK;
}
