/* One weight per training row, chosen for the loss on trusted validation rows. */
#include "math/random.h"
#include "problems/linear/labelled.h"

#include <stdlib.h>

typedef struct {
    bl_labelled_options rows;
    double ridge, corrupt;
} cleaning_options;

static const bl_option table[] = {
    {BL_OPTION(cleaning_options, ridge, REAL, "1e-3", "the penalty on every weight of the model"),
     .range = BL_ABOVE(0)},
    {BL_OPTION(cleaning_options, corrupt, REAL, "0",
               "the share of training rows given a random label"),
     .range = BL_FROM_TO(0, 1)},
    {0}};

typedef struct {
    double x;
    bool changed;
} ranked_row;

/* What detection_auc needs. */
typedef struct {
    int64_t count;
    bool *changed;
    double *x;
    ranked_row *ranking;
} corruption;

typedef struct {
    const corruption *rows;
    bl_vec x;
    bl_num auc;
} auc_call;

static int by_x(const void *left, const void *right)
{
    const ranked_row *a = left, *b = right;
    return (a->x > b->x) - (a->x < b->x);
}

/* The chance that a changed row weighs less than an unchanged one, with ties counted half. */
static bl_status find_auc(bl_plan *plan, const void *args, bl_error *err)
{
    const auc_call *call = args;
    const corruption *rows = call->rows;
    BL_TRY(bl_read_vector(plan, call->x, rows->x, err));
    for (int64_t i = 0; i < rows->count; i++)
        rows->ranking[i] =
            (ranked_row){isnan(rows->x[i]) ? INFINITY : rows->x[i], rows->changed[i]};
    qsort(rows->ranking, (size_t)rows->count, sizeof *rows->ranking, by_x);
    double pairs = 0, changed = 0;
    for (int64_t first = 0, last = 0; first < rows->count; first = last) {
        double tied = 0;
        for (; last < rows->count && rows->ranking[last].x == rows->ranking[first].x; last++)
            tied += rows->ranking[last].changed;
        pairs += ((double)(last - first) - tied) * (changed + tied / 2);
        changed += tied;
    }
    const double auc = pairs / (changed * ((double)rows->count - changed));
    bl_write_number(plan, call->auc, &auc);
    return BL_OK;
}

static void measure(const void *context, bl_problem *problem, bl_point at, bl_metrics *metrics)
{
    const auc_call call = {context, at.x, bl_number(problem->plan, 1, 0)};
    bl_record_host(problem->plan, find_auc, &call, sizeof call);
    bl_publish(problem->plan, metrics, "detection_auc", call.auc);
}

static bl_status corrupt_labels(bl_problem *problem, double share, bl_linear_spec *spec,
                                bl_error *err)
{
    bl_pool *pool = &problem->pool;
    const bl_subset train = spec->sets[BL_TRAIN];
    if (train.source->classes == 0)
        return bl_fail(err, BL_ERR_CONFIG,
                       "corrupt redraws classes, but the data's labels are numbers to fit");
    int32_t *labels = BL_NEW(pool, int32_t, train.count);
    corruption *rows = BL_NEW(pool, corruption, 1);
    if (rows)
        *rows =
            (corruption){train.count, BL_NEW(pool, bool, train.count),
                         BL_NEW(pool, double, train.count), BL_NEW(pool, ranked_row, train.count)};
    if (!labels || !rows || !rows->changed || !rows->x || !rows->ranking)
        return bl_pool_fail(pool, "the corrupted labels", err);

    const bl_stream stream = {problem->context.seed, BL_PURPOSE('c', 'o', 'r', 'r')};
    int64_t to_draw = llround(share * (double)train.count);
    for (int64_t i = 0; i < train.count; i++) {
        const int32_t own = train.source->labels[bl_subset_row(train, i)];
        /* Each row is taken with the chance that leaves exactly the share at the end. */
        const bool taken = bl_random_below(stream, 0, (uint64_t)i, train.count - i) < to_draw;
        to_draw -= taken;
        labels[i] =
            taken ? (int32_t)bl_random_below(stream, 1, (uint64_t)i, train.source->classes) : own;
        rows->changed[i] = labels[i] != own;
    }
    spec->train_labels = labels;
    spec->measure = measure;
    spec->context = rows;
    return BL_OK;
}

static bl_status load(bl_problem *problem, const void *given, bl_error *err)
{
    const cleaning_options *options = given;
    bl_linear_spec spec = {.control = BL_CONTROL_ROW_WEIGHTS, .ridge = options->ridge};
    BL_TRY(bl_labelled_spec(problem, &options->rows, &spec, err));
    if (options->corrupt > 0)
        BL_TRY(corrupt_labels(problem, options->corrupt, &spec, err));
    return bl_linear_load(problem, &spec, err);
}

static const bl_problem_type data_cleaning = {
    .name = "data-cleaning",
    .help = "learn one weight per training row, so that wrong labels count for little",
    .options = {sizeof(cleaning_options), {bl_corpus_options, bl_labelled_table, table}},
    .precision = BL_SINGLE,
    .load = load,
    .open = bl_linear_open,
};
BL_REGISTER_PROBLEM(data_cleaning);
