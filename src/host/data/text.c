#include "data/text.h"

#include <inttypes.h>

bool bl_span_is(bl_span span, const char *word)
{
    for (const char *at = span.first; at < span.last; at++, word++)
        if (!*word || bl_lower(*at) != *word)
            return false;
    return !*word;
}

bool bl_span_is_ascii(bl_span span)
{
    uint64_t bits = 0, word;
    for (; bl_span_size(span) >= (int64_t)sizeof word; span.first += sizeof word) {
        memcpy(&word, span.first, sizeof word);
        bits |= word;
    }
    for (const char *at = span.first; at < span.last; at++)
        bits |= (uint8_t)*at;
    return (bits & 0x8080808080808080) == 0;
}

static bool starts_with(bl_bytes bytes, const char *prefix)
{
    return strncmp(bytes.data, prefix, strlen(prefix)) == 0;
}

bl_status bl_text_start(const char *path, bl_bytes bytes, bl_text *out, bl_error *err)
{
    if (starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF"))
        return bl_fail(err, BL_ERR_DATA, "%s is UTF-16 text; save it as UTF-8", path);
    const int mark = starts_with(bytes, "\xEF\xBB\xBF") ? 3 : 0;
    *out = (bl_text){.path = path,
                     .rest = {bytes.data + mark, bytes.data + bytes.size},
                     .newline = memchr(bytes.data, '\n', (size_t)bytes.size) ? '\n' : '\r'};
    const char *nul = memchr(bytes.data, '\0', (size_t)bytes.size);
    if (!nul)
        return BL_OK;
    out->line = 1;
    for (const char *at = bytes.data; at < nul; at++)
        out->line += *at == out->newline;
    return bl_text_fail(out, err, "a NUL byte: the file is damaged, or is not UTF-8 text");
}

bl_status bl_text_read(bl_pool *pool, const char *path, bl_text *out, bl_error *err)
{
    bl_bytes bytes;
    BL_TRY(bl_file_read(pool, path, &bytes, err));
    return bl_text_start(path, bytes, out, err);
}

bool bl_text_line(bl_text *text, bl_span *line)
{
    bl_span *rest = &text->rest;
    if (rest->first == rest->last)
        return false;
    const char *end = memchr(rest->first, text->newline, (size_t)bl_span_size(*rest));
    *line = (bl_span){rest->first, end ? end : rest->last};
    rest->first = end ? end + 1 : rest->last;
    if (line->first < line->last && line->last[-1] == '\r')
        line->last--;
    text->line++;
    return true;
}

bool bl_text_record(bl_text *text, const char *comments, bl_span *line)
{
    while (bl_text_line(text, line)) {
        for (const char *mark = comments; *mark; mark++) {
            const char *comment = memchr(line->first, *mark, (size_t)bl_span_size(*line));
            if (comment)
                line->last = comment;
        }
        *line = bl_span_trim(*line);
        if (line->first < line->last)
            return true;
    }
    return false;
}

void bl_name_line(const char *path, int64_t line, bl_error *err)
{
    if (err)
        bl_error_set(err, BL_ERR_DATA, "%s:%" PRId64 ": %s", path, line, err->message);
}
