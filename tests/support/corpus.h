/* Data sets loaded for a test, which last until it ends. */
#pragma once

#include "data/corpus.h"
#include "support/files.h"

/* A cache whose notes test_notes() gives, a line after the other. */
bl_data_cache *test_cache(void);
const char *test_notes(void);

bl_corpus test_corpus(bl_corpus_request request);

/* A file with this text, whose task is guessed. */
const bl_dataset *test_dataset(const char *text);
/* The same, as `tune` reads it. */
const bl_dataset *test_model_dataset(const char *text);
void expect_unreadable(const char *words, const char *text);

/* An entry of a data set in any storage. */
double entry_at(const bl_dataset *data, int64_t row, int64_t feature);

/* `entries` is rows x features. */
void expect_entries(const bl_dataset *data, int64_t rows, int64_t features, const double *entries);
/* The class of each row by name, with spaces between. */
void expect_labels(const bl_dataset *data, const char *names);
void expect_same_data(const bl_dataset *got, const bl_dataset *want, const char *what);
