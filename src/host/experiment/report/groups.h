/* Runs that differ only in their seeds, and each solver's best setting among such groups.
 *
 * A swept key is a seed, a setting (solver.*), or a condition (any other). Settings compete with
 * each other under the same conditions; conditions never do. */
#pragma once

#include "experiment/report/results.h"

typedef enum { BL_KEY_SEED = 1, BL_KEY_SETTING = 2, BL_KEY_CONDITION = 4 } bl_key_kind;

bl_key_kind bl_key_kind_of(const char *key);

/* A key less its section, unless that is needed to tell it from another. */
const char *bl_key_name(const bl_results *results, const char *key);

typedef struct {
    const char *label;
    int solver; /* the place of its label among all labels */
    bl_result **runs;
    int64_t count;
    int64_t broken; /* runs that diverged or failed */
    bool best;      /* among its solver's settings under its conditions */
} bl_group;

typedef struct {
    const bl_group **items;
    int64_t count;
} bl_group_list;

typedef struct {
    bl_results *results;
    bl_group_list all; /* in the order of the runs */
    bl_group_list best;
    const char *rank_by;
    bool unranked; /* no run has that metric, so every setting counts as best */
    bool any_converged;
    bool decentralized; /* some run sent floats */
    bool any_silent;    /* some run sent none */
    double *scratch;    /* a number for each run of a group */
} bl_groups;

bl_status bl_groups_make(bl_results *results, bl_groups *out, bl_error *err);

/* Whether the run diverged or failed, so that its final metrics mean nothing. */
bool bl_result_broken(const bl_result *run);

typedef struct {
    double median, low, high;
} bl_spread;

/* Of the finite ones among `values`, which it reorders. All NAN if there are none. */
bl_spread bl_spread_of(double *values, int64_t count);

/* Of a final number, over the group's runs that are not broken, or else over all. */
bl_spread bl_group_spread(const bl_groups *groups, const bl_group *group, const char *name);

/* Whether `name` is a cost, and some run stopped short of a tolerance that others reached. Its
 * true cost is then higher than the one recorded. */
bool bl_group_fell_short(const bl_groups *groups, const bl_group *group, const char *name);

bool bl_is_cost(const char *name);

/* "outer_step 10, agents 8": the group's swept values of the `kinds` given, less the keys in the
 * NULL-ended list `except`, which may be NULL. */
const char *bl_group_label(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                           unsigned kinds, const char *const *except);

/* Groups are alike if they share a label and all swept values but those of the `free_kinds`. Keys
 * in `fixed` are never free, and those in `varied` always; each is a NULL-ended list, or NULL. */
typedef struct {
    unsigned free_kinds;
    const char *const *fixed, *const *varied;
} bl_likeness;

typedef struct {
    int64_t *of; /* the class of each item; they are numbered as they first appear */
    int64_t count;
} bl_classes;

bl_status bl_groups_classify(const bl_groups *groups, bl_group_list list, bl_likeness likeness,
                             bl_classes *out, bl_error *err);

/* The best setting for each solver, condition, and value of the keys in `fixed`. */
bl_status bl_groups_best(const bl_groups *groups, bl_group_list list, const char *const *fixed,
                         bl_group_list *out, bl_error *err);
