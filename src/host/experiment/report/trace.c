#include "experiment/report/trace.h"

#include "data/text.h"
#include "experiment/report/escape.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_COLUMNS = 1024, ROWS_PER_DOUBLING = 256 };

typedef enum { CELL_EMPTY, CELL_NUMBER, CELL_TEXT } cell_kind;

typedef struct {
    bl_pool *pool;
    bl_trace *trace;
    bl_text text;
    struct csv_parser parser;
    int64_t rows_seen, capacity;
    int header_rank;
    cell_kind column_kinds[MOST_COLUMNS];

    /* The line in hand. Its names are collected only until the first row of numbers. */
    int fields;
    bool has_number;
    cell_kind kinds[MOST_COLUMNS];
    double values[MOST_COLUMNS];
    const char *names[MOST_COLUMNS];
} reader;

static cell_kind read_cell(char *cell, size_t size, bool decimal_comma, double *value)
{
    const bl_span span = {cell, cell + size};
    *value = NAN;
    if (size == 0 || bl_span_is(span, "na") || bl_span_is(span, "n/a") ||
        bl_span_is(span, "null") || bl_span_is(span, "none"))
        return CELL_EMPTY;
    char *comma = decimal_comma ? memchr(cell, ',', size) : NULL;
    if (comma)
        *comma = '.';
    const bool number = bl_span_number(span, value);
    if (comma)
        *comma = ',';
    return number ? CELL_NUMBER : CELL_TEXT;
}

static void take_field(void *cell, size_t size, void *context)
{
    reader *r = context;
    const int at = r->fields++;
    if (at >= MOST_COLUMNS)
        return;
    r->kinds[at] = read_cell(cell, size, csv_get_delim(&r->parser) == ';', &r->values[at]);
    r->has_number |= r->kinds[at] == CELL_NUMBER;
    if (r->rows_seen == 0)
        r->names[at] = bl_label(r->pool, "%.*s", (int)size, size ? (char *)cell : "");
}

static bl_status split_line(reader *r, bl_span line, bl_error *err)
{
    const size_t size = (size_t)bl_span_size(line);
    if (r->rows_seen == 0)
        for (const char *delimiter = ",;\t"; *delimiter; delimiter++)
            if (*delimiter == ',' || memchr(line.first, *delimiter, size))
                csv_set_delim(&r->parser, (unsigned char)*delimiter);
    r->fields = 0;
    r->has_number = false;
    if (csv_parse(&r->parser, line.first, size, take_field, NULL, r) != size ||
        csv_fini(&r->parser, take_field, NULL, r) != 0)
        return bl_text_fail(&r->text, err, "a quote is misplaced or not closed");
    if (r->fields > MOST_COLUMNS)
        return bl_text_fail(&r->text, err, "a trace has at most %d columns", MOST_COLUMNS);
    return BL_OK;
}

static bl_status take_header(reader *r, bl_error *err)
{
    bl_trace *trace = r->trace;
    trace->names = bl_pool_resize(r->pool, trace->names, r->fields, sizeof *trace->names);
    if (!trace->names)
        return bl_pool_fail(r->pool, "a trace", err);
    trace->columns = r->fields;
    memcpy(trace->names, r->names, (size_t)r->fields * sizeof *trace->names);
    return BL_OK;
}

static bl_status check_row(reader *r, bl_error *err)
{
    const bl_trace *trace = r->trace;
    if (trace->columns == 0)
        return bl_text_fail(&r->text, err, "a trace starts with a line of column names");
    while (r->fields > trace->columns && r->kinds[r->fields - 1] == CELL_EMPTY)
        r->fields--;
    if (r->fields != trace->columns)
        return bl_text_fail(&r->text, err, "this row has %d fields, and the header has %d",
                            r->fields, trace->columns);
    for (int c = 0; c < trace->columns; c++) {
        if (r->column_kinds[c] == CELL_EMPTY)
            r->column_kinds[c] = r->kinds[c];
        if (r->kinds[c] != CELL_EMPTY && r->kinds[c] != r->column_kinds[c])
            return bl_text_fail(&r->text, err, "column '%s' mixes numbers and text",
                                trace->names[c]);
    }
    return BL_OK;
}

static bool is_kept(int64_t row)
{
    int64_t stride = 1;
    while (row >= 2 * ROWS_PER_DOUBLING * stride)
        stride *= 2;
    return row % stride == 0;
}

static bl_status take_row(reader *r, bl_error *err)
{
    BL_TRY(check_row(r, err));
    bl_trace *trace = r->trace;
    if (r->rows_seen > 0 && !is_kept(r->rows_seen - 1))
        trace->rows--; /* it was there only in case it was the last */
    r->rows_seen++;
    if (trace->rows == r->capacity) {
        r->capacity = 2 * r->capacity + 16;
        trace->values =
            bl_pool_resize(r->pool, trace->values, r->capacity * trace->columns, sizeof(double));
        if (!trace->values)
            return bl_pool_fail(r->pool, "a trace", err);
    }
    memcpy(trace->values + trace->rows++ * trace->columns, r->values,
           (size_t)trace->columns * sizeof(double));
    return BL_OK;
}

/* The header is the first of the fullest lines before the numbers, which passes over titles above
 * it and units below it. A comment serves if there is no other, as NumPy writes it so. */
static bl_status take_line(reader *r, bl_span line, bl_error *err)
{
    const bool comment = line.first < line.last && *line.first == '#';
    if (comment && r->rows_seen > 0)
        return BL_OK;
    line.first += comment;
    BL_TRY(split_line(r, line, err));
    int filled = 0;
    for (int c = 0; c < r->fields; c++)
        filled += r->kinds[c] != CELL_EMPTY;
    if (filled == 0)
        return BL_OK;
    if (r->rows_seen > 0 || (r->has_number && !comment))
        return take_row(r, err);
    const int rank = filled + (comment ? 0 : MOST_COLUMNS);
    if (rank <= r->header_rank)
        return BL_OK;
    r->header_rank = rank;
    return take_header(r, err);
}

static bl_status take_lines(reader *r, FILE *file, bl_error *err)
{
    bl_status status = BL_OK;
    char *buffer = NULL;
    size_t capacity = 0;
    for (ssize_t size; status == BL_OK && (size = getline(&buffer, &capacity, file)) > 0;) {
        r->text.rest = (bl_span){buffer, buffer + size};
        if (r->text.line == 0)
            status = bl_text_start(r->text.path, (bl_bytes){buffer, size}, &r->text, err);
        for (bl_span line; status == BL_OK && bl_text_line(&r->text, &line);)
            status = take_line(r, line, err);
    }
    if (status == BL_OK && !feof(file))
        status = bl_fail(err, BL_ERR_DATA, "cannot read %s: %s", r->text.path, strerror(errno));
    free(buffer);
    return status;
}

static bl_status settle_columns(const reader *r, const bl_notes *notes, bl_error *err)
{
    bl_trace *trace = r->trace;
    for (int c = 0; c < trace->columns; c++) {
        if (*trace->names[c] && bl_trace_column(trace, trace->names[c]) != c)
            return bl_fail(err, BL_ERR_DATA, "%s has two columns named '%s'", r->text.path,
                           trace->names[c]);
        if (r->column_kinds[c] == CELL_TEXT) {
            bl_note(notes, "%s: column '%s' holds text, and is left out", r->text.path,
                    trace->names[c]);
            trace->names[c] = "";
        }
    }
    return BL_OK;
}

bl_status bl_trace_read(bl_pool *pool, const char *path, const bl_notes *notes, bl_trace *out,
                        bl_error *err)
{
    *out = (bl_trace){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path, strerror(errno));
    reader r = {.pool = pool, .trace = out, .text.path = path};
    csv_init(&r.parser, CSV_STRICT | CSV_STRICT_FINI);
    const bl_status status = take_lines(&r, file, err);
    csv_free(&r.parser);
    fclose(file);
    return status == BL_OK ? settle_columns(&r, notes, err) : status;
}

int bl_trace_column(const bl_trace *trace, const char *name)
{
    for (int c = 0; c < trace->columns; c++)
        if (strcmp(trace->names[c], name) == 0)
            return c;
    return -1;
}
