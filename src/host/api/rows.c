/* Tuning, predicting and cleaning on a caller's rows. */
#include "api/internal.h"

#include "tuning/clean.h"
#include "tuning/model.h"
#include "tuning/tune.h"

#include <string.h>

static bl_status read_settings(const bl_rows_settings *given, bl_fit_settings *out, bl_error *err)
{
    static const bl_rows_settings usual = {BL_API_VERSION};
    given = given ? given : &usual;
    BL_TRY(bl_check_version(given->version, "bl_rows_settings", err));
    BL_TRY(bl_check_threads(given->threads, err));
    const char *devices = bl_option_find(&bl_run_option_set, "device")->choices;
    *out = (bl_fit_settings){.device = given->device ? bl_name_place(devices, given->device) : 0,
                             .precision = given->doubles ? BL_DOUBLE : BL_SINGLE,
                             .threads = given->threads,
                             .seed = given->seed,
                             .watch = given->watch,
                             .context = given->context};
    return out->device >= 0 ? BL_OK : bl_refuse_name(NULL, err, "device", given->device, devices);
}

/* Points the data to a copy of its values, if any of them is wild. */
static bl_status tame(bl_pool *pool, const bl_limits *limits, bl_dataset *data, bl_error *err)
{
    if (!limits || bl_tame(data, limits, NULL) == 0)
        return BL_OK;
    double *values = BL_NEW(pool, double, bl_entries(data));
    if (!values)
        return bl_pool_fail(pool, "a copy of the rows", err);
    bl_tame(data, limits, values);
    data->values = values;
    return BL_OK;
}

static bl_status find_limits(bl_pool *pool, const bl_dataset *data, bl_limits **out, bl_error *err)
{
    *out = bl_feature_limits(pool, (bl_subset){data, data->rows}, data, false);
    return *out ? BL_OK : bl_pool_fail(pool, "the features' limits", err);
}

/* Points the data and the groups to copies without the rows whose target is wild, if there are any.
 */
static bl_status leave_out_wild_targets(bl_pool *pool, bl_dataset *data, const int32_t **groups,
                                        bl_error *err)
{
    const bl_limits limits =
        data->classes ? BL_NO_LIMITS
                      : bl_target_limits(data->targets, (bl_subset){data, data->rows}, true);
    if (data->classes ||
        bl_tame(&(bl_dataset){data->rows, 1, BL_DENSE_ROWS, .values = data->targets}, &limits,
                NULL) == 0)
        return BL_OK;
    int64_t *offsets = BL_NEW(pool, int64_t, data->rows + 1), kept = 0, entries = 0;
    int32_t *indices = BL_NEW(pool, int32_t, bl_entries(data)),
            *codes = BL_NEW(pool, int32_t, data->rows);
    double *values = BL_NEW(pool, double, bl_entries(data)),
           *targets = BL_NEW(pool, double, data->rows);
    if (!offsets || !indices || !codes || !values || !targets)
        return bl_pool_fail(pool, "a copy of the rows", err);
    for (int64_t row = 0; row < data->rows; row++) {
        if (bl_is_wild(&limits, data->targets[row]))
            continue;
        BL_FOR_ENTRIES(data, row, (indices[entries] = (int32_t)j, values[entries++] = value));
        codes[kept] = *groups ? (*groups)[row] : 0;
        targets[kept++] = data->targets[row];
        offsets[kept] = entries;
    }
    *data = (bl_dataset){kept,    data->features, data->storage,     data->offsets ? offsets : NULL,
                         indices, values,         .targets = targets};
    *groups = *groups ? codes : NULL;
    return BL_OK;
}

static void give_model(const bl_dataset *data, const bl_tuned *tuned, bl_rows_model *model)
{
    const size_t features = (size_t)data->features, outputs = (size_t)tuned->design.outputs;
    memcpy(model->weights, tuned->weights, (features + 1) * outputs * sizeof(double));
    if (model->log_penalties)
        memcpy(model->log_penalties, tuned->log_penalties, features * sizeof(double));
    const bl_score score = tuned->candidates[tuned->chosen].held_out;
    model->loss = score.loss;
    model->accuracy = data->classes > 0 ? score.accuracy : NAN;
    model->single_penalty_loss = tuned->candidates[0].held_out.loss;
    model->has_skill = tuned->has_skill;
    model->converged = !*tuned->shortfall;
}

static bl_status tune(bl_pool *pool, const bl_rows *rows, const bl_fit_settings *fit,
                      bl_rows_model *model, bl_error *err)
{
    bl_dataset data;
    const int32_t *groups = rows->groups;
    bl_limits *limits;
    bl_tuned tuned;
    BL_TRY(bl_rows_view(rows, true, &data, err));
    BL_TRY(leave_out_wild_targets(pool, &data, &groups, err));
    BL_TRY(find_limits(pool, &data, &limits, err));
    if (model->version >= 2) {
        model->wild_values = bl_tame(&data, limits, NULL);
        model->wild_targets = rows->count - data.rows;
        if (model->limits)
            memcpy(model->limits, limits, (size_t)data.features * sizeof *limits);
    }
    BL_TRY(tame(pool, limits, &data, err));
    BL_TRY(bl_tune(pool, &data, groups, fit, &tuned, err));
    give_model(&data, &tuned, model);
    return BL_OK;
}

bl_status bl_rows_tune(const bl_rows *rows, const bl_rows_settings *settings, bl_rows_model *model,
                       bl_error *err)
{
    bl_fit_settings fit;
    BL_TRY(bl_check_version(model->version, "bl_rows_model", err));
    if (!model->weights)
        return bl_fail(err, BL_ERR_CONFIG, "the model needs room for its weights");
    BL_TRY(read_settings(settings, &fit, err));
    const int threads = bl_swap_threads(fit.threads);
    bl_pool pool = {0};
    const bl_status status = tune(&pool, rows, &fit, model, err);
    bl_pool_clear(&pool);
    bl_swap_threads(threads);
    return status;
}

bl_status bl_rows_predict_within(const bl_rows *rows, const double *weights,
                                 const bl_limits *limits, const bl_rows_settings *settings,
                                 double *predictions, bl_error *err)
{
    bl_dataset data;
    bl_fit_settings fit;
    BL_TRY(bl_rows_view(rows, false, &data, err));
    BL_TRY(read_settings(settings, &fit, err));
    bl_pool pool = {0};
    bl_status status = tame(&pool, limits, &data, err);
    if (status == BL_OK)
        status = bl_model_predict(&(bl_model){data.features, data.classes, weights}, &data, &fit,
                                  predictions, NULL, err);
    bl_pool_clear(&pool);
    return status;
}

bl_status bl_rows_predict(const bl_rows *rows, const double *weights,
                          const bl_rows_settings *settings, double *predictions, bl_error *err)
{
    return bl_rows_predict_within(rows, weights, NULL, settings, predictions, err);
}

static bl_status clean(bl_pool *pool, const bl_rows *rows, const bl_rows *trusted,
                       const bl_fit_settings *fit, bl_cleaned *out, bl_error *err)
{
    bl_dataset data, sound;
    bl_limits *limits;
    BL_TRY(bl_rows_view(rows, true, &data, err));
    if (trusted)
        BL_TRY(bl_rows_view(trusted, true, &sound, err));
    if (trusted && (sound.storage != data.storage || sound.features != data.features ||
                    sound.classes != data.classes))
        return bl_fail(err, BL_ERR_DATA,
                       "the trusted rows must have the features, classes and storage of the rest");
    BL_TRY(find_limits(pool, &data, &limits, err));
    BL_TRY(tame(pool, limits, &data, err));
    if (trusted)
        BL_TRY(tame(pool, limits, &sound, err));
    return bl_clean(pool, &data, trusted ? &sound : NULL, rows->groups, fit, out, err);
}

bl_status bl_rows_clean(const bl_rows *rows, const bl_rows *trusted,
                        const bl_rows_settings *settings, int64_t *order, double *chances,
                        double *suggested, bl_error *err)
{
    bl_fit_settings fit;
    BL_TRY(read_settings(settings, &fit, err));
    const int threads = bl_swap_threads(fit.threads);
    bl_pool pool = {0};
    bl_cleaned cleaned;
    const bl_status status = clean(&pool, rows, trusted, &fit, &cleaned, err);
    for (int64_t place = 0; status == BL_OK && place < cleaned.count; place++) {
        const bl_row_verdict *verdict = &cleaned.rows[place];
        order[place] = verdict->row;
        chances[verdict->row] = verdict->weight;
        suggested[verdict->row] = verdict->suggested;
    }
    bl_pool_clear(&pool);
    bl_swap_threads(threads);
    return status;
}
