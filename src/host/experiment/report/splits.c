/* Which runs of a plot go into which figure. */
#include "experiment/report/builder.h"

#include "core/options.h"
#include "experiment/report/escape.h"

#include <string.h>

/* Past a few lines, only the best settings are drawn, and then split over figures. */
enum { FEW_LINES = 8, MOST_SPLITS = 6 };

/* The values of the split key, as they first appear. */
static int64_t list_split_values(const bl_figure_builder *b, bl_group_list list,
                                 const json_t **values)
{
    json_t *seen = json_object();
    int64_t count = 0;
    for (int64_t i = 0; i < list.count && b->split; i++) {
        const json_t *value = json_object_get(list.items[i]->runs[0]->swept, b->split);
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        if (text && !json_object_get(seen, text))
            values[count++] = value;
        json_object_set_new(seen, text, json_true());
        free(text);
    }
    json_decref(seen);
    return count;
}

/* A figure for each value of the split key. Runs that do not sweep it stand in all of them. */
static bl_status add_split_figures(bl_figure_builder *b, bl_group_list list, bl_error *err)
{
    bl_group_list part = {BL_NEW(b->pool, const bl_group *, list.count)};
    const json_t **values = BL_NEW(b->pool, const json_t *, list.count);
    if (!part.items || !values)
        return bl_pool_fail(b->pool, "a figure", err);
    const int64_t count = list_split_values(b, list, values);
    if (count == 0)
        return bl_add_figure(b, list, "", err);
    for (int64_t v = 0; v < count; v++) {
        if (!b->plot->split && !bl_is_picked(v, count, MOST_SPLITS))
            continue;
        part.count = 0;
        for (int64_t i = 0; i < list.count; i++) {
            const json_t *value = json_object_get(list.items[i]->runs[0]->swept, b->split);
            if (!value || json_equal(value, values[v]))
                part.items[part.count++] = list.items[i];
        }
        const char *subtitle =
            bl_label(b->pool, "%s = %s", bl_key_name(b->groups->results, b->split),
                     bl_json_label(b->pool, values[v], false));
        BL_TRY(bl_add_figure(b, part, subtitle, err));
    }
    return BL_OK;
}

/* For x = kappa, the realised value, that is problem.kappa. */
static const char *key_behind(const bl_results *results, const char *x)
{
    const char *name = strncmp(x, "1/", 2) == 0 ? x + 2 : x, *key;
    const json_t *value;
    json_object_foreach (results->swept_keys, key, value)
        if (strcmp(key, name) == 0 || strcmp(bl_key_name(results, key), name) == 0)
            return key;
    return NULL;
}

static const char *first_condition(const bl_figure_builder *b)
{
    const char *key;
    const json_t *value;
    json_object_foreach (b->groups->results->swept_keys, key, value)
        if (bl_key_kind_of(key) == BL_KEY_CONDITION && key != b->x_key &&
            !bl_node_find(b->plot->where, key))
            return key;
    return NULL;
}

static void split_by(bl_figure_builder *b, const char *key)
{
    b->split = key;
    b->fixed[0] = b->x_key ? b->x_key : key;
    b->fixed[1] = b->x_key ? key : NULL;
}

static bl_status add_plot(bl_figure_builder *b, const bl_plot *plot, bl_error *err)
{
    const bl_groups *groups = b->groups;
    bl_group_list list = {BL_NEW(b->pool, const bl_group *, groups->all.count)};
    if (!list.items)
        return bl_pool_fail(b->pool, "a figure", err);
    for (int64_t i = 0; i < groups->all.count; i++)
        if (bl_plot_admits(groups, plot, groups->all.items[i]))
            list.items[list.count++] = groups->all.items[i];

    b->plot = plot;
    BL_TRY(bl_plot_is_per_run(groups, plot, &b->per_run, err));
    b->x_key = b->per_run ? key_behind(groups->results, plot->x) : NULL;
    b->best_only = false;
    split_by(b, plot->split);
    bl_classes lines;
    BL_TRY(bl_classify_lines(b, list, &lines, err));
    b->best_only = plot->settings == BL_UNSET ? lines.count > FEW_LINES || plot->slopes
                                              : plot->settings == BL_SHOW_BEST;
    if (b->best_only)
        BL_TRY(bl_groups_best(groups, list, b->fixed, &list, err));
    BL_TRY(bl_classify_lines(b, list, &lines, err));
    if (!plot->split && lines.count > FEW_LINES && bl_count_labels(list) > 1)
        split_by(b, first_condition(b));
    return add_split_figures(b, list, err);
}

bl_status bl_figures_make(const bl_groups *groups, bl_figure **out, bl_error *err)
{
    bl_plot *plots;
    int64_t count;
    BL_TRY(bl_plots_of(groups, &plots, &count, err));
    bl_figure_builder b = {groups, &groups->results->pool};
    b.end = &b.first;
    for (const bl_plot *plot = plots; plot < plots + count; plot++) {
        bl_figure *const *before = b.end;
        BL_TRY(add_plot(&b, plot, err));
        if (b.end == before && !plot->chosen)
            bl_note(groups->results->notes, "no figure of %s against %s: no run has values of both",
                    bl_label(b.pool, "%s", plot->metrics[0]), bl_label(b.pool, "%s", plot->x));
    }
    *out = b.first;
    return BL_OK;
}
