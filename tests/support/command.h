/* Runs the `bilevel` that lies beside the test program, from within test_folder(). */
#pragma once

#include "support/files.h"

#include <jansson.h>
#include <sys/types.h>

typedef struct {
    int status; /* the exit status, or 128 plus the signal that killed it */
    const char *out, *err;
    long peak_kilobytes;
} command_result;

typedef struct {
    pid_t pid;
    int number;
} command;

/* The arguments are split at spaces, and no shell sees them. */
command_result bilevel(const char *format, ...) BL_PRINTF(1, 2);

/* The same in two steps. No file that it writes may pass `file_limit` bytes, unless that is 0. */
command start_bilevel(const char *arguments, long file_limit);
/* The same through a launcher on the PATH, whose words come first. An @ stands for the program. */
command start_program(const char *line, long file_limit);
command_result wait_for(command started);

/* Expects this exit status, and `words` on standard error. */
#define EXPECT_EXIT(wanted, words, result)                                                       \
    do {                                                                                         \
        const command_result got_ = (result);                                                    \
        cr_expect_eq(got_.status, wanted, "exit %d, not %d: %s", got_.status, wanted, got_.err); \
        cr_expect(strstr(got_.err, words), "`%s` is not in: %s", words, got_.err);               \
    } while (0)

/* These take paths within test_folder(), and what they give lasts until the test ends. */

bool test_exists(const char *name);
/* Waits until the file is there. */
void await_file(const char *name);
/* The bytes of a file, with a NUL after them. `size` may be NULL. */
char *file_text(const char *name, size_t *size);
/* A trace without its column of seconds. */
const char *timeless_trace(const char *run_folder);

/* The `runs` of a folder's summary. The caller releases it. */
json_t *summary_runs(const char *folder);
const char *text_of(const json_t *runs, size_t run, const char *key);
