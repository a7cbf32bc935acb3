/* Loads the data that a problem names, once for all the runs of an experiment. */
#pragma once

#include "core/options.h"
#include "data/encoding.h"
#include "data/named.h"

/* A model meets other files later. So its test part adds no classes or features, and gets label -1
 * for a new one; and its encoding is narrowed, and has limits. Its rows are lent, so it is loaded
 * once. */
typedef enum {
    BL_FOR_PROBLEM,
    BL_FOR_MODEL,   /* which also leaves out the rows whose target is wild */
    BL_FOR_CLEANING /* a model that is to find those */
} bl_purpose;

/* All but `data` may be zero. */
typedef struct {
    const char *data;       /* one of BL_DATA_NAMES, or a path */
    const char *val, *test; /* paths; a named set's own test part serves unless `test` is given */
    const char *label;      /* the label column of a table */
    const bl_node *drop;    /* a column, or a list of them */
    const char *labels, *val_labels, *test_labels; /* files of labels */
    bl_task task;
    const char *group; /* a column that is no feature, and gives `groups` */
    bl_purpose purpose;
} bl_corpus_request;

/* The options that fill a request, up to `test_labels`. Its offsets count from the request, so a
 * problem that lists this table makes the request the first member of its options. */
extern const bl_option bl_corpus_options[];

/* The parts agree in storage, width and label numbering. `val` and `test` may be NULL. Rows without
 * a label are left out. */
typedef struct {
    const bl_dataset *data, *val, *test;
    const bl_encoding *encoding;
    const int64_t *file_rows; /* where each row of `data` is among the file's */
    const char *const *files; /* of documents: the name of each row of `data` */
    /* A code for each row of `data`: of the column asked for, or else of its period, if a model's
     * rows are in order of time. May be NULL. */
    const int32_t *groups;
    uint64_t digest; /* of a problem's: changes when any part does */
} bl_corpus;

/* Owns what it has loaded. Safe to share between threads. */
typedef struct bl_data_cache bl_data_cache;

/* `notes` may be NULL. Returns NULL if there is no memory. */
bl_data_cache *bl_data_cache_new(const bl_notes *notes);
void bl_data_cache_free(bl_data_cache *cache);

/* Rows that a caller holds, under a name that starts with BL_IN_MEMORY. */
typedef struct bl_offered_rows {
    const char *name;
    bl_dataset rows;
    const struct bl_offered_rows *next;
} bl_offered_rows;

/* Lets requests name those in the list, which outlives the cache. Their corpus has no encoding. */
void bl_data_cache_offer(bl_data_cache *cache, const bl_offered_rows *offered);

bl_status bl_corpus_load(bl_data_cache *cache, const bl_corpus_request *request, bl_corpus *out,
                         bl_error *err);
