/* The parts of fitting and applying an encoding. */
#pragma once

#include "data/encoding.h"
#include "data/words.h"

/* Some rows of a file at work. Results go to `pool`, and all else to `scratch`. */
typedef struct {
    bl_pool *pool, *scratch;
    const bl_raw *raw;
    bl_subset rows;
    bl_error *err;
    const bl_notes *notes;
    bool for_model;
} bl_coding;

#define bl_coding_no_memory(coding)                                                  \
    bl_pool_fail((coding)->pool->refused_bytes ? (coding)->pool : (coding)->scratch, \
                 (coding)->raw->path, (coding)->err)

/* How many of the rows hold each text of a column. NULL if there is no memory. */
int64_t *bl_count_texts(const bl_coding *coding, const bl_raw_column *column);

/* A word's tenth use in a text says less than its first. */
static inline double bl_damped(double count)
{
    return count > 1 ? 1 + log(count) : count;
}

/* Counts the words of each text of a column. Those of text k end at (*ends)[k + 1]. */
bl_status bl_count_words(const bl_coding *coding, const bl_raw_column *column,
                         bl_word_counter *counter, int64_t **ends);

bl_status bl_fit_classes(const bl_coding *coding, bl_task task, bl_encoding *encoding);
bl_status bl_widen_classes(const bl_coding *coding, bl_encoding *encoding);
/* Sets the classes, their names, and the labels or targets of `out`. */
bl_status bl_encode_labels(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out);

/* Refuses a last column that only numbers the rows. */
bl_status bl_check_default_label(const bl_coding *coding);
bl_status bl_fit_columns(const bl_coding *coding, const bl_dataset *labels, bl_encoding *encoding);
bl_status bl_find_leaks(const bl_coding *coding, const bl_dataset *labels, bl_encoding *encoding);
bl_status bl_encode_table(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out);

#define BL_NAME_THE_LABEL "name the label's column with --label, or `label` in a config"

/* A dictionary's texts as an array. NULL if there is no memory. */
const char **bl_list_texts(bl_pool *pool, const bl_dictionary *dictionary);
