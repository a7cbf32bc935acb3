#include "data/market.h"

#include "data/growth.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    bool array, pattern;
    int mirror;     /* 1: symmetric; -1: skew-symmetric; 0: neither */
    int64_t stored; /* entries in the file */
} layout;

static bool take_banner(bl_text *text, bl_span *line)
{
    bl_span word;
    return bl_text_record(text, "", line) && bl_span_word(line, &word) &&
           (bl_span_is(word, "%%matrixmarket") || bl_span_is(word, "%matrixmarket"));
}

bool bl_market_detect(bl_text text)
{
    bl_span line;
    return take_banner(&text, &line);
}

static bl_status read_banner(bl_text *text, layout *form, bl_error *err)
{
    bl_span line, object, format, field, symmetry;
    if (!take_banner(text, &line) || !bl_span_word(&line, &object) ||
        !bl_span_is(object, "matrix") || !bl_span_word(&line, &format) ||
        !bl_span_word(&line, &field) || !bl_span_word(&line, &symmetry))
        return bl_text_fail(text, err, "expected `%%%%MatrixMarket matrix FORMAT FIELD SYMMETRY`");
    form->array = bl_span_is(format, "array");
    if (!form->array && !bl_span_is(format, "coordinate"))
        return bl_text_fail(text, err, "`%.*s` is not coordinate or array", BL_SHOW(format));
    form->pattern = !form->array && bl_span_is(field, "pattern");
    if (!form->pattern && !bl_span_is(field, "real") && !bl_span_is(field, "integer") &&
        !bl_span_is(field, "double"))
        return bl_text_fail(text, err, "`%.*s` is not real, integer or pattern", BL_SHOW(field));
    form->mirror = bl_span_is(symmetry, "symmetric") - bl_span_is(symmetry, "skew-symmetric");
    if (!form->mirror && !bl_span_is(symmetry, "general"))
        return bl_text_fail(text, err, "`%.*s` is not general, symmetric or skew-symmetric",
                            BL_SHOW(symmetry));
    return BL_OK;
}

static inline bool take_count(bl_span *line, int64_t *count)
{
    bl_span word;
    return bl_span_word(line, &word) && bl_span_count(word, count);
}

static bl_status read_sizes(bl_text *text, layout *form, bl_market *out, bl_error *err)
{
    bl_span line;
    if (!bl_text_record(text, "%", &line) || !take_count(&line, &out->rows) ||
        !take_count(&line, &out->columns) || (!form->array && !take_count(&line, &form->stored)) ||
        line.first < line.last)
        return bl_text_fail(text, err, "expected the numbers of rows%s",
                            form->array ? " and columns" : ", columns and entries");
    if (out->rows > INT32_MAX || out->columns > INT32_MAX)
        return bl_text_fail(text, err, "more rows or columns than the limit of %d", INT32_MAX);
    if (form->mirror && out->rows != out->columns)
        return bl_text_fail(text, err, "a symmetric matrix must be square");
    if (form->array)
        form->stored =
            form->mirror ? out->rows * (out->rows + form->mirror) / 2 : out->rows * out->columns;
    return BL_OK;
}

static bl_status read_place(const bl_text *text, bl_span *line, const bl_market *matrix,
                            bl_market_entry *entry, bl_error *err)
{
    int64_t row, column;
    if (!take_count(line, &row) || !take_count(line, &column))
        return bl_text_fail(text, err, "expected a row and a column number");
    if (row < 1 || row > matrix->rows || column < 1 || column > matrix->columns)
        return bl_text_fail(
            text, err, "the entry lies outside rows 1 to %" PRId64 " and columns 1 to %" PRId64,
            matrix->rows, matrix->columns);
    entry->row = (int32_t)(row - 1);
    entry->column = (int32_t)(column - 1);
    return BL_OK;
}

/* An array goes down each column in turn; a symmetric one holds the lower triangle alone. */
static void step_down(const layout *form, int64_t rows, bl_market_entry *entry)
{
    if (++entry->row < rows)
        return;
    entry->column++;
    entry->row = form->mirror ? entry->column + (form->mirror < 0) : 0;
}

static bl_status read_entries(bl_text *text, const layout *form, bl_market *out, bl_error *err)
{
    bl_market_entry entry = {.row = form->mirror < 0, .value = 1};
    bl_span line, word;
    for (int64_t k = 0; k < form->stored; k++) {
        if (!bl_text_record(text, "%", &line))
            return bl_text_fail(text, err, "the file ends after %" PRId64 " of %" PRId64 " entries",
                                k, form->stored);
        if (!form->array)
            BL_TRY(read_place(text, &line, out, &entry, err));
        if (!form->pattern && !(bl_span_word(&line, &word) && bl_span_number(word, &entry.value) &&
                                isfinite(entry.value)))
            return bl_text_fail(text, err, "expected a finite number, not `%.*s`", BL_SHOW(word));
        if (bl_span_word(&line, &word))
            return bl_text_fail(text, err, "`%.*s` follows a whole entry", BL_SHOW(word));
        entry.line = text->line;
        if (!form->array || entry.value != 0) {
            out->entries[out->count++] = entry;
            if (form->mirror && entry.row != entry.column)
                out->entries[out->count++] = (bl_market_entry){
                    entry.column, entry.row, form->mirror * entry.value, entry.line};
        }
        if (form->array)
            step_down(form, out->rows, &entry);
    }
    if (bl_text_record(text, "%", &line))
        return bl_text_fail(text, err, "more than the %" PRId64 " entries announced", form->stored);
    return BL_OK;
}

bl_status bl_market_parse(bl_pool *pool, bl_text text, bl_market *out, bl_error *err)
{
    layout form = {0};
    *out = (bl_market){0};
    BL_TRY(read_banner(&text, &form, err));
    BL_TRY(read_sizes(&text, &form, out, err));
    /* The announced count is not trusted further than the file could hold. */
    const int64_t most = bl_span_size(text.rest) / 2 + 1;
    const int64_t stored = form.stored < most ? form.stored : most;
    out->entries = BL_NEW_LARGE(pool, bl_market_entry, form.mirror ? 2 * stored : stored);
    if (!out->entries)
        return bl_pool_fail(pool, text.path, err);
    return read_entries(&text, &form, out, err);
}
