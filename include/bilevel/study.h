/* Configs, and running them: whole into a results folder, or one run step by step. */
#ifndef BILEVEL_STUDY_H
#define BILEVEL_STUDY_H

#include <bilevel/plugin.h>
#include <bilevel/rows.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A config, with the plug-ins and data that it names. It and its sessions are for one thread at a
 * time. */
typedef struct bl_study bl_study;
/** One run of a study, open on its device. */
typedef struct bl_session bl_session;

/** "0.1.0". */
BL_API const char *bl_version(void);

/** NULL stands for all zero. */
typedef struct {
    int version; /**< BL_API_VERSION */
    int threads; /**< 0: all cores */
    void *context;
    /** Gets remarks for the user, such as what was understood of a data file, from any thread. */
    void (*note)(void *context, const char *line);
    /** Called by bl_study_run at each row of each trace, on the caller's thread, with a session
     * that it may read until it returns. Returning false finishes that run at this step. */
    bool (*watch)(void *context, bl_session *session);
    bl_script_loader *load_script; /**< for names that end in .py */
} bl_study_settings;

/** Makes a study with an empty config. The caller releases `*out`, which is NULL on failure.
 * Returns BL_OK, BL_ERR_CONFIG or BL_ERR_MEMORY. */
BL_API bl_status bl_study_new(const bl_study_settings *settings, bl_study **out, bl_error *err);
/** Its sessions must be closed first. Accepts NULL. */
BL_API void bl_study_free(bl_study *study);

/* These five return BL_OK, BL_ERR_CONFIG, BL_ERR_DATA or BL_ERR_MEMORY, or what a script loader
 * does. A failure leaves the config as it was. Options are checked when the config is used. */

/** Lets the config name this problem or solver. It is borrowed, and must outlive the study. */
BL_API bl_status bl_study_add(bl_study *study, const bl_plugin *plugin, bl_error *err);
/** Lets the config give "memory:NAME" as a problem's `data`, `val` or `test`. The features are used
 * as they are. The arrays are borrowed, and must outlive the study. */
BL_API bl_status bl_study_add_rows(bl_study *study, const char *name, const bl_rows *rows,
                                   bl_error *err);
/** Replaces the config by a YAML file, or by the shipped config of that name. */
BL_API bl_status bl_study_load(bl_study *study, const char *source, bl_error *err);
/** Replaces the config by YAML or JSON text, whose paths start from the working folder. */
BL_API bl_status bl_study_parse(bl_study *study, const char *text, bl_error *err);
/** Changes the config as `--set` does: "run.steps=100". */
BL_API bl_status bl_study_set(bl_study *study, const char *assignment, bl_error *err);

enum {
    BL_STUDY_OVERWRITE = 1, /**< replace earlier results in the folder */
    BL_STUDY_RESUME = 2,    /**< go on from them */
    BL_STUDY_NO_REPORT = 4, /**< leave out report.html, the tables and the figures */
    BL_STUDY_MAY_DIVERGE =
        8, /**< it is no failure if runs diverge, or if some are refused and marked so */
    BL_STUDY_SCRATCH =
        16 /**< the folder will be thrown away: no checkpoints, no waits for the disk */
};

/** Carries out every run into `folder`, as `bilevel run` does. Can return any status:
 * BL_ERR_NUMERIC if every run diverged or failed, and BL_ERR_INTERRUPTED after bl_study_interrupt.
 * In both cases the folder holds the results so far. */
BL_API bl_status bl_study_run(bl_study *study, const char *folder, int flags, bl_error *err);

/** Ends the bl_study_run or bl_session_step that is under way, or else the next one. Any thread or
 * signal handler may call it. */
BL_API void bl_study_interrupt(bl_study *study);

/** Tests the problems' derivatives against finite differences, as `bilevel check` does. Returns
 * BL_ERR_NUMERIC with the names of those that are wrong, or what bl_session_open does. */
BL_API bl_status bl_study_check(bl_study *study, bl_error *err);

/** Opens the run numbered `index` from 0, and warms it up. It writes no files, and ignores the
 * config's budgets. The caller closes `*out`, which is NULL on failure. Can return any status but
 * BL_ERR_INTERRUPTED. */
BL_API bl_status bl_session_open(bl_study *study, int64_t index, bl_session **out, bl_error *err);
/** Accepts NULL. */
BL_API void bl_session_close(bl_session *session);

/** Takes `steps` steps, or fewer if the solver converges by its own rule. Returns BL_OK,
 * BL_ERR_NUMERIC if it diverges, BL_ERR_INTERRUPTED, BL_ERR_DEVICE or what a callback does. */
BL_API bl_status bl_session_step(bl_session *session, int64_t steps, bl_error *err);

/** The library's, and valid until the next call on the session. */
typedef struct {
    const char *id, *label; /**< as in summary.json */
    int64_t step;
    bool converged; /**< by the solver's own rule */
    int64_t x_length, y_length;
    int64_t y_columns; /**< 0 unless y is a matrix */
    int metric_count;  /**< the columns of a trace's row, from `step` on */
    const char *const *metric_names;
    const double *metric_values;
} bl_session_state;

/** Measures the run, at no cost to its counters. `solved` adds the metrics at y*(x), unless
 * run.solve is `never`; a watched session has its row of the trace instead. `*out` is NULL on
 * failure. Returns BL_OK, BL_ERR_CONFIG, BL_ERR_DEVICE or what a callback does. */
BL_API bl_status bl_session_measure(bl_session *session, bool solved, const bl_session_state **out,
                                    bl_error *err);
/** The metric of that name; NAN if there is none. */
BL_API double bl_session_metric(const bl_session_state *state, const char *name);

/** Writes the mean over the agents into x and y, either of which may be NULL. Returns BL_OK,
 * BL_ERR_MEMORY or BL_ERR_DEVICE. */
BL_API bl_status bl_session_point(bl_session *session, double *x, double *y, bl_error *err);

#ifdef __cplusplus
}
#endif

#endif
