/* Labelled rows in the caller's memory, and what `bilevel tune`, `predict` and `clean` do with
 * them.
 *
 * Each function borrows its arguments for the call, and writes into arrays of the caller's. It
 * returns BL_OK, BL_ERR_CONFIG, BL_ERR_DATA (naming the row at fault), BL_ERR_MEMORY,
 * BL_ERR_DEVICE, BL_ERR_NUMERIC or BL_ERR_INTERRUPTED. */
#ifndef BILEVEL_ROWS_H
#define BILEVEL_ROWS_H

#include <bilevel/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int version; /**< BL_API_VERSION */
    int64_t count, features;
    const double *values;   /**< finite; row after row, or one for each of `indices` */
    const int64_t *offsets; /**< count + 1 of them for sparse rows (CSR); NULL for dense ones */
    const int32_t *indices; /**< from 0, rising within a row */
    int64_t classes;        /**< 0 for a regression */
    const int32_t *labels;  /**< from 0 */
    const double *targets;  /**< of a regression */
    const int32_t *groups;  /**< optional: rows with one code, below `count`, stay in one fold */
} bl_rows;

/** NULL stands for all zero. */
typedef struct {
    int version;        /**< BL_API_VERSION */
    const char *device; /**< "auto" (or NULL), "cpu" or "cuda" */
    bool doubles;       /**< work in double precision */
    int threads;        /**< 0: all cores */
    uint64_t seed;      /**< draws the folds */
    /** Told what is being done, from any thread. Returns false to stop. May be NULL. */
    bool (*watch)(void *context, const char *stage);
    void *context;
} bl_rows_settings;

/** A value of a feature below `low` or above `high` is wild: a typo, or a code such as 999999 for
 * "missing". It counts as `usual`. */
typedef struct {
    double low, high, usual;
} bl_limits;

/** Scores are means over rows that the search never saw. Regression has half the squared error. */
typedef struct {
    int version; /**< BL_API_VERSION */
    /** The caller's room for (features + 1) x outputs weights, of which the last row holds the
     * intercepts. There is an output for each class, but only one for two classes (the log-odds of
     * the second) and for a regression. */
    double *weights;
    double *log_penalties; /**< room for one a feature, or NULL */

    double loss, accuracy;
    double single_penalty_loss; /**< of the best penalty that is the same for all features */
    bool has_skill;             /**< the model beats guessing by two standard errors */
    bool converged;             /**< the last fit met its tolerance */

    /* From version 2 on. */
    bl_limits *limits;    /**< room for one a feature, or NULL */
    int64_t wild_values;  /**< that were replaced */
    int64_t wild_targets; /**< whose rows were left out */
} bl_rows_model;

/** Learns the penalties of a linear model, and fits it to all rows but those with a wild target. */
BL_API bl_status bl_rows_tune(const bl_rows *rows, const bl_rows_settings *settings,
                              bl_rows_model *model, bl_error *err);

/** Writes count x outputs chances, or fitted values. `rows` needs its `classes`, but no labels. */
BL_API bl_status bl_rows_predict(const bl_rows *rows, const double *weights,
                                 const bl_rows_settings *settings, double *predictions,
                                 bl_error *err);

/** The same, but wild values count as in training, as in `bilevel predict`. `limits` may be NULL.
 */
BL_API bl_status bl_rows_predict_within(const bl_rows *rows, const double *weights,
                                        const bl_limits *limits, const bl_rows_settings *settings,
                                        double *predictions, bl_error *err);

/** Ranks the rows by how wrong their labels look. `order` gets their numbers, least trusted first.
 * By row, `chances` gets the chance that the label is right and `suggested` the likeliest class, or
 * the fitted value. `trusted` may be NULL. */
BL_API bl_status bl_rows_clean(const bl_rows *rows, const bl_rows *trusted,
                               const bl_rows_settings *settings, int64_t *order, double *chances,
                               double *suggested, bl_error *err);

#ifdef __cplusplus
}
#endif

#endif
