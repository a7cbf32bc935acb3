#include "core/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool bl_parse_number(const char *text, double *value)
{
    const char *last = text + strlen(text);
    return last > text && bl_scan_number(text, last, value) == last;
}

bl_number_text bl_format_rounded(double value, int digits)
{
    bl_number_text out;
    /* The C locale is built in, so asking for it neither allocates nor fails. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t previous = uselocale(plain);
    snprintf(out.text, sizeof out.text, "%.*g", digits < DBL_DECIMAL_DIG ? digits : DBL_DECIMAL_DIG,
             isnan(value) ? fabs(value) : value);
    uselocale(previous);
    freelocale(plain);
    return out;
}

bl_number_text bl_format_number(double value)
{
    /* %g drops trailing zeros, so a normal number with a shorter form shows it at DBL_DIG. */
    for (int digits = fabs(value) < DBL_MIN ? 1 : DBL_DIG; digits < DBL_DECIMAL_DIG; digits++) {
        const bl_number_text out = bl_format_rounded(value, digits);
        double back;
        if (bl_parse_number(out.text, &back) && back == value)
            return out;
    }
    return bl_format_rounded(value, DBL_DECIMAL_DIG);
}
