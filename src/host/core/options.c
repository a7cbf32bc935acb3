#include "core/options.h"

#include "core/number.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whole numbers up to here are exact as doubles. */
#define LARGEST_WHOLE 9007199254740991.0

const bl_option *bl_option_at(const bl_option_set *set, int place)
{
    for (int table = 0; table < BL_OPTION_TABLES; table++)
        for (const bl_option *option = set->tables[table]; option && option->name; option++)
            if (place-- == 0)
                return option;
    return NULL;
}

const bl_option *bl_option_find(const bl_option_set *set, const char *name)
{
    for (int table = 0; table < BL_OPTION_TABLES; table++)
        for (const bl_option *option = set->tables[table]; option && option->name; option++)
            if (strcmp(option->name, name) == 0)
                return option;
    return NULL;
}

static bl_range range_of(const bl_option *option)
{
    return option->range.min == option->range.max ? (bl_range)BL_ANY : option->range;
}

static bool within(bl_range range, double value)
{
    return (range.above ? value > range.min : value >= range.min) &&
           (range.below ? value < range.max : value <= range.max);
}

static bl_phrase number_phrase(const bl_option *option)
{
    const bl_range range = range_of(option);
    const bool floored = isfinite(range.min), capped = isfinite(range.max);
    char low[64] = "", high[64] = "";
    if (floored)
        snprintf(low, sizeof low, range.above ? " above %s" : " of at least %s",
                 bl_format_number(range.min).text);
    if (capped)
        snprintf(high, sizeof high, "%s %s %s", floored ? " and" : "",
                 range.below ? "below" : "at most", bl_format_number(range.max).text);
    bl_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "a %snumber%s%s%s%.600s",
             option->type == BL_OPTION_INT ? "whole " : "", low, high,
             option->choices ? ", or " : "", bl_names_phrase(option->choices, "or").text);
    return phrase;
}

bl_phrase bl_option_accepts(const bl_option *option)
{
    bl_phrase phrase;
    switch (option->type) {
    case BL_OPTION_INT:
    case BL_OPTION_REAL:
        return number_phrase(option);
    case BL_OPTION_FLAG:
        return (bl_phrase){"true or false"};
    case BL_OPTION_CHOICE:
        return bl_names_phrase(option->choices, "or");
    case BL_OPTION_TEXT:
        return (bl_phrase){"text"};
    case BL_OPTION_PATH:
        snprintf(phrase.text, sizeof phrase.text, "a path%s%.700s", option->choices ? ", or " : "",
                 bl_names_phrase(option->choices, "or").text);
        return phrase;
    default:
        return (bl_phrase){"a list or mapping"};
    }
}

bool bl_option_is_auto(const bl_option *option, const bl_node *node)
{
    return bl_node_is_null(node) ||
           (node->kind == BL_NODE_SCALAR && !node->quoted && strcmp(node->text, "auto") == 0 &&
            bl_name_place(option->choices, "auto") < 0);
}

const char *bl_option_path(bl_pool *pool, const bl_option *option, const bl_node *node)
{
    const char *path = node->text, *home = getenv("HOME");
    if (*path == '/' || strncmp(path, BL_IN_MEMORY, strlen(BL_IN_MEMORY)) == 0 ||
        bl_name_place(option->choices, path) >= 0)
        return path;
    if (home && strncmp(path, "~/", 2) == 0)
        return bl_pool_printf(pool, "%s%s", home, path + 1);
    char folder[PATH_MAX];
    if (!realpath(node->folder ? node->folder : ".", folder))
        return path;
    return bl_pool_printf(pool, "%s/%s", folder, path);
}

static bool read_scalar(bl_pool *pool, const bl_option *option, const bl_node *node, void *field)
{
    const int choice = bl_name_place(option->choices, node->text);
    double value;
    const bool in_range = bl_node_number(node, &value) && within(range_of(option), value);
    switch (option->type) {
    case BL_OPTION_INT:
        if (!in_range || value != floor(value) || fabs(value) > LARGEST_WHOLE)
            return false;
        *(int64_t *)field = (int64_t)value;
        return true;
    case BL_OPTION_REAL:
        *(double *)field = in_range ? value : BL_WORD(choice);
        return in_range || choice >= 0;
    case BL_OPTION_FLAG: {
        const int word = bl_name_place("false|true|False|True|no|yes|off|on", node->text);
        *(bool *)field = word % 2 == 1;
        return word >= 0;
    }
    case BL_OPTION_CHOICE:
        *(int *)field = choice;
        return choice >= 0;
    case BL_OPTION_PATH:
        *(const char **)field = bl_option_path(pool, option, node);
        return *node->text != '\0';
    default:
        *(const char **)field = node->text;
        return true;
    }
}

static void leave_unset(const bl_option *option, void *field)
{
    if (option->type == BL_OPTION_INT)
        *(int64_t *)field = BL_UNSET;
    else if (option->type == BL_OPTION_REAL)
        *(double *)field = NAN;
    else if (option->type == BL_OPTION_CHOICE)
        *(int *)field = BL_UNSET;
}

static bl_status read_option(bl_pool *pool, const bl_option *option, const bl_node *node,
                             const char *owner, void *field, bl_error *err)
{
    if (bl_option_is_auto(option, node)) {
        leave_unset(option, field);
        return BL_OK;
    }
    if (option->type == BL_OPTION_NODE) {
        *(const bl_node **)field = node;
        return BL_OK;
    }
    if (node->kind != BL_NODE_SCALAR)
        return bl_node_fail(node, err, "%s of %s must be %s, not a %s", option->name, owner,
                            bl_option_accepts(option).text,
                            node->kind == BL_NODE_LIST ? "list" : "mapping");
    if (read_scalar(pool, option, node, field))
        return BL_OK;
    return bl_node_fail(node, err, "%s of %s must be %s, not %s'%.80s'.%s", option->name, owner,
                        bl_option_accepts(option).text, node->quoted ? "the text " : "", node->text,
                        bl_names_hint(option->choices, node->text).text);
}

static const bl_node *preset_tree(bl_pool *pool, const char *yaml)
{
    bl_node *tree;
    if (!yaml || bl_node_parse(pool, yaml, strlen(yaml), "--default", NULL, &tree, NULL) != BL_OK)
        return NULL;
    return tree;
}

static const bl_node *default_of(bl_pool *pool, const bl_option *option, const bl_node *presets)
{
    const bl_node *preset = bl_node_find(presets, option->name);
    if (!preset && option->preset && option->type == BL_OPTION_NODE)
        preset = preset_tree(pool, option->preset);
    return preset ? preset : bl_node_scalar(pool, NULL, option->preset ? option->preset : "auto");
}

bl_node *bl_options_resolve(bl_pool *pool, const bl_option_set *set, const bl_node *map)
{
    const bl_node *presets = preset_tree(pool, set->presets);
    bl_node *resolved = bl_node_collection(pool, map, BL_NODE_MAP, 0);
    for (int64_t i = 0; map && map->kind == BL_NODE_MAP && i < map->count; i++)
        if (!bl_option_find(set, map->items[i]->key))
            resolved = bl_node_with(pool, resolved, map->items[i]->key, map->items[i]);
    const bl_option *option;
    for (int place = 0; (option = bl_option_at(set, place)); place++) {
        const bl_node *given = bl_node_find(map, option->name);
        resolved = bl_node_with(pool, resolved, option->name,
                                bl_option_is_auto(option, given) ? default_of(pool, option, presets)
                                                                 : given);
    }
    return resolved;
}

static bl_status refuse_key(bl_pool *pool, const bl_option_set *set, const bl_node *entry,
                            const char *owner, const char *skipped, bl_error *err)
{
    if (strchr(entry->key, ':'))
        return bl_node_fail(entry, err, "'%.80s' needs a space after its colon", entry->key);
    const char *names = skipped && *skipped ? skipped : NULL;
    const bl_option *option;
    for (int place = 0; (option = bl_option_at(set, place)); place++)
        names = bl_names_with(pool, names, option->name);
    return bl_node_fail(entry, err, "%s has no option '%.80s'.%s Allowed: %s.", owner, entry->key,
                        bl_names_hint(names, entry->key).text, bl_names_phrase(names, ",").text);
}

bl_status bl_options_read(bl_pool *pool, const bl_option_set *set, const bl_node *map,
                          const char *owner, const char *skipped, void **out, bl_error *err)
{
    if (!bl_node_is_null(map) && map->kind != BL_NODE_MAP)
        return bl_node_fail(map, err, "%s must be a mapping of options to values", owner);
    for (int64_t i = 0; map && i < map->count; i++) {
        const bl_node *entry = map->items[i];
        if (!bl_option_find(set, entry->key) && bl_name_place(skipped, entry->key) < 0)
            return refuse_key(pool, set, entry, owner, skipped, err);
    }
    char *values = *out = bl_pool_alloc(pool, 1, set->size);
    if (!values)
        return bl_pool_fail(pool, owner, err);
    const bl_node *presets = preset_tree(pool, set->presets);
    const bl_option *option;
    for (int place = 0; (option = bl_option_at(set, place)); place++) {
        const bl_node *node = bl_node_find(map, option->name);
        if (bl_option_is_auto(option, node))
            node = default_of(pool, option, presets);
        BL_TRY(read_option(pool, option, node, owner, values + option->offset, err));
    }
    return bl_node_built(pool, err);
}
