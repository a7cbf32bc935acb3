/* Texts as word counts. A word is two or more letters, digits or underscores, in lower case. */
#pragma once

#include "data/dictionary.h"

typedef struct {
    int32_t word, count;
} bl_word_count;

typedef struct {
    bl_dictionary words;
    BL_ARRAY(bl_word_count) counts; /* of one text after the other */

    bl_pool *pool;
    bool latin1;
    uint8_t lower[256];       /* 0 for a character that is no part of a word */
    BL_ARRAY(int64_t) latest; /* the newest count of each word */
    BL_ARRAY(char) spelling;
} bl_word_counter;

/* For texts in UTF-8, unless `latin1`. What it counts lives in `pool`. */
void bl_words_start(bl_word_counter *counter, bl_pool *pool, bool latin1);

/* Appends a count for each distinct word of `text`. `path` names the file in messages. */
bl_status bl_words_count(bl_word_counter *counter, bl_span text, const char *path, bl_error *err);
