/* Loads the data that a problem names, once for all the runs of an experiment. */
#pragma once

#include "core/error.h"
#include "data/dataset.h"

#define BL_DATA_NAMES "20news|mnist|fashion-mnist|cifar10"

typedef struct {
    const char *data;       /* one of BL_DATA_NAMES, or a path */
    const char *val, *test; /* paths, or NULL */
} bl_corpus_request;

/* The parts agree in storage, width and label numbering. `val` and `test` may be NULL. */
typedef struct {
    const bl_dataset *data, *val, *test;
} bl_corpus;

/* Owns what it has loaded. Safe to share between threads. */
typedef struct bl_data_cache bl_data_cache;

bl_data_cache *bl_data_cache_new(const bl_notes *notes);
void bl_data_cache_free(bl_data_cache *cache);

bl_status bl_corpus_load(bl_data_cache *cache, const bl_corpus_request *request, bl_corpus *out,
                         bl_error *err);
