/* tune, predict and clean on rows in memory. The floors come from the passes that they count. */
#include "experiment/spec.h"
#include "harness/files.h"
#include "tuning/clean.h"
#include "tuning/model.h"
#include "tuning/tune.h"

typedef struct {
    const bl_dataset *data;
    bl_fit_settings settings;
    bl_model model;
    double *predictions;
    double calls;
} job;

static bl_status tune(void *context, int64_t times, bl_error *err)
{
    job *j = context;
    for (int64_t i = 0; i < times; i++) {
        bl_pool pool = {0};
        bl_tuned tuned = {0};
        const bl_status status = bl_tune(&pool, j->data, NULL, &j->settings, &tuned, err);
        j->calls = tuned.calls;
        bl_pool_clear(&pool);
        BL_TRY(status);
    }
    return BL_OK;
}

static bl_status clean(void *context, int64_t times, bl_error *err)
{
    job *j = context;
    for (int64_t i = 0; i < times; i++) {
        bl_pool pool = {0};
        bl_cleaned cleaned;
        const bl_status status = bl_clean(&pool, j->data, NULL, NULL, &j->settings, &cleaned, err);
        j->calls = cleaned.calls;
        bl_pool_clear(&pool);
        BL_TRY(status);
    }
    return BL_OK;
}

static bl_status predict(void *context, int64_t times, bl_error *err)
{
    const job *j = context;
    for (int64_t i = 0; i < times; i++)
        BL_TRY(bl_model_predict(&j->model, j->data, &j->settings, j->predictions, NULL, err));
    return BL_OK;
}

/* Of so many readings of all the rows, and products with them. An entry has `size` bytes. */
static bench_work work_of(const bl_dataset *data, double readings, double products, double size)
{
    const double entries = (double)bl_entries(data), classes = (double)data->classes;
    const bool sparse = data->storage == BL_SPARSE_ROWS;
    return (bench_work){.read = readings * entries * size,
                        .gathers = sparse ? products * entries : 0,
                        .flops = 2 * products * entries * classes,
                        .footprint = entries * size,
                        .gathered = (double)data->features * classes * size};
}

static bl_status time_jobs(bench_context *bench, const char *size, bench_rows shape, bl_error *err)
{
    static const char *const names[] = {"tune", "clean", "predict"};
    bench_repeat *const runs[] = {tune, clean, predict};
    for (int k = 0; k < 3; k++) {
        const char *label = bl_pool_printf(&bench->pool, "%s/%s", names[k], size), *path;
        bl_corpus corpus;
        if (!bench_wants(bench, label))
            continue;
        BL_TRY(bench_write_rows(bench, shape, &path, err));
        BL_TRY(bl_corpus_load(bench->data, &(bl_corpus_request){path}, &corpus, err));
        const bl_dataset *data = corpus.data;
        job j = {data,
                 {bench->device.kind == BL_CUDA ? BL_DEVICE_CUDA : BL_DEVICE_CPU,
                  bench->device.precision, bench->device.threads, 1},
                 {data->features, data->classes,
                  BL_NEW(&bench->pool, double, (data->features + 1) * data->classes)},
                 BL_NEW(&bench->pool, double, data->rows * data->classes)};
        if (!j.model.weights || !j.predictions)
            return bl_pool_fail(&bench->pool, "the predictions", err);
        BL_TRY(runs[k](&j, 1, err));
        /* A call is two products, with three fifths of the rows at least. */
        const bench_work work = runs[k] == predict
                                    ? work_of(data, 1, 1, sizeof(double))
                                    : work_of(data, 0.6 * j.calls, 1.2 * j.calls, bench->real_size);
        BL_TRY(bench_call(bench, label, runs[k], &j, work, err));
    }
    return BL_OK;
}

BENCH_CASE(rows, "rows")
{
    BL_TRY(time_jobs(bench, "small", (bench_rows){700, 21, 0, 3}, err));
    BL_TRY(time_jobs(bench, "large-table", (bench_rows){100000, 27, 0, 5}, err));
    return time_jobs(bench, "large-sparse", (bench_rows){30000, 50000, 40, 7}, err);
}
