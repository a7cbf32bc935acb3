#include "core/names.h"

#include <stdio.h>
#include <string.h>

/* Where the name after this one starts; NULL after the last. */
static const char *following(const char *name)
{
    const char *bar = strchr(name, '|');
    return bar ? bar + 1 : NULL;
}

static int length_of(const char *name)
{
    return (int)strcspn(name, "|");
}

int bl_name_place(const char *names, const char *name)
{
    const size_t length = strlen(name);
    for (int place = 0; names; names = following(names), place++)
        if ((size_t)length_of(names) == length && strncmp(names, name, length) == 0)
            return place;
    return -1;
}

const char *bl_names_with(bl_pool *pool, const char *names, const char *name)
{
    return names ? bl_pool_printf(pool, "%s|%s", names, name) : name;
}

bl_phrase bl_names_phrase(const char *names, const char *last)
{
    bl_phrase phrase = {""};
    for (const char *name = names; name; name = following(name)) {
        const size_t used = strlen(phrase.text);
        const char *joint = following(name) ? "," : last;
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s%s%.*s",
                 used && *joint != ',' ? " " : "", used ? joint : "", used ? " " : "",
                 length_of(name), name);
    }
    return phrase;
}

enum { LONGEST = 63 };

/* Insertions, deletions and replacements that turn one into the other, ignoring case. */
static int edits_between(const char *a, int a_length, const char *b, int b_length)
{
    int row[LONGEST + 1];
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 1; i <= a_length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            const int replaced = diagonal + ((a[i - 1] | ' ') != (b[j - 1] | ' '));
            const int shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[b_length];
}

bl_phrase bl_names_hint(const char *names, const char *word)
{
    bl_phrase phrase = {""};
    const int length = (int)strnlen(word, LONGEST);
    int fewest = length / 2 + 2;
    for (const char *name = names; name; name = following(name)) {
        const int edits = edits_between(name, length_of(name), word, length);
        if (edits < fewest) {
            fewest = edits;
            snprintf(phrase.text, sizeof phrase.text, " Did you mean '%.*s'?", length_of(name),
                     name);
        }
    }
    return phrase;
}
