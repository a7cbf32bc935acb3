#include "data/formats/csv.h"

#include <csv.h>

/* Most lines can be cut where they lie, which is twice as fast as libcsv's copying and lets a quote
 * within a cell (5" disk) stand. These two return what bl_csv_cut does. */

static int64_t cut_at_blanks(bl_span line, bl_span *cells, int64_t room)
{
    int64_t count = 0;
    for (bl_span word; bl_span_word(&line, &word); cells[count++] = word)
        if (*word.first == '"' || count == room)
            return -1;
    return count;
}

static int64_t cut_at(char delimiter, bl_span line, bl_span *cells, int64_t room)
{
    int64_t count = 0;
    for (const char *at = line.first; at <= line.last; at++) {
        const char *first = at;
        while (at < line.last && *at != delimiter)
            at++;
        bl_span cell = bl_span_trim((bl_span){first, at});
        if (cell.first < cell.last && *cell.first == '"') {
            if (memchr(cell.first + 1, '"', (size_t)bl_span_size(cell) - 1) != cell.last - 1)
                return -1;
            cell = bl_span_trim((bl_span){cell.first + 1, cell.last - 1});
        }
        if (count == room)
            return -1;
        cells[count++] = cell;
    }
    return count;
}

int64_t bl_csv_cut(char delimiter, bl_span line, bl_span *cells, int64_t room)
{
    return delimiter == ' ' ? cut_at_blanks(line, cells, room)
                            : cut_at(delimiter, line, cells, room);
}

/* Cells are stored one after the other with their NULs, since the store may still move. */
static void take_cell(void *text, size_t size, void *context)
{
    bl_csv *csv = context;
    if (!BL_RESERVE(csv->pool, csv->unquoted, (int64_t)size + 1)) {
        csv->short_of_memory = true;
    } else if (size || csv->delimiter != ' ') {
        memcpy(csv->unquoted.items + csv->unquoted.count, text, size + 1);
        csv->unquoted.count += (int64_t)size + 1;
    }
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((bl_csv *)context)->ended = true;
}

static int is_newline(unsigned char c)
{
    return c == '\n';
}

static bl_status parse_quoted(bl_csv *csv, struct csv_parser *parser, bl_span line, bl_error *err)
{
    csv->ended = false;
    csv->unquoted.count = 0;
    const char *start = line.first;
    do {
        const size_t size = (size_t)bl_span_size(line);
        /* libcsv grows its buffer by a fixed step, which is quadratic after an unclosed quote. */
        csv_set_blk_size(parser, (size_t)(line.last - start) + 2);
        if (csv_parse(parser, line.first, size, take_cell, end_record, csv) != size ||
            csv_parse(parser, "\n", 1, take_cell, end_record, csv) != 1) {
            csv->short_of_memory = csv_error(parser) != CSV_EPARSE;
            return bl_text_fail(&csv->place, err,
                                "a quote is out of place or never closed; one within a quoted cell "
                                "is written twice");
        }
    } while (!csv->ended && bl_text_line(&csv->text, &line));
    return csv->ended ? BL_OK : bl_text_fail(&csv->place, err, "a quote is never closed");
}

static bl_status unquote_record(bl_csv *csv, bl_span line, bl_error *err)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)csv->delimiter);
    csv_set_term_func(&parser, is_newline);
    const bl_status status = parse_quoted(csv, &parser, line, err);
    csv_free(&parser);
    for (int64_t at = 0; status == BL_OK && at < csv->unquoted.count;) {
        const bl_span cell = bl_span_of(csv->unquoted.items + at);
        csv->short_of_memory |= !BL_PUSH(csv->pool, csv->cells, bl_span_trim(cell));
        at += bl_span_size(cell) + 1;
    }
    return status;
}

static bl_status take_record(bl_csv *csv, bl_span line, bl_error *err)
{
    if (!BL_RESERVE(csv->pool, csv->cells, bl_span_size(line) + 1))
        return bl_pool_fail(csv->pool, csv->text.path, err);
    const int64_t count = bl_csv_cut(csv->delimiter, line, csv->cells.items, csv->cells.capacity);
    if (count >= 0) {
        csv->cells.count = count;
        return BL_OK;
    }
    const bl_status status = unquote_record(csv, line, err);
    return csv->short_of_memory ? bl_pool_fail(csv->pool, csv->text.path, err) : status;
}

bl_status bl_csv_next(bl_csv *csv, bl_error *err)
{
    csv->filled = 0;
    while (!csv->filled) {
        bl_span line;
        csv->before = csv->text;
        csv->cells.count = 0;
        if (!bl_text_line(&csv->text, &line))
            break;
        csv->place = csv->text;
        BL_TRY(take_record(csv, line, err));
        csv->filled = csv->cells.count;
        while (csv->filled && !bl_span_size(csv->cells.items[csv->filled - 1]))
            csv->filled--;
        if (csv->filled && *line.first == '#' && (csv->cells.count == 1 || csv->delimiter == ' '))
            csv->filled = 0;
    }
    return BL_OK;
}
