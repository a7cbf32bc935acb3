#include "experiment/overrides.h"

#include "experiment/config.h"
#include "experiment/sweep.h"

#include <string.h>

bl_node *bl_listed_solvers(bl_pool *pool, const bl_node *root)
{
    const bl_node *given = bl_node_find(root, "solver");
    const bool single = given && given->kind != BL_NODE_LIST;
    const int64_t count = !given || bl_node_is_null(given) ? 0 : single ? 1 : given->count;
    bl_node *list = bl_node_collection(pool, given, BL_NODE_LIST, count);
    for (int64_t i = 0; list && i < count; i++)
        list->items[i] = bl_named_section(pool, single ? given : given->items[i]);
    return pool->refused_bytes > 0 ? NULL : list;
}

bl_status bl_check_mapping(const bl_node *section, const char *name, bl_error *err)
{
    if (bl_node_is_null(section) || section->kind == BL_NODE_MAP)
        return BL_OK;
    return bl_node_fail(section, err, "%s must be a mapping of keys to values", name);
}

bl_node *bl_with_option(bl_pool *pool, const bl_node *owner, const char *section,
                        const char *option, const bl_node *value)
{
    const bl_node *old = bl_named_section(pool, bl_node_find(owner, section));
    if (!value && !bl_node_find(old, option))
        return (bl_node *)owner;
    const bl_node *changed = bl_node_with(pool, old, option, value);
    return bl_node_with(pool, owner, bl_pool_printf(pool, "%s", section), changed);
}

static bl_status refuse_solver_key(bl_pool *pool, const bl_node *solvers, const bl_node *at,
                                   const char *key, bl_error *err)
{
    const char *names = NULL;
    for (int64_t i = 0; i < solvers->count; i++) {
        const bl_solver_type *type;
        const bl_option *option;
        BL_TRY(bl_find_solver(pool, solvers->items[i], &type, err));
        for (int place = 0; (option = bl_option_at(&type->options, place)); place++)
            if (bl_name_place(names, option->name) < 0)
                names = bl_names_with(pool, names, option->name);
    }
    return bl_node_fail(at, err, "no listed solver has the option '%.80s'.%s Allowed: %s.", key,
                        bl_names_hint(names, key).text, bl_names_phrase(names, ",").text);
}

bl_status bl_set_in_solvers(bl_pool *pool, bl_node *solvers, const char *option,
                            const bl_node *value, bl_error *err)
{
    const bool common = bl_name_place("name|label", option) >= 0;
    bool taken = false;
    for (int64_t i = 0; i < solvers->count; i++) {
        const bl_solver_type *type = NULL;
        if (!common)
            BL_TRY(bl_find_solver(pool, solvers->items[i], &type, err));
        if (common || bl_option_find(&type->options, option)) {
            solvers->items[i] = bl_node_with(pool, solvers->items[i], option, value);
            taken = true;
        }
    }
    return taken ? BL_OK : refuse_solver_key(pool, solvers, value, option, err);
}

/* Takes a key out of the sweep of `owner`. An emptied sweep stays apart from `sweep: {}`. */
static bl_node *unswept(bl_pool *pool, const bl_node *owner, const char *key)
{
    const bl_node *sweep = bl_node_find(owner, "sweep");
    if (sweep && sweep->count == 1 && bl_node_find(sweep, key))
        return bl_node_with(pool, owner, "sweep", NULL);
    return bl_with_option(pool, owner, "sweep", key, NULL);
}

static bl_status set_option(bl_pool *pool, bl_node **root, const char *key, const bl_node *value,
                            bl_error *err)
{
    const bl_dotted_key split = bl_split_key(key);
    if (bl_name_place("problem|solver|network|run|sweep", split.section) < 0)
        return bl_refuse_name(value, err, "section", split.section,
                              "problem|solver|network|run|sweep");
    bl_node *solvers = bl_listed_solvers(pool, *root);
    if (!solvers)
        return bl_pool_fail(pool, "the config", err);
    if (strcmp(split.section, "solver") == 0)
        BL_TRY(bl_set_in_solvers(pool, solvers, split.option, value, err));
    else
        *root = bl_with_option(pool, *root, split.section, split.option, value);

    const char *swept = strcmp(split.section, "sweep") == 0 ? split.option : key;
    if (swept == key)
        *root = unswept(pool, *root, key);
    for (int64_t i = 0; i < solvers->count; i++) {
        bl_node *entry = unswept(pool, solvers->items[i], swept);
        solvers->items[i] = bl_with_option(pool, entry, split.section, split.option, NULL);
    }
    if (solvers->count > 0)
        *root = bl_node_with(pool, *root, "solver", solvers);
    return bl_node_built(pool, err);
}

bl_status bl_config_set(bl_pool *pool, bl_node **root, const char *assignment, const char *origin,
                        bl_error *err)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return bl_fail(err, BL_ERR_CONFIG, "%s takes KEY=VALUE, as in run.steps=100, not '%s'",
                       origin, assignment);
    BL_TRY(bl_check_mapping(*root, "a config", err));
    const char *key = bl_pool_printf(pool, "%.*s", (int)(equals - assignment), assignment);
    const char *text = bl_pool_printf(pool, "%s", equals + 1);
    bl_node *value = bl_node_scalar(pool, &(bl_node){.origin = origin}, text);
    if (!key || !value)
        return bl_pool_fail(pool, "the config", err);
    /* Anything else is one plain value, even with a # or a * in it. */
    if (strspn(text + strspn(text, " "), "[{'\"") > 0)
        BL_TRY(bl_node_parse(pool, text, strlen(text), origin, NULL, &value, err));
    if (strchr(key, '.'))
        return set_option(pool, root, key, value, err);
    if (bl_name_place(BL_TOP_KEYS, key) < 0)
        return bl_node_fail(value, err,
                            "'%.80s' needs its section, as in run.steps. The sections are %s.", key,
                            bl_names_phrase(BL_TOP_KEYS, "and").text);

    *root = bl_node_with(pool, *root, key, value);
    bl_node *solvers = strcmp(key, "sweep") == 0 ? bl_listed_solvers(pool, *root) : NULL;
    for (int64_t i = 0; solvers && i < solvers->count; i++)
        solvers->items[i] = bl_node_with(pool, solvers->items[i], "sweep", NULL);
    if (solvers)
        *root = bl_node_with(pool, *root, "solver", solvers);
    return bl_node_built(pool, err);
}
