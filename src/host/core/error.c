#include "core/error.h"

#include <stdio.h>
#include <string.h>

void bl_error_vset(bl_error *err, bl_status status, const char *format, va_list args)
{
    if (!err)
        return;
    /* Through a copy, so that a caller may wrap the message that is already there. */
    char message[sizeof err->message];
    vsnprintf(message, sizeof message, format, args);
    memcpy(err->message, message, strlen(message) + 1);
    err->status = status;
}

void bl_error_set(bl_error *err, bl_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bl_error_vset(err, status, format, args);
    va_end(args);
}

void bl_note(const bl_notes *notes, const char *format, ...)
{
    if (!notes || !notes->write)
        return;
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    notes->write(notes->context, line);
}
