/* Files that a test makes. They are removed when it ends. */
#pragma once

#include "support/run.h"

#include <stdio.h>
#include <string.h>

/* The test's own empty folder. */
const char *test_folder(void);

/* These write `name`, which may have folders in it, within that folder, and give its path. */
const char *test_file(const char *name, const char *text);
const char *test_bytes(const char *name, const void *bytes, size_t size);

/* Expects that `call`, which may name `err`, fails with `words` in its message. */
#define EXPECT_FAILURE(words, call)                                                      \
    do {                                                                                 \
        bl_error err = {0};                                                              \
        cr_expect_neq(call, BL_OK, "no failure where `%s` was expected", words);         \
        cr_expect(strstr(err.message, words), "`%s` is not in: %s", words, err.message); \
    } while (0)
