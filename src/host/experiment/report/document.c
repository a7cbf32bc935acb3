#include "experiment/report/document.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { NEWEST_FORMAT = 1 };

typedef struct {
    const char *path;
    FILE *file;
    int line;
    json_t *head;
    bl_record_taker *take;
    void *context;
} reader;

/* Passes over blanks, and then over `mark` if that comes next. */
static bool skip(reader *r, char mark)
{
    int next;
    while (isspace(next = getc(r->file)))
        r->line += next == '\n';
    if (next != mark)
        ungetc(next, r->file);
    return next == mark;
}

static bl_status expect(reader *r, char mark, bl_error *err)
{
    if (!skip(r, mark))
        return bl_fail(err, BL_ERR_DATA, "%s:%d: '%c' expected", r->path, r->line, mark);
    return BL_OK;
}

/* Jansson reads one character past a number, so the file is put back to where the value ends. */
static bl_status read_value(reader *r, json_t **out, bl_error *err)
{
    const off_t start = ftello(r->file);
    json_error_t fault;
    *out = json_loadf(r->file, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &fault);
    if (!*out)
        return bl_fail(err, BL_ERR_DATA, "%s:%d: %s", r->path, r->line + fault.line - 1,
                       fault.text);
    fseeko(r->file, start, SEEK_SET);
    for (int i = 0; i < fault.position; i++)
        r->line += getc(r->file) == '\n';
    return BL_OK;
}

static bl_status read_runs(reader *r, bl_error *err)
{
    json_int_t count = 0;
    for (; !skip(r, ']'); count++) {
        if (count > 0)
            BL_TRY(expect(r, ',', err));
        json_t *record;
        BL_TRY(read_value(r, &record, err));
        const bl_status status = r->take(r->context, record, err);
        json_decref(record);
        BL_TRY(status);
    }
    json_object_set_new(r->head, "runs", json_integer(count));
    return BL_OK;
}

static bl_status read_member(reader *r, const char *key, bl_error *err)
{
    if (!key)
        return bl_fail(err, BL_ERR_DATA, "%s:%d: a key must be text", r->path, r->line);
    BL_TRY(expect(r, ':', err));
    if (strcmp(key, "runs") == 0)
        return skip(r, '[') ? read_runs(r, err) : expect(r, '[', err);
    json_t *value;
    BL_TRY(read_value(r, &value, err));
    json_object_set_new(r->head, key, value);
    const json_int_t format = json_integer_value(json_object_get(r->head, "format"));
    if (format > NEWEST_FORMAT)
        return bl_fail(err, BL_ERR_DATA, "%s has format %lld, which needs a newer bilevel", r->path,
                       format);
    return BL_OK;
}

static bl_status read_members(reader *r, bl_error *err)
{
    BL_TRY(expect(r, '{', err));
    for (bool first = true; !skip(r, '}'); first = false) {
        if (!first)
            BL_TRY(expect(r, ',', err));
        json_t *key;
        BL_TRY(read_value(r, &key, err));
        const bl_status status = read_member(r, json_string_value(key), err);
        json_decref(key);
        BL_TRY(status);
    }
    if (json_integer_value(json_object_get(r->head, "format")) < 1 ||
        !json_object_get(r->head, "runs"))
        return bl_fail(err, BL_ERR_DATA, "%s lacks \"format\" or \"runs\"", r->path);
    return BL_OK;
}

bl_status bl_document_read(const char *path, json_t *head, bl_record_taker *take, void *context,
                           bl_error *err)
{
    reader r = {path, fopen(path, "re"), 1, head, take, context};
    if (!r.file)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path, strerror(errno));
    const bl_status status = read_members(&r, err);
    fclose(r.file);
    return status;
}
