/* Between YAML text and trees, through libyaml's events. */
#include "core/node.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* Limits that keep time and memory in proportion to the text. Aliases count as what they repeat. */
enum { MOST_DEPTH = 32, MOST_KEYS = 1000, MOST_ANCHORS = 256, MOST_NODES = 4000000 };

typedef struct {
    const char *name;
    const bl_node *node;
    int64_t nodes;
    int depth;
} anchor;

typedef struct {
    bl_pool *pool;
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t length;
    bl_node place; /* the origin, and the line of the event */
    anchor anchors[MOST_ANCHORS];
    int anchor_count;
    int64_t nodes;
} reader;

static void move_to_line(reader *r, size_t line_from_zero)
{
    r->place.line = strncmp(r->place.origin, "--", 2) == 0 ? 0 : (int)line_from_zero + 1;
}

static bl_status refuse_syntax(reader *r, bl_error *err)
{
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", r->place.origin);
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 0;
        for (size_t i = 0; i < parser->problem_offset && i < r->length; i++)
            line += r->text[i] == '\n';
        move_to_line(r, line);
        return bl_node_fail(&r->place, err, "not UTF-8 text: %s", parser->problem);
    }
    /* For something left open, the line that helps is the one where it began. */
    const bool open = parser->context && !strstr(parser->context, "block");
    move_to_line(r, open ? parser->context_mark.line : parser->problem_mark.line);
    const char *hint = "";
    if (strstr(parser->problem, "cannot start any token"))
        hint = " (indent with spaces, not tabs, and quote special characters)";
    else if (memmem(r->text, r->length, "\xc2\xa0", 2))
        hint = " (the text holds no-break spaces, which YAML does not count as spaces)";
    return bl_node_fail(&r->place, err, "not valid YAML: %s%s%s%s", parser->problem,
                        parser->context ? " " : "", parser->context ? parser->context : "", hint);
}

static bl_status next_event(reader *r, bl_error *err)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event))
        return refuse_syntax(r, err);
    move_to_line(r, r->event.start_mark.line);
    return BL_OK;
}

static bl_status read_scalar(reader *r, bl_node *node, bl_error *err)
{
    const char *text = (const char *)r->event.data.scalar.value;
    if (strlen(text) != r->event.data.scalar.length)
        return bl_node_fail(&r->place, err, "a value holds a NUL character");
    node->quoted = r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->text = bl_pool_printf(r->pool, "%s", text);
    return node->text ? BL_OK : bl_pool_fail(r->pool, r->place.origin, err);
}

static bl_status read_alias(reader *r, int depth, bl_node *node, bl_error *err)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    for (int i = r->anchor_count - 1; i >= 0; i--)
        if (strcmp(r->anchors[i].name, name) == 0) {
            *node = *r->anchors[i].node;
            r->nodes += r->anchors[i].nodes;
            if (depth + r->anchors[i].depth > MOST_DEPTH)
                return bl_node_fail(&r->place, err, "nested more than %d deep", MOST_DEPTH);
            return BL_OK;
        }
    return bl_node_fail(&r->place, err, "*%s refers to no anchor above it", name);
}

static bl_status append(reader *r, bl_node *parent, bl_node *item, bl_error *err)
{
    if (parent->kind == BL_NODE_MAP && parent->count == MOST_KEYS)
        return bl_node_fail(item, err, "a mapping may have %d keys at most", MOST_KEYS);
    if ((parent->count & (parent->count - 1)) == 0) {
        parent->items =
            bl_pool_resize(r->pool, parent->items, 2 * parent->count + 1, sizeof(bl_node *));
        if (!parent->items)
            return bl_pool_fail(r->pool, r->place.origin, err);
    }
    parent->items[parent->count++] = item;
    return BL_OK;
}

/* `<<: *other` brings in the entries that the mapping does not have itself. */
static bl_status merge_inherited(reader *r, bl_node *map, bl_error *err)
{
    const bl_node *inherited = bl_node_find(map, "<<");
    if (!inherited)
        return BL_OK;
    if (inherited->kind != BL_NODE_MAP)
        return bl_node_fail(inherited, err, "<< takes one mapping");
    const bl_node *own = bl_node_with(r->pool, map, "<<", NULL);
    map->count = 0;
    for (int64_t i = 0; own && i < own->count; i++)
        BL_TRY(append(r, map, own->items[i], err));
    for (int64_t i = 0; own && i < inherited->count; i++)
        if (!bl_node_find(own, inherited->items[i]->key))
            BL_TRY(append(r, map, inherited->items[i], err));
    return bl_node_built(r->pool, err);
}

static bl_status read_node(reader *r, int depth, bl_node **out, bl_error *err);

/* NOLINTNEXTLINE(misc-no-recursion): to MOST_DEPTH */
static bl_status read_items(reader *r, int depth, bl_node *parent, bl_error *err)
{
    for (;;) {
        BL_TRY(next_event(r, err));
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return merge_inherited(r, parent, err);
        bl_node *key = NULL, *item;
        if (parent->kind == BL_NODE_MAP) {
            BL_TRY(read_node(r, depth + 1, &key, err));
            if (key->kind != BL_NODE_SCALAR)
                return bl_node_fail(key, err, "a key must be a plain name");
            if (bl_node_find(parent, key->text))
                return bl_node_fail(key, err, "'%s' is given twice", key->text);
            BL_TRY(next_event(r, err));
        }
        BL_TRY(read_node(r, depth + 1, &item, err));
        item->key = key ? key->text : NULL;
        item->line = key ? key->line : item->line;
        BL_TRY(append(r, parent, item, err));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int depth_of(const bl_node *node)
{
    int deepest = 0;
    for (int64_t i = 0; i < node->count; i++) {
        const int depth = 1 + depth_of(node->items[i]);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bl_status read_node(reader *r, int depth, bl_node **out, bl_error *err)
{
    const int64_t before = r->nodes++;
    if (depth > MOST_DEPTH)
        return bl_node_fail(&r->place, err, "nested more than %d deep", MOST_DEPTH);
    if (r->nodes > MOST_NODES)
        return bl_node_fail(&r->place, err, "it holds more than %d values", MOST_NODES);
    bl_node *node = *out = BL_NEW(r->pool, bl_node, 1);
    if (!node)
        return bl_pool_fail(r->pool, r->place.origin, err);
    *node = r->place;
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, depth, node, err);

    /* Every kind of node event starts with its anchor. */
    const char *named = (const char *)r->event.data.scalar.anchor;
    const char *name = named ? bl_pool_printf(r->pool, "%s", named) : NULL;
    if (r->event.type != YAML_SCALAR_EVENT)
        node->kind = r->event.type == YAML_MAPPING_START_EVENT ? BL_NODE_MAP : BL_NODE_LIST;
    BL_TRY(node->kind == BL_NODE_SCALAR ? read_scalar(r, node, err)
                                        : read_items(r, depth, node, err));
    if (name && r->anchor_count == MOST_ANCHORS)
        return bl_node_fail(node, err, "it has more than %d anchors", MOST_ANCHORS);
    if (name)
        r->anchors[r->anchor_count++] = (anchor){name, node, r->nodes - before, depth_of(node)};
    return BL_OK;
}

static bl_status read_document(reader *r, bl_node **out, bl_error *err)
{
    BL_TRY(next_event(r, err)); /* the start of the stream */
    BL_TRY(next_event(r, err));
    if (r->event.type == YAML_STREAM_END_EVENT) {
        *out = bl_node_scalar(r->pool, &r->place, "");
        return *out ? BL_OK : bl_pool_fail(r->pool, r->place.origin, err);
    }
    BL_TRY(next_event(r, err));
    BL_TRY(read_node(r, 0, out, err));
    BL_TRY(next_event(r, err)); /* the end of the document */
    BL_TRY(next_event(r, err));
    if (r->event.type != YAML_STREAM_END_EVENT)
        return bl_node_fail(&r->place, err, "a second YAML document starts here; only one is read");
    return BL_OK;
}

bl_status bl_node_parse(bl_pool *pool, const char *text, size_t length, const char *origin,
                        const char *folder, bl_node **out, bl_error *err)
{
    reader r = {.pool = pool, .text = text, .length = length};
    r.place.origin = bl_pool_printf(pool, "%s", origin);
    r.place.folder = folder ? bl_pool_printf(pool, "%s", folder) : NULL;
    if (!r.place.origin || (folder && !r.place.folder) || !yaml_parser_initialize(&r.parser))
        return bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", origin);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)text, length);
    const bl_status status = read_document(&r, out, err);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return status;
}

bl_status bl_node_load(bl_pool *pool, const char *path, bl_node **out, bl_error *err)
{
    enum { MOST_BYTES = 64 << 20 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return bl_fail(err, BL_ERR_CONFIG, "cannot open %s: %s", path, strerror(errno));
    char *text = malloc(MOST_BYTES); /* only the pages that are read get memory */
    const size_t length = text ? fread(text, 1, MOST_BYTES, file) : 0;
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? bl_pool_printf(pool, "%.*s", (int)(slash - path + 1), path) : NULL;
    bl_status status;
    if (!text || (slash && !folder))
        status = bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", path);
    else if (ferror(file))
        status = bl_fail(err, BL_ERR_CONFIG, "cannot read %s: %s", path, strerror(errno));
    else if (length == MOST_BYTES)
        status = bl_fail(err, BL_ERR_CONFIG, "%s is past the 64 MB that a config may have", path);
    else
        status = bl_node_parse(pool, text, length, path, folder, out, err);
    free(text);
    fclose(file);
    return status;
}

/* Writing. */

static bool emit_text(yaml_emitter_t *emitter, const char *text, bool quoted)
{
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                        quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                               : YAML_PLAIN_SCALAR_STYLE) &&
           yaml_emitter_emit(emitter, &event);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool emit_node(yaml_emitter_t *emitter, const bl_node *node, bool one_line)
{
    if (node->kind == BL_NODE_SCALAR)
        return emit_text(emitter, bl_node_is_null(node) ? "null" : node->text, node->quoted);
    const bool map = node->kind == BL_NODE_MAP;
    const bool flat = one_line || node->count == 0 ||
                      (node->items[0]->kind == BL_NODE_SCALAR && !node->items[0]->quoted);
    yaml_event_t event;
    if (map)
        yaml_mapping_start_event_initialize(
            &event, NULL, NULL, 1, one_line ? YAML_FLOW_MAPPING_STYLE : YAML_ANY_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(
            &event, NULL, NULL, 1, flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_ANY_SEQUENCE_STYLE);
    bool ok = yaml_emitter_emit(emitter, &event);
    for (int64_t i = 0; ok && i < node->count; i++)
        ok = (!map || emit_text(emitter, node->items[i]->key, false)) &&
             emit_node(emitter, node->items[i], one_line);
    if (map)
        yaml_mapping_end_event_initialize(&event);
    else
        yaml_sequence_end_event_initialize(&event);
    return ok && yaml_emitter_emit(emitter, &event);
}

static bool emit_document(FILE *file, const bl_node *node, bool one_line)
{
    yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter))
        return false;
    yaml_emitter_set_output_file(&emitter, file);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, one_line ? -1 : 100);
    yaml_event_t stream, start, end;
    yaml_stream_start_event_initialize(&stream, YAML_UTF8_ENCODING);
    yaml_document_start_event_initialize(&start, NULL, NULL, NULL, 1);
    yaml_document_end_event_initialize(&end, 1);
    const bool ok = yaml_emitter_emit(&emitter, &stream) && yaml_emitter_emit(&emitter, &start) &&
                    emit_node(&emitter, node, one_line) && yaml_emitter_emit(&emitter, &end) &&
                    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return ok;
}

static char *written(bl_pool *pool, const bl_node *node, bool one_line)
{
    char *buffer = NULL;
    size_t size;
    FILE *file = node ? open_memstream(&buffer, &size) : NULL;
    if (!file)
        return NULL;
    const bool ok = emit_document(file, node, one_line);
    char *text = fclose(file) == 0 && ok ? bl_pool_printf(pool, "%s", buffer) : NULL;
    free(buffer);
    return text;
}

char *bl_node_yaml(bl_pool *pool, const bl_node *node)
{
    return written(pool, node, false);
}

char *bl_node_line(bl_pool *pool, const bl_node *node)
{
    char *text = written(pool, node, true);
    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}
