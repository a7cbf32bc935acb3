#pragma once

#include <bilevel/status.h>

#include <stdarg.h>

#define BL_PRINTF(text, first) __attribute__((format(printf, text, first)))

void bl_error_set(bl_error *err, bl_status status, const char *format, ...) BL_PRINTF(3, 4);
void bl_error_vset(bl_error *err, bl_status status, const char *format, va_list args);

/* Words the failure in `err`, which may be NULL, and gives `status` back. A macro, so that static
 * analysis sees that the result is never BL_OK. */
#define bl_fail(err, status, ...) (bl_error_set(err, status, __VA_ARGS__), (status))

/* Returns a failure to the caller. For functions that hold nothing but pool memory. */
#define BL_TRY(call)                     \
    do {                                 \
        const bl_status tried_ = (call); \
        if (tried_ != BL_OK)             \
            return tried_;               \
    } while (0)

/* Where the library sends remarks for the user, since it never prints. May be all zero. */
typedef struct {
    void (*write)(void *context, const char *line);
    void *context;
} bl_notes;

void bl_note(const bl_notes *notes, const char *format, ...) BL_PRINTF(2, 3);
