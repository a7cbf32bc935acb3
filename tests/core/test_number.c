#include "core/number.h"
#include "math/random.h"

#include <criterion/criterion.h>
#include <string.h>

Test(number, a_whole_text_must_be_the_number)
{
    double value;
    cr_expect(bl_parse_number("+1.5e3", &value) && value == 1500);
    cr_expect(bl_parse_number("-.25", &value) && value == -0.25);
    cr_expect(bl_parse_number("1e999", &value) && isinf(value));
    const char *wrong[] = {"", "+", "+-1", "1,5", "1 ", "0x10", "1e", "."};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_expect_not(bl_parse_number(wrong[i], &value), "%s", wrong[i]);
}

Test(number, formatting_is_short)
{
    cr_expect_eq(strcmp(bl_format_number(0.1).text, "0.1"), 0);
    cr_expect_eq(strcmp(bl_format_number(100000).text, "100000"), 0);
    cr_expect_eq(strcmp(bl_format_number(5e-324).text, "5e-324"), 0);
    cr_expect_eq(strcmp(bl_format_number(999999999999999).text, "999999999999999"), 0);
    cr_expect_eq(strcmp(bl_format_number(-NAN).text, "nan"), 0);
    cr_expect_eq(strcmp(bl_format_rounded(2.0 / 3, 3).text, "0.667"), 0);
}

Test(number, any_double_survives_formatting)
{
    for (uint64_t i = 0; i < 2000; i++) {
        const philox4x32_ctr_t bits = bl_random_bits((bl_stream){1}, 0, i);
        double value, back = 0;
        memcpy(&value, bits.v, sizeof value);
        if (!isnan(value) &&
            !(bl_parse_number(bl_format_number(value).text, &back) && back == value))
            cr_assert_fail("%a came back as %a", value, back);
    }
}
