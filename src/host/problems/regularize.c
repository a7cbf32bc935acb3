/* One penalty per feature, chosen for the loss on validation rows. */
#include "problems/linear/labelled.h"

typedef struct {
    bl_labelled_options rows;
    double penalty_scale;
} regularize_options;

static const bl_option table[] = {
    {BL_OPTION(regularize_options, penalty_scale, REAL, "1",
               "feature j's penalty is this times exp(x_j) / (features * classes)"),
     .range = BL_ABOVE(0)},
    {0}};

static bl_status load(bl_problem *problem, const void *given, bl_error *err)
{
    const regularize_options *options = given;
    bl_linear_spec spec = {.control = BL_CONTROL_PENALTIES};
    BL_TRY(bl_labelled_spec(problem, &options->rows, &spec, err));
    const bl_dataset *data = spec.sets[BL_TRAIN].source;
    spec.ridge =
        options->penalty_scale / ((double)data->features * (double)bl_max_int(data->classes, 1));
    return bl_linear_load(problem, &spec, err);
}

static const bl_problem_type regularize = {
    .name = "regularize",
    .help = "learn one ridge penalty per feature of a linear model",
    .options = {sizeof(regularize_options), {bl_corpus_options, bl_labelled_table, table}},
    .precision = BL_SINGLE,
    .load = load,
    .open = bl_linear_open,
};
BL_REGISTER_PROBLEM(regularize);
