/* Numbers to and from text, whatever the process's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the longest number at the start of [first, last), with an optional sign, and returns where
 * it ends: `first` if there is none. "inf" and "nan" are numbers. */
const char *bl_scan_number(const char *first, const char *last, double *value);

/* Whether all of `text` is one number. */
bool bl_parse_number(const char *text, double *value);

typedef struct {
    char text[32];
} bl_number_text;

/* The shortest text that reads back as `value`, in plain digits from 1e-4 up to 1e15. */
bl_number_text bl_format_number(double value);

/* `value` to so many significant digits, for people. */
bl_number_text bl_format_rounded(double value, int digits);
