#include "experiment/spec.h"

#include "network/network.h"
#include "plugins/plugins.h"

#include <string.h>

#define RUN(field, kind, preset, help) BL_OPTION(bl_run_options, field, kind, preset, help)

static const bl_option run_options[] = {
    {RUN(steps, INT, NULL,
         "outer steps or rounds; auto is 1000, a hundred million with a tolerance that has a "
         "closed form, and no limit beside another budget; solves to a tolerance also end at "
         "100,000 calls"),
     .range = BL_AT_LEAST(0)},
    {RUN(tolerance, REAL, NULL,
         "stop once the true hypergradient norm is at most this; auto is the problem's own, or 0"),
     .range = BL_AT_LEAST(0)},
    {RUN(max_seconds, REAL, "0", "stop after this much time in the solver's steps; 0: no limit"),
     .range = BL_AT_LEAST(0)},
    {RUN(max_calls, REAL, "0", "stop after this many oracle calls; 0: no limit"),
     .range = BL_AT_LEAST(0)},
    {RUN(max_floats, REAL, "0", "stop after an agent has sent this many numbers; 0: no limit"),
     .range = BL_AT_LEAST(0)},
    {RUN(record_every, INT, NULL,
         "steps between rows of the trace; auto is every step up to 100, then 160 rows a decade"),
     .range = BL_AT_LEAST(1)},
    {RUN(seed, INT, "1", "draws the batches, and the data and graph unless they have their own"),
     .range = BL_AT_LEAST(0)},
    {RUN(device, CHOICE, "auto", "auto takes a GPU if there is one and the job is large enough"),
     .choices = "auto|cpu|cuda"},
    {RUN(precision, CHOICE, NULL, "auto is single on labelled data and double elsewhere"),
     .choices = "single|double"},
    {RUN(solve, CHOICE, "final", "when to add the solved_* metrics and hypergrad_norm"),
     .choices = "never|final|recorded"},
    {RUN(rank_by, TEXT, NULL, "the metric that picks each solver's best setting in a sweep")},
    {RUN(checkpoint_every, REAL, "60", "seconds between checkpoints"), .range = BL_AT_LEAST(0)},
    {0},
};

const bl_option_set bl_run_option_set = {sizeof(bl_run_options), {run_options}};

/* The options of `run` that leave the steps already taken as they were. */
#define FREE_ON_RESUMING "steps|max_seconds|max_calls|max_floats|device|rank_by|checkpoint_every"

typedef struct {
    int64_t seed;
    const char *label;
} common_options;

static const bl_option any_problem[] = {
    {BL_OPTION(common_options, seed, INT, NULL, "draws the data and its split; auto is run.seed"),
     .range = BL_AT_LEAST(0)},
    {0},
};

static const bl_option any_solver[] = {
    {BL_OPTION(common_options, label, TEXT, NULL, "its name in tables and figures")},
    {0},
};

const bl_option_set bl_any_problem_options = {sizeof(common_options), {any_problem}};
const bl_option_set bl_any_solver_options = {sizeof(common_options), {any_solver}};

bl_node *bl_named_section(bl_pool *pool, const bl_node *section)
{
    if (bl_node_is_null(section) || section->kind != BL_NODE_SCALAR)
        return (bl_node *)section;
    return bl_node_with(pool, NULL, "name", section);
}

/* The place in `names` of the name that a section gives. */
static bl_status find_name(const bl_node *section, const char *what, const char *names, int *place,
                           bl_error *err)
{
    const bl_node *name = bl_node_find(section, "name");
    if (bl_node_is_null(name) || name->kind != BL_NODE_SCALAR)
        return bl_node_fail(section, err, "the %s needs a name, one of: %s", what,
                            bl_names_phrase(names, ",").text);
    *place = bl_name_place(names, name->text);
    return *place >= 0 ? BL_OK : bl_refuse_name(name, err, what, name->text, names);
}

bl_status bl_find_problem(bl_pool *pool, const bl_node *section, const bl_problem_type **out,
                          bl_error *err)
{
    *out = bl_plugin_problem(bl_node_find(section, "name"));
    if (*out)
        return BL_OK;
    int64_t count;
    const bl_problem_type *const *types = bl_problem_types(&count);
    const char *names = NULL;
    for (int64_t i = 0; i < count; i++)
        names = bl_names_with(pool, names, types[i]->name);
    int place;
    BL_TRY(bl_node_built(pool, err));
    BL_TRY(find_name(section, "problem", names, &place, err));
    *out = types[place];
    return BL_OK;
}

bl_status bl_find_solver(bl_pool *pool, const bl_node *section, const bl_solver_type **out,
                         bl_error *err)
{
    *out = bl_plugin_solver(bl_node_find(section, "name"));
    if (*out)
        return BL_OK;
    int64_t count;
    const bl_solver_type *const *types = bl_solver_types(&count);
    const char *names = NULL;
    for (int64_t i = 0; i < count; i++)
        names = bl_names_with(pool, names, types[i]->name);
    int place;
    BL_TRY(bl_node_built(pool, err));
    BL_TRY(find_name(section, "solver", names, &place, err));
    *out = types[place];
    return BL_OK;
}

/* Reads the one option that `set` has, and leaves the section's other keys alone. */
static bl_status read_common(bl_pool *pool, const bl_option_set *set, const bl_node *section,
                             const char *owner, const common_options **out, bl_error *err)
{
    const char *key = set->tables[0]->name;
    return bl_options_read(pool, set, bl_node_with(pool, NULL, key, bl_node_find(section, key)),
                           owner, NULL, (void **)out, err);
}

static bl_status read_problem(bl_pool *pool, const bl_node *section, bl_spec *spec, bl_error *err)
{
    const common_options *common;
    BL_TRY(bl_find_problem(pool, section, &spec->problem, err));
    const char *name = spec->problem->name;
    BL_TRY(bl_options_read(pool, &spec->problem->options, section, name, "name|seed",
                           (void **)&spec->problem_options, err));
    BL_TRY(read_common(pool, &bl_any_problem_options, section, name, &common, err));
    spec->data_seed = (uint64_t)(common->seed == BL_UNSET ? spec->run.seed : common->seed);
    if (spec->run.precision == BL_UNSET)
        spec->run.precision = spec->problem->precision;
    return BL_OK;
}

static bl_status read_solver(bl_pool *pool, const bl_node *section, bl_spec *spec, bl_error *err)
{
    const common_options *common;
    BL_TRY(bl_find_solver(pool, section, &spec->solver, err));
    const char *name = spec->solver->name;
    BL_TRY(bl_options_read(pool, &spec->solver->options, section, name,
                           "name|label|problem|network|run|sweep", (void **)&spec->solver_options,
                           err));
    BL_TRY(read_common(pool, &bl_any_solver_options, section, name, &common, err));
    spec->entrywise = spec->solver->entrywise && spec->solver->entrywise(spec->solver_options);
    spec->label = common->label ? common->label : name;
    return BL_OK;
}

bl_status bl_spec_read(bl_pool *pool, const bl_node *sections, bl_spec *out, bl_error *err)
{
    const bl_node *problem = bl_named_section(pool, bl_node_find(sections, "problem"));
    const bl_node *solver = bl_named_section(pool, bl_node_find(sections, "solver"));
    const bl_node *network = bl_node_find(sections, "network");
    if (!problem || !solver)
        return bl_node_fail(sections, err, "there is no '%s' section",
                            problem ? "solver" : "problem");
    sections = bl_node_with(pool, sections, "problem", problem);
    *out = (bl_spec){.sections = bl_node_with(pool, sections, "solver", solver)};

    const bl_run_options *run;
    BL_TRY(bl_options_read(pool, &bl_run_option_set, bl_node_find(sections, "run"), "run", NULL,
                           (void **)&run, err));
    out->run = *run;
    BL_TRY(read_problem(pool, problem, out, err));
    BL_TRY(read_solver(pool, solver, out, err));
    if (bl_node_is_null(network))
        return BL_OK;
    return bl_options_read(pool, &bl_network_options, network, "network", NULL,
                           (void **)&out->network_options, err);
}

bl_node *bl_spec_resolved(bl_pool *pool, const bl_spec *spec)
{
    const bl_node *given = spec->sections;
    bl_node *problem =
        bl_options_resolve(pool, &spec->problem->options, bl_node_find(given, "problem"));
    bl_node *solver =
        bl_options_resolve(pool, &spec->solver->options, bl_node_find(given, "solver"));
    bl_node *run = bl_options_resolve(pool, &bl_run_option_set, bl_node_find(given, "run"));
    const char *precision = spec->run.precision == BL_DOUBLE ? "double" : "single";

    bl_node *all = bl_node_with(pool, NULL, "problem",
                                bl_options_resolve(pool, &bl_any_problem_options, problem));
    all = bl_node_with(pool, all, "solver", solver);
    all =
        bl_node_with(pool, all, "network",
                     bl_options_resolve(pool, &bl_network_options, bl_node_find(given, "network")));
    return bl_node_with(
        pool, all, "run",
        bl_node_with(pool, run, "precision", bl_node_scalar(pool, NULL, precision)));
}

static const char *shown(const bl_node *value)
{
    return !value ? "absent" : value->kind == BL_NODE_SCALAR ? value->text : "a list or mapping";
}

static bool is_default(const bl_node *value)
{
    return !value->origin || strcmp(value->origin, "--default") == 0;
}

bl_status bl_spec_continues(const bl_node *before, const bl_node *now, bl_error *err)
{
    for (int64_t s = 0; s < now->count; s++) {
        const bl_node *section = now->items[s];
        const char *free_keys = strcmp(section->key, "run") == 0      ? FREE_ON_RESUMING
                                : strcmp(section->key, "solver") == 0 ? "label"
                                                                      : NULL;
        for (int64_t i = 0; i < section->count; i++) {
            const bl_node *value = section->items[i];
            const bl_node *old = bl_node_find(bl_node_find(before, section->key), value->key);
            /* An option that an earlier release lacked behaved as its default does. */
            if (bl_name_place(free_keys, value->key) >= 0 ||
                (old ? bl_node_equal(old, value) : is_default(value)))
                continue;
            return bl_fail(err, BL_ERR_CONFIG, "%s.%s has changed from %s to %s", section->key,
                           value->key, shown(old), shown(value));
        }
    }
    return BL_OK;
}
