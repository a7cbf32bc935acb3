#include "experiment/report/plots.h"

#include "core/number.h"
#include "experiment/report/escape.h"
#include "experiment/report/report.h"

#include <string.h>

enum { MOST_CHOSEN = 24, MOST_SWEPT = 3, FAMILIES = 4 };

static const bl_option plot_options[] = {
    {BL_OPTION(bl_plot, x, TEXT, "step",
               "a trace column; or, for a point per run, a swept key, a final metric or 1/either")},
    {BL_OPTION(bl_plot, y, NODE, NULL, "a metric, or a list of up to four")},
    {BL_OPTION(bl_plot, log, CHOICE, NULL, "the logarithmic axes"), .choices = "none|x|y|xy"},
    {BL_OPTION(bl_plot, title, TEXT, NULL, "a line above the figure")},
    {BL_OPTION(bl_plot, x_label, TEXT, NULL, "the text under the x axis")},
    {BL_OPTION(bl_plot, y_label, TEXT, NULL, "the text beside the y axis")},
    {BL_OPTION(bl_plot, y_min, REAL, NULL, "the bottom of the y axis"), .range = BL_ANY},
    {BL_OPTION(bl_plot, y_max, REAL, NULL, "the top of the y axis"), .range = BL_ANY},
    {BL_OPTION(bl_plot, only, NODE, NULL, "the labels to draw")},
    {BL_OPTION(bl_plot, where, NODE, NULL, "swept keys, and the value or values to draw of each")},
    {BL_OPTION(bl_plot, split, TEXT, NULL, "a swept key; each of its values gets a figure")},
    {BL_OPTION(bl_plot, settings, CHOICE, NULL, "which of a solver's swept settings to draw"),
     .choices = "best|all"},
    {BL_OPTION(bl_plot, beneath, TEXT, NULL, "a final metric to draw as a dashed bound")},
    {BL_OPTION(bl_plot, slopes, NODE, NULL,
               "fit log-log slopes; maps labels, and `beneath`, to the predicted ones")},
    {0},
};

const bl_option_set bl_plot_options = {sizeof(bl_plot), {plot_options}};

/* Whether the node is absent, a scalar, or a list of scalars. */
static bool is_flat(const bl_node *node)
{
    for (int64_t i = 0; node && node->kind != BL_NODE_SCALAR && i < node->count; i++)
        if (node->kind == BL_NODE_MAP || node->items[i]->kind != BL_NODE_SCALAR)
            return false;
    return true;
}

static bl_status check_map(const bl_node *map, const char *example, bl_error *err)
{
    bool good = !map || map->kind == BL_NODE_MAP;
    for (int64_t i = 0; good && map && i < map->count; i++)
        good = is_flat(map->items[i]);
    if (!good)
        return bl_node_fail(map, err, "%s must be a mapping such as %s", map->key, example);
    return BL_OK;
}

static bl_status read_plot(bl_pool *pool, const bl_node *entry, bl_plot *plot, bl_error *err)
{
    void *read;
    BL_TRY(bl_options_read(pool, &bl_plot_options, entry, "a plot", NULL, &read, err));
    *plot = *(const bl_plot *)read;
    const bl_node *y = plot->y;
    const int64_t count = !y ? 0 : y->kind == BL_NODE_SCALAR ? 1 : y->count;
    if (count == 0 || count > BL_PLOT_METRICS || !is_flat(y) || !plot->x)
        return bl_node_fail(entry, err,
                            "a plot needs an x, and as y a metric or a list of up to %d",
                            BL_PLOT_METRICS);
    for (; plot->metric_count < count; plot->metric_count++)
        plot->metrics[plot->metric_count] =
            y->kind == BL_NODE_SCALAR ? y->text : y->items[plot->metric_count]->text;
    if (plot->y_min >= plot->y_max)
        return bl_node_fail(entry, err, "y_min must be below y_max");
    if (plot->log >= BL_LOG_Y && (plot->y_min <= 0 || plot->y_max <= 0))
        return bl_node_fail(entry, err, "y_min and y_max must be above 0 on a logarithmic axis");
    if (!is_flat(plot->only))
        return bl_node_fail(plot->only, err, "only must be a list of labels");
    BL_TRY(check_map(plot->where, "{network.agents: 8}", err));
    return check_map(plot->slopes, "{F2BA: 2.5}", err);
}

static bl_status read_plots(bl_pool *pool, const bl_node *list, bl_plot **plots, bl_error *err)
{
    if (list->kind != BL_NODE_LIST)
        return bl_node_fail(list, err, "plots must be a list such as [{x: seconds, y: test_loss}]");
    *plots = BL_NEW(pool, bl_plot, list->count);
    if (!*plots)
        return bl_pool_fail(pool, "the plots", err);
    for (int64_t i = 0; i < list->count; i++)
        BL_TRY(read_plot(pool, list->items[i], &(*plots)[i], err));
    return BL_OK;
}

bl_status bl_plots_check(const bl_node *plots, bl_error *err)
{
    bl_pool pool = {0};
    bl_plot *read;
    const bool given =
        plots && !(plots->kind == BL_NODE_SCALAR && strcmp(plots->text, "auto") == 0);
    const bl_status status = given ? read_plots(&pool, plots, &read, err) : BL_OK;
    bl_pool_clear(&pool);
    return status;
}

/* The first trace that has rows, or else an empty one. */
static bl_status sample_trace(bl_results *results, const bl_trace **out, bl_error *err)
{
    static const bl_trace none;
    *out = &none;
    for (int64_t r = 0; r < results->count && (*out)->rows == 0; r++)
        BL_TRY(bl_result_trace(results, &results->runs[r], &results->pool, out, err));
    return BL_OK;
}

static bool is_traced(const bl_trace *trace, const char *name)
{
    const int column = bl_trace_column(trace, name);
    return column >= 0 && trace->rows > 0 &&
           (isfinite(bl_trace_value(trace, 0, column)) ||
            (trace->rows > 2 && isfinite(bl_trace_value(trace, 1, column))));
}

/* A loss, an accuracy, an error and a consensus error; of an unknown trace, its first columns. */
static int choose_metrics(const bl_trace *trace, const char *x, const char *metrics[FAMILIES])
{
    static const char *const families[FAMILIES][4] = {
        {"test_loss", "upper_loss"},
        {"detection_auc", "test_accuracy", "val_accuracy"},
        {"x_error", "hypergrad_norm"},
        {"consensus_y", "consensus_x"},
    };
    int count = 0;
    for (int f = 0; f < FAMILIES; f++)
        for (const char *const *name = families[f]; *name; name++)
            if (is_traced(trace, *name)) {
                metrics[count++] = *name;
                break;
            }
    const bool unknown = count == 0;
    for (int c = 0; unknown && c < trace->columns && count < FAMILIES; c++)
        if (*trace->names[c] && !bl_is_cost(trace->names[c]) && strcmp(trace->names[c], x) != 0)
            metrics[count++] = trace->names[c];
    return count;
}

static bl_plot chosen_plot(const char *x, const char *y)
{
    return (bl_plot){.x = x,
                     .metrics = {y},
                     .metric_count = 1,
                     .log = BL_UNSET,
                     .settings = BL_UNSET,
                     .y_min = NAN,
                     .y_max = NAN,
                     .chosen = true};
}

static int64_t choose_plots(const bl_groups *groups, const bl_trace *trace, bl_plot *plots)
{
    const char *xs[] = {"step", "seconds", groups->decentralized ? "floats" : "calls"};
    for (int c = 0; c < trace->columns && !is_traced(trace, xs[0]); c++)
        if (*trace->names[c])
            xs[0] = trace->names[c];
    const char *metrics[FAMILIES], *key;
    const int metric_count = choose_metrics(trace, xs[0], metrics);

    int64_t count = 0;
    bool conditions = false;
    const json_t *value;
    json_object_foreach (groups->results->swept_keys, key, value) {
        conditions |= bl_key_kind_of(key) == BL_KEY_CONDITION;
        if (bl_key_kind_of(key) != BL_KEY_SEED && count < MOST_SWEPT)
            plots[count++] = chosen_plot(key, groups->rank_by);
    }
    /* Conditions multiply the figures, so they get one x axis only. */
    for (int m = 0; m < metric_count; m++)
        for (int x = 0; x < (conditions ? 1 : 3); x++)
            if (is_traced(trace, xs[x]) && (x == 0 || strcmp(xs[x], xs[0]) != 0))
                plots[count++] = chosen_plot(xs[x], metrics[m]);
    return count;
}

bl_status bl_plots_of(const bl_groups *groups, bl_plot **plots, int64_t *count, bl_error *err)
{
    bl_pool *pool = &groups->results->pool;
    const bl_node *given = bl_results_setting(groups->results, NULL, "plots");
    if (given) {
        *count = given->count;
        return read_plots(pool, given, plots, err);
    }
    const bl_trace *trace;
    BL_TRY(sample_trace(groups->results, &trace, err));
    *plots = BL_NEW(pool, bl_plot, MOST_CHOSEN);
    if (!*plots)
        return bl_pool_fail(pool, "the plots", err);
    *count = choose_plots(groups, trace, *plots);
    return BL_OK;
}

bl_status bl_plot_is_per_run(const bl_groups *groups, const bl_plot *plot, bool *out, bl_error *err)
{
    const bl_trace *trace;
    BL_TRY(sample_trace(groups->results, &trace, err));
    *out = plot->slopes || plot->beneath || bl_trace_column(trace, plot->x) < 0;
    return BL_OK;
}

/* Whether `text` is the scalar `allowed`, or in that list. Numbers match however they are spelt. */
static bool is_allowed(const bl_node *allowed, const char *text)
{
    double ours, theirs;
    if (allowed->kind == BL_NODE_SCALAR)
        return strcmp(allowed->text, text) == 0 ||
               (bl_parse_number(text, &ours) && bl_parse_number(allowed->text, &theirs) &&
                fabs(ours - theirs) <= 1e-6 * fabs(theirs));
    for (int64_t i = 0; i < allowed->count; i++)
        if (is_allowed(allowed->items[i], text))
            return true;
    return false;
}

bool bl_plot_admits(const bl_groups *groups, const bl_plot *plot, const bl_group *group)
{
    for (int64_t i = 0; plot->where && i < plot->where->count; i++) {
        const bl_node *allowed = plot->where->items[i];
        const json_t *value = json_object_get(group->runs[0]->swept, allowed->key);
        if (value && !is_allowed(allowed, bl_json_label(&groups->results->pool, value, true)))
            return false;
    }
    const char *own = json_string_value(json_object_get(group->runs[0]->facts, "label"));
    return !plot->only || is_allowed(plot->only, group->label) ||
           (own && is_allowed(plot->only, own));
}
