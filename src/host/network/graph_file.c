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

static bool separates(char c)
{
    return bl_is_blank(c) || c == ',' || c == ';' || c == '|';
}

/* Takes the next field off `line`, without its quotes. False at the end. */
static bool next_field(bl_span *line, bl_span *field)
{
    const char *at = line->first;
    while (at < line->last && separates(*at))
        at++;
    const bool quoted = at < line->last && *at == '"';
    field->first = at += quoted;
    while (at < line->last && (quoted ? *at != '"' : !separates(*at)))
        at++;
    field->last = at;
    line->first = at + (quoted && at < line->last);
    return quoted || field->last > field->first;
}

typedef struct {
    int fields; /* before any {attributes} */
    mention ends[2];
} record;

static bool next_record(bl_text *text, record *out)
{
    bl_span line, field;
    *out = (record){0};
    while (out->fields == 0 && bl_text_record(text, "#%", &line))
        for (; next_field(&line, &field) && *field.first != '{'; out->fields++)
            if (out->fields < 2) {
                mention *end = &out->ends[out->fields];
                end->name = field;
                if (!bl_span_number(field, &end->number) || !isfinite(end->number))
                    end->number = NAN;
            }
    return out->fields > 0;
}

static bool is_numbered(const record *line)
{
    return line->fields >= 2 && !isnan(line->ends[0].number) && !isnan(line->ends[1].number);
}

static bool is_header(const record *line)
{
    const char *const words[][2] = {
        {"source", "target"}, {"from", "to"}, {"src", "dst"}, {"node1", "node2"}};
    for (size_t i = 0; i < sizeof words / sizeof *words && line->fields >= 2; i++)
        if (bl_span_is(line->ends[0].name, words[i][0]) &&
            bl_span_is(line->ends[1].name, words[i][1]))
            return true;
    return false;
}

/* Moves past any title and header, and counts the records left. Where most lines join numbered
 * nodes, the edges start at the first such line. */
static int64_t find_edges(bl_text *text, bool *numbered)
{
    bl_text ahead = *text, after_title = *text, after_header = *text;
    int64_t records = 0, with_numbers = 0, title = 0, header = 0;
    for (record line; next_record(&ahead, &line);) {
        records++;
        with_numbers += is_numbered(&line);
        if (with_numbers == 0) {
            after_title = ahead;
            title = records;
        }
        if (header == 0 && is_header(&line)) {
            after_header = ahead;
            header = records;
        }
    }
    *numbered = 2 * with_numbers >= records;
    *text = *numbered ? after_title : after_header;
    return records - (*numbered ? title : header);
}

static bl_status read_ends(bl_text *text, int64_t records, bool numbered, mention *ends,
                           bl_error *err)
{
    int64_t count = 0;
    bool square = records > 2; /* it could be a small matrix of zeros and ones */
    for (record line; next_record(text, &line);) {
        square = square && line.fields == records;
        if (line.fields < 2 || line.fields > 4)
            return bl_text_fail(text, err,
                                "an edge is two nodes, then at most a weight and a time; this line "
                                "has %d field%s",
                                line.fields, line.fields == 1 ? "" : "s");
        for (int side = 0; side < 2; side++, count++) {
            const mention end = line.ends[side];
            if (numbered && end.number != floor(end.number))
                return bl_text_fail(text, err, "`%.*s` is no node number", BL_SHOW(end.name));
            ends[count] = (mention){end.name, end.number, count};
            square = square && (end.number == 0 || end.number == 1);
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
    bool numbered;
    const int64_t records = find_edges(&text, &numbered);
    if (records == 0)
        return bl_fail(err, BL_ERR_DATA, "%s holds no edges", path);
    if (records > BL_MAX_EDGES)
        return bl_fail(err, BL_ERR_DATA, "%s has more than %d edges", path, BL_MAX_EDGES);
    mention *ends = BL_NEW(list->pool, mention, 2 * records);
    if (!ends)
        return bl_pool_fail(list->pool, "the graph", err);
    BL_TRY(read_ends(&text, records, numbered, ends, err));
    return number_nodes(path, ends, 2 * records, list, err);
}
