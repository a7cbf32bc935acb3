#include "core/options.h"
#include "support/files.h"

typedef struct {
    int64_t steps;
    double step, momentum;
    bool warm;
    int method;
    const char *file;
} sample;

static const bl_option table[] = {
    {BL_OPTION(sample, steps, INT, "10", ""), .range = BL_AT_LEAST(1)},
    {BL_OPTION(sample, step, REAL, NULL, ""), .range = BL_ABOVE(0)},
    {BL_OPTION(sample, momentum, REAL, "0", ""), .range = BL_FROM_TO(0, 1), .choices = "a|convex"},
    {BL_OPTION(sample, warm, FLAG, "false", "")},
    {BL_OPTION(sample, method, CHOICE, "cg", ""), .choices = "cg|neumann"},
    {BL_OPTION(sample, file, PATH, NULL, ""), .choices = "mnist"},
    {0},
};

static const bl_option_set set = {sizeof(sample), {table}, "{method: neumann}"};

static sample *values;

static bl_status read_text(const char *text, bl_error *err)
{
    bl_node *map;
    BL_TRY(bl_node_parse(test_pool(), text, strlen(text), "c.yaml", "/usr/.", &map, err));
    return bl_options_read(test_pool(), &set, map, "mine", "name", (void **)&values, err);
}

Test(options, what_is_left_out_takes_its_default)
{
    MUST(read_text("{name: x, steps: auto}", &err));
    cr_expect(values->steps == 10 && isnan(values->step) && values->method == 1 && !values->file);
}

Test(options, values_are_converted_by_their_declared_type)
{
    MUST(read_text("{steps: 1e3, step: 2, momentum: convex, warm: yes, file: a.csv}", &err));
    cr_expect(values->steps == 1000 && values->step == 2 && values->momentum == BL_WORD(1));
    cr_expect(values->warm);
    cr_expect_str_eq(values->file, "/usr/a.csv");
    MUST(read_text("file: mnist", &err));
    cr_expect_str_eq(values->file, "mnist");
}

Test(options, refusals_say_where_and_what_is_allowed)
{
    EXPECT_FAILURE("c.yaml:2: mine has no option 'momentun'. Did you mean 'momentum'?",
                   read_text("step: 1\nmomentun: 0.5", &err));
    EXPECT_FAILURE("a whole number of at least 1, not '2.5'", read_text("steps: 2.5", &err));
    EXPECT_FAILURE("whole number", read_text("steps: 1e30", &err));
    EXPECT_FAILURE("a number above 0, not '0'", read_text("step: 0", &err));
    EXPECT_FAILURE("not 'nan'", read_text("step: nan", &err));
    EXPECT_FAILURE("not 'inf'", read_text("step: inf", &err));
    EXPECT_FAILURE("not '0,5'", read_text("step: 0,5", &err));
    EXPECT_FAILURE("not the text '1'", read_text("step: '1'", &err));
    EXPECT_FAILURE("not a list", read_text("step: [1, 2]", &err));
    EXPECT_FAILURE("Did you mean 'neumann'?", read_text("method: Neuman", &err));
    EXPECT_FAILURE("true or false", read_text("warm: 2", &err));
    EXPECT_FAILURE("space after its colon", read_text("{steps:10}", &err));
}
