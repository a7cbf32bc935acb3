/* Lists of names, written as "first|second". NULL is the empty list. */
#pragma once

#include "core/node.h"

/* The place of `name` in the list, or -1. */
int bl_name_place(const char *names, const char *name);

/* The list with one more name. */
const char *bl_names_with(bl_pool *pool, const char *names, const char *name);

typedef struct {
    char text[800];
} bl_phrase;

/* "first, second or third", with `last` as the word before the last name. */
bl_phrase bl_names_phrase(const char *names, const char *last);

/* " Did you mean 'x'?" for the name nearest to `word`; empty if none is near. */
bl_phrase bl_names_hint(const char *names, const char *word);

/* Fails with "unknown `what` 'word'", the nearest name, and all of them. `at` may be NULL. */
#define bl_refuse_name(at, err, what, word, names)                          \
    bl_node_fail(at, err, "unknown %s '%.80s'.%s Allowed: %s.", what, word, \
                 bl_names_hint(names, word).text, bl_names_phrase(names, ",").text)
