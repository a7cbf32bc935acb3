/* The results folder of a command with one run that is no solver's. */
#pragma once

#include "data/corpus.h"
#include "experiment/folder.h"
#include "experiment/summary.h"
#include "tuning/fit.h"

enum { BL_RECORD_ROWS = 32 };

typedef struct {
    const char *command; /* "tune" or "clean", which also names the run */
    const bl_corpus_request *request;
    const bl_fit_settings *settings;
    bl_fit_place device;
    char remark[200];
    double seconds, setup_seconds;

    bl_row trace[BL_RECORD_ROWS];
    int steps;
    bl_row metrics;
    const char *plots; /* as YAML */
    /* For the report, and owned: two lists of sentences, and one of tables. */
    json_t *findings, *understood, *tables;
} bl_record_of_run;

void bl_add_finding(bl_record_of_run *record, const char *format, ...) BL_PRINTF(2, 3);

/* The folder of the run's own files. */
bl_path bl_record_folder(const bl_record_of_run *record, const char *folder);

/* Removes earlier results, which waits until there are new ones to write. */
bl_status bl_record_make_room(const bl_record_of_run *record, const bl_folder *folder,
                              bl_error *err);

typedef struct {
    const char *name;
    bl_purpose purpose;
    /* Fills in the record, makes room, and writes the command's own files. */
    bl_status (*work)(bl_pool *, const bl_corpus *, bl_record_of_run *, const bl_folder *,
                      bl_error *);
} bl_data_command;

/* For `clean`, the request's `val` holds the trusted rows. */
extern const bl_data_command bl_tune_command, bl_clean_command;

/* Does all but the report, in a claimed folder, and tells the findings through the notes. */
bl_status bl_data_command_run(const bl_data_command *command, const bl_corpus_request *request,
                              const bl_fit_settings *settings, const bl_folder *folder,
                              bl_error *err);
