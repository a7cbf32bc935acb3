#include "problems/linear/labelled.h"

#include <string.h>

#define OPTION(...) BL_OPTION(bl_labelled_options, __VA_ARGS__)

const bl_option bl_labelled_table[] = {
    {OPTION(holdout, CHOICE, NULL, "how `data` is halved: alternate for 20news, else random"),
     .choices = BL_HOLDOUT_NAMES},
    {OPTION(train_rows, INT, NULL, "train on the first so many rows, in place of a holdout"),
     .range = BL_AT_LEAST(1)},
    {OPTION(val_rows, INT, NULL, "validate on so many rows: those after `train_rows`, or the last"),
     .range = BL_AT_LEAST(1)},
    {OPTION(partition, CHOICE, "iid", "how rows are dealt to agents"),
     .choices = BL_PARTITION_NAMES},
    {OPTION(alpha, REAL, "0.5", "concentration of the dirichlet partition"), .range = BL_ABOVE(0)},
    {OPTION(x0, REAL, "0", "the start of every entry of x"), .range = BL_FROM_TO(-700, 80)},
    {0}};

/* The rows of `data` from `first` on: `wanted` of them, or all. */
static bl_status take_rows(bl_pool *pool, const bl_dataset *data, int64_t first, int64_t wanted,
                           const char *option, bl_subset *out, bl_error *err)
{
    const int64_t left = data->rows - first, count = wanted == BL_UNSET ? left : wanted;
    if (count > left || count < 1)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s asks for %lld rows, but only %lld of the data's %lld are left for it",
                       option, (long long)bl_max_int(count, 1), (long long)left,
                       (long long)data->rows);
    int64_t *rows = BL_NEW(pool, int64_t, count);
    if (!rows)
        return bl_pool_fail(pool, "the list of rows", err);
    for (int64_t i = 0; i < count; i++)
        rows[i] = first + i;
    *out = (bl_subset){data, count, rows};
    return BL_OK;
}

static bl_status split(bl_problem *problem, const bl_labelled_options *options,
                       const bl_corpus *corpus, bl_subset *sets, bl_error *err)
{
    bl_pool *pool = &problem->pool;
    const bl_dataset *data = corpus->data;
    int64_t train_rows = options->train_rows;
    if (!corpus->val && train_rows == BL_UNSET && options->val_rows == BL_UNSET) {
        const bl_holdout usual =
            strcmp(options->source.data, "20news") == 0 ? BL_HOLDOUT_ALTERNATE : BL_HOLDOUT_RANDOM;
        return bl_split_halves(pool, (bl_subset){data, data->rows},
                               options->holdout == BL_UNSET ? usual : (bl_holdout)options->holdout,
                               problem->context.seed, &sets[BL_TRAIN], &sets[BL_VAL], err);
    }
    if (options->holdout != BL_UNSET)
        return bl_fail(err, BL_ERR_CONFIG,
                       "holdout cannot go with val, train_rows or val_rows, which fix the split");
    if (!corpus->val && train_rows == BL_UNSET)
        train_rows = bl_max_int(data->rows - options->val_rows, 1);
    BL_TRY(take_rows(pool, data, 0, train_rows, "train_rows", &sets[BL_TRAIN], err));
    return take_rows(pool, corpus->val ? corpus->val : data, corpus->val ? 0 : train_rows,
                     options->val_rows, "val_rows", &sets[BL_VAL], err);
}

bl_status bl_labelled_spec(bl_problem *problem, const bl_labelled_options *options,
                           bl_linear_spec *spec, bl_error *err)
{
    if (!options->source.data)
        return bl_fail(err, BL_ERR_CONFIG, "%s needs `data`: a file, or one of " BL_DATA_NAMES,
                       problem->type->name);
    bl_corpus corpus;
    BL_TRY(bl_corpus_load(problem->context.data, &options->source, &corpus, err));
    problem->data_digest = corpus.digest;
    BL_TRY(split(problem, options, &corpus, spec->sets, err));
    if (corpus.test)
        spec->sets[BL_TEST] = (bl_subset){corpus.test, corpus.test->rows};
    spec->partition =
        (bl_partition){.kind = (bl_partition_kind)options->partition, .alpha = options->alpha};
    spec->loss = corpus.data->classes > 0 ? BL_LOSS_SOFTMAX : BL_LOSS_SQUARED;
    spec->x0 = options->x0;
    return BL_OK;
}
