/* Numbers distinct texts from 0, in the order that they are first met. */
#pragma once

#include "data/growth.h"
#include "data/text.h"

/* All zero: empty. */
typedef struct {
    BL_ARRAY(char) letters; /* each text and its NUL */
    BL_ARRAY(int64_t) ends; /* where each text's successor starts */
    struct bl_slot *slots;
    int64_t slot_count;
} bl_dictionary;

static inline int64_t bl_dictionary_size(const bl_dictionary *dictionary)
{
    return dictionary->ends.count;
}

/* Ends in a NUL. Valid until the next addition. */
static inline bl_span bl_dictionary_text(const bl_dictionary *dictionary, int64_t code)
{
    const char *letters = dictionary->letters.items;
    return (bl_span){letters + (code ? dictionary->ends.items[code - 1] : 0),
                     letters + dictionary->ends.items[code] - 1};
}

/* The code of `text`, or -1. */
int32_t bl_dictionary_find(const bl_dictionary *dictionary, bl_span text);

/* The code of `text`, which is added if it is new; -1 if there is no memory. */
int32_t bl_dictionary_add(bl_pool *pool, bl_dictionary *dictionary, bl_span text);

/* Adds `text` under a new code without looking for it. It is not found until it is settled. */
int32_t bl_dictionary_append(bl_pool *pool, bl_dictionary *dictionary, bl_span text);

/* Makes appended texts findable, faster than adding them one by one. Gives for each code the first
 * with the same text, or NULL if there is no memory. */
int32_t *bl_dictionary_settle(bl_pool *pool, bl_dictionary *dictionary);

/* Adds to `out`, in byte order, each text whose entry in `uses` is at least `least`. */
bool bl_dictionary_add_sorted(bl_pool *pool, const bl_dictionary *dictionary, const int64_t *uses,
                              int64_t least, bl_dictionary *out);

/* For each text of `from`, its code in `to` or -1. NULL if there is no memory. */
int32_t *bl_dictionary_map(bl_pool *pool, const bl_dictionary *from, const bl_dictionary *to);
