/* One figure: its lines, and the names of everything in it. */
#include "experiment/report/builder.h"

#include "core/options.h"
#include "experiment/report/escape.h"

#include <string.h>

/* More lines than a reader can tell apart are thinned. */
enum { MOST_LINES = 12, MOST_LABELS = 24 };

static const char *axis_label(const bl_figure_builder *b, const char *name)
{
    static const char *const spelled[][2] = {
        {"step", "outer step"},
        {"calls", "oracle calls"},
        {"floats", "floats sent per agent"},
        {"upper_loss", "upper loss"},
        {"solved_upper_loss", "upper objective F"},
        {"lower_loss", "lower loss"},
        {"test_loss", "test loss"},
        {"test_accuracy", "test accuracy"},
        {"val_accuracy", "validation accuracy"},
        {"query_accuracy", "query accuracy"},
        {"detection_auc", "detection AUC"},
        {"hypergrad_norm", "hypergradient norm"},
        {"x_error", "distance to the optimal x"},
        {"consensus_x", "consensus error of x"},
        {"consensus_y", "consensus error of y"},
        {"certified_calls", "lower bound"},
        {"solver.step_size", "step size"},
    };
    if (strcmp(name, "step") == 0 && b->groups->decentralized)
        return "round";
    for (size_t i = 0; i < sizeof spelled / sizeof *spelled; i++)
        if (strcmp(name, spelled[i][0]) == 0)
            return spelled[i][1];
    const bool inverse = strncmp(name, "1/", 2) == 0;
    const char *key = inverse ? name + 2 : name;
    if (json_object_get(b->groups->results->swept_keys, key))
        key = bl_key_name(b->groups->results, key);
    return bl_label(b->pool, "%s%s", inverse ? "1/" : "", key);
}

/* "test_loss-step", with a number if that is taken. */
static const char *file_name(const bl_figure_builder *b)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    char stem[96];
    const size_t dash = strnlen(b->plot->metrics[0], 40);
    snprintf(stem, sizeof stem, "%.40s-%.40s", b->plot->metrics[0], b->plot->x);
    for (size_t i = 0; stem[i]; i++)
        if (!strchr(plain, stem[i]) && (i != dash || i == 0))
            stem[i] = '_';
    const size_t length = strlen(stem);
    int taken = 0;
    for (const bl_figure *f = b->first; f; f = f->next)
        taken += strncmp(f->name, stem, length) == 0 && strchr("-", f->name[length]);
    return bl_label(b->pool, taken ? "%s-%d" : "%s", stem, taken + 1);
}

static void add_slope(const bl_figure_builder *b, bl_series *series, const char *label)
{
    const bl_node *predicted = bl_node_find(b->plot->slopes, series->name);
    if (!predicted)
        predicted = bl_node_find(b->plot->slopes, label);
    const bool given =
        predicted && predicted->kind == BL_NODE_SCALAR && strcmp(predicted->text, "auto") != 0;
    series->predicted = bl_label(b->pool, "%s", given ? predicted->text : "");
}

/* Whether every point of `part` is one of `whole`. */
static bool covers(const bl_series *whole, const bl_series *part)
{
    int64_t found = 0;
    for (int64_t i = 0; i < whole->count && found < part->count; i++)
        found += whole->points[i].x == part->points[found].x &&
                 whole->points[i].y.median == part->points[found].y.median;
    return found == part->count;
}

/* Solvers on the same instances share one bound. */
static bl_status add_bound(const bl_figure_builder *b, bl_figure *figure, bl_group_list members,
                           const char *owner, bl_error *err)
{
    bl_series bound = {.name = axis_label(b, b->plot->beneath), .bound = true, .slope = NAN};
    BL_TRY(bl_series_points(b->groups, members, b->plot->beneath, figure, &bound, err));
    for (bl_series *other = figure->series; other < figure->series + figure->count; other++) {
        if (other->bound && covers(&bound, other)) {
            other->points = bound.points;
            other->count = bound.count;
            other->slope = bound.slope;
        }
        if (other->bound && covers(other, &bound))
            return BL_OK;
        bound.variant += other->bound;
    }
    if (bound.variant > 0)
        bound.name = bl_label(b->pool, "%s, %s", bound.name, owner);
    add_slope(b, &bound, b->plot->beneath);
    if (bound.count > 0)
        figure->series[figure->count++] = bound;
    return BL_OK;
}

static bl_status add_line(const bl_figure_builder *b, bl_figure *figure, bl_group_list members,
                          bool one_label, bl_error *err)
{
    const bl_plot *plot = b->plot;
    const bl_group *group = members.items[0];
    const unsigned kinds = BL_KEY_CONDITION | (b->per_run && b->best_only ? 0 : BL_KEY_SETTING);
    const char *swept =
        b->per_run && !b->x_key ? "" : bl_group_label(b->pool, b->groups, group, kinds, b->unnamed);
    const char *name = one_label && *swept ? swept : bl_label_join(b->pool, group->label, swept);
    for (int m = 0; m < plot->metric_count; m++) {
        bl_series line = {.name = name, .colour = group->solver, .slope = NAN};
        if (plot->metric_count > 1)
            line.name = bl_label_join(b->pool, name, axis_label(b, plot->metrics[m]));
        if (one_label)
            line.colour = figure->count / plot->metric_count;
        for (int s = 0; s < figure->count; s++)
            line.variant += !figure->series[s].bound && figure->series[s].colour == line.colour;
        BL_TRY(b->per_run
                   ? bl_series_points(b->groups, members, plot->metrics[m], figure, &line, err)
                   : bl_series_curve(b->groups, group, plot->x, plot->metrics[m], &line, err));
        add_slope(b, &line, group->label);
        if (line.count > 0)
            figure->series[figure->count++] = line;
    }
    return plot->beneath ? add_bound(b, figure, members, name, err) : BL_OK;
}

static const char *caption(const bl_figure_builder *b, bl_group_list list, int64_t shown,
                           int64_t lines)
{
    bool seeds = false, hollow = false, settings = false;
    for (int64_t i = 0; i < list.count; i++) {
        const bl_group *group = list.items[i];
        seeds |= group->count > 1;
        hollow |= group->broken < group->count &&
                  (group->broken > 0 || bl_group_fell_short(b->groups, group, b->plot->metrics[0]));
        bl_pool scratch = {0};
        settings |= *bl_group_label(&scratch, b->groups, group, BL_KEY_SETTING, b->fixed) != '\0';
        bl_pool_clear(&scratch);
    }
    return bl_label(
        b->pool, "%s%s%s%s", seeds ? "Median and range over seeds. " : "",
        b->best_only && settings
            ? bl_label(b->pool, "Each solver's best setting by %s. ", b->groups->rank_by)
            : "",
        hollow && b->per_run ? "Hollow: a run diverged or stopped short of the tolerance. " : "",
        shown < lines
            ? bl_label(b->pool, "%lld of %lld lines. ", (long long)shown, (long long)lines)
            : "");
}

static bl_status start_figure(const bl_figure_builder *b, bl_group_list list, bl_figure **out,
                              bl_error *err)
{
    const bl_plot *plot = b->plot;
    bl_figure *figure = *out = BL_NEW(b->pool, bl_figure, 1);
    bl_series *series = BL_NEW(b->pool, bl_series, MOST_LABELS * (plot->metric_count + 1));
    const char **categories = BL_NEW(b->pool, const char *, list.count);
    if (!figure || !series || !categories)
        return bl_pool_fail(b->pool, "a figure", err);
    *figure = (bl_figure){plot, file_name(b), .per_run = b->per_run, .series = series};
    figure->title = bl_label(b->pool, "%s", plot->title ? plot->title : "");
    figure->x.label =
        plot->x_label ? bl_label(b->pool, "%s", plot->x_label) : axis_label(b, plot->x);
    figure->y.label = bl_label(b->pool, "%s", plot->y_label ? plot->y_label : "");
    for (int m = 0; m < plot->metric_count && !plot->y_label; m++)
        figure->y.label = bl_label_join(b->pool, figure->y.label, axis_label(b, plot->metrics[m]));
    for (int64_t i = 0; i < list.count; i++) {
        const json_t *value = json_object_get(list.items[i]->runs[0]->swept, plot->x);
        if (value && !json_is_number(value))
            figure->x.names = categories;
    }
    return BL_OK;
}

/* A curve is one group. A line of points is those that differ only in what moves them along x. */
bl_status bl_classify_lines(const bl_figure_builder *b, bl_group_list list, bl_classes *lines,
                            bl_error *err)
{
    const char *const along_x[] = {b->x_key, NULL};
    bl_likeness likeness = {.varied = along_x};
    if (b->per_run && !b->x_key)
        likeness.free_kinds = BL_KEY_SETTING | BL_KEY_CONDITION;
    else if (b->per_run && b->best_only)
        likeness.free_kinds = BL_KEY_SETTING;
    return bl_groups_classify(b->groups, list, likeness, lines, err);
}

/* A condition that every line shares tells none of them apart. */
static bl_status list_unnamed_keys(bl_figure_builder *b, bl_group_list list, bl_error *err)
{
    json_t *keys = b->groups->results->swept_keys, *value;
    const char **unnamed = b->unnamed =
        BL_NEW(b->pool, const char *, (int64_t)json_object_size(keys) + 1);
    if (!unnamed)
        return bl_pool_fail(b->pool, "a figure", err);
    const char *key;
    json_object_foreach (keys, key, value) {
        bool shared = bl_key_kind_of(key) == BL_KEY_CONDITION;
        for (int64_t i = 1; i < list.count && shared; i++)
            shared = json_equal(json_object_get(list.items[0]->runs[0]->swept, key),
                                json_object_get(list.items[i]->runs[0]->swept, key));
        if (shared || key == b->x_key || (b->split && strcmp(key, b->split) == 0))
            *unnamed++ = key;
    }
    return BL_OK;
}

/* "agents 128", for each key that `where` holds to one value. */
static const char *chosen_values(const bl_figure_builder *b, const bl_group *group)
{
    const char *values = "";
    for (int64_t i = 0; i < b->plot->where->count; i++) {
        const bl_node *entry = b->plot->where->items[i];
        if (entry->kind == BL_NODE_SCALAR && json_object_get(group->runs[0]->swept, entry->key))
            values =
                bl_label_join(b->pool, values,
                              bl_label(b->pool, "%s = %s",
                                       bl_key_name(b->groups->results, entry->key), entry->text));
    }
    return values;
}

bl_status bl_add_figure(bl_figure_builder *b, bl_group_list list, const char *subtitle,
                        bl_error *err)
{
    bl_figure *figure;
    bl_classes lines;
    BL_TRY(start_figure(b, list, &figure, err));
    BL_TRY(list_unnamed_keys(b, list, err));
    BL_TRY(bl_classify_lines(b, list, &lines, err));
    bl_group_list members = {BL_NEW(b->pool, const bl_group *, list.count)};
    if (!members.items)
        return bl_pool_fail(b->pool, "a figure", err);
    const int64_t labels = bl_count_labels(list);
    const int64_t most =
        b->plot->settings == BL_SHOW_ALL || labels > MOST_LINES / 2 ? MOST_LABELS : MOST_LINES;
    const bool one_label = labels == 1 && lines.count > 1;
    for (int64_t line = 0; line < lines.count; line++) {
        if (!bl_is_picked(line, lines.count, most))
            continue;
        members.count = 0;
        for (int64_t i = 0; i < list.count; i++)
            if (lines.of[i] == line)
                members.items[members.count++] = list.items[i];
        BL_TRY(add_line(b, figure, members, one_label, err));
    }
    if (one_label && !b->plot->title)
        figure->title = list.items[0]->label;
    if (!b->split && !b->plot->title && b->plot->where && list.count > 0)
        subtitle = chosen_values(b, list.items[0]);
    figure->title = bl_label_join(b->pool, figure->title, subtitle);
    figure->caption = caption(b, list, most, lines.count);
    if (bl_figure_fit_axes(figure)) {
        *b->end = figure;
        b->end = &figure->next;
    }
    return BL_OK;
}
