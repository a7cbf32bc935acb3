#include "data/formats/csv.h"

#include <csv.h>

static bool opens_quote(bl_span line, char delimiter)
{
    for (const char *at = line.first; (at = memchr(at, '"', (size_t)(line.last - at))); at++) {
        const char *start = at;
        while (start > line.first && start[-1] != delimiter && bl_is_blank(start[-1]))
            start--;
        if (start == line.first || start[-1] == delimiter)
            return true;
    }
    return false;
}

/* A line with no quoted cell is cut where it lies, which is twice as fast as libcsv's copying and
 * lets a quote within a cell (5" disk) stand. */
static bool cut_line(bl_csv *csv, bl_span line)
{
    if (!BL_RESERVE(csv->pool, csv->cells, bl_span_size(line) + 1))
        return false;
    bl_span *cell = csv->cells.items;
    if (csv->delimiter == ' ') {
        while (bl_span_word(&line, cell))
            cell++;
    } else {
        const char delimiter = csv->delimiter;
        for (const char *at = line.first; at <= line.last; at++) {
            const char *first = at;
            while (at < line.last && *at != delimiter)
                at++;
            *cell++ = bl_span_trim((bl_span){first, at});
        }
    }
    csv->cells.count = cell - csv->cells.items;
    return true;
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
    do {
        const size_t size = (size_t)bl_span_size(line);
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
    /* libcsv grows its buffer by this much at a time, so a long cell would be copied often. */
    csv_set_blk_size(&parser, (size_t)bl_span_size(line) + 512);
    const bl_status status = parse_quoted(csv, &parser, line, err);
    csv_free(&parser);
    for (int64_t at = 0; status == BL_OK && at < csv->unquoted.count;) {
        const bl_span cell = bl_span_of(csv->unquoted.items + at);
        csv->short_of_memory |= !BL_PUSH(csv->pool, csv->cells, bl_span_trim(cell));
        at += bl_span_size(cell) + 1;
    }
    return status;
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
        bl_status status = BL_OK;
        if (opens_quote(line, csv->delimiter))
            status = unquote_record(csv, line, err);
        else
            csv->short_of_memory = !cut_line(csv, line);
        if (csv->short_of_memory)
            return bl_pool_fail(csv->pool, csv->text.path, err);
        BL_TRY(status);
        csv->filled = csv->cells.count;
        while (csv->filled && !bl_span_size(csv->cells.items[csv->filled - 1]))
            csv->filled--;
        if (csv->filled && *line.first == '#' && (csv->cells.count == 1 || csv->delimiter == ' '))
            csv->filled = 0;
    }
    return BL_OK;
}
