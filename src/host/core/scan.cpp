/* The one C++ file: fast_float is three times as fast as strtod, and ignores the locale. */
extern "C" {
#include "core/number.h"
}

#include <fast_float/fast_float.h>

const char *bl_scan_number(const char *first, const char *last, double *value)
{
    const bool plus = last - first > 1 && first[0] == '+' && first[1] != '-';
    const char *start = plus ? first + 1 : first;
    const char *end = fast_float::from_chars(start, last, *value).ptr;
    return end == start ? first : end;
}
