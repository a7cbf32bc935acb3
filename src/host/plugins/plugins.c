/* Checking what a plug-in declares, and loading it. */
#include "plugins/internal.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define SECTION_KEYS "name|label|seed|problem|network|run|sweep"
#define TRACE_COLUMNS                                                                           \
    "step|seconds|calls|gradient_calls|hvp_calls|samples|floats|norm_x|norm_y|consensus_x|"     \
    "consensus_y|upper_loss|lower_loss|solved_upper_loss|hypergrad_norm|kappa|certified_calls|" \
    "calls_per_certified"

enum { LONGEST_NAME = 40 };

bl_status bl_check_version(int version, const char *what, bl_error *err)
{
    if (version < 1)
        return bl_fail(err, BL_ERR_CONFIG, "the `version` of %s must be BL_API_VERSION", what);
    if (version > BL_API_VERSION)
        return bl_fail(err, BL_ERR_CONFIG, "%s was built for a later release than bilevel %s", what,
                       BL_VERSION);
    return BL_OK;
}

bool bl_is_plain_name(const char *name, const char *also)
{
    if (!name || strspn(name, LETTERS) == 0 || strlen(name) > LONGEST_NAME)
        return false;
    while (*name && (strchr(LETTERS "0123456789", *name) || strchr(also, *name)))
        name++;
    return !*name;
}

bl_status bl_check_metric_name(const char *name, bl_error *err)
{
    if (!bl_is_plain_name(name, ""))
        return bl_fail(err, BL_ERR_CONFIG,
                       "a metric's name is up to %d letters, digits and underscores, not '%.80s'",
                       LONGEST_NAME, name ? name : "");
    if (bl_name_place(TRACE_COLUMNS, name) >= 0)
        return bl_fail(err, BL_ERR_CONFIG, "traces have their own column '%s'", name);
    return BL_OK;
}

bl_status bl_callback_result(const bl_plugin *plugin, bl_status status, bl_error *said,
                             bl_error *err)
{
    if (status == BL_OK)
        return BL_OK;
    if ((unsigned)status > BL_ERR_INTERRUPTED)
        status = BL_ERR_CALLBACK;
    said->message[sizeof said->message - 1] = '\0';
    return bl_fail(err, status, "%s: %s", plugin->name,
                   *said->message ? said->message : "its callback failed");
}

static bl_status make_options(bl_pool *pool, const bl_plugin *plugin, bl_option_set *out,
                              bl_error *err)
{
    static const bl_option_type types[] = {BL_OPTION_REAL, BL_OPTION_INT, BL_OPTION_FLAG,
                                           BL_OPTION_TEXT, BL_OPTION_PATH};
    size_t count = 0;
    while (plugin->options && plugin->options[count].name)
        count++;
    bl_option *table = BL_NEW(pool, bl_option, (int64_t)count + 1);
    if (!table)
        return bl_pool_fail(pool, plugin->name, err);
    *out = (bl_option_set){count * sizeof(bl_user_value), {table}};
    for (size_t i = 0; i < count; i++) {
        const bl_user_option *given = &plugin->options[i];
        if (!bl_is_plain_name(given->name, "") || bl_name_place(SECTION_KEYS, given->name) >= 0 ||
            bl_option_find(out, given->name) || (unsigned)given->type > BL_USER_PATH)
            return bl_fail(err, BL_ERR_CONFIG,
                           "%s cannot have the option '%.80s': each needs a type, and a plain name "
                           "of its own that is none of %s",
                           plugin->name, given->name, bl_names_phrase(SECTION_KEYS, "and").text);
        table[i] = (bl_option){
            .name = given->name,
            .type = types[given->type],
            .offset = i * sizeof(bl_user_value),
            .preset = given->preset,
            .help = given->help ? given->help : "",
            .range = {given->min, given->max, isinf(given->min) != 0, isinf(given->max) != 0}};
    }
    return BL_OK;
}

static bl_status check_plugin(const bl_plugin *plugin, const char *what, bl_error *err)
{
    if (!plugin)
        return bl_fail(err, BL_ERR_CONFIG, "%s is NULL", what);
    BL_TRY(bl_check_version(plugin->version, what, err));
    if (!bl_is_plain_name(plugin->name, "+-"))
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s needs a name of up to %d letters, digits and _ + -, not '%.80s'", what,
                       LONGEST_NAME, plugin->name ? plugin->name : "");
    if (!plugin->open_problem == !plugin->open_solver)
        return bl_fail(err, BL_ERR_CONFIG, "%s must set one of open_problem and open_solver",
                       plugin->name);
    return BL_OK;
}

static bl_status enter(bl_plugins *plugins, const bl_plugin *plugin, const char *key, void *library,
                       bl_error *err)
{
    bl_option_set options;
    BL_TRY(make_options(&plugins->pool, plugin, &options, err));
    bl_plugin_entry *entry = BL_NEW(&plugins->pool, bl_plugin_entry, 1);
    if (!entry)
        return bl_pool_fail(&plugins->pool, plugin->name, err);
    *entry = (bl_plugin_entry){
        .plugin = plugin, .key = key, .library = library, .next = plugins->entries};
    const char *help = plugin->help ? plugin->help : "";
    if (plugin->open_problem) {
        entry->problem = (bl_problem_type){plugin->name, help, options,
                                           .precision = plugin->single ? BL_SINGLE : BL_DOUBLE};
        bl_adapt_problem(&entry->problem);
    } else {
        entry->solver = (bl_solver_type){plugin->name, help, options, .preset = plugin,
                                         .decentralized = plugin->decentralized};
        bl_adapt_solver(&entry->solver);
    }
    plugins->entries = entry;
    return BL_OK;
}

const bl_plugin_entry *bl_plugin_find(const bl_plugins *plugins, const char *key, bool solver)
{
    const bl_plugin_entry *entry = plugins->entries;
    while (entry && (strcmp(entry->key, key) != 0 || solver != (entry->solver.name != NULL)))
        entry = entry->next;
    return entry;
}

static bool is_built_in(const char *name, bool solver)
{
    int64_t problem_count, solver_count;
    const bl_problem_type *const *problems = bl_problem_types(&problem_count);
    const bl_solver_type *const *solvers = bl_solver_types(&solver_count);
    for (int64_t i = 0; i < (solver ? solver_count : problem_count); i++)
        if (strcmp(solver ? solvers[i]->name : problems[i]->name, name) == 0)
            return true;
    return false;
}

bl_status bl_plugins_add(bl_plugins *plugins, const bl_plugin *plugin, bl_error *err)
{
    BL_TRY(check_plugin(plugin, "a plug-in", err));
    const bool solver = plugin->open_solver;
    if (is_built_in(plugin->name, solver) || bl_plugin_find(plugins, plugin->name, solver))
        return bl_fail(err, BL_ERR_CONFIG, "there is a %s named '%s' already; choose another name",
                       solver ? "solver" : "problem", plugin->name);
    return enter(plugins, plugin, plugin->name, NULL, err);
}

static bl_status open_library(const char *path, const char *name, void **library,
                              const bl_plugin **plugin, bl_error *err)
{
    *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!*library)
        return bl_fail(err, BL_ERR_CONFIG, "cannot load %s", dlerror());
    *plugin = dlsym(*library, name);
    return *plugin ? BL_OK
                   : bl_fail(err, BL_ERR_CONFIG, "%s exports no bl_plugin named %s", path, name);
}

static bl_status open_file(bl_plugins *plugins, bl_plugin_path path, bool solver, void **library,
                           const bl_plugin **plugin, bl_error *err)
{
    if (access(path.file, R_OK) != 0)
        return bl_fail(err, BL_ERR_CONFIG, "there is no file %s to read", path.file);
    const char *usual = solver ? "bilevel_solver" : "bilevel_problem";
    if (!path.is_script)
        return open_library(path.file, path.name ? path.name : usual, library, plugin, err);
    if (!plugins->load_script)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s needs Python: install the Python package of bilevel, and use "
                       "`python -m bilevel` in place of this program",
                       path.file);
    const char *name = path.name ? path.name : usual + strlen("bilevel_");
    BL_BLANK_ERROR(said);
    const bl_status status = plugins->load_script(plugins->context, path.file, name, plugin, &said);
    return bl_callback_result(&(bl_plugin){.name = path.file}, status, &said, err);
}

bl_status bl_plugin_load(bl_plugins *plugins, bl_plugin_path path, bool solver, bl_error *err)
{
    void *library = NULL;
    const bl_plugin *plugin = NULL;
    bl_status status = open_file(plugins, path, solver, &library, &plugin, err);
    if (status == BL_OK)
        status = check_plugin(plugin, path.key, err);
    if (status == BL_OK && solver != (plugin->open_solver != NULL))
        status =
            bl_fail(err, BL_ERR_CONFIG, "%s is not a %s", path.key, solver ? "solver" : "problem");
    if (status == BL_OK)
        status = enter(plugins, plugin, path.key, library, err);
    if (status != BL_OK && library)
        dlclose(library);
    return status;
}

bool bl_plugins_concurrent(const bl_plugins *plugins)
{
    const bl_plugin_entry *entry = plugins->entries;
    while (entry && entry->plugin->concurrent)
        entry = entry->next;
    return !entry;
}

void bl_plugins_clear(bl_plugins *plugins)
{
    for (const bl_plugin_entry *entry = plugins->entries; entry; entry = entry->next)
        if (entry->library)
            dlclose(entry->library);
    plugins->entries = NULL;
    bl_pool_clear(&plugins->pool);
}
