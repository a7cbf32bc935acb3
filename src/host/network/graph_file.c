/* Graphs from edge lists and Matrix Market files. */
#include "data/market.h"
#include "network/graph.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bl_status read_market(bl_text text, bl_edge_list *list, bl_error *err)
{
    bl_market matrix;
    BL_TRY(bl_market_parse(list->pool, text, &matrix, err));
    if (matrix.rows != matrix.columns || matrix.rows < 1 || matrix.rows > BL_MAX_AGENTS)
        return bl_fail(err, BL_ERR_DATA,
                       "%s: the matrix of a graph must be square, with 1 to %d rows; this one is "
                       "%" PRId64 " x %" PRId64,
                       text.path, BL_MAX_AGENTS, matrix.rows, matrix.columns);
    list->nodes = matrix.rows;
    list->first_number = 1;
    for (int64_t e = 0; e < matrix.count; e++)
        bl_add_edge(list, matrix.entries[e].row, matrix.entries[e].column);
    return BL_OK;
}

/* One end of an edge, as the file writes it. */
typedef struct {
    bl_span name;
    double number; /* NAN if the name is none */
    int64_t place; /* among all the ends */
} mention;

/* Takes the next field off `line`, without its quotes. False at the end. */
static bool next_field(bl_span *line, const char *separators, bl_span *field)
{
    const char *at = line->first;
    while (at < line->last && (bl_is_blank(*at) || strchr(separators, *at)))
        at++;
    const bool quoted = at < line->last && *at == '"';
    field->first = at += quoted;
    while (at < line->last && !strchr(quoted ? "\"" : separators, *at))
        at++;
    *field = bl_span_trim((bl_span){field->first, at});
    line->first = at + (quoted && at < line->last);
    return quoted || field->last > field->first;
}

/* Only one kind of separator counts in a line, so names may hold blanks and weights commas. */
static const char *separators_in(bl_span line)
{
    bl_span rest = line, word;
    double number;
    bool numbers = true;
    for (int w = 0; w < 2; w++)
        numbers = numbers && bl_span_word(&rest, &word) && bl_span_number(word, &number);
    const char *const kinds[] = {";", "|", "\t", ","};
    const char *attributes = memchr(line.first, '{', (size_t)bl_span_size(line));
    const size_t size = (size_t)((attributes ? attributes : line.last) - line.first);
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds && !numbers; k++)
        if (memchr(line.first, *kinds[k], size))
            return kinds[k];
    return " \t";
}

enum { FIELDS = 16 };

typedef struct {
    int count; /* of the fields before any {attributes}; the first FIELDS are kept */
    bl_span fields[FIELDS];
} record;

static bool next_record(bl_text *text, record *out)
{
    bl_span line, field;
    while (bl_text_record(text, "#%", &line)) {
        /* The header of a table with an index column starts with an empty field. */
        const int empty = *line.first == ',';
        out->fields[0] = (bl_span){line.first, line.first};
        const char *separators = separators_in(line);
        for (out->count = empty; next_field(&line, separators, &field) && *field.first != '{';
             out->count++)
            if (out->count < FIELDS)
                out->fields[out->count] = field;
        if (out->count > empty)
            return true;
    }
    return false;
}

static double number_in(bl_span field)
{
    double value;
    return bl_span_number(field, &value) && isfinite(value) ? value : NAN;
}

/* How the lines of an edge list are to be read. */
typedef struct {
    int64_t records;
    int columns[2];    /* of the two nodes */
    int header_fields; /* 0 without a header */
    bool numbered;     /* most nodes are numbers, so all must be */
} edge_format;

/* If the line is a header, takes the columns from it. */
static bool read_header(const record *line, edge_format *format)
{
    const char *const words[][2] = {
        {"source", "target"}, {"from", "to"}, {"src", "dst"}, {"node1", "node2"}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        int columns[] = {-1, -1};
        for (int field = 0; field < line->count && field < FIELDS; field++)
            for (int side = 0; side < 2; side++)
                if (bl_span_is(line->fields[field], words[i][side]))
                    columns[side] = field;
        if (columns[0] >= 0 && columns[1] >= 0) {
            *format = (edge_format){0, {columns[0], columns[1]}, line->count};
            return true;
        }
    }
    return false;
}

static bool is_numbered(const record *line, const edge_format *format)
{
    for (int side = 0; side < 2; side++)
        if (format->columns[side] >= line->count ||
            isnan(number_in(line->fields[format->columns[side]])))
            return false;
    return true;
}

/* Moves past any title and header. Where the nodes are numbers, the edges start with the first line
 * that joins two. */
static edge_format find_edges(bl_text *text)
{
    enum { TITLE_LINES = 8 };
    edge_format format = {.columns = {0, 1}};
    bl_text ahead = *text, after_title = *text;
    int64_t with_numbers = 0, title = 0;
    for (record line; next_record(&ahead, &line);) {
        if (with_numbers == 0 && format.records < TITLE_LINES && read_header(&line, &format)) {
            *text = after_title = ahead;
            title = 0;
            continue;
        }
        format.records++;
        with_numbers += is_numbered(&line, &format);
        if (with_numbers == 0) {
            after_title = ahead;
            title = format.records;
        }
    }
    format.numbered = 2 * with_numbers >= format.records;
    if (format.numbered) {
        *text = after_title;
        format.records -= title;
    }
    return format;
}

static bl_status check_fields(const bl_text *text, const edge_format *format, int count,
                              bl_error *err)
{
    if (format->header_fields == 0)
        return count >= 2 && count <= 4
                   ? BL_OK
                   : bl_text_fail(text, err,
                                  "an edge is two nodes, then at most a weight and a time; this "
                                  "line has %d field%s",
                                  count, count == 1 ? "" : "s");
    /* Empty fields are not counted, which does no harm after the nodes. */
    const int least = format->columns[0] + format->columns[1] == 1 ? 2 : format->header_fields;
    return count >= least && count <= format->header_fields
               ? BL_OK
               : bl_text_fail(text, err, "the header has %d fields, but this line has %d",
                              format->header_fields, count);
}

static bl_status read_ends(bl_text *text, const edge_format *format, mention *ends, bl_error *err)
{
    int64_t count = 0;
    bool square = format->records > 2; /* it could be a small matrix of zeros and ones */
    for (record line; next_record(text, &line);) {
        BL_TRY(check_fields(text, format, line.count, err));
        for (int side = 0; side < 2; side++, count++) {
            const bl_span name = line.fields[format->columns[side]];
            const double number = number_in(name);
            if (format->numbered && number != floor(number))
                return bl_text_fail(text, err, "`%.*s` is no node number", BL_SHOW(name));
            ends[count] = (mention){name, number, count};
            square = square && line.count == format->records && (number == 0 || number == 1);
        }
    }
    if (square)
        return bl_fail(err, BL_ERR_DATA,
                       "%s looks like an adjacency matrix: list its edges instead", text->path);
    return BL_OK;
}

/* Numbers by value, then names. Numbers too long for a double go by their digits. */
static int compare_mentions(const void *first, const void *second)
{
    const mention *a = first, *b = second;
    if (isnan(a->number) != isnan(b->number))
        return isnan(a->number) ? 1 : -1;
    if (a->number < b->number || a->number > b->number)
        return a->number < b->number ? -1 : 1;
    if (fabs(a->number) < 0x1p53)
        return 0;
    const int64_t size = bl_span_size(a->name), other = bl_span_size(b->name);
    const int order = memcmp(a->name.first, b->name.first, (size_t)(size < other ? size : other));
    return order ? order : (size > other) - (size < other);
}

/* The nodes become agents in sorted order, so the order of the lines does not matter. */
static bl_status number_nodes(const char *path, mention *ends, int64_t count, bl_edge_list *list,
                              bl_error *err)
{
    int32_t *nodes = BL_NEW(list->pool, int32_t, count);
    bl_span *names = BL_NEW(list->pool, bl_span, count);
    if (!nodes || !names)
        return bl_pool_fail(list->pool, "the graph", err);
    qsort(ends, (size_t)count, sizeof *ends, compare_mentions);
    list->nodes = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || compare_mentions(&ends[i - 1], &ends[i]) != 0)
            names[list->nodes++] = ends[i].name;
        nodes[ends[i].place] = (int32_t)(list->nodes - 1);
    }
    if (list->nodes > BL_MAX_AGENTS)
        return bl_fail(err, BL_ERR_DATA, "%s has more than %d nodes", path, BL_MAX_AGENTS);
    list->names = names;
    for (int64_t i = 0; i < count; i += 2)
        bl_add_edge(list, nodes[i], nodes[i + 1]);
    return BL_OK;
}

bl_status bl_read_edges(const char *path, bl_edge_list *list, bl_error *err)
{
    bl_text text;
    BL_TRY(bl_text_read(list->pool, path, &text, err));
    if (bl_market_detect(text))
        return read_market(text, list, err);
    const edge_format format = find_edges(&text);
    const int64_t records = format.records;
    if (records == 0)
        return bl_fail(err, BL_ERR_DATA, "%s holds no edges", path);
    if (records > BL_MAX_EDGES)
        return bl_fail(err, BL_ERR_DATA, "%s has more than %d edges", path, BL_MAX_EDGES);
    mention *ends = BL_NEW(list->pool, mention, 2 * records);
    if (!ends)
        return bl_pool_fail(list->pool, "the graph", err);
    BL_TRY(read_ends(&text, &format, ends, err));
    return number_nodes(path, ends, 2 * records, list, err);
}
