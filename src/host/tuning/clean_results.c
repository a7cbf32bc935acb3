/* What `bilevel clean` leaves in its folder. */
#include "core/number.h"
#include "experiment/report/escape.h"
#include "tuning/clean.h"
#include "tuning/record.h"

enum { LISTED = 20 };

typedef struct {
    bl_corpus corpus;
    bl_cleaned cleaned;
    bl_record_of_run *record;
} cleaning_job;

/* One line of rows.csv. */
typedef struct {
    long long row;
    double score, weight;
    const char *label, *suggested;
    bl_number_text numbers[2]; /* which those two may point to */
} line;

static void fill_line(const cleaning_job *job, int64_t place, line *out)
{
    const bl_row_verdict *verdict = &job->cleaned.rows[place];
    const bl_dataset *data = job->corpus.data;
    *out = (line){1 + job->corpus.file_rows[verdict->row], exp(-verdict->doubt), verdict->weight,
                  out->numbers[0].text, out->numbers[1].text};
    if (data->classes > 0) {
        out->label = data->class_names[data->labels[verdict->row]];
        out->suggested = data->class_names[(int64_t)verdict->suggested];
    } else {
        out->numbers[0] = bl_format_number(data->targets[verdict->row]);
        out->numbers[1] = bl_format_rounded(verdict->suggested, 6);
    }
}

static bl_status write_rows(cleaning_job *job, const char *folder, bl_error *err)
{
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, "rows.csv", err));
    json_t *listed = json_array();
    const char *const *files = job->corpus.files;
    fprintf(output.file, "row,score,weight,label,suggested%s\n", files ? ",file" : "");
    for (int64_t place = 0; place < job->cleaned.count; place++) {
        line l;
        fill_line(job, place, &l);
        fprintf(output.file, "%lld,%s,%s,", l.row, bl_format_rounded(l.score, 7).text,
                bl_format_rounded(l.weight, 7).text);
        bl_put_csv(output.file, l.label);
        fputc(',', output.file);
        bl_put_csv(output.file, l.suggested);
        if (files) {
            fputc(',', output.file);
            bl_put_csv(output.file, files[job->cleaned.rows[place].row]);
        }
        fputc('\n', output.file);
        if (place < LISTED)
            json_array_append_new(listed, json_pack("[I f f s s]", (json_int_t)l.row, l.score,
                                                    l.weight, l.label, l.suggested));
    }
    job->record->tables =
        json_pack("[{ss s[sssss] so}]", "title", "The least trusted rows", "columns", "row",
                  "score", "weight", "label", "suggested", "rows", listed);
    return bl_output_commit(&output, err);
}

static void describe(cleaning_job *job)
{
    const bl_cleaned *cleaned = &job->cleaned;
    bl_record_of_run *record = job->record;
    for (int round = 0; round < BL_CLEAN_ROUNDS; round++) {
        bl_row *row = &record->trace[round];
        bl_row_add(row, "step", round);
        bl_row_add(row, "seconds", cleaned->rounds[round].seconds);
        bl_row_add(row, "held_out_loss", cleaned->rounds[round].loss);
        bl_row_add(row, "wrong_share", cleaned->rounds[round].wrong_share);
    }
    record->steps = BL_CLEAN_ROUNDS - 1;
    record->metrics = record->trace[record->steps];
    bl_row_add(&record->metrics, "calls", cleaned->calls);
    bl_row_add(&record->metrics, "suspect_rows", (double)cleaned->suspects);
    record->seconds = cleaned->rounds[record->steps].seconds;
    record->device = cleaned->device;
    record->plots = "[{x: step, y: wrong_share}]";
    bl_add_finding(record,
                   "%lld of %lld labels look more likely wrong than right. rows.csv ranks all "
                   "rows, least trusted first.",
                   (long long)cleaned->suspects, (long long)cleaned->count);
    bl_add_finding(
        record, "The judge is a linear model, so a row that is merely unusual can rank high too.");
}

static bl_status work(bl_pool *pool, const bl_corpus *corpus, bl_record_of_run *record,
                      const bl_folder *folder, bl_error *err)
{
    cleaning_job job = {.corpus = *corpus, .record = record};
    BL_TRY(bl_clean(pool, corpus->data, corpus->val, corpus->groups, record->settings, &job.cleaned,
                    err));
    describe(&job);
    BL_TRY(bl_record_make_room(record, folder, err));
    return write_rows(&job, folder->path.text, err);
}

const bl_data_command bl_clean_command = {"clean", BL_FOR_CLEANING, work};
