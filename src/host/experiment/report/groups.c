#include "experiment/report/groups.h"

#include "core/names.h"
#include "experiment/report/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *last_part(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

static bool is_listed(const char *const *list, const char *name)
{
    for (; list && *list; list++)
        if (strcmp(*list, name) == 0)
            return true;
    return false;
}

bl_key_kind bl_key_kind_of(const char *key)
{
    if (strcmp(last_part(key), "seed") == 0)
        return BL_KEY_SEED;
    return strncmp(key, "solver.", strlen("solver.")) == 0 ? BL_KEY_SETTING : BL_KEY_CONDITION;
}

const char *bl_key_name(const bl_results *results, const char *key)
{
    const char *other;
    const json_t *value;
    json_object_foreach (results->swept_keys, other, value)
        if (strcmp(other, key) != 0 && strcmp(last_part(other), last_part(key)) == 0)
            return key;
    return last_part(key);
}

bool bl_is_cost(const char *name)
{
    static const char *const costs[] = {"step",           "steps",     "seconds", "calls", "floats",
                                        "gradient_calls", "hvp_calls", "samples", NULL};
    return is_listed(costs, name);
}

bool bl_result_broken(const bl_result *run)
{
    return strcmp(run->status, "diverged") == 0 || strcmp(run->status, "failed") == 0;
}

static int by_value(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

bl_spread bl_spread_of(double *values, int64_t count)
{
    int64_t n = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            values[n++] = values[i];
    if (n == 0)
        return (bl_spread){NAN, NAN, NAN};
    qsort(values, (size_t)n, sizeof *values, by_value);
    return (bl_spread){values[(n - 1) / 2] / 2 + values[n / 2] / 2, values[0], values[n - 1]};
}

bl_spread bl_group_spread(const bl_groups *groups, const bl_group *group, const char *name)
{
    int64_t count = 0;
    for (int64_t i = 0; i < group->count; i++)
        if (group->broken == group->count || !bl_result_broken(group->runs[i]))
            groups->scratch[count++] = bl_result_number(groups->results, group->runs[i], name);
    return bl_spread_of(groups->scratch, count);
}

bool bl_group_fell_short(const bl_groups *groups, const bl_group *group, const char *name)
{
    for (int64_t i = 0; i < group->count && groups->any_converged && bl_is_cost(name); i++)
        if (strcmp(group->runs[i]->status, "converged") != 0)
            return true;
    return false;
}

const char *bl_group_label(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                           unsigned kinds, const char *const *except)
{
    const char *phrase = "", *key;
    const json_t *value;
    json_object_foreach (group->runs[0]->swept, key, value)
        if ((bl_key_kind_of(key) & kinds) && !is_listed(except, key))
            phrase = bl_label_join(pool, phrase,
                                   bl_label(pool, "%s %s", bl_key_name(groups->results, key),
                                            bl_json_label(pool, value, false)));
    return phrase;
}

/* The number of the run's class in `known`, which gains it if it is new. -1 without memory. */
static int64_t class_of(json_t *known, const bl_result *run, bl_likeness likeness)
{
    json_t *shared = json_pack("{s:s}", "", run->label), *value;
    const char *key;
    json_object_foreach (run->swept, key, value) {
        const bool is_free = bl_key_kind_of(key) & (likeness.free_kinds | BL_KEY_SEED);
        if (is_listed(likeness.fixed, key) || !(is_free || is_listed(likeness.varied, key)))
            json_object_set(shared, key, value);
    }
    char *name = json_dumps(shared, JSON_SORT_KEYS);
    json_decref(shared);
    if (name && !json_object_get(known, name))
        json_object_set_new(known, name, json_integer((json_int_t)json_object_size(known)));
    const json_t *number = json_object_get(known, name);
    free(name);
    return number ? json_integer_value(number) : -1;
}

bl_status bl_groups_classify(const bl_groups *groups, bl_group_list list, bl_likeness likeness,
                             bl_classes *out, bl_error *err)
{
    out->of = BL_NEW(&groups->results->pool, int64_t, list.count);
    json_t *known = json_object();
    bool placed = out->of != NULL;
    for (int64_t i = 0; i < list.count && placed; i++) {
        out->of[i] = class_of(known, list.items[i]->runs[0], likeness);
        placed = out->of[i] >= 0;
    }
    out->count = (int64_t)json_object_size(known);
    json_decref(known);
    return placed ? BL_OK : bl_fail(err, BL_ERR_MEMORY, "no memory to group the runs");
}

static bool higher_is_better(const char *metric)
{
    return strstr(metric, "accuracy") || strstr(metric, "auc");
}

/* A setting that works for every seed beats one that does not, whatever their medians. */
static bool beats(const bl_groups *groups, const bl_group *a, const bl_group *b)
{
    if (a->broken * b->count != b->broken * a->count)
        return a->broken * b->count < b->broken * a->count;
    const char *metric = groups->rank_by;
    const bool b_short = bl_group_fell_short(groups, b, metric);
    if (bl_group_fell_short(groups, a, metric) != b_short)
        return b_short;
    const double ours = bl_group_spread(groups, a, metric).median;
    const double theirs = bl_group_spread(groups, b, metric).median;
    if (isnan(theirs))
        return !isnan(ours);
    return higher_is_better(metric) ? ours > theirs : ours < theirs;
}

bl_status bl_groups_best(const bl_groups *groups, bl_group_list list, const char *const *fixed,
                         bl_group_list *out, bl_error *err)
{
    bl_classes classes;
    const bl_likeness rivals = {.free_kinds = groups->unranked ? 0 : BL_KEY_SETTING,
                                .fixed = fixed};
    BL_TRY(bl_groups_classify(groups, list, rivals, &classes, err));
    const bl_group **best = BL_NEW(&groups->results->pool, const bl_group *, classes.count);
    if (!best)
        return bl_pool_fail(&groups->results->pool, "the results", err);
    for (int64_t i = 0; i < list.count; i++)
        if (!best[classes.of[i]] || beats(groups, list.items[i], best[classes.of[i]]))
            best[classes.of[i]] = list.items[i];
    *out = (bl_group_list){best, classes.count};
    return BL_OK;
}

static void choose_rank_by(bl_groups *groups)
{
    bl_results *results = groups->results;
    const bl_node *given = bl_results_setting(results, "run", "rank_by");
    const char *name = given && given->kind == BL_NODE_SCALAR ? given->text : "upper_loss";
    groups->rank_by = name;
    groups->unranked = given && results->count > 1 &&
                       !json_object_get(results->metric_names, name) && !bl_is_cost(name);
    if (!groups->unranked)
        return;
    const char *names = NULL, *known;
    const json_t *value;
    json_object_foreach (results->metric_names, known, value)
        names = bl_names_with(&results->pool, names, known);
    bl_note(results->notes, "run.rank_by is %s, which no run has, so nothing is ranked.%s", name,
            bl_names_hint(names, name).text);
}

/* Makes a group of each run alone, from which the real ones are then merged. */
static bl_status list_runs(bl_results *results, bl_group_list *out, bl_error *err)
{
    bl_group *singles = BL_NEW(&results->pool, bl_group, results->count);
    bl_result **runs = BL_NEW(&results->pool, bl_result *, results->count);
    *out =
        (bl_group_list){BL_NEW(&results->pool, const bl_group *, results->count), results->count};
    if (!singles || !runs || !out->items)
        return bl_pool_fail(&results->pool, "the results", err);
    for (int64_t r = 0; r < results->count; r++) {
        runs[r] = &results->runs[r];
        singles[r] = (bl_group){.runs = &runs[r], .count = 1};
        out->items[r] = &singles[r];
    }
    return BL_OK;
}

bl_status bl_groups_make(bl_results *results, bl_groups *out, bl_error *err)
{
    bl_pool *pool = &results->pool;
    *out = (bl_groups){.results = results};
    choose_rank_by(out);
    bl_classes seeds, labels;
    BL_TRY(list_runs(results, &out->all, err));
    BL_TRY(bl_groups_classify(out, out->all, (bl_likeness){0}, &seeds, err));
    BL_TRY(bl_groups_classify(out, out->all, (bl_likeness){BL_KEY_SETTING | BL_KEY_CONDITION},
                              &labels, err));
    bl_group *merged = BL_NEW(pool, bl_group, seeds.count);
    out->scratch = BL_NEW(pool, double, results->count);
    if (!merged || !out->scratch)
        return bl_pool_fail(pool, "the results", err);

    for (int64_t r = 0; r < results->count; r++) {
        bl_result *run = &results->runs[r];
        bl_group *group = &merged[seeds.of[r]];
        group->runs = bl_pool_resize(pool, group->runs, group->count + 1, sizeof *group->runs);
        if (!group->runs)
            return bl_pool_fail(pool, "the results", err);
        group->runs[group->count++] = run;
        group->label = run->label;
        group->solver = (int)labels.of[r];
        group->broken += bl_result_broken(run);
        out->any_converged |= strcmp(run->status, "converged") == 0;
        const bool sent = bl_result_number(results, run, "floats") > 0;
        out->decentralized |= sent;
        out->any_silent |= !sent && strcmp(run->status, "failed") != 0;
        out->all.items[seeds.of[r]] = group;
    }
    out->all.count = seeds.count;
    BL_TRY(bl_groups_best(out, out->all, NULL, &out->best, err));
    for (int64_t i = 0; i < out->best.count; i++)
        merged[out->best.items[i] - merged].best = true;
    return BL_OK;
}
