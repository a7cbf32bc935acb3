#include "core/node.h"
#include "support/files.h"

static bl_status parse(const char *text, bl_node **out, bl_error *err)
{
    bl_node *ignored;
    return bl_node_parse(test_pool(), text, strlen(text), "c.yaml", NULL, out ? out : &ignored,
                         err);
}

static bl_node *tree(const char *text)
{
    bl_node *root = NULL;
    MUST(parse(text, &root, &err));
    return root;
}

Test(yaml, mistakes_are_refused_with_their_line)
{
    EXPECT_FAILURE("c.yaml:3: 'a' is given twice", parse("a: 1\nb: 2\na: 3\n", NULL, &err));
    EXPECT_FAILURE("c.yaml:2: not valid YAML", parse("a: 1\nb: [1, 2\n\n\n", NULL, &err));
    EXPECT_FAILURE("not tabs", parse("a:\n\tb: 1\n", NULL, &err));
    EXPECT_FAILURE("c.yaml:2: not UTF-8", parse("a: 1\nb: caf\xe9 x\n", NULL, &err));
    EXPECT_FAILURE("c.yaml:2: a second YAML document", parse("a: 1\n---\nb: 2\n", NULL, &err));
    EXPECT_FAILURE("NUL", parse("a: \"x\\0y\"", NULL, &err));
    EXPECT_FAILURE("refers to no anchor", parse("&x [*x]", NULL, &err));
}

Test(yaml, size_is_limited_whatever_the_text_does)
{
    char brackets[30001] = "";
    memset(brackets, '[', sizeof brackets - 1);
    EXPECT_FAILURE("nested more than", parse(brackets, NULL, &err));

    const char *bomb = "a0: &a0 [x, x]\n";
    for (int level = 1; level < 28; level++)
        bomb = bl_pool_printf(test_pool(), "%sa%d: &a%d [*a%d, *a%d]\n", bomb, level, level,
                              level - 1, level - 1);
    EXPECT_FAILURE("more than 4000000 values", parse(bomb, NULL, &err));
}

Test(yaml, files_from_windows_and_anchors_read_as_the_plain_form)
{
    const bl_node *plain = tree("{a: {x: 1, y: 2}, b: {x: 1, y: 3}}");
    cr_expect(bl_node_equal(plain, tree("\xef\xbb\xbf"
                                        "a:\r\n  x: 1\r\n  y: 2\r\nb: {x: 1.0, y: 3}\r\n")));
    cr_expect(bl_node_equal(plain, tree("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}")));
    cr_expect_not(bl_node_equal(plain, tree("{a: {x: 1, y: 2}, b: {x: 1, y: 2}}")));
}

Test(yaml, any_text_survives_writing)
{
    const bl_node *root = tree("{a: ['=1+1', '</script>', 'x: y', '# z', \"q\\\"\\n\", 'auto', é], "
                               "b: [[1, 2], [3, 4e-5]], c: {}, d: []}");
    const bl_node *again = tree(bl_node_yaml(test_pool(), root));
    cr_expect(bl_node_equal(root, again));
    cr_expect(node_at(again, "a")->items[5]->quoted);
    cr_expect(bl_node_equal(root, tree(bl_node_line(test_pool(), root))));
}

Test(yaml, arrays_must_be_rectangular_and_finite)
{
    int64_t shape[2] = {0, 0};
    double *values = NULL;
    MUST(bl_node_numbers(test_pool(), tree("[[1, 2, 3], [4, 5, 6]]"), 2, shape, &values, &err));
    cr_expect(shape[0] == 2 && shape[1] == 3 && values[3] == 4);
    EXPECT_FAILURE("2 entries where 3", bl_node_numbers(test_pool(), tree("[[1, 2, 3], [4, 5]]"), 2,
                                                        shape, &values, &err));
    EXPECT_FAILURE("finite number", bl_node_numbers(test_pool(), tree("[[1, 2, 3], [4, 5, nan]]"),
                                                    2, shape, &values, &err));
}
