/* A Matrix Market file as labelled rows. */
#include "data/encoding.h"
#include "data/formats/formats.h"
#include "data/formats/sparse.h"
#include "data/market.h"

#include <inttypes.h>

/* Rows without an entry cost memory but no bytes, so a few bytes could ask for gigabytes. */
enum { MOST_EMPTY_ROWS = 1 << 20 };

static bl_status choose_label(const bl_reading *reading, int64_t columns)
{
    const bl_read_options *options = reading->options;
    int64_t *index = &reading->raw->label_index;
    if (options->like)
        *index = columns == bl_encoding_width(options->like) + 1 ? options->like->label_index : 0;
    else if (!reading->raw->labels_apart)
        *index = columns;
    if (options->label && !options->like && !reading->raw->labels_apart &&
        (!bl_span_count(bl_span_of(options->label), index) || *index < 1 || *index > columns))
        return bl_fail(reading->err, BL_ERR_DATA,
                       "%s has no column `%s`; its columns are 1 to %" PRId64, reading->raw->path,
                       options->label, columns);
    reading->raw->matrix.features = columns - (*index > 0);
    if (*index && !reading->raw->labels_apart && !bl_add_column(reading, "label", BL_ROLE_LABEL))
        return bl_reading_no_memory(reading);
    return BL_OK;
}

/* A row's entries, as a list: `first` has an item per row and `next` one per entry; 0 ends it. */
typedef struct {
    const bl_market_entry *entries;
    int64_t *first, *next;
} row_lists;

static bl_status fail_repeated(const bl_reading *reading, row_lists lists, int64_t row,
                               int32_t column)
{
    bl_text place = {.path = reading->raw->path};
    for (int64_t k = lists.first[row]; k; k = lists.next[k])
        if (lists.entries[k - 1].column == column)
            place.line = lists.entries[k - 1].line;
    return bl_text_fail(&place, reading->err, "the entry at row %" PRId64 ", column %d is repeated",
                        row + 1, column + 1);
}

static bl_status read_row(const bl_reading *reading, row_lists lists, int64_t row,
                          bl_sparse_builder *rows)
{
    bl_raw *raw = reading->raw;
    const int64_t label_column = raw->label_index ? raw->label_index - 1 : INT64_MAX;
    const bl_market_entry *label = NULL;
    for (int64_t k = lists.first[row]; k; k = lists.next[k]) {
        const bl_market_entry *entry = &lists.entries[k - 1];
        if (entry->column == label_column && label)
            return fail_repeated(reading, lists, row, entry->column);
        if (entry->column == label_column)
            label = entry;
        else if (!bl_sparse_add(reading->pool, rows, entry->column - (entry->column > label_column),
                                entry->value))
            return bl_reading_no_memory(reading);
    }
    int32_t repeated;
    if (!bl_sparse_end_row(reading->pool, rows, &repeated))
        return bl_reading_no_memory(reading);
    if (repeated >= 0)
        return fail_repeated(reading, lists, row, repeated + (repeated >= label_column));
    return raw->label ? bl_add_number_cell(reading, raw->label, label ? label->value : 0) : BL_OK;
}

bl_status bl_market_read(const bl_reading *reading, bl_text text)
{
    bl_pool *pool = reading->pool;
    bl_raw *raw = reading->raw;
    raw->format = "Matrix Market";
    raw->kind = BL_RAW_SPARSE;
    bl_market market;
    BL_TRY(bl_market_parse(pool, text, &market, reading->err));
    if (market.rows > market.count + MOST_EMPTY_ROWS)
        return bl_fail(reading->err, BL_ERR_DATA, "%s: more than %d of its rows are empty",
                       raw->path, MOST_EMPTY_ROWS);
    BL_TRY(choose_label(reading, market.columns));
    const row_lists lists = {market.entries, BL_NEW(pool, int64_t, market.rows),
                             BL_NEW_LARGE(pool, int64_t, market.count + 1)};
    bl_sparse_builder rows = {0};
    if (!lists.first || !lists.next || !bl_sparse_reserve(pool, &rows, market.rows, market.count))
        return bl_reading_no_memory(reading);
    for (int64_t k = market.count; k > 0; k--) {
        lists.next[k] = lists.first[market.entries[k - 1].row];
        lists.first[market.entries[k - 1].row] = k;
    }
    for (int64_t row = 0; row < market.rows; row++)
        BL_TRY(read_row(reading, lists, row, &rows));
    bl_pool_drop(pool, market.entries);
    bl_pool_drop(pool, lists.first);
    bl_pool_drop(pool, lists.next);
    return bl_sparse_finish(pool, &rows, &raw->matrix) ? BL_OK : bl_reading_no_memory(reading);
}
