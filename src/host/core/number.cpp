/* The one C++ file: its conversions are several times as fast as C's, and ignore the locale. */
extern "C" {
#include "core/number.h"
}

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstring>

const char *bl_scan_number(const char *first, const char *last, double *value)
{
    const bool plus = last - first > 1 && first[0] == '+' && first[1] != '-';
    const char *start = plus ? first + 1 : first;
    const char *end = fast_float::from_chars(start, last, *value).ptr;
    return end == start ? first : end;
}

bool bl_parse_number(const char *text, double *value)
{
    const char *last = text + std::strlen(text);
    return last > text && bl_scan_number(text, last, value) == last;
}

template <typename... Format> static bl_number_text text_of(double value, Format... format)
{
    bl_number_text out = {};
    std::to_chars(out.text, std::end(out.text) - 1, std::isnan(value) ? NAN : value, format...);
    return out;
}

bl_number_text bl_format_number(double value)
{
    const bool plain = value == 0 || (std::fabs(value) >= 1e-4 && std::fabs(value) < 1e15);
    return text_of(value, plain ? std::chars_format::fixed : std::chars_format::scientific);
}

bl_number_text bl_format_rounded(double value, int digits)
{
    return text_of(value, std::chars_format::general, std::min(digits, DBL_DECIMAL_DIG));
}
