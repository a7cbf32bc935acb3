/* Finding the plug-ins that a config names. Nothing here judges the config's form: what does not
 * fit is passed over, and refused when the config is read. */
#include "plugins/internal.h"

#include <string.h>

typedef struct {
    const bl_plugins *known;
    bl_plugins *loading; /* the same, or NULL to load nothing */
    bl_error *err;
} binder;

static bool has_ending(const char *text, size_t length, const char *ending)
{
    return length > strlen(ending) &&
           memcmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* Leaves the key NULL if the name is no path. */
static bl_status read_path(bl_pool *pool, const bl_node *name, bl_plugin_path *out, bl_error *err)
{
    const char *text = name->text, *colon = strrchr(text, ':');
    const char *inner = colon && bl_is_plain_name(colon + 1, "") ? colon + 1 : NULL;
    const size_t length = inner ? (size_t)(colon - text) : strlen(text);
    *out = (bl_plugin_path){.name = inner, .is_script = has_ending(text, length, ".py")};
    if (!out->is_script && !has_ending(text, length, ".so") && !strchr(text, '/'))
        return BL_OK;
    bl_node written = *name;
    written.text = text + (strncmp(text, "./", 2) == 0 ? 2 : 0);
    const char *key = bl_option_path(pool, &(bl_option){0}, &written);
    if (key) {
        out->key = bl_pool_printf(pool, "%s", key);
        out->file = bl_pool_printf(pool, "%.*s", (int)(strlen(key) - strlen(text + length)), key);
    }
    return out->key && out->file ? BL_OK : bl_pool_fail(pool, text, err);
}

static bl_status find_or_load(const binder *b, bl_node *name, bool solver,
                              const bl_plugin_entry **out)
{
    *out = bl_plugin_find(b->known, name->text, solver);
    if (*out || !b->loading)
        return BL_OK;
    bl_plugin_path path;
    BL_TRY(read_path(&b->loading->pool, name, &path, b->err));
    if (!path.key)
        return BL_OK;
    const bl_status status = bl_plugin_find(b->known, path.key, solver)
                                 ? BL_OK
                                 : bl_plugin_load(b->loading, path, solver, b->err);
    if (status == BL_ERR_CONFIG && b->err)
        return bl_node_fail(name, b->err, "%s", b->err->message);
    *out = bl_plugin_find(b->known, path.key, solver);
    return status;
}

/* `options` gets those of the plug-in, and is left alone for any other name. */
static bl_status bind_name(const binder *b, bl_node *name, bool solver,
                           const bl_option_set **options)
{
    if (bl_node_is_null(name) || name->kind != BL_NODE_SCALAR)
        return BL_OK;
    const bl_plugin_entry *entry;
    BL_TRY(find_or_load(b, name, solver, &entry));
    if (entry) {
        name->text = entry->key;
        name->plugin = entry;
        *options = solver ? &entry->solver.options : &entry->problem.options;
    }
    return BL_OK;
}

/* Marks the values in a mapping whose keys are `prefix` and the name of one of the options. */
static void bind_values(const bl_node *map, const char *prefix, const bl_option_set *options)
{
    for (int64_t i = 0; options && map && map->kind == BL_NODE_MAP && i < map->count; i++) {
        bl_node *value = map->items[i];
        const bl_option *option = strncmp(value->key, prefix, strlen(prefix)) == 0
                                      ? bl_option_find(options, value->key + strlen(prefix))
                                      : NULL;
        if (option)
            value->option = option;
    }
}

/* A section may be just a name, and a list of names or of sections stands for each of them. */
static int64_t count_of(const bl_node *node)
{
    return node && node->kind == BL_NODE_LIST ? node->count : node != NULL;
}

static bl_node *item_of(bl_node *node, int64_t place)
{
    return node->kind == BL_NODE_LIST ? node->items[place] : node;
}

static bl_node *name_in(bl_node *section)
{
    return section && section->kind == BL_NODE_MAP ? bl_node_find(section, "name") : section;
}

/* `owner` is the document or a solver's entry. `options` comes with the document's. */
static bl_status bind_problem(const binder *b, const bl_node *root, const bl_node *owner,
                              const bl_option_set **options)
{
    bl_node *section = bl_node_find(owner, "problem"), *sweep = bl_node_find(owner, "sweep");
    bl_node *swept = bl_node_find(sweep, "problem.name");
    if (name_in(section))
        *options = NULL;
    BL_TRY(bind_name(b, name_in(section), false, options));
    for (int64_t i = 0; i < count_of(swept); i++)
        BL_TRY(bind_name(b, item_of(swept, i), false, options));
    bind_values(section, "", *options);
    bind_values(sweep, "problem.", *options);
    bind_values(bl_node_find(root, "sweep"), "problem.", *options);
    return BL_OK;
}

static bl_status bind_document(const binder *b, bl_node *root)
{
    const bl_option_set *shared = NULL;
    BL_TRY(bind_problem(b, root, root, &shared));
    bl_node *solvers = bl_node_find(root, "solver");
    for (int64_t i = 0; i < count_of(solvers); i++) {
        bl_node *entry = item_of(solvers, i);
        const bl_option_set *of_problem = shared, *own = NULL;
        BL_TRY(bind_problem(b, root, entry, &of_problem));
        BL_TRY(bind_name(b, name_in(entry), true, &own));
        bind_values(entry, "", own);
        bind_values(bl_node_find(entry, "sweep"), "solver.", own);
        bind_values(bl_node_find(root, "sweep"), "solver.", own);
    }
    return BL_OK;
}

bl_status bl_plugins_bind(bl_plugins *plugins, bl_node *root, bl_error *err)
{
    return bind_document(&(binder){plugins, plugins, err}, root);
}

void bl_plugins_recall(const bl_plugins *plugins, bl_node *root)
{
    bind_document(&(binder){plugins}, root);
}

const bl_problem_type *bl_plugin_problem(const bl_node *name)
{
    const bl_plugin_entry *entry = name ? name->plugin : NULL;
    return entry && entry->problem.name ? &entry->problem : NULL;
}

const bl_solver_type *bl_plugin_solver(const bl_node *name)
{
    const bl_plugin_entry *entry = name ? name->plugin : NULL;
    return entry && entry->solver.name ? &entry->solver : NULL;
}

bl_code_digest bl_plugin_digest(const bl_node *name)
{
    const bl_plugin_entry *entry = name ? name->plugin : NULL;
    if (!entry || entry->plugin->version < 2)
        return (bl_code_digest){0};
    return (bl_code_digest){entry->plugin->digest, entry->plugin->digest_method};
}
