/* Text files, line by line and word by word. */
#pragma once

#include "core/number.h"
#include "data/file.h"

#include <stdbool.h>
#include <string.h>

/* The bytes [first, last) of some text. */
typedef struct {
    const char *first, *last;
} bl_span;

/* For "%.*s" in messages: the start of a span. */
#define BL_SHOW(span) (int)(bl_span_size(span) < 60 ? bl_span_size(span) : 60), (span).first

static inline int64_t bl_span_size(bl_span span)
{
    return span.last - span.first;
}

static inline bl_span bl_span_of(const char *text)
{
    return (bl_span){text, text + strlen(text)};
}

static inline bool bl_span_equal(bl_span a, bl_span b)
{
    return bl_span_size(a) == bl_span_size(b) &&
           memcmp(a.first, b.first, (size_t)bl_span_size(a)) == 0;
}

static inline bool bl_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline char bl_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bl_span bl_span_trim(bl_span span)
{
    while (span.first < span.last && bl_is_blank(*span.first))
        span.first++;
    while (span.first < span.last && bl_is_blank(span.last[-1]))
        span.last--;
    return span;
}

/* Whether the span is `word`, which is in lower case, in any case. */
bool bl_span_is(bl_span span, const char *word);

bool bl_span_is_ascii(bl_span span);

/* Whether all of the span is one number. "inf" and "nan" are numbers. */
static inline bool bl_span_number(bl_span span, double *value)
{
    return span.first < span.last && bl_scan_number(span.first, span.last, value) == span.last;
}

/* Whether the span is all digits. Values past INT64_MAX / 10 or so read as INT64_MAX. */
static inline bool bl_span_count(bl_span span, int64_t *value)
{
    int64_t count = 0;
    for (const char *at = span.first; at < span.last; at++) {
        if (*at < '0' || *at > '9')
            return false;
        count = count < INT64_MAX / 10 ? 10 * count + (*at - '0') : INT64_MAX;
    }
    *value = count;
    return span.first < span.last;
}

/* Takes the next run of bytes other than spaces and tabs off `line`. False at its end. */
static inline bool bl_span_word(bl_span *line, bl_span *word)
{
    const char *at = line->first;
    while (at < line->last && bl_is_blank(*at))
        at++;
    word->first = at;
    while (at < line->last && !bl_is_blank(*at))
        at++;
    word->last = line->first = at;
    return word->first < at;
}

/* A place in a text file. Copy it to look ahead or to read twice. */
typedef struct {
    const char *path;
    bl_span rest;
    int64_t line; /* the number of the line last taken, from 1 */
    char newline; /* '\r' in files that have no '\n' */
} bl_text;

/* Starts after the byte-order mark, and refuses UTF-16 and binary data. */
bl_status bl_text_start(const char *path, bl_bytes bytes, bl_text *out, bl_error *err);

/* bl_file_read, then bl_text_start. */
bl_status bl_text_read(bl_pool *pool, const char *path, bl_text *out, bl_error *err);

/* Takes the next line, without its ending. False at the end of the file. */
bool bl_text_line(bl_text *text, bl_span *line);

/* Takes the next line that holds more than blanks and a comment, and trims those off. A comment
 * starts at any of the characters in `comments`. */
bool bl_text_record(bl_text *text, const char *comments, bl_span *line);

/* Puts "path:line: " before the message in `err`, which may be NULL. */
void bl_name_line(const char *path, int64_t line, bl_error *err);

/* Fails with the line last taken. */
#define bl_text_fail(text, err, ...)                                                             \
    (bl_error_set(err, BL_ERR_DATA, __VA_ARGS__), bl_name_line((text)->path, (text)->line, err), \
     BL_ERR_DATA)
