#include "experiment/config.h"

#include "core/output.h"
#include "experiment/overrides.h"
#include "experiment/report/report.h"
#include "experiment/sweep.h"
#include "network/network.h"

#include <string.h>
#include <sys/stat.h>

#define MOST_SOLVERS 1000

/* The sections that a solver's entry may override, `sweep` aside. */
static const char *const shared_sections[] = {"problem", "network", "run"};
enum { SHARED_SECTIONS = 3 };

bl_status bl_config_load(bl_pool *pool, const char *source, bl_node **out, bl_error *err)
{
    struct stat facts;
    const bool is_file = stat(source, &facts) == 0 && !S_ISDIR(facts.st_mode);
    const char *names = NULL;
    for (const bl_shipped_config *shipped = bl_shipped_configs; shipped->name; shipped++) {
        if (!is_file && strcmp(shipped->name, source) == 0)
            return bl_node_parse(pool, shipped->text, strlen(shipped->text), source, NULL, out,
                                 err);
        names = bl_names_with(pool, names, shipped->name);
    }
    if (is_file || strpbrk(source, "./"))
        return bl_node_load(pool, source, out, err);
    return bl_fail(err, BL_ERR_CONFIG, "'%s' is neither a file nor a shipped config.%s Shipped: %s",
                   source, bl_names_hint(names, source).text, bl_names_phrase(names, ",").text);
}

/* Reading */

static bl_node *pinned_section(bl_pool *pool, const char *name, const bl_node *section)
{
    bl_node *pinned = (bl_node *)section;
    for (int64_t i = 0; section && i < section->count; i++) {
        const bl_node *given = section->items[i];
        const bl_node *value =
            bl_pinned_value(pool, bl_section_option(name, given->key, given), given);
        if (value != given)
            pinned = bl_node_with(pool, pinned, given->key, value);
    }
    return pinned;
}

/* Brings the sections of the document, or of a solver's entry, into one form. */
static bl_status normalize(bl_pool *pool, bl_node **owner, bl_error *err)
{
    for (int s = 0; s < SHARED_SECTIONS; s++) {
        const char *name = shared_sections[s];
        const bl_node *section = bl_node_find(*owner, name);
        section = s == 0 ? bl_named_section(pool, section) : section;
        BL_TRY(bl_check_mapping(section, name, err));
        *owner =
            bl_node_with(pool, *owner, name,
                         bl_node_is_null(section) ? NULL : pinned_section(pool, name, section));
    }
    bl_node *sweep = bl_node_find(*owner, "sweep");
    if (sweep)
        BL_TRY(bl_sweep_expand(pool, sweep, &sweep, err));
    *owner = bl_node_with(pool, *owner, "sweep", sweep);
    return bl_node_built(pool, err);
}

/* Solvers with one label count as one in the report, so a repeated name gets a number. */
static bl_node *labelled(bl_pool *pool, const bl_node *solvers, int64_t place, const char *name)
{
    bl_node *entry = solvers->items[place];
    if (!bl_option_is_auto(bl_any_solver_options.tables[0], bl_node_find(entry, "label")))
        return entry;
    bl_node *label = bl_node_scalar(pool, entry, name);
    for (int64_t i = 0, number = 1; i < place; i++)
        if (bl_node_equal(bl_node_find(solvers->items[i], "label"), label))
            label = bl_node_scalar(pool, entry,
                                   bl_pool_printf(pool, "%s (%lld)", name, (long long)++number));
    return bl_node_with(pool, entry, "label", label);
}

/* An entry that names another problem starts afresh, and its `sweep: {}` sweeps nothing. */
static bl_node *overridden(bl_pool *pool, const bl_node *root, const bl_node *entry,
                           const char *name)
{
    const bl_node *base = bl_node_find(root, name), *own = bl_node_find(entry, name);
    const bl_node *other = bl_node_find(own, "name");
    const bool replaces = (other && !bl_node_equal(other, bl_node_find(base, "name"))) ||
                          (own && own->count == 0 && strcmp(name, "sweep") == 0);
    return replaces || !base ? (bl_node *)own : bl_node_merged(pool, base, own);
}

static bl_status read_entry(bl_pool *pool, const bl_node *root, const bl_node *solver,
                            const bl_solver_type *type, bl_config_entry *entry, bl_error *err)
{
    bl_node *sections = bl_node_collection(pool, root, BL_NODE_MAP, 0);
    const bl_node *own = bl_node_with(pool, solver, "sweep", NULL);
    for (int s = 0; s < SHARED_SECTIONS; s++) {
        const char *name = shared_sections[s];
        sections = bl_node_with(pool, sections, name, overridden(pool, root, solver, name));
        own = bl_node_with(pool, own, name, NULL);
    }
    *entry = (bl_config_entry){.sections = bl_node_with(pool, sections, "solver", own),
                               .sweep = bl_node_collection(pool, root, BL_NODE_MAP, 0),
                               .runs = 1};
    const bl_node *sweep = overridden(pool, root, solver, "sweep");
    for (int64_t i = 0; sweep && i < sweep->count; i++) {
        const bl_node *axis = sweep->items[i];
        const bl_dotted_key key = bl_split_key(axis->key);
        const bool inherited = !bl_node_find(bl_node_find(solver, "sweep"), axis->key);
        if (inherited && strcmp(key.section, "solver") == 0 &&
            !bl_option_find(&type->options, key.option))
            continue;
        entry->sweep = bl_node_with(pool, entry->sweep, axis->key, axis);
        entry->runs = bl_min_int(entry->runs * axis->count, BL_MOST_RUNS + 1);
    }
    return bl_node_built(pool, err);
}

/* A swept solver option that no solver has is a mistake, not an empty sweep. */
static bl_status check_sweep_applies(bl_pool *pool, const bl_node *root, bl_error *err)
{
    const bl_node *sweep = bl_node_find(root, "sweep");
    for (int64_t i = 0; sweep && i < sweep->count; i++) {
        const bl_dotted_key key = bl_split_key(sweep->items[i]->key);
        bl_node *solvers = bl_listed_solvers(pool, root);
        if (solvers && strcmp(key.section, "solver") == 0)
            BL_TRY(bl_set_in_solvers(pool, solvers, key.option, sweep->items[i], err));
    }
    return BL_OK;
}

static bl_status check_top_level(const bl_node *root, bl_error *err)
{
    if (bl_node_is_null(root))
        return bl_node_fail(root, err, "the config is empty; it needs a problem and a solver");
    BL_TRY(bl_check_mapping(root, "a config", err));
    for (int64_t i = 0; i < root->count; i++)
        if (bl_name_place(BL_TOP_KEYS, root->items[i]->key) < 0)
            return bl_refuse_name(root->items[i], err, "section", root->items[i]->key, BL_TOP_KEYS);
    const bl_node *title = bl_node_find(root, "title"), *notes = bl_node_find(root, "notes");
    if (title && title->kind != BL_NODE_SCALAR)
        return bl_node_fail(title, err, "title must be text");
    for (int64_t i = 0; notes && i < notes->count; i++)
        if (notes->kind == BL_NODE_MAP || notes->items[i]->kind != BL_NODE_SCALAR)
            return bl_node_fail(notes->items[i], err,
                                "notes must be a list of texts; quote one that holds a colon");
    return bl_plots_check(bl_node_find(root, "plots"), err);
}

static bl_status read_entries(bl_pool *pool, bl_node *root, bl_config *config, bl_error *err)
{
    bl_node *solvers = bl_listed_solvers(pool, root);
    config->entries = solvers ? BL_NEW(pool, bl_config_entry, solvers->count) : NULL;
    if (!config->entries)
        return bl_pool_fail(pool, "the config", err);
    if (solvers->count == 0 || solvers->count > MOST_SOLVERS)
        return bl_node_fail(root, err, "the 'solver' section must name from 1 to %d solvers",
                            MOST_SOLVERS);
    for (int64_t i = 0; i < solvers->count; i++) {
        const bl_solver_type *type;
        BL_TRY(bl_find_solver(pool, solvers->items[i], &type, err));
        solvers->items[i] = pinned_section(pool, "solver", labelled(pool, solvers, i, type->name));
        BL_TRY(normalize(pool, &solvers->items[i], err));
        BL_TRY(read_entry(pool, root, solvers->items[i], type, &config->entries[i], err));
        config->runs += config->entries[i].runs;
    }
    config->entry_count = solvers->count;
    config->root = bl_node_with(pool, root, "solver", solvers);
    if (config->runs > BL_MOST_RUNS)
        return bl_node_fail(bl_node_find(root, "sweep") ? bl_node_find(root, "sweep") : solvers,
                            err, "an experiment may have %d runs at most", BL_MOST_RUNS);
    return bl_node_built(pool, err);
}

bl_status bl_config_read(bl_pool *pool, const bl_node *root, bl_config *out, bl_error *err)
{
    *out = (bl_config){0};
    bl_node *normal = (bl_node *)root;
    BL_TRY(check_top_level(root, err));
    BL_TRY(normalize(pool, &normal, err));
    BL_TRY(read_entries(pool, normal, out, err));
    BL_TRY(check_sweep_applies(pool, out->root, err));
    bl_status status = BL_OK;
    for (int64_t index = 0; index < out->runs && status == BL_OK; index++) {
        bl_pool scratch = {0};
        bl_spec spec;
        status = bl_config_spec(&scratch, out, index, &spec, err);
        bl_pool_clear(&scratch);
    }
    return status;
}

/* Runs */

/* "07-f2ba+": unique by its number, and safe as a folder's name whatever the label. */
static void name_run(bl_spec *spec, int64_t runs)
{
    const int digits = snprintf(NULL, 0, "%lld", (long long)runs);
    snprintf(spec->id, sizeof spec->id, "%0*lld-%.40s", digits, (long long)spec->index + 1,
             spec->solver->name);
}

bl_status bl_config_spec(bl_pool *pool, const bl_config *config, int64_t index, bl_spec *out,
                         bl_error *err)
{
    const bl_config_entry *entry = config->entries;
    int64_t place = index;
    for (; place >= entry->runs; entry++)
        place -= entry->runs;
    const bl_node *swept = bl_sweep_point(pool, entry->sweep, place);
    const bl_node *sections = entry->sections;
    for (int64_t i = 0; swept && i < swept->count; i++) {
        const bl_dotted_key key = bl_split_key(swept->items[i]->key);
        sections = bl_with_option(pool, sections, key.section, key.option, swept->items[i]);
    }
    BL_TRY(bl_node_built(pool, err));
    BL_TRY(bl_spec_read(pool, sections, out, err));
    out->index = index;
    out->swept = swept;
    name_run(out, config->runs);
    return BL_OK;
}

/* Whether every run has the problem of the top-level section, so that its defaults fit them all. */
static bool has_one_problem(const bl_config *config)
{
    const bl_node *name = bl_node_find(bl_node_find(config->root, "problem"), "name");
    for (int64_t i = 0; i < config->entry_count; i++) {
        const bl_config_entry *entry = &config->entries[i];
        if (bl_node_find(entry->sweep, "problem.name") ||
            !bl_node_equal(name, bl_node_find(bl_node_find(entry->sections, "problem"), "name")))
            return false;
    }
    return true;
}

bl_status bl_config_resolved(bl_pool *pool, const bl_config *config, bl_node **out, bl_error *err)
{
    bl_node *solvers = bl_listed_solvers(pool, config->root);
    for (int64_t i = 0; solvers && i < solvers->count; i++) {
        const bl_solver_type *type;
        BL_TRY(bl_find_solver(pool, solvers->items[i], &type, err));
        solvers->items[i] = bl_options_resolve(pool, &type->options, solvers->items[i]);
    }
    bl_node *root = bl_node_with(pool, config->root, "solver", solvers);
    bl_node *run = bl_options_resolve(pool, &bl_run_option_set, bl_node_find(root, "run"));
    const bl_node *problem = bl_node_find(root, "problem"),
                  *network = bl_node_find(root, "network");
    if (has_one_problem(config)) {
        const bl_problem_type *type;
        BL_TRY(bl_find_problem(pool, problem, &type, err));
        problem = bl_options_resolve(pool, &type->options, problem);
        problem = bl_options_resolve(pool, &bl_any_problem_options, problem);
        const char *precision = type->precision == BL_DOUBLE ? "double" : "single";
        if (bl_option_is_auto(bl_option_find(&bl_run_option_set, "precision"),
                              bl_node_find(run, "precision")))
            run = bl_node_with(pool, run, "precision", bl_node_scalar(pool, NULL, precision));
    }
    root = bl_node_with(pool, bl_node_with(pool, root, "problem", problem), "run", run);
    if (network)
        root = bl_node_with(pool, root, "network",
                            bl_options_resolve(pool, &bl_network_options, network));
    *out = root;
    return bl_node_built(pool, err);
}
