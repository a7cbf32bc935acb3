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

bl_status bl_rows_tune(const bl_rows *rows, const bl_rows_settings *settings, bl_rows_model *model,
                       bl_error *err)
{
    bl_dataset data;
    bl_fit_settings fit;
    BL_TRY(bl_check_version(model->version, "bl_rows_model", err));
    if (!model->weights)
        return bl_fail(err, BL_ERR_CONFIG, "the model needs room for its weights");
    BL_TRY(bl_rows_view(rows, true, &data, err));
    BL_TRY(read_settings(settings, &fit, err));
    const int threads = bl_swap_threads(fit.threads);
    bl_pool pool = {0};
    bl_tuned tuned;
    const bl_status status = bl_tune(&pool, &data, rows->groups, &fit, &tuned, err);
    if (status == BL_OK)
        give_model(&data, &tuned, model);
    bl_pool_clear(&pool);
    bl_swap_threads(threads);
    return status;
}

bl_status bl_rows_predict(const bl_rows *rows, const double *weights,
                          const bl_rows_settings *settings, double *predictions, bl_error *err)
{
    bl_dataset data;
    bl_fit_settings fit;
    BL_TRY(bl_rows_view(rows, false, &data, err));
    BL_TRY(read_settings(settings, &fit, err));
    const int threads = bl_swap_threads(fit.threads);
    const bl_model model = {data.features, data.classes, weights};
    const bl_status status = bl_model_predict(&model, &data, &fit, predictions, NULL, err);
    bl_swap_threads(threads);
    return status;
}

bl_status bl_rows_clean(const bl_rows *rows, const bl_rows *trusted,
                        const bl_rows_settings *settings, int64_t *order, double *chances,
                        double *suggested, bl_error *err)
{
    bl_dataset data, sound;
    bl_fit_settings fit;
    BL_TRY(bl_rows_view(rows, true, &data, err));
    BL_TRY(read_settings(settings, &fit, err));
    if (trusted)
        BL_TRY(bl_rows_view(trusted, true, &sound, err));
    if (trusted && (sound.storage != data.storage || sound.features != data.features ||
                    sound.classes != data.classes))
        return bl_fail(err, BL_ERR_DATA,
                       "the trusted rows must have the features, classes and storage of the rest");
    const int threads = bl_swap_threads(fit.threads);
    bl_pool pool = {0};
    bl_cleaned cleaned;
    const bl_status status =
        bl_clean(&pool, &data, trusted ? &sound : NULL, rows->groups, &fit, &cleaned, err);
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
