/* From the files that a request names to encoded rows. */
#pragma once

#include "data/corpus.h"

enum { BL_DATA_PART, BL_VAL_PART, BL_TEST_PART, BL_PARTS };

/* All zero: nothing is loaded. The corpus points into the rest, which lives in `pool`. */
typedef struct {
    bl_pool pool;
    bl_encoding encoding;
    bl_dataset parts[BL_PARTS];
    bl_corpus corpus;
} bl_loaded;

/* `drop` stands for the request's own. Leaves the corpus without a digest. */
bl_status bl_load_files(const bl_corpus_request *request, bl_names drop, const bl_notes *notes,
                        bl_loaded *out, bl_error *err);
