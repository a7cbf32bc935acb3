/* One linear model on a device, which the host solves at one x after another. */
#pragma once

#include "problems/linear/model.h"
#include "solvers/lower_solve.h"
#include "tuning/design.h"

/* Where and how the fits of one command run. All zero: in single precision on all cores. */
typedef struct {
    int device; /* bl_device_wish */
    bl_precision precision;
    int threads;
    uint64_t seed;
    const bl_notes *notes;
    /* Told what is being done, from any thread. Returns false to stop. May be NULL. */
    bool (*watch)(void *context, const char *stage);
    void *context;
} bl_fit_settings;

int bl_fit_threads(const bl_fit_settings *settings);

/* The operations in one pass over the design's rows, and over its weights. */
double bl_fit_work(const bl_design *design);

/* How exactly to work. Large classifications are solved roughly: their last digits take most of the
 * time, and do not show in held-out losses. Narrow regressions are solved exactly, in double: what
 * nearly collinear features say hides in a small residual. */
typedef struct {
    double search, judge, final; /* relative residuals */
    double worthwhile; /* a search ends when a step gains less than this share of the loss */
    bool exact;
} bl_fit_care;

bl_fit_care bl_fit_care_for(const bl_design *design);

/* BL_ERR_INTERRUPTED if the watcher says so. */
bl_status bl_fit_watch(const bl_fit_settings *settings, const char *stage, bl_error *err);

typedef enum {
    BL_FIT_SOLVES,
    BL_FIT_STEERS /* also finds the hypergradient */
} bl_fit_use;

/* All zero: closed. */
typedef struct {
    bl_pool pool;
    bl_plan *plan;
    bl_problem *problem;
    bl_point at;
    bl_num value;
    bl_vec hypergradient;
    bl_lower_solve *solve;
    bl_program *correct;
    bool weighs_rows;
    bool approaches; /* its next solve comes to x by stages */
} bl_fit;

/* Equal features are merged, so x must not differ between them. The caller closes the fit, also
 * after a failure. */
bl_status bl_fit_open(bl_fit *fit, const bl_linear_spec *spec, bl_fit_use use,
                      bl_device_choice device, bl_error *err);
void bl_fit_close(bl_fit *fit);

/* Solves at x, from the last solution. `loss` gets the mean over the validation rows, and
 * `hypergradient` its derivative. Both may be NULL together. */
bl_status bl_fit_solve(bl_fit *fit, const double *x, double tolerance, double *loss,
                       double *hypergradient, bl_error *err);

/* Its passes over the rows so far. */
double bl_fit_calls(const bl_fit *fit);

/* Where a fit ran, for the record. */
typedef struct {
    bl_device_kind kind;
    bl_precision precision;
    char name[128];
    char remark[320]; /* why `auto` passed over a GPU */
} bl_fit_place;

bl_fit_place bl_fit_place_of(const bl_fit *fit, bl_device_choice choice);

/* Does all of a command's fits on one device, and closes them. */
typedef bl_status bl_fit_job(void *context, bl_device_choice, bl_error *);

/* Runs the job where the settings say, and again on the CPU if a GPU that `auto` chose fails it.
 * Sets the remark of `place`. */
bl_status bl_fit_somewhere(const bl_fit_settings *settings, const bl_design *design,
                           bl_fit_job *job, void *context, bl_fit_place *place, bl_error *err);
