/* Which column is the label, which are features, and which keep their text. */
#include "core/number.h"
#include "data/encoding.h"
#include "data/formats/cell.h"
#include "data/formats/formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

bl_raw_column *bl_raw_find(const bl_raw *raw, const char *name_or_number)
{
    for (int64_t c = 0; c < raw->column_count; c++)
        if (strcmp(raw->columns[c].name, name_or_number) == 0)
            return &raw->columns[c];
    int64_t number;
    const bool counted = raw->kind == BL_RAW_TABLE &&
                         bl_span_count(bl_span_of(name_or_number), &number) && number >= 1 &&
                         number <= raw->column_count;
    return counted ? &raw->columns[number - 1] : NULL;
}

bool bl_has_id_name(const bl_raw *raw, const bl_raw_column *column)
{
    static const char *const suffixes[] = {"_id", " id", ".id", "Id", "ID"};
    const char *name = column->name;
    const size_t length = strlen(name);
    /* A problem keeps PAID for an identifier, as it keeps its cell style. */
    const bool capitals =
        raw->style.lenient && length > 2 && name[length - 3] != bl_lower(name[length - 3]);
    for (size_t i = 0; !capitals && i < sizeof suffixes / sizeof *suffixes; i++)
        if (length >= strlen(suffixes[i]) &&
            strcmp(name + length - strlen(suffixes[i]), suffixes[i]) == 0)
            return true;
    return bl_span_is(bl_span_of(name), "id") || strcmp(name, "Unnamed: 0") == 0 ||
           (raw->has_header && raw->column_count > 2 && strcmp(name, "column 1") == 0);
}

static bl_status fail_no_column(const bl_reading *reading, const char *name)
{
    const bl_raw *raw = reading->raw;
    char list[512] = "";
    size_t used = 0;
    for (int64_t c = 0; c < raw->column_count && used < sizeof list; c++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", c ? ", " : "",
                                 raw->columns[c].name);
    return bl_fail(reading->err, BL_ERR_DATA, "%s has no column `%s`; it has %s%s", raw->path, name,
                   list, used < sizeof list ? "" : "...");
}

static bl_status find_column(const bl_reading *reading, const char *name, bl_raw_column **out)
{
    *out = bl_raw_find(reading->raw, name);
    return *out ? BL_OK : fail_no_column(reading, name);
}

/* Leaves the names in `known`, in the order of the columns. */
static bl_status name_columns(const bl_reading *reading, const bl_span *names, bl_dictionary *known)
{
    bl_raw *raw = reading->raw;
    for (int64_t c = 0; c < raw->column_count; c++) {
        char counted[32];
        snprintf(counted, sizeof counted, "column %" PRId64, c + 1);
        const bl_span name = names && bl_span_size(names[c]) ? names[c] : bl_span_of(counted);
        if (!bl_cell_is_utf8(name))
            return bl_fail(reading->err, BL_ERR_DATA,
                           "%s: the name of %s is not UTF-8; save the file as UTF-8", raw->path,
                           counted);
        const int32_t code = bl_dictionary_add(reading->pool, known, name);
        if (code < 0)
            return bl_reading_no_memory(reading);
        if (code != c)
            return bl_fail(reading->err, BL_ERR_DATA,
                           "%s: columns %d and %" PRId64 " are both named `%.*s`", raw->path,
                           code + 1, c + 1, BL_SHOW(name));
    }
    for (int64_t c = 0; c < raw->column_count; c++)
        raw->columns[c].name = bl_dictionary_text(known, c).first;
    return BL_OK;
}

static void take_after(const bl_column *want, bl_raw_column *column)
{
    column->role = want->role == BL_ROLE_WORDS ? BL_ROLE_CATEGORY : want->role;
    column->unit = want->unit;
    column->date_order = want->date_order;
}

static bl_status match_by_name(const bl_reading *reading, const bl_dictionary *known)
{
    const bl_encoding *like = reading->options->like;
    for (const bl_column *want = like->columns; want < like->columns + like->column_count; want++) {
        const int32_t c = bl_dictionary_find(known, bl_span_of(want->name));
        if (c >= 0)
            take_after(want, &reading->raw->columns[c]);
        else if (bl_column_features(want) > 0)
            return fail_no_column(reading, want->name);
    }
    return BL_OK;
}

/* Without names, a file must have the training file's columns, or all of them but the label. */
static bl_status match_by_place(const bl_reading *reading)
{
    const bl_encoding *like = reading->options->like;
    bl_raw *raw = reading->raw;
    const bool whole = raw->column_count == like->column_count;
    int64_t c = 0;
    for (const bl_column *want = like->columns; want < like->columns + like->column_count; want++) {
        if (!whole && want->role == BL_ROLE_LABEL)
            continue;
        if (c < raw->column_count) {
            take_after(want, &raw->columns[c]);
            if (!raw->has_header || bl_column_features(want) > 0)
                raw->columns[c].name = want->name;
        }
        c++;
    }
    if (c == raw->column_count)
        return BL_OK;
    return bl_fail(reading->err, BL_ERR_DATA,
                   "%s has %" PRId64 " columns where the training data had %" PRId64
                   ", and no header in both to match them by",
                   raw->path, raw->column_count, like->column_count);
}

static bl_status choose_label(const bl_reading *reading)
{
    const bl_read_options *options = reading->options;
    bl_raw *raw = reading->raw;
    bl_raw_column *column;
    for (int64_t i = 0; i < options->drop.count; i++) {
        BL_TRY(find_column(reading, options->drop.names[i], &column));
        column->role = BL_ROLE_UNUSED;
    }
    if (options->group) {
        BL_TRY(find_column(reading, options->group, &column));
        column->role = BL_ROLE_UNUSED;
        column->has_text = true;
    }
    if (reading->raw->labels_apart)
        return BL_OK;
    column = &raw->columns[raw->column_count - 1];
    while (column > raw->columns && column->role == BL_ROLE_UNUSED)
        column--;
    if (options->label)
        BL_TRY(find_column(reading, options->label, &column));
    if (column->role == BL_ROLE_UNUSED)
        return bl_fail(reading->err, BL_ERR_CONFIG, "%s: the label column `%s` cannot be left out",
                       raw->path, column->name);
    column->role = BL_ROLE_LABEL;
    raw->label_by_default = !options->label;
    return BL_OK;
}

bl_status bl_choose_columns(const bl_reading *reading, const bl_span *names, int64_t width)
{
    const bl_read_options *options = reading->options;
    bl_raw *raw = reading->raw;
    raw->kind = BL_RAW_TABLE;
    raw->has_header = names != NULL;
    raw->columns = BL_NEW(reading->pool, bl_raw_column, width);
    if (!raw->columns)
        return bl_reading_no_memory(reading);
    raw->column_count = width;
    bl_dictionary known = {0};
    BL_TRY(name_columns(reading, names, &known));
    for (int64_t c = 0; c < width; c++)
        raw->columns[c].role = options->like ? BL_ROLE_UNUSED : BL_ROLE_NUMBER;

    if (!options->like)
        BL_TRY(choose_label(reading));
    else if (options->like->kind == BL_RAW_TABLE)
        BL_TRY(names && options->like->has_header ? match_by_name(reading, &known)
                                                  : match_by_place(reading));
    for (int64_t i = 0; i < options->keep.count; i++) {
        bl_raw_column *kept;
        BL_TRY(find_column(reading, options->keep.names[i], &kept));
        kept->has_text = true;
    }
    for (bl_raw_column *column = raw->columns; column < raw->columns + width; column++) {
        if (column->role == BL_ROLE_LABEL && reading->raw->labels_apart)
            column->role = BL_ROLE_UNUSED;
        if (column->role == BL_ROLE_LABEL)
            raw->label = column;
        column->has_text |=
            column->role == BL_ROLE_LABEL || column->role == BL_ROLE_CATEGORY ||
            (column->role == BL_ROLE_NUMBER && !options->like && bl_has_id_name(raw, column));
    }
    return BL_OK;
}

void bl_place_columns(bl_raw *raw)
{
    raw->matrix.storage = BL_DENSE_ROWS;
    raw->matrix.features = 0;
    for (int64_t c = 0; c < raw->column_count; c++)
        if (raw->columns[c].role == BL_ROLE_NUMBER)
            raw->columns[c].place = raw->matrix.features++;
}

bl_raw_column *bl_add_column(const bl_reading *reading, const char *name, bl_role role)
{
    bl_raw *raw = reading->raw;
    bl_raw_column *columns =
        bl_pool_resize(reading->pool, raw->columns, raw->column_count + 1, sizeof *columns);
    if (!columns)
        return NULL;
    raw->columns = columns;
    bl_raw_column *added = &columns[raw->column_count++];
    *added = (bl_raw_column){.name = name, .role = role, .has_text = true};
    if (role == BL_ROLE_LABEL)
        raw->label = added;
    return added;
}

bl_status bl_add_cell(const bl_reading *reading, bl_raw_column *column, bl_span text)
{
    const int64_t known = bl_dictionary_size(&column->texts);
    /* So many texts are identifiers or targets, and looking each one up now would take longer than
     * parsing its row. */
    const int32_t code = known > BL_MOST_CLASSES
                             ? bl_dictionary_append(reading->pool, &column->texts, text)
                             : bl_dictionary_add(reading->pool, &column->texts, text);
    if (code == known && !bl_cell_is_utf8(text))
        return bl_raw_fail(reading->raw, column->codes.count, reading->err,
                           "the text in `%s` is not UTF-8; save the file as UTF-8", column->name);
    if (code < 0 || !BL_PUSH(reading->pool, column->codes, code))
        return bl_reading_no_memory(reading);
    return BL_OK;
}

bl_status bl_settle_cells(const bl_reading *reading, bl_raw_column *column)
{
    if (column == reading->raw->label || bl_dictionary_size(&column->texts) <= BL_MOST_CLASSES)
        return BL_OK;
    int32_t *firsts = bl_dictionary_settle(reading->pool, &column->texts);
    if (!firsts)
        return bl_reading_no_memory(reading);
    for (int64_t i = 0; i < column->codes.count; i++)
        column->codes.items[i] = firsts[column->codes.items[i]];
    bl_pool_drop(reading->pool, firsts);
    return BL_OK;
}

bl_status bl_add_number_cell(const bl_reading *reading, bl_raw_column *column, double number)
{
    /* Most labels are one digit, and formatting them would take longer than reading the file. */
    if (number >= 0 && number <= 9 && number == floor(number)) {
        const char digit = (char)('0' + (int)number);
        return bl_add_cell(reading, column, (bl_span){&digit, &digit + 1});
    }
    const bl_number_text text = bl_format_number(number);
    return bl_add_cell(reading, column, bl_span_of(text.text));
}
