#include "experiment/sweep.h"

#include "core/number.h"
#include "network/network.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    double from, to;
    int64_t count;
    int scale;
} range_options;

enum { LOGARITHMIC, LINEAR };

static const bl_option range_table[] = {
    {BL_OPTION(range_options, from, REAL, NULL, "the first value"), .range = BL_ANY},
    {BL_OPTION(range_options, to, REAL, NULL, "the last value"), .range = BL_ANY},
    {BL_OPTION(range_options, count, INT, NULL, "how many; auto takes each whole number"),
     .range = BL_FROM_TO(2, BL_MOST_RUNS)},
    {BL_OPTION(range_options, scale, CHOICE, NULL, "auto is log where there is a count"),
     .choices = "log|linear"},
    {0},
};

static const bl_option_set range_set = {sizeof(range_options), {range_table}};

bl_dotted_key bl_split_key(const char *key)
{
    const char *dot = strchr(key, '.');
    bl_dotted_key split = {.option = dot ? dot + 1 : NULL};
    snprintf(split.section, sizeof split.section, "%.*s", (int)strcspn(key, "."), key);
    return split;
}

const bl_option *bl_section_option(const char *section, const char *name, const bl_node *value)
{
    if (value->option)
        return value->option;
    if (strcmp(section, "run") == 0)
        return bl_option_find(&bl_run_option_set, name);
    if (strcmp(section, "network") == 0)
        return bl_option_find(&bl_network_options, name);
    const bool of_problem = strcmp(section, "problem") == 0;
    const bl_option *option =
        bl_option_find(of_problem ? &bl_any_problem_options : &bl_any_solver_options, name);
    int64_t problem_count, solver_count;
    const bl_problem_type *const *problems = bl_problem_types(&problem_count);
    const bl_solver_type *const *solvers = bl_solver_types(&solver_count);
    for (int64_t i = 0; !option && i < (of_problem ? problem_count : solver_count); i++)
        option = bl_option_find(of_problem ? &problems[i]->options : &solvers[i]->options, name);
    return option;
}

bl_node *bl_pinned_value(bl_pool *pool, const bl_option *option, const bl_node *value)
{
    if (!option || option->type != BL_OPTION_PATH || value->kind != BL_NODE_SCALAR ||
        !*value->text || bl_option_is_auto(option, value))
        return (bl_node *)value;
    return bl_node_scalar(pool, value, bl_option_path(pool, option, value));
}

static bl_status read_range(bl_pool *pool, const bl_node *node, range_options *out, bl_error *err)
{
    const range_options *given;
    BL_TRY(bl_options_read(pool, &range_set, node, "a range", NULL, (void **)&given, err));
    *out = *given;
    if (isnan(out->from) || isnan(out->to))
        return bl_node_fail(node, err, "a range is written as {from: 1e-3, to: 100, count: 6}");
    if (out->count == BL_UNSET) {
        const double count = fabs(out->to - out->from) + 1;
        if (out->from != floor(out->from) || out->to != floor(out->to) || count > BL_MOST_RUNS ||
            out->scale == LOGARITHMIC)
            return bl_node_fail(node, err, "the range of %s needs a count", node->key);
        out->count = (int64_t)count;
        out->scale = LINEAR;
    }
    if (out->scale != LINEAR && (out->from <= 0 || out->to <= 0))
        return bl_node_fail(node, err, "a log range needs ends above 0; or add 'scale: linear'");
    return BL_OK;
}

/* Twelve digits, so that 1e-3 to 1e2 passes through 0.1 and not through a neighbour of it. */
static double range_value(const range_options *range, int64_t place, bool whole)
{
    const double share = (double)place / (double)bl_max_int(range->count - 1, 1);
    double value = range->scale == LINEAR ? range->from * (1 - share) + range->to * share
                                          : pow(range->from, 1 - share) * pow(range->to, share);
    if (whole)
        return round(value);
    bl_parse_number(bl_format_rounded(value, 12).text, &value);
    return value;
}

static bl_status expand_range(bl_pool *pool, const bl_node *node, bool whole, bl_node **out,
                              bl_error *err)
{
    range_options range;
    BL_TRY(read_range(pool, node, &range, err));
    bl_node *list = *out = bl_node_collection(pool, node, BL_NODE_LIST, range.count);
    if (!list)
        return bl_pool_fail(pool, "the sweep", err);
    list->count = 0;
    double last = NAN;
    for (int64_t place = 0; place < range.count; place++) {
        const double value = range_value(&range, place, whole);
        if (value != last)
            list->items[list->count++] = bl_node_scalar(
                pool, node, bl_pool_printf(pool, "%s", bl_format_number(value).text));
        last = value;
    }
    return BL_OK;
}

static bl_status expand_axis(bl_pool *pool, const bl_node *axis, bl_node **out, bl_error *err)
{
    const bl_dotted_key key = bl_split_key(axis->key);
    if (!key.option || bl_name_place("problem|solver|network|run", key.section) < 0)
        return bl_node_fail(axis, err,
                            "a swept key is problem.NAME, solver.NAME, network.NAME or run.NAME, "
                            "not '%.80s'",
                            axis->key);
    if (bl_name_place("solver.name|solver.label", axis->key) >= 0)
        return bl_node_fail(axis, err, "%s cannot be swept: list the solvers instead", axis->key);
    const bl_option *option = bl_section_option(key.section, key.option, axis);
    if (axis->kind == BL_NODE_MAP)
        return expand_range(pool, axis, option && option->type == BL_OPTION_INT, out, err);

    const bool single = axis->kind == BL_NODE_SCALAR;
    if (single ? bl_node_is_null(axis) : axis->count == 0)
        return bl_node_fail(axis, err, "the sweep over %s has no values", axis->key);
    bl_node *list = *out = bl_node_collection(pool, axis, BL_NODE_LIST, single ? 1 : axis->count);
    for (int64_t i = 0; list && i < list->count; i++)
        list->items[i] = bl_pinned_value(pool, option, single ? axis : axis->items[i]);
    return BL_OK;
}

bl_status bl_sweep_expand(bl_pool *pool, const bl_node *sweep, bl_node **out, bl_error *err)
{
    if (!bl_node_is_null(sweep) && sweep->kind != BL_NODE_MAP)
        return bl_node_fail(sweep, err, "sweep must be a mapping of dotted keys to lists");
    bl_node *lists = *out = bl_node_collection(pool, sweep, BL_NODE_MAP, sweep ? sweep->count : 0);
    for (int64_t i = 0; sweep && lists && i < sweep->count; i++)
        BL_TRY(expand_axis(pool, sweep->items[i], &lists->items[i], err));
    return bl_node_built(pool, err);
}

bl_node *bl_sweep_point(bl_pool *pool, const bl_node *sweep, int64_t index)
{
    bl_node *point = bl_node_merged(pool, bl_node_collection(pool, sweep, BL_NODE_MAP, 0), sweep);
    for (int64_t i = sweep->count - 1; i >= 0; i--) {
        const bl_node *axis = sweep->items[i];
        point = bl_node_with(pool, point, axis->key, axis->items[index % axis->count]);
        index /= axis->count;
    }
    return point;
}
