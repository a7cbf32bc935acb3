/* What `bilevel tune` leaves in its folder. */
#include "core/number.h"
#include "tuning/coefficients.h"
#include "tuning/model.h"
#include "tuning/record.h"

typedef struct {
    bl_pool *pool;
    bl_corpus corpus;
    bl_tuned tuned;
    bl_model model;
    bl_record_of_run *record;
} tuning_job;

typedef struct {
    char text[96];
} score_text;

static score_text in_words(const tuning_job *job, bl_score score)
{
    score_text words;
    if (job->model.classes > 0)
        snprintf(words.text, sizeof words.text, "loss %s, accuracy %s%%",
                 bl_format_rounded(score.loss, 4).text,
                 bl_format_rounded(100 * score.accuracy, 3).text);
    else
        snprintf(words.text, sizeof words.text, "root mean squared error %s",
                 bl_format_rounded(sqrt(2 * score.loss), 4).text);
    return words;
}

/* `names` are those of the loss, the accuracy and a regression's error. */
static void add_score(const tuning_job *job, bl_row *row, const char *const names[3],
                      bl_score score)
{
    bl_row_add(row, names[0], score.loss);
    if (job->model.classes > 0)
        bl_row_add(row, names[1], score.accuracy);
    else
        bl_row_add(row, names[2], sqrt(2 * score.loss));
}

#define SCORE_NAMES(prefix) ((const char *[]){prefix "_loss", prefix "_accuracy", prefix "_rmse"})

static bl_row row_of(const tuning_job *job, int step)
{
    const bl_candidate *candidate = &job->tuned.candidates[step];
    bl_row row = {0};
    bl_row_add(&row, "step", step);
    bl_row_add(&row, "seconds", candidate->seconds);
    bl_row_add(&row, "calls", candidate->calls);
    bl_row_add(&row, "validation_loss", candidate->validation_loss);
    add_score(job, &row, SCORE_NAMES("held_out"), candidate->held_out);
    return row;
}

static void describe(tuning_job *job)
{
    const bl_tuned *tuned = &job->tuned;
    const bl_candidate *chosen = &tuned->candidates[tuned->chosen];
    bl_record_of_run *record = job->record;
    record->steps = tuned->candidate_count - 1;
    for (int step = 0; step <= record->steps; step++)
        record->trace[step] = row_of(job, step);
    record->metrics = row_of(job, tuned->chosen);
    add_score(job, &record->metrics, SCORE_NAMES("single_penalty"), tuned->candidates[0].held_out);
    add_score(job, &record->metrics, SCORE_NAMES("guessing"), tuned->guessing);
    bl_row_add(&record->metrics, "held_out_rows", (double)tuned->held_out_rows);
    bl_row_add(&record->metrics, "has_skill", tuned->has_skill);
    record->plots = "[{x: step, y: held_out_loss}, {x: step, y: validation_loss}]";

    const char *const kinds[] = {"one penalty for all features",
                                 "penalties that follow the size of a feature",
                                 "a penalty for each feature"};
    bl_add_finding(
        record,
        "The model has %s (step %d). On %lld rows held out from both fitting and tuning: %s.",
        kinds[chosen->kind], tuned->chosen, (long long)tuned->held_out_rows,
        in_words(job, chosen->held_out).text);
    if (tuned->chosen > 0)
        bl_add_finding(record, "The best single penalty, on the same rows: %s.",
                       in_words(job, tuned->candidates[0].held_out).text);
    else
        bl_add_finding(
            record, "That is the best single penalty: more of them gained nothing beyond noise.");
    bl_add_finding(
        record,
        tuned->has_skill
            ? "Guessing without the features: %s."
            : "The model is no better than guessing without the features (%s): do not rely on it.",
        in_words(job, tuned->guessing).text);
}

static bl_status score_test(tuning_job *job, bl_error *err)
{
    const bl_dataset *test = job->corpus.test;
    const int64_t outputs = bl_model_outputs(&job->model);
    double *predictions = BL_NEW(job->pool, double, test->rows *outputs);
    double *losses = BL_NEW(job->pool, double, test->rows);
    if (!predictions || !losses)
        return bl_pool_fail(job->pool, "the test rows' scores", err);
    BL_TRY(bl_model_predict(&job->model, test, job->record->settings, predictions, losses, err));
    bl_score score = {0};
    int64_t known = 0;
    for (int64_t i = 0; i < test->rows; i++) {
        if (test->labels ? test->labels[i] < 0 : isnan(test->targets[i]))
            continue;
        known++;
        score.loss += losses[i];
        score.accuracy +=
            test->labels && bl_likeliest(predictions + i * outputs, outputs) == test->labels[i];
    }
    score = (bl_score){score.loss / (double)known, score.accuracy / (double)test->rows};
    add_score(job, &job->record->metrics, SCORE_NAMES("test"), score);
    bl_add_finding(job->record, "The saved model, on the %lld test rows: %s.",
                   (long long)test->rows, in_words(job, score).text);
    if (known < test->rows)
        bl_add_finding(job->record,
                       "%lld test rows have a label that the training rows lack. They count as "
                       "wrong, and are left out of the loss.",
                       (long long)(test->rows - known));
    return BL_OK;
}

static bl_status write_array(const char *folder, const char *name, const double *values,
                             int64_t length, int64_t columns, bl_error *err)
{
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, name, err));
    bl_npy_put(output.file, values, length, columns);
    return bl_output_commit(&output, err);
}

static bl_status write_files(tuning_job *job, const char *folder, bl_error *err)
{
    const bl_path own = bl_record_folder(job->record, folder);
    const int64_t features = job->model.features, outputs = bl_model_outputs(&job->model);
    json_t *table;
    BL_TRY(bl_model_write(&job->model, job->corpus.encoding, folder, err));
    BL_TRY(write_array(own.text, "x.npy", job->tuned.log_penalties, features, 0, err));
    BL_TRY(
        write_array(own.text, "y.npy", job->model.weights, (features + 1) * outputs, outputs, err));
    BL_TRY(bl_coefficients_write(&job->tuned, &job->corpus, folder, &table, err));
    job->record->tables = json_pack("[o]", table);
    return BL_OK;
}

static bl_status work(bl_pool *pool, const bl_corpus *corpus, bl_record_of_run *record,
                      const bl_folder *folder, bl_error *err)
{
    tuning_job job = {.pool = pool, .corpus = *corpus, .record = record};
    BL_TRY(bl_tune(pool, corpus->data, corpus->groups, record->settings, &job.tuned, err));
    job.model = (bl_model){corpus->data->features, corpus->data->classes, job.tuned.weights};
    record->seconds = job.tuned.seconds;
    record->device = job.tuned.device;
    snprintf(record->remark, sizeof record->remark, "%s", job.tuned.shortfall);
    describe(&job);
    if (corpus->test)
        BL_TRY(score_test(&job, err));
    BL_TRY(bl_record_make_room(record, folder, err));
    return write_files(&job, folder->path.text, err);
}

const bl_data_command bl_tune_command = {"tune", BL_FOR_MODEL, work};
