/* A penalty per pixel for a softmax classifier of images. */
#include "problems/linear/given.h"
#include "problems/linear/labelled.h"

typedef struct {
    bl_labelled_options rows;
    const bl_node *given;
    int64_t classes;
} hpo_options;

static const bl_option hpo_table[] = {
    {BL_OPTION(hpo_options, given, NODE, NULL, BL_GIVEN_ROWS_HELP)},
    {BL_OPTION(hpo_options, classes, INT, NULL, "the number of classes of the given rows"),
     .range = BL_FROM_TO(2, 65536)},
    {0},
};

static bl_status load(bl_problem *problem, const void *own_options, bl_error *err)
{
    const hpo_options *options = own_options;
    bl_linear_spec spec = {
        .partition = {.kind = options->rows.partition, .alpha = options->rows.alpha},
        .loss = BL_LOSS_SOFTMAX,
        .control = BL_CONTROL_PENALTIES,
        .x0 = options->rows.x0};
    BL_TRY(options->given ? bl_given_rows(problem, options->given, options->classes, &spec, err)
                          : bl_labelled_spec(problem, &options->rows, &spec, err));
    const bl_dataset *data = spec.sets[BL_TRAIN].source;
    if (spec.loss != BL_LOSS_SOFTMAX)
        return bl_fail(err, BL_ERR_CONFIG,
                       "softmax-hpo needs classes, but the labels of %s are numbers to fit",
                       options->rows.source.data);
    if (options->classes != BL_UNSET && options->classes != data->classes)
        return bl_fail(err, BL_ERR_CONFIG, "classes is %lld, but %s has %lld",
                       (long long)options->classes, options->rows.source.data,
                       (long long)data->classes);
    spec.ridge = 2 / ((double)data->features * (double)data->classes);
    return bl_linear_load(problem, &spec, err);
}

static const bl_problem_type softmax_hpo = {
    .name = "softmax-hpo",
    .help = "learn a penalty per pixel for a softmax classifier, on MNIST or Fashion-MNIST",
    .options = {sizeof(hpo_options),
                {bl_corpus_options, bl_labelled_table, hpo_table},
                "{data: mnist, train_rows: 6000, val_rows: 6000}"},
    .precision = BL_SINGLE,
    .load = load,
    .open = bl_linear_open,
};
BL_REGISTER_PROBLEM(softmax_hpo);
