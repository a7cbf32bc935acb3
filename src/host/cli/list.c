/* bilevel list, and the reference page that it generates. */
#include "cli/cli.h"

#include "network/network.h"

#include <stdlib.h>
#include <string.h>

#define GROUP_NAMES "problems|solvers|topologies|sections|configs"
typedef enum { PROBLEMS, SOLVERS, TOPOLOGIES, SECTIONS, CONFIGS, GROUPS } group;

static const char *const headings[] = {"Problems", "Solvers", "Topologies", "Sections", "Configs"};

/* Anything that has a name. */
typedef struct {
    group group;
    const char *name, *help;
    const bl_option_set *options;
    const char *only; /* the options of the set that concern it; NULL: all */
    const char *text; /* of a config */
} item;

typedef struct {
    bl_pool *pool;
    item *items;
    int64_t count;
} catalog;

static void add(catalog *c, item added)
{
    item *items = bl_pool_resize(c->pool, c->items, c->count + 1, sizeof added);
    if (items) {
        c->items = items;
        items[c->count++] = added;
    }
}

static int in_order(const void *first, const void *second)
{
    const item *a = first, *b = second;
    return a->group != b->group ? (int)a->group - (int)b->group : strcmp(a->name, b->name);
}

static void add_configs(catalog *c)
{
    for (const bl_shipped_config *shipped = bl_shipped_configs; shipped->name; shipped++) {
        bl_node *root;
        const bool parsed = bl_node_parse(c->pool, shipped->text, strlen(shipped->text),
                                          shipped->name, NULL, &root, NULL) == BL_OK;
        const bl_node *title = parsed ? bl_node_find(root, "title") : NULL;
        add(c, (item){CONFIGS, shipped->name, title ? title->text : "", .text = shipped->text});
    }
}

static catalog gather(bl_pool *pool)
{
    catalog c = {pool};
    int64_t count;
    const bl_problem_type *const *problems = bl_problem_types(&count);
    for (int64_t i = 0; i < count; i++)
        add(&c, (item){PROBLEMS, problems[i]->name, problems[i]->help, &problems[i]->options});
    const bl_solver_type *const *solvers = bl_solver_types(&count);
    for (int64_t i = 0; i < count; i++)
        add(&c, (item){SOLVERS, solvers[i]->name, solvers[i]->help, &solvers[i]->options});
    const bl_topology *topology;
    for (int i = 0; (topology = bl_topology_at(i)); i++)
        add(&c, (item){TOPOLOGIES, topology->name, topology->help,
                       topology->options ? &bl_network_options : NULL, topology->options});
    add(&c, (item){SECTIONS, "problem", "what every problem takes", &bl_any_problem_options});
    add(&c, (item){SECTIONS, "solver", "what every solver takes", &bl_any_solver_options});
    add(&c, (item){SECTIONS, "network", "the agents and their links", &bl_network_options});
    add(&c, (item){SECTIONS, "run", "budgets, recording, seed and device", &bl_run_option_set});
    add(&c, (item){SECTIONS, "plots", "one figure in the list", &bl_plot_options});
    add_configs(&c);
    if (c.items)
        qsort(c.items, (size_t)c.count, sizeof *c.items, in_order);
    return c;
}

static void print_options(bl_pool *pool, const item *it, bool markdown)
{
    const bl_node *defaults = bl_options_resolve(pool, it->options, NULL);
    const bl_option *option;
    bool first = true;
    for (int place = 0; defaults && (option = bl_option_at(it->options, place)); place++) {
        if (it->only && bl_name_place(it->only, option->name) < 0)
            continue;
        if (first)
            puts(markdown ? "\n| Option | Default | Accepts | Meaning |\n|---|---|---|---|" : "");
        first = false;
        const char *preset = bl_node_line(pool, bl_node_find(defaults, option->name));
        const bl_phrase accepts = bl_option_accepts(option);
        if (!markdown) {
            printf("  %s: %s  (%s)%s%s\n", option->name, preset, accepts.text,
                   *option->help ? "\n      " : "", option->help);
            continue;
        }
        printf("| `%s` | `%s` | %s | ", option->name, preset, accepts.text);
        for (const char *c = option->help; *c; c++)
            printf(strchr("|*<", *c) ? "\\%c" : "%c", *c);
        puts(" |");
    }
}

static void print_item(bl_pool *pool, const item *it)
{
    if (it->text)
        printf("# The shipped config %s\n%s", it->name, it->text);
    else
        printf("%s: %s\n", it->name, it->help);
    if (it->options)
        print_options(pool, it, false);
}

static void print_group(const catalog *c, group wanted)
{
    printf("%s:\n", headings[wanted]);
    for (const item *it = c->items; it < c->items + c->count; it++)
        if (it->group == wanted)
            printf("  %-20s %s\n", it->name, it->help);
}

static void print_reference(const catalog *c)
{
    puts("# Reference\n\nEvery option, with its default. `auto` leaves the choice to the program, "
         "or the option unused.\n`bilevel list --markdown` generates this page from the option "
         "tables.");
    for (const item *it = c->items; it < c->items + c->count; it++) {
        const bool first = it == c->items || it[-1].group != it->group;
        if (first)
            printf("\n## %s\n", headings[it->group]);
        if (it->group == CONFIGS) {
            printf("%s- `%s`: %s\n", first ? "\n" : "", it->name, it->help);
            continue;
        }
        printf("\n### `%s`\n\n%s\n", it->name, it->help);
        if (it->options)
            print_options(c->pool, it, true);
    }
}

static bl_status print_named(const catalog *c, const char *name, bl_error *err)
{
    const char *names = GROUP_NAMES;
    int found = 0;
    for (const item *it = c->items; it < c->items + c->count; it++) {
        names = bl_names_with(c->pool, names, it->name);
        if (strcmp(it->name, name) != 0)
            continue;
        if (found++)
            putchar('\n');
        print_item(c->pool, it);
    }
    if (found)
        return BL_OK;
    return bl_fail(err, BL_ERR_CONFIG, "nothing is named '%s'.%s `bilevel list` shows all names.",
                   name, bl_names_hint(names, name).text);
}

/* A user's file, which may hold a problem or a solver. `found` stays false if it is no path. */
static bl_status print_plugin(cli_call *call, const char *path, bool *found, bl_error *err)
{
    bl_pool *pool = &call->pool;
    bl_status status = BL_OK;
    for (int solver = 0; solver < 2 && !*found; solver++) {
        const char *section = solver ? "solver" : "problem";
        bl_node *root = bl_node_with(pool, NULL, section, bl_node_scalar(pool, NULL, path));
        status = bl_plugins_bind(&call->plugins, root, err);
        const bl_problem_type *p = bl_plugin_problem(bl_node_find(root, section));
        const bl_solver_type *s = bl_plugin_solver(bl_node_find(root, section));
        *found = p || s;
        if (*found)
            print_item(pool, p ? &(item){PROBLEMS, p->name, p->help, &p->options}
                               : &(item){SOLVERS, s->name, s->help, &s->options});
    }
    return status;
}

static bl_status list(cli_call *call, bl_error *err)
{
    const catalog c = gather(&call->pool);
    BL_TRY(bl_node_built(&call->pool, err));
    const char *name = call->operand_count > 0 ? call->operands[0] : NULL;
    const int wanted = name ? bl_name_place(GROUP_NAMES, name) : -1;
    if (cli_value(call, "markdown")) {
        print_reference(&c);
    } else if (wanted >= 0) {
        print_group(&c, (group)wanted);
    } else if (name) {
        bool found = false;
        BL_TRY(print_plugin(call, name, &found, err));
        return found ? BL_OK : print_named(&c, name, err);
    } else {
        for (int each = 0; each < GROUPS; each++) {
            print_group(&c, (group)each);
            putchar('\n');
        }
        puts("`bilevel list NAME` shows the options of one, or the text of a config.");
    }
    return BL_OK;
}

static const cli_flag flags[] = {
    {"markdown", NULL, "print the whole reference as Markdown"},
    {0},
};

static const cli_command list_command = {
    .name = "list",
    .operands = "[NAME]",
    .help = "list problems, solvers, topologies and configs, or the options of one",
    .order = 8,
    .most = 1,
    .flags = flags,
    .run = list,
};

CLI_REGISTER(list_command);
